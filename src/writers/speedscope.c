/* Speedscope's JSON, with one profile for each thread, in order of time. Its axis is the running
 * sum of the metric. Entries and exits are written as such, which is far shorter than each stack,
 * and so are very deep stacks. Frame N is place N, and frame 0 stands for the empty stack. */
#include "samples.h"
#include "sink.h"

#include <inttypes.h>

enum { MOST_FIELDS = 3, DEEPEST_SAMPLE = 1000 };

struct step {
    stack_id stack;
    int64_t weight;
};

struct lane {
    int64_t fields[MOST_FIELDS], total;
    VEC(struct step) steps;
};

struct speedscope {
    struct samples samples;
    struct sink sink;
    VEC(struct lane) lanes;
    struct id_index lane_index;
    id_list frames;
    uint32_t *depths;      /* by stack */
    const char *separator; /* before the next item of the list being written */
};

static void speedscope_free(struct speedscope *job) {
    samples_free(&job->samples);
    sink_free(&job->sink);
    VEC_EACH (lane, &job->lanes)
        vec_free(&lane->steps);
    vec_free(&job->lanes);
    id_index_free(&job->lane_index);
    vec_free(&job->frames);
    free(job->depths);
}

static struct error *find_lane(struct speedscope *job, struct lane **found) {
    struct lane lane = {0};
    for (size_t i = 0; i < job->samples.fields.count; i++)
        lane.fields[i] =
            event_cursor_value(job->samples.cursor, &job->samples.fields.items[i].field);
    uint64_t hash = hash_bytes(lane.fields, sizeof lane.fields);
    struct probe probe = id_index_probe(&job->lane_index, hash);
    for (uint32_t id; (id = probe_next(&probe));)
        if (!memcmp((*found = &job->lanes.items[id - 1])->fields, lane.fields, sizeof lane.fields))
            return NULL;
    TRY_ALLOC(vec_push(&job->lanes, lane) &&
              id_index_add(&job->lane_index, hash, (uint32_t)job->lanes.count));
    *found = &vec_last(&job->lanes);
    return NULL;
}

static struct error *add_event(struct speedscope *job) {
    struct step step = {
        .weight = event_cursor_value(job->samples.cursor, &job->samples.metrics.items[0].field)};
    if (step.weight <= 0)
        return step.weight ? samples_refuse_negative(&job->samples, 0) : NULL;
    struct lane *lane;
    TRY(find_lane(job, &lane));
    TRY(samples_stack(&job->samples, &step.stack));
    lane->total += step.weight;
    if (lane->steps.count && vec_last(&lane->steps).stack == step.stack)
        vec_last(&lane->steps).weight += step.weight;
    else
        TRY_ALLOC(vec_push(&lane->steps, step));
    return context_poll(job->sink.context);
}

static void begin_list(struct speedscope *job, const char *opening) {
    buffer_add(&job->sink.buffer, text_of(opening));
    job->separator = "";
}

static void begin_item(struct speedscope *job, const char *opening) {
    buffer_add(&job->sink.buffer, text_of(job->separator));
    buffer_add(&job->sink.buffer, text_of(opening));
    job->separator = ",";
}

static struct error *write_frames(struct speedscope *job) {
    const struct profile *profile = job->samples.profile;
    struct buffer *out = &job->sink.buffer;
    buffer_add(out, TEXT("\"shared\":{\"frames\":[{\"name\":\"(no stack)\"}"));
    for (uint32_t place = 1; place < job->samples.places.count; place++) {
        const struct function *function = samples_function(&job->samples, place);
        string_id file = function->file ? function->file : function->module;
        buffer_add(out, TEXT(",\n{\"name\":\""));
        put_json_text(out, profile_text(profile, function->name));
        put_json_text(out, profile_text(profile, function->signature));
        buffer_add(out, file ? TEXT("\",\"file\":\"") : TEXT(""));
        put_json_text(out, profile_text(profile, file));
        buffer_add(out, TEXT("\"}"));
        TRY(sink_step(&job->sink));
    }
    buffer_add(out, TEXT("]},\n"));
    return NULL;
}

static struct error *write_samples(struct speedscope *job, const struct lane *lane) {
    struct buffer *out = &job->sink.buffer;
    begin_list(job, "\"type\":\"sampled\",\"samples\":[");
    VEC_EACH (step, &lane->steps) {
        TRY_ALLOC(stack_frames(&job->samples.stacks, step->stack, &job->frames) &&
                  (step->stack || vec_push(&job->frames, 0)));
        begin_item(job, "\n[");
        for (size_t i = 0; i < job->frames.count; i++) {
            put_integer(out, job->frames.items[i]);
            buffer_add_byte(out, i + 1 < job->frames.count ? ',' : ']');
        }
        TRY(sink_step(&job->sink));
    }
    begin_list(job, "],\n\"weights\":[");
    VEC_EACH (step, &lane->steps) {
        begin_item(job, "");
        put_integer(out, step->weight);
        TRY(sink_step(&job->sink));
    }
    return NULL;
}

