/* Turns the text of a stack into frames.
 *
 * Files are mostly sorted, so a line shares all but its last few frames with the one before. The
 * parser keeps that line, with the stack at each of its semicolons, and looks only at what differs.
 */
#include "folded.h"

struct frame_text {
    struct text name, file;
    uint32_t line;
    bool is_inlined;
};

/* `_[k]` marks the kernel, `_[i]` an inlined call and `_[w]` a waker. `_[j]`, `_[1]` and `_[0]`
 * are the JVM's tiers: fully compiled, compiled by C1, and interpreted. */
static void take_annotation(struct frame_text *frame) {
    struct text name = frame->name;
    if (name.size < 5 || name.data[name.size - 1] != ']')
        return;
    const char *mark = name.data + name.size - 4;
    if (mark[0] != '_' || mark[1] != '[' || !mark[2] || !strchr("kiwj10", mark[2]))
        return;
    frame->name.size -= 4;
    frame->is_inlined = mark[2] == 'i';
}

/* py-spy writes "NAME (FILE:LINE)". A path may hold brackets, so the first one opens it. */
static void take_place(struct frame_text *frame) {
    struct text text = frame->name;
    if (!text_ends(text, TEXT(")")))
        return;
    const char *open = text_find(text, TEXT(" ("));
    const char *colon = memrchr(text.data, ':', text.size);
    uint64_t line;
    if (!open || open == text.data || !colon || colon <= open + 2 ||
        !text_to_u64(text_between(colon + 1, text.data + text.size - 1), 10, &line) ||
        line > INT32_MAX)
        return;
    frame->name = text_between(text.data, open);
    frame->file = text_between(open + 2, colon);
    frame->line = (uint32_t)line;
}

static struct frame_text split_frame(struct text text) {
    struct frame_text frame = {.name = text, .file = TEXT("")};
    take_annotation(&frame);
    take_place(&frame);
    return frame;
}

struct text folded_function_name(struct text frame) {
    return split_frame(frame).name;
}

static frame_id make_frame(struct profile *profile, struct text text) {
    struct frame_text parts = split_frame(text);
    string_id file = profile_string(profile, parts.file);
    /* The file is the module too, which keeps the `__init__` of one file from that of another. */
    struct function function = {.name = profile_string(profile, parts.name),
                                .module = file,
                                .file = file,
                                .unknown = text_equal(parts.name, TEXT("[unknown]"))};
    return profile_frame(profile, (struct frame){.function = profile_function(profile, function),
                                                 .file = file,
                                                 .line = parts.line,
                                                 .inlined = parts.is_inlined});
}

static frame_id find_frame(struct stack_parser *parser, struct text name) {
    string_id id = profile_string(parser->profile, name);
    id_list *frames = &parser->frame_of_name;
    while (frames->count <= id)
        if (!vec_push(frames, 0))
            return 0;
    if (!frames->items[id])
        frames->items[id] = make_frame(parser->profile, name);
    return frames->items[id];
}

/* Forgets the prefixes of the previous line that `text` does not begin with. */
static void keep_shared_prefixes(struct stack_parser *parser, struct text text) {
    enum { STRIDE = 128 };
    const char *previous = parser->previous.data;
    size_t shared = 0, limit = MIN(text.size, parser->previous.size);
    while (shared + STRIDE <= limit && !memcmp(text.data + shared, previous + shared, STRIDE))
        shared += STRIDE;
    while (shared + 8 <= limit && load_le(text.data + shared, 8) == load_le(previous + shared, 8))
        shared += 8;
    while (shared < limit && text.data[shared] == previous[shared])
        shared++;
    while (parser->prefixes.count && vec_last(&parser->prefixes).size > shared)
        parser->prefixes.count--;
    parser->previous.size = shared;
    buffer_add(&parser->previous, text_after(text, shared));
}

struct error *folded_parse_stack(struct stack_parser *parser, struct text text, stack_id *stack) {
    keep_shared_prefixes(parser, text);
    TRY_ALLOC(!parser->previous.failed);
    struct stack_prefix known =
        parser->prefixes.count ? vec_last(&parser->prefixes) : (struct stack_prefix){0};
    while (known.size < text.size) {
        struct text rest = text_after(text, known.size), name = text_split(&rest, ';');
        frame_id frame = find_frame(parser, name);
        TRY_ALLOC(frame);
        known.stack = stack_push(&parser->profile->stacks, known.stack, frame);
        known.size += name.size + 1;
        if (known.size <= text.size)
            TRY_ALLOC(vec_push(&parser->prefixes, known));
    }
    *stack = known.stack;
    return NULL;
}

void stack_parser_free(struct stack_parser *parser) {
    buffer_free(&parser->previous);
    vec_free(&parser->prefixes);
    vec_free(&parser->frame_of_name);
}
