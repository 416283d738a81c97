/* sum, min, max, mean and quantile, for each group of a table. Nil values are left out. */
#ifndef PROFSH_QUERY_RESULTS_AGGREGATE_H
#define PROFSH_QUERY_RESULTS_AGGREGATE_H

#include "../expression/expression.h"

struct aggregate {
    enum operation operation;
    double fraction; /* of a quantile */
    struct program program;
    VEC(struct accumulator) groups;
    struct arena chunks;         /* of a quantile's values */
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
/* Whether the result could change if the events were added in another order, as rounding does. */
bool aggregate_depends_on_order(const struct aggregate *aggregate);
/* Takes over what another worker added to `other`, whose group i is groups[i] here. The aggregate
 * must not depend on order. */
MUST_USE struct error *aggregate_merge(struct aggregate *aggregate, struct aggregate *other,
                                       const uint32_t *groups, size_t group_count);
/* Workers may ask at the same time, each with its own `scratch`. */
MUST_USE struct error *aggregate_result(struct aggregate *aggregate, size_t group,
                                        int_list *scratch, int64_t *cell);
void aggregate_free(struct aggregate *aggregate);

#endif
