/* Writes a view's current kind in the formats of other tools.
 *
 * Everything in a file is numbered in the order in which events first have it, never by id, so the
 * bytes do not vary with the workers. Of a kind with arcs only the self costs are written.
 */
#ifndef PROFSH_WRITERS_H
#define PROFSH_WRITERS_H

#include "profsh/digest.h"

#include <stdio.h>

/* Leaves the file open, and may leave bytes in its buffer. */
typedef struct error *writer_function(struct view *view, FILE *file);
writer_function write_pprof, write_folded, write_speedscope, write_callgrind, write_chrome;

struct export_format {
    const char *name;
    writer_function *write;
    /* The file names that choose the format, up to a NULL. `*` stands for any text. */
    const char *file_names[3];
    bool has_one_metric;
};

/* Ends with a row whose name is NULL. */
extern const struct export_format export_formats[];

/* For the page: appends the stacks and rows of a digest, as packed.c describes. */
MUST_USE struct error *pack_digest(const struct digest *digest, struct buffer *out);
/* Appends the bytes deflated (RFC 1950), in base64. */
MUST_USE struct error *pack_as_text(struct text bytes, struct buffer *out);

#endif
