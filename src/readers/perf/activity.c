/* The logs of steps, and the order of the work on them. */
#include "activity.h"

#include <inttypes.h>

/* A few tracepoints are named after the kernel's function instead of the call. */
static struct text usual_call_name(struct text name) {
    static const char *const names[][2] = {{"newfstat", "fstat"},      {"newstat", "stat"},
                                           {"newlstat", "lstat"},      {"newuname", "uname"},
                                           {"sendfile64", "sendfile"}, {"umount", "umount2"}};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_equal(name, text_of(names[i][0])))
            return text_of(names[i][1]);
    return name;
}

enum step_role perf_tracepoint_role(struct text name, struct text *call) {
    static const struct {
        const char *name;
        enum step_role role;
    } roles[] = {{"sched:sched_switch", ROLE_SWITCH},
                 {"sched:sched_waking", ROLE_WAKE},
                 {"sched:sched_wakeup", ROLE_WAKE},
                 {"raw_syscalls:sys_enter", ROLE_ENTRY},
                 {"raw_syscalls:sys_exit", ROLE_RETURN}};
    *call = TEXT("");
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        if (text_equal(name, text_of(roles[i].name)))
            return roles[i].role;
    bool is_entry = text_skip(&name, TEXT("syscalls:sys_enter_"));
    if ((!is_entry && !text_skip(&name, TEXT("syscalls:sys_exit_"))) || !name.size)
        return ROLE_NONE;
    *call = usual_call_name(name);
    return is_entry ? ROLE_ENTRY : ROLE_RETURN;
}

struct error *activity_add_entry(struct activity *activity, struct step step,
                                 struct system_call call) {
    call.time = step.time;
    call.duration = VALUE_NIL;
    step.type = STEP_ENTRY;
    step.index = (uint32_t)activity->calls.count;
    TRY_ALLOC(vec_push(&activity->calls, call));
    return activity_add_step(activity, LOG_SYSCALLS, step);
}

struct error *activity_add_return(struct activity *activity, struct step step, int64_t result) {
    step.type = STEP_RETURN;
    step.index = (uint32_t)activity->results.count;
    TRY_ALLOC(vec_push(&activity->results, result));
    return activity_add_step(activity, LOG_SYSCALLS, step);
}

struct error *activity_add_loss(struct activity *activity, int64_t time) {
    struct step loss = {.time = time, .type = STEP_LOSS};
    TRY(activity_add_step(activity, LOG_SCHEDULER, loss));
    return activity_add_step(activity, LOG_SYSCALLS, loss);
}

struct error *activities_init(struct activities *all, size_t count) {
    TRY_ALLOC(all->parts = mem_zeroed(count, sizeof *all->parts));
    all->count = count;
    return NULL;
}

static void activity_free(struct activity *activity) {
    for (size_t log = 0; log < STEP_LOGS; log++)
        vec_free(&activity->steps[log]);
    vec_free(&activity->departures);
    vec_free(&activity->calls);
    vec_free(&activity->results);
}

void activities_free(struct activities *all) {
    for (size_t i = 0; i < all->count; i++)
        activity_free(&all->parts[i]);
    free(all->parts);
}

bool activities_have(const struct activities *all, enum step_type type, bool is_raw) {
    for (size_t i = 0; i < all->count; i++)
        if (all->parts[i].seen[is_raw] >> type & 1)
            return true;
    return false;
}

struct error *step_order_begin(struct step_order *order, const struct activities *all,
                               enum step_log log) {
    *order = (struct step_order){.all = all, .log = log};
    for (uint64_t part = 0; part < all->count; part++) {
        const step_list *steps = &all->parts[part].steps[log];
        TRY_ALLOC(steps->count < NO_INDEX);
        for (size_t start = 0, end = 1; start < steps->count; start = end++) {
            while (end < steps->count && steps->items[end - 1].time <= steps->items[end].time)
                end++;
            struct sorted_run run = {steps->items[start].time, part << 32 | start,
                                     part << 32 | end};
            TRY_ALLOC(vec_push(&order->runs, run));
        }
    }
    sorted_runs_begin(&order->runs);
    return NULL;
}

struct event_writer begin_intervals(struct profile *profile, const char *kind,
                                    const struct column_spec *columns, size_t column_count) {
    VEC_EACH (known, &profile->kinds)
        if (!strcmp((*known)->name, kind))
            return event_writer_begin(profile, NULL);
    struct kind *added = profile_kind(profile, kind, columns, column_count);
    return event_writer_begin(profile, profile->failure ? NULL : added);
}

static struct error *pair_log(void *shared, size_t log) {
    return log == LOG_SCHEDULER ? pair_waits(shared) : pair_syscalls(shared);
}

static struct error *write_part(void *shared, size_t index) {
    const struct activities *all = shared;
    struct activity *part = &all->parts[index];
    for (size_t log = 0; log < STEP_LOGS; log++)
        vec_free(&part->steps[log]); /* lowers the peak of memory */
    if (all->has_waits)
        TRY(write_waits_and_runs(part));
    if (all->has_calls)
        write_syscalls(part);
    activity_free(part);
    return profile_check(part->profile);
}

struct error *activities_pair(struct context *context, struct activities *all) {
    all->has_waits = activities_have(all, STEP_SWITCH, false);
    for (int is_raw = 0; is_raw <= 1; is_raw++)
        all->has_calls |=
            activities_have(all, STEP_ENTRY, is_raw) && activities_have(all, STEP_RETURN, is_raw);
    if (!all->has_waits && !all->has_calls)
        return NULL;
    all->first_time = INT64_MAX;
    for (size_t i = 0; i < all->count; i++)
        all->first_time = MIN(all->first_time, all->parts[i].first_time);
    TRY(workers_run(context, STEP_LOGS, pair_log, all));
    return workers_run(context, all->count, write_part, all);
}

static void move_kind_last(struct profile *profile, const char *name) {
    struct kind **kinds = profile->kinds.items;
    for (size_t i = 0; i + 1 < profile->kinds.count; i++) {
        struct kind *kind = kinds[i];
        if (strcmp(kind->name, name) != 0)
            continue;
        kinds[i] = kinds[i + 1];
        kinds[i + 1] = kind;
    }
}

void activities_finish(const struct activities *all, struct profile *profile) {
    if (all->has_waits) {
        move_kind_last(profile, OFF_CPU_KIND);
        move_kind_last(profile, ON_CPU_KIND);
    }
    if (all->has_calls)
        move_kind_last(profile, SYSCALLS_KIND);
    if (all->lacks_resumptions)
        profile_note(profile, "it does not say when threads ran again, so off_cpu lacks many "
                              "waits; record with --switch-events or -a");
    else if (all->endless_waits)
        profile_note(profile,
                     "off_cpu leaves out the waits with no recorded end (%" PRIu64 " in all)",
                     all->endless_waits);
    if (all->endless_calls)
        profile_note(profile,
                     "syscalls leaves out the calls with no recorded return (%" PRIu64 " in all)",
                     all->endless_calls);
}

void perf_report_sampled_tracepoints(struct profile *profile) {
    profile_note(profile, "it has only a sample of the switches or system calls, so their "
                          "durations are unknown; record them without -F and -c");
}
