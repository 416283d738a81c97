/* simpleperf's perf.data: its own features and records, around the steps of the perf reader. */
#include "../perf/kinds.h"
#include "profsh/finishing.h"
#include "simpleperf.h"

#include <inttypes.h>

enum {
    FEATURE_FILES = 128,
    FEATURE_META_INFO = 129,
    FEATURE_PROTOBUF_FILES = 132,
    FEATURE_INITIAL_MAPS = 134,
};
enum {
    RECORD_KERNEL_SYMBOLS = 32769,
    RECORD_SPLIT = 32772,
    RECORD_SPLIT_END = 32773,
    RECORD_EVENT_IDS = 32774,
    RECORD_LARGE_TRACING_DATA = 32777,
};
#define MISC_SWITCH_OUT 0x2000

struct phone_recording {
    struct recording recording; /* first, so that the dialect's functions can find the rest */
    struct phone_files files;
    struct text event_types; /* lines of "name,type,config" */
    bool traces_off_cpu;
    bool has_dates; /* its times are those of the wall clock */
    sighting_list switches_in;
    struct buffer split_record; /* the pieces so far */
};

static struct phone_recording *phone_of(struct recording *recording) {
    return (struct phone_recording *)recording;
}

static void phone_recording_free(struct phone_recording *phone) {
    simpleperf_files_free(&phone->files);
    vec_free(&phone->switches_in);
    buffer_free(&phone->split_record);
    perf_recording_free(&phone->recording);
}

/* ---- Features ---- */

static void read_meta_info(struct phone_recording *phone, struct cursor bytes) {
    static const char *const facts[][2] = {{"app_package_name", "app"},
                                           {"android_version", "android"},
                                           {"product_props", "device"},
                                           {"simpleperf_version", "simpleperf"}};
    while (cursor_left(&bytes)) {
        struct text key = cursor_string(&bytes), value = cursor_string(&bytes);
        if (bytes.overrun)
            return;
        if (text_equal(key, TEXT("event_type_info")))
            phone->event_types = value;
        if (text_equal(key, TEXT("trace_offcpu")))
            phone->traces_off_cpu = text_equal(value, TEXT("true"));
        if (text_equal(key, TEXT("clockid")))
            phone->has_dates = text_equal(value, TEXT("realtime"));
        for (size_t i = 0; i < COUNT_OF(facts); i++)
            if (value.size && text_equal(key, text_of(facts[i][0])))
                profile_fact(phone->recording.reading->profile, facts[i][1], "%.*s",
                             TEXT_ARGS(value));
    }
}

/* These records apply before all others, so they get negative positions. */
static struct error *read_initial_maps(struct recording *recording, struct cursor bytes) {
    for (struct record record; perf_take_record(&bytes, &record);) {
        struct change change = {record, -1 - (int64_t)cursor_left(&bytes), 0};
        if (record.type == RECORD_MMAP || record.type == RECORD_MMAP2 || record.type == RECORD_COMM)
            TRY_ALLOC(vec_push(&recording->changes, change));
    }
    return NULL;
}

static struct error *read_files(struct phone_recording *phone, struct cursor bytes,
                                bool is_protobuf) {
    bool is_damaged = false;
    TRY(simpleperf_read_files(&phone->files, bytes, is_protobuf, &is_damaged));
    if (is_damaged)
        profile_warn(phone->recording.reading->profile,
                     "offset %" PRIu64
                     ": the list of files and symbols is damaged; some functions lack their names",
                     phone->recording.feature_offset);
    return NULL;
}

static struct error *read_feature(struct recording *recording, uint64_t number,
                                  struct cursor bytes) {
    if (number != FEATURE_FILES && number != FEATURE_PROTOBUF_FILES &&
        number != FEATURE_META_INFO && number != FEATURE_INITIAL_MAPS)
        return NULL;
    struct text kept = perf_keep(recording, cursor_text(&bytes, cursor_left(&bytes)));
    TRY_ALLOC(kept.data);
    bytes = cursor_over(kept.data, kept.size, false);
    if (number == FEATURE_INITIAL_MAPS)
        return read_initial_maps(recording, bytes);
    if (number != FEATURE_META_INFO)
        return read_files(phone_of(recording), bytes, number == FEATURE_PROTOBUF_FILES);
    read_meta_info(phone_of(recording), bytes);
    return NULL;
}

/* ---- Records ---- */

/* Reads a record that holds a size and then that many bytes. Other records are ignored. */
static struct error *read_block(struct phone_recording *phone, uint32_t type, struct cursor body) {
    struct text block = cursor_text(&body, cursor_u32(&body));
    if (type == RECORD_TRACING_DATA || type == RECORD_LARGE_TRACING_DATA)
        return perf_read_feature(&phone->recording, FEATURE_TRACING_DATA,
                                 cursor_over(block.data, block.size, false));
    if (type != RECORD_KERNEL_SYMBOLS)
        return NULL;
    TRY_ALLOC((block = perf_keep(&phone->recording, block)).data);
    return simpleperf_read_kallsyms(&phone->files, block);
}

