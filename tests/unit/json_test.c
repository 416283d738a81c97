/* The JSON scanner, held against jansson on random documents. */
#include "check.h"
#include "profsh/json.h"

#include <jansson.h>

static struct context context = {.jobs = 1};

static struct input *input_of(struct text text) {
    struct input *input = input_create(&context);
    CHECK(input);
    CHECK_OK(input_append(input, text, text.size));
    return input;
}

static const char *pick(uint64_t *seed, const char *const *choices, size_t count) {
    return choices[test_random(seed) % count];
}
#define ADD_ONE_OF(out, seed, ...)                                                                 \
    buffer_add(out, text_of(pick(seed, (const char *[]){__VA_ARGS__},                              \
                                 COUNT_OF(((const char *[]){__VA_ARGS__})))))

static void add_space(struct buffer *out, uint64_t *seed) {
    ADD_ONE_OF(out, seed, "", "", "", " ", "\n", "\r\n\t ");
}

/* The number makes keys differ. */
static void add_string(struct buffer *out, uint64_t *seed, size_t number) {
    buffer_format(out, "\"%zu:", number);
    for (uint64_t pieces = test_random(seed) % 6; pieces; pieces--)
        ADD_ONE_OF(out, seed, "a", "a longer piece of text", "\\\"", "\\\\", "\\/", "\\b\\f\\n",
                   "\\r\\t", "\\u0041", "\\u00e9", "\\u20AC", "\\ud83d\\ude00", "é€", "]}", "[{",
                   ",:");
    buffer_add_byte(out, '"');
}

static void add_number(struct buffer *out, uint64_t *seed) {
    ADD_ONE_OF(out, seed, "", "", "-");
    buffer_format(out, "%" PRIu64, test_random(seed) >> (40 + test_random(seed) % 24));
    ADD_ONE_OF(out, seed, "", "", ".5", ".0625", ".12345678901234567890", ".99951");
    ADD_ONE_OF(out, seed, "", "", "", "e2", "E-2", "e+1");
}

// NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it
static void add_value(struct buffer *out, uint64_t *seed, int depth) {
    uint64_t type = test_random(seed) % (depth ? 6 : 3);
    add_space(out, seed);
    if (type == 0) {
        add_string(out, seed, 0);
    } else if (type == 1) {
        add_number(out, seed);
    } else if (type == 2) {
        ADD_ONE_OF(out, seed, "true", "false", "null");
    } else {
        bool is_object = type > 3;
        buffer_add_byte(out, is_object ? '{' : '[');
        for (size_t i = 0, count = test_random(seed) % 5; i < count; i++) {
            buffer_add(out, i ? TEXT(",") : TEXT(""));
            if (is_object) {
                add_space(out, seed);
                add_string(out, seed, i);
                add_space(out, seed);
                buffer_add_byte(out, ':');
            }
            add_value(out, seed, depth - 1);
        }
        buffer_add_byte(out, is_object ? '}' : ']');
    }
    add_space(out, seed);
}

/* Reads a value, skipping parts of it at random, and compares what it reads. */
// NOLINTNEXTLINE(misc-no-recursion): the documents are shallow
static void compare(struct json *json, json_t *expected, uint64_t *seed) {
    size_t count = 0;
    CHECK(expected);
    if (test_random(seed) % 8 == 0) {
        json_skip(json);
    } else if (json_is_object(expected)) {
        JSON_MEMBERS (json, key) {
            compare(json, json_object_getn(expected, key.data, key.size), seed);
            count++;
        }
        CHECK_INT(count, json_object_size(expected));
    } else if (json_is_array(expected)) {
        JSON_ITEMS (json)
            compare(json, json_array_get(expected, count++), seed);
        CHECK_INT(count, json_array_size(expected));
    } else if (json_is_number(expected)) {
        double error = (double)json_scaled(json, 3, 0) - json_number_value(expected) * 1000;
        CHECK(error > -0.501 && error < 0.501);
    } else {
        CHECK_TEXT(json_text(json), json_is_string(expected) ? json_string_value(expected) : "");
    }
}

