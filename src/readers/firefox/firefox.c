/* Finds the processes and threads of a Firefox Profiler file, and shares the threads out. */
#include "firefox.h"
#include "profsh/finishing.h"
#include "profsh/parts.h"

#include <inttypes.h>

#define OLDEST_RAW_VERSION 5
#define NEWEST_RAW_VERSION 36
#define NEWEST_PROCESSED_VERSION 75
#define FIRST_VERSION_WITH_SHARED_LIBRARIES 41
/* Each level of processes is scanned once more, and Gecko writes only two. */
#define DEPTH_LIMIT 8
#define SMALLEST_PART ((uint64_t)256 << 10)

struct firefox {
    const struct input *input;
    struct symbolizer *symbolizer;
    VEC(struct gecko_process *) processes;
    VEC(struct gecko_thread) threads;
    size_t bounds[JOBS_LIMIT + 1]; /* part i is the threads from bounds[i] to bounds[i + 1] */
};

static void firefox_free(struct firefox *file) {
    VEC_EACH (process, &file->processes) {
        vec_free(&(*process)->categories.texts);
        arena_free(&(*process)->categories.arena);
        libraries_free(&(*process)->libraries);
        gecko_tables_free(&(*process)->shared);
        free(*process);
    }
    VEC_EACH (thread, &file->threads)
        libraries_free(&thread->own_libraries);
    vec_free(&file->processes);
    vec_free(&file->threads);
    symbolizer_free(&file->symbolizer);
}

/* ---- Processes ---- */

static void read_categories(struct json *json, struct string_list *categories) {
    JSON_ITEMS (json) {
        struct text name = TEXT("");
        JSON_MEMBERS (json, key) {
            if (JSON_KEY(key, "name"))
                name = keep_text(json, &categories->arena);
            else
                json_skip(json);
        }
        if (!vec_push(&categories->texts, name))
            json_abort(json, error_no_memory());
    }
}

static void read_sample_units(struct json *json, struct gecko_process *process) {
    JSON_MEMBERS (json, key) {
        bool is_cpu = JSON_KEY(key, "threadCPUDelta");
        struct text unit = json_text(json);
        if (is_cpu && JSON_KEY(unit, "ns"))
            process->cpu_divisor = 1000;
        else if (is_cpu && (JSON_KEY(unit, "µs") || JSON_KEY(unit, "us")))
            process->cpu_divisor = 1;
    }
}

static void read_meta(struct json *json, struct gecko_process *process) {
    enum { MILLISECONDS = 6 };
    JSON_MEMBERS (json, key) {
        if (JSON_KEY(key, "version"))
            process->raw_version = json_whole(json, VALUE_NIL);
        else if (JSON_KEY(key, "preprocessedProfileVersion"))
            process->processed_version = json_whole(json, VALUE_NIL);
        else if (JSON_KEY(key, "startTime"))
            process->start_time = json_scaled(json, MILLISECONDS, 0);
        else if (JSON_KEY(key, "interval"))
            process->interval = json_scaled(json, MILLISECONDS, 0);
        else if (JSON_KEY(key, "categories"))
            read_categories(json, &process->categories);
        else if (JSON_KEY(key, "sampleUnits"))
            read_sample_units(json, process);
        else
            json_skip(json);
    }
    process->start_time = MAX(process->start_time, 0);
}

static struct error *add_process(struct firefox *file, struct json_range range, unsigned depth) {
    if (depth > DEPTH_LIMIT)
        return error_new("processes are nested past the limit of %d levels", DEPTH_LIMIT);
    TRY_ALLOC(vec_reserve(&file->processes, file->processes.count + 1));
    struct gecko_process *process = mem_alloc(1, sizeof *process);
    TRY_ALLOC(process);
    *process = (struct gecko_process){range, depth, VALUE_NIL, VALUE_NIL, .start_time = 0};
    file->processes.items[file->processes.count++] = process;
    return NULL;
}

static void list_threads(struct firefox *file, struct json *json,
                         const struct gecko_process *process) {
    JSON_ITEMS (json) {
        struct gecko_thread thread = {json_skip(json), process, .earliest = JSON_NUMBER_LIMIT};
        if (!vec_push(&file->threads, thread))
            json_abort(json, error_no_memory());
    }
}

static struct error *read_own_libraries(struct firefox *file, struct gecko_thread *thread) {
    AUTO(json_free) struct json json = json_over(file->input, thread->range);
    struct json_range libraries = {0};
    JSON_MEMBERS (&json, key) {
        if (JSON_KEY(key, "libs"))
            libraries = json_skip(&json);
        else
            json_skip(&json);
    }
    TRY(json_check(&json));
    return libraries_read(&thread->own_libraries, file->input, libraries, file->symbolizer);
}

static struct error *check_version(const struct gecko_process *process) {
    if (process->processed_version != VALUE_NIL || process->raw_version >= OLDEST_RAW_VERSION)
        return NULL;
    if (process->raw_version == VALUE_NIL)
        return error_new("offset %" PRIu64 ": a profile's \"meta\" states no version",
                         process->range.start);
    return error_new("its version, %" PRId64
                     ", is too old; save it again from the Firefox Profiler",
                     process->raw_version);
}

