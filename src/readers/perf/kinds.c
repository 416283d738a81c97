/* The messages that both perf readers give about lost samples and cut stacks. */
#include "kinds.h"

#include <inttypes.h>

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
