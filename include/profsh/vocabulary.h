/* The standard fields and metrics. A reader that uses these columns gets every report that
 * needs them, and its numbers can be added to those of other formats. To add a column, define it
 * here and give it a row in src/model/vocabulary.c. */
#ifndef PROFSH_VOCABULARY_H
#define PROFSH_VOCABULARY_H

#include "profsh/events.h"

/* When the event began, counted from the start of the trace. */
#define COLUMN_TIME FIELD("time", UNIT_NS)
#define COLUMN_DURATION FIELD("duration", UNIT_NS)
/* When an allocation was released; nil if it never was. */
#define COLUMN_FREED FIELD("freed", UNIT_NS)
#define COLUMN_ADDRESS FIELD("address", UNIT_ADDRESS)
#define COLUMN_SIZE FIELD("size", UNIT_BYTES)
#define COLUMN_TID FIELD("tid", UNIT_NUMBER)
#define COLUMN_THREAD FIELD("thread", UNIT_TEXT)
#define COLUMN_PID FIELD("pid", UNIT_NUMBER)
#define COLUMN_PROCESS FIELD("process", UNIT_TEXT)
#define COLUMN_CORE FIELD("core", UNIT_NUMBER)
#define COLUMN_SECTION FIELD("section", UNIT_NUMBER)

#define COLUMN_SAMPLES METRIC("samples", UNIT_COUNT)
#define COLUMN_CPU METRIC("cpu", UNIT_NS)
#define COLUMN_WALL METRIC("wall", UNIT_NS)
#define COLUMN_CALLS METRIC("calls", UNIT_COUNT)
#define COLUMN_ALLOC_BYTES METRIC("alloc_bytes", UNIT_BYTES)
#define COLUMN_ALLOC_COUNT METRIC("alloc_count", UNIT_COUNT)
#define COLUMN_LIVE_BYTES METRIC("live_bytes", UNIT_BYTES)
#define COLUMN_LIVE_COUNT METRIC("live_count", UNIT_COUNT)
#define COLUMN_OFF_CPU ELAPSED_METRIC("off_cpu")
#define COLUMN_WAIT ELAPSED_METRIC("wait")
#define COLUMN_WAIT_COUNT METRIC("wait_count", UNIT_COUNT)
#define COLUMN_READ_BYTES METRIC("read_bytes", UNIT_BYTES)
#define COLUMN_WRITE_BYTES METRIC("write_bytes", UNIT_BYTES)
#define COLUMN_IO_TIME ELAPSED_METRIC("io_time")
/* Markers may overlap, so the sum of their times is no elapsed time. */
#define COLUMN_MARKER_TIME ELAPSED_METRIC("marker_time")
#define COLUMN_MARKER_COUNT METRIC("marker_count", UNIT_COUNT)

/* What a metric is about. */
enum topic { TOPIC_RUNNING, TOPIC_MEMORY, TOPIC_WAITING, TOPIC_IO };

enum column_trait {
    /* The metric measures the same thing in every kind and format that has it. */
    TRAIT_ABSOLUTE = 1,
    /* Profilers record the metric from inside wrappers of the calls that they trace. */
    TRAIT_TRACED = 2,
    /* The field differs from one event to the next, so events cannot be summed by it. */
    TRAIT_PER_EVENT = 4,
};

struct standard_column {
    struct column_spec spec;
    unsigned traits;
    enum topic topic; /* only for a metric */
};

/* Returns the standard field or metric with this name, or NULL. */
const struct standard_column *find_standard_column(struct text name);
/* Returns the standard column that `spec` is, by its name or its alias, if that column has the
 * trait. Otherwise returns NULL. */
const struct standard_column *column_with_trait(const struct column_spec *spec,
                                                enum column_trait trait);
/* Whether a field that a trace names itself, such as a label or an argument, would be mistaken for
 * one that queries give a meaning to. The reader must then give it another name. */
bool is_reserved_field(struct text name);

/* Returns the index of a standard column, as in KIND_COLUMN(kind, COLUMN_TIME), or -1. */
#define KIND_COLUMN(kind, ...) kind_find_standard(kind, (struct column_spec)__VA_ARGS__)
int kind_find_standard(const struct kind *kind, struct column_spec column);
/* The field that says how long the kind's events last, or -1 if they are single moments. */
int kind_length_column(const struct kind *kind);

/* A name that producers give to a metric. */
struct metric_name {
    const char *name;
    const char *alias; /* the standard name, if it differs */
    const char *kind;  /* the kind of event that has such a metric */
};

/* Returns what a producer's name for a metric stands for, or NULL. Results point into one array.
 * When a file has several such metrics, the lowest pointer says best what its kind is. */
const struct metric_name *find_metric_name(const char *name);

#endif
