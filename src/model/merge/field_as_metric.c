/* Lets a query sum a numeric field, by a copy of the kind in which that field is also a metric. */
#include "profsh/merge.h"

/* A difference has negated its baseline's metrics, but not the fields. */
static bool pack_as_metric(struct arena *arena, struct column *column, size_t count, bool negates) {
    bool may_hold_nil = column->width == 8 || column->base == VALUE_NIL;
    if (!may_hold_nil && !negates)
        return true;
    int64_t values[BATCH_SIZE];
    column_unpack(column, count, values);
    for (size_t row = 0; row < count; row++) {
        if (values[row] == VALUE_NIL)
            values[row] = 0;
        if (negates)
            values[row] = -values[row];
    }
    return column_pack(arena, values, count, 1, column);
}

static struct error *fill_copy(struct profile *profile, struct kind *copy, const struct kind *kind,
                               int field) {
    AUTO(vec_free) id_list positions = {0};
    VEC_EACH (spec, &kind->columns)
        TRY_ALLOC(vec_push(&positions, (uint32_t)profile_column(profile, copy, *spec)));
    struct column_spec spec = kind->columns.items[field];
    spec.is_metric = true;
    if (field == kind_length_column(kind))
        spec.accrual = ACCRUES_EVENLY;
    if (spec.unit == UNIT_NUMBER)
        spec.unit = UNIT_COUNT;
    int metric = profile_column(profile, copy, spec);
    TRY(profile_check(profile));
    VEC_EACH (contribution, &kind->contributions)
        TRY_ALLOC(kind_add_contribution(copy, *contribution));
    VEC_EACH (original, &kind->batches) {
        struct batch batch = *original;
        TRY_ALLOC(batch_move_columns(&profile->arena, &batch, copy, &positions));
        batch.columns[metric] = batch.columns[field];
        const struct source *source = &profile->sources.items[batch.source];
        if (source->is_normalized)
            return error_new("a baseline's field '%s' cannot be normalized; leave --normalize out",
                             spec.name);
        TRY_ALLOC(pack_as_metric(&profile->arena, &batch.columns[metric], batch.count,
                                 source->is_subtracted));
        TRY_ALLOC(vec_push(&copy->batches, batch));
    }
    return kind_check_sums(copy);
}

struct error *profile_kind_summing(struct profile *profile, const struct kind *kind, int field,
                                   const struct kind **result) {
    if (kind->aggregated)
        return error_of_kind(ERROR_NOT_APPLICABLE,
                             "the field '%s' cannot be summed: " AGGREGATED_EVENTS
                             ". Use a metric, or export the original trace with this --metric",
                             kind->columns.items[field].name);
    VEC_EACH (known, &profile->combined_kinds)
        if ((*known)->summed_kind == kind && (*known)->summed_field == field) {
            *result = *known;
            return NULL;
        }
    struct kind *copy = profile_add_kind(profile, &profile->combined_kinds, kind->name);
    if (!copy)
        return profile_check(profile);
    copy->shape = kind->shape;
    copy->snapshot = kind->snapshot;
    copy->intervals = kind->intervals;
    copy->entries = kind->entries;
    copy->counts_calls = kind->counts_calls;
    TRY(fill_copy(profile, copy, kind, field));
    copy->summed_kind = kind;
    copy->summed_field = field;
    *result = copy;
    return NULL;
}
