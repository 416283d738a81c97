/* Pairs the halves of markers, and writes each marker as one event. */
#include "profsh/event_writer.h"
#include "profsh/sorted_runs.h"
#include "profsh/spans.h"

void spans_add_marker(struct spans *spans, struct span_marker marker) {
    if (!vec_push(&spans->markers, marker))
        profile_fail(spans->profile, error_no_memory());
}

/* Gives each begin its duration. `is_paired` is set for the ends that this uses up. */
static struct error *pair_markers(struct spans *spans, bool *is_paired) {
    struct span_marker *markers = spans->markers.items;
    AUTO(time_order_free) struct time_order order = {0};
    /* The open begins of a key form a list, latest first, of 1 + their indexes. */
    AUTO(int_map_free) struct int_map latest = {0};
    AUTO_FREE uint64_t *earlier = mem_alloc(spans->markers.count, sizeof *earlier);
    TRY_ALLOC(earlier);
    TRY(time_order_begin(&order, markers, spans->markers.count, sizeof *markers));
    for (size_t index; time_order_next(&order, &index);) {
        const struct span_marker *marker = &markers[index];
        if (marker->part == MARKER_WHOLE)
            continue;
        uint64_t open = int_map_take(&latest, marker->key);
        if (marker->part == MARKER_BEGIN) {
            earlier[index] = open;
            open = index + 1;
        } else if (open) {
            markers[open - 1].duration = marker->time - markers[open - 1].time;
            is_paired[index] = true;
            open = earlier[open - 1];
        }
        TRY_ALLOC(!open || int_map_put(&latest, marker->key, open));
    }
    return NULL;
}

struct error *spans_write_markers(struct spans *spans) {
    static const struct column_spec columns[] = {
        COLUMN_TIME,    COLUMN_DURATION, COLUMN_TID,         COLUMN_THREAD,      COLUMN_PID,
        COLUMN_PROCESS, COLUMN_CATEGORY, COLUMN_MARKER_TIME, COLUMN_MARKER_COUNT};
    struct profile *profile = spans->profile;
    if (!spans->markers.count)
        return NULL;
    AUTO_FREE bool *is_paired = mem_zeroed(spans->markers.count, sizeof *is_paired);
    TRY_ALLOC(is_paired);
    TRY(pair_markers(spans, is_paired));
    struct event_writer writer =
        event_writer_begin(profile, profile_kind(profile, "markers", columns, COUNT_OF(columns)));
    VEC_EACH (marker, &spans->markers) {
        if (is_paired[marker - spans->markers.items])
            continue;
        const struct span_owner *owner = &spans->threads.items[marker->thread].owner;
        const struct span_label *label = &spans->labels.items[marker->label];
        event_writer_add(&writer, stack_push(&profile->stacks, 0, label->frame),
                         (int64_t[]){marker->time, marker->duration, owner->tid, owner->thread,
                                     owner->pid, owner->process, label->category, marker->duration,
                                     1});
    }
    event_writer_end(&writer);
    spans->markers.count = 0;
    return profile_check(profile);
}
