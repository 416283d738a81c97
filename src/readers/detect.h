/* Reading one trace: what the loader needs from detect.c. */
#ifndef PROFSH_READERS_DETECT_H
#define PROFSH_READERS_DETECT_H

#include "profsh/readers.h"

/* The reader that takes this folder as one trace, or NULL. */
const struct reader *find_folder_reader(const char *path);
/* Tells the format of one file or folder and reads it. Errors and messages name the path. */
MUST_USE struct error *read_trace(struct context *context, const char *path,
                                  const struct open_options *options, struct profile **profile);
/* Reads each trace into `merged`. One that fails is skipped with a warning, unless `strict`. */
MUST_USE struct error *merge_traces(struct context *context, const path_list *traces,
                                    const struct open_options *options, struct profile *merged);

#endif
