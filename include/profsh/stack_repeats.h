/* Two ways for a reader to do less for a stack that resembles an earlier one. */
#ifndef PROFSH_STACK_REPEATS_H
#define PROFSH_STACK_REPEATS_H

#include "profsh/bytes.h"
#include "profsh/stacks.h"

/* Stands for a run of bytes, so that the bytes need not be kept. It has 96 bits: among a billion
 * different runs, the chance that any two agree is below 1 in 10^11. */
struct fingerprint {
    uint64_t low, high;
};

/* Reads up to 15 bytes past the end, which a window always allows. */
static inline struct fingerprint fingerprint_of(const void *data, size_t size) {
    const uint8_t *bytes = data;
    uint64_t low = size, high = ~size;
    for (; size >= 16; size -= 16, bytes += 16) {
        uint64_t first = load_le(bytes, 8), second = load_le(bytes + 8, 8);
        low = hash_pair(first + low, second);
        high = hash_pair(second + high, first);
    }
    __uint128_t tail = (__uint128_t)load_le(bytes + 8, 8) << 64 | load_le(bytes, 8);
    tail &= ((__uint128_t)1 << 8 * size) - 1;
    uint64_t first = (uint64_t)tail, second = (uint64_t)(tail >> 64);
    return (struct fingerprint){hash_int(hash_pair(first + low, second)),
                                hash_pair(second + high, first)};
}

/* A map from fingerprints to ids other than 0. The top half of a value is the rest of its key. */
struct fingerprint_map {
    struct int_map entries;
};

/* 0 if absent. */
static inline uint32_t fingerprint_get(const struct fingerprint_map *map, struct fingerprint key) {
    uint64_t value = int_map_get(&map->entries, key.low);
    return value >> 32 == key.high >> 32 ? (uint32_t)value : 0;
}
MUST_USE static inline bool fingerprint_put(struct fingerprint_map *map, struct fingerprint key,
                                            uint32_t id) {
    return !id || int_map_put(&map->entries, key.low, key.high >> 32 << 32 | id);
}

/* The last stack that was built, outermost first. The next one mostly starts the same way. */
struct trail_step {
    frame_id frame;
    stack_id stack;
};
typedef VEC(struct trail_step) stack_trail;

/* The stack of these frames, which are given innermost first. */
static inline stack_id trail_follow(stack_trail *trail, struct stack_table *table,
                                    const frame_id *frames, size_t count) {
    if (!vec_reserve(trail, count)) {
        table->failed = true;
        return 0;
    }
    size_t depth = 0, shared = MIN(count, trail->count);
    while (depth < shared && trail->items[depth].frame == frames[count - 1 - depth])
        depth++;
    stack_id stack = depth ? trail->items[depth - 1].stack : 0;
    for (; depth < count; depth++) {
        stack = stack_push(table, stack, frames[count - 1 - depth]);
        trail->items[depth] = (struct trail_step){frames[count - 1 - depth], stack};
    }
    trail->count = count;
    return stack;
}

#endif
