/* Readers that the embedding program supplies: for profsh, those written in Lua. They are graded
 * with the readers in C, by regular expressions, so that recognising a file runs none of their
 * code.
 *
 * The callbacks are called only on the thread that called load_profile, and never while a worker is
 * running. */
#ifndef PROFSH_SCRIPT_READERS_H
#define PROFSH_SCRIPT_READERS_H

#include "profsh/readers.h"

struct script_readers {
    /* Adds the readers and their patterns. It is called at most once, and only if they matter. */
    struct error *(*declare)(struct script_readers *readers);
    /* Reads an expanded input into a new, sealed profile whose messages name the input. */
    struct error *(*read)(struct script_readers *readers, const char *name, struct input *input,
                          struct profile **profile);

    /* The loader's own. */
    struct arena arena;
    VEC(struct reader *) readers; /* each has only `name` and `binary` */
    VEC(struct script_pattern) patterns;
    bool are_declared, were_used;
    bool must_wait; /* workers are running, so reading fails with ERROR_NEEDS_CALLER */
};

MUST_USE struct error *script_readers_add(struct script_readers *readers, const char *name,
                                          bool binary);
/* Adds evidence for the reader that was added last. The pattern is matched against the bytes of a
 * file's head, in which ^ is the start of a line and \A that of the file. */
MUST_USE struct error *script_readers_add_pattern(struct script_readers *readers, enum match match,
                                                  const char *pattern);
void script_readers_free(struct script_readers *readers);

#endif
