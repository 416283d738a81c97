/* Recovers single calls from the intervals of an entry/exit trace.
 *
 * A call opens on an interval whose `calls` is 1, and closes at the next interval that is less
 * deep, or is an entry no deeper. The view decides which calls count, by their first interval; such
 * a call keeps its whole duration.
 *
 * A thread is read backwards, so that a call's end is known when its entry is reached. Each batch
 * of intervals then gives one batch of calls. Threads are independent, so each worker takes a range
 * of batches that holds whole threads. */
#include "copy.h"
#include "profsh/spans.h"

enum { CALL_TIME, CALL_DURATION, CALL_TID, CALL_THREAD, CALL_DEPTH, CALL_METRICS };
#define CLOCK_LIMIT 2
/* A call takes these fields from its first interval, if the trace has them. */
static const struct column_spec carried_fields[] = {COLUMN_PID, COLUMN_PROCESS, COLUMN_CATEGORY,
                                                    COLUMN_DETAIL};

/* More ranges than workers even out threads of unlike lengths. */
#define RANGE_LIMIT 64
#define FEWEST_BATCHES_IN_A_RANGE 16

/* Sums over intervals: of their durations, then of each clock. */
struct costs {
    int64_t of[1 + CLOCK_LIMIT];
};

/* One worker's share of the batches. */
struct range {
    size_t first_batch, end_batch;
    struct scan *scan;
    struct arena arena;
};

struct recovery {
    struct copier copier;
    struct kind *kind;
    const struct kind *recorded_kind;
    const uint8_t *frames;
    uint32_t *recorded_depths;
    uint32_t *depths; /* by stack of the view; NULL if those are the recorded ones */
    int thread_column, cost_columns[1 + CLOCK_LIMIT];
    int carried_columns[COUNT_OF(carried_fields)];
    size_t cost_count, carried_count, range_count;
    struct range ranges[RANGE_LIMIT];
    struct batch *batches; /* the calls of each recorded batch, which may be none */
};

/* A worker's position in a thread. */
struct follower {
    const struct recovery *recovery;
    struct range *range;
    struct costs later;      /* of the thread's intervals after this position */
    VEC(struct costs) ends;  /* by depth: what `later` was where the open call of that depth ends */
    uint32_t lowest_closing; /* the next interval closes the calls of this depth and deeper */

    /* By row of the current batch. */
    uint32_t depths[BATCH_SIZE];
    int64_t entries[BATCH_SIZE], costs[1 + CLOCK_LIMIT][BATCH_SIZE + 8];
    /* The rows at which the calls begin that count, and one of their columns. */
    size_t call_count;
    uint16_t call_rows[BATCH_SIZE];
    int64_t values[BATCH_SIZE];
};

static void recovery_free(struct recovery *recovery) {
    for (size_t i = 0; i < recovery->range_count; i++) {
        scan_free(&recovery->ranges[i].scan);
        arena_free(&recovery->ranges[i].arena);
    }
    copier_free(&recovery->copier);
    free(recovery->recorded_depths);
    free(recovery->depths);
    free(recovery->batches);
}

static void follower_free(struct follower **follower) {
    if (*follower)
        vec_free(&(*follower)->ends);
    free(*follower);
}

static struct error *create_kind(struct recovery *recovery, const struct kind *from) {
    static const struct column_spec fields[] = {COLUMN_TIME, COLUMN_DURATION, COLUMN_TID,
                                                COLUMN_THREAD, FIELD("depth", UNIT_NUMBER)};
    struct profile *profile = recovery->copier.translation.to;
    struct kind *kind = profile_kind(profile, "calls", fields, COUNT_OF(fields));
    if (!kind)
        return profile_check(profile);
    recovery->cost_columns[recovery->cost_count++] = KIND_COLUMN(from, COLUMN_DURATION);
    VEC_EACH (spec, &from->columns)
        if (spec->is_metric && spec->unit == UNIT_NS && recovery->cost_count <= CLOCK_LIMIT) {
            recovery->cost_columns[recovery->cost_count++] = (int)(spec - from->columns.items);
            struct column_spec clock = *spec;
            clock.accrual = ACCRUES_EVENLY;
            profile_column(profile, kind, clock);
        }
    profile_column(profile, kind, (struct column_spec)COLUMN_CALLS);
    for (size_t i = 0; i < COUNT_OF(carried_fields); i++) {
        int column = kind_find_standard(from, carried_fields[i]);
        if (column >= 0) {
            recovery->carried_columns[recovery->carried_count++] = column;
            profile_column(profile, kind, from->columns.items[column]);
        }
    }
    kind->default_metric = "calls"; /* the costs of nested calls overlap */
    recovery->thread_column = KIND_COLUMN(from, COLUMN_THREAD);
    recovery->kind = kind;
    return profile_check(profile);
}

