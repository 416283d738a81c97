/* The text of the tracepoints that waits and system calls are made from:
 *
 *     prev_comm=a prev_pid=1 prev_prio=120 prev_state=S ==> next_comm=b next_pid=2 next_prio=120
 *     comm=a pid=1 prio=120 target_cpu=000
 *     NR 0 (3, 7ffd1000, 400, 0, 0, 0)          NR 0 = -11
 *     fd: 0x00000003, buf: 0x7ffd1000           0xfffffffffffffff5
 *
 * With libtraceevent's plugin the first two are "a:1 [120] S ==> b:2 [120]" and "a:1 [120]
 * CPU:000". A thread's name may hold spaces and colons, so the text is read from the labels that
 * follow it. */
#include "steps.h"

#include "../perf/kinds.h"
#include "profsh/decimal.h"

/* Moves past the first occurrence of `label`, and sets `before` to what preceded it. */
static bool skip_past(struct text *rest, struct text label, struct text *before) {
    const char *found = text_find(*rest, label);
    if (!found)
        return false;
    *before = text_between(rest->data, found);
    *rest = text_between(found + label.size, text_end(*rest));
    return true;
}

static bool take_decimal(struct text *rest, int64_t *value) {
    return decimal_to_scaled(text_word(rest), DECIMAL_SIGN, 0, value);
}

static bool take_id(struct text *rest, int32_t *id) {
    int64_t value;
    if (!take_decimal(rest, &value))
        return false;
    *id = (int32_t)value;
    return true;
}

/* Takes "NAME:ID [PRIORITY]", as the plugin prints a thread. */
static bool take_short_thread(struct text *rest, struct text *name, int32_t *id) {
    const char *start = rest->data;
    for (struct text before; skip_past(rest, TEXT(" ["), &before);) {
        const char *colon = memrchr(before.data, ':', before.size);
        struct text digits = colon ? text_between(colon + 1, text_end(before)) : TEXT("");
        if (colon && take_id(&digits, id) && !digits.size) {
            *name = text_between(start, colon);
            return skip_past(rest, TEXT("]"), &before);
        }
    }
    return false;
}

/* Older plugins have the letters of kernels before 4.14 for the two bits that have changed. */
static char plugin_state(char letter) {
    if (letter == 'x')
        return 'P';
    if (letter == 'W')
        return 'I';
    return letter;
}

static bool parse_switch(struct script_steps *steps, struct text rest) {
    struct step *step = &steps->step;
    struct text name, state, skipped;
    if (text_skip(&rest, TEXT("prev_comm="))) {
        if (!skip_past(&rest, TEXT(" prev_pid="), &name) || !take_id(&rest, &step->thread) ||
            !skip_past(&rest, TEXT("prev_state="), &skipped) || !(state = text_word(&rest)).size ||
            !skip_past(&rest, TEXT(" next_pid="), &skipped) || !take_id(&rest, &step->other))
            return false;
        steps->state = state.data[0];
    } else {
        if (!take_short_thread(&rest, &name, &step->thread) || !(state = text_word(&rest)).size ||
            !skip_past(&rest, TEXT("==> "), &skipped) ||
            !take_short_thread(&rest, &skipped, &step->other))
            return false;
        steps->state = plugin_state(state.data[0]);
    }
    struct actor *actor = &steps->actor;
    if (actor->tid <= 0 || !actor->thread)
        actor->thread = profile_string(steps->activity->profile, name);
    step->type = STEP_SWITCH;
    return true;
}

static bool parse_wake(struct script_steps *steps, struct text rest) {
    struct text name;
    steps->step.type = STEP_WAKE;
    steps->shows_waking = steps->shows_interrupt = false;
    if (!text_starts(rest, TEXT("comm=")))
        return take_short_thread(&rest, &name, &steps->step.thread);
    return skip_past(&rest, TEXT(" pid="), &name) && take_id(&rest, &steps->step.thread);
}

