/* An exit from an empty stack shows that a frame was entered before the trace began, and so lies
 * beneath all of the thread's intervals so far. Stacks are first built without these early frames.
 * This file puts them on top of the early frames at the end. */
#include "replay_thread.h"

/* `base` is the stack of all the early frames; each is dropped once its exit is passed. */
static void graft_batches(struct replay_thread *thread, struct stack_copier *grafter, stack_id base,
                          size_t batch_count) {
    const struct early_frame *next = thread->early.items;
    uint64_t position = 0;
    for (struct batch *batch = thread->batches.items; batch_count--; batch++)
        for (size_t row = 0; row < batch->count; row++, position++) {
            for (; base && next->intervals == position; next++)
                base = grafter->to->nodes.items[base].parent;
            if (!base)
                return;
            batch->stacks[row] = stack_copy(grafter, batch->stacks[row], base);
        }
}

void replay_enter_early_frames(struct replay_thread *thread, struct stack_copier *grafter,
                               size_t later) {
    stack_id base = 0;
    thread->waiting.start = thread->first_time;
    for (size_t i = thread->early.count; i--;) {
        base = stack_push(grafter->to, base, thread->early.items[i].frame);
        add_interval(thread, (struct replay_interval){thread->first_time, 0, 0, base, true});
    }
    replay_flush(thread);
    if (!grafter->to->failed)
        graft_batches(thread, grafter, base, later);
}
