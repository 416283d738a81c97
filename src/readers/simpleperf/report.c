/* The report of `simpleperf report-sample --protobuf`, which Android Studio saves as a trace.
 *
 * Its files and threads come after the samples that name them. So a first pass collects all but the
 * samples, and the workers then read those. The stacks have been tidied and named already. */
#include "../perf/kinds.h"
#include "profsh/event_writer.h"
#include "profsh/finishing.h"
#include "profsh/parts.h"
#include "profsh/protobuf.h"
#include "profsh/stack_cache.h"
#include "simpleperf.h"

#include <inttypes.h>

#define VERSION 1
#define HEADER_SIZE (sizeof REPORT_MAGIC - 1 + 2)
#define PIECE_SIZE ((uint64_t)64 << 10)

enum entry_type {
    ENTRY_SAMPLE = 1,
    ENTRY_TOTALS,
    ENTRY_FILE,
    ENTRY_THREAD,
    ENTRY_META,
    ENTRY_SWITCH
};
enum sample_part { PART_TIME = 1, PART_TID, PART_FRAME, PART_PERIOD, PART_EVENT, PART_COUNT };
enum { FRAME_FILE = 2, FRAME_SYMBOL, FRAME_FIELDS };
enum { FILE_ID = 1, FILE_PATH, FILE_NAME };
enum { THREAD_TID = 1, THREAD_PID, THREAD_NAME };
enum { META_EVENT = 1, META_PACKAGE, META_SDK = 4, META_OFF_CPU = 6 };
enum { SWITCH_IS_IN = 1, SWITCH_TIME, SWITCH_TID, SWITCH_FIELDS };
enum { TOTALS_LOST = 2, TOTALS_FIELDS };

struct report_file {
    struct text module;
    size_t first_name, name_count; /* among the report's names */
};

struct part_summary {
    struct tally damaged;
    int64_t first_time;
    bool has_callers;
};

struct report {
    struct reading *reading;
    struct arena arena;
    VEC(struct report_file) files;
    struct int_map file_numbers; /* 1 + the index, by id */
    VEC(struct text) names;
    VEC(const char *) events;
    struct thread_names threads;
    struct int_map processes; /* 1 + the pid, by tid */
    bool traces_off_cpu;
    sighting_list switches_in;
    VEC(uint64_t) bounds; /* divide the entries into pieces */
    struct tally damaged;
    size_t part_count;
    struct part_summary summaries[JOBS_LIMIT];
};

static void report_free(struct report *report) {
    arena_free(&report->arena);
    vec_free(&report->files);
    int_map_free(&report->file_numbers);
    vec_free(&report->names);
    vec_free(&report->events);
    thread_names_free(&report->threads);
    int_map_free(&report->processes);
    vec_free(&report->switches_in);
    vec_free(&report->bounds);
}

/* Takes the next entry, whose number is 0 if it is malformed. Returns false, and does not move the
 * window, at the end mark or if no whole entry is next. */
static bool next_entry(struct window *window, struct proto_field *entry) {
    if (!window_need(window, 4))
        return false;
    size_t size = load_le(window->at, 4);
    if (!size || size >= WINDOW_LIMIT / 2 || !window_need(window, 4 + size))
        return false;
    struct cursor message = cursor_over(window->at + 4, size, false);
    window->at += 4 + size;
    if (!proto_next(&message, entry) || !entry->has_bytes)
        entry->number = 0;
    return true;
}

/* ---- The first pass. A function that finds its message malformed sets `overrun`. ---- */

static struct error *read_file(struct report *report, struct cursor *message) {
    struct text kept = {.size = cursor_left(message)};
    TRY_ALLOC(kept.data =
                  arena_copy(&report->arena, (struct text){(const char *)message->at, kept.size}));
    *message = cursor_over(kept.data, kept.size, false);
    struct report_file file = {.module = TEXT(""), .first_name = report->names.count};
    uint32_t id = 0;
    for (struct proto_field field; proto_next(message, &field);)
        if (field.number == FILE_ID)
            id = (uint32_t)field.value;
        else if (field.number == FILE_PATH)
            file.module = text_base_name(proto_text(field));
        else if (field.number == FILE_NAME)
            TRY_ALLOC(vec_push(&report->names, proto_text(field)));
    if (text_starts(file.module, TEXT("[JIT ")))
        file.module = TEXT(JIT_CACHE);
    file.name_count = report->names.count - file.first_name;
    TRY_ALLOC(vec_push(&report->files, file) &&
              int_map_put(&report->file_numbers, id, report->files.count));
    return NULL;
}

