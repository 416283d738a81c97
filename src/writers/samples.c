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

static uint32_t place_of(struct samples *samples, frame_id frame) {
    if (!samples->place_of_frame[frame])
        samples->place_of_frame[frame] = number_place(samples, frame);
    return samples->place_of_frame[frame];
}

/* Numbers a stack of the view, after those of its callers that have no number yet. A failure is
 * recorded in samples->stacks. */
static stack_id number_stack(struct samples *samples, stack_id stack) {
    const struct stack_node *nodes = event_cursor_stacks(samples->cursor)->nodes.items;
    stack_id *numbers = samples->number_of_stack;
    for (; stack && !numbers[stack]; stack = nodes[stack].parent)
        samples->stacks.failed |= !vec_push(&samples->unnumbered, stack);
    stack_id number = numbers[stack];
    while (samples->unnumbered.count) {
        stack = samples->unnumbered.items[--samples->unnumbered.count];
        number = numbers[stack] = child_lists_push(&samples->children, &samples->stacks, number,
                                                   place_of(samples, nodes[stack].frame));
    }
    return number;
}

struct error *samples_open(struct samples *samples, struct view *view, unsigned flags) {
    struct profile *profile = view_profile(view);
    *samples = (struct samples){.view = view, .profile = profile, .flags = flags};
    TRY(view_measure(view, &samples->measure));
    TRY(event_cursor_open(view, flags & SAMPLES_BY_TIME ? EVENTS_BY_TIME : EVENTS_IN_BATCHES,
                          &samples->cursor));
    if (flags & SAMPLES_LINES)
        TRY(symbols_find_lines(view_context(view), profile));
    size_t stack_count = event_cursor_stacks(samples->cursor)->nodes.count;
    TRY_ALLOC(samples->number_of_stack = mem_zeroed(stack_count, sizeof(stack_id)));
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
    *numbered = number_stack(samples, event_cursor_stack(samples->cursor));
    TRY_ALLOC(!samples->stacks.failed);
    return profile_check(samples->profile);
}

/* The events of one batch, by column. */
struct event_columns {
    size_t count;
    stack_id stacks[BATCH_SIZE];
    uint32_t labels[BATCH_SIZE], rows[BATCH_SIZE];
    int64_t values[][BATCH_SIZE]; /* the fields, then the metrics */
};

static struct error *find_labels(struct samples *samples, const struct event_columns *events,
                                 size_t event, uint32_t *set) {
    size_t width = samples->fields.count, size = width * sizeof(int64_t);
    TRY_ALLOC(vec_reserve(&samples->label_values, (samples->label_set_count + 1) * width + 1));
    int64_t *candidate = samples->label_values.items + samples->label_set_count * width;
    for (size_t i = 0; i < width; i++)
        candidate[i] = events->values[i][event];
    uint64_t hash = hash_bytes(candidate, size);
    struct probe probe = id_index_probe(&samples->label_index, hash);
    for (uint32_t id; (id = probe_next(&probe));)
        if (!memcmp(samples_labels(samples, *set = id - 1), candidate, size))
            return NULL;
    *set = (uint32_t)samples->label_set_count++;
    TRY_ALLOC(id_index_add(&samples->label_index, hash, *set + 1));
    return NULL;
}

/* Neighbouring events often have the same labels, which are then looked up once. */
VECTORIZED static struct error *number_labels(struct samples *samples,
                                              struct event_columns *events) {
    size_t count = events->count;
    uint8_t changes[BATCH_SIZE] = {1};
    for (size_t i = 0; i < samples->fields.count; i++)
        for (size_t event = 1; event < count; event++)
            changes[event] |= events->values[i][event] != events->values[i][event - 1];
    uint32_t set = 0;
    for (size_t event = 0; event < count; event++) {
        if (changes[event])
            TRY(find_labels(samples, events, event, &set));
        events->labels[event] = set;
    }
    return NULL;
}

static uint64_t hash_of_row(stack_id stack, uint32_t labels) {
    return hash_int((uint64_t)stack << 32 | labels);
}

