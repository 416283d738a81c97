/* What the readers of perf.data and of perf script's text both do. */
#ifndef PROFSH_READERS_PERF_KINDS_H
#define PROFSH_READERS_PERF_KINDS_H

#include "profsh/profile.h"

#define EVENT_LIMIT 4096
/* The default of kernel.perf_event_max_stack. */
#define USUAL_DEEPEST_CHAIN 127
#define CHAIN_LIMIT_ADVICE "reach the kernel's limit; raise kernel.perf_event_max_stack"

/* What `perf record --off-cpu` calls its event. */
#define OFF_CPU_EVENT "offcpu-time"
/* Stands for the times near 2^64 that perf gives to the sums of that event, to sort them last. */
#define AFTER_THE_END INT64_MAX

/* The first columns of every kind. A period that is a time also has the name `time_metric`. */
static inline struct kind *perf_kind(struct profile *profile, const char *event,
                                     const char *time_metric) {
    const struct column_spec metrics[] = {
        {PERIOD, time_metric ? UNIT_NS : UNIT_COUNT, true, time_metric, ACCRUES_AT_START},
        COLUMN_SAMPLES};
    return profile_kind(profile, event, metrics, COUNT_OF(metrics));
}

/* One reading of the samples' clock, with its date. Both are in ns, and 0 if they are unknown. */
struct clock_reading {
    int64_t time, date;
};
/* Makes times count from the first sample, and gives the trace that sample's date. */
MUST_USE struct error *perf_start_at(struct profile *profile, int64_t first_time,
                                     struct clock_reading clock);

/* These two functions add no message if the count is 0. */
void perf_report_lost(struct profile *profile, uint64_t lost);
void perf_report_cut(struct profile *profile, uint64_t cut, uint64_t samples, const char *reason);

#endif
