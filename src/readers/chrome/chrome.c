/* Trace events, as Chrome, Node.js, clang, PyTorch, uftrace, CMake and Bazel write them. Slices,
 * async spans and instants go to the span builder, and V8's samples to samples.c. */
#include "chrome.h"
#include "profsh/finishing.h"
#include "profsh/thread_names.h"

#include <inttypes.h>

struct thread_ids {
    struct trace_id pid, tid;
};

struct trace {
    struct profile *profile;
    struct spans spans;
    VEC(struct thread_ids) threads; /* numbered as in `spans` */
    uint32_t last_thread;
    /* These hold 1 + a number in `spans`, by a hash of the ids or of the label's strings. */
    struct int_map thread_numbers, label_numbers;
    struct int_map process_names;
    /* By tid alone, for uftrace: it names a thread as if that were a process's main thread. */
    struct thread_names main_thread_names;
    profile_pieces pieces;
    int64_t origin;
    struct tally untimed, backwards;
    uint64_t event_count;
};

static void trace_free(struct trace *trace) {
    spans_free(&trace->spans);
    vec_free(&trace->threads);
    int_map_free(&trace->thread_numbers);
    int_map_free(&trace->label_numbers);
    int_map_free(&trace->process_names);
    thread_names_free(&trace->main_thread_names);
    vec_free(&trace->pieces);
}

/* ---- Threads and labels ---- */

static uint64_t hash_id(struct trace_id id) {
    return hash_pair((uint64_t)id.number, id.name);
}

static bool is_same_id(struct trace_id a, struct trace_id b) {
    return a.number == b.number && a.name == b.name;
}

/* Sets `last_thread` to the event's thread. */
static struct error *find_thread(struct trace *trace, const struct trace_event *event) {
    if (trace->threads.count) {
        const struct thread_ids *last = &trace->threads.items[trace->last_thread];
        if (is_same_id(last->tid, event->tid) && is_same_id(last->pid, event->pid))
            return NULL;
    }
    uint64_t key = hash_pair(hash_id(event->pid), hash_id(event->tid));
    uint64_t number = int_map_get(&trace->thread_numbers, key);
    if (!number) {
        TRY(spans_add_thread(&trace->spans,
                             (struct span_owner){event->tid.number, event->pid.number,
                                                 event->tid.name, event->pid.name}));
        number = trace->spans.threads.count;
        TRY_ALLOC(vec_push(&trace->threads, (struct thread_ids){event->pid, event->tid}) &&
                  int_map_put(&trace->thread_numbers, key, number));
    }
    trace->last_thread = (uint32_t)number - 1;
    return NULL;
}

static struct error *find_label(struct trace *trace, const struct trace_event *event,
                                uint32_t *label) {
    uint64_t key = hash_pair((uint64_t)event->name << 32 | event->category, event->detail);
    uint64_t number = int_map_get(&trace->label_numbers, key);
    if (!number) {
        struct text name =
            event->name ? profile_text(trace->profile, event->name) : TEXT("(unnamed)");
        TRY(spans_add_label(&trace->spans,
                            (struct span_label){profile_named_frame(trace->profile, name),
                                                event->category, event->detail}));
        number = trace->spans.labels.count;
        TRY_ALLOC(int_map_put(&trace->label_numbers, key, number));
    }
    *label = (uint32_t)number - 1;
    return NULL;
}

static bool is_named(const struct trace *trace, const struct trace_event *event, struct text name) {
    return text_equal(profile_text(trace->profile, event->name), name);
}

static struct error *add_metadata(struct trace *trace, const struct trace_event *event) {
    if (!event->given_name)
        return NULL;
    if (is_named(trace, event, TEXT("process_name")))
        TRY_ALLOC(int_map_put(&trace->process_names, hash_id(event->pid), event->given_name));
    if (!is_named(trace, event, TEXT("thread_name")))
        return NULL;
    TRY(find_thread(trace, event));
    trace->spans.threads.items[trace->last_thread].owner.thread = event->given_name;
    if (event->tid.number == VALUE_NIL || !is_same_id(event->pid, event->tid))
        return NULL;
    return thread_names_set(&trace->main_thread_names, event->tid.number, THREAD_ANY_TIME,
                            profile_text(trace->profile, event->given_name));
}

