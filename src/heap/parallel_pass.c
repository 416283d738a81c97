/* Reads a dump with several workers. The first pass has divided it into stretches of a few
 * megabytes, called shares. Each worker takes one share at a time, so that what they gather stays
 * small. */
#include "dump.h"

struct round {
    struct heap *heap;
    share_step *gather;
    struct share *shares;
    size_t first, jobs;
};

static void round_free(struct round *round) {
    for (size_t i = 0; round->shares && i < round->jobs; i++) {
        vec_free(&round->shares[i].ids);
        vec_free(&round->shares[i].objects);
        vec_free(&round->shares[i].edges);
    }
    free(round->shares);
}

static struct error *gather_share(void *shared, size_t index) {
    const struct round *round = shared;
    struct heap *heap = round->heap;
    size_t number = round->first + index;
    struct share share = round->shares[index]; /* a copy, so that workers share no cache line */
    share.reader = dump_begin_at(heap, heap->shares.items[number]);
    share.reader.block_size = STREAM_BLOCK;
    share.reader.is_on_worker = heap->file.is_binary;
    share.end = number + 1 < heap->shares.count ? heap->shares.items[number + 1] : UINT64_MAX;
    share.ids.count = share.objects.count = share.edges.count = 0;
    struct error *error = round->gather(heap, &share);
    if (!error)
        error = window_end(&share.reader.window);
    dump_free(&share.reader);
    round->shares[index] = share;
    return error;
}

struct error *heap_read_shares(struct heap *heap, share_step *gather, share_step *keep) {
    struct context *context = heap->file.context;
    AUTO(round_free) struct round round = {.heap = heap, .gather = gather, .jobs = context->jobs};
    TRY_ALLOC(round.shares = mem_zeroed(round.jobs, sizeof *round.shares));
    progress_expect(context, heap->input->size);
    for (; round.first < heap->shares.count; round.first += round.jobs) {
        size_t count = MIN(round.jobs, heap->shares.count - round.first);
        TRY(workers_run(context, count, gather_share, &round));
        for (size_t i = 0; i < count; i++)
            TRY(keep(heap, &round.shares[i]));
    }
    return profile_check(heap->file.profile);
}
