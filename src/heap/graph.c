/* The graph of objects, and the indexes that are derived from it alone. */
#include "dump.h"

#define EDGE_LIMIT (UINT32_MAX - 2)
#define MOST_LISTED_BYTES 1024 /* of the fields of a class with `reference_offsets` */
#define LANDMARK_DISTANCE 512  /* in bytes of the dump */

/* Whether objects of this class have a word before their edges that determines their size. The word
 * is the length of an array or a stack, the class that a class object represents, or in a text dump
 * the size itself. */
static bool has_size_word(const struct heap *heap, uint32_t class_number) {
    return class_number && (!heap->file.is_binary || class_number == HEAP_CLASS_OBJECTS ||
                            heap->classes.items[class_number].element_type ||
                            heap->classes.items[class_number].is_stack_chunk);
}

uint32_t heap_described_class(const struct heap *heap, object_id object) {
    const struct heap_graph *graph = &heap->graph;
    return graph->class_of[object] == HEAP_CLASS_OBJECTS
               ? graph->edges.items[graph->starts[object] - 1]
               : 0;
}

uint64_t heap_size(const struct heap *heap, object_id object) {
    const struct heap_graph *graph = &heap->graph;
    uint32_t class_number = graph->class_of[object];
    const struct heap_class *class = &heap->classes.items[class_number];
    if (!has_size_word(heap, class_number))
        return class->instance_size;
    uint32_t word = graph->edges.items[graph->starts[object] - 1];
    if (class_number == HEAP_CLASS_OBJECTS)
        return heap_class_object_size(heap, &heap->classes.items[word]);
    if (class->is_stack_chunk)
        return heap_stack_chunk_size(heap, word);
    return heap->file.is_binary ? heap_array_size(heap, class, word) : word;
}

/* Ends the list of edges from `start` on, with a null one if it is empty. */
static inline bool end_edges(id_list *edges, size_t start) {
    if (edges->count == start && !vec_push(edges, 0))
        return false;
    vec_last(edges) |= EDGE_LAST;
    return true;
}

static inline bool is_weak(const struct heap *heap, const struct heap_class *class,
                           string_id field) {
    return class->is_reference && field == heap->referent;
}

/* Leaves out the classes that need more than offsets, or would need many. */
static struct error *find_reference_offsets(const struct heap *heap, struct heap_class *class) {
    uint32_t offset = 0;
    class->reference_offsets.count = 0;
    if (!heap->file.is_binary || !class->count || class->is_stack_chunk || class->element_type)
        return NULL;
    for (const struct heap_class *level = class; level != heap->classes.items;
         level = &heap->classes.items[level->super])
        VEC_EACH (field, &level->fields) {
            uint32_t flag = is_weak(heap, class, field->name) ? EDGE_WEAK : 0;
            TRY_ALLOC(field->type != JAVA_OBJECT ||
                      vec_push(&class->reference_offsets, offset | flag));
            offset += (uint32_t)dumped_size(heap, field->type);
            if (offset > MOST_LISTED_BYTES)
                return NULL;
        }
    class->field_bytes = offset;
    return NULL;
}

static inline struct error *add_edge(struct share *share, struct pending_edges *pending,
                                     uint64_t id, uint32_t flags) {
    if (!id)
        return NULL;
    pending->words[pending->count] = share->edges.count;
    pending->ids[pending->count] = id;
    TRY_ALLOC(vec_push(&share->edges, flags));
    if (++pending->count == PENDING_EDGES)
        heap_resolve_edges(share->reader.heap, pending, share->edges.items);
    return NULL;
}

static inline struct error *gather_edges(struct share *share, const struct heap_class *class,
                                         struct pending_edges *pending) {
    struct dump_reader *reader = &share->reader;
    const struct heap *heap = reader->heap;
    size_t start = share->edges.count,
           ready = MIN(reader->body_left, window_ready(&reader->window));
    if (reader->type == RECORD_INSTANCE && class->field_bytes && class->field_bytes <= ready) {
        VEC_EACH (offset, &class->reference_offsets) {
            uint64_t id =
                load_value(reader->window.at + (*offset & ~EDGE_WEAK), heap->file.id_size);
            TRY(add_edge(share, pending, id, *offset & EDGE_WEAK));
        }
        return NULL;
    }
    for (struct heap_value value; dump_value(reader, &value);) {
        if (UNLIKELY(class->is_stack_chunk) && is_stack_size(heap, value))
            share->edges.items[start - 1] = (uint32_t)value.bits;
        if (value.type == JAVA_OBJECT)
            TRY(add_edge(share, pending, value.bits,
                         is_weak(heap, class, value.name) ? EDGE_WEAK : 0));
    }
    return NULL;
}

