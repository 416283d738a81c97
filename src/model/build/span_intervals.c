/* Writes slices as intervals: one event for the time from each start or end to the next. */
#include "profsh/event_writer.h"
#include "profsh/sorted_runs.h"
#include "profsh/workers.h"
#include "span_thread.h"

/* A kind has the first of these columns, up to the last that it has values for. */
enum {
    ROW_LENGTH,
    ROW_CALLS,
    ROW_TID,
    ROW_THREAD,
    ROW_PID,
    ROW_PROCESS,
    ROW_CATEGORY,
    ROW_DETAIL,
    ROW_TIME,
    ROW_DURATION,
    ROW_CPU,
    ROW_WIDTH
};

/* The part of a slice's time that is not its children's. */
struct own_time {
    int64_t wall, cpu;
};

struct open_slice {
    struct own_time left; /* not yet written; 0 without CPU times */
    int64_t end;
    stack_id stack;
    uint32_t label;
};

struct nesting {
    struct spans *spans;
    struct event_writer writer;
    struct span_owner owner;
    VEC(struct open_slice) open;
    int64_t now;
    bool has_cpu, just_entered;
};

static void nesting_free(struct nesting *nesting) {
    event_writer_end(&nesting->writer);
    vec_free(&nesting->open);
}

static int64_t take_cpu(struct own_time *left, int64_t length) {
    int64_t cpu =
        length < left->wall ? (int64_t)((__int128_t)left->cpu * length / left->wall) : left->cpu;
    left->wall -= length;
    left->cpu -= cpu;
    return cpu;
}

/* Gives the time up to `until` to the innermost open slice. */
static inline void advance(struct nesting *nesting, int64_t until) {
    int64_t start = nesting->now;
    bool is_call = nesting->just_entered;
    nesting->now = until;
    nesting->just_entered = false;
    if (!nesting->open.count || (until == start && !is_call))
        return;
    struct open_slice *slice = &vec_last(&nesting->open);
    const struct span_label *label = &nesting->spans->labels.items[slice->label];
    int64_t *row = event_writer_row(&nesting->writer, slice->stack);
    if (!row)
        return;
    row[ROW_LENGTH] = until - start;
    row[ROW_CALLS] = is_call;
    row[ROW_TID] = nesting->owner.tid;
    row[ROW_THREAD] = nesting->owner.thread;
    row[ROW_PID] = nesting->owner.pid;
    row[ROW_PROCESS] = nesting->owner.process;
    row[ROW_CATEGORY] = label->category;
    row[ROW_DETAIL] = label->detail;
    if (nesting->writer.width > ROW_TIME) {
        row[ROW_TIME] = start;
        row[ROW_DURATION] = until - start;
    }
    if (nesting->has_cpu)
        row[ROW_CPU] = take_cpu(&slice->left, until - start);
}

static inline struct error *enter(struct nesting *nesting, int64_t start, int64_t end,
                                  uint32_t label) {
    advance(nesting, start);
    stack_id caller = nesting->open.count ? vec_last(&nesting->open).stack : 0;
    stack_id stack = stack_push(&nesting->spans->profile->stacks, caller,
                                nesting->spans->labels.items[label].frame);
    TRY_ALLOC(
        vec_push(&nesting->open, (struct open_slice){.end = end, .stack = stack, .label = label}));
    nesting->just_entered = true;
    return NULL;
}

static inline void leave(struct nesting *nesting, int64_t time) {
    advance(nesting, time);
    nesting->open.count--;
}

/* A thread with only begins and ends states its nesting, even of slices that last 0. */
static struct error *nest_edges(struct nesting *nesting, const struct span_thread *thread) {
    AUTO(time_order_free) struct time_order order = {0};
    TRY(time_order_begin(&order, thread->edges.items, thread->edges.count,
                         sizeof(struct span_edge)));
    for (size_t index; time_order_next(&order, &index);) {
        struct span_edge edge = thread->edges.items[index];
        if (edge.label != NO_LABEL)
            TRY(enter(nesting, edge.time, SPAN_UNFINISHED, edge.label));
        else if (nesting->open.count)
            leave(nesting, edge.time);
        else
            nesting->spans->unopened++;
    }
    nesting->spans->unfinished += nesting->open.count;
    while (nesting->open.count)
        leave(nesting, nesting->now);
    return NULL;
}

