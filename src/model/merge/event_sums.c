/* Adds up events that have the same stack and fields, so that merging many inputs takes memory by
 * distinct stacks. A row is the stack, then a value for each column of the kind. */
#include "profsh/event_writer.h"
#include "profsh/merge.h"

#define ROWS_AHEAD ((size_t)8)

struct kind_sums {
    struct kind *kind;
    size_t width, count;
    int_list cells;
    struct id_index index; /* 1 + the row */
};

static int64_t absent_value(const struct kind *kind, size_t column) {
    return batch_column(kind, &(struct batch){0}, column).base;
}

/* Gives the rows the columns that the kind has gained. */
static struct error *widen(struct kind_sums *sums) {
    size_t width = 1 + sums->kind->columns.count;
    TRY_ALLOC(vec_reserve(&sums->cells, sums->count * width));
    for (size_t row = width > sums->width ? sums->count : 0; row--;) {
        int64_t *cells = sums->cells.items + row * width;
        memmove(cells, sums->cells.items + row * sums->width, sums->width * sizeof *cells);
        for (size_t i = sums->width; i < width; i++)
            cells[i] = absent_value(sums->kind, i - 1);
    }
    sums->width = width;
    return NULL;
}

static struct error *find_kind(struct event_sums *all, struct kind *kind, struct kind_sums **sums) {
    VEC_EACH (known, &all->kinds)
        if (known->kind == kind)
            return widen(*sums = known);
    TRY_ALLOC(vec_push(&all->kinds, (struct kind_sums){.kind = kind}));
    kind->summed = true;
    return widen(*sums = &vec_last(&all->kinds));
}

/* A batch as rows of the pooled kind. */
struct rows {
    int_list cells;
    id_list keys, metrics; /* places in a row */
    uint32_t hashes[BATCH_SIZE];
    int64_t values[BATCH_SIZE];
};

static void rows_free(struct rows **rows) {
    if (!*rows)
        return;
    vec_free(&(*rows)->cells);
    vec_free(&(*rows)->keys);
    vec_free(&(*rows)->metrics);
    free(*rows);
}

static void put_column(struct rows *rows, size_t place, size_t width, size_t count) {
    for (size_t row = 0; row < count; row++)
        rows->cells.items[row * width + place] = rows->values[row];
}

/* Absent fields are left out, so that a new column changes no hash. */
static uint32_t hash_key(const id_list *keys, const int64_t *row) {
    uint64_t hash = hash_int((uint64_t)row[0]);
    VEC_EACH (key, keys)
        if (row[*key] && row[*key] != VALUE_NIL)
            hash = hash_pair(hash + *key, (uint64_t)row[*key]);
    return (uint32_t)hash;
}

static bool has_same_key(const id_list *keys, const int64_t *a, const int64_t *b) {
    VEC_EACH (key, keys)
        if (a[*key] != b[*key])
            return false;
    return a[0] == b[0];
}

static struct error *add_row(struct kind_sums *sums, const struct rows *rows, size_t number) {
    const int64_t *row = rows->cells.items + number * sums->width;
    struct probe probe = id_index_probe(&sums->index, rows->hashes[number]);
    for (uint32_t id; (id = probe_next(&probe));) {
        int64_t *known = sums->cells.items + (id - 1) * sums->width;
        if (!has_same_key(&rows->keys, known, row))
            continue;
        VEC_EACH (metric, &rows->metrics)
            if (__builtin_add_overflow(known[*metric], row[*metric], &known[*metric]))
                return error_new("the sum of '%s' does not fit in 64 bits",
                                 sums->kind->columns.items[*metric - 1].name);
        return NULL;
    }
    TRY_ALLOC(sums->count < ID_LIMIT && vec_reserve(&sums->cells, (sums->count + 1) * sums->width));
    memcpy(sums->cells.items + sums->count * sums->width, row, sums->width * sizeof *row);
    TRY_ALLOC(id_index_add(&sums->index, rows->hashes[number], (uint32_t)++sums->count));
    return NULL;
}

/* Prefetches in two steps: a row's slot in the index well ahead, and later the sum that the slot
 * points to. */
static struct error *add_rows(struct kind_sums *sums, struct rows *rows, size_t count) {
    for (size_t row = 0; row < count; row++)
        rows->hashes[row] = hash_key(&rows->keys, rows->cells.items + row * sums->width);
    for (size_t row = 0; row < count; row++) {
        if (sums->count && row + 2 * ROWS_AHEAD < count) {
            const struct id_slot *slots = sums->index.slots;
            size_t mask = sums->index.capacity - 1;
            __builtin_prefetch(&slots[rows->hashes[row + 2 * ROWS_AHEAD] & mask]);
            size_t id = slots[rows->hashes[row + ROWS_AHEAD] & mask].id;
            __builtin_prefetch(sums->cells.items + (MAX(id, 1) - 1) * sums->width);
        }
        TRY(add_row(sums, rows, row));
    }
    return NULL;
}

static struct error *sort_columns(const struct kind *pooled, struct rows *rows) {
    for (uint32_t i = 0; i < pooled->columns.count; i++) {
        id_list *places = pooled->columns.items[i].is_metric ? &rows->metrics : &rows->keys;
        TRY_ALLOC(vec_push(places, i + 1));
    }
    return NULL;
}

struct error *event_sums_add(struct event_sums *all, struct translation *translation,
                             const struct kind *kind, const stack_id *stacks) {
    AUTO(vec_free) id_list positions = {0};
    AUTO(rows_free) struct rows *rows = mem_zeroed(1, sizeof *rows);
    struct kind *pooled;
    struct kind_sums *sums;
    TRY_ALLOC(rows);
    TRY(translate_kind(translation, kind, &pooled, &positions));
    TRY(find_kind(all, pooled, &sums));
    TRY(sort_columns(pooled, rows));
    VEC_EACH (batch, &kind->batches) {
        size_t width = sums->width, count = batch->count;
        TRY_ALLOC(vec_reserve(&rows->cells, count * width));
        for (size_t row = 0; row < count; row++)
            rows->cells.items[row * width] = stacks[batch->stacks[row]];
        for (size_t i = 1; batch->column_count + 1 < width && i < width; i++) {
            column_unpack(&(struct column){.base = absent_value(pooled, i - 1)}, count,
                          rows->values);
            put_column(rows, i, width, count);
        }
        for (size_t i = 0; i < batch->column_count; i++) {
            column_unpack(&batch->columns[i], count, rows->values);
            for (size_t row = 0; kind->columns.items[i].unit == UNIT_TEXT && row < count; row++)
                rows->values[row] = translate_string(translation, (string_id)rows->values[row]);
            put_column(rows, 1 + positions.items[i], width, count);
        }
        TRY(add_rows(sums, rows, count));
    }
    return NULL;
}

struct error *event_sums_write(struct event_sums *all, struct profile *profile) {
    VEC_EACH (sums, &all->kinds) {
        TRY(widen(sums));
        struct event_writer writer = event_writer_begin(profile, sums->kind);
        for (size_t i = 0; i < sums->count; i++) {
            const int64_t *row = sums->cells.items + i * sums->width;
            event_writer_add(&writer, (stack_id)row[0], row + 1);
        }
        event_writer_end(&writer);
    }
    return profile_check(profile);
}

void event_sums_free(struct event_sums *all) {
    VEC_EACH (sums, &all->kinds) {
        vec_free(&sums->cells);
        id_index_free(&sums->index);
    }
    vec_free(&all->kinds);
}
