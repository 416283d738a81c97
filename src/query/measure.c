/* Decides what a view sums, and ensures that every input counts.
 *
 * The view's choices lead to one kind and its metrics. Each input that has events must then supply
 * those metrics: from that kind, or from another if the two measure the same thing or the user
 * picked the metric. An input is left out only when the user chose a kind that it lacks, or a
 * metric on another topic: a heap profile has no CPU time to lose. Anything else is refused.
 */
#include "measure.h"

#include "profsh/event_names.h"
#include "profsh/merge.h"
#include "profsh/spelling.h"

static bool is_chosen_kind(const struct view *view, const struct kind *kind) {
    return view->kind_name ? !strcmp(view->kind_name, kind->name) : !kind->is_private;
}

static bool picks_metric(const struct view *view) {
    return view->metric_count || view->at != VALUE_NIL;
}

static void name_quantity(const struct view *view, struct measure *measure) {
    const char *metric = measure_spec(measure, 0)->name, *event = measure->kind->name;
    if (view->part)
        event = profile_chars(view->profile, view->part);
    measure->quantity = measure->names[0];
    if (!strcmp(measure->names[0], PERIOD) && strcmp(event, UNNAMED_EVENT) != 0)
        measure->quantity = strcmp(metric, PERIOD) ? metric : event;
}

/* Makes a column the nth metric, under its alias if that is what was asked for. */
static void set_metric(struct measure *measure, size_t index, int column, const char *asked) {
    const struct column_spec *spec = &measure->kind->columns.items[column];
    measure->columns[index] = column;
    measure->names[index] = spec->alias && !strcmp(spec->alias, asked) ? spec->alias : spec->name;
}

int find_summable(const struct kind *kind, const char *name) {
    int column = kind_find_metric(kind, name);
    if (column >= 0 || (column = kind_find_column(kind, name)) < 0)
        return column;
    enum unit unit = kind->columns.items[column].unit;
    return unit == UNIT_TEXT || unit == UNIT_ADDRESS ? -1 : column;
}

static bool find_metrics(const struct view *view, const struct kind *kind,
                         struct measure *measure) {
    *measure = (struct measure){.kind = kind, .count = MAX(view->metric_count, 1)};
    for (size_t i = 0; i < measure->count; i++) {
        const char *asked = view->metric_count ? view->metrics[i] : "";
        int column;
        if (view->metric_count)
            column = find_summable(kind, asked);
        else if (view->at != VALUE_NIL)
            column = KIND_COLUMN(kind, COLUMN_LIVE_BYTES);
        else
            column = (int)kind_default_metric(kind, &kind->nonzero);
        if (column < 0)
            return false;
        set_metric(measure, i, column, asked);
    }
    name_quantity(view, measure);
    return true;
}

static struct error *check_metric(const struct view *view, const char *name) {
    struct choices choices = {.wanted = text_of(name)};
    VEC_EACH (kind, &view->profile->kinds)
        if ((!view->kind_name || is_chosen_kind(view, *kind)) && find_summable(*kind, name) >= 0)
            return NULL;
    VEC_EACH (kind, &view->profile->kinds)
        VEC_EACH (spec, &(*kind)->columns)
            if (spec->is_metric && is_chosen_kind(view, *kind))
                choices_add(&choices, spec->name);
    const char *problem =
        view->kind_name ? "this kind of event has no metric" : "the trace has no metric";
    return error_as(ERROR_NOT_APPLICABLE, choices_error(&choices, problem));
}

static struct error *explain_missing_measure(const struct view *view) {
    for (size_t i = 0; i < view->metric_count; i++)
        TRY(check_metric(view, view->metrics[i]));
    if (view->metric_count > 1)
        return error_of_kind(ERROR_NOT_APPLICABLE,
                             "'%s' and '%s' are not metrics of one kind of event; make a table for "
                             "each and join them",
                             view->metrics[0], view->metrics[view->metric_count - 1]);
    if (view->at != VALUE_NIL)
        TRY(check_metric(view, "live_bytes"));
    return error_of_kind(ERROR_NOT_APPLICABLE, "the trace holds no events to sum");
}

