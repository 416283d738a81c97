/* The names of units, and the suffixes that people write after a number. */
#include "profsh/units.h"

const char *unit_name(enum unit unit) {
    static const char *const names[] = {"number",  "count", "ns",   "bytes",
                                        "address", "text",  "ratio"};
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
