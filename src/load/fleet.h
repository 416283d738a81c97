/* Lets a fleet of inputs, whose equal events were added up, be read again with its single
 * events. */
#ifndef PROFSH_LOAD_FLEET_H
#define PROFSH_LOAD_FLEET_H

#include "profsh/load.h"

/* Gives the profile a reloader with its own copy of the paths and options. */
MUST_USE struct error *remember_fleet(struct profile *profile, const char *const *paths,
                                      size_t count, const struct open_options *options,
                                      unsigned jobs);

#endif
