/* Events: a table for each kind, stored by column in packed batches. */
#ifndef PROFSH_EVENTS_H
#define PROFSH_EVENTS_H

#include "profsh/ids.h"
#include "profsh/memory.h"
#include "profsh/units.h"
#include "profsh/vector.h"

#define COLUMN_LIMIT 1024

/* A field that an event does not have. Metrics are never nil, and a nil string is id 0. */
#define VALUE_NIL INT64_MIN
#define BATCH_SIZE 4096

/* Queries give meaning to these fields: time, duration, freed, tid, thread, pid, process, section.
 * `input` is not stored: it is the path of the batch's source. */
struct column_spec {
    const char *name;
    enum unit unit;
    bool is_metric;
    const char *alias; /* a second name that it answers to, or NULL */
};
#define FIELD(name, unit)                                                                          \
    { name, unit, false, NULL }
#define METRIC(name, unit)                                                                         \
    { name, unit, true, NULL }

/* Row i is base + scale x data[i], with `width` unsigned bytes a row; width 0 is a constant. */
struct column {
    const void *data;
    int64_t base;
    uint32_t scale;
    uint8_t width;
    /* Only at width 4: `data` rises and has one more item, and data[i + 1] - data[i] takes the
     * place of data[i]. So durations can share the data of their times. */
    bool has_steps;
};

static inline uint64_t column_stored(const struct column *column, size_t index) {
    if (column->width == 1)
        return ((const uint8_t *)column->data)[index];
    if (column->width == 2)
        return ((const uint16_t *)column->data)[index];
    if (column->width == 4)
        return ((const uint32_t *)column->data)[index];
    return column->width == 8 ? ((const uint64_t *)column->data)[index] : 0;
}

static inline int64_t column_get(const struct column *column, size_t row) {
    uint64_t stored = column_stored(column, row);
    if (column->has_steps)
        stored = column_stored(column, row + 1) - stored;
    return (int64_t)((uint64_t)column->base + stored * column->scale);
}
void column_unpack(const struct column *column, size_t count, int64_t *values);
/* Packs values[0], values[stride] ..., each times `scale`, as narrowly as they allow. */
MUST_USE bool column_pack(struct arena *arena, const int64_t *values, size_t stride, size_t count,
                          uint32_t scale, struct column *column);

/* 1 to BATCH_SIZE events of one source. Its arrays live in the profile's arena. */
struct batch {
    uint32_t count, source;
    stack_id *stacks;
    struct column *columns;
    size_t column_count; /* columns that the kind gained later are absent: see batch_column */
};
typedef VEC(struct batch) batch_list;

enum stack_shape {
    STACKS_FULL,
    STACKS_CUT, /* outer frames are missing, so totals are lower bounds */
    /* No stacks were recorded. An event with two frames is an arc, which carries the callee's
     * inclusive cost from that caller and counts only in edges; any other carries self cost. */
    STACKS_ARCS,
};

/* One table of events. Kinds are never added together. */
struct kind {
    const char *name;
    VEC(struct column_spec) columns;
    batch_list batches;
    const char *default_metric; /* NULL: the first metric */
    enum stack_shape shape;
    bool snapshot;  /* sections are cumulative: only the last selected one of a source counts */
    bool intervals; /* events are the time between entries and exits; time filters clip them */
    /* `calls` is 1 on the interval that an entry begins. A batch holds one thread, and a thread's
     * batches are adjacent and in time order, with no gaps, so single calls can be recovered. */
    bool entries;
    bool counts_calls; /* `calls` counts entries of the innermost frame, also once order is lost */
    bool summed;       /* equal events of many sources were added up, so `source` means nothing */
};

/* The index of the column with this name or alias, or -1. */
int kind_find_column(const struct kind *kind, const char *name);
/* As kind_find_column, but only among the metrics. */
int kind_find_metric(const struct kind *kind, const char *name);
uint64_t kind_event_count(const struct kind *kind);
/* A column of the batch; one that it lacks reads as nil, or as 0 for a metric or a string. */
struct column batch_column(const struct kind *kind, const struct batch *batch, size_t index);

#endif
