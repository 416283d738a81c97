/* Reads a view's events into the rows of a digest. */
#include "parts.h"

#define SCAN_FLAGS (SCAN_BOTH | SCAN_SUMS_SUFFICE)

/* Rows by step begin with this many times fewer stacks than rows, since most stacks recur. */
#define STEPS_OF_A_STACK 8

/* Sums by track that keep less than this part of the stacks are joined by overall sums. */
#define FEW_STACKS_DIVISOR 8

/* What is read of each batch. The metrics follow. */
enum { READ_TID, READ_THREAD, READ_PID, READ_TIME, READ_DURATION, READ_METRICS };

struct reading {
    struct view *view;
    struct digest *digest;
    struct digest_limits limits;
    struct scan *scan;
    const struct ranked_tree *tree;
    struct row_sums by_step, whole; /* each is unused while its `rows` is NULL */
    size_t field_count;
    struct field fields[READ_METRICS + METRIC_LIMIT];
    bool has_field[READ_METRICS + METRIC_LIMIT];
    int64_t (*values)[BATCH_SIZE]; /* by field */
    uint32_t places[BATCH_SIZE];
    struct id_index track_index; /* 1 + each track */
    int64_t latest_track;
    bool parts_only_signs;
    int64_t event[ROW_METRICS + METRIC_LIMIT]; /* the one being read */
    /* Consecutive events often go to the same rows, so they are first added up here. */
    int64_t run[ROW_METRICS + METRIC_LIMIT];
};

static void reading_free(struct reading *reading) {
    scan_free(&reading->scan);
    row_sums_free(&reading->by_step);
    row_sums_free(&reading->whole);
    free(reading->values);
    id_index_free(&reading->track_index);
}

/* A field that some input lacks is left out, as a filter on it would be refused. */
static struct error *find_field(struct reading *reading, size_t index, const char *name) {
    struct error *missing = scan_require_field(reading->scan, name);
    if (missing && error_is_fatal(missing))
        return missing;
    reading->has_field[index] = !missing;
    error_free(missing);
    if (!reading->has_field[index])
        return NULL;
    return view_find_field(reading->view, reading->scan->kind, name, &reading->fields[index]);
}

/* Single allocations get one more cell, which is read like a metric. */
static void add_lifetimes(struct reading *reading) {
    const struct scan *scan = reading->scan;
    struct digest *digest = reading->digest;
    if (!digest->has_times || reading->limits.step || scan->columns.freed < 0 ||
        scan->columns.alloc_bytes < 0 || digest->width == ROW_METRICS + METRIC_LIMIT)
        return;
    reading->fields[reading->field_count] = column_field(scan->kind, scan->columns.freed);
    reading->has_field[reading->field_count++] = true;
    digest->width++;
    digest->has_lifetimes = true;
}

/* Turns the times of release in the current batch into lifetimes. */
static void find_lifetimes(struct reading *reading) {
    const int64_t *times = reading->values[READ_TIME];
    int64_t *freed = reading->values[reading->field_count - 1];
    for (size_t row = 0; row < reading->scan->batch->count; row++) {
        int64_t lifetime;
        bool is_released = freed[row] != VALUE_NIL && freed[row] < reading->view->to;
        if (!is_released || __builtin_sub_overflow(freed[row], times[row], &lifetime))
            freed[row] = 0;
        else
            freed[row] = 1 + MIN(MAX(lifetime, 0), INT64_MAX - 1);
    }
}

