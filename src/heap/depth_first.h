/* The depth-first search with which the dominator tree begins. */
#ifndef PROFSH_HEAP_DEPTH_FIRST_H
#define PROFSH_HEAP_DEPTH_FIRST_H

#include "dump.h"

struct edge {
    uint32_t from, to;
};
typedef VEC(struct edge) edge_list;

/* Reachable objects are numbered in depth-first order, from 1 for the root; 0 is unreachable.
 *
 * An object that a strong path reaches is kept alive by strong paths alone. So no weak reference
 * counts towards such an object, nor does any reference from one that is only weakly reachable. */
struct depth_first {
    size_t count;      /* one more than the highest number */
    uint32_t *numbers; /* by object */
    uint32_t *parents; /* by number */
    /* The references that count but are not in the tree, by numbers. Those from an object to its
     * class are left out, since there is one for every object. */
    edge_list other_edges;
    uint8_t *strong; /* a bit for each object that a strong path reaches */
    /* Each has room for a word for every object. Fresh memory is slow, so later phases use them. */
    uint32_t *spare[3];
};

/* Free `search` whether or not this succeeds. */
MUST_USE struct error *search_depth_first(const struct heap *heap, struct depth_first *search);
void depth_first_free(struct depth_first *search);

#endif
