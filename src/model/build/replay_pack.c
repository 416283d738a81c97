/* Packs a thread's intervals into batches, each column as narrow as its values allow. */
#include "replay_thread.h"

#define FIRST_CAPACITY 16 /* a trace may have thousands of threads with a few records each */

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
    *column = (struct column){data, 0, scale, width, false};
    return true;
}

static int64_t scaled(const struct replay_thread *thread, uint64_t time) {
    return (int64_t)(time * thread->clocks.scale); /* check_clocks rejects an overflow */
}

static bool pack_times(struct replay_thread *thread, struct column *times,
                       struct column *durations) {
    struct waiting *waiting = &thread->waiting;
    struct arena *arena = &thread->profile->arena;
    uint32_t *data = arena_alloc(arena, (waiting->count + 1) * sizeof *data);
    if (!data)
        return false;
    memcpy(data, waiting->times, (waiting->count + 1) * sizeof *data);
    uint64_t start = (uint64_t)waiting->start;
    *times = (struct column){data, scaled(thread, start), thread->clocks.scale, 4, false};
    *durations = (struct column){data, 0, thread->clocks.scale, 4, true};
    waiting->start = (int64_t)(start + data[waiting->count]);
    return true;
}

/* A batch of the thread whose clocks and calls are still to be filled in, or NULL. */
static struct batch *add_batch(struct replay_thread *thread, const stack_id *stacks, size_t count) {
    struct arena *arena = &thread->profile->arena;
    size_t width = INTERVAL_CLOCKS + 2 + thread->clocks.has_cpu;
    struct batch batch = {.count = (uint32_t)count,
                          .stacks = arena_alloc(arena, count * sizeof *stacks),
                          .columns = arena_alloc(arena, width * sizeof *batch.columns),
                          .column_count = width};
    if (!batch.stacks || !batch.columns || !vec_push(&thread->batches, batch))
        return NULL;
    memcpy(batch.stacks, stacks, count * sizeof *stacks);
    memset(batch.columns, 0, width * sizeof *batch.columns);
    batch.columns[INTERVAL_TID].base = thread->tid;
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
    bool packed = pack_times(thread, &columns[INTERVAL_TIME], &columns[INTERVAL_DURATION]) &&
                  pack_narrowly(arena, waiting->calls, count, 1, calls) &&
                  (!thread->clocks.has_cpu ||
                   pack_narrowly(arena, waiting->cpus, count, scale, &columns[INTERVAL_CLOCKS]));
    calls[-1] = columns[INTERVAL_DURATION];
    return packed;
}

void replay_flush(struct replay_thread *thread) {
    require(thread, !thread->waiting.count || pack_waiting(thread));
    thread->waiting.count = 0;
}

static bool grow(struct replay_thread *thread) {
    struct waiting *waiting = &thread->waiting;
    size_t capacity = MAX(waiting->capacity * 4, FIRST_CAPACITY), stride = capacity + 1;
    uint32_t *block = mem_zeroed(4 * stride, sizeof *block);
    require(thread, block);
    if (!block)
        return false;
    for (size_t column = 0, full = waiting->count + 1; waiting->count && column < 4; column++)
        memcpy(block + column * stride, waiting->times + column * full, full * sizeof *block);
    free(waiting->times);
    *waiting =
        (struct waiting){block,          block + stride, block + 2 * stride, block + 3 * stride,
                         waiting->count, capacity,       waiting->start};
    return true;
}

/* An interval that lasts past 32 bits is rare, and gets a batch to itself. */
static void add_long_interval(struct replay_thread *thread, struct replay_interval interval) {
    struct batch *batch = add_batch(thread, &interval.stack, 1);
    require(thread, batch);
    if (!batch)
        return;
    struct column *columns = batch->columns, *calls = &columns[batch->column_count - 1];
    columns[INTERVAL_TIME].base = scaled(thread, (uint64_t)thread->waiting.start);
    columns[INTERVAL_CLOCKS].base =
        scaled(thread, interval.cpu); /* overwritten without that clock */
    columns[INTERVAL_DURATION].base = calls[-1].base = scaled(thread, interval.duration);
    calls->base = interval.is_call;
    thread->waiting.start = interval.end;
}

bool replay_make_room(struct replay_thread *thread, struct replay_interval interval) {
    struct waiting *waiting = &thread->waiting;
    if (waiting->count == BATCH_SIZE ||
        (since_start(waiting, interval.end) | interval.cpu) > UINT32_MAX)
        replay_flush(thread);
    if ((interval.duration | interval.cpu) <= UINT32_MAX)
        return waiting->count < waiting->capacity || grow(thread);
    add_long_interval(thread, interval);
    return false;
}