static struct error *open_fields(struct reading *reading) {
    struct digest *digest = reading->digest;
    struct measure measure;
    TRY(view_measure(reading->view, &measure));
    TRY(scan_open(reading->view, measure.kind, SCAN_FLAGS, &reading->scan));
    if (reading->limits.keeps_threads) {
        TRY(find_field(reading, READ_TID, "tid"));
        TRY(find_field(reading, READ_THREAD, "thread"));
        TRY(find_field(reading, READ_PID, "pid"));
        reading->has_field[READ_THREAD] &= reading->fields[READ_THREAD].unit == UNIT_TEXT;
    }
    TRY(find_field(reading, READ_TIME, "time"));
    if (reading->has_field[READ_TIME] && reading->scan->columns.duration >= 0)
        TRY(find_field(reading, READ_DURATION, "duration"));
    for (size_t i = 0; i < measure.count; i++) {
        reading->fields[READ_METRICS + i] = column_field(measure.kind, measure.columns[i]);
        reading->has_field[READ_METRICS + i] = true;
        digest->accruals[i] = scan_accrual(reading->scan, measure.columns[i]);
    }
    reading->field_count = READ_METRICS + measure.count;
    digest->width = ROW_METRICS + measure.count;
    digest->has_times = reading->has_field[READ_TIME];
    add_lifetimes(reading);
    TRY_ALLOC(reading->values = mem_alloc(reading->field_count, sizeof *reading->values));
    for (size_t field = 0; field < READ_METRICS; field++)
        for (size_t row = 0; row < BATCH_SIZE; row++)
            reading->values[field][row] = VALUE_NIL;
    return NULL;
}

static struct error *begin_sums(struct reading *reading, struct row_sums *sums,
                                struct digest_rows *rows, size_t row_limit, size_t stack_limit) {
    const struct ranked_tree *tree = reading->tree;
    *sums = (struct row_sums){
        .rows = rows,
        .tree = tree,
        .width = reading->digest->width,
        .limit = row_limit,
        .highest_rank = highest_rank_within(tree->ranks.items, tree->ranks.count, stack_limit)};
    return row_sums_begin(sums);
}

static struct error *choose_rows(struct reading *reading) {
    struct digest *digest = reading->digest;
    size_t limit = reading->limits.rows;
    if (!digest->has_times)
        return begin_sums(reading, &reading->whole, &digest->rows[ROWS_WHOLE], limit, SIZE_MAX);
    if (!reading->limits.step)
        return NULL;
    digest->rows[ROWS_TIMED].step = reading->limits.step;
    size_t timed_limit = limit / 3;
    TRY(begin_sums(reading, &reading->by_step, &digest->rows[ROWS_TIMED], timed_limit,
                   timed_limit / STEPS_OF_A_STACK));
    return begin_sums(reading, &reading->whole, &digest->rows[ROWS_WHOLE], limit - timed_limit,
                      SIZE_MAX);
}

/* Sets `latest_track` to the number of this one. */
static struct error *find_track(struct reading *reading, const struct digest_track *track) {
    struct digest *digest = reading->digest;
    uint64_t hash = hash_bytes(track, sizeof *track);
    struct probe probe = id_index_probe(&reading->track_index, hash);
    for (uint32_t id; (id = probe_next(&probe));)
        if (!memcmp(&digest->tracks.items[id - 1], track, sizeof *track)) {
            reading->latest_track = id - 1;
            return NULL;
        }
    reading->latest_track = (int64_t)digest->tracks.count;
    TRY_ALLOC(vec_push(&digest->tracks, *track) &&
              id_index_add(&reading->track_index, hash, (uint32_t)digest->tracks.count));
    return NULL;
}

static bool is_same_track(const struct digest_track *a, const struct digest_track *b) {
    return a->tid == b->tid && a->thread == b->thread && a->pid == b->pid &&
           a->source == b->source && a->has_times == b->has_times &&
           a->is_negative == b->is_negative;
}

