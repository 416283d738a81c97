/* Turns frame lines into frames. Their addresses are run-time ones or file offsets, by perf's
 * version and mode, so they are kept but never looked up. */
#include "frames.h"

#include "lines.h"
#include "profsh/symbols.h"

static string_id add_module(struct profile *profile, struct text path) {
    if (!path.size || text_equal(path, TEXT("[unknown]")))
        return 0;
    struct text name = text_base_name(path);
    if (text_starts(name, TEXT("perf-")) && text_ends(name, TEXT(".map")))
        name = TEXT(JIT_MODULE);
    struct module module = {.path = profile_string(profile, path),
                            .name = profile_string(profile, name)};
    profile_module(profile, module);
    return module.name;
}

static frame_id make_frame(struct frame_list *list, const struct frame_line *line) {
    struct profile *profile = list->profile;
    struct function function = {.module = add_module(profile, line->module)};
    struct frame frame = {.address = line->address, .inlined = line->is_inlined};
    list->has_inlines |= line->is_inlined;
    list->name.size = 0;
    if (!text_equal(line->symbol, TEXT("[unknown]")))
        demangle(&list->name, line->symbol);
    if (list->name.failed)
        profile_fail(profile, error_no_memory());
    function.name = profile_string(profile, buffer_text(&list->name));
    frame.function = function.name ? profile_function(profile, function)
                                   : profile_unknown_function(profile, function.module);
    return profile_frame(profile, frame);
}

frame_id frame_list_parse(struct frame_list *list, struct text line) {
    struct frame_line parsed;
    return parse_frame_line(line, &parsed) ? make_frame(list, &parsed) : 0;
}

frame_id frame_list_recall(struct frame_list *list, struct text line) {
    struct fingerprint key = fingerprint_of(line.data, line.size);
    frame_id frame = fingerprint_get(&list->known_lines, key);
    if (UNLIKELY(!frame) &&
        !fingerprint_put(&list->known_lines, key, frame = frame_list_parse(list, line)))
        profile_fail(list->profile, error_no_memory());
    return frame;
}

bool frame_list_add_source(struct frame_list *list, struct text line) {
    struct text file;
    uint32_t number;
    bool is_inlined;
    if (!list->frames.count || !parse_source_line(line, &file, &number, &is_inlined))
        return false;
    struct frame frame = list->profile->frames.items[vec_last(&list->frames)];
    list->has_inlines |= is_inlined;
    frame.inlined |= is_inlined;
    frame.line = number;
    frame.file = number ? profile_string(list->profile, file) : 0;
    vec_last(&list->frames) = profile_frame(list->profile, frame);
    return true;
}

/* An inlined frame's line names no module: it has that of the frame outside it, at the same
 * address. perf also calls a function inlined when DWARF merely has another name for it. */
static frame_id place_inlined(struct frame_list *list, frame_id inner, frame_id outer) {
    struct profile *profile = list->profile;
    uint64_t key = (uint64_t)inner << 32 | outer;
    frame_id placed = (frame_id)int_map_get(&list->placed_inlines, key);
    if (placed)
        return placed;
    struct frame frame = profile->frames.items[inner];
    struct function function = *frame_function(profile, inner);
    frame.inlined = outer && profile->frames.items[outer].address == frame.address;
    if (frame.inlined)
        function.module = frame_function(profile, outer)->module;
    frame.function = profile_function(profile, function);
    placed = profile_frame(profile, frame);
    if (placed && !int_map_put(&list->placed_inlines, key, placed))
        profile_fail(profile, error_no_memory());
    return placed;
}

stack_id frame_list_take_stack(struct frame_list *list, size_t *calls) {
    frame_id *frames = list->frames.items, outer = 0;
    size_t count = *calls = list->frames.count;
    for (size_t i = count; list->has_inlines && i--; outer = frames[i])
        if (UNLIKELY(list->profile->frames.items[frames[i]].inlined)) {
            frames[i] = place_inlined(list, frames[i], outer);
            *calls -= list->profile->frames.items[frames[i]].inlined;
        }
    list->frames.count = 0;
    return stack_cache_get(&list->stacks, frames, count);
}

void frame_list_free(struct frame_list *list) {
    vec_free(&list->frames);
    stack_cache_free(&list->stacks);
    int_map_free(&list->known_lines.entries);
    int_map_free(&list->placed_inlines);
    buffer_free(&list->name);
}
