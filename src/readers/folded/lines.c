/* Distinguishes stacks from other text that ends in a number. */
#include "folded.h"
#include "profsh/decimal.h"

static struct text without_trailing_space(struct text text) {
    while (text.size && is_space_or_tab(text.data[text.size - 1]))
        text.size--;
    return text;
}

bool folded_is_data(struct text line) {
    return without_trailing_space(line).size && line.data[0] != '#';
}

/* Small fractions are often printed as 1.5e-05. Returns the size of such an ending, or 0. */
static size_t exponent_size(struct text text) {
    enum { SIZE = sizeof "e-05" - 1 };
    struct text ending = text_after(text, text.size - MIN(text.size, SIZE));
    uint64_t exponent;
    if (ending.size < SIZE || ending.data[1] != '-' || (ending.data[0] | ' ') != 'e')
        return 0;
    return text_to_u64(text_after(ending, 2), 10, &exponent) && exponent ? SIZE : 0;
}

/* A comma may be a decimal mark, but 1,234 may also be more than a thousand. */
static bool has_doubtful_comma(struct text digits) {
    const char *comma = memchr(digits.data, ',', digits.size);
    if (!comma)
        return false;
    size_t decimals = (size_t)(digits.data + digits.size - comma) - 1;
    return decimals == 0 || decimals == 3;
}

bool folded_take_count(struct text *line, struct count *count) {
    struct text trimmed = without_trailing_space(*line);
    const char *end = trimmed.data + trimmed.size;
    const char *digits_end = end - exponent_size(trimmed), *start = digits_end;
    while (start > trimmed.data && (is_digit(start[-1]) || start[-1] == '.' || start[-1] == ','))
        start--;
    struct decimal number;
    if (start == trimmed.data || !is_space_or_tab(start[-1]) ||
        has_doubtful_comma(text_between(start, digits_end)) ||
        !decimal_parse(text_between(start, end), DECIMAL_COMMA | DECIMAL_EXPONENT, 0, &number))
        return false;
    *count = (struct count){MIN(number.whole, (uint64_t)INT64_MAX + 1),
                            (double)number.fraction / (double)DECIMAL_FRACTION_UNIT};
    *line = without_trailing_space(text_between(trimmed.data, start));
    return true;
}

/* In prose a space follows each semicolon. */
static bool has_several_frames(struct text text) {
    for (size_t i = 0; i + 1 < text.size; i++)
        if (text.data[i] == ';' && !is_space_or_tab(text.data[i + 1]))
            return true;
    return false;
}

static bool has_time_of_day(struct text text) {
    for (size_t i = 1; i + 4 < text.size; i++) {
        const char *at = text.data + i;
        if (at[0] == ':' && at[3] == ':' && is_digit(at[-1]) && is_digit(at[1]) &&
            is_digit(at[2]) && is_digit(at[4]))
            return true;
    }
    return false;
}

/* Spaces are usual within a name's brackets, and before them. */
static bool has_several_words(struct text name) {
    int depth = 0;
    for (size_t i = 0; i + 1 < name.size; i++) {
        depth += name.data[i] && strchr("([<{", name.data[i]);
        depth -= name.data[i] && strchr(")]>}", name.data[i]);
        if (depth <= 0 && is_space_or_tab(name.data[i]) && !strchr("([", name.data[i + 1]))
            return true;
    }
    return false;
}

static bool is_from_time_command(struct text name) {
    return text_equal(name, TEXT("real")) || text_equal(name, TEXT("user")) ||
           text_equal(name, TEXT("sys"));
}

enum line_form folded_line_form(struct text stack) {
    bool is_coloured_text = text_starts(stack, TEXT("\033")) && text_find(stack, TEXT(" "));
    if (is_coloured_text || text_starts(stack, TEXT("$ ")))
        return LINE_MESSAGE;
    if (LIKELY(has_several_frames(stack)))
        return LINE_STACK;
    struct text name = folded_function_name(text_trim(stack));
    if (text_ends(name, TEXT(":")) && !text_ends(name, TEXT("::")))
        return has_several_words(name) ? LINE_MESSAGE : LINE_WORDS;
    if (!has_several_words(name))
        return is_from_time_command(name) ? LINE_WORDS : LINE_NAME;
    if (text_find(name, TEXT(": ")) || text_find(name, TEXT("$ ")) || has_time_of_day(name))
        return LINE_MESSAGE;
    bool has_parameters = text_ends(name, TEXT(")")) && !text_find(name, TEXT(" ("));
    return has_parameters || text_find(name, TEXT("::")) ? LINE_NAME : LINE_WORDS;
}

static bool has_usual_name(const char *path) {
    struct text name = text_base_name(text_of(path));
    return text_find(name, TEXT("folded")) || text_find(name, TEXT("collapsed"));
}

/* Only stacks of several frames count as evidence, since any table of names and numbers looks like
 * stacks of one frame. */
enum match folded_detect(const struct input *input) {
    enum { ENOUGH_STACKS = 100, OTHERS_FOR_A_STACK = 4, LONGEST_BANNER = 50 };
    struct text rest = input->head;
    size_t stacks = 0, names = 0, others = 0;
    bool ends_in_stack = false;
    if (rest.size && memchr(rest.data, '\0', rest.size))
        return MATCH_NONE;
    while (rest.size && stacks < ENOUGH_STACKS + others) {
        struct text line = text_split(&rest, '\n');
        while (text_ends(line, TEXT("\r")))
            line.size--;
        if (!folded_is_data(line))
            continue;
        bool has_count = folded_take_count(&line, &(struct count){0});
        if (!rest.size && input->head.size == INPUT_HEAD_SIZE) { /* its count lies past the head */
            ends_in_stack = !others && has_several_frames(line);
            break;
        }
        enum line_form form = has_count ? folded_line_form(line) : LINE_MESSAGE;
        ends_in_stack = form == LINE_STACK;
        stacks += form == LINE_STACK;
        names += form == LINE_NAME;
        others += form > LINE_NAME;
    }
    if (stacks * OTHERS_FOR_A_STACK > others)
        return MATCH_SHAPE;
    if (ends_in_stack && others <= LONGEST_BANNER)
        return MATCH_WEAK;
    return stacks + names && has_usual_name(input->path) ? MATCH_WEAK : MATCH_NONE;
}
