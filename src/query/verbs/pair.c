/* pair: gives each event of one view the time until the next event of another that has the same
 * keys, and that event's fields.
 *
 * One pass merges both views in order of time, and records the partner of each event. A second
 * copies the events. Times count from the start of each input, so the input is always a key too. */
#include "copy.h"

#include "profsh/vocabulary.h"

#define KEY_LIMIT 16
#define END_PREFIX "end_"

struct side {
    struct view *view;
    const struct kind *kind;
    struct event_cursor *cursor;
    struct translation *translation; /* into the new profile, so that texts can be compared */
    struct field time, keys[KEY_LIMIT];
    bool has_event;
};

/* A field of the partner, and its column in the new kind. */
struct taken_field {
    struct field field;
    int column;
};

struct pairing {
    struct copier copier;
    struct translation second_translation;
    struct side first, second;
    const char *const *key_names;
    size_t key_count;
    /* By the position of a first event. While it waits: 1 + the position of the one that waited
     * before it under the same keys. Afterwards: 1 + that of its partner. 0 for none. */
    uint64_t *links;
    struct int_map waiting; /* 1 + the position of the latest, by the hash of its keys */
    VEC(struct taken_field) taken;
};

static void pairing_free(struct pairing *pairing) {
    event_cursor_free(&pairing->first.cursor);
    event_cursor_free(&pairing->second.cursor);
    copier_free(&pairing->copier);
    translation_free(&pairing->second_translation);
    free(pairing->links);
    int_map_free(&pairing->waiting);
    vec_free(&pairing->taken);
}

static struct error *open_side(const struct pairing *pairing, struct side *side) {
    struct measure measure;
    TRY(view_measure(side->view, &measure));
    side->kind = measure.kind;
    TRY(event_cursor_open(side->view, EVENTS_BY_TIME, &side->cursor));
    TRY(event_cursor_field(side->cursor, "time", &side->time));
    for (size_t i = 0; i < pairing->key_count; i++)
        TRY(event_cursor_field(side->cursor, pairing->key_names[i], &side->keys[i]));
    side->has_event = event_cursor_next(side->cursor);
    return NULL;
}

static struct error *check_sides(const struct pairing *pairing) {
    const struct profile *first = pairing->first.view->profile;
    const struct profile *second = pairing->second.view->profile;
    bool have_same_inputs = first->sources.count == second->sources.count;
    for (size_t i = 0; have_same_inputs && i < first->sources.count; i++)
        have_same_inputs = text_equal(profile_text(first, first->sources.items[i].path),
                                      profile_text(second, second->sources.items[i].path));
    if (!have_same_inputs || first->is_difference || second->is_difference)
        return error_new("pair: both traces must be views of the same inputs, and no difference");
    for (size_t i = 0; i < pairing->key_count; i++)
        if ((pairing->first.keys[i].unit == UNIT_TEXT) !=
            (pairing->second.keys[i].unit == UNIT_TEXT))
            return error_new("pair: '%s' is text in one trace and a number in the other",
                             pairing->key_names[i]);
    return NULL;
}

static int64_t in_new_profile(const struct side *side, const struct field *field, int64_t value) {
    if (field->unit != UNIT_TEXT)
        return value;
    return value == VALUE_NIL ? 0 : translate_string(side->translation, (string_id)value);
}

/* Returns false if the current event lacks a time or a key. Such an event pairs with none. */
static bool hash_keys(const struct side *side, size_t key_count, uint64_t *hash) {
    const struct batch *batch =
        &side->kind->batches.items[event_cursor_position(side->cursor) / BATCH_SIZE];
    *hash = hash_int(batch->source);
    for (size_t i = 0; i < key_count; i++) {
        int64_t value = event_cursor_value(side->cursor, &side->keys[i]);
        if (value == VALUE_NIL)
            return false;
        *hash = hash_pair(*hash, (uint64_t)in_new_profile(side, &side->keys[i], value));
    }
    return event_cursor_value(side->cursor, &side->time) != VALUE_NIL;
}

/* At equal times a first event comes before a second one. But within one table the stored order
 * decides, and an event that is in both views does not pair with itself. */
static bool is_first_next(const struct pairing *pairing) {
    const struct side *first = &pairing->first, *second = &pairing->second;
    if (!first->has_event || !second->has_event)
        return first->has_event;
    int64_t start = event_cursor_value(first->cursor, &first->time);
    int64_t end = event_cursor_value(second->cursor, &second->time);
    if (start != end || first->kind != second->kind)
        return start <= end;
    return event_cursor_position(first->cursor) < event_cursor_position(second->cursor);
}

/* Gives `partner` to each event in a list of waiting ones. */
static void settle(uint64_t *links, uint64_t latest, uint64_t partner) {
    while (latest) {
        uint64_t earlier = links[latest - 1];
        links[latest - 1] = partner;
        latest = earlier;
    }
}

static struct error *find_partners(struct pairing *pairing) {
    size_t positions = pairing->first.kind->batches.count * BATCH_SIZE;
    TRY_ALLOC(pairing->links = mem_zeroed(positions + 1, sizeof *pairing->links));
    for (size_t turn = 0; pairing->first.has_event || pairing->second.has_event; turn++) {
        if (turn % BATCH_SIZE == 0)
            TRY(context_poll(pairing->first.view->context));
        struct side *side = is_first_next(pairing) ? &pairing->first : &pairing->second;
        uint64_t hash, position = event_cursor_position(side->cursor);
        bool can_pair = hash_keys(side, pairing->key_count, &hash);
        if (can_pair && side == &pairing->first) {
            pairing->links[position] = int_map_get(&pairing->waiting, hash);
            TRY_ALLOC(int_map_put(&pairing->waiting, hash, position + 1));
        } else if (can_pair) {
            settle(pairing->links, int_map_take(&pairing->waiting, hash), position + 1);
        }
        side->has_event = event_cursor_next(side->cursor);
    }
    for (size_t i = 0; i < pairing->waiting.capacity; i++)
        settle(pairing->links, pairing->waiting.slots[i].value, 0);
    return NULL;
}

