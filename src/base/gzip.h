/* Inflates gzip members, one after another or several at once. */
#ifndef PROFSH_BASE_GZIP_H
#define PROFSH_BASE_GZIP_H

#include "profsh/text.h"
#include "profsh/workers.h"

#include <isa-l/igzip_lib.h>

#define GZIP_MAGIC TEXT("\x1f\x8b\x08")

struct inflater {
    struct inflate_state state;
    struct isal_gzip_header header;
    bool is_past_header;
};

/* Gets ready for the start of a member. */
void inflater_begin(struct inflater *inflater);
/* Takes from `in`, and sets `produced`, until either is used up or the member ends. Returns why
 * the data is damaged, or NULL. */
const char *inflater_step(struct inflater *inflater, struct text *in, char *out, size_t capacity,
                          size_t *produced);
bool inflater_has_ended(const struct inflater *inflater);

/* A run of whole members of a file, inflated by all workers. A JVM writes one for each megabyte. */
struct member_batch;

/* Inflates some members from `offset` on, where one begins, and sets `consumed` to their packed
 * size. That is 0 if the first is large or damaged, and so has to be read in the usual way. */
MUST_USE struct error *member_batch_inflate(struct member_batch **batch, struct context *context,
                                            int fd, uint64_t offset, size_t *consumed);
/* Moves the next bytes of the batch to `out`, and returns how many. A NULL batch has none. */
size_t member_batch_take(struct member_batch *batch, char *out, size_t capacity);
void member_batch_free(struct member_batch *batch);

#endif
