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

#define LISTED_CHILDREN 8

struct child_link {
    stack_id first_child, next_sibling;
};

struct child_lists {
    VEC(struct child_link) links; /* by stack */
};

/* Gives each of the table's stacks a link, and makes room for one more. */
MUST_USE bool child_lists_extend(struct child_lists *lists, const struct stack_table *table);
void child_lists_free(struct child_lists *lists);

/* Like stack_push. */
static inline stack_id child_lists_push(struct child_lists *lists, struct stack_table *table,
                                        stack_id parent, frame_id frame) {
    size_t count = table->nodes.count;
    if (UNLIKELY(lists->links.count != count || lists->links.capacity == count) &&
        !child_lists_extend(lists, table)) {
        table->failed = true;
        return 0;
    }
    struct child_link *links = lists->links.items;
    stack_id *slot = &links[parent].first_child;
    /* One branch for both ends of the search is mispredicted less often than two. */
    for (int listed = 1; (*slot != 0) & (table->nodes.items[*slot].frame != frame); listed++) {
        if (listed == LISTED_CHILDREN)
            return stack_find_branch(table, parent, frame);
        slot = &links[*slot].next_sibling;
    }
    if (*slot)
        return *slot;
    stack_id added = *slot = stack_append(table, parent, frame);
    if (added)
        links[lists->links.count++] = (struct child_link){0};
    return added;
}

#endif
