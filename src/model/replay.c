/* Turns entries and exits into intervals, by the rules in model.h.
 *
 * An interval is written when the record that ends it arrives. An exit from an empty stack reveals
 * a frame beneath all the thread's intervals so far, so stacks are first built without such frames
 * and grafted onto them at the end. */
#include "profsh/model.h"

#define KIND_NAME "intervals"
#define FIRST_CAPACITY 16 /* a trace may have thousands of threads with a few records each */
#define LISTED_CHILDREN 8

enum { COLUMN_TIME, COLUMN_DURATION, COLUMN_TID, COLUMN_THREAD, COLUMN_CLOCKS };

/* Intervals that wait to be packed, by column. Each begins where the one before it ended. */
struct waiting {
    uint32_t *durations, *cpus, *stacks, *calls;
    size_t count, capacity;
    int64_t start;
};

/* The first few children of each stack form a list. They were mostly made at about the same time
 * and so lie close together, while each probe of the table's own index misses the cache. */
struct child_link {
    stack_id first_child, next_sibling;
};
struct child_lists {
    VEC(struct child_link) links; /* by stack */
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

/* ---- Packing ---- */

VECTORIZED static bool pack_narrowly(struct arena *arena, const uint32_t *restrict values,
                                     size_t count, uint32_t scale, struct column *column) {
    uint32_t bits = 0;
    for (size_t row = 0; row < count; row++)
        bits |= values[row];
    uint8_t width = bits > UINT16_MAX ? 4 : 1 + (bits > UINT8_MAX);
    void *restrict data = arena_alloc(arena, count * width);
    if (!data)
        return false;
    if (width == 1)
        for (size_t row = 0; row < count; row++)
            ((uint8_t *)data)[row] = (uint8_t)values[row];
    else if (width == 2)
        for (size_t row = 0; row < count; row++)
            ((uint16_t *)data)[row] = (uint16_t)values[row];
    else
        memcpy(data, values, count * sizeof *values);
    *column = (struct column){data, 0, scale, width};
    return true;
}

static int64_t scaled(const struct replay_thread *thread, uint64_t time) {
    return (int64_t)(time * thread->clocks.scale); /* check_clocks rejects an overflow */
}

static bool pack_times(struct replay_thread *thread, struct column *column) {
    struct waiting *waiting = &thread->waiting;
    struct arena *arena = &thread->profile->arena;
    uint64_t start = (uint64_t)waiting->start, span = 0;
    uint32_t narrow[BATCH_SIZE];
    for (size_t row = 0; row < waiting->count; span += waiting->durations[row++])
        narrow[row] = (uint32_t)span;
    waiting->start = (int64_t)(start + span);
    if (span <= UINT32_MAX) {
        bool packed = pack_narrowly(arena, narrow, waiting->count, thread->clocks.scale, column);
        column->base = scaled(thread, start);
        return packed;
    }
    int64_t wide[BATCH_SIZE];
    for (size_t row = 0; row < waiting->count; start += waiting->durations[row++])
        wide[row] = (int64_t)start;
    return column_pack(arena, wide, 1, waiting->count, thread->clocks.scale, column);
}

/* A batch of the thread whose clocks and calls are still to be filled in, or NULL. */
static struct batch *add_batch(struct replay_thread *thread, const stack_id *stacks, size_t count) {
    struct arena *arena = &thread->profile->arena;
    size_t width = COLUMN_CLOCKS + 2 + thread->clocks.has_cpu;
    struct batch batch = {.count = (uint32_t)count,
                          .stacks = arena_alloc(arena, count * sizeof *stacks),
                          .columns = arena_alloc(arena, width * sizeof *batch.columns),
                          .column_count = width};
    if (!batch.stacks || !batch.columns || !vec_push(&thread->batches, batch))
        return NULL;
    memcpy(batch.stacks, stacks, count * sizeof *stacks);
    memset(batch.columns, 0, width * sizeof *batch.columns);
    batch.columns[COLUMN_TID].base = thread->tid;
    thread->packed += count;
    return &vec_last(&thread->batches);
}

static bool pack_waiting(struct replay_thread *thread) {
    const struct waiting *waiting = &thread->waiting;
    struct arena *arena = &thread->profile->arena;
    size_t count = waiting->count;
    uint32_t scale = thread->clocks.scale;
    struct batch *batch = add_batch(thread, waiting->stacks, count);
    if (!batch)
        return false;
    struct column *columns = batch->columns, *calls = &columns[batch->column_count - 1];
    bool packed =
        pack_times(thread, &columns[COLUMN_TIME]) &&
        pack_narrowly(arena, waiting->durations, count, scale, &columns[COLUMN_DURATION]) &&
        pack_narrowly(arena, waiting->calls, count, 1, calls) &&
        (!thread->clocks.has_cpu ||
         pack_narrowly(arena, waiting->cpus, count, scale, &columns[COLUMN_CLOCKS]));
    calls[-1] = columns[COLUMN_DURATION];
    return packed;
}

static void flush(struct replay_thread *thread) {
    require(thread, !thread->waiting.count || pack_waiting(thread));
    thread->waiting.count = 0;
}

/* Makes room for at least one more interval. */
static bool make_room(struct replay_thread *thread) {
    struct waiting *waiting = &thread->waiting;
    if (waiting->count == BATCH_SIZE)
        flush(thread);
    if (waiting->count < waiting->capacity)
        return true;
    size_t capacity = MAX(waiting->capacity * 4, FIRST_CAPACITY);
    uint32_t *block = mem_alloc(4 * capacity, sizeof *block);
    require(thread, block);
    if (!block)
        return false;
    for (size_t column = 0; waiting->count && column < 4; column++)
        memcpy(block + column * capacity, waiting->durations + column * waiting->capacity,
               waiting->count * sizeof *block);
    free(waiting->durations);
    *waiting = (struct waiting){
        block,          block + capacity, block + 2 * capacity, block + 3 * capacity,
        waiting->count, capacity,         waiting->start};
    return true;
}

/* An interval that lasts past 32 bits is rare, and gets a batch to itself. */
static void add_long_interval(struct replay_thread *thread, uint64_t duration, uint64_t cpu,
                              stack_id stack, bool is_call) {
    flush(thread);
    struct batch *batch = add_batch(thread, &stack, 1);
    require(thread, batch);
    if (!batch)
        return;
    struct column *columns = batch->columns, *calls = &columns[batch->column_count - 1];
    columns[COLUMN_TIME].base = scaled(thread, (uint64_t)thread->waiting.start);
    columns[COLUMN_CLOCKS].base = scaled(thread, cpu); /* overwritten without a CPU clock */
    columns[COLUMN_DURATION].base = calls[-1].base = scaled(thread, duration);
    calls->base = is_call;
    thread->waiting.start = (int64_t)((uint64_t)thread->waiting.start + duration);
}

static inline void add_interval(struct replay_thread *thread, uint64_t duration, uint64_t cpu,
                                stack_id stack, bool is_call) {
    struct waiting *waiting = &thread->waiting;
    if (UNLIKELY((duration | cpu) > UINT32_MAX)) {
        add_long_interval(thread, duration, cpu, stack, is_call);
    } else if (LIKELY(waiting->count < waiting->capacity) || make_room(thread)) {
        size_t row = waiting->count;
        waiting->durations[row] = (uint32_t)duration;
        waiting->cpus[row] = (uint32_t)cpu;
        waiting->stacks[row] = stack;
        waiting->calls[row] = is_call;
        waiting->count = row + ((duration | cpu | is_call) != 0);
    }
}

/* ---- Stacks ---- */

static bool link_all_stacks(struct child_lists *lists, size_t count) {
    if (!vec_reserve(&lists->links, count))
        return false;
    while (lists->links.count < count)
        lists->links.items[lists->links.count++] = (struct child_link){0};
    return true;
}

static stack_id find_child(struct replay_thread *thread, stack_id parent, frame_id frame) {
    struct stack_table *stacks = &thread->profile->stacks;
    if (UNLIKELY(!link_all_stacks(thread->children, stacks->nodes.count))) {
        stacks->failed = true;
        return 0;
    }
    struct child_link *links = thread->children->links.items;
    stack_id *slot = &links[parent].first_child;
    for (int listed = 0; listed < LISTED_CHILDREN; listed++) {
        if (!*slot)
            return *slot = stack_append(stacks, parent, frame);
        if (stacks->nodes.items[*slot].frame == frame)
            return *slot;
        slot = &links[*slot].next_sibling;
    }
    return stack_find_branch(stacks, parent, frame);
}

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
    add_interval(thread, (uint64_t)when.time - (uint64_t)then.time,
                 (uint64_t)when.cpu - (uint64_t)then.cpu, vec_last(&thread->open).stack,
                 thread->just_entered);
    return faults;
}

