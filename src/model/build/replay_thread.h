/* One thread of a replay, as the files that replay, pack and graft its intervals share it. */
#ifndef PROFSH_MODEL_BUILD_REPLAY_THREAD_H
#define PROFSH_MODEL_BUILD_REPLAY_THREAD_H

#include "profsh/child_lists.h"
#include "profsh/replay.h"

enum { INTERVAL_TIME, INTERVAL_DURATION, INTERVAL_TID, INTERVAL_THREAD, INTERVAL_CLOCKS };

/* Intervals that wait to be packed, by column. Each begins where the one before it ended. */
struct waiting {
    uint32_t *times; /* since `start`; one more than there are intervals */
    uint32_t *cpus, *stacks, *calls;
    size_t count, capacity;
    int64_t start;
};

struct replay_interval {
    int64_t end;
    uint64_t duration, cpu;
    stack_id stack;
    bool is_call;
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
/* Makes room for the interval. False after a failure, or if the interval has been dealt with. */
bool replay_make_room(struct replay_thread *thread, struct replay_interval interval);

static inline uint64_t since_start(const struct waiting *waiting, int64_t time) {
    return (uint64_t)time - (uint64_t)waiting->start;
}

static inline void add_interval(struct replay_thread *thread, struct replay_interval interval) {
    struct waiting *waiting = &thread->waiting;
    bool fits = (since_start(waiting, interval.end) | interval.cpu) <= UINT32_MAX;
    if (UNLIKELY(!fits || waiting->count == waiting->capacity) &&
        !replay_make_room(thread, interval))
        return;
    size_t row = waiting->count;
    waiting->times[row + 1] = (uint32_t)since_start(waiting, interval.end);
    waiting->cpus[row] = (uint32_t)interval.cpu;
    waiting->stacks[row] = interval.stack;
    waiting->calls[row] = interval.is_call;
    waiting->count = row + ((interval.duration | interval.cpu | interval.is_call) != 0);
}

/* ---- replay_series.c ---- */

/* Replays records from `first` on, for as long as they are ordinary, and returns their number. The
 * record before `first` must be the thread's latest, and `open` must have room for all. */
size_t replay_series(struct replay_thread *thread, const struct replay_run *run, size_t first);

/* ---- replay_graft.c ---- */

/* Appends an entry for each early frame, and puts those frames beneath the `later` batches. */
void replay_enter_early_frames(struct replay_thread *thread, struct stack_copier *grafter,
                               size_t later);

#endif