static void put_event(struct speedscope *job, bool opens, uint32_t frame, int64_t at) {
    begin_item(job, opens ? "\n{\"type\":\"O\",\"frame\":" : "\n{\"type\":\"C\",\"frame\":");
    put_integer(&job->sink.buffer, frame);
    buffer_add(&job->sink.buffer, TEXT(",\"at\":"));
    put_integer(&job->sink.buffer, at);
    buffer_add_byte(&job->sink.buffer, '}');
}

/* Closes and opens only the frames that the two stacks do not share. */
static struct error *change_stack(struct speedscope *job, stack_id from, stack_id to, int64_t at) {
    const struct stack_node *nodes = job->samples.stacks.nodes.items;
    while (from != to) {
        if (job->depths[from] >= job->depths[to]) {
            put_event(job, false, nodes[from].frame, at);
            from = nodes[from].parent;
        } else {
            TRY_ALLOC(vec_push(&job->frames, nodes[to].frame));
            to = nodes[to].parent;
        }
    }
    while (job->frames.count)
        put_event(job, true, job->frames.items[--job->frames.count], at);
    return sink_step(&job->sink);
}

static struct error *write_events(struct speedscope *job, const struct lane *lane) {
    int64_t at = 0;
    stack_id open = 0;
    begin_list(job, "\"type\":\"evented\",\"events\":[");
    VEC_EACH (step, &lane->steps) {
        TRY(change_stack(job, open, step->stack, at));
        if (!(open = step->stack)) {
            put_event(job, true, 0, at);
            put_event(job, false, 0, at + step->weight);
        }
        at += step->weight;
    }
    return change_stack(job, open, 0, at);
}

static bool wants_events(const struct speedscope *job) {
    for (size_t stack = 0; stack < job->samples.stacks.nodes.count; stack++)
        if (job->depths[stack] > DEEPEST_SAMPLE)
            return true;
    return job->samples.measure.kind->intervals;
}

static void put_lane_name(struct speedscope *job, const struct lane *lane) {
    struct buffer *out = &job->sink.buffer;
    put_json_text(out, text_of(job->samples.measure.names[0]));
    for (size_t i = 0; i < job->samples.fields.count; i++) {
        const struct sample_column *column = &job->samples.fields.items[i];
        if (lane->fields[i] == VALUE_NIL)
            continue;
        buffer_format(out, ", %s ", column->name);
        if (column->field.unit == UNIT_TEXT)
            put_json_text(out, profile_text(job->samples.profile, (string_id)lane->fields[i]));
        else
            put_integer(out, lane->fields[i]);
    }
}

static struct error *write_profiles(struct speedscope *job) {
    struct buffer *out = &job->sink.buffer;
    enum unit unit = job->samples.metrics.items[0].field.unit;
    const char *unit_word = "none";
    if (unit == UNIT_NS)
        unit_word = "nanoseconds";
    else if (unit == UNIT_BYTES)
        unit_word = "bytes";
    size_t heaviest = 0;
    TRY_ALLOC(job->depths = stack_depths(&job->samples.stacks));
    bool is_evented = wants_events(job);
    buffer_add(out, TEXT("\"profiles\":["));
    for (size_t i = 0; i < job->lanes.count; i++) {
        const struct lane *lane = &job->lanes.items[i];
        buffer_format(out, "%s{\"name\":\"", i ? ",\n" : "");
        put_lane_name(job, lane);
        buffer_format(out, "\",\"unit\":\"%s\",\"startValue\":0,\"endValue\":%" PRId64 ",",
                      unit_word, lane->total);
        TRY((is_evented ? write_events : write_samples)(job, lane));
        buffer_add(out, TEXT("]}"));
        if (lane->total > job->lanes.items[heaviest].total)
            heaviest = i;
    }
    buffer_format(out, "],\n\"activeProfileIndex\":%zu}\n", heaviest);
    return sink_finish(&job->sink);
}

struct error *write_speedscope(struct view *view, FILE *file) {
    AUTO(speedscope_free)
    struct speedscope job = {.sink = {.context = view_context(view), .file = file}};
    TRY(samples_open(&job.samples, view, SAMPLES_BY_TIME));
    TRY(samples_add_field(&job.samples, "thread"));
    TRY(samples_add_field(&job.samples, "tid"));
    if (job.samples.profile->sources.count > 1)
        TRY(samples_add_field(&job.samples, "input"));
    while (event_cursor_next(job.samples.cursor))
        TRY(add_event(&job));
    buffer_add(&job.sink.buffer,
               TEXT("{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\",\n"
                    "\"exporter\":\"profsh\",\n"));
    TRY(write_frames(&job));
    return write_profiles(&job);
}
