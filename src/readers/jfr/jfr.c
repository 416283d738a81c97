/* The reader of JFR files and repositories: finds the chunks, and reads them on all workers. */
#include "jfr.h"

#include "profsh/parts.h"
#include "profsh/path.h"

#include <inttypes.h>

#define MAGIC TEXT("FLR\0")
#define CHUNK_LIMIT ((uint64_t)2 << 30)
#define FLAG_VARINTS 1

struct chunk_outcome {
    struct error *failure; /* why the whole chunk was dropped */
    struct tally damaged;
    bool has_truncated_stacks;
};

struct recording {
    struct reading *reading;
    path_list files; /* of a repository */
    VEC(struct input *) inputs;
    VEC(struct chunk_header) chunks;
    struct chunk_outcome *outcomes;
    size_t part_bounds[JOBS_LIMIT + 1]; /* part i has the chunks from bounds[i] to bounds[i + 1] */
};

static void recording_free(struct recording *recording) {
    for (size_t i = 0; recording->outcomes && i < recording->chunks.count; i++)
        error_free(recording->outcomes[i].failure);
    free(recording->outcomes);
    VEC_EACH (input, &recording->inputs)
        input_release(input);
    vec_free(&recording->inputs);
    vec_free(&recording->chunks);
    path_list_free(&recording->files);
}

/* ---- Finding the chunks ---- */

static void warn_at(struct profile *profile, const char *file, uint64_t offset, const char *text) {
    profile_warn(profile, "%s%soffset %" PRIu64 ": %s", file ? file : "", file ? ": " : "", offset,
                 text);
}

static struct error *check_version(unsigned major, unsigned minor, unsigned flags) {
    if (major == 0)
        return error_new("this is JFR 0.%u, the format of Oracle's JDK 7 and 8, which profsh does "
                         "not read; open it in Mission Control, or record with OpenJDK",
                         minor);
    if (major > 2)
        return error_new("JFR %u.%u is newer than the versions that profsh reads", major, minor);
    return flags & FLAG_VARINTS ? NULL : error_new("its integers are not compressed");
}

/* Fills in the header at its offset. Sets `is_unfinished` if the JVM was still writing it. */
static struct error *read_header(struct chunk_header *header, bool *is_unfinished) {
    uint8_t bytes[CHUNK_HEADER_SIZE];
    uint64_t left = header->input->size - header->offset;
    if (left < sizeof bytes)
        return error_new("a chunk is cut short");
    TRY(input_read(header->input, header->offset, bytes, sizeof bytes));
    struct cursor in = cursor_over(bytes, sizeof bytes, true);
    if (!text_equal(cursor_text(&in, MAGIC.size), MAGIC))
        return error_new("no chunk begins here");
    unsigned major = cursor_u16(&in), minor = cursor_u16(&in);
    header->size = cursor_u64(&in);
    cursor_u64(&in); /* the last checkpoint: they are found by stepping over the records */
    header->metadata_offset = cursor_u64(&in);
    header->start_time = (int64_t)(cursor_u64(&in) & INT64_MAX);
    header->duration = (int64_t)(cursor_u64(&in) & INT64_MAX);
    header->start_ticks = (int64_t)cursor_u64(&in);
    header->ticks_per_second = (int64_t)cursor_u64(&in);
    *is_unfinished = cursor_u16(&in) >> 8 != 0;
    TRY(check_version(major, minor, cursor_u16(&in)));
    if (header->metadata_offset < CHUNK_HEADER_SIZE || header->metadata_offset >= header->size)
        return error_new("a chunk was never finished, and does not describe its types");
    if (header->size > left)
        return error_new("a chunk is cut short");
    if (header->size > CHUNK_LIMIT)
        return error_new("a chunk is past the limit of 2 GiB");
    return header->ticks_per_second > 0 ? NULL : error_new("a chunk's clock has no rate");
}

/* An error if not even the first chunk can be used. */
static struct error *find_chunks(struct recording *recording, const struct input *input,
                                 const char *file) {
    struct profile *profile = recording->reading->profile;
    uint64_t offset = 0;
    do {
        struct chunk_header header = {.input = input, .file = file, .offset = offset};
        bool is_unfinished = false;
        struct error *error = read_header(&header, &is_unfinished);
        if (error && (!offset || error_is_fatal(error)))
            return error_wrap(error, "offset %" PRIu64, offset);
        if (error) {
            string_id text = profile_format(profile, "%s; the rest was dropped", error->message);
            warn_at(profile, file, offset, profile_chars(profile, text));
            error_free(error);
            return NULL;
        }
        TRY_ALLOC(vec_push(&recording->chunks, header));
        offset += header.size;
        if (is_unfinished) {
            warn_at(profile, file, header.offset,
                    "the JVM was still writing this chunk; it was read up to its last flush");
            return NULL;
        }
    } while (offset < input->size);
    return NULL;
}

