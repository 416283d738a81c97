/* perf.data.
 *
 * Its records are not in time order, and a sample means nothing without the mappings and names of
 * its moment. So it is read in three steps:
 *  1. a scan finds where the records are, unpacks compressed ones, and keeps the few that are not
 *     samples (the workers do most of that: see survey.h);
 *  2. those are replayed in time order, into the history of every thread and process;
 *  3. the workers read the samples, and look each up in that history at its time. */
#ifndef PROFSH_READERS_PERF_H
#define PROFSH_READERS_PERF_H

#include "activity.h"
#include "kinds.h"
#include "profsh/readers.h"

/* ---- Records ---- */

#define RECORD_HEADER_SIZE 8

enum record_type {
    RECORD_MMAP = 1,
    RECORD_LOST = 2,
    RECORD_COMM = 3,
    RECORD_EXIT = 4,
    RECORD_FORK = 7,
    RECORD_SAMPLE = 9,
    RECORD_MMAP2 = 10,
    RECORD_LOST_SAMPLES = 13,
    RECORD_SWITCH = 14,
    RECORD_SWITCH_CPU_WIDE = 15,
    RECORD_KSYMBOL = 17,
    RECORD_DEFERRED_CHAIN = 22,
    RECORD_ATTR = 64,
    RECORD_TRACING_DATA = 66,
    RECORD_BUILD_ID = 67,
    RECORD_AUXTRACE = 71,
    RECORD_EVENT_UPDATE = 78,
    RECORD_FEATURE = 80,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED2 = 83,
    /* simpleperf's own records have types in this range, and 32-bit sizes. */
    RECORD_FIRST_SIMPLEPERF = 32768,
    RECORD_LAST_SIMPLEPERF = 32768 + 63,
};

enum feature {
    FEATURE_TRACING_DATA = 1,
    FEATURE_BUILD_IDS = 2,
    FEATURE_HOST = 3,
    FEATURE_KERNEL = 4,
    FEATURE_VERSION = 5,
    FEATURE_ARCHITECTURE = 6,
    FEATURE_CPU = 8,
    FEATURE_COMMAND = 11,
    FEATURE_EVENT_NAMES = 12,
    FEATURE_FOLDER = 24,
    FEATURE_CPU_ABILITIES = 28,
    FEATURE_CLOCK = 29,
    FEATURE_FIRST_SIMPLEPERF = 128,
};

/* Where an address lies: the low bits of a record's `misc`. Other values are of guests. */
enum cpu_mode { MODE_UNKNOWN, MODE_KERNEL, MODE_USER, MODE_HYPERVISOR, MODE_MASK = 7 };

struct record {
    uint32_t type;
    uint16_t misc;
    struct cursor body;
};

/* Takes the next record. If no whole record is next, returns false and does not move the window. */
static inline bool perf_next_record(struct window *window, bool big_endian, struct record *record) {
    if (!window_need(window, RECORD_HEADER_SIZE))
        return false;
    uint32_t type = (uint32_t)load_uint(window->at, 4, big_endian);
    uint16_t misc = (uint16_t)load_uint(window->at + 4, 2, big_endian);
    size_t size = load_uint(window->at + 6, 2, big_endian);
    if (UNLIKELY(type >= RECORD_FIRST_SIMPLEPERF && type <= RECORD_LAST_SIMPLEPERF))
        size |= (size_t)misc << 16;
    if (size < RECORD_HEADER_SIZE || size > WINDOW_LIMIT || !window_need(window, size))
        return false;
    *record = (struct record){
        type, misc,
        cursor_over(window->at + RECORD_HEADER_SIZE, size - RECORD_HEADER_SIZE, big_endian)};
    window->at += size;
    return true;
}

/* Takes the next of the records that a feature holds. Returns false if no whole one is next. */
static inline bool perf_take_record(struct cursor *bytes, struct record *record) {
    record->type = cursor_u32(bytes);
    record->misc = cursor_u16(bytes);
    uint64_t size = (uint64_t)cursor_u16(bytes) - RECORD_HEADER_SIZE;
    const uint8_t *body = cursor_take(bytes, size);
    if (!body)
        return false;
    record->body = cursor_over(body, size, bytes->big_endian);
    return true;
}

/* ---- Events ---- */

enum sample_field {
    SAMPLE_IP = 1 << 0,
    SAMPLE_TID = 1 << 1,
    SAMPLE_TIME = 1 << 2,
    SAMPLE_ADDRESS = 1 << 3,
    SAMPLE_READ = 1 << 4,
    SAMPLE_CHAIN = 1 << 5,
    SAMPLE_ID = 1 << 6,
    SAMPLE_CPU = 1 << 7,
    SAMPLE_PERIOD = 1 << 8,
    SAMPLE_STREAM_ID = 1 << 9,
    SAMPLE_RAW = 1 << 10,
    SAMPLE_BRANCHES = 1 << 11,
    SAMPLE_REGISTERS = 1 << 12,
    SAMPLE_STACK = 1 << 13,
    SAMPLE_IDENTIFIER = 1 << 16,
};

