/* callers, callees and edges. All three walk the weighted stacks depth first, give each a key, and
 * keep a running sum of the weight passed. A key's total is the growth of that sum while the key is
 * on the path, so it counts once in a stack however often it recurs. */
#include "view.h"

#define POLL_INTERVAL 0xffff

enum keying { BY_CALLER, BY_CALLEE, BY_EDGE };

/* Unsigned, since a sum may pass through values that its end result does not reach. */
struct tally {
    uint32_t open; /* occurrences on the current path */
    bool seen;
    uint64_t calls, every;
    struct {
        uint64_t self, total;
    } metrics[];
};

struct edge {
    function_id caller, callee;
    bool caller_recursive, callee_recursive;
};

struct step {
    stack_id stack;
    uint32_t key; /* 0: none */
};

struct walk {
    struct view *view;
    struct sums sums;
    enum keying keying;
    const uint8_t *frames; /* whose callers or callees are wanted */
    struct edge_options options;
    size_t tally_size;
    VEC(char) tallies;
    VEC(struct step) path;
    uint64_t running[METRIC_LIMIT];
    uint32_t *occurrences; /* of each function on the path, for edges */
    VEC(struct edge) edges;
    struct int_map edge_keys;
};

static void walk_free(struct walk *walk) {
    sums_free(&walk->sums);
    vec_free(&walk->tallies);
    vec_free(&walk->path);
    vec_free(&walk->edges);
    int_map_free(&walk->edge_keys);
    free(walk->occurrences);
}

static struct tally *tally_of(const struct walk *walk, size_t key) {
    return (struct tally *)(walk->tallies.items + key * walk->tally_size);
}

static struct error *add_tallies(struct walk *walk, size_t count) {
    size_t size = count * walk->tally_size;
    TRY_ALLOC(vec_reserve(&walk->tallies, walk->tallies.count + size));
    memset(walk->tallies.items + walk->tallies.count, 0, size);
    walk->tallies.count += size;
    return NULL;
}

static struct error *find_edge(struct walk *walk, stack_id stack, uint32_t *key) {
    struct edge edge = {stack_function(walk->view, walk->view->stacks->nodes.items[stack].parent),
                        stack_function(walk->view, stack), false, false};
    if (walk->options.recursion) {
        edge.caller_recursive = walk->occurrences[edge.caller] > 1;
        edge.callee_recursive = walk->occurrences[edge.callee]++ > 0;
    }
    uint64_t packed = ((uint64_t)edge.caller << 1 | edge.caller_recursive) << 32 |
                      (uint64_t)edge.callee << 1 | edge.callee_recursive;
    *key = (uint32_t)int_map_get(&walk->edge_keys, packed);
    if (*key || (!edge.caller && !walk->options.roots))
        return NULL;
    TRY_ALLOC(vec_push(&walk->edges, edge) &&
              int_map_put(&walk->edge_keys, packed, walk->edges.count));
    *key = (uint32_t)walk->edges.count;
    return add_tallies(walk, 1);
}

static struct error *find_key(struct walk *walk, stack_id stack, uint32_t *key) {
    if (walk->keying == BY_EDGE)
        return find_edge(walk, stack, key);
    const struct stack_node *nodes = walk->view->stacks->nodes.items;
    stack_id parent = nodes[stack].parent;
    if (walk->keying == BY_CALLER)
        *key = walk->frames[nodes[stack].frame] ? stack_function(walk->view, parent) : 0;
    else
        *key = walk->frames[nodes[parent].frame] ? stack_function(walk->view, stack) : 0;
    return NULL;
}

static struct error *walk_stacks(struct walk *walk) {
    size_t metric_count = walk->sums.measure.count;
    const struct sums *sums = &walk->sums;
    uint64_t running[METRIC_LIMIT];
    for (size_t i = 0; i < metric_count; i++)
        running[i] = (uint64_t)sums->self[i][0];
    size_t depth = 0, visited = 0;
    for (stack_id stack = sums->first_child[0]; stack;) {
        uint32_t key;
        TRY(find_key(walk, stack, &key));
        if (!(++visited & POLL_INTERVAL))
            TRY(context_poll(walk->view->context));
        TRY_ALLOC(vec_reserve(&walk->path, depth + 1));
        walk->path.items[depth++] = (struct step){stack, key};
        struct tally *tally = tally_of(walk, key);
        bool is_outermost = !tally->open++;
        tally->seen = true;
        tally->every -= running[0];
        if (sums->calls)
            tally->calls += (uint64_t)sums->calls[stack];
        for (size_t i = 0; i < metric_count; i++) {
            tally->metrics[i].total -= is_outermost ? running[i] : 0;
            tally->metrics[i].self += (uint64_t)sums->self[i][stack];
            running[i] += (uint64_t)sums->self[i][stack];
        }
        for (stack = sums->first_child[stack]; !stack && depth;) {
            struct step step = walk->path.items[--depth];
            tally = tally_of(walk, step.key);
            is_outermost = !--tally->open;
            tally->every += running[0];
            for (size_t i = 0; i < metric_count; i++)
                tally->metrics[i].total += is_outermost ? running[i] : 0;
            if (walk->options.recursion)
                walk->occurrences[stack_function(walk->view, step.stack)]--;
            stack = sums->next_sibling[step.stack];
        }
    }
    memcpy(walk->running, running, metric_count * sizeof *running);
    return NULL;
}

