/* Tells the JSON formats apart. */
#ifndef PROFSH_LOAD_JSON_FORMATS_H
#define PROFSH_LOAD_JSON_FORMATS_H

#include "profsh/input.h"

/* Sets `name` to that of the input's reader, or to NULL. If the input begins like JSON, it is
 * expanded and read up to its first telling key, however far in that is. */
MUST_USE struct error *identify_json(struct input *input, const char **name);

#endif
