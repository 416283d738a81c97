/* The perf.data reader: detection, the files of a recording, and the steps in order. */
#include "history.h"
#include "kinds.h"
#include "profsh/path.h"

#include <unistd.h>

#define MAGIC_SIZE 8

static bool has_magic(struct text head) {
    return text_starts(head, TEXT("PERFILE2")) || text_starts(head, TEXT("2ELIFREP")) ||
           text_starts(head, TEXT("PERFFILE"));
}

static enum match detect(const struct input *input) {
    return has_magic(input->head) ? MATCH_MAGIC : MATCH_NONE;
}

/* `perf record --threads` writes `data`, and beside it data.0, data.1 ... with bare records. */
static bool detect_folder(const char *folder) {
    AUTO_FREE char *path = mem_format("%s/data", folder);
    char magic[MAGIC_SIZE];
    int fd = path ? open_regular_file(path) : -1;
    if (fd < 0)
        return false;
    bool is_read = read(fd, magic, sizeof magic) == MAGIC_SIZE;
    close(fd);
    return is_read && has_magic((struct text){magic, sizeof magic});
}

static struct error *open_member(struct recording *recording, const char *path,
                                 const struct input **opened) {
    struct reading *reading = recording->reading;
    TRY_ALLOC(vec_push(&recording->inputs, NULL));
    TRY(input_open_named(reading->context, path, &vec_last(&recording->inputs)));
    *opened = vec_last(&recording->inputs);
    progress_expect(reading->context, (*opened)->size);
    return NULL;
}

static struct error *scan_members(struct recording *recording, const char *first_path) {
    AUTO_FREE char *folder = path_beside(first_path, ".");
    AUTO(path_list_free) path_list paths = {0};
    TRY_ALLOC(folder);
    TRY(folder_list(folder, &paths));
    VEC_EACH (path, &paths) {
        struct text name = text_base_name(text_of(*path));
        uint64_t number;
        if (!text_starts(name, TEXT("data.")) || !text_to_u64(text_after(name, 5), 10, &number))
            continue;
        const struct input *input;
        AUTO_FREE char *label = mem_format("%s: ", name.data);
        TRY_ALLOC(label);
        TRY(open_member(recording, *path, &input));
        TRY(perf_scan(recording, (struct chunk){input, 0, input->size, 0}, label));
    }
    return NULL;
}

static struct error *scan_files(struct recording *recording) {
    struct reading *reading = recording->reading;
    const struct input *input = reading->input;
    if (!input) {
        AUTO_FREE char *path = mem_format("%s/data", reading->path);
        TRY_ALLOC(path);
        TRY(open_member(recording, path, &input));
    }
    struct chunk records;
    TRY(perf_read_header(recording, input, &records));
    TRY(perf_scan(recording, records, ""));
    if (reading->input && !recording->has_more_files)
        return NULL;
    if (text_equal(text_base_name(text_of(input->path)), TEXT("data")))
        return scan_members(recording, input->path);
    profile_warn(reading->profile, "it is one file of a recording made with --threads, and the "
                                   "others hold the samples; give the whole folder");
    return NULL;
}

static void report_losses(const struct recording *recording) {
    struct profile *profile = recording->reading->profile;
    /* Newer versions count each loss in both ways. */
    perf_report_lost(profile, MAX(recording->lost_records, recording->lost_samples));
    if (recording->has_hardware_trace)
        profile_note(profile, "its hardware trace is not decoded; `perf inject --itrace` turns "
                              "that into samples");
}

void perf_recording_free(struct recording *recording) {
    VEC_EACH (event, &recording->events)
        vec_free(&event->fields);
    VEC_EACH (input, &recording->inputs)
        input_release(input);
    vec_free(&recording->events);
    vec_free(&recording->builds);
    vec_free(&recording->inputs);
    vec_free(&recording->chunks);
    vec_free(&recording->changes);
    vec_free(&recording->deferred_chains);
    int_map_free(&recording->deferred_by_key);
    int_map_free(&recording->event_by_id);
    id_index_free(&recording->build_index);
    arena_free(&recording->arena);
}

static struct error *read_perf(struct reading *reading) {
    AUTO(perf_recording_free) struct recording recording = {.reading = reading};
    AUTO(perf_history_free) struct history history = {0};
    TRY(scan_files(&recording));
    TRY(perf_finish_events(&recording));
    report_losses(&recording);
    TRY(perf_replay(&recording, &history));
    int64_t first_time;
    TRY(perf_read_samples(&recording, &history, &first_time));
    TRY(perf_start_at(reading->profile, first_time, recording.clock));
    perf_find_kernel_addresses(&recording);
    return symbolizer_name_frames(history.symbolizer, reading->profile);
}

const struct reader perf_reader = {.name = "perf",
                                   .binary = true,
                                   .detect = detect,
                                   .detect_folder = detect_folder,
                                   .read = read_perf};
