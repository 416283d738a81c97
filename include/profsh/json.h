/* A streaming JSON scanner. A reader pulls the values that it wants and skips the others:
 *
 *     JSON_MEMBERS (json, key) {
 *         if (JSON_KEY(key, "size"))
 *             size = json_whole(json, 0);
 *         else
 *             json_skip(json);
 *     }
 *     TRY(json_check(json));
 *
 *  1. Exactly one value must be read or skipped for each member or item.
 *  2. The first failure is kept. After it every loop ends and every value is absent, so a reader
 *     needs to check only once, before it uses what it has read.
 *  3. Memory is one window, which grows only to hold a long string. Text that the scanner returns
 *     is valid until the next call.
 *  4. Bytes that are not UTF-8 are passed on, for profile_string to repair.
 *  5. In a skipped object or array, only the strings and the depth of brackets are followed. */
#ifndef PROFSH_JSON_H
#define PROFSH_JSON_H

#include "profsh/input.h"
#include "profsh/vector.h"

/* Where a value lies in the input. An empty range stands for a value that is absent. */
struct json_range {
    uint64_t start, end;
};

struct json {
    struct window window;
    struct buffer unescaped, key;
    struct error *failure;
    bool is_cut;   /* the failure is that the text ended too early */
    bool is_first; /* an object or array has just been entered, so no comma is due */
};

enum json_type { JSON_IS_END, JSON_IS_OBJECT, JSON_IS_ARRAY, JSON_IS_STRING, JSON_IS_WORD };

/* Scans a range of an expanded input. An empty range reads as null. */
struct json json_over(const struct input *input, struct json_range range);
static inline struct json json_over_all(const struct input *input) {
    return json_over(input, (struct json_range){0, UINT64_MAX});
}
void json_free(struct json *json);
/* Hands over the failure, if there was one. Its message begins with the offset. */
MUST_USE struct error *json_check(struct json *json);
/* Like json_check, but it is also an error if anything but white space is left. */
MUST_USE struct error *json_finish(struct json *json);
/* Records a failure of the reader's own. Both keep an earlier one. json_abort consumes `error`,
 * which may be NULL, and both put the current offset before the message. */
void json_fail(struct json *json, const char *problem);
void json_abort(struct json *json, struct error *error);
static inline uint64_t json_offset(const struct json *json) {
    return window_offset(&json->window);
}

/* The type of the next value. A word is a number, true, false or null. */
enum json_type json_peek(struct json *json);
/* Moves past the next value, and returns where it was, so that it can be read later. */
struct json_range json_skip(struct json *json);

/* Enter an object or an array. They return false for null; any other value is a failure. */
bool json_enter_object(struct json *json);
bool json_enter_array(struct json *json);
/* Move to the next member or item. At the end they leave the object or array and return false. */
bool json_member(struct json *json, struct text *key);
bool json_item(struct json *json);

#define JSON_MEMBERS(json, key)                                                                    \
    for (struct text key = {json_enter_object(json) ? "" : NULL, 0};                               \
         (key).data && json_member(json, &(key));)
#define JSON_ITEMS(json)                                                                           \
    if (json_enter_array(json))                                                                    \
        while (json_item(json))
/* Compares with a literal, which compiles to a few instructions. */
#define JSON_KEY(key, literal)                                                                     \
    ((key).size == sizeof(literal) - 1 && !memcmp((key).data, "" literal, sizeof(literal) - 1))

/* A string without its escapes, or a number as it is written. Any other value is empty text. */
struct text json_text(struct json *json);
/* Reads a number, or a string that holds one, times 10 to the power `scale` (0 to 9) and rounded.
 * Any other value returns `otherwise`. A result is limited to JSON_NUMBER_LIMIT in either
 * direction, so that two can be added or subtracted; a larger one is a failure. */
int64_t json_scaled(struct json *json, int scale, int64_t otherwise);
/* Like json_scaled, but a number that is too large also returns `otherwise`. */
int64_t json_scaled_or(struct json *json, int scale, int64_t otherwise);
/* Appends an array's items as json_scaled reads them, or as json_scaled_or does unless `must_fit`.
 * An item that is no number gives INT64_MIN. This is faster than a call for each item. */
void json_numbers(struct json *json, int scale, bool must_fit, int_list *numbers);
#define JSON_NUMBER_LIMIT (((int64_t)1 << 62) - 1)
static inline int64_t json_whole(struct json *json, int64_t otherwise) {
    return json_scaled(json, 0, otherwise);
}
/* Adds a number to a running sum. Returns false if that would pass JSON_NUMBER_LIMIT. */
static inline bool json_add(int64_t *sum, int64_t number) {
    *sum += number;
    return *sum >= -JSON_NUMBER_LIMIT && *sum <= JSON_NUMBER_LIMIT;
}

#endif
