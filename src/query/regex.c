/* "/regex/" through PCRE2. */
#include "profsh/query.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

struct regex {
    pcre2_code *code;
    pcre2_match_data *match;
};

bool is_regex(struct text pattern) {
    return pattern.size >= 2 && pattern.data[0] == '/' && text_ends(pattern, TEXT("/"));
}

static struct error *regex_error(int code) {
    if (code == PCRE2_ERROR_NOMEMORY || code == PCRE2_ERROR_HEAP_FAILED)
        return error_no_memory();
    PCRE2_UCHAR message[256];
    pcre2_get_error_message(code, message, sizeof message);
    return error_new("%s", (const char *)message);
}

struct error *regex_compile(struct text pattern, struct regex **compiled) {
    struct regex *regex = *compiled = mem_zeroed(1, sizeof *regex);
    TRY_ALLOC(regex);
    int code;
    PCRE2_SIZE offset;
    regex->code = pcre2_compile((PCRE2_SPTR)pattern.data + 1, pattern.size - 2,
                                PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C, &code, &offset, NULL);
    if (!regex->code)
        return error_wrap(error_as_syntax(regex_error(code), pattern.data, pattern.size),
                          "bad regular expression %.*s, at character %zu", TEXT_ARGS(pattern),
                          offset + 1);
    TRY_ALLOC(regex->match = pcre2_match_data_create_from_pattern(regex->code, NULL));
    return NULL;
}

struct error *regex_test(struct regex *regex, struct text subject, bool *matches) {
    int status =
        pcre2_match(regex->code, (PCRE2_SPTR)subject.data, subject.size, 0, 0, regex->match, NULL);
    *matches = status >= 0;
    if (status >= PCRE2_ERROR_NOMATCH)
        return NULL;
    return error_wrap(regex_error(status), "the regular expression failed on '%.60s'",
                      subject.data);
}

struct error *regex_replace(struct regex *regex, struct text subject, struct text replacement,
                            struct buffer *out) {
    const uint32_t options =
        PCRE2_SUBSTITUTE_GLOBAL | PCRE2_SUBSTITUTE_OVERFLOW_LENGTH | PCRE2_SUBSTITUTE_UNSET_EMPTY;
    /* A result that does not fit reports the size that it needs. */
    for (PCRE2_SIZE size = subject.size + replacement.size + 1;;) {
        AUTO_FREE char *result = mem_alloc(size, 1);
        TRY_ALLOC(result);
        PCRE2_SIZE offered = size;
        int status = pcre2_substitute(regex->code, (PCRE2_SPTR)subject.data, subject.size, 0,
                                      options, regex->match, NULL, (PCRE2_SPTR)replacement.data,
                                      replacement.size, (PCRE2_UCHAR *)result, &size);
        if (status == PCRE2_ERROR_NOMEMORY && size > offered && size != PCRE2_UNSET)
            continue;
        if (status < 0)
            return error_wrap(
                error_as_syntax(regex_error(status), replacement.data, replacement.size),
                "bad replacement '%.*s'", TEXT_ARGS(replacement));
        buffer_add(out, (struct text){result, size});
        TRY_ALLOC(!out->failed);
        return NULL;
    }
}

void regex_free(struct regex **regex) {
    if (*regex) {
        pcre2_match_data_free((*regex)->match);
        pcre2_code_free((*regex)->code);
    }
    free(*regex);
    *regex = NULL;
}
