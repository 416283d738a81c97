/* The reader of folded stacks: which lines count, and in what unit.
 *
 * Metrics are integers. So a file that turns out to have fractions is read a second time, into
 * millionths. Those have a metric of their own, which keeps them from being added to samples. */
#include "folded.h"

#include "profsh/event_writer.h"
#include "profsh/parts.h"

#include <inttypes.h>
#include <math.h>

#define MILLION 1000000
/* The part of the total that rounding may misplace. */
#define HARMLESS_ROUNDING 0.005
#define MOST_METRICS 3

struct metric {
    const char *name;
    bool is_before; /* the first count of two */
    uint64_t scale;
};

struct rounding {
    double total, error, error_in_millionths;
};

/* A line that may be a program's message and not a stack. This is decided once all stacks are
 * known. */
struct doubtful_line {
    uint64_t number; /* within the part */
    struct text name;
    struct count counts[2];
    enum line_form form;
};

struct part_summary {
    uint64_t lines;
    uint64_t first_stack, last_stack; /* lines within the part; 0 if it has none */
    struct rounding rounding[2];
    struct tally skipped; /* placed by line, within the part */
    VEC(struct doubtful_line) doubtful;
    struct arena names;
};

struct folded_job {
    const struct input *input;
    bool differential;
    struct metric metrics[MOST_METRICS];
    size_t metric_count;
    struct text_parts parts;
    struct part_summary summaries[JOBS_LIMIT];
};

static void clear_summaries(struct folded_job *job) {
    for (size_t i = 0; i < job->parts.count; i++) {
        vec_free(&job->summaries[i].doubtful);
        arena_free(&job->summaries[i].names);
        job->summaries[i] = (struct part_summary){0};
    }
}

struct line_reader {
    const struct folded_job *job;
    struct stack_parser parser;
    struct event_writer writer;
};

static struct line_reader line_reader_begin(const struct folded_job *job, struct profile *profile) {
    struct column_spec columns[MOST_METRICS];
    for (size_t i = 0; i < job->metric_count; i++)
        columns[i] = (struct column_spec)METRIC(job->metrics[i].name, UNIT_COUNT);
    struct kind *kind = profile_kind(profile, "clock", columns, job->metric_count);
    return (struct line_reader){job, {.profile = profile}, event_writer_begin(profile, kind)};
}

static void line_reader_end(struct line_reader *reader) {
    event_writer_end(&reader->writer);
    stack_parser_free(&reader->parser);
}

static void measure_rounding(struct rounding *rounding, struct count count) {
    rounding->total += (double)count.whole + count.fraction;
    if (LIKELY(count.fraction == 0))
        return;
    double millionths = count.fraction * MILLION;
    rounding->error += MIN(count.fraction, 1 - count.fraction);
    rounding->error_in_millionths += fabs(millionths - round(millionths)) / MILLION;
}

/* `counts` are the last count of the line, and the one before it. */
static struct error *add_stack(struct line_reader *reader, struct text text,
                               const struct count *counts, struct part_summary *summary) {
    int64_t row[MOST_METRICS];
    for (size_t i = 0; i < reader->job->metric_count; i++) {
        const struct metric *metric = &reader->job->metrics[i];
        struct count count = counts[metric->is_before];
        int64_t rest = count.fraction == 0 ? 0 : llround(count.fraction * (double)metric->scale);
        if (__builtin_mul_overflow(count.whole, metric->scale, &row[i]) ||
            __builtin_add_overflow(row[i], rest, &row[i]))
            return error_new("the count overflows 64 bits");
    }
    stack_id stack;
    TRY(folded_parse_stack(&reader->parser, text, &stack));
    event_writer_add(&reader->writer, stack, row);
    measure_rounding(&summary->rounding[0], counts[0]);
    if (reader->job->differential)
        measure_rounding(&summary->rounding[1], counts[1]);
    return NULL;
}

