/* Decodes one trace event. Its keys may come in any order. */
#include "chrome.h"
#include "profsh/decimal.h"

#define MICROSECONDS 3
#define IMPOSSIBLE_DURATION (-JSON_NUMBER_LIMIT)

static struct trace_id read_id(struct json *json, struct profile *profile) {
    struct text text = json_text(json);
    uint64_t digits = 0;
    size_t size = 0;
    for (; size < text.size && is_digit(text.data[size]); size++)
        digits = digits * 10 + (uint64_t)(text.data[size] - '0');
    int64_t number = (int64_t)digits;
    bool is_short = size && size == text.size && size <= 18;
    if (is_short || (decimal_to_scaled(text, DECIMAL_SIGN, 0, &number) &&
                     !memchr(text.data, '.', text.size) && llabs(number) <= JSON_NUMBER_LIMIT))
        return (struct trace_id){.number = number};
    return (struct trace_id){VALUE_NIL, profile_string(profile, text)};
}

static uint64_t read_hash(struct json *json) {
    struct text text = json_text(json);
    return hash_bytes(text.data, text.size);
}

/* Any program may put anything in `args`, so a long text there is not a name past the limit. */
static string_id read_argument(struct json *json, struct profile *profile) {
    struct text text = json_text(json);
    text.size = MIN(text.size, NAME_LIMIT);
    return profile_string(profile, text);
}

static void read_arguments(struct json *json, struct profile *profile, struct trace_event *event) {
    if (json_peek(json) != JSON_IS_OBJECT) {
        json_skip(json);
        return;
    }
    JSON_MEMBERS (json, key) {
        if (JSON_KEY(key, "name") && (!event->phase || event->phase == 'M')) {
            event->given_name = read_argument(json, profile);
        } else if (JSON_KEY(key, "detail") || JSON_KEY(key, "location")) {
            event->detail = read_argument(json, profile);
        } else if (JSON_KEY(key, "data")) {
            event->data = json_skip(json);
        } else {
            event->is_sum |= JSON_KEY(key, "avg ms");
            json_skip(json);
        }
    }
}

static void read_scoped_id(struct json *json, struct trace_event *event) {
    JSON_MEMBERS (json, key) {
        event->has_global_id = JSON_KEY(key, "global");
        event->id = read_hash(json);
    }
}

static char read_phase(struct json *json) {
    struct text text = json_text(json);
    if (text.size != 1)
        return 0;
    return text.data[0];
}

void trace_event_read(struct json *json, struct profile *profile, struct trace_event *event) {
    *event = (struct trace_event){.offset = json_offset(json),
                                  .pid.number = VALUE_NIL,
                                  .tid.number = VALUE_NIL,
                                  .time = VALUE_NIL,
                                  .duration = VALUE_NIL,
                                  .cpu_time = VALUE_NIL,
                                  .cpu_duration = VALUE_NIL,
                                  .weight = 1};
    JSON_MEMBERS (json, key) {
        if (JSON_KEY(key, "ph"))
            event->phase = read_phase(json);
        else if (JSON_KEY(key, "ts"))
            event->time = json_scaled(json, MICROSECONDS, VALUE_NIL);
        else if (JSON_KEY(key, "pid"))
            event->pid = read_id(json, profile);
        else if (JSON_KEY(key, "tid"))
            event->tid = read_id(json, profile);
        else if (JSON_KEY(key, "dur"))
            event->duration = json_scaled_or(json, MICROSECONDS, IMPOSSIBLE_DURATION);
        else if (JSON_KEY(key, "name") && event->phase != 'E')
            event->name = profile_string(profile, json_text(json));
        else if (JSON_KEY(key, "cat") && event->phase != 'E')
            event->category = profile_string(profile, json_text(json));
        else if (JSON_KEY(key, "tts"))
            event->cpu_time = json_scaled_or(json, MICROSECONDS, VALUE_NIL);
        else if (JSON_KEY(key, "tdur"))
            event->cpu_duration = json_scaled_or(json, MICROSECONDS, VALUE_NIL);
        else if (JSON_KEY(key, "id"))
            event->id = read_hash(json);
        else if (JSON_KEY(key, "args"))
            read_arguments(json, profile, event);
        else if (JSON_KEY(key, "id2"))
            read_scoped_id(json, event);
        else if (JSON_KEY(key, "sf"))
            event->node = read_hash(json);
        else if (JSON_KEY(key, "weight"))
            event->weight = json_scaled_or(json, 0, 1);
        else
            json_skip(json);
    }
    if (event->tid.number == VALUE_NIL && !event->tid.name)
        event->tid = event->pid;
}
