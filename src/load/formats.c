/* The one table of formats. */
#include "profsh/load.h"
#include "profsh/readers.h"

extern const struct reader art_reader;
extern const struct reader folded_reader;
extern const struct reader gprofng_reader;
extern const struct reader hprof_reader;
extern const struct reader jprof_reader;
extern const struct reader perf_reader;
extern const struct reader perf_script_reader;
extern const struct reader pprof_reader;

/* Formats with a magic number come first, then those that are told by plausibility. Most text that
 * ends in a number looks like folded stacks, so that is last. */
const struct reader *const all_readers[] = {
    &art_reader,   &gprofng_reader,     &hprof_reader,  &perf_reader, &pprof_reader,
    &jprof_reader, &perf_script_reader, &folded_reader, NULL,
};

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

/* In mostly ASCII text every other byte is 0. */
static bool is_unmarked_utf16(struct text head) {
    enum { SAMPLE = 16 };
    for (size_t i = 0; i + 1 < MIN(head.size, SAMPLE); i++)
        if (!head.data[i] == !head.data[i + 1])
            return false;
    return head.size >= SAMPLE;
}

const char *describe_foreign_format(struct text head) {
    static const struct {
        struct text magic;
        const char *description;
    } formats[] = {
#define MAGIC(bytes) {bytes, sizeof(bytes) - 1}
        {MAGIC("SIMPLEPERF"), "a simpleperf report; export it with pprof_proto_generator.py"},
        {MAGIC("FLR\0"), "a Java Flight Recorder (JFR) file; convert it to folded stacks or pprof"},
        {MAGIC("TRACE:\n"), "an atrace (systrace) capture; open it in Perfetto"},
        {MAGIC("# tracer:"), "an ftrace (systrace) capture; open it in Perfetto"},
        {MAGIC("gmon"), "gprof data (gmon.out); read it with gprof"},
        {MAGIC("\177ELF"), "a program; name it with --exe, and give the trace as well"},
        {MAGIC("PK\3\4"), "a zip archive; unpack it first"},
        {MAGIC("\3757zXZ"), "xz data; pipe it through xz -dc"},
        {MAGIC("BZh9"), "bzip2 data; pipe it through bzip2 -dc"},
#undef MAGIC
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (text_starts(head, formats[i].magic))
            return formats[i].description;
    if (is_unmarked_utf16(head))
        return "UTF-16 without a byte-order mark; save it as UTF-8";
    return is_perfetto(head) ? "a Perfetto trace; convert it with Perfetto's traceconv profile"
                             : NULL;
}