/* Fills the cells of `event` from a row of the current batch. */
static struct error *read_event(struct reading *reading, size_t row, int64_t *event) {
    const struct digest *digest = reading->digest;
    const struct batch *batch = reading->scan->batch;
    int64_t(*values)[BATCH_SIZE] = reading->values, signs = 0;
    for (size_t field = READ_METRICS; field < reading->field_count; field++)
        signs |= event[ROW_METRICS + field - READ_METRICS] = values[field][row];
    bool has_time = values[READ_TIME][row] != VALUE_NIL;
    bool parts_inputs = has_time && reading->limits.keeps_threads && !reading->limits.step;
    struct digest_track track = {.tid = values[READ_TID][row],
                                 .thread = values[READ_THREAD][row],
                                 .pid = values[READ_PID][row],
                                 .source = parts_inputs ? (int64_t)batch->source : VALUE_NIL,
                                 .has_times = has_time,
                                 .is_negative = signs < 0};
    if (reading->parts_only_signs)
        reading->latest_track = track.is_negative;
    else if (!digest->tracks.count ||
             !is_same_track(&digest->tracks.items[reading->latest_track], &track))
        TRY(find_track(reading, &track));
    event[ROW_TRACK] = reading->latest_track;
    event[ROW_TIME] = has_time ? values[READ_TIME][row] : 0;
    event[ROW_DURATION] = has_time ? MAX(values[READ_DURATION][row], 0) : 0;
    event[ROW_STACK] = reading->places[row];
    return NULL;
}

/* Makes a row of one piece of an event. */
static void cut_event(const struct digest *digest, const int64_t *event, const struct piece *piece,
                      int64_t *cut) {
    cut[ROW_TRACK] = event[ROW_TRACK];
    cut[ROW_STACK] = event[ROW_STACK];
    cut[ROW_TIME] = piece->start;
    cut[ROW_DURATION] = piece->end - piece->start;
    for (size_t cell = ROW_METRICS; cell < digest->width; cell++)
        cut[cell] = accrued_in(piece, digest->accruals[cell - ROW_METRICS], event[cell]);
}

/* Shares an event among the steps that it crosses, as from() and to() would clip it. */
static struct error *spread_over_steps(struct reading *reading, const int64_t *event) {
    struct piece piece = whole_event(event[ROW_TIME], event[ROW_DURATION]);
    int64_t cut[ROW_METRICS + METRIC_LIMIT];
    for (int64_t end = piece.end; piece.start < end; piece.start = piece.end) {
        int64_t step = reading->digest->rows[ROWS_TIMED].step;
        int64_t step_start = start_of_step(piece.start, step);
        piece.end = piece.start + MIN(end - piece.start, step - (piece.start - step_start));
        cut_event(reading->digest, event, &piece, cut);
        cut[ROW_TIME] = step_start;
        TRY(row_sums_add(&reading->by_step, cut));
    }
    return NULL;
}

static struct error *add_to_whole(struct reading *reading, int64_t *event) {
    event[ROW_TIME] = 0;
    return row_sums_add(&reading->whole, event);
}

/* Adds the run to the sums. While it lasts, its time and duration are those of its step. */
static struct error *end_run(struct reading *reading) {
    int64_t *run = reading->run;
    if (reading->by_step.rows) {
        if (run[ROW_DURATION] != reading->digest->rows[ROWS_TIMED].step)
            run[ROW_TIME] = start_of_step(run[ROW_TIME], reading->digest->rows[ROWS_TIMED].step);
        TRY(row_sums_add(&reading->by_step, run));
    }
    return add_to_whole(reading, run);
}

static inline bool lies_in_step(int64_t time, int64_t duration, int64_t start, int64_t length) {
    uint64_t offset = (uint64_t)time - (uint64_t)start;
    return offset < (uint64_t)length && duration <= length - (int64_t)offset;
}

static bool is_in_step(const int64_t *event, int64_t start, int64_t length) {
    return lies_in_step(event[ROW_TIME], event[ROW_DURATION], start, length);
}

