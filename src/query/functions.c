/* The table of functions. A function's total is the weight beneath its outermost frames, so one
 * backward pass over the forest gives it. Workers share out the metrics and the forest's parts. */
#include "view.h"

/* By key: twice the function, plus 1 for its inner frames. */
struct cost {
    int64_t self, beneath;
};

/* One metric, or the calls. */
struct column_sums {
    int64_t *beneath;               /* by stack of the view */
    struct cost *costs[PART_LIMIT]; /* the first ends up with the sum of all */
};

struct function_sums {
    struct view *view;
    struct weights weights;
    size_t key_count;
    struct column_sums columns[METRIC_LIMIT + 1];
};

static void function_sums_free(struct function_sums *sums) {
    for (size_t i = 0; i < COUNT_OF(sums->columns); i++) {
        free(sums->columns[i].beneath);
        for (size_t part = 0; part < PART_LIMIT; part++)
            free(sums->columns[i].costs[part]);
    }
}

/* An entry whose frame is gone is no call of the frame that is now innermost. */
static void add_calls(const struct view *view, const int64_t *calls, struct cost *costs) {
    const uint32_t *keys = view->forest->own.keys;
    for (size_t i = 0, count = view->profile->stacks.nodes.count; i < count; i++) {
        stack_id stack = view->map ? view->map[i] : (stack_id)i;
        if (stack < LEAF_CHANGED)
            costs[keys[stack]].self += calls[i];
    }
}

/* Sums weights by stack of the view into `beneath`, and by key into `costs`. */
static void add_mapped(const struct view *view, const int64_t *weights, int64_t *beneath,
                       struct cost *costs) {
    const uint32_t *keys = view->forest->own.keys;
    for (size_t i = 0, count = view->profile->stacks.nodes.count; i < count; i++) {
        /* A dropped stack adds 0 to the empty one: a branch would be mispredicted. */
        uint32_t is_kept = view->map[i] != STACK_DROPPED;
        stack_id stack = view->map[i] & ~LEAF_CHANGED & -is_kept;
        int64_t weight = weights[i] & -(int64_t)is_kept;
        beneath[stack] += weight;
        costs[keys[stack]].self += weight;
    }
}

static struct error *begin_column(void *shared, size_t index) {
    struct function_sums *sums = shared;
    const struct view *view = sums->view;
    struct column_sums *column = &sums->columns[index];
    const int64_t *weights = sums->weights.columns[index];
    for (size_t part = 0; part < view->forest->own.parts.count; part++)
        TRY_ALLOC(column->costs[part] = mem_zeroed(sums->key_count, sizeof(struct cost)));
    if (index == sums->weights.measure.count) {
        add_calls(view, weights, column->costs[0]);
        return NULL;
    }
    TRY_ALLOC(column->beneath = mem_zeroed(view->stacks->nodes.count, sizeof *column->beneath));
    if (view->map)
        add_mapped(view, weights, column->beneath, column->costs[0]);
    else
        column->costs[0]->self = weights[0];
    return NULL;
}

/* Key 0 gets what lies beneath the empty stack. Sums for inner frames may wrap, and are not read.
 */
static struct error *add_part(void *shared, size_t index) {
    struct function_sums *sums = shared;
    const struct view *view = sums->view;
    const struct forest_parts *parts = &view->forest->own.parts;
    size_t part = index % parts->count, metric = index / parts->count;
    const struct stack_node *nodes = view->stacks->nodes.items;
    const uint32_t *keys = view->forest->own.keys;
    const int64_t *weights = view->map ? NULL : sums->weights.columns[metric];
    int64_t *beneath = sums->columns[metric].beneath;
    struct cost *costs = sums->columns[metric].costs[part];
    for (stack_id stack = parts->bounds[part + 1], first = parts->bounds[part]; stack-- > first;) {
        int64_t own = weights ? weights[stack] : 0, sum = beneath[stack] + own;
        struct cost *cost = &costs[keys[stack]];
        cost->self += own;
        cost->beneath = (int64_t)((uint64_t)cost->beneath + (uint64_t)sum);
        *(nodes[stack].parent ? &beneath[nodes[stack].parent] : &costs[0].beneath) += sum;
    }
    return NULL;
}

static struct error *sum_by_function(struct function_sums *sums) {
    struct view *view = sums->view;
    size_t metrics = sums->weights.measure.count, parts = view->forest->own.parts.count;
    sums->key_count = 2 * view->profile->functions.count;
    TRY(workers_run(view->context, metrics + sums->weights.has_calls, begin_column, sums));
    TRY(workers_run(view->context, metrics * parts, add_part, sums));
    for (size_t metric = 0; metric < metrics; metric++) {
        struct cost **costs = sums->columns[metric].costs;
        for (size_t part = 1; part < parts; part++)
            for (size_t key = 0; key < sums->key_count; key++) {
                costs[0][key].self += costs[part][key].self;
                costs[0][key].beneath += key % 2 ? 0 : costs[part][key].beneath;
            }
        costs[0][0].beneath += costs[0][0].self;
    }
    return NULL;
}

static struct error *add_columns(const struct function_sums *sums, struct table *table) {
    TRY(table_add_function_columns(table));
    for (size_t i = 0; i < table->measure.count; i++) {
        TRY(table_add_metric(table, i, "self", sums->columns[i].costs[0][0].beneath));
        TRY(table_add_metric(table, i, "total", sums->columns[i].costs[0][0].beneath));
    }
    if (sums->weights.has_calls)
        TRY(table_add_column(table, (struct table_column){.name = "calls", .unit = UNIT_COUNT}));
    if (!sums->weights.has_calls || !table->measure.kind->counts_calls)
        return NULL;
    return table_add_column(table,
                            (struct table_column){.name = "recursive_calls", .unit = UNIT_COUNT});
}

/* Function 0 stands for the empty stack. One whose numbers are all 0 gets no row. */
static struct error *add_row(const struct function_sums *sums, function_id id,
                             const struct function *function, struct table *table) {
    int64_t numbers[2 * METRIC_LIMIT + 2], *number = numbers, any = 0;
    bool has_totals = table->measure.kind->shape != STACKS_ARCS;
    for (size_t i = 0; i < table->measure.count; i++) {
        const struct cost *cost = &sums->columns[i].costs[0][2 * id];
        int64_t self = cost[0].self + cost[1].self, total = id ? cost[0].beneath : self;
        *number++ = self;
        *number++ = has_totals ? total : VALUE_NIL;
        any |= self | total;
    }
    if (sums->weights.has_calls) {
        const struct cost *calls = &sums->columns[table->measure.count].costs[0][2 * id];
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

struct error *query_functions(struct view *view, struct table *table) {
    AUTO(function_sums_free) struct function_sums sums = {.view = view};
    struct profile *profile = view->profile;
    TRY(view_settle(view));
    TRY(table_begin(table, view));
    TRY(weights_find(view, SUMS_CALLS | SUMS_KEYS, &sums.weights));
    TRY(sum_by_function(&sums));
    table->total = sums.columns[0].costs[0][0].beneath;
    TRY(add_columns(&sums, table));
    struct function empty = {.name = profile_string(profile, TEXT("(no stack)"))};
    TRY(profile_check(profile));
    for (function_id id = 0; id < profile->functions.count; id++)
        TRY(add_row(&sums, id, id ? &profile->functions.items[id] : &empty, table));
    struct sort_key keys[] = {{FUNCTION_KEY_COUNT, true}, {FUNCTION_KEY_COUNT + 1, true}};
    return table_set_order(table, keys, COUNT_OF(keys), true);
}
