/* An exit from an empty stack reveals a frame beneath all the thread's intervals so far. Stacks are
 * first built without such early frames, and grafted onto them here at the end. */
#include "replay.h"

void grafter_free(struct grafter *grafter) {
    free(grafter->known);
    vec_free(&grafter->path);
}

static stack_id graft(struct grafter *grafter, stack_id base, stack_id stack) {
    struct stack_table *stacks = grafter->stacks;
    for (; stack && grafter->known[stack].base != base; stack = stacks->nodes.items[stack].parent)
        stacks->failed |= !vec_push(&grafter->path, stack);
    stack_id copy = stack ? grafter->known[stack].copy : base;
    while (grafter->path.count) {
        stack = grafter->path.items[--grafter->path.count];
        copy = stack_push(stacks, copy, stacks->nodes.items[stack].frame);
        grafter->known[stack] = (struct graft){base, copy};
    }
    return copy;
}

/* `base` is the stack of all the early frames; each is dropped once its exit is passed. */
static void graft_batches(struct replay_thread *thread, struct grafter *grafter, stack_id base,
                          size_t batch_count) {
    const struct early_frame *next = thread->early.items;
    uint64_t position = 0;
    for (struct batch *batch = thread->batches.items; batch_count--; batch++)
        for (size_t row = 0; row < batch->count; row++, position++) {
            for (; base && next->intervals == position; next++)
                base = grafter->stacks->nodes.items[base].parent;
            if (!base)
                return;
            batch->stacks[row] = graft(grafter, base, batch->stacks[row]);
        }
}

void replay_enter_early_frames(struct replay_thread *thread, struct grafter *grafter,
                               size_t later) {
    stack_id base = 0;
    thread->waiting.start = thread->first_time;
    for (size_t i = thread->early.count; i--;) {
        base = stack_push(grafter->stacks, base, thread->early.items[i].frame);
        add_interval(thread, (struct replay_interval){thread->first_time, 0, 0, base, true});
    }
    replay_flush(thread);
    if (!grafter->known)
        grafter->known = mem_zeroed(grafter->count, sizeof *grafter->known);
    require(thread, grafter->known);
    if (grafter->known && !grafter->stacks->failed)
        graft_batches(thread, grafter, base, later);
}
