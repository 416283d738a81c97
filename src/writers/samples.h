/* A view's events as the writers want them: with their stacks renumbered, and added up.
 *
 * A place is a frame without its address. Places and stacks are numbered from 1 in the order in
 * which events first have them, and equal ones always get the same number, unlike the view's own
 * ids. */
#ifndef PROFSH_WRITERS_SAMPLES_H
#define PROFSH_WRITERS_SAMPLES_H

#include "profsh/child_lists.h"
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

/* The sums of the events that have one stack and one set of labels. */
struct sample_row {
    stack_id stack;
    uint32_t labels;
    int64_t metrics[];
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
    stack_id *number_of_stack; /* by stack of the view; 0 until it has one */
    struct child_lists children;
    id_list unnumbered;

    /* A set of labels is a value for each field. Sets are numbered from 0, in order of first use.
     */
    int_list label_values;
    size_t label_set_count;
    struct id_index label_index; /* 1 + each set */

    int_list cells; /* the rows */
    size_t row_count;
    id_list last_rows; /* by stack: 1 + the row that has its highest set of labels */
    /* The other rows enter the index only when one is looked for. That never happens if the events
     * of each set of labels are adjacent, as those of a thread often are. */
    id_list unindexed_rows;
    struct id_index row_index; /* 1 + the row */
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

static inline struct sample_row *samples_row(const struct samples *samples, size_t row) {
    return (struct sample_row *)(samples->cells.items + row * (1 + samples->metrics.count));
}
static inline const int64_t *samples_labels(const struct samples *samples, size_t set) {
    return samples->label_values.items + set * samples->fields.count;
}
/* For samples without fields: the metrics of a stack, or NULL if no event has it. */
static inline const int64_t *samples_of_stack(const struct samples *samples, stack_id stack) {
    uint32_t row = stack < samples->last_rows.count ? samples->last_rows.items[stack] : 0;
    return row ? samples_row(samples, row - 1)->metrics : NULL;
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
