/* One trace minus another: the events of both, with the baseline's metrics negated. The rule that
 * every input must count (measure.c) then refuses a metric that only one side has. */
#include "copy.h"

/* Scales one metric of the baseline. Events are grouped by innermost function, in order of name.
 * Their running sum is scaled, and each event gets the difference between consecutive scaled sums.
 * So the total comes out exact, and each function's self is off by less than 1, however small the
 * single values are. */
struct scaler {
    int64_t wanted, actual; /* totals */
    int64_t *positions;     /* by function */
};

struct subtraction {
    struct view *view, *baseline;
    bool normalizes;
    struct scaler scalers[COLUMN_LIMIT]; /* by column of the kind that is being filled */
};

static void clear_scalers(struct subtraction *subtraction) {
    for (size_t i = 0; i < COLUMN_LIMIT; i++) {
        free(subtraction->scalers[i].positions);
        subtraction->scalers[i] = (struct scaler){0};
    }
}

/* A metric's sum for each innermost function, for the caller to free. */
static struct error *sum_by_function(struct view *view, const struct kind *kind, int column,
                                     int64_t **sums) {
    AUTO(scan_free) struct scan *scan = NULL;
    struct field field = column_field(kind, column);
    TRY_ALLOC(*sums = mem_zeroed(view->profile->functions.count, sizeof **sums));
    TRY(scan_open(view, kind, 0, &scan));
    while (scan_next(scan)) {
        scan_values(scan, &field, scan->scratch[0]);
        for (size_t row = 0; row < scan->batch->count; row++)
            if (scan->keep[row]) {
                stack_id stack = view_stack(view, scan->batch->stacks[row]);
                (*sums)[stack_function(view, stack)] += scan->scratch[0][row];
            }
    }
    return scan_finish(scan);
}

static int compare_by_name(const void *left, const void *right, void *profile) {
    return compare_functions(profile, *(const function_id *)left, *(const function_id *)right);
}

static struct error *sums_to_positions(struct profile *profile, int64_t *sums) {
    size_t count = profile->functions.count;
    AUTO_FREE function_id *order = mem_alloc(count, sizeof *order);
    TRY_ALLOC(order);
    for (function_id function = 0; function < count; function++)
        order[function] = function;
    qsort_r(order, count, sizeof *order, compare_by_name, profile);
    int64_t position = 0;
    for (size_t i = 0; i < count; i++) {
        position += sums[order[i]];
        sums[order[i]] = position - sums[order[i]];
    }
    return NULL;
}

/* The kind of this event, if every input of the view has it or the view has chosen it. */
static const struct kind *find_whole_kind(const struct view *view, const char *name) {
    const struct kind *kind = find_kind_of_event(view->profile, name);
    bool is_whole = kind && (kind->contributions.count == view->profile->sources.count ||
                             (view->kind_name && !strcmp(view->kind_name, kind->name)));
    return is_whole ? kind : NULL;
}

static const char *name_in(const struct view *view, const struct column_spec *metric) {
    VEC_EACH (kind, &view->profile->kinds) {
        int column = kind_find_column_like(*kind, metric);
        if (column >= 0 && !strcmp((*kind)->columns.items[column].name, metric->name))
            return metric->name;
    }
    return metric->alias ? metric->alias : metric->name;
}

/* The view's total of a metric in `kind`, or in whichever kind has it if that is NULL. */
static struct error *total_of(struct view *view, const struct kind *kind,
                              const struct column_spec *metric, int64_t *total) {
    AUTO(view_release) struct view *measured = NULL;
    TRY(view_metric(view, (const char *[]){name_in(view, metric)}, 1, &measured));
    if (kind && (!view->kind_name || strcmp(view->kind_name, kind->name) != 0)) {
        measured->kind_name = kind->name;
        measured->part = 0;
        measured->selector = measured;
    }
    return query_total(measured, total);
}

