/* Pairs allocations with their releases.
 *
 * An allocation is one event, with COLUMN_FREED and the metrics for allocated and live memory. A
 * release is not an event. A reader numbers its allocations from 1 and writes their events. It
 * passes allocations and releases through live_blocks in time order, to learn when each ended, and
 * finally stores those times with batch_set_releases. */
#ifndef PROFSH_ALLOCATIONS_H
#define PROFSH_ALLOCATIONS_H

#include "profsh/profile.h"

/* The blocks that have not been released. A key is an address, or whatever else a release names. */
struct live_blocks {
    struct int_map numbers;
};

/* Returns the number of the allocation that this release ends, or 0 if none is live there. */
static inline uint64_t live_blocks_release(struct live_blocks *blocks, uint64_t key) {
    return int_map_take(&blocks->numbers, key);
}
/* Adds a block. If one is live at this key, its release was not recorded, and it ends now: `ended`
 * is set to its number, and otherwise to 0. Returns false when memory runs out. */
MUST_USE static inline bool live_blocks_allocate(struct live_blocks *blocks, uint64_t key,
                                                 uint64_t number, uint64_t *ended) {
    *ended = int_map_get(&blocks->numbers, key);
    return int_map_put(&blocks->numbers, key, number);
}
/* Call this a few records ahead: with many live blocks, most of the time goes to cache misses. */
static inline void live_blocks_prefetch(const struct live_blocks *blocks, uint64_t key) {
    int_map_prefetch(&blocks->numbers, key);
}
static inline void live_blocks_free(struct live_blocks *blocks) {
    int_map_free(&blocks->numbers);
}

/* Sets `freed`, `live_bytes` and `live_count` of a batch, given each event's time of release or
 * VALUE_NIL. The batch must have those columns and `alloc_bytes`. A block of 0 bytes does not
 * count as live. */
MUST_USE struct error *batch_set_releases(struct profile *profile, const struct kind *kind,
                                          struct batch *batch, const int64_t *freed);

#endif