static bool is_key_or_time(const struct pairing *pairing, const char *name) {
    for (size_t i = 0; i < pairing->key_count; i++)
        if (!strcmp(pairing->key_names[i], name))
            return true;
    return !strcmp(name, "time");
}

static struct error *take_field(struct pairing *pairing, struct kind *target, const char *name) {
    struct profile *profile = pairing->copier.translation.to;
    struct taken_field taken;
    TRY(event_cursor_field(pairing->second.cursor, name, &taken.field));
    while (kind_find_column(target, name) >= 0 && !profile->failure)
        name = profile_chars(profile, profile_format(profile, END_PREFIX "%s", name));
    taken.column =
        profile_column(profile, target, (struct column_spec)FIELD(name, taken.field.unit));
    TRY_ALLOC(vec_push(&pairing->taken, taken));
    return profile_check(profile);
}

static struct error *make_kind(struct pairing *pairing, struct kind **result) {
    struct profile *profile = pairing->copier.translation.to;
    const struct kind *kind = pairing->first.kind;
    struct kind *target = *result =
        profile_kind(profile, kind->name, kind->columns.items, kind->columns.count);
    if (!target)
        return profile_check(profile);
    target->shape = kind->shape;
    target->default_metric = profile_keep_name(profile, kind->default_metric);
    /* The new duration is not the time in which the event's own values arose. */
    VEC_EACH (spec, &target->columns)
        spec->accrual = ACCRUES_AT_START;
    profile_column(profile, target, (struct column_spec)COLUMN_DURATION);
    for (const struct label *label = pairing->first.view->labels; label; label = label->earlier)
        profile_column(profile, target, (struct column_spec)FIELD(label->name, UNIT_TEXT));
    VEC_EACH (spec, &pairing->second.kind->columns)
        if (!spec->is_metric && !is_key_or_time(pairing, spec->name))
            TRY(take_field(pairing, target, spec->name));
    for (const struct label *label = pairing->second.view->labels; label; label = label->earlier)
        if (!is_key_or_time(pairing, label->name))
            TRY(take_field(pairing, target, label->name));
    return profile_check(profile);
}

static void fill_from_partners(struct pairing *pairing, struct transfer *transfer,
                               const struct kind *target) {
    const struct side *second = &pairing->second;
    const struct scan *scan = transfer->scan;
    const uint64_t *links = pairing->links + (scan->next_batch - 1) * BATCH_SIZE;
    const int64_t *times = transfer->values[KIND_COLUMN(target, COLUMN_TIME)];
    int64_t *durations = transfer->values[KIND_COLUMN(target, COLUMN_DURATION)];
    for (size_t row = 0; row < scan->batch->count; row++) {
        uint64_t partner = links[row];
        if (!partner || __builtin_sub_overflow(
                            event_cursor_value_at(second->cursor, partner - 1, &second->time),
                            times[row], &durations[row]))
            durations[row] = VALUE_NIL;
        VEC_EACH (taken, &pairing->taken) {
            int64_t value = partner
                                ? event_cursor_value_at(second->cursor, partner - 1, &taken->field)
                                : VALUE_NIL;
            transfer->values[taken->column][row] = in_new_profile(second, &taken->field, value);
        }
    }
}

static struct error *copy_events(struct pairing *pairing) {
    AUTO(transfer_free)
    struct transfer transfer = {.copier = &pairing->copier, .keeps_fields_whole = true};
    struct kind *target;
    TRY(make_kind(pairing, &target));
    TRY(scan_open(pairing->first.view, pairing->first.kind, 0, &transfer.scan));
    TRY(transfer_connect(&transfer, target));
    while (scan_next(transfer.scan)) {
        transfer_read(&transfer);
        fill_from_partners(pairing, &transfer, target);
        transfer_write(&transfer, NULL);
    }
    return scan_finish(transfer.scan);
}

struct error *view_pair(struct view *first, struct view *second, const char *const *keys,
                        size_t key_count, struct view **result) {
    if (key_count > KEY_LIMIT)
        return error_of_kind(ERROR_TOO_LARGE, "pair is limited to %d keys", KEY_LIMIT);
    AUTO(profile_release) struct profile *profile = profile_create();
    TRY_ALLOC(profile);
    AUTO(pairing_free)
    struct pairing pairing = {
        .first.view = first, .second.view = second, .key_names = keys, .key_count = key_count};
    TRY(profile_load_single_events(first->context, first->profile));
    TRY(open_side(&pairing, &pairing.first));
    TRY(open_side(&pairing, &pairing.second));
    TRY(check_sides(&pairing));
    TRY(copier_init(&pairing.copier, first, profile));
    TRY(translation_init(&pairing.second_translation, profile, second->profile));
    pairing.first.translation = &pairing.copier.translation;
    pairing.second.translation = &pairing.second_translation;
    TRY(find_partners(&pairing));
    TRY(copy_events(&pairing));
    return view_of_copy(first, profile, result);
}
