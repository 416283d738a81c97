/* The table of functions. */
#include "arc_totals.h"
#include "keyed_sums.h"

static struct error *add_columns(const struct keyed_sums *sums, struct table *table) {
    TRY(table_add_function_columns(table));
    for (size_t i = 0; i < table->measure.count; i++) {
        TRY(table_add_metric(table, i, "self", keyed_cost(sums, i, 0)->beneath));
        TRY(table_add_metric(table, i, "total", keyed_cost(sums, i, 0)->beneath));
    }
    if (sums->weights.has_calls)
        TRY(table_add_column(table, (struct table_column){.name = "calls", .unit = UNIT_COUNT}));
    if (!sums->weights.has_calls || !table->measure.kind->counts_calls)
        return NULL;
    return table_add_column(table,
                            (struct table_column){.name = "recursive_calls", .unit = UNIT_COUNT});
}

/* Function 0 stands for the empty stack. A function whose numbers are all 0 gets no row. */
static struct error *add_row(const struct keyed_sums *sums, const struct arc_totals *arcs,
                             function_id id, const struct function *function, struct table *table) {
    int64_t numbers[2 * METRIC_LIMIT + 2], *number = numbers, any = 0;
    for (size_t i = 0; i < table->measure.count; i++) {
        const struct cost *cost = keyed_cost(sums, i, id);
        int64_t self = cost[0].self + cost[1].self, total = id ? cost[0].beneath : self;
        if (table->measure.kind->shape == STACKS_ARCS)
            total = arc_total(arcs, i, id, self);
        *number++ = self;
        *number++ = total;
        any |= self | (total == VALUE_NIL ? 0 : total);
    }
    if (sums->weights.has_calls) {
        const struct cost *calls = keyed_cost(sums, table->measure.count, id);
        number[0] = id ? calls[0].self : 0;
        number[1] = calls[1].self;
        any |= number[0] | number[1];
    }
    int64_t *cells = any ? table_add_function_row(table, function) : NULL;
    TRY_ALLOC(cells || !any);
    if (cells)
        memcpy(cells, numbers, (table->columns.count - FUNCTION_KEY_COUNT) * sizeof *cells);
    return NULL;
}

/* Also handles a postponed `invert` or `depth`, without building its stacks. */
static struct error *sum_by_function(struct view *view, struct keyed_sums *sums) {
    AUTO(window_keys_free) struct window_keys window = {0};
    size_t count = view->profile->functions.count;
    if (view->pending.depth) {
        TRY(weights_find(view, SUMS_CALLS, &sums->weights));
        TRY(window_keys_find(view, &window));
        sums->leaving = window.leaving;
        return keyed_sums_run(sums, view, window.entering, count);
    }
    TRY(weights_find(view, SUMS_KEYS | (view->pending.inversion ? 0 : SUMS_CALLS), &sums->weights));
    TRY(keyed_sums_run(sums, view, view->forest->own.keys, count));
    if (view->pending.inversion)
        keyed_sums_invert(sums);
    return NULL;
}

struct error *query_functions(struct view *view, struct table *table) {
    AUTO(keyed_sums_free) struct keyed_sums sums = {0};
    struct profile *profile = view->profile;
    TRY(table_begin(table, view));
    TRY(sum_by_function(view, &sums));
    table->total = keyed_cost(&sums, 0, 0)->beneath;
    AUTO(arc_totals_free) struct arc_totals arcs = {0};
    if (table->measure.kind->shape == STACKS_ARCS)
        TRY(arc_totals_find(view, &arcs));
    TRY(add_columns(&sums, table));
    struct function empty = {.name = profile_string(profile, TEXT("(no stack)"))};
    TRY(profile_check(profile));
    for (function_id id = 0; id < profile->functions.count; id++)
        TRY(add_row(&sums, &arcs, id, id ? &profile->functions.items[id] : &empty, table));
    struct sort_key keys[] = {{FUNCTION_KEY_COUNT, true, true},
                              {FUNCTION_KEY_COUNT + 1, true, true}};
    return table_set_order(table, keys, COUNT_OF(keys), true);
}
