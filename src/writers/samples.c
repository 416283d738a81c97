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
    TRY(event_cursor_open(view, flags & SAMPLES_BY_TIME ? EVENTS_BY_TIME : EVENTS_MAYBE_SUMMED,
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

/* `key` points at a candidate row just after the last row. Returns the existing row with that key,
 * or else the candidate. */
static struct error *find_row(struct samples *samples, const int64_t *key, size_t *row) {
    size_t key_size = (1 + samples->fields.count) * sizeof *key;
    while (samples->first_rows.count <= (size_t)key[0])
        TRY_ALLOC(vec_push(&samples->first_rows, 0));
    uint32_t *first = &samples->first_rows.items[key[0]];
    if (!*first)
        *first = (uint32_t)samples->row_count + 1;
    if (!memcmp(samples_row(samples, *row = *first - 1), key, key_size))
        return NULL;
    uint64_t hash = hash_bytes(key, key_size);
    struct probe probe = id_index_probe(&samples->index, hash);
    for (uint32_t id; (id = probe_next(&probe));)
        if (!memcmp(samples_row(samples, *row = id - 1), key, key_size))
            return NULL;
    *row = samples->row_count;
    TRY_ALLOC(id_index_add(&samples->index, hash, (uint32_t)*row + 1));
    return NULL;
}

static struct error *add_event(struct samples *samples) {
    size_t key_width = 1 + samples->fields.count, width = key_width + samples->metrics.count;
    stack_id stack;
    TRY(samples_stack(samples, &stack));
    TRY_ALLOC(samples->row_count < ID_LIMIT &&
              vec_reserve(&samples->cells, (samples->row_count + 1) * width));
    int64_t *key = samples_row(samples, samples->row_count);
    key[0] = stack;
    for (size_t i = 0; i < samples->fields.count; i++)
        key[1 + i] = event_cursor_value(samples->cursor, &samples->fields.items[i].field);
    size_t row;
    TRY(find_row(samples, key, &row));
    int64_t *sums = samples_row(samples, row) + key_width;
    if (row == samples->row_count) {
        memset(sums, 0, samples->metrics.count * sizeof *sums);
        samples->cells.count = ++samples->row_count * width;
    }
    VEC_EACH (metric, &samples->metrics)
        *sums++ += event_cursor_value(samples->cursor, &metric->field);
    return NULL;
}

struct error *samples_refuse_negative(const struct samples *samples, size_t metric) {
    return error_new("%s has negative values, as a difference does, and only pprof can hold those",
                     samples->metrics.items[metric].name);
}

struct error *samples_sum(struct samples *samples) {
    while (event_cursor_next(samples->cursor)) {
        TRY(context_poll(view_context(samples->view)));
        TRY(add_event(samples));
    }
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
