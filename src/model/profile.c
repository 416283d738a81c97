/* Creates and frees profiles, and records their facts, messages and failures. */
#include "profsh/profile.h"

/* Further messages would say nothing new, and each message is compared with all earlier ones. */
#define MESSAGE_LIMIT 10000

struct profile *profile_create(void) {
    struct profile *profile = mem_zeroed(1, sizeof *profile);
    if (!profile)
        return NULL;
    profile->references = 1;
    if (!stack_table_init(&profile->stacks) || !vec_push(&profile->strings, TEXT("")) ||
        !vec_push(&profile->functions, (struct function){0}) ||
        !vec_push(&profile->frames, (struct frame){0}) ||
        !vec_push(&profile->modules, (struct module){0}))
        profile_release(&profile);
    return profile;
}

struct profile *profile_retain(struct profile *profile) {
    profile->references++;
    return profile;
}

void profile_release(struct profile **holder) {
    struct profile *profile = *holder;
    *holder = NULL;
    if (!profile || --profile->references)
        return;
    VEC_EACH (kind, &profile->kinds)
        kind_free(*kind);
    VEC_EACH (kind, &profile->combined_kinds)
        kind_free(*kind);
    if (profile->reloader)
        profile->reloader->free(profile->reloader);
    VEC_EACH (source, &profile->sources)
        input_release(&source->heap_dump);
    void *vectors[] = {&profile->strings, &profile->functions, &profile->frames,
                       &profile->modules, &profile->kinds,     &profile->sources,
                       &profile->facts,   &profile->messages,  &profile->combined_kinds};
    for (size_t i = 0; i < COUNT_OF(vectors); i++)
        vec_free(vectors[i]);
    id_index_free(&profile->string_index);
    id_index_free(&profile->function_index);
    id_index_free(&profile->frame_index);
    id_index_free(&profile->module_index);
    stack_table_free(&profile->stacks);
    arena_free(&profile->arena);
    error_free(profile->failure);
    free(profile);
}

void profile_fail(struct profile *profile, struct error *error) {
    if (profile->failure)
        error_free(error);
    else
        profile->failure = error;
}

struct error *profile_check(struct profile *profile) {
    if (profile->stacks.failed)
        profile_fail(profile, error_no_memory());
    struct error *failure = profile->failure;
    profile->failure = NULL;
    return failure;
}

static string_id intern_formatted(struct profile *profile, const char *format, va_list arguments) {
    AUTO_FREE char *text = mem_vformat(format, arguments);
    if (!text)
        profile_fail(profile, error_no_memory());
    return profile_string(profile, text_of(text));
}

string_id profile_format(struct profile *profile, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    string_id id = intern_formatted(profile, format, arguments);
    va_end(arguments);
    return id;
}

void profile_fact(struct profile *profile, const char *name, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    string_id value = intern_formatted(profile, format, arguments);
    va_end(arguments);
    if (!vec_push(&profile->facts, (struct fact){0, profile_string(profile, text_of(name)), value}))
        profile_fail(profile, error_no_memory());
}

static void add_message(struct profile *profile, enum message_level level, string_id text) {
    if (profile->messages.count >= MESSAGE_LIMIT)
        return;
    VEC_EACH (message, &profile->messages)
        if (message->text == text)
            return;
    if (!vec_push(&profile->messages, (struct message){level, text}))
        profile_fail(profile, error_no_memory());
}

void profile_warn(struct profile *profile, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_message(profile, MESSAGE_WARNING, intern_formatted(profile, format, arguments));
    va_end(arguments);
}

void profile_note(struct profile *profile, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_message(profile, MESSAGE_NOTE, intern_formatted(profile, format, arguments));
    va_end(arguments);
}
