/* speedscope's own JSON: a table of frames, and profiles that are lists of samples or of events.
 * The frames and a profile's unit may come last, so a first pass only notes where the lists are. */
#include "profsh/decimal.h"
#include "profsh/event_writer.h"
#include "profsh/finishing.h"
#include "profsh/json.h"
#include "profsh/readers.h"
#include "profsh/spans.h"

#include <inttypes.h>

/* The part of the total that rounding may misplace, as in folded stacks. */
#define HARMLESS_ROUNDING 0.005
#define MILLIONTHS 6

enum quantity { QUANTITY_TIME, QUANTITY_COUNT, QUANTITY_BYTES, QUANTITIES };

static const struct file_unit {
    const char *name;
    enum quantity quantity;
    int scale; /* the power of ten that gives the metric's unit */
} units[] = {
    {"none", QUANTITY_COUNT, 0},        {"bytes", QUANTITY_BYTES, 0},
    {"nanoseconds", QUANTITY_TIME, 0},  {"microseconds", QUANTITY_TIME, 3},
    {"milliseconds", QUANTITY_TIME, 6}, {"seconds", QUANTITY_TIME, 9},
};

/* One item of `profiles`, which is usually a thread. */
struct lane {
    struct span_owner owner;
    const struct file_unit *unit;
    bool is_sampled, is_evented;
    struct json_range start, samples, weights, events;
};

struct speedscope {
    struct profile *profile;
    const struct input *input;
    struct spans spans; /* its labels are the file's frames, and its threads the lanes */
    VEC(struct lane) lanes;
    bool counts_in_millionths;
    int64_t origin;
    struct tally backwards;
};

static void speedscope_free(struct speedscope *file) {
    spans_free(&file->spans);
    vec_free(&file->lanes);
}

/* ---- The first pass ---- */

static struct error *read_frame(struct speedscope *file, struct json *json) {
    struct profile *profile = file->profile;
    struct function function = {0};
    struct frame frame = {0};
    JSON_MEMBERS (json, key) {
        if (JSON_KEY(key, "name"))
            function.name = profile_string(profile, json_text(json));
        else if (JSON_KEY(key, "file"))
            function.file = frame.file = profile_string(profile, json_text(json));
        else if (JSON_KEY(key, "line"))
            frame.line = frame_line(json_whole(json, 0));
        else
            json_skip(json);
    }
    frame.function = profile_function(profile, function);
    return spans_add_label(&file->spans,
                           (struct span_label){.frame = profile_frame(profile, frame)});
}

static void read_shared(struct speedscope *file, struct json *json) {
    JSON_MEMBERS (json, key) {
        if (JSON_KEY(key, "frames")) {
            JSON_ITEMS (json)
                json_abort(json, read_frame(file, json));
        } else {
            json_skip(json);
        }
    }
}

static const struct file_unit *find_unit(struct text name) {
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (text_equal(name, text_of(units[i].name)))
            return &units[i];
    return NULL;
}

static struct error *index_lane(struct speedscope *file, struct json *json) {
    struct lane lane = {.owner = {.tid = (int64_t)file->lanes.count + 1, .pid = VALUE_NIL}};
    JSON_MEMBERS (json, key) {
        if (JSON_KEY(key, "type")) {
            struct text type = json_text(json);
            lane.is_sampled = JSON_KEY(type, "sampled");
            lane.is_evented = JSON_KEY(type, "evented");
        } else if (JSON_KEY(key, "name")) {
            lane.owner.thread = profile_string(file->profile, json_text(json));
        } else if (JSON_KEY(key, "unit")) {
            lane.unit = find_unit(json_text(json));
        } else if (JSON_KEY(key, "startValue")) {
            lane.start = json_skip(json);
        } else if (JSON_KEY(key, "samples")) {
            lane.samples = json_skip(json);
        } else if (JSON_KEY(key, "weights")) {
            lane.weights = json_skip(json);
        } else if (JSON_KEY(key, "events")) {
            lane.events = json_skip(json);
        } else {
            json_skip(json);
        }
    }
    if (!lane.is_sampled && !lane.is_evented)
        return error_new("a profile is neither sampled nor evented");
    if (!lane.unit)
        return error_new("a profile has no unit that speedscope knows");
    TRY_ALLOC(vec_push(&file->lanes, lane));
    return spans_add_thread(&file->spans, lane.owner);
}

static struct error *index_file(struct speedscope *file) {
    AUTO(json_free) struct json json = json_over_all(file->input);
    bool has_profiles = false;
    JSON_MEMBERS (&json, key) {
        if (JSON_KEY(key, "shared")) {
            read_shared(file, &json);
        } else if (JSON_KEY(key, "profiles")) {
            has_profiles = true;
            JSON_ITEMS (&json)
                json_abort(&json, index_lane(file, &json));
        } else {
            json_skip(&json);
        }
    }
    TRY(json_finish(&json));
    return has_profiles ? NULL : error_new("it has no list of \"profiles\"");
}

