/* Counts occurrences of damage, so that one warning reports them all. The warning is the same for
 * any number of workers. */
#ifndef PROFSH_TALLY_H
#define PROFSH_TALLY_H

#include "profsh/profile.h"

/* How often one kind of damage occurred, and its first offset or line. */
struct tally {
    uint64_t count, first;
};

static inline void tally_merge(struct tally *tally, struct tally other) {
    if (other.count && (!tally->count || other.first < tally->first))
        tally->first = other.first;
    tally->count += other.count;
}
static inline void tally_add(struct tally *tally, uint64_t place) {
    tally_merge(tally, (struct tally){1, place});
}

/* Warns "PLACE FIRST: PROBLEM (COUNT in all)", unless the count is 0. `place` says what the tally
 * was given: "offset" or "line", after a file's name if the trace has several files. */
void tally_warn(struct profile *profile, struct tally tally, const char *place,
                const char *problem);
/* Like tally_warn, for lines or records that were left out: "...; COUNT such skipped". */
void tally_warn_skipped(struct profile *profile, struct tally tally, const char *place,
                        const char *problem);

#endif
