/* A profiler's own frames.
 *
 * A profiler that traces allocations, waits or I/O does so from inside wrappers, which are then
 * innermost in every event and say nothing about the program. A reader marks such functions with
 * `is_profiler`, and the loader charges their callers, so no report needs to know of them. */
#ifndef PROFSH_OWN_FRAMES_H
#define PROFSH_OWN_FRAMES_H

#include "profsh/profile.h"

/* Whether a base name is that of a library which a profiler loads into the program. All functions
 * of such a module are marked, in every format, and so also in an export that is read again. */
bool is_profiler_module(struct text name);

/* Removes marked functions from the stacks of allocations, waits and I/O. Clock and counter samples
 * keep theirs, since time in the profiler was really spent there. */
MUST_USE struct error *profile_charge_callers(struct profile *profile);

#endif
