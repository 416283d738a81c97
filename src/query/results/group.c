/* Tables whose columns are expressions: group has a row for each distinct key, rows one for each
 * event. A group's row holds its keys, `total`, `events`, the other metrics, then the aggregates.
 */
#include "aggregate.h"
#include "stack_keys.h"

/* Neighbouring rows of a batch that have the same keys. */
struct run {
    uint16_t start, end;
    uint32_t group;
};

/* Runs that are shorter than this on average cost more than they save. */
enum { SHORTEST_MEAN_RUN = 2 };

struct tabulation {
    struct table *table;
    struct scan *scan;
    struct arena arena;
    struct buffer *unmatched;
    size_t key_count, aggregate_count;
    struct program keys[EXPRESSION_LIMIT]; /* empty for the column "stack" */
    const int64_t *key_values[EXPRESSION_LIMIT];
    struct aggregate aggregates[EXPRESSION_LIMIT];
    struct stack_keys stack_keys;
    struct id_index index;   /* 1 + the row, by its keys */
    uint32_t *group_of_text; /* 1 + the row, by string id, if the only key is text */
    size_t text_count;
    struct run runs[BATCH_SIZE];
    size_t run_count;            /* 0 if the batch is taken row by row */
    uint32_t groups[BATCH_SIZE]; /* by row, for that and for the aggregates */
};

static void tabulation_free(struct tabulation *job) {
    for (size_t i = 0; i < EXPRESSION_LIMIT; i++) {
        program_free(&job->keys[i]);
        aggregate_free(&job->aggregates[i]);
    }
    stack_keys_free(&job->stack_keys);
    scan_free(&job->scan);
    arena_free(&job->arena);
    id_index_free(&job->index);
    free(job->group_of_text);
}

static struct error *begin(struct tabulation *job, struct view *view) {
    if (job->key_count > EXPRESSION_LIMIT || job->aggregate_count > EXPRESSION_LIMIT)
        return error_of_kind(ERROR_TOO_LARGE, "a table is limited to %d expressions",
                             EXPRESSION_LIMIT);
    TRY(table_begin(job->table, view));
    return scan_open(view, job->table->measure.kind, 0, &job->scan);
}

static struct error *add_key(struct tabulation *job, size_t index, struct named_expression key) {
    const struct expression *expression;
    TRY(expression_parse(job->scan->view, &job->arena, key.expression, job->unmatched,
                         &expression));
    TRY(program_bind(&job->keys[index], expression, job->scan->view, job->scan->kind));
    const struct step *result = program_result(&job->keys[index]);
    job->key_values[index] = result->values;
    return table_add_column(
        job->table,
        (struct table_column){.name = key.name, .type = result->type, .unit = result->unit});
}

static bool is_stack(struct named_expression column) {
    return text_equal(column.expression, TEXT("stack"));
}

static struct error *add_stack_key(struct tabulation *job, size_t index, const char *name) {
    if (!job->stack_keys.view)
        TRY(stack_keys_init(&job->stack_keys, job->scan->view, &job->table->stacks));
    job->key_values[index] = job->stack_keys.values;
    return table_add_column(job->table, (struct table_column){.name = name, .type = VALUE_STACK});
}

static struct error *add_group_columns(struct tabulation *job, struct grouping grouping) {
    struct table *table = job->table;
    for (size_t i = 0; i < job->key_count; i++)
        TRY(is_stack(grouping.keys[i]) ? add_stack_key(job, i, grouping.keys[i].name)
                                       : add_key(job, i, grouping.keys[i]));
    if (job->key_count == 1 && table->columns.items[0].type == VALUE_TEXT) {
        job->text_count = table->profile->strings.count;
        TRY_ALLOC(job->group_of_text = mem_zeroed(job->text_count, sizeof(uint32_t)));
    }
    TRY(table_add_metric(table, 0, "total", 0));
    TRY(table_add_column(table, (struct table_column){.name = "events", .unit = UNIT_COUNT}));
    for (size_t metric = 1; metric < table->measure.count; metric++)
        TRY(table_add_metric(table, metric, "total", 0));
    for (size_t i = 0; i < job->aggregate_count; i++) {
        const struct expression *expression;
        struct table_column column = {.name = grouping.aggregates[i].name};
        TRY(expression_parse(job->scan->view, &job->arena, grouping.aggregates[i].expression,
                             job->unmatched, &expression));
        TRY(aggregate_bind(&job->aggregates[i], expression, job->scan, &column));
        for (size_t earlier = 0; earlier < i; earlier++)
            aggregate_share(&job->aggregates[i], &job->aggregates[earlier]);
        TRY(table_add_column(table, column));
    }
    return NULL;
}

