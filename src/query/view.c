/* Creates, derives and frees views. */
#include "view.h"
#include "profsh/spelling.h"
#include "profsh/vocabulary.h"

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
        int_map_free(&view->own.member_ids);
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

const char *view_label_name(const struct view *view, size_t index) {
    const struct label *label = view->labels;
    while (label && index--)
        label = label->earlier;
    return label ? label->name : NULL;
}

static bool has_dates(const struct profile *profile, const struct kind *kind) {
    VEC_EACH (source, &profile->sources)
        if (source->start_date)
            return KIND_COLUMN(kind, COLUMN_TIME) >= 0;
    return false;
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
    return error_as(ERROR_NOT_APPLICABLE, choices_error(&choices, problem));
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
    else if (!strcmp(name, "date") && has_dates(view->profile, kind))
        *field = (struct field){FIELD_DATE, UNIT_DATE, KIND_COLUMN(kind, COLUMN_TIME), NULL};
    else if (!strcmp(name, "section"))
        *field = (struct field){FIELD_ZERO, UNIT_NUMBER, -1, NULL};
    else
        return explain_missing_field(view, kind, name);
    return NULL;
}
