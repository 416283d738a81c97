/* The parts of the byte cursor that are too long to inline. */
#include "profsh/bytes.h"

struct text cursor_string(struct cursor *cursor) {
    struct text rest = {(const char *)cursor->at, cursor_left(cursor)};
    struct text string = text_split(&rest, '\0');
    cursor->at = (const uint8_t *)rest.data;
    return string;
}

int64_t cursor_sleb(struct cursor *cursor) {
    const uint8_t *start = cursor->at;
    uint64_t value = cursor_uleb(cursor);
    size_t bits = 7 * (size_t)(cursor->at - start);
    if (!cursor->overrun && bits < 64 && (cursor->at[-1] & 0x40))
        value |= UINT64_MAX << bits;
    return (int64_t)value;
}
