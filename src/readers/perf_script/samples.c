/* Groups lines into samples. A sample is a heading and the frames below it, up to the next
 * heading; only where -F has left no headings does it take a blank line to end one. Frames are
 * indented with a tab, unless the file has been through an editor. */
#include "samples.h"

#include "../perf/kinds.h"
#include "frames.h"
#include "lines.h"
#include "profsh/event_writer.h"
#include "scanner.h"

static const struct column_spec fields[] = {COLUMN_TIME, COLUMN_TID, COLUMN_THREAD, COLUMN_PID,
                                            COLUMN_CORE};

enum state {
    BETWEEN_SAMPLES,
    AFTER_ODD_LINE, /* which is a heading only if a frame follows */
    AFTER_HEADING,
    AFTER_ONE_LINE_SAMPLE,
    IN_CHAIN,
};

struct parser {
    struct profile *profile;
    struct script_summary summary;
    struct frame_list frames;
    id_list numbered_frames; /* by a line's number - 1 */
    struct script_steps steps;
    VEC(struct event_writer) writers;
    struct int_map writer_by_event; /* holds 1 + the index */

    enum state state;
    bool follows_blank;
    uint64_t heading_line;  /* 0 for a sample without one */
    struct heading heading; /* only its numbers outlive the line */
    string_id thread, event;
};

static void parser_free(struct parser *parser) {
    VEC_EACH (writer, &parser->writers)
        event_writer_end(writer);
    vec_free(&parser->writers);
    vec_free(&parser->numbered_frames);
    int_map_free(&parser->writer_by_event);
    frame_list_free(&parser->frames);
    script_steps_free(&parser->steps);
}

static const char *time_metric(struct text event) {
    if (text_starts(event, TEXT("cpu-clock")) || text_starts(event, TEXT("task-clock")))
        return "cpu";
    return text_equal(event, TEXT(OFF_CPU_EVENT)) ? "off_cpu" : NULL;
}

static struct error *find_writer(struct parser *parser, struct event_writer **writer) {
    struct profile *profile = parser->profile;
    struct text name = parser->event ? profile_text(profile, parser->event) : TEXT("unnamed");
    const char *metric = parser->heading.period != VALUE_NIL ? time_metric(name) : NULL;
    uint64_t key = (uint64_t)parser->event << 1 | (metric != NULL);
    uint64_t number = int_map_get(&parser->writer_by_event, key);
    if (!number) {
        if (parser->writers.count == EVENT_LIMIT)
            return error_new("it is past the limit of %d events", EVENT_LIMIT);
        perf_kind(profile, name.data, metric);
        struct kind *kind = profile_kind(profile, name.data, fields, COUNT_OF(fields));
        TRY(profile_check(profile));
        TRY_ALLOC(vec_push(&parser->writers, event_writer_begin(profile, kind)));
        TRY_ALLOC(int_map_put(&parser->writer_by_event, key, number = parser->writers.count));
    }
    *writer = &parser->writers.items[number - 1];
    return NULL;
}

static struct error *end_sample(struct parser *parser) {
    enum state state = parser->state;
    parser->state = BETWEEN_SAMPLES;
    if (state == AFTER_ODD_LINE)
        tally_add(&parser->summary.skipped, parser->heading_line);
    if (state <= AFTER_ODD_LINE)
        return NULL;
    const struct heading *heading = &parser->heading;
    struct event_writer *writer;
    size_t calls;
    int64_t time = heading->time == AFTER_THE_END ? VALUE_NIL : heading->time;
    TRY(find_writer(parser, &writer));
    stack_id stack = frame_list_take_stack(&parser->frames, &calls);
    event_writer_add(writer, stack,
                     (int64_t[]){heading->period < 0 ? 1 : heading->period, 1, time, heading->tid,
                                 parser->thread, heading->pid, heading->core});
    if (time != VALUE_NIL)
        parser->summary.first_time = MIN(parser->summary.first_time, time);
    parser->summary.samples++;
    parser->summary.deepest_stacks += calls == USUAL_DEEPEST_CHAIN;
    if (state == AFTER_ONE_LINE_SAMPLE || calls == USUAL_DEEPEST_CHAIN)
        writer->kind->shape = STACKS_CUT;
    if (parser->steps.role)
        TRY(script_steps_end_sample(&parser->steps, stack, writer->kind->shape == STACKS_CUT));
    return profile_check(parser->profile);
}