static struct error *read_line(struct line_reader *reader, struct text line,
                               struct part_summary *summary) {
    struct count counts[2] = {0};
    if (!folded_take_count(&line, &counts[0]) ||
        (reader->job->differential && !folded_take_count(&line, &counts[1]))) {
        tally_add(&summary->skipped, summary->lines);
        return NULL;
    }
    enum line_form form = folded_line_form(line);
    if (UNLIKELY(form > LINE_NAME)) {
        struct text name = {arena_copy(&summary->names, line), line.size};
        struct doubtful_line doubtful = {summary->lines, name, {counts[0], counts[1]}, form};
        TRY_ALLOC(name.data && vec_push(&summary->doubtful, doubtful));
        return NULL;
    }
    if (!summary->first_stack)
        summary->first_stack = summary->lines;
    summary->last_stack = summary->lines;
    return add_stack(reader, line, counts, summary);
}

static struct error *read_part(void *shared, size_t index, struct profile *part) {
    struct folded_job *job = shared;
    struct part_summary summary = {0};
    struct error *error = NULL;
    AUTO(line_reader_end) struct line_reader reader = line_reader_begin(job, part);
    AUTO(window_free)
    struct window window =
        window_over(job->input, job->parts.bounds[index], job->parts.bounds[index + 1]);
    for (struct text line; !error && window_line(&window, &line);) {
        summary.lines++;
        if (folded_is_data(line))
            error = read_line(&reader, line, &summary);
        else
            summary.lines += window_skip_empty_lines(&window);
    }
    job->summaries[index] = summary;
    if (!error)
        return window_end(&window);
    /* This keeps an earlier failure, which names the cause. */
    profile_fail(part, error_wrap(error, "before offset %" PRIu64, window_offset(&window)));
    return profile_check(part);
}

/* Adds up the parts, with their lines numbered within the file. */
static struct part_summary add_summaries(const struct folded_job *job) {
    struct part_summary all = {0};
    for (size_t i = 0; i < job->parts.count; i++) {
        struct part_summary part = job->summaries[i];
        part.skipped.first += all.lines;
        tally_merge(&all.skipped, part.skipped);
        if (part.first_stack && !all.first_stack)
            all.first_stack = all.lines + part.first_stack;
        if (part.last_stack)
            all.last_stack = all.lines + part.last_stack;
        all.lines += part.lines;
        for (size_t side = 0; side < COUNT_OF(all.rounding); side++) {
            all.rounding[side].total += part.rounding[side].total;
            all.rounding[side].error += part.rounding[side].error;
            all.rounding[side].error_in_millionths += part.rounding[side].error_in_millionths;
        }
    }
    return all;
}

/* A doubtful line is a stack if an undoubted line has the same frame. A line of plain words is also
 * a stack if it stands among the stacks, or if the file has nothing else. */
static bool is_stack_after_all(const struct profile *profile, const struct doubtful_line *line,
                               uint64_t number, const struct part_summary *all) {
    bool is_inside = !all->first_stack || (number > all->first_stack && number < all->last_stack);
    return (line->form == LINE_WORDS && is_inside) ||
           profile_find_string(profile, folded_function_name(line->name));
}

static struct error *settle_doubtful_lines(const struct folded_job *job, struct profile *profile,
                                           struct part_summary *all, struct tally *chatter) {
    AUTO(line_reader_end) struct line_reader reader = line_reader_begin(job, profile);
    uint64_t lines_before = 0;
    for (size_t i = 0; i < job->parts.count; lines_before += job->summaries[i++].lines)
        VEC_EACH (line, &job->summaries[i].doubtful) {
            if (is_stack_after_all(profile, line, lines_before + line->number, all))
                TRY(add_stack(&reader, line->name, line->counts, all));
            else
                tally_add(chatter, lines_before + line->number);
        }
    return NULL;
}

static struct error *read_lines(struct reading *reading, struct folded_job *job,
                                struct part_summary *all, struct tally *chatter) {
    clear_summaries(job);
    TRY(input_rewind(reading->input));
    TRY(split_text(job->input, reading->context->jobs, 0, job->input->size, NULL, &job->parts));
    TRY(read_in_parts(reading->context, reading->profile, job->parts.count, read_part, job));
    *all = add_summaries(job);
    *chatter = (struct tally){0};
    return settle_doubtful_lines(job, reading->profile, all, chatter);
}

