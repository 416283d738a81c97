/* Chrome's trace events: a complete event ("X") for each call, and a process for each process of
 * each input. */
#include "sink.h"

#include <inttypes.h>

/* The fields from CPU on are written only if the trace has them. */
enum { TIME, DURATION, TID, THREAD, INPUT, CPU, PID, PROCESS, CATEGORY, DETAIL, FIELD_COUNT };
static const char *const field_names[FIELD_COUNT] = {
    "time", "duration", "tid", "thread", "input", "cpu", "pid", "process", "category", "detail"};

struct chrome {
    struct view *calls;
    struct event_cursor *cursor;
    struct sink sink;
    struct field fields[FIELD_COUNT];
    bool has_field[FIELD_COUNT];
    int64_t now[FIELD_COUNT], before[FIELD_COUNT];
    struct int_map pids; /* as written, by input and recorded pid */
    int64_t pid;
};

static void chrome_free(struct chrome *job) {
    event_cursor_free(&job->cursor);
    view_release(&job->calls);
    sink_free(&job->sink);
    int_map_free(&job->pids);
}

static void put_microseconds(struct buffer *out, const char *key, int64_t ns) {
    buffer_add(out, text_of(key));
    buffer_add(out, ns < 0 ? TEXT("-") : TEXT(""));
    put_integer(out, imaxabs(ns / 1000));
    if (ns % 1000)
        buffer_format(out, ".%03d", abs((int)(ns % 1000)));
}

static void put_owner(struct chrome *job) {
    buffer_add(&job->sink.buffer, TEXT(",\"pid\":"));
    put_integer(&job->sink.buffer, job->pid);
    buffer_add(&job->sink.buffer, TEXT(",\"tid\":"));
    put_integer(&job->sink.buffer, job->now[TID]);
}

static void put_name(struct chrome *job, const char *of_what, int64_t name) {
    struct buffer *out = &job->sink.buffer;
    if (name == VALUE_NIL)
        return;
    buffer_format(out, "{\"ph\":\"M\",\"name\":\"%s_name\"", of_what);
    put_owner(job);
    buffer_add(out, TEXT(",\"args\":{\"name\":\""));
    put_json_text(out, profile_text(view_profile(job->calls), (string_id)name));
    buffer_add(out, TEXT("\"}},\n"));
}

static void put_text_field(struct chrome *job, const char *before, size_t field,
                           const char *after) {
    struct buffer *out = &job->sink.buffer;
    if (job->now[field] == VALUE_NIL)
        return;
    buffer_add(out, text_of(before));
    put_json_text(out, profile_text(view_profile(job->calls), (string_id)job->now[field]));
    buffer_add(out, text_of(after));
}

static void put_call(struct chrome *job) {
    const struct profile *profile = view_profile(job->calls);
    const struct stack_node *nodes = event_cursor_stacks(job->cursor)->nodes.items;
    const struct function *function =
        frame_function(profile, nodes[event_cursor_stack(job->cursor)].frame);
    struct buffer *out = &job->sink.buffer;
    buffer_add(out, TEXT("{\"ph\":\"X\",\"name\":\""));
    put_json_text(out, profile_text(profile, function->name));
    put_microseconds(out, "\",\"ts\":", job->now[TIME]);
    put_microseconds(out, ",\"dur\":", job->now[DURATION]);
    if (job->now[CPU] != VALUE_NIL)
        put_microseconds(out, ",\"tdur\":", job->now[CPU]);
    put_owner(job);
    put_text_field(job, ",\"cat\":\"", CATEGORY, "\"");
    put_text_field(job, ",\"args\":{\"detail\":\"", DETAIL, "\"}");
    buffer_add_byte(out, '}');
}

static struct error *write_event(struct chrome *job) {
    for (size_t i = 0; i < FIELD_COUNT; i++)
        job->now[i] =
            job->has_field[i] ? event_cursor_value(job->cursor, &job->fields[i]) : VALUE_NIL;
    buffer_add(&job->sink.buffer, job->pid ? TEXT(",\n") : TEXT(""));
    int64_t earlier_pid = job->pid;
    uint64_t process = hash_pair((uint64_t)job->now[INPUT], (uint64_t)job->now[PID]);
    job->pid = (int64_t)int_map_get(&job->pids, process);
    if (!job->pid) {
        job->pid = (int64_t)job->pids.count + 1;
        TRY_ALLOC(int_map_put(&job->pids, process, (uint64_t)job->pid));
        put_name(job, "process", job->now[job->now[PROCESS] == VALUE_NIL ? INPUT : PROCESS]);
    }
    if (job->pid != earlier_pid || job->now[TID] != job->before[TID])
        put_name(job, "thread", job->now[THREAD]);
    put_call(job);
    memcpy(job->before, job->now, sizeof job->now);
    return sink_step(&job->sink);
}

struct error *write_chrome(struct view *view, FILE *file) {
    AUTO(chrome_free) struct chrome job = {.sink = {.context = view_context(view), .file = file}};
    struct measure measure;
    TRY(view_single_calls(view, NULL, &job.calls));
    TRY(view_measure(job.calls, &measure));
    TRY(event_cursor_open(job.calls, EVENTS_AS_STORED, &job.cursor));
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        job.has_field[i] = i < CPU || kind_find_column(measure.kind, field_names[i]) >= 0;
        if (job.has_field[i])
            TRY(event_cursor_field(job.cursor, field_names[i], &job.fields[i]));
    }
    buffer_add(&job.sink.buffer, TEXT("{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n"));
    while (event_cursor_next(job.cursor))
        TRY(write_event(&job));
    buffer_add(&job.sink.buffer, TEXT("\n]}\n"));
    return sink_finish(&job.sink);
}