/* Reads all but the threads and the child processes, which are added to the file's lists. */
static struct error *read_process(struct firefox *file, struct gecko_process *process) {
    AUTO(json_free) struct json json = json_over(file->input, process->range);
    struct json_range libraries = {0}, wrapped = {0};
    size_t first_thread = file->threads.count;
    JSON_MEMBERS (&json, key) {
        if (JSON_KEY(key, "meta")) {
            read_meta(&json, process);
        } else if (JSON_KEY(key, "libs")) {
            libraries = json_skip(&json);
        } else if (JSON_KEY(key, "threads")) {
            list_threads(file, &json, process);
        } else if (JSON_KEY(key, "shared")) {
            JSON_MEMBERS (&json, table)
                gecko_tables_read(&process->shared, &json, table);
        } else if (JSON_KEY(key, "processes")) {
            JSON_ITEMS (&json)
                json_abort(&json, add_process(file, json_skip(&json), process->depth + 1));
        } else if (JSON_KEY(key, "profile")) {
            wrapped = json_skip(&json);
        } else {
            json_skip(&json);
        }
    }
    TRY(json_finish(&json));
    if (wrapped.end && first_thread == file->threads.count) /* by Firefox's old developer tools */
        return add_process(file, wrapped, process->depth + 1);
    TRY(check_version(process));
    if (process->processed_version != VALUE_NIL &&
        process->processed_version < FIRST_VERSION_WITH_SHARED_LIBRARIES)
        for (size_t i = first_thread; i < file->threads.count; i++)
            TRY(read_own_libraries(file, &file->threads.items[i]));
    return libraries_read(&process->libraries, file->input, libraries, file->symbolizer);
}

/* ---- Threads ---- */

static uint64_t size_of(const struct gecko_thread *thread) {
    return thread->range.end - thread->range.start;
}

/* Returns the number of parts. Each would convert shared stacks again, so those get only one. */
static size_t divide_threads(struct firefox *file, unsigned jobs) {
    uint64_t total = 0, taken = 0;
    VEC_EACH (thread, &file->threads) {
        total += size_of(thread);
        if (thread->process->shared.of[TABLE_STACKS].length)
            jobs = 1;
    }
    size_t wanted = workers_for(jobs, total, SMALLEST_PART), count = 1;
    for (size_t i = 0; i < file->threads.count && count < wanted; i++) {
        uint64_t size = size_of(&file->threads.items[i]);
        if (i && taken + size / 2 >= total / wanted * count)
            file->bounds[count++] = i;
        taken += size;
    }
    file->bounds[count] = file->threads.count;
    return count;
}

static struct error *read_part(void *shared, size_t index, struct profile *part) {
    struct firefox *file = shared;
    size_t first = file->bounds[index];
    return read_gecko_threads(file->input, file->threads.items + first,
                              file->bounds[index + 1] - first,
                              file->threads.items[0].process->start_time, part);
}

static void describe_version(struct profile *profile, const struct gecko_process *process) {
    bool is_raw = process->processed_version == VALUE_NIL;
    int64_t version = is_raw ? process->raw_version : process->processed_version;
    profile_fact(profile, "version", "%s %" PRId64, is_raw ? "raw" : "processed", version);
    if (version > (is_raw ? NEWEST_RAW_VERSION : NEWEST_PROCESSED_VERSION))
        profile_warn(profile,
                     "its version, %" PRId64 ", is newer than profsh knows; check the results "
                     "against the Firefox Profiler",
                     version);
}

/* Puts the kinds in a fixed order, whichever thread or worker came first. */
static void choose_defaults(struct profile *profile, bool is_traced) {
    static const char *const order[] = {"clock", "memory", "heap", "markers"};
    struct kind **kinds = profile->kinds.items;
    size_t placed = 0;
    for (size_t rank = 0; rank < COUNT_OF(order); rank++)
        for (size_t i = placed; i < profile->kinds.count; i++)
            if (!strcmp(kinds[i]->name, order[rank])) {
                struct kind *displaced = kinds[placed];
                kinds[placed++] = kinds[i];
                kinds[i] = displaced;
            }
    if (is_traced && placed)
        kinds[0]->default_metric = "wall";
}

static struct error *read_firefox(struct reading *reading) {
    struct profile *profile = reading->profile;
    AUTO(firefox_free) struct firefox file = {.input = reading->input};
    TRY(reading_symbolizer(reading, &file.symbolizer));
    progress_expect(reading->context, reading->input->size); /* for the first pass */
    TRY(add_process(&file, (struct json_range){0, UINT64_MAX}, 0));
    for (size_t i = 0; i < file.processes.count; i++)
        TRY(read_process(&file, file.processes.items[i]));
    if (!file.threads.count)
        return error_new("the profile has no threads");
    describe_version(profile, file.threads.items[0].process);
    TRY(read_in_parts(reading->context, profile, divide_threads(&file, reading->context->jobs),
                      read_part, &file));
    if (!profile->kinds.count)
        profile_kind(profile, "clock", (struct column_spec[]){COLUMN_SAMPLES}, 1);
    int64_t origin = JSON_NUMBER_LIMIT;
    bool is_traced = false;
    struct tally untimed_markers = {0};
    VEC_EACH (thread, &file.threads) {
        origin = MIN(origin, thread->earliest);
        is_traced |= thread->is_traced;
        tally_merge(&untimed_markers, thread->untimed_markers);
    }
    tally_warn_skipped(profile, untimed_markers, "offset", "a marker of this thread has no time");
    choose_defaults(profile, is_traced);
    profile_drop_unused_fields(profile);
    int64_t start_time = file.threads.items[0].process->start_time, date;
    if (start_time && origin != JSON_NUMBER_LIMIT &&
        !__builtin_add_overflow(start_time, origin, &date))
        profile->sources.items[0].start_date = MAX(date, 0);
    TRY(profile_count_time_from(profile, origin));
    return symbolizer_name_frames(file.symbolizer, profile);
}

const struct reader firefox_reader = {.name = "firefox", .read = read_firefox};
