/* Turns entries and exits into intervals, by the rules in model.h.
 *
 * An interval is written when the record that ends it arrives. An exit from an empty stack reveals
 * a frame beneath all the thread's intervals so far, so stacks are first built without such frames
 * and grafted onto them at the end. */
#include "profsh/model.h"

#define KIND_NAME "intervals"
#define FIRST_CAPACITY 16 /* a trace may have thousands of threads with a few records each */

enum { COLUMN_TIME, COLUMN_DURATION, COLUMN_TID, COLUMN_THREAD, COLUMN_CLOCKS };

struct interval {
    int64_t time, duration, cpu;
    stack_id stack;
    uint32_t calls;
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
    stack_id top, last_entered;
    bool started, just_entered;
    VEC(struct open_frame) open;
    VEC(struct interval) waiting;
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

static void require(struct replay_thread *thread, bool allocated) {
    if (UNLIKELY(!allocated))
        profile_fail(thread->profile, error_no_memory());
}

struct replay replay_begin(struct profile *profile, struct replay_clocks clocks) {
    struct column_spec columns[COLUMN_CLOCKS + 3] = {
        FIELD("time", UNIT_NS), FIELD("duration", UNIT_NS), FIELD("tid", UNIT_NUMBER),
        FIELD("thread", UNIT_TEXT)};
    size_t count = COLUMN_CLOCKS;
    if (clocks.has_cpu)
        columns[count++] = (struct column_spec)METRIC("cpu", UNIT_NS);
    columns[count++] = (struct column_spec)METRIC(clocks.metric, UNIT_NS);
    columns[count++] = (struct column_spec)METRIC("calls", UNIT_COUNT);
    struct kind *kind = profile_kind(profile, KIND_NAME, columns, count);
    if (kind && kind->columns.count != count) {
        profile_fail(profile, error_new("a clock cannot be named '%s'", clocks.metric));
        kind = NULL;
    }
    if (kind)
        kind->intervals = kind->entries = true;
    return (struct replay){.profile = profile, .kind = kind, .clocks = clocks};
}

struct replay_thread *replay_thread(struct replay *replay, int64_t tid) {
    uint64_t number = int_map_get(&replay->thread_numbers, (uint64_t)tid);
    if (number)
        return replay->threads.items[number - 1];
    struct replay_thread *thread = replay->kind ? mem_zeroed(1, sizeof *thread) : NULL;
    if (!thread || !vec_reserve(&replay->threads, replay->threads.count + 1) ||
        !int_map_put(&replay->thread_numbers, (uint64_t)tid, replay->threads.count + 1)) {
        free(thread);
        profile_fail(replay->profile, error_no_memory());
        return NULL;
    }
    thread->profile = replay->profile;
    thread->clocks = replay->clocks;
    thread->tid = tid;
    return replay->threads.items[replay->threads.count++] = thread;
}

void replay_name_thread(struct replay_thread *thread, string_id name) {
    thread->name = name;
}

struct moment replay_now(const struct replay_thread *thread) {
    return thread->now;
}

/* ---- Packing ---- */

static bool pack_calls(struct arena *arena, const struct interval *rows, struct batch *batch) {
    uint8_t *calls = arena_alloc(arena, batch->count);
    if (!calls || !(batch->stacks = arena_alloc(arena, batch->count * sizeof *batch->stacks)))
        return false;
    stack_id *stacks = batch->stacks;
    for (size_t row = 0, count = batch->count; row < count; row++) {
        stacks[row] = rows[row].stack;
        calls[row] = (uint8_t)rows[row].calls;
    }
    batch->columns[batch->column_count - 1] = (struct column){calls, 0, 1, 1};
    return true;
}

static bool pack_waiting(struct replay_thread *thread) {
    const struct interval *rows = thread->waiting.items;
    struct arena *arena = &thread->profile->arena;
    size_t count = thread->waiting.count, stride = sizeof *rows / sizeof(int64_t);
    size_t width = COLUMN_CLOCKS + 2 + thread->clocks.has_cpu;
    uint32_t scale = thread->clocks.scale;
    struct column *columns = arena_alloc(arena, width * sizeof *columns);
    struct batch batch = {.count = (uint32_t)count, .columns = columns, .column_count = width};
    if (!columns || !pack_calls(arena, rows, &batch) ||
        !column_pack(arena, &rows->time, stride, count, scale, &columns[COLUMN_TIME]) ||
        !column_pack(arena, &rows->duration, stride, count, scale, &columns[COLUMN_DURATION]) ||
        (thread->clocks.has_cpu &&
         !column_pack(arena, &rows->cpu, stride, count, scale, &columns[COLUMN_CLOCKS])))
        return false;
    columns[COLUMN_TID] = (struct column){.base = thread->tid};
    columns[width - 2] = columns[COLUMN_DURATION];
    return vec_push(&thread->batches, batch);
}

static void flush(struct replay_thread *thread) {
    require(thread, !thread->waiting.count || pack_waiting(thread));
    thread->packed += thread->waiting.count;
    thread->waiting.count = 0;
}

static inline void add_interval(struct replay_thread *thread, struct interval interval) {
    if (UNLIKELY(thread->waiting.count == BATCH_SIZE))
        flush(thread);
    require(thread,
            vec_reserve(&thread->waiting, FIRST_CAPACITY) && vec_push(&thread->waiting, interval));
}

/* ---- Records ---- */

static inline int64_t elapsed(int64_t from, int64_t to) {
    return (int64_t)((uint64_t)to - (uint64_t)from); /* check_clocks rejects an overflow */
}

/* Ends the interval that the thread's previous record began. */
static inline unsigned advance(struct replay_thread *thread, struct moment when) {
    if (UNLIKELY(!thread->started)) {
        thread->started = true;
        thread->now = when;
        thread->first_time = when.time;
        thread->first_cpu = when.cpu;
    }
    struct moment then = thread->now;
    unsigned faults = when.time < then.time || when.cpu < then.cpu ? REPLAY_STEPPED_BACK : 0;
    when = thread->now = (struct moment){MAX(when.time, then.time), MAX(when.cpu, then.cpu)};
    struct interval interval = {then.time, elapsed(then.time, when.time),
                                elapsed(then.cpu, when.cpu), thread->top, thread->just_entered};
    if (interval.duration | interval.cpu | interval.calls)
        add_interval(thread, interval);
    return faults;
}

unsigned replay_enter(struct replay_thread *thread, struct moment when, frame_id frame) {
    unsigned faults = advance(thread, when);
    struct stack_table *stacks = &thread->profile->stacks;
    /* A program repeats itself, so stacks tend to recur in the order in which they were made. */
    stack_id stack = thread->last_entered + 1;
    if (!stack_is(stacks, stack, thread->top, frame))
        stack = stack_push(stacks, thread->top, frame);
    require(thread, vec_push(&thread->open, (struct open_frame){stack, frame}));
    thread->top = thread->last_entered = stack;
    thread->just_entered = true;
    return faults;
}

static void count_frame(struct replay_thread *thread, frame_id frame, int change) {
    uint64_t count = int_map_take(&thread->occurrences, frame) + (uint64_t)change;
    require(thread, !count || int_map_put(&thread->occurrences, frame, count));
}

static inline frame_id pop(struct replay_thread *thread) {
    frame_id frame = thread->open.items[--thread->open.count].frame;
    thread->top = thread->open.count ? vec_last(&thread->open).stack : 0;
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
        while (thread->open.count && pop(thread) != frame)
            continue;
}

static void add_early_frame(struct replay_thread *thread, frame_id frame) {
    struct early_frame early = {frame ? frame : profile_named_frame(thread->profile, TEXT("")),
                                thread->packed + thread->waiting.count};
    require(thread, vec_push(&thread->early, early));
}

unsigned replay_exit(struct replay_thread *thread, struct moment when, frame_id frame) {
    unsigned faults = advance(thread, when);
    thread->just_entered = false;
    if (UNLIKELY(!thread->open.count)) {
        add_early_frame(thread, frame);
    } else if (LIKELY(!frame || vec_last(&thread->open).frame == frame)) {
        pop(thread);
    } else {
        pop_through(thread, frame);
        faults |= REPLAY_MISMATCHED;
    }
    return faults;
}

/* ---- Grafting ---- */

/* Remembers, for each stack as first built, its copy beneath the base that was last asked for. */
struct grafter {
    struct stack_table *stacks;
    struct graft {
        stack_id base, copy;
    } * known;
    size_t count;
    id_list path;
};

static void grafter_free(struct grafter *grafter) {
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

/* Appends an entry for each early frame, and puts those frames beneath the `later` batches. */
static void enter_early_frames(struct replay_thread *thread, struct grafter *grafter,
                               size_t later) {
    stack_id base = 0;
    for (size_t i = thread->early.count; i--;) {
        base = stack_push(grafter->stacks, base, thread->early.items[i].frame);
        add_interval(thread, (struct interval){thread->first_time, 0, 0, base, 1});
    }
    flush(thread);
    if (!grafter->known)
        grafter->known = mem_zeroed(grafter->count, sizeof *grafter->known);
    require(thread, grafter->known);
    if (grafter->known && !grafter->stacks->failed)
        graft_batches(thread, grafter, base, later);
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

static void end_thread(struct replay_thread *thread, struct grafter *grafter, struct kind *kind) {
    advance(thread, thread->now);
    flush(thread);
    check_clocks(thread);
    size_t later = thread->batches.count;
    if (thread->early.count)
        enter_early_frames(thread, grafter, later);
    for (size_t i = 0; i < thread->batches.count; i++) {
        struct batch batch = thread->batches.items[(later + i) % thread->batches.count];
        batch.columns[COLUMN_THREAD] = (struct column){.base = thread->name};
        require(thread, vec_push(&kind->batches, batch));
    }
}

void replay_end(struct replay *replay) {
    struct profile *profile = replay->profile;
    AUTO(grafter_free)
    struct grafter grafter = {.stacks = &profile->stacks, .count = profile->stacks.nodes.count};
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
        vec_free(&(*thread)->waiting);
        vec_free(&(*thread)->early);
        vec_free(&(*thread)->batches);
        int_map_free(&(*thread)->occurrences);
        free(*thread);
    }
    vec_free(&replay->threads);
    int_map_free(&replay->thread_numbers);
}

struct numbered_batch {
    struct batch batch;
    size_t position;
};

static int compare_by_thread(const void *left, const void *right) {
    const struct numbered_batch *a = left, *b = right;
    int order = COMPARE(a->batch.columns[COLUMN_TID].base, b->batch.columns[COLUMN_TID].base);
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
