/* What scan.c and verbs/time_filters.c share. */
#ifndef PROFSH_QUERY_SCAN_H
#define PROFSH_QUERY_SCAN_H

#include "expression/expression.h"

/* A filter with its fields looked up in one kind. */
struct bound_filter {
    const struct filter *filter;
    struct field id, name;
    struct program program;
};

#endif
