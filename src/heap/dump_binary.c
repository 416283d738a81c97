/* The sub-records of a binary dump. They may straddle segments, so those are read as one stream,
 * in which a position is a byte's number. A sub-record has no length: its tag implies it. */
#include "dump.h"

enum {
    TAG_CLASS = 0x20,
    TAG_INSTANCE,
    TAG_OBJECT_ARRAY,
    TAG_PRIMITIVE_ARRAY,
    TAG_UNREACHABLE = 0x90,
    TAG_ARRAY_WITHOUT_DATA = 0xc3,
    TAG_HEAP_SWITCH = 0xfe,
};
#define LONGEST_HEADER 72 /* a class's */
#define PIECE_SIZE 4096

static const struct root_type {
    uint8_t tag, ids, numbers; /* the first number is a thread */
    const char *kind;
} root_types[] = {
    {0xff, 1, 0, "unknown"},           {0x01, 2, 0, "JNI global ref"},
    {0x02, 1, 2, "JNI local ref"},     {0x03, 1, 2, "Java stack"},
    {0x04, 1, 1, "native stack"},      {0x05, 1, 0, "system class"},
    {0x06, 1, 1, "thread block"},      {0x07, 1, 0, "busy monitor"},
    {0x08, 1, 2, THREAD_ROOT},         {0x89, 1, 0, "interned string"},
    {0x8a, 1, 0, "finalizing"},        {0x8b, 1, 0, "debugger"},
    {0x8c, 1, 0, "reference cleanup"}, {0x8d, 1, 0, "VM internal"},
    {0x8e, 1, 2, "JNI monitor"},
};

/* ---- The stream ---- */

/* The last segment that begins at or before the position. */
static const struct hprof_segment *segment_at(const struct heap *heap, uint64_t position) {
    const struct hprof_segment *first = heap->file.segments.items + heap->dump->start;
    for (size_t count = heap->dump->end - heap->dump->start; count > 1; count -= count / 2)
        first += first[count / 2].position <= position ? count / 2 : 0;
    return first;
}

/* Reads up to `size` bytes that follow the window, from one segment, and sets it to how many. */
static struct error *read_segment(struct dump_reader *reader, uint8_t *out, size_t *size) {
    struct heap *heap = reader->heap;
    uint64_t position = reader->window.end_offset;
    if (heap->stream) {
        TRY(hprof_stream_reach(heap->stream, position));
        if (heap->stream->has_ended) {
            reader->window.limit = MIN(position, heap->stream->position);
            *size = 0;
            return NULL;
        }
    }
    const struct hprof_segment *segment = segment_at(heap, position);
    uint64_t within = position - segment->position;
    *size = (size_t)MIN(*size, segment->size - within);
    if (heap->stream)
        return hprof_stream_read(heap->stream, segment->offset + within, out, size);
    progress_advance(heap->file.context, *size);
    return input_read(heap->input, segment->offset + within, out, *size);
}

static struct error *refill(struct dump_reader *reader, size_t wanted) {
    struct window *window = &reader->window;
    size_t size = window_ready(window);
    TRY(context_poll(reader->heap->file.context));
    if (!window->storage)
        TRY_ALLOC(window->storage =
                      mem_alloc(MAX(reader->block_size, PIECE_SIZE) + LONGEST_HEADER, 1));
    window->at = memmove(window->storage, window->at, size);
    window->end = window->at + size;
    for (wanted = MAX(wanted, reader->block_size);
         size < wanted && window->end_offset < window->limit;) {
        size_t more = wanted - size;
        TRY(read_segment(reader, window->storage + size, &more));
        window->end = window->storage + (size += more);
        window->end_offset += more;
    }
    memset(window->storage + size, 0, LONGEST_HEADER);
    return NULL;
}

/* As window_need, for up to PIECE_SIZE bytes. */
static inline bool need(struct dump_reader *reader, size_t size) {
    struct window *window = &reader->window;
    if (LIKELY(window_ready(window) >= size))
        return true;
    if (!window->failure && window->end_offset < window->limit)
        window->failure = refill(reader, size);
    return window_ready(window) >= size;
}

void binary_dump_seek(struct dump_reader *reader, uint64_t position) {
    const struct hprof_segment *last =
        &reader->heap->file.segments.items[reader->heap->dump->end - 1];
    reader->window.limit = last->position + last->size;
    reader->body_left = 0;
    window_seek(&reader->window, position);
}

static inline void skip(struct dump_reader *reader, uint64_t size) {
    if (LIKELY(size <= window_ready(&reader->window)))
        reader->window.at += size;
    else
        window_seek(&reader->window, window_offset(&reader->window) + size);
}

void binary_dump_skip(struct dump_reader *reader, uint64_t size) {
    size = MIN(size, reader->body_left);
    skip(reader, size);
    reader->body_left -= size;
}

static bool take(struct dump_reader *reader, size_t size, uint64_t *value) {
    if (!size || !need(reader, size))
        return false;
    *value = load_value(reader->window.at, size);
    reader->window.at += size;
    return true;
}

