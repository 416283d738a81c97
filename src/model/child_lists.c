#include "profsh/child_lists.h"

bool child_lists_extend(struct child_lists *lists, const struct stack_table *table) {
    if (!vec_reserve(&lists->links, table->nodes.count + 1))
        return false;
    while (lists->links.count < table->nodes.count)
        lists->links.items[lists->links.count++] = (struct child_link){0};
    return true;
}

void child_lists_free(struct child_lists *lists) {
    vec_free(&lists->links);
}
