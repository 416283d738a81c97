/* Collects spans, and turns each thread's slices into intervals by the rules in spans.h. */
#include "profsh/spans.h"
#include "profsh/event_writer.h"
#include "profsh/sorted_runs.h"

#define NO_LABEL UINT32_MAX

struct span_edge {
    int64_t time;
    uint32_t label; /* NO_LABEL for an end */
    uint32_t order;
};

struct span_slice {
    int64_t start, end;
    uint32_t label, order;
};

struct error *spans_add_thread(struct spans *spans, struct span_owner owner) {
    TRY_ALLOC(vec_push(&spans->threads, (struct span_thread){.owner = owner}));
    return NULL;
}

struct error *spans_add_label(struct spans *spans, struct span_label label) {
    TRY_ALLOC(vec_push(&spans->labels, label));
    return NULL;
}

void spans_begin(struct spans *spans, uint32_t thread, int64_t time, uint32_t label) {
    struct span_thread *owner = &spans->threads.items[thread];
    if (UNLIKELY(!vec_push(&owner->edges, (struct span_edge){time, label, owner->added++})))
        profile_fail(spans->profile, error_no_memory());
}

void spans_end(struct spans *spans, uint32_t thread, int64_t time) {
    spans_begin(spans, thread, time, NO_LABEL);
}

void spans_add_slice(struct spans *spans, uint32_t thread, int64_t start, int64_t end,
                     uint32_t label) {
    struct span_thread *owner = &spans->threads.items[thread];
    if (UNLIKELY(!vec_push(&owner->slices, (struct span_slice){start, end, label, owner->added++})))
        profile_fail(spans->profile, error_no_memory());
}

static bool absorb_thread(struct span_thread *thread, const struct span_thread *later,
                          const uint32_t *labels) {
    if (!vec_reserve(&thread->edges, thread->edges.count + later->edges.count) ||
        !vec_reserve(&thread->slices, thread->slices.count + later->slices.count))
        return false;
    VEC_EACH (edge, &later->edges)
        thread->edges.items[thread->edges.count++] =
            (struct span_edge){edge->time, edge->label == NO_LABEL ? NO_LABEL : labels[edge->label],
                               thread->added + edge->order};
    VEC_EACH (slice, &later->slices)
        thread->slices.items[thread->slices.count++] = (struct span_slice){
            slice->start, slice->end, labels[slice->label], thread->added + slice->order};
    thread->added += later->added;
    return true;
}

static void free_thread(struct span_thread *thread) {
    vec_free(&thread->edges);
    vec_free(&thread->slices);
}

void spans_absorb(struct spans *spans, struct spans *later, const uint32_t *threads,
                  const uint32_t *labels) {
    for (size_t i = 0; i < later->threads.count; i++) {
        if (!absorb_thread(&spans->threads.items[threads[i]], &later->threads.items[i], labels))
            profile_fail(spans->profile, error_no_memory());
        free_thread(&later->threads.items[i]);
    }
    VEC_EACH (marker, &later->markers) {
        marker->thread = threads[marker->thread];
        marker->label = labels[marker->label];
        spans_add_marker(spans, *marker);
    }
    vec_free(&later->markers);
}

void spans_free(struct spans *spans) {
    VEC_EACH (thread, &spans->threads)
        free_thread(thread);
    vec_free(&spans->threads);
    vec_free(&spans->labels);
    vec_free(&spans->markers);
}

/* ---- Ordering slices ---- */

static inline bool precedes(const struct span_slice *a, const struct span_slice *b) {
    if (a->start != b->start)
        return a->start < b->start;
    return a->end != b->end ? a->end > b->end : a->order < b->order;
}

/* Merges two adjacent sorted runs, touching only the part in which they overlap. */
static void merge(struct span_slice *first, struct span_slice *middle, const struct span_slice *end,
                  struct span_slice *spare) {
    struct span_slice *out = middle;
    while (out > first && precedes(middle, out - 1))
        out--;
    const struct span_slice *left = spare, *left_end = spare + (middle - out), *right = middle;
    if (out < middle)
        memcpy(spare, out, (size_t)(middle - out) * sizeof *spare);
    while (left < left_end)
        *out++ = right < end && precedes(right, left) ? *right++ : *left++;
}

/* Producers write a slice when it begins or when it ends, so the slices are nearly in order. This
 * merge sort gains from that, and qsort does not. */
static struct error *sort_slices(struct span_slice *slices, size_t count) {
    AUTO_FREE struct span_slice *spare = mem_alloc(count, sizeof *spare);
    TRY_ALLOC(spare);
    for (size_t done = 1; done <= count; done++) /* merges while the runs are still in the cache */
        for (size_t width = 1; done % (2 * width) == 0; width *= 2)
            merge(slices + done - 2 * width, slices + done - width, slices + done, spare);
    /* One run is left for each bit of the count. */
    for (size_t middle = count & (count - 1); middle; middle &= middle - 1)
        merge(slices + (middle & (middle - 1)), slices + middle, slices + count, spare);
    return NULL;
}

