#include "script_readers.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

struct script_pattern {
    struct candidate evidence;
    pcre2_code *code;
};

struct error *script_readers_add(struct script_readers *readers, const char *name, bool binary) {
    struct reader *reader = arena_alloc(&readers->arena, sizeof *reader);
    TRY_ALLOC(reader);
    *reader = (struct reader){.name = arena_copy(&readers->arena, text_of(name)), .binary = binary};
    TRY_ALLOC(reader->name && vec_push(&readers->readers, reader));
    return NULL;
}

struct error *script_readers_add_pattern(struct script_readers *readers, enum match match,
                                         const char *pattern) {
    const struct reader *reader = vec_last(&readers->readers);
    TRY_ALLOC(vec_reserve(&readers->patterns, readers->patterns.count + 1));
    int problem;
    PCRE2_SIZE position;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
                                     PCRE2_MULTILINE | PCRE2_NEVER_UTF, &problem, &position, NULL);
    if (!code) {
        char reason[128];
        pcre2_get_error_message(problem, (PCRE2_UCHAR *)reason, sizeof reason);
        return error_new("the reader %s has a bad @detect pattern: %s", reader->name, reason);
    }
    readers->patterns.items[readers->patterns.count++] =
        (struct script_pattern){{reader, match}, code};
    return NULL;
}

void script_readers_free(struct script_readers *readers) {
    VEC_EACH (pattern, &readers->patterns)
        pcre2_code_free(pattern->code);
    vec_free(&readers->patterns);
    vec_free(&readers->readers);
    arena_free(&readers->arena);
    *readers = (struct script_readers){0};
}

struct error *declare_script_readers(struct script_readers *readers) {
    if (!readers || readers->are_declared)
        return NULL;
    readers->are_declared = true;
    return readers->declare(readers);
}

struct error *find_surer_script_reader(struct script_readers *readers, struct text head,
                                       struct candidate *best) {
    if (!readers || best->match == MATCH_MAGIC)
        return NULL;
    TRY(declare_script_readers(readers));
    pcre2_match_data *found = pcre2_match_data_create(1, NULL);
    TRY_ALLOC(found);
    VEC_EACH (pattern, &readers->patterns)
        if (pattern->evidence.match > best->match &&
            pcre2_match(pattern->code, (PCRE2_SPTR)head.data, head.size, 0, 0, found, NULL) >= 0)
            *best = pattern->evidence;
    pcre2_match_data_free(found);
    return NULL;
}

struct error *run_script_reader(struct reading *reading, const struct reader *reader) {
    struct script_readers *readers = reading->options->script_readers;
    readers->were_used = true;
    return readers->read(readers, reader->name, reading->input, &reading->profile);
}
