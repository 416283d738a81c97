/* depth: a window that slides down each stack. The table of functions needs only to know where a
 * function comes into the window and where it leaves; other results need the cut stacks. */
#include "../view.h"

#define GROWTH_LIMIT ((size_t)1 << 28)

struct error *view_depth(struct view *view, uint32_t depth, struct view **result) {
    TRY(view_settle(view));
    TRY(view_postpone(view, "depth", result));
    (*result)->pending.depth = depth;
    return NULL;
}

struct windowing {
    uint32_t depth;
    size_t function_count;
    const function_id *functions; /* by frame */
    struct window_keys *keys;
};

struct path_step {
    stack_id stack;
    function_id function;
    function_id pushed_out; /* of the window; 0 if there was room */
};

static struct error *key_window_part(void *shared, const struct forest_walk *walk) {
    const struct windowing *windowing = shared;
    AUTO(vec_free) VEC(struct path_step) path = {0}; /* the first stands for the empty stack */
    AUTO_FREE uint32_t *in_window = mem_zeroed(windowing->function_count, sizeof *in_window);
    TRY_ALLOC(in_window && vec_push(&path, (struct path_step){0}));
    in_window[0] = UINT32_MAX; /* so that its key is never the empty stack's */
    for (size_t position = 0; position < walk->count; position++) {
        stack_id stack = forest_walk_at(walk, position);
        for (; vec_last(&path).stack != walk->nodes[stack].parent; path.count--) {
            in_window[vec_last(&path).function]--;
            in_window[vec_last(&path).pushed_out]++;
        }
        function_id entering = windowing->functions[walk->nodes[stack].frame];
        function_id leaving = path.items[path.count - MIN(path.count, windowing->depth)].function;
        windowing->keys->leaving[stack] = leaving << 1 | (--in_window[leaving] != 0);
        windowing->keys->entering[stack] = entering << 1 | (in_window[entering]++ > 0);
        TRY_ALLOC(vec_push(&path, (struct path_step){stack, entering, leaving}));
    }
    return NULL;
}

struct error *window_keys_find(const struct view *view, struct window_keys *keys) {
    size_t count = view->stacks->nodes.count;
    AUTO_FREE function_id *functions = frame_functions(view->profile);
    TRY_ALLOC(functions && (keys->entering = mem_zeroed(count, sizeof *keys->entering)));
    TRY_ALLOC(keys->leaving = mem_alloc(count, sizeof *keys->leaving));
    struct windowing windowing = {view->pending.depth, view->profile->functions.count, functions,
                                  keys};
    return forest_walk_parts(view, keys->entering, key_window_part, &windowing);
}

void window_keys_free(struct window_keys *keys) {
    free(keys->entering);
    free(keys->leaving);
}

/* Dropping the window's outermost frame from a new stack leads to another stack, which is cached,
 * like a failure link in a string search. */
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
        return error_of_kind(ERROR_TOO_LARGE,
                             "depth: the cut stacks are past the limit of %zu frames",
                             GROWTH_LIMIT);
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

struct error *rewrite_to_depth(const struct view *view, struct rewrite *rewrite) {
    AUTO(slider_free) struct slider slider = {.stacks = rewrite->stacks};
    AUTO_FREE uint32_t *depths = stack_depths(view->stacks);
    TRY_ALLOC(depths);
    for (stack_id stack = 1; stack < rewrite->count; stack++) {
        stack_id parent = rewrite->moved[rewrite->nodes[stack].parent];
        if (depths[stack] > view->pending.depth)
            TRY(find_tail(&slider, parent, &parent));
        rewrite->moved[stack] = stack_push(rewrite->stacks, parent, rewrite->nodes[stack].frame);
        TRY(context_poll(view->context));
    }
    return NULL;
}