static inline bool has_keys(const struct tabulation *job, size_t group, size_t row) {
    for (size_t i = 0; i < job->key_count; i++)
        if (table_cell(job->table, group, i) != job->key_values[i][row])
            return false;
    return true;
}

static struct error *find_group(struct tabulation *job, size_t row, uint32_t *group) {
    uint64_t hash = 0;
    for (size_t i = 0; i < job->key_count; i++)
        hash = hash_pair(hash, (uint64_t)job->key_values[i][row]);
    struct probe probe = id_index_probe(&job->index, hash);
    for (uint32_t id; (id = probe_next(&probe));)
        if (has_keys(job, *group = id - 1, row))
            return NULL;
    int64_t *cells = table_add_row(job->table);
    TRY_ALLOC(cells && id_index_add(&job->index, hash, (uint32_t)job->table->row_count));
    for (size_t i = 0; i < job->table->columns.count; i++)
        cells[i] = i < job->key_count ? job->key_values[i][row] : 0;
    *group = (uint32_t)job->table->row_count - 1;
    return NULL;
}

/* A single text key is a small id, so an array can take the place of the hash table. */
static inline struct error *find_group_quickly(struct tabulation *job, size_t row,
                                               uint32_t *group) {
    uint64_t id = job->group_of_text ? (uint64_t)job->key_values[0][row] : UINT64_MAX;
    if (id >= job->text_count)
        return find_group(job, row, group);
    if (!job->group_of_text[id]) {
        TRY(find_group(job, row, group));
        job->group_of_text[id] = *group + 1;
    }
    *group = job->group_of_text[id] - 1;
    return NULL;
}

/* Gives each kept row its group, without forming runs. */
static struct error *assign_rows(struct tabulation *job) {
    const uint8_t *keep = job->scan->keep;
    job->run_count = 0;
    for (size_t row = 0, count = job->scan->batch->count; row < count; row++)
        if (keep[row])
            TRY(find_group_quickly(job, row, &job->groups[row]));
    return NULL;
}

/* Where neighbouring events mostly share their keys, a group is looked up once for each run. */
VECTORIZED static struct error *assign_groups(struct tabulation *job) {
    size_t count = job->scan->batch->count;
    uint8_t changes[BATCH_SIZE] = {1};
    if (job->stack_keys.view)
        TRY(stack_keys_read(&job->stack_keys, job->scan));
    for (size_t i = 0; i < job->key_count; i++) {
        const int64_t *values = job->key_values[i];
        if (job->keys[i].steps.count)
            program_run(&job->keys[i], job->scan);
        if (job->keys[i].steps.count && program_result(&job->keys[i])->is_uniform)
            continue;
        for (size_t row = 1; row < count; row++)
            changes[row] |= values[row] != values[row - 1];
    }
    size_t change_count = 0;
    for (size_t row = 0; row < count; row++)
        change_count += changes[row];
    if (change_count > count / SHORTEST_MEAN_RUN)
        return assign_rows(job);
    job->run_count = 0;
    for (size_t start = 0, end; start < count; start = end) {
        const uint8_t *next = memchr(changes + start + 1, 1, count - start - 1);
        end = next ? (size_t)(next - changes) : count;
        if (!memchr(job->scan->keep + start, 1, end - start))
            continue;
        struct run *run = &job->runs[job->run_count++];
        *run = (struct run){(uint16_t)start, (uint16_t)end, 0};
        TRY(find_group_quickly(job, start, &run->group));
        for (size_t row = start; job->aggregate_count && row < end; row++)
            job->groups[row] = run->group;
    }
    return NULL;
}

static void add_rows_to_column(struct tabulation *job, size_t column, const int64_t *values) {
    int64_t *cells = job->table->cells.items, whole = 0;
    size_t width = job->table->columns.count;
    for (size_t row = 0, count = job->scan->batch->count; row < count; row++) {
        if (!job->scan->keep[row])
            continue;
        int64_t value = values ? values[row] : 1;
        cells[job->groups[row] * width + column] += value;
        whole += value;
    }
    job->table->columns.items[column].whole += whole;
}

