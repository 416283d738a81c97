/* Goes through a kind a batch at a time, and marks the events that a view keeps. */
#include "scan.h"

#include "profsh/merge.h"

/* Each during() may split an interval again, and time_filters.c follows that by recursion. */
#define FILTER_LIMIT 1000

static bool section_passes(const struct scan *scan, const struct filter *filter, uint32_t source,
                           int64_t section) {
    int64_t last = (int64_t)scan->view->profile->sources.items[source].section_count - 1;
    int64_t low = filter->sections.first, high = filter->sections.last;
    return section >= (low == LAST_SECTION ? last : low) &&
           section <= (high == LAST_SECTION ? last : high);
}

static bool section_is_selected(const struct scan *scan, uint32_t source, int64_t section) {
    VEC_EACH (bound, &scan->filters)
        if (bound->filter->type == FILTER_SECTIONS &&
            !section_passes(scan, bound->filter, source, section))
            return false;
    return true;
}

static struct error *choose_snapshots(struct scan *scan) {
    int64_t *chosen = mem_zeroed(scan->view->profile->sources.count, sizeof *chosen);
    TRY_ALLOC(scan->snapshot_sections = chosen);
    VEC_EACH (batch, &scan->kind->batches) {
        struct column column = batch_column(scan->kind, batch, (size_t)scan->columns.section);
        for (size_t row = 0; row < (column.width ? batch->count : 1); row++) {
            int64_t section = column_get(&column, row);
            if (section > chosen[batch->source] &&
                section_is_selected(scan, batch->source, section))
                chosen[batch->source] = section;
        }
    }
    VEC_EACH (contribution, &scan->kind->contributions)
        if (!contribution->snapshot)
            chosen[contribution->source] = EVERY_SECTION;
    return NULL;
}

/* Finds a field to choose events by. An input that lacks it would silently lose all its events. */
static struct error *find_field_of_all(const struct scan *scan, const char *name,
                                       struct field *field) {
    const struct profile *profile = scan->view->profile;
    TRY(view_find_field(scan->view, scan->kind, name, field));
    VEC_EACH (own, &scan->kind->contributions)
        if (field->origin == FIELD_COLUMN && own->events &&
            !column_set_has(&own->columns, (size_t)field->column))
            return error_of_kind(
                ERROR_NOT_APPLICABLE,
                "the events of %s have no field '%s', unlike those of other inputs",
                profile_chars(profile, profile->sources.items[own->source].path), name);
    return NULL;
}

struct error *scan_require_field(const struct scan *scan, const char *name) {
    struct field field;
    return find_field_of_all(scan, name, &field);
}

static struct error *bind_filter(struct scan *scan, struct bound_filter *bound) {
    const struct filter *filter = bound->filter;
    if (filter->type == FILTER_EXPRESSION)
        return program_bind(&bound->program, filter->expression, scan->view, scan->kind);
    if (filter->type == FILTER_SECTIONS)
        return view_find_field(scan->view, scan->kind, "section", &bound->id);
    if (filter->type == FILTER_SPANS) {
        scan->is_timed = true;
        if (filter->spans.by_pid)
            TRY(scan_require_field(scan, "pid"));
        return filter->spans.by_tid ? scan_require_field(scan, "tid") : NULL;
    }
    if (filter->members.id_field)
        TRY(find_field_of_all(scan, filter->members.id_field, &bound->id));
    if (filter->members.name_field)
        TRY(find_field_of_all(scan, filter->members.name_field, &bound->name));
    return NULL;
}

static void find_columns(struct scan *scan) {
    const struct kind *kind = scan->kind;
    scan->columns.time = KIND_COLUMN(kind, COLUMN_TIME);
    scan->columns.duration = kind_length_column(kind);
    scan->columns.pid = KIND_COLUMN(kind, COLUMN_PID);
    scan->columns.tid = KIND_COLUMN(kind, COLUMN_TID);
    scan->columns.section = KIND_COLUMN(kind, COLUMN_SECTION);
    scan->columns.freed = KIND_COLUMN(kind, COLUMN_FREED);
    scan->columns.calls = KIND_COLUMN(kind, COLUMN_CALLS);
    scan->columns.alloc_bytes = KIND_COLUMN(kind, COLUMN_ALLOC_BYTES);
    scan->columns.alloc_count = KIND_COLUMN(kind, COLUMN_ALLOC_COUNT);
    scan->columns.live_bytes = KIND_COLUMN(kind, COLUMN_LIVE_BYTES);
    scan->columns.live_count = KIND_COLUMN(kind, COLUMN_LIVE_COUNT);
}