static struct error *read_thread(struct report *report, struct cursor *message) {
    uint32_t tid = 0, pid = 0;
    struct text name = TEXT("");
    for (struct proto_field field; proto_next(message, &field);)
        if (field.number == THREAD_TID)
            tid = (uint32_t)field.value;
        else if (field.number == THREAD_PID)
            pid = (uint32_t)field.value;
        else if (field.number == THREAD_NAME)
            name = proto_text(field);
    TRY_ALLOC(int_map_put(&report->processes, tid, (uint64_t)pid + 1));
    return thread_names_set(&report->threads, (int32_t)tid, THREAD_ANY_TIME, name);
}

/* Kinds of one name would be added together, so a repeated name gets the event's number. */
static struct error *add_event_name(struct report *report, struct text text) {
    struct profile *profile = report->reading->profile;
    if (report->events.count == EVENT_LIMIT)
        return error_new("it is past the limit of %d events", EVENT_LIMIT);
    const char *name =
        profile_chars(profile, profile_string(profile, text.size ? text : TEXT(UNNAMED_EVENT)));
    VEC_EACH (earlier, &report->events)
        if (*earlier == name)
            name = profile_chars(profile,
                                 profile_format(profile, "%s#%zu", name, report->events.count + 1));
    TRY_ALLOC(vec_push(&report->events, name));
    return NULL;
}

static struct error *read_meta_info(struct report *report, struct cursor *message) {
    struct profile *profile = report->reading->profile;
    for (struct proto_field field; proto_next(message, &field);) {
        struct text text = proto_text(field);
        if (field.number == META_EVENT)
            TRY(add_event_name(report, text));
        else if (field.number == META_PACKAGE && text.size)
            profile_fact(profile, "app", "%.*s", TEXT_ARGS(text));
        else if (field.number == META_SDK && text.size)
            profile_fact(profile, "android sdk", "%.*s", TEXT_ARGS(text));
        else if (field.number == META_OFF_CPU)
            report->traces_off_cpu = field.value;
    }
    return NULL;
}

static struct error *read_switch(struct report *report, struct cursor *message) {
    uint64_t values[SWITCH_FIELDS];
    message->overrun =
        !proto_integers(*message, values, SWITCH_FIELDS) || values[SWITCH_TIME] > INT64_MAX;
    struct sighting sighting = {(int64_t)values[SWITCH_TIME], (int32_t)values[SWITCH_TID], 0};
    if (!message->overrun && values[SWITCH_IS_IN])
        TRY_ALLOC(vec_push(&report->switches_in, sighting));
    return NULL;
}

static struct error *read_entry(struct report *report, uint64_t type, struct cursor *message) {
    uint64_t totals[TOTALS_FIELDS];
    switch (type) {
    case ENTRY_FILE:
        return read_file(report, message);
    case ENTRY_THREAD:
        return read_thread(report, message);
    case ENTRY_META:
        return read_meta_info(report, message);
    case ENTRY_SWITCH:
        return read_switch(report, message);
    case ENTRY_TOTALS:
        message->overrun = !proto_integers(*message, totals, TOTALS_FIELDS);
        if (!message->overrun)
            perf_report_lost(report->reading->profile, totals[TOTALS_LOST]);
        return NULL;
    default:
        return NULL;
    }
}

static struct error *check_ending(struct report *report, struct window *window) {
    uint64_t end = window_offset(window);
    bool has_end_mark = window_need(window, 4) && !load_le(window->at, 4);
    TRY(window_end(window));
    if (has_end_mark && end + 4 == report->reading->input->size)
        return NULL;
    if (!has_end_mark && !report->files.count)
        return error_new("offset %" PRIu64 ": the report is cut short or damaged before its lists "
                         "of functions and threads, so its samples have no names",
                         end);
    profile_warn(report->reading->profile, "offset %" PRIu64 ": %s", end,
                 has_end_mark ? "the report ends here, and the rest of the file was skipped"
                              : "the report is cut short or damaged; some functions and threads "
                                "may lack their names");
    return NULL;
}

