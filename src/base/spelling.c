/* Suggests the nearest valid name for one that was misspelt. */
#include "profsh/spelling.h"

#define LONGEST_COMPARED 64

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
