/* The one table of readers. */
#include "profsh/load.h"
#include "profsh/readers.h"

extern const struct reader art_reader;
extern const struct reader callgrind_reader;
extern const struct reader chrome_reader;
extern const struct reader cpuprofile_reader;
extern const struct reader firefox_reader;
extern const struct reader folded_reader;
extern const struct reader gprofng_reader;
extern const struct reader heapprofile_reader;
extern const struct reader heaptrack_reader;
extern const struct reader hprof_reader;
extern const struct reader jfr_reader;
extern const struct reader jprof_reader;
extern const struct reader perf_reader;
extern const struct reader perf_script_reader;
extern const struct reader pprof_reader;
extern const struct reader simpleperf_reader;
extern const struct reader speedscope_reader;
extern const struct reader thread_dump_reader;

/* simpleperf comes before perf, whose magic number it shares. pprof comes before the formats
 * with a `detect_shape`, so that a fleet's files are spared those. */
const struct reader *const all_readers[] = {
    &art_reader,
    &gprofng_reader,
    &jfr_reader,
    &simpleperf_reader,
    &perf_reader,
    &pprof_reader,
    &hprof_reader,
    &jprof_reader,
    &callgrind_reader,
    &heaptrack_reader,
    &perf_script_reader,
    &folded_reader,
    &chrome_reader,
    &cpuprofile_reader,
    &firefox_reader,
    &heapprofile_reader,
    &speedscope_reader,
    &thread_dump_reader,
    NULL,
};
