/* The package of a function, by the rule of its language. */
#include "profsh/names.h"

#include <ctype.h>

static const char *find_last(struct text text, char wanted) {
    return text.size ? memrchr(text.data, wanted, text.size) : NULL;
}

/* An import path ends at the first dot after its last slash. */
static struct text go_package(struct text scope) {
    struct text path = text_split(&scope, '['); /* type arguments have paths of their own */
    const char *slash = find_last(path, '/');
    const char *dot =
        text_find(slash ? text_between(slash, path.data + path.size) : path, TEXT("."));
    return dot ? text_between(path.data, dot) : path;
}

static struct text java_package(struct text class_name) {
    for (const char *dot; (dot = find_last(class_name, '.'));) {
        struct text last = text_between(dot + 1, class_name.data + class_name.size);
        class_name = text_between(class_name.data, dot);
        if (!name_is_hidden_class_id(last))
            return class_name;
    }
    return TEXT("");
}

/* For Rust's `<Type as Trait>`, returns the type, or the trait if the type has no path. */
static struct text rust_implementer(struct text scope) {
    while (scope.size && strchr("<&*[", scope.data[0]))
        scope = text_after(scope, 1);
    static const char *const qualifiers[] = {"mut ", "const ", "dyn "};
    for (size_t i = 0; i < COUNT_OF(qualifiers); i++)
        if (text_starts(scope, text_of(qualifiers[i])))
            scope = text_after(scope, strlen(qualifiers[i]));
    const char *as = text_find(scope, TEXT(" as "));
    struct text type = as ? text_between(scope.data, as) : scope, rest = type;
    if (as && !text_find(text_split(&rest, '<'), TEXT("::")))
        type = text_between(as + strlen(" as "), scope.data + scope.size);
    return type;
}

/* The namespace around a class, or the scope itself if nothing is around it. The scope of a lambda
 * or local class includes its function, which is no namespace. */
static struct text enclosing_namespace(struct text scope) {
    static const char anonymous[] = "(anonymous namespace)";
    const char *end = scope.data + scope.size, *at = scope.data, *last = NULL, *before_last = NULL;
    for (; at < end && *at != '<' && *at != '>' && *at != '{'; at++) {
        struct text rest = text_between(at, end);
        if (text_starts(rest, text_of(anonymous))) {
            at += strlen(anonymous) - 1;
        } else if (*at == '(') {
            if (!last)
                return TEXT("");
            return text_between(scope.data, before_last ? before_last : last);
        } else if (text_starts(rest, TEXT("::"))) {
            before_last = last;
            last = at++;
        }
    }
    return text_between(scope.data, last ? last : at);
}

/* A name does not say whether its scope is a class. In Rust and by custom in C++, only modules and
 * namespaces begin in lower case; the standard library and Boost are the known exceptions. */
static bool is_namespace(struct text scope, bool is_rust) {
    for (size_t i = 0; i < scope.size; i++)
        if (strchr("<({", scope.data[i]))
            return false;
    if (!is_rust && (text_starts(scope, TEXT("std::")) || text_starts(scope, TEXT("boost::"))))
        return false;
    const char *colon = find_last(scope, ':');
    return colon && colon + 1 < scope.data + scope.size && islower((unsigned char)colon[1]);
}

static struct text native_package(struct text scope, bool is_rust) {
    if (text_starts(scope, TEXT("<")))
        return enclosing_namespace(rust_implementer(scope));
    return is_namespace(scope, is_rust) ? scope : enclosing_namespace(scope);
}

/* The folders of a file beneath the place that Python imports from, or else the module's name. */
static struct text python_package(struct text file) {
    static const char *const roots[] = {"/site-packages/", "/dist-packages/", "/lib/python"};
    for (size_t i = 0; i < COUNT_OF(roots); i++) {
        const char *root = text_find(file, text_of(roots[i]));
        if (root) {
            file = text_between(root + strlen(roots[i]) - 1, file.data + file.size);
            text_split(&file, '/');
            break;
        }
    }
    file = text_after(file, text_starts(file, TEXT("./")) ? 2 : 0);
    const char *slash = find_last(file, '/');
    if (!slash)
        return text_split(&file, '.');
    struct text folder = text_between(file.data, slash);
    return text_starts(folder, TEXT("/")) ? text_base_name(folder) : folder;
}

void name_add_package(struct buffer *out, const struct profile *profile,
                      const struct function *function, struct text file) {
    if (text_ends(file, TEXT(".py"))) {
        name_add_dotted(out, python_package(file));
        return;
    }
    struct text scope = profile_text(profile, function->class_name);
    struct text name = profile_text(profile, function->name);
    struct name_parts parts = name_parse(name);
    bool is_rust = text_ends(file, TEXT(".rs")) || name_without_rust_hash(name).size < name.size;
    if (parts.style == NAME_GO && !function->signature && text_equal(parts.scope, scope))
        buffer_add(out, go_package(scope));
    else if (parts.style == NAME_COLONS || text_find(scope, TEXT("::")))
        buffer_add(out, native_package(scope, is_rust));
    else
        buffer_add(out, java_package(scope));
}
