/* Turns files into profiles, through the reader that recognises each. */
#ifndef PROFSH_LOAD_H
#define PROFSH_LOAD_H

#include "profsh/path.h"
#include "profsh/readers.h"

/* With more inputs than this, equal events that have no time are added up while the inputs are
 * merged. */
#define FLEET_SIZE 100

struct trace_list {
    path_list paths;
    VEC(bool) are_from_folders; /* for each path: it was found there, not given */
    char *subfolder;            /* the first that was passed over, or NULL */
};
void trace_list_free(struct trace_list *list);

/* Lists the traces that the paths stand for. A path is a file, "-" or a folder. A folder is one
 * trace if a reader recognises it; otherwise it stands for its children. */
MUST_USE struct error *list_traces(const char *const *paths, size_t count, struct trace_list *list);
/* Reads the traces that the paths stand for, and merges them. */
MUST_USE struct error *load_profile(struct context *context, const char *const *paths, size_t count,
                                    const struct open_options *options, struct profile **profile);

/* NULL ends the list. Of two readers that are equally sure of a file, the earlier one gets it. */
extern const struct reader *const all_readers[];

#endif
