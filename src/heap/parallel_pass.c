/* Reads a dump with several workers. The first pass has divided it into stretches of a few
 * megabytes, called shares. Each worker takes one share at a time, so that what they gather stays
 * small. */
#include "dump.h"

#define RANGE_SIZE ((size_t)1 << 16)

struct pass {
    struct heap *heap;
    share_step *gather, *keep;
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t turn_passed;
    size_t taken, kept; /* counts of shares */
    struct error *failure;
};

static void share_free(struct share *share) {
    vec_free(&share->ids);
    vec_free(&share->objects);
    vec_free(&share->edges);
}

static struct error *gather_share(const struct pass *pass, size_t number, struct share *share) {
    struct heap *heap = pass->heap;
    share->reader = dump_begin_at(heap, heap->shares.items[number]);
    share->reader.block_size = STREAM_BLOCK;
    share->reader.is_on_worker = heap->file.is_binary;
    share->end = number + 1 < heap->shares.count ? heap->shares.items[number + 1] : UINT64_MAX;
    share->ids.count = share->objects.count = share->edges.count = 0;
    struct error *error = pass->gather(heap, share);
    if (!error)
        error = window_end(&share->reader.window);
    dump_free(&share->reader);
    return error;
}

static struct error *read_shares(void *shared, size_t worker) {
    (void)worker;
    struct pass *pass = shared;
    AUTO(share_free) struct share share = {0};
    pthread_mutex_lock(&pass->lock);
    while (!pass->failure && pass->taken < pass->heap->shares.count) {
        size_t number = pass->taken++;
        pthread_mutex_unlock(&pass->lock);
        struct error *error = gather_share(pass, number, &share);
        pthread_mutex_lock(&pass->lock);
        while (pass->kept != number)
            pthread_cond_wait(&pass->turn_passed, &pass->lock);
        if (pass->failure)
            error_free(error);
        else
            pass->failure = error ? error : pass->keep(pass->heap, &share);
        pass->kept++;
        pthread_cond_broadcast(&pass->turn_passed);
    }
    pthread_mutex_unlock(&pass->lock);
    return NULL;
}

struct error *heap_read_shares(struct heap *heap, share_step *gather, share_step *keep) {
    struct context *context = heap->file.context;
    struct pass pass = {.heap = heap,
                        .gather = gather,
                        .keep = keep,
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .turn_passed = PTHREAD_COND_INITIALIZER};
    progress_expect(context, heap->input->size);
    struct error *cancelled =
        workers_run(context, MIN(context->jobs, heap->shares.count), read_shares, &pass);
    if (cancelled) {
        error_free(pass.failure);
        return cancelled;
    }
    return pass.failure ? pass.failure : profile_check(heap->file.profile);
}

struct ranges {
    size_t count;
    range_task *task;
    void *shared;
};

static struct error *run_range(void *shared, size_t index) {
    const struct ranges *ranges = shared;
    size_t first = index * RANGE_SIZE;
    return ranges->task(ranges->shared, first, MIN(first + RANGE_SIZE, ranges->count));
}

struct error *heap_run_ranges(const struct heap *heap, size_t count, range_task *task,
                              void *shared) {
    return workers_run(heap->file.context, (count + RANGE_SIZE - 1) / RANGE_SIZE, run_range,
                       &(struct ranges){count, task, shared});
}