/* Leaves the scaler empty for a metric that one side lacks: the difference refuses that anyway. */
static struct error *prepare_scaler(const struct subtraction *subtraction, const struct kind *kind,
                                    int column, struct scaler *scaler) {
    const struct column_spec *metric = &kind->columns.items[column];
    const struct kind *partner = find_whole_kind(subtraction->view, kind->name);
    bool are_paired = partner && find_whole_kind(subtraction->baseline, kind->name);
    struct error *error =
        total_of(subtraction->view, are_paired ? partner : NULL, metric, &scaler->wanted);
    if (!error)
        error = total_of(subtraction->baseline, are_paired ? kind : NULL, metric, &scaler->actual);
    if (error && (error->kind == ERROR_NOT_APPLICABLE || error->kind == ERROR_UNLIKE_INPUTS)) {
        error_free(error);
        return NULL;
    }
    TRY(error);
    TRY(sum_by_function(subtraction->baseline, kind, column, &scaler->positions));
    return sums_to_positions(subtraction->baseline->profile, scaler->positions);
}

static int64_t scale(const struct scaler *scaler, uint64_t position) {
    return share_of((int64_t)position, scaler->wanted, scaler->actual);
}

static void negate(const struct scan *scan, struct scaler *scaler, int64_t *values) {
    for (size_t row = 0; row < scan->batch->count; row++) {
        uint64_t value = (uint64_t)values[row];
        if (scaler->actual && scan->keep[row]) {
            stack_id stack = view_stack(scan->view, scan->batch->stacks[row]);
            uint64_t *position = (uint64_t *)&scaler->positions[stack_function(scan->view, stack)];
            *position += value;
            value = (uint64_t)scale(scaler, *position) - (uint64_t)scale(scaler, *position - value);
        }
        values[row] = (int64_t)-value;
    }
}

static struct error *copy_events(struct transfer *transfer, struct kind *target,
                                 struct scaler *scalers) {
    TRY(transfer_connect(transfer, target));
    while (scan_next(transfer->scan)) {
        transfer_read(transfer);
        for (size_t i = 0; scalers && i < transfer->writer.width; i++)
            if (target->columns.items[i].is_metric)
                negate(transfer->scan, &scalers[i], transfer->values[i]);
        transfer_write(transfer, NULL);
    }
    event_writer_end(&transfer->writer);
    return scan_finish(transfer->scan);
}

/* The events of a difference are of two runs, so they form no snapshots and no single calls. */
static void drop_traits(struct kind *kind) {
    kind->snapshot = kind->entries = kind->counts_calls = false;
    VEC_EACH (contribution, &kind->contributions)
        contribution->snapshot = false;
}

static struct error *copy_kind(struct subtraction *subtraction, struct copier *copier,
                               const struct kind *kind, bool is_baseline) {
    AUTO(transfer_free) struct transfer transfer = {0};
    AUTO(vec_free) id_list positions = {0};
    struct kind *target;
    TRY(transfer_open(&transfer, copier, kind, 0));
    if (!transfer.scan)
        return NULL;
    TRY(translate_kind(&copier->translation, kind, &target, &positions));
    drop_traits(target);
    clear_scalers(subtraction);
    for (size_t i = 0; is_baseline && subtraction->normalizes && i < kind->columns.count; i++)
        if (kind->columns.items[i].is_metric)
            TRY(prepare_scaler(subtraction, kind, (int)i,
                               &subtraction->scalers[positions.items[i]]));
    return copy_events(&transfer, target, is_baseline ? subtraction->scalers : NULL);
}

static struct error *copy_side(struct subtraction *subtraction, struct view *side, bool is_baseline,
                               struct profile *difference) {
    AUTO(copier_free) struct copier copier = {0};
    TRY(copier_init(&copier, side, difference));
    for (size_t i = copier.translation.first_source; is_baseline && i < difference->sources.count;
         i++) {
        difference->sources.items[i].is_subtracted ^= true;
        difference->sources.items[i].is_normalized |= subtraction->normalizes;
    }
    VEC_EACH (kind, &side->profile->kinds)
        TRY(copy_kind(subtraction, &copier, *kind, is_baseline));
    return NULL;
}

struct error *view_base(struct view *view, struct view *baseline, bool normalize,
                        struct view **result) {
    AUTO(profile_release) struct profile *difference = profile_create();
    AUTO(clear_scalers)
    struct subtraction subtraction = {.view = view, .baseline = baseline, .normalizes = normalize};
    TRY_ALLOC(difference);
    TRY(copy_side(&subtraction, view, false, difference));
    TRY(copy_side(&subtraction, baseline, true, difference));
    difference->is_difference = true;
    TRY(error_wrap(view_of_copy(view, difference, result), "base"));
    (*result)->may_leave_inputs_out &= chose_same_event(view, baseline);
    return NULL;
}
