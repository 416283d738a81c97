/* Open-addressing tables with linear probing. A slot whose id or value is 0 is free. */
#include "profsh/hash.h"
#include "profsh/bytes.h"
#include "profsh/memory.h"

uint64_t hash_bytes(const void *data, size_t size) {
    const uint8_t *bytes = data;
    uint64_t hash = size;
    if (size < 8) {
        uint64_t tail = 0;
        for (size_t i = 0; i < size; i++)
            tail = tail << 8 | bytes[i];
        return hash_int(hash_pair(tail, hash));
    }
    const uint8_t *end = bytes + size;
    for (; end - bytes > 16; bytes += 16)
        hash = hash_pair(load_le(bytes, 8), load_le(bytes + 8, 8) + hash);
    /* The last two words overlap what was hashed already, which saves a loop over the tail. */
    const uint8_t *last_but_one = size >= 16 ? end - 16 : bytes;
    return hash_int(hash_pair(load_le(last_but_one, 8), load_le(end - 8, 8) + hash));
}

static bool is_crowded(size_t count, size_t capacity) {
    return (count + 1) * 3 > capacity * 2;
}

static void place_id(struct id_index *index, struct id_slot slot) {
    size_t mask = index->capacity - 1, position = slot.hash & mask;
    while (index->slots[position].id)
        position = (position + 1) & mask;
    index->slots[position] = slot;
}

bool id_index_add(struct id_index *index, uint64_t hash, uint32_t id) {
    if (is_crowded(index->count, index->capacity)) {
        struct id_index grown = {NULL, index->count, MAX(index->capacity * 2, 64)};
        if (!(grown.slots = mem_zeroed(grown.capacity, sizeof *grown.slots)))
            return false;
        for (size_t i = 0; i < index->capacity; i++)
            if (index->slots[i].id)
                place_id(&grown, index->slots[i]);
        free(index->slots);
        *index = grown;
    }
    place_id(index, (struct id_slot){(uint32_t)hash, id});
    index->count++;
    return true;
}

void id_index_free(struct id_index *index) {
    free(index->slots);
    *index = (struct id_index){0};
}

/* The key's slot, or the free one where it belongs. */
static struct int_slot *find_slot(const struct int_map *map, uint64_t key) {
    size_t mask = map->capacity - 1, position = hash_int(key) & mask;
    while (map->slots[position].value && map->slots[position].key != key)
        position = (position + 1) & mask;
    return &map->slots[position];
}

bool int_map_put(struct int_map *map, uint64_t key, uint64_t value) {
    if (is_crowded(map->count, map->capacity)) {
        struct int_map grown = {NULL, map->count, MAX(map->capacity * 2, 16)};
        if (!(grown.slots = mem_zeroed(grown.capacity, sizeof *grown.slots)))
            return false;
        for (size_t i = 0; i < map->capacity; i++)
            if (map->slots[i].value)
                *find_slot(&grown, map->slots[i].key) = map->slots[i];
        free(map->slots);
        *map = grown;
    }
    struct int_slot *slot = find_slot(map, key);
    map->count += !slot->value;
    *slot = (struct int_slot){key, value};
    return true;
}

uint64_t int_map_take(struct int_map *map, uint64_t key) {
    struct int_slot *slot = map->slots ? find_slot(map, key) : NULL;
    if (!slot || !slot->value)
        return 0;
    uint64_t value = slot->value;
    size_t mask = map->capacity - 1, hole = (size_t)(slot - map->slots);
    /* Pull later entries of the run back over the hole, so that no tombstones build up. */
    for (size_t next = (hole + 1) & mask; map->slots[next].value; next = (next + 1) & mask) {
        size_t home = hash_int(map->slots[next].key) & mask;
        if (((next - home) & mask) >= ((next - hole) & mask)) {
            map->slots[hole] = map->slots[next];
            hole = next;
        }
    }
    map->slots[hole] = (struct int_slot){0};
    map->count--;
    return value;
}

void int_map_free(struct int_map *map) {
    free(map->slots);
    *map = (struct int_map){0};
}
