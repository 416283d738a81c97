/* The value that each id had at each time. Systems reuse the ids of threads and processes, so an
 * id means something only together with a time. */
#ifndef PROFSH_ID_HISTORY_H
#define PROFSH_ID_HISTORY_H

#include "profsh/error.h"
#include "profsh/hash.h"
#include "profsh/vector.h"

struct id_period {
    int64_t start;
    uint32_t value;
};

struct id_track {
    int64_t id;
    VEC(struct id_period) periods; /* in order of time */
};

struct id_history {
    VEC(struct id_track) tracks;  /* in the order in which the ids first appeared */
    struct int_map track_numbers; /* 1 + the index, by id */
};

/* From `time` on, the id has this value; 0 means none. Of two values for one time, the one set
 * last holds. Calls may come in any order, but are fastest in order of time. */
MUST_USE struct error *id_history_set(struct id_history *history, int64_t id, int64_t time,
                                      uint32_t value);
/* Returns the value at `time`, or 0 if the id had none yet. */
uint32_t id_history_at(const struct id_history *history, int64_t id, int64_t time);
/* Like id_history_at, but the id's first value also holds for all earlier times. */
uint32_t id_history_nearest(const struct id_history *history, int64_t id, int64_t time);
void id_history_free(struct id_history *history);

#endif