static void begin_sample(struct parser *parser, const struct heading *heading, enum state state) {
    parser->state = state;
    parser->heading = *heading;
    parser->heading_line = parser->summary.lines;
    parser->thread = profile_string(parser->profile, heading->thread);
    parser->event = profile_string(parser->profile, heading->event);
    script_steps_begin_sample(&parser->steps, heading, parser->thread);
    frame_id frame = heading->frame.size ? frame_list_recall(&parser->frames, heading->frame) : 0;
    if (frame) {
        frame_list_add(&parser->frames, frame);
        parser->state = AFTER_ONE_LINE_SAMPLE;
    }
}

/* `frame` is 0 for a line that should have been one. */
static inline void add_frame(struct parser *parser, frame_id frame) {
    if (parser->state == AFTER_ONE_LINE_SAMPLE)
        parser->frames.frames.count = 0; /* that was the data address of -F +addr */
    if (!frame) {
        tally_add(&parser->summary.skipped, parser->summary.lines);
        return;
    }
    frame_list_add(&parser->frames, frame);
    if (parser->state == BETWEEN_SAMPLES) {
        struct heading none;
        parse_heading(TEXT(""), &none);
        begin_sample(parser, &none, IN_CHAIN);
        parser->heading_line = 0;
    }
    if (UNLIKELY(parser->steps.role == ROLE_WAKE))
        script_steps_see_frame(&parser->steps, frame);
    parser->state = IN_CHAIN;
}

/* What --show-mmap-events and its like print between the samples. */
static bool is_side_record(struct text text) {
    return text_starts(text_word(&text), TEXT("PERF_RECORD_"));
}

static struct error *read_side_record(struct parser *parser, const struct heading *heading,
                                      struct text text) {
    struct text type = text_word(&text);
    TRY(end_sample(parser));
    TRY(script_steps_take_record(&parser->steps, heading, type, text));
    uint64_t lost;
    if (text_equal(type, TEXT("PERF_RECORD_LOST")) && text_word(&text).size &&
        text_to_u64(text_word(&text), 10, &lost))
        parser->summary.lost += lost;
    return NULL;
}

/* A comment, or what -F +srccode adds below a sample. */
static bool is_remark(struct text line) {
    return line.data[0] == '#' || line.data[0] == '|';
}

/* After a call chain, the fields that follow the frame have a line to themselves. */
static bool ends_chain(const struct parser *parser, struct text line) {
    return (parser->state == IN_CHAIN || parser->state == AFTER_HEADING) &&
           !text_trim(without_late_fields(line)).size;
}

static bool is_untabbed_frame(const struct parser *parser, struct text line) {
    struct frame_line frame;
    if (parser->state == BETWEEN_SAMPLES || parser->state == AFTER_ONE_LINE_SAMPLE ||
        !parse_frame_line(line, &frame))
        return false;
    return frame.module.size || frame.is_inlined ||
           (line.data[0] == ' ' && parser->state != AFTER_ODD_LINE && parser->heading.time >= 0);
}

static struct error *read_untabbed_line(struct parser *parser, struct text line) {
    struct heading heading;
    bool is_heading = parse_heading(line, &heading);
    if (heading.time == VALUE_NIL) {
        if (is_remark(line) || ends_chain(parser, line))
            return NULL;
        if (is_untabbed_frame(parser, line)) {
            add_frame(parser, frame_list_recall(&parser->frames, line));
            return NULL;
        }
        if (!is_heading && frame_list_add_source(&parser->frames, line))
            return NULL;
    }
    struct text after_time = heading.time == VALUE_NIL ? line : heading.rest;
    if (is_side_record(after_time))
        return read_side_record(parser, &heading, after_time);
    if (!is_heading && parser->state == IN_CHAIN && !parser->follows_blank) {
        tally_add(&parser->summary.skipped, parser->summary.lines);
        return NULL;
    }
    TRY(end_sample(parser));
    begin_sample(parser, &heading, is_heading ? AFTER_HEADING : AFTER_ODD_LINE);
    return NULL;
}

