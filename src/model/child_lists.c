#include "profsh/child_lists.h"

#define LISTED_CHILDREN 8

static bool link_all_stacks(struct child_lists *lists, size_t count) {
    if (!vec_reserve(&lists->links, count))
        return false;
    while (lists->links.count < count)
        lists->links.items[lists->links.count++] = (struct child_link){0};
    return true;
}

stack_id child_lists_search(struct child_lists *lists, struct stack_table *table, stack_id parent,
                            frame_id frame) {
    if (UNLIKELY(!link_all_stacks(lists, table->nodes.count))) {
        table->failed = true;
        return 0;
    }
    struct child_link *links = lists->links.items;
    stack_id *slot = &links[parent].first_child;
    for (int listed = 0; listed < LISTED_CHILDREN; listed++) {
        if (!*slot)
            return *slot = stack_append(table, parent, frame);
        if (table->nodes.items[*slot].frame == frame)
            return *slot;
        slot = &links[*slot].next_sibling;
    }
    return stack_find_branch(table, parent, frame);
}

void child_lists_free(struct child_lists *lists) {
    vec_free(&lists->links);
}
