/* Checked allocation, arenas and vectors. */
#include "profsh/memory.h"
#include "profsh/text.h"
#include "profsh/vector.h"

#include <malloc.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define HUGE_BLOCK ((size_t)4 << 20)
#define FIRST_CHUNK ((size_t)16 << 10)
#define LARGEST_CHUNK ((size_t)16 << 20)

/* On large tables, page faults and TLB misses cost more than the work itself. The madvise call
 * covers the block's whole mapping, because realloc cannot move a mapping that madvise has
 * split. */
static void *prefer_huge_pages(void *block, size_t size) {
    if (block && size >= HUGE_BLOCK) {
        size_t lead = (uintptr_t)block % (size_t)sysconf(_SC_PAGESIZE);
        madvise((char *)block - lead, lead + malloc_usable_size(block), MADV_HUGEPAGE);
    }
    return block;
}

void *mem_resize(void *block, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX)
        return NULL;
    return prefer_huge_pages(realloc(block, MAX(bytes, 1)), bytes);
}

void *mem_alloc(size_t count, size_t size) {
    return mem_resize(NULL, count, size);
}

void *mem_zeroed(size_t count, size_t size) {
    return prefer_huge_pages(calloc(MAX(count, 1), MAX(size, 1)), count * size);
}

void mem_prefault(void *start, size_t size) {
#ifdef MADV_POPULATE_WRITE
    size_t lead = (uintptr_t)start % (size_t)sysconf(_SC_PAGESIZE);
    madvise((char *)start - lead, lead + size, MADV_POPULATE_WRITE);
#else
    (void)start;
    (void)size;
#endif
}

char *mem_vformat(const char *format, va_list arguments) {
    char *text;
    return vasprintf(&text, format, arguments) < 0 ? NULL : text;
}

char *mem_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = mem_vformat(format, arguments);
    va_end(arguments);
    return text;
}

struct arena_chunk {
    struct arena_chunk *next;
    uint64_t data[];
};

void *arena_alloc(struct arena *arena, size_t size) {
    if (size > PTRDIFF_MAX)
        return NULL;
    size = (MAX(size, 1) + 7) & ~(size_t)7;
    if (size > arena->left) {
        size_t chunk_size = MAX(size, MIN(MAX(arena->size, FIRST_CHUNK), LARGEST_CHUNK));
        struct arena_chunk *chunk = mem_alloc(1, sizeof *chunk + chunk_size);
        if (!chunk)
            return NULL;
        chunk->next = arena->chunks;
        *arena = (struct arena){chunk, (char *)chunk->data, chunk_size, arena->size + chunk_size};
    }
    arena->next += size;
    arena->left -= size;
    return arena->next - size;
}

char *arena_copy(struct arena *arena, struct text text) {
    char *copy = arena_alloc(arena, text.size + 1);
    if (!copy)
        return NULL;
    if (text.size)
        memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';
    return copy;
}

void arena_adopt(struct arena *arena, struct arena *donor) {
    struct arena_chunk **tail = &donor->chunks;
    while (*tail)
        tail = &(*tail)->next;
    *tail = arena->chunks;
    arena->chunks = donor->chunks;
    arena->size += donor->size;
    *donor = (struct arena){0};
}

void arena_free(struct arena *arena) {
    while (arena->chunks) {
        struct arena_chunk *chunk = arena->chunks;
        arena->chunks = chunk->next;
        free(chunk);
    }
    *arena = (struct arena){0};
}

/* Vectors of all types pass through here, so their pointers are moved as bytes. */
bool vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size) {
    size_t grown = MAX(wanted, MAX(*capacity * 2, 8));
    void *block;
    memcpy(&block, items, sizeof block);
    block = mem_resize(block, grown, item_size);
    if (!block)
        return false;
    memcpy(items, &block, sizeof block);
    *capacity = grown;
    return true;
}

void vec_free(void *vec) {
    void *block;
    memcpy(&block, vec, sizeof block);
    free(block);
    memset(vec, 0, sizeof(id_list));
}