/* A differential file has two counts on every line. A name may also end in a number, so a single
 * stack with only one number shows that the file is not differential. The exception is a last line
 * without a newline after many lines with two counts: it was cut between its counts. */
static struct error *check_differential(const struct input *input, bool *differential) {
    enum { MANY_STACKS = 5 };
    struct window window = window_over(input, 0, input->size);
    struct count count;
    uint64_t pairs = 0;
    for (struct text line; window_line(&window, &line);) {
        if (!folded_is_data(line) || !folded_take_count(&line, &count))
            continue;
        bool has_two_counts = folded_take_count(&line, &count);
        bool is_cut = pairs >= MANY_STACKS && window.at[-1] != '\n';
        if (is_cut || folded_line_form(line) > LINE_NAME)
            continue;
        *differential = has_two_counts;
        if (!has_two_counts)
            break;
        pairs++;
    }
    return window_end(&window);
}

static void use_metrics(struct folded_job *job, const char *name, uint64_t scale) {
    job->metrics[0] = (struct metric){name, false, scale};
    job->metrics[1] = (struct metric){scale == 1 ? "before" : "microbefore", true, scale};
    job->metric_count = 1 + job->differential;
}

static struct error *use_metrics_for_fractions(struct folded_job *job, struct profile *profile,
                                               const struct rounding *sides) {
    bool moves_shares = false;
    for (size_t side = 0; side < 2; side++) {
        double harmless = HARMLESS_ROUNDING * sides[side].total;
        if (sides[side].error_in_millionths > harmless)
            return error_new("line 1: its counts are finer than a millionth; scale them up first");
        moves_shares |= sides[side].error > harmless;
    }
    if (moves_shares) {
        use_metrics(job, "microsamples", MILLION);
        profile_note(profile, "its counts have fractions, so they are given in millionths, "
                              "as the metric 'microsamples'");
    } else if (sides[0].total < (double)(INT64_MAX / MILLION / 2)) {
        job->metrics[job->metric_count++] = (struct metric){"microsamples", false, MILLION};
        profile_note(profile, "its counts have fractions, which were rounded; "
                              "--metric microsamples has them in millionths");
    }
    return NULL;
}

static void report(const struct folded_job *job, struct profile *profile, struct tally skipped,
                   struct tally chatter) {
    tally_warn_skipped(profile, skipped, "line",
                       "no count ends the line, or it is ambiguous, as 1,234 is");
    tally_warn_skipped(profile, chatter, "line",
                       "it ends in a number, but reads as a message and not as a stack");
    if (job->differential)
        profile_note(profile,
                     "every line ends in two counts: '%s' is the second, "
                     "and --metric %s is the first",
                     job->metrics[0].name, job->metrics[1].name);
}

static struct error *read_folded(struct reading *reading) {
    struct profile *profile = reading->profile;
    AUTO(clear_summaries) struct folded_job job = {.input = reading->input};
    struct part_summary all;
    struct tally chatter;
    TRY(check_differential(job.input, &job.differential));
    use_metrics(&job, "samples", 1);
    TRY(read_lines(reading, &job, &all, &chatter));
    TRY(profile_check(profile));
    struct kind *kind = profile->kinds.items[0];
    if (!kind_event_count(kind))
        return error_new("line 1: no line is a stack and a count, as in 'main;work 12'");
    if (all.rounding[0].error > 0 || all.rounding[1].error > 0) {
        TRY(use_metrics_for_fractions(&job, profile, all.rounding));
        kind->batches.count = kind->columns.count = 0;
        TRY(read_lines(reading, &job, &all, &chatter));
    }
    report(&job, profile, all.skipped, chatter);
    return NULL;
}

const struct reader folded_reader = {.name = "folded",
                                     .passes = PASSES_USUALLY_ONE,
                                     .detect_shape = folded_detect,
                                     .read = read_folded};
