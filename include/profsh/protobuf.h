/* The wire format of protocol buffers, in both directions. The field numbers of a format belong
 * in a header of its own, such as pprof_format.h. */
#ifndef PROFSH_PROTOBUF_H
#define PROFSH_PROTOBUF_H

#include "profsh/bytes.h"

enum { PROTO_VARINT = 0, PROTO_FIXED64 = 1, PROTO_BYTES = 2, PROTO_FIXED32 = 5 };
enum { PROTO_LONGEST_VARINT = 10 };

/* ---- Reading ---- */

struct proto_field {
    uint64_t number;
    uint64_t value;      /* of an integer */
    struct cursor bytes; /* of a string or a message; else empty */
    bool has_bytes;
};

/* Reads a varint. Ids and indexes take one byte or two, in no pattern that the processor could
 * predict, so those two cases are decoded without a branch. */
static ALWAYS_INLINE uint64_t proto_varint(struct cursor *message) {
    const uint8_t *at = message->at;
    if (UNLIKELY(cursor_left(message) < 2 || (at[0] & at[1] & 0x80)))
        return cursor_uleb(message);
    unsigned continues = at[0] >> 7;
    message->at += 1 + continues;
    return (at[0] & 0x7fU) | ((unsigned)at[1] << 7 & -continues);
}

/* Reads a field, but not the content of a string or message: for those, `value` is the size of the
 * content. Returns false at the end. A malformed field also sets `overrun`. */
static ALWAYS_INLINE bool proto_begin_field(struct cursor *message, struct proto_field *field) {
    if (!cursor_left(message))
        return false;
    uint64_t key = cursor_uleb(message), type = key & 7;
    *field = (struct proto_field){.number = key >> 3, .has_bytes = type == PROTO_BYTES};
    if (type == PROTO_VARINT)
        field->value = proto_varint(message);
    else if (type == PROTO_BYTES)
        field->value = cursor_uleb(message);
    else if (type == PROTO_FIXED64 || type == PROTO_FIXED32)
        field->value = type == PROTO_FIXED64 ? cursor_u64(message) : cursor_u32(message);
    else
        message->overrun = true;
    message->overrun |= !field->number;
    field->bytes = cursor_over(message->at, 0, false);
    return !message->overrun;
}

/* Reads a whole field. Returns false at the end. A malformed field also sets `overrun`. */
static ALWAYS_INLINE bool proto_next(struct cursor *message, struct proto_field *field) {
    if (!proto_begin_field(message, field))
        return false;
    if (field->has_bytes && cursor_take(message, field->value))
        field->bytes.end = message->at;
    return !message->overrun;
}

/* The content of a string field; empty for an integer. */
static inline struct text proto_text(struct proto_field field) {
    return cursor_text(&field.bytes, cursor_left(&field.bytes));
}

/* Reads the integer fields numbered below `count`; absent ones are 0. False if it is malformed. */
static ALWAYS_INLINE bool proto_integers(struct cursor message, uint64_t *values, size_t count) {
    memset(values, 0, count * sizeof *values);
    for (struct proto_field field; proto_next(&message, &field);)
        if (field.number < count && !field.has_bytes)
            values[field.number] = field.value;
    return !message.overrun;
}

/* ---- Writing ---- */

/* Writes at most PROTO_LONGEST_VARINT bytes, and returns the position after them. */
static inline char *proto_store_varint(char *at, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        *at++ = (char)(value | 0x80);
    *at++ = (char)value;
    return at;
}

static inline void proto_put_varint(struct buffer *out, uint64_t value) {
    char bytes[PROTO_LONGEST_VARINT];
    buffer_add(out, text_between(bytes, proto_store_varint(bytes, value)));
}

/* Writes nothing for 0, which is what an absent field means. */
static inline void proto_put_number(struct buffer *out, unsigned field, uint64_t value) {
    if (!value)
        return;
    proto_put_varint(out, field << 3 | PROTO_VARINT);
    proto_put_varint(out, value);
}

static inline void proto_put_bytes(struct buffer *out, unsigned field, struct text bytes) {
    proto_put_varint(out, field << 3 | PROTO_BYTES);
    proto_put_varint(out, bytes.size);
    buffer_add(out, bytes);
}

/* Writes `message` as a field of `out`, and empties it for the next use. */
static inline void proto_put_message(struct buffer *out, unsigned field, struct buffer *message) {
    proto_put_bytes(out, field, buffer_text(message));
    out->failed |= message->failed;
    message->size = 0;
}

#endif
