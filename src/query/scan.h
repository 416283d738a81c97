/* What scan.c and clip.c share. */
#ifndef PROFSH_QUERY_SCAN_H
#define PROFSH_QUERY_SCAN_H

#include "expression.h"

/* A filter with its fields looked up in one kind. */
struct bound_filter {
    const struct filter *filter;
    struct field id, name;
    struct program program;
};

#endif