/* Of two kinds that have the metrics, the one with the higher score is summed, or else the first.
 */
static int score(const struct view *view, const struct measure *measure) {
    const struct kind *kind = measure->kind;
    if (!kind->recorded_events)
        return 0;
    if (!measure_spec(measure, 0)->is_metric)
        return 1;
    if (!column_set_has(&kind->nonzero, (size_t)measure->columns[0]))
        return 2;
    bool is_in_every_input = kind->contributions.count == view->profile->sources.count;
    return picks_metric(view) && is_in_every_input ? 4 : 3;
}

struct error *view_leading_measure(const struct view *view, struct measure *measure) {
    *measure = (struct measure){0};
    VEC_EACH (kind, &view->profile->kinds) {
        struct measure candidate;
        if (is_chosen_kind(view, *kind) && find_metrics(view, *kind, &candidate) &&
            (!measure->kind || score(view, &candidate) > score(view, measure)))
            *measure = candidate;
    }
    return measure->kind ? NULL : explain_missing_measure(view);
}

/* ---- Choosing a kind for each input ---- */

static const struct standard_column *find_absolute(const struct column_spec *metric) {
    return column_with_trait(metric, TRAIT_ABSOLUTE);
}

/* A metric of no known meaning, such as `samples`, has the topic of its kind's default metric. */
static enum topic topic_of(const struct kind *kind, uint32_t column) {
    const struct standard_column *known = find_absolute(&kind->columns.items[column]);
    if (!known)
        known = find_absolute(&kind->columns.items[kind_default_metric(kind, &kind->nonzero)]);
    return known ? known->topic : TOPIC_RUNNING;
}

static bool supplies(const struct kind *kind, uint32_t source, const struct measure *measure) {
    for (size_t i = 0; i < measure->count; i++)
        if (!source_has_metric(kind, source, measure->kind, measure_spec(measure, i)))
            return false;
    return true;
}

/* The kind that the input would sum if it were opened alone; NULL if it has no events. */
static const struct kind *own_default_kind(const struct profile *profile, uint32_t source) {
    const struct kind *best = NULL;
    uint32_t best_rank = UINT32_MAX;
    VEC_EACH (kind, &profile->kinds) {
        const struct contribution *own = kind_find_contribution(*kind, source);
        if (own && own->events && !(*kind)->is_private && own->default_metric != NO_COLUMN &&
            own->rank < best_rank) {
            best = *kind;
            best_rank = own->rank;
        }
    }
    return best;
}

static const struct kind *choose_kind(const struct view *view, const struct measure *measure,
                                      uint32_t source) {
    const struct profile *profile = view->profile;
    if (supplies(measure->kind, source, measure))
        return measure->kind;
    VEC_EACH (kind, &profile->kinds)
        if (!strcmp((*kind)->name, measure->kind->name) && supplies(*kind, source, measure))
            return *kind;
    if (view->kind_name)
        return NULL;
    const struct kind *own = own_default_kind(profile, source);
    if (own && supplies(own, source, measure) &&
        (picks_metric(view) || find_absolute(measure_spec(measure, 0))))
        return own;
    VEC_EACH (kind, &profile->kinds)
        if (picks_metric(view) && !(*kind)->is_private && supplies(*kind, source, measure))
            return *kind;
    return NULL;
}

static bool has_kind_named(const struct profile *profile, uint32_t source, const char *name) {
    VEC_EACH (kind, &profile->kinds) {
        if (kind_find_contribution(*kind, source) && !strcmp((*kind)->name, name))
            return true;
    }
    return false;
}

/* A heap dump stands for events, though they are made only when it is opened alone. */
static bool has_events(const struct profile *profile, uint32_t source) {
    return own_default_kind(profile, source) || profile->sources.items[source].heap_dump;
}