/* ---- Counts with fractions ---- */

/* Returns the size of the next number, and adds to `error` what rounding it would misplace. */
static double measure_number(struct json *json, double *error) {
    struct decimal number = {0};
    decimal_parse(json_text(json), DECIMAL_SIGN | DECIMAL_EXPONENT, 0, &number);
    double fraction = (double)number.fraction / (double)DECIMAL_FRACTION_UNIT;
    *error += MIN(fraction, 1 - fraction);
    return (double)number.whole + fraction;
}

/* Returns the lane's total. Damage is left for the second pass to report. */
static double measure_lane(const struct input *input, const struct lane *lane, double *error) {
    AUTO(json_free)
    struct json json = json_over(input, lane->is_sampled ? lane->weights : lane->events);
    double total = 0;
    JSON_ITEMS (&json) {
        if (lane->is_sampled) {
            total += measure_number(&json, error);
            continue;
        }
        JSON_MEMBERS (&json, key) {
            if (JSON_KEY(key, "at"))
                total = measure_number(&json, error);
            else
                json_skip(&json);
        }
    }
    return total;
}

static bool rounding_distorts_counts(const struct speedscope *file) {
    double total = 0, error = 0;
    VEC_EACH (lane, &file->lanes)
        if (lane->unit->quantity == QUANTITY_COUNT)
            total += measure_lane(file->input, lane, &error);
    return error > HARMLESS_ROUNDING * total;
}

static int scale_of(const struct speedscope *file, const struct lane *lane) {
    bool in_millionths = lane->unit->quantity == QUANTITY_COUNT && file->counts_in_millionths;
    return in_millionths ? MILLIONTHS : lane->unit->scale;
}

static struct column_spec metric_of(const struct speedscope *file, enum quantity quantity) {
    if (quantity == QUANTITY_TIME)
        return (struct column_spec)COLUMN_WALL;
    if (quantity == QUANTITY_BYTES)
        return (struct column_spec)METRIC("bytes", UNIT_BYTES);
    if (file->counts_in_millionths)
        return (struct column_spec)METRIC("microsamples", UNIT_COUNT);
    return (struct column_spec)COLUMN_SAMPLES;
}

/* ---- The second pass ---- */

/* Returns false, after a failure of `json`, if the file has no such frame. */
static bool check_frame(const struct speedscope *file, struct json *json, int64_t frame) {
    if (LIKELY((uint64_t)frame < file->spans.labels.count))
        return true;
    json_fail(json, "a frame is not in the table of frames");
    return false;
}

static stack_id read_stack(struct speedscope *file, struct json *json) {
    stack_id stack = 0;
    JSON_ITEMS (json) {
        int64_t frame = json_whole(json, -1);
        if (check_frame(file, json, frame))
            stack =
                stack_push(&file->profile->stacks, stack, file->spans.labels.items[frame].frame);
    }
    return stack;
}

static struct error *read_samples(struct speedscope *file, const struct lane *lane,
                                  const char *kind_name) {
    enum { TIME_COLUMNS = 2 };
    const struct column_spec columns[] = {metric_of(file, lane->unit->quantity), COLUMN_TID,
                                          COLUMN_THREAD, COLUMN_SAMPLES, COLUMN_TIME};
    bool is_timed = lane->unit->quantity == QUANTITY_TIME;
    struct kind *kind = profile_kind(file->profile, kind_name, columns,
                                     COUNT_OF(columns) - (is_timed ? 0 : TIME_COLUMNS));
    AUTO(event_writer_end) struct event_writer writer = event_writer_begin(file->profile, kind);
    AUTO(json_free) struct json start = json_over(file->input, lane->start);
    AUTO(json_free) struct json samples = json_over(file->input, lane->samples);
    AUTO(json_free) struct json weights = json_over(file->input, lane->weights);
    int scale = scale_of(file, lane);
    int64_t time = is_timed ? json_scaled(&start, scale, 0) : 0;
    if (is_timed)
        file->origin = MIN(file->origin, time);
    bool has_weights = json_enter_array(&weights);
    JSON_ITEMS (&samples) {
        stack_id stack = read_stack(file, &samples);
        has_weights = has_weights && json_item(&weights);
        int64_t weight = has_weights ? json_scaled(&weights, scale, -1) : -1;
        event_writer_add(&writer, stack,
                         (int64_t[]){weight, lane->owner.tid, lane->owner.thread, 1, time});
        if (weight < 0 || !json_add(&time, weight))
            json_fail(&samples, "a sample's weight is missing, negative or too large");
    }
    TRY(json_check(&start));
    TRY(json_check(&weights)); /* a failure there also leaves a sample without its weight */
    TRY(json_check(&samples));
    if (has_weights && json_item(&weights))
        json_fail(&weights, "there are more weights than samples");
    return json_check(&weights);
}

