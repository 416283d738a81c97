/* Kinds of events and their columns. */
#include "profsh/profile.h"

static int find_column(const struct kind *kind, const char *name, bool metrics_only) {
    for (size_t i = 0; !metrics_only && i < kind->columns.count; i++) /* a field comes first */
        if (!kind->columns.items[i].is_metric && !strcmp(kind->columns.items[i].name, name))
            return (int)i;
    int aliased = -1;
    for (int i = (int)kind->columns.count - 1; i >= 0; i--) {
        const struct column_spec *spec = &kind->columns.items[i];
        if (metrics_only && !spec->is_metric)
            continue;
        if (!strcmp(spec->name, name))
            return i;
        if (spec->alias && !strcmp(spec->alias, name))
            aliased = i;
    }
    return aliased;
}

int kind_find_column(const struct kind *kind, const char *name) {
    return find_column(kind, name, false);
}

int kind_find_metric(const struct kind *kind, const char *name) {
    return find_column(kind, name, true);
}

int kind_find_column_like(const struct kind *kind, const struct column_spec *wanted) {
    VEC_EACH (spec, &kind->columns)
        if (!wanted->is_metric && !spec->is_metric && spec->unit == wanted->unit &&
            !strcmp(spec->name, wanted->name))
            return (int)(spec - kind->columns.items);
    int column = wanted->is_metric ? kind_find_metric(kind, wanted->name) : -1;
    if (column < 0 && wanted->is_metric && wanted->alias)
        column = kind_find_metric(kind, wanted->alias);
    return column >= 0 && kind->columns.items[column].unit == wanted->unit ? column : -1;
}

uint64_t kind_event_count(const struct kind *kind) {
    if (kind_is_abridged(kind))
        return kind->recorded_events;
    uint64_t count = 0;
    VEC_EACH (batch, &kind->batches)
        count += batch->count;
    return count;
}

struct column batch_column(const struct kind *kind, const struct batch *batch, size_t index) {
    if (index < batch->column_count)
        return batch->columns[index];
    const struct column_spec *spec = &kind->columns.items[index];
    return (struct column){.base = spec->is_metric || spec->unit == UNIT_TEXT ? 0 : VALUE_NIL};
}

bool batch_move_columns(struct arena *arena, struct batch *batch, const struct kind *target,
                        const id_list *positions) {
    struct column *columns = arena_alloc(arena, target->columns.count * sizeof *columns);
    if (!columns)
        return false;
    for (size_t i = 0; i < target->columns.count; i++)
        columns[i] = batch_column(target, &(struct batch){0}, i);
    for (size_t i = 0; i < batch->column_count; i++)
        if (positions->items[i] != NO_COLUMN)
            columns[positions->items[i]] = batch->columns[i];
    batch->columns = columns;
    batch->column_count = target->columns.count;
    return true;
}

const char *profile_keep_name(struct profile *profile, const char *name) {
    return name ? profile_chars(profile, profile_string(profile, text_of(name))) : NULL;
}

int profile_column(struct profile *profile, struct kind *kind, struct column_spec spec) {
    spec.name = profile_keep_name(profile, spec.name);
    spec.alias = profile_keep_name(profile, spec.alias);
    VEC_EACH (known, &kind->columns) {
        if (known->name != spec.name || known->is_metric != spec.is_metric)
            continue;
        if (known->unit == spec.unit) {
            column_pool_accrual(known, &spec);
            return (int)(known - kind->columns.items);
        }
        profile_fail(profile, error_new("'%s' comes both as %s and as %s, which cannot be pooled",
                                        spec.name, unit_name(known->unit), unit_name(spec.unit)));
        return -1;
    }
    if (kind->columns.count == COLUMN_LIMIT)
        profile_fail(profile, error_new("events are past the limit of %d fields", COLUMN_LIMIT));
    else if (!vec_push(&kind->columns, spec))
        profile_fail(profile, error_no_memory());
    else
        return (int)kind->columns.count - 1;
    return -1;
}

struct kind *profile_add_kind(struct profile *profile, kind_list *list, const char *name) {
    struct kind *kind = arena_alloc(&profile->arena, sizeof *kind);
    if (!kind || !vec_push(list, kind)) {
        profile_fail(profile, error_no_memory());
        return NULL;
    }
    *kind = (struct kind){.name = profile_keep_name(profile, name)};
    return kind;
}

void kind_free(struct kind *kind) {
    vec_free(&kind->columns);
    vec_free(&kind->batches);
    vec_free(&kind->contributions);
}

static struct kind *find_or_add_kind(struct profile *profile, const char *name) {
    name = profile_keep_name(profile, name);
    VEC_EACH (known, &profile->kinds)
        if ((*known)->name == name)
            return *known;
    return profile_add_kind(profile, &profile->kinds, name);
}

struct kind *profile_kind(struct profile *profile, const char *name,
                          const struct column_spec *columns, size_t column_count) {
    struct kind *kind = find_or_add_kind(profile, name);
    for (size_t i = 0; kind && i < column_count; i++)
        if (profile_column(profile, kind, columns[i]) < 0)
            return NULL;
    return profile->failure ? NULL : kind;
}
