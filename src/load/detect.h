/* Reading one trace: what the loader needs from detect.c. */
#ifndef PROFSH_LOAD_DETECT_H
#define PROFSH_LOAD_DETECT_H

#include "profsh/stack_cache.h"

#include "profsh/load.h"

/* Several traces in one profile. The files of a fleet have mostly the same names and stacks. A
 * reader that `pools` looks them up here, which saves building them for each file and translating
 * them when merging. */
struct pool {
    struct profile *profile;
    struct stack_cache stacks;
};
void pool_free(struct pool *pool);

/* The reader that takes this folder as one trace, or NULL. */
const struct reader *find_folder_reader(const char *path);
/* Detects the format of one file or folder, and reads it. Errors and messages name the path. */
MUST_USE struct error *read_trace(struct context *context, const char *path,
                                  const struct open_options *options, bool may_defer,
                                  struct profile **profile);
/* Like read_trace, but adds to `pool`. After an error the pool can only be freed. */
MUST_USE struct error *pool_trace(struct context *context, const char *path,
                                  const struct open_options *options, struct pool *pool);
/* Reads each trace into `merged`. Only a stray file of a folder is skipped by default. */
MUST_USE struct error *merge_traces(struct context *context, const struct trace_list *list,
                                    const struct open_options *options, struct profile *merged);

#endif
