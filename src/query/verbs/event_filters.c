/* The verbs that choose events. Each only records a filter; scan.c applies them. */
#include "../expression/expression.h"

#include "profsh/merge.h"

/* Derives a view that selects other events, and so cannot share its parent's weights. */
static struct error *derive_selector(struct view *view, struct view **child) {
    TRY(view_derive(view, child));
    (*child)->selector = *child;
    return NULL;
}

static struct error *add_filter(struct view *view, enum filter_type type, struct view **child,
                                struct filter **filter) {
    TRY(derive_selector(view, child));
    TRY_ALLOC(*filter = arena_alloc(&(*child)->own.arena, sizeof **filter));
    memset(*filter, 0, sizeof **filter);
    (*filter)->earlier = view->filters;
    (*filter)->type = type;
    (*child)->filters = *filter;
    return NULL;
}

/* Gathers a field's distinct values over all kinds, as keys of `values`. */
static struct error *collect_values(const struct profile *profile, const char *field,
                                    struct int_map *values) {
    VEC_EACH (kind, &profile->kinds) {
        int index = kind_find_column(*kind, field);
        if (index < 0)
            continue;
        VEC_EACH (batch, &(*kind)->batches) {
            struct column column = batch_column(*kind, batch, (size_t)index);
            for (size_t row = 0; row < (column.width ? batch->count : 1); row++)
                if (!int_map_get(values, (uint64_t)column_get(&column, row)))
                    TRY_ALLOC(int_map_put(values, (uint64_t)column_get(&column, row), 1));
        }
    }
    return NULL;
}

static struct error *mark_names(const struct profile *profile, const struct int_map *present,
                                struct text wanted, uint8_t *names, bool *found) {
    AUTO(regex_free) struct regex *regex = NULL;
    if (is_regex(wanted))
        TRY(regex_compile(wanted, &regex));
    *found = false;
    for (size_t i = 0; i < present->capacity; i++) {
        uint64_t name = present->slots[i].key;
        if (!present->slots[i].value || !name || name >= profile->strings.count)
            continue;
        bool matches = text_equal(profile_text(profile, (string_id)name), wanted);
        if (regex)
            TRY(regex_test(regex, profile_text(profile, (string_id)name), &matches));
        names[name] |= matches;
        *found |= matches;
    }
    return NULL;
}

struct error *view_members(struct view *view, const char *id_field, const char *name_field,
                           const struct text *wanted, size_t count, bool *found,
                           struct view **result) {
    AUTO(view_release) struct view *child = NULL;
    AUTO(int_map_free) struct int_map ids = {0}, names = {0};
    struct filter *filter;
    TRY(add_filter(view, FILTER_MEMBERS, &child, &filter));
    if (profile_has_unloaded_events(view->profile))
        TRY(profile_load_single_events(view->context, view->profile));
    TRY(collect_values(view->profile, id_field, &ids));
    TRY(collect_values(view->profile, name_field, &names));
    size_t name_limit = filter->members.name_limit = view->profile->strings.count;
    filter->members.ids = &child->own.member_ids;
    TRY_ALLOC(filter->members.names = arena_alloc(&child->own.arena, name_limit));
    memset(filter->members.names, 0, name_limit);
    for (size_t i = 0; i < count; i++) {
        uint64_t id;
        if (text_to_u64(wanted[i], 10, &id) && id <= INT64_MAX) {
            TRY_ALLOC(filter->members.id_field = view_keep_text(child, text_of(id_field)));
            TRY_ALLOC(int_map_put(&child->own.member_ids, id, true));
            found[i] = int_map_get(&ids, id);
        } else {
            TRY_ALLOC(filter->members.name_field = view_keep_text(child, text_of(name_field)));
            TRY(mark_names(view->profile, &names, wanted[i], filter->members.names, &found[i]));
        }
    }
    return view_give(&child, result);
}

struct error *view_sections(struct view *view, int64_t first, int64_t last, struct view **result) {
    AUTO(view_release) struct view *child = NULL;
    struct filter *filter;
    TRY(add_filter(view, FILTER_SECTIONS, &child, &filter));
    filter->sections.first = first;
    filter->sections.last = last;
    return view_give(&child, result);
}

struct error *view_window(struct view *view, int64_t from, int64_t to, struct view **result) {
    TRY(derive_selector(view, result));
    (*result)->from = MAX(view->from, from);
    (*result)->to = MIN(view->to, to);
    return NULL;
}

struct error *view_at(struct view *view, int64_t time, struct view **result) {
    TRY(derive_selector(view, result));
    (*result)->at = time;
    return NULL;
}

static int compare_spans(const void *left, const void *right) {
    const struct span *a = left, *b = right;
    int order = compare_span_owners(a, b);
    return order ? order : COMPARE(a->start, b->start);
}

/* Joins sorted spans that touch, drops empty ones, and returns the number left. */
static size_t unite_spans(struct span *spans, size_t count) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        struct span *last = kept ? &spans[kept - 1] : NULL;
        if (spans[i].end <= spans[i].start)
            continue;
        if (last && !compare_span_owners(last, &spans[i]) && spans[i].start <= last->end)
            last->end = MAX(last->end, spans[i].end);
        else
            spans[kept++] = spans[i];
    }
    return kept;
}

struct error *view_during(struct view *view, const struct span *spans, size_t count,
                          struct view **result) {
    AUTO(view_release) struct view *child = NULL;
    struct filter *filter;
    TRY(add_filter(view, FILTER_SPANS, &child, &filter));
    struct span *items = filter->spans.items =
        arena_alloc(&child->own.arena, count * sizeof *items);
    TRY_ALLOC(items);
    if (count) {
        memcpy(items, spans, count * sizeof *items);
        qsort(items, count, sizeof *items, compare_spans);
        filter->spans.by_source = spans[0].source != VALUE_NIL;
        filter->spans.by_pid = spans[0].pid != VALUE_NIL;
        filter->spans.by_tid = spans[0].tid != VALUE_NIL;
        filter->spans.count = unite_spans(items, count);
    }
    return view_give(&child, result);
}

/* A field that no kind has is reported now, on the line that names it. */
static struct error *check_binds_somewhere(struct view *view, const struct expression *expression) {
    AUTO(program_free) struct program program = {0};
    VEC_EACH (kind, &view->profile->kinds) {
        struct error *error = program_bind(&program, expression, view, *kind);
        program_free(&program);
        if (!error || error_is_fatal(error))
            return error;
        error_free(error);
    }
    struct measure measure;
    TRY(view_leading_measure(view, &measure));
    return program_bind(&program, expression, view, measure.kind);
}

struct error *view_where(struct view *view, struct text expression, struct buffer *unmatched,
                         struct view **result) {
    AUTO(view_release) struct view *child = NULL;
    struct filter *filter;
    TRY(add_filter(view, FILTER_EXPRESSION, &child, &filter));
    TRY(expression_parse(child, &child->own.arena, expression, unmatched, &filter->expression));
    TRY(check_binds_somewhere(child, filter->expression));
    return view_give(&child, result);
}
