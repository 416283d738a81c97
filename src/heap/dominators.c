/* The dominator tree, by the Semi-NCA algorithm.
 *
 * Objects go by their depth-first numbers. A dump has tens of millions, so the arrays of the search
 * are reused by every phase under different names. Only the edges that lead to a lower number are
 * ever reversed: the others are applied to `semis` at once. */
#include "depth_first.h"

#define EDGES_AHEAD ((size_t)32)
#define SOURCES_AHEAD ((size_t)12)

/* Every object refers to its class, so these edges are kept as a list for each class. */
struct instance_list {
    uint32_t class_number;
    uint32_t target; /* the number of the class's object */
};

struct solver {
    const struct heap *heap;
    struct depth_first search; /* its `parents` become those in the dominator tree */
    uint32_t *semis;
    /* sources[starts[n] ...] have edges to n, from higher numbers. */
    uint32_t *starts, *sources;
    size_t source_count;
    /* By number: its class, or 0 if that edge does not matter; then the next in the class's list.
     */
    uint32_t *instance_links;
    uint32_t *first_instances;       /* by class */
    VEC(struct instance_list) lists; /* by rising target */
};

static void solver_free(struct solver *solver) {
    depth_first_free(&solver->search);
    free(solver->sources);
    free(solver->instance_links);
    free(solver->first_instances);
    vec_free(&solver->lists);
}

/* Applies the edges to higher numbers, and keeps and counts the others. */
static void count_sources(struct solver *solver) {
    struct edge *edges = solver->search.other_edges.items;
    size_t count = solver->search.other_edges.count, kept = 0;
    uint32_t *starts = solver->starts, *semis = solver->semis;
    for (size_t i = 0; i < count; i++) {
        struct edge edge = edges[i], coming = edges[MIN(i + EDGES_AHEAD, count - 1)];
        __builtin_prefetch(coming.to < coming.from ? &starts[coming.to] : &semis[coming.to]);
        if (edge.to < edge.from) {
            starts[edge.to]++;
            edges[kept++] = edge;
        } else {
            semis[edge.to] = MIN(semis[edge.to], edge.from);
        }
    }
    solver->source_count = kept;
}

static struct error *reverse_edges(struct solver *solver) {
    const struct edge *edges = solver->search.other_edges.items;
    uint32_t *starts = solver->starts, end = 0;
    count_sources(solver);
    for (size_t at = 0; at < solver->search.count; at++)
        starts[at] = end += starts[at];
    size_t count = solver->source_count;
    uint32_t *sources = solver->sources = mem_alloc(count, sizeof *sources);
    TRY_ALLOC(sources);
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(&starts[edges[MIN(i + 2 * EDGES_AHEAD, count - 1)].to]);
        __builtin_prefetch(&sources[starts[edges[MIN(i + EDGES_AHEAD, count - 1)].to] - 1]);
        sources[--starts[edges[i].to]] = edges[i].from;
    }
    return NULL;
}

static int compare_targets(const void *a, const void *b) {
    return COMPARE(((const struct instance_list *)a)->target,
                   ((const struct instance_list *)b)->target);
}

static struct error *order_classes(struct solver *solver) {
    const struct heap *heap = solver->heap;
    TRY_ALLOC(solver->first_instances = mem_zeroed(heap->classes.count, sizeof(uint32_t)));
    for (uint32_t i = 1; i < heap->classes.count; i++) {
        uint32_t target = solver->search.numbers[heap->classes.items[i].object];
        TRY_ALLOC(target <= 1 || vec_push(&solver->lists, (struct instance_list){i, target}));
    }
    if (solver->lists.count)
        qsort(solver->lists.items, solver->lists.count, sizeof *solver->lists.items,
              compare_targets);
    return NULL;
}

static struct error *note_classes(void *shared, size_t first, size_t end) {
    const struct solver *solver = shared;
    const struct heap *heap = solver->heap;
    const uint8_t *strong = solver->search.strong;
    for (object_id object = (object_id)first; object < end; object++) {
        uint32_t number = solver->search.numbers[object], class = heap->graph.class_of[object];
        bool counts =
            has_bit(strong, object) || !has_bit(strong, heap->classes.items[class].object);
        if (number)
            solver->instance_links[number] = counts ? class : 0;
    }
    return NULL;
}