/* Turns the thread's begins and ends into slices. */
static struct error *pair_edges(struct spans *spans, struct span_thread *thread) {
    AUTO(time_order_free) struct time_order order = {0};
    AUTO(vec_free) int_list open = {0};
    TRY(time_order_begin(&order, thread->edges.items, thread->edges.count,
                         sizeof(struct span_edge)));
    for (size_t index; time_order_next(&order, &index);) {
        struct span_edge edge = thread->edges.items[index];
        if (edge.label != NO_LABEL) {
            struct span_slice slice = {edge.time, SPAN_UNFINISHED, edge.label, edge.order};
            TRY_ALLOC(vec_push(&open, (int64_t)thread->slices.count) &&
                      vec_push(&thread->slices, slice));
        } else if (open.count) {
            thread->slices.items[open.items[--open.count]].end = edge.time;
        } else {
            spans->unopened++;
        }
    }
    return NULL;
}

static void end_unfinished(struct spans *spans, struct span_thread *thread) {
    int64_t latest = INT64_MIN;
    VEC_EACH (slice, &thread->slices)
        latest = MAX(latest, slice->end == SPAN_UNFINISHED ? slice->start : slice->end);
    VEC_EACH (slice, &thread->slices)
        if (slice->end == SPAN_UNFINISHED) {
            slice->end = latest;
            spans->unfinished++;
        }
}

/* ---- Writing intervals ---- */

struct open_slice {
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
    bool just_entered;
};

static void nesting_free(struct nesting *nesting) {
    event_writer_end(&nesting->writer);
    vec_free(&nesting->open);
}

/* Gives the time up to `until` to the innermost open slice. */
static inline void advance(struct nesting *nesting, int64_t until) {
    int64_t length = until - nesting->now;
    if (nesting->open.count && (length || nesting->just_entered)) {
        const struct open_slice *slice = &vec_last(&nesting->open);
        const struct span_label *label = &nesting->spans->labels.items[slice->label];
        const struct span_owner *owner = &nesting->owner;
        event_writer_add(&nesting->writer, slice->stack,
                         (int64_t[]){length, nesting->just_entered, owner->tid, owner->thread,
                                     owner->pid, owner->process, label->category, label->detail,
                                     nesting->now, length});
    }
    nesting->now = until;
    nesting->just_entered = false;
}

static inline struct error *enter(struct nesting *nesting, int64_t start, int64_t end,
                                  uint32_t label) {
    advance(nesting, start);
    stack_id caller = nesting->open.count ? vec_last(&nesting->open).stack : 0;
    stack_id stack = stack_push(&nesting->spans->profile->stacks, caller,
                                nesting->spans->labels.items[label].frame);
    TRY_ALLOC(vec_push(&nesting->open, (struct open_slice){end, stack, label}));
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

static struct error *nest_slices(struct nesting *nesting, struct span_thread *thread) {
    TRY(pair_edges(nesting->spans, thread));
    end_unfinished(nesting->spans, thread);
    TRY(sort_slices(thread->slices.items, thread->slices.count));
    VEC_EACH (slice, &thread->slices) {
        leave_until(nesting, slice->start);
        if (nesting->open.count && slice->end > vec_last(&nesting->open).end) {
            slice->end = vec_last(&nesting->open).end;
            nesting->spans->overhanging++;
        }
        TRY(enter(nesting, slice->start, slice->end, slice->label));
    }
    leave_until(nesting, SPAN_UNFINISHED);
    return NULL;
}

static struct kind *create_kind(struct profile *profile, const char *name,
                                struct column_spec metric) {
    enum { TIME_COLUMNS = 2 };
    const struct column_spec columns[] = {
        metric,         COLUMN_CALLS,    COLUMN_TID,    COLUMN_THREAD, COLUMN_PID,
        COLUMN_PROCESS, COLUMN_CATEGORY, COLUMN_DETAIL, COLUMN_TIME,   COLUMN_DURATION};
    bool is_timed = metric.unit == UNIT_NS;
    struct kind *kind =
        profile_kind(profile, name, columns, COUNT_OF(columns) - (is_timed ? 0 : TIME_COLUMNS));
    if (kind) {
        kind->intervals = kind->entries = is_timed;
        kind->counts_calls = true;
    }
    return kind;
}

struct error *spans_write_slices(struct spans *spans, const char *kind_name,
                                 struct column_spec metric) {
    struct profile *profile = spans->profile;
    AUTO(nesting_free) struct nesting nesting = {.spans = spans};
    VEC_EACH (thread, &spans->threads) {
        if (!thread->edges.count && !thread->slices.count)
            continue;
        if (!nesting.writer.profile)
            nesting.writer = event_writer_begin(profile, create_kind(profile, kind_name, metric));
        nesting.owner = thread->owner;
        TRY(thread->slices.count ? nest_slices(&nesting, thread) : nest_edges(&nesting, thread));
        event_writer_flush(&nesting.writer); /* a batch holds one thread */
        free_thread(thread);
    }
    return profile_check(profile);
}
