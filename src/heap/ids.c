/* Numbers the objects in order of id, at about a byte for each.
 *
 * Ids are mostly addresses, so they lie close together. A page has a bit for each of 512 possible
 * ids, and an object's number is the count of set bits up to its own. */
#include "dump.h"

#define PAGE_WORDS 8
#define KEYS_FOR_A_PAGE 8 /* at most, in a dense table */
#define PAGE_SLOTS ((uint64_t)64 * PAGE_WORDS)

struct id_page {
    uint64_t key;
    object_id first;
    uint16_t before[PAGE_WORDS]; /* the set bits in the earlier words */
    uint64_t bits[PAGE_WORDS];
};

struct id_pages {
    VEC(struct id_page) pages; /* in order of key, once they are numbered */
    struct int_map numbers;    /* 1 + the index, by key */
    /* The same from `first_key` on, if the keys are close enough together; else empty. */
    id_list dense_numbers;
    uint64_t first_key;
    struct id_page *current; /* while ids are being added: that of the last */
    unsigned shift;          /* the low bits that no id has */
};

static void clear_pages(struct id_pages *ids) {
    vec_free(&ids->pages);
    int_map_free(&ids->numbers);
    vec_free(&ids->dense_numbers);
}

/* The builtin is a library call unless the compiler may assume the instruction. */
static inline unsigned count_bits(uint64_t bits) {
    bits -= bits >> 1 & 0x5555555555555555U;
    bits = (bits & 0x3333333333333333U) + (bits >> 2 & 0x3333333333333333U);
    return (unsigned)((((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0fU) * 0x0101010101010101U) >> 56);
}

static struct error *open_page(struct id_pages *ids, uint64_t key) {
    uint64_t number = int_map_get(&ids->numbers, key);
    if (!number)
        TRY_ALLOC(vec_push(&ids->pages, (struct id_page){.key = key}) &&
                  int_map_put(&ids->numbers, key, number = ids->pages.count));
    ids->current = &ids->pages.items[number - 1];
    return NULL;
}

static inline struct error *mark_slot(struct id_pages *ids, uint64_t slot) {
    if (UNLIKELY(!ids->current || ids->current->key != slot / PAGE_SLOTS))
        TRY(open_page(ids, slot / PAGE_SLOTS));
    ids->current->bits[slot / 64 % PAGE_WORDS] |= (uint64_t)1 << slot % 64;
    return NULL;
}

/* Marks the same ids again, in pages with a smaller shift. */
static struct error *lower_shift(struct id_pages *ids, unsigned shift) {
    AUTO(clear_pages) struct id_pages old = *ids;
    *ids = (struct id_pages){.shift = shift};
    VEC_EACH (page, &old.pages)
        for (uint64_t word = 0; word < PAGE_WORDS; word++)
            for (uint64_t bits = page->bits[word]; bits; bits &= bits - 1) {
                uint64_t slot =
                    page->key * PAGE_SLOTS + word * 64 + (uint64_t)__builtin_ctzll(bits);
                TRY(mark_slot(ids, slot << (old.shift - shift)));
            }
    return NULL;
}

struct id_pages *id_pages_create(void) {
    struct id_pages *ids = mem_zeroed(1, sizeof *ids);
    if (ids)
        ids->shift = 63;
    return ids;
}

struct error *id_pages_add(struct id_pages *ids, const uint64_t *list, size_t count) {
    uint64_t all = (uint64_t)1 << ids->shift;
    for (size_t i = 0; i < count; i++)
        all |= list[i];
    unsigned shift = (unsigned)__builtin_ctzll(all);
    if (shift < ids->shift)
        TRY(lower_shift(ids, shift));
    for (size_t i = 0; i < count; i++)
        if (list[i])
            TRY(mark_slot(ids, list[i] >> shift));
    return NULL;
}

static struct error *gather_ids(struct heap *heap, struct share *share) {
    (void)heap;
    for (struct dump_record record = {0}; share_next(share, &record);)
        if (record.type != RECORD_ROOT)
            TRY_ALLOC(vec_push(&share->ids, record.id));
    return NULL;
}

static struct error *keep_ids(struct heap *heap, struct share *share) {
    return id_pages_add(heap->graph.ids, share->ids.items, share->ids.count);
}

static int compare_pages(const void *a, const void *b) {
    return COMPARE(((const struct id_page *)a)->key, ((const struct id_page *)b)->key);
}

/* The addresses of a heap are mostly one range. An array is then far smaller than the hash table.
 */
static struct error *index_densely(struct id_pages *ids) {
    if (!ids->pages.count)
        return NULL;
    uint64_t first = ids->pages.items[0].key, span = vec_last(&ids->pages).key - first + 1;
    if (span > ids->pages.count * KEYS_FOR_A_PAGE)
        return NULL;
    TRY_ALLOC(ids->dense_numbers.items = mem_zeroed(span, sizeof(uint32_t)));
    ids->dense_numbers.count = span;
    ids->first_key = first;
    for (size_t i = 0; i < ids->pages.count; i++)
        ids->dense_numbers.items[ids->pages.items[i].key - first] = (uint32_t)i + 1;
    int_map_free(&ids->numbers);
    return NULL;
}

struct error *heap_number_objects(struct heap *heap) {
    if (!heap->graph.ids) {
        TRY_ALLOC(heap->graph.ids = id_pages_create());
        TRY(heap_read_shares(heap, gather_ids, keep_ids));
    }
    struct id_pages *ids = heap->graph.ids;
    if (ids->pages.count)
        qsort(ids->pages.items, ids->pages.count, sizeof *ids->pages.items, compare_pages);
    size_t count = 1;
    VEC_EACH (page, &ids->pages) {
        TRY_ALLOC(int_map_put(&ids->numbers, page->key, (uint64_t)(page - ids->pages.items) + 1));
        page->first = (object_id)count;
        for (size_t word = 0; word < PAGE_WORDS; count += count_bits(page->bits[word++]))
            page->before[word] = (uint16_t)(count - page->first);
        if (count > HEAP_OBJECT_LIMIT)
            return error_new("the dump is past the limit of %u objects", HEAP_OBJECT_LIMIT);
    }
    TRY(index_densely(ids));
    heap->graph.count = count;
    return NULL;
}

static inline const struct id_page *page_of(const struct id_pages *ids, uint64_t id) {
    uint64_t slot = id >> ids->shift, key = slot / PAGE_SLOTS;
    uint64_t number = key - ids->first_key < ids->dense_numbers.count
                          ? ids->dense_numbers.items[key - ids->first_key]
                          : int_map_get(&ids->numbers, key);
    return number && slot << ids->shift == id ? &ids->pages.items[number - 1] : NULL;
}

static inline object_id find_in_page(const struct id_page *page, uint64_t slot) {
    uint64_t word = slot / 64 % PAGE_WORDS, bit = (uint64_t)1 << slot % 64;
    return page && page->bits[word] & bit
               ? page->first + page->before[word] + count_bits(page->bits[word] & (bit - 1))
               : 0;
}

object_id heap_find(const struct heap *heap, uint64_t id) {
    return find_in_page(page_of(heap->graph.ids, id), id >> heap->graph.ids->shift);
}

VECTORIZED void heap_find_all(const struct heap *heap, struct share *share) {
    const struct id_pages *ids = heap->graph.ids;
    for (size_t i = 0; i < share->ids.count; i++) {
        uint64_t id = share->ids.items[i];
        share->objects.items[i].object = find_in_page(page_of(ids, id), id >> ids->shift);
    }
}

/* Resolves ids to objects. Each step is done for the whole batch before the next step, so that the
 * cache misses overlap. */
VECTORIZED void heap_resolve_edges(const struct heap *heap, struct pending_edges *pending,
                                   uint32_t *edges) {
    const struct id_pages *ids = heap->graph.ids;
    const struct id_page *pages[PENDING_EDGES];
    for (size_t i = 0; !ids->dense_numbers.count && i < pending->count; i++)
        int_map_prefetch(&ids->numbers, (pending->ids[i] >> ids->shift) / PAGE_SLOTS);
    for (size_t i = 0; i < pending->count; i++)
        if ((pages[i] = page_of(ids, pending->ids[i]))) {
            __builtin_prefetch(&pages[i]->first);
            __builtin_prefetch(&pages[i]->bits[(pending->ids[i] >> ids->shift) / 64 % PAGE_WORDS]);
        }
    for (size_t i = 0; i < pending->count; i++)
        edges[pending->words[i]] |= find_in_page(pages[i], pending->ids[i] >> ids->shift);
    pending->count = 0;
}

uint64_t heap_id(const struct heap *heap, object_id object) {
    const struct id_pages *ids = heap->graph.ids;
    const struct id_page *page = ids->pages.items;
    for (size_t count = ids->pages.count; count > 1; count -= count / 2)
        page += page[count / 2].first <= object ? count / 2 : 0;
    uint64_t rank = object - page->first, word = PAGE_WORDS - 1;
    while (page->before[word] > rank)
        word--;
    uint64_t bits = page->bits[word];
    for (rank -= page->before[word]; rank; rank--)
        bits &= bits - 1;
    return (page->key * PAGE_SLOTS + word * 64 + (uint64_t)__builtin_ctzll(bits)) << ids->shift;
}

void id_pages_free(struct id_pages *pages) {
    if (pages)
        clear_pages(pages);
    free(pages);
}