/* Whether a filter reads what adding up a fleet's events changes: a metric, or the input. */
static bool filters_need_single_events(const struct scan *scan) {
    VEC_EACH (bound, &scan->filters)
        VEC_EACH (step, &bound->program.steps) {
            const struct field *field = &(*step)->field;
            if ((*step)->operation == OP_FIELD &&
                (field->origin == FIELD_INPUT ||
                 (field->origin == FIELD_COLUMN &&
                  scan->kind->columns.items[field->column].is_metric)))
                return true;
        }
    return false;
}

struct error *scan_open(struct view *view, const struct kind *kind, unsigned flags,
                        struct scan **opened) {
    struct scan *scan = *opened = mem_alloc(1, sizeof *scan);
    TRY_ALLOC(scan);
    memset(scan, 0, offsetof(struct scan, keep));
    scan->view = view;
    scan->kind = kind;
    scan->flags = flags;
    scan->end_batch = SIZE_MAX;
    scan->is_timed = view->from != INT64_MIN || view->to != INT64_MAX;
    find_columns(scan);
    bool is_chosen_kind = view->part && !strcmp(view->kind_name, kind->name);
    scan->columns.part = is_chosen_kind ? kind_find_column(kind, EVENT_FIELD) : -1;
    if (kind->shape == STACKS_ARCS && view->needs_stacks)
        return error_of_kind(ERROR_NOT_APPLICABLE,
                             "%s needs stacks, but this trace has only caller-callee arcs",
                             view->needs_stacks);
    for (const struct filter *filter = view->filters; filter; filter = filter->earlier) {
        if (scan->filters.count == FILTER_LIMIT)
            return error_of_kind(ERROR_TOO_LARGE, "a view is limited to %d filters", FILTER_LIMIT);
        TRY_ALLOC(vec_push(&scan->filters, (struct bound_filter){.filter = filter}));
        TRY(bind_filter(scan, &vec_last(&scan->filters)));
    }
    if (scan->is_timed)
        TRY(scan_require_field(scan, "time"));
    if (view->at != VALUE_NIL && scan->columns.live_bytes >= 0 &&
        (scan->columns.freed < 0 || scan->columns.time < 0 || scan->columns.alloc_bytes < 0))
        return error_of_kind(ERROR_NOT_APPLICABLE,
                             "this trace does not record when memory was allocated and freed");
    bool sums_suffice = (flags & SCAN_SUMS_SUFFICE) && !filters_need_single_events(scan);
    if (kind->events_not_loaded || (kind->summed && !sums_suffice))
        TRY(profile_load_single_events(view->context, view->profile));
    return kind->snapshot && scan->columns.section >= 0 ? choose_snapshots(scan) : NULL;
}

size_t scan_worker_count(const struct scan *scan) {
    enum { FEWEST_BATCHES_FOR_A_WORKER = 16 };
    if (!view_scans_in_parallel(scan->view))
        return 1;
    return workers_for(MIN(scan->view->context->jobs, PART_LIMIT), scan->kind->batches.count,
                       FEWEST_BATCHES_FOR_A_WORKER);
}

void scan_take_share(struct scan *scan, size_t share, size_t count) {
    scan->next_batch = scan->kind->batches.count * share / count;
    scan->end_batch = scan->kind->batches.count * (share + 1) / count;
}

struct error *scan_finish(struct scan *scan) {
    struct error *error = scan->error;
    scan->error = NULL;
    /* An expression that joins texts may have failed to store one. */
    return error || !scan->view->profile->failure ? error : profile_check(scan->view->profile);
}

void scan_free(struct scan **holder) {
    struct scan *scan = *holder;
    if (scan) {
        VEC_EACH (bound, &scan->filters)
            program_free(&bound->program);
        vec_free(&scan->filters);
        free(scan->snapshot_sections);
        error_free(scan->error);
    }
    free(scan);
    *holder = NULL;
}

void scan_raw_column(const struct scan *scan, int column, int64_t *values) {
    struct column packed = batch_column(scan->kind, scan->batch, (size_t)column);
    column_unpack(&packed, scan->batch->count, values);
}

