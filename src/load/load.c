/* Turns the paths of a command line into one profile. */
#include "profsh/load.h"
#include "detect.h"
#include "profsh/own_frames.h"

static bool is_companion(const char *path) {
    for (const struct reader *const *reader = all_readers; *reader; reader++)
        if ((*reader)->is_companion && (*reader)->is_companion(path))
            return true;
    return false;
}

static struct error *add_path(path_list *traces, const char *path) {
    TRY_ALLOC(vec_push(traces, NULL));
    TRY_ALLOC(vec_last(traces) = mem_format("%s", path));
    return NULL;
}

static struct error *add_children(path_list *traces, const char *folder) {
    AUTO(path_list_free) path_list children = {0};
    TRY(folder_list(folder, &children));
    size_t before = traces->count;
    VEC_EACH (child, &children)
        if (path_is_file(*child) ? !is_companion(*child)
                                 : path_is_folder(*child) && find_folder_reader(*child))
            TRY(add_path(traces, *child));
    return traces->count > before ? NULL : error_new("%s: the folder holds no trace", folder);
}

struct error *list_traces(const char *const *paths, size_t count, path_list *traces) {
    for (size_t i = 0; i < count; i++) {
        bool is_collection =
            strcmp(paths[i], "-") != 0 && path_is_folder(paths[i]) && !find_folder_reader(paths[i]);
        TRY(is_collection ? add_children(traces, paths[i]) : add_path(traces, paths[i]));
    }
    return traces->count ? NULL : error_new("no trace was given");
}

static struct error *load_traces(struct context *context, const path_list *traces,
                                 const struct open_options *options, struct profile **profile) {
    if (traces->count == 1)
        return read_trace(context, traces->items[0], options, profile);
    TRY_ALLOC(*profile = profile_create());
    struct error *error = merge_traces(context, traces, options, *profile);
    if (error)
        profile_release(profile);
    return error;
}

static struct error *load_with_mapping(struct context *context, const path_list *traces,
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

struct error *load_profile(struct context *context, const char *const *paths, size_t count,
                           const struct open_options *options, struct profile **profile) {
    AUTO(path_list_free) path_list traces = {0};
    TRY(list_traces(paths, count, &traces));
    progress_begin(context, "reading");
    struct error *error = options->mapping ? load_with_mapping(context, &traces, options, profile)
                                           : load_traces(context, &traces, options, profile);
    if (!error && !options->profiler_frames && (error = profile_charge_callers(*profile)))
        profile_release(profile);
    progress_begin(context, NULL);
    return error;
}
