/* Pairs async-profiler's calls of malloc with those of free. A block may be freed in any later
 * chunk, so this works on the stored events, after all chunks have been read. */
#include "jfr.h"

#include "profsh/allocations.h"
#include "profsh/sorted_runs.h"
#include "profsh/vocabulary.h"

#define POLL_INTERVAL 65536

struct call {
    int64_t time;
    uint64_t address;
};
typedef VEC(struct call) call_list;

static struct kind *kind_named(const struct profile *profile, const char *name) {
    VEC_EACH (kind, &profile->kinds)
        if (!strcmp((*kind)->name, name))
            return *kind;
    return NULL;
}

static struct error *add_calls(call_list *calls, const struct kind *kind) {
    int time = KIND_COLUMN(kind, COLUMN_TIME), address = KIND_COLUMN(kind, COLUMN_ADDRESS);
    if (time < 0 || address < 0)
        return error_new("its %s events lack a time or an address", kind->name);
    VEC_EACH (batch, &kind->batches) {
        struct column times = batch_column(kind, batch, (size_t)time);
        struct column addresses = batch_column(kind, batch, (size_t)address);
        for (size_t row = 0; row < batch->count; row++)
            TRY_ALLOC(vec_push(calls, (struct call){column_get(&times, row),
                                                    (uint64_t)column_get(&addresses, row)}));
    }
    return NULL;
}

/* The first `block_count` calls are allocations, and the rest releases. */
static struct error *find_releases(struct context *context, const call_list *calls,
                                   size_t block_count, int64_t *freed) {
    AUTO(time_order_free) struct time_order order = {0};
    AUTO(live_blocks_free) struct live_blocks blocks = {0};
    TRY(time_order_begin(&order, calls->items, calls->count, sizeof *calls->items));
    for (size_t index; time_order_next(&order, &index);) {
        const struct call *call = &calls->items[index];
        uint64_t ended;
        if (index % POLL_INTERVAL == 0)
            TRY(context_poll(context));
        if (index < block_count) {
            freed[index] = VALUE_NIL;
            TRY_ALLOC(live_blocks_allocate(&blocks, call->address, index + 1, &ended));
        } else {
            ended = live_blocks_release(&blocks, call->address);
        }
        if (ended)
            freed[ended - 1] = call->time;
    }
    return NULL;
}

/* Each chunk describes its events anew, and a batch lacks the columns that later chunks added. */
static bool all_have_column(const struct kind *kind, int column) {
    VEC_EACH (batch, &kind->batches)
        if (column >= (int)batch->column_count)
            return false;
    return column >= 0;
}

struct error *pair_native_memory(struct context *context, struct profile *profile) {
    struct kind *blocks = kind_named(profile, MALLOC_KIND);
    struct kind *releases = kind_named(profile, FREE_KIND);
    if (!blocks)
        return NULL;
    if (!all_have_column(blocks, KIND_COLUMN(blocks, COLUMN_ALLOC_BYTES)) ||
        !all_have_column(blocks, KIND_COLUMN(blocks, COLUMN_FREED)))
        return error_new("its malloc events lack a size");
    AUTO(vec_free) call_list calls = {0};
    TRY(add_calls(&calls, blocks));
    size_t block_count = calls.count;
    if (releases) {
        TRY(add_calls(&calls, releases));
        releases->batches.count = 0; /* a release is not an event of its own */
    }
    AUTO_FREE int64_t *freed = mem_alloc(block_count + 1, sizeof *freed);
    TRY_ALLOC(freed);
    TRY(find_releases(context, &calls, block_count, freed));
    const int64_t *next = freed;
    VEC_EACH (batch, &blocks->batches) {
        TRY(batch_set_releases(profile, blocks, batch, next));
        next += batch->count;
    }
    return NULL;
}
