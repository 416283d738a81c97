/* Replays a series of ordinary records faster than one by one.
 *
 * Whether a record is an entry is hard to predict, and a wrong guess costs more than all other work
 * on it. So the series goes through passes that never branch on that: over the clocks, the frames,
 * the entries and the intervals.
 *
 * Until its stack is found, a frame is known by its number in the series. The frames that were open
 * before it come first, outermost first, and then those of its entries. */
#include "replay_thread.h"

#define STACKS_AHEAD 24
#define MOST_FRAMES (2 * REPLAY_RUN_SIZE + 2)

struct series {
    size_t first, count; /* its records in the run */
    /* By record: the interval that it ends. */
    uint32_t ends[REPLAY_RUN_SIZE], cpus[REPLAY_RUN_SIZE];
    uint16_t innermost[REPLAY_RUN_SIZE];
    /* By number. */
    size_t inherited_count, frame_count;
    frame_id frames[MOST_FRAMES];
    uint16_t callers[MOST_FRAMES];
    stack_id stacks[MOST_FRAMES];
    /* The numbers of the open frames, from the outermost one that was inherited. */
    size_t depth;
    uint16_t open[MOST_FRAMES];
};

/* False unless both clocks only go forwards, and by little enough for the waiting intervals. */
VECTORIZED static bool follow_clocks(const struct replay_thread *thread,
                                     const struct replay_run *run, struct series *restrict series) {
    const int64_t *times = run->times + series->first, *cpus = run->cpus + series->first;
    if (times[-1] != thread->now.time || cpus[-1] != thread->now.cpu)
        return false;
    uint64_t start = (uint64_t)thread->waiting.start, bits = 0, steps_back = 0;
    for (ptrdiff_t i = 0, count = (ptrdiff_t)series->count; i < count; i++) {
        uint64_t end = (uint64_t)times[i] - start, cpu = (uint64_t)cpus[i] - (uint64_t)cpus[i - 1];
        steps_back += (times[i] < times[i - 1]) | (cpus[i] < cpus[i - 1]);
        bits |= end | cpu;
        series->ends[i] = (uint32_t)end;
        series->cpus[i] = (uint32_t)cpu;
    }
    return !steps_back && bits <= UINT32_MAX;
}

/* Takes over the open frames that the series may close, and the one beneath them. */
static void inherit_frames(struct replay_thread *thread, struct series *restrict series) {
    size_t count = MIN(series->count, thread->open.count - MAX(thread->counted, 1)) + 1;
    thread->open.count -= count;
    const struct open_frame *inherited = thread->open.items + thread->open.count;
    for (size_t number = 0; number < count; number++) {
        series->frames[number] = inherited[number].frame;
        series->stacks[number] = inherited[number].stack;
        series->open[number] = (uint16_t)number;
    }
    series->inherited_count = count;
}

/* Opens and closes frames. The series ends before an exit that is not simply from the innermost. */
static void follow_frames(const struct replay_run *run, struct series *restrict series) {
    const frame_id *frames = run->frames + series->first;
    const uint8_t *is_entry = run->is_entry + series->first;
    size_t record = 0, next = series->inherited_count, top = next - 1;
    for (size_t count = series->count; record < count; record++) {
        size_t enters = is_entry[record], innermost = series->open[top];
        frame_id frame = frames[record];
        size_t may_exit = (top > 0) & ((series->frames[innermost] == frame) | !frame);
        if (UNLIKELY(enters + may_exit == 0))
            break;
        series->innermost[record] = series->callers[next] = (uint16_t)innermost;
        series->frames[next] = frame;
        series->open[top + 1] = (uint16_t)next;
        next += enters;
        top += 2 * enters - 1;
    }
    series->count = record;
    series->frame_count = next;
    series->depth = top + 1;
}

static void find_stacks(struct replay_thread *thread, struct series *restrict series) {
    struct stack_table *table = &thread->profile->stacks;
    struct child_lists *lists = thread->children;
    for (size_t number = series->inherited_count; number < series->frame_count; number++) {
        stack_id caller = series->stacks[series->callers[number]];
        stack_id stack = series->stacks[number] =
            child_lists_push(lists, table, caller, series->frames[number]);
        /* Stacks tend to recur in the order in which they were made. */
        __builtin_prefetch(table->nodes.items + stack + STACKS_AHEAD);
        __builtin_prefetch(lists->links.items + stack + STACKS_AHEAD);
    }
    for (size_t i = 0; i < series->depth; i++)
        thread->open.items[thread->open.count++] =
            (struct open_frame){series->stacks[series->open[i]], series->frames[series->open[i]]};
}

static void add_intervals(struct replay_thread *thread, const struct replay_run *run,
                          const struct series *series) {
    struct waiting waiting = thread->waiting;
    const uint8_t *is_call = run->is_entry + series->first - 1;
    uint32_t start = (uint32_t)since_start(&waiting, thread->now.time);
    for (size_t i = 0, count = series->count; i < count; i++) {
        uint32_t end = series->ends[i], cpu = series->cpus[i], calls = is_call[i];
        stack_id stack = series->stacks[series->innermost[i]];
        waiting.times[waiting.count + 1] = end;
        waiting.cpus[waiting.count] = cpu;
        waiting.stacks[waiting.count] = stack;
        waiting.calls[waiting.count] = calls;
        waiting.count += ((end - start) | cpu | calls) != 0;
        start = end;
    }
    thread->waiting.count = waiting.count;
    size_t last = series->first + series->count - 1;
    thread->now = (struct moment){run->times[last], run->cpus[last]};
    thread->just_entered = run->is_entry[last];
}

size_t replay_series(struct replay_thread *thread, const struct replay_run *run, size_t first) {
    struct series series;
    series.first = first;
    series.count = MIN(run->count - first, thread->waiting.capacity - thread->waiting.count);
    if (!follow_clocks(thread, run, &series))
        return 0;
    inherit_frames(thread, &series);
    follow_frames(run, &series);
    find_stacks(thread, &series);
    add_intervals(thread, run, &series);
    return series.count;
}
