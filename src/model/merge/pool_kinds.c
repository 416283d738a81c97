/* Puts the events of several kinds into one.
 *
 * Merging pools the kinds that have one name. Joining then makes one kind of those that count the
 * same event without overlap. Combining does it for a single query, on kinds that share a metric.
 */
#include "profsh/event_names.h"
#include "profsh/merge.h"

/* ---- Pooling ---- */

static bool has_clashing_column(const struct kind *kind, const struct column_spec *other) {
    VEC_EACH (spec, &kind->columns)
        if (spec->is_metric == other->is_metric && spec->unit != other->unit &&
            !strcmp(spec->name, other->name))
            return true;
    return false;
}

static bool has_arcs(const struct kind *kind) {
    return kind->shape == STACKS_ARCS;
}

static bool can_pool(const struct kind *pooled, const struct kind *kind) {
    VEC_EACH (spec, &kind->columns)
        if (has_clashing_column(pooled, spec))
            return false;
    return has_arcs(pooled) == has_arcs(kind) && pooled->intervals == kind->intervals;
}

static bool has_events(const struct kind *kind) {
    return kind->recorded_events || kind->batches.count;
}

static void pool_traits(struct kind *pooled, const struct kind *kind) {
    if (!has_events(pooled)) {
        pooled->shape = kind->shape;
        pooled->intervals = kind->intervals;
        pooled->entries = kind->entries;
        pooled->counts_calls = kind->counts_calls;
    } else if (has_events(kind)) {
        pooled->shape = MAX(pooled->shape, kind->shape);
        pooled->intervals &= kind->intervals;
        pooled->entries &= kind->entries;
        pooled->counts_calls &= kind->counts_calls;
    }
    pooled->snapshot |= kind->snapshot;
    pooled->summed |= kind->summed;
    pooled->aggregated |= kind->aggregated;
    pooled->events_not_loaded += kind->events_not_loaded;
    pooled->is_private |= kind->is_private;
}

/* A metric is merged with another whose name or alias matches its own, as alloc_space is with
 * alloc_bytes. */
static struct error *pool_columns(struct profile *profile, struct kind *pooled,
                                  const struct kind *kind, id_list *positions) {
    size_t earlier_columns = pooled->columns.count;
    positions->count = 0;
    VEC_EACH (spec, &kind->columns) {
        int index = spec->is_metric ? kind_find_column_like(pooled, spec) : -1;
        if (index < 0 || (size_t)index >= earlier_columns)
            index = profile_column(profile, pooled, *spec);
        else
            column_pool_accrual(&pooled->columns.items[index], spec);
        TRY_ALLOC(vec_push(positions, (uint32_t)index));
    }
    if (kind->default_metric && !pooled->default_metric)
        pooled->default_metric = profile_keep_name(profile, kind->default_metric);
    return profile_check(profile);
}

static struct contribution with_columns_moved(struct contribution contribution,
                                              const id_list *positions) {
    struct column_set columns = {0}, nonzero = {0};
    for (size_t i = 0; i < positions->count; i++) {
        if (positions->items[i] != NO_COLUMN && column_set_has(&contribution.columns, i))
            column_set_add(&columns, positions->items[i]);
        if (positions->items[i] != NO_COLUMN && column_set_has(&contribution.nonzero, i))
            column_set_add(&nonzero, positions->items[i]);
    }
    contribution.columns = columns;
    contribution.nonzero = nonzero;
    if (contribution.default_metric != NO_COLUMN)
        contribution.default_metric = positions->items[contribution.default_metric];
    return contribution;
}

/* The parts of one input are always merged, so that no result depends on how it was split. */
static struct kind *find_or_add_pool(struct profile *profile, const struct kind *kind) {
    if (!kind->contributions.count)
        return profile_kind(profile, kind->name, NULL, 0);
    VEC_EACH (known, &profile->kinds)
        if (!strcmp((*known)->name, kind->name) && can_pool(*known, kind))
            return *known;
    return profile_add_kind(profile, &profile->kinds, kind->name);
}

struct error *translate_kind(struct translation *translation, const struct kind *kind,
                             struct kind **pooled, id_list *positions) {
    struct profile *to = translation->to;
    if (!(*pooled = find_or_add_pool(to, kind)))
        return profile_check(to);
    pool_traits(*pooled, kind);
    TRY(pool_columns(to, *pooled, kind, positions));
    VEC_EACH (contribution, &kind->contributions) {
        struct contribution copy = with_columns_moved(*contribution, positions);
        copy.source += translation->first_source;
        copy.kind_name = profile_keep_name(to, copy.kind_name);
        TRY_ALLOC(kind_add_contribution(*pooled, copy));
    }
    return profile_check(to);
}

