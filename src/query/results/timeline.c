/* Queries about time: the extent of the events, sums for each step, and the peak of memory. */
#include "../view.h"

#define STEP_LIMIT 10000000

static struct error *open_current(struct view *view, struct measure *measure, struct scan **scan) {
    TRY(view_measure(view, measure));
    return scan_open(view, measure->kind, 0, scan);
}

static void read_column(const struct scan *scan, int column, int64_t *values) {
    struct field field = column_field(scan->kind, column);
    scan_values(scan, &field, values);
}

VECTORIZED static void widen(struct extent *extent, struct scan *scan, bool with_durations) {
    int64_t *times = scan->scratch[0], *lengths = scan->scratch[1];
    read_column(scan, scan->columns.time, times);
    if (with_durations)
        read_column(scan, scan->columns.duration, lengths);
    int64_t start = extent->start, end = extent->end;
    for (size_t row = 0; row < scan->batch->count; row++) {
        int64_t length = with_durations ? MAX(lengths[row], 0) : 0;
        int64_t last = MIN(times[row], INT64_MAX - length) + length;
        bool counts = scan->keep[row] & (times[row] != VALUE_NIL);
        start = MIN(start, counts ? times[row] : INT64_MAX);
        end = MAX(end, counts ? last : INT64_MIN);
    }
    extent->start = start;
    extent->end = end;
}

/* For live memory that can be followed in time, the column of what was allocated; else -1. */
static int level_source(const struct scan *scan, int column) {
    if (scan->columns.freed < 0 || scan->columns.alloc_bytes < 0)
        return -1;
    if (column == scan->columns.live_bytes)
        return scan->columns.alloc_bytes;
    if (column == scan->columns.live_count)
        return scan->columns.alloc_count;
    return -1;
}

static bool follows_releases(const struct scan *scan, const struct measure *measure) {
    for (size_t metric = 0; metric < measure->count; metric++)
        if (level_source(scan, measure->columns[metric]) >= 0)
            return true;
    return false;
}

static void find_last_release(struct extent *extent, struct scan *scan) {
    int64_t *freed = scan->scratch[0];
    read_column(scan, scan->columns.freed, freed);
    for (size_t row = 0; row < scan->batch->count; row++)
        if (scan->keep[row] && freed[row] < scan->view->to)
            extent->last_release = MAX(extent->last_release, freed[row]);
}

struct error *query_extent(struct view *view, struct extent *extent) {
    AUTO(scan_free) struct scan *scan = NULL;
    struct measure measure;
    TRY(view_measure(view, &measure));
    if (measure.kind->summed && !view->filters && !view->map && !view->part) {
        /* Only events without times are added up, and their number is known. */
        *extent = (struct extent){kind_event_count(measure.kind), VALUE_NIL, VALUE_NIL, VALUE_NIL};
        return NULL;
    }
    TRY(scan_open(view, measure.kind, 0, &scan));
    *extent = (struct extent){0, INT64_MAX, VALUE_NIL, VALUE_NIL};
    while (scan_next(scan)) {
        extent->events += scan->keeps_all ? scan->batch->count : 0;
        for (size_t row = 0; !scan->keeps_all && row < scan->batch->count; row++)
            extent->events += scan->keep[row];
        if (scan->columns.time >= 0)
            widen(extent, scan, scan->columns.duration >= 0);
        if (follows_releases(scan, &measure))
            find_last_release(extent, scan);
    }
    if (extent->end == VALUE_NIL)
        extent->start = VALUE_NIL;
    return scan_finish(scan);
}

struct timeline {
    struct table *table;
    int64_t start, step;
};

/* Adds to the step that holds `time`, and first any steps that are missing up to it. */
static struct error *add_at(struct timeline *timeline, int64_t time, size_t metric, int64_t value) {
    struct table *table = timeline->table;
    uint64_t index = ((uint64_t)time - (uint64_t)timeline->start) / (uint64_t)timeline->step;
    if (index >= STEP_LIMIT)
        return error_of_kind(ERROR_TOO_LARGE,
                             "timeline: past the limit of %d steps; use a longer step", STEP_LIMIT);
    while (table->row_count <= index) {
        int64_t *cells = table_add_row(table);
        TRY_ALLOC(cells);
        memset(cells, 0, table->columns.count * sizeof *cells);
        cells[0] = (int64_t)((uint64_t)timeline->start +
                             (table->row_count - 1) * (uint64_t)timeline->step);
    }
    table->cells.items[index * table->columns.count + 1 + metric] += value;
    return NULL;
}

static int64_t offset_in_step(int64_t time, int64_t step) {
    return time % step + (time % step < 0 ? step : 0);
}

/* Shares an interval's value among the steps that it crosses. */
static struct error *spread(struct timeline *timeline, int64_t time, int64_t length, size_t metric,
                            int64_t value) {
    int64_t room = timeline->step - offset_in_step(time, timeline->step), done = 0, given = 0;
    length = MIN(length, INT64_MAX - MAX(time, 0));
    for (; length - done > room; done += room, room = timeline->step) {
        int64_t due = share_of(value, done + room, length);
        TRY(add_at(timeline, time + done, metric, due - given));
        given = due;
    }
    return add_at(timeline, time + done, metric, value - given);
}