static struct error *sum_event(struct reading *reading, int64_t *event) {
    int64_t *run = reading->run, start = run[ROW_TIME];
    size_t width = reading->digest->width;
    bool has_steps = reading->by_step.rows;
    if (event[ROW_TRACK] == run[ROW_TRACK] && event[ROW_STACK] == run[ROW_STACK] &&
        (!has_steps || is_in_step(event, start, run[ROW_DURATION]))) {
        for (size_t cell = ROW_METRICS; cell < width; cell++)
            run[cell] += event[cell];
        return NULL;
    }
    int64_t step = reading->digest->rows[ROWS_TIMED].step;
    if (has_steps && (step != run[ROW_DURATION] || !is_in_step(event, start, step))) {
        start = start_of_step(event[ROW_TIME], step);
        if (!is_in_step(event, start, step)) {
            TRY(spread_over_steps(reading, event));
            return add_to_whole(reading, event);
        }
    }
    TRY(end_run(reading));
    for (size_t cell = 0; cell < width; cell++)
        run[cell] = event[cell];
    run[ROW_TIME] = start;
    run[ROW_DURATION] = step;
    return NULL;
}

static struct error *keep_event(struct digest *digest, const int64_t *event) {
    struct digest_rows *rows = &digest->rows[ROWS_TIMED];
    TRY_ALLOC(vec_reserve(&rows->cells, (rows->count + 1) * digest->width));
    memcpy(digest_row(rows, digest->width, rows->count++), event, digest->width * sizeof *event);
    rows->cells.count = rows->count * digest->width;
    digest->has_lengths |= event[ROW_DURATION] > 0;
    return NULL;
}

static inline struct error *add_event(struct reading *reading, int64_t *event) {
    return reading->whole.rows ? sum_event(reading, event) : keep_event(reading->digest, event);
}

static struct error *add_piece(void *shared, const struct piece *piece) {
    struct reading *reading = shared;
    int64_t cut[ROW_METRICS + METRIC_LIMIT] = {0};
    cut_event(reading->digest, reading->event, piece, cut);
    return add_event(reading, cut);
}

/* An event that is only partly in the view becomes a row for each piece. */
static struct error *add_pieces(struct reading *reading, size_t row) {
    const struct scan *scan = reading->scan;
    for (size_t field = READ_METRICS; field < reading->field_count; field++) {
        int64_t *value = &reading->event[ROW_METRICS + field - READ_METRICS];
        int column = reading->fields[field].column;
        /* Clipping again changes nothing for a value that accrues at the start. */
        if (scan_accrual(scan, column) != ACCRUES_AT_START) {
            struct column packed = batch_column(scan->kind, scan->batch, (size_t)column);
            *value = column_get(&packed, row);
        }
    }
    return scan_pieces(scan, scan->batch, row, add_piece, reading);
}

/* In a loop of their own, the cache misses of these lookups overlap. */
static void find_places(struct reading *reading) {
    const struct scan *scan = reading->scan;
    for (size_t row = 0; row < scan->batch->count; row++)
        if (scan->keep[row])
            reading->places[row] =
                reading->tree->places[view_stack(reading->view, scan->batch->stacks[row])];
}

/* Whether the batch is to be summed, and its events are all kept whole and are of one track. */
VECTORIZED static bool may_join_events(const struct reading *reading) {
    const struct scan *scan = reading->scan;
    if (!reading->whole.rows || !scan->keeps_all || scan->clipped_count)
        return false;
    for (size_t field = READ_TID; field <= READ_PID; field++)
        if (reading->has_field[field] && !scan_is_uniform(scan, &reading->fields[field]))
            return false;
    int64_t signs = 0; /* nil is negative too */
    for (size_t field = READ_TIME; field < reading->field_count; field++)
        for (size_t row = 0, count = reading->has_field[field] ? scan->batch->count : 0;
             row < count; row++)
            signs |= reading->values[field][row];
    return signs >= 0;
}

/* Sets joins[row] to all ones if the event has the place of the one before it, and both lie within
 * one of the shortest steps. */
