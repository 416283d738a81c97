/* Recovers single calls from the intervals of an entry/exit trace.
 *
 * A call opens on an interval whose `calls` is 1, and closes at the next interval that is less
 * deep, or is an entry no deeper. Its cost is the growth of the thread's running sums in between.
 * The view decides which calls count, by their first interval; such a call keeps its whole
 * duration.
 *
 * Threads are independent, so each worker takes a range of batches that holds whole threads. */
#include "copy.h"
#include "profsh/spans.h"

enum { CALL_TIME, CALL_DURATION, CALL_TID, CALL_THREAD, CALL_DEPTH, CALL_METRICS };
#define CLOCK_LIMIT 2
/* A call takes these fields from its first interval, if the trace has them. */
static const struct column_spec carried_fields[] = {COLUMN_PID, COLUMN_PROCESS, COLUMN_CATEGORY,
                                                    COLUMN_DETAIL};
#define CALL_WIDTH (CALL_METRICS + CLOCK_LIMIT + 1 + COUNT_OF(carried_fields))

/* More ranges than workers even out threads of unlike lengths. */
#define RANGE_LIMIT 64
#define FEWEST_BATCHES_IN_A_RANGE 16

/* A batch of calls in the making. Calls are stored in order of entry, so it is packed only when it
 * is complete and all of its calls have closed. Until a call closes, its duration and clocks hold
 * the running sums at its entry. */
struct draft {
    size_t position; /* among the range's batches */
    size_t count, open_count;
    stack_id stacks[BATCH_SIZE];
    int64_t cells[CALL_WIDTH][BATCH_SIZE + 8]; /* padded, or a row would share one cache set */
};

struct open_call {
    uint32_t depth; /* as recorded */
    uint32_t row;
    struct draft *draft;
};

/* One worker's share of the batches. */
struct range {
    const struct recovery *recovery;
    size_t first_batch, end_batch;
    struct scan *scan;
    struct arena arena;
    batch_list batches;
    uint32_t source;
    int64_t tid, thread, elapsed, clocks[CLOCK_LIMIT];
    struct draft *draft; /* the one that takes new calls, or NULL */
    VEC(struct draft *) drafts, spare_drafts;
    VEC(struct open_call) open;
};

struct recovery {
    struct copier copier;
    struct kind *kind;
    const struct kind *recorded_kind;
    const uint8_t *frames;
    uint32_t *recorded_depths, *depths;
    int thread_column, clock_columns[CLOCK_LIMIT];
    int carried_columns[COUNT_OF(carried_fields)];
    size_t clock_count, carried_count, range_count;
    struct range ranges[RANGE_LIMIT];
};

static void free_drafts(struct range *range) {
    VEC_EACH (draft, &range->drafts)
        free(*draft);
    range->drafts.count = 0;
}

static void recovery_free(struct recovery *recovery) {
    for (size_t i = 0; i < recovery->range_count; i++) {
        struct range *range = &recovery->ranges[i];
        free_drafts(range);
        scan_free(&range->scan);
        arena_free(&range->arena);
        vec_free(&range->batches);
        vec_free(&range->drafts);
        vec_free(&range->spare_drafts);
        vec_free(&range->open);
    }
    copier_free(&recovery->copier);
    free(recovery->recorded_depths);
    free(recovery->depths);
}

static struct error *create_kind(struct recovery *recovery, const struct kind *from) {
    static const struct column_spec fields[] = {COLUMN_TIME, COLUMN_DURATION, COLUMN_TID,
                                                COLUMN_THREAD, FIELD("depth", UNIT_NUMBER)};
    struct profile *profile = recovery->copier.translation.to;
    struct kind *kind = profile_kind(profile, "calls", fields, COUNT_OF(fields));
    if (!kind)
        return profile_check(profile);
    VEC_EACH (spec, &from->columns)
        if (spec->is_metric && spec->unit == UNIT_NS && recovery->clock_count < CLOCK_LIMIT) {
            recovery->clock_columns[recovery->clock_count++] = (int)(spec - from->columns.items);
            profile_column(profile, kind, *spec);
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
        stack_append(to, node.parent, translate_frame(translation, node.frame));
    }
    return profile_check(translation->to);
}

