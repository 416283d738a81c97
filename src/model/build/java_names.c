/* Java class names as source code spells them, from any of the JVM's spellings. */
#include "profsh/java_names.h"
#include "profsh/names.h"

static const char *primitive_name(char code) {
    static const char codes[] = "ZCFDBSIJ";
    static const char *const names[] = {"boolean", "char",  "float", "double",
                                        "byte",    "short", "int",   "long"};
    const char *found = memchr(codes, code, sizeof codes - 1);
    return found ? names[found - codes] : NULL;
}

static struct text without_final_number(struct text name, const char *separators) {
    size_t start = name.size;
    while (start && !strchr(separators, name.data[start - 1]))
        start--;
    struct text number = text_after(name, start);
    unsigned base = text_starts(number, TEXT("0x")) ? 16 : 10;
    return start && text_to_u64(number, base, &(uint64_t){0}) ? (struct text){name.data, start - 1}
                                                              : name;
}

struct text java_without_hidden_id(struct text name) {
    struct text plain = without_final_number(name, "/.");
    if (plain.size == name.size)
        return name;
    plain = without_final_number(plain, "+");
    struct text unnumbered = without_final_number(plain, "$");
    return text_ends(unnumbered, TEXT("$$Lambda")) ? unnumbered : plain;
}

string_id profile_java_class(struct profile *profile, struct text name) {
    size_t dimensions = 0;
    for (; text_starts(name, TEXT("[")); dimensions++)
        name = text_after(name, 1);
    if (dimensions && name.size == 1 && primitive_name(name.data[0]))
        name = text_of(primitive_name(name.data[0]));
    else if (text_starts(name, TEXT("L")) && text_ends(name, TEXT(";")))
        name = (struct text){name.data + 1, name.size - 2};
    AUTO(buffer_free) struct buffer spelled = {0};
    name_add_dotted(&spelled, name);
    while (dimensions--)
        buffer_add(&spelled, TEXT("[]"));
    if (spelled.failed)
        profile_fail(profile, error_no_memory());
    return profile_string(profile, buffer_text(&spelled));
}

struct function profile_java_method(struct profile *profile, struct text class_name,
                                    struct text method, struct text signature, struct text file) {
    struct function function = {.signature = profile_string(profile, signature)};
    if (!text_starts(file, TEXT("<")) && !text_starts(file, TEXT("Unknown ")))
        function.file = profile_string(profile, file);
    string_id spelled = profile_java_class(profile, class_name);
    if (spelled && method.size) {
        function.class_name = spelled;
        function.name =
            profile_format(profile, "%s.%.*s", profile_chars(profile, spelled), TEXT_ARGS(method));
    } else {
        function.name = spelled ? spelled : profile_string(profile, method);
    }
    return function;
}