enum { READ_TIMES = 3, READ_ID = 1 << 2, READ_GROUP = 1 << 3, READ_LOST = 1 << 4 };
enum { BRANCH_CALL_STACK = 1 << 11, BRANCH_HAS_INDEX = 1 << 17, BRANCH_HAS_COUNTERS = 1 << 19 };
enum event_type { EVENT_HARDWARE, EVENT_SOFTWARE, EVENT_TRACEPOINT };

/* One of a tracepoint's own fields, in a sample's raw data. */
struct tracepoint_field {
    struct column_spec column;
    uint32_t offset, size;
    bool is_signed;
    enum { FIELD_IN_PLACE, FIELD_POINTS_ABSOLUTE, FIELD_POINTS_RELATIVE } placement;
};

/* Where an integer lies in a sample's raw data. The size is 1, 4 or 8, or 0 if there is none. */
struct raw_integer {
    uint32_t offset, size;
};

#define STATE_BITS 16

/* How to read a step from the samples of a tracepoint that has a role. */
struct step_format {
    enum step_role role;
    struct text call;           /* if the tracepoint is named after one */
    struct raw_integer subject; /* the thread that leaves or is woken, or the call's number */
    struct raw_integer value;   /* the state of the thread that leaves, or the call's result */
    struct raw_integer next, flags, arguments[SYSCALL_ARGUMENTS];
    struct tracepoint_field name; /* of the thread that leaves */
    char state_letters[STATE_BITS];
    uint32_t lettered_bits; /* of the state: those that have a letter */
};

/* Where the fields of fixed size lie in a sample's body, and where the others begin. */
struct sample_layout {
    size_t ip, pid, time, address, id, cpu, period, lists;
};

/* The size of the first version, which does not state it. */
#define SMALLEST_ATTRIBUTE 64

/* What was sampled: a perf_event_attr. */
struct event {
    struct text name; /* NUL-terminated and unique once the events are finished */
    uint32_t type;
    uint64_t config, period; /* or the frequency */
    uint64_t sample_type, read_format, branch_type, register_mask;
    struct sample_layout layout;
    unsigned deepest_chain;
    bool is_inherited, has_frequency, is_off_cpu;
    bool excludes_user, excludes_kernel;
    bool tags_records; /* records other than samples end with a time and an id too */
    VEC(struct tracepoint_field) fields;
    bool may_show_addresses; /* see perf_find_kernel_addresses */
    struct step_format steps;
};

/* ---- The recording ---- */

/* A run of whole records. Positions count through all inputs. */
struct chunk {
    const struct input *input;
    uint64_t start, end, position;
};

/* A record that changes a thread or a process. */
struct change {
    struct record record; /* its body is in the arena */
    int64_t position, time;
};

struct recorded_build {
    struct text path, id; /* in the arena; the id in hex */
};

struct recording;
struct mapped_code;
struct history;

/* What another profiler does differently when it writes this container. Such a profiler unwinds
 * its stacks while recording, gives the addresses of calls instead of return addresses, and
 * supplies its own symbols. */
struct dialect {
    /* Takes the features from FEATURE_FIRST_SIMPLEPERF on. */
    struct error *(*read_feature)(struct recording *recording, uint64_t number,
                                  struct cursor bytes);
    /* Is offered each record but samples, and sets `is_taken` if the scan is to leave it alone. */
    struct error *(*read_record)(struct recording *recording, struct record record, bool *is_taken);
    /* Sets the image and the offset of the code's mapping. */
    struct error *(*find_image)(struct recording *recording, struct history *history,
                                struct mapped_code *code);
};

struct recording {
    struct reading *reading;
    const struct dialect *dialect; /* NULL for perf's own files */
    struct arena arena;
    bool big_endian;
    bool has_more_files; /* made with --threads */
    struct text host, release, architecture;
    uint64_t most_branches;  /* that the processor records; 0 if the file does not say */
    uint64_t feature_offset; /* of the feature that is being read, for messages */
    struct cursor tracing_data;
    VEC(struct event) events;
    struct int_map event_by_id; /* holds 1 + the index */
    VEC(struct recorded_build) builds;
    struct id_index build_index;

    VEC(struct input *) inputs; /* further files, and unpacked records */
    VEC(struct chunk) chunks;
    uint64_t size; /* of all chunks */
    VEC(struct change) changes;
    VEC(struct cursor) deferred_chains; /* in the arena */
    struct int_map deferred_by_key;     /* holds 1 + the index */
    uint64_t lost_records, lost_samples;
    bool has_hardware_trace;
    bool has_steps; /* an event has a role */
    struct clock_reading clock;
    bool is_timed; /* if not, positions stand in for times */
};

/* perf.c */
void perf_recording_free(struct recording *recording);

/* header.c: reads the file's header, events and features, and says where its records are. */
MUST_USE struct error *perf_read_header(struct recording *recording, const struct input *input,
                                        struct chunk *records);