static uint64_t file_offset(const struct heap *heap, uint64_t position) {
    const struct hprof_segment *segment = segment_at(heap, position);
    return segment->offset + position - segment->position;
}

/* ---- Records ---- */

enum outcome { FOUND, PASSED_OVER, CUT, UNKNOWN };

static inline uint32_t class_with_id(struct dump_reader *reader, uint64_t id) {
    return reader->is_on_worker ? (uint32_t)int_map_get(&reader->heap->class_numbers, id)
                                : heap_class_of(reader->heap, id, TEXT(""));
}

static void require(struct dump_reader *reader, bool allocated) {
    if (!allocated && !reader->window.failure)
        reader->window.failure = error_no_memory();
}

static void add_link(struct dump_reader *reader, const char *name, uint64_t bits, uint8_t type) {
    string_id id =
        reader->is_on_worker ? 0 : profile_string(reader->heap->file.profile, text_of(name));
    require(reader,
            vec_push(&reader->class_values, (struct heap_value){bits, id, 0, type, ROLE_LINK}));
}

static void add_member(struct dump_reader *reader, uint32_t class_number, uint64_t name,
                       struct heap_value value) {
    struct heap *heap = reader->heap;
    if (!reader->is_on_worker)
        value.name = heap_field_name(heap, class_number, hprof_string(&heap->file, name));
    require(reader,
            value.role == ROLE_STATIC
                ? vec_push(&reader->class_values, value)
                : vec_push(&reader->class_fields, (struct heap_field){value.name, value.type}));
}

/* A class's constants, statics or fields. */
static enum outcome decode_members(struct dump_reader *reader, uint32_t class_number,
                                   enum value_role role) {
    struct heap *heap = reader->heap;
    uint64_t count, name, type, bits = 0;
    if (!take(reader, 2, &count))
        return CUT;
    while (count--) {
        if (!take(reader, role == ROLE_LINK ? 2 : heap->file.id_size, &name) ||
            !take(reader, 1, &type))
            return CUT;
        size_t size = dumped_size(heap, (unsigned)type);
        if (!size)
            return UNKNOWN;
        if (role != ROLE_FIELD && !take(reader, size, &bits))
            return CUT;
        if (role == ROLE_LINK)
            add_link(reader, "<constant>", bits, (uint8_t)type);
        else
            add_member(reader, class_number, name,
                       (struct heap_value){bits, 0, 0, (uint8_t)type, role});
    }
    return FOUND;
}

static enum outcome decode_class(struct dump_reader *reader, struct dump_record *record) {
    static const char *const links[] = {"<super>", "<loader>", "<signers>", "<domain>"};
    struct heap *heap = reader->heap;
    size_t id_size = heap->file.id_size, header_size = 9 + 7 * id_size;
    const uint8_t *at = reader->window.at;
    if (window_ready(&reader->window) < header_size)
        return CUT;
    record->type = RECORD_CLASS;
    record->class_number = class_with_id(reader, record->id);
    record->length = (uint32_t)load_be(at + header_size - 4, 4);
    reader->class_values.count = reader->class_fields.count = 0;
    for (size_t i = 0; i < COUNT_OF(links); i++)
        add_link(reader, links[i], load_value(at + 5 + (i + 1) * id_size, id_size), JAVA_OBJECT);
    reader->window.at += header_size;
    enum outcome outcome = decode_members(reader, record->class_number, ROLE_LINK);
    if (outcome == FOUND)
        outcome = decode_members(reader, record->class_number, ROLE_STATIC);
    return outcome == FOUND ? decode_members(reader, record->class_number, ROLE_FIELD) : outcome;
}

static inline enum outcome end_header(struct dump_reader *reader, size_t header_size,
                                      uint64_t body_size) {
    struct window *window = &reader->window;
    if (UNLIKELY(header_size + body_size > window_ready(window))) {
        if (header_size > window_ready(window) ||
            header_size + body_size > window->limit - window_offset(window))
            return CUT;
        reader->far_end = window_offset(window) + header_size + body_size;
    }
    window->at += header_size;
    reader->body_left = body_size;
    return FOUND;
}

static enum outcome decode_other(struct dump_reader *reader, struct dump_record *record) {
    const uint8_t *at = reader->window.at;
    size_t id_size = reader->heap->file.id_size;
    if (*at == TAG_CLASS)
        return decode_class(reader, record);
    if (*at == TAG_HEAP_SWITCH || *at == TAG_UNREACHABLE)
        return end_header(reader, 1 + id_size + (*at == TAG_HEAP_SWITCH ? 4 : 0), 0) == FOUND
                   ? PASSED_OVER
                   : CUT;
    for (const struct root_type *type = root_types; type < root_types + COUNT_OF(root_types);
         type++)
        if (type->tag == *at) {
            const uint8_t *numbers = at + 1 + type->ids * id_size;
            record->type = RECORD_ROOT;
            record->root = (struct heap_root){
                .id = record->id,
                .kind = type->kind,
                .thread = type->numbers ? (uint32_t)load_be(numbers, 4) : 0,
                .trace = strcmp(type->kind, THREAD_ROOT) ? 0 : (uint32_t)load_be(numbers + 4, 4)};
            return end_header(reader, (size_t)(numbers - at) + (size_t)4 * type->numbers, 0);
        }
    return UNKNOWN;
}

