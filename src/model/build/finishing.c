/* Moves the origin of time, and drops unused fields. */
#include "profsh/finishing.h"

static bool subtract(struct arena *arena, struct column *column, size_t count, int64_t origin) {
    /* Only a constant or a column of full width can hold nil. */
    if (column->width < 8) {
        column->base -= column->base == VALUE_NIL ? 0 : origin;
        return true;
    }
    int64_t values[BATCH_SIZE];
    column_unpack(column, count, values);
    for (size_t row = 0; row < count; row++)
        values[row] -= values[row] == VALUE_NIL ? 0 : origin;
    return column_pack(arena, values, count, 1, column);
}

static struct error *subtract_from_field(struct profile *profile, struct kind *kind, int field,
                                         int64_t origin) {
    if (field < 0 || kind->columns.items[field].unit != UNIT_NS)
        return NULL;
    VEC_EACH (batch, &kind->batches)
        if ((size_t)field < batch->column_count)
            TRY_ALLOC(subtract(&profile->arena, &batch->columns[field], batch->count, origin));
    return NULL;
}

struct error *profile_count_time_from(struct profile *profile, int64_t origin) {
    VEC_EACH (kind, &profile->kinds) {
        TRY(subtract_from_field(profile, *kind, KIND_COLUMN(*kind, COLUMN_TIME), origin));
        TRY(subtract_from_field(profile, *kind, KIND_COLUMN(*kind, COLUMN_FREED), origin));
    }
    return NULL;
}

static bool is_unused_field(const struct kind *kind, size_t index) {
    int64_t nothing = batch_column(kind, &(struct batch){0}, index).base;
    VEC_EACH (batch, &kind->batches) {
        struct column column = batch_column(kind, batch, index);
        if (column.width || column.base != nothing)
            return false;
    }
    return !kind->columns.items[index].is_metric;
}

static void remove_column(struct kind *kind, size_t index) {
    VEC_EACH (batch, &kind->batches) {
        if (index >= batch->column_count)
            continue;
        batch->column_count--;
        memmove(batch->columns + index, batch->columns + index + 1,
                (batch->column_count - index) * sizeof *batch->columns);
    }
    struct column_spec *specs = kind->columns.items;
    kind->columns.count--;
    memmove(specs + index, specs + index + 1, (kind->columns.count - index) * sizeof *specs);
}

void profile_drop_unused_fields(struct profile *profile) {
    VEC_EACH (kind, &profile->kinds)
        for (size_t index = (*kind)->columns.count; index--;)
            if (is_unused_field(*kind, index))
                remove_column(*kind, index);
}