/* Gives the new profile all of the view's stacks under the same ids, and all strings, so that the
 * workers have nothing to add to it. */
static struct error *copy_names(struct copier *copier) {
    struct translation *translation = &copier->translation;
    const struct stack_table *from = copier->view->stacks;
    struct stack_table *to = &translation->to->stacks;
    for (string_id id = 1; id < translation->from->strings.count; id++)
        translate_string(translation, id);
    TRY_ALLOC(vec_reserve(&to->nodes, from->nodes.count));
    for (stack_id stack = 1; stack < from->nodes.count; stack++) {
        struct stack_node node = from->nodes.items[stack];
        frame_id known = translation->frames[node.frame];
        node.frame = known ? known : translate_frame(translation, node.frame);
        to->nodes.items[stack] = node;
    }
    to->nodes.count = from->nodes.count;
    return profile_check(translation->to);
}

static int64_t copied_string(const struct recovery *recovery, int64_t id) {
    const string_id *strings = recovery->copier.translation.strings;
    return strings ? strings[id] : id;
}

static int64_t first_value(const struct kind *kind, const struct batch *batch, int column) {
    struct column packed = batch_column(kind, batch, (size_t)column);
    return column_get(&packed, 0);
}

static struct error *read_intervals(struct follower *follower) {
    const struct recovery *recovery = follower->recovery;
    const struct scan *scan = follower->range->scan;
    const stack_id *stacks = scan->batch->stacks;
    uint32_t deepest = follower->lowest_closing;
    for (size_t row = 0, count = scan->batch->count; row < count; row++) {
        follower->depths[row] = recovery->recorded_depths[stacks[row]];
        deepest = MAX(deepest, follower->depths[row]);
    }
    scan_raw_column(scan, scan->columns.calls, follower->entries);
    for (size_t i = 0; i < recovery->cost_count; i++)
        scan_raw_column(scan, recovery->cost_columns[i], follower->costs[i]);
    /* sum_to_ends sets the ends of up to two calls that are deeper than any interval. */
    TRY_ALLOC(vec_reserve(&follower->ends, (size_t)deepest + 3));
    return NULL;
}

/* Unlike an assignment of the whole, this lets the compiler keep `from` in registers. */
static inline void set_costs(struct costs *to, const struct costs *from) {
#pragma GCC unroll 3
    for (size_t i = 0; i < COUNT_OF(to->of); i++)
        to->of[i] = from->of[i];
}

/* Replaces the costs of each interval with those from there to the end of its innermost call. */
static void sum_to_ends(struct follower *follower, size_t count) {
    struct costs later = follower->later, *ends = follower->ends.items;
    size_t closing = follower->lowest_closing;
    for (size_t row = count; row--;) {
        /* Mostly two calls end here at most. Those ends are set whether or not there are such
         * calls, which does no harm and avoids a branch that is hard to predict. */
        size_t depth = follower->depths[row];
        set_costs(&ends[closing], &later);
        set_costs(&ends[closing + 1], &later);
        for (closing += 2; closing <= depth; closing++)
            set_costs(&ends[closing], &later);
#pragma GCC unroll 3
        for (size_t i = 0; i < COUNT_OF(later.of); i++) {
            later.of[i] += follower->costs[i][row];
            follower->costs[i][row] = later.of[i] - ends[depth].of[i];
        }
        closing = depth + !follower->entries[row];
    }
    follower->later = later;
    follower->lowest_closing = (uint32_t)closing;
}

static bool view_keeps_call(const struct follower *follower, size_t row) {
    const struct scan *scan = follower->range->scan;
    const struct view *view = scan->view;
    const uint8_t *frames = follower->recovery->frames;
    stack_id recorded = scan->batch->stacks[row],
             stack = view->map ? view->map[recorded] : recorded;
    if ((stack & LEAF_CHANGED) || (frames && !frames[view->stacks->nodes.items[stack].frame]))
        return false;
    struct field calls = column_field(scan->kind, scan->columns.calls);
    return !scan->is_timed || scan_value(scan, scan->batch, row, &calls);
}

