/* A view's events as the writers want them: with their stacks renumbered, and added up.
 *
 * A place is a frame without its address. Places and stacks are numbered from 1 in the order in
 * which events first have them, and equal ones always get the same number, unlike the view's own
 * ids. */
#ifndef PROFSH_WRITERS_SAMPLES_H
#define PROFSH_WRITERS_SAMPLES_H

#include "profsh/query.h"

enum sample_flags {
    SAMPLES_LINES = 1,        /* places keep their file, line and `inlined`; else just a function */
    SAMPLES_EVERY_METRIC = 2, /* all of the kind, in its order; else just the main one */
    SAMPLES_BY_TIME = 4,
    SAMPLES_NOT_NEGATIVE = 8, /* a negative sum is an error */
};

struct sample_column {
    const char *name;
    struct field field;
};

struct samples {
    struct view *view;
    struct profile *profile;
    struct measure measure;
    unsigned flags;
    struct event_cursor *cursor;
    VEC(struct sample_column) fields, metrics;

    id_list places;            /* the frame of each */
    struct stack_table stacks; /* their "frames" are places */
    uint32_t *place_of_frame;  /* by frame of the view */
    struct int_map place_of_bare_frame;
    struct stack_copier numbering; /* from the view's stacks to `stacks` */

    int_list cells; /* of each row: the stack, the fields, then the metrics */
    size_t row_count;
    id_list first_rows;    /* 1 + the first row of each stack */
    struct id_index index; /* 1 + each other row, by its stack and fields */
};

MUST_USE struct error *samples_open(struct samples *samples, struct view *view, unsigned flags);
/* Adds a field to the key of the rows. Does nothing if the kind lacks the field. */
MUST_USE struct error *samples_add_field(struct samples *samples, const char *name);
/* With SAMPLES_BY_TIME: the number of the stack of the cursor's event. */
MUST_USE struct error *samples_stack(struct samples *samples, stack_id *stack);
/* Without it: reads all events, into one row for each distinct stack and fields. */
MUST_USE struct error *samples_sum(struct samples *samples);
MUST_USE struct error *samples_refuse_negative(const struct samples *samples, size_t metric);
void samples_free(struct samples *samples);

static inline int64_t *samples_row(const struct samples *samples, size_t row) {
    return samples->cells.items + row * (1 + samples->fields.count + samples->metrics.count);
}
/* The metrics of a stack's first row; NULL if it has none. */
static inline const int64_t *samples_of_stack(const struct samples *samples, stack_id stack) {
    uint32_t row = stack < samples->first_rows.count ? samples->first_rows.items[stack] : 0;
    return row ? samples_row(samples, row - 1) + 1 + samples->fields.count : NULL;
}
static inline const struct frame *samples_frame(const struct samples *samples, uint32_t place) {
    return &samples->profile->frames.items[samples->places.items[place]];
}
static inline const struct function *samples_function(const struct samples *samples,
                                                      uint32_t place) {
    return frame_function(samples->profile, samples->places.items[place]);
}

/* Calls `enter` for each stack but the empty one, depth first, and `leave` after its callees. */
typedef struct error *stack_visitor(void *shared, stack_id stack);
MUST_USE struct error *samples_walk(const struct samples *samples, stack_visitor *enter,
                                    stack_visitor *leave, void *shared);

#endif
