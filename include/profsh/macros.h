/* Small macros, functions and compiler attributes that every module uses. */
#ifndef PROFSH_MACROS_H
#define PROFSH_MACROS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CACHE_LINE 64
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
/* -1, 0 or 1, for sort callbacks. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))
#define ALWAYS_INLINE __attribute__((always_inline)) inline
#define MUST_USE __attribute__((warn_unused_result))
/* Compiles a second version of a function for AVX2, and picks one when the program starts. This is
 * off under ThreadSanitizer, which is not yet initialised at that point. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__SANITIZE_THREAD__) &&                  \
    !defined(__clang__)
#define VECTORIZED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORIZED
#endif
/* Calls `release(&variable)` at the end of the scope. Never in src/bind: Lua errors jump past. */
#define AUTO(release) __attribute__((cleanup(release)))

/* The absolute value, also of INT64_MIN. */
static inline uint64_t magnitude(int64_t value) {
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

/* For qsort. */
static inline int compare_u64(const void *a, const void *b) {
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

#endif
