#include "samples.h"

#include "profsh/symbols.h"

static struct error *add_metrics(struct samples *samples) {
    const struct kind *kind = samples->measure.kind;
    for (int i = 0; i < (int)kind->columns.count; i++) {
        const struct column_spec *spec = &kind->columns.items[i];
        struct sample_column column = {spec->name, {FIELD_COLUMN, spec->unit, i, NULL}};
        if (samples->flags & SAMPLES_EVERY_METRIC ? spec->is_metric
                                                  : i == samples->measure.columns[0])
            TRY_ALLOC(vec_push(&samples->metrics, column));
    }
    return NULL;
}

static uint32_t number_place(struct samples *samples, frame_id id) {
    struct frame frame = samples->profile->frames.items[id], bare = {.function = frame.function};
    if (samples->flags & SAMPLES_LINES) {
        bare.file = frame.file ? frame.file : frame_function(samples->profile, id)->file;
        bare.line = frame.line;
        bare.inlined = frame.inlined;
    }
    frame_id bare_id = profile_frame(samples->profile, bare);
    uint64_t place = int_map_get(&samples->place_of_bare_frame, bare_id);
    if (!place) {
        place = samples->places.count;
        samples->stacks.failed |= !vec_push(&samples->places, bare_id) ||
                                  !int_map_put(&samples->place_of_bare_frame, bare_id, place);
    }
    return (uint32_t)place;
}

static uint32_t place_of(void *owner, frame_id frame) {
    struct samples *samples = owner;
    if (!samples->place_of_frame[frame])
        samples->place_of_frame[frame] = number_place(samples, frame);
    return samples->place_of_frame[frame];
}

struct error *samples_open(struct samples *samples, struct view *view, unsigned flags) {
    struct profile *profile = view_profile(view);
    *samples = (struct samples){.view = view, .profile = profile, .flags = flags};
    TRY(view_measure(view, &samples->measure));
    TRY(event_cursor_open(view, flags & SAMPLES_BY_TIME ? EVENTS_BY_TIME : EVENTS_IN_BATCHES,
                          &samples->cursor));
    if (flags & SAMPLES_LINES)
        TRY(symbols_find_lines(view_context(view), profile));
    samples->numbering = (struct stack_copier){.from = event_cursor_stacks(samples->cursor),
                                               .to = &samples->stacks,
                                               .copy_frame = place_of,
                                               .owner = samples};
    TRY_ALLOC(samples->place_of_frame = mem_zeroed(profile->frames.count, sizeof(uint32_t)));
    TRY_ALLOC(stack_table_init(&samples->stacks) && vec_push(&samples->places, 0));
    return add_metrics(samples);
}

struct error *samples_add_field(struct samples *samples, const char *name) {
    VEC_EACH (known, &samples->fields)
        if (!strcmp(known->name, name))
            return NULL;
    struct sample_column column = {.name = name};
    struct error *missing = event_cursor_field(samples->cursor, name, &column.field);
    if (missing)
        error_free(missing);
    else
        TRY_ALLOC(vec_push(&samples->fields, column));
    return NULL;
}

struct error *samples_stack(struct samples *samples, stack_id *numbered) {
    *numbered = stack_copy(&samples->numbering, event_cursor_stack(samples->cursor), 0);
    TRY_ALLOC(!samples->stacks.failed);
    return profile_check(samples->profile);
}

/* The events of one batch, by column. */
struct event_columns {
    size_t count;
    stack_id stacks[BATCH_SIZE];
    int64_t values[][BATCH_SIZE]; /* the fields, then the metrics */
};

static inline bool has_key(const struct samples *samples, size_t row, const int64_t *key) {
    const int64_t *cells = samples_row(samples, row);
    for (size_t i = 0; i <= samples->fields.count; i++)
        if (cells[i] != key[i])
            return false;
    return true;
}

/* `key` points at a candidate row just after the last row. Returns the existing row with that key,
 * or else the candidate. */
static struct error *find_row(struct samples *samples, const int64_t *key, size_t *row) {
    while (samples->first_rows.count <= (size_t)key[0])
        TRY_ALLOC(vec_push(&samples->first_rows, 0));
    uint32_t *first = &samples->first_rows.items[key[0]];
    if (!*first)
        *first = (uint32_t)samples->row_count + 1;
    if (has_key(samples, *row = *first - 1, key))
        return NULL;
    uint64_t hash = hash_bytes(key, (1 + samples->fields.count) * sizeof *key);
    struct probe probe = id_index_probe(&samples->index, hash);
    for (uint32_t id; (id = probe_next(&probe));)
        if (has_key(samples, *row = id - 1, key))
            return NULL;
    *row = samples->row_count;
    TRY_ALLOC(id_index_add(&samples->index, hash, (uint32_t)*row + 1));
    return NULL;
}

