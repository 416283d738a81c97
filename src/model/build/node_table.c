/* Turns a tree of nodes into stacks, without recursion. */
#include "profsh/node_table.h"

#include <inttypes.h>

struct table_node {
    uint64_t id;
    uint32_t parent; /* 1 + its index, or 0 for a root */
    frame_id frame;
    stack_id stack;
    bool is_defined, has_stack;
};

/* Sets `number` to 1 + the node's index. A node that is new is added, as not yet defined. */
static struct error *find_or_add(struct node_table *table, uint64_t id, uint32_t *number) {
    *number = (uint32_t)int_map_get(&table->numbers, id);
    if (*number)
        return NULL;
    if (table->nodes.count == ID_LIMIT)
        return error_new("it is past the limit of %u nodes", ID_LIMIT);
    TRY_ALLOC(vec_push(&table->nodes, (struct table_node){.id = id}));
    *number = (uint32_t)table->nodes.count;
    TRY_ALLOC(int_map_put(&table->numbers, id, *number));
    return NULL;
}

struct error *node_table_add(struct node_table *table, uint64_t id, frame_id frame) {
    uint32_t number;
    TRY(find_or_add(table, id, &number));
    struct table_node *node = &table->nodes.items[number - 1];
    if (node->is_defined)
        return error_new("node %" PRIu64 " is defined twice", id);
    node->is_defined = true;
    node->frame = frame;
    return NULL;
}

struct error *node_table_link(struct node_table *table, uint64_t id, uint64_t parent) {
    uint32_t number, parent_number;
    TRY(find_or_add(table, id, &number));
    TRY(find_or_add(table, parent, &parent_number));
    struct table_node *node = &table->nodes.items[number - 1];
    if (node->parent == parent_number)
        return NULL;
    if (node->parent)
        return error_new("node %" PRIu64 " has two parents", id);
    if (node->has_stack)
        return error_new("node %" PRIu64 " gets its parent after it was used", id);
    node->parent = parent_number;
    return NULL;
}

/* Lists in `path` the node and those of its ancestors that have no stack yet, innermost first.
 * `base` is set to the stack that they stand on. */
static struct error *climb(struct node_table *table, uint32_t number, stack_id *base) {
    table->path.count = 0;
    *base = 0;
    while (number) {
        const struct table_node *node = &table->nodes.items[number - 1];
        if (node->has_stack) {
            *base = node->stack;
            break;
        }
        if (!node->is_defined)
            return error_new("node %" PRIu64 " is not defined", node->id);
        /* A path that is longer than the table has entered a cycle. */
        if (table->path.count == table->nodes.count)
            return error_new("node %" PRIu64 " is its own ancestor", node->id);
        TRY_ALLOC(vec_push(&table->path, number));
        number = node->parent;
    }
    return NULL;
}

struct error *node_table_stack(struct node_table *table, uint64_t id, stack_id *stack) {
    uint32_t number;
    TRY(find_or_add(table, id, &number));
    TRY(climb(table, number, stack));
    for (size_t i = table->path.count; i--;) {
        struct table_node *node = &table->nodes.items[table->path.items[i] - 1];
        if (node->frame)
            *stack = stack_push(table->stacks, *stack, node->frame);
        node->stack = *stack;
        node->has_stack = true;
    }
    TRY_ALLOC(!table->stacks->failed);
    return NULL;
}

void node_table_free(struct node_table *table) {
    vec_free(&table->nodes);
    int_map_free(&table->numbers);
    vec_free(&table->path);
}
