/* The events of a recording: their attributes, their names, and which one a record belongs to. */
#include "kinds.h"
#include "perf.h"

#include <inttypes.h>

enum attribute_offset {
    AT_TYPE = 0,
    AT_CONFIG = 8,
    AT_PERIOD = 16,
    AT_SAMPLE_TYPE = 24,
    AT_READ_FORMAT = 32,
    AT_FLAGS = 40,
    AT_BRANCH_TYPE = 72,
    AT_REGISTER_MASK = 80,
    AT_DEEPEST_CHAIN = 108,
};
enum attribute_flag {
    FLAG_INHERIT = 1,
    FLAG_EXCLUDE_USER = 4,
    FLAG_EXCLUDE_KERNEL = 5,
    FLAG_FREQUENCY = 10,
    FLAG_SAMPLE_ID_ALL = 18,
};

/* The structure has grown over the years; a field that it lacks is 0. */
static uint64_t field_at(struct cursor attribute, enum attribute_offset offset, size_t size) {
    cursor_take(&attribute, offset);
    return cursor_uint(&attribute, size);
}

/* The flags are C bit fields, which big-endian machines fill from the top. */
static bool has_flag(struct cursor attribute, enum attribute_flag flag) {
    return field_at(attribute, AT_FLAGS, 8) >> (attribute.big_endian ? 63 - flag : flag) & 1;
}

struct error *perf_add_event(struct recording *recording, struct cursor attribute,
                             struct cursor ids) {
    if (recording->events.count == EVENT_LIMIT)
        return error_new("it is past the limit of %d events", EVENT_LIMIT);
    unsigned deepest_chain = (unsigned)field_at(attribute, AT_DEEPEST_CHAIN, 2);
    struct event event = {.type = (uint32_t)field_at(attribute, AT_TYPE, 4),
                          .config = field_at(attribute, AT_CONFIG, 8),
                          .period = field_at(attribute, AT_PERIOD, 8),
                          .sample_type = field_at(attribute, AT_SAMPLE_TYPE, 8),
                          .read_format = field_at(attribute, AT_READ_FORMAT, 8),
                          .branch_type = field_at(attribute, AT_BRANCH_TYPE, 8),
                          .register_mask = field_at(attribute, AT_REGISTER_MASK, 8),
                          .deepest_chain = deepest_chain ? deepest_chain : USUAL_DEEPEST_CHAIN,
                          .is_inherited = has_flag(attribute, FLAG_INHERIT),
                          .has_frequency = has_flag(attribute, FLAG_FREQUENCY),
                          .excludes_user = has_flag(attribute, FLAG_EXCLUDE_USER),
                          .excludes_kernel = has_flag(attribute, FLAG_EXCLUDE_KERNEL),
                          .tags_records = has_flag(attribute, FLAG_SAMPLE_ID_ALL)};
    event.layout = perf_sample_layout(event.sample_type);
    TRY_ALLOC(vec_push(&recording->events, event));
    while (cursor_left(&ids) >= 8)
        TRY_ALLOC(int_map_put(&recording->event_by_id, cursor_u64(&ids), recording->events.count));
    return NULL;
}

static size_t size_of_fields(const struct event *event, uint64_t fields) {
    return 8 * (size_t)__builtin_popcountll(event->sample_type & fields);
}

static uint64_t word_from_end(struct cursor body, size_t distance) {
    cursor_take(&body, cursor_left(&body) - distance);
    return cursor_u64(&body);
}

/* Positions `body` at one of the fields that a record ends with. Returns false if it has none. */
static bool seek_trailing_field(const struct recording *recording, struct cursor *body,
                                enum sample_field field) {
    const struct event *event = recording->events.items;
    if (event->sample_type & SAMPLE_IDENTIFIER)
        event = perf_event_with_id(recording, word_from_end(*body, 8));
    if (!event || !event->tags_records || !(event->sample_type & field))
        return false;
    size_t distance = size_of_fields(event, field | SAMPLE_TIME | SAMPLE_ID | SAMPLE_STREAM_ID |
                                                SAMPLE_CPU | SAMPLE_IDENTIFIER);
    return cursor_take(body, cursor_left(body) - distance);
}

