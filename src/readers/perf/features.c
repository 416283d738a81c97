/* Features: what perf says about the machine, the events and the files that were sampled. */
#include "perf.h"

#include <stdio.h>

#define BUILD_ID_ROOM 24
#define USUAL_BUILD_ID_SIZE 20
#define MISC_HAS_BUILD_ID_SIZE 0x8000

struct text perf_keep(struct recording *recording, struct text text) {
    return (struct text){arena_copy(&recording->arena, text), text.size};
}

struct text perf_keep_as_hex(struct recording *recording, struct text bytes) {
    char hex[2 * BUILD_ID_ROOM + 1] = "";
    for (size_t i = 0; i < MIN(bytes.size, BUILD_ID_ROOM); i++)
        snprintf(hex + 2 * i, 3, "%02x", (uint8_t)bytes.data[i]);
    return perf_keep(recording, text_of(hex));
}

static struct recorded_build *find_build(const struct recording *recording, struct text path) {
    struct probe probe = id_index_probe(&recording->build_index, hash_bytes(path.data, path.size));
    for (uint32_t number; (number = probe_next(&probe));)
        if (text_equal(recording->builds.items[number - 1].path, path))
            return &recording->builds.items[number - 1];
    return NULL;
}

struct text perf_find_build_id(const struct recording *recording, struct text path) {
    const struct recorded_build *build = find_build(recording, path);
    return build ? build->id : TEXT("");
}

struct error *perf_add_build(struct recording *recording, struct record record) {
    cursor_u32(&record.body);
    struct text id = cursor_text(&record.body, BUILD_ID_ROOM), path = cursor_string(&record.body);
    if (record.body.overrun || (record.misc & MODE_MASK) > MODE_USER)
        return NULL;
    uint8_t stated_size = (uint8_t)id.data[USUAL_BUILD_ID_SIZE];
    id.size = record.misc & MISC_HAS_BUILD_ID_SIZE ? MIN(stated_size, USUAL_BUILD_ID_SIZE)
                                                   : USUAL_BUILD_ID_SIZE;
    /* perf lists the kernel under the path of its vmlinux, if it found one. */
    if ((record.misc & MODE_MASK) == MODE_KERNEL &&
        text_starts(text_base_name(path), TEXT("vmlinux")))
        path = TEXT("[kernel.kallsyms]");
    if (find_build(recording, path))
        return NULL;
    struct recorded_build build = {perf_keep(recording, path), perf_keep_as_hex(recording, id)};
    TRY_ALLOC(build.path.data && build.id.data && vec_push(&recording->builds, build));
    TRY_ALLOC(id_index_add(&recording->build_index, hash_bytes(path.data, path.size),
                           (uint32_t)recording->builds.count));
    return NULL;
}

static struct error *read_builds(struct recording *recording, struct cursor bytes) {
    for (struct record record; perf_take_record(&bytes, &record);)
        TRY(perf_add_build(recording, record));
    return NULL;
}

static struct text take_string(struct cursor *bytes) {
    struct text padded = cursor_text(bytes, cursor_u32(bytes));
    padded.size = MIN(padded.size, NAME_LIMIT / 4);
    return text_split(&padded, '\0');
}

static struct error *read_event_names(struct recording *recording, struct cursor bytes) {
    uint32_t count = cursor_u32(&bytes), attribute_size = cursor_u32(&bytes);
    for (uint32_t i = 0; i < count; i++) {
        cursor_take(&bytes, attribute_size);
        uint64_t id_count = cursor_u32(&bytes);
        struct text name = take_string(&bytes);
        const uint8_t *ids = cursor_take(&bytes, 8 * id_count);
        if (bytes.overrun)
            break;
        struct event *event =
            id_count ? perf_event_with_id(recording, load_uint(ids, 8, bytes.big_endian)) : NULL;
        if (!event && i < recording->events.count)
            event = &recording->events.items[i];
        if (event)
            TRY_ALLOC((event->name = perf_keep(recording, name)).data);
    }
    return NULL;
}

