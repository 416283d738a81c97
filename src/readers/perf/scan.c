/* The first pass: divides the records into chunks for the workers, keeps those that are not
 * samples, and unpacks the compressed ones into an input of their own, which is scanned in turn. */
#include "survey.h"

#include <inttypes.h>
#include <zstd.h>
#include <zstd_errors.h>

#define CHUNK_SIZE ((uint64_t)32 << 10)
#define UNPACK_BLOCK ((size_t)128 << 10)
#define UPDATE_NAME 2
#define MISC_DATA_MAPPING 0x2000
#define MISC_FILTERED_OUT 0x8000

struct scan {
    struct recording *recording;
    const char *label;
    bool is_unpacked;
    struct window window;
    struct survey survey;
    struct chunk chunk; /* the one that is growing */
    uint64_t offset;    /* after the record that is being read */
    /* All compressed records of a file are one zstd stream. */
    ZSTD_DCtx *zstd;
    struct input *unpacked; /* owned by the recording */
    uint64_t packed_size;
    bool stream_is_broken;
};

static void scan_free(struct scan *scan) {
    window_free(&scan->window);
    survey_free(&scan->survey);
    ZSTD_freeDCtx(scan->zstd);
}

/* Ends the chunk where the window is, and starts the next after `gap` bytes that are no records. */
static struct error *end_chunk(struct scan *scan, uint64_t gap) {
    struct recording *recording = scan->recording;
    scan->chunk.end = window_offset(&scan->window);
    scan->chunk.position = recording->size;
    TRY_ALLOC(vec_push(&recording->chunks, scan->chunk));
    recording->size += scan->chunk.end - scan->chunk.start;
    if (gap > scan->window.limit - scan->chunk.end)
        profile_warn(recording->reading->profile,
                     "%soffset %" PRIu64 ": a block of trace data reaches past the end",
                     scan->label, scan->chunk.end);
    scan->chunk.start = scan->chunk.end + MIN(gap, scan->window.limit - scan->chunk.end);
    window_seek(&scan->window, scan->chunk.start);
    return NULL;
}

static struct error *keep_change(struct scan *scan, struct record record) {
    struct recording *recording = scan->recording;
    struct text body = perf_keep(recording, cursor_text(&record.body, cursor_left(&record.body)));
    TRY_ALLOC(body.data);
    record.body = cursor_over(body.data, body.size, recording->big_endian);
    uint64_t position = recording->size + scan->offset - scan->chunk.start;
    TRY_ALLOC(vec_push(&recording->changes, (struct change){record, (int64_t)position, 0}));
    return NULL;
}

static struct error *keep_deferred_chain(struct recording *recording, struct cursor body) {
    uint64_t key = cursor_u64(&body), count = cursor_u64(&body);
    struct text chain = perf_keep(recording, cursor_text(&body, 8 * MIN(count, UINT16_MAX)));
    TRY_ALLOC(chain.data && vec_push(&recording->deferred_chains,
                                     cursor_over(chain.data, chain.size, body.big_endian)));
    TRY_ALLOC(int_map_put(&recording->deferred_by_key, key, recording->deferred_chains.count));
    return NULL;
}

static struct error *begin_unpacking(struct scan *scan) {
    struct recording *recording = scan->recording;
    TRY_ALLOC((scan->zstd = ZSTD_createDCtx()) && vec_push(&recording->inputs, NULL));
    scan->unpacked = vec_last(&recording->inputs) = input_create(recording->reading->context);
    TRY_ALLOC(scan->unpacked);
    return NULL;
}

static struct error *unpack(struct scan *scan, struct record record) {
    if (scan->is_unpacked || scan->stream_is_broken)
        return NULL;
    if (!scan->zstd)
        TRY(begin_unpacking(scan));
    uint64_t size =
        record.type == RECORD_COMPRESSED2 ? cursor_u64(&record.body) : cursor_left(&record.body);
    ZSTD_inBuffer in = {record.body.at, MIN(size, cursor_left(&record.body)), 0};
    char block[UNPACK_BLOCK];
    scan->packed_size += in.size;
    for (bool is_full = false; in.pos < in.size || is_full;) {
        ZSTD_outBuffer out = {block, sizeof block, 0};
        size_t status = ZSTD_decompressStream(scan->zstd, &out, &in);
        TRY_ALLOC(ZSTD_getErrorCode(status) != ZSTD_error_memory_allocation);
        if ((scan->stream_is_broken = ZSTD_isError(status))) {
            profile_warn(scan->recording->reading->profile,
                         "%soffset %" PRIu64 ": the compressed record before this is damaged (%s); "
                         "it and all later ones were skipped",
                         scan->label, window_offset(&scan->window), ZSTD_getErrorName(status));
            break;
        }
        TRY(context_poll(scan->recording->reading->context));
        TRY(input_append(scan->unpacked, (struct text){block, out.pos}, scan->packed_size));
        is_full = out.pos == out.size;
    }
    return NULL;
}

