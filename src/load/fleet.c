/* Reads a fleet a second time, for a query that needs the single events which were added up. */
#include "fleet.h"

struct fleet {
    struct reloader reloader; /* first, so that a pointer to it is one to the fleet */
    struct arena arena;
    const char **paths;
    size_t count;
    struct open_options options;
    unsigned jobs;
};

/* The same files and the same number of workers give the same stack ids as the first time. */
static struct error *reload(struct reloader *reloader, struct context *context,
                            struct profile **profile) {
    const struct fleet *fleet = (struct fleet *)reloader;
    unsigned jobs = context->jobs;
    context->jobs = fleet->jobs;
    struct error *error =
        load_profile(context, fleet->paths, fleet->count, &fleet->options, profile);
    context->jobs = jobs;
    return error;
}

static void fleet_free(struct reloader *reloader) {
    arena_free(&((struct fleet *)reloader)->arena);
    free(reloader);
}

static bool keep_string(struct arena *arena, const char **string) {
    return !*string || (*string = arena_copy(arena, text_of(*string)));
}

static const char **keep_strings(struct arena *arena, const char *const *strings, size_t count) {
    const char **copies = arena_alloc(arena, (count + 1) * sizeof *copies);
    for (size_t i = 0; copies && i < count; i++) {
        copies[i] = strings[i];
        if (!keep_string(arena, &copies[i]))
            return NULL;
    }
    return copies;
}

struct error *remember_fleet(struct profile *profile, const char *const *paths, size_t count,
                             const struct open_options *options, unsigned jobs) {
    struct fleet *fleet = mem_alloc(1, sizeof *fleet);
    TRY_ALLOC(fleet);
    *fleet = (struct fleet){
        .reloader = {reload, fleet_free}, .count = count, .options = *options, .jobs = jobs};
    profile->reloader = &fleet->reloader;
    struct open_options *kept = &fleet->options;
    kept->keep_inputs = true;
    TRY_ALLOC(fleet->paths = keep_strings(&fleet->arena, paths, count));
    TRY_ALLOC(kept->symbol_folders =
                  keep_strings(&fleet->arena, kept->symbol_folders, kept->symbol_folder_count));
    const char **strings[] = {&kept->format, &kept->exe, &kept->sysroot, &kept->kallsyms,
                              &kept->mapping};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        TRY_ALLOC(keep_string(&fleet->arena, strings[i]));
    return NULL;
}
