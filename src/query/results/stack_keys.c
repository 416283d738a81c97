#include "stack_keys.h"

static frame_id frame_of_function(void *owner, frame_id frame) {
    const struct stack_keys *keys = owner;
    return keys->frames[keys->view->profile->frames.items[frame].function];
}

struct error *stack_keys_init(struct stack_keys *keys, struct view *view,
                              struct stack_table *stacks) {
    TRY(view_settle(view));
    struct profile *profile = view->profile;
    size_t frame_count = profile->frames.count;
    keys->view = view;
    keys->copier = (struct stack_copier){
        .from = view->stacks, .to = stacks, .copy_frame = frame_of_function, .owner = keys};
    AUTO_FREE uint8_t *used = mem_zeroed(frame_count, 1);
    TRY_ALLOC(used && stack_table_init(stacks));
    TRY_ALLOC(keys->frames = mem_zeroed(profile->functions.count, sizeof *keys->frames));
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
        keys->values[row] = stack_copy(&keys->copier, stack, 0);
    }
    TRY_ALLOC(!keys->copier.to->failed);
    return NULL;
}

void stack_keys_free(struct stack_keys *keys) {
    free(keys->frames);
    stack_copier_free(&keys->copier);
}
