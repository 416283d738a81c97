/* The harness of the C unit tests. Each tests/unit/NAME_test.c is one program, linked against the
 * core and run from the project's root. This header supplies its main():
 *
 *     TEST(trims_both_ends) {
 *         CHECK_TEXT(text_trim(TEXT(" a ")), "a");
 *     }
 *
 * A failed check ends its test. With an argument, only tests whose name holds it are run.
 */
#ifndef PROFSH_TESTS_CHECK_H
#define PROFSH_TESTS_CHECK_H

#include "profsh/memory.h"
#include "profsh/path.h"
#include "profsh/text.h"

#include <ftw.h>
#include <inttypes.h>
#include <setjmp.h>
#include <stdio.h>

struct test_case {
    const char *name;
    void (*run)(void);
    struct test_case *next;
};

static struct {
    struct test_case *first, *last;
    const struct test_case *running;
    jmp_buf abandon;
    char folder[256];
    path_list files;
} harness;

static inline void test_register(struct test_case *test) {
    *(harness.last ? &harness.last->next : &harness.first) = test;
    harness.last = test;
}

#define TEST(name)                                                                                 \
    static void test_##name(void);                                                                 \
    __attribute__((constructor)) static void register_##name(void) {                               \
        static struct test_case test = {#name, test_##name, NULL};                                 \
        test_register(&test);                                                                      \
    }                                                                                              \
    static void test_##name(void)

#define FAIL(...) test_fail(__FILE__, __LINE__, __VA_ARGS__)
#define CHECK(condition) ((condition) ? (void)0 : FAIL("%s", #condition))
#define CHECK_INT(actual, expected)                                                                \
    check_int(__FILE__, __LINE__, #actual, (int64_t)(actual), (int64_t)(expected))
/* A struct text against a C string. */
#define CHECK_TEXT(actual, expected) check_text(__FILE__, __LINE__, #actual, (actual), (expected))
#define CHECK_STRING(actual, expected) CHECK_TEXT(text_of(actual), expected)
/* For calls that return a struct error. CHECK_ERROR wants one whose message holds `part`. */
#define CHECK_OK(call) check_ok(__FILE__, __LINE__, (call))
#define CHECK_ERROR(call, part) check_error(__FILE__, __LINE__, (call), (part))

PRINTF_LIKE(3)
_Noreturn static inline void test_fail(const char *file, int line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *reason = mem_vformat(format, arguments);
    va_end(arguments);
    printf("FAIL %s\n  %s:%d: %s\n", harness.running->name, file, line, reason);
    longjmp(harness.abandon, 1);
}

static inline void check_int(const char *file, int line, const char *source, int64_t actual,
                             int64_t expected) {
    if (actual != expected)
        test_fail(file, line, "%s is %" PRId64 ", expected %" PRId64, source, actual, expected);
}

static inline void check_text(const char *file, int line, const char *source, struct text actual,
                              const char *expected) {
    if (!text_equal(actual, text_of(expected)))
        test_fail(file, line, "%s is \"%.*s\", expected \"%s\"", source, TEXT_ARGS(actual),
                  expected);
}

static inline void check_ok(const char *file, int line, const struct error *error) {
    if (error)
        test_fail(file, line, "unexpected error: %s", error->message);
}

static inline void check_error(const char *file, int line, struct error *error, const char *part) {
    if (!error || !strstr(error->message, part))
        test_fail(file, line, "expected an error with \"%s\", got: %s", part,
                  error ? error->message : "none");
    error_free(error);
}

/* A path in this program's temporary folder, which goes when the program ends. */
static inline const char *test_path(const char *name) {
    CHECK(vec_push(&harness.files, NULL));
    vec_last(&harness.files) = mem_format("%s/%s", harness.folder, name);
    return vec_last(&harness.files);
}

/* Writes a temporary file and gives its path. */
static inline const char *test_file(const char *name, struct text content) {
    const char *path = test_path(name);
    FILE *file = fopen(path, "wb");
    CHECK(file);
    size_t written = fwrite(content.data, 1, content.size, file);
    CHECK(!fclose(file) && written == content.size);
    return path;
}

/* The next number of the sequence that `*seed` stands for. */
static inline uint64_t test_random(uint64_t *seed) {
    return hash_int(++*seed);
}

static bool test_passes(const struct test_case *test) {
    harness.running = test;
    if (setjmp(harness.abandon))
        return false;
    test->run();
    return true;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    return remove(path);
}

int main(int argc, char **argv) {
    const char *temporary = getenv("TMPDIR");
    snprintf(harness.folder, sizeof harness.folder, "%s/profsh-unit-XXXXXX",
             temporary ? temporary : "/tmp");
    if (!mkdtemp(harness.folder)) {
        perror(harness.folder);
        return 1;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    int passed = 0, failed = 0;
    for (const struct test_case *test = harness.first; test; test = test->next)
        if (argc < 2 || strstr(test->name, argv[1]))
            ++*(test_passes(test) ? &passed : &failed);
    nftw(harness.folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    path_list_free(&harness.files);
    printf("%s: %d passed, %d failed\n", text_base_name(text_of(argv[0])).data, passed, failed);
    return failed || !passed;
}

#endif