static struct error *read_batch(struct samples *samples, struct event_columns *events) {
    TRY(event_cursor_next_batch(samples->cursor, events->stacks, &events->count));
    if (!events->count)
        return NULL;
    int64_t(*values)[BATCH_SIZE] = events->values;
    VEC_EACH (column, &samples->fields)
        event_cursor_batch_values(samples->cursor, &column->field, *values++);
    VEC_EACH (column, &samples->metrics)
        event_cursor_batch_values(samples->cursor, &column->field, *values++);
    for (size_t event = 0; event < events->count; event++)
        events->stacks[event] = stack_copy(&samples->numbering, events->stacks[event], 0);
    TRY_ALLOC(!samples->stacks.failed);
    return profile_check(samples->profile);
}

static struct error *add_batch(struct samples *samples, const struct event_columns *events) {
    size_t key_width = 1 + samples->fields.count, width = key_width + samples->metrics.count;
    size_t most_rows = samples->row_count + events->count;
    TRY_ALLOC(most_rows < ID_LIMIT && vec_reserve(&samples->cells, most_rows * width));
    for (size_t event = 0; event < events->count; event++) {
        int64_t *candidate = samples_row(samples, samples->row_count);
        candidate[0] = events->stacks[event];
        for (size_t i = 1; i < width; i++)
            candidate[i] = events->values[i - 1][event];
        size_t row;
        TRY(find_row(samples, candidate, &row));
        if (row == samples->row_count) {
            samples->cells.count = ++samples->row_count * width;
            continue;
        }
        int64_t *sums = samples_row(samples, row);
        for (size_t i = key_width; i < width; i++)
            sums[i] += candidate[i];
    }
    return NULL;
}

struct error *samples_refuse_negative(const struct samples *samples, size_t metric) {
    return error_new("%s has negative values, as a difference does, and only pprof can hold those",
                     samples->metrics.items[metric].name);
}

struct error *samples_sum(struct samples *samples) {
    size_t column_count = samples->fields.count + samples->metrics.count;
    AUTO_FREE struct event_columns *events =
        mem_zeroed(1, sizeof *events + column_count * sizeof *events->values);
    TRY_ALLOC(events);
    do {
        TRY(read_batch(samples, events));
        TRY(add_batch(samples, events));
    } while (events->count);
    for (size_t row = 0; samples->flags & SAMPLES_NOT_NEGATIVE && row < samples->row_count; row++)
        for (size_t metric = 0; metric < samples->metrics.count; metric++)
            if (samples_row(samples, row)[1 + samples->fields.count + metric] < 0)
                return samples_refuse_negative(samples, metric);
    return NULL;
}

struct error *samples_walk(const struct samples *samples, stack_visitor *enter,
                           stack_visitor *leave, void *shared) {
    const struct stack_node *nodes = samples->stacks.nodes.items;
    size_t count = samples->stacks.nodes.count;
    AUTO_FREE stack_id *unvisited_child = mem_zeroed(count, sizeof(stack_id));
    AUTO_FREE stack_id *next_sibling = mem_zeroed(count, sizeof(stack_id));
    TRY_ALLOC(unvisited_child && next_sibling);
    for (stack_id stack = (stack_id)count - 1; stack; stack--) {
        next_sibling[stack] = unvisited_child[nodes[stack].parent];
        unvisited_child[nodes[stack].parent] = stack;
    }
    for (stack_id stack = 0; stack || unvisited_child[0];) {
        stack_id child = unvisited_child[stack];
        if (child) {
            unvisited_child[stack] = next_sibling[child];
            TRY(enter(shared, stack = child));
        } else {
            TRY(leave(shared, stack));
            stack = nodes[stack].parent;
        }
    }
    return NULL;
}

void samples_free(struct samples *samples) {
    event_cursor_free(&samples->cursor);
    vec_free(&samples->fields);
    vec_free(&samples->metrics);
    vec_free(&samples->places);
    stack_table_free(&samples->stacks);
    free(samples->place_of_frame);
    int_map_free(&samples->place_of_bare_frame);
    stack_copier_free(&samples->numbering);
    vec_free(&samples->cells);
    vec_free(&samples->first_rows);
    id_index_free(&samples->index);
}