static int64_t raw_value(const struct scan *scan, const struct batch *batch, size_t row,
                         int column) {
    struct column packed = batch_column(scan->kind, batch, (size_t)column);
    return column_get(&packed, row);
}

static bool is_as_of_a_moment(const struct scan *scan, int column) {
    return scan->view->at != VALUE_NIL && scan->columns.freed >= 0 && scan->columns.time >= 0 &&
           (column == scan->columns.live_bytes || column == scan->columns.live_count);
}

static int64_t live_at_moment(const struct scan *scan, const struct batch *batch, size_t row,
                              int column) {
    int64_t at = scan->view->at, freed = raw_value(scan, batch, row, scan->columns.freed);
    if (raw_value(scan, batch, row, scan->columns.time) > at || (freed != VALUE_NIL && freed <= at))
        return 0;
    int64_t bytes = raw_value(scan, batch, row, scan->columns.alloc_bytes);
    if (column == scan->columns.live_bytes || !bytes)
        return bytes;
    return raw_value(scan, batch, row, scan->columns.alloc_count);
}

static bool is_clipped_column(const struct scan *scan, int column) {
    return scan->is_timed && scan->columns.duration >= 0 &&
           (scan->kind->intervals || scan->kind->columns.items[column].is_metric);
}

int64_t scan_value(const struct scan *scan, const struct batch *batch, size_t row,
                   const struct field *field) {
    if (field->origin == FIELD_ZERO)
        return 0;
    if (field->origin == FIELD_INPUT)
        return value_from_string(scan->view->profile->sources.items[batch->source].path);
    if (field->origin == FIELD_DATE) {
        int64_t date = scan->view->profile->sources.items[batch->source].start_date;
        struct field time_field = column_field(scan->kind, field->column);
        int64_t time = scan_value(scan, batch, row, &time_field);
        return !date || time == VALUE_NIL || __builtin_add_overflow(date, time, &date) ? VALUE_NIL
                                                                                       : date;
    }
    if (field->origin == FIELD_LABEL)
        return value_from_string(field->labels[batch->stacks[row]]);
    int64_t value = is_as_of_a_moment(scan, field->column)
                        ? live_at_moment(scan, batch, row, field->column)
                        : raw_value(scan, batch, row, field->column);
    if (is_clipped_column(scan, field->column))
        value = clip_value(scan, batch, row, field->column, value);
    return field->unit == UNIT_TEXT ? value_from_string((string_id)value) : value;
}

void scan_values(const struct scan *scan, const struct field *field, int64_t *values) {
    const struct batch *batch = scan->batch;
    size_t count = batch->count;
    if (field->origin == FIELD_LABEL) {
        const string_id *labels = field->labels;
        const stack_id *stacks = batch->stacks;
        for (size_t row = 0; row < count; row++)
            values[row] = value_from_string(labels[stacks[row]]);
        return;
    }
    if (field->origin != FIELD_COLUMN || is_as_of_a_moment(scan, field->column)) {
        for (size_t row = 0; row < count; row++)
            values[row] = scan_value(scan, batch, row, field);
        return;
    }
    struct column packed = batch_column(scan->kind, batch, (size_t)field->column);
    column_unpack(&packed, count, values);
    if (field->unit == UNIT_TEXT && !packed.base)
        for (size_t row = 0; row < count; row++)
            values[row] = value_from_string((string_id)values[row]);
    for (size_t i = 0; i < scan->clipped_count; i++)
        values[scan->clipped[i]] = scan_value(scan, batch, scan->clipped[i], field);
}

void scan_part_values(const struct scan *scan, const struct field *field, int64_t *values) {
    scan_values(scan, field, values);
    if (field->origin != FIELD_COLUMN || is_clipped_column(scan, field->column))
        return;
    for (size_t i = 0; i < scan->clipped_count; i++) {
        size_t row = scan->clipped[i];
        values[row] = clip_value(scan, scan->batch, row, field->column, values[row]);
    }
}

static bool is_member(const struct filter *filter, int64_t id, int64_t name) {
    if (int_map_get(filter->members.ids, (uint64_t)id))
        return true;
    return (uint64_t)name < filter->members.name_limit && filter->members.names[name];
}

bool scan_is_uniform(const struct scan *scan, const struct field *field) {
    if (field->origin != FIELD_COLUMN)
        return field->origin == FIELD_INPUT || field->origin == FIELD_ZERO;
    return !batch_column(scan->kind, scan->batch, (size_t)field->column).width &&
           !scan->clipped_count && !is_as_of_a_moment(scan, field->column);
}