/* The arcs of a kind that has no stacks overlap, so their sum is not the trace's total. */
static struct error *find_arc_totals(struct walk *walk) {
    AUTO(sums_free) struct sums own = {0};
    TRY(sums_init(walk->view, 0, &own));
    for (size_t i = 0; i < own.measure.count; i++) {
        walk->running[i] = 0;
        for (size_t stack = 0; stack < walk->view->stacks->nodes.count; stack++)
            walk->running[i] += (uint64_t)own.self[i][stack];
    }
    return NULL;
}

static struct error *run_walk(struct walk *walk, struct table *table) {
    struct view *view = walk->view;
    TRY(view_settle(view));
    TRY(table_begin(table, view));
    TRY(sums_init(view, SUMS_CALLS | SUMS_ARCS, &walk->sums));
    size_t metric_count = table->measure.count, function_count = view->profile->functions.count;
    walk->tally_size = sizeof(struct tally) + metric_count * 2 * sizeof(uint64_t);
    TRY(add_tallies(walk, walk->keying == BY_EDGE ? 1 : function_count));
    TRY_ALLOC(walk->occurrences = mem_zeroed(function_count, sizeof *walk->occurrences));
    TRY(walk_stacks(walk));
    if (table->measure.kind->shape == STACKS_ARCS)
        TRY(find_arc_totals(walk));
    table->total = (int64_t)walk->running[0];
    return NULL;
}

static struct error *add_count_column(struct table *table, const char *name) {
    return table_add_column(table, (struct table_column){.name = name, .unit = UNIT_COUNT});
}

static struct error *add_flag_column(struct table *table, const char *name) {
    return table_add_column(table, (struct table_column){.name = name, .type = VALUE_BOOLEAN});
}

static struct error *tabulate_functions(struct view *view, enum keying keying,
                                        const uint8_t *frames, struct table *table) {
    AUTO(walk_free) struct walk walk = {.view = view, .keying = keying, .frames = frames};
    TRY(run_walk(&walk, table));
    TRY(table_add_function_columns(table));
    for (size_t i = 0; i < table->measure.count; i++)
        TRY(table_add_metric(table, i, "total", (int64_t)walk.running[i]));
    if (walk.sums.calls)
        TRY(add_count_column(table, "calls"));
    for (size_t key = 1; key < walk.tallies.count / walk.tally_size; key++) {
        const struct tally *tally = tally_of(&walk, key);
        if (!tally->seen)
            continue;
        int64_t *cell = table_add_function_row(table, &view->profile->functions.items[key]);
        TRY_ALLOC(cell);
        for (size_t i = 0; i < table->measure.count; i++)
            *cell++ = (int64_t)tally->metrics[i].total;
        if (walk.sums.calls)
            *cell = (int64_t)tally->calls;
    }
    return table_set_order(table, &(struct sort_key){FUNCTION_KEY_COUNT, true}, 1, true);
}

struct error *query_callers(struct view *view, const uint8_t *frames, struct table *table) {
    return tabulate_functions(view, BY_CALLER, frames, table);
}

struct error *query_callees(struct view *view, const uint8_t *frames, struct table *table) {
    return tabulate_functions(view, BY_CALLEE, frames, table);
}

#define EDGE_KEY_COUNT 6

static struct error *add_edge_columns(const struct walk *walk, struct table *table) {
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
        TRY(table_add_metric(table, i, "total", (int64_t)walk->running[i]));
    if (walk->sums.calls)
        TRY(add_count_column(table, "calls"));
    if (!walk->options.recursion)
        return NULL;
    TRY(add_flag_column(table, "caller_recursive"));
    return add_flag_column(table, "callee_recursive");
}

static struct error *add_edge_row(const struct walk *walk, const struct edge *edge,
                                  const struct tally *tally, struct table *table) {
    int64_t *cell = table_add_row(table);
    TRY_ALLOC(cell);
    const struct function *caller = &table->profile->functions.items[edge->caller];
    const struct function *callee = &table->profile->functions.items[edge->callee];
    const string_id keys[] = {caller->name,   callee->name,      caller->signature,
                              caller->module, callee->signature, callee->module};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        *cell++ = value_from_string(keys[i]);
    *cell++ = (int64_t)tally->metrics[0].total;
    *cell++ = (int64_t)tally->every;
    *cell++ =
        table->measure.kind->shape == STACKS_ARCS ? VALUE_NIL : (int64_t)tally->metrics[0].self;
    for (size_t i = 1; i < table->measure.count; i++)
        *cell++ = (int64_t)tally->metrics[i].total;
    if (walk->sums.calls)
        *cell++ = (int64_t)tally->calls;
    if (walk->options.recursion) {
        *cell++ = edge->caller_recursive;
        *cell = edge->callee_recursive;
    }
    return NULL;
}

struct error *query_edges(struct view *view, struct edge_options options, struct table *table) {
    AUTO(walk_free) struct walk walk = {.view = view, .keying = BY_EDGE, .options = options};
    TRY(run_walk(&walk, table));
    TRY(add_edge_columns(&walk, table));
    bool has_roots = table->measure.kind->shape != STACKS_ARCS;
    for (size_t i = 0; i < walk.edges.count; i++)
        if (has_roots || walk.edges.items[i].caller)
            TRY(add_edge_row(&walk, &walk.edges.items[i], tally_of(&walk, i + 1), table));
    return table_set_order(table, &(struct sort_key){EDGE_KEY_COUNT, true}, 1, true);
}
