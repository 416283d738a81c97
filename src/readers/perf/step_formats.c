/* Finds the fields that steps are read from, in the description of a tracepoint. */
#include "perf.h"

static bool is_any_of(struct text name, const char *first, const char *second) {
    return text_equal(name, text_of(first)) || text_equal(name, text_of(second));
}

static struct raw_integer integer_at(uint32_t offset, uint32_t size) {
    return (struct raw_integer){offset, size == 1 || size == 4 || size == 8 ? size : 0};
}

static void add_argument(struct step_format *format, struct raw_integer argument) {
    for (size_t i = 0; i < SYSCALL_ARGUMENTS; i++)
        if (!format->arguments[i].size) {
            format->arguments[i] = argument;
            return;
        }
}

static void note_call_field(struct step_format *format, struct text name,
                            struct tracepoint_field field) {
    struct raw_integer place = integer_at(field.offset, field.size);
    uint32_t word = field.size / SYSCALL_ARGUMENTS;
    if (!format->subject.size) /* its name has changed, but the number has always come first */
        format->subject = place;
    else if (format->role == ROLE_RETURN && text_equal(name, TEXT("ret")))
        format->value = place;
    else if (!format->call.size && text_equal(name, TEXT("args")))
        for (uint32_t i = 0; i < SYSCALL_ARGUMENTS; i++)
            add_argument(format, integer_at(field.offset + i * word, word));
    else if (field.placement == FIELD_IN_PLACE) /* the others are copies of strings and buffers */
        add_argument(format, place);
}

void perf_note_step_field(struct step_format *format, struct text name,
                          struct tracepoint_field field) {
    struct raw_integer place = integer_at(field.offset, field.size);
    if (text_equal(name, TEXT("common_flags")))
        format->flags = place;
    if (text_starts(name, TEXT("common_")))
        return;
    if (role_log(format->role) == LOG_SYSCALLS)
        note_call_field(format, name, field);
    else if (is_any_of(name, "prev_pid", "pid"))
        format->subject = place;
    else if (text_equal(name, TEXT("next_pid")))
        format->next = place;
    else if (text_equal(name, TEXT("prev_state")))
        format->value = place;
    else if (text_equal(name, TEXT("prev_comm")) && field.column.unit == UNIT_TEXT)
        format->name = field;
}

/* The bits have changed between kernels, but each lists its own, as in { 0x01, "S" }. */
void perf_read_state_letters(struct step_format *format, struct text print_format) {
    text_split(&print_format, '{');
    while (print_format.size) {
        struct text entry = text_split(&print_format, '{');
        struct text number = text_trim(text_split(&entry, ',')), letter = text_trim(entry);
        uint64_t bit;
        if (text_to_u64(number, text_starts(number, TEXT("0x")) ? 16 : 10, &bit) &&
            __builtin_popcountll(bit) == 1 && bit >> STATE_BITS == 0 &&
            text_skip(&letter, TEXT("\"")) && letter.size)
            format->state_letters[__builtin_ctzll(bit)] = letter.data[0];
    }
}

static bool is_sampled(const struct event *event) {
    return event->has_frequency || event->period > 1;
}

void perf_check_roles(struct recording *recording) {
    static const char usual_letters[STATE_BITS] = "SDTtXZPI", no_letters[STATE_BITS] = "";
    const uint64_t needed = SAMPLE_TID | SAMPLE_TIME | SAMPLE_RAW;
    bool has_sampled[STEP_LOGS] = {false};
    VEC_EACH (event, &recording->events) {
        struct step_format *format = &event->steps;
        if (recording->dialect || !recording->is_timed || (event->sample_type & needed) != needed)
            format->role = ROLE_NONE;
        if (format->role == ROLE_WAKE && is_sampled(event))
            format->role = ROLE_NONE;
        if (format->role && is_sampled(event))
            has_sampled[role_log(format->role)] = true;
        if (!memcmp(format->state_letters, no_letters, STATE_BITS))
            memcpy(format->state_letters, usual_letters, STATE_BITS);
        for (size_t bit = 0; bit < STATE_BITS; bit++)
            format->lettered_bits |= (uint32_t)(format->state_letters[bit] != 0) << bit;
    }
    VEC_EACH (event, &recording->events) {
        if (has_sampled[role_log(event->steps.role)])
            event->steps.role = ROLE_NONE;
        recording->has_steps |= event->steps.role != ROLE_NONE;
    }
    if (has_sampled[LOG_SCHEDULER] || has_sampled[LOG_SYSCALLS])
        perf_report_sampled_tracepoints(recording->reading->profile);
}
