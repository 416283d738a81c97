/* Sums events into one weight for each stack: in most queries, the only step whose time grows with
 * the number of events. */
#include "expression/expression.h"

struct summing {
    struct view *selector;
    const struct view *keyed; /* if not NULL, the last task finds its keys */
    struct cached_weights wanted[METRIC_LIMIT + 1];
    size_t count;
};

#define ROWS_AHEAD 64
#define ADD_PACKED(type)                                                                           \
    for (size_t row = 0; row < count; row++) {                                                     \
        __builtin_prefetch(&weights[stacks[MIN(row + ROWS_AHEAD, count - 1)]]);                    \
        weights[stacks[row]] +=                                                                    \
            column.base + (int64_t)((const type *)column.data)[row] * column.scale;                \
    }                                                                                              \
    (void)0

/* The usual case needs no unpacking. */
static bool add_whole_batch(const struct scan *scan, int index, int64_t *weights) {
    if (!scan->keeps_all || scan->clipped_count || scan->view->at != VALUE_NIL)
        return false;
    struct column column = batch_column(scan->kind, scan->batch, (size_t)index);
    const stack_id *stacks = scan->batch->stacks;
    size_t count = scan->batch->count;
    if (column.width == 1) {
        ADD_PACKED(uint8_t);
    } else if (column.width == 2) {
        ADD_PACKED(uint16_t);
    } else {
        return !column.width && !column.base;
    }
    return true;
}

static struct error *sum_metric(void *shared, size_t index) {
    struct summing *summing = shared;
    if (index == summing->count)
        return view_find_keys(summing->keyed);
    struct cached_weights *cached = &summing->wanted[index];
    size_t recorded = summing->selector->profile->stacks.nodes.count;
    int64_t *weights = cached->weights = mem_zeroed(recorded, sizeof *weights);
    TRY_ALLOC(weights);
    AUTO(scan_free) struct scan *scan = NULL;
    unsigned flags = SCAN_ANY_STACK | SCAN_SUMS_SUFFICE | (cached->arcs ? SCAN_ARCS : 0);
    TRY(scan_open(summing->selector, cached->kind, flags, &scan));
    struct field field = column_field(cached->kind, cached->column);
    while (scan_next(scan)) {
        if (add_whole_batch(scan, cached->column, weights))
            continue;
        scan_values(scan, &field, scan->scratch[0]);
        const stack_id *stacks = scan->batch->stacks;
        for (size_t row = 0, count = scan->batch->count; row < count; row++) {
            __builtin_prefetch(&weights[stacks[MIN(row + ROWS_AHEAD, count - 1)]]);
            weights[stacks[row]] += scan->scratch[0][row] & -(int64_t)scan->keep[row];
        }
    }
    return scan_finish(scan);
}

static const int64_t *find_weights(const struct view *selector, struct cached_weights wanted) {
    VEC_EACH (cached, &selector->own.weights)
        if (cached->kind == wanted.kind && cached->column == wanted.column &&
            cached->arcs == wanted.arcs)
            return cached->weights;
    return NULL;
}

bool view_scans_in_parallel(const struct view *view) {
    for (const struct filter *filter = view->filters; filter; filter = filter->earlier)
        if (filter->type == FILTER_EXPRESSION && expression_makes_text(filter->expression))
            return false;
    return true;
}

/* Each metric gets a worker, unless an expression adds strings to the profile. */
static struct error *sum_missing(struct summing *summing) {
    struct view *selector = summing->selector;
    TRY_ALLOC(vec_reserve(&selector->own.weights, selector->own.weights.count + summing->count));
    size_t tasks = summing->count + (summing->keyed != NULL);
    bool in_parallel = summing->count && summing->wanted[0].kind->batches.count > 16 &&
                       view_scans_in_parallel(selector);
    struct error *error =
        in_parallel ? workers_run(selector->context, tasks, sum_metric, summing) : NULL;
    for (size_t i = 0; !in_parallel && !error && i < tasks; i++)
        error = sum_metric(summing, i);
    for (size_t i = 0; i < summing->count; i++) {
        if (error)
            free(summing->wanted[i].weights);
        else
            selector->own.weights.items[selector->own.weights.count++] = summing->wanted[i];
    }
    return error;
}

