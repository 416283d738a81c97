/* Tables with a row for each event, or for the events with the largest values. */
#include "../expression/expression.h"

struct listing {
    struct table *table;
    struct scan *scan;
    struct arena arena;
    struct program columns[EXPRESSION_LIMIT]; /* empty for the column "stack" */
    size_t most;                              /* rows, or EVERY_ROW */
    int64_t cut_off; /* a row needs a first value above this; VALUE_NIL until rows are dropped */
};

static void listing_free(struct listing *job) {
    for (size_t i = 0; i < EXPRESSION_LIMIT; i++)
        program_free(&job->columns[i]);
    scan_free(&job->scan);
    arena_free(&job->arena);
}

static struct error *add_stack_column(struct table *table, struct view *view, const char *name) {
    TRY(view_settle(view));
    size_t count = view->stacks->nodes.count;
    TRY_ALLOC(vec_reserve(&table->stacks.nodes, count));
    memcpy(table->stacks.nodes.items, view->stacks->nodes.items, count * sizeof(struct stack_node));
    table->stacks.nodes.count = count;
    return table_add_column(table, (struct table_column){.name = name, .type = VALUE_STACK});
}

static struct error *add_column(struct listing *job, struct named_expression column,
                                struct buffer *unmatched) {
    struct view *view = job->scan->view;
    if (text_equal(column.expression, TEXT("stack")))
        return add_stack_column(job->table, view, column.name);
    const struct expression *expression;
    struct program *program = &job->columns[job->table->columns.count];
    TRY(expression_parse(view, &job->arena, column.expression, unmatched, &expression));
    TRY(program_bind(program, expression, view, job->scan->kind));
    const struct step *result = program_result(program);
    return table_add_column(
        job->table,
        (struct table_column){.name = column.name, .type = result->type, .unit = result->unit});
}

static struct error *add_rows(struct listing *job) {
    const struct scan *scan = job->scan;
    size_t width = job->table->columns.count;
    const int64_t *values[EXPRESSION_LIMIT] = {NULL};
    for (size_t i = 0; i < width; i++) {
        if (!job->columns[i].steps.count)
            continue;
        program_run(&job->columns[i], scan);
        values[i] = program_result(&job->columns[i])->values;
    }
    for (size_t row = 0; row < scan->batch->count; row++) {
        if (!scan->keep[row])
            continue;
        int64_t *cells = table_add_row(job->table);
        TRY_ALLOC(cells);
        for (size_t i = 0; i < width; i++)
            cells[i] =
                values[i] ? values[i][row] : view_stack(scan->view, scan->batch->stacks[row]);
    }
    return NULL;
}

/* Leaves only the largest rows, in order. The sort is stable, so of equal ones the first stay. */
static struct error *drop_small_rows(struct listing *job) {
    struct table *table = job->table;
    size_t width = table->columns.count, count = MIN(table->row_count, job->most);
    TRY(table_set_order(table, &(struct sort_key){.descending = true}, 1, false));
    AUTO_FREE uint32_t *order = table->order;
    table->order = NULL;
    AUTO_FREE int64_t *cells = mem_alloc(count * width, sizeof *cells);
    TRY_ALLOC(cells);
    for (size_t row = 0; row < count; row++)
        memcpy(cells + row * width, table->cells.items + order[row] * width, width * sizeof *cells);
    if (count)
        memcpy(table->cells.items, cells, count * width * sizeof *cells);
    table->row_count = count;
    table->cells.count = count * width;
    if (count == job->most)
        job->cut_off = table_cell(table, count - 1, 0);
    return NULL;
}

VECTORIZED static struct error *add_large_rows(struct listing *job) {
    uint8_t *restrict keep = job->scan->keep;
    size_t count = job->scan->batch->count;
    program_run(&job->columns[0], job->scan);
    const int64_t *values = program_result(&job->columns[0])->values;
    int64_t cut_off = job->cut_off;
    for (size_t row = 0; row < count; row++)
        keep[row] &= values[row] > cut_off;
    if (!memchr(keep, 1, count))
        return NULL;
    TRY(add_rows(job));
    return job->table->row_count / 2 >= job->most ? drop_small_rows(job) : NULL;
}

static struct error *check_first_column(const struct table *table) {
    const struct table_column *first = table->columns.items;
    if (first->type == VALUE_INTEGER && first->unit != UNIT_ADDRESS)
        return NULL;
    return error_new("largest: its first column must be a whole number, and '%s' is not",
                     first->name);
}

struct error *query_rows(struct view *view, const struct named_expression *columns, size_t count,
                         size_t most, struct buffer *unmatched, struct table *table) {
    AUTO(listing_free) struct listing job = {.table = table, .most = most, .cut_off = VALUE_NIL};
    if (count > EXPRESSION_LIMIT)
        return error_of_kind(ERROR_TOO_LARGE, "a table is limited to %d expressions",
                             EXPRESSION_LIMIT);
    TRY(table_begin(table, view));
    TRY(scan_open(view, table->measure.kind, 0, &job.scan));
    for (size_t i = 0; i < count; i++)
        TRY(add_column(&job, columns[i], unmatched));
    if (most != EVERY_ROW)
        TRY(check_first_column(table));
    while (scan_next(job.scan))
        TRY(most == EVERY_ROW ? add_rows(&job) : add_large_rows(&job));
    TRY(scan_finish(job.scan));
    if (most != EVERY_ROW)
        TRY(drop_small_rows(&job));
    return query_total(view, &table->total);
}
