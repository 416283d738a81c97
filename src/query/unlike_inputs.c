/* Builds the error message for inputs that do not measure the same thing. */
#include "measure.h"

#define GROUPS_LISTED 8

/* Inputs whose events have the same description. */
struct group {
    char *events;
    uint32_t first_source;
    size_t count;
};

typedef VEC(struct group) group_list;

static void group_list_free(group_list *groups) {
    VEC_EACH (group, groups)
        free(group->events);
    vec_free(groups);
}

static const char *public_name(const struct column_spec *metric) {
    return metric->alias && !strcmp(metric->name, PERIOD) ? metric->alias : metric->name;
}

/* Such as "cpu-clock (cpu, samples), page-faults (period, samples)". */
static void describe_events(const struct profile *profile, uint32_t source, struct buffer *out) {
    VEC_EACH (kind, &profile->kinds) {
        const struct contribution *own = kind_find_contribution(*kind, source);
        if (!own || !own->events)
            continue;
        buffer_format(out, "%s%s (", out->size ? ", " : "", own->kind_name);
        const char *separator = "";
        for (size_t i = 0; i < (*kind)->columns.count; i++) {
            const struct column_spec *spec = &(*kind)->columns.items[i];
            if (spec->is_metric && column_set_has(&own->columns, i)) {
                buffer_format(out, "%s%s", separator, public_name(spec));
                separator = ", ";
            }
        }
        buffer_add_byte(out, ')');
    }
    if (!out->size)
        buffer_add(out, profile->sources.items[source].heap_dump ? TEXT("a heap dump")
                                                                 : TEXT("no events"));
}

static bool add_to_group(const struct profile *profile, uint32_t source, group_list *groups) {
    AUTO(buffer_free) struct buffer events = {0};
    describe_events(profile, source, &events);
    if (events.failed)
        return false;
    VEC_EACH (group, groups)
        if (!strcmp(group->events, events.data)) {
            group->count++;
            return true;
        }
    if (!vec_push(groups, (struct group){events.data, source, 1}))
        return false;
    events = (struct buffer){0};
    return true;
}

static void list_inputs(const struct profile *profile, struct buffer *out) {
    AUTO(group_list_free) group_list groups = {0};
    uint32_t source = 0;
    for (; source < profile->sources.count && groups.count < GROUPS_LISTED; source++)
        out->failed |= !add_to_group(profile, source, &groups);
    VEC_EACH (group, &groups) {
        buffer_format(out, "%s%s", group == groups.items ? "" : "; ",
                      profile_chars(profile, profile->sources.items[group->first_source].path));
        if (group->count > 1)
            buffer_format(out, " and %zu more", group->count - 1);
        buffer_format(out, " %s %s", group->count > 1 ? "have" : "has", group->events);
    }
    if (source < profile->sources.count)
        buffer_add(out, TEXT("; and so on"));
}

static bool would_work(const struct view *view, const struct kind **chosen) {
    struct measure measure;
    struct error *error = view_leading_measure(view, &measure);
    error_free(error);
    return !error && choose_kinds(view, &measure, chosen);
}

static void add_option(struct buffer *options, const char *option, const char *value) {
    AUTO_FREE char *text = mem_format("%s %s or ", option, value);
    options->failed |= !text;
    if (text && !(options->size && strstr(options->data, text)))
        buffer_add(options, text_of(text));
}

static void list_shared_metrics(const struct view *view, const struct kind **chosen,
                                struct buffer *options) {
    struct view trial = *view;
    VEC_EACH (kind, &view->profile->kinds)
        VEC_EACH (spec, &(*kind)->columns) {
            const char *name = public_name(spec);
            trial.metrics = &name;
            trial.metric_count = 1;
            if (spec->is_metric && would_work(&trial, chosen))
                add_option(options, "--metric", name);
        }
}

static void list_kinds(const struct view *view, const struct kind **chosen,
                       struct buffer *options) {
    struct view trial = *view;
    trial.may_leave_inputs_out = !view->profile->is_difference;
    VEC_EACH (kind, &view->profile->kinds) {
        trial.kind_name = (*kind)->name;
        if ((*kind)->recorded_events && would_work(&trial, chosen))
            add_option(options, "--event", trial.kind_name);
    }
}

static void advise(struct buffer *out, const struct buffer *options, const char *effect) {
    out->failed |= options->failed;
    if (options->size)
        buffer_format(out, ". Give %.*s %s", (int)(options->size - strlen(" or ")), options->data,
                      effect);
}

struct error *explain_unlike_inputs(const struct view *view) {
    const struct profile *profile = view->profile;
    AUTO(buffer_free) struct buffer text = {0}, metrics = {0}, kinds = {0};
    AUTO_FREE const struct kind **chosen = mem_alloc(profile->sources.count, sizeof(struct kind *));
    TRY_ALLOC(chosen);
    list_inputs(profile, &text);
    list_shared_metrics(view, chosen, &metrics);
    list_kinds(view, chosen, &kinds);
    advise(&text, &metrics, "to say what to sum");
    advise(&text, &kinds, "to take only that kind of event");
    if (!metrics.size && !kinds.size)
        buffer_add(&text, TEXT(". They share no metric"));
    TRY_ALLOC(!text.failed);
    return error_of_kind(ERROR_UNLIKE_INPUTS, "the inputs do not measure the same thing: %s",
                         text.data);
}
