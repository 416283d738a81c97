/* Totals for a kind that has only caller-callee arcs.
 *
 * A function's total is its self cost plus the inclusive cost of its calls. In a cycle those calls
 * include the function's own costs again, by an unknown amount, so there it has no total.
 * A profiler that rounds each part, as Xdebug does, may have measured a little more for the calls
 * to the function; that figure then stands. */
#ifndef PROFSH_QUERY_RESULTS_ARC_TOTALS_H
#define PROFSH_QUERY_RESULTS_ARC_TOTALS_H

#include "../view.h"

struct arc_totals {
    struct sums arcs;
    bool *is_in_cycle;             /* by function */
    int64_t *called[METRIC_LIMIT]; /* by function: the cost of its calls; NULL if that is unknown */
    int64_t *received[METRIC_LIMIT]; /* by function: the cost of the calls to it */
    bool is_difference;
};

MUST_USE struct error *arc_totals_find(struct view *view, struct arc_totals *totals);
/* VALUE_NIL if the total is not known. */
int64_t arc_total(const struct arc_totals *totals, size_t metric, function_id id, int64_t self);
void arc_totals_free(struct arc_totals *totals);

#endif
