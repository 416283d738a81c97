/* The text that names a frame in a raw profile. It is the first of these that fits:
 *
 *     0x7f41732a3f14
 *     name (in libxul.so)         perhaps followed by " + 12" or " (file:line)"
 *     name (URL:line:column)[7]   where the column and the number in brackets are optional
 *     URL:line:column[7]
 *     any other label
 *
 * Names hold spaces and URLs hold colons, so the text is taken apart from the right. */
#include "firefox.h"

bool parse_address(struct text text, uint64_t *address) {
    return text_starts(text, TEXT("0x")) && text_to_u64(text, 16, address);
}

static bool drop_suffix(struct text *text, struct text suffix) {
    if (!text_ends(*text, suffix))
        return false;
    text->size -= suffix.size;
    return true;
}

/* Removes `before`, digits and `after` from the end of the text, if it ends with all three. */
static bool drop_number(struct text *text, struct text before, struct text after, int64_t *number) {
    struct text rest = *text;
    if (!drop_suffix(&rest, after))
        return false;
    const char *end = rest.data + rest.size;
    while (rest.size && is_digit(rest.data[rest.size - 1]))
        rest.size--;
    uint64_t value;
    if (!text_to_u64(text_between(rest.data + rest.size, end), 10, &value) ||
        !drop_suffix(&rest, before))
        return false;
    *text = rest;
    *number = (int64_t)value;
    return true;
}

/* Splits at the last separator. Without one, returns false and changes nothing. */
static bool split_last(struct text text, struct text separator, struct text *before,
                       struct text *after) {
    for (struct text head = text; head.size; head.size--)
        if (text_ends(head, separator)) {
            *before = (struct text){head.data, head.size - separator.size};
            *after = text_after(text, head.size);
            return true;
        }
    return false;
}

static bool parse_native(struct text text, struct location *location) {
    struct text rest;
    int64_t offset;
    if (!split_last(text, TEXT(" (in "), &location->name, &rest))
        return false;
    if (!drop_number(&rest, TEXT(" + "), TEXT(""), &offset) &&
        drop_number(&rest, TEXT(":"), TEXT(")"), &location->line))
        return split_last(rest, TEXT(") ("), &location->module, &location->file);
    location->module = rest;
    return drop_suffix(&location->module, TEXT(")"));
}

static bool parse_script(struct text text, struct location *location) {
    int64_t source;
    drop_number(&text, TEXT("["), TEXT("]"), &source);
    bool has_name = drop_suffix(&text, TEXT(")"));
    if (!drop_number(&text, TEXT(":"), TEXT(""), &location->line))
        return false;
    drop_number(&text, TEXT(":"), TEXT(""), &location->line); /* the first was the column */
    location->file = text;
    location->is_script = !has_name;
    if (has_name && !split_last(text, TEXT(" ("), &location->name, &location->file))
        return false;
    struct text loader;
    split_last(location->file, TEXT(" -> "), &loader, &location->file);
    return location->file.size > 0;
}

struct location parse_location(struct text text) {
    struct location native = {0}, script = {0};
    if (parse_native(text, &native))
        return native;
    return parse_script(text, &script) ? script : (struct location){.name = text};
}
