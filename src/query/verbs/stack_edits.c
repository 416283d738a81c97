/* The verbs that change stacks in one forward pass. They append to the new forest without looking
 * for duplicates, since results merge equal stacks anyway. */
#include "../view.h"

#include "profsh/symbols.h"

static stack_id without_flag(stack_id moved) {
    return moved & ~LEAF_CHANGED;
}

struct error *view_focus(struct view *view, const uint8_t *frames, struct view **result) {
    AUTO(rewrite_free) struct rewrite rewrite = {0};
    TRY(rewrite_begin(view, "focus", &rewrite));
    stack_id *moved = rewrite.moved;
    moved[0] = STACK_DROPPED;
    for (stack_id stack = 1; stack < rewrite.count; stack++) {
        struct stack_node node = rewrite.nodes[stack];
        if (moved[node.parent] != STACK_DROPPED)
            moved[stack] = stack_append(rewrite.stacks, moved[node.parent], node.frame);
        else
            moved[stack] =
                frames[node.frame] ? stack_append(rewrite.stacks, 0, node.frame) : STACK_DROPPED;
    }
    return rewrite_end(&rewrite, false, result);
}

static struct error *remove_frames(struct view *view, const char *verb, const uint8_t *frames,
                                   struct view **result) {
    AUTO(rewrite_free) struct rewrite rewrite = {0};
    TRY(rewrite_begin(view, verb, &rewrite));
    for (stack_id stack = 1; stack < rewrite.count; stack++) {
        struct stack_node node = rewrite.nodes[stack];
        stack_id parent = without_flag(rewrite.moved[node.parent]);
        rewrite.moved[stack] = frames[node.frame]
                                   ? parent | LEAF_CHANGED
                                   : stack_append(rewrite.stacks, parent, node.frame);
    }
    rewrite.result->leaves_changed |= rewrite.stacks->nodes.count < rewrite.count;
    return rewrite_end(&rewrite, false, result);
}

struct error *view_hide(struct view *view, const uint8_t *frames, struct view **result) {
    return remove_frames(view, "hide", frames, result);
}

struct error *view_only(struct view *view, const uint8_t *frames, struct view **result) {
    size_t count = view->profile->frames.count;
    AUTO_FREE uint8_t *others = mem_alloc(count, 1);
    TRY_ALLOC(others);
    for (size_t frame = 0; frame < count; frame++)
        others[frame] = !frames[frame];
    return remove_frames(view, "only", others, result);
}

struct error *view_prune(struct view *view, const uint8_t *frames, struct view **result) {
    AUTO(rewrite_free) struct rewrite rewrite = {0};
    TRY(rewrite_begin(view, "prune", &rewrite));
    for (stack_id stack = 1; stack < rewrite.count; stack++) {
        struct stack_node node = rewrite.nodes[stack];
        stack_id parent = rewrite.moved[node.parent];
        bool is_cut = (parent & LEAF_CHANGED) || frames[rewrite.nodes[node.parent].frame];
        rewrite.moved[stack] =
            is_cut ? parent | LEAF_CHANGED : stack_append(rewrite.stacks, parent, node.frame);
    }
    rewrite.result->leaves_changed = true;
    return rewrite_end(&rewrite, false, result);
}

static frame_id renamed_frame(struct profile *profile, frame_id id, string_id name,
                              bool keeps_module) {
    struct frame frame = profile->frames.items[id];
    struct function old = *frame_function(profile, id);
    frame.file = frame.file || frame.module ? frame.file : old.file;
    frame.function = profile_function(
        profile, (struct function){.name = name, .module = keeps_module ? old.module : 0});
    return profile_frame(profile, frame);
}

struct renaming {
    const struct rewrite *rewrite;
    const struct forest_parts *parts;
    const frame_id *frames; /* the new one for each */
};

/* Each stack keeps its id. */
static struct error *rename_part(void *shared, size_t part) {
    const struct renaming *job = shared;
    const struct stack_node *nodes = job->rewrite->nodes;
    struct stack_node *renamed = job->rewrite->stacks->nodes.items;
    stack_id *moved = job->rewrite->moved, limit = job->parts->bounds[part + 1];
    for (stack_id stack = job->parts->bounds[part]; stack < limit; stack++) {
        renamed[stack] = (struct stack_node){nodes[stack].parent, job->frames[nodes[stack].frame]};
        moved[stack] = stack;
    }
    return NULL;
}

struct error *view_rename(struct view *view, const string_id *names, bool keeps_module,
                          struct view **result) {
    AUTO(rewrite_free) struct rewrite rewrite = {0};
    TRY(rewrite_begin(view, NULL, &rewrite));
    size_t count = view->profile->frames.count;
    AUTO_FREE frame_id *frames = mem_alloc(count, sizeof *frames);
    AUTO_FREE uint8_t *used = mem_zeroed(count, 1);
    TRY_ALLOC(frames && used);
    view_mark_frames(view, used);
    for (frame_id frame = 0; frame < count; frame++)
        frames[frame] = used[frame] && names[frame]
                            ? renamed_frame(view->profile, frame, names[frame], keeps_module)
                            : frame;
    TRY(profile_check(view->profile));
    struct renaming job = {&rewrite, forest_parts(view), frames};
    TRY(workers_run(view->context, job.parts->count, rename_part, &job));
    rewrite.stacks->nodes.count = rewrite.count;
    rewrite.result->own.parts = *job.parts;
    return rewrite_end(&rewrite, false, result);
}

static struct error *expand_inlines(struct view *view, struct view **result) {
    AUTO(rewrite_free) struct rewrite rewrite = {0};
    AUTO(vec_free) id_list starts = {0}, chains = {0};
    TRY(rewrite_begin(view, NULL, &rewrite));
    TRY(symbols_expand_inlines(view->context, view->profile, &starts, &chains));
    for (stack_id stack = 1; stack < rewrite.count; stack++) {
        struct stack_node node = rewrite.nodes[stack];
        stack_id moved = rewrite.moved[node.parent];
        /* After an earlier expansion the chain is there already, one frame a node. */
        const struct frame *frame = &view->profile->frames.items[node.frame];
        if (view->inlines_expanded || frame->inlined)
            moved = stack_append(rewrite.stacks, moved, node.frame);
        else
            for (uint32_t i = starts.items[node.frame]; i < starts.items[node.frame + 1]; i++)
                moved = stack_append(rewrite.stacks, moved, chains.items[i]);
        rewrite.moved[stack] = moved;
    }
    rewrite.result->inlines_expanded = true;
    return rewrite_end(&rewrite, false, result);
}

struct error *view_inlines(struct view *view, bool expand, struct view **result) {
    if (expand)
        return expand_inlines(view, result);
    const struct profile *profile = view->profile;
    AUTO_FREE uint8_t *inlined = mem_zeroed(profile->frames.count, 1);
    TRY_ALLOC(inlined);
    for (size_t frame = 0; frame < profile->frames.count; frame++)
        inlined[frame] = profile->frames.items[frame].inlined;
    TRY(remove_frames(view, NULL, inlined, result));
    (*result)->inlines_expanded = false;
    return NULL;
}
