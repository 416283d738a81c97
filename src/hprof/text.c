/* Indexes a text HPROF file. Workers note the lines that begin or end something, and those few
 * are then taken in order. */
#include "index.h"

#include <inttypes.h>

#define SMALLEST_SHARE ((uint64_t)64 << 10)

static const char *const titles[] = {
    [HPROF_MONITOR_DUMP] = "MONITOR DUMP ", [HPROF_MONITOR_TIME] = "MONITOR TIME ",
    [HPROF_HEAP_DUMP] = "HEAP DUMP ",       [HPROF_SITES] = "SITES ",
    [HPROF_SAMPLES] = "CPU SAMPLES ",       [HPROF_TIMES] = "CPU TIME (ms) "};

struct mark {
    enum { MARK_TRACE, MARK_THREAD, MARK_BEGIN, MARK_END, MARK_HEADER } type;
    uint32_t number, thread; /* a trace's serial, or a part's type */
    uint64_t offset;         /* of the line, or for a trace of the next */
};
typedef VEC(struct mark) mark_list;

struct scan {
    const struct input *input;
    uint64_t start, share;
    size_t count;
    mark_list marks[JOBS_LIMIT];
};

static void scan_free(struct scan *scan) {
    for (size_t i = 0; i < scan->count; i++)
        vec_free(&scan->marks[i]);
}

static const char *find_text(struct text text, const char *wanted) {
    return text_find(text, text_of(wanted));
}

struct text hprof_attribute(struct text line, const char *key) {
    const char *found = find_text(line, key);
    if (!found)
        return TEXT("");
    struct text rest = text_between(found + strlen(key), line.data + line.size);
    rest = text_split(&rest, ',');
    return text_split(&rest, ')');
}

static uint32_t serial_of(struct text text) {
    uint64_t serial = 0;
    text_to_u64(text, 10, &serial);
    return (uint32_t)serial;
}

static bool is_header(struct text line) {
    return text_starts(line, TEXT(HPROF_MAGIC)) && line.size > sizeof HPROF_MAGIC &&
           line.data[sizeof HPROF_MAGIC] == ',';
}

size_t hprof_find_text_header(struct text head) {
    for (struct text rest = head; rest.size;) {
        struct text line = text_split(&rest, '\n');
        if (is_header(line))
            return (size_t)(line.data - head.data);
        if (memchr(line.data, '\0', line.size))
            break;
    }
    return SIZE_MAX;
}

/* The prose after the header has lines that look like data. It ends at a rule. */
static uint64_t skip_prose(struct hprof_file *file) {
    struct text head = file->input->head, rest = text_after(head, hprof_find_text_header(head));
    struct text header = text_trim(text_split(&rest, '\n'));
    const char *start = rest.data, *date = find_text(header, "created ");
    if (date)
        profile_fact(file->profile, "created", "%.*s",
                     TEXT_ARGS(text_between(date + strlen("created "), header.data + header.size)));
    while (rest.size)
        if (text_equal(text_trim(text_split(&rest, '\n')), TEXT("--------")))
            return (uint64_t)(rest.data - head.data);
    return (uint64_t)(start - head.data);
}

static bool mark_title(struct text line, struct mark *mark) {
    for (uint32_t type = 0; type < COUNT_OF(titles); type++) {
        if (!text_starts(line, text_of(titles[type])))
            continue;
        struct text rest = text_after(line, strlen(titles[type]));
        mark->number = type;
        mark->type = text_starts(rest, TEXT("END")) ? MARK_END : MARK_BEGIN;
        return mark->type == MARK_END || text_starts(rest, TEXT("BEGIN"));
    }
    return false;
}

static bool mark_line(struct text line, uint64_t next, struct mark *mark) {
    if (text_starts(line, TEXT("TRACE "))) {
        struct text rest = text_after(line, strlen("TRACE "));
        uint32_t serial = serial_of(text_split(&rest, ':'));
        *mark =
            (struct mark){MARK_TRACE, serial, serial_of(hprof_attribute(rest, "thread=")), next};
        return serial;
    }
    mark->type = is_header(line) ? MARK_HEADER : MARK_THREAD;
    return mark->type == MARK_HEADER || text_starts(line, TEXT("THREAD START (")) ||
           mark_title(line, mark);
}

/* Scans one worker's share of the file. A line belongs to the share in which it begins. */
static struct error *scan_share(void *shared, size_t index) {
    struct scan *scan = shared;
    uint64_t start = scan->start + index * scan->share;
    uint64_t end = index + 1 < scan->count ? start + scan->share : scan->input->size;
    AUTO(window_free) struct window window = window_over(scan->input, start - 1, UINT64_MAX);
    mark_list *marks = &scan->marks[index];
    struct text line;
    window_line(&window, &line);
    for (uint64_t offset; (offset = window_offset(&window)) < end && window_line(&window, &line);) {
        struct mark mark = {.offset = offset};
        if (line.size && line.data[0] >= 'A' && mark_line(line, window_offset(&window), &mark))
            TRY_ALLOC(vec_push(marks, mark));
    }
    return window_end(&window);
}

