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

static struct error *widen_by_piece(void *shared, const struct piece *piece) {
    struct extent *extent = shared;
    extent->start = MIN(extent->start, piece->start);
    extent->end = MAX(extent->end, piece->end);
    return NULL;
}

VECTORIZED static void widen_by_events(struct extent *extent, const struct scan *scan,
                                       const int64_t *times, const int64_t *lengths) {
    int64_t start = extent->start, end = extent->end;
    for (size_t row = 0; row < scan->batch->count; row++) {
        int64_t length = lengths ? MAX(lengths[row], 0) : 0;
        int64_t last = MIN(times[row], INT64_MAX - length) + length;
        bool counts = scan->keep[row] & (times[row] != VALUE_NIL);
        start = MIN(start, counts ? times[row] : INT64_MAX);
        end = MAX(end, counts ? last : INT64_MIN);
    }
    extent->start = start;
    extent->end = end;
}

/* If durations are stored as the steps between the times, the outer two events are enough. */
static bool widen_by_steps(struct extent *extent, const struct scan *scan) {
    if (scan->columns.duration < 0 || !scan->keeps_all || scan->clipped_count)
        return false;
    struct column times = batch_column(scan->kind, scan->batch, (size_t)scan->columns.time);
    struct column lengths = batch_column(scan->kind, scan->batch, (size_t)scan->columns.duration);
    if (!lengths.has_steps || lengths.data != times.data)
        return false;
    size_t last = scan->batch->count - 1;
    extent->start = MIN(extent->start, column_get(&times, 0));
    extent->end = MAX(extent->end, column_get(&times, last) + column_get(&lengths, last));
    return true;
}

static struct error *widen(struct extent *extent, struct scan *scan) {
    if (widen_by_steps(extent, scan))
        return NULL;
    int64_t *times = scan->scratch[0];
    int64_t *lengths = scan->columns.duration >= 0 ? scan->scratch[1] : NULL;
    scan_raw_column(scan, scan->columns.time, times);
    if (lengths)
        scan_raw_column(scan, scan->columns.duration, lengths);
    for (size_t i = 0; i < scan->clipped_count; i++) {
        size_t row = scan->clipped[i];
        if (scan->keep[row])
            TRY(scan_pieces(scan, scan->batch, row, widen_by_piece, extent));
        times[row] = VALUE_NIL;
    }
    widen_by_events(extent, scan, times, lengths);
    return NULL;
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
            TRY(widen(extent, scan));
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
    /* By row, then metric: what is added to every later row. It lets an event that lasts many steps
     * cost no more than a short one. */
    int_list carried;
};

static void timeline_free(struct timeline *timeline) {
    vec_free(&timeline->carried);
}

static uint64_t step_index(const struct timeline *timeline, int64_t time) {
    return ((uint64_t)time - (uint64_t)timeline->start) / (uint64_t)timeline->step;
}

/* Adds to the step that holds `time`, and first any steps that are missing up to it. */
static struct error *add_at(struct timeline *timeline, int64_t time, size_t metric, int64_t value) {
    struct table *table = timeline->table;
    uint64_t index = step_index(timeline, time);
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

/* Adds `rate` for each nanosecond that follows `moment`, up to the end of the timeline. */
static struct error *add_after(struct timeline *timeline, int64_t moment, size_t metric,
                               int64_t rate) {
    int64_t step = timeline->step;
    TRY(add_at(timeline, moment, metric, rate * (step - 1 - offset_in_step(moment, step))));
    size_t cell = step_index(timeline, moment) * timeline->table->measure.count + metric;
    while (timeline->carried.count <= cell)
        TRY_ALLOC(vec_push(&timeline->carried, 0));
    timeline->carried.items[cell] += rate * step;
    return NULL;
}

static void add_carried(struct timeline *timeline, size_t metric) {
    struct table *table = timeline->table;
    int64_t sum = 0;
    for (size_t row = 0; row < table->row_count; row++) {
        size_t cell = row * table->measure.count + metric;
        table->cells.items[row * table->columns.count + 1 + metric] += sum;
        sum += cell < timeline->carried.count ? timeline->carried.items[cell] : 0;
    }
}

/* One metric of one event, on its way into a timeline. */
struct spreading {
    struct timeline *timeline;
    size_t metric;
    enum accrual accrual;
    int64_t value;
};

/* Gives each step that the piece crosses what accrues in it. */
static struct error *spread_by_steps(const struct spreading *job, const struct piece *piece) {
    int64_t step = job->timeline->step;
    for (struct piece part = *piece; part.start < piece->end; part.start = part.end) {
        int64_t room = step - offset_in_step(part.start, step);
        part.end = part.start + MIN(room, piece->end - part.start);
        TRY(add_at(job->timeline, part.start, job->metric,
                   accrued_in(&part, job->accrual, job->value)));
    }
    return NULL;
}

/* The same, but at once if the value is elapsed time: the length of the event or of its last part.
 */
static struct error *spread(void *shared, const struct piece *piece) {
    enum { FEW_STEPS = 4 };
    const struct spreading *job = shared;
    int64_t elapsed = llabs(job->value), length = piece->event_length;
    bool is_elapsed_time =
        !elapsed || elapsed == length || (job->accrual == ACCRUES_AT_END && elapsed < length);
    if (!is_elapsed_time || (piece->end - piece->start) / FEW_STEPS < job->timeline->step)
        return spread_by_steps(job, piece);
    int64_t first = MAX(piece->start, piece->event_start + (length - elapsed));
    int64_t last = piece->end - 1, rate = job->value < 0 ? -1 : 1;
    if (first > last)
        return add_at(job->timeline, last, job->metric, 0);
    TRY(add_at(job->timeline, first, job->metric, rate));
    TRY(add_after(job->timeline, first, job->metric, rate));
    return add_after(job->timeline, last, job->metric, -rate);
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
    struct spreading job = {timeline, metric, scan_accrual(scan, column), 0};
    bool is_spread = scan->columns.duration >= 0 && job.accrual != ACCRUES_AT_START;
    if (is_spread) {
        scan_raw_column(scan, column, values);
        scan_raw_column(scan, scan->columns.duration, lengths);
    } else {
        read_column(scan, column, values);
    }
    for (size_t row = 0, next = 0; row < scan->batch->count; row++) {
        bool is_clipped = scan_is_clipped(scan, row, &next);
        if (!scan->keep[row] || times[row] == VALUE_NIL)
            continue;
        job.value = values[row];
        if (is_spread && is_clipped) {
            TRY(scan_pieces(scan, scan->batch, row, spread, &job));
        } else if (is_spread &&
                   lengths[row] > timeline->step - offset_in_step(times[row], timeline->step)) {
            struct piece whole = whole_event(times[row], lengths[row]);
            TRY(spread(&job, &whole));
        } else {
            TRY(add_at(timeline, times[row], metric, values[row]));
        }
    }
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
    AUTO(timeline_free) struct timeline timeline = {.table = table, .start = start, .step = step};
    while (scan_next(scan)) {
        scan_part_values(scan, &time, scan->scratch[0]);
        for (size_t metric = 0; metric < measure->count; metric++) {
            int source = level_source(scan, measure->columns[metric]);
            TRY(source >= 0 ? add_level_changes(&timeline, scan, metric, source)
                            : add_sums(&timeline, scan, metric, measure->columns[metric]));
        }
    }
    for (size_t metric = 0; metric < measure->count; metric++) {
        add_carried(&timeline, metric);
        finish_column(table, 1 + metric, level_source(scan, measure->columns[metric]) >= 0);
    }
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
