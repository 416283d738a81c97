/* Merges many inputs, in the order given. Small files are read a wave at a time on all workers,
 * while one of those absorbs the wave before; a large file has the workers to itself. */
#include "detect.h"

#include <sys/stat.h>

#define WAVE_SIZE 32
#define SMALL_FILE ((off_t)2 << 20)

struct wave {
    size_t first, count;
    struct profile *parts[WAVE_SIZE];
    struct error *errors[WAVE_SIZE];
};

struct merger {
    struct context *context;
    const path_list *traces;
    const struct open_options *options;
    struct profile *merged;
    struct event_sums sums;
    struct wave read, reading;
};

static void wave_free(struct wave *wave) {
    for (size_t i = 0; i < wave->count; i++) {
        profile_release(&wave->parts[i]);
        error_free(wave->errors[i]);
    }
    *wave = (struct wave){0};
}

static void merger_free(struct merger *merger) {
    wave_free(&merger->read);
    wave_free(&merger->reading);
    event_sums_free(&merger->sums);
}

static bool can_be_summed(const struct profile *part) {
    VEC_EACH (kind, &part->kinds)
        if ((*kind)->snapshot || kind_find_column(*kind, "time") >= 0 ||
            kind_find_column(*kind, "section") >= 0)
            return false;
    return true;
}

static struct error *absorb_part(struct merger *merger, struct profile **part) {
    bool is_fleet = merger->traces->count > FLEET_SIZE && !merger->options->keep_inputs;
    if (is_fleet && can_be_summed(*part))
        return profile_absorb_summed(merger->merged, part, &merger->sums);
    return profile_absorb(merger->merged, part, ABSORB_SHARE);
}

static struct error *absorb_wave(struct merger *merger, struct wave *wave) {
    for (size_t i = 0; i < wave->count; i++) {
        struct error *error = wave->errors[i];
        if (!error) {
            const char *path = merger->traces->items[wave->first + i];
            TRY(error_wrap(absorb_part(merger, &wave->parts[i]), "%s", path));
        } else if (merger->options->strict || error->kind != ERROR_FAILED) {
            wave->errors[i] = NULL;
            return error;
        } else {
            profile_warn(merger->merged, "%s (skipped)", error->message);
        }
    }
    wave_free(wave);
    return NULL;
}

static struct error *run_task(void *shared, size_t index) {
    struct merger *merger = shared;
    struct wave *wave = &merger->reading;
    if (!index--)
        return absorb_wave(merger, &merger->read);
    wave->errors[index] = read_trace(merger->context, merger->traces->items[wave->first + index],
                                     merger->options, &wave->parts[index]);
    return NULL;
}

static size_t count_small_files(const path_list *traces, size_t first) {
    size_t count = 0;
    for (struct stat status; count < WAVE_SIZE && first + count < traces->count; count++) {
        const char *path = traces->items[first + count];
        if (!strcmp(path, "-") || stat(path, &status) || !S_ISREG(status.st_mode) ||
            status.st_size > SMALL_FILE)
            break;
    }
    return count;
}

static struct error *read_all(struct merger *merger) {
    for (size_t next = 0; next < merger->traces->count; next += merger->read.count) {
        size_t small = count_small_files(merger->traces, next);
        merger->reading = (struct wave){.first = next, .count = MAX(small, 1)};
        if (small) {
            TRY(workers_run(merger->context, 1 + small, run_task, merger));
        } else {
            TRY(run_task(merger, 0));
            TRY(run_task(merger, 1));
        }
        merger->read = merger->reading;
        merger->reading = (struct wave){0};
    }
    return absorb_wave(merger, &merger->read);
}

struct error *merge_traces(struct context *context, const path_list *traces,
                           const struct open_options *options, struct profile *merged) {
    AUTO(merger_free)
    struct merger merger = {
        .context = context, .traces = traces, .options = options, .merged = merged};
    TRY(read_all(&merger));
    TRY(event_sums_write(&merger.sums, merged));
    if (merger.sums.kinds.count)
        profile_note(merged,
                     "equal events of the %zu inputs were added up, so `input` is empty and "
                     "`events` counts the sums; --keep-inputs keeps them apart",
                     merged->sources.count);
    TRY(profile_seal(merged));
    if (!merged->sources.count)
        return error_new("none of the %zu inputs could be read: %s", traces->count,
                         profile_chars(merged, merged->messages.items[0].text));
    return NULL;
}
