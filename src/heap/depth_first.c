/* Whether a weak reference counts is known only when all strong paths have been followed. So those
 * are put off, and what they alone reach is visited last. Renumbering then moves each such detour
 * to where the search met its reference. Until then, objects are known by their visit: 1 for the
 * first, and so on. */
#include "depth_first.h"

#define LOOKAHEAD 3
#define PREFAULT_STEP ((size_t)1 << 20)

/* A weak reference, and later what the search reached through it. */
struct detour {
    uint32_t from;
    object_id target;
    uint32_t next_visit; /* at the time when the reference was met */
    uint32_t size;
};

/* An object that has references left. */
struct pause {
    uint32_t visit, cursor;
};

struct walk {
    const struct heap *heap;
    struct depth_first *search;
    uint32_t count;     /* one more than the last visit */
    object_id *objects; /* these three are by visit */
    uint32_t *parents, *numbers;
    uint8_t *seen;
    VEC(struct pause) pauses;
    VEC(struct detour) detours;
    uint32_t strong_count;
};

static void walk_free(struct walk *walk) {
    free(walk->seen);
    vec_free(&walk->pauses);
    vec_free(&walk->detours);
}

/* Prefetches what visits to the next few targets will read. */
static inline void prefetch_targets(const struct heap_graph *graph, uint32_t cursor) {
    for (const uint32_t *edge = graph->edges.items + cursor, *end = edge + LOOKAHEAD; edge < end;
         edge++) {
        __builtin_prefetch(&graph->starts[*edge & HEAP_OBJECT_LIMIT]);
        __builtin_prefetch(&graph->class_of[*edge & HEAP_OBJECT_LIMIT]);
        if (*edge & EDGE_LAST)
            break;
    }
}

/* Sets `next` to the target if it is to be visited, and otherwise notes the reference. On a detour,
 * `strong` has the objects to leave alone; before that it is NULL. */
static ALWAYS_INLINE struct error *follow(struct walk *walk, const uint8_t *strong, uint32_t from,
                                          uint32_t edge, object_id *next) {
    object_id target = edge & HEAP_OBJECT_LIMIT;
    if (!target || (strong && has_bit(strong, target)))
        return NULL;
    if (!strong && (edge & EDGE_WEAK))
        TRY_ALLOC(vec_push(&walk->detours, (struct detour){from, target, walk->count, 0}));
    else if (has_bit(walk->seen, target))
        TRY_ALLOC(vec_push(&walk->search->other_edges, (struct edge){from, target}));
    else
        *next = target;
    return NULL;
}

/* Visits an object and all that it leads to. A cursor is the position of an edge, or 0 for none. */
static ALWAYS_INLINE struct error *visit_all(struct walk *walk, const uint8_t *strong,
                                             uint32_t parent, object_id object) {
    const struct heap_graph graph = walk->heap->graph;
    const struct heap_class *classes = walk->heap->classes.items;
    for (struct pause at = {parent, 0};;) {
        TRY(heap_poll(walk->heap, walk->count));
        set_bit(walk->seen, object);
        walk->objects[walk->count] = object;
        walk->parents[walk->count] = at.visit;
        at = (struct pause){walk->count++, graph.starts[object]};
        object = classes[graph.class_of[object]].object;
        if (LIKELY(has_bit(walk->seen, object)))
            object = 0;
        while (!object) {
            if (!at.cursor && !walk->pauses.count)
                return NULL;
            if (!at.cursor)
                at = walk->pauses.items[--walk->pauses.count];
            uint32_t edge = graph.edges.items[at.cursor];
            at.cursor = edge & EDGE_LAST ? 0 : at.cursor + 1;
            TRY(follow(walk, strong, at.visit, edge, &object));
        }
        if (at.cursor) {
            prefetch_targets(&graph, at.cursor);
            TRY_ALLOC(vec_push(&walk->pauses, at));
        }
    }
}

