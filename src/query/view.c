/* A view's life, and what it measures. */
#include "view.h"
#include "profsh/spelling.h"

struct error *view_open(struct context *context, struct profile *profile, struct view **opened) {
    struct view *view = *opened = mem_alloc(1, sizeof *view);
    TRY_ALLOC(view);
    *view = (struct view){.context = context,
                          .profile = profile_retain(profile),
                          .from = INT64_MIN,
                          .to = INT64_MAX,
                          .at = VALUE_NIL,
                          .selector = view,
                          .forest = view,
                          .stacks = &profile->stacks,
                          .own.references = 1};
    return NULL;
}

struct error *view_derive(struct view *parent, struct view **derived) {
    struct view *child = *derived = mem_alloc(1, sizeof *child);
    TRY_ALLOC(child);
    *child = *parent;
    memset(&child->own, 0, sizeof child->own);
    child->own.references = 1;
    child->own.parent = view_retain(parent);
    return NULL;
}

struct view *view_retain(struct view *view) {
    view->own.references++;
    return view;
}

void view_release(struct view **holder) {
    struct view *view = *holder;
    *holder = NULL;
    while (view && !--view->own.references) {
        struct view *parent = view->own.parent;
        if (!parent)
            profile_release(&view->profile);
        VEC_EACH (cached, &view->own.weights)
            free(cached->weights);
        vec_free(&view->own.weights);
        arena_free(&view->own.arena);
        stack_table_free(&view->own.stacks);
        free(view->own.map);
        free(view->own.keys);
        free(view);
        view = parent;
    }
}

struct profile *view_profile(const struct view *view) {
    return view->profile;
}

struct context *view_context(const struct view *view) {
    return view->context;
}

size_t view_own_size(const struct view *view) {
    size_t recorded = view->profile->stacks.nodes.count;
    size_t size = view->own.arena.size + view->own.stacks.nodes.count * sizeof(struct stack_node);
    if (view->own.map)
        size += recorded * sizeof(stack_id);
    if (view->selector == view)
        size += recorded * sizeof(int64_t); /* the weights that it will cache */
    if (!view->own.parent)
        size += view->profile->arena.size + recorded * sizeof(struct stack_node);
    return size;
}

const char *view_keep_text(struct view *view, struct text text) {
    char *copy = arena_alloc(&view->own.arena, text.size + 1);
    if (copy) {
        memcpy(copy, text.data, text.size);
        copy[text.size] = '\0';
    }
    return copy;
}

static bool is_chosen_kind(const struct view *view, const struct kind *kind) {
    return !view->kind_name || !strcmp(view->kind_name, kind->name);
}

static bool find_metrics(const struct view *view, const struct kind *kind,
                         struct measure *measure) {
    *measure = (struct measure){.kind = kind, .count = view->metric_count};
    for (size_t i = 0; i < view->metric_count; i++) {
        if ((measure->columns[i] = kind_find_metric(kind, view->metrics[i])) < 0)
            return false;
        const struct column_spec *spec = measure_spec(measure, i);
        measure->names[i] = strcmp(spec->name, view->metrics[i]) ? spec->alias : spec->name;
    }
    if (view->metric_count)
        return true;
    const char *preferred = view->at != VALUE_NIL ? "live_bytes" : kind->default_metric;
    int column = preferred ? kind_find_metric(kind, preferred) : -1;
    for (size_t i = 0; column < 0 && view->at == VALUE_NIL && i < kind->columns.count; i++)
        if (kind->columns.items[i].is_metric)
            column = (int)i;
    if (column < 0)
        return false;
    measure->columns[0] = column;
    measure->names[0] = kind->columns.items[column].name;
    measure->count = 1;
    return true;
}

static struct error *check_metric(const struct view *view, const char *name) {
    struct choices choices = {.wanted = text_of(name)};
    VEC_EACH (kind, &view->profile->kinds)
        if (is_chosen_kind(view, *kind) && kind_find_metric(*kind, name) >= 0)
            return NULL;
    VEC_EACH (kind, &view->profile->kinds)
        VEC_EACH (spec, &(*kind)->columns)
            if (spec->is_metric && is_chosen_kind(view, *kind))
                choices_add(&choices, spec->name);
    return choices_error(&choices, view->kind_name ? "this kind of event has no metric"
                                                   : "the trace has no metric");
}

