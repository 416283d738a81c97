#include "xml.h"
#include "profsh/decimal.h"

#define NS_DIGITS 9
#define TIME_LIMIT ((int64_t)1 << 61) /* so that sums of a few times cannot overflow */

static struct text take_name(struct text *rest) {
    size_t size = 0;
    for (char c; size < rest->size; size++) {
        c = rest->data[size];
        if (c != '_' && (c < '0' || c > '9') && ((c | 0x20) < 'a' || (c | 0x20) > 'z'))
            break;
    }
    *rest = text_after(*rest, size);
    return (struct text){rest->data - size, size};
}

static void skip_spaces(struct text *rest) {
    while (text_starts(*rest, TEXT(" ")))
        *rest = text_after(*rest, 1);
}

static bool ends_tag(struct text rest) {
    return text_starts(rest, TEXT("/>")) || text_starts(rest, TEXT(">"));
}

/* A value may contain a quote, so the closing quote is recognised by what follows it. */
static bool follows_value(struct text rest) {
    skip_spaces(&rest);
    return !rest.size || ends_tag(rest) ||
           (take_name(&rest).size && text_starts(rest, TEXT("=\"")));
}

static bool take_attribute(struct text *rest, struct text *name, struct text *value) {
    skip_spaces(rest);
    *name = take_name(rest);
    if (!text_starts(*rest, TEXT("=\"")))
        return false;
    *rest = text_after(*rest, 2);
    const char *start = rest->data;
    struct text part;
    do
        part = text_split(rest, '"');
    while (!follows_value(*rest));
    *value = text_between(start, part.data + part.size);
    return true;
}

bool xml_next(struct text *rest, struct xml_element *element) {
    while (text_split(rest, '<'), rest->size) {
        struct text name, value;
        element->name = take_name(rest);
        const char *start = rest->data;
        while (take_attribute(rest, &name, &value))
            continue;
        if (!element->name.size || !ends_tag(*rest))
            continue;
        element->attributes = text_between(start, rest->data);
        bool is_empty = rest->data[0] == '/';
        struct text after = *rest = text_after(*rest, 1 + is_empty);
        element->content = is_empty ? TEXT("") : text_trim(text_split(&after, '<'));
        return true;
    }
    return false;
}

struct text xml_value(const struct xml_element *element, const char *name) {
    struct text rest = element->attributes, found, value, wanted = text_of(name);
    while (take_attribute(&rest, &found, &value))
        if (text_equal(found, wanted))
            return value;
    return TEXT("");
}

bool xml_has(const struct xml_element *element, const char *name, const char *value) {
    return text_equal(xml_value(element, name), text_of(value));
}

uint64_t xml_number(const struct xml_element *element, const char *name) {
    struct text text = xml_value(element, name);
    uint64_t number = 0;
    text = text_after(text, text_starts(text, TEXT("+")));
    text_to_u64(text, text_starts(text, TEXT("0x")) ? 16 : 10, &number);
    return number;
}

int64_t xml_time(const struct xml_element *element, const char *name) {
    int64_t time = 0;
    decimal_to_scaled(xml_value(element, name), DECIMAL_SIGN, NS_DIGITS, &time);
    return MAX(MIN(time, TIME_LIMIT), -TIME_LIMIT);
}
