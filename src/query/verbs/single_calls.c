/* Recovers single calls from the intervals of an entry/exit trace.
 *
 * A call opens on an interval whose `calls` is 1, and closes at the next interval that is less
 * deep, or is an entry no deeper. Its cost is the growth of the thread's running sums in between.
 * The view decides which calls count, by their first interval; such a call keeps its whole
 * duration. */
#include "copy.h"
#include "profsh/spans.h"

enum { CALL_TIME, CALL_DURATION, CALL_TID, CALL_THREAD, CALL_DEPTH, CALL_METRICS };
#define CLOCK_LIMIT 2
/* A call takes these fields from its first interval, if the trace has them. */
static const struct column_spec carried_fields[] = {COLUMN_PID, COLUMN_PROCESS, COLUMN_CATEGORY,
                                                    COLUMN_DETAIL};
#define CALL_WIDTH (CALL_METRICS + CLOCK_LIMIT + 1 + COUNT_OF(carried_fields))

struct call {
    stack_id stack;
    int64_t cells[CALL_WIDTH]; /* while it is open, sums hold their value at the entry */
};

struct open_call {
    uint32_t depth; /* as recorded */
    size_t index;
};

struct recovery {
    struct copier copier;
    struct scan *scan;
    struct event_writer writer;
    const uint8_t *frames;
    uint32_t *recorded_depths, *depths;
    int thread_column, clock_columns[CLOCK_LIMIT];
    int carried_columns[COUNT_OF(carried_fields)];
    size_t clock_count, carried_count;
    int64_t tid, thread, elapsed, clocks[CLOCK_LIMIT];
    VEC(struct call) calls; /* in order of entry, held until all have closed */
    VEC(struct open_call) open;
};

static void recovery_free(struct recovery *recovery) {
    event_writer_end(&recovery->writer);
    copier_free(&recovery->copier);
    scan_free(&recovery->scan);
    free(recovery->recorded_depths);
    free(recovery->depths);
    vec_free(&recovery->calls);
    vec_free(&recovery->open);
}

static struct error *create_kind(struct recovery *recovery, const struct kind *from) {
    static const struct column_spec fields[] = {COLUMN_TIME, COLUMN_DURATION, COLUMN_TID,
                                                COLUMN_THREAD, FIELD("depth", UNIT_NUMBER)};
    struct profile *profile = recovery->copier.translation.to;
    struct kind *kind = profile_kind(profile, "calls", fields, COUNT_OF(fields));
    if (!kind)
        return profile_check(profile);
    VEC_EACH (spec, &from->columns)
        if (spec->is_metric && spec->unit == UNIT_NS && recovery->clock_count < CLOCK_LIMIT) {
            recovery->clock_columns[recovery->clock_count++] = (int)(spec - from->columns.items);
            profile_column(profile, kind, *spec);
        }
    profile_column(profile, kind, (struct column_spec)COLUMN_CALLS);
    for (size_t i = 0; i < COUNT_OF(carried_fields); i++) {
        int column = kind_find_standard(from, carried_fields[i]);
        if (column >= 0) {
            recovery->carried_columns[recovery->carried_count++] = column;
            profile_column(profile, kind, from->columns.items[column]);
        }
    }
    kind->default_metric = "calls"; /* the costs of nested calls overlap */
    recovery->thread_column = KIND_COLUMN(from, COLUMN_THREAD);
    recovery->writer = event_writer_begin(profile, kind);
    return profile_check(profile);
}

static void close_calls(struct recovery *recovery, uint32_t least_depth) {
    while (recovery->open.count && vec_last(&recovery->open).depth >= least_depth) {
        int64_t *cells =
            recovery->calls.items[recovery->open.items[--recovery->open.count].index].cells;
        cells[CALL_DURATION] = recovery->elapsed - cells[CALL_DURATION];
        for (size_t i = 0; i < recovery->clock_count; i++)
            cells[CALL_METRICS + i] = recovery->clocks[i] - cells[CALL_METRICS + i];
    }
    if (recovery->open.count)
        return;
    VEC_EACH (call, &recovery->calls)
        event_writer_add(&recovery->writer, stack_copy(&recovery->copier.stacks, call->stack, 0),
                         call->cells);
    recovery->calls.count = 0;
}

static void carry_fields(struct recovery *recovery, size_t row, int64_t *cells) {
    const struct scan *scan = recovery->scan;
    for (size_t i = 0; i < recovery->carried_count; i++) {
        size_t column = (size_t)recovery->carried_columns[i];
        struct column packed = batch_column(scan->kind, scan->batch, column);
        cells[i] = column_get(&packed, row);
        if (scan->kind->columns.items[column].unit == UNIT_TEXT)
            cells[i] = translate_string(&recovery->copier.translation, (string_id)cells[i]);
    }
}

