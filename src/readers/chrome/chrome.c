/* Trace events, as Chrome, Node.js, clang, PyTorch, uftrace, CMake and Bazel write them. */
#include "chrome.h"
#include "profsh/finishing.h"

#include <inttypes.h>

static struct error *read_object(struct context *context, struct trace *trace, struct json *json) {
    bool has_events = false;
    JSON_MEMBERS (json, key) {
        if (JSON_KEY(key, "traceEvents") && has_events) {
            json_fail(json, "the object has a second list of events");
        } else if (JSON_KEY(key, "traceEvents")) {
            has_events = true;
            TRY(read_event_list(context, trace, json, false));
        } else if (JSON_KEY(key, "samples")) {
            trace->sample_list = json_skip(json);
        } else if (JSON_KEY(key, "stackFrames")) {
            trace->stack_frames = json_skip(json);
        } else {
            json_skip(json);
        }
    }
    if (!has_events)
        json_fail(json, "the object has no \"traceEvents\"");
    return NULL;
}

/* A list that is the whole file may lack its closing bracket, so that it can be appended to. */
static struct error *read_file(struct context *context, struct trace *trace,
                               const struct input *input) {
    AUTO(json_free) struct json json = json_over_all(input);
    TRY(json_peek(&json) == JSON_IS_ARRAY ? read_event_list(context, trace, &json, true)
                                          : read_object(context, trace, &json));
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
    tally_warn_skipped(profile, trace->incomplete, "offset", "an event has no time or no phase");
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
    struct trace trace = trace_begin(profile);
    TRY(read_file(reading->context, &trace, reading->input));
    TRY(read_listed_samples(&trace, reading->input));
    TRY(trace_name_threads(&trace));
    TRY(write_profile_pieces(reading, &trace.pieces, &trace.spans, &trace.origin));
    write_listed_samples(&trace);
    trace.spans.context = reading->context;
    TRY(spans_write_slices(&trace.spans, "intervals", (struct column_spec)COLUMN_WALL));
    TRY(spans_write_markers(&trace.spans));
    if (!profile->kinds.count)
        profile_kind(profile, "intervals", no_slices, COUNT_OF(no_slices));
    report_repairs(&trace);
    profile_drop_unused_fields(profile);
    return profile_count_time_from(profile, trace.origin);
}

const struct reader chrome_reader = {.name = "chrome", .read = read_chrome};
