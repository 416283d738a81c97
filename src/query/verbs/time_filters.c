/* from, to and during.
 *
 * An event is kept if it overlaps the range. One that lasts may be only partly inside, in several
 * pieces if there is a during(). Its metrics then count what accrues in those pieces, so ranges
 * that divide the time add up to the whole. Its fields still describe the whole event, except that
 * an entry/exit interval, which is no thing in itself, has the time and duration of the part. */
#include "../scan.h"

/* A walk over the pieces of one event. */
struct piece_walk {
    const struct scan *scan;
    int64_t source, pid, tid;
    struct piece piece;
    piece_visitor *visit;
    void *shared;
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

/* Visits the pieces of [start, end) that the filters from `index` on let through. */
// NOLINTNEXTLINE(misc-no-recursion): one level for each during() in the chain
static struct error *walk_pieces(struct piece_walk *walk, size_t index, int64_t start,
                                 int64_t end) {
    const struct scan *scan = walk->scan;
    while (index < scan->filters.count && scan->filters.items[index].filter->type != FILTER_SPANS)
        index++;
    if (index == scan->filters.count) {
        walk->piece.start = start;
        walk->piece.end = end;
        return walk->visit(walk->shared, &walk->piece);
    }
    const struct filter *filter = scan->filters.items[index].filter;
    struct span wanted = {filter->spans.by_source ? walk->source : VALUE_NIL,
                          filter->spans.by_pid ? walk->pid : VALUE_NIL,
                          filter->spans.by_tid ? walk->tid : VALUE_NIL, start, end};
    const struct span *limit = filter->spans.items + filter->spans.count;
    for (const struct span *span = seek_span(filter, wanted);
         span < limit && !compare_span_owners(span, &wanted) && span->start < end; span++)
        TRY(walk_pieces(walk, index + 1, MAX(start, span->start), MIN(end, span->end)));
    return NULL;
}

static int64_t end_of(int64_t start, int64_t length) {
    int64_t end;
    return __builtin_add_overflow(start, length, &end) ? INT64_MAX : end;
}

static int64_t value_or(const struct scan *scan, const struct batch *batch, size_t row, int column,
                        int64_t absent) {
    if (column < 0)
        return absent;
    struct column packed = batch_column(scan->kind, batch, (size_t)column);
    return column_get(&packed, row);
}

struct error *scan_pieces(const struct scan *scan, const struct batch *batch, size_t row,
                          piece_visitor *visit, void *shared) {
    struct piece whole = whole_event(value_or(scan, batch, row, scan->columns.time, VALUE_NIL),
                                     value_or(scan, batch, row, scan->columns.duration, 0));
    int64_t start = MAX(whole.start, scan->view->from), end = MIN(whole.end, scan->view->to);
    if (whole.start == VALUE_NIL || start >= end)
        return NULL;
    struct piece_walk walk = {.scan = scan,
                              .source = batch->source,
                              .pid = value_or(scan, batch, row, scan->columns.pid, VALUE_NIL),
                              .tid = value_or(scan, batch, row, scan->columns.tid, VALUE_NIL),
                              .piece = whole,
                              .visit = visit,
                              .shared = shared};
    return walk_pieces(&walk, 0, start, end);
}

/* How much of the value arises in the first `offset` nanoseconds of the event. */
static int64_t accrued_by(int64_t offset, int64_t length, enum accrual accrual, int64_t value) {
    if (accrual == ACCRUES_AT_START || !value)
        return offset ? value : 0;
    int64_t accruing = length;
    if (accrual == ACCRUES_AT_END && value < length && value > -length)
        accruing = llabs(value); /* a baseline's values are negative */
    return share_of(value, MAX(offset - (length - accruing), 0), accruing);
}

int64_t accrued_in(const struct piece *piece, enum accrual accrual, int64_t value) {
    return accrued_by(piece->end - piece->event_start, piece->event_length, accrual, value) -
           accrued_by(piece->start - piece->event_start, piece->event_length, accrual, value);
}

/* All the pieces of an event together. */
struct part {
    enum accrual accrual;
    int64_t value;                  /* of the whole event */
    int64_t first, inside, accrued; /* the first moment, the length, and the share of `value` */
};

static struct error *add_piece(void *shared, const struct piece *piece) {
    struct part *part = shared;
    part->first = MIN(part->first, piece->start);
    part->inside += piece->end - piece->start;
    part->accrued += accrued_in(piece, part->accrual, part->value);
    return NULL;
}

static struct part find_part(const struct scan *scan, const struct batch *batch, size_t row,
                             enum accrual accrual, int64_t value) {
    struct part part = {.accrual = accrual, .value = value, .first = INT64_MAX};
    error_free(scan_pieces(scan, batch, row, add_piece, &part)); /* add_piece cannot fail */
    return part;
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
    bool lasts = scan->columns.duration >= 0, by_spans = has_spans(scan);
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
            int64_t inside = find_part(scan, scan->batch, row, ACCRUES_AT_START, 0).inside;
            scan->keep[row] = inside > 0;
            if (inside && inside < end - start)
                scan->clipped[scan->clipped_count++] = (uint16_t)row;
        }
    }
}

int64_t clip_value(const struct scan *scan, const struct batch *batch, size_t row, int column,
                   int64_t value) {
    enum accrual accrual = scan_accrual(scan, column);
    if (value == VALUE_NIL)
        return value;
    if (column == scan->columns.time)
        return find_part(scan, batch, row, accrual, 0).first;
    if (accrual == ACCRUES_AT_START && !scan->kind->columns.items[column].is_metric)
        return value;
    return find_part(scan, batch, row, accrual, value).accrued;
}
