/* Checks the invariants that profile.h lists, for the unit tests and the fuzzer. */
#ifndef PROFSH_TESTS_VALIDATE_H
#define PROFSH_TESTS_VALIDATE_H

#include "profsh/profile.h"

#define INVARIANT(condition)                                                                       \
    if (!(condition))                                                                              \
    return error_new("broken invariant: %s", #condition)

static inline struct error *validate_batch(const struct profile *profile, const struct kind *kind,
                                           const struct batch *batch) {
    INVARIANT(batch->count > 0 && batch->count <= BATCH_SIZE);
    INVARIANT(batch->source < profile->sources.count);
    INVARIANT(batch->column_count <= kind->columns.count);
    for (size_t row = 0; row < batch->count; row++)
        INVARIANT(batch->stacks[row] < profile->stacks.nodes.count);
    for (size_t i = 0; i < batch->column_count; i++)
        for (size_t row = 0; kind->columns.items[i].unit == UNIT_TEXT && row < batch->count; row++)
            INVARIANT((uint64_t)column_get(&batch->columns[i], row) < profile->strings.count);
    return NULL;
}

static inline struct error *profile_validate(const struct profile *profile) {
    for (size_t stack = 1; stack < profile->stacks.nodes.count; stack++) {
        const struct stack_node *node = &profile->stacks.nodes.items[stack];
        INVARIANT(node->parent < stack);
        INVARIANT(node->frame > 0 && node->frame < profile->frames.count);
        const struct frame *frame = &profile->frames.items[node->frame];
        INVARIANT(frame->function > 0 && frame->function < profile->functions.count);
        INVARIANT(frame->module < profile->modules.count);
    }
    VEC_EACH (kind, &profile->kinds) {
        VEC_EACH (batch, &(*kind)->batches)
            TRY(validate_batch(profile, *kind, batch));
        TRY(kind_check_sums(*kind));
    }
    return NULL;
}

#endif
