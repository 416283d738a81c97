/* Sets several views to sum the same thing, so that they can be compared. Their descriptions are
 * merged, without the events, and the rule for merged inputs decides. */
#include "../measure.h"

#include "profsh/merge.h"

static struct error *add_description(struct profile *all, struct view *view) {
    AUTO(translation_free) struct translation translation = {0};
    AUTO(vec_free) id_list positions = {0};
    TRY(translation_init(&translation, all, view->profile));
    translate_description(&translation);
    VEC_EACH (kind, &view->profile->kinds) {
        struct kind *pooled;
        if (!view->kind_name || !strcmp(view->kind_name, (*kind)->name))
            TRY(translate_kind(&translation, *kind, &pooled, &positions));
    }
    return profile_check(all);
}

/* The name, in the view's own profile, of the one kind that was chosen for its inputs; or NULL. */
static const char *own_kind_name(const struct view *view, const struct kind *const *chosen,
                                 uint32_t first_source) {
    const char *name = NULL;
    for (uint32_t source = 0; source < view->profile->sources.count; source++) {
        if (!chosen[source])
            continue;
        uint32_t rank = kind_find_contribution(chosen[source], first_source + source)->rank;
        VEC_EACH (kind, &view->profile->kinds) {
            const struct contribution *own = kind_find_contribution(*kind, source);
            if (!own || own->rank != rank)
                continue;
            if (name && strcmp(name, (*kind)->name) != 0)
                return NULL;
            name = (*kind)->name;
        }
    }
    return name;
}

static bool has_metric(const struct view *view, const char *name) {
    VEC_EACH (kind, &view->profile->kinds)
        if (find_summable(*kind, name) >= 0)
            return true;
    return false;
}

/* A view without events may lack the metric, and then stays as it is. */
static struct error *set_measure(struct view *view, const char *kind_name,
                                 const struct measure *measure, struct view **result) {
    const char *names[METRIC_LIMIT];
    for (size_t i = 0; i < measure->count; i++) {
        const struct column_spec *spec = measure_spec(measure, i);
        const char *other_name = strcmp(measure->names[i], spec->name) ? spec->name : spec->alias;
        names[i] = has_metric(view, measure->names[i]) ? measure->names[i] : other_name;
        if (!names[i] || !has_metric(view, names[i])) {
            *result = view_retain(view);
            return NULL;
        }
    }
    TRY(view_metric(view, names, measure->count, result));
    if (kind_name)
        (*result)->kind_name = kind_name;
    return NULL;
}

struct error *views_align(struct view *const *views, size_t count, struct view **const *results) {
    AUTO(profile_release) struct profile *all = profile_create();
    TRY_ALLOC(all);
    all->is_difference = true; /* no input may be left out */
    struct view merged = {.profile = all, .at = VALUE_NIL};
    for (size_t i = 0; i < count; i++) {
        TRY(add_description(all, views[i]));
        if (views[i]->metric_count || views[i]->at != VALUE_NIL) {
            merged.metrics = views[i]->metrics;
            merged.metric_count = views[i]->metric_count;
            merged.at = views[i]->at;
        }
    }
    TRY(profile_join_kinds(all));
    struct measure measure;
    AUTO_FREE const struct kind **chosen = mem_alloc(all->sources.count, sizeof(struct kind *));
    TRY_ALLOC(chosen);
    TRY(view_leading_measure(&merged, &measure));
    if (!choose_kinds(&merged, &measure, chosen))
        return explain_unlike_inputs(&merged);
    uint32_t first_source = 0;
    for (size_t i = 0; i < count; i++) {
        const char *kind_name = own_kind_name(views[i], chosen + first_source, first_source);
        TRY(set_measure(views[i], kind_name, &measure, results[i]));
        first_source += (uint32_t)views[i]->profile->sources.count;
    }
    return NULL;
}