static void keep_members(struct scan *scan, const struct bound_filter *bound) {
    const struct filter *filter = bound->filter;
    const struct field *id = filter->members.id_field ? &bound->id : &bound->name;
    const struct field *name = filter->members.name_field ? &bound->name : &bound->id;
    if (scan_is_uniform(scan, id) && scan_is_uniform(scan, name)) {
        if (!is_member(filter, scan_value(scan, scan->batch, 0, id),
                       scan_value(scan, scan->batch, 0, name)))
            memset(scan->keep, 0, scan->batch->count);
        return;
    }
    scan_values(scan, id, scan->scratch[0]);
    scan_values(scan, name, scan->scratch[1]);
    for (size_t row = 0; row < scan->batch->count; row++)
        scan->keep[row] &= is_member(filter, scan->scratch[0][row], scan->scratch[1][row]);
}

static void keep_sections(struct scan *scan, const struct bound_filter *bound) {
    scan_values(scan, &bound->id, scan->scratch[0]);
    for (size_t row = 0; row < scan->batch->count; row++) {
        int64_t section = MAX(scan->scratch[0][row], 0); /* a merged input may have no sections */
        scan->keep[row] &= section_passes(scan, bound->filter, scan->batch->source, section);
    }
}

static void keep_snapshot(struct scan *scan) {
    int64_t section = scan->snapshot_sections[scan->batch->source];
    if (section == EVERY_SECTION)
        return;
    scan_raw_column(scan, scan->columns.section, scan->scratch[0]);
    for (size_t row = 0; row < scan->batch->count; row++)
        scan->keep[row] &= MAX(scan->scratch[0][row], 0) == section;
}

static void keep_part(struct scan *scan) {
    scan_raw_column(scan, scan->columns.part, scan->scratch[0]);
    for (size_t row = 0; row < scan->batch->count; row++)
        scan->keep[row] &= scan->scratch[0][row] == scan->view->part;
}

static void keep_arcs(struct scan *scan, bool arcs) {
    const struct stack_node *nodes = scan->view->profile->stacks.nodes.items;
    for (size_t row = 0; row < scan->batch->count; row++)
        scan->keep[row] &= (nodes[scan->batch->stacks[row]].parent != 0) == arcs;
}

static void keep_mapped(struct scan *scan) {
    const stack_id *map = scan->view->map, *stacks = scan->batch->stacks;
    for (size_t row = 0, count = scan->batch->count; row < count; row++)
        scan->keep[row] &= map[stacks[row]] != STACK_DROPPED;
}

static bool keeps_any(const struct scan *scan) {
    return memchr(scan->keep, 1, scan->batch->count);
}

static void apply_filters(struct scan *scan) {
    memset(scan->keep, 1, scan->batch->count);
    scan->clipped_count = 0;
    if (scan->columns.part >= 0)
        keep_part(scan);
    VEC_EACH (bound, &scan->filters) {
        if (bound->filter->type == FILTER_MEMBERS)
            keep_members(scan, bound);
        else if (bound->filter->type == FILTER_SECTIONS)
            keep_sections(scan, bound);
    }
    if (!keeps_any(scan))
        return;
    if (scan->is_timed)
        scan_keep_in_time(scan);
    if (scan->snapshot_sections)
        keep_snapshot(scan);
    if (scan->kind->shape == STACKS_ARCS && !(scan->flags & SCAN_BOTH))
        keep_arcs(scan, scan->flags & SCAN_ARCS);
    if (scan->view->map && !(scan->flags & SCAN_ANY_STACK))
        keep_mapped(scan);
    VEC_EACH (bound, &scan->filters)
        if (bound->filter->type == FILTER_EXPRESSION && keeps_any(scan))
            program_filter(&bound->program, scan, scan->keep);
}

bool scan_next(struct scan *scan) {
    while (scan->next_batch < MIN(scan->end_batch, scan->kind->batches.count)) {
        if ((scan->error = context_poll(scan->view->context)))
            return false;
        scan->batch = &scan->kind->batches.items[scan->next_batch++];
        apply_filters(scan);
        scan->keeps_all = !memchr(scan->keep, 0, scan->batch->count);
        if (keeps_any(scan) || (scan->flags & SCAN_EVERY_BATCH))
            return true;
    }
    return false;
}
