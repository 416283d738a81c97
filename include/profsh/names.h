/* Takes the names of functions and classes apart. */
#ifndef PROFSH_NAMES_H
#define PROFSH_NAMES_H

#include "profsh/profile.h"

/* What the spelling of a name tells about its language. */
enum name_style {
    NAME_PLAIN,  /* C, prose, or a name without a scope */
    NAME_COLONS, /* C++ and Rust */
    NAME_GO,
    NAME_DOTTED, /* Java as source code spells it, Python and others */
    NAME_JVM,    /* with slashes, as in java/util/Map.get or Ljava/util/Map;::get */
};

/* Pieces of the name itself. */
struct name_parts {
    enum name_style style;
    struct text scope;  /* the class or namespace; it may be empty */
    struct text method; /* without scope and parameters */
};

struct name_parts name_parse(struct text name);
/* The name without a C++ parameter list and what follows it. */
struct text name_without_parameters(struct text name);
/* The method of a name whose scope a reader may have stated. */
struct text name_method(struct text name, struct text scope);
/* The class or namespace that a name spells out, or 0. A JVM class always gets dots. */
string_id profile_name_scope(struct profile *profile, struct text name);

/* Appends the package of a function, if it has one. `file` tells that of Python code. */
void name_add_package(struct buffer *out, const struct profile *profile,
                      const struct function *function, struct text file);
/* Appends the name without what differs between builds or runs of one program: a compiler's
 * `.part.0`, Rust's hash, and the numbers and addresses of classes that a JVM generates. */
void name_add_stable(struct buffer *out, const struct profile *profile,
                     const struct function *function);

/* Appends a JVM class or package with dots for slashes. */
void name_add_dotted(struct buffer *out, struct text name);
/* Whether `rest`, the text after a slash or a dot, is the number or address of a JVM's hidden
 * class. */
static inline bool name_is_hidden_class_id(struct text rest) {
    return rest.size && is_digit(rest.data[0]);
}
/* The length of a compiler's mark on a copy of a function, such as `.cold`, at the start of the
 * text; 0 if there is none. */
size_t name_clone_suffix(struct text rest);
/* The name without the hash that Rust's older mangling ends with. */
struct text name_without_rust_hash(struct text name);

#endif
