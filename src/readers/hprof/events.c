/* Gives the rows their stacks, and writes them as events. */
#include "profsh/event_writer.h"
#include "profsh/stack_repeats.h"
#include "tables.h"

#include <inttypes.h>

#define NOTICEABLE_SHARE 0.001

static const struct table_kind {
    enum hprof_part_type type;
    const char *name, *cut_off; /* what `cutoff` is a share of */
    bool is_snapshot;
    struct column_spec columns[ROW_VALUES];
} table_kinds[] = {
    {HPROF_SAMPLES, "clock", "the samples", false, {COLUMN_SAMPLES}},
    {HPROF_TIMES, "clock", "the time", false, {COLUMN_CPU, COLUMN_CALLS}},
    {HPROF_SITES,
     "heap",
     "the live bytes, and every site whose objects all died",
     true,
     {COLUMN_LIVE_BYTES, COLUMN_LIVE_COUNT, COLUMN_ALLOC_BYTES, COLUMN_ALLOC_COUNT,
      FIELD("type", UNIT_TEXT)}},
    {HPROF_MONITOR_TIME,
     "locks",
     "the waiting",
     false,
     {COLUMN_WAIT, COLUMN_WAIT_COUNT, FIELD("lock", UNIT_TEXT), METRIC("true_wait", UNIT_NS)}},
    {HPROF_MONITOR_DUMP,
     "threads",
     NULL,
     true,
     {METRIC("threads", UNIT_COUNT), FIELD("status", UNIT_TEXT), FIELD("lock", UNIT_TEXT),
      FIELD("owner", UNIT_NUMBER), FIELD("deadlock", UNIT_NUMBER)}},
};

struct decoded_trace {
    stack_id stack;
    uint32_t depth;
    function_id outermost;
    bool is_used;
};

struct stacks {
    struct hprof_file *file;
    struct decoded_trace *traces; /* parallel to the file's */
    uint32_t deepest;
    uint64_t undefined;
    bool has_threads;
};

static void stacks_free(struct stacks *stacks) {
    free(stacks->traces);
}

static struct decoded_trace *decoded(const struct stacks *stacks, uint32_t serial) {
    const struct hprof_trace *trace = hprof_find_trace(stacks->file, serial);
    return trace ? &stacks->traces[trace - stacks->file->traces.items] : NULL;
}

static uint32_t thread_of(const struct hprof_file *file, const struct row *row) {
    const struct hprof_trace *trace = hprof_find_trace(file, row->trace);
    if (row->thread || !trace)
        return row->thread;
    return !file->is_binary || int_map_get(&file->thread_names, trace->thread) ? trace->thread : 0;
}

static void mark_used_traces(const struct tables *tables, struct stacks *stacks) {
    for (size_t type = 0; type < COUNT_OF(tables->of); type++)
        VEC_EACH (row, &tables->of[type].rows) {
            struct decoded_trace *trace = decoded(stacks, row->trace);
            if (trace)
                trace->is_used = true;
            stacks->undefined += !trace && row->trace; /* trace 0 is the JVMPI agent's empty one */
            stacks->has_threads |= !row->thread && thread_of(stacks->file, row);
        }
}

static struct error *decode_used_traces(struct stacks *stacks) {
    struct hprof_file *file = stacks->file;
    AUTO(vec_free) id_list frames = {0};
    AUTO(vec_free) stack_trail trail = {0};
    for (size_t i = 0; i < file->traces.count; i++) {
        struct decoded_trace *trace = &stacks->traces[i];
        if (!trace->is_used)
            continue;
        TRY(hprof_trace_frames(file, &file->traces.items[i], &frames));
        trace->stack = trail_follow(&trail, &file->profile->stacks, frames.items, frames.count);
        trace->depth = (uint32_t)frames.count;
        trace->outermost =
            frames.count ? file->profile->frames.items[vec_last(&frames)].function : 0;
        stacks->deepest = MAX(stacks->deepest, trace->depth);
    }
    return NULL;
}

static bool starts_threads(const struct profile *profile, function_id function) {
    struct text name = profile_text(profile, profile->functions.items[function].name);
    return text_ends(name, TEXT(".main")) || text_ends(name, TEXT(".run"));
}