static struct error *add_level_changes(struct timeline *timeline, struct scan *scan, size_t metric,
                                       int source) {
    int64_t *times = scan->scratch[0], *values = scan->scratch[1];
    int64_t freed[BATCH_SIZE], bytes[BATCH_SIZE];
    read_column(scan, source, values);
    read_column(scan, scan->columns.freed, freed);
    read_column(scan, scan->columns.alloc_bytes, bytes);
    for (size_t row = 0; row < scan->batch->count; row++) {
        if (!scan->keep[row] || times[row] == VALUE_NIL || !bytes[row])
            continue;
        TRY(add_at(timeline, times[row], metric, values[row]));
        if (freed[row] != VALUE_NIL && freed[row] < scan->view->to)
            TRY(add_at(timeline, MAX(freed[row], times[row]), metric, -values[row]));
    }
    return NULL;
}

static struct error *add_sums(struct timeline *timeline, struct scan *scan, size_t metric,
                              int column) {
    int64_t *times = scan->scratch[0], *values = scan->scratch[1], lengths[BATCH_SIZE];
    bool lasts =
        scan->kind->intervals && scan->columns.duration >= 0 && column != scan->columns.calls;
    read_column(scan, column, values);
    if (lasts)
        read_column(scan, scan->columns.duration, lengths);
    for (size_t row = 0; row < scan->batch->count; row++)
        if (scan->keep[row] && times[row] != VALUE_NIL)
            TRY(lasts && lengths[row] > 1
                    ? spread(timeline, times[row], lengths[row], metric, values[row])
                    : add_at(timeline, times[row], metric, values[row]));
    return NULL;
}

static void finish_column(struct table *table, size_t column, bool is_level) {
    int64_t sum = 0;
    for (size_t row = 0; row < table->row_count; row++) {
        int64_t *cell = &table->cells.items[row * table->columns.count + column];
        sum += *cell;
        *cell = is_level ? sum : *cell;
    }
    table->columns.items[column].whole = sum;
    table->columns.items[column].is_share = !is_level;
}

struct error *query_timeline(struct view *view, int64_t step, struct table *table) {
    AUTO(scan_free) struct scan *scan = NULL;
    const struct measure *measure = &table->measure;
    struct extent extent;
    struct field time;
    TRY(table_begin(table, view));
    TRY(scan_open(view, measure->kind, 0, &scan));
    TRY(scan_require_field(scan, "time"));
    TRY(view_find_field(view, measure->kind, "time", &time));
    TRY(query_extent(view, &extent));
    TRY(table_add_column(table, (struct table_column){.name = "time", .unit = UNIT_NS}));
    for (size_t metric = 0; metric < measure->count; metric++)
        TRY(table_add_metric(table, metric, "total", 0));
    int64_t start = MAX(view->from, MIN(extent.start == VALUE_NIL ? 0 : extent.start, 0));
    if (__builtin_sub_overflow(start, offset_in_step(start, step), &start))
        return error_new("timeline: the times are too far apart");
    struct timeline timeline = {table, start, step};
    while (scan_next(scan)) {
        scan_values(scan, &time, scan->scratch[0]);
        for (size_t metric = 0; metric < measure->count; metric++) {
            int source = level_source(scan, measure->columns[metric]);
            TRY(source >= 0 ? add_level_changes(&timeline, scan, metric, source)
                            : add_sums(&timeline, scan, metric, measure->columns[metric]));
        }
    }
    for (size_t metric = 0; metric < measure->count; metric++)
        finish_column(table, 1 + metric, level_source(scan, measure->columns[metric]) >= 0);
    table->total = table->columns.items[1].whole;
    return scan_finish(scan);
}

static struct error *add_change(struct table *changes, int64_t time, int64_t bytes) {
    int64_t *cells = table_add_row(changes);
    TRY_ALLOC(cells);
    cells[0] = time;
    cells[1] = bytes;
    return NULL;
}

/* A row of time and bytes for each allocation and release, in time order. */
static struct error *list_changes(struct scan *scan, struct table *changes) {
    int64_t *times = scan->scratch[0], *bytes = scan->scratch[1], freed[BATCH_SIZE];
    TRY(table_begin(changes, scan->view));
    TRY(table_add_column(changes, (struct table_column){.name = "time"}));
    TRY(table_add_column(changes, (struct table_column){.name = "bytes"}));
    while (scan_next(scan)) {
        read_column(scan, scan->columns.time, times);
        read_column(scan, scan->columns.alloc_bytes, bytes);
        read_column(scan, scan->columns.freed, freed);
        for (size_t row = 0; row < scan->batch->count; row++) {
            if (!scan->keep[row] || !bytes[row] || times[row] == VALUE_NIL)
                continue;
            TRY(add_change(changes, times[row], bytes[row]));
            if (freed[row] != VALUE_NIL)
                TRY(add_change(changes, MAX(freed[row], times[row]), -bytes[row]));
        }
    }
    TRY(scan_finish(scan));
    return table_set_order(changes, &(struct sort_key){0}, 1, false);
}

struct error *view_find_peak(struct view *view, int64_t *time) {
    AUTO(view_release) struct view *live = NULL, *timed = NULL;
    AUTO(scan_free) struct scan *scan = NULL;
    AUTO(table_free) struct table changes = {0};
    struct measure measure;
    TRY(view_metric(view, (const char *[]){"live_bytes"}, 1, &live));
    TRY(view_at(live, 0, &timed)); /* so that the scan refuses a kind without times */
    TRY(open_current(timed, &measure, &scan));
    TRY(list_changes(scan, &changes));
    int64_t level = 0, highest = 0;
    *time = 0;
    for (size_t i = 0; i < changes.row_count; i++) {
        int64_t now = table_cell(&changes, changes.order[i], 0);
        level += table_cell(&changes, changes.order[i], 1);
        bool ends_moment =
            i + 1 == changes.row_count || table_cell(&changes, changes.order[i + 1], 0) != now;
        if (ends_moment && level > highest) {
            highest = level;
            *time = now;
        }
    }
    return NULL;
}
