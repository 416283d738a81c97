/* Result tables and their order. */
#include "../view.h"
#include "profsh/bytes.h"

#include <math.h>

#define RADIX_WORTHWHILE 2048

struct error *table_begin(struct table *table, const struct view *view) {
    table->profile = profile_retain(view->profile);
    return view_measure(view, &table->measure);
}

void table_free(struct table *table) {
    profile_release(&table->profile);
    vec_free(&table->columns);
    vec_free(&table->cells);
    free(table->order);
    stack_table_free(&table->stacks);
    *table = (struct table){0};
}

struct error *table_add_column(struct table *table, struct table_column column) {
    VEC_EACH (other, &table->columns)
        if (!strcmp(other->name, column.name))
            return error_new("the table would have two columns called '%s'", column.name);
    column.name =
        profile_chars(table->profile, profile_string(table->profile, text_of(column.name)));
    TRY_ALLOC(vec_push(&table->columns, column));
    return profile_check(table->profile);
}

struct error *table_add_metric(struct table *table, size_t metric, const char *part,
                               int64_t whole) {
    const struct column_spec *spec = measure_spec(&table->measure, metric);
    AUTO_FREE char *name = mem_format("%s_%s", table->measure.names[metric], part);
    TRY_ALLOC(name);
    struct table_column column = {
        metric ? name : part, VALUE_INTEGER, spec->unit, false, true, whole};
    return table_add_column(table, column);
}

int64_t *table_add_row(struct table *table) {
    size_t width = table->columns.count;
    if (table->row_count == ID_LIMIT || !vec_reserve(&table->cells, table->cells.count + width))
        return NULL;
    table->row_count++;
    table->cells.count += width;
    return table->cells.items + table->cells.count - width;
}

struct error *table_add_text_columns(struct table *table, const char *const *names,
                                     bool is_detail) {
    for (; *names; names++)
        TRY(table_add_column(table, (struct table_column){.name = *names,
                                                          .type = VALUE_TEXT,
                                                          .unit = UNIT_TEXT,
                                                          .is_detail = is_detail}));
    return NULL;
}

struct error *table_add_function_columns(struct table *table) {
    TRY(table_add_text_columns(table, (const char *[]){"name", NULL}, false));
    TRY(table_add_text_columns(
        table, (const char *[]){"signature", "module", "class", "file", NULL}, true));
    return table_add_column(
        table, (struct table_column){.name = "unknown", .type = VALUE_BOOLEAN, .is_detail = true});
}

int64_t *table_add_function_row(struct table *table, const struct function *function) {
    const string_id keys[] = {function->name, function->signature, function->module,
                              function->class_name, function->file};
    int64_t *cell = table_add_row(table);
    if (!cell)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        *cell++ = value_from_string(keys[i]);
    *cell++ = function->unknown;
    return cell;
}

static int compare_strings(const struct profile *profile, string_id a, string_id b) {
    return a == b ? 0 : strcmp(profile_chars(profile, a), profile_chars(profile, b));
}

int compare_functions(const struct profile *profile, function_id a, function_id b) {
    const struct function *left = &profile->functions.items[a],
                          *right = &profile->functions.items[b];
    int order = compare_strings(profile, left->name, right->name);
    if (!order)
        order = compare_strings(profile, left->signature, right->signature);
    return order ? order : compare_strings(profile, left->module, right->module);
}

/* Returns a sort key for a cell. For text, the key covers only the first eight bytes. */
static uint64_t rank_of(const struct table *table, uint32_t row, struct sort_key key) {
    const uint64_t sign = (uint64_t)1 << 63;
    const struct table_column *column = &table->columns.items[key.column];
    int64_t cell = table_cell(table, row, key.column);
    if (column->type == VALUE_REAL ? isnan(value_to_real(cell)) : cell == VALUE_NIL)
        return UINT64_MAX;
    if (key.by_size)
        cell = llabs(cell);
    uint64_t rank = column->unit == UNIT_ADDRESS ? (uint64_t)cell : (uint64_t)cell ^ sign;
    if (column->type == VALUE_REAL && cell < 0)
        rank = ~(uint64_t)cell;
    if (column->type == VALUE_TEXT) {
        struct text text = profile_text(table->profile, (string_id)cell);
        char prefix[8] = {0};
        memcpy(prefix, text.data, MIN(text.size, sizeof prefix));
        rank = load_be(prefix, sizeof prefix);
    }
    return MIN(key.descending ? ~rank : rank, UINT64_MAX - 1);
}

