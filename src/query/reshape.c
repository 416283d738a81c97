/* The verbs that change stacks. Most append to the new forest without looking for duplicates,
 * since results merge equal stacks anyway. */
#include "view.h"

#include "profsh/symbols.h"

#define GROWTH_LIMIT ((size_t)1 << 28)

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

struct error *view_rename(struct view *view, const frame_id *replacement, struct view **result) {
    AUTO(rewrite_free) struct rewrite rewrite = {0};
    TRY(rewrite_begin(view, NULL, &rewrite));
    for (stack_id stack = 1; stack < rewrite.count; stack++) {
        struct stack_node node = rewrite.nodes[stack];
        frame_id frame = replacement[node.frame] ? replacement[node.frame] : node.frame;
        rewrite.moved[stack] = stack_append(rewrite.stacks, node.parent, frame);
    }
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

/* Cutting to a depth slides a window down each stack. Dropping the window's outermost frame is
 * remembered for each new stack, as the failure links of a string search are. */
struct slider {
    struct stack_table *stacks;
    id_list tails; /* the stack without its outermost frame; STACK_DROPPED if not yet known */
    id_list pending;
};

static void slider_free(struct slider *slider) {
    vec_free(&slider->tails);
    vec_free(&slider->pending);
}

static struct error *find_tail(struct slider *slider, stack_id stack, stack_id *tail) {
    struct stack_table *stacks = slider->stacks;
    if (stacks->nodes.count > GROWTH_LIMIT)
        return error_new("depth: the cut stacks are past the limit of %zu frames", GROWTH_LIMIT);
    while (slider->tails.count < stacks->nodes.count) {
        bool is_outermost = !stacks->nodes.items[slider->tails.count].parent;
        TRY_ALLOC(vec_push(&slider->tails, is_outermost ? 0 : STACK_DROPPED));
    }
    for (; slider->tails.items[stack] == STACK_DROPPED; stack = stacks->nodes.items[stack].parent)
        TRY_ALLOC(vec_push(&slider->pending, stack));
    *tail = slider->tails.items[stack];
    while (slider->pending.count) {
        stack = slider->pending.items[--slider->pending.count];
        *tail = slider->tails.items[stack] =
            stack_push(stacks, *tail, stacks->nodes.items[stack].frame);
    }
    return NULL;
}

struct error *view_depth(struct view *view, uint32_t depth, struct view **result) {
    AUTO(rewrite_free) struct rewrite rewrite = {0};
    TRY(rewrite_begin(view, "depth", &rewrite));
    AUTO(slider_free) struct slider slider = {.stacks = rewrite.stacks};
    AUTO_FREE uint32_t *depths = stack_depths(view->stacks);
    TRY_ALLOC(depths);
    for (stack_id stack = 1; stack < rewrite.count; stack++) {
        stack_id parent = rewrite.moved[rewrite.nodes[stack].parent];
        if (depths[stack] > depth)
            TRY(find_tail(&slider, parent, &parent));
        rewrite.moved[stack] = stack_push(rewrite.stacks, parent, rewrite.nodes[stack].frame);
        TRY(context_poll(view->context));
    }
    return rewrite_end(&rewrite, false, result);
}

/* Folding walks the forest depth first and keeps the folded stack as an array. A step changes at
 * most one slot of it and one function's position, and is undone on the way back. */
struct fold_step {
    stack_id stack, old_slot;
    uint32_t old_position, length;
};

struct folder {
    struct rewrite *rewrite;
    VEC(struct fold_step) steps;
    id_list path;        /* path[i] is the new stack of i + 1 frames */
    uint32_t *positions; /* by function: where in `path` it was put last */
    stack_id *first_child, *next_sibling;
};

static void folder_free(struct folder *folder) {
    vec_free(&folder->steps);
    vec_free(&folder->path);
    free(folder->positions);
    free(folder->first_child);
    free(folder->next_sibling);
}

static struct error *fold_enter(struct folder *folder, stack_id stack) {
    struct rewrite *rewrite = folder->rewrite;
    const struct frame *frames = rewrite->result->profile->frames.items;
    frame_id frame = rewrite->nodes[stack].frame;
    uint32_t length = folder->steps.count ? vec_last(&folder->steps).length : 0;
    if (length == folder->path.count)
        TRY_ALLOC(vec_push(&folder->path, 0));
    stack_id *path = folder->path.items;
    uint32_t *position = &folder->positions[frames[frame].function];
    struct fold_step step = {stack, path[length], *position, 0};
    if (*position >= length ||
        frames[rewrite->stacks->nodes.items[path[*position]].frame].function !=
            frames[frame].function) {
        path[length] = stack_append(rewrite->stacks, length ? path[length - 1] : 0, frame);
        *position = length;
    }
    step.length = *position + 1;
    rewrite->moved[stack] = path[*position];
    TRY_ALLOC(vec_push(&folder->steps, step));
    return NULL;
}

/* Gives the next sibling of the stack that is left. */
static stack_id fold_leave(struct folder *folder, const struct view *view) {
    struct fold_step step = folder->steps.items[--folder->steps.count];
    folder->path.items[folder->steps.count ? vec_last(&folder->steps).length : 0] = step.old_slot;
    folder->positions[stack_function(view, step.stack)] = step.old_position;
    return folder->next_sibling[step.stack];
}

struct error *view_fold_recursion(struct view *view, struct view **result) {
    AUTO(rewrite_free) struct rewrite rewrite = {0};
    TRY(rewrite_begin(view, "fold_recursion", &rewrite));
    AUTO(folder_free)
    struct folder folder = {.rewrite = &rewrite,
                            .positions =
                                mem_zeroed(view->profile->functions.count, sizeof(uint32_t)),
                            .first_child = mem_zeroed(rewrite.count, sizeof(stack_id)),
                            .next_sibling = mem_alloc(rewrite.count, sizeof(stack_id))};
    TRY_ALLOC(folder.positions && folder.first_child && folder.next_sibling);
    for (stack_id stack = (stack_id)rewrite.count - 1; stack; stack--) {
        folder.next_sibling[stack] = folder.first_child[rewrite.nodes[stack].parent];
        folder.first_child[rewrite.nodes[stack].parent] = stack;
    }
    for (stack_id stack = folder.first_child[0]; stack;) {
        TRY(fold_enter(&folder, stack));
        for (stack = folder.first_child[stack]; !stack && folder.steps.count;)
            stack = fold_leave(&folder, view);
    }
    return rewrite_end(&rewrite, false, result);
}
