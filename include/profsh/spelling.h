/* Suggests the nearest valid name for one that was misspelt. */
#ifndef PROFSH_SPELLING_H
#define PROFSH_SPELLING_H

#include "profsh/error.h"
#include "profsh/text.h"

/* Collects the valid choices, to explain a name that is none of them. */
struct choices {
    struct text wanted;
    struct buffer listed;
    const char *nearest;
    size_t distance;
};
void choices_add(struct choices *choices, const char *name);
/* "PROBLEM 'wanted'; did you mean ...? There are: ...". Frees the choices. */
MUST_USE struct error *choices_error(struct choices *choices, const char *problem);

#endif
