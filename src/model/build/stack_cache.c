/* Each key maps to one slot, and overwrites whatever was there. This is safe, because a forgotten
 * stack is merely stored again. A stack has these keys, in order: one for each whole stride of its
 * callers, one for all its callers, and one for itself. */
#include "profsh/stack_cache.h"
#include "profsh/memory.h"

#define FIRST_CAPACITY 1024
#define GROWTH 4
/* Most keys are never asked for again, and a larger table misses the cache more. */
#define KEYS_FOR_A_SLOT 2
/* Few stacks differ from all earlier ones in more than this many inner words. */
#define LIKELY_NEW_WORDS 24

struct cached_stack {
    uint64_t low;
    uint32_t high;
    stack_id stack;
};

static inline struct cached_stack *slot_of(const struct stack_cache *cache, uint64_t low) {
    return &cache->slots[low & (cache->capacity - 1)];
}

static bool grow(struct stack_cache *cache) {
    struct stack_cache old = *cache;
    cache->capacity = MAX(old.capacity * GROWTH, FIRST_CAPACITY);
    if (!(cache->slots = mem_zeroed(cache->capacity, sizeof *cache->slots))) {
        *cache = old;
        return false;
    }
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].stack)
            *slot_of(cache, old.slots[i].low) = old.slots[i];
    free(old.slots);
    return true;
}

static inline struct fingerprint mix(struct fingerprint key, uint64_t first, uint64_t second) {
    return (struct fingerprint){hash_pair(first + key.low, second),
                                hash_pair(second + key.high, first)};
}

static inline void add_key(struct stack_cache *cache, struct fingerprint *place,
                           struct fingerprint key) {
    *place = key;
    __builtin_prefetch(slot_of(cache, key.low));
}

__attribute__((always_inline)) static inline void
make_keys(struct stack_cache *cache, const uint8_t *words, size_t count, size_t word_size) {
    const size_t stride = STACK_CACHE_STRIDE * word_size;
    const uint8_t *end = words + count * word_size, *callers = words + word_size;
    struct fingerprint key = {0, 0}, *next = cache->expected.list.items;
    while ((size_t)(end - callers) >= stride) {
        for (size_t step = 0; step < stride; step += 16, end -= 16)
            key = mix(key, load_le(end - 16, 8), load_le(end - 8, 8));
        *next++ = key;
        if ((size_t)(end - callers) < LIKELY_NEW_WORDS * word_size)
            __builtin_prefetch(slot_of(cache, key.low));
    }
    /* The second value tells these steps from those above and from each other. */
    for (; end > callers; end -= word_size)
        key = mix(key, load_le(end - word_size, word_size), UINT64_MAX);
    add_key(cache, next++, key);
    add_key(cache, next++, mix(key, load_le(words, word_size), UINT64_MAX - 1));
    cache->expected.list.count = (size_t)(next - cache->expected.list.items);
    cache->expected.words = count;
}

/* How many outer words the first `keys` keys stand for. */
static inline size_t words_of_keys(const struct stack_cache *cache, size_t keys) {
    return keys == cache->at_hand.list.count
               ? cache->at_hand.words
               : MIN(keys * STACK_CACHE_STRIDE, cache->at_hand.words - 1);
}

void stack_cache_expect(struct stack_cache *cache, const void *words, size_t count,
                        size_t word_size) {
    cache->expected.list.count = cache->expected.words = 0;
    if (UNLIKELY(!count))
        return;
    if (UNLIKELY((cache->stored >= KEYS_FOR_A_SLOT * cache->capacity && !grow(cache)) ||
                 !vec_reserve(&cache->expected.list, count / STACK_CACHE_STRIDE + 2)))
        cache->table->failed = true;
    else if (word_size == 8)
        make_keys(cache, words, count, 8);
    else
        make_keys(cache, words, count, 4);
}

size_t stack_cache_find(struct stack_cache *cache) {
    struct stack_keys spare = cache->at_hand;
    cache->at_hand = cache->expected;
    cache->expected = spare;
    cache->known = 0;
    cache->known_keys = cache->known_words = 0;
    for (size_t keys = cache->at_hand.list.count; keys; keys--) {
        struct fingerprint key = cache->at_hand.list.items[keys - 1];
        const struct cached_stack *slot = slot_of(cache, key.low);
        if (slot->low == key.low && slot->high == (uint32_t)key.high && slot->stack) {
            cache->known = slot->stack;
            cache->known_keys = keys;
            cache->known_words = words_of_keys(cache, keys);
            break;
        }
    }
    return cache->at_hand.words - cache->known_words;
}

stack_id stack_cache_finish(struct stack_cache *cache, const frame_id *frames) {
    struct stack_table *table = cache->table;
    size_t first = table->nodes.count, missing = cache->at_hand.words - cache->known_words;
    if (!missing)
        return cache->known;
    if (UNLIKELY(first + missing > ID_LIMIT || !vec_reserve(&table->nodes, first + missing))) {
        table->failed = true;
        return 0;
    }
    struct stack_node *nodes = table->nodes.items + first;
    for (size_t i = 0; i < missing; i++)
        nodes[i] = (struct stack_node){(stack_id)(first + i - 1), frames[missing - 1 - i]};
    nodes[0].parent = cache->known;
    table->nodes.count += missing;
    for (size_t keys = cache->known_keys; keys < cache->at_hand.list.count; keys++) {
        struct fingerprint key = cache->at_hand.list.items[keys];
        size_t added = words_of_keys(cache, keys + 1) - cache->known_words;
        if (added)
            *slot_of(cache, key.low) =
                (struct cached_stack){key.low, (uint32_t)key.high, (stack_id)(first + added - 1)};
    }
    cache->stored += cache->at_hand.list.count - cache->known_keys;
    return (stack_id)table->nodes.count - 1;
}

void stack_cache_free(struct stack_cache *cache) {
    free(cache->slots);
    vec_free(&cache->expected.list);
    vec_free(&cache->at_hand.list);
    *cache = (struct stack_cache){0};
}
