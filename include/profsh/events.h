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

/* When, in an event that has a `duration`, a value arises. This decides how much of it counts in a
 * range of time that holds only a part of the event. */
enum accrual {
    ACCRUES_AT_START, /* all at once, like a count or a number of bytes */
    ACCRUES_EVENLY,   /* throughout the event, like the time that it takes */
    ACCRUES_AT_END,   /* it is the length of the event's last part */
};

/* A field or a metric. vocabulary.h lists the ones that queries give a meaning to. The field
 * `input` is not stored: it is the path of the batch's source. */
struct column_spec {
    const char *name;
    enum unit unit;
    bool is_metric;
    const char *alias; /* a second name for the column, or NULL */
    enum accrual accrual;
};

/* Call when the values of `other` are pooled into a column. An input that does not say how a value
 * accrues has no durations, so the one that says it decides. */
static inline void column_pool_accrual(struct column_spec *pooled,
                                       const struct column_spec *other) {
    pooled->accrual = MAX(pooled->accrual, other->accrual);
}

#define FIELD(name, unit)                                                                          \
    { name, unit, false, NULL, ACCRUES_AT_START }
#define METRIC(name, unit)                                                                         \
    { name, unit, true, NULL, ACCRUES_AT_START }
/* A metric that measures how long its event takes. */
#define ELAPSED_METRIC(name)                                                                       \
    { name, UNIT_NS, true, NULL, ACCRUES_EVENLY }
/* A field that holds the length of its event's last part. */
#define LAST_PART_FIELD(name)                                                                      \
    { name, UNIT_NS, false, NULL, ACCRUES_AT_END }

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
/* Packs the values, each times `scale`, as narrowly as they allow. `count` is
 * from 1 to BATCH_SIZE. */
MUST_USE bool column_pack(struct arena *arena, const int64_t *values, size_t count, uint32_t scale,
                          struct column *column);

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

/* perf's metric for how many events a sample stands for. What it counts depends on the kind. */
#define PERIOD "period"
/* The kind of perf's samples whose event is not known. */
#define UNNAMED_EVENT "unnamed"
/* The fields that tell apart the parts of a kind that was made of several. */
#define EVENT_FIELD "event"
#define CORE_TYPE_FIELD "core_type"

#define NO_COLUMN UINT32_MAX

struct column_set {
    uint64_t words[COLUMN_LIMIT / 64];
};
static inline bool column_set_has(const struct column_set *set, size_t column) {
    return set->words[column / 64] >> column % 64 & 1;
}
static inline void column_set_add(struct column_set *set, size_t column) {
    set->words[column / 64] |= (uint64_t)1 << column % 64;
}

/* What one input recorded of a kind. It distinguishes a metric that an input lacks from one that is
 * 0. profile_seal makes these, so readers need not. Filtering events does not change them. */
struct contribution {
    uint32_t source;
    uint32_t rank;           /* the kind's position among the input's own */
    const char *kind_name;   /* as the input calls it */
    uint32_t default_metric; /* the column that the input alone would sum, or NO_COLUMN */
    bool snapshot;
    uint64_t events;
    struct column_set columns, nonzero; /* those that it has, and the metrics that are not all 0 */
};

/* One table of events. src/query/measure.c has the rule for when kinds may be added together. */
struct kind {
    const char *name;
    VEC(struct column_spec) columns;
    batch_list batches;
    const char *default_metric; /* NULL: the first metric */
    enum stack_shape shape;
    bool snapshot;  /* sections are cumulative: only the last selected one of a source counts */
    bool intervals; /* events are the time between entries and exits */
    /* `calls` is 1 on the interval that an entry begins. A batch holds one thread, and a thread's
     * batches are adjacent and in time order, with no gaps, so single calls can be recovered. */
    bool entries;
    bool counts_calls; /* `calls` counts entries of the innermost frame, also once order is lost */
    bool summed; /* equal events of many sources were added up: see profile_load_single_events */
    /* The file's writer added up events with equal stacks and fields. Their metrics are right, but
     * how many had each value of a field is lost. */
    bool aggregated;
    /* Events that the reader only counted, because there are very many and a query may never ask
     * for them. profile_load_single_events reads them. */
    uint64_t events_not_loaded;
    bool is_private; /* it may hold secrets, so a view sums it only if it is chosen by name */

    VEC(struct contribution) contributions; /* in order of source */
    uint64_t recorded_events;               /* the sum over those */
    struct column_set nonzero;              /* the union over those */
    const struct kind *const *chosen; /* of a combined kind: where each source's events are from */
    /* Of a kind that was made to sum a field: the original, and the field's column there. */
    const struct kind *summed_kind;
    int summed_field;
};
typedef VEC(struct kind *) kind_list;

/* Why a query on an aggregated kind is refused. */
#define AGGREGATED_EVENTS "a sample of this pprof file stands for many events"

/* Whether the kind's batches are not all of its single events. */
static inline bool kind_is_abridged(const struct kind *kind) {
    return kind->summed || kind->events_not_loaded;
}
void kind_free(struct kind *kind);
/* The index of the column with this name or alias, or -1. */
int kind_find_column(const struct kind *kind, const char *name);
/* Like kind_find_column, but searches only the metrics. */
int kind_find_metric(const struct kind *kind, const char *name);
/* The column that means the same as `wanted` and has its unit, or -1. */
int kind_find_column_like(const struct kind *kind, const struct column_spec *wanted);
uint64_t kind_event_count(const struct kind *kind);
/* Returns a column of the batch. A column that the batch lacks reads as nil, or as 0 if it is a
 * metric or a string. */
struct column batch_column(const struct kind *kind, const struct batch *batch, size_t index);
/* Rearranges a batch for `target`: column i moves to positions[i], or is dropped for NO_COLUMN. */
MUST_USE bool batch_move_columns(struct arena *arena, struct batch *batch,
                                 const struct kind *target, const id_list *positions);
/* Fails if the absolute values of a metric add up to 2^63 or more. */
MUST_USE struct error *kind_check_sums(const struct kind *kind);

/* ---- Contributions ---- */

/* NULL if the source did not record this kind. */
const struct contribution *kind_find_contribution(const struct kind *kind, uint32_t source);
MUST_USE bool kind_add_contribution(struct kind *kind, struct contribution added);
/* Gives a kind that has no contributions one from each source, with all of its columns. */
MUST_USE struct error *kind_record_contributions(struct kind *kind, uint32_t rank,
                                                 size_t source_count);
/* Returns the kind's default metric, or NO_COLUMN. If the stated default is 0 in every event and
 * another metric is not, returns the other metric. */
uint32_t kind_default_metric(const struct kind *kind, const struct column_set *nonzero);
/* Whether the source recorded, in `kind`, what `metric` of the kind `owner` measures. */
bool source_has_metric(const struct kind *kind, uint32_t source, const struct kind *owner,
                       const struct column_spec *metric);

#endif
