/* Go's dumps. A panic, SIGQUIT and debug=2 write each goroutine as
 *
 *     goroutine 19 [chan receive, 5 minutes]:
 *     main.(*cell).fill(0xc000012345, {0x4e9f60?, 0x3})
 *         ./hive.go:14 +0x1b
 *     created by main.main in goroutine 1
 *
 * and debug=1 writes "7 @ ADDRESSES" for 7 equal stacks, and then a "#" line for each frame. */
#include "thread_dump.h"

#define GROUPS_START "goroutine profile: total "
#define MINUTE ((int64_t)60 * 1000 * 1000 * 1000)

struct place {
    struct text file;
    uint32_t line;
};

/* Parses "FILE:LINE", which may be followed by " +0x1b" or " fp=0x...". */
static bool parse_place(struct text text, struct place *place) {
    const char *colon = memrchr(text.data, ':', text.size);
    if (!colon)
        return false;
    struct text rest = text_between(colon + 1, text.data + text.size);
    uint64_t line;
    if (!text_to_u64(text_split(&rest, ' '), 10, &line) || line > INT32_MAX)
        return false;
    *place = (struct place){text_trim(text_between(text.data, colon)), (uint32_t)line};
    return !rest.size || text_find(rest, TEXT("0x"));
}

static bool is_indented(struct text line) {
    return text_starts(line, TEXT("\t")) || text_starts(line, TEXT(" "));
}

bool go_is_place_line(struct text line) {
    return is_indented(line) && parse_place(line, &(struct place){0});
}

/* `state` is the text between the brackets. */
static bool parse_goroutine_line(struct text line, uint64_t *number, struct text *state) {
    if (!text_skip(&line, TEXT("goroutine ")) || !text_ends(line, TEXT(":")) ||
        !text_to_u64(text_split(&line, ' '), 10, number) || *number > INT64_MAX)
        return false;
    const char *open = memchr(line.data, '[', line.size),
               *close = memrchr(line.data, ']', line.size);
    if (!open || !close || close < open)
        return false;
    *state = text_between(open + 1, close);
    return true;
}

bool go_is_goroutine_line(struct text line) {
    return parse_goroutine_line(line, &(uint64_t){0}, &(struct text){0});
}

bool go_is_groups_start(struct text line) {
    return text_skip(&line, TEXT(GROUPS_START)) && text_to_u64(line, 10, &(uint64_t){0});
}

static struct error *add_frame(struct dump_reader *reader, struct text name, struct place place,
                               bool is_inlined) {
    struct profile *profile = reader->profile;
    if (text_equal(name, TEXT("panic"))) /* a traceback renames it, and a profile does not */
        name = TEXT("runtime.gopanic");
    struct function function = {.name = profile_string(profile, name),
                                .file = profile_string(profile, place.file)};
    struct frame frame = {.file = function.file, .line = place.line, .inlined = is_inlined};
    frame.function =
        name.size ? profile_function(profile, function) : profile_unknown_function(profile, 0);
    TRY_ALLOC(vec_push(&reader->frames, profile_frame(profile, frame)));
    return NULL;
}

/* Takes the next quoted string, undoing the escapes of quotes and backslashes. */
static bool take_quoted(struct text *rest, struct buffer *out) {
    out->size = 0;
    text_split(rest, '"');
    for (size_t i = 0; i < rest->size; i++) {
        if (rest->data[i] == '"') {
            *rest = text_after(*rest, i + 1);
            return true;
        }
        struct text ahead = text_after(*rest, i);
        if (text_starts(ahead, TEXT("\\\"")) || text_starts(ahead, TEXT("\\\\")))
            i++;
        buffer_add_byte(out, rest->data[i]);
    }
    return false;
}

/* Reads {"name":"value", ...}. */
static struct error *read_labels(struct dump_reader *reader, struct text text) {
    AUTO(buffer_free) struct buffer name = {0};
    AUTO(buffer_free) struct buffer value = {0};
    while (take_quoted(&text, &name) && take_quoted(&text, &value)) {
        TRY_ALLOC(!name.failed && !value.failed);
        TRY(dump_add_label(reader, buffer_text(&name), buffer_text(&value)));
    }
    return NULL;
}

/* ---- Single goroutines ---- */

static bool is_running(const struct dump_reader *reader, const struct dumped_thread *goroutine) {
    return text_equal(profile_text(reader->profile, goroutine->status), TEXT("running"));
}

/* Begins a dump because a goroutine came again. The goroutine that writes a dump comes first in it,
 * and is often a new one, such as an HTTP handler. It was then taken for the last of the old dump.
 */
static struct error *begin_repeated_dump(struct dump_reader *reader) {
    dump_end_stack(reader);
    struct dumped_thread last = vec_last(&reader->threads);
    if (reader->threads.count == 1 || !is_running(reader, &last) || !last.stack || last.label_count)
        return dump_start_next(reader, STYLE_GOROUTINES);
    reader->threads.count--;
    TRY(dump_start_next(reader, STYLE_GOROUTINES));
    TRY_ALLOC(vec_push(&reader->threads, last) &&
              int_map_put(&reader->go.numbers, (uint64_t)last.tid, true));
    return NULL;
}

static int64_t time_waited(struct text remarks) {
    while (remarks.size) {
        struct text remark = text_split(&remarks, ',');
        uint64_t minutes;
        if (text_to_u64(text_word(&remark), 10, &minutes) && minutes <= INT64_MAX / MINUTE &&
            text_equal(text_word(&remark), TEXT("minutes")))
            return (int64_t)minutes * MINUTE;
    }
    return VALUE_NIL;
}

