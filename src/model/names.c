/* Takes function names apart as C++, Rust, Java and Go spell them. */
#include "profsh/names.h"

/* What compilers append to a copy of a function: `.cold`, `.part.0`. */
static bool is_clone_suffix(struct text word) {
    static const char *const suffixes[] = {"cold",     "part",       "isra", "constprop",
                                           "lto_priv", "localalias", "llvm", "abi0"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (text_equal(word, text_of(suffixes[i])))
            return true;
    return !word.size || (word.data[0] >= '0' && word.data[0] <= '9');
}

static bool only_qualifiers(struct text rest) {
    for (struct text word; (word = text_word(&rest)).size;) {
        if (text_equal(word, TEXT("[clone")))
            return true;
        if (!text_equal(word, TEXT("const")) && !text_equal(word, TEXT("volatile")) &&
            word.data[0] != '&')
            return false;
    }
    return true;
}

struct text name_without_parameters(struct text name) {
    const char *close = name.size ? memrchr(name.data, ')', name.size) : NULL;
    if (!close || !only_qualifiers(text_between(close + 1, name.data + name.size)))
        return name;
    size_t depth = 0;
    for (const char *at = close; at > name.data; at--) {
        depth += (*at == ')') - (*at == '(');
        if (depth)
            continue;
        struct text bare = text_between(name.data, at);
        /* Python's "run (app.py:3)" has a place there, not parameters. */
        bool is_parameters = at[-1] != ' ' && !text_ends(bare, TEXT("::operator"));
        return is_parameters ? bare : name;
    }
    return name;
}

/* Where the separators outside all brackets stand. */
struct separators {
    const char *start; /* after a return type */
    const char *colons, *dot;
};

static struct separators find_separators(struct text name) {
    struct separators found = {name.data, NULL, NULL};
    const char *end = name.data + name.size;
    size_t depth = 0;
    for (const char *at = name.data; at < end; at++) {
        if (strchr("<([{", *at)) {
            depth++;
        } else if (strchr(">)]}", *at)) {
            depth -= depth > 0;
        } else if (depth) {
            continue;
        } else if (*at == ' ' && !text_starts(text_between(at, end), TEXT(" const::"))) {
            found = (struct separators){at + 1, NULL, NULL};
        } else if (text_starts(text_between(at, end), TEXT("::"))) {
            found.colons = at++;
            if (text_starts(text_between(at, end), TEXT(":operator")))
                break; /* its own name may hold any bracket or a space */
        } else if (*at == '.') {
            struct text rest = text_between(at + 1, end);
            if (is_clone_suffix(text_split(&rest, '.')))
                break;
            found.dot = at;
        }
    }
    return found;
}

struct text name_scope(struct text name) {
    struct separators found = find_separators(name_without_parameters(name));
    if (found.colons)
        return text_between(found.start, found.colons);
    /* With spaces or a colon it is prose or a place, such as "app.py:12". */
    bool is_dotted = found.dot && found.start == name.data && !memchr(name.data, ':', name.size);
    return is_dotted ? text_between(name.data, found.dot) : TEXT("");
}

struct text name_method(struct text name, struct text scope) {
    name = name_without_parameters(name);
    const char *found = scope.size ? memmem(name.data, name.size, scope.data, scope.size) : NULL;
    while (found) {
        struct text rest = text_between(found + scope.size, name.data + name.size);
        if (text_starts(rest, TEXT("::")) || text_starts(rest, TEXT(".")))
            return text_after(rest, rest.data[0] == '.' ? 1 : 2);
        found = memmem(rest.data, rest.size, scope.data, scope.size);
    }
    return name;
}
