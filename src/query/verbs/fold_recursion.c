/* fold_recursion. Each stack keeps its id, so workers can fold the parts of a forest side by side.
 *
 * A worker goes through its part depth first and keeps the folded stack as an array. A step changes
 * at most one slot of it and one function's position, and is undone on the way back. */
#include "../view.h"

struct folding {
    struct rewrite rewrite;
    function_id *functions; /* by frame */
    uint32_t *keys;
};

static void folding_free(struct folding *folding) {
    rewrite_free(&folding->rewrite);
    free(folding->functions);
    free(folding->keys);
}

struct fold_slot {
    stack_id stack;
    function_id function;
};

struct fold_step {
    stack_id stack;
    function_id function;
    struct fold_slot old_slot;
    uint32_t old_position, length;
};

struct folder {
    const struct folding *folding;
    VEC(struct fold_step) steps; /* the first stands for the empty stack */
    VEC(struct fold_slot) path;
    uint32_t *positions; /* by function: where in `path` it was put last */
};

static void folder_free(struct folder *folder) {
    vec_free(&folder->steps);
    vec_free(&folder->path);
    free(folder->positions);
}

/* When a stack folds into an earlier stack, its node becomes a copy of that stack's node. No event
 * refers to the copy. */
static struct error *fold_enter(struct folder *folder, stack_id stack) {
    const struct folding *folding = folder->folding;
    struct stack_node *folded = folding->rewrite.stacks->nodes.items;
    frame_id frame = folding->rewrite.nodes[stack].frame;
    function_id function = folding->functions[frame];
    uint32_t length = vec_last(&folder->steps).length, *position = &folder->positions[function];
    if (length == folder->path.count)
        TRY_ALLOC(vec_push(&folder->path, (struct fold_slot){0}));
    struct fold_slot *path = folder->path.items;
    struct fold_step step = {stack, function, path[length], *position, 0};
    if (*position >= length || path[*position].function != function) {
        folded[stack] = (struct stack_node){length ? path[length - 1].stack : 0, frame};
        path[length] = (struct fold_slot){stack, function};
        *position = length;
    } else {
        folded[stack] = folded[path[*position].stack];
    }
    step.length = *position + 1;
    folding->rewrite.moved[stack] = path[*position].stack;
    folding->keys[stack] = function << 1;
    TRY_ALLOC(vec_push(&folder->steps, step));
    return NULL;
}

static void fold_leave(struct folder *folder) {
    struct fold_step step = folder->steps.items[--folder->steps.count];
    folder->path.items[vec_last(&folder->steps).length] = step.old_slot;
    folder->positions[step.function] = step.old_position;
}

static struct error *fold_part(void *shared, const struct forest_walk *walk) {
    AUTO(folder_free) struct folder folder = {.folding = shared};
    size_t function_count = folder.folding->rewrite.result->profile->functions.count;
    TRY_ALLOC(folder.positions = mem_zeroed(function_count, sizeof *folder.positions));
    TRY_ALLOC(vec_push(&folder.steps, (struct fold_step){0}));
    for (size_t position = 0; position < walk->count; position++) {
        stack_id stack = forest_walk_at(walk, position);
        while (vec_last(&folder.steps).stack != walk->nodes[stack].parent)
            fold_leave(&folder);
        TRY(fold_enter(&folder, stack));
    }
    return NULL;
}

struct error *view_fold_recursion(struct view *view, struct view **result) {
    AUTO(folding_free) struct folding folding = {0};
    struct rewrite *rewrite = &folding.rewrite;
    TRY(rewrite_begin(view, "fold_recursion", rewrite));
    TRY_ALLOC(folding.functions = frame_functions(view->profile));
    TRY_ALLOC(folding.keys = mem_zeroed(rewrite->count, sizeof *folding.keys));
    TRY(forest_walk_parts(view, folding.keys, fold_part, &folding));
    rewrite->stacks->nodes.count = rewrite->count;
    /* Nothing recurs any more, so the new forest's keys are known. */
    rewrite->result->own.parts = *forest_parts(view);
    rewrite->result->own.keys = folding.keys;
    folding.keys = NULL;
    return rewrite_end(rewrite, false, result);
}
