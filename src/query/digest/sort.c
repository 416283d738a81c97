/* Puts a digest's tracks and rows in an order that does not depend on ids. */
#include "parts.h"

struct sorting {
    const struct digest *digest;
    const struct profile *profile;
};

static int compare_cells(const int64_t *a, const int64_t *b, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (a[i] != b[i])
            return COMPARE(a[i], b[i]);
    return 0;
}

static int compare_rows(const void *left, const void *right, void *width) {
    return compare_cells(left, right, *(const size_t *)width);
}

static int compare_tracks(const void *left, const void *right, void *shared) {
    const struct sorting *sorting = shared;
    const struct digest_track *a = &sorting->digest->tracks.items[*(const uint32_t *)left];
    const struct digest_track *b = &sorting->digest->tracks.items[*(const uint32_t *)right];
    int order =
        compare_cells((int64_t[]){a->tid, a->pid, a->source, a->has_times, a->is_negative},
                      (int64_t[]){b->tid, b->pid, b->source, b->has_times, b->is_negative}, 5);
    if (order)
        return order;
    return strcmp(profile_chars(sorting->profile, (string_id)MAX(a->thread, 0)),
                  profile_chars(sorting->profile, (string_id)MAX(b->thread, 0)));
}

static void sort_rows(struct digest_rows *rows, size_t width, const uint32_t *track_numbers) {
    for (size_t row = 0; track_numbers && row < rows->count; row++) {
        int64_t *cells = digest_row(rows, width, row);
        cells[ROW_TRACK] = track_numbers[cells[ROW_TRACK]];
    }
    if (rows->count)
        qsort_r(rows->cells.items, rows->count, width * sizeof(int64_t), compare_rows, &width);
}

struct error *digest_sort(struct digest *digest, const struct profile *profile) {
    size_t count = digest->tracks.count;
    if (!count)
        return NULL;
    AUTO_FREE uint32_t *order = mem_alloc(count, sizeof *order);
    AUTO_FREE uint32_t *numbers = mem_alloc(count, sizeof *numbers);
    AUTO_FREE struct digest_track *sorted = mem_alloc(count, sizeof *sorted);
    TRY_ALLOC(order && numbers && sorted);
    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, compare_tracks, &(struct sorting){digest, profile});
    for (uint32_t i = 0; i < count; i++) {
        numbers[order[i]] = i;
        sorted[i] = digest->tracks.items[order[i]];
    }
    memcpy(digest->tracks.items, sorted, count * sizeof *sorted);
    for (size_t set = 0; set < ROW_SET_COUNT; set++)
        sort_rows(&digest->rows[set], digest->width, set == ROWS_OVERALL ? NULL : numbers);
    return NULL;
}