static struct error *take_detours(struct walk *walk) {
    size_t bitmap_size = walk->heap->graph.count / 8 + 1;
    uint8_t *strong = walk->search->strong = mem_alloc(bitmap_size, 1);
    TRY_ALLOC(strong);
    memcpy(strong, walk->seen, bitmap_size);
    walk->strong_count = walk->count;
    VEC_EACH (detour, &walk->detours) {
        uint32_t first = walk->count;
        object_id next = 0;
        TRY(follow(walk, strong, detour->from, detour->target, &next));
        if (next)
            TRY(visit_all(walk, strong, detour->from, next));
        detour->size = walk->count - first;
    }
    return NULL;
}

/* The first touch of a page costs as much as the search's work on it. So while one worker searches,
 * another gets the pages ready, in the order in which they are needed. */
static struct error *search_or_prefault(void *shared, size_t task) {
    struct walk *walk = shared;
    if (task == 0) {
        TRY(visit_all(walk, NULL, 0, 0));
        return take_detours(walk);
    }
    size_t count = walk->heap->graph.count;
    for (size_t first = 0; first < count; first += PREFAULT_STEP) {
        size_t size = MIN(PREFAULT_STEP, count - first) * sizeof(uint32_t);
        mem_prefault(walk->objects + first, size);
        mem_prefault(walk->parents + first, size);
    }
    uint32_t *later[] = {walk->numbers, walk->search->numbers, walk->search->parents};
    for (size_t i = 0; i < COUNT_OF(later); i++)
        mem_prefault(later[i], count * sizeof(uint32_t));
    return NULL;
}

static void number_visits(struct walk *walk) {
    uint32_t number = 0, strong_visit = 0, weak_visit = walk->strong_count;
    VEC_EACH (detour, &walk->detours) {
        while (strong_visit < detour->next_visit)
            walk->numbers[strong_visit++] = number++;
        for (uint32_t left = detour->size; left; left--)
            walk->numbers[weak_visit++] = number++;
    }
    while (strong_visit < walk->strong_count)
        walk->numbers[strong_visit++] = number++;
}

static struct error *renumber_objects(void *shared, size_t first, size_t end) {
    const struct walk *walk = shared;
    uint32_t *numbers = walk->search->numbers, *parents = walk->search->parents;
    for (size_t visit = MAX(first, 1); visit < end; visit++) {
        numbers[walk->objects[visit]] = walk->numbers[visit];
        parents[walk->numbers[visit]] = walk->numbers[walk->parents[visit]];
    }
    return NULL;
}

static struct error *renumber_edges(void *shared, size_t first, size_t end) {
    const struct walk *walk = shared;
    const uint32_t *numbers = walk->search->numbers;
    struct edge *edges = walk->search->other_edges.items;
    for (size_t i = first; i < end; i++)
        edges[i] = (struct edge){walk->numbers[edges[i].from], numbers[edges[i].to]};
    return NULL;
}

struct error *search_depth_first(const struct heap *heap, struct depth_first *search) {
    size_t room = heap->graph.count + 1;
    uint32_t **arrays[] = {&search->numbers, &search->parents, &search->spare[0], &search->spare[1],
                           &search->spare[2]};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        TRY_ALLOC(*arrays[i] = mem_zeroed(room, sizeof(uint32_t)));
    AUTO(walk_free)
    struct walk walk = {.heap = heap,
                        .search = search,
                        .count = 1,
                        .objects = search->spare[0],
                        .parents = search->spare[1],
                        .numbers = search->spare[2],
                        .seen = mem_zeroed(room / 8 + 1, 1)};
    TRY_ALLOC(walk.seen);
    TRY(workers_run(heap->file.context, 2, search_or_prefault, &walk));
    search->count = walk.count;
    number_visits(&walk);
    TRY(heap_run_ranges(heap, walk.count, renumber_objects, &walk));
    return heap_run_ranges(heap, search->other_edges.count, renumber_edges, &walk);
}

void depth_first_free(struct depth_first *search) {
    free(search->numbers);
    free(search->parents);
    vec_free(&search->other_edges);
    free(search->strong);
    for (size_t i = 0; i < COUNT_OF(search->spare); i++)
        free(search->spare[i]);
}
