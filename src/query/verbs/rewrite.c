/* What all stack verbs share: the new forest and the map that leads to it. */
#include "../view.h"

#include "profsh/merge.h"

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
    if (live && profile_has_unloaded_events(view->profile)) {
        /* Any recorded stack may be that of an event which is not loaded yet. */
        for (stack_id recorded = 0; recorded < view->profile->stacks.nodes.count; recorded++)
            if (view_stack(view, recorded) != STACK_DROPPED)
                live[view_stack(view, recorded)] = 1;
        return live;
    }
    VEC_EACH (kind, &view->profile->kinds)
        VEC_EACH (batch, &(*kind)->batches)
            for (size_t row = 0; live && row < batch->count; row++) {
                stack_id stack = view_stack(view, batch->stacks[row]);
                if (stack != STACK_DROPPED)
                    live[stack] = 1;
            }
    return live;
}

struct error *view_postpone(struct view *view, const char *verb, struct view **result) {
    TRY(view_derive(view, result));
    (*result)->pending.origin = *result;
    (*result)->needs_stacks = verb;
    return NULL;
}

static void take_settled_stacks(struct view *view) {
    view->forest = view->pending.origin;
    view->stacks = &view->forest->own.stacks;
    view->map = view->forest->own.map;
    view->inverted |= view->pending.inversion;
    view->leaves_changed |= view->pending.inversion;
    view->pending = (struct pending){0};
}

static struct error *carry_out(struct view *origin) {
    AUTO(rewrite_free) struct rewrite rewrite = {0};
    AUTO(view_release) struct view *settled = NULL;
    TRY(rewrite_prepare(origin, &rewrite));
    TRY((origin->pending.inversion ? rewrite_inverted : rewrite_to_depth)(origin, &rewrite));
    TRY(rewrite_end(&rewrite, false, &settled));
    /* A view that postponed its verb owns no stacks, so it can take these over. */
    origin->own.stacks = settled->own.stacks;
    origin->own.map = settled->own.map;
    settled->own.stacks = (struct stack_table){0};
    settled->own.map = NULL;
    take_settled_stacks(origin);
    return NULL;
}

struct error *view_settle(struct view *view) {
    struct view *origin = view->pending.origin;
    if (origin && origin->pending.origin)
        TRY(carry_out(origin));
    if (view->pending.origin)
        take_settled_stacks(view);
    return NULL;
}