static void choose_calls(struct follower *follower) {
    const struct scan *scan = follower->range->scan;
    size_t count = 0;
    for (size_t row = 0; row < scan->batch->count; row++) {
        follower->call_rows[count] = (uint16_t)row;
        count += (follower->entries[row] != 0) & scan->keep[row];
    }
    follower->call_count = count;
    if (!scan->view->map && !scan->is_timed && !follower->recovery->frames)
        return;
    follower->call_count = 0;
    for (size_t call = 0; call < count; call++)
        if (view_keeps_call(follower, follower->call_rows[call]))
            follower->call_rows[follower->call_count++] = follower->call_rows[call];
}

static void gather_values(struct follower *follower, const int64_t *by_row) {
    for (size_t call = 0, count = follower->call_count; call < count; call++)
        follower->values[call] = by_row[follower->call_rows[call]];
}

static struct error *pack_values(struct follower *follower, struct column *column) {
    TRY_ALLOC(
        column_pack(&follower->range->arena, follower->values, follower->call_count, 1, column));
    return NULL;
}

/* Packs what the first interval of each call has in a column. */
static struct error *carry_column(struct follower *follower, int recorded, struct column *column) {
    struct scan *scan = follower->range->scan;
    scan_raw_column(scan, recorded, scan->scratch[0]);
    gather_values(follower, scan->scratch[0]);
    if (scan->kind->columns.items[recorded].unit == UNIT_TEXT)
        for (size_t call = 0; call < follower->call_count; call++)
            follower->values[call] = copied_string(follower->recovery, follower->values[call]);
    return pack_values(follower, column);
}

static struct error *pack_stacks(struct follower *follower, struct batch *calls) {
    const struct scan *scan = follower->range->scan;
    const uint32_t *depths = follower->recovery->depths;
    TRY_ALLOC(calls->stacks =
                  arena_alloc(&follower->range->arena, calls->count * sizeof(stack_id)));
    for (size_t call = 0, count = calls->count; call < count; call++) {
        size_t row = follower->call_rows[call];
        stack_id stack = calls->stacks[call] = view_stack(scan->view, scan->batch->stacks[row]);
        follower->values[call] = depths ? depths[stack] : follower->depths[row];
    }
    return pack_values(follower, &calls->columns[CALL_DEPTH]);
}

static struct error *pack_costs(struct follower *follower, struct column *columns) {
    size_t size = follower->range->scan->batch->count * sizeof(int64_t);
    gather_values(follower, follower->costs[0]);
    TRY(pack_values(follower, &columns[CALL_DURATION]));
    for (size_t i = 1; i < follower->recovery->cost_count; i++) {
        struct column *clock = &columns[CALL_METRICS + i - 1];
        if (!memcmp(follower->costs[i], follower->costs[0], size)) {
            *clock = columns[CALL_DURATION]; /* this is the clock of the durations */
            continue;
        }
        gather_values(follower, follower->costs[i]);
        TRY(pack_values(follower, clock));
    }
    return NULL;
}

static struct error *pack_calls(struct follower *follower, struct batch *calls) {
    const struct recovery *recovery = follower->recovery;
    const struct scan *scan = follower->range->scan;
    size_t width = recovery->kind->columns.count, first_carried = width - recovery->carried_count;
    struct column *columns = arena_alloc(&follower->range->arena, width * sizeof *columns);
    TRY_ALLOC(columns);
    memset(columns, 0, width * sizeof *columns);
    *calls =
        (struct batch){(uint32_t)follower->call_count, scan->batch->source, NULL, columns, width};
    columns[CALL_TID].base = first_value(scan->kind, scan->batch, scan->columns.tid);
    if (recovery->thread_column >= 0) /* absent if no thread has a name */
        columns[CALL_THREAD].base =
            copied_string(recovery, first_value(scan->kind, scan->batch, recovery->thread_column));
    columns[first_carried - 1].base = 1; /* calls */
    TRY(carry_column(follower, scan->columns.time, &columns[CALL_TIME]));
    for (size_t i = 0; i < recovery->carried_count; i++)
        TRY(carry_column(follower, recovery->carried_columns[i], &columns[first_carried + i]));
    TRY(pack_costs(follower, columns));
    return pack_stacks(follower, calls);
}

