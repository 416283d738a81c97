/* The verbs that keep or drop whole stacks without changing them. Each is one forward pass. */
#include "../view.h"

struct presence {
    const struct rewrite *rewrite;
    const struct forest_parts *parts;
    const uint8_t *frames;
    bool wanted;
};

static struct error *keep_in_part(void *shared, size_t part) {
    const struct presence job = *(const struct presence *)shared;
    const struct stack_node *nodes = job.rewrite->nodes;
    stack_id *moved = job.rewrite->moved, limit = job.parts->bounds[part + 1];
    for (stack_id stack = job.parts->bounds[part]; stack < limit; stack++) {
        struct stack_node node = nodes[stack];
        bool present =
            job.frames[node.frame] | ((moved[node.parent] != STACK_DROPPED) == job.wanted);
        moved[stack] = present == job.wanted ? stack : STACK_DROPPED;
    }
    return NULL;
}

static struct error *keep_by_presence(struct view *view, const uint8_t *frames, bool wanted,
                                      struct view **result) {
    AUTO(rewrite_free) struct rewrite rewrite = {0};
    TRY(rewrite_begin(view, wanted ? "include" : "exclude", &rewrite));
    rewrite.moved[0] = wanted ? STACK_DROPPED : 0;
    struct presence job = {&rewrite, forest_parts(view), frames, wanted};
    TRY(workers_run(view->context, job.parts->count, keep_in_part, &job));
    return rewrite_end(&rewrite, true, result);
}

struct error *view_include(struct view *view, const uint8_t *frames, struct view **result) {
    return keep_by_presence(view, frames, true, result);
}

struct error *view_exclude(struct view *view, const uint8_t *frames, struct view **result) {
    return keep_by_presence(view, frames, false, result);
}

struct error *view_sequence(struct view *view, const uint8_t *const *steps, size_t count,
                            struct view **result) {
    AUTO(rewrite_free) struct rewrite rewrite = {0};
    TRY(rewrite_begin(view, "sequence", &rewrite));
    uint32_t *matched = rewrite.moved; /* how many steps each stack has passed, until the end */
    for (stack_id stack = 1; stack < rewrite.count; stack++) {
        uint32_t before = matched[rewrite.nodes[stack].parent];
        matched[stack] = before + (before < count && steps[before][rewrite.nodes[stack].frame]);
    }
    for (stack_id stack = 0; stack < rewrite.count; stack++)
        rewrite.moved[stack] = matched[stack] == count ? stack : STACK_DROPPED;
    return rewrite_end(&rewrite, true, result);
}

static void answer_by_recorded(const struct view *view, const uint8_t *has, uint8_t *answers) {
    for (stack_id recorded = 0; recorded < view->profile->stacks.nodes.count; recorded++) {
        stack_id stack = view_stack(view, recorded);
        answers[recorded] = stack != STACK_DROPPED && has[stack];
    }
}

struct error *view_test_stacks(const struct view *view, const uint8_t *frames, bool only_leaf,
                               uint8_t *answers) {
    const struct stack_node *nodes = view->stacks->nodes.items;
    AUTO_FREE uint8_t *has = mem_zeroed(view->stacks->nodes.count, 1);
    TRY_ALLOC(has);
    for (size_t stack = 1; stack < view->stacks->nodes.count; stack++)
        has[stack] = frames[nodes[stack].frame] || (!only_leaf && has[nodes[stack].parent]);
    answer_by_recorded(view, has, answers);
    return NULL;
}

struct error *view_test_chain(const struct view *view, const uint64_t *steps, size_t count,
                              uint8_t *answers) {
    const struct stack_node *nodes = view->stacks->nodes.items;
    /* Bit i: the stack ends in the chain's first i + 1 frames. */
    AUTO_FREE uint64_t *ends = mem_zeroed(view->stacks->nodes.count, sizeof *ends);
    AUTO_FREE uint8_t *has = mem_zeroed(view->stacks->nodes.count, 1);
    TRY_ALLOC(ends && has);
    for (size_t stack = 1; stack < view->stacks->nodes.count; stack++) {
        ends[stack] = (ends[nodes[stack].parent] << 1 | 1) & steps[nodes[stack].frame];
        has[stack] = has[nodes[stack].parent] || ends[stack] >> (count - 1);
    }
    answer_by_recorded(view, has, answers);
    return NULL;
}

static struct error *spread_answers(const struct view *view, const string_id *answers,
                                    string_id *values) {
    const struct stack_node *nodes = view->stacks->nodes.items;
    AUTO_FREE string_id *innermost = mem_zeroed(view->stacks->nodes.count, sizeof *innermost);
    TRY_ALLOC(innermost);
    for (size_t stack = 1; stack < view->stacks->nodes.count; stack++) {
        string_id answer = answers[nodes[stack].frame];
        innermost[stack] = answer ? answer : innermost[nodes[stack].parent];
    }
    for (stack_id recorded = 0; recorded < view->profile->stacks.nodes.count; recorded++) {
        stack_id stack = view_stack(view, recorded);
        values[recorded] = stack == STACK_DROPPED ? 0 : innermost[stack];
    }
    return NULL;
}

struct error *view_label(struct view *view, const char *name, const string_id *answers,
                         struct view **result) {
    AUTO(view_release) struct view *child = NULL;
    TRY(view_settle(view));
    TRY(view_derive(view, &child));
    struct arena *arena = &child->own.arena;
    struct label *label = arena_alloc(arena, sizeof *label);
    string_id *values = arena_alloc(arena, view->profile->stacks.nodes.count * sizeof *values);
    TRY_ALLOC(label && values && (name = view_keep_text(child, text_of(name))));
    TRY(spread_answers(view, answers, values));
    *label = (struct label){view->labels, name, values};
    child->labels = label;
    return view_give(&child, result);
}
