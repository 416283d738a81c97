/* Collects events. Slices, async spans and instants go to the span builder. */
#include "chrome.h"
#include "profsh/thread_names.h"

/* Chrome gives a slice that is still open a duration of -1 µs. */
#define DURATION_NOT_KNOWN (-1000)

struct trace trace_begin(struct profile *profile) {
    return (struct trace){
        .profile = profile, .spans.profile = profile, .origin = JSON_NUMBER_LIMIT};
}

void trace_free(struct trace *trace) {
    spans_free(&trace->spans);
    vec_free(&trace->threads);
    int_map_free(&trace->thread_numbers);
    int_map_free(&trace->label_numbers);
    vec_free(&trace->names);
    vec_free(&trace->pieces);
    vec_free(&trace->samples);
}

/* ---- Threads and labels ---- */

/* Unlike a string's id, this is the same in every part of the file. */
static uint64_t hash_string(const struct trace *trace, string_id string) {
    struct text text = profile_text(trace->profile, string);
    return hash_bytes(text.data, text.size);
}

static uint64_t hash_id(const struct trace *trace, struct trace_id id) {
    return id.name ? hash_string(trace, id.name) : hash_int((uint64_t)id.number);
}

static bool is_same_id(struct trace_id a, struct trace_id b) {
    return a.number == b.number && a.name == b.name;
}

struct error *trace_find_thread(struct trace *trace, struct thread_ids ids) {
    if (trace->threads.count) {
        const struct thread_ids *last = &trace->threads.items[trace->last_thread];
        if (is_same_id(last->tid, ids.tid) && is_same_id(last->pid, ids.pid))
            return NULL;
    }
    uint64_t key = hash_pair(hash_id(trace, ids.pid), hash_id(trace, ids.tid));
    uint64_t number = int_map_get(&trace->thread_numbers, key);
    if (!number) {
        struct span_owner owner = {ids.tid.number, ids.pid.number, ids.tid.name, ids.pid.name};
        TRY(spans_add_thread(&trace->spans, owner));
        number = trace->spans.threads.count;
        TRY_ALLOC(vec_push(&trace->threads, ids) &&
                  int_map_put(&trace->thread_numbers, key, number));
    }
    trace->last_thread = (uint32_t)number - 1;
    return NULL;
}

static inline struct error *find_label(struct trace *trace, string_id name, string_id category,
                                       string_id detail, uint32_t *label) {
    uint64_t key = hash_pair((uint64_t)name << 32 | category, detail);
    uint64_t number = int_map_get(&trace->label_numbers, key);
    if (!number) {
        struct text text = name ? profile_text(trace->profile, name) : TEXT("(unnamed)");
        frame_id frame = profile_named_frame(trace->profile, text);
        TRY(spans_add_label(&trace->spans, (struct span_label){frame, category, detail}));
        number = trace->spans.labels.count;
        TRY_ALLOC(int_map_put(&trace->label_numbers, key, number));
    }
    *label = (uint32_t)number - 1;
    return NULL;
}

/* A thread whose id is not a number gets a number above those of the others. */
static void number_threads(struct trace *trace) {
    int64_t highest = 0;
    VEC_EACH (thread, &trace->spans.threads)
        highest = MAX(highest, thread->owner.tid);
    VEC_EACH (thread, &trace->spans.threads)
        if (thread->owner.tid == VALUE_NIL)
            thread->owner.tid = ++highest;
}

struct error *trace_name_threads(struct trace *trace) {
    AUTO(int_map_free) struct int_map process_names = {0};
    /* uftrace names a thread as if it were the main thread of a process. */
    AUTO(thread_names_free) struct thread_names by_tid = {0};
    VEC_EACH (given, &trace->names) {
        if (given->is_of_process) {
            TRY_ALLOC(int_map_put(&process_names, hash_id(trace, given->ids.pid), given->name));
            continue;
        }
        TRY(trace_find_thread(trace, given->ids));
        trace->spans.threads.items[trace->last_thread].owner.thread = given->name;
        if (is_same_id(given->ids.pid, given->ids.tid) && !given->ids.tid.name)
            TRY(thread_names_set(&by_tid, given->ids.tid.number, THREAD_ANY_TIME,
                                 profile_text(trace->profile, given->name)));
    }
    for (size_t i = 0; i < trace->threads.count; i++) {
        struct span_owner *owner = &trace->spans.threads.items[i].owner;
        uint64_t process = int_map_get(&process_names, hash_id(trace, trace->threads.items[i].pid));
        if (process)
            owner->process = (string_id)process;
        if (!owner->thread)
            owner->thread = profile_string(trace->profile,
                                           thread_name_at(&by_tid, owner->tid, THREAD_ANY_TIME));
    }
    number_threads(trace);
    return NULL;
}

/* ---- Events ---- */

static bool is_named(const struct trace *trace, const struct trace_event *event, struct text name) {
    return text_equal(profile_text(trace->profile, event->name), name);
}

static struct error *add_name(struct trace *trace, const struct trace_event *event) {
    struct given_name given = {
        {event->pid, event->tid}, event->given_name, is_named(trace, event, TEXT("process_name"))};
    if (given.name && (given.is_of_process || is_named(trace, event, TEXT("thread_name"))))
        TRY_ALLOC(vec_push(&trace->names, given));
    return NULL;
}

static void set_cpu(struct trace *trace, int64_t cpu) {
    if (cpu != VALUE_NIL)
        spans_set_cpu(&trace->spans, trace->last_thread, cpu);
}

