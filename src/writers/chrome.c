/* Chrome's trace events: a complete event ("X") for each call, and a process for each input. */
#include "sink.h"

#include <inttypes.h>

enum { TIME, DURATION, TID, THREAD, INPUT, CPU, FIELD_COUNT };
static const char *const field_names[FIELD_COUNT] = {"time",   "duration", "tid",
                                                     "thread", "input",    "cpu"};

struct chrome {
    struct view *calls;
    struct event_cursor *cursor;
    struct sink sink;
    struct field fields[FIELD_COUNT];
    size_t field_count; /* without CPU if that was not recorded */
    int64_t now[FIELD_COUNT], before[FIELD_COUNT];
    int64_t pid;
};

static void chrome_free(struct chrome *job) {
    event_cursor_free(&job->cursor);
    view_release(&job->calls);
    sink_free(&job->sink);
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
    if (job->field_count > CPU)
        put_microseconds(out, ",\"tdur\":", job->now[CPU]);
    put_owner(job);
    buffer_add_byte(out, '}');
}

static struct error *write_event(struct chrome *job) {
    for (size_t i = 0; i < job->field_count; i++)
        job->now[i] = event_cursor_value(job->cursor, &job->fields[i]);
    bool is_new_input = !job->pid || job->now[INPUT] != job->before[INPUT];
    buffer_add(&job->sink.buffer, job->pid ? TEXT(",\n") : TEXT(""));
    job->pid += is_new_input;
    if (is_new_input)
        put_name(job, "process", job->now[INPUT]);
    if (is_new_input || job->now[TID] != job->before[TID])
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
    job.field_count = KIND_COLUMN(measure.kind, COLUMN_CPU) < 0 ? CPU : FIELD_COUNT;
    for (size_t i = 0; i < job.field_count; i++)
        TRY(event_cursor_field(job.cursor, field_names[i], &job.fields[i]));
    buffer_add(&job.sink.buffer, TEXT("{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n"));
    while (event_cursor_next(job.cursor))
        TRY(write_event(&job));
    buffer_add(&job.sink.buffer, TEXT("\n]}\n"));
    return sink_finish(&job.sink);
}