/* Nothing marks the start of a dump. It shows in a number that comes again, or in a running
 * goroutine after other text, as in a log of several panics. */
static struct error *add_goroutine(struct dump_reader *reader, uint64_t number, struct text state) {
    struct go_state *go = &reader->go;
    const char *labels = text_find(state, TEXT(" labels:{"));
    struct text remarks = labels ? text_between(state.data, labels) : state;
    struct text status = text_split(&remarks, ',');
    if (reader->style != STYLE_GOROUTINES ||
        (go->follows_other_text && text_equal(status, TEXT("running"))))
        TRY(dump_start_next(reader, STYLE_GOROUTINES));
    else if (int_map_get(&go->numbers, number))
        TRY(begin_repeated_dump(reader));
    TRY(dump_add_thread(reader));
    TRY_ALLOC(int_map_put(&go->numbers, number, true));
    go->follows_other_text = false;
    go->call.size = 0;
    struct dumped_thread *goroutine = &vec_last(&reader->threads);
    goroutine->tid = (int64_t)number;
    goroutine->status = profile_string(reader->profile, status);
    goroutine->waited = time_waited(remarks);
    return labels ? read_labels(reader, text_between(labels, state.data + state.size)) : NULL;
}

/* A function becomes a frame only once its place follows, which keeps a log's own lines out. */
static struct error *read_goroutine_line(struct dump_reader *reader, struct text line) {
    struct go_state *go = &reader->go;
    struct text call = buffer_text(&go->call);
    struct place place;
    const char *open = text_ends(line, TEXT(")")) ? memrchr(line.data, '(', line.size) : NULL;
    if (!line.size) {
        dump_end_stack(reader);
    } else if (is_indented(line) && parse_place(line, &place)) {
        go->call.size = 0;
        if (call.size)
            return add_frame(reader, call, place, go->is_inlined);
        tally_add(&reader->damaged_lines, reader->line);
    } else if (text_skip(&line, TEXT("created by "))) {
        vec_last(&reader->threads).creator = profile_string(reader->profile, text_word(&line));
        dump_end_stack(reader);
    } else if (text_starts(line, TEXT("...")) && text_ends(line, TEXT(" frames elided..."))) {
        reader->has_elided_frames = true;
        return add_frame(reader, TEXT("<Truncated-stack>"), (struct place){TEXT(""), 0}, false);
    } else if (open && open != line.data && open[-1] != ' ') {
        go->call.size = 0;
        buffer_add(&go->call, text_between(line.data, open));
        go->is_inlined = text_ends(line, TEXT("(...)"));
        TRY_ALLOC(!go->call.failed);
    } else if (!is_indented(line)) {
        go->follows_other_text = true;
    }
    return NULL;
}

/* ---- Groups of goroutines ---- */

/* The text is "ADDRESS NAME+0x1b FILE:LINE", or only an address. */
static struct error *read_group_frame(struct dump_reader *reader, struct text text) {
    text_word(&text);
    text = text_trim(text);
    struct place place = {TEXT(""), 0};
    if (!text.size)
        return add_frame(reader, text, place, false);
    const char *plus = text_find(text, TEXT("+0x"));
    struct text rest = plus ? text_between(plus, text.data + text.size) : TEXT("");
    text_word(&rest);
    if (plus && parse_place(rest, &place))
        return add_frame(reader, text_between(text.data, plus), place, false);
    tally_add(&reader->damaged_lines, reader->line);
    return NULL;
}

static struct error *read_group_line(struct dump_reader *reader, struct text line) {
    struct go_state *go = &reader->go;
    struct text rest = line;
    uint64_t count;
    if (!line.size) {
        dump_end_stack(reader);
    } else if (reader->is_in_stack && text_skip(&line, TEXT("# labels: "))) {
        return read_labels(reader, line);
    } else if (reader->is_in_stack && text_skip(&line, TEXT("#")) &&
               text_starts(text_trim(line), TEXT("0x"))) {
        return read_group_frame(reader, line);
    } else if (text_to_u64(text_word(&rest), 10, &count) &&
               text_equal(text_word(&rest), TEXT("@")) && go->total < go->stated_total &&
               count <= UINT32_MAX) {
        TRY(dump_add_thread(reader));
        vec_last(&reader->threads).count = (int64_t)count;
        go->total += count;
    }
    return NULL;
}

struct error *go_read_line(struct dump_reader *reader, struct text line) {
    uint64_t number;
    struct text state;
    if (parse_goroutine_line(line, &number, &state))
        return add_goroutine(reader, number, state);
    if (go_is_groups_start(line)) {
        TRY(dump_start_next(reader, STYLE_GO_GROUPS));
        text_to_u64(text_after(line, strlen(GROUPS_START)), 10, &reader->go.stated_total);
        return NULL;
    }
    if (reader->style == STYLE_GO_GROUPS)
        return read_group_line(reader, line);
    if (reader->style == STYLE_GOROUTINES && reader->is_in_stack)
        return read_goroutine_line(reader, line);
    if (line.size && !is_indented(line))
        reader->go.follows_other_text = true;
    return NULL;
}

void go_end_dump(struct dump_reader *reader) {
    struct go_state *go = &reader->go;
    if (go->total < go->stated_total)
        tally_add(&reader->cut_dumps, reader->first_line);
    go->total = go->stated_total = 0;
    int_map_free(&go->numbers);
}
