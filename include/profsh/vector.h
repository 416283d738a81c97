/* Growable arrays of any type. */
#ifndef PROFSH_VECTOR_H
#define PROFSH_VECTOR_H

#include "profsh/macros.h"

#define VEC(type)                                                                                  \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }
typedef VEC(uint32_t) id_list;
typedef VEC(int64_t) int_list;

bool vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

/* These two macros return false when memory runs out. They evaluate `vec` more than once. */
#define vec_reserve(vec, wanted)                                                                   \
    (LIKELY((wanted) <= (vec)->capacity) ||                                                        \
     vec_grow(&(vec)->items, &(vec)->capacity, (wanted), sizeof(__typeof__(*(vec)->items))))
#define vec_push(vec, ...)                                                                         \
    (vec_reserve(vec, (vec)->count + 1) && ((vec)->items[(vec)->count++] = (__VA_ARGS__), true))
#define vec_last(vec) ((vec)->items[(vec)->count - 1])
/* Takes the address of any vector, so it also serves as AUTO(vec_free). */
void vec_free(void *vec);

#define VEC_EACH(item, vec)                                                                        \
    for (__typeof__(*(vec)->items) *(item) = (vec)->items;                                         \
         (item) && (item) < (vec)->items + (vec)->count; (item)++)

#endif
