/* Workers share out the metrics and the parts of the forest. */
#include "keyed_sums.h"

void keyed_sums_free(struct keyed_sums *sums) {
    for (size_t i = 0; i < COUNT_OF(sums->columns); i++) {
        free(sums->columns[i].beneath);
        for (size_t part = 0; part < PART_LIMIT; part++)
            free(sums->columns[i].costs[part]);
    }
}

/* The stacks of the view whose own weights a part adds up. The first part takes the empty stack. */
struct stack_range {
    stack_id first, count;
};

static struct stack_range own_stacks(const struct keyed_sums *sums, size_t part) {
    stack_id first = part ? sums->parts->bounds[part] : 0;
    return (struct stack_range){first, sums->parts->bounds[part + 1] - first};
}

/* Adds up calls. If the entered frame was removed from a stack, the entry does not count as a call
 * of the frame that is now innermost: its flag puts such a stack outside every range. */
static void add_calls(const struct keyed_sums *sums, size_t column, size_t part) {
    struct stack_range range = own_stacks(sums, part);
    const stack_id *map = sums->view->map;
    const uint32_t *keys = sums->keys;
    const int64_t *calls = sums->weights.columns[column];
    struct cost *costs = sums->columns[column].costs[part];
    if (!map) {
        for (stack_id stack = range.first; stack < range.first + range.count; stack++)
            costs[keys[stack]].self += calls[stack];
        return;
    }
    for (size_t i = 0, count = sums->view->profile->stacks.nodes.count; i < count; i++)
        if (map[i] - range.first < range.count)
            costs[keys[map[i]]].self += calls[i];
}

/* Sums weights by stack of the view into `beneath`, and by key into the costs. */
static void add_mapped(const struct keyed_sums *sums, size_t metric, size_t part) {
    struct stack_range range = own_stacks(sums, part);
    const stack_id *map = sums->view->map;
    const uint32_t *keys = sums->keys;
    const int64_t *weights = sums->weights.columns[metric];
    int64_t *beneath = sums->columns[metric].beneath;
    struct cost *costs = sums->columns[metric].costs[part];
    for (size_t i = 0, count = sums->view->profile->stacks.nodes.count; i < count; i++) {
        stack_id stack = map[i] & ~LEAF_CHANGED; /* a dropped one stays outside every range */
        if (stack - range.first < range.count) {
            beneath[stack] += weights[i];
            costs[keys[stack]].self += weights[i];
        }
    }
}

/* Key 0 gets what lies beneath the empty stack. Sums for inner frames may wrap, and are not read.
 */
static void add_subtrees(const struct keyed_sums *sums, size_t metric, size_t part) {
    const struct view *view = sums->view;
    const struct forest_parts *parts = sums->parts;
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
}

static struct error *add_part(void *shared, size_t index) {
    struct keyed_sums *sums = shared;
    size_t part = index % sums->parts->count, column = index / sums->parts->count;
    struct cost *costs = sums->columns[column].costs[part] =
        mem_zeroed(sums->key_count, sizeof *costs);
    TRY_ALLOC(costs);
    if (column == sums->weights.measure.count) {
        add_calls(sums, column, part);
        return NULL;
    }
    struct stack_range range = own_stacks(sums, part);
    memset(sums->columns[column].beneath + range.first, 0, range.count * sizeof(int64_t));
    if (sums->view->map)
        add_mapped(sums, column, part);
    else if (!part)
        costs[0].self = sums->weights.columns[column][0];
    add_subtrees(sums, column, part);
    return NULL;
}

struct error *keyed_sums_run(struct keyed_sums *sums, const struct view *view, const uint32_t *keys,
                             size_t id_count) {
    sums->parts = forest_parts(view);
    size_t metrics = sums->weights.measure.count, parts = sums->parts->count;
    sums->view = view;
    sums->keys = keys;
    sums->key_count = 2 * id_count;
    size_t columns = metrics + sums->weights.has_calls;
    for (size_t metric = 0; metric < metrics; metric++)
        TRY_ALLOC(sums->columns[metric].beneath =
                      mem_alloc(view->stacks->nodes.count, sizeof(int64_t)));
    TRY(workers_run(view->context, columns * parts, add_part, sums));
    for (size_t column = 0; column < columns; column++) {
        struct cost **costs = sums->columns[column].costs;
        for (size_t part = 1; part < parts; part++)
            for (size_t key = 0; key < sums->key_count; key++) {
                costs[0][key].self += costs[part][key].self;
                costs[0][key].beneath =
                    wrapping_sum(costs[0][key].beneath, costs[part][key].beneath);
            }
        if (column < metrics)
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