static bool begins_thread(const struct kind *kind, size_t index) {
    const struct batch *batch = &kind->batches.items[index];
    int tid = KIND_COLUMN(kind, COLUMN_TID);
    return batch->source != batch[-1].source ||
           first_value(kind, batch, tid) != first_value(kind, batch - 1, tid);
}

static struct error *follow_range(void *shared, size_t index) {
    struct recovery *recovery = shared;
    struct range *range = &recovery->ranges[index];
    AUTO(follower_free) struct follower *follower = mem_zeroed(1, sizeof *follower);
    TRY_ALLOC(follower);
    follower->recovery = recovery;
    follower->range = range;
    for (size_t batch = range->end_batch; batch-- > range->first_batch;) {
        range->scan->next_batch = batch;
        if (!scan_next(range->scan))
            break;
        TRY(read_intervals(follower));
        sum_to_ends(follower, range->scan->batch->count);
        choose_calls(follower);
        if (follower->call_count)
            TRY(pack_calls(follower, &recovery->batches[batch]));
        if (batch && begins_thread(recovery->recorded_kind, batch)) {
            follower->later = (struct costs){0};
            follower->lowest_closing = 0;
        }
    }
    return scan_finish(range->scan);
}

/* Two tasks that run side by side. */
static struct error *prepare_stacks(void *shared, size_t index) {
    struct recovery *recovery = shared;
    const struct view *view = recovery->copier.view;
    if (index == 0)
        return copy_names(&recovery->copier);
    TRY_ALLOC(recovery->recorded_depths = stack_depths(&view->profile->stacks));
    if (view->stacks != &view->profile->stacks)
        TRY_ALLOC(recovery->depths = stack_depths(view->stacks));
    return NULL;
}

static struct error *choose_ranges(struct recovery *recovery, struct view *view) {
    const struct kind *kind = recovery->recorded_kind;
    size_t count = kind->batches.count;
    size_t least = MAX(count / RANGE_LIMIT + 1, FEWEST_BATCHES_IN_A_RANGE);
    if (view->context->jobs == 1 || !view_scans_in_parallel(view))
        least = count;
    size_t first = 0;
    do {
        size_t end = MIN(first + least, count);
        while (end < count && !begins_thread(kind, end))
            end++;
        struct range *range = &recovery->ranges[recovery->range_count++];
        *range = (struct range){.first_batch = first, .end_batch = end};
        TRY(scan_open(view, kind, SCAN_EVERY_BATCH, &range->scan));
        first = end;
    } while (first < count);
    return NULL;
}

static struct error *recover_calls(struct view *view, const struct kind *kind,
                                   const uint8_t *frames, struct profile *profile) {
    AUTO(recovery_free) struct recovery recovery = {.recorded_kind = kind, .frames = frames};
    TRY(copier_init(&recovery.copier, view, profile));
    TRY(create_kind(&recovery, kind));
    TRY(choose_ranges(&recovery, view));
    TRY(workers_run(view->context, 2, prepare_stacks, &recovery));
    TRY_ALLOC(recovery.batches = mem_zeroed(kind->batches.count, sizeof *recovery.batches));
    TRY(workers_run(view->context, recovery.range_count, follow_range, &recovery));
    for (size_t i = 0; i < recovery.range_count; i++)
        arena_adopt(&profile->arena, &recovery.ranges[i].arena);
    for (size_t i = 0; i < kind->batches.count; i++)
        if (recovery.batches[i].count)
            TRY_ALLOC(vec_push(&recovery.kind->batches, recovery.batches[i]));
    return NULL;
}

struct error *view_single_calls(struct view *view, const uint8_t *frames, struct view **result) {
    struct measure measure;
    TRY(view_measure(view, &measure));
    if (measure.kind->intervals && !measure.kind->entries)
        return error_of_kind(
            ERROR_NOT_APPLICABLE,
            "single calls are lost in a base, and in a root or merge of a filtered "
            "trace; ask for them first");
    if (!measure.kind->entries)
        return error_of_kind(ERROR_NOT_APPLICABLE,
                             "single calls need a trace of entries and exits, such as an Android "
                             "method trace");
    if (view->inverted || view->pending.inversion)
        return error_of_kind(ERROR_NOT_APPLICABLE, "inverted stacks have no single calls");
    AUTO(profile_release) struct profile *profile = profile_create();
    TRY_ALLOC(profile);
    TRY(recover_calls(view, measure.kind, frames, profile));
    TRY(profile_seal(profile));
    return view_open(view->context, profile, result);
}