static void find_joins(const struct reading *reading, int8_t *restrict joins) {
    size_t count = reading->scan->batch->count;
    joins[0] = joins[count] = 0;
    for (size_t row = 1; row < count; row++)
        joins[row] = reading->places[row] == reading->places[row - 1] ? -1 : 0;
    if (!reading->by_step.rows)
        return;
    const int64_t *times = reading->values[READ_TIME], *lengths = reading->values[READ_DURATION];
    int64_t step = reading->limits.step, start = 0;
    for (size_t row = 0; row < count; row++) {
        if (UNLIKELY(!lies_in_step(times[row], lengths[row], start, step))) {
            start = start_of_step(times[row], step);
            joins[row] = 0;
            if (!lies_in_step(times[row], lengths[row], start, step))
                joins[row + 1] = 0;
        }
    }
}

/* Most events go to the same rows as their neighbours. This adds them up by column, into the first
 * of each such series, and then reads only those. */
static struct error *add_joined_events(struct reading *reading) {
    size_t count = reading->scan->batch->count, first_count = 0;
    int8_t joins[BATCH_SIZE + 1];
    uint16_t firsts[BATCH_SIZE];
    find_joins(reading, joins);
    for (size_t field = READ_METRICS; field < reading->field_count; field++) {
        int64_t *values = reading->values[field], sum = 0;
        for (size_t row = count; row--;)
            sum = values[row] += sum & joins[row + 1];
    }
    for (size_t row = 0; row < count; row++) {
        firsts[first_count] = (uint16_t)row;
        first_count += !joins[row];
    }
    for (size_t i = 0; i < first_count; i++) {
        TRY(read_event(reading, firsts[i], reading->event));
        TRY(sum_event(reading, reading->event));
    }
    return NULL;
}

static struct error *add_each_event(struct reading *reading) {
    const struct scan *scan = reading->scan;
    for (size_t row = 0, next = 0; row < scan->batch->count; row++) {
        bool is_clipped = scan_is_clipped(scan, row, &next);
        if (!scan->keep[row])
            continue;
        TRY(read_event(reading, row, reading->event));
        TRY(is_clipped ? add_pieces(reading, row) : add_event(reading, reading->event));
    }
    return NULL;
}

static struct error *read_events(struct reading *reading) {
    struct scan *scan = reading->scan;
    while (scan_next(scan)) {
        find_places(reading);
        for (size_t field = 0; field < reading->field_count; field++)
            if (reading->has_field[field])
                scan_values(scan, &reading->fields[field], reading->values[field]);
        if (reading->digest->has_lifetimes)
            find_lifetimes(reading);
        TRY(may_join_events(reading) ? add_joined_events(reading) : add_each_event(reading));
    }
    TRY(scan_finish(scan));
    return reading->whole.rows ? end_run(reading) : NULL;
}

/* ---- Summing on several workers ---- */

/* Each worker but the first sums its share of the events into a digest of its own. */
struct crew {
    size_t count;
    struct reading *readings[PART_LIMIT];
    struct digest digests[PART_LIMIT];
};

static void crew_free(struct crew *crew) {
    for (size_t i = 1; i < crew->count; i++) {
        reading_free(crew->readings[i]);
        free(crew->readings[i]);
        digest_free(&crew->digests[i]);
    }
}

static struct error *begin_sums_like(struct row_sums *sums, struct digest_rows *rows,
                                     const struct row_sums *model) {
    if (!model->rows)
        return NULL;
    rows->step = model->rows->step;
    *sums = (struct row_sums){.rows = rows,
                              .tree = model->tree,
                              .width = model->width,
                              .limit = model->limit,
                              .highest_rank = model->highest_rank};
    return row_sums_begin(sums);
}

