/* Events one at a time. They are cut into runs that are in order already, and a heap merges those,
 * so time order costs neither a sort nor a copy of the events. */
#include "../view.h"

struct run {
    int64_t time; /* of `row`; 0 in file order */
    uint32_t batch;
    uint16_t row, end;
};

struct event_cursor {
    struct view *view;
    struct scan *scan;
    bool by_time;
    struct field time;
    VEC(struct run) runs;
    const struct batch *batch; /* with `row`, the current event */
    size_t row;
};

static bool is_earlier(const struct run *a, const struct run *b) {
    if (a->time != b->time)
        return a->time < b->time;
    return a->batch != b->batch ? a->batch < b->batch : a->row < b->row;
}

static void sift_down(struct run *runs, size_t count, size_t at) {
    struct run moved = runs[at];
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && is_earlier(&runs[child + 1], &runs[child]);
        if (!is_earlier(&runs[child], &moved))
            break;
        runs[at] = runs[child];
    }
    runs[at] = moved;
}

static struct error *add_runs(struct event_cursor *cursor) {
    struct scan *scan = cursor->scan;
    int64_t *times = scan->scratch[0];
    scan_values(scan, &cursor->time, times);
    for (size_t row = 0; row < scan->batch->count; row++) {
        if (!scan->keep[row])
            continue;
        if (!row || !scan->keep[row - 1] || times[row] < times[row - 1])
            TRY_ALLOC(
                vec_push(&cursor->runs, (struct run){times[row], (uint32_t)scan->next_batch - 1,
                                                     (uint16_t)row, 0}));
        vec_last(&cursor->runs).end = (uint16_t)(row + 1);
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
    unsigned flags = order == EVENTS_MAYBE_SUMMED ? SCAN_SUMS_SUFFICE : 0;
    TRY(scan_open(view, measure.kind, flags, &cursor->scan));
    cursor->by_time = order == EVENTS_BY_TIME && cursor->scan->columns.time >= 0;
    cursor->time = cursor->by_time ? column_field(measure.kind, cursor->scan->columns.time)
                                   : (struct field){.origin = FIELD_ZERO};
    while (scan_next(cursor->scan))
        TRY(add_runs(cursor));
    for (size_t at = cursor->runs.count / 2; at--;)
        sift_down(cursor->runs.items, cursor->runs.count, at);
    return scan_finish(cursor->scan);
}

struct error *event_cursor_field(const struct event_cursor *cursor, const char *name,
                                 struct field *field) {
    return view_find_field(cursor->view, cursor->scan->kind, name, field);
}

bool event_cursor_next(struct event_cursor *cursor) {
    if (!cursor->runs.count)
        return false;
    struct run *run = cursor->runs.items;
    cursor->batch = &cursor->scan->kind->batches.items[run->batch];
    cursor->row = run->row++;
    if (run->row == run->end)
        *run = cursor->runs.items[--cursor->runs.count];
    else if (cursor->by_time)
        run->time = scan_value(cursor->scan, cursor->batch, run->row, &cursor->time);
    sift_down(cursor->runs.items, cursor->runs.count, 0);
    return true;
}

int64_t event_cursor_value(const struct event_cursor *cursor, const struct field *field) {
    return scan_value(cursor->scan, cursor->batch, cursor->row, field);
}

stack_id event_cursor_stack(const struct event_cursor *cursor) {
    return view_stack(cursor->view, cursor->batch->stacks[cursor->row]);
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
