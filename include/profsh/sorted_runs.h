/* Visits items in order of time without sorting or copying them. Each thread writes its events in
 * order, so a trace consists of long runs that are sorted already. Merging those costs a comparison
 * or two for each item. Items with equal times are visited in order of position. */
#ifndef PROFSH_SORTED_RUNS_H
#define PROFSH_SORTED_RUNS_H

#include "profsh/error.h"
#include "profsh/vector.h"

/* The items at the positions from `next` up to `end`. What a position means is up to the caller. */
struct sorted_run {
    int64_t time; /* of the item at `next` */
    uint64_t next, end;
};

/* Push the runs and call sorted_runs_begin. Then, while there are any, the earliest item is at
 * items[0].next, and sorted_runs_advance moves past it. */
typedef VEC(struct sorted_run) sorted_runs;

void sorted_runs_begin(sorted_runs *runs);
/* `next_time` is the time of the item that follows in the same run. It is ignored if there is none.
 */
void sorted_runs_advance(sorted_runs *runs, int64_t next_time);

/* All of that for an array of structures whose first member is an int64_t time. */
struct time_order {
    const char *items;
    size_t item_size;
    sorted_runs runs;
};

MUST_USE struct error *time_order_begin(struct time_order *order, const void *items, size_t count,
                                        size_t item_size);
/* Sets `index` to that of the next item. Returns false after the last. */
bool time_order_next(struct time_order *order, size_t *index);
void time_order_free(struct time_order *order);

#endif
