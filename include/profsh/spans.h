/* The span builder: orders and pairs begins, ends and complete spans, which may come in any order.
 *
 * A slice belongs to its thread's stack. Slices fill a kind of entries and exits like that of
 * replay.h, but with the slices' own fields, and without the time between outermost slices.
 *
 *  1. An end closes its thread's innermost open begin. With nothing open, it is skipped.
 *  2. A slice that never ends lasts until the latest start or end in its thread.
 *  3. Slices are ordered by start, then longer first, then as they were added. One that starts
 *     before the innermost open slice ends is its child, and is cut off at that slice's end.
 *
 * A marker belongs to no stack and may overlap others. Each is one event of the kind "markers". An
 * end closes the latest open begin with its key. An instant, and half of a pair, last 0.
 *
 * Times must be small enough to be subtracted. Failures are recorded in the profile. */
#ifndef PROFSH_SPANS_H
#define PROFSH_SPANS_H

#include "profsh/profile.h"

/* The end of a slice that had not finished. */
#define SPAN_UNFINISHED INT64_MAX

/* Queries give these fields no meaning, so they are not in the vocabulary. */
#define COLUMN_CATEGORY FIELD("category", UNIT_TEXT)
#define COLUMN_DETAIL FIELD("detail", UNIT_TEXT)

/* Whose events these are. An id may be VALUE_NIL. */
struct span_owner {
    int64_t tid, pid;
    string_id thread, process;
};

/* What a span is. Spans name a label by its number, since many share one. */
struct span_label {
    frame_id frame;
    string_id category, detail;
};

struct span_thread {
    struct span_owner owner;     /* the reader may change it until the events are written */
    VEC(struct span_edge) edges; /* the begins and ends of slices */
    VEC(struct span_slice) slices;
    int_list cpus; /* in the order in which edges and slices were added */
    uint32_t added;
    uint32_t unfinished, unopened, overhanging; /* found while its slices were ordered */
};

/* Only `profile` has to be set. */
struct spans {
    struct profile *profile;
    struct context *context; /* if set, its workers put the threads in order */
    VEC(struct span_thread) threads;
    VEC(struct span_label) labels;
    VEC(struct span_marker) markers;
    uint64_t unfinished, unopened, overhanging; /* how often rules 2, 1 and 3 changed a slice */
};

enum marker_part { MARKER_WHOLE, MARKER_BEGIN, MARKER_END };

struct span_marker {
    int64_t time, duration;
    uint64_t key; /* pairs a begin with an end */
    uint32_t thread, label;
    enum marker_part part;
};

/* Threads and labels are numbered from 0, in the order in which they are added. */
MUST_USE struct error *spans_add_thread(struct spans *spans, struct span_owner owner);
MUST_USE struct error *spans_add_label(struct spans *spans, struct span_label label);

void spans_begin(struct spans *spans, uint32_t thread, int64_t time, uint32_t label);
void spans_end(struct spans *spans, uint32_t thread, int64_t time);
void spans_add_slice(struct spans *spans, uint32_t thread, int64_t start, int64_t end,
                     uint32_t label);
/* Gives what was just added to the thread its CPU time: the thread's clock for a begin or an end,
 * and the time spent for a slice. If all have one, there is a metric `cpu`. A slice's own CPU time
 * is spread evenly over its own wall time, and an unfinished slice has none. */
void spans_set_cpu(struct spans *spans, uint32_t thread, int64_t cpu);
void spans_add_marker(struct spans *spans, struct span_marker marker);
/* Moves in the spans of `later`, as if they were added now. `threads` and `labels` give the numbers
 * that its own have here. */
void spans_absorb(struct spans *spans, struct spans *later, const uint32_t *threads,
                  const uint32_t *labels);

/* Moves the slices into the kind of this name, if there are any. `metric` gets their lengths, and
 * is usually COLUMN_WALL. If it is not a time, the events have no `time` or `duration`. */
MUST_USE struct error *spans_write_slices(struct spans *spans, const char *kind_name,
                                          struct column_spec metric);
/* Moves the markers into the kind "markers", if there are any. */
MUST_USE struct error *spans_write_markers(struct spans *spans);
void spans_free(struct spans *spans);

#endif