// NOLINTNEXTLINE(misc-no-recursion): the documents are shallow
static void walk(struct json *json) {
    enum json_type type = json_peek(json);
    if (type == JSON_IS_OBJECT) {
        JSON_MEMBERS (json, key)
            walk(json);
    } else if (type == JSON_IS_ARRAY) {
        JSON_ITEMS (json)
            walk(json);
    } else {
        json_whole(json, 0);
    }
}

/* Spaces before each document put the end of the first window at a random place within it. */
TEST(reads_random_documents_as_jansson_does) {
    for (uint64_t round = 0; round < 400; round++) {
        uint64_t seed = round << 32;
        AUTO(buffer_free) struct buffer document = {0}, padded = {0};
        add_value(&document, &seed, 4);
        json_t *expected = json_loadb(document.data, document.size, JSON_DECODE_ANY, NULL);
        int spaces = (256 << 10) - (int)(test_random(&seed) % document.size);
        buffer_format(&padded, "%*s%s", spaces, "", document.data);
        AUTO(input_release) struct input *input = input_of(buffer_text(&padded));
        AUTO(json_free) struct json json = json_over_all(input);
        compare(&json, expected, &seed);
        json_decref(expected);
        CHECK_OK(json_finish(&json));
    }
}

TEST(knows_every_cut_document_as_cut) {
    for (uint64_t round = 0; round < 40; round++) {
        uint64_t seed = round << 32;
        AUTO(buffer_free) struct buffer document = {0};
        buffer_add_byte(&document, '[');
        add_value(&document, &seed, 2);
        AUTO(input_release) struct input *input = input_of(buffer_text(&document));
        for (size_t size = 1; size <= document.size; size++) {
            AUTO(json_free) struct json read = json_over(input, (struct json_range){0, size});
            AUTO(json_free) struct json skipped = json_over(input, (struct json_range){0, size});
            walk(&read);
            json_skip(&skipped);
            CHECK(read.is_cut && skipped.is_cut);
        }
    }
}

TEST(refuses_broken_documents_as_jansson_does) {
    static const char *const documents[] = {
        "[1,]",      "[,1]",        "[1 2]", "{\"a\" 1}",     "{a:1}", "{\"a\":}", "{\"a\":1,}",
        "[1}",       "[tru]",       "[nil]", "[1x]",          "[--1]", "[1.2.3]",  "[1]]",
        "[\"\\q\"]", "[\"\\u12\"]", "['a']", "[\"\\u0x12\"]", "[.5]",  "[1e]"};
    for (size_t i = 0; i < COUNT_OF(documents); i++) {
        CHECK(!json_loads(documents[i], 0, NULL));
        AUTO(input_release) struct input *input = input_of(text_of(documents[i]));
        AUTO(json_free) struct json json = json_over_all(input);
        walk(&json);
        CHECK(!json.is_cut);
        CHECK_ERROR(json_finish(&json), "offset ");
    }
}

TEST(reads_numbers_exactly_and_long_strings_whole) {
    AUTO(buffer_free) struct buffer text = {0};
    buffer_format(&text, "[1700000000000000.0015,\"12.5\",null,\"%*s\\n\",1e30]", 1 << 20, "");
    AUTO(input_release) struct input *input = input_of(buffer_text(&text));
    AUTO(json_free) struct json json = json_over_all(input);
    CHECK(json_enter_array(&json) && json_item(&json));
    CHECK_INT(json_scaled(&json, 3, 0), 1700000000000000002);
    CHECK(json_item(&json) && json_scaled(&json, 1, 0) == 125);
    CHECK(json_item(&json) && json_whole(&json, -7) == -7);
    CHECK(json_item(&json) && json_text(&json).size == (1 << 20) + 1);
    CHECK(json_item(&json) && !json_whole(&json, 0));
    CHECK_ERROR(json_check(&json), "too large");
}
