/* Carries ids from one profile into another. Each is looked up once and remembered. */
#include "profsh/merge.h"

struct error *translation_init(struct translation *translation, struct profile *to,
                               const struct profile *from) {
    *translation =
        (struct translation){to, from, mem_zeroed(from->strings.count, sizeof(string_id)),
                             mem_zeroed(from->functions.count, sizeof(function_id)),
                             mem_zeroed(from->frames.count, sizeof(frame_id))};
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

static struct error *pool_traits(struct kind *pooled, const struct kind *kind) {
    bool is_empty = !pooled->batches.count && !pooled->summed;
    pooled->summed |= kind->summed;
    if (is_empty) {
        pooled->shape = kind->shape;
        pooled->snapshot = kind->snapshot;
        pooled->intervals = kind->intervals;
        pooled->entries = kind->entries;
        pooled->counts_calls = kind->counts_calls;
    } else if (kind->batches.count) {
        if ((pooled->shape == STACKS_ARCS) != (kind->shape == STACKS_ARCS) ||
            pooled->intervals != kind->intervals)
            return error_new("the inputs record '%s' events in ways that cannot be added up",
                             kind->name);
        pooled->shape = MAX(pooled->shape, kind->shape);
        pooled->snapshot |= kind->snapshot;
        pooled->entries &= kind->entries;
        pooled->counts_calls &= kind->counts_calls;
    }
    return NULL;
}

/* A metric pools with one that answers to its name or alias, as alloc_space with alloc_bytes. */
static struct column_spec pooled_spec(const struct kind *pooled, struct column_spec spec,
                                      size_t earlier_columns) {
    int known = spec.is_metric ? kind_find_metric(pooled, spec.name) : -1;
    if (known < 0 && spec.is_metric && spec.alias)
        known = kind_find_metric(pooled, spec.alias);
    if (known >= 0 && (size_t)known < earlier_columns)
        spec.name = pooled->columns.items[known].name;
    return spec;
}

struct error *translate_kind(struct translation *translation, const struct kind *kind,
                             struct kind **pooled, id_list *columns) {
    struct profile *to = translation->to;
    if (!(*pooled = profile_kind(to, kind->name, NULL, 0)))
        return profile_check(to);
    TRY(pool_traits(*pooled, kind));
    if (kind->default_metric && !(*pooled)->default_metric)
        (*pooled)->default_metric =
            profile_chars(to, profile_string(to, text_of(kind->default_metric)));
    size_t earlier_columns = (*pooled)->columns.count;
    columns->count = 0;
    VEC_EACH (spec, &kind->columns) {
        int index = profile_column(to, *pooled, pooled_spec(*pooled, *spec, earlier_columns));
        TRY_ALLOC(vec_push(columns, (uint32_t)index));
    }
    return profile_check(to);
}

void translate_description(struct translation *translation) {
    struct profile *to = translation->to;
    const struct profile *from = translation->from;
    uint32_t first_source = from->sources.count ? (uint32_t)to->sources.count : 0;
    bool added = vec_reserve(&to->sources, to->sources.count + from->sources.count);
    for (size_t i = 0; added && i < from->sources.count; i++) {
        struct source copy = from->sources.items[i];
        translate_strings(translation,
                          (string_id *[]){&copy.path, &copy.format, &copy.mapping, NULL});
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
