/* The names of units, and the suffixes that people write after a number. */
#include "profsh/units.h"

#include <ctype.h>

#define SECOND INT64_C(1000000000)

const char *unit_name(enum unit unit) {
    static const char *const names[] = {"number", "count", "ns",   "bytes",  "address",
                                        "text",   "ratio", "date", "boolean"};
    return names[unit];
}

int64_t unit_factor(struct text suffix, enum unit *unit) {
    static const struct {
        const char *suffix;
        enum unit unit;
        int64_t factor;
    } units[] = {
        {"ns", UNIT_NS, 1},
        {"us", UNIT_NS, 1000},
        {"µs", UNIT_NS, 1000},
        {"ms", UNIT_NS, 1000000},
        {"s", UNIT_NS, 1000000000},
        {"min", UNIT_NS, 60000000000},
        {"h", UNIT_NS, 3600000000000},
        {"B", UNIT_BYTES, 1},
        {"kB", UNIT_BYTES, 1000},
        {"KB", UNIT_BYTES, 1000},
        {"MB", UNIT_BYTES, 1000000},
        {"GB", UNIT_BYTES, 1000000000},
        {"TB", UNIT_BYTES, 1000000000000},
        {"KiB", UNIT_BYTES, (int64_t)1 << 10},
        {"MiB", UNIT_BYTES, (int64_t)1 << 20},
        {"GiB", UNIT_BYTES, (int64_t)1 << 30},
        {"TiB", UNIT_BYTES, (int64_t)1 << 40},
    };
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (text_equal(suffix, text_of(units[i].suffix))) {
            *unit = units[i].unit;
            return units[i].factor;
        }
    return 0;
}

struct scaled_unit unit_from_name(struct text name, enum unit otherwise) {
    static const struct {
        const char *spellings;
        struct scaled_unit scaled;
    } units[] = {
        {"count", {UNIT_COUNT, 1}},
        {"pointer", {UNIT_ADDRESS, 1}},
        {"nanosecond ns", {UNIT_NS, 1}},
        {"microsecond us µs μs", {UNIT_NS, 1000}},
        {"millisecond ms", {UNIT_NS, 1000000}},
        {"second sec s", {UNIT_NS, SECOND}},
        {"minute min", {UNIT_NS, 60 * SECOND}},
        {"hour hr", {UNIT_NS, 3600 * SECOND}},
        {"day", {UNIT_NS, 86400 * SECOND}},
        {"byte b", {UNIT_BYTES, 1}},
        {"kilobyte kbyte kb kib", {UNIT_BYTES, INT64_C(1) << 10}},
        {"megabyte mbyte mb mib", {UNIT_BYTES, INT64_C(1) << 20}},
        {"gigabyte gbyte gb gib", {UNIT_BYTES, INT64_C(1) << 30}},
        {"terabyte tbyte tb tib", {UNIT_BYTES, INT64_C(1) << 40}},
        {"petabyte pbyte pb pib", {UNIT_BYTES, INT64_C(1) << 50}},
    };
    char letters[sizeof "microseconds"];
    struct text lower = {letters, MIN(name.size, sizeof letters)};
    for (size_t i = 0; i < lower.size; i++)
        letters[i] = isascii(name.data[i]) ? (char)tolower(name.data[i]) : name.data[i];
    struct text singular = {letters, lower.size - (lower.size > 2 && text_ends(lower, TEXT("s")))};
    for (size_t i = 0; i < COUNT_OF(units); i++)
        for (struct text rest = text_of(units[i].spellings), word; (word = text_word(&rest)).size;)
            if (text_equal(word, lower) || text_equal(word, singular))
                return units[i].scaled;
    return (struct scaled_unit){otherwise, 1};
}

const char *unit_long_name(enum unit unit) {
    static const char *const words[UNIT_COUNT_OF] = {[UNIT_COUNT] = "count",
                                                     [UNIT_NS] = "nanoseconds",
                                                     [UNIT_BYTES] = "bytes",
                                                     [UNIT_ADDRESS] = "pointer"};
    return words[unit];
}