/* ---- Taking the events of another kind of the same profile ---- */

/* Gives the batch a text field, unless it has values for that field already. */
static void fill_text(struct batch *batch, int column, string_id text) {
    if (column >= 0 && !batch->columns[column].width && !batch->columns[column].base)
        batch->columns[column].base = text;
}

static int find_text_field(const struct kind *kind, const char *name) {
    return kind_find_column_like(kind, &(struct column_spec)FIELD(name, UNIT_TEXT));
}

/* `chosen`, if not NULL, has for each source the one kind whose events are wanted. */
static struct error *take_events(struct profile *profile, struct kind *target,
                                 const struct kind *kind, const id_list *positions,
                                 const struct kind *const *chosen) {
    int event_column = find_text_field(target, EVENT_FIELD);
    int core_type_column = find_text_field(target, CORE_TYPE_FIELD);
    string_id event = profile_string(profile, text_of(kind->name));
    string_id core_type = profile_string(profile, event_name_parse(kind->name).core_type);
    pool_traits(target, kind);
    VEC_EACH (contribution, &kind->contributions)
        if (!chosen || chosen[contribution->source] == kind)
            TRY_ALLOC(kind_add_contribution(target, with_columns_moved(*contribution, positions)));
    VEC_EACH (original, &kind->batches) {
        if (chosen && chosen[original->source] != kind)
            continue;
        struct batch batch = *original;
        TRY_ALLOC(batch_move_columns(&profile->arena, &batch, target, positions));
        fill_text(&batch, event_column, event);
        fill_text(&batch, core_type_column, core_type);
        TRY_ALLOC(vec_push(&target->batches, batch));
    }
    return profile_check(profile);
}

/* ---- Joining ---- */

static bool share_a_source(const struct kind *a, const struct kind *b) {
    VEC_EACH (contribution, &a->contributions)
        if (kind_find_contribution(b, contribution->source))
            return true;
    return false;
}

/* Whether the two count one event, and cannot both have counted the same work. */
static bool are_disjoint_parts(const struct kind *a, const struct kind *b) {
    struct event_name first = event_name_parse(a->name), second = event_name_parse(b->name);
    if (!text_equal(first.event, second.event) || !can_pool(a, b))
        return false;
    bool are_core_types = first.core_type.size && second.core_type.size &&
                          !text_equal(first.core_type, second.core_type) &&
                          !strcmp(first.scope, second.scope);
    return are_core_types || !share_a_source(a, b);
}

static bool fits_group(const kind_list *group, const struct kind *kind) {
    VEC_EACH (member, group)
        if (!are_disjoint_parts(*member, kind))
            return false;
    return true;
}

/* The event, with its scope if all members have the same. */
static const char *name_group(struct profile *profile, const kind_list *group) {
    struct event_name first = event_name_parse(group->items[0]->name);
    VEC_EACH (member, group)
        if (strcmp(event_name_parse((*member)->name).scope, first.scope) != 0)
            first.scope[0] = '\0';
    const char *name =
        profile_chars(profile, profile_format(profile, "%.*s%s%s", TEXT_ARGS(first.event),
                                              first.scope[0] ? ":" : "", first.scope));
    VEC_EACH (other, &profile->kinds)
        if (*other != group->items[0] && (*other)->name == name)
            return group->items[0]->name;
    return name;
}

static struct error *fill_joined(struct profile *profile, struct kind *joined,
                                 const kind_list *group) {
    AUTO(vec_free) id_list positions = {0};
    VEC_EACH (member, group) {
        TRY(pool_columns(profile, joined, *member, &positions));
        profile_column(profile, joined, (struct column_spec)FIELD(EVENT_FIELD, UNIT_TEXT));
        if (event_name_parse((*member)->name).core_type.size)
            profile_column(profile, joined, (struct column_spec)FIELD(CORE_TYPE_FIELD, UNIT_TEXT));
        TRY(take_events(profile, joined, *member, &positions, NULL));
    }
    return kind_check_sums(joined);
}

/* The joined kind takes the place of the first member. The others have left the profile's list. */
static struct error *join_group(struct profile *profile, const kind_list *group) {
    struct kind joined = {.name = name_group(profile, group)};
    struct error *error = fill_joined(profile, &joined, group);
    VEC_EACH (member, group)
        kind_free(*member);
    *group->items[0] = joined;
    return error;
}

