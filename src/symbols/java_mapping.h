/* What the reader of a mapping file shares with the code that applies it. */
#ifndef PROFSH_SYMBOLS_JAVA_MAPPING_H
#define PROFSH_SYMBOLS_JAVA_MAPPING_H

#include "profsh/symbols.h"

enum side { ORIGINAL, SHRUNK, SIDES };

struct mapped_class {
    struct text names[SIDES];
    struct text members; /* the lines below it */
};

struct java_mapping {
    char *text;
    VEC(struct mapped_class) classes;
    struct id_index indexes[SIDES];
};

/* Types are original ones, as Java spells them. Absent line numbers are 0. */
struct mapped_member {
    struct text name; /* with its class first, if it was moved here */
    struct text shrunk_name, type, parameters;
    struct text residual_signature; /* the descriptor, where R8 changed more than names in it */
    bool is_method, has_range;
    bool is_synthesized;    /* by R8, so that the source has no such method */
    uint8_t original_count; /* of the line numbers after the parameters; a call site has one */
    uint32_t first, last, original_first, original_last;
};

const struct mapped_class *find_mapped_class(const struct java_mapping *mapping, enum side side,
                                             struct text name);
/* Empty unless the mapping names it. */
struct text mapped_source_file(const struct mapped_class *class);
bool next_mapped_member(struct text *members, struct mapped_member *member);

#endif
