/* Turns entries and exits into intervals, by the rules in replay.h. An interval is written when the
 * record that ends it arrives. */
#include "replay_thread.h"

#define KIND_NAME "intervals"
#define SHORTEST_SERIES 8
#define MOST_SERIES_IN_A_RUN 4

struct replay replay_begin(struct profile *profile, struct replay_clocks clocks) {
    struct column_spec columns[INTERVAL_CLOCKS + 3] = {COLUMN_TIME, COLUMN_DURATION, COLUMN_TID,
                                                       COLUMN_THREAD};
    size_t count = INTERVAL_CLOCKS;
    if (clocks.has_cpu)
        columns[count++] = (struct column_spec)COLUMN_CPU;
    columns[count++] = (struct column_spec)METRIC(clocks.metric, UNIT_NS);
    columns[count++] = (struct column_spec)COLUMN_CALLS;
    struct kind *kind = profile_kind(profile, KIND_NAME, columns, count);
    if (kind && kind->columns.count != count) {
        profile_fail(profile, error_new("a clock cannot be named '%s'", clocks.metric));
        kind = NULL;
    }
    if (kind)
        kind->intervals = kind->entries = kind->counts_calls = true;
    return (struct replay){.profile = profile, .kind = kind, .clocks = clocks};
}

struct replay_thread *replay_thread(struct replay *replay, int64_t tid) {
    uint64_t number = int_map_get(&replay->thread_numbers, (uint64_t)tid);
    if (number)
        return replay->threads.items[number - 1];
    if (!replay->children)
        replay->children = mem_zeroed(1, sizeof *replay->children);
    struct replay_thread *thread = replay->kind ? mem_zeroed(1, sizeof *thread) : NULL;
    if (!thread || !replay->children || !vec_reserve(&replay->threads, replay->threads.count + 1) ||
        !int_map_put(&replay->thread_numbers, (uint64_t)tid, replay->threads.count + 1)) {
        free(thread);
        profile_fail(replay->profile, error_no_memory());
        return NULL;
    }
    thread->profile = replay->profile;
    thread->clocks = replay->clocks;
    thread->children = replay->children;
    thread->tid = tid;
    return replay->threads.items[replay->threads.count++] = thread;
}

void replay_name_thread(struct replay_thread *thread, string_id name) {
    thread->name = name;
}

struct moment replay_now(const struct replay_thread *thread) {
    return thread->now;
}

/* ---- Stacks ---- */

static void count_frame(struct replay_thread *thread, frame_id frame, int change) {
    uint64_t count = int_map_take(&thread->occurrences, frame) + (uint64_t)change;
    require(thread, !count || int_map_put(&thread->occurrences, frame, count));
}

static inline frame_id pop(struct replay_thread *thread) {
    frame_id frame = thread->open.items[--thread->open.count].frame;
    if (UNLIKELY(thread->counted > thread->open.count)) {
        thread->counted--;
        count_frame(thread, frame, -1);
    }
    return frame;
}

static void pop_through(struct replay_thread *thread, frame_id frame) {
    while (thread->counted < thread->open.count)
        count_frame(thread, thread->open.items[thread->counted++].frame, 1);
    if (int_map_get(&thread->occurrences, frame))
        while (thread->open.count > 1 && pop(thread) != frame)
            continue;
}

static void add_early_frame(struct replay_thread *thread, frame_id frame) {
    struct early_frame early = {frame ? frame : profile_named_frame(thread->profile, TEXT("")),
                                thread->packed + thread->waiting.count};
    require(thread, vec_push(&thread->early, early));
}

/* ---- Records ---- */

/* Ends the interval that the thread's previous record began. */
static inline unsigned advance(struct replay_thread *thread, struct moment when) {
    struct moment then = thread->now;
    unsigned faults = 0;
    if (UNLIKELY(when.time < then.time || when.cpu < then.cpu)) {
        faults = REPLAY_STEPPED_BACK;
        when = (struct moment){MAX(when.time, then.time), MAX(when.cpu, then.cpu)};
    }
    thread->now = when;
    add_interval(thread,
                 (struct replay_interval){when.time, (uint64_t)when.time - (uint64_t)then.time,
                                          (uint64_t)when.cpu - (uint64_t)then.cpu,
                                          vec_last(&thread->open).stack, thread->just_entered});
    return faults;
}

static inline void enter(struct replay_thread *thread, frame_id frame) {
    stack_id stack = child_lists_push(thread->children, &thread->profile->stacks,
                                      vec_last(&thread->open).stack, frame);
    thread->open.items[thread->open.count++] = (struct open_frame){stack, frame};
}

static inline unsigned leave(struct replay_thread *thread, frame_id frame) {
    if (UNLIKELY(thread->open.count == 1)) {
        add_early_frame(thread, frame);
    } else if (LIKELY(vec_last(&thread->open).frame == frame || !frame)) {
        pop(thread);
    } else {
        pop_through(thread, frame);
        return REPLAY_MISMATCHED;
    }
    return 0;
}

