/* Hash functions and open-addressing hash tables. */
#ifndef PROFSH_HASH_H
#define PROFSH_HASH_H

#include "profsh/macros.h"

static inline uint64_t hash_pair(uint64_t a, uint64_t b) {
    __uint128_t product = (__uint128_t)(a ^ 0x9e3779b97f4a7c15U) * (b ^ 0xd6e8feb86659fd93U);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}
static inline uint64_t hash_int(uint64_t value) {
    return hash_pair(value, 0);
}
uint64_t hash_bytes(const void *data, size_t size);

/* Finds the ids (never 0) of items that are stored elsewhere, by their hash:
 *
 *     struct probe probe = id_index_probe(&index, hash);
 *     for (uint32_t id; (id = probe_next(&probe));)
 *         if (is_wanted(id)) return id;
 */
struct id_slot {
    uint32_t hash, id;
};
struct id_index {
    struct id_slot *slots;
    size_t count, capacity; /* a power of two, at most 2/3 full */
};
struct probe {
    const struct id_index *index;
    size_t position;
    uint32_t hash;
};

static inline struct probe id_index_probe(const struct id_index *index, uint64_t hash) {
    return (struct probe){index, (uint32_t)hash, (uint32_t)hash};
}
static inline uint32_t probe_next(struct probe *probe) {
    const struct id_index *index = probe->index;
    while (index->slots) {
        struct id_slot slot = index->slots[probe->position++ & (index->capacity - 1)];
        if (!slot.id || slot.hash == probe->hash)
            return slot.id;
    }
    return 0;
}
MUST_USE bool id_index_add(struct id_index *index, uint64_t hash, uint32_t id);
void id_index_free(struct id_index *index);

/* A map from any 64-bit key to a value other than 0. */
struct int_slot {
    uint64_t key, value;
};
struct int_map {
    struct int_slot *slots;
    size_t count, capacity; /* a power of two, at most 2/3 full */
};

/* 0 if absent. */
static inline uint64_t int_map_get(const struct int_map *map, uint64_t key) {
    for (size_t position = hash_int(key); map->slots; position++) {
        const struct int_slot *slot = &map->slots[position & (map->capacity - 1)];
        if (slot->key == key || !slot->value)
            return slot->value;
    }
    return 0;
}
/* Unless this is inlined early, gcc takes it for a function without effect and drops the call. */
static ALWAYS_INLINE void int_map_prefetch(const struct int_map *map, uint64_t key) {
    if (map->slots)
        __builtin_prefetch(&map->slots[hash_int(key) & (map->capacity - 1)]);
}
MUST_USE bool int_map_put(struct int_map *map, uint64_t key, uint64_t value);
/* Removes the key and returns its value, or 0 if it was absent. */
uint64_t int_map_take(struct int_map *map, uint64_t key);
void int_map_free(struct int_map *map);

#endif
