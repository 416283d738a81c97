/* Builds a large table of stacks faster than stack_push does, where a stack is usually asked for
 * near its relatives, as in a replay of calls or a copy of another table.
 *
 * The first few children of each stack form a linked list. They were usually created at about the
 * same time, so they lie close together in memory. Walking the list is faster than probing the
 * table's hash index, which misses the cache. Equal stacks get one id, unless something else also
 * adds to the table. */
#ifndef PROFSH_CHILD_LISTS_H
#define PROFSH_CHILD_LISTS_H

#include "profsh/stacks.h"

struct child_link {
    stack_id first_child, next_sibling;
};

struct child_lists {
    VEC(struct child_link) links; /* by stack */
};

stack_id child_lists_search(struct child_lists *lists, struct stack_table *table, stack_id parent,
                            frame_id frame);
void child_lists_free(struct child_lists *lists);

/* Like stack_push. Stacks tend to recur in the order in which they were made, so this first tries
 * the one after `previous`, which should be the result of the caller's previous call. */
static inline stack_id child_lists_push(struct child_lists *lists, struct stack_table *table,
                                        stack_id previous, stack_id parent, frame_id frame) {
    if (stack_is(table, previous + 1, parent, frame))
        return previous + 1;
    return child_lists_search(lists, table, parent, frame);
}

#endif