static bool take_hex(struct text *rest, int64_t *value) {
    struct text word = text_word(rest);
    word.size -= text_ends(word, TEXT(",")) || text_ends(word, TEXT(")"));
    text_skip(&word, TEXT("("));
    uint64_t bits;
    if (!text_to_u64(word, 16, &bits))
        return false;
    *value = (int64_t)bits;
    return true;
}

static bool parse_raw_call(struct script_steps *steps, enum step_role role, struct text rest) {
    steps->step.is_raw = true;
    if (!text_skip(&rest, TEXT("NR ")) || !take_id(&rest, &steps->step.other))
        return false;
    if (role == ROLE_RETURN)
        return text_equal(text_word(&rest), TEXT("=")) && take_decimal(&rest, &steps->result);
    for (size_t i = 0; i < SYSCALL_ARGUMENTS; i++)
        if (!take_hex(&rest, &steps->call.arguments[i]))
            return false;
    steps->call.name = syscall_name(steps->activity->profile, &steps->call_names, steps->table,
                                    steps->step.other, TEXT(""));
    return true;
}

/* Takes "NAME: 0x1f", which a string in quotes may follow. Newer kernels print some arguments in
 * other ways, such as flags by their names, and those are nil. */
static int64_t take_argument(struct text *rest) {
    struct text skipped;
    int64_t value;
    if (!skip_past(rest, TEXT(": "), &skipped) || !text_starts(*rest, TEXT("0x")) ||
        !take_hex(rest, &value))
        return VALUE_NIL;
    if (text_starts(text_trim(*rest), TEXT("\"")) && !skip_past(rest, TEXT("\", "), &skipped))
        rest->size = 0;
    return value;
}

/* Takes "NAME=31" or "NAME=0x1f", as perf prints a format that is too new for it. The copies of
 * strings and buffers come last, and their names begin with underscores. */
static int64_t take_field(struct text *rest) {
    struct text word = text_word(rest);
    uint64_t value;
    if (text_starts(text_split(&word, '='), TEXT("__"))) {
        rest->size = 0;
        return VALUE_NIL;
    }
    unsigned base = text_starts(word, TEXT("0x")) ? 16 : 10;
    return text_to_u64(word, base, &value) ? (int64_t)value : VALUE_NIL;
}

/* The text has no number for such a call, so one is made from its name. */
static bool parse_named_call(struct script_steps *steps, enum step_role role, struct text call,
                             struct text rest) {
    steps->step.other = (int32_t)(hash_bytes(call.data, call.size) & INT32_MAX);
    if (role == ROLE_RETURN)
        return take_hex(&rest, &steps->result);
    bool lists_fields = text_skip(&rest, TEXT("[FAILED TO PARSE] "));
    if (lists_fields)
        text_word(&rest); /* the number */
    for (size_t i = 0; i < SYSCALL_ARGUMENTS; i++)
        steps->call.arguments[i] = lists_fields ? take_field(&rest) : take_argument(&rest);
    steps->call.name = profile_string(steps->activity->profile, call);
    return true;
}

static bool parse_step(struct script_steps *steps, enum step_role role, struct text call,
                       struct text rest) {
    if (role == ROLE_SWITCH)
        return parse_switch(steps, rest);
    if (role == ROLE_WAKE)
        return parse_wake(steps, rest);
    return call.size ? parse_named_call(steps, role, call, rest)
                     : parse_raw_call(steps, role, rest);
}

static bool has_time_and_thread(const struct heading *heading) {
    return heading->time >= 0 && heading->time != AFTER_THE_END && heading->tid != VALUE_NIL;
}

/* perf calls a thread whose name it does not know ":TID". */
static bool is_placeholder(struct text thread) {
    int64_t tid;
    return text_skip(&thread, TEXT(":")) && take_decimal(&thread, &tid);
}

