/* Records which events and columns each input supplied to a kind. */
#include "profsh/event_names.h"
#include "profsh/profile.h"

/* The position of the first contribution whose source is not below `source`. */
static size_t lower_bound(const struct kind *kind, uint32_t source) {
    size_t low = 0, high = kind->contributions.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (kind->contributions.items[middle].source < source)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct contribution *kind_find_contribution(const struct kind *kind, uint32_t source) {
    size_t position = lower_bound(kind, source);
    if (position == kind->contributions.count ||
        kind->contributions.items[position].source != source)
        return NULL;
    return &kind->contributions.items[position];
}

static void column_set_unite(struct column_set *set, const struct column_set *other) {
    for (size_t i = 0; i < COUNT_OF(set->words); i++)
        set->words[i] |= other->words[i];
}

bool kind_add_contribution(struct kind *kind, struct contribution added) {
    if (!vec_reserve(&kind->contributions, kind->contributions.count + 1))
        return false;
    kind->recorded_events += added.events;
    column_set_unite(&kind->nonzero, &added.nonzero);
    size_t position = lower_bound(kind, added.source), later = kind->contributions.count - position;
    struct contribution *place = &kind->contributions.items[position];
    if (later && place->source == added.source) { /* another core type of the same processor */
        place->events += added.events;
        place->rank = MIN(place->rank, added.rank);
        place->kind_name = kind->name;
        column_set_unite(&place->columns, &added.columns);
        column_set_unite(&place->nonzero, &added.nonzero);
        return true;
    }
    memmove(place + 1, place, later * sizeof *place);
    *place = added;
    kind->contributions.count++;
    return true;
}

uint32_t kind_default_metric(const struct kind *kind, const struct column_set *nonzero) {
    int stated = kind->default_metric ? kind_find_metric(kind, kind->default_metric) : -1;
    if (stated >= 0 && column_set_has(nonzero, (size_t)stated))
        return (uint32_t)stated;
    uint32_t first = NO_COLUMN;
    for (uint32_t i = 0; i < kind->columns.count; i++) {
        if (!kind->columns.items[i].is_metric)
            continue;
        if (column_set_has(nonzero, i))
            return i;
        first = MIN(first, i);
    }
    return stated >= 0 ? (uint32_t)stated : first;
}

static bool is_nonzero(struct column column, size_t count) {
    for (size_t row = 0; row < (column.width ? count : 1); row++)
        if (column_get(&column, row))
            return true;
    return false;
}

struct error *kind_record_contributions(struct kind *kind, uint32_t rank, size_t source_count) {
    if (kind->contributions.count)
        return NULL;
    struct contribution whole = {.kind_name = kind->name, .rank = rank, .snapshot = kind->snapshot};
    for (size_t i = 0; i < kind->columns.count; i++) {
        column_set_add(&whole.columns, i);
        VEC_EACH (batch, &kind->batches)
            if (kind->columns.items[i].is_metric &&
                is_nonzero(batch_column(kind, batch, i), batch->count)) {
                column_set_add(&whole.nonzero, i);
                break;
            }
    }
    whole.default_metric = kind_default_metric(kind, &whole.nonzero);
    for (; whole.source < source_count; whole.source++)
        TRY_ALLOC(kind_add_contribution(kind, whole));
    VEC_EACH (batch, &kind->batches) {
        kind->contributions.items[batch->source].events += batch->count;
        kind->recorded_events += batch->count;
    }
    if (kind->events_not_loaded) { /* only a single input has any */
        kind->contributions.items[0].events += kind->events_not_loaded;
        kind->recorded_events += kind->events_not_loaded;
    }
    return NULL;
}

bool source_has_metric(const struct kind *kind, uint32_t source, const struct kind *owner,
                       const struct column_spec *metric) {
    const struct contribution *contribution = kind_find_contribution(kind, source);
    int column = kind_find_column_like(kind, metric);
    if (!contribution || column < 0 || !column_set_has(&contribution->columns, (size_t)column))
        return false;
    /* A period counts its own event, unless an alias says that it is a time of a known sort. */
    const struct column_spec *own = &kind->columns.items[column];
    if (kind == owner || strcmp(own->name, PERIOD) != 0 || strcmp(metric->name, PERIOD) != 0)
        return true;
    return (own->alias && metric->alias && !strcmp(own->alias, metric->alias)) ||
           is_same_event(kind->name, owner->name);
}
