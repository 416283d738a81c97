/* Takes function names apart as C++, Rust, Go, the JVM and Python spell them. */
#include "profsh/names.h"
#include "profsh/java_names.h"

#include <ctype.h>

#define RUST_HASH_DIGITS 16

static size_t count_digits(struct text text) {
    size_t count = 0;
    while (count < text.size && isdigit((unsigned char)text.data[count]))
        count++;
    return count;
}

size_t name_clone_suffix(struct text rest) {
    static const struct {
        const char *word;
        bool needs_number;
    } marks[] = {{".cold", false},       {".part", true},     {".isra", true},
                 {".constprop", true},   {".lto_priv", true}, {".llvm", true},
                 {".localalias", false}, {".__uniq", true},   {".specialized", true},
                 {".abi0", false}};
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        if (!text_starts(rest, text_of(marks[i].word)))
            continue;
        size_t size = strlen(marks[i].word), digits = 0;
        if (size < rest.size && rest.data[size] == '.')
            digits = count_digits(text_after(rest, size + 1));
        size += digits ? digits + 1 : 0;
        if ((digits || !marks[i].needs_number) && (size == rest.size || rest.data[size] == '.'))
            return size;
    }
    return 0;
}

struct text name_without_rust_hash(struct text name) {
    size_t size = strlen("::h") + RUST_HASH_DIGITS;
    if (name.size <= size || !text_starts(text_after(name, name.size - size), TEXT("::h")))
        return name;
    for (size_t i = name.size - RUST_HASH_DIGITS; i < name.size; i++)
        if (!isxdigit((unsigned char)name.data[i]))
            return name;
    return (struct text){name.data, name.size - size};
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
    const char *start;                /* after a return type */
    const char *colons, *dot, *slash; /* the last of each that can end a scope */
    const char *first_dot;            /* after the last slash */
    bool has_host, has_go_mark, has_colon;
};

