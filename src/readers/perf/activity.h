/* The kinds `off_cpu`, `on_cpu` and `syscalls`, which both perf readers derive from tracepoints.
 *
 * A thread often begins a wait on one core and ends it on another, whose records lie elsewhere in
 * the file. So the work has three steps:
 *  1. while it reads its part, each worker logs the steps that threads take;
 *  2. one pass over all logs, in time order, pairs the steps and fills in the durations;
 *  3. each worker writes the events that began in its part, which has their stacks and names. */
#ifndef PROFSH_READERS_PERF_ACTIVITY_H
#define PROFSH_READERS_PERF_ACTIVITY_H

#include "profsh/event_writer.h"
#include "profsh/sorted_runs.h"

/* What a tracepoint says about a thread. */
enum step_role { ROLE_NONE, ROLE_SWITCH, ROLE_WAKE, ROLE_ENTRY, ROLE_RETURN };

#define NO_ID INT32_MIN
#define NO_INDEX UINT32_MAX
#define SYSCALL_ARGUMENTS 6

/* The thread of a sample. In a PID namespace its ids differ from the scheduler's. */
struct actor {
    int32_t tid, pid; /* or NO_ID */
    string_id thread, process;
};

/* A thread leaves a core. Pairing sets the durations, which are VALUE_NIL until then. */
struct departure {
    int64_t time;
    int64_t ran;             /* before it left */
    int64_t waited, delayed; /* until it ran again, and the last part of that, when it could have */
    const char *waker;       /* a string of the profile of any part, or NULL */
    struct actor actor;
    stack_id stack;
    char state; /* the kernel's letter */
};

/* A thread enters the kernel. Pairing sets the duration and the result. */
struct system_call {
    int64_t time, duration, result;
    int64_t arguments[SYSCALL_ARGUMENTS];
    struct actor actor;
    stack_id stack;
    string_id name;
};

enum step_type {
    STEP_SWITCH, /* `thread` leaves, and `other` runs; `index` is of the departure, if any */
    STEP_WAKE,   /* `index` is the id of the waker's name */
    STEP_RESUME, /* from --switch-events; `thread` is an id as samples have it */
    STEP_EXIT,   /* with such an id too, and the index of a departure */
    STEP_ENTRY,  /* `other` is the call's number, and `index` is of the call */
    STEP_RETURN, /* likewise, but `index` is of the result */
    STEP_LOSS,
};

struct step {
    int64_t time;
    int32_t thread, other;
    uint32_t index;
    uint16_t type;
    uint16_t is_raw; /* it is of raw_syscalls, not of a tracepoint named after its call */
};
typedef VEC(struct step) step_list;

enum step_log { LOG_SCHEDULER, LOG_SYSCALLS, STEP_LOGS };

/* What one worker has logged. */
struct activity {
    struct profile *profile;
    int64_t first_time; /* of any sample in the part */
    step_list steps[STEP_LOGS];
    VEC(struct departure) departures;
    VEC(struct system_call) calls;
    int_list results;
    uint32_t seen[2]; /* a bit for each type of step, by `is_raw` */
    bool has_cut_stacks[STEP_LOGS];
    char gap[CACHE_LINE]; /* keeps two workers from writing to one line */
};

/* The logs of all workers. */
struct activities {
    struct activity *parts;
    size_t count;
    /* Pairing sets the rest. */
    int64_t first_time;
    bool has_waits, has_calls;
    uint64_t endless_waits, endless_calls;
    bool lacks_resumptions;
};

/* ---- activity.c ---- */

/* `name` is "SYSTEM:NAME". For a tracepoint that is named after a call, `call` is set to the name
 * of that call, and otherwise it is empty. */
enum step_role perf_tracepoint_role(struct text name, struct text *call);
static inline enum step_log role_log(enum step_role role) {
    return role == ROLE_SWITCH || role == ROLE_WAKE ? LOG_SCHEDULER : LOG_SYSCALLS;
}

