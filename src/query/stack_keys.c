#include "stack_keys.h"

struct error *stack_keys_init(struct stack_keys *keys, struct view *view,
                              struct stack_table *stacks) {
    TRY(view_settle(view));
    struct profile *profile = view->profile;
    size_t frame_count = profile->frames.count;
    keys->view = view;
    keys->stacks = stacks;
    AUTO_FREE uint8_t *used = mem_zeroed(frame_count, 1);
    TRY_ALLOC(used && stack_table_init(stacks));
    TRY_ALLOC(keys->frames = mem_zeroed(profile->functions.count, sizeof *keys->frames));
    TRY_ALLOC(keys->known = mem_zeroed(view->stacks->nodes.count, sizeof *keys->known));
    view_mark_frames(view, used);
    for (frame_id frame = 1; frame < frame_count; frame++) {
        frame_id *common = &keys->frames[profile->frames.items[frame].function];
        if (used[frame])
            *common = *common ? common_frame(profile, *common, frame) : frame;
    }
    return profile_check(profile);
}

struct error *stack_keys_read(struct stack_keys *keys, const struct scan *scan) {
    const struct view *view = keys->view;
    for (size_t row = 0; row < scan->batch->count; row++) {
        stack_id stack = scan->keep[row] ? view_stack(view, scan->batch->stacks[row]) : 0;
        for (; stack && !keys->known[stack]; stack = view->stacks->nodes.items[stack].parent)
            TRY_ALLOC(vec_push(&keys->pending, stack));
        stack_id key = keys->known[stack];
        while (keys->pending.count) {
            stack = keys->pending.items[--keys->pending.count];
            key = keys->known[stack] =
                stack_push(keys->stacks, key, keys->frames[stack_function(view, stack)]);
        }
        keys->values[row] = key;
    }
    TRY_ALLOC(!keys->stacks->failed);
    return NULL;
}

void stack_keys_free(struct stack_keys *keys) {
    free(keys->frames);
    free(keys->known);
    vec_free(&keys->pending);
}