static struct error *scan_entries(struct report *report) {
    const struct input *input = report->reading->input;
    AUTO(window_free) struct window window = window_over(input, HEADER_SIZE, input->size);
    uint64_t offset = HEADER_SIZE;
    TRY_ALLOC(vec_push(&report->bounds, offset));
    for (struct proto_field entry; next_entry(&window, &entry); offset = window_offset(&window)) {
        if (entry.number > ENTRY_SAMPLE)
            TRY(read_entry(report, entry.number, &entry.bytes));
        if (!entry.number || entry.bytes.overrun)
            tally_add(&report->damaged, offset);
        if (offset - vec_last(&report->bounds) >= PIECE_SIZE)
            TRY_ALLOC(vec_push(&report->bounds, offset));
    }
    TRY_ALLOC(vec_push(&report->bounds, offset));
    return check_ending(report, &window);
}

/* ---- The second pass ---- */

struct parser {
    const struct report *report;
    struct profile *profile;
    struct part_summary summary;
    struct event_writer *writers; /* by event */
    string_id *thread_names;      /* by their number */
    VEC(uint64_t) words;          /* the sample's frames: each a file's id and a symbol's index */
    id_list frames;
    struct int_map frame_by_word;
    struct stack_cache stacks;
};

static void parser_free(struct parser *parser) {
    for (size_t i = 0; parser->writers && i < parser->report->events.count; i++)
        event_writer_end(&parser->writers[i]);
    free(parser->writers);
    free(parser->thread_names);
    vec_free(&parser->words);
    vec_free(&parser->frames);
    int_map_free(&parser->frame_by_word);
    stack_cache_free(&parser->stacks);
}

static struct kind *make_kind(struct profile *profile, const char *event) {
    static const struct column_spec fields[] = {COLUMN_TIME, COLUMN_TID, COLUMN_THREAD, COLUMN_PID,
                                                COLUMN_PROCESS};
    bool is_clock = text_starts(text_of(event), TEXT("cpu-clock")) ||
                    text_starts(text_of(event), TEXT("task-clock"));
    if (!perf_kind(profile, event, is_clock ? "cpu" : NULL))
        return NULL;
    return profile_kind(profile, event, fields, COUNT_OF(fields));
}

static function_id make_function(struct parser *parser, uint32_t file_id, uint32_t symbol) {
    const struct report *report = parser->report;
    struct profile *profile = parser->profile;
    uint64_t number = int_map_get(&report->file_numbers, file_id);
    if (!number)
        return profile_unknown_function(profile, 0);
    const struct report_file *file = &report->files.items[number - 1];
    struct function function = {.module = profile_string(profile, file->module)};
    if (symbol < file->name_count)
        function.name = profile_string(profile, report->names.items[file->first_name + symbol]);
    if (!function.name)
        return profile_unknown_function(profile, function.module);
    if (simpleperf_is_java_module(file->module))
        simpleperf_set_java_class(profile, &function);
    return profile_function(profile, function);
}

static struct error *build_stack(struct parser *parser, stack_id *stack) {
    TRY_ALLOC(vec_reserve(&parser->frames, parser->words.count));
    stack_cache_expect(&parser->stacks, parser->words.items, parser->words.count, sizeof(uint64_t));
    size_t missing = stack_cache_find(&parser->stacks);
    for (size_t i = 0; i < missing; i++) {
        uint64_t word = parser->words.items[i];
        frame_id frame = (frame_id)int_map_get(&parser->frame_by_word, word);
        if (!frame) {
            function_id function = make_function(parser, (uint32_t)(word >> 32), (uint32_t)word);
            frame = profile_frame(parser->profile, (struct frame){.function = function});
            TRY_ALLOC(frame && int_map_put(&parser->frame_by_word, word, frame));
        }
        parser->frames.items[i] = frame;
    }
    *stack = stack_cache_finish(&parser->stacks, parser->frames.items);
    return NULL;
}

static string_id thread_name(struct parser *parser, int32_t tid) {
    const struct thread_names *threads = &parser->report->threads;
    uint32_t number = thread_name_number(threads, tid, THREAD_ANY_TIME);
    if (number && !parser->thread_names[number])
        parser->thread_names[number] =
            profile_string(parser->profile, threads->names.items[number - 1]);
    return parser->thread_names[number];
}

static struct error *add_sample(struct parser *parser, const uint64_t *parts) {
    stack_id stack;
    TRY(build_stack(parser, &stack));
    int64_t time = (int64_t)parts[PART_TIME], pid = VALUE_NIL;
    int32_t tid = (int32_t)parts[PART_TID];
    uint64_t process_number = int_map_get(&parser->report->processes, (uint32_t)tid);
    string_id process = 0;
    if (process_number) {
        pid = (int32_t)(process_number - 1);
        process = thread_name(parser, (int32_t)pid);
    }
    int64_t row[] = {(int64_t)parts[PART_PERIOD], 1,   time,   tid,
                     thread_name(parser, tid),    pid, process};
    event_writer_add(&parser->writers[parts[PART_EVENT]], stack, row);
    parser->summary.first_time = MIN(parser->summary.first_time, time);
    parser->summary.has_callers |= parser->words.count > 1;
    return NULL;
}

