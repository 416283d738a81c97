/* Pairs the entries of system calls with their returns. */
#include "activity.h"

/* rt_sigreturn restores the registers, and so returns with this number instead of its own. */
#define NUMBER_AFTER_SIGNAL (-1)

struct open_call {
    struct system_call *call; /* NULL once it has returned */
    int32_t number;
    uint64_t losses; /* how many there had been at its entry */
};

struct open_calls {
    VEC(struct open_call) calls;
    struct int_map by_thread; /* holds 1 + the index */
    uint64_t losses, entered, returned;
};

static void open_calls_free(struct open_calls *open) {
    vec_free(&open->calls);
    int_map_free(&open->by_thread);
}

static struct error *take_entry(struct open_calls *open, struct activity *part,
                                const struct step *step) {
    struct open_call call = {&part->calls.items[step->index], step->other, open->losses};
    uint64_t slot = int_map_get(&open->by_thread, (uint32_t)step->thread);
    open->entered++;
    if (LIKELY(slot))
        open->calls.items[slot - 1] = call;
    else
        TRY_ALLOC(vec_push(&open->calls, call) &&
                  int_map_put(&open->by_thread, (uint32_t)step->thread, open->calls.count));
    return NULL;
}

/* After a loss, the return may be that of a later call whose entry was lost. */
static void take_return(struct open_calls *open, const struct activity *part,
                        const struct step *step) {
    uint64_t slot = int_map_get(&open->by_thread, (uint32_t)step->thread);
    if (!slot)
        return;
    struct open_call *entry = &open->calls.items[slot - 1];
    if (entry->call && entry->losses == open->losses &&
        (step->other == entry->number || step->other == NUMBER_AFTER_SIGNAL)) {
        entry->call->duration = step->time - entry->call->time;
        entry->call->result = part->results.items[step->index];
        open->returned++;
    }
    entry->call = NULL;
}

struct error *pair_syscalls(struct activities *all) {
    AUTO(open_calls_free) struct open_calls open = {0};
    AUTO(step_order_free) struct step_order order = {0};
    if (!all->has_calls)
        return NULL;
    /* With both families of tracepoints, the named ones repeat some of the raw ones. */
    bool uses_raw =
        activities_have(all, STEP_ENTRY, true) && activities_have(all, STEP_RETURN, true);
    TRY(step_order_begin(&order, all, LOG_SYSCALLS));
    struct activity *part;
    for (const struct step *step; (step = step_order_next(&order, &part));) {
        if (step->type == STEP_LOSS)
            open.losses++;
        else if (step->is_raw != uses_raw || step->thread <= 0) /* outside perf's PID namespace */
            continue;
        else if (step->type == STEP_ENTRY)
            TRY(take_entry(&open, part, step));
        else
            take_return(&open, part, step);
    }
    all->endless_calls = open.entered - open.returned;
    return NULL;
}

void write_syscalls(struct activity *part) {
    static const struct column_spec columns[] = {
        ELAPSED_METRIC("syscall_time"), INTERVAL_COLUMNS,           FIELD("syscall", UNIT_TEXT),
        FIELD("result", UNIT_NUMBER),   FIELD("arg0", UNIT_NUMBER), FIELD("arg1", UNIT_NUMBER),
        FIELD("arg2", UNIT_NUMBER),     FIELD("arg3", UNIT_NUMBER), FIELD("arg4", UNIT_NUMBER),
        FIELD("arg5", UNIT_NUMBER)};
    AUTO(event_writer_end)
    struct event_writer writer =
        begin_intervals(part->profile, SYSCALLS_KIND, columns, COUNT_OF(columns));
    if (writer.kind && part->has_cut_stacks[LOG_SYSCALLS])
        writer.kind->shape = STACKS_CUT;
    VEC_EACH (call, &part->calls) {
        int64_t *row = call->duration != VALUE_NIL ? event_writer_row(&writer, call->stack) : NULL;
        if (!row)
            continue;
        row = fill_interval(row, call->time, call->duration, call->actor);
        *row++ = call->name;
        *row++ = call->result;
        memcpy(row, call->arguments, sizeof call->arguments);
    }
}
