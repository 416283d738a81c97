/* The reader of thread dumps: detection, the pass over the lines, and the messages. */
#include "thread_dump.h"

#include "profsh/finishing.h"

#include <inttypes.h>

/* A line that begins a dump is only a marker, which any text might quote. It is sure evidence once
 * a thread follows it. */
struct evidence {
    enum match match;
    uint64_t line;
    uint64_t thread_line, goroutine_line, groups_line, list_start; /* the latest of each, or 0 */
    bool has_jstack_start;
};

static bool is_lines_after(const struct evidence *evidence, uint64_t earlier, uint64_t distance) {
    return earlier && evidence->line == earlier + distance;
}

static bool confirms_dump(const struct evidence *evidence, struct text line) {
    if (is_lines_after(evidence, evidence->thread_line, 1) &&
        text_starts(text_trim(line), TEXT("java.lang.Thread.State: ")))
        return true;
    if (is_lines_after(evidence, evidence->goroutine_line, 2) && go_is_place_line(line))
        return true;
    if (is_lines_after(evidence, evidence->groups_line, 1) && text_find(line, TEXT(" @ 0x")))
        return true;
    if (evidence->line == evidence->list_start && java_is_listed_thread(line))
        return true;
    return evidence->has_jstack_start && java_is_thread_line(line);
}

static void weigh_line(struct evidence *evidence, struct text line) {
    evidence->line++;
    if (confirms_dump(evidence, line)) {
        evidence->match = MATCH_SHAPE;
        return;
    }
    if (text_starts(line, TEXT(JSTACK_START)))
        evidence->has_jstack_start = true;
    else if (go_is_goroutine_line(line))
        evidence->goroutine_line = evidence->line;
    else if (go_is_groups_start(line))
        evidence->groups_line = evidence->line;
    else if (java_is_thread_line(line))
        evidence->thread_line = evidence->line;
    else if (java_is_list_time(line))
        evidence->list_start = evidence->line + LIST_TIME_DISTANCE;
    if (evidence->has_jstack_start || evidence->goroutine_line || evidence->groups_line)
        evidence->match = MATCH_MARKER;
}

/* Editors and terminals add or remove space at the ends of lines. */
static struct text without_trailing_space(struct text line) {
    while (line.size && (uint8_t)line.data[line.size - 1] <= ' ')
        line.size--;
    return line;
}

static enum match detect(const struct input *input) {
    struct evidence evidence = {0};
    struct text rest = input->head;
    while (rest.size && evidence.match < MATCH_SHAPE)
        weigh_line(&evidence, without_trailing_space(text_split(&rest, '\n')));
    /* A rotated log may hold NULs, but so does a binary file that only quotes a dump. */
    size_t examined = input->head.size - rest.size;
    if (!examined || !memchr(input->head.data, '\0', examined))
        return evidence.match;
    return evidence.match == MATCH_SHAPE ? MATCH_WEAK : MATCH_NONE;
}

static bool search(struct window *window) {
    struct evidence evidence = {0};
    for (struct text line; evidence.match < MATCH_SHAPE && window_line(window, &line);)
        weigh_line(&evidence, without_trailing_space(line));
    return evidence.match == MATCH_SHAPE;
}

static void report(const struct dump_reader *reader) {
    struct profile *profile = reader->profile;
    tally_warn(profile, reader->cut_dumps, "line",
               "the dump that begins here is cut short; its whole threads were read");
    tally_warn(profile, reader->headless_dumps, "line",
               "the start of this dump is missing, and so may some of its threads be");
    tally_warn_skipped(profile, reader->damaged_lines, "line", "a line of a stack is damaged");
    if (reader->deadlocked_sections && reader->sections == 1)
        profile_note(profile, "it has deadlocked threads; `profsh locks` shows them");
    else if (reader->deadlocked_sections)
        profile_note(profile,
                     "%" PRIu32 " of its %" PRIu32
                     " dumps have deadlocked threads; `profsh locks` shows them",
                     reader->deadlocked_sections, reader->sections);
}

static void finish_kinds(struct dump_reader *reader) {
    struct profile *profile = reader->profile;
    struct kind *threads = reader->writers[KIND_THREADS].kind,
                *clock = reader->writers[KIND_CLOCK].kind;
    for (size_t i = 0; i < KIND_COUNT; i++)
        event_writer_end(&reader->writers[i]);
    threads->snapshot = true;
    threads->shape = clock->shape = reader->has_elided_frames ? STACKS_CUT : STACKS_FULL;
    if (reader->sections > 1) { /* the first kind is the default */
        profile->kinds.items[0] = clock;
        profile->kinds.items[1] = threads;
    }
    profile->sources.items[0].section_count = reader->sections;
    profile_drop_unused_fields(profile);
    /* A query for deadlocks must also work on a dump that has none. */
    static const struct column_spec lock_fields[] = {LOCK_FIELDS};
    for (size_t i = 0; reader->has_java && i < KIND_COUNT; i++)
        profile_kind(profile, profile->kinds.items[i]->name, lock_fields, COUNT_OF(lock_fields));
}

static struct error *read_thread_dump(struct reading *reading) {
    AUTO(dump_reader_free) struct dump_reader reader = {0};
    AUTO(window_free) struct window window = window_over(reading->input, 0, reading->input->size);
    dump_reader_begin(&reader, reading->profile);
    TRY(profile_check(reading->profile));
    for (struct text line; window_line(&window, &line);) {
        reader.line++;
        line = without_trailing_space(line);
        TRY(java_read_line(&reader, line));
        TRY(go_read_line(&reader, line));
    }
    TRY(window_end(&window));
    TRY(dump_start_next(&reader, STYLE_NONE));
    TRY(profile_check(reading->profile));
    if (!reader.sections && reader.cut_dumps.count)
        return error_new("line %" PRIu64
                         ": the thread dump is cut short before the end of its first thread",
                         reader.cut_dumps.first);
    if (!reader.sections)
        return error_new("line 1: it holds no thread dump of Java or Go");
    finish_kinds(&reader);
    report(&reader);
    return NULL;
}

const struct reader thread_dump_reader = {
    .name = "thread-dump", .detect_shape = detect, .search = search, .read = read_thread_dump};
