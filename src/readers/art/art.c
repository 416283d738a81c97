/* Finds the key and the data of a method trace, and tells its layout from the data's header. */
#include "art.h"
#include "profsh/path.h"

#include <inttypes.h>

#define STREAMING_BITS 0xf0
#define LAST_VERSION 5
#define PACKET_HEADER_SIZE 32
#define SINGLE_CLOCK_RECORD 10
#define DUAL_CLOCK_RECORD 14
#define LARGEST_RECORD 64

static void art_trace_free(struct art_trace *trace) {
    input_release(&trace->data);
    art_key_free(&trace->key);
    free(trace->load);
}

/* A trace may be split into a key file and a data file. Returns the path of the other file, or NULL
 * if `path` is not named like this half. */
static char *other_half(const char *path, const char *suffix, const char *other_suffix) {
    struct text name = text_of(path);
    if (!text_ends(name, text_of(suffix)))
        return NULL;
    return mem_format("%.*s%s", (int)(name.size - strlen(suffix)), path, other_suffix);
}

static struct error *read_whole_key(struct art_trace *trace, const struct input *input,
                                    uint64_t *end) {
    TRY(art_read_key(trace, input, 0, input->size, end));
    if (!trace->key.complete)
        return error_new("offset %" PRIu64 ": the file ends inside its key, before any record",
                         *end);
    return NULL;
}

static struct error *read_key_beside(struct reading *reading, struct art_trace *trace) {
    AUTO_FREE char *path = other_half(reading->path, ".data", ".key");
    if (!path || !path_is_file(path))
        return error_new("offset 0: these records have no key; a split trace is NAME.data with "
                         "NAME.key beside it");
    AUTO(input_release) struct input *input = NULL;
    uint64_t end;
    TRY(input_open_named(reading->context, path, &input));
    return error_wrap(read_whole_key(trace, input, &end), "%s", path);
}

/* Reads the key if it comes first, and finds the offset of the header in trace->data. */
static struct error *find_data(struct reading *reading, struct art_trace *trace, uint64_t *offset) {
    *offset = 0;
    if (text_starts(reading->input->head, TEXT(ART_KEY_MAGIC)))
        TRY(read_whole_key(trace, reading->input, offset));
    AUTO_FREE char *path = other_half(reading->path, ".key", ".data");
    if (*offset < reading->input->size || !path || !path_is_file(path)) {
        trace->data = input_retain(reading->input);
        return NULL;
    }
    *offset = 0;
    TRY(input_open_named(reading->context, path, &trace->data));
    if (trace->data->damage)
        profile_warn(trace->profile, "%s: %s", path, trace->data->damage);
    return NULL;
}

static struct error *read_header(struct art_trace *trace, uint64_t offset) {
    uint8_t header[PACKET_HEADER_SIZE] = {0};
    size_t size = (size_t)MIN(sizeof header, trace->data->size - offset), header_size;
    TRY(input_read(trace->data, offset, header, size));
    if (memcmp(header, ART_MAGIC, 4) != 0)
        return error_new("no records follow: '" ART_MAGIC "' is missing");
    unsigned stated = (unsigned)load_le(header + 4, 2);
    bool streaming = (stated & STREAMING_BITS) == STREAMING_BITS;
    trace->version = streaming ? stated - STREAMING_BITS : stated;
    if (trace->version < 1U + streaming || trace->version > LAST_VERSION)
        return error_new("version %u is unknown; profsh reads 1 to %d", stated, LAST_VERSION);
    if (trace->version >= ART_FIRST_PACKET_VERSION) {
        trace->layout = ART_METHOD_FIRST;
        trace->dual = trace->version > ART_FIRST_PACKET_VERSION;
        trace->first_tick = load_le(header + 14, 8);
        trace->ticks_per_second = load_le(header + 22, 8);
        header_size = PACKET_HEADER_SIZE;
    } else {
        trace->layout = streaming ? ART_STREAMING : ART_CLASSIC;
        trace->record_size = trace->version == 3 ? load_le(header + 16, 2)
                                                 : SINGLE_CLOCK_RECORD - (trace->version == 1);
        trace->dual = trace->record_size >= DUAL_CLOCK_RECORD;
        header_size = load_le(header + 6, 2);
    }
    if (header_size < 16 || header_size > trace->data->size - offset)
        return error_new("the header of the records is cut short or damaged");
    if (trace->version == 3 &&
        (trace->record_size < SINGLE_CLOCK_RECORD || trace->record_size > LARGEST_RECORD))
        return error_new("the header is damaged: no record has %zu bytes", trace->record_size);
    trace->start = offset + header_size;
    return NULL;
}

