/* The loader's side of the readers that are not in C. Every `readers` may be NULL. */
#ifndef PROFSH_LOAD_SCRIPT_READERS_H
#define PROFSH_LOAD_SCRIPT_READERS_H

#include "profsh/script_readers.h"

struct candidate {
    const struct reader *reader;
    enum match match;
};

/* Call this before any worker may need the readers. */
MUST_USE struct error *declare_script_readers(struct script_readers *readers);
/* Replaces `best` if one of the readers has stronger evidence. */
MUST_USE struct error *find_surer_script_reader(struct script_readers *readers, struct text head,
                                                struct candidate *best);
static inline bool is_script_reader(const struct reader *reader) {
    return !reader->read;
}
static inline bool used_script_readers(const struct open_options *options) {
    return options->script_readers && options->script_readers->were_used;
}
/* Sets the reading's profile. */
MUST_USE struct error *run_script_reader(struct reading *reading, const struct reader *reader);

#endif
