/* Collects spans. */
#include "span_thread.h"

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

void spans_set_cpu(struct spans *spans, uint32_t thread, int64_t cpu) {
    if (!vec_push(&spans->threads.items[thread].cpus, cpu))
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
    VEC_EACH (cpu, &later->cpus)
        if (!vec_push(&thread->cpus, *cpu))
            return false;
    thread->added += later->added;
    return true;
}

void span_thread_free(struct span_thread *thread) {
    vec_free(&thread->edges);
    vec_free(&thread->slices);
    vec_free(&thread->cpus);
    thread->added = 0;
}

void spans_absorb(struct spans *spans, struct spans *later, const uint32_t *threads,
                  const uint32_t *labels) {
    for (size_t i = 0; i < later->threads.count; i++) {
        if (!absorb_thread(&spans->threads.items[threads[i]], &later->threads.items[i], labels))
            profile_fail(spans->profile, error_no_memory());
        span_thread_free(&later->threads.items[i]);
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
        span_thread_free(thread);
    vec_free(&spans->threads);
    vec_free(&spans->labels);
    vec_free(&spans->markers);
}
