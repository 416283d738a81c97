/* The graph of objects, and the indexes that are derived from it alone. */
#include "dump.h"

#define EDGE_LIMIT (UINT32_MAX - 2)

/* Whether the word before an object's edges gives its size: as a length, as the class that it
 * stands for, or in a text dump outright. */
static bool has_size_word(const struct heap *heap, uint32_t class_number) {
    return class_number && (!heap->file.is_binary || class_number == HEAP_CLASS_OBJECTS ||
                            heap->classes.items[class_number].element_type);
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
    return heap->file.is_binary ? heap_array_size(heap, class, word) : word;
}

/* Closes the edges from `start` on as those of an object. */
static inline struct error *end_edges(struct heap_graph *graph, object_id object, size_t start,
                                      bool has_size) {
    if (graph->edges.count == start && !has_size)
        return NULL;
    TRY_ALLOC(graph->edges.count > start || vec_push(&graph->edges, 0));
    if (UNLIKELY(graph->edges.count > EDGE_LIMIT))
        return error_new("the dump is past the limit of %u references", EDGE_LIMIT);
    vec_last(&graph->edges) |= EDGE_LAST;
    graph->starts[object] = (uint32_t)start;
    return NULL;
}

static struct error *add_object(struct dump_reader *reader, const struct dump_record *record,
                                struct pending_edges *pending) {
    struct heap *heap = reader->heap;
    struct heap_graph *graph = &heap->graph;
    object_id object = heap_find(heap, record->id);
    if (UNLIKELY(!object || graph->class_of[object]))
        return NULL; /* HotSpot repeats some classes */
    bool is_class = record->type == RECORD_CLASS;
    uint32_t class_number = is_class ? HEAP_CLASS_OBJECTS : record->class_number;
    const struct heap_class *class = &heap->classes.items[class_number];
    bool has_size = has_size_word(heap, class_number), is_reference = class->is_reference;
    bool has_references = class->element_type <= JAVA_OBJECT;
    graph->class_of[object] = class_number;
    if (has_size)
        TRY_ALLOC(vec_push(&graph->edges, is_class               ? record->class_number
                                          : heap->file.is_binary ? record->length
                                                                 : record->size));
    size_t start = graph->edges.count;
    for (struct heap_value value; has_references && dump_value(reader, &value);) {
        if (value.type != JAVA_OBJECT || !value.bits)
            continue;
        pending->words[pending->count] = graph->edges.count;
        pending->ids[pending->count] = value.bits;
        TRY_ALLOC(
            vec_push(&graph->edges, is_reference && value.name == heap->referent ? EDGE_WEAK : 0));
        if (++pending->count == PENDING_EDGES)
            heap_resolve_edges(heap, pending);
    }
    return end_edges(graph, object, start, has_size);
}

static struct error *build_graph(struct heap *heap) {
    struct heap_graph *graph = &heap->graph;
    TRY(heap_number_objects(heap));
    TRY_ALLOC(graph->class_of = mem_zeroed(graph->count, sizeof *graph->class_of));
    TRY_ALLOC(graph->starts = mem_zeroed(graph->count, sizeof *graph->starts));
    TRY_ALLOC(vec_push(&graph->edges, EDGE_LAST)); /* so that a start of 0 means no edges */
    VEC_EACH (class, &heap->classes)
        class->object = heap_find(heap, class->id);
    VEC_EACH (root, &heap->roots)
        TRY_ALLOC(vec_push(&graph->edges, root->object = heap_find(heap, root->id)));
    TRY(end_edges(graph, 0, 1, false));
    AUTO(dump_free) struct dump_reader reader = dump_begin(heap);
    struct pending_edges pending = {0};
    for (struct dump_record record = {0}; dump_next(&reader, &record);)
        if (record.type != RECORD_ROOT)
            TRY(add_object(&reader, &record, &pending));
    heap_resolve_edges(heap, &pending);
    return dump_end(&reader);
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
    *graph = (struct heap_graph){0};
}

/* A breadth-first search. Weak edges are put off until the rest is done. */
static struct error *find_holders(const struct heap *heap, object_id *holders, object_id *queue) {
    AUTO(vec_free) id_list weak = {0}; /* pairs of a holder and its referent */
    size_t count = 1, next = 0;
    queue[0] = 0;
    holders[0] = HELD_BY_ROOT;
    while (next < count) {
        TRY(heap_poll(heap, next));
        object_id object = queue[next++];
        for (uint32_t cursor = EDGES_FRESH; cursor != EDGES_DONE;) {
            uint32_t edge = next_edge(heap, object, &cursor);
            if (edge & EDGE_WEAK)
                TRY_ALLOC(vec_push(&weak, object) && vec_push(&weak, edge & ~EDGE_WEAK));
            else if (!holders[edge])
                holders[queue[count++] = edge] = object ? object : HELD_BY_ROOT;
        }
        if (next < count)
            continue;
        for (size_t i = 0; i < weak.count; i += 2)
            if (!holders[weak.items[i + 1]])
                holders[queue[count++] = weak.items[i + 1]] = weak.items[i];
        weak.count = 0;
    }
    return NULL;
}

struct error *heap_need_holders(struct heap *heap) {
    TRY(heap_need_graph(heap));
    if (heap->holders)
        return NULL;
    AUTO_FREE object_id *holders = mem_zeroed(heap->graph.count, sizeof *holders);
    AUTO_FREE object_id *queue = mem_alloc(heap->graph.count, sizeof *queue);
    TRY_ALLOC(holders && queue);
    TRY(find_holders(heap, holders, queue));
    heap->holders = holders;
    holders = NULL;
    return NULL;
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