static struct error *add_piped_event(struct recording *recording, struct cursor body) {
    struct cursor attribute = body;
    cursor_u32(&attribute);
    uint32_t size = cursor_u32(&attribute);
    attribute.at = body.at;
    cursor_take(&body, size ? size : SMALLEST_ATTRIBUTE);
    attribute.end = body.at;
    return perf_add_event(recording, attribute, body);
}

static struct error *update_event(struct recording *recording, struct cursor body) {
    uint64_t what = cursor_u64(&body);
    struct event *event = perf_event_with_id(recording, cursor_u64(&body));
    if (event && what == UPDATE_NAME)
        TRY_ALLOC((event->name = perf_keep(recording, cursor_string(&body))).data);
    return NULL;
}

/* The data follows the record, outside its size. */
static struct error *read_tracing_data(struct scan *scan, uint64_t size) {
    if (size <= WINDOW_LIMIT && window_need(&scan->window, size))
        TRY(perf_read_feature(scan->recording, FEATURE_TRACING_DATA,
                              cursor_over(scan->window.at, size, scan->recording->big_endian)));
    return end_chunk(scan, (size + 7) / 8 * 8);
}

static struct error *read_record(struct scan *scan, struct record record) {
    struct recording *recording = scan->recording;
    bool is_taken = false;
    if (recording->dialect)
        TRY(recording->dialect->read_record(recording, record, &is_taken));
    if (is_taken)
        return NULL;
    uint64_t first_word = cursor_u64(
        &(struct cursor){record.body.at, record.body.end, record.body.big_endian, false});
    switch (record.type) {
    case RECORD_MMAP:
    case RECORD_MMAP2:
        /* An interpreter's code is data to the kernel, and only a dialect has frames in it. */
        if (record.misc & MISC_DATA_MAPPING && !recording->dialect)
            return NULL;
        return keep_change(scan, record);
    case RECORD_COMM:
    case RECORD_FORK:
    case RECORD_KSYMBOL:
        return keep_change(scan, record);
    case RECORD_DEFERRED_CHAIN:
        return keep_deferred_chain(recording, record.body);
    case RECORD_LOST:
        cursor_u64(&record.body);
        recording->lost_records += cursor_u64(&record.body);
        return NULL;
    case RECORD_LOST_SAMPLES:
        recording->lost_samples += record.misc & MISC_FILTERED_OUT ? 0 : first_word;
        return NULL;
    case RECORD_ATTR:
        return add_piped_event(recording, record.body);
    case RECORD_EVENT_UPDATE:
        return update_event(recording, record.body);
    case RECORD_BUILD_ID:
        return perf_add_build(recording, record);
    case RECORD_FEATURE:
        cursor_u64(&record.body);
        return perf_read_feature(recording, first_word, record.body);
    case RECORD_TRACING_DATA:
        return read_tracing_data(scan, cursor_u32(&record.body));
    case RECORD_AUXTRACE:
        recording->has_hardware_trace = true;
        return end_chunk(scan, first_word);
    case RECORD_COMPRESSED:
    case RECORD_COMPRESSED2:
        return unpack(scan, record);
    default:
        return NULL;
    }
}

static struct error *take_stretch(struct scan *scan, const struct stretch *stretch) {
    VEC_EACH (surveyed, &stretch->records) {
        scan->offset = surveyed->end;
        TRY(read_record(scan, surveyed->record));
    }
    window_seek(&scan->window, stretch->end);
    return NULL;
}

static struct error *scan_records(struct scan *scan) {
    struct window *window = &scan->window;
    *window = window_over(scan->chunk.input, scan->chunk.start, scan->chunk.end);
    survey_free(&scan->survey);
    TRY(perf_survey(&scan->survey, scan->recording, scan->chunk));
    for (struct record record;;) {
        const struct stretch *stretch = survey_take(&scan->survey, window_offset(window));
        if (UNLIKELY(stretch)) {
            TRY(take_stretch(scan, stretch));
        } else if (!perf_next_record(window, scan->recording->big_endian, &record)) {
            break;
        } else if (UNLIKELY(record.type != RECORD_SAMPLE)) {
            scan->offset = window_offset(window);
            TRY(read_record(scan, record));
        }
        if (UNLIKELY(window_offset(window) - scan->chunk.start >= CHUNK_SIZE))
            TRY(end_chunk(scan, 0));
    }
    uint64_t end = window_offset(window);
    if (end < window->limit && !scan->stream_is_broken)
        profile_warn(scan->recording->reading->profile,
                     "%soffset %" PRIu64 "%s: a record is cut short or damaged; the %" PRIu64
                     " bytes from there on were skipped",
                     scan->label, end, scan->is_unpacked ? " of the decompressed records" : "",
                     window->limit - end);
    TRY(end_chunk(scan, 0));
    return window_end(window);
}

struct error *perf_scan(struct recording *recording, struct chunk records, const char *label) {
    AUTO(scan_free) struct scan scan = {.recording = recording, .label = label, .chunk = records};
    TRY(scan_records(&scan));
    if (!scan.unpacked)
        return NULL;
    scan.is_unpacked = true;
    scan.chunk = (struct chunk){scan.unpacked, 0, scan.unpacked->size, 0};
    progress_expect(recording->reading->context, scan.unpacked->size);
    return scan_records(&scan);
}