/* The agent escapes nothing, so the name extends to the last text on the line that looks like its
 * end. */
static struct error *add_thread(struct hprof_file *file, uint64_t offset) {
    static const char name_start[] = "name=\"", name_end[] = "\", group=\"";
    struct text line = TEXT("");
    window_seek(&file->window, offset);
    window_line(&file->window, &line);
    const char *name = find_text(line, name_start), *end = NULL, *line_end = line.data + line.size;
    if (!name)
        return NULL;
    name += strlen(name_start);
    for (const char *at = name; (at = find_text(text_between(at, line_end), name_end)); at++)
        end = at;
    return hprof_name_thread(file, serial_of(hprof_attribute(line, "id = ")),
                             text_between(name, end ? end : line_end));
}

static struct error *take_mark(struct hprof_file *file, struct mark mark) {
    struct hprof_part *last = file->parts.count ? &vec_last(&file->parts) : NULL;
    bool is_open = last && last->end == file->input->size;
    if (mark.type == MARK_TRACE)
        return hprof_add_trace(file, (struct hprof_trace){mark.number, mark.thread, mark.offset});
    if (mark.type == MARK_THREAD)
        return add_thread(file, mark.offset);
    if (is_open) {
        last->end = mark.offset;
        last->is_cut = mark.type != MARK_END;
    }
    if (mark.type == MARK_BEGIN)
        return hprof_add_part(file, (struct hprof_part){(enum hprof_part_type)mark.number, 0,
                                                        mark.offset, file->input->size, true});
    return NULL;
}

static struct error *take_marks(struct hprof_file *file, const struct scan *scan) {
    for (size_t i = 0; i < scan->count; i++)
        VEC_EACH (mark, &scan->marks[i]) {
            TRY(take_mark(file, *mark));
            if (mark->type != MARK_HEADER)
                continue;
            profile_warn(file->profile,
                         "offset %" PRIu64 ": a second profile begins and was ignored; give each "
                         "a file of its own",
                         mark->offset);
            return NULL;
        }
    return NULL;
}

struct error *hprof_index_text(struct hprof_file *file) {
    AUTO(scan_free) struct scan scan = {.input = file->input, .start = skip_prose(file)};
    uint64_t size = file->input->size - scan.start;
    scan.count = workers_for(file->context->jobs, size, SMALLEST_SHARE);
    scan.share = size / scan.count;
    file->is_from_agent = true;
    TRY(workers_run(file->context, scan.count, scan_share, &scan));
    TRY(take_marks(file, &scan));
    VEC_EACH (part, &file->parts)
        if (part->is_cut)
            profile_warn(file->profile,
                         "offset %" PRIu64 ": %shas no END, so its last rows are missing",
                         part->start, titles[part->type]);
    return file->window.failure ? window_end(&file->window) : NULL;
}

/* "pkg.Class.method(File.java:12)" */
static frame_id parse_frame(struct profile *profile, struct text line) {
    struct text name = text_split(&line, '('), place = text_split(&line, ')');
    const char *dot = name.size ? memrchr(name.data, '.', name.size) : NULL;
    const char *colon = place.size ? memrchr(place.data, ':', place.size) : NULL;
    uint64_t number = 0;
    if (colon)
        text_to_u64(text_between(colon + 1, place.data + place.size), 10, &number);
    return hprof_make_frame(profile, text_between(name.data, dot ? dot : name.data),
                            text_between(dot ? dot + 1 : name.data, name.data + name.size),
                            TEXT(""), colon ? text_between(place.data, colon) : place,
                            (int64_t)number);
}

struct error *hprof_text_frames(struct hprof_file *file, id_list *frames) {
    for (struct text line; window_line(&file->window, &line);) {
        if (line.size && line.data[0] != '\t' && line.data[0] != ' ')
            break;
        /* Two lines with one 64-bit hash are too unlikely to pay for keeping the lines. */
        uint64_t hash = hash_bytes(line.data, line.size);
        frame_id frame = (frame_id)int_map_get(&file->known_frames, hash);
        if (!frame) {
            line = text_trim(line);
            if (!line.size || text_equal(line, TEXT("<empty>")))
                continue;
            frame = parse_frame(file->profile, line);
            TRY_ALLOC(!frame || int_map_put(&file->known_frames, hash, frame));
        }
        TRY_ALLOC(vec_push(frames, frame));
    }
    return NULL;
}
