/* callers, callees and edges. Each assigns a key to the link between every stack and its parent,
 * and sums by key as for functions: a key counts once in a stack, however often it recurs. */
#include "keyed_sums.h"

struct edge {
    uint32_t caller, callee; /* as keys of functions */
};
typedef VEC(struct edge) edge_list;

struct links {
    struct view *view;
    struct edge_options options;
    uint32_t *keys; /* by stack */
    edge_list edges;
    struct keyed_sums sums;
    int64_t totals[METRIC_LIMIT];
};

static void links_free(struct links *links) {
    free(links->keys);
    vec_free(&links->edges);
    keyed_sums_free(&links->sums);
}

static struct error *begin(struct links *links, struct table *table) {
    struct view *view = links->view;
    TRY(view_settle(view));
    TRY(table_begin(table, view));
    TRY(weights_find(view, SUMS_CALLS | SUMS_ARCS | SUMS_KEYS, &links->sums.weights));
    TRY_ALLOC(links->keys = mem_zeroed(view->stacks->nodes.count, sizeof *links->keys));
    return NULL;
}

/* Arcs overlap, so their sum is not the trace's total. */
static struct error *sum_links(struct links *links, size_t id_count, struct table *table) {
    struct view *view = links->view;
    struct weights own;
    TRY(keyed_sums_run(&links->sums, view, links->keys, id_count));
    TRY(weights_find(view, 0, &own));
    for (size_t i = 0; i < table->measure.count; i++)
        links->totals[i] = table->measure.kind->shape == STACKS_ARCS
                               ? weights_total(view, own.columns[i])
                               : keyed_cost(&links->sums, i, 0)->beneath;
    table->total = links->totals[0];
    return NULL;
}

static int64_t calls_of(const struct links *links, size_t id) {
    const struct cost *calls = keyed_cost(&links->sums, links->sums.weights.measure.count, id);
    return calls[0].self + calls[1].self;
}

static struct error *add_count_column(struct table *table, const char *name) {
    return table_add_column(table, (struct table_column){.name = name, .unit = UNIT_COUNT});
}

static struct error *add_flag_column(struct table *table, const char *name) {
    return table_add_column(table, (struct table_column){.name = name, .type = VALUE_BOOLEAN});
}

static void key_neighbours(struct links *links, const uint8_t *frames, bool callers) {
    const struct stack_node *nodes = links->view->stacks->nodes.items;
    const uint32_t *function_keys = links->view->forest->own.keys;
    for (stack_id stack = 1; stack < links->view->stacks->nodes.count; stack++) {
        stack_id parent = nodes[stack].parent;
        if (frames[nodes[callers ? stack : parent].frame])
            links->keys[stack] = function_keys[callers ? parent : stack] / 2;
    }
}

static struct error *tabulate_neighbours(struct view *view, const uint8_t *frames, bool callers,
                                         struct table *table) {
    AUTO(links_free) struct links links = {.view = view};
    TRY(begin(&links, table));
    key_neighbours(&links, frames, callers);
    TRY(forest_mark_few_inner(view, links.keys, view->profile->functions.count));
    TRY(sum_links(&links, view->profile->functions.count, table));
    TRY(table_add_function_columns(table));
    for (size_t i = 0; i < table->measure.count; i++)
        TRY(table_add_metric(table, i, "total", links.totals[i]));
    if (links.sums.weights.has_calls)
        TRY(add_count_column(table, "calls"));
    for (function_id id = 1; id < view->profile->functions.count; id++) {
        if (keyed_sums_are_zero(&links.sums, id))
            continue;
        int64_t *cell = table_add_function_row(table, &view->profile->functions.items[id]);
        TRY_ALLOC(cell);
        for (size_t i = 0; i < table->measure.count; i++)
            *cell++ = keyed_cost(&links.sums, i, id)->beneath;
        if (links.sums.weights.has_calls)
            *cell = calls_of(&links, id);
    }
    return table_set_order(table, &(struct sort_key){FUNCTION_KEY_COUNT, true, true}, 1, true);
}

struct error *query_callers(struct view *view, const uint8_t *frames, struct table *table) {
    return tabulate_neighbours(view, frames, true, table);
}

struct error *query_callees(struct view *view, const uint8_t *frames, struct table *table) {
    return tabulate_neighbours(view, frames, false, table);
}

static inline uint64_t pair_of(const struct links *links, stack_id stack) {
    const uint32_t *function_keys = links->view->forest->own.keys;
    uint32_t mask = links->options.recursion ? UINT32_MAX : UINT32_MAX - 1;
    uint32_t caller = function_keys[links->view->stacks->nodes.items[stack].parent] & mask;
    return (uint64_t)caller << 32 | (function_keys[stack] & mask);
}

/* The edges in one range of stacks, in order of appearance. Edge i has the id i + 1. */
struct edge_set {
    edge_list edges;
    struct int_map ids;
};

struct edge_keying {
    struct links *links;
    bool with_roots;
    size_t count;
    struct edge_set sets[PART_LIMIT];
};

static void edge_keying_free(struct edge_keying *keying) {
    for (size_t i = 0; i < keying->count; i++) {
        vec_free(&keying->sets[i].edges);
        int_map_free(&keying->sets[i].ids);
    }
}

/* Returns 0 when memory runs out. */
static inline uint32_t edge_id(struct edge_set *set, uint64_t pair) {
    uint64_t id = int_map_get(&set->ids, pair);
    if (LIKELY(id))
        return (uint32_t)id;
    bool is_added = vec_push(&set->edges, (struct edge){(uint32_t)(pair >> 32), (uint32_t)pair}) &&
                    int_map_put(&set->ids, pair, set->edges.count);
    return is_added ? (uint32_t)set->edges.count : 0;
}

