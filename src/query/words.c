/* Units as people write them, and help for a name that they misspelt. */
#include "profsh/query.h"

#define LONGEST_COMPARED 64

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

/* Insertions, deletions, changes and swaps of neighbours, ignoring the case of ASCII letters. */
static size_t edit_distance(struct text a, struct text b) {
    if (a.size > LONGEST_COMPARED || b.size > LONGEST_COMPARED)
        return SIZE_MAX;
    uint8_t cost[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1];
    for (size_t i = 0; i <= a.size; i++)
        for (size_t j = 0; j <= b.size; j++) {
            int best = (int)(i + j);
            if (i && j) {
                best = cost[i - 1][j - 1] + ((a.data[i - 1] | 0x20) != (b.data[j - 1] | 0x20));
                best = MIN(best, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
            }
            if (i > 1 && j > 1 && a.data[i - 1] == b.data[j - 2] && a.data[i - 2] == b.data[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (uint8_t)best;
        }
    return cost[a.size][b.size];
}

static bool is_listed(const struct choices *choices, const char *name) {
    for (struct text rest = buffer_text(&choices->listed); rest.size;)
        if (text_equal(text_trim(text_split(&rest, ',')), text_of(name)))
            return true;
    return false;
}

void choices_add(struct choices *choices, const char *name) {
    if (is_listed(choices, name))
        return;
    buffer_format(&choices->listed, "%s%s", choices->listed.size ? ", " : "", name);
    size_t distance = edit_distance(choices->wanted, text_of(name));
    size_t allowed = MAX(choices->wanted.size / 3, 1);
    if (distance > allowed && choices->wanted.size >= 3 &&
        text_starts(text_of(name), choices->wanted))
        distance = allowed; /* an abbreviation */
    if (distance <= allowed && (!choices->nearest || distance < choices->distance)) {
        choices->nearest = name;
        choices->distance = distance;
    }
}

struct error *choices_error(struct choices *choices, const char *problem) {
    AUTO(buffer_free) struct buffer listed = choices->listed;
    choices->listed = (struct buffer){0};
    TRY_ALLOC(!listed.failed);
    const char *all = listed.size ? listed.data : "none";
    if (choices->nearest)
        return error_new("%s '%.*s'; did you mean '%s'? There are: %s", problem,
                         TEXT_ARGS(choices->wanted), choices->nearest, all);
    return error_new("%s '%.*s'; there are: %s", problem, TEXT_ARGS(choices->wanted), all);
}
