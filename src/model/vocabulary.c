/* The table of standard fields and metrics, and of producers' names for them. */
#include "profsh/vocabulary.h"

static const struct standard_column standard_columns[] = {
    {.spec = COLUMN_TIME, .traits = TRAIT_PER_EVENT},
    {.spec = COLUMN_DURATION, .traits = TRAIT_PER_EVENT},
    {.spec = COLUMN_FREED, .traits = TRAIT_PER_EVENT},
    {.spec = COLUMN_ADDRESS, .traits = TRAIT_PER_EVENT},
    {.spec = COLUMN_SIZE},
    {.spec = COLUMN_TID},
    {.spec = COLUMN_THREAD},
    {.spec = COLUMN_PID},
    {.spec = COLUMN_PROCESS},
    {.spec = COLUMN_CORE},
    {.spec = COLUMN_SECTION},
    {COLUMN_SAMPLES, 0, TOPIC_RUNNING},
    {COLUMN_CPU, TRAIT_ABSOLUTE, TOPIC_RUNNING},
    {COLUMN_WALL, TRAIT_ABSOLUTE, TOPIC_RUNNING},
    {COLUMN_CALLS, TRAIT_ABSOLUTE, TOPIC_RUNNING},
    {COLUMN_MARKER_TIME, TRAIT_ABSOLUTE, TOPIC_RUNNING},
    {COLUMN_MARKER_COUNT, TRAIT_ABSOLUTE, TOPIC_RUNNING},
    {COLUMN_ALLOC_BYTES, TRAIT_ABSOLUTE | TRAIT_TRACED, TOPIC_MEMORY},
    {COLUMN_ALLOC_COUNT, TRAIT_ABSOLUTE | TRAIT_TRACED, TOPIC_MEMORY},
    {COLUMN_LIVE_BYTES, TRAIT_ABSOLUTE | TRAIT_TRACED, TOPIC_MEMORY},
    {COLUMN_LIVE_COUNT, TRAIT_ABSOLUTE, TOPIC_MEMORY},
    {COLUMN_OFF_CPU, TRAIT_ABSOLUTE, TOPIC_WAITING},
    {COLUMN_WAIT, TRAIT_ABSOLUTE | TRAIT_TRACED, TOPIC_WAITING},
    {COLUMN_WAIT_COUNT, 0, TOPIC_WAITING},
    {COLUMN_READ_BYTES, TRAIT_ABSOLUTE | TRAIT_TRACED, TOPIC_IO},
    {COLUMN_WRITE_BYTES, TRAIT_ABSOLUTE | TRAIT_TRACED, TOPIC_IO},
    {COLUMN_IO_TIME, TRAIT_ABSOLUTE | TRAIT_TRACED, TOPIC_IO},
};

static const struct metric_name metric_names[] = {
    {"alloc_space", "alloc_bytes", "heap"},
    {"alloc_objects", "alloc_count", "heap"},
    {"inuse_space", "live_bytes", "heap"},
    {"inuse_objects", "live_count", "heap"},
    {"alloc_bytes", NULL, "heap"},
    {"live_bytes", NULL, "heap"},
    {"delay", "wait", "sync"},
    {"cpu", NULL, "clock"},
    {"wall", NULL, "clock"},
    {"samples", NULL, "clock"},
};

const struct standard_column *find_standard_column(struct text name) {
    for (size_t i = 0; i < COUNT_OF(standard_columns); i++)
        if (text_equal(name, text_of(standard_columns[i].spec.name)))
            return &standard_columns[i];
    return NULL;
}

static const struct standard_column *find_with_trait(const char *name, enum column_trait trait) {
    const struct standard_column *column = find_standard_column(text_of(name));
    return column && (column->traits & trait) ? column : NULL;
}

const struct standard_column *column_with_trait(const struct column_spec *spec,
                                                enum column_trait trait) {
    const struct standard_column *column = find_with_trait(spec->name, trait);
    return column ? column : find_with_trait(spec->alias, trait);
}

bool is_reserved_field(struct text name) {
    /* No kind stores `input` or `stack`, but every event answers to them. */
    if (text_equal(name, TEXT("input")) || text_equal(name, TEXT("stack")))
        return true;
    const struct standard_column *column = find_standard_column(name);
    /* Queries only display a size, so any trace may have its own. */
    return column && !column->spec.is_metric && column->spec.unit != UNIT_BYTES;
}

int kind_find_standard(const struct kind *kind, struct column_spec column) {
    return column.is_metric ? kind_find_metric(kind, column.name)
                            : kind_find_column(kind, column.name);
}

int kind_length_column(const struct kind *kind) {
    int column = KIND_COLUMN(kind, COLUMN_DURATION);
    if (column < 0)
        return -1;
    const struct column_spec *spec = &kind->columns.items[column];
    return spec->unit == UNIT_NS && !spec->is_metric ? column : -1;
}

const struct metric_name *find_metric_name(const char *name) {
    for (size_t i = 0; i < COUNT_OF(metric_names); i++)
        if (!strcmp(metric_names[i].name, name))
            return &metric_names[i];
    return NULL;
}
