/* Stores in the events of allocations when they were released. */
#include "profsh/allocations.h"

static bool replace_column(struct profile *profile, struct batch *batch, int column,
                           const int64_t *values) {
    return column_pack(&profile->arena, values, batch->count, 1, &batch->columns[column]);
}

struct error *batch_set_releases(struct profile *profile, const struct kind *kind,
                                 struct batch *batch, const int64_t *freed) {
    TRY_ALLOC(replace_column(profile, batch, KIND_COLUMN(kind, COLUMN_FREED), freed));
    int64_t live[BATCH_SIZE];
    column_unpack(&batch->columns[KIND_COLUMN(kind, COLUMN_ALLOC_BYTES)], batch->count, live);
    for (size_t row = 0; row < batch->count; row++)
        live[row] = freed[row] == VALUE_NIL ? live[row] : 0;
    TRY_ALLOC(replace_column(profile, batch, KIND_COLUMN(kind, COLUMN_LIVE_BYTES), live));
    for (size_t row = 0; row < batch->count; row++)
        live[row] = live[row] > 0;
    TRY_ALLOC(replace_column(profile, batch, KIND_COLUMN(kind, COLUMN_LIVE_COUNT), live));
    return NULL;
}