static int64_t copied_string(const struct recovery *recovery, int64_t id) {
    const string_id *strings = recovery->copier.translation.strings;
    return strings ? strings[id] : id;
}

static struct error *begin_draft(struct range *range) {
    if (range->spare_drafts.count) {
        range->draft = range->spare_drafts.items[--range->spare_drafts.count];
    } else {
        TRY_ALLOC(vec_reserve(&range->drafts, range->drafts.count + 1));
        TRY_ALLOC(range->draft = mem_alloc(1, sizeof *range->draft));
        range->drafts.items[range->drafts.count++] = range->draft;
    }
    range->draft->position = range->batches.count;
    range->draft->count = range->draft->open_count = 0;
    TRY_ALLOC(vec_push(&range->batches, (struct batch){.source = range->source}));
    return NULL;
}

static struct error *pack_draft(struct range *range, struct draft *draft) {
    struct batch *batch = &range->batches.items[draft->position];
    batch->count = (uint32_t)draft->count;
    batch->column_count = range->recovery->kind->columns.count;
    TRY_ALLOC(batch->stacks = arena_alloc(&range->arena, draft->count * sizeof(stack_id)));
    memcpy(batch->stacks, draft->stacks, draft->count * sizeof(stack_id));
    TRY_ALLOC(batch->columns =
                  arena_alloc(&range->arena, batch->column_count * sizeof *batch->columns));
    for (size_t i = 0; i < batch->column_count; i++)
        TRY_ALLOC(
            column_pack(&range->arena, draft->cells[i], 1, draft->count, 1, &batch->columns[i]));
    TRY_ALLOC(vec_push(&range->spare_drafts, draft));
    return NULL;
}

/* Lets the current draft take no more calls. */
static struct error *end_draft(struct range *range) {
    struct draft *draft = range->draft;
    range->draft = NULL;
    return draft && !draft->open_count ? pack_draft(range, draft) : NULL;
}

static inline struct error *close_calls(struct range *range, uint32_t least_depth) {
    while (range->open.count && vec_last(&range->open).depth >= least_depth) {
        struct open_call call = range->open.items[--range->open.count];
        struct draft *draft = call.draft;
        int64_t *duration = &draft->cells[CALL_DURATION][call.row];
        *duration = range->elapsed - *duration;
        for (size_t i = 0; i < range->recovery->clock_count; i++) {
            int64_t *clock = &draft->cells[CALL_METRICS + i][call.row];
            *clock = range->clocks[i] - *clock;
        }
        if (!--draft->open_count && draft != range->draft)
            TRY(pack_draft(range, draft));
    }
    return NULL;
}

/* Fills the draft's next row from a row of the scan's batch. */
static void fill_call(const struct range *range, size_t row, stack_id stack, int64_t time) {
    const struct recovery *recovery = range->recovery;
    const struct scan *scan = range->scan;
    struct draft *draft = range->draft;
    size_t call = draft->count, next = CALL_METRICS;
    draft->stacks[call] = stack;
    draft->cells[CALL_TIME][call] = time;
    draft->cells[CALL_DURATION][call] = range->elapsed;
    draft->cells[CALL_TID][call] = range->tid;
    draft->cells[CALL_THREAD][call] = range->thread;
    draft->cells[CALL_DEPTH][call] = recovery->depths[stack];
    for (size_t i = 0; i < recovery->clock_count; i++)
        draft->cells[next++][call] = range->clocks[i];
    draft->cells[next++][call] = 1;
    for (size_t i = 0; i < recovery->carried_count; i++) {
        size_t column = (size_t)recovery->carried_columns[i];
        struct column packed = batch_column(scan->kind, scan->batch, column);
        int64_t value = column_get(&packed, row);
        if (scan->kind->columns.items[column].unit == UNIT_TEXT)
            value = copied_string(recovery, value);
        draft->cells[next++][call] = value;
    }
}

