/* The reader of `perf script` text: detection, the comments of --header, and joining the parts. */
#include "../perf/kinds.h"
#include "lines.h"
#include "profsh/parts.h"
#include "samples.h"

#include <inttypes.h>

#define HEADER_START "# ========"

struct job {
    const struct input *input;
    struct text_parts parts;
    struct script_summary summaries[JOBS_LIMIT];
};

static bool is_telling(struct text line) {
    struct heading heading;
    struct frame_line frame;
    if (parse_frame_line(line, &frame) && (line.data[0] == '\t' || frame.module.size))
        return true;
    return parse_heading(line, &heading) &&
           (heading.time != VALUE_NIL ||
            (heading.frame.size && (line.data[0] == ' ' || heading.event.size)));
}

static bool has_header(const struct input *input) {
    struct text rest = input->head;
    return text_starts(text_split(&rest, '\n'), TEXT(HEADER_START)) &&
           text_starts(rest, TEXT("# captured on"));
}

static bool detect(const struct input *input) {
    size_t telling = 0, others = 0;
    if (input->head.size && memchr(input->head.data, '\0', input->head.size))
        return false;
    for (struct text rest = input->head; rest.size;) {
        struct text line = text_split(&rest, '\n');
        line.size -= text_ends(line, TEXT("\r"));
        if (text_trim(line).size && line.data[0] != '#')
            ++*(is_telling(line) ? &telling : &others);
    }
    /* `perf report --header` starts in the same way. */
    return telling ? 4 * telling >= others : !others && has_header(input);
}

static void add_facts(struct profile *profile, struct text head) {
    static const char *const names[][2] = {{"# hostname", "host"},     {"# os release", "kernel"},
                                           {"# perf version", "perf"}, {"# arch", "architecture"},
                                           {"# cpudesc", "processor"}, {"# cmdline", "command"}};
    for (struct text line; head.size && !is_telling(line = text_split(&head, '\n'));) {
        struct text label = text_trim(text_split(&line, ':')), value = text_trim(line);
        for (size_t i = 0; i < COUNT_OF(names); i++)
            if (value.size && text_equal(label, text_of(names[i][0])))
                profile_fact(profile, names[i][1], "%.*s", TEXT_ARGS(value));
    }
}

static bool is_absent(const struct kind *kind, size_t index) {
    int64_t nothing = batch_column(kind, &(struct batch){0}, index).base;
    VEC_EACH (batch, &kind->batches)
        if (batch->columns[index].width || batch->columns[index].base != nothing)
            return false;
    return !kind->columns.items[index].is_metric;
}

static void drop_absent_fields(struct kind *kind) {
    size_t kept = 0;
    for (size_t index = 0; index < kind->columns.count; index++) {
        if (is_absent(kind, index))
            continue;
        VEC_EACH (batch, &kind->batches)
            batch->columns[kept] = batch->columns[index];
        kind->columns.items[kept++] = kind->columns.items[index];
    }
    kind->columns.count = kept;
    VEC_EACH (batch, &kind->batches)
        batch->column_count = kept;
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
    if (all.skipped.count)
        profile_warn(profile,
                     "line %" PRIu64 ": neither a sample nor a whole frame; %" PRIu64
                     " such skipped",
                     all.skipped.first, all.skipped.count);
    perf_report_lost(profile, all.lost);
    perf_report_cut(profile, all.deepest_stacks, all.samples, CHAIN_LIMIT_ADVICE);
    VEC_EACH (kind, &profile->kinds)
        drop_absent_fields(*kind);
    return perf_count_time_from(profile, all.first_time);
}

const struct reader perf_script_reader = {
    .name = "perf-script", .detect = detect, .read = read_perf_script};
