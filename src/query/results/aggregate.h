/* sum, min, max, mean and quantile, for each group of a table. Nil values are left out. */
#ifndef PROFSH_QUERY_RESULTS_AGGREGATE_H
#define PROFSH_QUERY_RESULTS_AGGREGATE_H

#include "../expression/expression.h"

struct aggregate {
    enum operation operation;
    double fraction; /* of a quantile */
    struct program program;
    VEC(struct accumulator) groups;
    struct aggregate *collector; /* the aggregate whose `groups` hold this one's values */
};

/* `column` gets the type and unit of the results. */
MUST_USE struct error *aggregate_bind(struct aggregate *aggregate,
                                      const struct expression *expression, const struct scan *scan,
                                      struct table_column *column);
/* If both are quantiles of the same field, `aggregate` uses the values that `earlier` collects. */
void aggregate_share(struct aggregate *aggregate, const struct aggregate *earlier);
/* Adds the batch's kept rows, each to groups[row]. */
MUST_USE struct error *aggregate_add(struct aggregate *aggregate, const struct scan *scan,
                                     const uint32_t *groups, size_t group_count);
/* Workers may ask for different groups at the same time. */
MUST_USE struct error *aggregate_result(struct aggregate *aggregate, size_t group, int64_t *cell);
void aggregate_free(struct aggregate *aggregate);

#endif
