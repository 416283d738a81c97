/* Lets a trace be read again in full, if its events were added up or left unread. */
#ifndef PROFSH_LOAD_RELOAD_H
#define PROFSH_LOAD_RELOAD_H

#include "profsh/load.h"

/* Gives the profile a reloader with its own copy of the paths and options. */
MUST_USE struct error *remember_inputs(struct profile *profile, const char *const *paths,
                                       size_t count, const struct open_options *options,
                                       unsigned jobs);

/* False for standard input and for a pipe. */
static inline bool can_be_read_again(const char *path) {
    return strcmp(path, "-") != 0 && (path_is_file(path) || path_is_folder(path));
}

#endif
