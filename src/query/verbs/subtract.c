/* One trace minus another: the events of both, with the baseline's metrics negated. Only the
 * metrics that both sides have are kept, so that no difference is against nothing. */
#include "copy.h"

static bool shares_metric(const struct kind *kind, const struct kind *other) {
    VEC_EACH (spec, &kind->columns)
        if (spec->is_metric && kind_find_column_like(other, spec) >= 0)
            return true;
    return false;
}

/* The baseline's kind of the same name. Formats name kinds differently, so the current kind also
 * pairs with one that has its metric, or else any of its metrics. */
static const struct kind *find_partner(const struct kind *kind, const struct measure *measure,
                                       const struct view *baseline,
                                       const struct kind *baseline_kind) {
    VEC_EACH (other, &baseline->profile->kinds)
        if (!strcmp((*other)->name, kind->name) && shares_metric(kind, *other))
            return *other;
    if (kind != measure->kind)
        return NULL;
    if (kind_find_column_like(baseline_kind, measure_spec(measure, 0)) >= 0)
        return baseline_kind;
    VEC_EACH (other, &baseline->profile->kinds)
        if (kind_find_column_like(*other, measure_spec(measure, 0)) >= 0)
            return *other;
    return shares_metric(kind, baseline_kind) ? baseline_kind : NULL;
}

static struct error *create_kind(struct profile *profile, const struct kind *kind,
                                 const struct kind *partner, struct kind **created) {
    if ((kind->shape == STACKS_ARCS) != (partner->shape == STACKS_ARCS))
        return error_new("base: one trace has stacks and the other only caller-callee arcs");
    struct kind *target = *created = profile_kind(profile, kind->name, NULL, 0);
    if (!target)
        return profile_check(profile);
    VEC_EACH (spec, &kind->columns)
        if (!spec->is_metric || kind_find_column_like(partner, spec) >= 0)
            profile_column(profile, target, *spec);
    if (kind->default_metric)
        target->default_metric =
            profile_chars(profile, profile_string(profile, text_of(kind->default_metric)));
    target->shape = MAX(kind->shape, partner->shape);
    target->summed = kind->summed || partner->summed;
    target->intervals = kind->intervals && partner->intervals;
    return profile_check(profile);
}

/* Scales one metric of the baseline. Events are laid end to end, grouped by innermost function in
 * order of name, and the cuts between them are scaled. So the total comes out exact, and each
 * function's self is off by less than 1, however small the single values are. */
struct scaler {
    int64_t wanted, actual; /* totals */
    int64_t *positions;     /* by function */
};

struct subtraction {
    struct copier sides[2];
    struct scaler scalers[COLUMN_LIMIT];
};

static void subtraction_free(struct subtraction *subtraction) {
    copier_free(&subtraction->sides[0]);
    copier_free(&subtraction->sides[1]);
    for (size_t i = 0; i < COLUMN_LIMIT; i++)
        free(subtraction->scalers[i].positions);
}

/* Replaces `sums` with a metric's sum for each innermost function. */
static struct error *sum_by_function(struct view *view, const struct kind *kind, int column,
                                     int64_t **sums, int64_t *total) {
    AUTO(scan_free) struct scan *scan = NULL;
    struct field field = column_field(kind, column);
    free(*sums);
    TRY_ALLOC(*sums = mem_zeroed(view->profile->functions.count, sizeof **sums));
    TRY(scan_open(view, kind, 0, &scan));
    for (*total = 0; scan_next(scan);) {
        scan_values(scan, &field, scan->scratch[0]);
        for (size_t row = 0; row < scan->batch->count; row++)
            if (scan->keep[row]) {
                stack_id stack = view_stack(view, scan->batch->stacks[row]);
                (*sums)[stack_function(view, stack)] += scan->scratch[0][row];
                *total += scan->scratch[0][row];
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

static struct error *prepare_scalers(struct subtraction *subtraction,
                                     const struct transfer transfers[2],
                                     const struct kind *target) {
    for (size_t i = 0; i < target->columns.count; i++) {
        struct scaler *scaler = &subtraction->scalers[i];
        const struct column_spec *spec = &target->columns.items[i];
        for (size_t side = 0; spec->is_metric && side < 2; side++) {
            const struct scan *scan = transfers[side].scan;
            TRY(sum_by_function(scan->view, scan->kind, kind_find_column_like(scan->kind, spec),
                                &scaler->positions, side ? &scaler->actual : &scaler->wanted));
        }
        if (spec->is_metric)
            TRY(sums_to_positions(transfers[1].scan->view->profile, scaler->positions));
    }
    return NULL;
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

static struct error *copy_side(struct transfer *transfer, struct kind *target,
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

static void transfers_free(struct transfer (*transfers)[2]) {
    transfer_free(&(*transfers)[0]);
    transfer_free(&(*transfers)[1]);
}

static struct error *subtract_kind(struct subtraction *subtraction, const struct kind *kind,
                                   const struct kind *partner, bool normalize) {
    AUTO(transfers_free) struct transfer transfers[2] = {0};
    struct kind *target;
    TRY(transfer_open(&transfers[0], &subtraction->sides[0], kind, 0));
    TRY(transfer_open(&transfers[1], &subtraction->sides[1], partner, 0));
    if (!transfers[0].scan || !transfers[1].scan)
        return NULL;
    TRY(create_kind(subtraction->sides[0].translation.to, kind, partner, &target));
    if (normalize)
        TRY(prepare_scalers(subtraction, transfers, target));
    TRY(copy_side(&transfers[0], target, NULL));
    return copy_side(&transfers[1], target, subtraction->scalers);
}

struct error *view_base(struct view *view, struct view *baseline, bool normalize,
                        struct view **result) {
    struct measure measure, other;
    TRY(view_measure(view, &measure));
    TRY(view_measure(baseline, &other));
    if (!find_partner(measure.kind, &measure, baseline, other.kind))
        return error_new("base: the traces share no metric; one measures %s and the other %s",
                         measure.names[0], other.names[0]);
    AUTO(profile_release) struct profile *profile = profile_create();
    AUTO(subtraction_free) struct subtraction subtraction = {0};
    TRY_ALLOC(profile);
    TRY(copier_init(&subtraction.sides[0], view, profile));
    TRY(copier_init(&subtraction.sides[1], baseline, profile));
    VEC_EACH (kind, &view->profile->kinds) {
        const struct kind *partner = find_partner(*kind, &measure, baseline, other.kind);
        if (partner)
            TRY(subtract_kind(&subtraction, *kind, partner, normalize));
    }
    return error_wrap(view_of_copy(view, profile, result), "base");
}