/* Returns 1 + the new row, for which there must be room. */
static uint32_t add_row(struct samples *samples, stack_id stack, uint32_t labels) {
    struct sample_row *row = samples_row(samples, samples->row_count++);
    *row = (struct sample_row){stack, labels};
    for (size_t i = 0; i < samples->metrics.count; i++)
        row->metrics[i] = 0;
    return (uint32_t)samples->row_count;
}

/* Finds or adds a row whose labels are not the highest that its stack has had. */
static struct error *find_earlier_row(struct samples *samples, stack_id stack, uint32_t labels,
                                      uint32_t *id) {
    VEC_EACH (waiting, &samples->unindexed_rows) {
        const struct sample_row *row = samples_row(samples, *waiting - 1);
        TRY_ALLOC(
            id_index_add(&samples->row_index, hash_of_row(row->stack, row->labels), *waiting));
    }
    samples->unindexed_rows.count = 0;
    struct probe probe = id_index_probe(&samples->row_index, hash_of_row(stack, labels));
    while ((*id = probe_next(&probe))) {
        const struct sample_row *row = samples_row(samples, *id - 1);
        if (row->stack == stack && row->labels == labels)
            return NULL;
    }
    *id = add_row(samples, stack, labels);
    TRY_ALLOC(vec_push(&samples->unindexed_rows, *id));
    return NULL;
}

/* Sets `id` to 1 + the row of this stack and labels, which is added if it is new. */
static inline struct error *find_row(struct samples *samples, stack_id stack, uint32_t labels,
                                     uint32_t *id) {
    uint32_t *last = &samples->last_rows.items[stack];
    if ((*id = *last)) {
        uint32_t highest = samples_row(samples, *last - 1)->labels;
        if (labels == highest)
            return NULL;
        if (labels < highest)
            return find_earlier_row(samples, stack, labels, id);
        TRY_ALLOC(vec_push(&samples->unindexed_rows, *last));
    }
    *id = *last = add_row(samples, stack, labels);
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
    for (size_t event = 0; event < events->count; event++) {
        stack_id known = samples->number_of_stack[events->stacks[event]];
        events->stacks[event] = known ? known : number_stack(samples, events->stacks[event]);
    }
    TRY_ALLOC(!samples->stacks.failed);
    TRY(number_labels(samples, events));
    return profile_check(samples->profile);
}

static struct error *add_batch(struct samples *samples, struct event_columns *events) {
    size_t metrics = samples->metrics.count, most_rows = samples->row_count + events->count;
    TRY_ALLOC(most_rows < ID_LIMIT && vec_reserve(&samples->cells, most_rows * (1 + metrics)));
    while (samples->last_rows.count < samples->stacks.nodes.count)
        TRY_ALLOC(vec_push(&samples->last_rows, 0));
    for (size_t event = 0; event < events->count; event++)
        TRY(find_row(samples, events->stacks[event], events->labels[event], &events->rows[event]));
    samples->cells.count = samples->row_count * (1 + metrics);
    int64_t(*values)[BATCH_SIZE] = events->values + samples->fields.count;
    for (size_t event = 0, count = events->count; event < count; event++) {
        int64_t *sums = samples_row(samples, events->rows[event] - 1)->metrics;
        for (size_t i = 0; i < metrics; i++)
            sums[i] += values[i][event];
    }
    return NULL;
}

/* Frees what only the search for stacks and rows needs. */
static void end_searching(struct samples *samples) {
    free(samples->number_of_stack);
    samples->number_of_stack = NULL;
    child_lists_free(&samples->children);
    vec_free(&samples->unnumbered);
    id_index_free(&samples->label_index);
    vec_free(&samples->unindexed_rows);
    id_index_free(&samples->row_index);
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
    end_searching(samples);
    for (size_t row = 0; samples->flags & SAMPLES_NOT_NEGATIVE && row < samples->row_count; row++)
        for (size_t metric = 0; metric < samples->metrics.count; metric++)
            if (samples_row(samples, row)->metrics[metric] < 0)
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
    end_searching(samples);
    vec_free(&samples->label_values);
    vec_free(&samples->cells);
    vec_free(&samples->last_rows);
}
