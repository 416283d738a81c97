/* Which mapping held an address at a time.
 *
 * The ends of all mappings cut the addresses into pieces, which are the leaves of a segment tree.
 * Each mapping is listed, in time order, in the few nodes that together cover its range. So the
 * mappings of an address are those on the way from its leaf to the root, and a lookup stays quick
 * even when a JIT has mapped one range many thousand times. */
#include "profsh/symbols.h"

struct mapping_index {
    uint64_t *bounds; /* leaf i is bounds[i] to bounds[i + 1], and is node leaf_count + i */
    size_t leaf_count;
    uint32_t *starts; /* node n lists entries[starts[n] .. starts[n + 1]) */
    uint32_t *entries;
};

#define MAPPING_LIMIT ((size_t)1 << 25) /* keeps the entries countable in 32 bits */

struct error *address_space_map(struct address_space *space, struct mapping mapping) {
    if (space->mappings.count == MAPPING_LIMIT)
        return error_new("a process is past the limit of %zu mappings", MAPPING_LIMIT);
    if (mapping.start < mapping.end)
        TRY_ALLOC(vec_push(&space->mappings, mapping));
    return NULL;
}

static int compare_by_time(const void *left, const void *right) {
    const struct mapping *a = *(const struct mapping *const *)left;
    const struct mapping *b = *(const struct mapping *const *)right;
    return a->loaded != b->loaded ? COMPARE(a->loaded, b->loaded) : COMPARE(a, b);
}

/* qsort need not be stable, so it sorts pointers, which break the ties. */
static struct error *sort_by_time(struct address_space *space) {
    size_t count = space->mappings.count;
    AUTO_FREE const struct mapping **order = mem_alloc(count, sizeof(struct mapping *));
    TRY_ALLOC(order);
    struct mapping *sorted = mem_alloc(count, sizeof *sorted);
    TRY_ALLOC(sorted);
    for (size_t i = 0; i < count; i++)
        order[i] = &space->mappings.items[i];
    qsort(order, count, sizeof(struct mapping *), compare_by_time);
    for (size_t i = 0; i < count; i++)
        sorted[i] = *order[i];
    free(space->mappings.items);
    space->mappings.items = sorted;
    space->mappings.capacity = count;
    return NULL;
}

static struct error *cut_into_leaves(const struct address_space *space) {
    size_t count = 0;
    uint64_t *bounds = mem_alloc(2 * space->mappings.count + 2, sizeof *bounds);
    TRY_ALLOC(space->index->bounds = bounds);
    bounds[count++] = 0;
    bounds[count++] = UINT64_MAX;
    VEC_EACH (mapping, &space->mappings) {
        bounds[count++] = mapping->start;
        bounds[count++] = mapping->end;
    }
    qsort(bounds, count, sizeof *bounds, compare_u64);
    for (size_t i = 1; i < count; i++)
        if (bounds[i] != bounds[space->index->leaf_count])
            bounds[++space->index->leaf_count] = bounds[i];
    return NULL;
}

static size_t leaf_of(const struct mapping_index *index, uint64_t address) {
    size_t leaf = 0;
    for (size_t count = index->leaf_count; count > 1; count -= count / 2)
        leaf += index->bounds[leaf + count / 2] <= address ? count / 2 : 0;
    return leaf;
}

static void list_in_node(struct mapping_index *index, size_t node, uint32_t mapping) {
    if (index->entries)
        index->entries[--index->starts[node]] = mapping;
    else
        index->starts[node]++;
}

/* Counts the entries of each node or, once they are allocated, fills them in from the back. */
static void list_mappings(const struct address_space *space) {
    struct mapping_index *index = space->index;
    for (uint32_t i = (uint32_t)space->mappings.count; i--;) {
        const struct mapping *mapping = &space->mappings.items[i];
        size_t low = index->leaf_count + leaf_of(index, mapping->start);
        size_t high = index->leaf_count + leaf_of(index, mapping->end - 1) + 1;
        for (; low < high; low /= 2, high /= 2) {
            if (low % 2)
                list_in_node(index, low++, i);
            if (high % 2)
                list_in_node(index, --high, i);
        }
    }
}

struct error *address_space_seal(struct address_space *space) {
    if (!space->mappings.count)
        return NULL;
    TRY(sort_by_time(space));
    struct mapping_index *index = space->index = mem_zeroed(1, sizeof *index);
    TRY_ALLOC(index);
    TRY(cut_into_leaves(space));
    size_t nodes = 2 * index->leaf_count;
    TRY_ALLOC(index->starts = mem_zeroed(nodes + 1, sizeof *index->starts));
    list_mappings(space);
    for (size_t node = 1; node <= nodes; node++)
        index->starts[node] += index->starts[node - 1];
    TRY_ALLOC(index->entries = mem_alloc(index->starts[nodes], sizeof *index->entries));
    list_mappings(space);
    return NULL;
}

void address_space_free(struct address_space *space) {
    if (space->index) {
        free(space->index->bounds);
        free(space->index->starts);
        free(space->index->entries);
    }
    free(space->index);
    vec_free(&space->mappings);
    *space = (struct address_space){0};
}

size_t address_space_epoch(const struct address_space *space, int64_t time) {
    size_t low = 0, high = space->mappings.count;
    if (high && vec_last(&space->mappings).loaded <= time)
        return high;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (space->mappings.items[middle].loaded <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The mappings of one leaf that are nearest to an epoch, each as its index plus one, or 0. */
struct neighbours {
    uint32_t before, after;
};

static struct neighbours find_neighbours(const struct mapping_index *index, size_t leaf,
                                         size_t epoch) {
    struct neighbours found = {0};
    for (size_t node = index->leaf_count + leaf; node; node /= 2) {
        uint32_t low = index->starts[node], high = index->starts[node + 1];
        while (low < high) {
            uint32_t middle = low + (high - low) / 2;
            if (index->entries[middle] < epoch)
                low = middle + 1;
            else
                high = middle;
        }
        if (low > index->starts[node])
            found.before = MAX(found.before, index->entries[low - 1] + 1);
        if (low < index->starts[node + 1] && (!found.after || index->entries[low] < found.after))
            found.after = index->entries[low] + 1;
    }
    return found;
}

struct placement address_space_find(const struct address_space *space, uint64_t address,
                                    int64_t time) {
    struct placement placement = {NULL, 0, UINT64_MAX};
    for (; space; time = space->forked, space = space->parent) {
        const struct mapping_index *index = space->index;
        if (!index || address == UINT64_MAX)
            continue;
        size_t leaf = leaf_of(index, address);
        placement.low = MAX(placement.low, index->bounds[leaf]);
        placement.high = MIN(placement.high, index->bounds[leaf + 1]);
        uint32_t number = find_neighbours(index, leaf, address_space_epoch(space, time)).before;
        if (number) {
            const struct mapping *mapping = &space->mappings.items[number - 1];
            placement.mapping = mapping->image ? mapping : NULL;
            break;
        }
    }
    return address == UINT64_MAX ? (struct placement){NULL, address, address} : placement;
}

const struct mapping *address_space_find_later(const struct address_space *space, uint64_t address,
                                               int64_t time) {
    if (!space->index || address == UINT64_MAX)
        return NULL;
    size_t leaf = leaf_of(space->index, address), epoch = address_space_epoch(space, time);
    while ((epoch = find_neighbours(space->index, leaf, epoch).after))
        if (space->mappings.items[epoch - 1].image)
            return &space->mappings.items[epoch - 1];
    return NULL;
}
