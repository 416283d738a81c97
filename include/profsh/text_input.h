/* The one way from bytes to text, for readers in C and for Lua.
 *
 *  1. A UTF-8 byte-order mark is dropped, and UTF-16 with a byte-order mark becomes UTF-8.
 *  2. UTF-16 without a mark is refused.
 *  3. Lines may end in LF, CR LF or CR. */
#ifndef PROFSH_TEXT_INPUT_H
#define PROFSH_TEXT_INPUT_H

#include "profsh/input.h"

/* Whether input_decode_text would change the input. This looks only at its head. */
bool input_needs_decoding(const struct input *input);
/* Expands the input and converts it, so that window_line can read it. CR LF may remain. */
MUST_USE struct error *input_decode_text(struct input *input);
/* Decodes a text file that accompanies a trace, and then reads it like input_read_all. A file that
 * holds a NUL is refused. */
MUST_USE struct error *input_read_text(struct input *input, char **text);
/* Decodes bytes in memory, and ends every line in LF. The caller frees `text`. NUL is allowed,
 * since it may separate the paths in a list. */
MUST_USE struct error *decode_text(struct context *context, struct text bytes, char **text,
                                   size_t *size);
/* Recognises UTF-16 that is mostly ASCII, in which every other byte is 0. */
bool is_unmarked_utf16(struct text head);

#endif
