/* The JSON scanner. The window's bytes are followed by zeros, and a zero ends every token. So the
 * fast paths need no bounds checks, and ask for more input only when they meet a zero. */
#include "profsh/json.h"
#include "profsh/decimal.h"

#include <inttypes.h>

#define END_OF_TEXT (-1)
#define NUMBER_SYNTAX (DECIMAL_SIGN | DECIMAL_EXPONENT)

static const uint8_t no_text[64], null_text[64] = "null";

struct json json_over(const struct input *input, struct json_range range) {
    struct json json = {.window = window_over(input, range.start, range.end)};
    if (range.start == range.end) {
        json.window.at = null_text;
        json.window.end = null_text + strlen("null");
    }
    return json;
}

void json_free(struct json *json) {
    window_free(&json->window);
    buffer_free(&json->unescaped);
    buffer_free(&json->key);
    error_free(json->failure);
    json->failure = NULL;
}

/* ---- Failures ---- */

void json_abort(struct json *json, struct error *error) {
    struct window *window = &json->window;
    if (!error || json->failure) {
        error_free(error);
        return;
    }
    json->failure = error_wrap(error, "offset %" PRIu64, json_offset(json));
    window->limit = window->end_offset = json_offset(json);
    window->at = window->end = no_text;
}

void json_fail(struct json *json, const char *problem) {
    if (!json->failure)
        json_abort(json, error_new("%s", problem));
}

static void fail_at_end(struct json *json) {
    if (json->failure)
        return;
    json->is_cut = !json->window.failure;
    json->window.at = json->window.end;
    json_fail(json, "the JSON is cut short");
}

static void fail_on(struct json *json, int byte, const char *wanted) {
    if (byte == END_OF_TEXT)
        fail_at_end(json);
    else
        json_abort(json, error_new("the JSON should have %s here", wanted));
}

struct error *json_check(struct json *json) {
    struct error *failure = json->failure;
    json->failure = NULL;
    if (json->window.failure) {
        error_free(failure);
        failure = json->window.failure;
        json->window.failure = NULL;
    }
    return failure;
}

struct error *json_finish(struct json *json) {
    if (json_peek(json) != JSON_IS_END)
        json_fail(json, "more text follows the end of the JSON");
    return json_check(json);
}

/* ---- Finding bytes ---- */

/* Keeps the bytes from `at` on and reads more. Returns false if there are no more. */
static bool read_more(struct json *json) {
    size_t kept = window_ready(&json->window);
    window_slide(&json->window, MAX(kept + 1, MIN(kept * 2, WINDOW_LIMIT)));
    return window_ready(&json->window) > kept;
}

static int skip_space(struct json *json) {
    struct window *window = &json->window;
    do {
        const uint8_t *at = window->at;
        while (*at == ' ' || *at == '\n' || *at == '\t' || *at == '\r')
            at++;
        window->at = at;
        if (at < window->end)
            return *at;
    } while (read_more(json));
    return END_OF_TEXT;
}

/* Moves to the next byte that is not white space, and returns it. */
static ALWAYS_INLINE int next_byte(struct json *json) {
    int byte = *json->window.at;
    return LIKELY(byte > ' ') ? byte : skip_space(json);
}

typedef int8_t byte_block __attribute__((vector_size(16)));

/* Finds the first quote or zero, or else the first backslash (in a string) or bracket (outside). */
static ALWAYS_INLINE const uint8_t *find_mark(const uint8_t *at, bool in_string) {
    for (;; at += sizeof(byte_block)) {
        byte_block bytes;
        memcpy(&bytes, at, sizeof bytes);
        byte_block marks = (bytes == '"') | (bytes == 0);
        if (in_string)
            marks |= bytes == '\\';
        else /* square and curly brackets differ only in one bit */
            marks |= ((bytes | 0x20) == '{') | ((bytes | 0x20) == '}');
        uint64_t halves[2];
        memcpy(halves, &marks, sizeof halves);
        if (halves[0])
            return at + __builtin_ctzll(halves[0]) / 8;
        if (halves[1])
            return at + 8 + __builtin_ctzll(halves[1]) / 8;
    }
}

/* ---- Strings ---- */

static bool take_code_unit(struct text *rest, uint64_t *unit) {
    if (rest->size < 6 || !text_starts(*rest, TEXT("\\u")) || (rest->data[3] | 0x20) == 'x' ||
        !text_to_u64((struct text){rest->data + 2, 4}, 16, unit))
        return false;
    *rest = text_after(*rest, 6);
    return true;
}

static void add_utf8(struct buffer *out, uint64_t code) {
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    buffer_add_byte(out, (char)(leads[following] | code >> 6 * following));
    while (following--)
        buffer_add_byte(out, (char)(0x80 | (code >> 6 * following & 0x3f)));
}

