/* Threads that last for one call, and the counters that they share with the shell. */
#include "profsh/workers.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>

/* Each worker keeps its own stack table, so memory grows with them while the gain shrinks. */
#define DEFAULT_JOBS_LIMIT 8

void context_init(struct context *context) {
    cpu_set_t cores;
    int count = sched_getaffinity(0, sizeof cores, &cores) ? 1 : CPU_COUNT(&cores);
    *context = (struct context){.jobs = (unsigned)MIN(count, DEFAULT_JOBS_LIMIT)};
}

void progress_begin(struct context *context, const char *activity) {
    context->work_done = 0;
    context->work_expected = 0;
    context->activity = activity;
    if (!activity && context->on_idle)
        context->on_idle();
}

void progress_expect(struct context *context, uint64_t work) {
    context->work_expected += work;
}

void progress_advance(struct context *context, uint64_t work) {
    context->work_done += work;
}

struct crew {
    struct context *context;
    task_function *task;
    void *shared;
    size_t count;
    atomic_size_t next;
};

struct worker {
    struct crew *crew;
    pthread_t thread;
    struct error *error;
    size_t failed_index;
};

static void *work(void *argument) {
    struct worker *worker = argument;
    struct crew *crew = worker->crew;
    for (size_t index; (index = crew->next++) < crew->count;) {
        worker->error = context_poll(crew->context);
        if (!worker->error)
            worker->error = crew->task(crew->shared, index);
        if (worker->error) {
            worker->failed_index = index;
            crew->next = crew->count; /* every lower index is taken already */
            break;
        }
    }
    return NULL;
}

bool thread_start(pthread_t *thread, void *(*run)(void *), void *argument) {
    sigset_t all, before;
    sigfillset(&all);
    sigdelset(&all, SIGBUS); /* a fault that is blocked kills, whatever its handler */
    pthread_sigmask(SIG_BLOCK, &all, &before);
    bool is_started = !pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return is_started;
}

/* Starts threads for workers 1 and up, as many as the system allows. Returns the number of workers,
 * including this thread. */
static size_t start_workers(struct worker *workers, size_t wanted) {
    size_t started = 1;
    for (; started < wanted; started++) {
        workers[started] = (struct worker){.crew = workers[0].crew};
        if (!thread_start(&workers[started].thread, work, &workers[started]))
            break;
    }
    return started;
}

struct error *workers_run(struct context *context, size_t count, task_function *task,
                          void *shared) {
    struct crew crew = {context, task, shared, count, 0};
    struct worker workers[JOBS_LIMIT];
    workers[0] = (struct worker){.crew = &crew};
    size_t wanted = MIN(count, MIN(context->jobs, JOBS_LIMIT));
    size_t started = wanted > 1 ? start_workers(workers, wanted) : 1;
    work(&workers[0]);
    struct worker *first = &workers[0];
    for (struct worker *worker = workers + 1; worker < workers + started; worker++) {
        pthread_join(worker->thread, NULL);
        if (worker->error && (!first->error || worker->failed_index < first->failed_index)) {
            error_free(first->error);
            first = worker;
        } else {
            error_free(worker->error);
        }
    }
    return first->error;
}