int64_t perf_record_time(const struct recording *recording, struct cursor body) {
    if (!seek_trailing_field(recording, &body, SAMPLE_TIME))
        return 0;
    return (int64_t)(cursor_u64(&body) & INT64_MAX);
}

int32_t perf_record_tid(const struct recording *recording, struct cursor body) {
    if (!seek_trailing_field(recording, &body, SAMPLE_TID))
        return 0;
    cursor_u32(&body);
    return (int32_t)cursor_u32(&body);
}

char *perf_generic_name(const struct event *event) {
    static const char *const names[][10] = {
        [EVENT_HARDWARE] = {"cycles", "instructions", "cache-references", "cache-misses",
                            "branches", "branch-misses", "bus-cycles", "stalled-cycles-frontend",
                            "stalled-cycles-backend", "ref-cycles"},
        [EVENT_SOFTWARE] = {"cpu-clock", "task-clock", "page-faults", "context-switches",
                            "cpu-migrations", "minor-faults", "major-faults", "alignment-faults",
                            "emulation-faults", "dummy"},
    };
    uint32_t number = (uint32_t)event->config; /* the top half tells the cores of a hybrid CPU */
    if (event->type < COUNT_OF(names) && number < COUNT_OF(names[0]))
        return mem_format("%s", names[event->type][number]);
    return mem_format("event-%" PRIu32 "-0x%" PRIx64, event->type, event->config);
}

/* Some versions of perf give the events of a hybrid processor's core types one name. */
static string_id with_core_type(struct profile *profile, const struct event *event,
                                string_id name) {
    struct text modifiers = profile_text(profile, name);
    uint32_t pmu = (uint32_t)(event->config >> 32);
    if (event->type != EVENT_HARDWARE || !pmu || strchr(modifiers.data, '/'))
        return name;
    struct text plain = text_split(&modifiers, ':');
    return profile_format(profile, "cpu_%" PRIu32 "/%.*s/%.*s", pmu, TEXT_ARGS(plain),
                          TEXT_ARGS(modifiers));
}

/* Kinds of one name would be added together, so a repeated name gets the event's number. */
static struct error *settle_name(struct recording *recording, struct event *event,
                                 struct int_map *taken) {
    struct profile *profile = recording->reading->profile;
    AUTO_FREE char *generic = perf_generic_name(event);
    TRY_ALLOC(generic);
    string_id name = profile_string(profile, event->name.size ? event->name : text_of(generic));
    name = with_core_type(profile, event, name);
    while (name && int_map_get(taken, name))
        name = profile_format(profile, "%s#%td", profile_chars(profile, name),
                              event - recording->events.items + 1);
    TRY_ALLOC(int_map_put(taken, name, true));
    event->name = profile_text(profile, name);
    return NULL;
}

struct error *perf_finish_events(struct recording *recording) {
    if (!recording->events.count)
        return error_new("offset 0: the recording describes no event; was it cut short?");
    if (recording->events.count > 1 &&
        !(recording->events.items[0].sample_type & (SAMPLE_ID | SAMPLE_IDENTIFIER)))
        return error_new("offset 0: it has several events, but its samples do not say of which");
    TRY(perf_describe_tracepoints(recording));
    AUTO(int_map_free) struct int_map taken = {0};
    recording->is_timed = true;
    VEC_EACH (event, &recording->events) {
        TRY(settle_name(recording, event, &taken));
        event->is_off_cpu = text_equal(event->name, TEXT(OFF_CPU_EVENT));
        recording->is_timed &= event->tags_records && event->sample_type & SAMPLE_TIME;
    }
    perf_check_roles(recording);
    return NULL;
}
