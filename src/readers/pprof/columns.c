/* Sample types become metrics, and labels become fields. */
#include "pprof.h"

struct sample_type {
    const char *name;
    struct scaled_unit unit;
};

static struct error *read_type(struct pprof *pprof, const struct pprof_message *message,
                               struct sample_type *type) {
    struct profile *profile = pprof->reading->profile;
    uint64_t fields[TYPE_FIELDS];
    struct text name, unit;
    pprof->offset = message->offset;
    if (!proto_integers(pprof_content(message), fields, COUNT_OF(fields)))
        return pprof_error(pprof, "a sample type is malformed");
    TRY(pprof_string(pprof, fields[TYPE_NAME], &name));
    TRY(pprof_string(pprof, fields[TYPE_UNIT], &unit));
    type->name = profile_chars(profile, profile_string(profile, name.size ? name : TEXT("value")));
    type->unit = unit_from_name(unit, UNIT_COUNT);
    if (type->unit.unit == UNIT_ADDRESS) /* only a label can be one */
        type->unit.unit = UNIT_COUNT;
    return NULL;
}

/* The kind is named after the most telling sample type, so that a heap profile can be merged with
 * the heaps of other formats. */
static struct error *choose_kind(struct pprof *pprof) {
    const struct metric_name *best = NULL;
    VEC_EACH (message, &pprof->messages[PPROF_SAMPLE_TYPE]) {
        struct sample_type type;
        TRY(read_type(pprof, message, &type));
        const struct metric_name *known = find_metric_name(type.name);
        if (known && (!best || known < best))
            best = known;
    }
    const char *name = pprof->kind_name;
    if (!name)
        name = best ? best->kind : "profile";
    pprof->kind = profile_kind(pprof->reading->profile, name, NULL, 0);
    TRY(profile_check(pprof->reading->profile));
    /* An export and a heap profile always add up their events. Other files may list each. */
    pprof->kind->aggregated = pprof->kind_name || !strcmp(name, "heap");
    return NULL;
}

static struct error *add_metrics(struct pprof *pprof) {
    struct profile *profile = pprof->reading->profile;
    struct kind *kind = pprof->kind;
    struct text wanted;
    TRY(pprof_string(pprof, pprof->numbers[PPROF_DEFAULT_TYPE], &wanted));
    bool has_default = false;
    VEC_EACH (message, &pprof->messages[PPROF_SAMPLE_TYPE]) {
        struct sample_type type;
        TRY(read_type(pprof, message, &type));
        const struct metric_name *known = find_metric_name(type.name);
        struct column_spec spec = METRIC(type.name, type.unit.unit);
        spec.alias = known ? known->alias : NULL;
        for (int taken; (taken = kind_find_column(kind, spec.name)) >= 0 &&
                        kind->columns.items[taken].name == spec.name && !profile->failure;)
            spec.name = profile_chars(
                profile, profile_format(profile, "%s_%zu", spec.name, kind->columns.count + 1));
        if (profile_column(profile, kind, spec) < 0 || profile->failure)
            return profile_check(profile);
        TRY_ALLOC(vec_push(&pprof->value_scales, type.unit.scale));
        if (!has_default)
            kind->default_metric = spec.name;
        has_default |= text_equal(wanted, text_of(spec.name));
    }
    return NULL;
}

static bool is_one_of(const char *name, const char *const *names) {
    for (; *names; names++)
        if (!strcmp(name, *names))
            return true;
    return false;
}

/* Whether queries would misread a label that has this name. A label may supply a standard field
 * such as `tid`, but not a time, whose origin is not known. */
static bool needs_prefix(const struct pprof *pprof, const char *name, enum unit unit) {
    if (!name[0] || kind_find_metric(pprof->kind, name) >= 0)
        return true;
    if (!is_reserved_field(text_of(name)))
        return false;
    const struct standard_column *standard = find_standard_column(text_of(name));
    return !standard || standard->spec.unit == UNIT_NS ||
           (standard->spec.unit == UNIT_NUMBER && unit == UNIT_TEXT);
}

static struct error *add_field(struct pprof *pprof, struct pprof_label *label) {
    struct profile *profile = pprof->reading->profile;
    struct text key, unit_name;
    TRY(pprof_string(pprof, label->key, &key));
    TRY(pprof_string(pprof, label->unit, &unit_name));
    struct column_spec spec = {.name = profile_chars(profile, profile_string(profile, key))};
    bool is_size = !strcmp(spec.name, "bytes"); /* Go gives it no unit */
    const struct standard_column *standard = find_standard_column(key);
    bool is_text = label->has_text || (standard && standard->spec.unit == UNIT_TEXT);
    bool implies_bytes =
        is_size ||
        (!label->unit && is_one_of(spec.name, (const char *[]){"request", "alignment", 0}));
    struct scaled_unit unit = unit_from_name(unit_name, implies_bytes ? UNIT_BYTES : UNIT_NUMBER);
    spec.unit = is_text ? UNIT_TEXT : unit.unit;
    spec.alias = is_size ? "size" : NULL;
    bool is_no_section =
        !strcmp(spec.name, "section") && (label->largest >= ID_LIMIT || unit.scale != 1);
    if (is_no_section || needs_prefix(pprof, spec.name, spec.unit))
        spec.name = profile_chars(profile, profile_format(profile, "label_%s", spec.name));
    label->scale = unit.scale;
    label->column = profile_column(profile, pprof->kind, spec);
    return profile_check(profile);
}

struct error *pprof_make_columns(struct pprof *pprof) {
    TRY(choose_kind(pprof));
    TRY(add_metrics(pprof));
    pprof->offset = pprof->bounds[0];
    VEC_EACH (label, &pprof->labels)
        TRY(add_field(pprof, label));
    return NULL;
}