static struct error *read_sample(struct parser *parser, struct cursor message, uint64_t offset) {
    uint64_t parts[PART_COUNT] = {0}, frame[FRAME_FIELDS];
    parser->words.count = 0;
    for (struct proto_field field; proto_next(&message, &field);)
        if (field.number == PART_FRAME) {
            message.overrun |= !proto_integers(field.bytes, frame, FRAME_FIELDS);
            TRY_ALLOC(
                vec_push(&parser->words, frame[FRAME_FILE] << 32 | (uint32_t)frame[FRAME_SYMBOL]));
        } else if (field.number < PART_COUNT) {
            parts[field.number] = field.value;
        }
    if (!message.overrun && parts[PART_EVENT] < parser->report->events.count &&
        parts[PART_TIME] <= INT64_MAX && parts[PART_PERIOD] <= INT64_MAX)
        return add_sample(parser, parts);
    tally_add(&parser->summary.damaged, offset);
    return NULL;
}

static struct error *read_part(void *shared, size_t index, struct profile *part) {
    struct report *report = shared;
    AUTO(parser_free)
    struct parser parser = {.report = report,
                            .profile = part,
                            .summary.first_time = INT64_MAX,
                            .writers = mem_zeroed(report->events.count, sizeof *parser.writers),
                            .thread_names =
                                mem_zeroed(report->threads.names.count + 1, sizeof(string_id)),
                            .stacks.table = &part->stacks};
    TRY_ALLOC(parser.writers && parser.thread_names);
    for (size_t i = 0; i < report->events.count; i++)
        parser.writers[i] = event_writer_begin(part, make_kind(part, report->events.items[i]));
    TRY(profile_check(part));
    size_t pieces = report->bounds.count - 1;
    uint64_t offset = report->bounds.items[pieces * index / report->part_count];
    uint64_t end = report->bounds.items[pieces * (index + 1) / report->part_count];
    AUTO(window_free) struct window window = window_over(report->reading->input, offset, end);
    for (struct proto_field entry; next_entry(&window, &entry); offset = window_offset(&window))
        if (entry.number == ENTRY_SAMPLE)
            TRY(read_sample(&parser, entry.bytes, offset));
    report->summaries[index] = parser.summary;
    return window_end(&window);
}

static struct error *read_samples(struct report *report, int64_t *first_time) {
    struct reading *reading = report->reading;
    report->part_count = workers_for(reading->context->jobs, report->bounds.count - 1, 2);
    progress_expect(reading->context, reading->input->size);
    TRY(read_in_parts(reading->context, reading->profile, report->part_count, read_part, report));
    bool has_callers = false;
    *first_time = INT64_MAX;
    for (size_t i = 0; i < report->part_count; i++) {
        tally_merge(&report->damaged, report->summaries[i].damaged);
        *first_time = MIN(*first_time, report->summaries[i].first_time);
        has_callers |= report->summaries[i].has_callers;
    }
    VEC_EACH (kind, &reading->profile->kinds)
        (*kind)->shape = has_callers ? STACKS_FULL : STACKS_CUT;
    tally_warn_skipped(reading->profile, report->damaged, "offset", "an entry is damaged");
    return NULL;
}

struct error *simpleperf_read_report(struct reading *reading) {
    struct text head = reading->input->head;
    if (head.size < HEADER_SIZE)
        return error_new("offset %zu: the file ends within its header", head.size);
    uint64_t version = load_le(head.data + HEADER_SIZE - 2, 2);
    if (version != VERSION)
        return error_new("offset %zu: the report has version %" PRIu64
                         ", and profsh reads version %d",
                         HEADER_SIZE - 2, version, VERSION);
    AUTO(report_free) struct report report = {.reading = reading};
    int64_t first_time;
    TRY(scan_entries(&report));
    if (!report.events.count)
        TRY(add_event_name(&report, TEXT(UNNAMED_EVENT)));
    TRY(read_samples(&report, &first_time));
    if (report.traces_off_cpu)
        TRY(simpleperf_add_off_cpu(reading->profile, &report.switches_in));
    return profile_count_time_from(reading->profile, first_time);
}
