/* Merges many inputs, in the order given. Each worker reads a run of small files, and merges that
 * run once all earlier runs are merged. A large file is read by all workers together.
 *
 * No worker can run a reader in Lua. From the first run that needs one, the calling thread goes on
 * alone. */
#include "detect.h"
#include "profsh/load.h"
#include "profsh/merge.h"
#include "reload.h"
#include "script_readers.h"

#include <sys/stat.h>

/* A run's bounds must not depend on the number of workers, since results might. */
#define RUN_FILES 64
#define RUN_BYTES ((off_t)4 << 20)
#define SMALL_FILE ((off_t)2 << 20)

struct merger {
    struct context *context;
    const path_list *traces;
    const bool *are_from_folders;
    const struct open_options *options;
    struct profile *merged;
    struct event_sums sums;
    bool may_sum;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t turn_passed;
    size_t taken, absorbed; /* traces so far */
    struct error *failure;
    size_t failed_run; /* its first trace */
};

struct run {
    size_t first, count;
};

static bool is_fleet(const struct merger *merger) {
    return merger->traces->count > FLEET_SIZE;
}

/* A folder may hold a log or a README beside its traces. Whatever else cannot be read would leave
 * the result short, so it fails the run unless the user has asked to go on. */
static bool can_skip(const struct merger *merger, size_t index, const struct error *error) {
    if (merger->options->strict || error_is_fatal(error))
        return false;
    return merger->options->skip_unreadable ||
           (error->kind == ERROR_NOT_A_TRACE && merger->are_from_folders[index]);
}

static struct error *with_advice(const struct merger *merger, struct error *error) {
    if (merger->options->strict || error_is_fatal(error))
        return error;
    struct error *advised = error_of_kind(
        error->kind, "%s. To go on without it, give --skip-unreadable", error->message);
    error_free(error);
    return advised;
}

/* For a file that is skipped, returns a profile that holds only the warning. */
static struct error *read_or_skip(const struct merger *merger, size_t index,
                                  struct profile **part) {
    const char *path = merger->traces->items[index];
    struct error *error = read_trace(merger->context, path, merger->options, false, part);
    if (!error || error->kind == ERROR_NEEDS_CALLER)
        return error;
    if (!can_skip(merger, index, error))
        return with_advice(merger, error);
    if ((*part = profile_create()))
        profile_warn(*part, "%s (skipped)", error->message);
    error_free(error);
    return *part ? profile_check(*part) : error_no_memory();
}

static struct error *read_apart(const struct merger *merger, struct run run, struct profile **all) {
    TRY(read_or_skip(merger, run.first, all));
    for (size_t i = 1; i < run.count; i++) {
        const char *path = merger->traces->items[run.first + i];
        AUTO(profile_release) struct profile *part = NULL;
        TRY(read_or_skip(merger, run.first + i, &part));
        TRY(error_wrap(profile_absorb(*all, &part, ABSORB_SHARE), "%s", path));
    }
    return NULL;
}

static struct error *read_pooled(const struct merger *merger, struct run run,
                                 struct profile **all) {
    AUTO(pool_free) struct pool pool = {.profile = profile_create()};
    TRY_ALLOC(pool.profile);
    for (size_t i = 0; i < run.count; i++)
        TRY(pool_trace(merger->context, merger->traces->items[run.first + i], merger->options,
                       &pool));
    *all = profile_retain(pool.profile);
    return NULL;
}

static struct error *read_run(const struct merger *merger, struct run run, struct profile **all) {
    if (run.count > 1) {
        struct error *error = read_pooled(merger, run, all);
        if (!error || error_is_fatal(error) || error->kind == ERROR_NEEDS_CALLER)
            return error;
        error_free(error); /* the bad file has left its names in the pool, so start again */
    }
    return read_apart(merger, run, all);
}

static bool can_be_summed(const struct profile *part) {
    VEC_EACH (kind, &part->kinds)
        if ((*kind)->snapshot || KIND_COLUMN(*kind, COLUMN_TIME) >= 0 ||
            KIND_COLUMN(*kind, COLUMN_SECTION) >= 0)
            return false;
    return true;
}

static struct error *absorb_run(struct merger *merger, struct run run, struct profile **all) {
    bool sums = merger->may_sum && !used_script_readers(merger->options) && can_be_summed(*all);
    struct error *error = sums ? profile_absorb_summed(merger->merged, all, &merger->sums)
                               : profile_absorb(merger->merged, all, ABSORB_SHARE);
    char *const *paths = merger->traces->items + run.first;
    return run.count == 1 ? error_wrap(error, "%s", paths[0])
                          : error_wrap(error, "%s to %s", paths[0], paths[run.count - 1]);
}

