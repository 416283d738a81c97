/* One run: the top experiment and its descendants, and what the collector is known to get wrong. */
#include "gprofng.h"
#include "profsh/path.h"

#include <inttypes.h>
#include <sys/stat.h>

static void experiment_free(struct gp_experiment *experiment) {
    gp_log_free(&experiment->log);
    address_space_free(&experiment->space);
    int_map_free(&experiment->code_numbers);
    vec_free(&experiment->code);
    gp_java_free(&experiment->java);
    gp_stacks_free(&experiment->stacks);
}

static struct error *describe_run(struct gp_experiment *experiment) {
    struct gp_run *run = experiment->run;
    AUTO_FREE char *notes = NULL;
    uint64_t size;
    run->origin = experiment->log.start;
    run->unix_start = experiment->log.unix_start;
    if (run->unix_start <= INT64_MAX / GP_SECOND)
        run->profile->sources.items[0].start_date = run->unix_start * GP_SECOND;
    TRY(gp_read_file(experiment, "notes", &notes, &size));
    if (text_trim(text_of(notes)).size)
        profile_fact(run->profile, "notes", "%.*s", TEXT_ARGS(text_trim(text_of(notes))));
    if (!experiment->log.has_ended)
        profile_note(run->profile,
                     "%slog.xml has no exit: the program was killed or is still running",
                     experiment->prefix);
    return gp_read_labels(experiment);
}

static struct error *read_events(struct gp_experiment *experiment) {
    static struct error *(*const readers[GP_DATA_COUNT])(struct gp_experiment *) = {
        gp_read_clock, gp_read_heap, gp_read_locks, gp_read_io, gp_read_counters};
    const struct gp_stream *streams = experiment->log.streams;
    if (streams[GP_CLOCK].layouts.count)
        profile_kind(experiment->profile, "clock", NULL, 0); /* the default, though read later */
    /* The heap goes first because it reads the stacks on another worker meanwhile. */
    TRY(streams[GP_HEAP].layouts.count ? gp_read_heap(experiment) : gp_read_stacks(experiment));
    for (size_t data = 0; data < GP_DATA_COUNT; data++)
        if (data != GP_HEAP && streams[data].layouts.count)
            TRY(readers[data](experiment));
    gp_report_stacks(experiment);
    return NULL;
}

static struct error *read_experiment(struct gp_experiment *experiment) {
    const struct gp_log *log = &experiment->log;
    struct source *source = &experiment->profile->sources.items[0];
    TRY(gp_read_log(experiment));
    if (experiment->is_first)
        TRY(describe_run(experiment));
    source->duration = MAX(source->duration, gp_time(experiment->run, log->end));
    source->section_count = MAX(source->section_count, (uint32_t)log->sections.count);
    struct text command = log->command, program = text_base_name(text_word(&command));
    if (!text_starts(program, TEXT("("))) /* "(fork)": the map names it */
        experiment->process = profile_string(experiment->profile, program);
    TRY(gp_read_java(experiment));
    TRY(gp_read_maps(experiment));
    return read_events(experiment);
}

/* `name` is the experiment's path from the trace that the user named; empty if it is that. */
static struct error *open_experiment(struct gp_run *run, const char *folder, const char *name,
                                     bool is_first) {
    AUTO_FREE char *prefix = mem_format("%s%s", name, name[0] ? "/" : "");
    TRY_ALLOC(prefix);
    AUTO(experiment_free)
    struct gp_experiment experiment = {
        .run = run,
        .profile = run->profile,
        .folder = folder,
        .prefix = prefix,
        .name = profile_string(run->profile, name[0] ? text_of(name) : gp_folder_name(folder)),
        .is_first = is_first};
    return read_experiment(&experiment);
}

struct text gp_folder_name(const char *folder) {
    struct text path = text_of(folder);
    while (text_ends(path, TEXT("/")))
        path.size--;
    return text_base_name(path);
}

static bool is_descendant(const char *folder) {
    struct text name = gp_folder_name(folder);
    return text_starts(name, TEXT("_")) && text_ends(name, TEXT(".er")) && path_is_folder(folder);
}

static struct error *read_descendants(struct gp_run *run, const char *folder, const char *name) {
    AUTO(path_list_free) path_list children = {0};
    TRY(folder_list(folder, &children));
    VEC_EACH (child, &children) {
        if (!is_descendant(*child))
            continue;
        AUTO_FREE char *child_name =
            mem_format("%s%s%.*s", name, name[0] ? "/" : "", TEXT_ARGS(gp_folder_name(*child)));
        TRY_ALLOC(child_name);
        TRY(gp_skip_on_failure(run->reading, open_experiment(run, *child, child_name, false)));
    }
    return NULL;
}

struct error *gp_skip_on_failure(const struct reading *reading, struct error *error) {
    if (!error || error_is_fatal(error))
        return error;
    profile_warn(reading->profile, "%s (skipped)", error->message);
    error_free(error);
    return NULL;
}

static void note_changed_files(const struct gp_run *run, size_t first_module) {
    struct profile *profile = run->profile;
    for (size_t i = first_module; run->unix_start && i < profile->modules.count; i++) {
        const struct module *module = &profile->modules.items[i];
        const char *path = profile_chars(profile, module->path);
        struct stat status;
        if (module->file && module->file == module->path && !stat(path, &status) &&
            status.st_mtime > run->unix_start)
            profile_note(profile,
                         "%s was not archived and has changed since the run; if it was rebuilt, "
                         "its names are wrong: pass the old build with --symbols",
                         path);
    }
}

static void run_free(struct gp_run *run) {
    symbolizer_free(&run->symbolizer);
    free(run->archives);
    vec_free(&run->labels);
    vec_free(&run->images);
}

struct error *gp_read_run(struct reading *reading, const char *folder, const char *name) {
    AUTO(run_free) struct gp_run run = {.reading = reading, .profile = reading->profile};
    size_t first_module = run.profile->modules.count;
    TRY_ALLOC(run.archives =
                  mem_format("%s%s/archives", folder, is_descendant(folder) ? "/.." : ""));
    TRY(reading_symbolizer(reading, &run.symbolizer));
    struct error *error = open_experiment(&run, folder, name, true);
    if (!error)
        error = read_descendants(&run, folder, name);
    /* Also after a failure: a group goes on, and no frame may stay without a function. */
    struct error *naming = symbolizer_name_frames(run.symbolizer, run.profile);
    if (naming) {
        error_free(error);
        return naming;
    }
    gp_note_missing_cpu(&run);
    note_changed_files(&run, first_module);
    if (run.reallocs && !run.reallocs_with_source)
        profile_note(
            run.profile,
            "this collector does not record which block realloc was given (%" PRIu64
            " calls), so live_bytes is an upper bound; `leaks` shows the doubtful part apart",
            run.reallocs);
    return error;
}