static struct error *add_repository_file(struct recording *recording, const char *path) {
    struct context *context = recording->reading->context;
    TRY_ALLOC(vec_push(&recording->inputs, NULL));
    TRY(input_open_named(context, path, &vec_last(&recording->inputs)));
    const struct input *input = vec_last(&recording->inputs);
    progress_expect(context, input->size);
    return find_chunks(recording, input, text_base_name(text_of(path)).data);
}

static int compare_starts(const void *left, const void *right) {
    const struct chunk_header *a = left, *b = right;
    if (a->start_time != b->start_time)
        return COMPARE(a->start_time, b->start_time);
    int by_name = strcmp(a->file, b->file);
    return by_name ? by_name : COMPARE(a->offset, b->offset);
}

static struct error *find_repository_chunks(struct recording *recording) {
    TRY(folder_list(recording->reading->path, &recording->files));
    VEC_EACH (path, &recording->files) {
        if (!text_ends(text_of(*path), TEXT(".jfr")))
            continue;
        struct error *error = add_repository_file(recording, *path);
        if (error && error_is_fatal(error))
            return error;
        if (error)
            profile_warn(recording->reading->profile, "%s: %s; its events are lost",
                         text_base_name(text_of(*path)).data, error->message);
        error_free(error);
    }
    if (!recording->chunks.count)
        return error_new("the repository has no chunk that can be read");
    qsort(recording->chunks.items, recording->chunks.count, sizeof(struct chunk_header),
          compare_starts);
    return NULL;
}

/* ---- Reading them ---- */

static struct error *read_chunk(struct recording *recording, size_t number, const uint8_t *data,
                                struct profile *part) {
    const struct chunk_header *header = &recording->chunks.items[number];
    struct chunk_outcome *outcome = &recording->outcomes[number];
    AUTO(chunk_free)
    struct chunk chunk = {.header = *header,
                          .number = (uint32_t)number,
                          .origin = recording->chunks.items[0].start_time,
                          .profile = part,
                          .data = data,
                          .end = data + header->size};
    struct error *error = read_metadata(&chunk);
    if (error && !error_is_fatal(error)) {
        outcome->failure = error;
        return NULL;
    }
    TRY(error);
    TRY(read_events(recording->reading->context, &chunk, recording->reading->may_defer));
    outcome->damaged = chunk.damaged;
    outcome->has_truncated_stacks = chunk.has_truncated_stacks;
    return NULL;
}

static struct error *read_part(void *shared, size_t index, struct profile *part) {
    struct recording *recording = shared;
    AUTO(vec_free) VEC(uint8_t) data = {0};
    for (size_t i = recording->part_bounds[index]; i < recording->part_bounds[index + 1]; i++) {
        const struct chunk_header *header = &recording->chunks.items[i];
        TRY_ALLOC(vec_reserve(&data, header->size + CHUNK_PADDING));
        memset(data.items + header->size, 0, CHUNK_PADDING);
        TRY(input_read(header->input, header->offset, data.items, header->size));
        TRY(read_chunk(recording, i, data.items, part));
        progress_advance(recording->reading->context, header->size);
    }
    return NULL;
}

/* Gives each worker a run of chunks of about the same size. Returns the number of runs. */
static size_t divide_chunks(struct recording *recording) {
    size_t jobs = recording->reading->context->jobs, count = 0;
    uint64_t total = 0, before = 0;
    VEC_EACH (header, &recording->chunks)
        total += header->size;
    for (size_t i = 0; i < recording->chunks.count; i++) {
        uint64_t size = recording->chunks.items[i].size;
        if (count < jobs && before + size / 2 >= total / jobs * count)
            recording->part_bounds[count++] = i;
        before += size;
    }
    recording->part_bounds[count] = recording->chunks.count;
    return count;
}

/* ---- Finishing ---- */

