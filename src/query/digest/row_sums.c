/* Sums events into a bounded number of rows. */
#include "parts.h"

/* Steps grow in turn with the merging of stacks for the first few doublings, which leaves about a
 * hundred of them. They grow further only once no stack is left to merge. */
#define EARLY_DOUBLINGS 2
#define MOST_DOUBLINGS 10

static void find_places(struct row_sums *sums) {
    const struct ranked_tree *tree = sums->tree;
    for (stack_id node = 0; node < tree->nodes.count; node++) {
        uint32_t place = place_at(node);
        if (tree->ranks.items[node] > sums->highest_rank)
            place = place_beneath(sums->places[place_at(tree->nodes.items[node].parent)]);
        sums->places[place_at(node)] = place;
        sums->places[place_beneath(place_at(node))] = place_beneath(place);
    }
    memset(sums->latest_rows, 0, 2 * tree->nodes.count * sizeof *sums->latest_rows);
}

struct error *row_sums_begin(struct row_sums *sums) {
    size_t count = 2 * sums->tree->nodes.count;
    TRY_ALLOC(sums->places = mem_alloc(count, sizeof *sums->places));
    TRY_ALLOC(sums->latest_rows = mem_alloc(count, sizeof *sums->latest_rows));
    find_places(sums);
    return NULL;
}

static bool is_row(const struct row_sums *sums, uint32_t id, int64_t track, int64_t time,
                   uint32_t place) {
    const int64_t *cells = digest_row(sums->rows, sums->width, id - 1);
    return cells[ROW_TRACK] == track && cells[ROW_TIME] == time && cells[ROW_STACK] == place;
}

/* Returns 1 + the row with this key, which is added if it is new, or 0 if memory runs out. */
static uint32_t find_row(struct row_sums *sums, int64_t track, int64_t time, uint32_t place) {
    struct digest_rows *rows = sums->rows;
    uint64_t hash = hash_pair((uint64_t)track << 32 | place, (uint64_t)time);
    struct probe probe = id_index_probe(&sums->index, hash);
    for (uint32_t id; (id = probe_next(&probe));)
        if (is_row(sums, id, track, time, place))
            return id;
    if (!vec_reserve(&rows->cells, (rows->count + 1) * sums->width) ||
        !id_index_add(&sums->index, hash, (uint32_t)rows->count + 1))
        return 0;
    int64_t *cells = digest_row(rows, sums->width, rows->count++);
    rows->cells.count = rows->count * sums->width;
    memset(cells, 0, sums->width * sizeof *cells);
    cells[ROW_TRACK] = track;
    cells[ROW_TIME] = time;
    cells[ROW_STACK] = place;
    return (uint32_t)rows->count;
}

static ALWAYS_INLINE bool add_to_row(struct row_sums *sums, const int64_t *event) {
    uint32_t place = sums->places[event[ROW_STACK]], id = sums->latest_rows[place];
    if (!id || !is_row(sums, id, event[ROW_TRACK], event[ROW_TIME], place))
        id = sums->latest_rows[place] = find_row(sums, event[ROW_TRACK], event[ROW_TIME], place);
    if (!id)
        return false;
    int64_t *cells = digest_row(sums->rows, sums->width, id - 1);
    for (size_t cell = ROW_METRICS; cell < sums->width; cell++)
        cells[cell] += event[cell];
    return true;
}

/* Moves to the next coarser sums. If there are none, lifts the limit. */
static void choose_coarser(struct row_sums *sums) {
    bool may_double =
        sums->rows->step && sums->doublings < MOST_DOUBLINGS && sums->rows->step <= INT64_MAX / 4;
    bool is_turn_of_steps = sums->coarsenings++ % 2 == 0 && sums->doublings < EARLY_DOUBLINGS;
    if (may_double && (is_turn_of_steps || !sums->highest_rank)) {
        sums->rows->step *= 2;
        sums->doublings++;
    } else if (sums->highest_rank) {
        int lowered = MAX(sums->highest_rank - RANKS_PER_HALVING, 0);
        sums->highest_rank = 0;
        VEC_EACH (rank, &sums->tree->ranks)
            if (*rank <= lowered)
                sums->highest_rank = MAX(sums->highest_rank, *rank);
    } else {
        sums->limit = SIZE_MAX;
    }
}

static struct error *coarsen(struct row_sums *sums) {
    struct digest_rows *rows = sums->rows;
    AUTO(vec_free) int_list finer = rows->cells;
    rows->cells = (int_list){0};
    rows->count = 0;
    id_index_free(&sums->index);
    sums->index = (struct id_index){0};
    choose_coarser(sums);
    find_places(sums);
    for (int64_t *row = finer.items; row < finer.items + finer.count; row += sums->width) {
        if (rows->step)
            row[ROW_TIME] = start_of_step(row[ROW_TIME], rows->step);
        TRY_ALLOC(add_to_row(sums, row));
    }
    return NULL;
}

struct error *row_sums_add(struct row_sums *sums, const int64_t *event) {
    int64_t any = 0;
    for (size_t cell = ROW_METRICS; cell < sums->width; cell++)
        any |= event[cell];
    if (!any)
        return NULL;
    TRY_ALLOC(add_to_row(sums, event));
    while (sums->rows->count > sums->limit)
        TRY(coarsen(sums));
    return NULL;
}

struct error *row_sums_merge(struct row_sums *sums, const struct row_sums *other,
                             const uint32_t *tracks) {
    while (sums->coarsenings < other->coarsenings)
        TRY(coarsen(sums));
    for (size_t index = 0; index < other->rows->count; index++) {
        int64_t row[ROW_METRICS + METRIC_LIMIT];
        memcpy(row, digest_row(other->rows, sums->width, index), sums->width * sizeof *row);
        if (tracks)
            row[ROW_TRACK] = tracks[row[ROW_TRACK]];
        if (sums->rows->step)
            row[ROW_TIME] = start_of_step(row[ROW_TIME], sums->rows->step);
        TRY(row_sums_add(sums, row));
    }
    return NULL;
}

void row_sums_free(struct row_sums *sums) {
    free(sums->places);
    free(sums->latest_rows);
    id_index_free(&sums->index);
}
