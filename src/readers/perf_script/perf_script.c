/* The reader of `perf script` text: detection, the comments of --header, and joining the parts. */
#include "../perf/kinds.h"
#include "lines.h"
#include "profsh/decimal.h"
#include "profsh/finishing.h"
#include "profsh/parts.h"
#include "samples.h"

#include <inttypes.h>

#define HEADER_START "# ========"

struct job {
    struct context *context;
    const struct input *input;
    enum syscall_table table;
    struct activities activities;
    struct text_parts parts;
    struct script_summary summaries[JOBS_LIMIT];
};

struct line_counts {
    size_t headings; /* those with a time or an event, and with a thread's id or a frame */
    size_t frames, others;
};

static void count_line(struct text line, struct text next, struct line_counts *counts) {
    struct heading heading;
    if (line.data[0] == '\t') {
        bool is_frame = counts->headings ? parse_frame_line(line, &(struct frame_line){0})
                                         : is_unmistakable_frame(line, line);
        if (is_frame)
            counts->frames++;
        else
            counts->others++;
        return;
    }
    bool is_heading = parse_heading(line, &heading), is_timed = heading.time != VALUE_NIL;
    bool has_frame = is_unmistakable_frame(line, heading.frame);
    bool is_followed_by_frame = text_starts(next, TEXT("\t"))
                                    ? parse_frame_line(next, &(struct frame_line){0})
                                    : is_unmistakable_frame(next, next);
    if ((is_heading && is_timed && heading.tid != VALUE_NIL && heading.event.size) ||
        ((is_timed || heading.event.size) && (has_frame || is_followed_by_frame)))
        counts->headings++;
    else if (has_frame || is_unmistakable_frame(line, line))
        counts->frames++;
    else
        counts->others++;
}

static struct text take_data_line(struct text *rest) {
    while (rest->size) {
        struct text line = text_split(rest, '\n');
        line.size -= text_ends(line, TEXT("\r"));
        if (text_trim(line).size && line.data[0] != '#')
            return line;
    }
    return TEXT("");
}

static bool has_header(const struct input *input) {
    struct text rest = input->head;
    return text_starts(text_split(&rest, '\n'), TEXT(HEADER_START)) &&
           text_starts(rest, TEXT("# captured on"));
}

static enum match detect(const struct input *input) {
    /* A program's own output may be mixed in, so some other lines are allowed for each good one.
     * Frames without headings are weaker evidence, and are allowed fewer. */
    enum { ENOUGH_HEADINGS = 50, OTHERS_FOR_A_LINE = 4, OTHERS_FOR_A_LONE_FRAME = 2 };
    struct line_counts counts = {0};
    struct text rest = input->head;
    if (rest.size && memchr(rest.data, '\0', rest.size))
        return MATCH_NONE;
    for (struct text line = take_data_line(&rest), next; line.size; line = next) {
        count_line(line, next = take_data_line(&rest), &counts);
        if (counts.headings > ENOUGH_HEADINGS + counts.others)
            return MATCH_SHAPE;
    }
    if (counts.headings)
        return OTHERS_FOR_A_LINE * (counts.headings + counts.frames) >= counts.others ? MATCH_SHAPE
                                                                                      : MATCH_NONE;
    if (counts.frames) /* -F may have left no heading, or one that is only a name */
        return OTHERS_FOR_A_LONE_FRAME * counts.frames >= counts.others ? MATCH_WEAK : MATCH_NONE;
    /* `perf report --header` starts in the same way. */
    return !counts.others && has_header(input) ? MATCH_SHAPE : MATCH_NONE;
}

static void add_facts(struct profile *profile, struct text head) {
    static const char *const names[][2] = {{"# hostname", "host"},     {"# os release", "kernel"},
                                           {"# perf version", "perf"}, {"# arch", "architecture"},
                                           {"# cpudesc", "processor"}, {"# cmdline", "command"}};
    for (struct text line; head.size && !script_can_begin(line = text_split(&head, '\n'));) {
        struct text label = text_trim(text_split(&line, ':')), value = text_trim(line);
        for (size_t i = 0; i < COUNT_OF(names); i++)
            if (value.size && text_equal(label, text_of(names[i][0])))
                profile_fact(profile, names[i][1], "%.*s", TEXT_ARGS(value));
    }
}

/* The value in a comment of --header, such as "# arch : x86_64", or empty text. */
static struct text header_value(struct text head, struct text label) {
    for (struct text line; head.size && !script_can_begin(line = text_split(&head, '\n'));)
        if (text_equal(text_trim(text_split(&line, ':')), label))
            return text_trim(line);
    return TEXT("");
}