/* `rest` begins with a backslash and at least one more byte. */
static bool take_escape(struct text *rest, struct buffer *out) {
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = memchr(letters, rest->data[1], sizeof letters - 1);
    if (letter) {
        buffer_add_byte(out, meanings[letter - letters]);
        *rest = text_after(*rest, 2);
        return true;
    }
    uint64_t code, low;
    if (!take_code_unit(rest, &code))
        return false;
    struct text after_pair = *rest;
    if ((code & 0xfc00) == 0xd800 && take_code_unit(&after_pair, &low) &&
        (low & 0xfc00) == 0xdc00) {
        code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
        *rest = after_pair;
    }
    add_utf8(out, code);
    return true;
}

static struct text unescape(struct json *json, struct text rest) {
    struct buffer *out = &json->unescaped;
    out->size = 0;
    for (const char *escape; (escape = memchr(rest.data, '\\', rest.size));) {
        buffer_add(out, text_between(rest.data, escape));
        rest = text_between(escape, rest.data + rest.size);
        if (!take_escape(&rest, out)) {
            json_fail(json, "a string has an escape that JSON does not allow");
            return TEXT("");
        }
    }
    buffer_add(out, rest);
    if (out->failed)
        json_abort(json, error_no_memory());
    return buffer_text(out);
}

/* Moves past the string at `at`, and returns its content with the escapes still in it. */
static struct text take_escaped_string(struct json *json) {
    struct window *window = &json->window;
    for (size_t checked = 1;;) {
        const uint8_t *mark = find_mark(window->at + checked, true);
        checked = (size_t)(mark - window->at);
        if (*mark == '"') {
            struct text content = {(const char *)window->at + 1, checked - 1};
            window->at = mark + 1;
            return content;
        }
        if (*mark && mark + 1 < window->end) {
            checked += 2;
        } else if (!*mark && mark < window->end) {
            json_fail(json, "a string holds a zero byte");
            return TEXT("");
        } else if (!read_more(json)) {
            fail_at_end(json);
            return TEXT("");
        }
    }
}

static ALWAYS_INLINE struct text take_string(struct json *json) {
    const uint8_t *start = json->window.at + 1, *mark = find_mark(start, true);
    if (UNLIKELY(*mark != '"'))
        return unescape(json, take_escaped_string(json));
    json->window.at = mark + 1;
    return text_between((const char *)start, (const char *)mark);
}

/* ---- Words ---- */

static bool is_in_word(uint8_t byte) {
    return is_digit(byte) || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') || byte == '.' ||
           byte == '-' || byte == '+';
}

/* Python writes the last three, though JSON has no such words. */
static bool is_constant(struct text word) {
    return JSON_KEY(word, "null") || JSON_KEY(word, "true") || JSON_KEY(word, "false") ||
           JSON_KEY(word, "NaN") || JSON_KEY(word, "Infinity") || JSON_KEY(word, "-Infinity");
}

/* Moves past the word at `at`. Returns it if it is a number, and otherwise empty text. */
static struct text take_word(struct json *json) {
    struct window *window = &json->window;
    size_t size = 0, digits = 0;
    do {
        for (; is_in_word(window->at[size]); size++)
            digits += is_digit(window->at[size]);
    } while (size == window_ready(window) && read_more(json));
    struct text word = {(const char *)window->at, size};
    struct decimal number;
    if (is_constant(word)) {
        word.size = 0;
    } else if (!size || (digits < size && !decimal_parse(word, NUMBER_SYNTAX, 0, &number))) {
        fail_on(json, size == window_ready(window) ? END_OF_TEXT : 0, "a value");
        return TEXT("");
    }
    window->at += size;
    return word;
}

/* ---- Values ---- */

static ALWAYS_INLINE enum json_type type_of(int byte) {
    switch (byte) {
    case END_OF_TEXT:
        return JSON_IS_END;
    case '{':
        return JSON_IS_OBJECT;
    case '[':
        return JSON_IS_ARRAY;
    case '"':
        return JSON_IS_STRING;
    default:
        return JSON_IS_WORD;
    }
}

enum json_type json_peek(struct json *json) {
    return type_of(next_byte(json));
}

static void skip_container(struct json *json) {
    struct window *window = &json->window;
    size_t depth = 0;
    do {
        const uint8_t *mark = window->at = find_mark(window->at, false);
        if (*mark == '"') {
            take_escaped_string(json);
        } else if (*mark) {
            depth = (*mark | 0x20) == '{' ? depth + 1 : depth - 1;
            window->at++;
        } else if (mark < window->end) {
            fail_on(json, 0, "no zero byte");
        } else if (!read_more(json)) {
            fail_at_end(json);
        }
    } while (depth && !json->failure);
}

struct json_range json_skip(struct json *json) {
    enum json_type type = type_of(next_byte(json));
    uint64_t start = json_offset(json);
    if (type == JSON_IS_STRING)
        take_escaped_string(json);
    else if (type == JSON_IS_OBJECT || type == JSON_IS_ARRAY)
        skip_container(json);
    else
        take_word(json);
    return (struct json_range){start, json_offset(json)};
}