static struct error *add_slice(struct trace *trace, const struct trace_event *event) {
    int64_t end = event->time;
    if (event->duration == VALUE_NIL || event->duration == DURATION_NOT_KNOWN) {
        end = SPAN_UNFINISHED;
    } else if (event->duration < 0 || !json_add(&end, event->duration)) {
        tally_add(&trace->backwards, event->offset);
        return NULL;
    }
    uint32_t label;
    TRY(find_label(trace, event->name, event->category, event->detail, &label));
    spans_add_slice(&trace->spans, trace->last_thread, event->time, end, label);
    set_cpu(trace,
            end == SPAN_UNFINISHED && event->cpu_time != VALUE_NIL ? 0 : event->cpu_duration);
    return NULL;
}

static struct error *add_begin(struct trace *trace, const struct trace_event *event) {
    uint32_t label;
    TRY(find_label(trace, event->name, event->category, event->detail, &label));
    spans_begin(&trace->spans, trace->last_thread, event->time, label);
    set_cpu(trace, event->cpu_time);
    return NULL;
}

static struct error *add_end(struct trace *trace, const struct trace_event *event) {
    spans_end(&trace->spans, trace->last_thread, event->time);
    set_cpu(trace, event->cpu_time);
    return NULL;
}

static uint64_t scoped_id(const struct trace *trace, const struct trace_event *event) {
    return hash_pair(event->id, event->has_global_id ? 0 : hash_id(trace, event->pid));
}

static struct error *add_piece(struct trace *trace, const struct trace_event *event) {
    bool is_whole = is_named(trace, event, TEXT("CpuProfile"));
    bool is_first = is_whole || is_named(trace, event, TEXT("Profile"));
    struct profile_piece piece = {event->time, scoped_id(trace, event) + is_whole, event->data,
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
        .key = hash_pair(scoped_id(trace, event), hash_pair(hash_string(trace, event->name),
                                                            hash_string(trace, event->category))),
        .thread = trace->last_thread};
    if (event->phase == 'b' || event->phase == 'S')
        marker.part = MARKER_BEGIN;
    else if (event->phase == 'e' || event->phase == 'F')
        marker.part = MARKER_END;
    TRY(find_label(trace, event->name, event->category, event->detail, &marker.label));
    spans_add_marker(&trace->spans, marker);
    return NULL;
}

typedef struct error *event_adder(struct trace *trace, const struct trace_event *event);
static event_adder *const adders[UINT8_MAX + 1] = {
    ['X'] = add_slice,  ['B'] = add_begin,  ['E'] = add_end,    ['P'] = add_piece,
    ['b'] = add_marker, ['e'] = add_marker, ['S'] = add_marker, ['F'] = add_marker,
    ['i'] = add_marker, ['I'] = add_marker, ['n'] = add_marker, ['R'] = add_marker,
};

struct error *trace_add_event(struct trace *trace, const struct trace_event *event) {
    trace->event_count++;
    if (event->phase == 'M')
        return add_name(trace, event);
    if (!event->phase && (event->name || event->time != VALUE_NIL)) /* {} only pads a list */
        tally_add(&trace->incomplete, event->offset);
    event_adder *add = adders[(uint8_t)event->phase];
    if (!add ||
        (event->is_sum && text_starts(profile_text(trace->profile, event->name), TEXT("Total "))))
        return NULL;
    if (event->time == VALUE_NIL) {
        tally_add(&trace->incomplete, event->offset);
        return NULL;
    }
    trace->origin = MIN(trace->origin, event->time);
    TRY(trace_find_thread(trace, (struct thread_ids){event->pid, event->tid}));
    return add(trace, event);
}

/* ---- Joining parts ---- */

static string_id copy_string(struct trace *trace, const struct trace *part, string_id string) {
    return profile_string(trace->profile, profile_text(part->profile, string));
}

static struct thread_ids copy_ids(struct trace *trace, const struct trace *part,
                                  struct thread_ids ids) {
    ids.pid.name = copy_string(trace, part, ids.pid.name);
    ids.tid.name = copy_string(trace, part, ids.tid.name);
    return ids;
}

struct error *trace_absorb(struct trace *trace, struct trace *part) {
    AUTO_FREE uint32_t *threads = mem_alloc(part->threads.count, sizeof *threads);
    AUTO_FREE uint32_t *labels = mem_alloc(part->spans.labels.count, sizeof *labels);
    TRY_ALLOC(threads && labels);
    for (size_t i = 0; i < part->threads.count; i++) {
        TRY(trace_find_thread(trace, copy_ids(trace, part, part->threads.items[i])));
        threads[i] = trace->last_thread;
    }
    VEC_EACH (label, &part->spans.labels)
        TRY(find_label(
            trace, copy_string(trace, part, frame_function(part->profile, label->frame)->name),
            copy_string(trace, part, label->category), copy_string(trace, part, label->detail),
            &labels[label - part->spans.labels.items]));
    spans_absorb(&trace->spans, &part->spans, threads, labels);
    VEC_EACH (given, &part->names) {
        given->ids = copy_ids(trace, part, given->ids);
        given->name = copy_string(trace, part, given->name);
        TRY_ALLOC(vec_push(&trace->names, *given));
    }
    VEC_EACH (piece, &part->pieces) {
        piece->thread = threads[piece->thread];
        TRY_ALLOC(vec_push(&trace->pieces, *piece));
    }
    trace->origin = MIN(trace->origin, part->origin);
    trace->event_count += part->event_count;
    tally_merge(&trace->incomplete, part->incomplete);
    tally_merge(&trace->backwards, part->backwards);
    return NULL;
}
