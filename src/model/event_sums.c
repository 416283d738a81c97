/* Adds up events that have the same stack and fields, so that merging many inputs takes memory by
 * distinct stacks. A row is the stack, then a value for each column of the kind. */
#include "profsh/model.h"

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

static bool has_same_key(const struct kind_sums *sums, const int64_t *a, const int64_t *b) {
    for (size_t i = 1; i < sums->width; i++)
        if (a[i] != b[i] && !sums->kind->columns.items[i - 1].is_metric)
            return false;
    return a[0] == b[0];
}

/* Absent fields are left out, so that a new column changes no hash. */
static uint64_t hash_key(const struct kind_sums *sums, const int64_t *row) {
    uint64_t hash = hash_int((uint64_t)row[0]);
    for (size_t i = 1; i < sums->width; i++)
        if (!sums->kind->columns.items[i - 1].is_metric && row[i] && row[i] != VALUE_NIL)
            hash = hash_pair(hash + i, (uint64_t)row[i]);
    return hash;
}

/* `row` lies just past the last one, and becomes one unless its key is known. */
static struct error *add_row(struct kind_sums *sums, const int64_t *row) {
    uint64_t hash = hash_key(sums, row);
    struct probe probe = id_index_probe(&sums->index, hash);
    for (uint32_t id; (id = probe_next(&probe));) {
        int64_t *known = sums->cells.items + (id - 1) * sums->width;
        if (!has_same_key(sums, known, row))
            continue;
        for (size_t i = 1; i < sums->width; i++)
            if (sums->kind->columns.items[i - 1].is_metric &&
                __builtin_add_overflow(known[i], row[i], &known[i]))
                return error_new("the sum of '%s' does not fit in 64 bits",
                                 sums->kind->columns.items[i - 1].name);
        return NULL;
    }
    TRY_ALLOC(sums->count < ID_LIMIT && id_index_add(&sums->index, hash, (uint32_t)++sums->count));
    return NULL;
}

struct error *event_sums_add(struct event_sums *all, struct translation *translation,
                             const struct kind *kind, const stack_id *stacks) {
    AUTO(vec_free) id_list positions = {0};
    struct kind *pooled;
    struct kind_sums *sums;
    TRY(translate_kind(translation, kind, &pooled, &positions));
    TRY(find_kind(all, pooled, &sums));
    VEC_EACH (batch, &kind->batches)
        for (size_t event = 0; event < batch->count; event++) {
            TRY_ALLOC(vec_reserve(&sums->cells, (sums->count + 1) * sums->width));
            int64_t *row = sums->cells.items + sums->count * sums->width;
            row[0] = stacks[batch->stacks[event]];
            for (size_t i = 1; batch->column_count + 1 < sums->width && i < sums->width; i++)
                row[i] = absent_value(pooled, i - 1);
            for (size_t i = 0; i < batch->column_count; i++) {
                int64_t value = column_get(&batch->columns[i], event);
                row[1 + positions.items[i]] = kind->columns.items[i].unit == UNIT_TEXT
                                                  ? translate_string(translation, (string_id)value)
                                                  : value;
            }
            TRY(add_row(sums, row));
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