static void describe(struct art_trace *trace) {
    struct profile *profile = trace->profile;
    struct art_key *key = &trace->key;
    VEC_EACH (thread, &key->threads.history.tracks)
        profile_fact(profile, "thread", "%" PRId64 " %s", thread->id,
                     thread_name_at(&key->threads, thread->id, THREAD_ANY_TIME).data);
    if (key->elapsed < INT64_MAX / 1000)
        profile->sources.items[0].duration = (int64_t)key->elapsed * (key->in_ns ? 1 : 1000);
    if (key->overflowed)
        profile_warn(profile, "the trace buffer filled up and later calls were lost; record with a "
                              "larger buffer, or with --streaming");
    if (key->bad_lines)
        profile_warn(profile, "%" PRIu64 " of the lines that name methods and threads are damaged",
                     key->bad_lines);
    if (key->clock == ART_CLOCK_UNSTATED && trace->ticks_per_second == ART_CPU_TICKS)
        key->clock = ART_CLOCK_CPU;
    bool is_guessed = key->clock == ART_CLOCK_UNSTATED && trace->layout != ART_CLASSIC;
    if (is_guessed)
        key->clock = ART_CLOCK_WALL;
    if (!key->complete)
        profile_warn(profile,
                     "offset %" PRIu64 ": no summary ends the trace, so it was not stopped "
                     "properly and its last calls are lost%s",
                     trace->end,
                     is_guessed && !trace->dual ? "; its clock is taken to be the wall clock" : "");
}

static struct error *read_art(struct reading *reading) {
    AUTO(art_trace_free) struct art_trace trace = {.profile = reading->profile};
    uint64_t offset;
    TRY_ALLOC(trace.load = mem_zeroed(ART_LANES, sizeof *trace.load));
    TRY(find_data(reading, &trace, &offset));
    TRY(error_wrap(read_header(&trace, offset), "offset %" PRIu64, offset));
    profile_fact(trace.profile, "version", "%u", trace.version);
    if (trace.layout == ART_CLASSIC && !trace.key.complete)
        TRY(read_key_beside(reading, &trace));
    TRY(trace.version >= ART_FIRST_PACKET_VERSION
            ? art_survey_packets(&trace)
            : art_survey_records(&trace, reading->context->jobs > 1));
    describe(&trace);
    TRY(art_replay(reading, &trace));
    return reading->options->records ? art_keep_records(&trace) : NULL;
}

static enum match detect_art(const struct input *input) {
    struct text head = input->head;
    bool has_magic = text_starts(head, TEXT(ART_KEY_MAGIC "\n")) ||
                     (text_starts(head, TEXT(ART_MAGIC)) && head.size > 5 && !head.data[5]);
    return has_magic ? MATCH_MAGIC : MATCH_NONE;
}

static bool is_data_half(const char *path) {
    AUTO_FREE char *key = other_half(path, ".data", ".key");
    return key && path_is_file(key);
}

const struct reader art_reader = {.name = "art",
                                  .binary = true,
                                  .detect = detect_art,
                                  .is_companion = is_data_half,
                                  .read = read_art};
