/* The collector's XML, which is not well formed: many roots, NUL padding and nothing escaped. */
#ifndef PROFSH_READERS_GPROFNG_XML_H
#define PROFSH_READERS_GPROFNG_XML_H

#include "profsh/text.h"

struct xml_element {
    struct text name, attributes, content;
};

/* Takes the next opening tag from `rest`. One that is cut short ends the file. */
bool xml_next(struct text *rest, struct xml_element *element);
/* Empty if absent. */
struct text xml_value(const struct xml_element *element, const char *name);
bool xml_has(const struct xml_element *element, const char *name, const char *value);
/* Decimal or 0x hex; 0 if absent. */
uint64_t xml_number(const struct xml_element *element, const char *name);
/* Seconds with a fraction, as ns; 0 if absent. */
int64_t xml_time(const struct xml_element *element, const char *name);

#endif
