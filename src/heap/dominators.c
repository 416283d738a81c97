/* The dominator tree, by the Semi-NCA algorithm.
 *
 * Objects are renumbered in depth-first order, from 1 for the root; 0 is unreachable. A dump has
 * tens of millions of objects, so four arrays are reused by every phase under different names. Only
 * the edges that lead to a lower number are ever reversed: the others are applied to `semis` as
 * soon as they are seen. The only edge to an object, as most edges are, needs no work at all.
 *
 * An object that a strong path reaches is kept alive by strong paths alone. So a first search marks
 * those objects, and after it no weak reference counts towards one of them, nor does any reference
 * from an object that is itself only weakly reachable. */
#include "dump.h"

#define EDGES_AT_ONCE 512
#define OBJECTS_AT_ONCE ((size_t)1 << 16)
#define LOOKAHEAD 3
#define SOURCES_AHEAD ((size_t)12)

struct edge {
    uint32_t from, to;
};

struct solver {
    const struct heap *heap;
    size_t count;      /* one more than the highest number */
    uint32_t *numbers; /* by object */
    uint32_t *parents; /* in the depth-first tree, and in the end in the dominator tree */
    uint32_t *semis, *spare[2];
    uint8_t *strong; /* a bit for each object that a strong path reaches */
    uint8_t *shared; /* and for each that has a second reference, unless it is a GC root */
};

static void solver_free(struct solver *solver) {
    free(solver->numbers);
    free(solver->parents);
    free(solver->semis);
    free(solver->strong);
    free(solver->shared);
    free(solver->spare[0]);
    free(solver->spare[1]);
}

/* Prefetches what a visit to the target of this word will read. */
static inline void prefetch_target(const struct solver *solver, size_t word) {
    const struct heap_graph *graph = &solver->heap->graph;
    object_id target = graph->edges.items[word] & HEAP_OBJECT_LIMIT;
    __builtin_prefetch(&graph->starts[target]);
    __builtin_prefetch(&graph->class_of[target]);
}

static inline void prefetch_edges(const struct solver *solver, uint32_t cursor) {
    for (size_t word = cursor; cursor != EDGES_DONE && word < cursor + (size_t)LOOKAHEAD; word++) {
        prefetch_target(solver, word);
        if (solver->heap->graph.edges.items[word] & EDGE_LAST)
            break;
    }
}

/* A breadth-first search, which prefetches the objects that are next in its queue. */
static struct error *mark_strong(struct solver *solver) {
    const struct heap *heap = solver->heap;
    object_id *queue = solver->spare[0];
    size_t count = 1;
    TRY_ALLOC(solver->strong = mem_zeroed(heap->graph.count / 8 + 1, 1));
    set_bit(solver->strong, queue[0] = 0);
    for (size_t next = 0; next < count; next++) {
        TRY(heap_poll(heap, next));
        if (next + 2 * SOURCES_AHEAD < count) {
            __builtin_prefetch(&heap->graph.starts[queue[next + 2 * SOURCES_AHEAD]]);
            __builtin_prefetch(&heap->graph.class_of[queue[next + 2 * SOURCES_AHEAD]]);
            __builtin_prefetch(
                &heap->graph.edges.items[heap->graph.starts[queue[next + SOURCES_AHEAD]]]);
        }
        for (uint32_t cursor = EDGES_FRESH; cursor != EDGES_DONE;) {
            uint32_t edge = next_edge(heap, queue[next], &cursor);
            if (!(edge & EDGE_WEAK) && !has_bit(solver->strong, edge))
                set_bit(solver->strong, queue[count++] = edge);
        }
    }
    return NULL;
}

/* The target of an object's next reference, or 0 if that reference does not keep it alive. */
static inline object_id next_kept(const struct solver *solver, object_id object, uint32_t *cursor) {
    uint32_t edge = next_edge(solver->heap, object, cursor);
    object_id target = edge & ~EDGE_WEAK;
    bool is_weak = (edge & EDGE_WEAK) || !has_bit(solver->strong, object);
    return is_weak && has_bit(solver->strong, target) ? 0 : target;
}

static struct error *number_depth_first(struct solver *solver) {
    uint32_t *objects = solver->spare[0], *cursors = solver->spare[1], count = 2;
    /* `numbers` has the same information, but this is small enough to stay in the cache. */
    AUTO_FREE uint8_t *seen = mem_zeroed(solver->heap->graph.count / 8 + 1, 1);
    TRY_ALLOC(seen && (solver->shared = mem_zeroed(solver->heap->graph.count / 8 + 1, 1)));
    solver->numbers[0] = seen[0] = 1;
    solver->parents[1] = objects[1] = 0;
    cursors[1] = EDGES_FRESH;
    for (uint32_t at = 1; at;) {
        if (cursors[at] == EDGES_DONE) {
            at = solver->parents[at];
            continue;
        }
        object_id target = next_kept(solver, objects[at], &cursors[at]);
        prefetch_edges(solver, cursors[at]);
        if (has_bit(seen, target)) {
            set_bit(solver->shared, target);
            continue;
        }
        set_bit(seen, target);
        TRY(heap_poll(solver->heap, count));
        solver->numbers[target] = count;
        solver->parents[count] = at;
        objects[count] = target;
        cursors[count] = EDGES_FRESH;
        at = count++;
    }
    solver->count = count;
    return NULL;
}

