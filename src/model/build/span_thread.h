/* One thread's slices, as the files that collect, order and nest them share it. */
#ifndef PROFSH_MODEL_BUILD_SPAN_THREAD_H
#define PROFSH_MODEL_BUILD_SPAN_THREAD_H

#include "profsh/spans.h"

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

static inline bool span_thread_has_cpu(const struct span_thread *thread) {
    return thread->cpus.count == thread->added;
}

void span_thread_free(struct span_thread *thread);
/* Leaves the thread with finished slices in order, each of which lies within its parent. */
MUST_USE struct error *span_thread_order(struct span_thread *thread);

#endif