/* Reads the run, waits for those before it, and absorbs it. */
static void merge_run(struct merger *merger, struct run run) {
    AUTO(profile_release) struct profile *all = NULL;
    struct error *error = read_run(merger, run, &all);
    pthread_mutex_lock(&merger->lock);
    while (merger->absorbed != run.first)
        pthread_cond_wait(&merger->turn_passed, &merger->lock);
    if (merger->failure) {
        error_free(error);
    } else {
        merger->failure = error ? error : absorb_run(merger, run, &all);
        merger->failed_run = run.first;
    }
    merger->absorbed += run.count;
    pthread_cond_broadcast(&merger->turn_passed);
    pthread_mutex_unlock(&merger->lock);
}

/* Takes the next run of small files. The run is empty at the end, after a failure, and when a large
 * file is next. */
static struct run take_small_files(struct merger *merger) {
    pthread_mutex_lock(&merger->lock);
    struct run run = {merger->taken, 0};
    size_t most = MIN(is_fleet(merger) ? RUN_FILES : 1, merger->traces->count - run.first);
    for (off_t bytes = 0; !merger->failure && run.count < most && bytes < RUN_BYTES; run.count++) {
        const char *path = merger->traces->items[run.first + run.count];
        struct stat status;
        if (!strcmp(path, "-") || stat(path, &status) || !S_ISREG(status.st_mode) ||
            status.st_size > SMALL_FILE)
            break;
        bytes += status.st_size;
    }
    merger->taken += run.count;
    pthread_mutex_unlock(&merger->lock);
    return run;
}

static struct error *merge_small_files(void *shared, size_t worker) {
    (void)worker;
    for (struct run run; (run = take_small_files(shared)).count;)
        merge_run(shared, run);
    return NULL;
}

/* Returns an error only if the work was cancelled. */
static struct error *merge_with_workers(struct merger *merger) {
    struct script_readers *scripts = merger->options->script_readers;
    if (used_script_readers(merger->options))
        return merge_small_files(merger, 0);
    if (scripts)
        scripts->must_wait = true;
    struct error *cancelled =
        workers_run(merger->context, merger->context->jobs, merge_small_files, merger);
    if (scripts)
        scripts->must_wait = false;
    if (cancelled || !merger->failure || merger->failure->kind != ERROR_NEEDS_CALLER)
        return cancelled;
    error_free(merger->failure);
    merger->failure = NULL;
    merger->taken = merger->absorbed = merger->failed_run;
    return merge_small_files(merger, 0);
}

static struct error *merge_all(struct merger *merger) {
    TRY(declare_script_readers(merger->options->script_readers));
    while (!merger->failure && merger->taken < merger->traces->count) {
        struct error *cancelled = merge_with_workers(merger);
        if (cancelled) {
            error_free(merger->failure);
            return cancelled;
        }
        if (!merger->failure && merger->taken < merger->traces->count)
            merge_run(merger, (struct run){merger->taken++, 1});
    }
    return merger->failure;
}

/* A query may need the single events later, and a pipe cannot be read again. */
static bool can_all_be_read_again(const path_list *traces) {
    VEC_EACH (path, traces)
        if (!can_be_read_again(*path))
            return false;
    return true;
}

static void merger_free(struct merger *merger) {
    event_sums_free(&merger->sums);
}

struct error *merge_traces(struct context *context, const struct trace_list *list,
                           const struct open_options *options, struct profile *merged) {
    const path_list *traces = &list->paths;
    AUTO(merger_free)
    struct merger merger = {.context = context,
                            .traces = traces,
                            .are_from_folders = list->are_from_folders.items,
                            .options = options,
                            .merged = merged,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .turn_passed = PTHREAD_COND_INITIALIZER};
    merger.may_sum = is_fleet(&merger) && !options->keep_inputs && can_all_be_read_again(traces);
    TRY(merge_all(&merger));
    TRY(event_sums_write(&merger.sums, merged));
    TRY(profile_seal(merged));
    if (!merged->sources.count)
        return error_new("none of the %zu inputs could be read: %s", traces->count,
                         profile_chars(merged, merged->messages.items[0].text));
    return NULL;
}