/* Whether the input has any events on the measure's topic. For example, cycles and CPU time share a
 * topic. */
static bool is_on_topic(const struct profile *profile, uint32_t source,
                        const struct measure *measure) {
    enum topic topic = topic_of(measure->kind, (uint32_t)measure->columns[0]);
    VEC_EACH (kind, &profile->kinds) {
        const struct contribution *own = kind_find_contribution(*kind, source);
        if (own && own->events && own->default_metric != NO_COLUMN &&
            topic_of(*kind, own->default_metric) == topic)
            return true;
    }
    return topic == TOPIC_MEMORY && profile->sources.items[source].heap_dump;
}

static bool must_count(const struct view *view, const struct measure *measure, uint32_t source) {
    const struct profile *profile = view->profile;
    if (!has_events(profile, source))
        return false;
    if (view->kind_name)
        return !view->may_leave_inputs_out || has_kind_named(profile, source, view->kind_name);
    return !picks_metric(view) || profile->is_difference || is_on_topic(profile, source, measure);
}

/* Whether every input has the metric that each of the others would sum by default. Without this
 * test, folded stacks and a pprof file would be added up by their samples or refused, depending on
 * which came first. */
static bool share_their_defaults(const struct profile *profile, const struct kind *const *chosen) {
    const struct column_spec *tested = NULL;
    for (uint32_t source = 0; source < profile->sources.count; source++) {
        const struct kind *kind = chosen[source];
        const struct contribution *own = kind ? kind_find_contribution(kind, source) : NULL;
        if (!own || !own->events || &kind->columns.items[own->default_metric] == tested)
            continue;
        tested = &kind->columns.items[own->default_metric];
        if (!all_have_metric(profile, chosen, kind, tested))
            return false;
    }
    return true;
}

bool choose_kinds(const struct view *view, const struct measure *measure,
                  const struct kind **chosen) {
    for (uint32_t source = 0; source < view->profile->sources.count; source++) {
        const struct kind *kind = choose_kind(view, measure, source);
        if (!kind && must_count(view, measure, source))
            return false;
        /* An input without events does not affect which metrics are shared. */
        chosen[source] = kind && kind_find_contribution(kind, source)->events ? kind : NULL;
    }
    return picks_metric(view) || share_their_defaults(view->profile, chosen);
}

/* Whether the kind holds the chosen events and no others, and has each metric for all of them. */
static bool serves_as_it_is(const struct profile *profile, const struct kind *kind,
                            const struct kind *const *chosen) {
    for (uint32_t source = 0; source < profile->sources.count; source++) {
        const struct contribution *own = kind_find_contribution(kind, source);
        if (chosen[source] != (own && own->events ? kind : NULL))
            return false;
        for (size_t i = 0; chosen[source] && i < kind->columns.count; i++)
            if (kind->columns.items[i].is_metric && !column_set_has(&own->columns, i))
                return false;
    }
    return true;
}

static struct error *measure_all_inputs(const struct view *view, struct measure *measure) {
    struct profile *profile = view->profile;
    TRY(view_leading_measure(view, measure));
    if (profile->sources.count == 1)
        return NULL;
    AUTO_FREE const struct kind **chosen = mem_alloc(profile->sources.count, sizeof(struct kind *));
    TRY_ALLOC(chosen);
    if (!choose_kinds(view, measure, chosen))
        return explain_unlike_inputs(view);
    if (serves_as_it_is(profile, measure->kind, chosen))
        return NULL;
    struct measure leading = *measure;
    TRY(profile_load_single_events(view->context, profile));
    TRY(profile_combine_kinds(profile, chosen, &measure->kind));
    for (size_t i = 0; i < measure->count; i++) {
        int column = kind_find_column_like(measure->kind, measure_spec(&leading, i));
        if (column < 0)
            return explain_unlike_inputs(view);
        set_metric(measure, i, column, leading.names[i]);
    }
    name_quantity(view, measure);
    return NULL;
}

