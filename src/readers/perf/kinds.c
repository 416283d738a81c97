/* The start of a recording, and the messages about lost samples and cut stacks. */
#include "kinds.h"

#include "profsh/finishing.h"

#include <inttypes.h>

struct error *perf_start_at(struct profile *profile, int64_t first_time,
                            struct clock_reading clock) {
    int64_t date;
    if (clock.date > 0 && clock.time >= 0 && first_time != INT64_MAX &&
        !__builtin_add_overflow(clock.date, first_time - clock.time, &date))
        profile->sources.items[0].start_date = MAX(date, 0);
    return profile_count_time_from(profile, first_time);
}

void perf_report_lost(struct profile *profile, uint64_t lost) {
    if (!lost)
        return;
    profile_fact(profile, "lost samples", "%" PRIu64, lost);
    profile_warn(profile,
                 "%" PRIu64 " samples were lost while recording and are in no total; "
                 "record with a larger -m or a lower frequency",
                 lost);
}

void perf_report_cut(struct profile *profile, uint64_t cut, uint64_t samples, const char *reason) {
    if (cut)
        profile_note(profile, "%" PRIu64 " of %" PRIu64 " stacks lack outer frames: they %s", cut,
                     samples, reason);
}
