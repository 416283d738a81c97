/* What the text and the binary half of the index share. */
#ifndef PROFSH_HPROF_INDEX_H
#define PROFSH_HPROF_INDEX_H

#include "profsh/hprof.h"

/* Adds a part, and works out which section it belongs to. */
MUST_USE struct error *hprof_add_part(struct hprof_file *file, struct hprof_part part);
MUST_USE struct error *hprof_add_trace(struct hprof_file *file, struct hprof_trace trace);
MUST_USE struct error *hprof_name_thread(struct hprof_file *file, uint32_t serial,
                                         struct text name);
/* `file_name` may be a placeholder, and `line` one of the negative codes. */
frame_id hprof_make_frame(struct profile *profile, struct text class_name, struct text method,
                          struct text signature, struct text file_name, int64_t line);

/* The offset in `head` of the line that begins a text file, or SIZE_MAX. */
size_t hprof_find_text_header(struct text head);
MUST_USE struct error *hprof_index_text(struct hprof_file *file);
MUST_USE struct error *hprof_index_binary(struct hprof_file *file);
/* These read from the file's window. */
MUST_USE struct error *hprof_text_frames(struct hprof_file *file, id_list *frames);
MUST_USE struct error *hprof_binary_frames(struct hprof_file *file, id_list *frames);

#endif
