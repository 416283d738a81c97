/* invert. Trees and the table of functions are computed from the original stacks. Other results
 * need the reversed stacks that this file builds. */
#include "../view.h"

/* Inverting costs the sum of all depths, which is quadratic for one very deep stack. */
#define INVERSION_LIMIT 1000000000

struct error *view_invert(struct view *view, struct view **result) {
    if (view->pending.inversion) {
        TRY(view_derive(view, result));
        (*result)->pending = (struct pending){0};
        return NULL;
    }
    TRY(view_settle(view));
    TRY(view_postpone(view, "invert", result));
    (*result)->pending.inversion = true;
    return NULL;
}

static struct error *check_inversion_size(const struct view *view, const uint8_t *live) {
    AUTO_FREE uint32_t *depths = stack_depths(view->stacks);
    TRY_ALLOC(depths);
    uint64_t frames = 0;
    for (size_t stack = 0; stack < view->stacks->nodes.count; stack++)
        frames += live[stack] ? depths[stack] : 0;
    if (frames <= INVERSION_LIMIT)
        return NULL;
    return error_of_kind(
        ERROR_TOO_LARGE,
        "invert: the stacks hold more than the limit of %d frames; use depth first, "
        "or tree, which inverts only what it shows",
        INVERSION_LIMIT);
}

struct error *rewrite_inverted(const struct view *view, struct rewrite *rewrite) {
    AUTO_FREE uint8_t *live = view_live_stacks(view);
    TRY_ALLOC(live);
    TRY(check_inversion_size(view, live));
    for (stack_id stack = 1; stack < rewrite->count; stack++) {
        stack_id inverted = 0;
        for (stack_id at = live[stack] ? stack : 0; at; at = rewrite->nodes[at].parent)
            inverted = stack_push(rewrite->stacks, inverted, rewrite->nodes[at].frame);
        rewrite->moved[stack] = live[stack] ? inverted : STACK_DROPPED;
        TRY(context_poll(view->context));
    }
    return NULL;
}
