/* sum, min, max, mean and quantile, for each group of a table. Nil values are left out. */
#ifndef PROFSH_QUERY_RESULTS_AGGREGATE_H
#define PROFSH_QUERY_RESULTS_AGGREGATE_H

#include "../expression/expression.h"

struct aggregate {
    enum operation operation;
    double fraction; /* of a quantile */
    struct program program;
    VEC(struct accumulator) groups;
};

/* `column` gets the type and unit of the results. */
MUST_USE struct error *aggregate_bind(struct aggregate *aggregate,
                                      const struct expression *expression, const struct scan *scan,
                                      struct table_column *column);
/* Adds the batch's kept rows, each to groups[row]. */
MUST_USE struct error *aggregate_add(struct aggregate *aggregate, const struct scan *scan,
                                     const uint32_t *groups, size_t group_count);
MUST_USE struct error *aggregate_result(struct aggregate *aggregate, size_t group, int64_t *cell);
void aggregate_free(struct aggregate *aggregate);

#endif
