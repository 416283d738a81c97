/* Reads the list of events on several workers.
 *
 * JSON has no mark for the end of an event, so each worker begins at a guess. A guess was right if
 * the worker before it ends an event exactly there. If not, that worker reads on, and the work from
 * the wrong guess is dropped. */
#include "chrome.h"

#define SMALLEST_PART ((uint64_t)64 << 10)
/* How far a guess looks, and how many closing brackets it tries. */
#define GUESS_REACH ((uint64_t)64 << 10)
#define GUESS_LIMIT 200

struct list_part {
    uint64_t start; /* just after an event, if the guess was right */
    struct trace trace;
    struct json json;
    size_t next; /* the part that continues this one, or 0 if this one met the end of the list */
    struct error *error;
};

struct event_list {
    VEC(struct list_part) parts;
    bool may_stay_open;
};

static bool is_before_event(const struct input *input, uint64_t offset) {
    AUTO(json_free)
    struct json json = json_over(input, (struct json_range){offset, offset + GUESS_REACH});
    if (!json_item(&json))
        return false;
    JSON_MEMBERS (&json, key) {
        if (JSON_KEY(key, "ph"))
            return true;
        json_skip(&json);
    }
    return false;
}

/* Returns 0 if nothing soon after `offset` looks like the end of an event. */
static uint64_t guess_start(const struct input *input, uint64_t offset) {
    AUTO(window_free) struct window window = window_over(input, offset, offset + GUESS_REACH);
    window_need(&window, GUESS_REACH);
    for (int tries = 0; tries < GUESS_LIMIT; tries++) {
        const uint8_t *bracket = memchr(window.at, '}', window_ready(&window));
        if (!bracket)
            break;
        window.at = bracket + 1;
        if (is_before_event(input, window_offset(&window)))
            return window_offset(&window);
    }
    return 0;
}

static struct error *add_guessed_parts(struct event_list *list, const struct input *input,
                                       unsigned jobs) {
    uint64_t first = list->parts.items[0].start, size = input->size - first;
    size_t wanted = workers_for(jobs, size, SMALLEST_PART);
    for (size_t i = 1; i < wanted; i++) {
        uint64_t start = guess_start(input, first + size / wanted * i);
        if (start <= vec_last(&list->parts).start)
            continue;
        struct list_part part = {.start = start,
                                 .json = json_over(input, (struct json_range){start, UINT64_MAX})};
        TRY_ALLOC(vec_push(&list->parts, part));
        struct profile *profile = profile_create();
        TRY_ALLOC(profile);
        vec_last(&list->parts).trace = trace_begin(profile);
    }
    return NULL;
}

/* A producer that appends events may leave a comma after the last. */
static bool has_another_event(struct json *json, bool may_stay_open) {
    if ((may_stay_open && json_peek(json) == JSON_IS_END) || !json_item(json))
        return false;
    if (json_peek(json) == JSON_IS_END)
        return !may_stay_open;
    return *json->window.at != ']' || json_item(json);
}

/* Keeps its error, since that counts only if the part turns out to be used. */
static struct error *read_part(void *shared, size_t index) {
    struct event_list *list = shared;
    struct list_part *parts = list->parts.items;
    /* Copies, so that workers do not write to neighbouring memory. */
    struct trace trace = parts[index].trace;
    struct json json = parts[index].json;
    struct error *error = NULL;
    size_t next = index + 1;
    while (!error && has_another_event(&json, list->may_stay_open)) {
        struct trace_event event;
        trace_event_read(&json, trace.profile, &event);
        if (json.failure)
            break;
        error = trace_add_event(&trace, &event);
        while (next < list->parts.count && parts[next].start < json_offset(&json))
            next++;
        if (next < list->parts.count && parts[next].start == json_offset(&json)) {
            parts[index].next = next;
            break;
        }
    }
    parts[index].trace = trace;
    parts[index].json = json;
    parts[index].error = error;
    return NULL;
}

/* Leaves the first part with all events, and with the scanner that met the end of the list. */
static struct error *join_parts(struct event_list *list) {
    struct list_part *first = list->parts.items, *part = first;
    while (!part->error && part->next) {
        part = &list->parts.items[part->next];
        TRY(profile_check(part->trace.profile));
        TRY(trace_absorb(&first->trace, &part->trace));
    }
    struct json last = part->json;
    part->json = first->json;
    first->json = last;
    struct error *error = part->error;
    part->error = NULL;
    return error;
}

struct error *read_event_list(struct context *context, struct trace *trace, struct json *json,
                              bool may_stay_open) {
    struct event_list list = {.may_stay_open = may_stay_open};
    if (!json_enter_array(json))
        return NULL;
    TRY_ALLOC(vec_push(&list.parts, (struct list_part){json_offset(json), *trace, *json, 0, NULL}));
    struct error *error = add_guessed_parts(&list, json->window.input, context->jobs);
    if (!error)
        error = workers_run(context, list.parts.count, read_part, &list);
    if (!error)
        error = join_parts(&list);
    *trace = list.parts.items[0].trace;
    *json = list.parts.items[0].json;
    VEC_EACH (part, &list.parts) {
        error_free(part->error);
        if (part != list.parts.items) {
            json_free(&part->json);
            trace_free(&part->trace);
            profile_release(&part->trace.profile);
        }
    }
    vec_free(&list.parts);
    return error;
}
