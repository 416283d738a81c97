/* Tells the JSON formats apart by their top-level keys, which may come in any order. */
#include "json_formats.h"
#include "profsh/json.h"

/* A format is told by a top-level key. Where other JSON could well have that key, a second one must
 * be in its value, or in the first item if the value is a list. */
static const struct telling_key {
    const char *outer, *inner, *format;
} telling_keys[] = {
    {"traceEvents", NULL, "chrome"},
    {"nodes", "callFrame", "cpuprofile"},
    {"head", "selfSize", "heapprofile"},
    {"shared", "frames", "speedscope"},
    {"profiles", "startValue", "speedscope"},
    {"profiles", "weights", "speedscope"},
    {"meta", "preprocessedProfileVersion", "firefox"},
    {"meta", "stackwalk", "firefox"},
    {"libs", "breakpadId", "firefox"},
    {"threads", "stackTable", "firefox"},
    {"profile", "threads", "firefox"},
};

/* Returns the first row with this outer key, and with this inner key unless that is NULL. */
static const struct telling_key *find_row(struct text outer, const struct text *inner) {
    for (const struct telling_key *row = telling_keys; row < telling_keys + COUNT_OF(telling_keys);
         row++)
        if (text_equal(outer, text_of(row->outer)) &&
            (!inner || text_equal(*inner, text_of(row->inner))))
            return row;
    return NULL;
}

/* Unless it finds a format, this moves past the value. */
static const char *search_object(struct json *json, const char *outer) {
    if (json_peek(json) != JSON_IS_OBJECT) {
        json_skip(json);
        return NULL;
    }
    JSON_MEMBERS (json, key) {
        const struct telling_key *row = find_row(text_of(outer), &key);
        if (row)
            return row->format;
        json_skip(json);
    }
    return NULL;
}

static const char *search_value(struct json *json, const char *outer) {
    if (json_peek(json) != JSON_IS_ARRAY)
        return search_object(json, outer);
    if (!json_enter_array(json) || !json_item(json))
        return NULL;
    const char *format = search_object(json, outer);
    while (!format && json_item(json))
        json_skip(json);
    return format;
}

static const char *identify_object(struct json *json) {
    JSON_MEMBERS (json, key) {
        const struct telling_key *row = find_row(key, NULL);
        if (row) {
            const char *format = row->inner ? search_value(json, row->outer) : row->format;
            if (format)
                return format;
        } else if (JSON_KEY(key, "$schema")) {
            if (text_ends(json_text(json), TEXT("speedscope.app/file-format-schema.json")))
                return "speedscope";
        } else {
            json_skip(json);
        }
    }
    return NULL;
}

/* Only trace events are a list. Some producers begin it with an empty object. */
static const char *identify_list(struct json *json) {
    JSON_ITEMS (json) {
        bool is_empty = true;
        JSON_MEMBERS (json, key) {
            is_empty = false;
            if (JSON_KEY(key, "ph") && json_peek(json) == JSON_IS_STRING)
                return json_text(json).size == 1 ? "chrome" : NULL;
            json_skip(json);
        }
        if (!is_empty)
            break;
    }
    return NULL;
}

static struct text after_space(struct text text) {
    while (text.size && text.data[0] && strchr(" \t\r\n", text.data[0]))
        text = text_after(text, 1);
    return text;
}

static bool begins_with(struct text head, struct text first, struct text second) {
    head = after_space(head);
    return text_starts(head, first) && text_starts(after_space(text_after(head, 1)), second);
}

static struct error *identify_within(const struct input *input, uint64_t size, bool is_list,
                                     const char **name) {
    AUTO(json_free) struct json json = json_over(input, (struct json_range){0, size});
    *name = is_list ? identify_list(&json) : identify_object(&json);
    return json.window.failure ? json_check(&json) : NULL;
}

struct error *identify_json(struct input *input, const char **name) {
    bool is_list = begins_with(input->head, TEXT("["), TEXT("{"));
    *name = NULL;
    if (!is_list && !begins_with(input->head, TEXT("{"), TEXT("\"")))
        return NULL;
    /* The head nearly always tells, and the reader may then do without a copy of the rest. */
    TRY(identify_within(input, input->head.size, is_list, name));
    if (*name)
        return NULL;
    TRY(input_expand(input));
    return identify_within(input, input->size, is_list, name);
}
