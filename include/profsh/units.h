/* The units of fields and metrics, and how people write them. */
#ifndef PROFSH_UNITS_H
#define PROFSH_UNITS_H

#include "profsh/text.h"

/* UNIT_NUMBER is a label such as a thread id: never scaled or grouped in thousands. */
enum unit { UNIT_NUMBER, UNIT_COUNT, UNIT_NS, UNIT_BYTES, UNIT_ADDRESS, UNIT_TEXT, UNIT_RATIO };
const char *unit_name(enum unit unit);

/* What a number written with this suffix ("ms", "KiB") is multiplied by; 0 if it is no unit. */
int64_t unit_factor(struct text suffix, enum unit *unit);

#endif