/* Makes room for `count` entries, and starts the thread's clocks if this is its first record. */
static bool prepare(struct replay_thread *thread, struct moment when, size_t count) {
    bool has_room = vec_reserve(&thread->open, thread->open.count + count + 1);
    require(thread, has_room);
    if (has_room && !thread->started) {
        thread->started = true;
        thread->open.items[thread->open.count++] = (struct open_frame){0};
        thread->now = when;
        thread->waiting.start = thread->first_time = when.time;
        thread->first_cpu = when.cpu;
    }
    return has_room;
}

static unsigned replay_record(struct replay_thread *thread, struct moment when, frame_id frame,
                              bool is_entry) {
    unsigned faults = advance(thread, when);
    thread->just_entered = is_entry;
    if (!is_entry)
        return faults | leave(thread, frame);
    enter(thread, frame);
    return faults;
}

unsigned replay_enter(struct replay_thread *thread, struct moment when, frame_id frame) {
    return prepare(thread, when, 1) ? replay_record(thread, when, frame, true) : 0;
}

unsigned replay_exit(struct replay_thread *thread, struct moment when, frame_id frame) {
    return prepare(thread, when, 1) ? replay_record(thread, when, frame, false) : 0;
}

unsigned replay_records(struct replay_thread *thread, struct replay_run *run) {
    if (!run->count || !prepare(thread, (struct moment){run->times[0], run->cpus[0]}, run->count))
        return 0;
    memset(run->faults, 0, run->count);
    unsigned all_faults = 0;
    /* Each attempt at a series reads all that is left, so a run full of faults gets only a few. */
    int attempts = MOST_SERIES_IN_A_RUN;
    for (size_t i = 0; i < run->count;) {
        struct moment when = {run->times[i], run->cpus[i]};
        run->faults[i] = (uint8_t)replay_record(thread, when, run->frames[i], run->is_entry[i]);
        all_faults |= run->faults[i++];
        if (run->count - i >= SHORTEST_SERIES && attempts-- > 0)
            i += replay_series(thread, run, i);
    }
    return all_faults;
}

/* ---- Ending ---- */

static bool fits(int64_t first, int64_t last, uint32_t scale) {
    int64_t limit = INT64_MAX / scale, span;
    return first >= -limit && last <= limit && !__builtin_sub_overflow(last, first, &span) &&
           span <= limit;
}

static void check_clocks(struct replay_thread *thread) {
    if (!fits(thread->first_time, thread->now.time, thread->clocks.scale) ||
        !fits(thread->first_cpu, thread->now.cpu, thread->clocks.scale))
        profile_fail(thread->profile, error_new("the times of a thread overflow 64 bits"));
}

static void end_thread(struct replay_thread *thread, struct stack_copier *grafter,
                       struct kind *kind) {
    if (thread->started)
        advance(thread, thread->now);
    replay_flush(thread);
    check_clocks(thread);
    size_t later = thread->batches.count;
    if (thread->early.count)
        replay_enter_early_frames(thread, grafter, later);
    for (size_t i = 0; i < thread->batches.count; i++) {
        struct batch batch = thread->batches.items[(later + i) % thread->batches.count];
        batch.columns[INTERVAL_THREAD] = (struct column){.base = thread->name};
        require(thread, vec_push(&kind->batches, batch));
    }
}

void replay_end(struct replay *replay) {
    struct profile *profile = replay->profile;
    AUTO(stack_copier_free)
    struct stack_copier grafter = {.from = &profile->stacks, .to = &profile->stacks};
    VEC_EACH (thread, &replay->threads)
        end_thread(*thread, &grafter, replay->kind);
    replay_free(replay);
    struct error *error = replay_order_threads(profile);
    if (error)
        profile_fail(profile, error);
}

void replay_free(struct replay *replay) {
    VEC_EACH (thread, &replay->threads) {
        vec_free(&(*thread)->open);
        free((*thread)->waiting.times);
        vec_free(&(*thread)->early);
        vec_free(&(*thread)->batches);
        int_map_free(&(*thread)->occurrences);
        free(*thread);
    }
    if (replay->children)
        child_lists_free(replay->children);
    free(replay->children);
    replay->children = NULL;
    vec_free(&replay->threads);
    int_map_free(&replay->thread_numbers);
}

struct numbered_batch {
    struct batch batch;
    size_t position;
};

static int compare_by_thread(const void *left, const void *right) {
    const struct numbered_batch *a = left, *b = right;
    int order = COMPARE(a->batch.columns[INTERVAL_TID].base, b->batch.columns[INTERVAL_TID].base);
    return order ? order : COMPARE(a->position, b->position);
}

struct error *replay_order_threads(struct profile *profile) {
    struct kind *kind = profile_kind(profile, KIND_NAME, NULL, 0);
    if (!kind)
        return profile_check(profile);
    size_t count = kind->batches.count;
    AUTO_FREE struct numbered_batch *order = mem_alloc(count, sizeof *order);
    TRY_ALLOC(order);
    for (size_t i = 0; i < count; i++)
        order[i] = (struct numbered_batch){kind->batches.items[i], i};
    qsort(order, count, sizeof *order, compare_by_thread);
    for (size_t i = 0; i < count; i++)
        kind->batches.items[i] = order[i].batch;
    return NULL;
}
