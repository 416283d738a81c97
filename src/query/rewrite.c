/* What all stack verbs share: the new forest and the map that leads to it. */
#include "view.h"

/* Inverting costs the sum of all depths, which is quadratic for one very deep stack. */
#define INVERSION_LIMIT 1000000000

static struct error *rewrite_prepare(struct view *view, struct rewrite *rewrite) {
    TRY(view_derive(view, &rewrite->result));
    rewrite->nodes = view->stacks->nodes.items;
    rewrite->count = view->stacks->nodes.count;
    rewrite->stacks = &rewrite->result->own.stacks;
    TRY_ALLOC(rewrite->moved = mem_alloc(rewrite->count, sizeof *rewrite->moved));
    rewrite->moved[0] = 0;
    TRY_ALLOC(stack_table_init(rewrite->stacks) &&
              vec_reserve(&rewrite->stacks->nodes, rewrite->count));
    return NULL;
}

struct error *rewrite_begin(struct view *view, const char *verb, struct rewrite *rewrite) {
    TRY(view_settle(view));
    TRY(rewrite_prepare(view, rewrite));
    if (verb)
        rewrite->result->needs_stacks = verb;
    return NULL;
}

static stack_id *compose_maps(const stack_id *earlier, size_t count, const stack_id *moved) {
    stack_id *map = mem_alloc(count, sizeof *map);
    for (size_t i = 0; map && i < count; i++)
        map[i] = earlier[i] == STACK_DROPPED
                     ? STACK_DROPPED
                     : moved[earlier[i] & ~LEAF_CHANGED] | (earlier[i] & LEAF_CHANGED);
    return map;
}

struct error *rewrite_end(struct rewrite *rewrite, bool only_filters, struct view **result) {
    struct view *view = rewrite->result;
    TRY(context_poll(view->context));
    TRY_ALLOC(!rewrite->stacks->failed);
    id_index_free(&rewrite->stacks->branches);
    if (only_filters) {
        stack_table_free(rewrite->stacks);
    } else {
        view->stacks = rewrite->stacks;
        view->forest = view;
    }
    if (view->map) {
        size_t recorded = view->profile->stacks.nodes.count;
        TRY_ALLOC(view->own.map = compose_maps(view->map, recorded, rewrite->moved));
    } else {
        view->own.map = rewrite->moved;
        rewrite->moved = NULL;
    }
    view->map = view->own.map;
    return view_give(&rewrite->result, result);
}

void rewrite_free(struct rewrite *rewrite) {
    view_release(&rewrite->result);
    free(rewrite->moved);
}

uint8_t *view_live_stacks(const struct view *view) {
    uint8_t *live = mem_zeroed(view->stacks->nodes.count, 1);
    VEC_EACH (kind, &view->profile->kinds)
        VEC_EACH (batch, &(*kind)->batches)
            for (size_t row = 0; live && row < batch->count; row++) {
                stack_id stack = view_stack(view, batch->stacks[row]);
                if (stack != STACK_DROPPED)
                    live[stack] = 1;
            }
    return live;
}

struct error *view_invert(struct view *view, struct view **result) {
    TRY(view_derive(view, result));
    (*result)->inversion_pending = !view->inversion_pending;
    (*result)->needs_stacks = "invert";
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
    return error_new("invert: the stacks hold more than the limit of %d frames; use depth first, "
                     "or tree, which inverts only what it shows",
                     INVERSION_LIMIT);
}

struct error *view_settle(struct view *view) {
    if (!view->inversion_pending)
        return NULL;
    AUTO(rewrite_free) struct rewrite rewrite = {0};
    AUTO(view_release) struct view *settled = NULL;
    AUTO_FREE uint8_t *live = view_live_stacks(view);
    TRY_ALLOC(live);
    TRY(check_inversion_size(view, live));
    TRY(rewrite_prepare(view, &rewrite));
    for (stack_id stack = 1; stack < rewrite.count; stack++) {
        stack_id inverted = 0;
        for (stack_id at = live[stack] ? stack : 0; at; at = rewrite.nodes[at].parent)
            inverted = stack_push(rewrite.stacks, inverted, rewrite.nodes[at].frame);
        rewrite.moved[stack] = live[stack] ? inverted : STACK_DROPPED;
        TRY(context_poll(view->context));
    }
    TRY(rewrite_end(&rewrite, false, &settled));
    /* A view with a pending inversion owns no stacks, so it can take these over. */
    view->own.stacks = settled->own.stacks;
    view->map = view->own.map = settled->own.map;
    view->stacks = &view->own.stacks;
    view->forest = view;
    settled->own.stacks = (struct stack_table){0};
    settled->own.map = NULL;
    view->inversion_pending = false;
    view->inverted = view->leaves_changed = true;
    return NULL;
}
