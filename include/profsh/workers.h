/* The thread pool, progress and cancellation. */
#ifndef PROFSH_WORKERS_H
#define PROFSH_WORKERS_H

#include "profsh/error.h"

#include <pthread.h>
#include <stdatomic.h>

#define JOBS_LIMIT 256

/* What the embedding program shares with the core. Any thread, or a signal handler, may set
 * `cancelled` and read the progress; the core only counts, and the shell draws. */
struct context {
    unsigned jobs; /* at least 1 */
    atomic_bool cancelled;
    _Atomic(const char *) activity; /* a string literal; NULL while idle */
    atomic_uint_fast64_t work_done, work_expected;
    void (*on_idle)(void);       /* optional: called when an activity ends */
    struct file_set *files_read; /* optional: gains each file that is opened as an input */
};

/* Sets `jobs` to the number of cores that the process may use, up to a limit beyond which more
 * threads gain little. */
void context_init(struct context *context);
/* Returns an error if the work was cancelled. Long loops call this every few thousand
 * iterations. */
MUST_USE static inline struct error *context_poll(struct context *context) {
    return atomic_load_explicit(&context->cancelled, memory_order_relaxed) ? error_cancelled()
                                                                           : NULL;
}
/* Starts the count afresh; a NULL activity ends it. */
void progress_begin(struct context *context, const char *activity);
void progress_expect(struct context *context, uint64_t work);
void progress_advance(struct context *context, uint64_t work);

/* How many workers should share `work`, in bytes or any other unit, so that each gets at least
 * `smallest_part` of it. The result is from 1 to `jobs`. */
static inline size_t workers_for(unsigned jobs, uint64_t work, uint64_t smallest_part) {
    return (size_t)MAX(MIN(jobs, work / smallest_part), 1);
}

/* Starts a thread that gets no signals: those belong to the calling thread. */
MUST_USE bool thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

typedef struct error *task_function(void *shared, size_t index);
/* Runs task(shared, 0 .. count - 1) on up to `jobs` threads, this one included, and waits.
 * Of several errors the one with the lowest index is returned, whatever the timing. */
MUST_USE struct error *workers_run(struct context *context, size_t count, task_function *task,
                                   void *shared);

#endif
