/* Reads decimal numbers by moving the point among their digits. */
#include "profsh/decimal.h"

#define FRACTION_DIGITS 18
/* Larger exponents are read as this one, which keeps the arithmetic on positions in range. */
#define EXPONENT_LIMIT ((uint64_t)1 << 40)

static bool take_char(struct text *rest, char wanted) {
    if (!rest->size || rest->data[0] != wanted)
        return false;
    *rest = text_after(*rest, 1);
    return true;
}

static struct text take_digits(struct text *rest) {
    struct text digits = {rest->data, 0};
    while (digits.size < rest->size && is_digit(digits.data[digits.size]))
        digits.size++;
    if (digits.size)
        *rest = text_after(*rest, digits.size);
    return digits;
}

static bool take_exponent(struct text *rest, int64_t *exponent) {
    bool is_negative = take_char(rest, '-');
    if (!is_negative)
        take_char(rest, '+');
    struct text digits = take_digits(rest);
    uint64_t size;
    if (!text_to_u64(digits, 10, &size) || size > EXPONENT_LIMIT)
        size = EXPONENT_LIMIT;
    *exponent = is_negative ? -(int64_t)size : (int64_t)size;
    return digits.size > 0;
}

static uint64_t append_digit(uint64_t whole, unsigned digit) {
    if (__builtin_mul_overflow(whole, 10, &whole) || __builtin_add_overflow(whole, digit, &whole))
        return UINT64_MAX;
    return whole;
}

static uint64_t fraction_weight(int64_t place) {
    uint64_t weight = 1;
    for (; place < FRACTION_DIGITS - 1; place++)
        weight *= 10;
    return weight;
}

/* `before_point` counts the digits that have yet to go into the whole part. It is negative once
 * the point has been passed. */
static ALWAYS_INLINE void add_digits(struct decimal *number, struct text digits,
                                     int64_t *before_point) {
    for (size_t i = 0; i < digits.size; i++, --*before_point) {
        unsigned digit = (unsigned)(digits.data[i] - '0');
        if (*before_point > 0)
            number->whole = append_digit(number->whole, digit);
        else if (-*before_point < FRACTION_DIGITS)
            number->fraction += digit * fraction_weight(-*before_point);
    }
}

bool decimal_parse(struct text text, unsigned syntax, int scale, struct decimal *number) {
    struct decimal result = {.is_negative = (syntax & DECIMAL_SIGN) && take_char(&text, '-')};
    struct text whole = take_digits(&text), fraction = TEXT("");
    if (take_char(&text, '.') || ((syntax & DECIMAL_COMMA) && take_char(&text, ',')))
        fraction = take_digits(&text);
    int64_t exponent = 0;
    bool has_exponent =
        (syntax & DECIMAL_EXPONENT) && (take_char(&text, 'e') || take_char(&text, 'E'));
    if (has_exponent && !take_exponent(&text, &exponent))
        return false;
    if (text.size || !whole.size || ((syntax & DECIMAL_NEEDS_FRACTION) && !fraction.size))
        return false;
    int64_t before_point = (int64_t)whole.size + scale + exponent;
    add_digits(&result, whole, &before_point);
    add_digits(&result, fraction, &before_point);
    for (; before_point > 0 && result.whole && result.whole != UINT64_MAX; before_point--)
        result.whole = append_digit(result.whole, 0);
    *number = result;
    return true;
}

bool decimal_to_scaled(struct text text, unsigned syntax, int scale, int64_t *value) {
    struct decimal number;
    if (!decimal_parse(text, syntax, scale, &number))
        return false;
    int64_t size = INT64_MAX;
    if (number.whole < INT64_MAX)
        size = (int64_t)number.whole + (number.fraction >= DECIMAL_FRACTION_UNIT / 2);
    *value = number.is_negative ? -size : size;
    return true;
}
