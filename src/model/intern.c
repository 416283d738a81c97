/* Strings, functions, frames and modules: each is an array plus an index by content. */
#include "profsh/names.h"
#include "profsh/own_frames.h"

/* Adds the last of `count` items to the index. `pushed` says whether appending that item succeeded.
 * If indexing fails, the item is removed again. */
static uint32_t index_last(struct profile *profile, bool pushed, size_t *count,
                           struct id_index *index, uint64_t hash) {
    if (pushed && *count <= ID_LIMIT && id_index_add(index, hash, (uint32_t)*count - 1))
        return (uint32_t)*count - 1;
    *count -= pushed;
    profile_fail(profile, error_no_memory());
    return 0;
}

static string_id find_string(const struct profile *profile, struct text text, uint64_t hash) {
    struct probe probe = id_index_probe(&profile->string_index, hash);
    string_id id;
    while ((id = probe_next(&probe)) && !text_equal(profile->strings.items[id], text))
        continue;
    return id;
}

string_id profile_find_string(const struct profile *profile, struct text text) {
    return text.size ? find_string(profile, text, hash_bytes(text.data, text.size)) : 0;
}

static string_id add_string(struct profile *profile, struct text text, uint64_t hash) {
    char *copy = arena_alloc(&profile->arena, text.size + 1);
    if (copy) {
        memcpy(copy, text.data, text.size);
        copy[text.size] = '\0';
    }
    bool pushed = copy && vec_push(&profile->strings, (struct text){copy, text.size});
    return index_last(profile, pushed, &profile->strings.count, &profile->string_index, hash);
}

static string_id add_repaired_string(struct profile *profile, struct text text) {
    AUTO(buffer_free) struct buffer repaired = {0};
    utf8_repair(&repaired, text);
    if (repaired.failed) {
        profile_fail(profile, error_no_memory());
        return 0;
    }
    uint64_t hash = hash_bytes(repaired.data, repaired.size);
    string_id id = find_string(profile, buffer_text(&repaired), hash);
    return id ? id : add_string(profile, buffer_text(&repaired), hash);
}

string_id profile_string(struct profile *profile, struct text text) {
    if (!text.size)
        return 0;
    uint64_t hash = hash_bytes(text.data, text.size);
    string_id id = find_string(profile, text, hash);
    if (id)
        return id;
    if (text.size > NAME_LIMIT) {
        profile_fail(profile,
                     error_new("a name of %zu bytes is past the limit of 1 MiB", text.size));
        return 0;
    }
    return utf8_is_valid(text) ? add_string(profile, text, hash)
                               : add_repaired_string(profile, text);
}

/* Of two source files given for one function, the choice must not depend on which came first. */
static void prefer_file(const struct profile *profile, struct function *known, string_id file) {
    if (file && file != known->file &&
        (!known->file ||
         strcmp(profile_chars(profile, file), profile_chars(profile, known->file)) < 0))
        known->file = file;
}

function_id profile_function(struct profile *profile, struct function function) {
    if (!function.name) {
        function.name = profile_string(profile, TEXT("[unknown]"));
        function.unknown = true;
    }
    uint64_t hash = hash_pair((uint64_t)function.name << 32 | function.signature, function.module);
    struct probe probe = id_index_probe(&profile->function_index, hash);
    for (function_id id; (id = probe_next(&probe));) {
        struct function *known = &profile->functions.items[id];
        if (known->name == function.name && known->signature == function.signature &&
            known->module == function.module) {
            prefer_file(profile, known, function.file);
            known->is_profiler |= function.is_profiler;
            return id;
        }
    }
    if (!function.class_name && !function.unknown)
        function.class_name = profile_name_scope(profile, profile_text(profile, function.name));
    function.is_profiler |= is_profiler_module(profile_text(profile, function.module));
    bool pushed = vec_push(&profile->functions, function);
    return index_last(profile, pushed, &profile->functions.count, &profile->function_index, hash);
}

function_id profile_unknown_function(struct profile *profile, string_id module) {
    struct text name = profile_text(profile, module);
    bool bracketed = text_starts(name, TEXT("[")); /* as in [vdso] */
    string_id label = module && !bracketed ? profile_format(profile, "[%s]", name.data) : module;
    return profile_function(profile,
                            (struct function){.name = label, .module = module, .unknown = true});
}

static bool same_frame(const struct frame *a, const struct frame *b) {
    return a->function == b->function && a->module == b->module && a->address == b->address &&
           a->file == b->file && a->line == b->line && a->inlined == b->inlined;
}

function_id profile_unknown_part(struct profile *profile, string_id module, string_id signature) {
    function_id whole = profile_unknown_function(profile, module);
    if (!signature || !whole)
        return whole;
    struct function part = profile->functions.items[whole];
    part.signature = signature;
    return profile_function(profile, part);
}

static inline uint64_t hash_frame(const struct frame *frame) {
    uint64_t place = (uint64_t)frame->function << 32 | frame->module;
    return hash_pair(hash_pair(place, frame->address), (uint64_t)frame->file << 32 | frame->line);
}

static inline frame_id intern_frame(struct profile *profile, const struct frame *frame) {
    uint64_t hash = hash_frame(frame);
    struct probe probe = id_index_probe(&profile->frame_index, hash);
    for (frame_id id; (id = probe_next(&probe));)
        if (same_frame(&profile->frames.items[id], frame))
            return id;
    bool pushed = vec_push(&profile->frames, *frame);
    return index_last(profile, pushed, &profile->frames.count, &profile->frame_index, hash);
}

frame_id profile_frame(struct profile *profile, struct frame frame) {
    return intern_frame(profile, &frame);
}

void profile_frames(struct profile *profile, const struct frame *frames, size_t count,
                    frame_id *ids) {
    const struct id_index *index = &profile->frame_index;
    if (index->slots) {
        for (size_t i = 0; i < count; i++)
            ids[i] = index->slots[hash_frame(&frames[i]) & (index->capacity - 1)].id;
        for (size_t i = 0; i < count; i++)
            __builtin_prefetch(&profile->frames.items[ids[i]]);
    }
    for (size_t i = 0; i < count; i++)
        ids[i] = intern_frame(profile, &frames[i]);
}

frame_id profile_named_frame(struct profile *profile, struct text name) {
    struct function function = {.name = profile_string(profile, name)};
    return profile_frame(profile, (struct frame){.function = profile_function(profile, function)});
}

module_id profile_module(struct profile *profile, struct module module) {
    uint64_t hash = hash_pair(module.path ^ module.copy_hash, module.build_id);
    struct probe probe = id_index_probe(&profile->module_index, hash);
    for (module_id id; (id = probe_next(&probe));) {
        const struct module *known = &profile->modules.items[id];
        if (known->path == module.path && known->build_id == module.build_id &&
            known->copy_hash == module.copy_hash)
            return id;
    }
    if (!module.name)
        module.name = profile_string(profile, text_base_name(profile_text(profile, module.path)));
    bool pushed = vec_push(&profile->modules, module);
    return index_last(profile, pushed, &profile->modules.count, &profile->module_index, hash);
}
