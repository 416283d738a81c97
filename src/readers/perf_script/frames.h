/* Collects the frames of one sample after another. A line that was seen before is not parsed. */
#ifndef PROFSH_READERS_PERF_SCRIPT_FRAMES_H
#define PROFSH_READERS_PERF_SCRIPT_FRAMES_H

#include "profsh/profile.h"
#include "profsh/stack_cache.h"

struct frame_list {
    struct profile *profile;
    id_list frames; /* innermost first */
    struct fingerprint_map known_lines;
    struct int_map placed_inlines;
    struct stack_cache stacks;
    struct buffer name;
};

/* These two functions return false for a line of another sort. They record failures in the
 * profile. */
bool frame_list_add(struct frame_list *list, struct text line);
bool frame_list_add_source(struct frame_list *list, struct text line);
/* Empties the list. `calls` is the number of frames that were not inlined. */
stack_id frame_list_take_stack(struct frame_list *list, size_t *calls);
void frame_list_free(struct frame_list *list);

#endif
