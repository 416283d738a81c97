/* The call tree, built on demand, and the table of stacks, which is that tree in full.
 *
 * A node's members are the forest's stacks that it stands for. Expanding it takes one step from
 * each member and groups the results by function: a step to the children, or in an inverted tree
 * a step to the caller, remembering the stack whose weight is being carried outward. */
#include "../view.h"

struct member {
    stack_id stack; /* upright: this node's own; inverted: what is left above it */
    stack_id origin;
};

struct tree_state {
    struct sums sums;
    const struct stack_node *nodes;
    int64_t *subtree; /* totals by stack; NULL in an inverted tree */
    VEC(struct member) members;
    VEC(struct member) steps; /* each at the stack whose frame is a child's */
    uint32_t *child_of;       /* by function, during one expansion */
};

static struct error *plant_upright(struct tree_state *state, size_t count, struct tree_node *root) {
    TRY_ALLOC(state->subtree = mem_alloc(count, sizeof *state->subtree));
    memcpy(state->subtree, state->sums.self[0], count * sizeof *state->subtree);
    for (size_t stack = count - 1; stack; stack--)
        state->subtree[state->nodes[stack].parent] += state->subtree[stack];
    root->total = state->subtree[0];
    TRY_ALLOC(vec_push(&state->members, (struct member){0, 0}));
    return NULL;
}

static struct error *plant_inverted(struct tree_state *state, size_t count,
                                    struct tree_node *root) {
    TRY_ALLOC(vec_reserve(&state->members, count));
    const int64_t *weights = state->sums.self[0];
    size_t weighted = 0;
    int64_t total = 0;
    for (stack_id stack = 0; stack < count; stack++) {
        total += weights[stack];
        state->members.items[weighted] = (struct member){stack, stack};
        weighted += weights[stack] != 0; /* a branch would be mispredicted */
    }
    root->total = total;
    state->members.count = weighted;
    return NULL;
}

static struct error *plant(struct view *view, unsigned flags, struct tree *tree) {
    tree->view = view_retain(view);
    struct tree_state *state = tree->state = mem_zeroed(1, sizeof *state);
    TRY_ALLOC(state);
    TRY(sums_init(view, flags, &state->sums));
    tree->measure = state->sums.measure;
    if (tree->measure.kind->shape == STACKS_ARCS)
        return error_of_kind(
            ERROR_NOT_APPLICABLE,
            "this trace has only caller-callee arcs, not stacks; use edges, callers "
            "or callees");
    tree->is_inverted = view->pending.inversion;
    state->nodes = view->stacks->nodes.items;
    TRY_ALLOC(state->child_of = mem_zeroed(view->profile->functions.count, sizeof(uint32_t)));
    struct tree_node root = {.self = state->sums.self[0][0]};
    TRY((view->pending.inversion ? plant_inverted : plant_upright)(state, view->stacks->nodes.count,
                                                                   &root));
    root.member_count = (uint32_t)state->members.count;
    TRY_ALLOC(vec_push(&tree->nodes, root));
    return NULL;
}

struct error *query_tree(struct view *view, struct tree *tree) {
    if (!view->pending.inversion)
        TRY(view_settle(view));
    return plant(view, SUMS_MAIN_METRIC, tree);
}

void tree_free(struct tree *tree) {
    struct tree_state *state = tree->state;
    if (state) {
        sums_free(&state->sums);
        free(state->subtree);
        free(state->child_of);
        vec_free(&state->members);
        vec_free(&state->steps);
        free(state);
    }
    vec_free(&tree->nodes);
    view_release(&tree->view);
    *tree = (struct tree){0};
}

static struct error *take_steps(struct tree_state *state, const struct tree_node *node) {
    state->steps.count = 0;
    TRY_ALLOC(vec_reserve(&state->steps, node->member_count));
    for (size_t i = 0; i < node->member_count; i++) {
        struct member member = state->members.items[node->first_member + i];
        if (!state->subtree && member.stack)
            TRY_ALLOC(vec_push(&state->steps, member));
        stack_id child = state->subtree ? state->sums.first_child[member.stack] : 0;
        for (; child; child = state->sums.next_sibling[child])
            TRY_ALLOC(vec_push(&state->steps, (struct member){child, child}));
    }
    return NULL;
}

frame_id common_frame(struct profile *profile, frame_id a, frame_id b) {
    struct frame common = profile->frames.items[a];
    const struct frame *other = &profile->frames.items[b];
    struct frame before = common;
    if (common.address != other->address || common.module != other->module)
        common.address = common.module = 0;
    /* Lines that come from an address may not have been looked up yet, so they go with it. */
    if (!common.module && (before.module || other->module || common.file != other->file ||
                           common.line != other->line))
        common.file = common.line = 0;
    common.inlined &= other->inlined;
    return memcmp(&common, &before, sizeof common) ? profile_frame(profile, common) : a;
}

