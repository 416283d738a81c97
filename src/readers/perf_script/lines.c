/* Takes single lines of `perf script` apart. */
#include "lines.h"

#include "../perf/kinds.h"
#include "profsh/decimal.h"

/* perf pads periods and addresses on the left to these widths. It pads ids less. */
#define PERIOD_WIDTH 10
#define ADDRESS_WIDTH 16
#define SHORTEST_ADDRESS 3
#define SHORTEST_TIME (sizeof "0.000000:" - 1)
#define LONGEST_THREAD_NAME 15

static struct text take_last_word(struct text *rest) {
    while (rest->size && is_space_or_tab(text_end(*rest)[-1]))
        rest->size--;
    const char *end = text_end(*rest);
    while (rest->size && !is_space_or_tab(text_end(*rest)[-1]))
        rest->size--;
    return text_between(text_end(*rest), end);
}

/* The size of a word of the line together with the spaces before it. */
static size_t padded_width(struct text line, struct text word) {
    const char *start = word.data;
    while (start > line.data && start[-1] == ' ')
        start--;
    return (size_t)(text_end(word) - start);
}

/* A task that has exited has the id -1. */
static bool parse_number(struct text word, int64_t *number) {
    uint64_t value;
    if (text_equal(word, TEXT("-1")))
        *number = -1;
    else if (text_to_u64(word, 10, &value) && value <= INT64_MAX)
        *number = (int64_t)value;
    else
        return false;
    return true;
}

/* A time that is too large becomes INT64_MAX, which is AFTER_THE_END. */
static bool parse_time(struct text word, int64_t *time) {
    return text_ends(word, TEXT(":")) &&
           decimal_to_scaled((struct text){word.data, word.size - 1},
                             DECIMAL_COMMA | DECIMAL_NEEDS_FRACTION, NS_DIGITS, time);
}

static bool parse_core(struct text word, int64_t *core) {
    return word.size > 2 && word.data[0] == '[' && text_end(word)[-1] == ']' &&
           parse_number((struct text){word.data + 1, word.size - 2}, core);
}

static bool parse_ids(struct text word, struct heading *heading) {
    if (!memchr(word.data, '/', word.size))
        return parse_number(word, &heading->tid);
    int64_t pid;
    if (!parse_number(text_split(&word, '/'), &pid) || !parse_number(word, &heading->tid))
        return false;
    heading->pid = pid;
    return true;
}

static bool is_id_or_core(struct text word) {
    struct heading unused;
    return parse_ids(word, &unused) || parse_core(word, &unused.core);
}

/* -F +misc prints the processor's mode as letters. */
static bool is_mode(struct text word) {
    return (word.size == 1 && word.data[0] && strchr("KUG", word.data[0])) ||
           text_equal(word, TEXT("KUH")) || text_equal(word, TEXT("KGg"));
}

/* -F +tod prints "2024-01-31 23:59:59.999999" before the time. */
static struct text without_date(struct text left) {
    struct text rest = left, clock = take_last_word(&rest);
    if (clock.size < 8 || clock.data[2] != ':' || clock.data[5] != ':')
        return left;
    struct text date = take_last_word(&rest);
    return date.size == 10 && date.data[4] == '-' && date.data[7] == '-' ? rest : left;
}

static void parse_thread(struct text left, struct heading *heading) {
    left = without_date(left);
    struct text rest = left, word = take_last_word(&rest), before = rest;
    if (is_mode(word) && is_id_or_core(take_last_word(&before))) {
        left = rest;
        word = take_last_word(&rest);
    }
    if (parse_core(word, &heading->core)) {
        left = rest;
        word = take_last_word(&rest);
    }
    heading->thread = text_trim(parse_ids(word, heading) ? rest : left);
}

/* With no time between them, a period differs from an id only by its width or its place. */
static void parse_thread_and_period(struct text left, struct heading *heading) {
    struct text rest = left, word = take_last_word(&rest), before = rest;
    struct text previous = take_last_word(&before);
    int64_t number;
    bool ends_ids = is_id_or_core(previous) && !parse_number(previous, &number);
    bool is_period = (ends_ids || padded_width(left, word) >= PERIOD_WIDTH) &&
                     parse_number(word, &heading->period);
    parse_thread(is_period ? rest : left, heading);
}

static bool is_address(struct text line, struct text word) {
    uint64_t address;
    return padded_width(line, word) >= ADDRESS_WIDTH && text_to_u64(word, 16, &address);
}

static bool is_page_size(struct text word) {
    uint64_t number;
    return text_equal(word, TEXT("N/A")) ||
           (word.size > 1 && text_end(word)[-1] && strchr("BKMG", text_end(word)[-1]) &&
            text_to_u64((struct text){word.data, word.size - 1}, 10, &number));
}

