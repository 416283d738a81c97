/* Chooses the stacks of a digest by their weight, and numbers those that it ends up using. */
#include "parts.h"

#include "profsh/child_lists.h"

/* A tree that cannot be whole gets this part of the limit, which leaves more room for rows. */
#define PRUNED_TREE_DIVISOR 4

/* The view's stacks, with one for each list of functions, and what they weigh. */
struct ranking {
    struct view *view;
    struct stack_table unique;
    stack_id *nodes; /* by stack of the view: its place in `unique` */
    struct weights weights;
    uint8_t *ranks[METRIC_LIMIT]; /* by unique stack; the first ends up with the lowest of all */
};

static void ranking_free(struct ranking *ranking) {
    stack_table_free(&ranking->unique);
    for (size_t metric = 0; metric < METRIC_LIMIT; metric++)
        free(ranking->ranks[metric]);
}

static struct error *unite_stacks(const struct view *view, struct stack_table *unique,
                                  stack_id *nodes) {
    AUTO_FREE function_id *functions = frame_functions(view->profile);
    AUTO(child_lists_free) struct child_lists lists = {0};
    size_t count = view->stacks->nodes.count;
    TRY_ALLOC(functions && stack_table_init(unique));
    TRY_ALLOC(vec_reserve(&unique->nodes, count) && vec_reserve(&lists.links, count));
    for (size_t stack = 1; stack < count; stack++) {
        struct stack_node node = view->stacks->nodes.items[stack];
        nodes[stack] = child_lists_push(&lists, unique, nodes[node.parent], functions[node.frame]);
    }
    id_index_free(&unique->branches);
    TRY_ALLOC(!unique->failed);
    return context_poll(view->context);
}

/* Two tasks that run side by side. The digest's scan has loaded the events by now, so finding the
 * weights adds no stack or frame. */
static struct error *prepare_ranking(void *shared, size_t index) {
    struct ranking *ranking = shared;
    if (index == 0)
        return weights_find(ranking->view, SUMS_ARCS, &ranking->weights);
    return unite_stacks(ranking->view, &ranking->unique, ranking->nodes);
}

/* The bits of a positive double grow like its logarithm: by 2^52 each time that it doubles. */
static uint8_t rank_of(int64_t weight, int64_t total) {
    int64_t distance = value_from_real((double)total) - value_from_real((double)weight);
    return weight ? (uint8_t)(distance / (((int64_t)1 << 52) / RANKS_PER_HALVING))
                  : RANK_WEIGHTLESS;
}

static struct error *rank_by_metric(void *shared, size_t metric) {
    struct ranking *ranking = shared;
    const struct view *view = ranking->view;
    const int64_t *weights = ranking->weights.columns[metric];
    const struct stack_node *unique = ranking->unique.nodes.items;
    const stack_id *nodes = ranking->nodes;
    size_t count = ranking->unique.nodes.count;
    AUTO_FREE int64_t *sums = mem_zeroed(count, sizeof *sums);
    uint8_t *ranks = ranking->ranks[metric] = mem_alloc(count, sizeof *ranks);
    TRY_ALLOC(sums && ranks);
    for (size_t recorded = 0, end = view->profile->stacks.nodes.count; recorded < end; recorded++) {
        stack_id stack = view_stack(view, (stack_id)recorded);
        if (stack != STACK_DROPPED)
            sums[nodes[stack]] += weights[recorded];
    }
    int64_t total = 0;
    for (size_t node = 0; node < count; node++)
        total += sums[node] = llabs(sums[node]);
    for (size_t node = count - 1; node; node--) {
        sums[unique[node].parent] += sums[node];
        ranks[node] = rank_of(sums[node], total);
    }
    ranks[0] = 0;
    return NULL;
}

static struct error *rank_stacks(struct ranking *ranking) {
    struct context *context = ranking->view->context;
    const struct stack_table *unique = &ranking->unique;
    const struct measure *measure = &ranking->weights.measure;
    TRY(workers_run(context, 2, prepare_ranking, ranking));
    TRY(workers_run(context, measure->count, rank_by_metric, ranking));
    uint8_t *ranks = ranking->ranks[0];
    for (size_t metric = 1, count = unique->nodes.count; metric < measure->count; metric++) {
        const uint8_t *others = ranking->ranks[metric];
        for (size_t node = 0; node < count; node++)
            ranks[node] = MIN(ranks[node], others[node]);
    }
    /* An arc that lost its caller would be taken for a self cost. */
    for (size_t node = 1; measure->kind->shape == STACKS_ARCS && node < unique->nodes.count; node++)
        if (!unique->nodes.items[node].parent)
            ranks[node] = 0;
    return NULL;
}

