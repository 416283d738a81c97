/* Stacks, stored as a forest in one array: each is its parent stack and its innermost frame. */
#ifndef PROFSH_STACKS_H
#define PROFSH_STACKS_H

#include "profsh/hash.h"
#include "profsh/ids.h"
#include "profsh/vector.h"

struct stack_node {
    stack_id parent;
    frame_id frame;
};

/* Most stacks are the only child of their parent and directly follow it in `nodes`. Only the
 * others are in `branches`, which keeps most lookups away from the hash table and in cache. */
struct stack_table {
    VEC(struct stack_node) nodes;
    struct id_index branches;
    bool failed;
};

MUST_USE bool stack_table_init(struct stack_table *table);
void stack_table_free(struct stack_table *table);
stack_id stack_find_branch(struct stack_table *table, stack_id parent, frame_id frame);

/* Adds a stack without looking for an equal one. */
static inline stack_id stack_append(struct stack_table *table, stack_id parent, frame_id frame) {
    if (LIKELY(table->nodes.count < ID_LIMIT &&
               vec_push(&table->nodes, (struct stack_node){parent, frame})))
        return (stack_id)table->nodes.count - 1;
    table->failed = true;
    return 0;
}

static inline bool stack_is(const struct stack_table *table, stack_id stack, stack_id parent,
                            frame_id frame) {
    return stack < table->nodes.count && table->nodes.items[stack].parent == parent &&
           table->nodes.items[stack].frame == frame;
}

/* Returns the stack in which `parent` calls `frame`. When memory runs out, returns 0 and sets
 * `failed`. */
static inline stack_id stack_push(struct stack_table *table, stack_id parent, frame_id frame) {
    if (parent + 1 == table->nodes.count)
        return stack_append(table, parent, frame);
    if (stack_is(table, parent + 1, parent, frame))
        return parent + 1;
    return stack_find_branch(table, parent, frame);
}

/* Replaces the contents of `frames` with the stack's, outermost first. */
MUST_USE bool stack_frames(const struct stack_table *table, stack_id stack, id_list *frames);
/* The number of frames of each stack, for the caller to free. */
uint32_t *stack_depths(const struct stack_table *table);

/* Copies stacks on demand, to another table or within one. Each node is visited once, for as long
 * as the root stays the same. */
struct stack_copier {
    const struct stack_table *from;
    struct stack_table *to;
    frame_id (*copy_frame)(void *owner, frame_id frame); /* NULL keeps the frames */
    void *owner;
    struct copied_stack {
        stack_id copy, root;
    } * copies; /* the latest, by stack; made on first use, for the stacks that there are then */
    id_list pending;
};

/* The copy of `stack` on top of `root`. Like stack_push, it records a failure in the table. */
stack_id stack_copy(struct stack_copier *copier, stack_id stack, stack_id root);
void stack_copier_free(struct stack_copier *copier);

#endif