/* Runs `task` on the workers, for each range of OBJECTS_AT_ONCE objects. */
static struct error *for_all_objects(const struct heap *heap, task_function *task, void *shared) {
    return workers_run(heap->file.context, heap->graph.count / OBJECTS_AT_ONCE + 1, task, shared);
}

static size_t range_end(const struct heap *heap, size_t index) {
    return MIN((index + 1) * OBJECTS_AT_ONCE, heap->graph.count);
}

/* Counts the edges to lower numbers or, once `sources` is allocated, fills it in from the back.
 * Workers share the arrays; the order of one object's sources does not matter. */
struct reversal {
    struct solver *solver;
    uint32_t *starts, *sources;
};

static inline void lower_to(uint32_t *slot, uint32_t value) {
    uint32_t old = __atomic_load_n(slot, __ATOMIC_RELAXED);
    while (value < old && !__atomic_compare_exchange_n(slot, &old, value, true, __ATOMIC_RELAXED,
                                                       __ATOMIC_RELAXED))
        ;
}

/* Nearly every access misses the cache, so each step is taken for many edges before the next. */
static void reverse_batch(const struct reversal *reversal, struct edge *edges, size_t count) {
    const struct solver *solver = reversal->solver;
    uint32_t *starts = reversal->starts, *sources = reversal->sources;
    size_t backward = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t to = edges[i].to = solver->numbers[edges[i].to];
        __builtin_prefetch(to < edges[i].from || sources ? &starts[to] : &solver->semis[to]);
    }
    for (size_t i = 0; i < count; i++) {
        struct edge edge = edges[backward] = edges[i];
        backward += edge.to > 1 && edge.to < edge.from;
        if (!sources && edge.to > edge.from)
            lower_to(&solver->semis[edge.to], edge.from);
    }
    /* From here `to` is the edge's place. An atomic step would wait for each store to miss. */
    for (size_t i = 0; i < backward; i++)
        edges[i].to =
            __atomic_add_fetch(&starts[edges[i].to], sources ? -1U : 1U, __ATOMIC_RELAXED);
    for (size_t i = 0; sources && i < backward; i++)
        sources[edges[i].to] = edges[i].from;
}

static struct error *reverse_range(void *shared, size_t index) {
    const struct reversal *reversal = shared;
    const struct solver *solver = reversal->solver;
    const struct heap *heap = solver->heap;
    struct edge edges[EDGES_AT_ONCE];
    size_t count = 0, end = range_end(heap, index);
    for (object_id object = (object_id)(index * OBJECTS_AT_ONCE); object < end; object++) {
        uint32_t from = solver->numbers[object];
        for (uint32_t cursor = EDGES_FRESH; from && cursor != EDGES_DONE;) {
            object_id target = next_kept(solver, object, &cursor);
            if (!has_bit(solver->shared, target))
                continue;
            __builtin_prefetch(&solver->numbers[target]);
            edges[count++] = (struct edge){from, target};
            if (count == EDGES_AT_ONCE) {
                reverse_batch(reversal, edges, count);
                count = 0;
            }
        }
    }
    reverse_batch(reversal, edges, count);
    return NULL;
}