static struct error *add_fact(struct recording *recording, const char *name, struct text value) {
    if (value.size)
        profile_fact(recording->reading->profile, name, "%.*s", TEXT_ARGS(value));
    return NULL;
}

static struct error *keep_fact(struct recording *recording, const char *name, struct cursor bytes,
                               struct text *kept) {
    TRY_ALLOC((*kept = perf_keep(recording, take_string(&bytes))).data);
    return add_fact(recording, name, *kept);
}

static struct error *read_command(struct recording *recording, struct cursor bytes) {
    AUTO(buffer_free) struct buffer command = {0};
    for (uint32_t left = cursor_u32(&bytes); left && cursor_left(&bytes); left--) {
        struct text word = take_string(&bytes);
        if (command.size < NAME_LIMIT / 4)
            buffer_format(&command, "%s%.*s", command.size ? " " : "", TEXT_ARGS(word));
    }
    TRY_ALLOC(!command.failed);
    return add_fact(recording, "command", buffer_text(&command));
}

static void read_cpu_abilities(struct recording *recording, struct cursor bytes) {
    for (uint32_t left = cursor_u32(&bytes); left && cursor_left(&bytes); left--) {
        struct text name = take_string(&bytes), value = take_string(&bytes);
        uint64_t count;
        if (text_equal(name, TEXT("branches")) && text_to_u64(value, 10, &count))
            recording->most_branches = count;
    }
}

/* With -k, perf reads the samples' clock and the wall clock at one moment. */
static void read_clock(struct recording *recording, struct cursor bytes) {
    uint32_t version = cursor_u32(&bytes);
    cursor_u32(&bytes); /* which clock it is */
    uint64_t date = cursor_u64(&bytes), time = cursor_u64(&bytes);
    if (version == 1 && !bytes.overrun)
        recording->clock = (struct clock_reading){(int64_t)time, (int64_t)date};
}

static struct error *keep_tracing_data(struct recording *recording, struct cursor bytes) {
    struct text copy = perf_keep(recording, cursor_text(&bytes, cursor_left(&bytes)));
    TRY_ALLOC(copy.data);
    recording->tracing_data = cursor_over(copy.data, copy.size, bytes.big_endian);
    return NULL;
}

struct error *perf_read_feature(struct recording *recording, uint64_t number, struct cursor bytes) {
    if (number >= FEATURE_FIRST_SIMPLEPERF && recording->dialect)
        return recording->dialect->read_feature(recording, number, bytes);
    if (number >= FEATURE_FIRST_SIMPLEPERF)
        return error_new("it is a simpleperf recording; give --input-format simpleperf");
    switch (number) {
    case FEATURE_TRACING_DATA:
        return keep_tracing_data(recording, bytes);
    case FEATURE_BUILD_IDS:
        return read_builds(recording, bytes);
    case FEATURE_HOST:
        return keep_fact(recording, "host", bytes, &recording->host);
    case FEATURE_KERNEL:
        return keep_fact(recording, "kernel", bytes, &recording->release);
    case FEATURE_VERSION:
        return add_fact(recording, "perf", take_string(&bytes));
    case FEATURE_ARCHITECTURE:
        return keep_fact(recording, "architecture", bytes, &recording->architecture);
    case FEATURE_CPU:
        return add_fact(recording, "processor", take_string(&bytes));
    case FEATURE_COMMAND:
        return read_command(recording, bytes);
    case FEATURE_EVENT_NAMES:
        return read_event_names(recording, bytes);
    case FEATURE_CPU_ABILITIES:
        read_cpu_abilities(recording, bytes);
        return NULL;
    case FEATURE_CLOCK:
        read_clock(recording, bytes);
        return NULL;
    case FEATURE_FOLDER:
        recording->has_more_files = true;
        return NULL;
    default:
        return NULL;
    }
}