struct error *view_measure(const struct view *view, struct measure *measure) {
    TRY(measure_all_inputs(view, measure));
    for (size_t i = 0; i < measure->count; i++) {
        if (measure_spec(measure, i)->is_metric)
            continue;
        if (kind_is_abridged(measure->kind))
            TRY(profile_load_single_events(view->context, view->profile));
        TRY(profile_kind_summing(view->profile, measure->kind, measure->columns[i],
                                 &measure->kind));
        measure->columns[i] = kind_find_metric(measure->kind, measure->names[i]);
    }
    return NULL;
}

bool view_passes_over(const struct view *view, const struct measure *measure,
                      const struct kind *kind) {
    const struct kind *summed = measure->kind;
    while (summed->summed_kind)
        summed = summed->summed_kind;
    const struct kind *const *chosen = summed->chosen;
    for (size_t source = 0; chosen && source < view->profile->sources.count; source++)
        if (chosen[source] == kind)
            return false;
    return kind != summed && !view->kind_name && !kind->is_private && kind->recorded_events &&
           find_metrics(view, kind, &(struct measure){0});
}

size_t measure_inputs_left_out(const struct measure *measure, const struct profile *profile) {
    size_t count = 0;
    for (uint32_t source = 0; source < profile->sources.count; source++)
        count += !kind_find_contribution(measure->kind, source) && has_events(profile, source);
    return count;
}

/* ---- The verbs ---- */

struct error *view_metric(struct view *view, const char *const *names, size_t count,
                          struct view **result) {
    if (count > METRIC_LIMIT)
        return error_of_kind(ERROR_TOO_LARGE, "one view is limited to %d metrics", METRIC_LIMIT);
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

const struct kind *find_kind_named(const struct profile *profile, const char *name) {
    VEC_EACH (kind, &profile->kinds)
        if (!strcmp((*kind)->name, name))
            return *kind;
    const struct kind *only = NULL;
    VEC_EACH (kind, &profile->kinds) {
        if (!text_equal(event_name_parse((*kind)->name).event, text_of(name)))
            continue;
        if (only)
            return NULL;
        only = *kind;
    }
    return only;
}

static bool has_part(const struct kind *kind, string_id part) {
    int index = kind_find_column_like(kind, &(struct column_spec)FIELD(EVENT_FIELD, UNIT_TEXT));
    VEC_EACH (batch, &kind->batches) {
        if (index < 0 || !part)
            return false;
        struct column column = batch_column(kind, batch, (size_t)index);
        for (size_t row = 0; row < (column.width ? batch->count : 1); row++)
            if (column_get(&column, row) == part)
                return true;
    }
    return false;
}

/* The kind that was joined from one of this full name, and others. */
static const struct kind *find_kind_with_part(const struct profile *profile, const char *name) {
    string_id part = profile_find_string(profile, text_of(name));
    VEC_EACH (kind, &profile->kinds)
        if (is_same_event((*kind)->name, name) && has_part(*kind, part))
            return *kind;
    return NULL;
}

static struct error *explain_missing_kind(const struct profile *profile, const char *name) {
    struct choices choices = {.wanted = text_of(name)};
    VEC_EACH (kind, &profile->kinds)
        choices_add(&choices, (*kind)->name);
    return error_as(ERROR_NOT_APPLICABLE,
                    choices_error(&choices, "the trace has no kind of event"));
}

struct error *view_kind(struct view *view, const char *name, struct view **result) {
    const struct profile *profile = view->profile;
    const struct kind *whole = find_kind_named(profile, name);
    const struct kind *kind = whole ? whole : find_kind_with_part(profile, name);
    if (!kind)
        return explain_missing_kind(profile, name);
    TRY(view_derive(view, result));
    struct view *child = *result;
    child->kind_name = kind->name;
    child->may_leave_inputs_out = !profile->is_difference;
    child->part = whole ? 0 : profile_find_string(profile, text_of(name));
    if (child->part != view->part)
        child->selector = child;
    return NULL;
}