static bool opens_late_fields(struct text word) {
    return text_equal(word, TEXT("ABI:1")) || text_equal(word, TEXT("ABI:2")) ||
           text_equal(word, TEXT("ilen:")) || text_equal(word, TEXT("insn:")) ||
           text_equal(word, TEXT("IPC:")) ||
           (text_starts(word, TEXT("0x")) && text_find(word, TEXT("/0x")));
}

struct text without_late_fields(struct text line) {
    if (LIKELY(text_ends(line, TEXT(")"))))
        return line;
    for (struct text rest = line, word; (word = text_word(&rest)).size;)
        if (opens_late_fields(word))
            return text_between(line.data, word.data);
    struct text rest = line, word = take_last_word(&rest);
    for (; is_page_size(word); word = take_last_word(&rest))
        line = rest;
    return is_address(line, word) ? rest : line; /* the physical one */
}

/* Returns the text from the last address of full width onwards, or empty text. It takes the last
 * because -F +addr puts another address before the frame's. */
static struct text from_last_address(struct text text) {
    struct text found = {text_end(text), 0};
    for (struct text rest = text, word; (word = text_word(&rest)).size;)
        if (is_address(text, word))
            found = text_between(word.data, text_end(text));
    return found;
}

static struct text find_frame(struct text text) {
    struct text early = without_late_fields(text), found = from_last_address(early);
    /* Without -F sym, the frame looks like a physical address. */
    return found.size || early.size == text.size ? found : from_last_address(text);
}

static void parse_after_event(struct text rest, struct heading *heading) {
    struct frame_line frame;
    if (parse_frame_line(rest, &frame)) {
        heading->frame = find_frame(rest);
        if (!heading->frame.size && frame.module.size)
            heading->frame = rest;
    } else if (text_ends(rest, TEXT(")"))) { /* a tracepoint's text or a cgroup comes first */
        struct text found = find_frame(rest);
        if (parse_frame_line(found, &frame) && frame.symbol.size && frame.module.size)
            heading->frame = found;
    }
}

static bool parse_event(struct text word, struct heading *heading) {
    if (word.size < 2 || !text_ends(word, TEXT(":")))
        return false;
    heading->event = (struct text){word.data, word.size - 1};
    return true;
}

static void parse_after_time(struct text rest, struct heading *heading) {
    struct text after = heading->rest = rest, word = text_word(&after);
    if (padded_width(rest, word) < ADDRESS_WIDTH && parse_number(word, &heading->period)) {
        rest = after;
        word = text_word(&after);
    } else if (text_ends(text_word(&(struct text){after.data, after.size}), TEXT(":")) &&
               parse_number(word, &heading->period)) {
        word = text_word(&after); /* so large that it looked like an address */
    }
    parse_after_event(parse_event(word, heading) ? after : rest, heading);
}

/* A thread's name may hold what looks like a time. Then the true one comes after its ids. */
static struct text skip_time_in_name(struct text line, struct text time) {
    if (text_end(time) - text_trim(line).data > LONGEST_THREAD_NAME)
        return time;
    for (struct text rest = text_between(text_end(time), text_end(line)), word;
         (word = text_word(&rest)).size;) {
        struct heading later = {.tid = VALUE_NIL, .core = VALUE_NIL};
        if (!parse_time(word, &later.time))
            continue;
        parse_thread(text_between(line.data, word.data), &later);
        if (later.thread.size > LONGEST_THREAD_NAME)
            break;
        time = word;
    }
    return time;
}

/* Returns the word that is the time, or empty text. */
static struct text parse_timed(struct text line, struct heading *heading) {
    for (struct text rest = line, word; (word = text_word(&rest)).size;)
        if (parse_time(word, &heading->time)) {
            struct text time = skip_time_in_name(line, word);
            if (time.data != word.data)
                parse_time(time, &heading->time);
            parse_thread(text_between(line.data, time.data), heading);
            parse_after_time(text_between(text_end(time), text_end(line)), heading);
            return time;
        }
    return TEXT("");
}

/* A program's message may contain a time too. So a heading must also have a frame, or two of these:
 * a number before the event, an event, and a time as precise as perf's. */
static bool is_timed_heading(const struct heading *heading, struct text time) {
    bool has_number =
        heading->tid != VALUE_NIL || heading->core != VALUE_NIL || heading->period != VALUE_NIL;
    bool has_event = heading->event.size, is_precise = time.size >= SHORTEST_TIME;
    return heading->frame.size || has_number + has_event + is_precise >= 2;
}

/* A table of numbers may be as wide as an address, but has wider gaps between its columns. */
static bool has_gap_after_address(struct text frame) {
    text_word(&frame);
    return text_starts(frame, TEXT("  ")) && text_trim(without_late_fields(frame)).size;
}

