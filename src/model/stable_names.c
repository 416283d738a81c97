/* Names without the parts that differ between builds or runs of one program. */
#include "profsh/names.h"

#include <ctype.h>

static struct text skip_while(struct text text, int (*is_skipped)(int)) {
    while (text.size && is_skipped((unsigned char)text.data[0]))
        text = text_after(text, 1);
    return text;
}

/* The length of a mark at the start of the text after which the JVM puts a serial number. */
static size_t numbered_class_mark(struct text rest) {
    static const char *const marks[] = {"$$Lambda", "$Proxy", "GeneratedMethodAccessor",
                                        "GeneratedConstructorAccessor"};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (text_starts(rest, text_of(marks[i])))
            return strlen(marks[i]);
    return 0;
}

static void add_stable_class(struct buffer *out, struct text rest) {
    while (rest.size) {
        size_t mark = numbered_class_mark(rest);
        bool is_separator = rest.data[0] == '.' || rest.data[0] == '/' || rest.data[0] == '+';
        if (mark) {
            buffer_add(out, (struct text){rest.data, mark});
            rest = text_after(rest, mark);
            rest = skip_while(text_after(rest, text_starts(rest, TEXT("$"))), isdigit);
        } else if (is_separator && name_is_hidden_class_id(text_after(rest, 1))) {
            rest = skip_while(text_after(rest, 1), isalnum);
        } else {
            name_add_dotted(out, (struct text){rest.data, 1});
            rest = text_after(rest, 1);
        }
    }
}

static struct text without_clone_suffixes(struct text name) {
    const char *clone = text_find(name, TEXT(" [clone "));
    if (clone)
        return text_between(name.data, clone);
    /* Rust's demangled names have theirs in brackets. */
    clone = text_find(name, TEXT(" (."));
    if (clone && name_clone_suffix(text_between(clone + 2, name.data + name.size - 1)))
        return text_between(name.data, clone);
    for (size_t i = 1; i < name.size; i++)
        if (name.data[i] == '.' && name_clone_suffix(text_after(name, i)))
            return (struct text){name.data, i};
    return name;
}

void name_add_stable(struct buffer *out, const struct profile *profile,
                     const struct function *function) {
    struct text name = profile_text(profile, function->name);
    struct name_parts parts = name_parse(name);
    if (parts.style == NAME_JVM || parts.style == NAME_DOTTED) {
        add_stable_class(out, parts.scope);
        buffer_add_byte(out, '.');
        name = text_between(parts.method.data, name.data + name.size);
    }
    struct text bare = name_without_rust_hash(without_clone_suffixes(name));
    buffer_add(out, function->signature || !bare.size ? name : bare);
}