static inline struct error *gather_object(struct share *share, const struct dump_record *record,
                                          struct pending_edges *pending) {
    const struct heap *heap = share->reader.heap;
    id_list *edges = &share->edges;
    bool is_class = record->type == RECORD_CLASS;
    struct share_object found = {0, is_class ? HEAP_CLASS_OBJECTS : record->class_number, 0,
                                 record->position};
    const struct heap_class *class = &heap->classes.items[found.class_number];
    bool has_size = has_size_word(heap, found.class_number);
    uint32_t size = heap->file.is_binary ? record->length : record->size;
    TRY_ALLOC(!has_size || vec_push(edges, is_class ? record->class_number : size));
    size_t start = edges->count;
    if (class->element_type <= JAVA_OBJECT)
        TRY(gather_edges(share, class, pending));
    if (has_size || edges->count > start) {
        TRY_ALLOC(end_edges(edges, start));
        found.start = (uint32_t)start + 1;
    }
    TRY_ALLOC(vec_push(&share->objects, found) && vec_push(&share->ids, record->id));
    return NULL;
}

static struct error *gather_objects(struct heap *heap, struct share *share) {
    struct pending_edges pending = {0};
    for (struct dump_record record = {0}; share_next(share, &record);)
        if (record.type != RECORD_ROOT)
            TRY(gather_object(share, &record, &pending));
    heap_resolve_edges(heap, &pending, share->edges.items);
    heap_find_all(heap, share);
    return NULL;
}

static struct error *keep_objects(struct heap *heap, struct share *share) {
    struct heap_graph *graph = &heap->graph;
    size_t base = graph->edges.count;
    if (base + share->edges.count > EDGE_LIMIT)
        return error_new("the dump is past the limit of %u references", EDGE_LIMIT);
    TRY_ALLOC(vec_reserve(&graph->edges, base + share->edges.count));
    VEC_EACH (edge, &share->edges)
        graph->edges.items[graph->edges.count++] = *edge;
    object_id previous = 0;
    VEC_EACH (found, &share->objects) {
        if (!found->object || graph->class_of[found->object]) /* HotSpot repeats some classes */
            continue;
        graph->class_of[found->object] = found->class_number;
        graph->starts[found->object] = found->start ? (uint32_t)base + found->start - 1 : 0;
        if (!previous || found->object != previous + 1 ||
            found->position - vec_last(&graph->landmarks).position >= LANDMARK_DISTANCE)
            TRY_ALLOC(
                vec_push(&graph->landmarks, (struct landmark){found->object, found->position}));
        previous = found->object;
    }
    return NULL;
}

static struct error *build_graph(struct heap *heap) {
    struct heap_graph *graph = &heap->graph;
    TRY(heap_need_file(heap));
    TRY(heap_number_objects(heap));
    TRY_ALLOC(graph->class_of = mem_zeroed(graph->count, sizeof *graph->class_of));
    TRY_ALLOC(graph->starts = mem_zeroed(graph->count, sizeof *graph->starts));
    TRY_ALLOC(vec_push(&graph->edges, EDGE_LAST)); /* so that a start of 0 means no edges */
    VEC_EACH (class, &heap->classes) {
        class->object = heap_find(heap, class->id);
        TRY(find_reference_offsets(heap, class));
    }
    VEC_EACH (root, &heap->roots)
        TRY_ALLOC(vec_push(&graph->edges, root->object = heap_find(heap, root->id)));
    TRY_ALLOC(end_edges(&graph->edges, graph->starts[0] = 1));
    TRY(heap_read_shares(heap, gather_objects, keep_objects));
    return heap_index_landmarks(graph);
}

struct error *heap_need_graph(struct heap *heap) {
    struct error *error = heap->graph.count ? NULL : build_graph(heap);
    if (error)
        heap_graph_free(&heap->graph);
    return error;
}

void heap_graph_free(struct heap_graph *graph) {
    id_pages_free(graph->ids);
    free(graph->class_of);
    free(graph->starts);
    vec_free(&graph->edges);
    vec_free(&graph->landmarks);
    landmark_index_free(graph->landmark_index);
    *graph = (struct heap_graph){0};
}

