/* Ends the building of a profile, and checks that its sums fit in 64 bits. */
#include "profsh/profile.h"

/* Returns an upper bound on the sum of the values stored in a column that is narrower than 8
 * bytes. */
static uint64_t stored_bound(const struct column *column, size_t count) {
    if (column->has_steps)
        return column_stored(column, count);
    if (column->width < 4 || column->scale == 1)
        return count << 8 * column->width;
    uint64_t sum = 0;
    for (size_t row = 0; row < count; row++)
        sum += ((const uint32_t *)column->data)[row];
    return sum;
}

/* Returns the sum of a metric's absolute values. If `exact` is false, returns an upper bound, which
 * can usually be found without reading the rows. */
static __uint128_t metric_mass(const struct kind *kind, size_t index, bool exact) {
    __uint128_t mass = 0;
    VEC_EACH (batch, &kind->batches) {
        struct column column = batch_column(kind, batch, index);
        if (!exact && column.width < 8) {
            mass += (__uint128_t)magnitude(column.base) * batch->count +
                    (__uint128_t)stored_bound(&column, batch->count) * column.scale;
            continue;
        }
        for (size_t row = 0; row < batch->count; row++)
            mass += magnitude(column_get(&column, row));
    }
    return mass;
}

struct error *kind_check_sums(const struct kind *kind) {
    for (size_t i = 0; i < kind->columns.count; i++)
        if (kind->columns.items[i].is_metric && metric_mass(kind, i, false) > INT64_MAX &&
            metric_mass(kind, i, true) > INT64_MAX)
            return error_new("the sum of '%s' overflows 64 bits", kind->columns.items[i].name);
    return NULL;
}

struct error *profile_seal(struct profile *profile) {
    TRY(profile_check(profile));
    id_index_free(&profile->stacks.branches);
    for (uint32_t rank = 0; rank < profile->kinds.count; rank++) {
        struct kind *kind = profile->kinds.items[rank];
        TRY(kind_check_sums(kind));
        TRY(kind_record_contributions(kind, rank, profile->sources.count));
    }
    return NULL;
}
