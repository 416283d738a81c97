/* Carries ids from one profile into another. Each is looked up once and remembered. */
#include "profsh/merge.h"

struct error *translation_init(struct translation *translation, struct profile *to,
                               const struct profile *from) {
    *translation =
        (struct translation){.to = to,
                             .from = from,
                             .strings = mem_zeroed(from->strings.count, sizeof(string_id)),
                             .functions = mem_zeroed(from->functions.count, sizeof(function_id)),
                             .frames = mem_zeroed(from->frames.count, sizeof(frame_id))};
    TRY_ALLOC(translation->strings && translation->functions && translation->frames);
    return NULL;
}

void translation_free(struct translation *translation) {
    free(translation->strings);
    free(translation->functions);
    free(translation->frames);
    *translation = (struct translation){0};
}

string_id translate_string(struct translation *translation, string_id id) {
    if (!translation->strings)
        return id;
    if (id && !translation->strings[id])
        translation->strings[id] =
            profile_string(translation->to, profile_text(translation->from, id));
    return translation->strings[id];
}

static void translate_strings(struct translation *translation, string_id *const *ids) {
    for (; *ids; ids++)
        **ids = translate_string(translation, **ids);
}

static function_id translate_function(struct translation *translation, function_id id) {
    if (id && !translation->functions[id]) {
        struct function copy = translation->from->functions.items[id];
        translate_strings(translation, (string_id *[]){&copy.name, &copy.signature, &copy.module,
                                                       &copy.class_name, &copy.file, NULL});
        translation->functions[id] = profile_function(translation->to, copy);
    }
    return translation->functions[id];
}

static module_id translate_module(struct translation *translation, module_id id) {
    if (!id)
        return 0;
    struct module copy = translation->from->modules.items[id];
    translate_strings(translation,
                      (string_id *[]){&copy.path, &copy.build_id, &copy.name, &copy.file,
                                      &copy.debug_file, &copy.searched, NULL});
    return profile_module(translation->to, copy);
}

frame_id translate_frame(struct translation *translation, frame_id id) {
    if (id && !translation->frames[id]) {
        struct frame copy = translation->from->frames.items[id];
        copy.function = translate_function(translation, copy.function);
        copy.module = translate_module(translation, copy.module);
        copy.file = translate_string(translation, copy.file);
        translation->frames[id] = profile_frame(translation->to, copy);
    }
    return translation->frames[id];
}

static bool copy_heap_dump_sections(struct arena *arena, struct source *source) {
    size_t size = source->heap_dump_count * sizeof *source->heap_dump_sections;
    void *copy = size ? arena_alloc(arena, size) : NULL;
    if (copy)
        source->heap_dump_sections = memcpy(copy, source->heap_dump_sections, size);
    return copy || !size;
}

void translate_description(struct translation *translation) {
    struct profile *to = translation->to;
    const struct profile *from = translation->from;
    uint32_t first_source = from->sources.count ? (uint32_t)to->sources.count : 0;
    translation->first_source = first_source;
    bool added = vec_reserve(&to->sources, to->sources.count + from->sources.count);
    for (size_t i = 0; added && i < from->sources.count; i++) {
        struct source copy = from->sources.items[i];
        translate_strings(translation,
                          (string_id *[]){&copy.path, &copy.format, &copy.mapping, NULL});
        added = copy_heap_dump_sections(&to->arena, &copy);
        input_retain(copy.heap_dump);
        to->sources.items[to->sources.count++] = copy;
    }
    VEC_EACH (fact, &from->facts) {
        struct fact copy = *fact;
        copy.source += first_source;
        translate_strings(translation, (string_id *[]){&copy.name, &copy.value, NULL});
        added = added && vec_push(&to->facts, copy);
    }
    VEC_EACH (message, &from->messages) {
        const char *text = profile_chars(to, translate_string(translation, message->text));
        (message->level == MESSAGE_WARNING ? profile_warn : profile_note)(to, "%s", text);
    }
    for (size_t id = 1; id < from->modules.count; id++)
        translate_module(translation, (module_id)id);
    if (!added)
        profile_fail(to, error_no_memory());
}