struct error *weights_find(struct view *view, unsigned flags, struct weights *weights) {
    struct measure *measure = &weights->measure;
    TRY(view_measure(view, measure));
    const struct kind *kind = measure->kind;
    AUTO(scan_free) struct scan *check = NULL; /* this view may refuse what its selector allows */
    TRY(scan_open(view, kind, SCAN_SUMS_SUFFICE, &check));
    if (flags & SUMS_MAIN_METRIC)
        measure->count = 1;
    weights->has_calls = (flags & SUMS_CALLS) && check->columns.calls >= 0 && !view->inverted &&
                         (kind->counts_calls || kind->shape == STACKS_ARCS);
    size_t count = measure->count + weights->has_calls;
    struct cached_weights wanted[METRIC_LIMIT + 1];
    struct summing summing = {.selector = view->selector, .keyed = flags & SUMS_KEYS ? view : NULL};
    for (size_t i = 0; i < count; i++) {
        wanted[i] = (struct cached_weights){
            kind, i < measure->count ? measure->columns[i] : check->columns.calls,
            (flags & SUMS_ARCS) && kind->shape == STACKS_ARCS, NULL};
        if (!find_weights(view->selector, wanted[i]))
            summing.wanted[summing.count++] = wanted[i];
    }
    TRY(sum_missing(&summing));
    for (size_t i = 0; i < count; i++)
        weights->columns[i] = find_weights(view->selector, wanted[i]);
    return NULL;
}

static struct error *move_weights(const struct view *view, struct sums *sums,
                                  const int64_t **weights) {
    if (!view->map)
        return NULL;
    TRY_ALLOC(vec_push(&sums->owned, NULL));
    int64_t *moved = vec_last(&sums->owned) = mem_zeroed(view->stacks->nodes.count, sizeof *moved);
    TRY_ALLOC(moved);
    const int64_t *recorded = *weights;
    for (size_t i = 0, count = view->profile->stacks.nodes.count; i < count; i++)
        if (view->map[i] != STACK_DROPPED)
            moved[view->map[i] & ~LEAF_CHANGED] += recorded[i];
    *weights = moved;
    return NULL;
}

static struct error *link_weighted_stacks(const struct view *view, struct sums *sums) {
    const struct stack_node *nodes = view->stacks->nodes.items;
    size_t count = view->stacks->nodes.count;
    stack_id *first_child = sums->first_child = mem_zeroed(count, sizeof(stack_id));
    stack_id *next_sibling = sums->next_sibling = mem_alloc(count, sizeof(stack_id));
    TRY_ALLOC(first_child && next_sibling);
    const int64_t *main = sums->self[0];
    for (stack_id stack = (stack_id)count - 1; stack; stack--) {
        int64_t weight = first_child[stack] | main[stack];
        for (size_t i = 1; i < sums->measure.count; i++)
            weight |= sums->self[i][stack];
        if (weight) {
            next_sibling[stack] = first_child[nodes[stack].parent];
            first_child[nodes[stack].parent] = stack;
        }
    }
    return NULL;
}

struct error *sums_init(struct view *view, unsigned flags, struct sums *sums) {
    struct weights weights;
    TRY(weights_find(view, flags, &weights));
    sums->measure = weights.measure;
    for (size_t i = 0; i < weights.measure.count; i++) {
        sums->self[i] = weights.columns[i];
        TRY(move_weights(view, sums, &sums->self[i]));
    }
    return view->pending.inversion ? NULL : link_weighted_stacks(view, sums);
}

void sums_free(struct sums *sums) {
    VEC_EACH (weights, &sums->owned)
        free(*weights);
    vec_free(&sums->owned);
    free(sums->first_child);
    free(sums->next_sibling);
}

int64_t weights_total(const struct view *view, const int64_t *weights) {
    int64_t sum = 0;
    for (size_t i = 0, count = view->profile->stacks.nodes.count; i < count; i++)
        sum += view->map && view->map[i] == STACK_DROPPED ? 0 : weights[i];
    return sum;
}

VECTORIZED static struct error *add_up_events(struct view *view, const struct measure *measure,
                                              int64_t *total) {
    AUTO(scan_free) struct scan *scan = NULL;
    TRY(scan_open(view, measure->kind, SCAN_SUMS_SUFFICE, &scan));
    struct field field = column_field(measure->kind, measure->columns[0]);
    int64_t sum = 0;
    while (scan_next(scan)) {
        scan_values(scan, &field, scan->scratch[0]);
        for (size_t row = 0, count = scan->batch->count; row < count; row++)
            sum += scan->scratch[0][row] & -(int64_t)scan->keep[row];
    }
    *total = sum;
    return scan_finish(scan);
}

struct error *query_total(struct view *view, int64_t *total) {
    struct weights weights;
    TRY(view_measure(view, &weights.measure));
    /* Where stacks play no part, adding up the events is much cheaper than finding the weights. */
    struct cached_weights wanted = {weights.measure.kind, weights.measure.columns[0], false, NULL};
    if (!view->map && !view->filters && !find_weights(view->selector, wanted))
        return add_up_events(view, &weights.measure, total);
    TRY(weights_find(view, SUMS_MAIN_METRIC, &weights));
    *total = weights_total(view, weights.columns[0]);
    return NULL;
}
