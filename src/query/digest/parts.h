/* What the files that make a digest share. */
#ifndef PROFSH_QUERY_DIGEST_PARTS_H
#define PROFSH_QUERY_DIGEST_PARTS_H

#include "../view.h"
#include "profsh/digest.h"

/* A rank says how light a stack is with all that it calls: 0 is the whole, and the share halves
 * with every RANKS_PER_HALVING. No stack has a lower rank than its parent. */
#define RANKS_PER_HALVING 4
#define RANK_WEIGHTLESS UINT8_MAX

/* A place is where an event's cost goes: twice a node of the tree, plus 1 for its lighter calls. */
static inline uint32_t place_at(stack_id node) {
    return node * 2;
}
static inline uint32_t place_beneath(uint32_t place) {
    return place | 1;
}

/* The view's heaviest stacks, with one node for each list of functions. */
struct ranked_tree {
    VEC(struct stack_node) nodes; /* their "frames" are functions; parents come first */
    VEC(uint8_t) ranks;
    uint32_t *places; /* by stack of the view */
};

MUST_USE struct error *ranked_tree_build(struct ranked_tree *tree, struct view *view, size_t limit);
/* The highest rank in use such that at most `limit` nodes have it or a lower one, or else 0. */
int highest_rank_within(const uint8_t *ranks, size_t count, size_t limit);
/* Gives the digest the stacks and functions that its rows use, and turns the rows' places into
 * those stacks. */
MUST_USE struct error *ranked_tree_export(const struct ranked_tree *tree,
                                          const struct profile *profile, struct digest *digest);
void ranked_tree_free(struct ranked_tree *tree);

/* Sums events by track, place and step. Whenever that gives too many rows, it moves to the next in
 * a fixed series of coarser sums, so the result does not depend on the order of the events. */
struct row_sums {
    struct digest_rows *rows;
    const struct ranked_tree *tree;
    size_t width, limit;
    int highest_rank;
    unsigned coarsenings, doublings;
    uint32_t *places;      /* by place of the tree: where its cost goes now */
    uint32_t *latest_rows; /* by place: 1 + the row that it was last added to */
    struct id_index index; /* 1 + each row */
};

/* The caller sets the members up to `highest_rank` first, and the step of the rows. */
MUST_USE struct error *row_sums_begin(struct row_sums *sums);
/* `event` is a row whose stack is a place. Its time must be the start of a step, or 0 if the rows
 * have no steps. */
MUST_USE struct error *row_sums_add(struct row_sums *sums, const int64_t *event);
/* Adds the rows of `other`, which began with the same settings. Its track i is tracks[i] here, or
 * the same if `tracks` is NULL. */
MUST_USE struct error *row_sums_merge(struct row_sums *sums, const struct row_sums *other,
                                      const uint32_t *tracks);
void row_sums_free(struct row_sums *sums);

/* Sorts the tracks and the rows, so that the same events always give the same digest. */
MUST_USE struct error *digest_sort(struct digest *digest, const struct profile *profile);

static inline int64_t start_of_step(int64_t time, int64_t step) {
    return time - time % step - (time % step < 0 ? step : 0);
}

#endif
