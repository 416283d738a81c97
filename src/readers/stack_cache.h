/* Builds stacks without a lookup for each frame.
 *
 * A reader gives a stack as words, innermost first: addresses, ids, or anything else that decides
 * the frames. The cache knows earlier stacks by fingerprint, whole, without their innermost word,
 * and at every STACK_CACHE_STRIDE words from the outside. Those lookups do not depend on each
 * other, so their cache misses overlap. Only the words beyond the longest known part have to become
 * frames, and these are appended without seeking equal stacks. That stores some twice, which the
 * model allows, and takes less than half the time of a walk down the forest. */
#ifndef PROFSH_READERS_STACK_CACHE_H
#define PROFSH_READERS_STACK_CACHE_H

#include "repeats.h"

#define STACK_CACHE_STRIDE 4

struct stack_cache {
    struct stack_table *table; /* the only field to set; failures are left there */
    struct cached_stack *slots;
    size_t capacity, stored;
    /* The stack at hand. */
    VEC(struct fingerprint) keys;
    size_t known_keys, known_words, words;
    stack_id known;
};

/* These give the number of inner words that are new to the cache. */
size_t stack_cache_find_wide(struct stack_cache *cache, const void *words, size_t count);
size_t stack_cache_find_narrow(struct stack_cache *cache, const void *words, size_t count);
/* Finishes that stack, given a frame for each of those words, innermost first. */
stack_id stack_cache_finish(struct stack_cache *cache, const frame_id *frames);
void stack_cache_free(struct stack_cache *cache);

/* Both steps, for a reader that has all the frames anyway. */
static inline stack_id stack_cache_get(struct stack_cache *cache, const frame_id *frames,
                                       size_t count) {
    stack_cache_find_narrow(cache, frames, count);
    return stack_cache_finish(cache, frames);
}

#endif