void script_steps_begin_sample(struct script_steps *steps, const struct heading *heading,
                               string_id thread) {
    struct text terms = heading->event, call;
    steps->role = ROLE_NONE;
    if (!text_starts(terms, TEXT("s")) && !text_starts(terms, TEXT("raw_")))
        return;
    enum step_role role = perf_tracepoint_role(text_split(&terms, '/'), &call);
    if (!role || !has_time_and_thread(heading) || !heading->rest.size)
        return;
    if (heading->period > 1) {
        steps->gaps.has_sampled_steps = true;
        return;
    }
    struct actor actor = {(int32_t)heading->tid, heading->pid > 0 ? (int32_t)heading->pid : NO_ID,
                          is_placeholder(heading->thread) ? 0 : thread, 0};
    steps->step = (struct step){heading->time, actor.tid, .index = actor.thread};
    steps->actor = steps->call.actor = actor;
    struct text rest = text_between(text_end(heading->event) + 1, text_end(heading->rest));
    if (parse_step(steps, role, call, text_trim(rest)))
        steps->role = role;
}

void script_steps_see_frame(struct script_steps *steps, frame_id frame) {
    static const char *const interrupt_entries[] = {
        "sysvec_",       "softirq",    "_timer_interrupt", "common_interrupt", "el0_interrupt",
        "el1_interrupt", "handle_irq", "do_IRQ",           "irq_work",         "hrtimer_interrupt"};
    const struct profile *profile = steps->activity->profile;
    const struct function *function = frame_function(profile, frame);
    if (profile->frames.items[frame].address <= INT64_MAX || function->unknown)
        return;
    struct text name = profile_text(profile, function->name);
    steps->shows_waking |=
        text_starts(name, TEXT("try_to_wake_up")) || text_starts(name, TEXT("ttwu_"));
    for (size_t i = 0; i < COUNT_OF(interrupt_entries); i++)
        steps->shows_interrupt |= text_find(name, text_of(interrupt_entries[i])) != NULL;
}

/* The text does not have the flags that mark an interrupt, in which the sample's thread only
 * happened to be running. So the waker is known only from a stack with the kernel's names. */
static struct error *log_wake(struct script_steps *steps) {
    steps->gaps.has_unknown_wakers |= !steps->shows_waking && !steps->shows_interrupt;
    if (!steps->shows_waking || steps->shows_interrupt)
        steps->step.index = 0;
    return activity_add_step(steps->activity, LOG_SCHEDULER, steps->step);
}

struct error *script_steps_end_sample(struct script_steps *steps, stack_id stack, bool is_cut) {
    enum step_role role = steps->role;
    steps->role = ROLE_NONE;
    if (role == ROLE_WAKE)
        return log_wake(steps);
    if (role == ROLE_RETURN)
        return activity_add_return(steps->activity, steps->step, steps->result);
    steps->activity->has_cut_stacks[role_log(role)] |= is_cut;
    steps->call.stack = stack;
    if (role == ROLE_SWITCH)
        return activity_add_departure(steps->activity, steps->step, &steps->actor, stack,
                                      steps->state);
    return activity_add_entry(steps->activity, steps->step, steps->call);
}

struct error *script_steps_take_record(struct script_steps *steps, const struct heading *heading,
                                       struct text type, struct text rest) {
    if (!has_time_and_thread(heading))
        return NULL;
    struct step step = {heading->time, (int32_t)heading->tid, .type = STEP_RESUME};
    if (text_equal(type, TEXT("PERF_RECORD_LOST")))
        return activity_add_loss(steps->activity, step.time);
    if (text_starts(type, TEXT("PERF_RECORD_SWITCH")) && text_equal(text_word(&rest), TEXT("IN")))
        return activity_add_step(steps->activity, LOG_SCHEDULER, step);
    if (!text_starts(type, TEXT("PERF_RECORD_EXIT")))
        return NULL;
    struct actor actor = {step.thread, heading->pid > 0 ? (int32_t)heading->pid : NO_ID,
                          profile_string(steps->activity->profile, heading->thread), 0};
    step.type = STEP_EXIT;
    return activity_add_departure(steps->activity, step, &actor, 0, 0);
}

void script_steps_free(struct script_steps *steps) {
    int_map_free(&steps->call_names);
}
