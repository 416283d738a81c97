/* Indexes a binary HPROF file: big-endian records of a tag, a time, a length and a body. */
#include "index.h"
#include "profsh/bytes.h"
#include "profsh/java_names.h"

#include <inttypes.h>

enum {
    TAG_STRING = 0x01,
    TAG_CLASS = 0x02,
    TAG_FRAME = 0x04,
    TAG_TRACE = 0x05,
    TAG_SITES = 0x06,
    TAG_THREAD = 0x0a,
    TAG_HEAP_DUMP = 0x0c,
    TAG_SAMPLES = 0x0d,
    TAG_SETTINGS = 0x0e,
    TAG_SEGMENT = 0x1c,
    TAG_DUMP_END = 0x2c,
};
#define FILE_HEADER_SIZE 31
#define RECORD_HEADER_SIZE 9
#define LONGEST_FIXED_BODY 64

struct record {
    uint8_t tag;
    uint64_t offset, size; /* of the body */
};

void hprof_indexer_free(struct hprof_indexer *indexer) {
    window_free(&indexer->window);
}

struct text hprof_string(const struct hprof_file *file, uint64_t id) {
    uint64_t number = int_map_get(&file->string_numbers, id);
    return number ? file->strings.items[number - 1] : TEXT("");
}

string_id hprof_class_name(struct hprof_file *file, uint32_t serial) {
    uint64_t name = int_map_get(&file->class_serials, serial);
    return name ? profile_java_class(file->profile, hprof_string(file, name)) : 0;
}

static struct error *add_string(struct hprof_file *file, struct cursor *body) {
    uint64_t id = cursor_uint(body, file->id_size);
    size_t size = cursor_left(body);
    char *copy = arena_alloc(&file->arena, size);
    TRY_ALLOC(copy && vec_push(&file->strings, (struct text){memcpy(copy, body->at, size), size}) &&
              int_map_put(&file->string_numbers, id, file->strings.count));
    /* hprof-conv gives a dump the JVM's version number, but this field of Object is ART's own. */
    file->is_android |=
        file->id_size == 4 && text_equal(vec_last(&file->strings), TEXT("shadow$_klass_"));
    return NULL;
}

static struct error *add_class(struct hprof_file *file, struct cursor *body) {
    uint32_t serial = cursor_u32(body);
    uint64_t id = cursor_uint(body, file->id_size);
    cursor_u32(body);
    uint64_t name = cursor_uint(body, file->id_size);
    TRY_ALLOC(!name || (int_map_put(&file->class_names, id, name) &&
                        int_map_put(&file->class_serials, serial, name)));
    return NULL;
}

static struct error *add_frame(struct hprof_file *file, struct cursor *body) {
    struct hprof_frame frame;
    uint64_t id = cursor_uint(body, file->id_size);
    frame.method = cursor_uint(body, file->id_size);
    frame.signature = cursor_uint(body, file->id_size);
    frame.file = cursor_uint(body, file->id_size);
    frame.class_serial = cursor_u32(body);
    frame.line = (int32_t)cursor_u32(body);
    TRY_ALLOC(vec_push(&file->frames, frame) &&
              int_map_put(&file->frame_numbers, id, file->frames.count));
    return NULL;
}

static struct error *add_trace(struct hprof_file *file, struct record record, struct cursor *body) {
    uint32_t serial = cursor_u32(body), thread = cursor_u32(body);
    if (12 + (uint64_t)cursor_u32(body) * file->id_size > record.size)
        return NULL; /* a table that needs it will say so */
    return hprof_add_trace(file, (struct hprof_trace){serial, thread, record.offset + 8});
}

static struct error *add_thread(struct hprof_file *file, struct cursor *body) {
    uint32_t serial = cursor_u32(body);
    cursor_take(body, file->id_size + 4);
    return hprof_name_thread(file, serial, hprof_string(file, cursor_uint(body, file->id_size)));
}

static struct error *add_segment(struct hprof_indexer *indexer, struct record record) {
    struct hprof_file *file = indexer->file;
    if (!indexer->in_dump || record.tag == TAG_HEAP_DUMP)
        TRY(hprof_add_part(
            file, (struct hprof_part){.type = HPROF_HEAP_DUMP, .start = file->segments.count}));
    TRY_ALLOC(vec_push(&file->segments,
                       (struct hprof_segment){record.offset, record.size, indexer->position}));
    indexer->position += record.size;
    indexer->in_dump = record.tag == TAG_SEGMENT;
    vec_last(&file->parts).end = file->segments.count;
    return NULL;
}