/* Adds the kept values, or counts the kept rows if `values` is NULL. */
VECTORIZED static void add_to_column(struct tabulation *job, size_t column, const int64_t *values) {
    struct table *table = job->table;
    const uint8_t *keep = job->scan->keep;
    if (!job->run_count)
        add_rows_to_column(job, column, values);
    for (const struct run *run = job->runs; run < job->runs + job->run_count; run++) {
        int64_t sum = 0;
        for (size_t row = run->start; values && row < run->end; row++)
            sum += values[row] & -(int64_t)keep[row];
        for (size_t row = run->start; !values && row < run->end; row++)
            sum += keep[row];
        table->cells.items[run->group * table->columns.count + column] += sum;
        table->columns.items[column].whole += sum;
    }
}

static struct error *add_batch(struct tabulation *job) {
    const struct measure *measure = &job->table->measure;
    TRY(assign_groups(job));
    add_to_column(job, job->key_count + 1, NULL);
    for (size_t metric = 0; metric < measure->count; metric++) {
        struct field field = column_field(measure->kind, measure->columns[metric]);
        scan_values(job->scan, &field, job->scan->scratch[0]);
        add_to_column(job, job->key_count + metric + (metric > 0), job->scan->scratch[0]);
    }
    for (size_t i = 0; i < job->aggregate_count; i++)
        TRY(aggregate_add(&job->aggregates[i], job->scan, job->groups, job->table->row_count));
    return NULL;
}

enum { GROUPS_IN_A_SHARE = 256 };

/* Fills in the aggregates of one share of the groups. */
static struct error *finish_groups(void *shared, size_t share) {
    struct tabulation *job = shared;
    struct table *table = job->table;
    size_t width = table->columns.count, first = width - job->aggregate_count;
    size_t end = MIN((share + 1) * GROUPS_IN_A_SHARE, table->row_count);
    for (size_t row = share * GROUPS_IN_A_SHARE; row < end; row++)
        for (size_t i = 0; i < job->aggregate_count; i++)
            TRY(aggregate_result(&job->aggregates[i], row,
                                 &table->cells.items[row * width + first + i]));
    return NULL;
}

struct error *query_group(struct view *view, struct grouping grouping, struct buffer *unmatched,
                          struct table *table) {
    AUTO(tabulation_free)
    struct tabulation job = {.table = table,
                             .unmatched = unmatched,
                             .key_count = grouping.key_count,
                             .aggregate_count = grouping.aggregate_count};
    TRY(begin(&job, view));
    TRY(add_group_columns(&job, grouping));
    while (scan_next(job.scan))
        TRY(add_batch(&job));
    TRY(scan_finish(job.scan));
    size_t shares = (table->row_count + GROUPS_IN_A_SHARE - 1) / GROUPS_IN_A_SHARE;
    if (job.aggregate_count)
        TRY(workers_run(view->context, shares, finish_groups, &job));
    table->total = table->columns.items[job.key_count].whole;
    return table_set_order(table, &(struct sort_key){job.key_count, true, true}, 1, true);
}

static struct error *add_stack_column(struct table *table, struct view *view, const char *name) {
    TRY(view_settle(view));
    size_t count = view->stacks->nodes.count;
    TRY_ALLOC(vec_reserve(&table->stacks.nodes, count));
    memcpy(table->stacks.nodes.items, view->stacks->nodes.items, count * sizeof(struct stack_node));
    table->stacks.nodes.count = count;
    return table_add_column(table, (struct table_column){.name = name, .type = VALUE_STACK});
}

static struct error *add_rows(struct tabulation *job) {
    const struct scan *scan = job->scan;
    for (size_t i = 0; i < job->key_count; i++)
        if (job->key_values[i])
            program_run(&job->keys[i], scan);
    for (size_t row = 0; row < scan->batch->count; row++) {
        if (!scan->keep[row])
            continue;
        int64_t *cells = table_add_row(job->table);
        TRY_ALLOC(cells);
        for (size_t i = 0; i < job->key_count; i++)
            cells[i] = job->key_values[i] ? job->key_values[i][row]
                                          : view_stack(scan->view, scan->batch->stacks[row]);
    }
    return NULL;
}

struct error *query_rows(struct view *view, const struct named_expression *columns, size_t count,
                         struct buffer *unmatched, struct table *table) {
    AUTO(tabulation_free)
    struct tabulation job = {.table = table, .unmatched = unmatched, .key_count = count};
    TRY(begin(&job, view));
    for (size_t i = 0; i < count; i++)
        TRY(is_stack(columns[i]) ? add_stack_column(table, view, columns[i].name)
                                 : add_key(&job, i, columns[i]));
    while (scan_next(job.scan))
        TRY(add_rows(&job));
    TRY(scan_finish(job.scan));
    return query_total(view, &table->total);
}