static struct error *key_edges_of_part(void *shared, size_t part) {
    enum { LOOKAHEAD = 16 };
    struct edge_keying *keying = shared;
    const struct links *links = keying->links;
    const stack_id *bounds = forest_parts(links->view)->bounds + part;
    struct edge_set set = {0}; /* a local one shares no cache line with another worker's */
    bool has_failed = false;
    for (stack_id stack = bounds[0], limit = bounds[1]; stack < limit && !has_failed; stack++) {
        if (stack + LOOKAHEAD < limit)
            int_map_prefetch(&set.ids, pair_of(links, stack + LOOKAHEAD));
        uint64_t pair = pair_of(links, stack);
        if (pair >> 32 || keying->with_roots)
            has_failed = !(links->keys[stack] = edge_id(&set, pair));
    }
    keying->sets[part] = set;
    TRY_ALLOC(!has_failed);
    return NULL;
}

/* Adds a part's edges to those of the first part, and gives its stacks their ids there. */
static struct error *join_edges(struct edge_keying *keying, size_t part) {
    const edge_list *edges = &keying->sets[part].edges;
    AUTO_FREE uint32_t *ids = mem_zeroed(edges->count + 1, sizeof *ids);
    TRY_ALLOC(ids);
    for (size_t i = 0; i < edges->count; i++) {
        uint64_t pair = (uint64_t)edges->items[i].caller << 32 | edges->items[i].callee;
        TRY_ALLOC(ids[i + 1] = edge_id(&keying->sets[0], pair));
    }
    const stack_id *bounds = forest_parts(keying->links->view)->bounds + part;
    for (uint32_t *keys = keying->links->keys, stack = bounds[0]; stack < bounds[1]; stack++)
        keys[stack] = ids[keys[stack]];
    return NULL;
}

static struct error *key_edges(struct links *links, bool with_roots) {
    AUTO(edge_keying_free)
    struct edge_keying keying = {links, with_roots, .count = forest_parts(links->view)->count};
    TRY(workers_run(links->view->context, keying.count, key_edges_of_part, &keying));
    for (size_t part = 1; part < keying.count; part++)
        TRY(join_edges(&keying, part));
    links->edges = keying.sets[0].edges;
    keying.sets[0].edges = (edge_list){0};
    return NULL;
}

#define EDGE_KEY_COUNT 6

static struct error *add_edge_columns(const struct links *links, struct table *table) {
    TRY(table_add_text_columns(table, (const char *[]){"caller", "callee", NULL}, false));
    TRY(table_add_text_columns(table,
                               (const char *[]){"caller_signature", "caller_module",
                                                "callee_signature", "callee_module", NULL},
                               true));
    TRY(table_add_metric(table, 0, "total", table->total));
    TRY(table_add_metric(table, 0, "every", table->total));
    vec_last(&table->columns).is_share = false; /* recursion takes it past the whole */
    TRY(table_add_metric(table, 0, "self", table->total));
    for (size_t i = 1; i < table->measure.count; i++)
        TRY(table_add_metric(table, i, "total", links->totals[i]));
    if (links->sums.weights.has_calls)
        TRY(add_count_column(table, "calls"));
    if (!links->options.recursion)
        return NULL;
    TRY(add_flag_column(table, "caller_recursive"));
    return add_flag_column(table, "callee_recursive");
}

static struct error *add_edge_row(const struct links *links, size_t id, struct table *table) {
    int64_t *cell = table_add_row(table);
    TRY_ALLOC(cell);
    struct edge edge = links->edges.items[id - 1];
    const struct function *caller = &table->profile->functions.items[edge.caller / 2];
    const struct function *callee = &table->profile->functions.items[edge.callee / 2];
    const string_id keys[] = {caller->name,   callee->name,      caller->signature,
                              caller->module, callee->signature, callee->module};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        *cell++ = value_from_string(keys[i]);
    const struct cost *cost = keyed_cost(&links->sums, 0, id);
    *cell++ = cost[0].beneath;
    *cell++ = wrapping_sum(cost[0].beneath, cost[1].beneath);
    *cell++ = table->measure.kind->shape == STACKS_ARCS ? VALUE_NIL : cost[0].self + cost[1].self;
    for (size_t i = 1; i < table->measure.count; i++)
        *cell++ = keyed_cost(&links->sums, i, id)->beneath;
    if (links->sums.weights.has_calls)
        *cell++ = calls_of(links, id);
    if (links->options.recursion) {
        *cell++ = edge.caller % 2;
        *cell = edge.callee % 2;
    }
    return NULL;
}

struct error *query_edges(struct view *view, struct edge_options options, struct table *table) {
    AUTO(links_free) struct links links = {.view = view, .options = options};
    TRY(begin(&links, table));
    TRY(key_edges(&links, options.roots && table->measure.kind->shape != STACKS_ARCS));
    if (options.recursion)
        TRY(forest_mark_inner_of_recursion(view, links.keys, links.edges.count + 1));
    else
        TRY(forest_mark_inner(view, links.keys, links.edges.count + 1));
    TRY(sum_links(&links, links.edges.count + 1, table));
    TRY(add_edge_columns(&links, table));
    for (size_t id = 1; id <= links.edges.count; id++)
        if (!keyed_sums_are_zero(&links.sums, id))
            TRY(add_edge_row(&links, id, table));
    return table_set_order(table, &(struct sort_key){EDGE_KEY_COUNT, true, true}, 1, true);
}