static struct error *add_worker(struct crew *crew) {
    const struct reading *first = crew->readings[0];
    struct reading *reading = crew->readings[crew->count] = mem_zeroed(1, sizeof *reading);
    TRY_ALLOC(reading);
    reading->digest = &crew->digests[crew->count++];
    reading->view = first->view;
    reading->limits = first->limits;
    reading->tree = first->tree;
    reading->parts_only_signs = first->parts_only_signs;
    TRY(open_fields(reading));
    TRY(begin_sums_like(&reading->by_step, &reading->digest->rows[ROWS_TIMED], &first->by_step));
    return begin_sums_like(&reading->whole, &reading->digest->rows[ROWS_WHOLE], &first->whole);
}

static struct error *read_share(void *shared, size_t index) {
    const struct crew *crew = shared;
    scan_take_share(crew->readings[index]->scan, index, crew->count);
    return read_events(crew->readings[index]);
}

static struct error *merge_sums(struct reading *reading, const struct reading *other) {
    size_t count = other->digest->tracks.count;
    AUTO_FREE uint32_t *numbers = mem_alloc(count, sizeof *numbers);
    TRY_ALLOC(numbers);
    for (size_t i = 0; i < count; i++) {
        TRY(find_track(reading, &other->digest->tracks.items[i]));
        numbers[i] = (uint32_t)reading->latest_track;
    }
    const uint32_t *tracks = reading->parts_only_signs ? NULL : numbers;
    if (reading->by_step.rows)
        TRY(row_sums_merge(&reading->by_step, &other->by_step, tracks));
    return row_sums_merge(&reading->whole, &other->whole, tracks);
}

static struct error *read_all_events(struct reading *reading) {
    AUTO(crew_free) struct crew crew = {.count = 1, .readings = {reading}};
    size_t wanted = reading->whole.rows ? scan_worker_count(reading->scan) : 1;
    while (crew.count < wanted)
        TRY(add_worker(&crew));
    TRY(workers_run(reading->view->context, crew.count, read_share, &crew));
    for (size_t i = 1; i < crew.count; i++)
        TRY(merge_sums(reading, crew.readings[i]));
    return NULL;
}

/* With thousands of threads, sums by track have room for few stacks. The view of all threads, which
 * a reader sees first, then gets sums of its own. */
static struct error *add_overall_sums(struct reading *reading) {
    struct digest *digest = reading->digest;
    if (!reading->whole.rows || digest->tracks.count < 2)
        return NULL;
    size_t kept = 0;
    VEC_EACH (rank, &reading->tree->ranks)
        kept += *rank <= reading->whole.highest_rank;
    if (kept >= reading->tree->ranks.count / FEW_STACKS_DIVISOR)
        return NULL;
    const struct kind *kind = reading->scan->kind;
    scan_free(&reading->scan);
    TRY(scan_open(reading->view, kind, SCAN_FLAGS, &reading->scan));
    row_sums_free(&reading->whole);
    TRY(begin_sums(reading, &reading->whole, &digest->rows[ROWS_OVERALL], reading->limits.rows,
                   SIZE_MAX));
    reading->by_step.rows = NULL;
    reading->parts_only_signs = true;
    memset(reading->run, 0, sizeof reading->run);
    return read_all_events(reading);
}

struct error *query_digest(struct view *view, struct digest_limits limits, struct digest *digest) {
    AUTO(ranked_tree_free) struct ranked_tree tree = {0};
    AUTO(reading_free)
    struct reading reading = {.view = view, .digest = digest, .limits = limits, .tree = &tree};
    TRY(view_settle(view));
    TRY(open_fields(&reading));
    TRY(ranked_tree_build(&tree, view, limits.stacks));
    TRY(choose_rows(&reading));
    TRY(read_all_events(&reading));
    TRY(add_overall_sums(&reading));
    TRY(ranked_tree_export(&tree, view->profile, digest));
    return digest_sort(digest, view->profile);
}

void digest_free(struct digest *digest) {
    vec_free(&digest->functions);
    vec_free(&digest->stacks);
    vec_free(&digest->tracks);
    for (size_t set = 0; set < ROW_SET_COUNT; set++)
        vec_free(&digest->rows[set].cells);
}