static struct error *add_record(struct hprof_indexer *indexer, struct record record) {
    struct hprof_file *file = indexer->file;
    if (record.tag == TAG_SITES || record.tag == TAG_SAMPLES || record.tag == TAG_DUMP_END)
        indexer->in_dump = false;
    if (record.tag == TAG_SITES || record.tag == TAG_SAMPLES)
        return hprof_add_part(
            file, (struct hprof_part){.type = record.tag == TAG_SITES ? HPROF_SITES : HPROF_SAMPLES,
                                      .start = record.offset,
                                      .end = record.offset + record.size});
    size_t size =
        (size_t)MIN(record.size, record.tag == TAG_STRING ? NAME_LIMIT : LONGEST_FIXED_BODY);
    window_seek(&indexer->window, record.offset);
    if (!window_need(&indexer->window, size))
        return NULL;
    struct cursor body = cursor_over(indexer->window.at, size, true);
    switch (record.tag) {
    case TAG_STRING:
        return add_string(file, &body);
    case TAG_CLASS:
        return add_class(file, &body);
    case TAG_FRAME:
        return add_frame(file, &body);
    case TAG_TRACE:
        return add_trace(file, record, &body);
    case TAG_THREAD:
        return add_thread(file, &body);
    case TAG_SETTINGS:
        cursor_u32(&body);
        file->depth = cursor_u16(&body);
        file->is_from_agent = true;
        return NULL;
    default:
        return NULL;
    }
}

/* Reads one byte more than the header, if there is one. */
static struct error *read_header(struct hprof_indexer *indexer, uint64_t offset,
                                 uint8_t header[RECORD_HEADER_SIZE + 1]) {
    const struct input *input = indexer->file->input;
    size_t size = (size_t)MIN(RECORD_HEADER_SIZE + 1, input->size - offset);
    /* Between segments the window would read a whole block for these few bytes. */
    window_seek(&indexer->window, offset);
    if (indexer->after_segment && window_ready(&indexer->window) < size)
        return input_read(input, offset, header, size);
    if (!window_need(&indexer->window, size))
        return window_end(&indexer->window);
    memcpy(header, indexer->window.at, size);
    return NULL;
}

static struct error *index_record(struct hprof_indexer *indexer) {
    uint64_t left = indexer->file->input->size - indexer->offset;
    uint8_t header[RECORD_HEADER_SIZE + 1] = {0};
    if ((indexer->is_cut = left < RECORD_HEADER_SIZE))
        return NULL;
    TRY(read_header(indexer, indexer->offset, header));
    left -= RECORD_HEADER_SIZE;
    struct record record = {header[0], indexer->offset + RECORD_HEADER_SIZE,
                            load_be(header + 5, 4)};
    indexer->is_cut = record.size > left;
    indexer->after_segment = record.tag == TAG_HEAP_DUMP || record.tag == TAG_SEGMENT;
    if (indexer->after_segment) {
        /* A JVM fills in the length last, so in an unfinished dump the rest is the segment. */
        uint8_t next = header[RECORD_HEADER_SIZE];
        indexer->is_cut |= !record.size && left && next != TAG_SEGMENT && next != TAG_DUMP_END;
        record.size = indexer->is_cut ? left : record.size;
        TRY(add_segment(indexer, record));
        vec_last(&indexer->file->parts).is_cut = indexer->is_cut;
    } else if (!indexer->is_cut) {
        TRY(add_record(indexer, record));
    }
    if (!indexer->is_cut)
        indexer->offset = record.offset + record.size;
    return NULL;
}

static struct error *begin_index(struct hprof_file *file, struct hprof_indexer *indexer) {
    *indexer = (struct hprof_indexer){.file = file,
                                      .window = window_over(file->input, 0, UINT64_MAX),
                                      .offset = FILE_HEADER_SIZE};
    struct text head = file->input->head;
    if (head.size < FILE_HEADER_SIZE)
        return error_new("offset %zu: the file ends inside its header", head.size);
    file->is_binary = true;
    file->is_android = head.data[sizeof HPROF_MAGIC - 1] == '3';
    file->id_size = load_be(head.data + 19, 4);
    if (file->id_size != 4 && file->id_size != 8)
        return error_new("offset 19: ids cannot have %zu bytes, only 4 or 8", file->id_size);
    return NULL;
}

