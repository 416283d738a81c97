/* One row for each format that is refused by name. When a format gains a reader, delete its row. */
#include "foreign.h"
#include "profsh/text_input.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

struct foreign_format {
    enum match match;
    /* A magic number is given as bytes. All else is a regular expression over the file's head,
     * in which ^ is the start of a line and \A that of the file. */
    struct text magic;
    const char *pattern;
    bool (*test)(struct text head); /* for what neither can express */
    const char *description;
};

#define MAGIC(bytes, what)                                                                         \
    { MATCH_MAGIC, {bytes, sizeof(bytes) - 1}, .description = (what) }
#define MARKER(expression, what)                                                                   \
    { MATCH_MARKER, .pattern = (expression), .description = (what) }
#define TEST(match, function, what)                                                                \
    { match, .test = (function), .description = (what) }

/* A Perfetto trace is protobuf whose only field is 1, the packets. */
static bool is_perfetto(struct text head) {
    struct cursor cursor = cursor_over(head.data, head.size, false);
    size_t packets = 0;
    while (cursor_left(&cursor)) {
        if (cursor_u8(&cursor) != 0x0a)
            return false;
        packets += cursor_take(&cursor, cursor_uleb(&cursor)) != NULL;
    }
    return packets > 0 && !utf8_is_valid(head);
}

static bool is_tar(struct text head) {
    enum { MAGIC_OFFSET = 257 };
    struct text magic = text_after(head, MIN(head.size, MAGIC_OFFSET));
    return text_starts(magic, TEXT("ustar\0")) || text_starts(magic, TEXT("ustar  \0"));
}

/* The first words are 0, 3, 0, the period and 0, in the profiled machine's size and order. */
static bool is_gperftools(struct text head) {
    for (unsigned size = 4; size <= 8; size += 4)
        for (int is_big_endian = 0; is_big_endian <= 1; is_big_endian++) {
            struct cursor words = cursor_over(head.data, head.size, is_big_endian);
            uint64_t header[5];
            for (size_t i = 0; i < COUNT_OF(header); i++)
                header[i] = cursor_uint(&words, size);
            if (!words.overrun && !header[0] && header[1] == 3 && !header[2] && !header[4])
                return true;
        }
    return false;
}

#define BY_PPROF "; convert it with pprof -proto PROGRAM FILE >profile.pb.gz"

/* The first row that fits is taken, so the surer ones come first. */
static const struct foreign_format formats[] = {
    TEST(MATCH_MAGIC, is_tar, "a tar archive; unpack it with tar -xf"),
    MAGIC("PK\3\4", "a zip archive; unpack it with unzip"),
    MAGIC("7z\xbc\xaf\x27\x1c", "a 7-Zip archive; unpack it with 7z x"),
    MAGIC("\3757zXZ", "xz data; pipe it through xz -dc"),
    MAGIC("\x04\x22\x4d\x18", "LZ4 data; pipe it through lz4 -dc"),
    MAGIC("\x02\x21\x4c\x18", "LZ4 data; pipe it through lz4 -dc"),
    MAGIC("\x1f\x8b\x08", "compressed twice; pipe it through gzip -dcf or zstd -dc first"),
    MAGIC("\x28\xb5\x2f\xfd", "compressed twice; pipe it through gzip -dcf or zstd -dc first"),
    MAGIC("\177ELF", "a program; name it with --exe, and give the trace as well"),
    MAGIC("TRACE:\n", "an atrace (systrace) capture; open it in Perfetto"),
    MAGIC("# tracer:", "an ftrace (systrace) capture; open it in Perfetto"),
    MAGIC("gmon\1\0", "gprof data (gmon.out); read it with gprof"),
    MAGIC("Nettrace", "a .NET trace; open it in PerfView"),
    TEST(MATCH_MAGIC, is_gperftools, "a gperftools CPU profile" BY_PPROF),

    MARKER("\\ABZh[1-9]", "bzip2 data; pipe it through bzip2 -dc"),
    MARKER("\\A\\s*\\{\\s*\"threadDump\"",
           "a Java thread dump in JSON; run jcmd's Thread.dump_to_file without -format=json"),
    MARKER("\\A\\s*(\\{\\s*\"|\\[\\s*\\{)",
           "JSON of no known kind; it needs a reader written in Lua"),
    MARKER("^jdk\\.\\w+ \\{\\r?$", "the text of jfr print; give the recording itself"),
    MARKER("^ Performance counter stats for |\\A# started on ",
           "the output of perf stat, which has no stacks; record with perf record -g"),
    MARKER("^# (Overhead|Children) ", "the output of perf report; give the perf.data itself"),
    MARKER("^--- (contention|contentionz \\d+ ---|mutex:)",
           "a contention profile in pprof's older text format" BY_PPROF),
    MARKER("^heap profile: +\\d+:|^--- (heapz|threadz) \\d+ ---|\\Aheap_v2/\\d",
           "a heap or thread profile in pprof's older text format" BY_PPROF),
    MARKER("^1TISIGINFO |^0SECTION +TITLE ", "OpenJ9's javacore; open it in IBM's TMDA"),
    MARKER("^DALVIK THREADS \\(\\d+\\):", "an Android ANR trace; read it as text"),
    MARKER("^\".*\" (daemon )?(prio=\\d+ )?Id=\\d+ [A-Z_]+",
           "a list of Java's ThreadInfo objects; take the dump with jstack -l PID"),
    MARKER("^.+(Full thread dump .*|goroutine \\d+ \\[.*\\]):\\r?$",
           "a log with a prefix on each line of its thread dump; remove that, as with cut or "
           "journalctl -o cat"),
    TEST(MATCH_MARKER, is_unmarked_utf16, "UTF-16 without a byte-order mark; save it as UTF-8"),
    TEST(MATCH_WEAK, is_perfetto, "a Perfetto trace; convert it with Perfetto's traceconv profile"),
};

static bool holds_pattern(struct text head, const char *pattern) {
    int problem;
    PCRE2_SIZE position;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, PCRE2_MULTILINE,
                                     &problem, &position, NULL);
    pcre2_match_data *found = pcre2_match_data_create(1, NULL);
    bool holds = code && found &&
                 pcre2_match(code, (PCRE2_SPTR)head.data, head.size, 0, 0, found, NULL) >= 0;
    pcre2_match_data_free(found);
    pcre2_code_free(code);
    return holds;
}

static bool fits(const struct foreign_format *format, struct text head) {
    if (format->test)
        return format->test(head);
    return format->pattern ? holds_pattern(head, format->pattern)
                           : text_starts(head, format->magic);
}

const char *describe_foreign_format(struct text head, enum match rival) {
    /* An archive begins with the name of its first file, which may spell any magic number. */
    rival = MIN(rival, is_tar(head) ? MATCH_SHAPE : MATCH_MAGIC);
    for (size_t i = 0; i < COUNT_OF(formats) && formats[i].match > rival; i++)
        if (fits(&formats[i], head))
            return formats[i].description;
    return NULL;
}