/* Without --header, the kernel's entry points or the folder of libraries may show the machine. */
static enum syscall_table find_syscall_table(struct text head) {
    static const char *const signs[][2] = {
        {"/i386-linux-gnu/", "i386"},       {"/arm-linux-gnueabi", "arm"},
        {"/x86_64-linux-gnu/", "x86_64"},   {"entry_SYSCALL_64", "x86_64"},
        {"/aarch64-linux-gnu/", "aarch64"}, {" el0_svc", "aarch64"}};
    struct text architecture = header_value(head, TEXT("# arch"));
    for (size_t i = 0; !architecture.size && i < COUNT_OF(signs); i++)
        if (text_find(head, text_of(signs[i][0])))
            architecture = text_of(signs[i][1]);
    return syscall_table_for(architecture, false);
}

/* "# reference time: DATE = SECONDS (TOD) = SECONDS (monotonic)" */
static struct clock_reading find_clock(struct text head) {
    struct text rest = header_value(head, TEXT("# reference time"));
    text_split(&rest, '=');
    struct text date = text_split(&rest, '=');
    struct clock_reading clock;
    if (decimal_to_scaled(text_word(&date), DECIMAL_PLAIN, NS_DIGITS, &clock.date) &&
        decimal_to_scaled(text_word(&rest), DECIMAL_PLAIN, NS_DIGITS, &clock.time))
        return clock;
    return (struct clock_reading){0};
}

static struct error *read_part(void *shared, size_t index, struct profile *part) {
    struct job *job = shared;
    job->activities.parts[index].profile = part;
    return script_read_samples(job->input, job->parts.bounds[index], job->parts.bounds[index + 1],
                               job->table, &job->activities.parts[index], &job->summaries[index]);
}

static struct script_gaps find_gaps(const struct job *job) {
    struct script_gaps gaps = {0};
    for (size_t i = 0; i < job->parts.count; i++) {
        gaps.has_sampled_steps |= job->summaries[i].gaps.has_sampled_steps;
        gaps.has_unknown_wakers |= job->summaries[i].gaps.has_unknown_wakers;
    }
    return gaps;
}

static struct error *pair_steps(void *shared) {
    struct job *job = shared;
    if (find_gaps(job).has_sampled_steps)
        return NULL;
    return activities_pair(job->context, &job->activities);
}

static void report_steps(const struct job *job, struct profile *profile) {
    struct script_gaps gaps = find_gaps(job);
    activities_finish(&job->activities, profile);
    if (gaps.has_sampled_steps)
        perf_report_sampled_tracepoints(profile);
    if (job->activities.has_waits && gaps.has_unknown_wakers)
        profile_note(profile, "in text, a wake-up without a stack has no known waker; open the "
                              "perf.data instead");
    if (job->activities.has_calls && !job->table &&
        activities_have(&job->activities, STEP_ENTRY, true))
        profile_note(profile, "its architecture is unknown, so system calls have only numbers; "
                              "print it with `perf script --header`");
}

static void job_free(struct job *job) {
    activities_free(&job->activities);
}

static struct script_summary add_summaries(const struct job *job) {
    struct script_summary all = {.first_time = INT64_MAX};
    for (size_t i = 0; i < job->parts.count; i++) {
        struct script_summary part = job->summaries[i];
        part.skipped.first += all.lines;
        tally_merge(&all.skipped, part.skipped);
        all.lines += part.lines;
        all.samples += part.samples;
        all.deepest_stacks += part.deepest_stacks;
        all.lost += part.lost;
        all.first_time = MIN(all.first_time, part.first_time);
    }
    return all;
}

static struct error *read_perf_script(struct reading *reading) {
    struct profile *profile = reading->profile;
    AUTO(job_free)
    struct job job = {.context = reading->context,
                      .input = reading->input,
                      .table = find_syscall_table(reading->input->head)};
    add_facts(profile, job.input->head);
    TRY(split_text(reading->input, reading->context->jobs, 0, job.input->size, script_can_begin,
                   &job.parts));
    TRY(activities_init(&job.activities, job.parts.count));
    TRY(read_in_parts_and_finish(job.context, profile, job.parts.count, read_part, pair_steps,
                                 &job));
    struct script_summary all = add_summaries(&job);
    if (!all.samples && !has_header(job.input))
        return error_new("line 1: no line is a sample of `perf script`");
    if (!all.samples)
        perf_kind(profile, "unnamed", NULL);
    tally_warn_skipped(profile, all.skipped, "line", "neither a sample nor a whole frame");
    perf_report_lost(profile, all.lost);
    perf_report_cut(profile, all.deepest_stacks, all.samples, CHAIN_LIMIT_ADVICE);
    report_steps(&job, profile);
    profile_drop_unused_fields(profile);
    return perf_start_at(profile, all.first_time, find_clock(job.input->head));
}

const struct reader perf_script_reader = {
    .name = "perf-script", .passes = PASSES_ONE, .detect_shape = detect, .read = read_perf_script};