static struct error *report_outcomes(const struct recording *recording) {
    struct profile *profile = recording->reading->profile;
    size_t dropped = 0;
    for (size_t i = 0; i < recording->chunks.count; i++) {
        const struct chunk_header *header = &recording->chunks.items[i];
        const struct chunk_outcome *outcome = &recording->outcomes[i];
        if (outcome->failure && ++dropped == recording->chunks.count)
            return error_new("offset %" PRIu64 ": %s", header->offset, outcome->failure->message);
        if (outcome->failure) {
            string_id text =
                profile_format(profile, "a chunk was dropped: %s", outcome->failure->message);
            warn_at(profile, header->file, header->offset, profile_chars(profile, text));
        }
        if (outcome->damaged.count)
            warn_at(profile, header->file, outcome->damaged.first,
                    "a record is damaged, so events of its chunk are lost");
        if (outcome->has_truncated_stacks)
            profile_note(profile, "some stacks lack their outer frames; record with a larger "
                                  "-XX:FlightRecorderOptions=stackdepth");
    }
    return NULL;
}

static int compare_kinds(const void *left, const void *right) {
    const struct kind *a = *(struct kind *const *)left, *b = *(struct kind *const *)right;
    if (kind_rank(a) != kind_rank(b))
        return COMPARE(kind_rank(a), kind_rank(b));
    return strcmp(a->name, b->name);
}

static void order_kinds(struct profile *profile) {
    size_t kept = 0;
    VEC_EACH (kind, &profile->kinds) {
        if ((*kind)->batches.count)
            profile->kinds.items[kept++] = *kind;
        else
            kind_free(*kind);
    }
    profile->kinds.count = kept;
    if (kept)
        qsort(profile->kinds.items, kept, sizeof(struct kind *), compare_kinds);
}

static void note_losses(struct profile *profile) {
    VEC_EACH (kind, &profile->kinds) {
        if (!strcmp((*kind)->name, "jdk.DataLoss"))
            profile_note(profile, "the JVM lost events because its buffers were full; "
                                  "`profsh events --event jdk.DataLoss` says when");
        if (!strcmp((*kind)->name, "jdk.CPUTimeSamplesLost"))
            profile_note(profile, "the JVM lost samples of CPU time, which are in no total; "
                                  "`profsh events --event jdk.CPUTimeSamplesLost` says how many");
    }
}

static void describe_source(const struct recording *recording) {
    struct source *source = &recording->reading->profile->sources.items[0];
    int64_t origin = recording->chunks.items[0].start_time;
    source->start_date = origin;
    source->section_count = (uint32_t)recording->chunks.count;
    VEC_EACH (header, &recording->chunks) {
        int64_t end;
        if (!__builtin_add_overflow(header->start_time - origin, header->duration, &end))
            source->duration = MAX(source->duration, end);
    }
}

static struct error *read_jfr(struct reading *reading) {
    struct profile *profile = reading->profile;
    AUTO(recording_free) struct recording recording = {.reading = reading};
    TRY(reading->input ? find_chunks(&recording, reading->input, NULL)
                       : find_repository_chunks(&recording));
    TRY_ALLOC(recording.outcomes = mem_zeroed(recording.chunks.count, sizeof *recording.outcomes));
    TRY(read_in_parts(reading->context, profile, divide_chunks(&recording), read_part, &recording));
    TRY(report_outcomes(&recording));
    TRY(pair_native_memory(reading->context, profile));
    order_kinds(profile);
    note_losses(profile);
    describe_source(&recording);
    return NULL;
}

static enum match detect_jfr(const struct input *input) {
    return text_starts(input->head, MAGIC) ? MATCH_MAGIC : MATCH_NONE;
}

/* The JVM names a chunk after its start, as in 2026_12_29_13_49_22.jfr, perhaps with a count. */
static bool is_chunk_name(struct text name) {
    static const char shape[] = "0000_00_00_00_00_00";
    for (size_t i = 0; i < strlen(shape); i++) {
        if (i >= name.size || (shape[i] == '0' ? !is_digit(name.data[i]) : name.data[i] != '_'))
            return false;
    }
    return text_ends(name, TEXT(".jfr")) || text_ends(name, TEXT(".part"));
}

/* Recordings under other names are separate traces, which may be of different runs. */
static bool is_repository(const char *path) {
    AUTO(path_list_free) path_list files = {0};
    struct error *error = folder_list(path, &files);
    error_free(error);
    VEC_EACH (file, &files)
        if (!is_chunk_name(text_base_name(text_of(*file))))
            return false;
    return !error && files.count;
}

const struct reader jfr_reader = {.name = "jfr",
                                  .binary = true,
                                  .detect = detect_jfr,
                                  .detect_folder = is_repository,
                                  .read = read_jfr};