struct text json_text(struct json *json) {
    enum json_type type = type_of(next_byte(json));
    if (type == JSON_IS_STRING)
        return take_string(json);
    if (type != JSON_IS_WORD) {
        json_skip(json);
        return TEXT("");
    }
    const uint8_t *start = json->window.at, *end = start;
    while (is_digit(*end))
        end++;
    if (UNLIKELY(end == start || *end != ','))
        return take_word(json);
    json->window.at = end;
    return text_between((const char *)start, (const char *)end);
}

static int64_t take_any_number(struct json *json, int scale, int64_t otherwise, bool must_fit) {
    int64_t value;
    struct text text = json_text(json);
    if (!text.size || !decimal_to_scaled(text, NUMBER_SYNTAX, scale, &value))
        return otherwise;
    if (value >= -JSON_NUMBER_LIMIT && value <= JSON_NUMBER_LIMIT)
        return value;
    if (must_fit)
        json_fail(json, "a number is too large: the limit is 2^62 - 1 in its metric's unit");
    return otherwise;
}

/* The common number, with no sign or exponent and at most 18 digits, is read here in one pass. */
static ALWAYS_INLINE int64_t take_number(struct json *json, int scale, int64_t otherwise,
                                         bool must_fit) {
    next_byte(json);
    const uint8_t *start = json->window.at, *at = start;
    if (*at == 'n' && !memcmp(at, "null,", strlen("null,"))) { /* whole columns are null */
        json->window.at += strlen("null");
        return otherwise;
    }
    uint64_t value = 0;
    for (; is_digit(*at); at++)
        value = value * 10 + (uint64_t)(*at - '0');
    ptrdiff_t digits = at - start;
    int places = scale;
    if (*at == '.') {
        for (at++; places && is_digit(*at); at++, places--)
            value = value * 10 + (uint64_t)(*at - '0');
        value += *at >= '5' && *at <= '9';
        while (is_digit(*at))
            at++;
    }
    if (UNLIKELY(!digits || digits + scale > 18 || !*at || (*at != ',' && is_in_word(*at))))
        return take_any_number(json, scale, otherwise, must_fit);
    while (places--)
        value *= 10;
    json->window.at = at;
    return (int64_t)value;
}

int64_t json_scaled(struct json *json, int scale, int64_t otherwise) {
    return take_number(json, scale, otherwise, true);
}

int64_t json_scaled_or(struct json *json, int scale, int64_t otherwise) {
    return take_number(json, scale, otherwise, false);
}

/* ---- Objects and arrays ---- */

static ALWAYS_INLINE bool enter(struct json *json, char bracket, const char *wanted) {
    int byte = next_byte(json);
    if (LIKELY(byte == bracket)) {
        json->window.at++;
        json->is_first = true;
        return true;
    }
    if (byte == 'n')
        take_word(json);
    else
        fail_on(json, byte, wanted);
    return false;
}

bool json_enter_object(struct json *json) {
    return enter(json, '{', "an object");
}

bool json_enter_array(struct json *json) {
    return enter(json, '[', "an array");
}

static ALWAYS_INLINE bool advance(struct json *json, char closing_bracket) {
    int byte = next_byte(json);
    bool is_first = json->is_first;
    json->is_first = false;
    if (LIKELY(byte == ',' && !is_first) || byte == closing_bracket) {
        json->window.at++;
        return byte == ',';
    }
    if (is_first && byte != END_OF_TEXT)
        return true;
    fail_on(json, byte, "a comma or a closing bracket");
    return false;
}

void json_numbers(struct json *json, int scale, bool must_fit, int_list *numbers) {
    if (!json_enter_array(json))
        return;
    while (advance(json, ']'))
        if (UNLIKELY(!vec_push(numbers, take_number(json, scale, INT64_MIN, must_fit))))
            json_abort(json, error_no_memory());
}

bool json_item(struct json *json) {
    return advance(json, ']');
}

/* Looking for the colon may slide the window, so the key is copied first. */
static bool take_distant_colon(struct json *json, struct text *key) {
    json->key.size = 0;
    buffer_add(&json->key, *key);
    *key = buffer_text(&json->key);
    if (json->key.failed)
        json_abort(json, error_no_memory());
    int byte = next_byte(json);
    if (byte == ':')
        json->window.at++;
    else
        fail_on(json, byte, "a colon");
    return byte == ':';
}

bool json_member(struct json *json, struct text *key) {
    if (!advance(json, '}'))
        return false;
    int byte = next_byte(json);
    if (UNLIKELY(byte != '"')) {
        fail_on(json, byte, "a key");
        return false;
    }
    *key = take_string(json);
    if (UNLIKELY(*json->window.at != ':'))
        return take_distant_colon(json, key);
    json->window.at++;
    return true;
}