/* The links take over the memory of the edges, which have been reversed by now. */
static struct error *list_class_edges(struct solver *solver) {
    struct depth_first *search = &solver->search;
    TRY_ALLOC(solver->instance_links =
                  mem_resize(search->other_edges.items, search->count, sizeof(uint32_t)));
    search->other_edges = (edge_list){0};
    TRY(heap_run_ranges(solver->heap, solver->heap->graph.count, note_classes, solver));
    return order_classes(solver);
}

static struct error *start_from_parents(void *shared, size_t first, size_t end) {
    const struct solver *solver = shared;
    size_t size = (end - first) * sizeof(uint32_t);
    memcpy(solver->semis + first, solver->search.parents + first, size);
    memcpy(solver->search.spare[1] + first, solver->search.parents + first, size);
    memset(solver->starts + first, 0, size);
    return NULL;
}

/* The lowest semidominator from `at` up through the numbers above `limit`. It halves the path. */
static uint32_t lowest_on_path(uint32_t *ancestors, uint32_t *lowest, uint32_t at, uint32_t limit) {
    uint32_t found = UINT32_MAX;
    for (; at > limit; at = ancestors[at]) {
        uint32_t above = ancestors[at];
        if (above > limit) {
            lowest[at] = MIN(lowest[at], lowest[above]);
            ancestors[at] = ancestors[above];
        }
        found = MIN(found, lowest[at]);
    }
    return found;
}

static struct error *find_semidominators(struct solver *solver) {
    /* A number's start is read just before its slot is first needed for the lowest on its path. */
    uint32_t *starts = solver->starts, *lowest = starts, *ancestors = solver->search.spare[1];
    uint32_t *links = solver->instance_links, *firsts = solver->first_instances;
    const uint32_t *sources = solver->sources;
    size_t end = solver->source_count, lists_left = solver->lists.count;
    for (uint32_t at = (uint32_t)solver->search.count - 1; at > 1; at--) {
        uint32_t semi = solver->semis[at];
        TRY(heap_poll(solver->heap, at));
        for (; end > starts[at] && semi > 1; end--) {
            if (end > 2 * SOURCES_AHEAD) {
                uint32_t far = sources[end - 2 * SOURCES_AHEAD];
                uint32_t above_near = ancestors[sources[end - SOURCES_AHEAD]];
                __builtin_prefetch(&ancestors[far]);
                __builtin_prefetch(&lowest[far]);
                __builtin_prefetch(&ancestors[above_near]);
                __builtin_prefetch(&lowest[above_near]);
            }
            uint32_t found = lowest_on_path(ancestors, lowest, sources[end - 1], at);
            semi = MIN(semi, found);
        }
        for (; lists_left && solver->lists.items[lists_left - 1].target == at; lists_left--)
            for (uint32_t source = firsts[solver->lists.items[lists_left - 1].class_number];
                 source && semi > 1; source = links[source]) {
                uint32_t found = lowest_on_path(ancestors, lowest, source, at);
                semi = MIN(semi, found);
            }
        end = starts[at];
        solver->semis[at] = lowest[at] = semi;
        uint32_t class = links[at];
        links[at] = firsts[class];
        firsts[class] = at;
    }
    return NULL;
}

/* A dominator is the nearest ancestor that is not above the semidominator. Skew-binary jumps keep
 * the climb short where many objects hang off one long chain. */
static void find_dominators(struct solver *solver) {
    uint32_t *dominators = solver->search.parents, *jumps = solver->search.spare[0],
             *depths = solver->search.spare[1];
    jumps[1] = 1;
    depths[1] = 0;
    for (size_t at = 2; at < solver->search.count; at++) {
        uint32_t above = dominators[at], semi = solver->semis[at];
        while (above > semi)
            above = jumps[above] >= semi ? jumps[above] : dominators[above];
        uint32_t jump = jumps[above];
        bool doubles = depths[above] - depths[jump] == depths[jump] - depths[jumps[jump]];
        dominators[at] = above;
        depths[at] = depths[above] + 1;
        jumps[at] = doubles ? jumps[jump] : above;
    }
}

