/* Folded stacks: one `root;caller;leaf COUNT` on each line.
 *
 * Such files are mostly sorted, so a line shares all but its last few frames with the one before.
 * A part keeps that line, with the stack at each of its semicolons, and looks only at what differs.
 */
#include "profsh/event_writer.h"
#include "profsh/parts.h"
#include "profsh/readers.h"

#include <inttypes.h>

struct count {
    uint64_t value;
    bool rounded;
};

struct prefix {
    size_t size; /* up to and including a semicolon */
    stack_id stack;
};

struct stack_parser {
    struct profile *profile;
    struct buffer previous;
    VEC(struct prefix) prefixes;
    id_list frame_of_name; /* by string id */
};

struct part_summary {
    uint64_t lines, stacks, rounded;
    struct tally skipped; /* placed by line, within the part */
};

struct folded_job {
    const struct input *input;
    bool differential;
    struct text_parts parts;
    struct part_summary summaries[JOBS_LIMIT];
};

static bool is_space(char c) {
    return c == ' ' || c == '\t';
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static struct text without_trailing_space(struct text text) {
    while (text.size && is_space(text.data[text.size - 1]))
        text.size--;
    return text;
}

static bool is_data(struct text line) {
    return without_trailing_space(line).size && line.data[0] != '#';
}

/* Takes the number off the end of `line`. One that is too large saturates. */
static bool take_count(struct text *line, struct count *count) {
    struct text trimmed = without_trailing_space(*line);
    const char *end = trimmed.data + trimmed.size, *start = end;
    while (start > trimmed.data && (is_digit(start[-1]) || start[-1] == '.' || start[-1] == ','))
        start--;
    if (start == end || start == trimmed.data || !is_space(start[-1]) || !is_digit(*start))
        return false;
    struct text fraction = text_between(start, end);
    bool has_comma = memchr(fraction.data, ',', fraction.size);
    struct text whole = text_split(&fraction, has_comma ? ',' : '.');
    if (has_comma && (!fraction.size || fraction.size == 3 || memchr(whole.data, '.', whole.size)))
        return false; /* 1,234 may be a thousand */
    *count = (struct count){0};
    for (size_t i = 0; i < fraction.size; i++) {
        if (!is_digit(fraction.data[i]))
            return false;
        count->rounded |= fraction.data[i] != '0';
    }
    if (!text_to_u64(whole, 10, &count->value) || count->value > INT64_MAX)
        count->value = (uint64_t)INT64_MAX + 1;
    else
        count->value += fraction.size && fraction.data[0] >= '5';
    *line = without_trailing_space(text_between(trimmed.data, start));
    return true;
}

/* `_[k]` marks the kernel, `_[j]` a JIT, `_[i]` an inlined call and `_[w]` a waker. */
static char annotation_of(struct text name) {
    if (name.size < 5 || name.data[name.size - 1] != ']')
        return 0;
    const char *mark = name.data + name.size - 4;
    return mark[0] == '_' && mark[1] == '[' && mark[2] && strchr("kjiw", mark[2]) ? mark[2] : 0;
}

static frame_id make_frame(struct profile *profile, struct text name) {
    char annotation = annotation_of(name);
    name.size -= annotation ? 4 : 0;
    struct function function = {.name = profile_string(profile, name),
                                .unknown = text_equal(name, TEXT("[unknown]"))};
    return profile_frame(profile, (struct frame){.function = profile_function(profile, function),
                                                 .inlined = annotation == 'i'});
}

static frame_id find_frame(struct stack_parser *parser, struct text name) {
    string_id id = profile_string(parser->profile, name);
    id_list *frames = &parser->frame_of_name;
    while (frames->count <= id)
        if (!vec_push(frames, 0))
            return 0;
    if (!frames->items[id])
        frames->items[id] = make_frame(parser->profile, name);
    return frames->items[id];
}

/* Forgets the prefixes of the previous line that `text` does not begin with. */
static void keep_shared_prefixes(struct stack_parser *parser, struct text text) {
    enum { STRIDE = 128 };
    const char *previous = parser->previous.data;
    size_t shared = 0, limit = MIN(text.size, parser->previous.size);
    while (shared + STRIDE <= limit && !memcmp(text.data + shared, previous + shared, STRIDE))
        shared += STRIDE;
    while (shared + 8 <= limit && load_le(text.data + shared, 8) == load_le(previous + shared, 8))
        shared += 8;
    while (shared < limit && text.data[shared] == previous[shared])
        shared++;
    while (parser->prefixes.count && vec_last(&parser->prefixes).size > shared)
        parser->prefixes.count--;
    parser->previous.size = shared;
    buffer_add(&parser->previous, text_after(text, shared));
}

static struct error *parse_stack(struct stack_parser *parser, struct text text, stack_id *stack) {
    keep_shared_prefixes(parser, text);
    TRY_ALLOC(!parser->previous.failed);
    struct prefix known = parser->prefixes.count ? vec_last(&parser->prefixes) : (struct prefix){0};
    while (known.size < text.size) {
        struct text rest = text_after(text, known.size), name = text_split(&rest, ';');
        frame_id frame = find_frame(parser, name);
        TRY_ALLOC(frame);
        known.stack = stack_push(&parser->profile->stacks, known.stack, frame);
        known.size += name.size + 1;
        if (known.size <= text.size)
            TRY_ALLOC(vec_push(&parser->prefixes, known));
    }
    *stack = known.stack;
    return NULL;
}

static void stack_parser_free(struct stack_parser *parser) {
    buffer_free(&parser->previous);
    vec_free(&parser->prefixes);
    vec_free(&parser->frame_of_name);
}

static struct error *read_part(void *shared, size_t index, struct profile *part) {
    static const struct column_spec columns[] = {METRIC("samples", UNIT_COUNT),
                                                 METRIC("before", UNIT_COUNT)};
    struct folded_job *job = shared;
    struct part_summary summary = {0};
    AUTO(stack_parser_free) struct stack_parser parser = {.profile = part};
    AUTO(event_writer_end)
    struct event_writer writer =
        event_writer_begin(part, profile_kind(part, "clock", columns, 1 + job->differential));
    AUTO(window_free)
    struct window window =
        window_over(job->input, job->parts.bounds[index], job->parts.bounds[index + 1]);
    for (struct text line; window_line(&window, &line);) {
        struct count count, before = {0};
        summary.lines++;
        if (!is_data(line))
            continue;
        if (!take_count(&line, &count) || (job->differential && !take_count(&line, &before))) {
            tally_add(&summary.skipped, summary.lines);
            continue;
        }
        if (MAX(count.value, before.value) > INT64_MAX)
            return error_new("offset %" PRIu64 ": the count before this overflows 64 bits",
                             window_offset(&window));
        stack_id stack;
        struct error *error = parse_stack(&parser, line, &stack);
        if (error) {
            profile_fail(part, error); /* keeps an earlier failure, which names the cause */
            break;
        }
        event_writer_add(&writer, stack, (int64_t[]){(int64_t)count.value, (int64_t)before.value});
        summary.stacks++;
        summary.rounded += count.rounded;
    }
    job->summaries[index] = summary;
    return window_end(&window);
}

/* A name may end in a number, so one line with a single number decides against. */
static struct error *check_differential(const struct input *input, bool *differential) {
    struct window window = window_over(input, 0, input->size);
    struct count count;
    for (struct text line; window_line(&window, &line);)
        if (is_data(line) && take_count(&line, &count) &&
            !(*differential = take_count(&line, &count)))
            break;
    return window_end(&window);
}

static struct error *report(const struct folded_job *job, struct profile *profile) {
    struct part_summary all = {0};
    for (size_t i = 0; i < job->parts.count; i++) {
        struct part_summary part = job->summaries[i];
        part.skipped.first += all.lines;
        tally_merge(&all.skipped, part.skipped);
        all.lines += part.lines;
        all.stacks += part.stacks;
        all.rounded += part.rounded;
    }
    if (!all.stacks)
        return error_new("line 1: no line is a stack and a count, as in 'main;work 12'");
    if (all.skipped.count)
        profile_warn(profile,
                     "line %" PRIu64
                     ": no count ends the line, or it is ambiguous, as 1,234 is; %" PRIu64
                     " such skipped",
                     all.skipped.first, all.skipped.count);
    if (all.rounded)
        profile_note(profile,
                     "%" PRIu64 " of the counts had a fraction and were rounded; "
                     "scale them up first if that is too coarse",
                     all.rounded);
    if (job->differential)
        profile_note(profile, "every line ends in two counts: 'samples' is the second, "
                              "and --metric before is the first");
    return NULL;
}

static struct error *read_folded(struct reading *reading) {
    struct folded_job job = {.input = reading->input};
    TRY(check_differential(job.input, &job.differential));
    TRY(split_text(reading->input, reading->context->jobs, 0, job.input->size, NULL, &job.parts));
    TRY(read_in_parts(reading->context, reading->profile, job.parts.count, read_part, &job));
    return report(&job, reading->profile);
}

/* Most lines must end in a count, or fewer if some have a semicolon too. */
static bool detect_folded(const struct input *input) {
    struct text rest = input->head;
    size_t counted = 0, nested = 0, others = 0;
    if (rest.size && memchr(rest.data, '\0', rest.size))
        return false;
    while (rest.size) {
        struct text line = text_split(&rest, '\n');
        struct count count;
        while (text_ends(line, TEXT("\r")))
            line.size--;
        bool is_cut = !rest.size && input->head.size == INPUT_HEAD_SIZE;
        if (!is_data(line))
            continue;
        bool is_nested = memchr(line.data, ';', line.size);
        if (is_cut ? is_nested : take_count(&line, &count)) {
            counted++;
            nested += is_nested;
        } else {
            others += !is_cut;
        }
    }
    return counted + 4 * nested > others;
}

const struct reader folded_reader = {
    .name = "folded", .detect = detect_folded, .read = read_folded};