/* Names the threads. One whose id is not a number gets a number above those of the others. */
static void describe_threads(struct trace *trace) {
    int64_t highest = 0;
    VEC_EACH (ids, &trace->threads)
        highest = MAX(highest, ids->tid.number);
    for (size_t i = 0; i < trace->threads.count; i++) {
        struct span_owner *owner = &trace->spans.threads.items[i].owner;
        uint64_t process = int_map_get(&trace->process_names, hash_id(trace->threads.items[i].pid));
        if (process)
            owner->process = (string_id)process;
        if (owner->tid == VALUE_NIL)
            owner->tid = ++highest;
        else if (!owner->thread)
            owner->thread =
                profile_string(trace->profile, thread_name_at(&trace->main_thread_names, owner->tid,
                                                              THREAD_ANY_TIME));
    }
}

/* ---- Events ---- */

static struct error *add_slice(struct trace *trace, const struct trace_event *event) {
    int64_t end = event->time;
    if (event->duration == VALUE_NIL || event->duration == -1000) { /* Chrome's "not yet" is -1 */
        end = SPAN_UNFINISHED;
    } else if (event->duration < 0 || !json_add(&end, event->duration)) {
        tally_add(&trace->backwards, event->offset);
        return NULL;
    }
    uint32_t label;
    TRY(find_label(trace, event, &label));
    spans_add_slice(&trace->spans, trace->last_thread, event->time, end, label);
    return NULL;
}

static struct error *add_begin(struct trace *trace, const struct trace_event *event) {
    uint32_t label;
    TRY(find_label(trace, event, &label));
    spans_begin(&trace->spans, trace->last_thread, event->time, label);
    return NULL;
}

static struct error *add_end(struct trace *trace, const struct trace_event *event) {
    spans_end(&trace->spans, trace->last_thread, event->time);
    return NULL;
}

static uint64_t scoped_id(const struct trace_event *event) {
    return hash_pair(event->id, event->has_global_id ? 0 : hash_id(event->pid));
}

static struct error *add_piece(struct trace *trace, const struct trace_event *event) {
    bool is_whole = is_named(trace, event, TEXT("CpuProfile"));
    bool is_first = is_whole || is_named(trace, event, TEXT("Profile"));
    struct profile_piece piece = {event->time, scoped_id(event) + is_whole, event->data,
                                  trace->last_thread, is_first};
    if (is_first || is_named(trace, event, TEXT("ProfileChunk")))
        TRY_ALLOC(vec_push(&trace->pieces, piece));
    return NULL;
}

static struct error *add_marker(struct trace *trace, const struct trace_event *event) {
    if (event->data.end && is_named(trace, event, TEXT("CpuProfile")))
        return add_piece(trace, event);
    struct span_marker marker = {
        .time = event->time,
        .key = hash_pair(scoped_id(event), (uint64_t)event->name << 32 | event->category),
        .thread = trace->last_thread};
    if (event->phase == 'b' || event->phase == 'S')
        marker.part = MARKER_BEGIN;
    else if (event->phase == 'e' || event->phase == 'F')
        marker.part = MARKER_END;
    TRY(find_label(trace, event, &marker.label));
    spans_add_marker(&trace->spans, marker);
    return NULL;
}

typedef struct error *event_adder(struct trace *trace, const struct trace_event *event);
static event_adder *const adders[UINT8_MAX + 1] = {
    ['X'] = add_slice,  ['B'] = add_begin,  ['E'] = add_end,    ['P'] = add_piece,
    ['b'] = add_marker, ['e'] = add_marker, ['S'] = add_marker, ['F'] = add_marker,
    ['i'] = add_marker, ['I'] = add_marker, ['n'] = add_marker, ['R'] = add_marker,
};