static struct error *explain_missing_measure(const struct view *view) {
    for (size_t i = 0; i < view->metric_count; i++)
        TRY(check_metric(view, view->metrics[i]));
    if (view->metric_count > 1)
        return error_new("'%s' and '%s' are not metrics of one kind of event; make a table for "
                         "each and join them",
                         view->metrics[0], view->metrics[view->metric_count - 1]);
    if (view->at != VALUE_NIL)
        TRY(check_metric(view, "live_bytes"));
    return error_new("the trace holds no events to sum");
}

struct error *view_measure(const struct view *view, struct measure *measure) {
    *measure = (struct measure){0};
    VEC_EACH (kind, &view->profile->kinds) {
        struct measure candidate;
        bool improves = !measure->kind || (!measure->kind->batches.count && (*kind)->batches.count);
        if (improves && is_chosen_kind(view, *kind) && find_metrics(view, *kind, &candidate))
            *measure = candidate;
    }
    return measure->kind ? NULL : explain_missing_measure(view);
}

struct error *view_metric(struct view *view, const char *const *names, size_t count,
                          struct view **result) {
    if (count > METRIC_LIMIT)
        return error_new("one view is limited to %d metrics", METRIC_LIMIT);
    AUTO(view_release) struct view *child = NULL;
    TRY(view_derive(view, &child));
    const char **kept = arena_alloc(&child->own.arena, count * sizeof *kept);
    TRY_ALLOC(kept);
    child->kind_name = NULL; /* only for the check: a later kind() may still change it */
    for (size_t i = 0; i < count; i++) {
        TRY(check_metric(child, names[i]));
        TRY_ALLOC(kept[i] = view_keep_text(child, text_of(names[i])));
    }
    child->kind_name = view->kind_name;
    child->metrics = kept;
    child->metric_count = count;
    return view_give(&child, result);
}

struct error *view_kind(struct view *view, const char *name, struct view **result) {
    VEC_EACH (kind, &view->profile->kinds)
        if (!strcmp((*kind)->name, name)) {
            TRY(view_derive(view, result));
            (*result)->kind_name = (*kind)->name;
            return NULL;
        }
    struct choices choices = {.wanted = text_of(name)};
    VEC_EACH (kind, &view->profile->kinds)
        choices_add(&choices, (*kind)->name);
    return choices_error(&choices, "the trace has no kind of event");
}

const char *view_label_name(const struct view *view, size_t index) {
    const struct label *label = view->labels;
    while (label && index--)
        label = label->earlier;
    return label ? label->name : NULL;
}

static struct error *explain_missing_field(const struct view *view, const struct kind *kind,
                                           const char *name) {
    AUTO_FREE char *problem = mem_format("%s events have no field", kind->name);
    TRY_ALLOC(problem);
    struct choices choices = {.wanted = text_of(name)};
    VEC_EACH (spec, &kind->columns)
        choices_add(&choices, spec->name);
    for (const struct label *label = view->labels; label; label = label->earlier)
        choices_add(&choices, label->name);
    choices_add(&choices, "section");
    choices_add(&choices, "input");
    return choices_error(&choices, problem);
}

bool view_counts_calls(const struct view *view, const struct kind *kind) {
    return kind->counts_calls && !view->leaves_changed && !view->pending.inversion;
}

struct error *view_find_field(const struct view *view, const struct kind *kind, const char *name,
                              struct field *field) {
    for (const struct label *label = view->labels; label; label = label->earlier)
        if (!strcmp(label->name, name)) {
            *field = (struct field){FIELD_LABEL, UNIT_TEXT, -1, label->values};
            return NULL;
        }
    int column = kind_find_column(kind, name);
    if (column >= 0)
        *field = column_field(kind, column);
    else if (!strcmp(name, "input"))
        *field = (struct field){FIELD_INPUT, UNIT_TEXT, -1, NULL};
    else if (!strcmp(name, "section"))
        *field = (struct field){FIELD_ZERO, UNIT_NUMBER, -1, NULL};
    else
        return explain_missing_field(view, kind, name);
    return NULL;
}