/* The file does not say whether a trace was cut at the depth limit, and a text file does not state
 * that limit. So a trace of the greatest depth is taken to be cut unless its outermost method is
 * one that threads start in, or that a shorter trace starts in. */
static struct error *find_cut(const struct stacks *stacks, bool *is_cut) {
    const struct hprof_file *file = stacks->file;
    const struct decoded_trace *trace, *end = stacks->traces + file->traces.count;
    AUTO_FREE bool *is_root = mem_zeroed(file->profile->functions.count, sizeof *is_root);
    TRY_ALLOC(is_root);
    for (trace = stacks->traces; trace < end; trace++)
        is_root[trace->outermost] |= trace->depth < stacks->deepest;
    for (trace = stacks->traces; trace < end && stacks->deepest >= file->depth; trace++)
        *is_cut |= trace->depth && !is_root[trace->outermost] &&
                   !starts_threads(file->profile, trace->outermost);
    return NULL;
}

static struct kind *write_table(const struct tables *tables, const struct stacks *stacks,
                                const struct table_kind *spec) {
    static const struct column_spec common[] = {COLUMN_SECTION, FIELD("trace", UNIT_NUMBER),
                                                COLUMN_TID, COLUMN_THREAD};
    const struct hprof_file *file = &tables->file;
    size_t own = 0, shared = stacks->has_threads || spec->type == HPROF_MONITOR_DUMP ? 4 : 2;
    while (own < ROW_VALUES && spec->columns[own].name)
        own++;
    profile_kind(file->profile, spec->name, common, shared);
    struct kind *kind = profile_kind(file->profile, spec->name, spec->columns, own);
    AUTO(event_writer_end) struct event_writer writer = event_writer_begin(file->profile, kind);
    VEC_EACH (row, &tables->of[spec->type].rows) {
        const struct decoded_trace *trace = decoded(stacks, row->trace);
        uint32_t thread = thread_of(file, row);
        int64_t fields[] = {row->section, row->trace, thread ? thread : VALUE_NIL,
                            (int64_t)int_map_get(&file->thread_names, thread)};
        int64_t *values = event_writer_row(&writer, trace ? trace->stack : 0);
        if (!values)
            break;
        /* Samples and times share a kind, so its last columns are this table's. */
        memset(values, 0, writer.width * sizeof *values);
        memcpy(values, fields, shared * sizeof *values);
        memcpy(values + writer.width - own, row->values, own * sizeof *values);
    }
    return kind;
}

static void note_cutoff(struct profile *profile, const struct table_rows *table, const char *what) {
    if (what && table->listed < table->stated * (1 - NOTICEABLE_SHARE))
        profile_note(profile,
                     "the agent's cutoff left out %.1f%% of %s; shares are of the rest, and "
                     "cutoff=0 keeps all",
                     100 * (1 - table->listed / table->stated), what);
}

struct error *write_events(struct tables *tables) {
    struct profile *profile = tables->file.profile;
    AUTO(stacks_free) struct stacks stacks = {.file = &tables->file};
    bool is_cut = false;
    TRY_ALLOC(stacks.traces = mem_zeroed(tables->file.traces.count, sizeof *stacks.traces));
    mark_used_traces(tables, &stacks);
    TRY(decode_used_traces(&stacks));
    TRY(find_cut(&stacks, &is_cut));
    for (const struct table_kind *spec = table_kinds; spec < table_kinds + COUNT_OF(table_kinds);
         spec++) {
        struct kind *kind =
            tables->of[spec->type].is_present ? write_table(tables, &stacks, spec) : NULL;
        if (!kind)
            continue;
        kind->snapshot = spec->is_snapshot;
        kind->shape = is_cut ? STACKS_CUT : STACKS_FULL;
        note_cutoff(profile, &tables->of[spec->type], spec->cut_off);
    }
    if (is_cut)
        profile_note(profile,
                     "stacks were cut at depth=%" PRIu32 ", so totals are lower bounds; record "
                     "with a larger depth",
                     stacks.deepest);
    if (stacks.undefined)
        profile_warn(profile,
                     "%" PRIu64 " of the rows name a trace that the file lacks, and count as (no "
                     "stack)",
                     stacks.undefined);
    return NULL;
}
