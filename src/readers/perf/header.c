/* The header of a file: where its events, its records and its features are. A recording that went
 * through a pipe has all three as records instead. */
#include "perf.h"

#include <inttypes.h>

#define PIPE_HEADER_SIZE 16
#define FILE_HEADER_SIZE 104
#define FEATURE_BITS 256
#define SPAN_SIZE 16
#define SECTION_LIMIT ((uint64_t)256 << 20)

struct span {
    uint64_t offset, size;
};

static struct span take_span(struct cursor *cursor) {
    uint64_t offset = cursor_u64(cursor);
    return (struct span){offset, cursor_u64(cursor)};
}

static bool lies_within(const struct input *input, struct span span) {
    return span.offset <= input->size && span.size <= input->size - span.offset;
}

/* `bytes` is valid until the window is freed. Its `overrun` is set if the span lies outside the
 * file. */
static struct error *view(const struct recording *recording, const struct input *input,
                          struct span span, struct window *window, struct cursor *bytes) {
    bool is_sound = lies_within(input, span) && span.size <= SECTION_LIMIT;
    if (!is_sound)
        span = (struct span){0};
    *window = window_over(input, span.offset, span.offset + span.size);
    bool is_read = window_need(window, span.size);
    *bytes = cursor_over(window->at, window_ready(window), recording->big_endian);
    bytes->overrun = !is_sound;
    return is_read ? NULL : window_end(window);
}

static struct error *read_event(struct recording *recording, const struct input *input,
                                struct cursor entry, uint64_t *id_bytes) {
    struct cursor attribute = entry, ids;
    attribute.end -= SPAN_SIZE;
    entry.at = attribute.end;
    struct span span = take_span(&entry);
    AUTO(window_free) struct window window = {0};
    TRY(view(recording, input, span, &window, &ids));
    if (ids.overrun || (*id_bytes += span.size) > input->size)
        return error_new("offset %" PRIu64 ": the ids of an event lie outside the file",
                         span.offset);
    return perf_add_event(recording, attribute, ids);
}

static struct error *read_events(struct recording *recording, const struct input *input,
                                 struct span span, uint64_t entry_size) {
    AUTO(window_free) struct window window = {0};
    struct cursor entries;
    TRY(view(recording, input, span, &window, &entries));
    if (entries.overrun || entry_size < SMALLEST_ATTRIBUTE + SPAN_SIZE)
        return error_new("offset %" PRIu64 ": the list of events is cut short or damaged",
                         span.offset);
    uint64_t id_bytes = 0;
    for (const uint8_t *entry; (entry = cursor_take(&entries, entry_size));)
        TRY(read_event(recording, input, cursor_over(entry, entry_size, entries.big_endian),
                       &id_bytes));
    return NULL;
}

static struct error *read_feature(struct recording *recording, const struct input *input,
                                  unsigned number, uint64_t entry_offset, struct tally *lost) {
    AUTO(window_free) struct window entry_window = {0};
    AUTO(window_free) struct window window = {0};
    struct cursor entry, bytes;
    TRY(view(recording, input, (struct span){entry_offset, SPAN_SIZE}, &entry_window, &entry));
    struct span span = take_span(&entry);
    TRY(view(recording, input, span, &window, &bytes));
    recording->feature_offset = span.offset;
    if (!entry.overrun && !bytes.overrun)
        return perf_read_feature(recording, number, bytes);
    tally_add(lost, entry_offset);
    return NULL;
}

/* What is missing without the features. */
static const char *described_by_features(const struct recording *recording) {
    return recording->dialect ? "the names of functions" : "the build ids and full event names";
}

static struct error *read_features(struct recording *recording, const struct input *input,
                                   struct cursor bitmap, uint64_t entry_offset) {
    struct tally lost = {0};
    /* The bitmap is of the writer's own words. Every recording names its host, which shows their
     * size. */
    struct cursor first = bitmap;
    unsigned word_bits = cursor_u64(&first) >> FEATURE_HOST & 1 ? 64 : 32;
    for (unsigned base = 0; base < FEATURE_BITS; base += word_bits)
        for (uint64_t bits = cursor_uint(&bitmap, word_bits / 8); bits; bits &= bits - 1) {
            unsigned number = base + (unsigned)__builtin_ctzll(bits);
            TRY(read_feature(recording, input, number, entry_offset, &lost));
            entry_offset += SPAN_SIZE;
        }
    if (lost.count)
        profile_warn(recording->reading->profile,
                     "offset %" PRIu64 ": the description after the samples is cut short or "
                     "damaged; %s may be missing",
                     lost.first, described_by_features(recording));
    return NULL;
}

struct error *perf_read_header(struct recording *recording, const struct input *input,
                               struct chunk *records) {
    recording->big_endian = text_starts(input->head, TEXT("2ELIFREP"));
    if (!recording->big_endian && !text_starts(input->head, TEXT("PERFILE2")))
        return error_new("offset 0: it does not begin with PERFILE2, as perf.data has since 2012");
    struct cursor header = cursor_over(input->head.data, MIN(input->head.size, FILE_HEADER_SIZE),
                                       recording->big_endian);
    cursor_u64(&header);
    *records = (struct chunk){input, PIPE_HEADER_SIZE, input->size, 0};
    if (cursor_u64(&header) == PIPE_HEADER_SIZE)
        return NULL;
    if (input->head.size < FILE_HEADER_SIZE)
        return error_new("offset %zu: the file ends within its header", input->head.size);
    uint64_t entry_size = cursor_u64(&header);
    struct span events = take_span(&header), data = take_span(&header);
    take_span(&header);
    TRY(read_events(recording, input, events, entry_size));
    if (data.offset < FILE_HEADER_SIZE || data.offset > input->size)
        return error_new("offset %" PRIu64 ": the samples lie outside the file", data.offset);
    records->start = data.offset;
    if (data.size && lies_within(input, data)) {
        records->end = data.offset + data.size;
        return read_features(recording, input, header, records->end);
    }
    profile_warn(recording->reading->profile,
                 "offset %" PRIu64 ": %s; the samples before this were read, but %s are lost",
                 input->size,
                 data.size ? "the file is cut short" : "perf was killed before it could finish",
                 described_by_features(recording));
    return NULL;
}
