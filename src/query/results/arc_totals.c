#include "arc_totals.h"

#define FINISHED UINT32_MAX

/* A function in Tarjan's search for strongly connected components. */
struct vertex {
    stack_id next_arc;  /* the first of its arcs that has not been followed */
    uint32_t number;    /* in the order of the search, from 1; FINISHED once it has a component */
    uint32_t lowest;    /* the lowest number that it reaches among the unfinished */
    function_id caller; /* from which the search came */
    function_id below;  /* on the stack of unfinished functions */
};

struct search {
    const uint32_t *keys; /* by stack: see view_find_keys */
    struct vertex *vertices;
    stack_id *siblings; /* by arc: another arc from the same caller */
    bool *is_in_cycle;
    uint32_t count;
    function_id top;
};

static void enter(struct search *search, function_id id, function_id caller) {
    struct vertex *vertex = &search->vertices[id];
    vertex->number = vertex->lowest = ++search->count;
    vertex->caller = caller;
    vertex->below = search->top;
    search->top = id;
}

static void finish_component(struct search *search, function_id first) {
    bool is_cycle = search->top != first;
    for (function_id id = 0; id != first;) {
        id = search->top;
        search->top = search->vertices[id].below;
        search->vertices[id].number = FINISHED;
        search->is_in_cycle[id] |= is_cycle;
    }
}

static void search_from(struct search *search, function_id id) {
    struct vertex *vertices = search->vertices;
    enter(search, id, 0);
    while (id) {
        struct vertex *vertex = &vertices[id];
        if (!vertex->next_arc) {
            if (vertex->lowest == vertex->number)
                finish_component(search, id);
            id = vertex->caller;
            vertices[id].lowest = MIN(vertices[id].lowest, vertex->lowest);
            continue;
        }
        function_id callee = search->keys[vertex->next_arc] / 2;
        vertex->next_arc = search->siblings[vertex->next_arc];
        search->is_in_cycle[id] |= callee == id;
        if (vertices[callee].number) {
            vertex->lowest = MIN(vertex->lowest, vertices[callee].number);
        } else {
            enter(search, callee, id);
            id = callee;
        }
    }
}

/* Every arc counts, whatever its weight: in a difference, that of a real call may be 0. */
static struct error *find_cycles(const struct view *view, bool *is_in_cycle) {
    const struct stack_node *nodes = view->stacks->nodes.items;
    size_t functions = view->profile->functions.count;
    AUTO_FREE struct vertex *vertices = mem_zeroed(functions, sizeof *vertices);
    AUTO_FREE stack_id *siblings = mem_alloc(view->stacks->nodes.count, sizeof *siblings);
    TRY_ALLOC(vertices && siblings);
    struct search search = {view->forest->own.keys, vertices, siblings, is_in_cycle, 0, 0};
    for (stack_id stack = 1; stack < view->stacks->nodes.count; stack++) {
        stack_id parent = nodes[stack].parent;
        if (parent && !nodes[parent].parent) {
            struct vertex *caller = &vertices[search.keys[parent] / 2];
            siblings[stack] = caller->next_arc;
            caller->next_arc = stack;
        }
    }
    for (function_id id = 1; id < functions; id++)
        if (!vertices[id].number)
            search_from(&search, id);
    return NULL;
}

struct error *arc_totals_find(struct view *view, struct arc_totals *totals) {
    size_t functions = view->profile->functions.count;
    TRY(sums_init(view, SUMS_ARCS | SUMS_KEYS, &totals->arcs));
    TRY_ALLOC(totals->is_in_cycle = mem_zeroed(functions, sizeof *totals->is_in_cycle));
    TRY(find_cycles(view, totals->is_in_cycle));
    totals->is_difference = view->profile->is_difference;
    const struct measure *measure = &totals->arcs.measure;
    const uint32_t *keys = view->forest->own.keys;
    for (size_t metric = 0; metric < measure->count; metric++) {
        /* An arc's count of calls leaves out those that the callee made. */
        if (measure->columns[metric] == KIND_COLUMN(measure->kind, COLUMN_CALLS))
            continue;
        int64_t *called = totals->called[metric] = mem_zeroed(functions, sizeof *called);
        int64_t *received = totals->received[metric] = mem_zeroed(functions, sizeof *received);
        TRY_ALLOC(called && received);
        for (stack_id stack = 1; stack < view->stacks->nodes.count; stack++) {
            stack_id caller = view->stacks->nodes.items[stack].parent;
            called[keys[caller] / 2] += totals->arcs.self[metric][stack];
            received[keys[stack] / 2] += caller ? totals->arcs.self[metric][stack] : 0;
        }
    }
    return NULL;
}

int64_t arc_total(const struct arc_totals *totals, size_t metric, function_id id, int64_t self) {
    if (!totals->called[metric] || totals->is_in_cycle[id])
        return VALUE_NIL;
    int64_t sum = self + totals->called[metric][id];
    return totals->is_difference || sum < 0 ? sum : MAX(sum, totals->received[metric][id]);
}

void arc_totals_free(struct arc_totals *totals) {
    sums_free(&totals->arcs);
    free(totals->is_in_cycle);
    for (size_t metric = 0; metric < METRIC_LIMIT; metric++) {
        free(totals->called[metric]);
        free(totals->received[metric]);
    }
}