static struct error *read_joined_record(struct phone_recording *phone) {
    struct text joined = buffer_text(&phone->split_record);
    struct cursor bytes = cursor_over(joined.data, joined.size, false);
    uint32_t type = cursor_u32(&bytes);
    cursor_u32(&bytes);
    phone->split_record.size = 0;
    return read_block(phone, type, bytes);
}

static struct error *read_event_ids(struct recording *recording, struct cursor body) {
    for (uint64_t left = cursor_u64(&body); left && !body.overrun; left--) {
        uint64_t index = cursor_u64(&body), id = cursor_u64(&body);
        if (!body.overrun && index < recording->events.count)
            TRY_ALLOC(int_map_put(&recording->event_by_id, id, index + 1));
    }
    return NULL;
}

static struct error *read_switch(struct phone_recording *phone, struct record record) {
    if (record.misc & MISC_SWITCH_OUT || !phone->recording.events.count)
        return NULL;
    struct sighting sighting = {.time = perf_record_time(&phone->recording, record.body)};
    if (record.type == RECORD_SWITCH_CPU_WIDE)
        cursor_u64(&record.body); /* the thread that ran before */
    cursor_u32(&record.body);
    sighting.tid = (int32_t)cursor_u32(&record.body);
    if (!record.body.overrun)
        TRY_ALLOC(vec_push(&phone->switches_in, sighting));
    return NULL;
}

static struct error *read_record(struct recording *recording, struct record record,
                                 bool *is_taken) {
    struct phone_recording *phone = phone_of(recording);
    *is_taken = true;
    switch (record.type) {
    case RECORD_SWITCH:
    case RECORD_SWITCH_CPU_WIDE:
        return read_switch(phone, record);
    case RECORD_TRACING_DATA:
    case RECORD_LARGE_TRACING_DATA:
    case RECORD_KERNEL_SYMBOLS:
        return read_block(phone, record.type, record.body);
    case RECORD_SPLIT:
        buffer_add(&phone->split_record, cursor_text(&record.body, cursor_left(&record.body)));
        TRY_ALLOC(!phone->split_record.failed);
        return NULL;
    case RECORD_SPLIT_END:
        return read_joined_record(phone);
    case RECORD_EVENT_IDS:
        return read_event_ids(recording, record.body);
    default:
        *is_taken = false;
        return NULL;
    }
}

static struct error *find_image(struct recording *recording, struct history *history,
                                struct mapped_code *code) {
    return simpleperf_find_image(&phone_of(recording)->files, history->symbolizer, code);
}

/* ---- Events ---- */

/* Empty if the recording does not list the event. */
static struct text listed_name(struct text event_types, const struct event *event) {
    while (event_types.size) {
        struct text line = text_split(&event_types, '\n'), name = text_split(&line, ',');
        uint64_t type, config;
        if (text_to_u64(text_split(&line, ','), 10, &type) && text_to_u64(line, 10, &config) &&
            type == event->type && config == event->config)
            return name;
    }
    if (event->type == EVENT_HARDWARE && !event->config)
        return TEXT("cpu-cycles");
    return TEXT("");
}

static struct error *name_event(struct phone_recording *phone, struct event *event) {
    struct profile *profile = phone->recording.reading->profile;
    struct text name = listed_name(phone->event_types, event);
    if (!name.size && event->type == EVENT_TRACEPOINT)
        return NULL; /* the tracing data may name it */
    AUTO_FREE char *generic = perf_generic_name(event);
    TRY_ALLOC(generic);
    if (!name.size)
        name = text_of(generic);
    const char *modifier = "";
    if (event->excludes_kernel != event->excludes_user)
        modifier = event->excludes_kernel ? ":u" : ":k";
    event->name =
        profile_text(profile, profile_format(profile, "%.*s%s", TEXT_ARGS(name), modifier));
    return NULL;
}

static struct error *scan_recording(struct phone_recording *phone) {
    struct recording *recording = &phone->recording;
    struct chunk records;
    TRY(perf_read_header(recording, recording->reading->input, &records));
    TRY(perf_scan(recording, records, ""));
    VEC_EACH (event, &recording->events)
        TRY(name_event(phone, event));
    TRY(perf_finish_events(recording));
    /* The records are in order already, and the mappings that simpleperf makes up have no times. */
    recording->is_timed = false;
    perf_report_lost(recording->reading->profile, recording->lost_records);
    return NULL;
}

struct error *simpleperf_read_recording(struct reading *reading) {
    static const struct dialect dialect = {read_feature, read_record, find_image};
    struct profile *profile = reading->profile;
    AUTO(phone_recording_free)
    struct phone_recording phone = {.recording = {.reading = reading, .dialect = &dialect}};
    AUTO(perf_history_free) struct history history = {0};
    int64_t first_time;
    TRY(scan_recording(&phone));
    TRY(perf_replay(&phone.recording, &history));
    TRY(perf_read_samples(&phone.recording, &history, &first_time));
    perf_find_kernel_addresses(&phone.recording);
    TRY(symbolizer_name_frames(history.symbolizer, profile));
    TRY(simpleperf_tidy_java(reading, &phone.files));
    if (phone.traces_off_cpu)
        TRY(simpleperf_add_off_cpu(profile, &phone.switches_in));
    if (phone.has_dates && first_time != INT64_MAX)
        profile->sources.items[0].start_date = first_time;
    return profile_count_time_from(profile, first_time);
}