bool script_can_begin(struct text line) {
    struct heading heading;
    return line.size && line.data[0] != '\t' && parse_heading(line, &heading) &&
           (heading.time != VALUE_NIL ||
            (!is_remark(line) && text_trim(without_late_fields(line)).size &&
             !parse_frame_line(line, &(struct frame_line){0})));
}

static bool ends_in_module(struct text line) {
    struct heading heading;
    struct frame_line frame;
    if (line.data[0] != '\t' && parse_heading(line, &heading) && heading.frame.size)
        line = heading.frame;
    return parse_frame_line(without_late_fields(line), &frame) &&
           (frame.module.size || frame.is_inlined);
}

/* A last line without its newline is whole if it has a module, or the file's frames have none. */
static bool is_cut_short(const struct input *input, struct text line) {
    struct text file;
    if (ends_in_module(line) || is_remark(line) ||
        (parse_source_line(line, &file, &(uint32_t){0}, &(bool){0}) && !script_can_begin(line)))
        return false;
    for (struct text rest = input->head; rest.size;) {
        struct text earlier = text_split(&rest, '\n');
        earlier.size -= text_ends(earlier, TEXT("\r"));
        if (earlier.size && ends_in_module(earlier))
            return true;
    }
    return false;
}

static struct error *read_unnumbered_line(struct parser *parser, struct text line) {
    bool is_blank = is_blank_line(line);
    if (is_blank) {
        if (!parser->heading_line || parser->state == AFTER_ODD_LINE)
            TRY(end_sample(parser));
    } else if (line.data[0] == '\t') {
        add_frame(parser, frame_list_parse(&parser->frames, line));
    } else {
        TRY(read_untabbed_line(parser, line));
    }
    parser->follows_blank = is_blank;
    return NULL;
}

static struct error *read_block(struct parser *parser, const struct input *input,
                                const struct line_block *block) {
    struct text rest = buffer_text(&block->text);
    id_list *known = &parser->numbered_frames;
    VEC_EACH (number, &block->numbers) {
        parser->summary.lines++;
        if (*number > known->count)
            TRY_ALLOC(vec_push(known, frame_list_parse(&parser->frames, text_split(&rest, '\n'))));
        if (*number) {
            add_frame(parser, known->items[*number - 1]);
            parser->follows_blank = false;
            continue;
        }
        struct text line = text_split(&rest, '\n');
        bool lacks_newline = block->ends_early && number == &vec_last(&block->numbers);
        if (lacks_newline && !is_blank_line(line) && is_cut_short(input, line))
            tally_add(&parser->summary.skipped, parser->summary.lines);
        else
            TRY(read_unnumbered_line(parser, line));
    }
    return NULL;
}

struct error *script_read_samples(const struct input *input, uint64_t start, uint64_t limit,
                                  enum syscall_table table, struct activity *activity,
                                  struct script_summary *summary) {
    struct profile *profile = activity->profile;
    AUTO(parser_free)
    struct parser parser = {.profile = profile,
                            .summary.first_time = INT64_MAX,
                            .steps = {.activity = activity, .table = table},
                            .frames = {profile, .stacks.table = &profile->stacks}};
    AUTO(scanner_free) struct scanner scanner = {0};
    const struct line_block *block;
    TRY(scanner_begin(&scanner, input, start, limit));
    for (;;) {
        TRY(scanner_next(&scanner, &block));
        if (!block)
            break;
        TRY(read_block(&parser, input, block));
    }
    TRY(end_sample(&parser));
    *summary = parser.summary;
    summary->gaps = parser.steps.gaps;
    activity->first_time = summary->first_time;
    return NULL;
}
