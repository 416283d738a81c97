/* Iterates over events one at a time. They are cut into runs that are in order already, and a heap
 * merges those, so time order costs neither a sort nor a copy of the events. */
#include "../view.h"
#include "profsh/sorted_runs.h"

struct event_cursor {
    struct view *view;
    struct scan *scan;
    bool by_time;
    struct field time;
    sorted_runs runs;          /* a position is the batch's index x BATCH_SIZE + the row */
    const struct batch *batch; /* with `row`, the current event */
    size_t row;
};

static struct error *add_runs(struct event_cursor *cursor) {
    struct scan *scan = cursor->scan;
    int64_t *times = scan->scratch[0];
    scan_values(scan, &cursor->time, times);
    for (size_t row = 0; row < scan->batch->count; row++) {
        if (!scan->keep[row])
            continue;
        uint64_t position = (uint64_t)(scan->next_batch - 1) * BATCH_SIZE + row;
        if (!row || !scan->keep[row - 1] || times[row] < times[row - 1])
            TRY_ALLOC(vec_push(&cursor->runs, (struct sorted_run){times[row], position, 0}));
        vec_last(&cursor->runs).end = position + 1;
    }
    return NULL;
}

struct error *event_cursor_open(struct view *view, enum event_order order,
                                struct event_cursor **opened) {
    struct event_cursor *cursor = *opened = mem_zeroed(1, sizeof *cursor);
    TRY_ALLOC(cursor);
    cursor->view = view_retain(view);
    struct measure measure;
    TRY(view_settle(view));
    TRY(view_measure(view, &measure));
    unsigned flags = order == EVENTS_IN_BATCHES ? SCAN_SUMS_SUFFICE : 0;
    TRY(scan_open(view, measure.kind, flags, &cursor->scan));
    if (order == EVENTS_IN_BATCHES)
        return NULL;
    cursor->by_time = order == EVENTS_BY_TIME && cursor->scan->columns.time >= 0;
    cursor->time = cursor->by_time ? column_field(measure.kind, cursor->scan->columns.time)
                                   : (struct field){.origin = FIELD_ZERO};
    while (scan_next(cursor->scan))
        TRY(add_runs(cursor));
    sorted_runs_begin(&cursor->runs);
    return scan_finish(cursor->scan);
}

struct error *event_cursor_field(const struct event_cursor *cursor, const char *name,
                                 struct field *field) {
    return view_find_field(cursor->view, cursor->scan->kind, name, field);
}

bool event_cursor_next(struct event_cursor *cursor) {
    if (!cursor->runs.count)
        return false;
    const struct sorted_run *run = cursor->runs.items;
    cursor->batch = &cursor->scan->kind->batches.items[run->next / BATCH_SIZE];
    cursor->row = run->next % BATCH_SIZE;
    int64_t next_time = 0;
    if (cursor->by_time && run->next + 1 < run->end)
        next_time = scan_value(cursor->scan, cursor->batch, cursor->row + 1, &cursor->time);
    sorted_runs_advance(&cursor->runs, next_time);
    return true;
}

int64_t event_cursor_value(const struct event_cursor *cursor, const struct field *field) {
    return scan_value(cursor->scan, cursor->batch, cursor->row, field);
}

uint64_t event_cursor_position(const struct event_cursor *cursor) {
    return (uint64_t)(cursor->batch - cursor->scan->kind->batches.items) * BATCH_SIZE + cursor->row;
}

int64_t event_cursor_value_at(const struct event_cursor *cursor, uint64_t position,
                              const struct field *field) {
    const struct batch *batch = &cursor->scan->kind->batches.items[position / BATCH_SIZE];
    return scan_value(cursor->scan, batch, position % BATCH_SIZE, field);
}

stack_id event_cursor_stack(const struct event_cursor *cursor) {
    return view_stack(cursor->view, cursor->batch->stacks[cursor->row]);
}

struct error *event_cursor_next_batch(struct event_cursor *cursor, stack_id *stacks,
                                      size_t *count) {
    struct scan *scan = cursor->scan;
    size_t kept = 0;
    while (!kept && scan_next(scan))
        for (size_t row = 0; row < scan->batch->count; row++)
            if (scan->keep[row])
                stacks[kept++] = view_stack(cursor->view, scan->batch->stacks[row]);
    *count = kept;
    return kept ? NULL : scan_finish(scan);
}

void event_cursor_batch_values(const struct event_cursor *cursor, const struct field *field,
                               int64_t *values) {
    const struct scan *scan = cursor->scan;
    scan_values(scan, field, values);
    if (scan->keeps_all)
        return;
    for (size_t row = 0, kept = 0; row < scan->batch->count; row++) {
        values[kept] = values[row];
        kept += scan->keep[row];
    }
}

const struct stack_table *event_cursor_stacks(const struct event_cursor *cursor) {
    return cursor->view->stacks;
}

void event_cursor_free(struct event_cursor **holder) {
    struct event_cursor *cursor = *holder;
    if (cursor) {
        scan_free(&cursor->scan);
        view_release(&cursor->view);
        vec_free(&cursor->runs);
    }
    free(cursor);
    *holder = NULL;
}