struct sort_entry {
    uint64_t rank; /* by the first key */
    uint32_t row, position;
};

struct sorting {
    const struct table *table;
    const struct sort_key *keys;
    size_t key_count;
};

static int compare_entries(const void *left, const void *right, void *shared) {
    const struct sort_entry *a = left, *b = right;
    const struct sorting *sorting = shared;
    const struct table *table = sorting->table;
    if (a->rank != b->rank)
        return COMPARE(a->rank, b->rank);
    for (const struct sort_key *key = sorting->keys; key < sorting->keys + sorting->key_count;
         key++) {
        int64_t x = table_cell(table, a->row, key->column),
                y = table_cell(table, b->row, key->column);
        if (x == y)
            continue;
        uint64_t x_rank = rank_of(table, a->row, *key), y_rank = rank_of(table, b->row, *key);
        if (x_rank != y_rank)
            return COMPARE(x_rank, y_rank);
        if (table->columns.items[key->column].type == VALUE_TEXT)
            return (key->descending ? -1 : 1) *
                   compare_strings(table->profile, (string_id)x, (string_id)y);
    }
    return COMPARE(a->position, b->position);
}

/* Least significant byte first, skipping bytes in which all agree. Returns the sorted array. */
static struct sort_entry *radix_sort(struct sort_entry *from, struct sort_entry *to, size_t count) {
    uint64_t varying = 0;
    for (size_t i = 0; i < count; i++)
        varying |= from[i].rank ^ from[0].rank;
    for (unsigned shift = 0; shift < 64; shift += 8) {
        if (!(varying >> shift & 0xff))
            continue;
        size_t starts[257] = {0};
        for (size_t i = 0; i < count; i++)
            starts[(from[i].rank >> shift & 0xff) + 1]++;
        for (size_t digit = 1; digit < 256; digit++)
            starts[digit] += starts[digit - 1];
        for (size_t i = 0; i < count; i++)
            to[starts[from[i].rank >> shift & 0xff]++] = from[i];
        struct sort_entry *sorted = to;
        to = from;
        from = sorted;
    }
    return from;
}

static void sort_ties(struct sort_entry *entries, size_t count, struct sorting *sorting) {
    for (size_t start = 0, end = 1; start < count; start = end++) {
        while (end < count && entries[end].rank == entries[start].rank)
            end++;
        if (end - start > 1)
            qsort_r(entries + start, end - start, sizeof *entries, compare_entries, sorting);
    }
}

struct error *table_sort(const struct table *table, const struct sort_key *keys, size_t key_count,
                         uint32_t *rows, size_t row_count) {
    AUTO_FREE struct sort_entry *storage = mem_alloc(row_count, 2 * sizeof *storage);
    TRY_ALLOC(storage);
    struct sort_entry *entries = storage;
    for (uint32_t i = 0; i < row_count; i++)
        entries[i] = (struct sort_entry){rank_of(table, rows[i], keys[0]), rows[i], i};
    struct sorting sorting = {table, keys, key_count};
    if (row_count < RADIX_WORTHWHILE) {
        qsort_r(entries, row_count, sizeof *entries, compare_entries, &sorting);
    } else {
        entries = radix_sort(entries, storage + row_count, row_count);
        if (key_count > 1 || table->columns.items[keys[0].column].type == VALUE_TEXT)
            sort_ties(entries, row_count, &sorting);
    }
    for (size_t i = 0; i < row_count; i++)
        rows[i] = entries[i].row;
    return NULL;
}

struct error *table_set_order(struct table *table, const struct sort_key *keys, size_t key_count,
                              bool by_rest) {
    AUTO_FREE struct sort_key *all = mem_alloc(key_count + table->columns.count, sizeof *all);
    TRY_ALLOC(all && (table->order = mem_alloc(table->row_count, sizeof *table->order)));
    memcpy(all, keys, key_count * sizeof *keys);
    for (size_t column = 0; by_rest && column < table->columns.count; column++)
        all[key_count++] = (struct sort_key){.column = column};
    for (uint32_t row = 0; row < table->row_count; row++)
        table->order[row] = row;
    return table_sort(table, all, key_count, table->order, table->row_count);
}