static inline enum outcome decode(struct dump_reader *reader, struct dump_record *record) {
    struct heap *heap = reader->heap;
    const size_t id_size = heap->file.id_size;
    const uint8_t *at = reader->window.at, *rest = at + 5 + id_size; /* after the id and trace */
    record->id = load_value(at + 1, id_size);
    if (*at == TAG_INSTANCE) {
        record->type = RECORD_INSTANCE;
        record->length = (uint32_t)load_be(rest + id_size, 4);
        if (end_header(reader, 9 + 2 * id_size, record->length) != FOUND)
            return CUT;
        record->class_number = class_with_id(reader, load_value(rest, id_size));
        return FOUND;
    }
    record->type = RECORD_ARRAY;
    record->length = (uint32_t)load_be(rest, 4);
    if (*at == TAG_OBJECT_ARRAY) {
        if (end_header(reader, 9 + 2 * id_size, (uint64_t)record->length * id_size) != FOUND)
            return CUT;
        uint32_t named = class_with_id(reader, load_value(rest + 4, id_size));
        record->class_number = reader->is_on_worker ? heap->classes.items[named].array_class
                                                    : heap_array_class(heap, named);
        return FOUND;
    }
    if (*at != TAG_PRIMITIVE_ARRAY && *at != TAG_ARRAY_WITHOUT_DATA)
        return decode_other(reader, record);
    uint8_t type = rest[4];
    if (type < JAVA_BOOLEAN || type > JAVA_LONG)
        return window_ready(&reader->window) < 10 + id_size ? CUT : UNKNOWN;
    record->class_number = heap->primitive_arrays[type];
    return end_header(reader, 10 + id_size,
                      *at == TAG_PRIMITIVE_ARRAY ? record->length * dumped_size(heap, type) : 0);
}

/* Skips to the next segment after damage. A damaged record's length is unknown, but a segment
 * usually begins with a new record. */
static void recover(struct dump_reader *reader, uint64_t position, enum outcome outcome) {
    const struct hprof_segment *segment = segment_at(reader->heap, position);
    tally_add(outcome == CUT ? &reader->cut : &reader->unknown_tags,
              file_offset(reader->heap, position));
    if (reader->heap->stream) { /* it will be read again in the usual way, so the pass ends here */
        reader->window.at = reader->window.end;
        reader->window.limit = reader->window.end_offset;
    } else {
        binary_dump_seek(reader, segment->position + segment->size);
    }
}

bool binary_dump_next(struct dump_reader *reader, struct dump_record *record) {
    skip(reader, reader->body_left);
    reader->body_left = 0;
    while (need(reader, LONGEST_HEADER) ||
           (window_ready(&reader->window) && !reader->window.failure)) {
        record->position = window_offset(&reader->window);
        enum outcome outcome = decode(reader, record);
        if (LIKELY(outcome == FOUND)) {
            reader->type = record->type;
            reader->class_number = record->class_number;
            reader->next = 0;
            return true;
        }
        if (outcome != PASSED_OVER)
            recover(reader, record->position, outcome);
    }
    /* In a stream, the end of the dump was not yet known when the last record began. */
    if (reader->far_end > reader->window.limit)
        tally_add(&reader->cut, 0);
    return false;
}

/* ---- Values ---- */

static inline bool take_from_body(struct dump_reader *reader, struct heap_value *value) {
    size_t size = dumped_size(reader->heap, value->type);
    if (!size || size > reader->body_left || !need(reader, size))
        return false;
    value->bits = load_value(reader->window.at, size);
    reader->window.at += size;
    reader->body_left -= size;
    return true;
}

bool binary_dump_value(struct dump_reader *reader, struct heap_value *value) {
    if (UNLIKELY(reader->type == RECORD_CLASS)) {
        if (reader->next == reader->class_values.count)
            return false;
        *value = reader->class_values.items[reader->next++];
        return true;
    }
    if (!reader->body_left)
        return false;
    const struct heap_class *classes = reader->heap->classes.items;
    const struct heap_class *class = &classes[reader->class_number];
    if (reader->type == RECORD_ARRAY) {
        *value = (struct heap_value){0, 0, reader->next++, class->element_type, ROLE_ELEMENT};
        return take_from_body(reader, value);
    }
    for (; reader->next == class->fields.count; reader->next = 0) {
        if (!class->super)
            return false;
        class = &classes[reader->class_number = class->super];
    }
    struct heap_field field = class->fields.items[reader->next++];
    *value = (struct heap_value){0, field.name, 0, field.type, ROLE_FIELD};
    return take_from_body(reader, value);
}

struct text binary_dump_bytes(struct dump_reader *reader) {
    size_t size = (size_t)MIN(reader->body_left, PIECE_SIZE);
    if (!need(reader, size))
        return TEXT("");
    reader->body_left -= size;
    reader->window.at += size;
    return (struct text){(const char *)reader->window.at - size, size};
}