MUST_USE static ALWAYS_INLINE struct error *activity_add_step(struct activity *activity,
                                                              enum step_log log, struct step step) {
    activity->seen[step.is_raw] |= 1U << step.type;
    TRY_ALLOC(vec_push(&activity->steps[log], step));
    return NULL;
}
/* For STEP_SWITCH and STEP_EXIT. */
MUST_USE static ALWAYS_INLINE struct error *activity_add_departure(struct activity *activity,
                                                                   struct step step,
                                                                   const struct actor *actor,
                                                                   stack_id stack, char state) {
    bool is_idle_task = step.thread <= 0;
    step.index = is_idle_task ? NO_INDEX : (uint32_t)activity->departures.count;
    TRY_ALLOC(is_idle_task || vec_push(&activity->departures,
                                       (struct departure){step.time, VALUE_NIL, VALUE_NIL,
                                                          VALUE_NIL, NULL, *actor, stack, state}));
    return activity_add_step(activity, LOG_SCHEDULER, step);
}
MUST_USE struct error *activity_add_entry(struct activity *activity, struct step step,
                                          struct system_call call);
MUST_USE struct error *activity_add_return(struct activity *activity, struct step step,
                                           int64_t result);
MUST_USE struct error *activity_add_loss(struct activity *activity, int64_t time);

MUST_USE struct error *activities_init(struct activities *all, size_t count);
void activities_free(struct activities *all);
/* Pairs the steps and adds the events to the profiles of the parts, before those are joined. */
MUST_USE struct error *activities_pair(struct context *context, struct activities *all);
/* After the parts are joined: puts the new kinds last, and notes what they leave out. */
void activities_finish(const struct activities *all, struct profile *profile);
void perf_report_sampled_tracepoints(struct profile *profile);

/* Whether any part has a step of this type. */
bool activities_have(const struct activities *all, enum step_type type, bool is_raw);

/* Visits the steps of one log of all parts, in time order. */
struct step_order {
    const struct activities *all;
    enum step_log log;
    sorted_runs runs; /* a position has the part's number in its upper half */
};
MUST_USE struct error *step_order_begin(struct step_order *order, const struct activities *all,
                                        enum step_log log);
/* Returns NULL after the last step. */
static inline const struct step *step_order_next(struct step_order *order, struct activity **part) {
    if (!order->runs.count)
        return NULL;
    const struct sorted_run *first = order->runs.items;
    *part = &order->all->parts[first->next >> 32];
    const struct step *step = &(*part)->steps[order->log].items[(uint32_t)first->next];
    sorted_runs_advance(&order->runs, first->next + 1 < first->end ? step[1].time : 0);
    return step;
}
static inline void step_order_free(struct step_order *order) {
    vec_free(&order->runs);
}

/* A writer for one of the three kinds. It ignores all rows if a sampled event has taken the kind's
 * name, since that kind has other columns. */
struct event_writer begin_intervals(struct profile *profile, const char *kind,
                                    const struct column_spec *columns, size_t column_count);
/* The columns that follow the metric in all three kinds. fill_interval sets those and the metric,
 * and returns the rest of the row. */
#define INTERVAL_COLUMNS                                                                           \
    COLUMN_TIME, COLUMN_DURATION, COLUMN_TID, COLUMN_THREAD, COLUMN_PID, COLUMN_PROCESS
static inline int64_t *fill_interval(int64_t *row, int64_t time, int64_t duration,
                                     struct actor actor) {
    *row++ = duration; /* the metric */
    *row++ = time;
    *row++ = duration;
    *row++ = actor.tid == NO_ID ? VALUE_NIL : actor.tid;
    *row++ = actor.thread;
    *row++ = actor.pid == NO_ID ? VALUE_NIL : actor.pid;
    *row++ = actor.process;
    return row;
}

/* ---- waits.c and syscalls.c ---- */

#define OFF_CPU_KIND "off_cpu"
#define ON_CPU_KIND "on_cpu"
#define SYSCALLS_KIND "syscalls"

MUST_USE struct error *pair_waits(struct activities *all);
MUST_USE struct error *write_waits_and_runs(struct activity *part);
MUST_USE struct error *pair_syscalls(struct activities *all);
void write_syscalls(struct activity *part);

/* ---- syscall_names.c ---- */

enum syscall_table {
    SYSCALLS_UNKNOWN,
    SYSCALLS_X86_64,
    SYSCALLS_X86,
    SYSCALLS_GENERIC,
    SYSCALLS_ARM
};

/* The table of a process on a machine that `uname -m` calls `architecture`. */
enum syscall_table syscall_table_for(struct text architecture, bool is_32_bit_process);
/* The name in the table, or else `fallback`, or else syscall_NUMBER. `cache` starts empty. */
string_id syscall_name(struct profile *profile, struct int_map *cache, enum syscall_table table,
                       int32_t number, struct text fallback);

#endif