static bool starts_go_closure(struct text rest) {
    static const char *const words[] = {".func", ".gowrap", ".deferwrap"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (text_starts(rest, text_of(words[i])) &&
            count_digits(text_after(rest, strlen(words[i]))))
            return true;
    return false;
}

/* Notes a dot. Returns false if the rest of the name belongs to the method. */
static bool pass_dot(struct separators *found, struct text rest) {
    struct text next = text_after(rest, 1);
    if (!next.size || name_clone_suffix(rest))
        return false;
    if (name_is_hidden_class_id(next))
        return true;
    if (found->dot && starts_go_closure(rest)) {
        found->has_go_mark = true;
        return false;
    }
    found->has_go_mark |= next.data[0] == '(';
    found->dot = rest.data;
    if (!found->first_dot)
        found->first_dot = rest.data;
    return true;
}

static struct separators find_separators(struct text name) {
    struct separators found = {.start = name.data};
    const char *end = name.data + name.size;
    size_t depth = 0;
    for (const char *at = name.data; at < end; at++) {
        struct text rest = text_between(at, end);
        if (*at == '<' || *at == '(' || *at == '[' || *at == '{') {
            depth++;
        } else if (*at == '>' || *at == ')' || *at == ']' || *at == '}') {
            bool is_arrow = *at == '>' && at > name.data && at[-1] == '-';
            depth -= depth && !is_arrow;
        } else if (depth) {
            continue;
        } else if (*at == ' ' && !text_starts(rest, TEXT(" const::"))) {
            found = (struct separators){.start = at + 1};
        } else if (text_starts(rest, TEXT("::"))) {
            /* Rust's closures and type arguments are part of the method before them. */
            if (text_starts(rest, TEXT("::{{")) || text_starts(rest, TEXT("::{closure")) ||
                (text_starts(rest, TEXT("::<")) && !text_starts(rest, TEXT("::<impl ")) &&
                 text_ends(rest, TEXT(">"))))
                break;
            found.colons = at;
            at += text_starts(rest, TEXT(":::")) ? 2 : 1;
            if (text_starts(rest, TEXT("::operator")))
                break; /* its own name may hold any bracket or a space */
        } else if (*at == ':') {
            found.has_colon = true;
        } else if (*at == '/' && !name_is_hidden_class_id(text_after(rest, 1))) {
            found.has_host |= found.dot != NULL;
            found.slash = at;
            found.dot = found.first_dot = NULL;
        } else if (*at == '.' && !pass_dot(&found, rest)) {
            break;
        }
    }
    return found;
}

/* Go's import paths end in a lower-case package, and the JVM's in a class. */
static bool is_jvm_path(const struct separators *found) {
    struct text last = text_between(found->slash + 1, found->dot);
    return !found->has_host && !found->has_go_mark && last.size &&
           (isupper((unsigned char)last.data[0]) || memchr(last.data, '$', last.size));
}

static enum name_style dotted_style(const struct separators *found, bool has_parameters) {
    if (found->slash)
        return is_jvm_path(found) ? NAME_JVM : NAME_GO;
    bool is_package_function =
        found->dot == found->first_dot && !has_parameters && islower((unsigned char)*found->start);
    return found->has_go_mark || is_package_function ? NAME_GO : NAME_DOTTED;
}

/* perf's maps of JIT code spell a class as a descriptor, and FlameGraph drops its semicolon. */
static struct text without_descriptor(struct text scope) {
    scope.size -= text_ends(scope, TEXT(";"));
    bool has_letter = scope.size > 1 && scope.data[0] == 'L' &&
                      (scope.data[scope.size] == ';' || islower((unsigned char)scope.data[1]));
    return text_after(scope, has_letter);
}

struct name_parts name_parse(struct text name) {
    struct text bare = name_without_rust_hash(name_without_parameters(name));
    struct separators found = find_separators(bare);
    const char *end = bare.data + bare.size;
    if (found.colons) {
        struct text scope = text_between(found.start, found.colons);
        struct text method = text_between(found.colons + 2, end);
        if (found.slash || text_ends(scope, TEXT(";")))
            return (struct name_parts){NAME_JVM, without_descriptor(scope),
                                       text_after(method, text_starts(method, TEXT(":")))};
        return (struct name_parts){found.dot ? NAME_DOTTED : NAME_COLONS, scope, method};
    }
    /* With a colon it is a place, such as "app.py:12". With a space it is prose, unless that
     * follows a Java method's return type. */
    bool has_parameters = bare.size < name.size;
    if (!found.dot || found.has_colon || (found.start != name.data && !has_parameters))
        return (struct name_parts){NAME_PLAIN, TEXT(""), bare};
    return (struct name_parts){dotted_style(&found, has_parameters),
                               text_between(found.start, found.dot),
                               text_between(found.dot + 1, end)};
}

struct text name_method(struct text name, struct text scope) {
    struct name_parts parts = name_parse(name);
    if (parts.style == NAME_JVM || text_equal(parts.scope, scope))
        return parts.method;
    name = name_without_parameters(name);
    const char *found = scope.size ? text_find(name, scope) : NULL;
    while (found) {
        struct text rest = text_between(found + scope.size, name.data + name.size);
        if (text_starts(rest, TEXT("::")) || text_starts(rest, TEXT(".")))
            return text_after(rest, rest.data[0] == '.' ? 1 : 2);
        found = text_find(rest, scope);
    }
    return name;
}

void name_add_dotted(struct buffer *out, struct text name) {
    for (size_t i = 0; i < name.size; i++)
        buffer_add_byte(out, name.data[i] == '/' ? '.' : name.data[i]);
}

string_id profile_name_scope(struct profile *profile, struct text name) {
    struct name_parts parts = name_parse(name);
    return parts.style == NAME_JVM ? profile_java_class(profile, parts.scope)
                                   : profile_string(profile, parts.scope);
}
