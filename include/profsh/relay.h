/* Runs one stage of reading a few steps ahead of the next, on a thread of its own. The caller owns
 * RELAY_SLOTS slots of any type. The relay has them filled in turn, and lends one at a time. */
#ifndef PROFSH_RELAY_H
#define PROFSH_RELAY_H

#include "profsh/workers.h"

#define RELAY_SLOTS 16
#define RELAY_END SIZE_MAX

/* Fills a slot. At the end it sets `has_ended` instead. */
typedef struct error *slot_filler(void *source, size_t slot, bool *has_ended);

struct relay;

/* Without a thread, slot 0 is filled whenever one is asked for. A thread must not wait for a pipe,
 * since no signal stops it. Returns NULL when memory runs out. */
struct relay *relay_create(slot_filler *fill, void *source, bool may_use_thread);
/* The slot is valid until the next call. It is RELAY_END at the end and after an error. */
MUST_USE struct error *relay_next(struct relay *relay, size_t *slot);
/* Stops the thread. Until then, nothing else may use the source. */
void relay_free(struct relay *relay);

#endif
