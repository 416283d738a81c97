/* Charges the cost of a profiler's own frames to their callers. */
#include "profsh/own_frames.h"

bool is_profiler_module(struct text name) {
    static const char *const prefixes[] = {"libgp-",      "libcollector.", "libcollectorAPI.",
                                           "liber_heap.", "liber_sync.",   "liber_iotrace."};
    for (size_t i = 0; text_starts(name, TEXT("lib")) && i < COUNT_OF(prefixes); i++)
        if (text_starts(name, text_of(prefixes[i])))
            return true;
    return false;
}

static bool has_profiler_function(const struct profile *profile) {
    VEC_EACH (function, &profile->functions)
        if (function->is_profiler)
            return true;
    return false;
}

static bool is_traced(const struct kind *kind) {
    VEC_EACH (column, &kind->columns)
        if (column->is_metric && column_with_trait(column, TRAIT_TRACED))
            return kind->shape != STACKS_ARCS;
    return false;
}

/* Fills `stripped` with the same stack without the profiler's frames, for each of `count`. */
static void strip_stacks(struct profile *profile, stack_id *stripped, size_t count) {
    stripped[0] = 0;
    for (stack_id stack = 1; stack < count; stack++) {
        struct stack_node node = profile->stacks.nodes.items[stack];
        stack_id parent = stripped[node.parent];
        if (frame_function(profile, node.frame)->is_profiler)
            stripped[stack] = parent;
        else if (parent == node.parent)
            stripped[stack] = stack;
        else
            stripped[stack] = stack_append(&profile->stacks, parent, node.frame);
    }
}

struct error *profile_charge_callers(struct profile *profile) {
    size_t count = profile->stacks.nodes.count;
    AUTO_FREE stack_id *stripped = NULL;
    VEC_EACH (kind, &profile->kinds) {
        if (!is_traced(*kind) || !has_profiler_function(profile))
            continue;
        if (!stripped) {
            TRY_ALLOC(stripped = mem_alloc(count, sizeof *stripped));
            strip_stacks(profile, stripped, count);
            TRY(profile_check(profile));
        }
        VEC_EACH (batch, &(*kind)->batches)
            for (size_t row = 0; row < batch->count; row++)
                batch->stacks[row] = stripped[batch->stacks[row]];
    }
    return NULL;
}
