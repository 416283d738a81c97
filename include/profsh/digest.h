/* A view's stacks and events, reduced to a bounded size for a reader that has no profile: the page.
 *
 * Within the limits nothing is lost but addresses, lines and the fields that are not listed here.
 * Past them, events are summed by steps of time, and the lightest stacks are merged into one child
 * of their caller. Every metric keeps its total, by track and by step. Nothing in a digest depends
 * on the profile's ids. */
#ifndef PROFSH_DIGEST_H
#define PROFSH_DIGEST_H

#include "profsh/query.h"

struct digest_limits {
    size_t rows, stacks;
    int64_t step; /* the shortest step to sum events by, or 0 to keep each event that has a time */
    bool keeps_threads;
};

/* Events that belong together. The first four members are VALUE_NIL where they are unknown. */
struct digest_track {
    int64_t tid, thread, pid, source;
    int64_t has_times, is_negative; /* as wide as the others, so that the struct can be hashed */
};

/* The cells of a row. The view's metrics follow. */
enum { ROW_TRACK, ROW_TIME, ROW_DURATION, ROW_STACK, ROW_METRICS };

struct digest_rows {
    int_list cells; /* row after row, by track and then by time */
    size_t count;
    int64_t step;     /* if not 0, a row is the sum of the step that begins at its time */
    bool has_lighter; /* some of the cost is in merged stacks */
};

/* Each set has the same totals, and is left empty if the one before it serves as well. */
enum row_set {
    ROWS_TIMED,   /* single events or sums by step, if the events have times */
    ROWS_WHOLE,   /* sums by track over all time */
    ROWS_OVERALL, /* sums over all tracks of one sign, whose ROW_TRACK means nothing */
    ROW_SET_COUNT
};

/* The function of a stack that stands for all the lighter calls of its parent. */
#define LIGHTER_CALLS 0

struct digest {
    size_t width;                /* of a row */
    bool has_times, has_lengths; /* the second if single events are kept, and any of them lasts */
    /* The rows are single allocations, and end in one more cell: 1 + the time until the release, or
     * 0 if the view ends without one. */
    bool has_lifetimes;
    enum accrual accruals[METRIC_LIMIT];
    id_list functions; /* a frame of each, by name. Entry LIGHTER_CALLS has none */
    /* Depth first from the empty stack. Their "frames" are positions in `functions`. */
    VEC(struct stack_node) stacks;
    VEC(struct digest_track) tracks;
    struct digest_rows rows[ROW_SET_COUNT];
};

/* Fills a zeroed digest, which the caller frees whether or not this succeeds. */
MUST_USE struct error *query_digest(struct view *view, struct digest_limits limits,
                                    struct digest *digest);
void digest_free(struct digest *digest);

static inline int64_t *digest_row(const struct digest_rows *rows, size_t width, size_t row) {
    return rows->cells.items + row * width;
}

#endif
