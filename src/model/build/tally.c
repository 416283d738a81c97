/* Turns a tally of damage into one warning. */
#include "profsh/tally.h"

#include <inttypes.h>

void tally_warn(struct profile *profile, struct tally tally, const char *place,
                const char *problem) {
    if (tally.count)
        profile_warn(profile, "%s %" PRIu64 ": %s (%" PRIu64 " in all)", place, tally.first,
                     problem, tally.count);
}

void tally_warn_skipped(struct profile *profile, struct tally tally, const char *place,
                        const char *problem) {
    if (tally.count)
        profile_warn(profile, "%s %" PRIu64 ": %s; %" PRIu64 " such skipped", place, tally.first,
                     problem, tally.count);
}
