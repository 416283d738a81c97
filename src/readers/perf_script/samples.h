/* Reads the samples in one range of `perf script` text. */
#ifndef PROFSH_READERS_PERF_SCRIPT_SAMPLES_H
#define PROFSH_READERS_PERF_SCRIPT_SAMPLES_H

#include "profsh/readers.h"
#include "steps.h"

struct script_summary {
    uint64_t lines, samples, deepest_stacks, lost;
    struct tally skipped; /* placed by line, within the range */
    int64_t first_time;
    struct script_gaps gaps;
};

/* Whether the line means the same whatever precedes it, so that a range can begin there. */
bool script_can_begin(struct text line);
/* Every kind gets every field, whether its samples have it or not. The events go to the profile of
 * `activity`. */
MUST_USE struct error *script_read_samples(const struct input *input, uint64_t start,
                                           uint64_t limit, enum syscall_table table,
                                           struct activity *activity,
                                           struct script_summary *summary);

#endif
