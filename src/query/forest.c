/* Properties of a forest that do not depend on weights. They are computed by passes in order of id,
 * in which no memory load depends on another, and are cached in the view that owns the forest. */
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

const struct forest_parts *forest_parts(const struct view *view) {
    struct forest_parts *parts = &view->forest->own.parts;
    if (!parts->count)
        *parts = forest_split(view->stacks, view->context->jobs);
    return parts;
}

static void order_part(const struct stack_node *nodes, stack_id first, stack_id limit,
                       stack_id *order, uint32_t *ends) {
    /* Each entry of `ends` is first the number of descendants, then the next child's position.
     * The entry of the empty stack is a local variable, since all parts would otherwise write to
     * it. */
    uint32_t root = 0;
    for (stack_id stack = limit; stack-- > first;) {
        stack_id parent = nodes[stack].parent;
        uint32_t *descendants = parent ? &ends[parent] : &root;
        *descendants += ends[stack] + 1;
    }
    root = 0;
    for (stack_id stack = first; stack < limit; stack++) {
        uint32_t *next = nodes[stack].parent ? &ends[nodes[stack].parent] : &root;
        uint32_t position = *next;
        *next = position + ends[stack] + 1;
        ends[stack] = position + 1;
        order[position] = stack;
    }
}

struct walking {
    const struct stack_node *nodes;
    const struct forest_parts *parts;
    uint32_t *ends;
    part_visitor *visit;
    void *shared;
};

static struct error *walk_part(void *shared, size_t index) {
    const struct walking *walking = shared;
    stack_id first = walking->parts->bounds[index], limit = walking->parts->bounds[index + 1];
    AUTO_FREE stack_id *order = mem_alloc(limit - first, sizeof *order);
    TRY_ALLOC(order);
    order_part(walking->nodes, first, limit, order, walking->ends);
    return walking->visit(walking->shared,
                          &(struct forest_walk){walking->nodes, order, limit - first});
}

struct error *forest_walk_parts(const struct view *view, uint32_t *ends, part_visitor *visit,
                                void *shared) {
    struct walking walking = {view->stacks->nodes.items, forest_parts(view), ends, visit, shared};
    return workers_run(view->context, walking.parts->count, walk_part, &walking);
}

function_id *frame_functions(const struct profile *profile) {
    function_id *functions = mem_alloc(profile->frames.count, sizeof *functions);
    for (size_t frame = 0; functions && frame < profile->frames.count; frame++)
        functions[frame] = profile->frames.items[frame].function;
    return functions;
}

struct keying {
    const function_id *functions; /* by frame; if NULL, `keys` has the id of each stack */
    size_t id_count;
    uint32_t *keys, *ends;
};

static struct error *key_part(void *shared, const struct forest_walk *walk) {
    const struct keying *keying = shared;
    /* By id: where the subtree of its latest outermost stack ends. Id 0 is the empty stack's. */
    AUTO_FREE uint32_t *covered = mem_zeroed(keying->id_count, sizeof *covered);
    TRY_ALLOC(covered);
    covered[0] = UINT32_MAX;
    uint32_t *keys = keying->keys, *ends = keying->ends;
    for (size_t position = 0; position < walk->count; position++) {
        stack_id stack = walk->order[position];
        uint32_t id = keying->functions ? keying->functions[walk->nodes[stack].frame] : keys[stack];
        uint32_t is_inner = position < covered[id];
        covered[id] = MAX(covered[id], ends[stack]);
        keys[stack] = id << 1 | is_inner;
    }
    return NULL;
}

struct error *view_find_keys(const struct view *view) {
    struct view *owner = view->forest;
    if (owner->own.keys)
        return NULL;
    AUTO_FREE function_id *functions = frame_functions(view->profile);
    AUTO_FREE uint32_t *keys = mem_zeroed(view->stacks->nodes.count, sizeof *keys);
    TRY_ALLOC(functions && keys);
    /* A stack's end is last read just before its key is written, so they share an array. */
    struct keying keying = {functions, view->profile->functions.count, keys, keys};
    TRY(forest_walk_parts(view, keys, key_part, &keying));
    owner->own.keys = keys;
    keys = NULL;
    return NULL;
}

struct error *forest_mark_inner(const struct view *view, uint32_t *ids, size_t id_count) {
    AUTO_FREE uint32_t *ends = mem_zeroed(view->stacks->nodes.count, sizeof *ends);
    TRY_ALLOC(ends);
    return forest_walk_parts(view, ends, key_part, &(struct keying){NULL, id_count, ids, ends});
}

struct sparse_keying {
    const struct view *view;
    const struct forest_parts *parts;
    size_t id_count;
    uint32_t *ids;
    const uint32_t *function_keys; /* if set, only ids of recursive stacks can recur */
};

/* Gives `small` the stacks of a part whose id may recur, each beneath the nearest such ancestor,
 * and with its own number in place of a frame. The others get their key at once. */
static struct error *gather_keyed(const struct sparse_keying *job, size_t part,
                                  struct stack_table *small) {
    const struct stack_node *nodes = job->view->stacks->nodes.items;
    stack_id first = job->parts->bounds[part], limit = job->parts->bounds[part + 1];
    AUTO_FREE stack_id *nearest = mem_alloc(limit - first, sizeof *nearest);
    TRY_ALLOC(nearest && stack_table_init(small));
    for (stack_id stack = first; stack < limit; stack++) {
        stack_id parent = nodes[stack].parent, above = parent ? nearest[parent - first] : 0;
        uint32_t id = job->ids[stack];
        if (id && (!job->function_keys || job->function_keys[stack] & 1))
            above = stack_append(small, above, stack);
        else
            job->ids[stack] = id ? id << 1 : 1;
        nearest[stack - first] = above;
    }
    TRY_ALLOC(!small->failed);
    return NULL;
}

static struct error *key_sparse_part(void *shared, size_t part) {
    const struct sparse_keying *job = shared;
    AUTO(stack_table_free) struct stack_table small = {0};
    TRY(gather_keyed(job, part, &small));
    stack_id count = (stack_id)small.nodes.count;
    AUTO_FREE stack_id *order = mem_alloc(count, sizeof *order);
    AUTO_FREE uint32_t *keys = mem_zeroed(count, sizeof *keys);
    TRY_ALLOC(order && keys);
    order_part(small.nodes.items, 1, count, order, keys);
    TRY(key_part(&(struct keying){job->ids, job->id_count, keys, keys},
                 &(struct forest_walk){small.nodes.items, order, count - 1}));
    for (stack_id node = 1; node < count; node++)
        job->ids[small.nodes.items[node].frame] = keys[node];
    return NULL;
}

struct error *forest_mark_few_inner(const struct view *view, uint32_t *ids, size_t id_count) {
    struct sparse_keying job = {view, forest_parts(view), id_count, ids, NULL};
    return workers_run(view->context, job.parts->count, key_sparse_part, &job);
}

struct error *forest_mark_inner_of_recursion(const struct view *view, uint32_t *ids,
                                             size_t id_count) {
    struct sparse_keying job = {view, forest_parts(view), id_count, ids, view->forest->own.keys};
    return workers_run(view->context, job.parts->count, key_sparse_part, &job);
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