static struct error *reverse_edges(struct solver *solver, uint32_t *starts, uint32_t *sources) {
    return for_all_objects(solver->heap, reverse_range,
                           &(struct reversal){solver, starts, sources});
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

/* Only the root dominates a GC root, whatever else refers to it. */
static void settle_roots(struct solver *solver) {
    for (uint32_t cursor = EDGES_FRESH; cursor != EDGES_DONE;) {
        object_id root = next_edge(solver->heap, 0, &cursor);
        solver->semis[solver->numbers[root]] = 1;
        solver->shared[root / 8] &= (uint8_t) ~(1 << root % 8);
    }
}

static struct error *find_semidominators(struct solver *solver) {
    size_t count = solver->count, end = 0;
    /* A number's start is read just before its slot is first needed for the lowest on its path. */
    uint32_t *starts = solver->spare[0], *lowest = starts, *ancestors = solver->spare[1];
    memcpy(solver->semis + 1, solver->parents + 1, (count - 1) * sizeof *solver->semis);
    memcpy(ancestors + 1, solver->parents + 1, (count - 1) * sizeof *ancestors);
    memset(starts, 0, count * sizeof *starts);
    settle_roots(solver);
    TRY(reverse_edges(solver, starts, NULL));
    for (size_t at = 0; at < count; at++)
        starts[at] = (uint32_t)(end += starts[at]);
    if (end > UINT32_MAX)
        return error_new("the dump is past the limit of %u references", UINT32_MAX);
    AUTO_FREE uint32_t *sources = mem_alloc(end, sizeof *sources);
    TRY_ALLOC(sources);
    TRY(reverse_edges(solver, starts, sources));
    for (uint32_t at = (uint32_t)count - 1; at > 1; at--) {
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
        end = starts[at];
        solver->semis[at] = lowest[at] = semi;
    }
    return NULL;
}

/* A dominator is the nearest ancestor that is not above the semidominator. Skew-binary jumps keep
 * the climb short where many objects hang off one long chain. */
static void find_dominators(struct solver *solver) {
    uint32_t *dominators = solver->parents, *jumps = solver->spare[0], *depths = solver->spare[1];
    jumps[1] = 1;
    depths[1] = 0;
    for (size_t at = 2; at < solver->count; at++) {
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
    const struct heap *heap;
    struct heap_tree *tree;
    const uint32_t *places; /* by number */
};

/* Replaces each object's number with its place. The root and the unreachable objects get 0. */
static struct error *place_range(void *shared, size_t index) {
    const struct placing *placing = shared;
    struct heap_tree *tree = placing->tree;
    size_t end = range_end(placing->heap, index);
    for (object_id object = (object_id)(index * OBJECTS_AT_ONCE); object < end; object++) {
        uint32_t place = tree->places[object] = placing->places[tree->places[object]];
        if (place)
            tree->objects[place] = object;
    }
    return NULL;
}

/* Every dominator has a lower number than what it dominates, so preorder needs no walk. */
static struct error *lay_out_tree(struct solver *solver, struct heap_tree *tree) {
    const uint32_t *dominators = solver->parents;
    uint32_t *places = solver->semis, *sizes = solver->spare[0], *next_free = sizes;
    tree->ends = take_array(&solver->spare[1]);
    TRY_ALLOC(tree->parents = mem_alloc(solver->count, sizeof *tree->parents));
    for (size_t at = 1; at < solver->count; at++)
        sizes[at] = 1;
    for (size_t at = solver->count - 1; at > 1; at--)
        sizes[dominators[at]] += sizes[at];
    places[0] = places[1] = tree->parents[0] = 0;
    tree->ends[0] = sizes[1];
    next_free[1] = 1;
    for (size_t at = 2; at < solver->count; at++) {
        uint32_t place = places[at] = next_free[dominators[at]];
        tree->ends[place] = next_free[dominators[at]] += sizes[at];
        tree->parents[place] = places[dominators[at]];
        next_free[at] = place + 1;
    }
    tree->places = take_array(&solver->numbers);
    tree->objects = take_array(&solver->spare[0]);
    tree->objects[0] = 0;
    struct placing placing = {solver->heap, tree, places};
    TRY(for_all_objects(solver->heap, place_range, &placing));
    tree->count = solver->count - 1;
    return NULL;
}

/* The first touch of a page costs more than the searches' work on it. So while one worker marks the
 * strong objects, another clears the arrays that the later phases fill. */
static struct error *prepare(void *shared, size_t task) {
    struct solver *solver = shared;
    if (task == 0)
        return mark_strong(solver);
    uint32_t *arrays[] = {solver->numbers, solver->parents, solver->semis, solver->spare[1]};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        memset(arrays[i], 0, solver->heap->graph.count * sizeof(uint32_t));
    return NULL;
}

static struct error *solve(const struct heap *heap, struct heap_tree *tree) {
    size_t room = heap->graph.count + 1;
    AUTO(solver_free) struct solver solver = {.heap = heap};
    TRY_ALLOC((solver.numbers = mem_zeroed(room, sizeof(uint32_t))) &&
              (solver.parents = mem_alloc(room, sizeof(uint32_t))) &&
              (solver.semis = mem_alloc(room, sizeof(uint32_t))) &&
              (solver.spare[0] = mem_alloc(room, sizeof(uint32_t))) &&
              (solver.spare[1] = mem_alloc(room, sizeof(uint32_t))));
    TRY(workers_run(heap->file.context, MIN(heap->file.context->jobs, 2), prepare, &solver));
    TRY(number_depth_first(&solver));
    TRY(find_semidominators(&solver));
    find_dominators(&solver);
    return lay_out_tree(&solver, tree);
}

static struct error *size_range(void *shared, size_t index) {
    struct heap *heap = shared;
    struct heap_tree *tree = &heap->tree;
    size_t end = range_end(heap, index);
    for (object_id object = (object_id)(index * OBJECTS_AT_ONCE); object < end; object++)
        if (tree->places[object])
            tree->bytes_before[tree->places[object] + 1] = heap_size(heap, object);
    return NULL;
}

static struct error *sum_sizes(struct heap *heap) {
    struct heap_tree *tree = &heap->tree;
    TRY_ALLOC(tree->bytes_before = mem_zeroed(tree->count + 1, sizeof *tree->bytes_before));
    TRY(for_all_objects(heap, size_range, heap));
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