static struct error *add_event(struct trace *trace, const struct trace_event *event) {
    trace->event_count++;
    if (event->phase == 'M')
        return add_metadata(trace, event);
    event_adder *add = adders[(uint8_t)event->phase];
    if (!add ||
        (event->is_sum && text_starts(profile_text(trace->profile, event->name), TEXT("Total "))))
        return NULL;
    if (event->time == VALUE_NIL) {
        tally_add(&trace->untimed, event->offset);
        return NULL;
    }
    /* Chrome gives the time 0 to marks of things that have not happened. */
    if (event->time || event->phase != 'R')
        trace->origin = MIN(trace->origin, event->time);
    TRY(find_thread(trace, event));
    return add(trace, event);
}

/* ---- The file ---- */

/* A list that is the whole file may lack its closing bracket, so that it can be appended to. */
static struct error *read_events(struct trace *trace, struct json *json, bool may_stay_open) {
    if (!json_enter_array(json))
        return NULL;
    while (!(may_stay_open && json_peek(json) == JSON_IS_END) && json_item(json)) {
        if (may_stay_open && json_peek(json) == JSON_IS_END)
            break;
        struct trace_event event;
        trace_event_read(json, trace->profile, &event);
        if (!json->failure)
            TRY(add_event(trace, &event));
    }
    return NULL;
}

static struct error *read_object(struct trace *trace, struct json *json) {
    bool has_events = false;
    JSON_MEMBERS (json, key) {
        if (JSON_KEY(key, "traceEvents")) {
            has_events = true;
            TRY(read_events(trace, json, false));
        } else if (JSON_KEY(key, "samples")) {
            struct json_range samples = json_skip(json);
            if (samples.end - samples.start > strlen("null"))
                profile_warn(trace->profile, "offset %" PRIu64 ": the list of samples is not read",
                             samples.start);
        } else {
            json_skip(json);
        }
    }
    if (!has_events)
        json_fail(json, "the object has no \"traceEvents\"");
    return NULL;
}

static struct error *read_file(struct trace *trace, const struct input *input) {
    AUTO(json_free) struct json json = json_over_all(input);
    TRY(json_peek(&json) == JSON_IS_ARRAY ? read_events(trace, &json, true)
                                          : read_object(trace, &json));
    bool is_unreadable = json.window.failure;
    struct error *error = json_finish(&json);
    if (!error || is_unreadable || error_is_fatal(error) || !trace->event_count)
        return error;
    profile_warn(trace->profile, "%s; the events before that were read", error->message);
    error_free(error);
    return NULL;
}

static void report_repairs(const struct trace *trace) {
    struct profile *profile = trace->profile;
    const struct spans *spans = &trace->spans;
    tally_warn_skipped(profile, trace->untimed, "offset", "an event has no time");
    tally_warn_skipped(profile, trace->backwards, "offset", "a slice has an impossible duration");
    if (spans->overhanging)
        profile_note(profile,
                     "slices that outlast the slice around them were cut at its end (%" PRIu64
                     " in all)",
                     spans->overhanging);
    if (spans->unfinished)
        profile_note(profile,
                     "slices that had not finished end at their thread's last one (%" PRIu64
                     " in all)",
                     spans->unfinished);
    if (spans->unopened)
        profile_note(profile, "ends of slices that have no begin were skipped (%" PRIu64 " in all)",
                     spans->unopened);
}

static struct error *read_chrome(struct reading *reading) {
    static const struct column_spec no_slices[] = {COLUMN_WALL, COLUMN_CALLS};
    struct profile *profile = reading->profile;
    AUTO(trace_free)
    struct trace trace = {
        .profile = profile, .spans.profile = profile, .origin = JSON_NUMBER_LIMIT};
    TRY(read_file(&trace, reading->input));
    describe_threads(&trace);
    TRY(write_profile_pieces(reading, &trace.pieces, &trace.spans, &trace.origin));
    TRY(spans_write_slices(&trace.spans, "intervals", (struct column_spec)COLUMN_WALL));
    TRY(spans_write_markers(&trace.spans));
    if (!profile->kinds.count)
        profile_kind(profile, "intervals", no_slices, COUNT_OF(no_slices));
    report_repairs(&trace);
    profile_drop_unused_fields(profile);
    return profile_count_time_from(profile, trace.origin);
}

const struct reader chrome_reader = {.name = "chrome", .read = read_chrome};
