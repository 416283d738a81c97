/* Versions 1 to 3: records of one size. In a streaming file, thread 0 announces a name instead. */
#include "art.h"

#include <inttypes.h>

enum { ITEM_METHOD = 1, ITEM_THREAD, ITEM_SUMMARY };
#define LONGEST_ITEM_HEADER 7
#define LOAD_PROBES 1024

struct item {
    uint8_t code;
    uint16_t tid;
    size_t header_size;
    uint64_t size;
};

static bool is_item(const struct art_trace *trace, const uint8_t *at) {
    return trace->layout == ART_STREAMING && !load_le(at, 2);
}

/* In a file that was cut short, the missing bytes are read from the window's padding. */
static struct item peek_item(struct window *window) {
    window_need(window, LONGEST_ITEM_HEADER);
    const uint8_t *at = window->at;
    if (at[2] == ITEM_METHOD)
        return (struct item){at[2], 0, 5, load_le(at + 3, 2)};
    if (at[2] == ITEM_THREAD)
        return (struct item){at[2], (uint16_t)load_le(at + 3, 2), 7, load_le(at + 5, 2)};
    return (struct item){at[2], 0, 7, load_le(at + 3, 4)};
}

static void warn_of_cut(const struct art_trace *trace) {
    profile_warn(trace->profile, "offset %" PRIu64 ": the last record is cut short and was dropped",
                 trace->end);
}

/* Takes the item at the window's position; `last` says that no record can follow it. */
static struct error *survey_item(struct art_trace *trace, struct window *window, bool *last) {
    struct item item = peek_item(window);
    uint64_t body = trace->end + item.header_size;
    *last = true;
    if (item.code == ITEM_SUMMARY)
        return art_read_key(trace, trace->data, body, body + item.size, &body);
    if (item.code != ITEM_METHOD && item.code != ITEM_THREAD) {
        profile_warn(trace->profile, "offset %" PRIu64 ": unknown item %u; the rest was dropped",
                     trace->end, item.code);
        return NULL;
    }
    if (!window_need(window, item.header_size + item.size)) {
        warn_of_cut(trace);
        return NULL;
    }
    struct text text = {(const char *)window->at + item.header_size, item.size};
    window->at += item.header_size + item.size;
    *last = false;
    return item.code == ITEM_METHOD
               ? art_add_method_line(&trace->key, text)
               : thread_names_set(&trace->key.threads, item.tid, THREAD_ANY_TIME, text);
}

static struct error *survey_stream(struct art_trace *trace) {
    AUTO(window_free) struct window window = window_over(trace->data, trace->start, UINT64_MAX);
    for (bool last = false; !last;) {
        bool is_whole = window_need(&window, trace->record_size);
        trace->end = window_offset(&window);
        if (window_ready(&window) > 2 && is_item(trace, window.at)) {
            TRY(survey_item(trace, &window, &last));
        } else if (is_whole) {
            trace->load[load_le(window.at, 2)]++;
            window.at += trace->record_size;
        } else {
            if (window_ready(&window))
                warn_of_cut(trace);
            break;
        }
    }
    return window_end(&window);
}

static size_t tid_size(const struct art_trace *trace) {
    return trace->version == 1 ? 1 : 2;
}

struct error *art_survey_records(struct art_trace *trace, bool wants_load) {
    if (trace->layout == ART_STREAMING)
        return survey_stream(trace);
    uint64_t count = (trace->data->size - trace->start) / trace->record_size;
    trace->end = trace->start + count * trace->record_size;
    if (trace->end < trace->data->size)
        warn_of_cut(trace);
    for (uint64_t i = 0; wants_load && i < count; i += count / LOAD_PROBES + 1) {
        uint8_t tid[2] = {0};
        TRY(input_read(trace->data, trace->start + i * trace->record_size, tid, tid_size(trace)));
        trace->load[load_le(tid, 2)]++;
    }
    return NULL;
}

/* Decodes the records that begin like the one at the window's position, as far as the window has
 * them. */
static ALWAYS_INLINE void decode_burst(struct art_decoder *decoder, bool dual,
                                       struct art_run *restrict run) {
    const size_t size = decoder->trace->record_size, skip = tid_size(decoder->trace);
    const uint8_t *at = decoder->window.at;
    const uint8_t *last =
        at + MIN(window_ready(&decoder->window) - size, (REPLAY_RUN_SIZE - 1) * size);
    const uint64_t lead = load_le(at, 2);
    uint64_t offset = window_offset(&decoder->window);
    size_t count = 0;
    for (; at <= last && load_le(at, 2) == lead; at += size, offset += size, count++) {
        uint64_t word = load_le(at + skip, 4);
        int64_t first = (int64_t)load_le(at + skip + 4, 4);
        run->records.times[count] = dual ? (int64_t)load_le(at + skip + 8, 4) : first;
        run->records.cpus[count] = dual ? first : 0;
        run->methods[count] = word & ~(uint64_t)3;
        run->actions[count] = word & 3;
        run->offsets[count] = offset;
    }
    run->records.count = count;
    decoder->window.at = at;
}

static void skip_burst(struct window *window, size_t size) {
    const uint8_t *at = window->at, *last = window->end - size;
    for (uint64_t lead = load_le(at, 2); at <= last && load_le(at, 2) == lead;)
        at += size;
    window->at = at;
}

bool art_decode_records(struct art_decoder *decoder, struct art_run *run) {
    const struct art_trace *trace = decoder->trace;
    struct window *window = &decoder->window;
    while (window_need(window, trace->record_size)) {
        run->tid = (uint32_t)load_le(window->at, 2) & ((1U << 8 * tid_size(trace)) - 1);
        if (is_item(trace, window->at)) {
            struct item item = peek_item(window);
            window_seek(window, window_offset(window) + item.header_size + item.size);
        } else if (!art_decoder_owns(decoder, run->tid)) {
            skip_burst(window, trace->record_size);
        } else if (trace->dual) {
            decode_burst(decoder, true, run);
            return true;
        } else {
            decode_burst(decoder, false, run);
            return true;
        }
    }
    return false;
}
