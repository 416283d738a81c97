/* Facts about a forest that depend on no weights. They are found by passes in order of id, in which
 * no load waits for another, and kept by the view that owns the forest. */
#include "view.h"

#define SMALLEST_PART 100000

static struct forest_parts forest_split(const struct stack_table *stacks, unsigned jobs) {
    const struct stack_node *nodes = stacks->nodes.items;
    stack_id count = (stack_id)stacks->nodes.count, cuts[PART_LIMIT];
    size_t wanted = MIN(MIN(jobs, PART_LIMIT), count / SMALLEST_PART), found = 0;
    /* A cut is taken once the part above it has most of its fair share. */
    stack_id share = wanted > 1 ? count / (stack_id)wanted * 2 / 3 : 0, top = count;
    stack_id lowest = UINT32_MAX; /* parent - 1 above here, so that the empty stack is no bar */
    for (stack_id stack = count - 1; found + 1 < wanted && stack > share / 2; stack--) {
        lowest = MIN(lowest, nodes[stack].parent - 1);
        if (UNLIKELY(lowest + 1 >= stack || lowest == UINT32_MAX) && top - stack >= share)
            top = cuts[found++] = stack;
    }
    struct forest_parts parts = {found + 1, {1}};
    for (size_t i = 0; i < found; i++)
        parts.bounds[found - i] = cuts[i];
    parts.bounds[parts.count] = count;
    return parts;
}

void forest_order(const struct stack_node *nodes, stack_id first, stack_id limit, stack_id *order,
                  uint32_t *ends) {
    /* Each entry of `ends` is first the number of descendants, then the next child's position.
     * The empty stack's is private, since every part has one. */
    uint32_t root = 0;
    for (stack_id stack = limit; stack-- > first;)
        *(nodes[stack].parent ? &ends[nodes[stack].parent] : &root) += ends[stack] + 1;
    root = first;
    for (stack_id stack = first; stack < limit; stack++) {
        uint32_t *next = nodes[stack].parent ? &ends[nodes[stack].parent] : &root, position = *next;
        *next = position + ends[stack] + 1;
        ends[stack] = position + 1;
        order[position] = stack;
    }
}

function_id *frame_functions(const struct profile *profile) {
    function_id *functions = mem_alloc(profile->frames.count, sizeof *functions);
    for (size_t frame = 0; functions && frame < profile->frames.count; frame++)
        functions[frame] = profile->frames.items[frame].function;
    return functions;
}

struct keying {
    const struct view *view;
    const function_id *functions; /* by frame; if NULL, `keys` has the id of each stack */
    size_t id_count;
    stack_id *order;
    uint32_t *keys, *ends;
};

static struct error *key_part(void *shared, size_t index) {
    const struct keying *keying = shared;
    const struct stack_node *nodes = keying->view->stacks->nodes.items;
    const stack_id *bounds = keying->view->forest->own.parts.bounds + index;
    /* By id: where the subtree of its latest outermost stack ends. Id 0 is the empty stack's. */
    AUTO_FREE uint32_t *covered = mem_zeroed(keying->id_count, sizeof *covered);
    TRY_ALLOC(covered);
    covered[0] = UINT32_MAX;
    uint32_t *keys = keying->keys, *ends = keying->ends;
    forest_order(nodes, bounds[0], bounds[1], keying->order, ends);
    for (uint32_t position = bounds[0], limit = bounds[1]; position < limit; position++) {
        stack_id stack = keying->order[position];
        uint32_t id = keying->functions ? keying->functions[nodes[stack].frame] : keys[stack];
        uint32_t is_inner = position < covered[id];
        covered[id] = MAX(covered[id], ends[stack]);
        keys[stack] = id << 1 | is_inner;
    }
    return NULL;
}

static struct error *key_parts(struct keying keying) {
    AUTO_FREE stack_id *order = mem_alloc(keying.view->stacks->nodes.count, sizeof *order);
    TRY_ALLOC(keying.order = order);
    return workers_run(keying.view->context, keying.view->forest->own.parts.count, key_part,
                       &keying);
}

struct error *view_find_keys(const struct view *view) {
    struct view *owner = view->forest;
    if (owner->own.keys)
        return NULL;
    AUTO_FREE function_id *functions = frame_functions(view->profile);
    AUTO_FREE uint32_t *keys = mem_zeroed(view->stacks->nodes.count, sizeof *keys);
    TRY_ALLOC(functions && keys);
    owner->own.parts = forest_split(view->stacks, view->context->jobs);
    /* A stack's end is last read just before its key is written, so they share an array. */
    TRY(key_parts(
        (struct keying){view, functions, view->profile->functions.count, NULL, keys, keys}));
    owner->own.keys = keys;
    keys = NULL;
    return NULL;
}

struct error *forest_mark_inner(const struct view *view, uint32_t *ids, size_t id_count) {
    AUTO_FREE uint32_t *ends = mem_zeroed(view->stacks->nodes.count, sizeof *ends);
    TRY_ALLOC(ends);
    return key_parts((struct keying){view, NULL, id_count, NULL, ids, ends});
}

void view_mark_frames(const struct view *view, uint8_t *frames) {
    struct view *owner = view->forest;
    if (owner->own.used_frames) {
        memcpy(frames, owner->own.used_frames, owner->own.used_frame_count);
        return;
    }
    const struct stack_node *nodes = view->stacks->nodes.items;
    for (size_t stack = 1, count = view->stacks->nodes.count; stack < count; stack++)
        frames[nodes[stack].frame] = 1;
    size_t count = owner->own.used_frame_count = view->profile->frames.count;
    if ((owner->own.used_frames = arena_alloc(&owner->own.arena, count)))
        memcpy(owner->own.used_frames, frames, count);
}
