/* The last steps of both perf readers: messages, and the origin of time. */
#include "kinds.h"

#include <inttypes.h>

void perf_report_lost(struct profile *profile, uint64_t lost) {
    if (!lost)
        return;
    profile_fact(profile, "lost samples", "%" PRIu64, lost);
    profile_warn(profile,
                 "%" PRIu64 " samples were lost while recording and are in no total; "
                 "record with a larger -m or a lower -F",
                 lost);
}

void perf_report_cut(struct profile *profile, uint64_t cut, uint64_t samples, const char *reason) {
    if (cut)
        profile_note(profile, "%" PRIu64 " of %" PRIu64 " stacks lack outer frames: they %s", cut,
                     samples, reason);
}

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
    return column_pack(arena, values, 1, count, 1, column);
}

/* Samples are not in time order, so the origin is known only once all have been stored. */
struct error *perf_count_time_from(struct profile *profile, int64_t origin) {
    VEC_EACH (kind, &profile->kinds) {
        int time = kind_find_column(*kind, "time");
        VEC_EACH (batch, &(*kind)->batches)
            if (time >= 0 && (size_t)time < batch->column_count)
                TRY_ALLOC(subtract(&profile->arena, &batch->columns[time], batch->count, origin));
    }
    return NULL;
}