static inline void enter(struct replay_thread *thread, frame_id frame) {
    /* A program repeats itself, so stacks tend to recur in the order in which they were made. */
    stack_id top = vec_last(&thread->open).stack, stack = thread->last_entered + 1;
    if (!stack_is(&thread->profile->stacks, stack, top, frame))
        stack = find_child(thread, top, frame);
    /* If the guess at a later entry fails, the search for it starts here. */
    __builtin_prefetch(thread->children->links.items + stack);
    thread->open.items[thread->open.count++] = (struct open_frame){stack, frame};
    thread->last_entered = stack;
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

unsigned replay_records(struct replay_thread *thread, struct replay_record *records, size_t count) {
    bool has_room = vec_reserve(&thread->open, thread->open.count + count + 1);
    require(thread, has_room);
    if (!has_room || !count)
        return 0;
    if (!thread->started) {
        thread->started = true;
        thread->open.items[thread->open.count++] = (struct open_frame){0};
        thread->now = records->when;
        thread->waiting.start = thread->first_time = records->when.time;
        thread->first_cpu = records->when.cpu;
    }
    unsigned all_faults = 0;
    for (struct replay_record *record = records; record < records + count; record++) {
        unsigned faults = advance(thread, record->when);
        thread->just_entered = record->is_entry;
        if (record->is_entry)
            enter(thread, record->frame);
        else
            faults |= leave(thread, record->frame);
        record->faults = (uint8_t)faults;
        all_faults |= faults;
    }
    return all_faults;
}

unsigned replay_enter(struct replay_thread *thread, struct moment when, frame_id frame) {
    return replay_records(thread, &(struct replay_record){when, frame, true, 0}, 1);
}

unsigned replay_exit(struct replay_thread *thread, struct moment when, frame_id frame) {
    return replay_records(thread, &(struct replay_record){when, frame, false, 0}, 1);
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
    thread->waiting.start = thread->first_time;
    for (size_t i = thread->early.count; i--;) {
        base = stack_push(grafter->stacks, base, thread->early.items[i].frame);
        add_interval(thread, 0, 0, base, true);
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
    if (thread->started)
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
        free((*thread)->waiting.durations);
        vec_free(&(*thread)->early);
        vec_free(&(*thread)->batches);
        int_map_free(&(*thread)->occurrences);
        free(*thread);
    }
    if (replay->children)
        vec_free(&replay->children->links);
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
