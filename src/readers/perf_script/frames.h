/* Collects the frames of one sample after another. */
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
    bool has_inlines; /* in any sample so far */
};

/* These functions record failures in the profile. This returns 0 for a line that is no frame. */
frame_id frame_list_parse(struct frame_list *list, struct text line);
/* The same, but it does not parse a line that it has been given before. */
frame_id frame_list_recall(struct frame_list *list, struct text line);
static inline void frame_list_add(struct frame_list *list, frame_id frame) {
    if (UNLIKELY(!vec_push(&list->frames, frame)))
        profile_fail(list->profile, error_no_memory());
}
/* Returns false for a line of another sort. */
bool frame_list_add_source(struct frame_list *list, struct text line);
/* Empties the list. `calls` is the number of frames that were not inlined. */
stack_id frame_list_take_stack(struct frame_list *list, size_t *calls);
void frame_list_free(struct frame_list *list);

#endif
