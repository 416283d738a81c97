/* Tables with a row for each distinct value of some expressions, which are its keys. A row holds
 * the keys, `total`, `events`, the other metrics, then the aggregates.
 *
 * Each worker groups a range of the batches into a table of its own, and those are then merged. */
#include "aggregate.h"
#include "stack_keys.h"

/* Neighbouring rows of a batch that have the same keys. */
struct run {
    uint16_t start, end;
    uint32_t group;
};

/* Runs that are shorter than this on average cost more than they save. */
enum { SHORTEST_MEAN_RUN = 2 };

enum { RECENT_BITS = 12, RECENT_GROUPS = 1 << RECENT_BITS };

struct tabulation {
    struct table *table;
    struct scan *scan;
    struct arena arena;
    struct buffer *unmatched;
    size_t key_count, aggregate_count;
    const struct expression *key_expressions[EXPRESSION_LIMIT]; /* NULL for the column "stack" */
    const struct expression *aggregate_expressions[EXPRESSION_LIMIT];
    struct program keys[EXPRESSION_LIMIT];
    const int64_t *key_values[EXPRESSION_LIMIT];
    struct aggregate aggregates[EXPRESSION_LIMIT];
    struct stack_keys stack_keys;
    struct id_index index;   /* 1 + the row, by its keys */
    uint32_t *group_of_text; /* 1 + the row, by string id, if the only key is text */
    size_t text_count;
    uint32_t recent_groups[RECENT_GROUPS]; /* by a quick hash of their keys */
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

static struct error *bind_key(struct tabulation *job, size_t index,
                              const struct expression *expression) {
    TRY(program_bind(&job->keys[index], expression, job->scan->view, job->scan->kind));
    job->key_values[index] = program_result(&job->keys[index])->values;
    return NULL;
}

static struct error *add_key(struct tabulation *job, size_t index, struct named_expression key) {
    TRY(expression_parse(job->scan->view, &job->arena, key.expression, job->unmatched,
                         &job->key_expressions[index]));
    TRY(bind_key(job, index, job->key_expressions[index]));
    const struct step *result = program_result(&job->keys[index]);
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

static struct error *bind_aggregate(struct tabulation *job, size_t index,
                                    const struct expression *expression,
                                    struct table_column *column) {
    TRY(aggregate_bind(&job->aggregates[index], expression, job->scan, column));
    for (size_t earlier = 0; earlier < index; earlier++)
        aggregate_share(&job->aggregates[index], &job->aggregates[earlier]);
    return NULL;
}

static struct error *add_group_columns(struct tabulation *job, struct grouping grouping) {
    struct table *table = job->table;
    for (size_t i = 0; i < job->key_count; i++)
        TRY(is_stack(grouping.keys[i]) ? add_stack_key(job, i, grouping.keys[i].name)
                                       : add_key(job, i, grouping.keys[i]));
    TRY(table_add_metric(table, 0, "total", 0));
    TRY(table_add_column(table, (struct table_column){.name = "events", .unit = UNIT_COUNT}));
    for (size_t metric = 1; metric < table->measure.count; metric++)
        TRY(table_add_metric(table, metric, "total", 0));
    for (size_t i = 0; i < job->aggregate_count; i++) {
        struct table_column column = {.name = grouping.aggregates[i].name};
        TRY(expression_parse(job->scan->view, &job->arena, grouping.aggregates[i].expression,
                             job->unmatched, &job->aggregate_expressions[i]));
        TRY(bind_aggregate(job, i, job->aggregate_expressions[i], &column));
        TRY(table_add_column(table, column));
    }
    return NULL;
}

static inline bool has_keys(const struct tabulation *job, size_t group, const int64_t *keys) {
    for (size_t i = 0; i < job->key_count; i++)
        if (table_cell(job->table, group, i) != keys[i])
            return false;
    return true;
}

static struct error *find_group(struct tabulation *job, const int64_t *keys, uint32_t *group) {
    uint64_t hash = 0;
    for (size_t i = 0; i < job->key_count; i++)
        hash = hash_pair(hash, (uint64_t)keys[i]);
    struct probe probe = id_index_probe(&job->index, hash);
    for (uint32_t id; (id = probe_next(&probe));)
        if (has_keys(job, *group = id - 1, keys))
            return NULL;
    int64_t *cells = table_add_row(job->table);
    TRY_ALLOC(cells && id_index_add(&job->index, hash, (uint32_t)job->table->row_count));
    for (size_t i = 0; i < job->table->columns.count; i++)
        cells[i] = i < job->key_count ? keys[i] : 0;
    *group = (uint32_t)job->table->row_count - 1;
    return NULL;
}

static struct error *find_group_of_row(struct tabulation *job, size_t row, uint32_t *group) {
    int64_t keys[EXPRESSION_LIMIT];
    for (size_t i = 0; i < job->key_count; i++)
        keys[i] = job->key_values[i][row];
    return find_group(job, keys, group);
}

/* A single text key is a small id, so an array can take the place of the hash table. */
static inline struct error *find_group_quickly(struct tabulation *job, size_t row,
                                               uint32_t *group) {
    uint64_t id = job->group_of_text ? (uint64_t)job->key_values[0][row] : UINT64_MAX;
    if (id >= job->text_count)
        return find_group_of_row(job, row, group);
    if (!job->group_of_text[id]) {
        TRY(find_group_of_row(job, row, group));
        job->group_of_text[id] = *group + 1;
    }
    *group = job->group_of_text[id] - 1;
    return NULL;
}

/* Guesses that each row is in the group that last had its slot, and marks the wrong guesses. Taking
 * one key at a time needs no branches, and is several times faster than find_group. */
VECTORIZED static void guess_groups(struct tabulation *job, uint32_t *restrict slots,
                                    uint8_t *restrict is_wrong) {
    size_t count = job->scan->batch->count, width = job->table->columns.count;
    uint32_t *restrict groups = job->groups;
    memset(slots, 0, count * sizeof *slots);
    for (size_t i = 0; i < job->key_count; i++) {
        const int64_t *values = job->key_values[i];
        for (size_t row = 0; row < count; row++)
            slots[row] = (slots[row] + (uint32_t)values[row]) * 0x9e3779b1U;
    }
    for (size_t row = 0; row < count; row++) {
        slots[row] >>= 32 - RECENT_BITS;
        groups[row] = job->recent_groups[slots[row]];
    }
    memset(is_wrong, !job->table->row_count, count);
    for (size_t i = 0; job->table->row_count && i < job->key_count; i++) {
        const int64_t *values = job->key_values[i], *keys = job->table->cells.items + i;
        for (size_t row = 0; row < count; row++)
            is_wrong[row] |= keys[groups[row] * width] != values[row];
    }
}

/* Gives each kept row its group, without forming runs. */
static struct error *assign_rows(struct tabulation *job) {
    const uint8_t *keep = job->scan->keep;
    size_t count = job->scan->batch->count;
    job->run_count = 0;
    if (job->group_of_text) {
        for (size_t row = 0; row < count; row++)
            if (keep[row])
                TRY(find_group_quickly(job, row, &job->groups[row]));
        return NULL;
    }
    uint32_t slots[BATCH_SIZE];
    uint8_t is_wrong[BATCH_SIZE];
    guess_groups(job, slots, is_wrong);
    for (size_t row = 0; row < count; row++) {
        if (LIKELY(!(is_wrong[row] & keep[row])))
            continue;
        TRY(find_group_of_row(job, row, &job->groups[row]));
        job->recent_groups[slots[row]] = job->groups[row];
    }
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

/* The workers of one grouping. The first fills the result itself. */
struct crew {
    size_t count;
    struct tabulation *jobs[PART_LIMIT];
    struct table tables[PART_LIMIT];
};

static void crew_free(struct crew *crew) {
    for (size_t i = 1; i < crew->count; i++) {
        tabulation_free(crew->jobs[i]);
        free(crew->jobs[i]);
        table_free(&crew->tables[i]);
    }
}

static size_t choose_worker_count(const struct tabulation *job) {
    for (size_t i = 0; i < job->key_count; i++)
        if (!job->key_expressions[i] || expression_makes_text(job->key_expressions[i]))
            return 1;
    for (size_t i = 0; i < job->aggregate_count; i++)
        if (aggregate_depends_on_order(&job->aggregates[i]) ||
            expression_makes_text(job->aggregate_expressions[i]))
            return 1;
    return scan_worker_count(job->scan);
}

/* Adds a worker that runs the same expressions as the first. */
static struct error *add_worker(struct crew *crew) {
    const struct tabulation *first = crew->jobs[0];
    struct tabulation *job = crew->jobs[crew->count] = mem_zeroed(1, sizeof *job);
    TRY_ALLOC(job);
    job->table = &crew->tables[crew->count++];
    job->key_count = first->key_count;
    job->aggregate_count = first->aggregate_count;
    TRY(begin(job, first->scan->view));
    VEC_EACH (column, &first->table->columns)
        TRY_ALLOC(vec_push(&job->table->columns, *column));
    for (size_t i = 0; i < job->key_count; i++)
        TRY(bind_key(job, i, first->key_expressions[i]));
    for (size_t i = 0; i < job->aggregate_count; i++)
        TRY(bind_aggregate(job, i, first->aggregate_expressions[i], &(struct table_column){0}));
    return NULL;
}

static struct error *group_share(void *shared, size_t index) {
    const struct crew *crew = shared;
    struct tabulation *job = crew->jobs[index];
    if (job->key_count == 1 && job->table->columns.items[0].type == VALUE_TEXT) {
        job->text_count = job->table->profile->strings.count;
        TRY_ALLOC(job->group_of_text = mem_zeroed(job->text_count, sizeof(uint32_t)));
    }
    scan_take_share(job->scan, index, crew->count);
    while (scan_next(job->scan))
        TRY(add_batch(job));
    return scan_finish(job->scan);
}

static struct error *merge_groups(struct tabulation *job, struct tabulation *other) {
    struct table *table = job->table;
    size_t width = table->columns.count, end_of_sums = width - job->aggregate_count;
    AUTO_FREE uint32_t *groups = mem_alloc(other->table->row_count, sizeof *groups);
    TRY_ALLOC(groups);
    for (size_t row = 0; row < other->table->row_count; row++) {
        const int64_t *cells = other->table->cells.items + row * width;
        TRY(find_group(job, cells, &groups[row]));
        for (size_t column = job->key_count; column < end_of_sums; column++)
            table->cells.items[groups[row] * width + column] += cells[column];
    }
    for (size_t column = job->key_count; column < end_of_sums; column++)
        table->columns.items[column].whole += other->table->columns.items[column].whole;
    for (size_t i = 0; i < job->aggregate_count; i++)
        TRY(aggregate_merge(&job->aggregates[i], &other->aggregates[i], groups, table->row_count));
    return NULL;
}

static struct error *group_events(struct tabulation *job) {
    AUTO(crew_free) struct crew crew = {.count = 1, .jobs = {job}};
    for (size_t wanted = choose_worker_count(job); crew.count < wanted;)
        TRY(add_worker(&crew));
    TRY(workers_run(job->scan->view->context, crew.count, group_share, &crew));
    for (size_t i = 1; i < crew.count; i++)
        TRY(merge_groups(job, crew.jobs[i]));
    return NULL;
}

enum { GROUPS_IN_A_SHARE = 256 };

/* Fills in the aggregates of one share of the groups. */
static struct error *finish_groups(void *shared, size_t share) {
    struct tabulation *job = shared;
    struct table *table = job->table;
    size_t width = table->columns.count, first = width - job->aggregate_count;
    size_t end = MIN((share + 1) * GROUPS_IN_A_SHARE, table->row_count);
    AUTO(vec_free) int_list scratch = {0};
    for (size_t row = share * GROUPS_IN_A_SHARE; row < end; row++)
        for (size_t i = 0; i < job->aggregate_count; i++)
            TRY(aggregate_result(&job->aggregates[i], row, &scratch,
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
    TRY(group_events(&job));
    size_t shares = (table->row_count + GROUPS_IN_A_SHARE - 1) / GROUPS_IN_A_SHARE;
    if (job.aggregate_count)
        TRY(workers_run(view->context, shares, finish_groups, &job));
    table->total = table->columns.items[job.key_count].whole;
    return table_set_order(table, &(struct sort_key){job.key_count, true, true}, 1, true);
}
