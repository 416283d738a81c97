/* Replays the entries and exits of a trace.
 *
 * Fills the kind "intervals": one event for the time from each record to its thread's next, with
 * the fields time, duration, tid and thread, a metric for each clock, and `calls`.
 *
 *  1. A clock that steps back is held at its highest value.
 *  2. An exit from an empty stack is of a frame that was entered at the thread's first record,
 *     beneath everything so far.
 *  3. An exit from a frame below the top pops through it; one that is on no stack is ignored.
 *  4. Frames that are still open end at their thread's last record. */
#ifndef PROFSH_REPLAY_H
#define PROFSH_REPLAY_H

#include "profsh/profile.h"

struct replay_clocks {
    const char *metric; /* the name of the clock that is also `time` */
    bool has_cpu;       /* a second clock, `cpu`, which is then the default metric */
    uint32_t scale;     /* ns in one unit of either */
};

struct moment {
    int64_t time, cpu;
};

/* What was wrong with a record, as a set of bits. */
enum { REPLAY_STEPPED_BACK = 1, REPLAY_MISMATCHED = 2 };

struct replay {
    struct profile *profile;
    struct kind *kind;
    struct replay_clocks clocks;
    VEC(struct replay_thread *) threads;
    struct int_map thread_numbers; /* 1 + the index, by tid */
    struct child_lists *children;
};

/* Consecutive records of one thread, by column. */
#define REPLAY_RUN_SIZE 256
struct replay_run {
    size_t count;
    int64_t times[REPLAY_RUN_SIZE], cpus[REPLAY_RUN_SIZE];
    frame_id frames[REPLAY_RUN_SIZE];
    uint8_t is_entry[REPLAY_RUN_SIZE]; /* 0 or 1 */
    uint8_t faults[REPLAY_RUN_SIZE];   /* set by replay_records */
};

struct replay replay_begin(struct profile *profile, struct replay_clocks clocks);
/* The thread with this id, made if need be; NULL after a failure. */
struct replay_thread *replay_thread(struct replay *replay, int64_t tid);
void replay_name_thread(struct replay_thread *thread, string_id name);
/* The thread's clocks as of its last record; zeros before the first. */
struct moment replay_now(const struct replay_thread *thread);
unsigned replay_enter(struct replay_thread *thread, struct moment when, frame_id frame);
/* Frame 0 stands for whichever is on top. */
unsigned replay_exit(struct replay_thread *thread, struct moment when, frame_id frame);
/* Like replay_enter and replay_exit for many records at once, which is faster. Returns the union of
 * their faults. */
unsigned replay_records(struct replay_thread *thread, struct replay_run *run);
/* Gives the events to the kind, threads in order of id, and frees the replay. */
void replay_end(struct replay *replay);
/* Frees without touching the profile, for AUTO. */
void replay_free(struct replay *replay);
/* Puts the threads back in order of id, after parts that replayed different threads were merged. */
MUST_USE struct error *replay_order_threads(struct profile *profile);

#endif