static uint32_t *take_array(uint32_t **array) {
    uint32_t *taken = *array;
    *array = NULL;
    return taken;
}

struct placing {
    struct heap_tree *tree;
    const uint32_t *places; /* by number */
};

/* Replaces each object's number with its place. The root and the unreachable objects get 0. */
static struct error *place_range(void *shared, size_t first, size_t end) {
    const struct placing *placing = shared;
    struct heap_tree *tree = placing->tree;
    for (object_id object = (object_id)first; object < end; object++) {
        uint32_t place = tree->places[object] = placing->places[tree->places[object]];
        if (place)
            tree->objects[place] = object;
    }
    return NULL;
}

/* Every dominator has a lower number than what it dominates, so preorder needs no walk. */
static struct error *lay_out_tree(struct solver *solver, struct heap_tree *tree) {
    const uint32_t *dominators = solver->search.parents;
    uint32_t *places = solver->semis, *sizes = solver->search.spare[0], *next_free = sizes;
    tree->ends = take_array(&solver->search.spare[1]);
    tree->parents = take_array(&solver->instance_links);
    for (size_t at = 1; at < solver->search.count; at++)
        sizes[at] = 1;
    for (size_t at = solver->search.count - 1; at > 1; at--)
        sizes[dominators[at]] += sizes[at];
    places[0] = places[1] = tree->parents[0] = 0;
    tree->ends[0] = sizes[1];
    next_free[1] = 1;
    for (size_t at = 2; at < solver->search.count; at++) {
        uint32_t place = places[at] = next_free[dominators[at]];
        tree->ends[place] = next_free[dominators[at]] += sizes[at];
        tree->parents[place] = places[dominators[at]];
        next_free[at] = place + 1;
    }
    tree->places = take_array(&solver->search.numbers);
    tree->objects = take_array(&solver->search.spare[0]);
    tree->objects[0] = 0;
    struct placing placing = {tree, places};
    TRY(heap_run_ranges(solver->heap, solver->heap->graph.count, place_range, &placing));
    tree->count = solver->search.count - 1;
    return NULL;
}

static struct error *solve(const struct heap *heap, struct heap_tree *tree) {
    AUTO(solver_free) struct solver solver = {.heap = heap};
    TRY(search_depth_first(heap, &solver.search));
    solver.starts = solver.search.spare[0];
    solver.semis = solver.search.spare[2];
    TRY(heap_run_ranges(heap, solver.search.count, start_from_parents, &solver));
    TRY(reverse_edges(&solver));
    TRY(list_class_edges(&solver));
    TRY(find_semidominators(&solver));
    find_dominators(&solver);
    return lay_out_tree(&solver, tree);
}

static struct error *size_range(void *shared, size_t first, size_t end) {
    struct heap *heap = shared;
    struct heap_tree *tree = &heap->tree;
    for (object_id object = (object_id)first; object < end; object++)
        if (tree->places[object])
            tree->bytes_before[tree->places[object] + 1] = heap_size(heap, object);
    return NULL;
}

static struct error *sum_sizes(struct heap *heap) {
    struct heap_tree *tree = &heap->tree;
    TRY_ALLOC(tree->bytes_before = mem_zeroed(tree->count + 1, sizeof *tree->bytes_before));
    TRY(heap_run_ranges(heap, heap->graph.count, size_range, heap));
    for (size_t place = 1; place <= tree->count; place++)
        tree->bytes_before[place] += tree->bytes_before[place - 1];
    return NULL;
}

struct error *heap_need_tree(struct heap *heap) {
    TRY(heap_need_graph(heap));
    if (heap->tree.count)
        return NULL;
    struct error *error = solve(heap, &heap->tree);
    if (!error)
        error = sum_sizes(heap);
    if (error)
        heap_tree_free(&heap->tree);
    return error;
}

void heap_tree_free(struct heap_tree *tree) {
    free(tree->places);
    free(tree->objects);
    free(tree->parents);
    free(tree->ends);
    free(tree->bytes_before);
    *tree = (struct heap_tree){0};
}