bool parse_heading(struct text line, struct heading *heading) {
    *heading = (struct heading){TEXT(""),  TEXT(""),  TEXT(""),  TEXT(""), VALUE_NIL,
                                VALUE_NIL, VALUE_NIL, VALUE_NIL, VALUE_NIL};
    struct text time = parse_timed(line, heading);
    if (time.size)
        return is_timed_heading(heading, time);
    heading->frame = find_frame(line);
    struct text left = text_between(line.data, heading->frame.data), previous = TEXT("");
    for (struct text rest = left, word; (word = text_word(&rest)).size; previous = word) {
        bool follows_number = is_id_or_core(previous);
        if ((follows_number || !text_trim(rest).size) && parse_event(word, heading)) {
            parse_thread_and_period(text_between(line.data, word.data), heading);
            parse_after_event(text_between(text_end(word), text_end(line)), heading);
            /* Messages such as "Warning: 2 lost: ..." have that shape too. */
            return heading->frame.size ||
                   (follows_number &&
                    (!text_trim(rest).size || memchr(word.data, ':', word.size - 1)));
        }
    }
    parse_thread_and_period(left, heading);
    if (has_gap_after_address(heading->frame))
        heading->frame.size = 0;
    return heading->frame.size;
}

/* The last balanced parentheses, if a space precedes them: a parameter list follows its name. */
static struct text take_module(struct text *rest) {
    size_t depth = 0;
    for (size_t at = text_ends(*rest, TEXT(")")) ? rest->size : 0; at--;) {
        depth += (rest->data[at] == ')') - (rest->data[at] == '(');
        if (depth)
            continue;
        if (at && rest->data[at - 1] != ' ')
            break;
        struct text module = text_between(rest->data + at + 1, text_end(*rest) - 1);
        *rest = text_trim((struct text){rest->data, at});
        return module;
    }
    return TEXT("");
}

static struct text without_offset(struct text name) {
    const char *plus = memrchr(name.data, '+', name.size);
    struct text digits = plus ? text_between(plus + 1, text_end(name)) : TEXT("");
    uint64_t offset;
    bool is_offset = text_starts(digits, TEXT("0x")) && text_to_u64(digits, 16, &offset);
    return is_offset ? text_between(name.data, plus) : name;
}

static bool take_inlined_mark(struct text *text) {
    struct text mark = TEXT("(inlined)");
    if (!text_ends(*text, mark))
        return false;
    *text = text_trim((struct text){text->data, text->size - mark.size});
    return true;
}

bool parse_frame_line(struct text line, struct frame_line *frame) {
    if (!text_to_u64(text_word(&line), 16, &frame->address))
        return false;
    line = text_trim(line);
    frame->is_inlined = take_inlined_mark(&line);
    frame->module = without_offset(take_module(&line)); /* -F +dsoff gives it one */
    frame->symbol = without_offset(line);
    return true;
}

/* As in a list of symbols: "ffffffff81000000 T _text". */
static bool begins_with_symbol_type(struct text symbol) {
    return symbol.size > 2 && symbol.data[1] == ' ';
}

/* As in a table of sizes: "MemTotal:       16318412 kB". */
static bool is_size_unit(struct text symbol) {
    enum unit unit = UNIT_NUMBER;
    return unit_factor(symbol, &unit) && unit == UNIT_BYTES;
}

bool is_unmistakable_frame(struct text line, struct text text) {
    struct frame_line frame;
    struct text rest = text, address = text_word(&rest);
    if (!parse_frame_line(without_late_fields(text), &frame) || has_gap_after_address(text) ||
        (address.size > 1 && address.data[0] == '0'))
        return false;
    if (text_starts(frame.module, TEXT("/")) || text_starts(frame.module, TEXT("[")))
        return true;
    return is_address(line, address) && address.size >= SHORTEST_ADDRESS && frame.symbol.size &&
           !begins_with_symbol_type(frame.symbol) && !is_size_unit(frame.symbol);
}

bool parse_source_line(struct text line, struct text *file, uint32_t *number, bool *is_inlined) {
    if (!text_starts(line, TEXT("  ")) || line.size < 3 || line.data[2] == ' ')
        return false;
    line = text_trim(without_late_fields(line));
    *is_inlined = take_inlined_mark(&line);
    const char *colon = memrchr(line.data, ':', line.size);
    uint64_t value = 0;
    bool has_line = colon && text_to_u64(text_between(colon + 1, text_end(line)), 10, &value);
    *file = text_between(line.data, has_line ? colon : line.data);
    *number = has_line && value <= INT32_MAX ? (uint32_t)value : 0;
    /* Without a line perf prints MODULE[ADDRESS] or SYMBOL+OFFSET. */
    return has_line || text_ends(line, TEXT("]")) || memchr(line.data, '+', line.size);
}
