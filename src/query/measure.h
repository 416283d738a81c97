/* The steps by which a view finds what it sums, for the files that explain or compare them. */
#ifndef PROFSH_QUERY_MEASURE_H
#define PROFSH_QUERY_MEASURE_H

#include "view.h"

/* Sets chosen[source] to the kind from which that input supplies the measure, or to NULL if it has
 * nothing to add. Returns false if an input that must count cannot. */
bool choose_kinds(const struct view *view, const struct measure *measure,
                  const struct kind **chosen);
/* The error for when choose_kinds returns false. It lists each input's events, and the options that
 * would work. */
MUST_USE NEVER_NULL struct error *explain_unlike_inputs(const struct view *view);
/* The kind of this name, or else the only one of this event: "cycles" finds "cycles:u". */
const struct kind *find_kind_named(const struct profile *profile, const char *name);
/* The column of the metric with this name, or else of such a numeric field; or -1. */
int find_summable(const struct kind *kind, const char *name);

#endif
