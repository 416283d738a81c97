/* The units of fields and metrics, and how people write them. */
#ifndef PROFSH_UNITS_H
#define PROFSH_UNITS_H

#include "profsh/text.h"

/* UNIT_NUMBER is a label such as a thread id: never scaled or grouped in thousands. */
enum unit {
    UNIT_NUMBER,
    UNIT_COUNT,
    UNIT_NS,
    UNIT_BYTES,
    UNIT_ADDRESS,
    UNIT_TEXT,
    UNIT_RATIO,
    UNIT_DATE,    /* ns since 1970 */
    UNIT_BOOLEAN, /* like UNIT_RATIO, only in a table */
    UNIT_COUNT_OF
};
const char *unit_name(enum unit unit);

/* What a number written with this suffix ("ms", "KiB") is multiplied by; 0 if it is no unit. */
int64_t unit_factor(struct text suffix, enum unit *unit);

/* A value in some producer's unit, multiplied by `scale`, is a value in `unit`. */
struct scaled_unit {
    enum unit unit;
    int64_t scale;
};

/* Looks up a unit as trace files spell it, such as "microseconds" or "KB". As in pprof, case and a
 * plural's "s" do not matter, and a kilobyte is 1,024 bytes. An unknown name returns `otherwise`.
 */
struct scaled_unit unit_from_name(struct text name, enum unit otherwise);
/* The name to write to such a file. NULL for a unit that files have no name for. */
const char *unit_long_name(enum unit unit);

#endif
