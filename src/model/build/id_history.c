/* For each id, a sorted list of the times at which its value changed. */
#include "profsh/id_history.h"

struct error *id_history_set(struct id_history *history, int64_t id, int64_t time, uint32_t value) {
    uint64_t number = int_map_get(&history->track_numbers, (uint64_t)id);
    if (!number) {
        TRY_ALLOC(vec_push(&history->tracks, (struct id_track){.id = id}));
        number = history->tracks.count;
    }
    struct id_track *track = &history->tracks.items[number - 1];
    TRY_ALLOC(vec_reserve(&track->periods, track->periods.count + 1));
    struct id_period *periods = track->periods.items;
    size_t at = track->periods.count++;
    for (; at && periods[at - 1].start > time; at--)
        periods[at] = periods[at - 1];
    periods[at] = (struct id_period){time, value};
    TRY_ALLOC(int_map_put(&history->track_numbers, (uint64_t)id, number));
    return NULL;
}

/* The last period that starts by `time`, or else the first. NULL for an unknown id. */
static const struct id_period *find_period(const struct id_history *history, int64_t id,
                                           int64_t time) {
    uint64_t number = int_map_get(&history->track_numbers, (uint64_t)id);
    if (!number)
        return NULL;
    const struct id_track *track = &history->tracks.items[number - 1];
    const struct id_period *period = track->periods.items;
    for (size_t count = track->periods.count; count > 1; count -= count / 2)
        if (period[count / 2].start <= time)
            period += count / 2;
    return period;
}

uint32_t id_history_at(const struct id_history *history, int64_t id, int64_t time) {
    const struct id_period *period = find_period(history, id, time);
    return period && period->start <= time ? period->value : 0;
}

uint32_t id_history_nearest(const struct id_history *history, int64_t id, int64_t time) {
    const struct id_period *period = find_period(history, id, time);
    return period ? period->value : 0;
}

void id_history_free(struct id_history *history) {
    VEC_EACH (track, &history->tracks)
        vec_free(&track->periods);
    vec_free(&history->tracks);
    int_map_free(&history->track_numbers);
}
