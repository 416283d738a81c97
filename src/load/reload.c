/* Reads inputs a second time, for a query that needs events which were added up or left unread. */
#include "reload.h"

struct inputs {
    struct reloader reloader; /* first, so that a pointer to it is one to the inputs */
    struct arena arena;
    const char **paths;
    size_t count;
    struct open_options options;
    unsigned jobs;
};

/* The same files and the same number of workers give the same stack ids as the first time. */
static struct error *reload(struct reloader *reloader, struct context *context,
                            struct profile **profile) {
    const struct inputs *inputs = (struct inputs *)reloader;
    unsigned jobs = context->jobs;
    context->jobs = inputs->jobs;
    struct error *error =
        load_profile(context, inputs->paths, inputs->count, &inputs->options, profile);
    context->jobs = jobs;
    return error;
}

static void inputs_free(struct reloader *reloader) {
    arena_free(&((struct inputs *)reloader)->arena);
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

struct error *remember_inputs(struct profile *profile, const char *const *paths, size_t count,
                              const struct open_options *options, unsigned jobs) {
    struct inputs *inputs = mem_alloc(1, sizeof *inputs);
    TRY_ALLOC(inputs);
    *inputs = (struct inputs){
        .reloader = {reload, inputs_free}, .count = count, .options = *options, .jobs = jobs};
    profile->reloader = &inputs->reloader;
    struct open_options *kept = &inputs->options;
    kept->script_readers = NULL; /* none of them read a file */
    kept->keep_inputs = true;
    kept->every_kind = true;
    kept->need_count = 0;
    TRY_ALLOC(inputs->paths = keep_strings(&inputs->arena, paths, count));
    TRY_ALLOC(kept->symbol_folders =
                  keep_strings(&inputs->arena, kept->symbol_folders, kept->symbol_folder_count));
    const char **strings[] = {&kept->format, &kept->exe, &kept->sysroot, &kept->kallsyms,
                              &kept->mapping};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        TRY_ALLOC(keep_string(&inputs->arena, strings[i]));
    return NULL;
}
