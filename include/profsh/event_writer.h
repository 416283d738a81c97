/* Adds events to a kind. */
#ifndef PROFSH_EVENT_WRITER_H
#define PROFSH_EVENT_WRITER_H

#include "profsh/profile.h"

/* Few enough rows to stay in the fastest cache until they are turned into columns. */
#define NEW_ROWS 32

/* Collects rows and packs them a batch at a time. A row has one value for each column that the
 * kind had when the writer began. */
struct event_writer {
    struct profile *profile;
    struct kind *kind;
    size_t width, count, capacity;
    stack_id *stacks;
    int64_t *columns; /* one after the other, and without the new rows */
    int64_t *new_rows;
    uint32_t source;
    uint32_t time_scale; /* multiplies every UNIT_NS value: a format in µs packs narrower */
    batch_list batches;  /* packed, and not yet given to the kind */
};

/* `kind` may be the NULL that a failed profile_kind returns. The writer then ignores all rows. */
struct event_writer event_writer_begin(struct profile *profile, struct kind *kind);
bool event_writer_make_room(struct event_writer *writer);
/* Adds an event and returns its row, in which the caller must set every value. Returns NULL after a
 * failure. */
static inline int64_t *event_writer_row(struct event_writer *writer, stack_id stack) {
    if (UNLIKELY(writer->count % NEW_ROWS == 0) && !event_writer_make_room(writer))
        return NULL;
    size_t row = writer->count++;
    writer->stacks[row] = stack;
    return writer->new_rows + row % NEW_ROWS * writer->width;
}
static inline void event_writer_add(struct event_writer *writer, stack_id stack,
                                    const int64_t *values) {
    int64_t *row = event_writer_row(writer, stack);
    if (row)
        memcpy(row, values, writer->width * sizeof *row);
}
/* Packs the waiting rows into `batches`. */
void event_writer_flush(struct event_writer *writer);
/* Appends the events to the kind and frees the writer. It can be called twice, so it works with
 * AUTO. */
void event_writer_end(struct event_writer *writer);

#endif
