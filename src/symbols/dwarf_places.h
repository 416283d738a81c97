/* Where in the source the hits of one module lie. */
#ifndef PROFSH_SYMBOLS_DWARF_PLACES_H
#define PROFSH_SYMBOLS_DWARF_PLACES_H

#include "hits.h"

/* A line and the inlined call that it belongs to. Calls and files count from 1; 0 is none. */
struct place {
    uint32_t file, line;
    uint32_t call;
};

struct inlined_call {
    uint32_t name;                     /* of the function that was inlined, among the texts */
    uint32_t lambda_file, lambda_line; /* where a lambda, which has no name of its own, is */
    struct place site;
};

struct module_places {
    struct hits hits;
    const char *path, *build_id; /* of the file that may have DWARF */
    struct place *places;        /* by hit; NULL without DWARF */
    VEC(struct inlined_call) calls;
    VEC(struct text) texts; /* file and function names, in the arena */
    struct arena arena;
};

MUST_USE struct error *find_places(struct context *context, struct module_places *module);
void module_places_free(struct module_places *module);

#endif