struct error *hprof_index_binary(struct hprof_file *file) {
    AUTO(hprof_indexer_free) struct hprof_indexer indexer = {0};
    TRY(begin_index(file, &indexer));
    while (indexer.offset < file->input->size && !indexer.is_cut)
        TRY(index_record(&indexer));
    if (indexer.in_dump)
        indexer.is_cut = vec_last(&file->parts).is_cut = true;
    if (indexer.is_cut)
        profile_warn(file->profile, "offset %" PRIu64 ": %s", indexer.offset,
                     file->parts.count && vec_last(&file->parts).is_cut
                         ? "the heap dump is cut short; objects are missing, so counts and sizes "
                           "are too low"
                         : "the last record is cut short and was dropped");
    return window_end(&indexer.window);
}

/* ---- Streams ---- */

/* Whether more than a header is left. If not, the size of the stream is known from here on. */
static bool has_next_record(struct hprof_indexer *indexer) {
    window_seek(&indexer->window, indexer->offset);
    return window_need(&indexer->window, RECORD_HEADER_SIZE + 1);
}

static struct error *end_stream(struct hprof_indexer *indexer, bool is_regular) {
    indexer->has_ended = true;
    indexer->is_regular = is_regular;
    return window_end(&indexer->window);
}

struct error *hprof_stream_begin(struct hprof_file *file, struct hprof_indexer *indexer) {
    TRY(begin_index(file, indexer));
    while (!file->parts.count) {
        if (!has_next_record(indexer))
            return end_stream(indexer, false);
        TRY(index_record(indexer));
        if (indexer->is_cut || file->is_from_agent)
            return end_stream(indexer, false);
    }
    return file->segments.count ? NULL : end_stream(indexer, false);
}

/* Whether the dump is complete, and the file ends with it. */
static bool is_at_regular_end(const struct hprof_indexer *indexer) {
    const struct window *window = &indexer->window;
    if (!indexer->in_dump)
        return indexer->offset == indexer->file->input->size;
    return window_ready(window) == RECORD_HEADER_SIZE && window->at[0] == TAG_DUMP_END &&
           !load_be(window->at + 5, 4);
}

struct error *hprof_stream_reach(struct hprof_indexer *indexer, uint64_t position) {
    while (indexer->position <= position && !indexer->has_ended) {
        if (!has_next_record(indexer))
            return end_stream(indexer, is_at_regular_end(indexer));
        if (!indexer->in_dump || indexer->window.at[0] != TAG_SEGMENT)
            return end_stream(indexer, false);
        TRY(index_record(indexer));
        if (indexer->is_cut)
            return end_stream(indexer, false);
    }
    return NULL;
}

struct error *hprof_stream_read(struct hprof_indexer *indexer, uint64_t offset, void *out,
                                size_t *size) {
    struct window *window = &indexer->window;
    window_seek(window, offset);
    if (!window_need(window, 1)) {
        *size = 0;
        return end_stream(indexer, false);
    }
    *size = MIN(*size, window_ready(window));
    memcpy(out, window->at, *size);
    window->at += *size;
    return NULL;
}

/* ---- Stack traces ---- */

static frame_id make_frame(struct hprof_file *file, uint64_t id) {
    uint64_t number = int_map_get(&file->frame_numbers, id);
    if (!number)
        return profile_named_frame(file->profile, TEXT(""));
    const struct hprof_frame *frame = &file->frames.items[number - 1];
    uint64_t class_name = int_map_get(&file->class_serials, frame->class_serial);
    return hprof_make_frame(file->profile, hprof_string(file, class_name),
                            hprof_string(file, frame->method), hprof_string(file, frame->signature),
                            hprof_string(file, frame->file), frame->line);
}

struct error *hprof_binary_frames(struct hprof_file *file, id_list *frames) {
    struct window *window = &file->window;
    if (!window_need(window, 4))
        return NULL;
    uint64_t count = load_be(window->at, 4);
    for (window->at += 4; count-- && window_need(window, file->id_size);
         window->at += file->id_size) {
        uint64_t id = load_be(window->at, file->id_size);
        frame_id frame = (frame_id)int_map_get(&file->known_frames, id);
        if (!frame && (frame = make_frame(file, id)))
            TRY_ALLOC(int_map_put(&file->known_frames, id, frame));
        TRY_ALLOC(vec_push(frames, frame));
    }
    return NULL;
}
