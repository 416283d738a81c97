/* Builds stacks for a format that stores a tree of nodes, each with a frame and a parent, and whose
 * samples name a node. Nodes and links may come in any order, and ids may be any numbers. Each
 * node becomes a stack once, when it is first needed. */
#ifndef PROFSH_NODE_TABLE_H
#define PROFSH_NODE_TABLE_H

#include "profsh/profile.h"

struct node_table {
    struct stack_table *stacks; /* the only member to set */
    VEC(struct table_node) nodes;
    struct int_map numbers; /* 1 + the index, by id */
    id_list path;           /* the nodes that wait for their parent's stack */
};

/* Defines a node. Frame 0 adds nothing to stacks, which suits an artificial root. An id that is
 * defined twice is an error. */
MUST_USE struct error *node_table_add(struct node_table *table, uint64_t id, frame_id frame);
/* Gives a node its parent; a node without one is a root. Neither has to be defined yet. It is an
 * error to give a node two different parents, or a parent after its stack was built. */
MUST_USE struct error *node_table_link(struct node_table *table, uint64_t id, uint64_t parent);
/* Finds a node's stack. Fails if the node or an ancestor is not defined, or if they form a cycle.
 * Errors name the node; the caller adds the place in the file. */
MUST_USE struct error *node_table_stack(struct node_table *table, uint64_t id, stack_id *stack);
void node_table_free(struct node_table *table);

#endif
