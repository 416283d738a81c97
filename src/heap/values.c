/* Reads the contents of single objects back from the file. */
#include "dump.h"

struct error *heap_need_positions(struct heap *heap) {
    TRY(heap_need_graph(heap));
    if (heap->positions)
        return NULL;
    AUTO_FREE uint64_t *positions = mem_zeroed(heap->graph.count, sizeof *positions);
    TRY_ALLOC(positions);
    AUTO(dump_free) struct dump_reader reader = dump_begin(heap);
    for (struct dump_record record = {0}; dump_next(&reader, &record);) {
        object_id object = record.type == RECORD_ROOT ? 0 : heap_find(heap, record.id);
        if (!positions[object])
            positions[object] = record.position + 1;
    }
    TRY(dump_end(&reader));
    heap->positions = positions;
    positions = NULL;
    return NULL;
}

static struct error *open_object(struct heap *heap, object_id object, struct dump_reader *reader,
                                 struct dump_record *record) {
    TRY(heap_need_positions(heap));
    *reader = dump_begin_at(heap, heap->positions[object] - 1);
    if (dump_next(reader, record) && record->id == heap_id(heap, object))
        return NULL;
    TRY(dump_end(reader));
    return error_new("the heap dump has changed since it was opened");
}

static bool is_wanted(const struct heap *heap, struct value_query query, struct heap_value value) {
    if (value.role == ROLE_ELEMENT && value.index < query.first)
        return false;
    if (!query.only_references && !query.target)
        return true;
    object_id target = value.type == JAVA_OBJECT ? heap_find(heap, value.bits) : 0;
    return target && (!query.target || target == query.target);
}

struct error *heap_read_values(struct heap *heap, object_id object, struct value_query query,
                               heap_value_list *values, int64_t *length) {
    AUTO(dump_free) struct dump_reader reader = {0};
    struct dump_record record = {0};
    TRY(open_object(heap, object, &reader, &record));
    values->count = 0;
    *length = record.type == RECORD_ARRAY ? (int64_t)record.length : -1;
    if (record.type == RECORD_ARRAY && heap->file.is_binary) {
        uint8_t type = heap->classes.items[record.class_number].element_type;
        reader.next = query.only_references && type != JAVA_OBJECT
                          ? record.length
                          : (uint32_t)MIN(query.first, record.length);
        binary_dump_skip(&reader, reader.next * dumped_size(heap, type));
    }
    for (struct heap_value value; values->count < query.limit && dump_value(&reader, &value);)
        TRY_ALLOC(!is_wanted(heap, query, value) || vec_push(values, value));
    return dump_end(&reader);
}

struct error *heap_read_bytes(struct heap *heap, object_id object, uint64_t offset, uint64_t limit,
                              struct buffer *out) {
    AUTO(dump_free) struct dump_reader reader = {0};
    struct dump_record record = {0};
    TRY(open_object(heap, object, &reader, &record));
    binary_dump_skip(&reader, offset);
    reader.body_left = MIN(reader.body_left, limit);
    for (struct text piece; (piece = binary_dump_bytes(&reader)).size;)
        buffer_add(out, piece);
    TRY_ALLOC(!out->failed);
    return dump_end(&reader);
}
