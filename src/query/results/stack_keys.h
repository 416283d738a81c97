/* Numbers stacks so that equal lists of functions get equal numbers, in the order in which events
 * first have them. That order, unlike the view's own ids, does not vary with the workers. */
#ifndef PROFSH_QUERY_RESULTS_STACK_KEYS_H
#define PROFSH_QUERY_RESULTS_STACK_KEYS_H

#include "../view.h"

struct stack_keys {
    struct view *view;
    struct stack_copier copier; /* to the table that the numbers refer to */
    frame_id *frames;           /* by function: what all its frames have in common */
    int64_t values[BATCH_SIZE];
};

MUST_USE struct error *stack_keys_init(struct stack_keys *keys, struct view *view,
                                       struct stack_table *stacks);
/* Sets `values` for the kept rows of the scan's batch. */
MUST_USE struct error *stack_keys_read(struct stack_keys *keys, const struct scan *scan);
void stack_keys_free(struct stack_keys *keys);

#endif
