/* Workers share out the metrics and the parts of the forest. */
#include "keyed_sums.h"

void keyed_sums_free(struct keyed_sums *sums) {
    for (size_t i = 0; i < COUNT_OF(sums->columns); i++) {
        free(sums->columns[i].beneath);
        for (size_t part = 0; part < PART_LIMIT; part++)
            free(sums->columns[i].costs[part]);
    }
}

/* Adds up calls. If the entered frame was removed from a stack, the entry does not count as a call
 * of the frame that is now innermost. */
static void add_calls(const struct view *view, const uint32_t *keys, const int64_t *calls,
                      struct cost *costs) {
    for (size_t i = 0, count = view->profile->stacks.nodes.count; i < count; i++) {
        stack_id stack = view->map ? view->map[i] : (stack_id)i;
        if (stack < LEAF_CHANGED)
            costs[keys[stack]].self += calls[i];
    }
}

/* Sums weights by stack of the view into `beneath`, and by key into `costs`. */
static void add_mapped(const struct view *view, const uint32_t *keys, const int64_t *weights,
                       int64_t *beneath, struct cost *costs) {
    for (size_t i = 0, count = view->profile->stacks.nodes.count; i < count; i++) {
        /* A dropped stack adds 0 to the empty stack, which avoids a branch that is hard to
         * predict. */
        uint32_t is_kept = view->map[i] != STACK_DROPPED;
        stack_id stack = view->map[i] & ~LEAF_CHANGED & -is_kept;
        int64_t weight = weights[i] & -(int64_t)is_kept;
        beneath[stack] += weight;
        costs[keys[stack]].self += weight;
    }
}

static struct error *begin_column(void *shared, size_t index) {
    struct keyed_sums *sums = shared;
    const struct view *view = sums->view;
    struct column_sums *column = &sums->columns[index];
    const int64_t *weights = sums->weights.columns[index];
    for (size_t part = 0; part < sums->parts->count; part++)
        TRY_ALLOC(column->costs[part] = mem_zeroed(sums->key_count, sizeof(struct cost)));
    if (index == sums->weights.measure.count) {
        add_calls(view, sums->keys, weights, column->costs[0]);
        return NULL;
    }
    TRY_ALLOC(column->beneath = mem_zeroed(view->stacks->nodes.count, sizeof *column->beneath));
    if (view->map)
        add_mapped(view, sums->keys, weights, column->beneath, column->costs[0]);
    else
        column->costs[0]->self = weights[0];
    return NULL;
}

/* Key 0 gets what lies beneath the empty stack. Sums for inner frames may wrap, and are not read.
 */
static struct error *add_part(void *shared, size_t index) {
    struct keyed_sums *sums = shared;
    const struct view *view = sums->view;
    const struct forest_parts *parts = sums->parts;
    size_t part = index % parts->count, metric = index / parts->count;
    const struct stack_node *nodes = view->stacks->nodes.items;
    const uint32_t *keys = sums->keys, *leaving = sums->leaving;
    const int64_t *weights = view->map ? NULL : sums->weights.columns[metric];
    int64_t *beneath = sums->columns[metric].beneath;
    struct cost *costs = sums->columns[metric].costs[part];
    for (stack_id stack = parts->bounds[part + 1], first = parts->bounds[part]; stack-- > first;) {
        int64_t own = weights ? weights[stack] : 0, sum = beneath[stack] + own;
        struct cost *cost = &costs[keys[stack]];
        cost->self += own;
        cost->beneath = wrapping_sum(cost->beneath, sum);
        if (leaving)
            costs[leaving[stack]].beneath = wrapping_sum(costs[leaving[stack]].beneath, -sum);
        stack_id parent = nodes[stack].parent;
        int64_t *parent_sum = parent ? &beneath[parent] : &costs[0].beneath;
        *parent_sum += sum;
    }
    return NULL;
}

struct error *keyed_sums_run(struct keyed_sums *sums, const struct view *view, const uint32_t *keys,
                             size_t id_count) {
    sums->parts = forest_parts(view);
    size_t metrics = sums->weights.measure.count, parts = sums->parts->count;
    sums->view = view;
    sums->keys = keys;
    sums->key_count = 2 * id_count;
    TRY(workers_run(view->context, metrics + sums->weights.has_calls, begin_column, sums));
    TRY(workers_run(view->context, metrics * parts, add_part, sums));
    for (size_t metric = 0; metric < metrics; metric++) {
        struct cost **costs = sums->columns[metric].costs;
        for (size_t part = 1; part < parts; part++)
            for (size_t key = 0; key < sums->key_count; key++) {
                costs[0][key].self += costs[part][key].self;
                costs[0][key].beneath =
                    wrapping_sum(costs[0][key].beneath, costs[part][key].beneath);
            }
        costs[0][0].beneath += costs[0][0].self;
    }
    return NULL;
}

void keyed_sums_invert(struct keyed_sums *sums) {
    const struct view *view = sums->view;
    for (size_t metric = 0; metric < sums->weights.measure.count; metric++) {
        const struct column_sums *column = &sums->columns[metric];
        const int64_t *weights = view->map ? NULL : sums->weights.columns[metric];
        for (size_t key = 1; key < sums->key_count; key++)
            column->costs[0][key].self = 0;
        for (stack_id stack = 1; stack < view->stacks->nodes.count; stack++)
            if (!view->stacks->nodes.items[stack].parent)
                column->costs[0][sums->keys[stack]].self +=
                    column->beneath[stack] + (weights ? weights[stack] : 0);
    }
}

bool keyed_sums_are_zero(const struct keyed_sums *sums, size_t id) {
    for (size_t column = 0; column < sums->weights.measure.count + sums->weights.has_calls;
         column++) {
        const struct cost *cost = keyed_cost(sums, column, id);
        if (cost[0].beneath || cost[0].self + cost[1].self)
            return false;
    }
    return true;
}
