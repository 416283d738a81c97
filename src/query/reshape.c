/* The verbs that change stacks. Most append to the new forest without looking for duplicates,
 * since results merge equal stacks anyway. */
#include "view.h"

#include "profsh/symbols.h"

#define LOOK_AHEAD 16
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

static frame_id renamed_frame(struct profile *profile, frame_id id, string_id name,
                              bool keeps_module) {
    struct frame frame = profile->frames.items[id];
    struct function old = *frame_function(profile, id);
    frame.file = frame.file || frame.module ? frame.file : old.file;
    frame.function = profile_function(
        profile, (struct function){.name = name, .module = keeps_module ? old.module : 0});
    return profile_frame(profile, frame);
}

struct error *view_rename(struct view *view, const string_id *names, bool keeps_module,
                          struct view **result) {
    AUTO(rewrite_free) struct rewrite rewrite = {0};
    TRY(rewrite_begin(view, NULL, &rewrite));
    AUTO_FREE frame_id *renamed = mem_zeroed(view->profile->frames.count, sizeof *renamed);
    TRY_ALLOC(renamed);
    for (stack_id stack = 1; stack < rewrite.count; stack++) {
        struct stack_node node = rewrite.nodes[stack];
        frame_id *frame = &renamed[node.frame];
        if (!*frame)
            *frame = names[node.frame]
                         ? renamed_frame(view->profile, node.frame, names[node.frame], keeps_module)
                         : node.frame;
        rewrite.moved[stack] = stack_append(rewrite.stacks, node.parent, *frame);
    }
    TRY(profile_check(view->profile));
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

/* Folding goes through the forest depth first and keeps the folded stack as an array. A step
 * changes at most one slot of it and one function's position, and is undone on the way back. */
struct fold_slot {
    stack_id stack; /* in the new forest */
    function_id function;
};

struct fold_step {
    stack_id stack;
    function_id function;
    struct fold_slot old_slot;
    uint32_t old_position, length;
};

struct folder {
    struct rewrite *rewrite;
    stack_id *order;
    VEC(struct fold_step) steps; /* the first stands for the empty stack */
    VEC(struct fold_slot) path;
    function_id *functions; /* by frame */
    uint32_t *positions;    /* by function: where in `path` it was put last */
};

static void folder_free(struct folder *folder) {
    free(folder->order);
    vec_free(&folder->steps);
    vec_free(&folder->path);
    free(folder->functions);
    free(folder->positions);
}

static struct error *fold_enter(struct folder *folder, stack_id stack) {
    struct rewrite *rewrite = folder->rewrite;
    frame_id frame = rewrite->nodes[stack].frame;
    function_id function = folder->functions[frame];
    uint32_t length = vec_last(&folder->steps).length, *position = &folder->positions[function];
    if (length == folder->path.count)
        TRY_ALLOC(vec_push(&folder->path, (struct fold_slot){0}));
    struct fold_slot *path = folder->path.items;
    struct fold_step step = {stack, function, path[length], *position, 0};
    if (*position >= length || path[*position].function != function) {
        stack_id parent = length ? path[length - 1].stack : 0;
        path[length] = (struct fold_slot){stack_append(rewrite->stacks, parent, frame), function};
        *position = length;
    }
    step.length = *position + 1;
    rewrite->moved[stack] = path[*position].stack;
    TRY_ALLOC(vec_push(&folder->steps, step));
    return NULL;
}

static void fold_leave(struct folder *folder) {
    struct fold_step step = folder->steps.items[--folder->steps.count];
    folder->path.items[vec_last(&folder->steps).length] = step.old_slot;
    folder->positions[step.function] = step.old_position;
}

struct error *view_fold_recursion(struct view *view, struct view **result) {
    AUTO(rewrite_free) struct rewrite rewrite = {0};
    AUTO(folder_free) struct folder folder = {.rewrite = &rewrite};
    TRY(rewrite_begin(view, "fold_recursion", &rewrite));
    TRY_ALLOC(folder.order = mem_alloc(rewrite.count, sizeof *folder.order));
    memset(rewrite.moved, 0, rewrite.count * sizeof *rewrite.moved); /* lent as scratch */
    forest_order(rewrite.nodes, 1, (stack_id)rewrite.count, folder.order, rewrite.moved);
    TRY_ALLOC(folder.functions = frame_functions(view->profile));
    TRY_ALLOC(folder.positions = mem_zeroed(view->profile->functions.count, sizeof(uint32_t)));
    TRY_ALLOC(vec_push(&folder.steps, (struct fold_step){0}));
    const stack_id *order = folder.order;
    for (size_t position = 1; position < rewrite.count; position++) {
        __builtin_prefetch(&rewrite.nodes[order[MIN(position + LOOK_AHEAD, rewrite.count - 1)]]);
        while (vec_last(&folder.steps).stack != rewrite.nodes[order[position]].parent)
            fold_leave(&folder);
        TRY(fold_enter(&folder, order[position]));
    }
    return rewrite_end(&rewrite, false, result);
}
