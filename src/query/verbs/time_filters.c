/* from, to and during. An ordinary event is a point in time, and is kept or dropped whole. An
 * entry/exit interval may be partly in, and then its metrics count in proportion. */
#include "../scan.h"

struct interval {
    int64_t source, pid, tid, start, length;
    int64_t value;         /* to be shared out */
    int64_t inside, first; /* results: its share, and the first moment that is in */
};

/* Spans are sorted by source, then thread, then time. */
static bool ends_before(const struct span *span, const struct span *wanted) {
    int order = compare_span_owners(span, wanted);
    return order ? order < 0 : span->end <= wanted->start;
}

/* Returns the first span of the wanted thread that ends after `wanted.start`. If there is none,
 * returns a span of a later thread, or the end of the list. */
static const struct span *seek_span(const struct filter *filter, struct span wanted) {
    size_t low = 0, high = filter->spans.count;
    while (low < high) {
        const struct span *span = &filter->spans.items[low + (high - low) / 2];
        if (ends_before(span, &wanted))
            low = (size_t)(span - filter->spans.items) + 1;
        else
            high = (size_t)(span - filter->spans.items);
    }
    return filter->spans.items + low;
}

/* Adds the parts of [start, end) that the filters from `index` on let through. */
// NOLINTNEXTLINE(misc-no-recursion): one level for each during() in the chain
static void add_parts(const struct scan *scan, size_t index, int64_t start, int64_t end,
                      struct interval *interval) {
    while (index < scan->filters.count && scan->filters.items[index].filter->type != FILTER_SPANS)
        index++;
    if (index == scan->filters.count) {
        interval->inside += share_of(interval->value, end - interval->start, interval->length) -
                            share_of(interval->value, start - interval->start, interval->length);
        interval->first = MIN(interval->first, start);
        return;
    }
    const struct filter *filter = scan->filters.items[index].filter;
    struct span wanted = {filter->spans.by_source ? interval->source : VALUE_NIL,
                          filter->spans.by_pid ? interval->pid : VALUE_NIL,
                          filter->spans.by_tid ? interval->tid : VALUE_NIL, start, end};
    const struct span *limit = filter->spans.items + filter->spans.count;
    for (const struct span *span = seek_span(filter, wanted);
         span < limit && !compare_span_owners(span, &wanted) && span->start < end; span++)
        add_parts(scan, index + 1, MAX(start, span->start), MIN(end, span->end), interval);
}

static int64_t end_of(int64_t start, int64_t length) {
    int64_t end;
    return __builtin_add_overflow(start, length, &end) ? INT64_MAX : end;
}

static void measure(const struct scan *scan, struct interval *interval) {
    int64_t start = MAX(interval->start, scan->view->from);
    int64_t end = MIN(end_of(interval->start, interval->length), scan->view->to);
    interval->inside = 0;
    interval->first = INT64_MAX;
    if (interval->start != VALUE_NIL && start < end)
        add_parts(scan, 0, start, end, interval);
}

static int64_t value_or(const struct scan *scan, const struct batch *batch, size_t row, int column,
                        int64_t absent) {
    if (column < 0)
        return absent;
    struct column packed = batch_column(scan->kind, batch, (size_t)column);
    return column_get(&packed, row);
}

/* A moment, like an interval of no length, is treated as lasting one nanosecond. */
static struct interval interval_at(const struct scan *scan, const struct batch *batch, size_t row) {
    int64_t length =
        scan->kind->intervals ? value_or(scan, batch, row, scan->columns.duration, 0) : 0;
    return (struct interval){.source = batch->source,
                             .pid = value_or(scan, batch, row, scan->columns.pid, VALUE_NIL),
                             .tid = value_or(scan, batch, row, scan->columns.tid, VALUE_NIL),
                             .start = value_or(scan, batch, row, scan->columns.time, VALUE_NIL),
                             .length = MAX(length, 1),
                             .value = MAX(length, 1)};
}

static bool has_spans(const struct scan *scan) {
    VEC_EACH (bound, &scan->filters)
        if (bound->filter->type == FILTER_SPANS)
            return true;
    return false;
}

struct range {
    int64_t low, high;
};

VECTORIZED static struct range range_of(const int64_t *values, size_t count) {
    struct range range = {INT64_MAX, INT64_MIN};
    for (size_t row = 0; row < count; row++)
        range = (struct range){MIN(range.low, values[row]), MAX(range.high, values[row])};
    return range;
}

/* Most batches lie wholly on one side of a bound, and need no look at each event. */
static bool settle_whole_batch(struct scan *scan, bool lasts, bool by_spans) {
    size_t count = scan->batch->count;
    struct range starts = range_of(scan->scratch[0], count);
    int64_t longest = lasts ? range_of(scan->scratch[1], count).high : 0;
    int64_t end = end_of(starts.high, MAX(longest, 1));
    if (end <= scan->view->from || starts.low >= scan->view->to) {
        memset(scan->keep, 0, count);
        return true;
    }
    return !by_spans && starts.low != VALUE_NIL && starts.low >= scan->view->from &&
           end <= scan->view->to;
}

void scan_keep_in_time(struct scan *scan) {
    int64_t *starts = scan->scratch[0], *lengths = scan->scratch[1];
    int64_t from = scan->view->from, to = scan->view->to;
    bool lasts = scan->kind->intervals && scan->columns.duration >= 0, by_spans = has_spans(scan);
    scan_raw_column(scan, scan->columns.time, starts);
    if (lasts)
        scan_raw_column(scan, scan->columns.duration, lengths);
    if (settle_whole_batch(scan, lasts, by_spans))
        return;
    for (size_t row = 0; row < scan->batch->count; row++) {
        int64_t start = starts[row], end = end_of(start, lasts ? MAX(lengths[row], 1) : 1);
        if (start == VALUE_NIL || end <= from || start >= to) {
            scan->keep[row] = 0;
        } else if (scan->keep[row] && (by_spans || start < from || end > to)) {
            struct interval interval = interval_at(scan, scan->batch, row);
            measure(scan, &interval);
            scan->keep[row] = interval.inside > 0;
            if (interval.inside && interval.inside < interval.length)
                scan->clipped[scan->clipped_count++] = (uint16_t)row;
        }
    }
}

int64_t clip_value(const struct scan *scan, const struct batch *batch, size_t row, int column) {
    int64_t value = value_or(scan, batch, row, column, 0);
    bool is_shared =
        scan->kind->columns.items[column].is_metric || column == scan->columns.duration;
    if (value == VALUE_NIL || (!is_shared && column != scan->columns.time))
        return value;
    struct interval interval = interval_at(scan, batch, row);
    interval.value = is_shared ? value : 0;
    measure(scan, &interval);
    if (column == scan->columns.calls) /* a call happens at the interval's first moment */
        return interval.first == interval.start ? value : 0;
    return is_shared ? interval.inside : interval.first;
}
