/* Finds the collections that are empty, or that use little of their array. */
#include "dump.h"

/* A hash table that has just grown is 3/8 full, so less than this is not a result of growth. */
#define SPARSE_BELOW_ONE_IN 3

struct fill {
    uint64_t slots, used;
    object_id array;
};

static uint64_t count_elements(const struct heap *heap, object_id array) {
    uint64_t count = 0;
    uint32_t cursor = EDGES_FRESH;
    for (next_edge(heap, array, &cursor); cursor != EDGES_DONE;)
        count += next_edge(heap, array, &cursor) != 0;
    return count;
}

static struct error *read_fill(struct heap *heap, struct lookup *lookup, object_id object,
                               const struct collection_shape *shape, struct fill *fill) {
    TRY(lookup_open(heap, lookup, object));
    /* A superclass's fields come last, so they win over a subclass's of the same name. */
    for (struct heap_value value; dump_value(&lookup->reader, &value);)
        if (value.name == shape->size && value.type == JAVA_INT)
            fill->used = value.bits * shape->slots_per_entry;
        else if (value.name == shape->array && value.type == JAVA_OBJECT)
            fill->array = heap_find(heap, value.bits);
    if (heap->classes.items[heap->graph.class_of[fill->array]].element_type == JAVA_OBJECT)
        fill->slots = heap_array_length(heap, fill->array);
    if (fill->slots && !shape->size)
        fill->used = count_elements(heap, fill->array);
    return lookup_check(lookup);
}

static struct error *add_waste(const struct heap *heap, const struct collection_shape *shapes,
                               object_id object, struct fill fill, struct owner_sums *sums) {
    struct owned item = {.object = object};
    if (!fill.used) {
        item.tag = WASTE_EMPTY;
        item.bytes = heap_size(heap, object);
        if (fill.slots) /* arrays of length 0 are shared */
            item.bytes += heap_size(heap, fill.array);
    } else if (fill.used * SPARSE_BELOW_ONE_IN < fill.slots) {
        item.tag = WASTE_SPARSE;
        item.bytes = (fill.slots - fill.used) * heap->layout.reference;
    } else {
        return NULL;
    }
    object_id holder = heap->holders[object];
    if (holder != HELD_BY_ROOT && shapes[heap->graph.class_of[holder]].is_wrapper) {
        item.object = holder;
        if (item.tag == WASTE_EMPTY)
            item.bytes += heap_size(heap, holder);
    }
    TRY_ALLOC(vec_push(&sums->items, item));
    return NULL;
}

struct error *heap_list_waste(struct heap *heap, const struct collection_shape *shapes,
                              struct owner_sums *sums) {
    if (!heap->file.is_binary)
        return error_new(
            "a text dump does not hold the sizes of collections; record with format=b");
    TRY(heap_need_holders(heap));
    AUTO(lookup_free) struct lookup lookup = {.block_size = LOOKUP_MANY_BLOCK};
    for (object_id object = 1; object < heap->graph.count; object++) {
        const struct collection_shape *shape = &shapes[heap->graph.class_of[object]];
        if ((!shape->size && !shape->array) || !heap->holders[object])
            continue;
        struct fill fill = {0};
        TRY(read_fill(heap, &lookup, object, shape, &fill));
        TRY(add_waste(heap, shapes, object, fill, sums));
    }
    return NULL;
}
