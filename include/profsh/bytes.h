/* Reads integers and strings from memory, with bounds checks and in either byte order. */
#ifndef PROFSH_BYTES_H
#define PROFSH_BYTES_H

#include "profsh/text.h"

/* Loads an unaligned integer of 1 to 8 bytes. This is one instruction if the size and the order are
 * constants. */
static inline uint64_t load_uint(const void *bytes, size_t size, bool big_endian) {
    uint64_t value = 0;
    memcpy(&value, bytes, size);
    if (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)
        value = __builtin_bswap64(value);
    return big_endian ? __builtin_bswap64(value) >> (64 - 8 * size) : value;
}
static inline uint64_t load_le(const void *bytes, size_t size) {
    return load_uint(bytes, size, false);
}
static inline uint64_t load_be(const void *bytes, size_t size) {
    return load_uint(bytes, size, true);
}

/* Reads values from memory. A read past the end returns zero and sets `overrun`, so a decoder can
 * read a whole record and check once. */
struct cursor {
    const uint8_t *at, *end;
    bool big_endian, overrun;
};

static inline struct cursor cursor_over(const void *data, size_t size, bool big_endian) {
    return (struct cursor){data, (const uint8_t *)data + size, big_endian, false};
}
static inline size_t cursor_left(const struct cursor *cursor) {
    return (size_t)(cursor->end - cursor->at);
}
/* The next `size` bytes, or NULL. */
static inline const uint8_t *cursor_take(struct cursor *cursor, uint64_t size) {
    if (UNLIKELY(size > cursor_left(cursor))) {
        cursor->at = cursor->end;
        cursor->overrun = true;
        return NULL;
    }
    cursor->at += size;
    return cursor->at - size;
}
static inline uint64_t cursor_uint(struct cursor *cursor, size_t size) {
    const uint8_t *bytes = cursor_take(cursor, size);
    return bytes ? load_uint(bytes, size, cursor->big_endian) : 0;
}
static inline uint8_t cursor_u8(struct cursor *cursor) {
    return (uint8_t)cursor_uint(cursor, 1);
}
static inline uint16_t cursor_u16(struct cursor *cursor) {
    return (uint16_t)cursor_uint(cursor, 2);
}
static inline uint32_t cursor_u32(struct cursor *cursor) {
    return (uint32_t)cursor_uint(cursor, 4);
}
static inline uint64_t cursor_u64(struct cursor *cursor) {
    return cursor_uint(cursor, 8);
}
static inline struct text cursor_text(struct cursor *cursor, uint64_t size) {
    const uint8_t *bytes = cursor_take(cursor, size);
    return bytes ? (struct text){(const char *)bytes, size} : TEXT("");
}
/* Text up to a NUL, which is consumed too, or up to the end. */
struct text cursor_string(struct cursor *cursor);
/* Unsigned LEB128, also known as a protobuf varint. More than ten bytes is an overrun. */
static inline uint64_t cursor_uleb(struct cursor *cursor) {
    if (LIKELY(cursor->at < cursor->end && *cursor->at < 0x80))
        return *cursor->at++;
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 70 && cursor->at < cursor->end; shift += 7) {
        uint8_t byte = *cursor->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor->at = cursor->end;
    cursor->overrun = true;
    return 0;
}
int64_t cursor_sleb(struct cursor *cursor);

#endif
