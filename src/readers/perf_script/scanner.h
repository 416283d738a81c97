/* Splits `perf script` text into lines, and numbers the distinct ones that begin with a tab. Those
 * are frames, and nearly all repeat, so the parser is left with a small part of the text.
 *
 * A compressed file cannot be divided among workers. Instead, one thread inflates and scans it
 * while another parses, and little has to pass between their caches. */
#ifndef PROFSH_READERS_PERF_SCRIPT_SCANNER_H
#define PROFSH_READERS_PERF_SCRIPT_SCANNER_H

#include "profsh/input.h"
#include "profsh/relay.h"
#include "profsh/stack_repeats.h"

struct line_block {
    /* For each line, its number or 0. Numbers count up from 1 in order of first appearance. */
    id_list numbers;
    /* The lines whose number is 0 or new, each with a newline. It is padded like a window. */
    struct buffer text;
    bool ends_early; /* its last line is the file's, had no newline, and has the number 0 */
};

struct scanner {
    struct window window;
    struct fingerprint_map numbers;
    uint32_t last_number;
    struct line_block blocks[RELAY_SLOTS];
    struct relay *relay;
};

/* Free the scanner whether or not this succeeds. */
MUST_USE struct error *scanner_begin(struct scanner *scanner, const struct input *input,
                                     uint64_t start, uint64_t limit);
/* The block is valid until the next call, and NULL at the end. */
MUST_USE struct error *scanner_next(struct scanner *scanner, const struct line_block **block);
void scanner_free(struct scanner *scanner);

#endif
