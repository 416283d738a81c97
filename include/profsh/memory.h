/* Checked allocation and arenas. The mem_* functions check count x size for overflow, ask for huge
 * pages under large blocks, and pair with free(). */
#ifndef PROFSH_MEMORY_H
#define PROFSH_MEMORY_H

#include "profsh/macros.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

void *mem_alloc(size_t count, size_t size);
void *mem_zeroed(size_t count, size_t size);
/* Has the kernel provide these pages now, if it can. It changes no byte, so an idle thread can do
 * it for memory that another is filling. */
void mem_prefault(void *start, size_t size);
void *mem_resize(void *block, size_t count, size_t size);
char *mem_format(const char *format, ...) PRINTF_LIKE(1);
char *mem_vformat(const char *format, va_list arguments);

static inline void mem_release(void *pointer_to_block) {
    free(*(void **)pointer_to_block);
}
#define AUTO_FREE AUTO(mem_release)

/* Many small blocks with one lifetime. Blocks never move and are 8-byte aligned. */
struct arena {
    struct arena_chunk *chunks;
    char *next;
    size_t left, size;
};

void *arena_alloc(struct arena *arena, size_t size);
struct text;
/* A NUL-terminated copy, or NULL. */
char *arena_copy(struct arena *arena, struct text text);
/* Moves every block of `donor` into `arena`. */
void arena_adopt(struct arena *arena, struct arena *donor);
void arena_free(struct arena *arena);

#endif