static void leave_until(struct nesting *nesting, int64_t time) {
    while (nesting->open.count && vec_last(&nesting->open).end <= time)
        leave(nesting, vec_last(&nesting->open).end);
}

static struct error *find_own_times(const struct span_thread *thread, struct own_time *own) {
    const struct span_slice *slices = thread->slices.items;
    AUTO(vec_free) int_list open = {0};
    for (size_t i = 0; i < thread->slices.count; i++) {
        while (open.count && slices[vec_last(&open)].end <= slices[i].start)
            open.count--;
        own[i] = (struct own_time){slices[i].end - slices[i].start,
                                   MAX(thread->cpus.items[slices[i].order], 0)};
        if (open.count) {
            struct own_time *parent = &own[vec_last(&open)];
            parent->wall -= own[i].wall;
            parent->cpu -= MIN(own[i].cpu, parent->cpu);
        }
        TRY_ALLOC(vec_push(&open, (int64_t)i));
    }
    return NULL;
}

static struct error *nest_slices(struct nesting *nesting, struct span_thread *thread) {
    AUTO_FREE struct own_time *own = NULL;
    nesting->spans->unfinished += thread->unfinished;
    nesting->spans->unopened += thread->unopened;
    nesting->spans->overhanging += thread->overhanging;
    if (nesting->has_cpu) {
        TRY_ALLOC(own = mem_alloc(thread->slices.count, sizeof *own));
        TRY(find_own_times(thread, own));
    }
    VEC_EACH (slice, &thread->slices) {
        leave_until(nesting, slice->start);
        TRY(enter(nesting, slice->start, slice->end, slice->label));
        if (own)
            vec_last(&nesting->open).left = own[slice - thread->slices.items];
    }
    leave_until(nesting, SPAN_UNFINISHED);
    return NULL;
}

static bool needs_slices(const struct nesting *nesting, const struct span_thread *thread) {
    return thread->slices.count || nesting->has_cpu;
}

static struct error *order_thread(void *shared, size_t index) {
    const struct nesting *nesting = shared;
    struct span_thread *thread = &nesting->spans->threads.items[index];
    return needs_slices(nesting, thread) ? span_thread_order(thread) : NULL;
}

static struct error *order_threads(struct nesting *nesting) {
    const struct spans *spans = nesting->spans;
    if (spans->context)
        return workers_run(spans->context, spans->threads.count, order_thread, nesting);
    for (size_t i = 0; i < spans->threads.count; i++)
        TRY(order_thread(nesting, i));
    return NULL;
}

static struct kind *create_kind(struct profile *profile, const char *name,
                                struct column_spec metric, size_t width) {
    const struct column_spec columns[ROW_WIDTH] = {
        metric,          COLUMN_CALLS,  COLUMN_TID,  COLUMN_THREAD,   COLUMN_PID, COLUMN_PROCESS,
        COLUMN_CATEGORY, COLUMN_DETAIL, COLUMN_TIME, COLUMN_DURATION, COLUMN_CPU};
    struct kind *kind = profile_kind(profile, name, columns, width);
    if (kind) {
        kind->intervals = kind->entries = width > ROW_TIME;
        kind->counts_calls = true;
    }
    return kind;
}

struct error *spans_write_slices(struct spans *spans, const char *kind_name,
                                 struct column_spec metric) {
    struct profile *profile = spans->profile;
    bool is_timed = metric.unit == UNIT_NS, has_slices = false;
    AUTO(nesting_free) struct nesting nesting = {.spans = spans, .has_cpu = is_timed};
    VEC_EACH (thread, &spans->threads) {
        has_slices |= thread->added > 0;
        nesting.has_cpu &= span_thread_has_cpu(thread);
    }
    if (!has_slices)
        return profile_check(profile);
    TRY(order_threads(&nesting));
    size_t width = is_timed ? ROW_CPU + nesting.has_cpu : ROW_TIME;
    nesting.writer = event_writer_begin(profile, create_kind(profile, kind_name, metric, width));
    VEC_EACH (thread, &spans->threads) {
        nesting.owner = thread->owner;
        TRY(needs_slices(&nesting, thread) ? nest_slices(&nesting, thread)
                                           : nest_edges(&nesting, thread));
        event_writer_flush(&nesting.writer); /* a batch holds one thread */
        span_thread_free(thread);
    }
    return profile_check(profile);
}
