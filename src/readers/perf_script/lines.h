/* The lines of `perf script`:
 *
 *     COMM [PID/]TID [CPU] SECONDS.FRACTION: PERIOD EVENT: [frame or tracepoint text]
 *     <tab> ADDRESS SYMBOL+0xOFFSET (MODULE)
 *       FILE:LINE
 *
 * -F can leave out any field, and names may hold spaces, digits and colons. So a heading is read
 * outwards from its time or its event, and where words alone are ambiguous, perf's column widths
 * decide. */
#ifndef PROFSH_READERS_PERF_SCRIPT_LINES_H
#define PROFSH_READERS_PERF_SCRIPT_LINES_H

#include "profsh/text.h"

#define NS_DIGITS 9

/* The first line of a sample. Absent numbers are VALUE_NIL. */
struct heading {
    struct text thread, event;
    struct text frame; /* of a sample without a call graph */
    struct text rest;  /* all that follows the time */
    int64_t pid, tid, core, time, period;
};

struct frame_line {
    uint64_t address;
    struct text symbol, module;
    bool is_inlined;
};

static inline bool is_blank_line(struct text line) {
    return !line.size || ((uint8_t)line.data[line.size - 1] <= ' ' && !text_trim(line).size);
}
/* Returns false if nothing marks the line as a heading. `heading` is filled in either way. */
bool parse_heading(struct text line, struct heading *heading);
bool parse_frame_line(struct text line, struct frame_line *frame);
/* Whether `text`, which is the end of `line`, is a frame that is spelled and spaced exactly as perf
 * prints one. */
bool is_unmistakable_frame(struct text line, struct text text);
/* Drops what -F can add after the frame: registers, branches, the instruction, page sizes. */
struct text without_late_fields(struct text line);
/* What -F +srcline adds below a frame. `number` is 0 where perf found no line. */
bool parse_source_line(struct text line, struct text *file, uint32_t *number, bool *is_inlined);

#endif