/* Prefetches data for the objects that are next in the queue, one level of indirection at a
 * time. */
static inline void prefetch_queue(const struct heap_graph *graph, const object_id *holders,
                                  const object_id *coming, size_t count) {
    enum { FAR = 24, MIDDLE = 16, NEAR = 8 };
    if (count <= FAR)
        return;
    __builtin_prefetch(&graph->starts[coming[FAR]]);
    __builtin_prefetch(&graph->class_of[coming[FAR]]);
    __builtin_prefetch(&graph->edges.items[graph->starts[coming[MIDDLE]]]);
    const uint32_t *edge = &graph->edges.items[graph->starts[coming[NEAR]]];
    for (int i = 0; i < NEAR && (!i || !(edge[i - 1] & EDGE_LAST)); i++)
        __builtin_prefetch(&holders[edge[i] & HEAP_OBJECT_LIMIT]);
}

static struct error *begin_search(struct heap *heap) {
    TRY(heap_need_graph(heap));
    if (!heap->search.queue)
        TRY_ALLOC(heap->search.queue = mem_alloc(heap->graph.count, sizeof(object_id)));
    TRY_ALLOC(heap->holders = mem_zeroed(heap->graph.count, sizeof *heap->holders));
    heap->search.queue[0] = 0;
    heap->search.count = 1;
    heap->holders[0] = HELD_BY_ROOT;
    return NULL;
}

/* A step of a breadth-first search. After a failure it can be taken again. */
static inline struct error *search_next(struct heap *heap, struct path_search *search) {
    object_id *holders = heap->holders, *queue = search->queue, object = queue[search->next];
    id_list *weak = &search->weak;
    prefetch_queue(&heap->graph, holders, queue + search->next, search->count - search->next);
    for (uint32_t cursor = EDGES_FRESH; cursor != EDGES_DONE;) {
        uint32_t edge = next_edge(heap, object, &cursor);
        if (edge & EDGE_WEAK)
            TRY_ALLOC(vec_reserve(weak, weak->count + 2) && vec_push(weak, object) &&
                      vec_push(weak, edge & ~EDGE_WEAK));
        else if (!holders[edge])
            holders[queue[search->count++] = edge] = object ? object : HELD_BY_ROOT;
    }
    if (++search->next < search->count)
        return NULL;
    for (size_t i = 0; i < weak->count; i += 2)
        if (!holders[weak->items[i + 1]])
            holders[queue[search->count++] = weak->items[i + 1]] = weak->items[i];
    weak->count = 0;
    return NULL;
}

/* With object 0 the search runs to its end. */
struct error *heap_need_holder(struct heap *heap, object_id object) {
    struct path_search *search = &heap->search;
    if (!heap->holders)
        TRY(begin_search(heap));
    while (search->next < search->count) {
        if (object && heap->holders[object])
            return NULL;
        TRY(heap_poll(heap, search->next));
        TRY(search_next(heap, search));
    }
    free(search->queue);
    search->queue = NULL;
    return NULL;
}

struct error *heap_need_holders(struct heap *heap) {
    return heap_need_holder(heap, 0);
}

/* Counts each object's referrers or, once they are allocated, fills them in from the back. */
static void list_referrers(const struct heap *heap, uint32_t *starts, object_id *referrers) {
    for (object_id object = (object_id)heap->graph.count - 1; object; object--) {
        uint32_t cursor = EDGES_FRESH;
        for (next_edge(heap, object, &cursor); cursor != EDGES_DONE;) {
            object_id target = next_edge(heap, object, &cursor) & ~EDGE_WEAK;
            if (target && referrers)
                referrers[--starts[target]] = object;
            else if (target)
                starts[target]++;
        }
    }
}

struct error *heap_need_referrers(struct heap *heap) {
    TRY(heap_need_graph(heap));
    if (heap->referrers)
        return NULL;
    size_t count = heap->graph.count;
    AUTO_FREE uint32_t *starts = mem_zeroed(count + 1, sizeof *starts);
    TRY_ALLOC(starts);
    list_referrers(heap, starts, NULL);
    for (size_t object = 1; object <= count; object++)
        starts[object] += starts[object - 1];
    TRY_ALLOC(heap->referrers = mem_alloc(starts[count], sizeof *heap->referrers));
    list_referrers(heap, starts, heap->referrers);
    heap->referrer_starts = starts;
    starts = NULL;
    return NULL;
}