/* features.c */
MUST_USE struct error *perf_read_feature(struct recording *recording, uint64_t number,
                                         struct cursor bytes);
MUST_USE struct error *perf_add_build(struct recording *recording, struct record record);
/* Empty if the recording has none for the path. */
struct text perf_find_build_id(const struct recording *recording, struct text path);
/* These two functions return NUL-terminated text in the arena. Its data is NULL if memory runs
 * out. */
struct text perf_keep(struct recording *recording, struct text text);
struct text perf_keep_as_hex(struct recording *recording, struct text bytes);

/* events.c */
MUST_USE struct error *perf_add_event(struct recording *recording, struct cursor attribute,
                                      struct cursor ids);
/* The name that the event's type and config imply, for the caller to free. */
char *perf_generic_name(const struct event *event);
/* Names the events that lack a name, and checks that their samples can be told apart. */
MUST_USE struct error *perf_finish_events(struct recording *recording);
/* NULL if there is no such id. */
static inline struct event *perf_event_with_id(const struct recording *recording, uint64_t id) {
    uint64_t number = int_map_get(&recording->event_by_id, id);
    if (!number && (!id || recording->events.count == 1))
        return recording->events.count ? recording->events.items : NULL;
    return number ? &recording->events.items[number - 1] : NULL;
}
/* The event of a sample's body, or NULL. */
static inline const struct event *perf_sample_event(const struct recording *recording,
                                                    const struct cursor *body) {
    if (recording->events.count == 1)
        return recording->events.items;
    size_t offset = recording->events.items[0].layout.id; /* perf makes it the same for all */
    uint64_t id =
        cursor_left(body) >= offset + 8 ? load_uint(body->at + offset, 8, body->big_endian) : 0;
    return perf_event_with_id(recording, id);
}
/* The time that a record other than a sample ends with; 0 for those that perf made up. */
int64_t perf_record_time(const struct recording *recording, struct cursor body);
/* Likewise the id of its thread. */
int32_t perf_record_tid(const struct recording *recording, struct cursor body);
static inline bool perf_is_clock(const struct event *event) {
    return event->type == EVENT_SOFTWARE && event->config <= 1;
}
static inline bool perf_is_dummy(const struct event *event) {
    return event->type == EVENT_SOFTWARE && event->config == 9;
}

/* tracepoints.c: gives tracepoints their fields, and a name if they lack one. */
MUST_USE struct error *perf_describe_tracepoints(struct recording *recording);
/* After the samples are read: an unsigned field that reaches 2^63 holds addresses. */
void perf_find_kernel_addresses(const struct recording *recording);
/* Whether the sample has such a value. */
bool perf_shows_kernel_address(const struct event *event, const struct cursor *raw);
/* The ids of recent short strings. Most are the names of a few threads. */
#define RECENT_STRINGS 256
struct recent_string {
    uint64_t first, second; /* its bytes, and zeros after them */
    string_id id;
};
struct recent_strings {
    struct profile *profile;
    struct recent_string slots[RECENT_STRINGS];
};
/* The raw data must lie in a window, whose padding this reads. */
string_id perf_tracepoint_text(const struct tracepoint_field *field, const struct cursor *raw,
                               struct recent_strings *recent);
/* Sets a value for each of the event's own fields. */
void perf_tracepoint_values(const struct event *event, const struct cursor *raw,
                            struct recent_strings *recent, int64_t *values);

/* step_formats.c: called for each field of a tracepoint that has a role, in order, and for its
 * "print fmt". */
void perf_note_step_field(struct step_format *format, struct text name,
                          struct tracepoint_field field);
void perf_read_state_letters(struct step_format *format, struct text print_format);
/* Takes the roles away from tracepoints whose samples cannot be paired. */
void perf_check_roles(struct recording *recording);

/* scan.c. `label` goes before any warning, to name a file within a folder. */
MUST_USE struct error *perf_scan(struct recording *recording, struct chunk records,
                                 const char *label);

/* ---- Samples ---- */

/* Fields that the event lacks are zero or empty. */
struct sample {
    const struct event *event;
    enum cpu_mode mode;
    uint64_t ip, address, period;
    int32_t pid, tid;
    uint32_t cpu;
    int64_t time;
    int64_t moment; /* for looking in the history: the time, or else the position */
    uint64_t register_abi;
    struct cursor counters, chain, raw, branches, registers, stack;
};

#define BRANCH_SIZE 24

/* decode.c */
struct sample_layout perf_sample_layout(uint64_t sample_type);
/* `sample` holds zeros or an earlier sample, so that the fields which both lack need no clearing.
 * Returns false if the record is shorter than its fields. */
bool perf_decode_sample(const struct event *event, const struct record *record,
                        struct sample *sample);
/* Takes the next counter from a sample's `counters`. */
void perf_next_counter(const struct event *event, struct cursor *counters, uint64_t *value,
                       uint64_t *id);

/* registers.c. The state's machine is EM_NONE if it is not one that can be unwound. */
void perf_load_registers(const struct recording *recording, const struct sample *sample,
                         struct thread_state *state);

#endif
