/* The reader of `perf script` text: detection, the comments of --header, and joining the parts. */
#include "../perf/kinds.h"
#include "lines.h"
#include "profsh/finishing.h"
#include "profsh/parts.h"
#include "samples.h"

#include <inttypes.h>

#define HEADER_START "# ========"

struct job {
    const struct input *input;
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

static struct error *read_part(void *shared, size_t index, struct profile *part) {
    struct job *job = shared;
    return script_read_samples(job->input, job->parts.bounds[index], job->parts.bounds[index + 1],
                               part, &job->summaries[index]);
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
    struct job job = {.input = reading->input};
    add_facts(profile, job.input->head);
    TRY(split_text(reading->input, reading->context->jobs, 0, job.input->size, script_can_begin,
                   &job.parts));
    TRY(read_in_parts(reading->context, reading->profile, job.parts.count, read_part, &job));
    struct script_summary all = add_summaries(&job);
    if (!all.samples && !has_header(job.input))
        return error_new("line 1: no line is a sample of `perf script`");
    if (!all.samples)
        perf_kind(profile, "unnamed", NULL);
    tally_warn_skipped(profile, all.skipped, "line", "neither a sample nor a whole frame");
    perf_report_lost(profile, all.lost);
    perf_report_cut(profile, all.deepest_stacks, all.samples, CHAIN_LIMIT_ADVICE);
    profile_drop_unused_fields(profile);
    return profile_count_time_from(profile, all.first_time);
}

const struct reader perf_script_reader = {
    .name = "perf-script", .detect = detect, .read = read_perf_script};