struct lane_event {
    bool opens, closes;
    int64_t frame, at;
};

static struct lane_event read_event(struct json *json, int scale) {
    struct lane_event event = {.frame = -1, .at = VALUE_NIL};
    JSON_MEMBERS (json, key) {
        if (JSON_KEY(key, "type")) {
            struct text type = json_text(json);
            event.opens = JSON_KEY(type, "O");
            event.closes = JSON_KEY(type, "C");
        } else if (JSON_KEY(key, "frame")) {
            event.frame = json_whole(json, -1);
        } else if (JSON_KEY(key, "at")) {
            event.at = json_scaled(json, scale, VALUE_NIL);
        } else {
            json_skip(json);
        }
    }
    if (event.at == VALUE_NIL || event.opens == event.closes)
        json_fail(json, "an event lacks its time or its type");
    return event;
}

static struct error *read_events(struct speedscope *file, const struct lane *lane) {
    AUTO(json_free) struct json json = json_over(file->input, lane->events);
    AUTO(vec_free) int_list open = {0};
    uint32_t thread = (uint32_t)(lane - file->lanes.items);
    int64_t now = VALUE_NIL;
    JSON_ITEMS (&json) {
        struct lane_event event = read_event(&json, scale_of(file, lane));
        if (json.failure || !check_frame(file, &json, event.frame))
            break;
        if (event.at < now)
            tally_add(&file->backwards, json_offset(&json));
        now = MAX(now, event.at);
        if (lane->unit->quantity == QUANTITY_TIME)
            file->origin = MIN(file->origin, now);
        if (event.opens) {
            TRY_ALLOC(vec_push(&open, event.frame));
            spans_begin(&file->spans, thread, now, (uint32_t)event.frame);
        } else if (open.count && open.items[--open.count] == event.frame) {
            spans_end(&file->spans, thread, now);
        } else {
            json_fail(&json, "a frame is closed that is not the innermost open one");
        }
    }
    return json_check(&json);
}

static bool has_lane(const struct speedscope *file, enum quantity quantity, bool is_sampled) {
    VEC_EACH (lane, &file->lanes)
        if (lane->unit->quantity == quantity && lane->is_sampled == is_sampled)
            return true;
    return false;
}

/* Unlike quantities are separate kinds. The first of them that the file has gets the usual name. */
static struct error *read_lanes(struct speedscope *file, enum quantity quantity) {
    const char *sampled = "clock", *evented = "intervals";
    if (quantity == QUANTITY_BYTES)
        sampled = "memory";
    else if (quantity == QUANTITY_COUNT && has_lane(file, QUANTITY_TIME, true))
        sampled = "counts";
    for (enum quantity earlier = 0; earlier < quantity; earlier++)
        if (has_lane(file, earlier, false))
            evented = quantity == QUANTITY_BYTES ? "memory-intervals" : "count-intervals";
    VEC_EACH (lane, &file->lanes)
        if (lane->unit->quantity == quantity)
            TRY(lane->is_sampled ? read_samples(file, lane, sampled) : read_events(file, lane));
    return spans_write_slices(&file->spans, evented, metric_of(file, quantity));
}

static struct error *read_speedscope(struct reading *reading) {
    struct profile *profile = reading->profile;
    AUTO(speedscope_free)
    struct speedscope file = {
        profile, reading->input, {.profile = profile}, .origin = JSON_NUMBER_LIMIT};
    TRY(index_file(&file));
    file.counts_in_millionths = rounding_distorts_counts(&file);
    if (file.counts_in_millionths)
        profile_note(profile, "its counts have fractions, so they are given in millionths");
    for (enum quantity quantity = 0; quantity < QUANTITIES; quantity++)
        TRY(read_lanes(&file, quantity));
    if (!profile->kinds.count)
        profile_kind(profile, "clock", (struct column_spec[]){COLUMN_SAMPLES}, 1);
    tally_warn(profile, file.backwards, "offset",
               "an event goes back in time, so the clock was held still");
    if (file.spans.unfinished)
        profile_warn(profile,
                     "frames that were left open end at their profile's last event (%" PRIu64
                     " in all)",
                     file.spans.unfinished);
    profile_drop_unused_fields(profile);
    return profile_count_time_from(profile, file.origin);
}

const struct reader speedscope_reader = {.name = "speedscope", .read = read_speedscope};