int highest_rank_within(const uint8_t *ranks, size_t count, size_t limit) {
    size_t counts[RANK_WEIGHTLESS + 1] = {0}, kept = 0;
    for (size_t node = 1; node < count; node++)
        counts[ranks[node]]++;
    int highest = 0;
    for (int rank = 0; rank <= RANK_WEIGHTLESS && kept + counts[rank] <= limit; rank++) {
        kept += counts[rank];
        if (counts[rank])
            highest = rank;
    }
    return highest;
}

static int choose_highest_rank(const uint8_t *ranks, size_t count, size_t limit) {
    size_t weighty = 0;
    for (size_t node = 1; node < count; node++)
        weighty += ranks[node] != RANK_WEIGHTLESS;
    bool is_large = weighty > limit && limit > BATCH_SIZE * PRUNED_TREE_DIVISOR;
    return highest_rank_within(ranks, count, is_large ? limit / PRUNED_TREE_DIVISOR : limit);
}

struct error *ranked_tree_build(struct ranked_tree *tree, struct view *view, size_t limit) {
    TRY_ALLOC(tree->places = mem_zeroed(view->stacks->nodes.count, sizeof *tree->places));
    stack_id *nodes = tree->places; /* until the last loop turns them into places */
    AUTO(ranking_free) struct ranking ranking = {.view = view, .nodes = nodes};
    TRY(rank_stacks(&ranking));
    size_t count = ranking.unique.nodes.count;
    const uint8_t *ranks = ranking.ranks[0];
    int highest = choose_highest_rank(ranks, count, limit);
    AUTO_FREE uint32_t *places = mem_zeroed(count, sizeof *places);
    TRY_ALLOC(places);
    for (size_t node = 0; node < count; node++) {
        struct stack_node own = ranking.unique.nodes.items[node];
        /* All frames of a long unbranched chain have one rank, so even rank 0 may not fit. */
        if (ranks[node] > highest || places[own.parent] % 2 ||
            (own.parent && tree->nodes.count > limit)) {
            places[node] = place_beneath(places[own.parent]);
            continue;
        }
        own.parent = places[own.parent] / 2;
        places[node] = place_at((stack_id)tree->nodes.count);
        TRY_ALLOC(vec_push(&tree->nodes, own) && vec_push(&tree->ranks, ranks[node]));
    }
    for (size_t stack = 0; stack < view->stacks->nodes.count; stack++)
        tree->places[stack] = places[nodes[stack]];
    return NULL;
}

void ranked_tree_free(struct ranked_tree *tree) {
    vec_free(&tree->nodes);
    vec_free(&tree->ranks);
    free(tree->places);
}

/* ---- Exporting ---- */

struct numbering {
    const struct ranked_tree *tree;
    const struct profile *profile;
    id_list used;        /* the places that rows have, and their callers, but for the root */
    uint32_t *functions; /* by function: its position in the digest */
    uint32_t *stacks;    /* by place: first whether it is used, then its stack in the digest */
};

static void numbering_free(struct numbering *numbering) {
    vec_free(&numbering->used);
    free(numbering->functions);
    free(numbering->stacks);
}

static uint32_t caller_of(const struct ranked_tree *tree, uint32_t place) {
    return place_at(place % 2 ? place / 2 : tree->nodes.items[place / 2].parent);
}

static uint32_t function_at(const struct numbering *numbering, uint32_t place) {
    if (place % 2)
        return LIGHTER_CALLS;
    return numbering->functions[numbering->tree->nodes.items[place / 2].frame];
}

static struct error *mark_used(struct numbering *numbering, struct digest_rows *rows,
                               size_t width) {
    for (size_t row = 0; row < rows->count; row++) {
        const int64_t *cells = digest_row(rows, width, row);
        uint32_t place = (uint32_t)cells[ROW_STACK];
        for (size_t cell = ROW_METRICS; cell < width; cell++)
            rows->has_lighter |= place % 2 && cells[cell];
        for (; place && !numbering->stacks[place]; place = caller_of(numbering->tree, place)) {
            numbering->stacks[place] = true;
            TRY_ALLOC(vec_push(&numbering->used, place));
        }
    }
    return NULL;
}

