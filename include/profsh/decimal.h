/* Reads decimal numbers exactly. A double cannot hold a time such as 1700000000.123456789 to the
 * nanosecond, so no floating point is used. Nothing here depends on the locale. */
#ifndef PROFSH_DECIMAL_H
#define PROFSH_DECIMAL_H

#include "profsh/text.h"

/* A number is digits, optionally followed by a point and more digits. These bits change that. */
enum decimal_syntax {
    DECIMAL_PLAIN = 0,
    DECIMAL_SIGN = 1,          /* it may begin with a minus */
    DECIMAL_EXPONENT = 2,      /* it may end like 1.5e-05 */
    DECIMAL_COMMA = 4,         /* a comma may stand for the point */
    DECIMAL_NEEDS_FRACTION = 8 /* it must have digits after the point */
};

#define DECIMAL_FRACTION_UNIT UINT64_C(1000000000000000000)

struct decimal {
    uint64_t whole;    /* UINT64_MAX if the number is too large for that */
    uint64_t fraction; /* in parts of DECIMAL_FRACTION_UNIT; further digits are dropped */
    bool is_negative;
};

/* Reads all of `text` as a number, multiplied by 10 to the power `scale`. Returns false if the
 * text is not a number. */
bool decimal_parse(struct text text, unsigned syntax, int scale, struct decimal *number);
/* Like decimal_parse, but rounds to the nearest integer: with a scale of 9, seconds become ns. A
 * number that is too large becomes INT64_MAX or -INT64_MAX, which the caller should check for. */
bool decimal_to_scaled(struct text text, unsigned syntax, int scale, int64_t *value);

#endif
