/* Splits the reading of one input among the workers. */
#ifndef PROFSH_PARTS_H
#define PROFSH_PARTS_H

#include "profsh/profile.h"

/* Consecutive ranges of a text input, one for each worker. */
struct text_parts {
    size_t count;
    uint64_t bounds[JOBS_LIMIT + 1]; /* part i is bounds[i] to bounds[i + 1] */
};

/* Divides the range from `start` to `limit` into parts. Each part begins at a line that `can_begin`
 * accepts, or at any line if that is NULL. */
MUST_USE struct error *split_text(const struct input *input, unsigned jobs, uint64_t start,
                                  uint64_t limit, bool (*can_begin)(struct text line),
                                  struct text_parts *parts);

typedef struct error *part_reader(void *shared, size_t index, struct profile *part);
/* Calls read(shared, i, part) on the workers, each with a private profile, and appends the parts
 * to `profile` in order. Report damage afterwards, from `shared`: the messages must
 * not depend on the number of parts. Part 0 is `profile` itself. */
MUST_USE struct error *read_in_parts(struct context *context, struct profile *profile, size_t count,
                                     part_reader *read, void *shared);
/* Like read_in_parts, but calls finish(shared) when all parts are read and none is appended yet.
 * So it can add to each part what depends on the others. */
MUST_USE struct error *read_in_parts_and_finish(struct context *context, struct profile *profile,
                                                size_t count, part_reader *read,
                                                struct error *(*finish)(void *shared),
                                                void *shared);

#endif
