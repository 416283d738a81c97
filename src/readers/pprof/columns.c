/* Sample types become metrics, and labels become fields. */
#include "pprof.h"

#include <ctype.h>

#define SECOND INT64_C(1000000000)

/* As in pprof, case and a plural's "s" do not matter, and a kilobyte is 1,024 bytes. */
struct scaled_unit pprof_find_unit(struct text name, enum unit otherwise) {
    static const struct {
        const char *spellings;
        struct scaled_unit scaled;
    } units[] = {
        {"count", {UNIT_COUNT, 1}},
        {"pointer", {UNIT_ADDRESS, 1}},
        {"nanosecond ns", {UNIT_NS, 1}},
        {"microsecond us µs μs", {UNIT_NS, 1000}},
        {"millisecond ms", {UNIT_NS, 1000000}},
        {"second sec s", {UNIT_NS, SECOND}},
        {"minute min", {UNIT_NS, 60 * SECOND}},
        {"hour hr", {UNIT_NS, 3600 * SECOND}},
        {"day", {UNIT_NS, 86400 * SECOND}},
        {"byte b", {UNIT_BYTES, 1}},
        {"kilobyte kbyte kb kib", {UNIT_BYTES, INT64_C(1) << 10}},
        {"megabyte mbyte mb mib", {UNIT_BYTES, INT64_C(1) << 20}},
        {"gigabyte gbyte gb gib", {UNIT_BYTES, INT64_C(1) << 30}},
        {"terabyte tbyte tb tib", {UNIT_BYTES, INT64_C(1) << 40}},
        {"petabyte pbyte pb pib", {UNIT_BYTES, INT64_C(1) << 50}},
    };
    char letters[sizeof "microseconds"];
    struct text lower = {letters, MIN(name.size, sizeof letters)};
    for (size_t i = 0; i < lower.size; i++)
        letters[i] = isascii(name.data[i]) ? (char)tolower(name.data[i]) : name.data[i];
    struct text singular = {letters, lower.size - (lower.size > 2 && text_ends(lower, TEXT("s")))};
    for (size_t i = 0; i < COUNT_OF(units); i++)
        for (struct text rest = text_of(units[i].spellings), word; (word = text_word(&rest)).size;)
            if (text_equal(word, lower) || text_equal(word, singular))
                return units[i].scaled;
    return (struct scaled_unit){otherwise, 1};
}

/* Go's names, what they answer to here, and the kind that they are events of. */
static const struct known_type {
    const char *name, *alias, *kind;
} known_types[] = {
    {"alloc_space", "alloc_bytes", "heap"},
    {"alloc_objects", "alloc_count", "heap"},
    {"inuse_space", "live_bytes", "heap"},
    {"inuse_objects", "live_count", "heap"},
    {"alloc_bytes", NULL, "heap"},
    {"live_bytes", NULL, "heap"},
    {"delay", "wait", "sync"},
    {"cpu", NULL, "clock"},
    {"wall", NULL, "clock"},
    {"samples", NULL, "clock"},
};

static const struct known_type *find_known_type(const char *name) {
    for (size_t i = 0; i < COUNT_OF(known_types); i++)
        if (!strcmp(known_types[i].name, name))
            return &known_types[i];
    return NULL;
}

struct sample_type {
    const char *name;
    struct scaled_unit unit;
};

static struct error *read_type(struct pprof *pprof, const struct pprof_message *message,
                               struct sample_type *type) {
    struct profile *profile = pprof->reading->profile;
    uint64_t fields[3];
    struct text name, unit;
    pprof->offset = message->offset;
    if (!proto_integers(message->bytes, fields, COUNT_OF(fields)))
        return pprof_error(pprof, "a sample type is malformed");
    TRY(pprof_string(pprof, fields[1], &name));
    TRY(pprof_string(pprof, fields[2], &unit));
    type->name = profile_chars(profile, profile_string(profile, name.size ? name : TEXT("value")));
    type->unit = pprof_find_unit(unit, UNIT_COUNT);
    if (type->unit.unit == UNIT_ADDRESS) /* only a label can be one */
        type->unit.unit = UNIT_COUNT;
    return NULL;
}

/* That of the best-known sample type, so that a heap profile pools with other formats' heaps. */
static struct error *choose_kind(struct pprof *pprof) {
    const struct known_type *best = NULL;
    VEC_EACH (message, &pprof->messages[PPROF_SAMPLE_TYPE]) {
        struct sample_type type;
        TRY(read_type(pprof, message, &type));
        const struct known_type *known = find_known_type(type.name);
        if (known && (!best || known < best))
            best = known;
    }
    const char *name = pprof->kind_name ? pprof->kind_name : best ? best->kind : "profile";
    pprof->kind = profile_kind(pprof->reading->profile, name, NULL, 0);
    return profile_check(pprof->reading->profile);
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
        const struct known_type *known = find_known_type(type.name);
        struct column_spec spec = {type.name, type.unit.unit, true, known ? known->alias : NULL};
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

/* Whether queries would misread a label that has this name. */
static bool needs_prefix(const struct pprof *pprof, const char *name, enum unit unit) {
    static const char *const numbers[] = {"tid", "pid", "core", "section", NULL};
    static const char *const others[] = {"time", "duration", "freed", "input", "stack", "", NULL};
    return is_one_of(name, others) || (is_one_of(name, numbers) && unit == UNIT_TEXT) ||
           kind_find_metric(pprof->kind, name) >= 0;
}

static struct error *add_field(struct pprof *pprof, struct pprof_label *label) {
    struct profile *profile = pprof->reading->profile;
    struct text key, unit_name;
    TRY(pprof_string(pprof, label->key, &key));
    TRY(pprof_string(pprof, label->unit, &unit_name));
    struct column_spec spec = {.name = profile_chars(profile, profile_string(profile, key))};
    bool is_size = !strcmp(spec.name, "bytes"); /* Go gives it no unit */
    bool is_text =
        label->has_text || is_one_of(spec.name, (const char *[]){"thread", "process", 0});
    bool implies_bytes =
        is_size ||
        (!label->unit && is_one_of(spec.name, (const char *[]){"request", "alignment", 0}));
    struct scaled_unit unit = pprof_find_unit(unit_name, implies_bytes ? UNIT_BYTES : UNIT_NUMBER);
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
