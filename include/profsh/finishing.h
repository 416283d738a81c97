/* Changes that a reader can make only after it has stored all events. */
#ifndef PROFSH_FINISHING_H
#define PROFSH_FINISHING_H

#include "profsh/profile.h"

/* Subtracts `origin` from every `time` and `freed`. Times must count from the start of the trace,
 * but a reader whose events are not in order knows that start only at the end. */
MUST_USE struct error *profile_count_time_from(struct profile *profile, int64_t origin);
/* Removes each field that no event of its kind has a value for. So a reader can declare every
 * field that its format allows. Metrics are kept. */
void profile_drop_unused_fields(struct profile *profile);

#endif
