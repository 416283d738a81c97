/* Sums a view's weights by a key on each of its stacks. A key is twice an id, such as a function,
 * plus 1 if that id is also further out on the stack. So an id's total, which counts once in a
 * stack, is the weight beneath its even key, and one backward pass over the forest computes it. */
#ifndef PROFSH_QUERY_RESULTS_KEYED_SUMS_H
#define PROFSH_QUERY_RESULTS_KEYED_SUMS_H

#include "../view.h"

struct cost {
    int64_t self, beneath;
};

struct keyed_sums {
    struct weights weights;  /* the caller finds these first */
    const uint32_t *leaving; /* if the caller sets it: by stack, a key that stops counting there */
    const struct view *view;
    const struct forest_parts *parts;
    const uint32_t *keys;
    size_t key_count;
    struct column_sums {
        int64_t *beneath;               /* by stack */
        struct cost *costs[PART_LIMIT]; /* the first ends up with the sum of all */
    } columns[METRIC_LIMIT + 1];
};

/* Key 0 is the empty stack's alone; a stack that is of no interest has key 1. */
MUST_USE struct error *keyed_sums_run(struct keyed_sums *sums, const struct view *view,
                                      const uint32_t *keys, size_t id_count);
/* Call after keyed_sums_run. Moves each stack's own weight from its innermost key to its
 * outermost. */
void keyed_sums_invert(struct keyed_sums *sums);
void keyed_sums_free(struct keyed_sums *sums);
/* The costs of an id's two keys. Of the calls, which follow the metrics, only `self` is summed.
 * What is beneath key 0 is the total of the view. */
static inline const struct cost *keyed_cost(const struct keyed_sums *sums, size_t column,
                                            size_t id) {
    return &sums->columns[column].costs[0][2 * id];
}
bool keyed_sums_are_zero(const struct keyed_sums *sums, size_t id);

/* Adds with wrap-around. The sums beneath odd keys count a weight many times, so they may
 * overflow. */
static inline int64_t wrapping_sum(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

#endif
