/* Logs the steps that the samples and records of a perf.data show (see activity.h). */
#include "tracepoint_steps.h"
#include "kinds.h"

#define MISC_SWITCH_OUT 0x2000
/* In common_flags: a hard interrupt, a soft one, or an NMI. */
#define FLAGS_OF_INTERRUPTS 0x58

/* Returns false if the sample lacks the field. */
static inline bool read_integer(const struct cursor *raw, struct raw_integer place,
                                int64_t *value) {
    if (UNLIKELY(!place.size || (uint64_t)place.offset + place.size > cursor_left(raw)))
        return false;
    const uint8_t *bytes = raw->at + place.offset;
    if (place.size == 8)
        *value = (int64_t)load_uint(bytes, 8, raw->big_endian);
    else if (place.size == 4)
        *value = (int32_t)load_uint(bytes, 4, raw->big_endian);
    else
        *value = *bytes;
    return true;
}

static char state_letter(const struct step_format *format, int64_t state) {
    uint32_t bits = (uint32_t)state & format->lettered_bits;
    if (!bits)
        return 'R';
    return format->state_letters[__builtin_ctz(bits)];
}

/* A thread that is exiting, or is outside perf's PID namespace, has no id to be named by. */
static struct actor name_from_switch(struct step_logger *logger, const struct sample *sample,
                                     struct actor actor) {
    actor.thread = perf_tracepoint_text(&sample->event->steps.name, &sample->raw, logger->strings);
    if (actor.pid <= 0)
        return (struct actor){actor.tid, NO_ID, actor.thread, 0};
    return actor;
}

static struct error *log_switch(struct step_logger *logger, const struct sample *sample,
                                const struct actor *actor, stack_id stack) {
    const struct step_format *format = &sample->event->steps;
    int64_t leaving, next, state;
    if (!read_integer(&sample->raw, format->subject, &leaving) ||
        !read_integer(&sample->raw, format->next, &next) ||
        !read_integer(&sample->raw, format->value, &state))
        return NULL;
    struct actor renamed;
    if (UNLIKELY(leaving > 0 && (actor->tid <= 0 || !actor->thread)) && format->name.size) {
        renamed = name_from_switch(logger, sample, *actor);
        actor = &renamed;
    }
    struct step step = {sample->time, (int32_t)leaving, (int32_t)next, .type = STEP_SWITCH};
    return activity_add_departure(logger->activity, step, actor, stack,
                                  state_letter(format, state));
}

/* In an interrupt, the sample's thread only happened to be running. */
static struct error *log_wake(struct step_logger *logger, const struct sample *sample,
                              const struct actor *actor) {
    const struct step_format *format = &sample->event->steps;
    int64_t woken, flags;
    if (!read_integer(&sample->raw, format->subject, &woken))
        return NULL;
    bool is_by_thread =
        read_integer(&sample->raw, format->flags, &flags) && !(flags & FLAGS_OF_INTERRUPTS);
    struct step step = {sample->time, (int32_t)woken, .index = is_by_thread ? actor->thread : 0,
                        .type = STEP_WAKE};
    return activity_add_step(logger->activity, LOG_SCHEDULER, step);
}

static string_id name_call(struct step_logger *logger, const struct sample *sample,
                           int32_t number) {
    const struct id_history *widths = &logger->history->address_widths;
    bool is_32_bit = id_history_at(widths, sample->pid, sample->moment) == 32;
    return syscall_name(logger->activity->profile, &logger->call_names, logger->tables[is_32_bit],
                        number, sample->event->steps.call);
}

static struct error *log_syscall(struct step_logger *logger, const struct sample *sample,
                                 const struct actor *actor, stack_id stack) {
    const struct step_format *format = &sample->event->steps;
    int64_t number, result;
    if (!read_integer(&sample->raw, format->subject, &number))
        return NULL;
    struct step step = {sample->time, sample->tid, (int32_t)number, .is_raw = !format->call.size};
    if (format->role == ROLE_RETURN)
        return read_integer(&sample->raw, format->value, &result)
                   ? activity_add_return(logger->activity, step, result)
                   : NULL;
    struct system_call call = {
        .actor = *actor, .stack = stack, .name = name_call(logger, sample, step.other)};
    for (size_t i = 0; i < SYSCALL_ARGUMENTS; i++)
        if (!read_integer(&sample->raw, format->arguments[i], &call.arguments[i]))
            call.arguments[i] = VALUE_NIL;
    return activity_add_entry(logger->activity, step, call);
}

struct error *perf_log_sample(struct step_logger *logger, const struct sample *sample,
                              const struct actor *actor, stack_id stack, bool is_cut) {
    enum step_role role = sample->event->steps.role;
    if (UNLIKELY(sample->time == AFTER_THE_END))
        return NULL;
    if (role == ROLE_SWITCH || role == ROLE_ENTRY)
        logger->activity->has_cut_stacks[role_log(role)] |= is_cut;
    if (role == ROLE_SWITCH)
        return log_switch(logger, sample, actor, stack);
    if (role == ROLE_WAKE)
        return log_wake(logger, sample, actor);
    return log_syscall(logger, sample, actor, stack);
}

struct error *perf_log_record(struct step_logger *logger, struct record record) {
    const struct recording *recording = logger->recording;
    bool is_switch = record.type == RECORD_SWITCH || record.type == RECORD_SWITCH_CPU_WIDE;
    if (record.type == RECORD_LOST)
        return activity_add_loss(logger->activity, perf_record_time(recording, record.body));
    if (is_switch && !(record.misc & MISC_SWITCH_OUT)) {
        struct step step = {perf_record_time(recording, record.body),
                            perf_record_tid(recording, record.body), .type = STEP_RESUME};
        return activity_add_step(logger->activity, LOG_SCHEDULER, step);
    }
    if (record.type != RECORD_EXIT)
        return NULL;
    struct step step = {perf_record_time(recording, record.body), .type = STEP_EXIT};
    int32_t pid = (int32_t)cursor_u32(&record.body);
    cursor_u32(&record.body);
    step.thread = (int32_t)cursor_u32(&record.body);
    const struct thread_names *names = &logger->history->threads;
    struct profile *profile = logger->activity->profile;
    struct actor actor = {step.thread, pid,
                          profile_string(profile, thread_name_at(names, step.thread, step.time)),
                          profile_string(profile, thread_name_at(names, pid, step.time))};
    return activity_add_departure(logger->activity, step, &actor, 0, 0);
}

struct step_logger step_logger_begin(const struct recording *recording,
                                     const struct history *history, struct activity *activity,
                                     struct recent_strings *strings) {
    return (struct step_logger){recording, history, activity, strings,
                                .tables = {syscall_table_for(recording->architecture, false),
                                           syscall_table_for(recording->architecture, true)}};
}

void step_logger_free(struct step_logger *logger) {
    int_map_free(&logger->call_names);
}