static int compare_frames_by_name(const void *left, const void *right, void *shared) {
    const struct profile *profile = shared;
    return compare_functions(profile, profile->frames.items[*(const frame_id *)left].function,
                             profile->frames.items[*(const frame_id *)right].function);
}

static struct error *number_functions(struct numbering *numbering, id_list *frames) {
    const struct profile *profile = numbering->profile;
    AUTO_FREE uint8_t *is_wanted = mem_zeroed(profile->functions.count, 1);
    TRY_ALLOC(is_wanted && vec_push(frames, 0));
    VEC_EACH (place, &numbering->used)
        if (*place % 2 == 0)
            is_wanted[numbering->tree->nodes.items[*place / 2].frame] = true;
    for (frame_id frame = 1; frame < profile->frames.count; frame++) {
        if (is_wanted[profile->frames.items[frame].function])
            TRY_ALLOC(vec_push(frames, frame));
        is_wanted[profile->frames.items[frame].function] = false;
    }
    qsort_r(frames->items + 1, frames->count - 1, sizeof(frame_id), compare_frames_by_name,
            (void *)profile);
    for (uint32_t i = 1; i < frames->count; i++)
        numbering->functions[profile->frames.items[frames->items[i]].function] = i;
    return NULL;
}

static int compare_places_backwards(const void *left, const void *right, void *numbering) {
    return COMPARE(function_at(numbering, *(const uint32_t *)right),
                   function_at(numbering, *(const uint32_t *)left));
}

/* Depth first, with the callees of each stack in order of name. */
static struct error *number_stacks(struct numbering *numbering, struct digest *digest) {
    const struct ranked_tree *tree = numbering->tree;
    AUTO_FREE uint32_t *unvisited_child = mem_zeroed(2 * tree->nodes.count, sizeof(uint32_t));
    AUTO_FREE uint32_t *next_sibling = mem_zeroed(2 * tree->nodes.count, sizeof(uint32_t));
    TRY_ALLOC(unvisited_child && next_sibling && vec_push(&digest->stacks, (struct stack_node){0}));
    if (numbering->used.count)
        qsort_r(numbering->used.items, numbering->used.count, sizeof(uint32_t),
                compare_places_backwards, numbering);
    VEC_EACH (place, &numbering->used) {
        next_sibling[*place] = unvisited_child[caller_of(tree, *place)];
        unvisited_child[caller_of(tree, *place)] = *place;
    }
    for (uint32_t place = 0; place || unvisited_child[0];) {
        uint32_t child = unvisited_child[place];
        if (!child) {
            place = caller_of(tree, place);
            continue;
        }
        unvisited_child[place] = next_sibling[child];
        numbering->stacks[child] = (stack_id)digest->stacks.count;
        struct stack_node node = {numbering->stacks[place], function_at(numbering, child)};
        TRY_ALLOC(vec_push(&digest->stacks, node));
        place = child;
    }
    return NULL;
}

struct error *ranked_tree_export(const struct ranked_tree *tree, const struct profile *profile,
                                 struct digest *digest) {
    AUTO(numbering_free) struct numbering numbering = {.tree = tree, .profile = profile};
    TRY_ALLOC(numbering.functions = mem_zeroed(profile->functions.count, sizeof(uint32_t)));
    TRY_ALLOC(numbering.stacks = mem_zeroed(2 * tree->nodes.count, sizeof(uint32_t)));
    for (size_t set = 0; set < ROW_SET_COUNT; set++)
        TRY(mark_used(&numbering, &digest->rows[set], digest->width));
    TRY(number_functions(&numbering, &digest->functions));
    TRY(number_stacks(&numbering, digest));
    for (size_t set = 0; set < ROW_SET_COUNT; set++)
        for (size_t row = 0; row < digest->rows[set].count; row++) {
            int64_t *cells = digest_row(&digest->rows[set], digest->width, row);
            cells[ROW_STACK] = numbering.stacks[cells[ROW_STACK]];
        }
    return NULL;
}
