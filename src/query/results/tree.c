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

/* A child in the making. Unlike the nodes, those of all functions fit the cache. */
struct tally {
    frame_id frame;
    uint32_t members; /* their number, and then where the next one goes among the children's */
    int64_t self, total;
};

struct tree_state {
    struct sums sums;
    const struct stack_node *nodes;
    int64_t *subtree; /* totals by stack; NULL in an inverted tree */
    VEC(struct member) members;
    VEC(struct member) steps; /* each at the stack whose frame is a child's */
    function_id *functions;   /* by frame */
    struct tally *tallies;    /* by function; all zeros between expansions */
    id_list tallied;          /* the functions that have one */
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
            "a call tree needs stacks, but this trace has only caller-callee arcs; "
            "try `callers` or `graph`");
    tree->is_inverted = view->pending.inversion;
    state->nodes = view->stacks->nodes.items;
    TRY_ALLOC(state->functions = frame_functions(view->profile));
    TRY_ALLOC(state->tallies = mem_zeroed(view->profile->functions.count, sizeof *state->tallies));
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
        free(state->functions);
        free(state->tallies);
        vec_free(&state->tallied);
        vec_free(&state->members);
        vec_free(&state->steps);
        free(state);
    }
    vec_free(&tree->nodes);
    view_release(&tree->view);
    *tree = (struct tree){0};
}

static struct error *take_steps(struct tree_state *state, const struct tree_node *node) {
    const struct member *members = state->members.items + node->first_member;
    size_t count = node->member_count;
    state->steps.count = 0;
    if (state->subtree) {
        for (size_t i = 0; i < count; i++)
            for (stack_id child = state->sums.first_child[members[i].stack]; child;
                 child = state->sums.next_sibling[child])
                TRY_ALLOC(vec_push(&state->steps, (struct member){child, child}));
        return NULL;
    }
    TRY_ALLOC(vec_reserve(&state->steps, count));
    struct member *steps = state->steps.items;
    size_t taken = 0;
    for (size_t i = 0; i < count; i++)
        if (members[i].stack)
            steps[taken++] = members[i];
    state->steps.count = taken;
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

/* Sums the steps by function. Members are placed later, once their number is known. */
static struct error *tally_steps(struct tree_state *state, struct profile *profile) {
    const struct stack_node *nodes = state->nodes;
    const int64_t *weights = state->sums.self[0], *subtree = state->subtree;
    VEC_EACH (step, &state->steps) {
        struct stack_node at = nodes[step->stack];
        struct tally *tally = &state->tallies[state->functions[at.frame]];
        if (!tally->members) {
            TRY_ALLOC(vec_push(&state->tallied, state->functions[at.frame]));
            tally->frame = at.frame;
        }
        if (tally->frame != at.frame)
            TRY_ALLOC(tally->frame = common_frame(profile, tally->frame, at.frame));
        tally->members++;
        if (subtree || !at.parent)
            tally->self += weights[step->origin];
        tally->total += subtree ? subtree[step->stack] : weights[step->origin];
    }
    return NULL;
}

static void place_members(const struct tree_state *state, struct member *members) {
    const struct stack_node *nodes = state->nodes;
    const function_id *functions = state->functions;
    struct tally *tallies = state->tallies;
    bool is_upright = state->subtree;
    VEC_EACH (step, &state->steps) {
        struct stack_node at = nodes[step->stack];
        members[--tallies[functions[at.frame]].members] =
            (struct member){is_upright ? step->stack : at.parent, step->origin};
    }
}

static struct error *add_children(struct tree *tree, uint32_t parent) {
    struct tree_state *state = tree->state;
    size_t node_count = tree->nodes.count + state->tallied.count;
    TRY_ALLOC(node_count <= ID_LIMIT && vec_reserve(&tree->nodes, node_count));
    /* In an inverted tree each member takes at most one step, so the children can reuse the
     * parent's storage. */
    size_t first = tree->nodes.items[parent].first_member;
    if (state->subtree) {
        first = state->members.count;
        TRY_ALLOC(vec_reserve(&state->members, first + state->steps.count));
        state->members.count += state->steps.count;
    }
    uint32_t placed = 0;
    VEC_EACH (function, &state->tallied) {
        struct tally *tally = &state->tallies[*function];
        tree->nodes.items[tree->nodes.count++] =
            (struct tree_node){.frame = tally->frame,
                               .parent = parent,
                               .depth = tree->nodes.items[parent].depth + 1,
                               .member_count = tally->members,
                               .first_member = first + placed,
                               .self = tally->self,
                               .total = tally->total};
        placed += tally->members;
        tally->members = placed; /* they are filled from the end */
    }
    place_members(state, state->members.items + first);
    return NULL;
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
    struct error *error = tally_steps(tree->state, profile);
    if (!error)
        error = add_children(tree, node);
    VEC_EACH (function, &tree->state->tallied)
        tree->state->tallies[*function] = (struct tally){0};
    tree->state->tallied.count = 0;
    if (error)
        return error;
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