static struct error *open_call(struct range *range, size_t row, int64_t time) {
    const struct recovery *recovery = range->recovery;
    const struct view *view = range->scan->view;
    stack_id recorded = range->scan->batch->stacks[row];
    stack_id stack = view->map ? view->map[recorded] : recorded;
    if ((stack & LEAF_CHANGED) ||
        (recovery->frames && !recovery->frames[view->stacks->nodes.items[stack].frame]))
        return NULL;
    if (!range->draft)
        TRY(begin_draft(range));
    fill_call(range, row, stack, time);
    struct draft *draft = range->draft;
    struct open_call open = {recovery->recorded_depths[recorded], (uint32_t)draft->count++, draft};
    TRY_ALLOC(vec_push(&range->open, open));
    draft->open_count++;
    return draft->count == BATCH_SIZE ? end_draft(range) : NULL;
}

static int64_t first_value(const struct kind *kind, const struct batch *batch, int column) {
    struct column packed = batch_column(kind, batch, (size_t)column);
    return column_get(&packed, 0);
}

static struct error *end_thread(struct range *range) {
    TRY(close_calls(range, 0));
    return end_draft(range);
}

static struct error *follow_thread(struct range *range) {
    const struct recovery *recovery = range->recovery;
    const struct scan *scan = range->scan;
    int64_t tid = first_value(scan->kind, scan->batch, scan->columns.tid);
    if (tid != range->tid || scan->batch->source != range->source)
        TRY(end_thread(range));
    range->tid = tid;
    range->source = scan->batch->source;
    if (recovery->thread_column >= 0) /* absent if no thread has a name */
        range->thread =
            copied_string(recovery, first_value(scan->kind, scan->batch, recovery->thread_column));
    return NULL;
}

static struct error *follow_batch(struct range *range) {
    const struct recovery *recovery = range->recovery;
    struct scan *scan = range->scan;
    int64_t *times = scan->scratch[0], *lengths = scan->scratch[1];
    int64_t entries[BATCH_SIZE], clocks[CLOCK_LIMIT][BATCH_SIZE];
    TRY(follow_thread(range));
    if (!range->open.count && !memchr(scan->keep, 1, scan->batch->count))
        return NULL;
    scan_raw_column(scan, scan->columns.time, times);
    scan_raw_column(scan, scan->columns.duration, lengths);
    scan_raw_column(scan, scan->columns.calls, entries);
    for (size_t i = 0; i < recovery->clock_count; i++)
        scan_raw_column(scan, recovery->clock_columns[i], clocks[i]);
    struct field calls = column_field(scan->kind, scan->columns.calls);
    for (size_t row = 0; row < scan->batch->count; row++) {
        stack_id stack = scan->batch->stacks[row];
        TRY(close_calls(range, recovery->recorded_depths[stack] + !entries[row]));
        if (entries[row] && scan->keep[row] &&
            (!scan->is_timed || scan_value(scan, scan->batch, row, &calls)))
            TRY(open_call(range, row, times[row]));
        range->elapsed += lengths[row];
        for (size_t i = 0; i < recovery->clock_count; i++)
            range->clocks[i] += clocks[i][row];
    }
    return NULL;
}

static struct error *follow_range(void *shared, size_t index) {
    struct recovery *recovery = shared;
    struct range *range = &recovery->ranges[index];
    range->scan->next_batch = range->first_batch;
    while (range->scan->next_batch < range->end_batch && scan_next(range->scan))
        TRY(follow_batch(range));
    TRY(end_thread(range));
    free_drafts(range);
    return scan_finish(range->scan);
}

static bool begins_thread(const struct kind *kind, size_t index) {
    const struct batch *batch = &kind->batches.items[index];
    int tid = KIND_COLUMN(kind, COLUMN_TID);
    return batch->source != batch[-1].source ||
           first_value(kind, batch, tid) != first_value(kind, batch - 1, tid);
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
        *range = (struct range){.recovery = recovery, .first_batch = first, .end_batch = end};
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
    TRY(copy_names(&recovery.copier));
    TRY_ALLOC(recovery.recorded_depths = stack_depths(&view->profile->stacks));
    TRY_ALLOC(recovery.depths = stack_depths(view->stacks));
    TRY(workers_run(view->context, recovery.range_count, follow_range, &recovery));
    for (size_t i = 0; i < recovery.range_count; i++) {
        arena_adopt(&profile->arena, &recovery.ranges[i].arena);
        VEC_EACH (batch, &recovery.ranges[i].batches)
            TRY_ALLOC(vec_push(&recovery.kind->batches, *batch));
    }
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
