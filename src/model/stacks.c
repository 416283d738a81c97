/* The forest of stacks: the parts that are not inlined from stacks.h. */
#include "profsh/stacks.h"
#include "profsh/memory.h"

bool stack_table_init(struct stack_table *table) {
    *table = (struct stack_table){0};
    return vec_push(&table->nodes, (struct stack_node){0, 0});
}

void stack_table_free(struct stack_table *table) {
    vec_free(&table->nodes);
    id_index_free(&table->branches);
}

stack_id stack_find_branch(struct stack_table *table, stack_id parent, frame_id frame) {
    uint64_t hash = hash_int((uint64_t)parent << 32 | frame);
    struct probe probe = id_index_probe(&table->branches, hash);
    stack_id stack;
    while ((stack = probe_next(&probe)))
        if (stack_is(table, stack, parent, frame))
            return stack;
    stack = stack_append(table, parent, frame);
    if (stack && id_index_add(&table->branches, hash, stack))
        return stack;
    table->failed = true;
    return 0;
}

bool stack_frames(const struct stack_table *table, stack_id stack, id_list *frames) {
    frames->count = 0;
    for (; stack; stack = table->nodes.items[stack].parent)
        if (!vec_push(frames, table->nodes.items[stack].frame))
            return false;
    for (size_t low = 0, high = frames->count; low + 1 < high; low++, high--) {
        frame_id inner = frames->items[low];
        frames->items[low] = frames->items[high - 1];
        frames->items[high - 1] = inner;
    }
    return true;
}

uint32_t *stack_depths(const struct stack_table *table) {
    uint32_t *depths = mem_zeroed(table->nodes.count, sizeof *depths);
    for (size_t stack = 1; depths && stack < table->nodes.count; stack++)
        depths[stack] = depths[table->nodes.items[stack].parent] + 1;
    return depths;
}

stack_id stack_copy(struct stack_copier *copier, stack_id stack, stack_id root) {
    if (!copier->copies)
        copier->copies = mem_zeroed(copier->from->nodes.count, sizeof *copier->copies);
    struct copied_stack *copies = copier->copies;
    copier->to->failed |= !copies;
    if (!copies)
        return 0;
    for (; stack && !(copies[stack].copy && copies[stack].root == root);
         stack = copier->from->nodes.items[stack].parent)
        copier->to->failed |= !vec_push(&copier->pending, stack);
    stack_id copy = stack ? copies[stack].copy : root;
    while (copier->pending.count) {
        stack = copier->pending.items[--copier->pending.count];
        frame_id frame = copier->from->nodes.items[stack].frame;
        copy = stack_push(copier->to, copy,
                          copier->copy_frame ? copier->copy_frame(copier->owner, frame) : frame);
        copies[stack] = (struct copied_stack){copy, root};
    }
    return copy;
}

void stack_copier_free(struct stack_copier *copier) {
    free(copier->copies);
    vec_free(&copier->pending);
}
