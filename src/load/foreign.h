/* The formats that profsh can name but not read. */
#ifndef PROFSH_LOAD_FOREIGN_H
#define PROFSH_LOAD_FOREIGN_H

#include "profsh/readers.h"

/* Names the format of a file that begins with `head`, and says what to do with it. Returns NULL
 * unless the evidence is stronger than `rival`, the best match among the readers. */
const char *describe_foreign_format(struct text head, enum match rival);

#endif
