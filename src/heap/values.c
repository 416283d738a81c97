/* Reads the contents of single objects back from the file. */
#include "dump.h"

static struct error *open_object(struct heap *heap, object_id object) {
    if (!heap->lookup)
        TRY_ALLOC(heap->lookup = mem_zeroed(1, sizeof *heap->lookup));
    return lookup_open(heap, heap->lookup, object);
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
    TRY(open_object(heap, object));
    struct dump_reader *reader = &heap->lookup->reader;
    struct dump_record record = heap->lookup->record;
    values->count = 0;
    *length = record.type == RECORD_ARRAY ? (int64_t)record.length : -1;
    if (record.type == RECORD_ARRAY && heap->file.is_binary) {
        uint8_t type = heap->classes.items[record.class_number].element_type;
        reader->next = query.only_references && type != JAVA_OBJECT
                           ? record.length
                           : (uint32_t)MIN(query.first, record.length);
        binary_dump_skip(reader, reader->next * dumped_size(heap, type));
    }
    for (struct heap_value value; values->count < query.limit && dump_value(reader, &value);)
        TRY_ALLOC(!is_wanted(heap, query, value) || vec_push(values, value));
    return lookup_check(heap->lookup);
}

struct error *heap_read_bytes(struct heap *heap, object_id object, uint64_t offset, uint64_t limit,
                              struct buffer *out) {
    TRY(open_object(heap, object));
    struct dump_reader *reader = &heap->lookup->reader;
    binary_dump_skip(reader, offset);
    for (struct text piece; limit && (piece = binary_dump_bytes(reader)).size;) {
        piece.size = (size_t)MIN(piece.size, limit);
        buffer_add(out, piece);
        limit -= piece.size;
    }
    TRY_ALLOC(!out->failed);
    return lookup_check(heap->lookup);
}