static struct error *open_call(struct recovery *recovery, size_t row, int64_t time) {
    const struct view *view = recovery->scan->view;
    stack_id recorded = recovery->scan->batch->stacks[row];
    stack_id stack = view->map ? view->map[recorded] : recorded;
    if ((stack & LEAF_CHANGED) ||
        (recovery->frames && !recovery->frames[view->stacks->nodes.items[stack].frame]))
        return NULL;
    struct call call = {
        stack, {time, recovery->elapsed, recovery->tid, recovery->thread, recovery->depths[stack]}};
    memcpy(call.cells + CALL_METRICS, recovery->clocks, sizeof recovery->clocks);
    call.cells[CALL_METRICS + recovery->clock_count] = 1;
    carry_fields(recovery, row, call.cells + CALL_METRICS + recovery->clock_count + 1);
    struct open_call open = {recovery->recorded_depths[recorded], recovery->calls.count};
    TRY_ALLOC(vec_push(&recovery->calls, call) && vec_push(&recovery->open, open));
    return NULL;
}

static int64_t first_value(const struct scan *scan, int column) {
    struct column packed = batch_column(scan->kind, scan->batch, (size_t)column);
    return column_get(&packed, 0);
}

static void follow_thread(struct recovery *recovery) {
    const struct scan *scan = recovery->scan;
    int64_t tid = first_value(scan, scan->columns.tid);
    if (tid != recovery->tid || scan->batch->source != recovery->writer.source) {
        close_calls(recovery, 0);
        event_writer_flush(&recovery->writer);
    }
    recovery->tid = tid;
    recovery->writer.source = scan->batch->source;
    if (recovery->thread_column >= 0) /* absent if no thread has a name */
        recovery->thread = translate_string(&recovery->copier.translation,
                                            (string_id)first_value(scan, recovery->thread_column));
}

static struct error *follow_batch(struct recovery *recovery) {
    struct scan *scan = recovery->scan;
    int64_t *times = scan->scratch[0], *lengths = scan->scratch[1];
    int64_t entries[BATCH_SIZE], clocks[CLOCK_LIMIT][BATCH_SIZE];
    follow_thread(recovery);
    if (!recovery->open.count && !memchr(scan->keep, 1, scan->batch->count))
        return NULL;
    scan_raw_column(scan, scan->columns.time, times);
    scan_raw_column(scan, scan->columns.duration, lengths);
    scan_raw_column(scan, scan->columns.calls, entries);
    for (size_t i = 0; i < recovery->clock_count; i++)
        scan_raw_column(scan, recovery->clock_columns[i], clocks[i]);
    struct field calls = column_field(scan->kind, scan->columns.calls);
    for (size_t row = 0; row < scan->batch->count; row++) {
        stack_id stack = scan->batch->stacks[row];
        close_calls(recovery, recovery->recorded_depths[stack] + !entries[row]);
        if (entries[row] && scan->keep[row] &&
            (!scan->is_timed || scan_value(scan, scan->batch, row, &calls)))
            TRY(open_call(recovery, row, times[row]));
        recovery->elapsed += lengths[row];
        for (size_t i = 0; i < recovery->clock_count; i++)
            recovery->clocks[i] += clocks[i][row];
    }
    return NULL;
}

static struct error *recover_calls(struct view *view, const struct kind *kind,
                                   const uint8_t *frames, struct profile *profile) {
    AUTO(recovery_free) struct recovery recovery = {.frames = frames};
    TRY(copier_init(&recovery.copier, view, profile));
    TRY(create_kind(&recovery, kind));
    TRY_ALLOC(recovery.recorded_depths = stack_depths(&view->profile->stacks));
    TRY_ALLOC(recovery.depths = stack_depths(view->stacks));
    TRY(scan_open(view, kind, SCAN_EVERY_BATCH, &recovery.scan));
    while (scan_next(recovery.scan))
        TRY(follow_batch(&recovery));
    close_calls(&recovery, 0);
    return scan_finish(recovery.scan);
}

struct error *view_single_calls(struct view *view, const uint8_t *frames, struct view **result) {
    struct measure measure;
    TRY(view_measure(view, &measure));
    if (measure.kind->intervals && !measure.kind->entries)
        return error_of_kind(
            ERROR_NOT_APPLICABLE,
            "single calls are lost in a base, and in a root or merge of a filtered "
            "trace; ask for them first");
    if (!measure.kind->entries)
        return error_of_kind(ERROR_NOT_APPLICABLE,
                             "single calls need a trace of entries and exits, such as an Android "
                             "method trace");
    if (view->inverted || view->pending.inversion)
        return error_of_kind(ERROR_NOT_APPLICABLE, "inverted stacks have no single calls");
    AUTO(profile_release) struct profile *profile = profile_create();
    TRY_ALLOC(profile);
    TRY(recover_calls(view, measure.kind, frames, profile));
    TRY(profile_seal(profile));
    return view_open(view->context, profile, result);
}
