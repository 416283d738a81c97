/* Turns the paths of a command line into one profile. */
#include "profsh/load.h"
#include "detect.h"
#include "profsh/merge.h"
#include "profsh/own_frames.h"
#include "reload.h"
#include "script_readers.h"

static bool is_companion(const char *path) {
    for (const struct reader *const *reader = all_readers; *reader; reader++)
        if ((*reader)->is_companion && (*reader)->is_companion(path))
            return true;
    return false;
}

void trace_list_free(struct trace_list *list) {
    path_list_free(&list->paths);
    vec_free(&list->are_from_folders);
    free(list->subfolder);
}

struct listing {
    struct trace_list *list;
    struct int_map first_paths; /* by a file's identity: 1 + its position in the list */
    struct int_map named;       /* the identities of files that were given by their own path */
};

static void listing_free(struct listing *listing) {
    int_map_free(&listing->first_paths);
    int_map_free(&listing->named);
}

/* A file that is reached twice, through a link or a folder, counts once. It counts twice only if
 * the user wrote the same path twice. */
static struct error *add_path(struct listing *listing, const char *path, bool is_named) {
    path_list *traces = &listing->list->paths;
    struct stat file;
    if (strcmp(path, "-") != 0 && !stat(path, &file)) {
        uint64_t identity = hash_pair(file.st_dev, file.st_ino);
        uint64_t first = int_map_get(&listing->first_paths, identity);
        if (first && !(is_named && int_map_get(&listing->named, identity) &&
                       !strcmp(traces->items[first - 1], path)))
            return NULL;
        TRY_ALLOC(first || int_map_put(&listing->first_paths, identity, traces->count + 1));
        TRY_ALLOC(!is_named || int_map_put(&listing->named, identity, true));
    }
    TRY_ALLOC(vec_push(&listing->list->are_from_folders, !is_named));
    TRY_ALLOC(vec_push(traces, NULL));
    TRY_ALLOC(vec_last(traces) = mem_format("%s", path));
    return NULL;
}

/* A broken link is listed, so that reading it fails: a run would be missing. */
static bool may_be_trace(const char *path) {
    struct stat file;
    if (stat(path, &file))
        return true;
    if (S_ISDIR(file.st_mode))
        return find_folder_reader(path);
    return S_ISREG(file.st_mode) && !is_companion(path);
}

static struct error *add_children(struct listing *listing, const char *folder) {
    AUTO(path_list_free) path_list children = {0};
    TRY(folder_list(folder, &children));
    bool holds_a_trace = false;
    VEC_EACH (child, &children) {
        if (may_be_trace(*child)) {
            TRY(add_path(listing, *child, false));
            holds_a_trace = true;
        } else if (path_is_folder(*child) && !listing->list->subfolder) {
            TRY_ALLOC(listing->list->subfolder = mem_format("%s", *child));
        }
    }
    return holds_a_trace ? NULL : error_new("%s: the folder holds no trace", folder);
}

struct error *list_traces(const char *const *paths, size_t count, struct trace_list *list) {
    AUTO(listing_free) struct listing listing = {.list = list};
    for (size_t i = 0; i < count; i++) {
        bool is_collection =
            strcmp(paths[i], "-") != 0 && path_is_folder(paths[i]) && !find_folder_reader(paths[i]);
        TRY(is_collection ? add_children(&listing, paths[i]) : add_path(&listing, paths[i], true));
    }
    return list->paths.count ? NULL : error_new("no trace was given");
}

static struct error *load_traces(struct context *context, const struct trace_list *traces,
                                 const struct open_options *options, struct profile **profile) {
    const char *path = traces->paths.items[0];
    if (traces->paths.count == 1) {
        bool may_defer = !options->every_kind && !options->mapping && can_be_read_again(path);
        return read_trace(context, path, options, may_defer, profile);
    }
    TRY_ALLOC(*profile = profile_create());
    struct error *error = merge_traces(context, traces, options, *profile);
    if (error)
        profile_release(profile);
    return error;
}

static struct error *load_with_mapping(struct context *context, const struct trace_list *traces,
                                       const struct open_options *options,
                                       struct profile **profile) {
    AUTO(java_mapping_free) struct java_mapping *mapping = NULL;
    TRY(java_mapping_load(context, options->mapping, &mapping));
    TRY(load_traces(context, traces, options, profile));
    VEC_EACH (source, &(*profile)->sources)
        source->mapping = profile_string(*profile, text_of(options->mapping));
    struct error *error = java_mapping_apply(context, mapping, *profile);
    if (error)
        profile_release(profile);
    return error;
}

static struct error *finish(struct profile *profile, const struct trace_list *traces,
                            const struct open_options *options) {
    if (traces->subfolder)
        profile_note(profile, "folders within a folder, such as %s, are not read; name them too",
                     traces->subfolder);
    if (!options->profiler_frames)
        TRY(profile_charge_callers(profile));
    TRY(profile_join_kinds(profile));
    return profile_check(profile);
}

static bool is_abridged(const struct profile *profile) {
    VEC_EACH (kind, &profile->kinds)
        if (kind_is_abridged(*kind))
            return true;
    return false;
}

/* A query cannot call a reader in Lua, so a profile that needed one must not be left abridged. */
static struct error *load_for_good(struct context *context, const struct trace_list *traces,
                                   const struct open_options *options, struct profile **profile) {
    __auto_type load = options->mapping ? load_with_mapping : load_traces;
    TRY(load(context, traces, options, profile));
    if (!used_script_readers(options) || !is_abridged(*profile))
        return NULL;
    struct open_options whole = *options;
    whole.keep_inputs = true;
    profile_release(profile);
    return load(context, traces, &whole, profile);
}

struct error *load_profile(struct context *context, const char *const *paths, size_t count,
                           const struct open_options *options, struct profile **profile) {
    AUTO(trace_list_free) struct trace_list traces = {0};
    TRY(list_traces(paths, count, &traces));
    progress_begin(context, "reading");
    struct error *error = load_for_good(context, &traces, options, profile);
    if (!error)
        error = finish(*profile, &traces, options);
    if (!error && is_abridged(*profile))
        error = remember_inputs(*profile, paths, count, options, context->jobs);
    if (error)
        profile_release(profile);
    progress_begin(context, NULL);
    return error;
}
