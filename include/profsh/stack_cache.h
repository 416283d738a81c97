/* Builds stacks without a lookup for each frame.
 *
 * A reader gives a stack as words, innermost first: addresses, ids, or anything else that decides
 * the frames. The cache knows earlier stacks by fingerprint, whole, without their innermost word,
 * and at every STACK_CACHE_STRIDE words from the outside. Those lookups do not depend on each
 * other, so their cache misses overlap. Only the words beyond the longest known part have to become
 * frames, and these are appended without seeking equal stacks. That stores some twice, which the
 * model allows, and takes less than half the time of a walk down the forest. */
#ifndef PROFSH_STACK_CACHE_H
#define PROFSH_STACK_CACHE_H

#include "profsh/stack_repeats.h"

#define STACK_CACHE_STRIDE 4

struct stack_keys {
    VEC(struct fingerprint) list;
    size_t words;
};

struct stack_cache {
    struct stack_table *table; /* the only field to set; failures are left there */
    struct cached_stack *slots;
    size_t capacity, stored;
    struct stack_keys expected, at_hand;
    size_t known_keys, known_words; /* of the current stack */
    stack_id known;
};

/* Announces the next stack, as words of 4 or 8 bytes. This starts to prefetch its slots, so it is
 * faster to call it before the current stack is finished. */
void stack_cache_expect(struct stack_cache *cache, const void *words, size_t count,
                        size_t word_size);
/* Makes the announced stack the current one. Returns how many of its inner words are new. */
size_t stack_cache_find(struct stack_cache *cache);
/* Returns the current stack, given a frame for each of its new words, innermost first. */
stack_id stack_cache_finish(struct stack_cache *cache, const frame_id *frames);
void stack_cache_free(struct stack_cache *cache);

/* Does all three steps, for a reader that has all the frames anyway. */
static inline stack_id stack_cache_get(struct stack_cache *cache, const frame_id *frames,
                                       size_t count) {
    stack_cache_expect(cache, frames, count, sizeof *frames);
    stack_cache_find(cache);
    return stack_cache_finish(cache, frames);
}

#endif
