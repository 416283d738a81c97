/* One thread of a replay, as the files that replay, pack and graft its intervals share it. */
#ifndef PROFSH_MODEL_REPLAY_H
#define PROFSH_MODEL_REPLAY_H

#include "profsh/model.h"

enum { COLUMN_TIME, COLUMN_DURATION, COLUMN_TID, COLUMN_THREAD, COLUMN_CLOCKS };

/* Intervals that wait to be packed, by column. Each begins where the one before it ended. */
struct waiting {
    uint32_t *durations, *cpus, *stacks, *calls;
    size_t count, capacity;
    int64_t start;
};

struct open_frame {
    stack_id stack;
    frame_id frame;
};

struct early_frame {
    frame_id frame;
    uint64_t intervals; /* how many preceded its exit */
};

struct replay_thread {
    struct moment now;
    stack_id last_entered;
    bool started, just_entered;
    VEC(struct open_frame) open; /* above one that stands for the empty stack */
    struct waiting waiting;
    struct child_lists *children;
    struct profile *profile;
    struct replay_clocks clocks;
    /* How often each frame occurs among the `counted` outermost. Only a mismatched exit extends
     * it, so that many of those on a deep stack do not each search it. */
    size_t counted;
    struct int_map occurrences;
    VEC(struct early_frame) early; /* innermost first */
    batch_list batches;
    uint64_t packed;
    int64_t tid, first_time, first_cpu;
    string_id name;
};

static inline void require(struct replay_thread *thread, bool allocated) {
    if (UNLIKELY(!allocated))
        profile_fail(thread->profile, error_no_memory());
}

/* ---- replay_pack.c ---- */

/* Packs the waiting intervals into a batch. */
void replay_flush(struct replay_thread *thread);
/* Makes room for at least one more interval. */
bool replay_make_room(struct replay_thread *thread);
/* An interval that lasts past 32 bits is rare, and gets a batch to itself. */
void replay_add_long_interval(struct replay_thread *thread, uint64_t duration, uint64_t cpu,
                              stack_id stack, bool is_call);

static inline void add_interval(struct replay_thread *thread, uint64_t duration, uint64_t cpu,
                                stack_id stack, bool is_call) {
    struct waiting *waiting = &thread->waiting;
    if (UNLIKELY((duration | cpu) > UINT32_MAX)) {
        replay_add_long_interval(thread, duration, cpu, stack, is_call);
    } else if (LIKELY(waiting->count < waiting->capacity) || replay_make_room(thread)) {
        size_t row = waiting->count;
        waiting->durations[row] = (uint32_t)duration;
        waiting->cpus[row] = (uint32_t)cpu;
        waiting->stacks[row] = stack;
        waiting->calls[row] = is_call;
        waiting->count = row + ((duration | cpu | is_call) != 0);
    }
}

/* ---- replay_graft.c ---- */

/* Remembers, for each stack as first built, its copy beneath the base that was last asked for. */
struct grafter {
    struct stack_table *stacks;
    struct graft {
        stack_id base, copy;
    } * known;
    size_t count;
    id_list path;
};

void grafter_free(struct grafter *grafter);
/* Appends an entry for each early frame, and puts those frames beneath the `later` batches. */
void replay_enter_early_frames(struct replay_thread *thread, struct grafter *grafter, size_t later);

#endif