/* Creates the children and sums their weights; members come later, once their number is known. */
static struct error *count_children(struct tree *tree, uint32_t parent) {
    struct tree_state *state = tree->state;
    struct profile *profile = tree->view->profile;
    VEC_EACH (step, &state->steps) {
        struct stack_node at = state->nodes[step->stack];
        uint32_t *index = &state->child_of[profile->frames.items[at.frame].function];
        if (!*index) {
            struct tree_node child = {
                at.frame, parent, tree->nodes.items[parent].depth + 1, 0, 0, 0, 0, 0, 0};
            TRY_ALLOC(tree->nodes.count < ID_LIMIT && vec_push(&tree->nodes, child));
            *index = (uint32_t)tree->nodes.count - 1;
        }
        struct tree_node *child = &tree->nodes.items[*index];
        frame_id common =
            child->frame == at.frame ? at.frame : common_frame(profile, child->frame, at.frame);
        TRY_ALLOC(common);
        int64_t weight = state->sums.self[0][step->origin];
        child->frame = common;
        child->member_count++;
        child->self += state->subtree || !at.parent ? weight : 0;
        child->total += state->subtree ? state->subtree[step->stack] : weight;
    }
    TRY_ALLOC(!state->subtree ||
              vec_reserve(&state->members, state->members.count + state->steps.count));
    return NULL;
}

/* In an inverted tree each member takes at most one step, so the children can reuse the parent's
 * storage. */
static void place_members(struct tree *tree, uint32_t parent, size_t first_child) {
    struct tree_state *state = tree->state;
    const struct frame *frames = tree->view->profile->frames.items;
    size_t end = state->subtree ? state->members.count : tree->nodes.items[parent].first_member;
    for (size_t i = first_child; i < tree->nodes.count; i++) {
        end += tree->nodes.items[i].member_count;
        tree->nodes.items[i].first_member = end; /* filled from the end */
    }
    state->members.count = MAX(state->members.count, end);
    VEC_EACH (step, &state->steps) {
        struct stack_node at = state->nodes[step->stack];
        struct tree_node *child = &tree->nodes.items[state->child_of[frames[at.frame].function]];
        state->members.items[--child->first_member] =
            (struct member){state->subtree ? step->stack : at.parent, step->origin};
    }
}

static int compare_children(const void *left, const void *right, void *shared) {
    const struct tree_node *a = left, *b = right;
    const struct profile *profile = shared;
    if (llabs(a->total) != llabs(b->total))
        return COMPARE(llabs(b->total), llabs(a->total));
    return compare_functions(profile, profile->frames.items[a->frame].function,
                             profile->frames.items[b->frame].function);
}

struct error *tree_expand(struct tree *tree, uint32_t node) {
    if (!tree->nodes.items[node].member_count)
        return NULL;
    struct profile *profile = tree->view->profile;
    size_t first = tree->nodes.count;
    TRY(context_poll(tree->view->context));
    TRY(take_steps(tree->state, &tree->nodes.items[node]));
    struct error *error = count_children(tree, node);
    if (!error)
        place_members(tree, node, first);
    for (size_t i = first; i < tree->nodes.count; i++)
        tree->state->child_of[profile->frames.items[tree->nodes.items[i].frame].function] = 0;
    if (error) {
        tree->nodes.count = first;
        return error;
    }
    size_t count = tree->nodes.count - first;
    if (count > 1)
        qsort_r(tree->nodes.items + first, count, sizeof(struct tree_node), compare_children,
                profile);
    tree->nodes.items[node].first_child = (uint32_t)first;
    tree->nodes.items[node].child_count = (uint32_t)count;
    tree->nodes.items[node].member_count = 0;
    return NULL;
}

/* Adds the node's stack to the table's forest, under its own number, and its row if it has weight.
 */
static struct error *add_stack_row(const struct tree *tree, uint32_t index, struct table *table) {
    const struct tree_node *node = &tree->nodes.items[index];
    int64_t weights[METRIC_LIMIT] = {0}, any = 0;
    for (size_t metric = 0; metric < tree->measure.count; metric++) {
        for (size_t i = 0; i < node->member_count; i++)
            weights[metric] +=
                tree->state->sums
                    .self[metric][tree->state->members.items[node->first_member + i].stack];
        table->columns.items[1 + metric].whole += weights[metric];
        any |= weights[metric];
    }
    TRY_ALLOC(vec_push(&table->stacks.nodes, (struct stack_node){node->parent, node->frame}));
    if (!any)
        return NULL;
    int64_t *row = table_add_row(table);
    TRY_ALLOC(row);
    row[0] = index;
    memcpy(row + 1, weights, tree->measure.count * sizeof *weights);
    return NULL;
}

struct error *query_stacks(struct view *view, struct table *table) {
    AUTO(tree_free) struct tree tree = {0};
    TRY(view_settle(view));
    TRY(table_begin(table, view));
    TRY(plant(view, 0, &tree));
    table->total = tree.nodes.items[0].total;
    TRY(table_add_column(table, (struct table_column){.name = "stack", .type = VALUE_STACK}));
    for (size_t metric = 0; metric < tree.measure.count; metric++)
        TRY(table_add_metric(table, metric, "total", 0));
    /* Nodes are numbered breadth first in an order that depends on no id, which settles ties. */
    for (uint32_t index = 0; index < tree.nodes.count; index++) {
        TRY(add_stack_row(&tree, index, table));
        TRY(tree_expand(&tree, index));
    }
    tree_free(&tree);
    return table_set_order(table, &(struct sort_key){1, true, true}, 1, false);
}
