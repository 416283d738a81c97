/* Pairs, sorts and trims the slices of a thread, by the rules in spans.h. */
#include "profsh/sorted_runs.h"
#include "span_thread.h"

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
static struct error *pair_edges(struct span_thread *thread) {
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
            struct span_slice *slice = &thread->slices.items[open.items[--open.count]];
            int64_t *cpus = thread->cpus.items;
            slice->end = edge.time;
            if (span_thread_has_cpu(thread))
                cpus[slice->order] = cpus[edge.order] - cpus[slice->order];
        } else {
            thread->unopened++;
        }
    }
    return NULL;
}

static void end_unfinished(struct span_thread *thread) {
    int64_t latest = INT64_MIN;
    VEC_EACH (slice, &thread->slices)
        latest = MAX(latest, slice->end == SPAN_UNFINISHED ? slice->start : slice->end);
    VEC_EACH (slice, &thread->slices)
        if (slice->end == SPAN_UNFINISHED) {
            slice->end = latest;
            thread->unfinished++;
            if (span_thread_has_cpu(thread))
                thread->cpus.items[slice->order] = 0;
        }
}

static struct error *cut_overhangs(struct span_thread *thread) {
    AUTO(vec_free) int_list open_ends = {0};
    VEC_EACH (slice, &thread->slices) {
        while (open_ends.count && vec_last(&open_ends) <= slice->start)
            open_ends.count--;
        if (open_ends.count && slice->end > vec_last(&open_ends)) {
            slice->end = vec_last(&open_ends);
            thread->overhanging++;
        }
        TRY_ALLOC(vec_push(&open_ends, slice->end));
    }
    return NULL;
}

struct error *span_thread_order(struct span_thread *thread) {
    TRY(pair_edges(thread));
    end_unfinished(thread);
    TRY(sort_slices(thread->slices.items, thread->slices.count));
    return cut_overhangs(thread);
}