struct error *profile_join_kinds(struct profile *profile) {
    kind_list *kinds = &profile->kinds;
    AUTO(vec_free) kind_list group = {0};
    TRY_ALLOC(vec_reserve(&group, kinds->count));
    for (size_t first = 0; first < kinds->count; first++) {
        group.items[0] = kinds->items[first];
        group.count = 1;
        size_t kept = first + 1;
        for (size_t i = first + 1; i < kinds->count; i++) {
            if (fits_group(&group, kinds->items[i]))
                group.items[group.count++] = kinds->items[i];
            else
                kinds->items[kept++] = kinds->items[i];
        }
        kinds->count = kept;
        if (group.count > 1)
            TRY(join_group(profile, &group));
    }
    return NULL;
}

/* ---- Combining ---- */

static bool is_chosen(const struct profile *profile, const struct kind *const *chosen,
                      const struct kind *kind) {
    for (size_t source = 0; source < profile->sources.count; source++)
        if (chosen[source] == kind)
            return true;
    return false;
}

bool all_have_metric(const struct profile *profile, const struct kind *const *chosen,
                     const struct kind *owner, const struct column_spec *metric) {
    for (uint32_t source = 0; source < profile->sources.count; source++)
        if (chosen[source] && !source_has_metric(chosen[source], source, owner, metric))
            return false;
    return true;
}

/* A time is the start of an interval in one kind and a single moment in another, so it cannot be
 * kept when they are combined. */
static bool suits_all(const kind_list *members, const struct column_spec *field) {
    VEC_EACH (member, members) {
        bool differs_in_time = (*member)->intervals != members->items[0]->intervals;
        if (has_clashing_column(*member, field) || (differs_in_time && field->unit == UNIT_NS))
            return false;
    }
    return true;
}

static void add_shared_columns(struct profile *profile, struct kind *combined,
                               const kind_list *members, const struct kind *const *chosen) {
    VEC_EACH (member, members)
        VEC_EACH (spec, &(*member)->columns) {
            bool is_shared = spec->is_metric ? all_have_metric(profile, chosen, *member, spec)
                                             : suits_all(members, spec);
            int known = kind_find_column_like(combined, spec);
            if (known >= 0)
                column_pool_accrual(&combined->columns.items[known], spec);
            if (!is_shared || known >= 0)
                continue;
            struct column_spec copy = *spec;
            if (members->count > 1 && spec->is_metric && spec->alias &&
                !strcmp(spec->name, PERIOD)) {
                copy.name = spec->alias;
                copy.alias = spec->name;
            }
            profile_column(profile, combined, copy);
        }
    if (members->count > 1 && kind_find_column(combined, EVENT_FIELD) < 0)
        profile_column(profile, combined, (struct column_spec)FIELD(EVENT_FIELD, UNIT_TEXT));
}

static const char *name_combination(struct profile *profile, const kind_list *members) {
    const char *name = members->items[0]->name;
    VEC_EACH (member, members)
        if (!is_same_event((*member)->name, members->items[0]->name))
            name = profile_chars(profile, profile_format(profile, "%s+%s", name, (*member)->name));
    return name;
}

static struct error *fill_combined(struct profile *profile, struct kind *combined,
                                   const kind_list *members, const struct kind *const *chosen) {
    AUTO(vec_free) id_list positions = {0};
    add_shared_columns(profile, combined, members, chosen);
    VEC_EACH (member, members) {
        if (has_arcs(*member) != has_arcs(members->items[0]))
            return error_of_kind(
                ERROR_UNLIKE_INPUTS,
                "some inputs have stacks and others only caller-callee arcs, so they "
                "cannot be taken together");
        positions.count = 0;
        VEC_EACH (spec, &(*member)->columns)
            TRY_ALLOC(vec_push(&positions, (uint32_t)kind_find_column_like(combined, spec)));
        TRY(take_events(profile, combined, *member, &positions, chosen));
    }
    return kind_check_sums(combined);
}

struct error *profile_combine_kinds(struct profile *profile, const struct kind *const *chosen,
                                    const struct kind **result) {
    size_t size = profile->sources.count * sizeof(struct kind *);
    VEC_EACH (known, &profile->combined_kinds)
        if ((*known)->chosen && !memcmp((*known)->chosen, chosen, size)) {
            *result = *known;
            return NULL;
        }
    AUTO(vec_free) kind_list members = {0};
    VEC_EACH (kind, &profile->kinds)
        if (is_chosen(profile, chosen, *kind))
            TRY_ALLOC(vec_push(&members, *kind));
    struct kind *combined =
        profile_add_kind(profile, &profile->combined_kinds, name_combination(profile, &members));
    if (!combined)
        return profile_check(profile);
    TRY(fill_combined(profile, combined, &members, chosen));
    void *copy = arena_alloc(&profile->arena, size);
    TRY_ALLOC(copy);
    combined->chosen = memcpy(copy, chosen, size);
    *result = combined;
    return NULL;
}
