/* Decodes values by the description of their type. A value has no size of its own, so reading past
 * one means decoding it. */
#include "jfr.h"

enum string_tag {
    STRING_NULL,
    STRING_EMPTY,
    STRING_KEY,
    STRING_UTF8,
    STRING_UTF16,
    STRING_LATIN1,
};

void add_java_char(struct buffer *out, uint16_t unit) {
    if (unit >= 0x800) {
        buffer_add_byte(out, (char)(0xe0 | unit >> 12));
        buffer_add_byte(out, (char)(0x80 | (unit >> 6 & 0x3f)));
    } else if (unit >= 0x80) {
        buffer_add_byte(out, (char)(0xc0 | unit >> 6));
    }
    buffer_add_byte(out, (char)(unit < 0x80 ? unit : 0x80 | (unit & 0x3f)));
}

bool read_string(struct cursor *in, struct buffer *out, uint64_t *key) {
    uint8_t tag = cursor_u8(in);
    in->overrun |= tag > STRING_LATIN1;
    if (tag < STRING_KEY || in->overrun)
        return false;
    uint64_t length = read_varint(in);
    if (tag == STRING_KEY) {
        *key = length;
        return true;
    }
    if (tag == STRING_UTF16) {
        for (; length && !in->overrun; length--) {
            uint16_t unit = (uint16_t)read_varint(in);
            if (out)
                add_java_char(out, unit);
        }
        return false;
    }
    struct text bytes = cursor_text(in, length);
    if (out && tag == STRING_UTF8)
        buffer_add(out, bytes);
    for (size_t i = 0; out && tag == STRING_LATIN1 && i < bytes.size; i++)
        add_java_char(out, (uint8_t)bytes.data[i]);
    return false;
}

/* Stack traces are most of a checkpoint, so this counts the last bytes of varints a word at a time.
 * That holds unless a varint has nine bytes, whose last may have any value. */
static void skip_varints(struct cursor *in, uint64_t count) {
    struct cursor rest = *in;
    while (count && !rest.overrun) {
        uint64_t ends = ~load_le(rest.at, 8) & 0x8080808080808080U;
        if (count < 8 || !ends) {
            read_varint(&rest);
            count--;
        } else {
            count -= (ends >> 7) * 0x0101010101010101U >> 56;
            cursor_take(&rest, 8 - (size_t)__builtin_clzll(ends) / 8);
        }
    }
    *in = rest;
}

static int64_t read_nested_field(const struct chunk *chunk, const struct jfr_field *field,
                                 struct cursor *in, unsigned depth);

/* A number is cut to its type's width, and only then gets its sign. */
static int64_t read_value(const struct chunk *chunk, const struct jfr_type *type, bool is_unsigned,
                          struct cursor *in, unsigned depth) {
    int64_t offset = in->at - chunk->data;
    switch (type->encoding) {
    case ENCODED_LONG:
        return (int64_t)read_varint(in);
    case ENCODED_INT:
        return is_unsigned ? (int64_t)(uint32_t)read_varint(in) : (int32_t)read_varint(in);
    case ENCODED_SHORT:
        return is_unsigned ? (uint16_t)read_varint(in) : (int16_t)read_varint(in);
    case ENCODED_CHAR:
        return (uint16_t)read_varint(in);
    case ENCODED_BYTE:
        return is_unsigned ? cursor_u8(in) : (int8_t)cursor_u8(in);
    case ENCODED_BOOLEAN:
        return cursor_u8(in) != 0;
    case ENCODED_FLOAT:
        return cursor_u32(in);
    case ENCODED_DOUBLE:
        return (int64_t)cursor_u64(in);
    case ENCODED_STRING:
        read_string(in, NULL, &(uint64_t){0});
        return offset;
    case ENCODED_STRUCT:
        break;
    }
    in->overrun |= depth == NESTING_LIMIT;
    for (size_t i = 0; i < type->fields.count && !in->overrun; i++)
        read_nested_field(chunk, &type->fields.items[i], in, depth + 1);
    return offset;
}

static int64_t read_nested_field(const struct chunk *chunk, const struct jfr_field *field,
                                 struct cursor *in, unsigned depth) {
    if (!field->is_array)
        return field->is_key ? (int64_t)read_varint(in)
                             : read_value(chunk, field->type, field->is_unsigned, in, depth);
    int64_t offset = in->at - chunk->data;
    uint64_t count = read_varint(in);
    in->overrun |= count > cursor_left(in);
    if (field->is_key || field->type->has_only_varints) {
        skip_varints(in, field->is_key ? count : count * field->type->fields.count);
        return offset;
    }
    for (; count && !in->overrun; count--)
        read_value(chunk, field->type, false, in, depth);
    return offset;
}

void skip_value(const struct chunk *chunk, const struct jfr_type *type, struct cursor *in) {
    read_value(chunk, type, false, in, 0);
}

int64_t read_field(const struct chunk *chunk, const struct jfr_field *field, struct cursor *in) {
    return read_nested_field(chunk, field, in, 0);
}

static int64_t fitting(__int128_t value) {
    return value > INT64_MIN && value <= INT64_MAX ? (int64_t)value : VALUE_NIL;
}

static __int128_t ticks_to_ns(const struct chunk *chunk, __int128_t ticks) {
    int64_t rate = chunk->header.ticks_per_second;
    return rate == 1000000000 ? ticks : ticks * 1000000000 / rate;
}

bool is_plain_number(const struct chunk *chunk, const struct jfr_field *field, int64_t *offset) {
    int64_t zero = number_of(chunk, field, 0), many = number_of(chunk, field, PLAIN_NUMBER_LIMIT);
    *offset = zero;
    return zero > -PLAIN_NUMBER_LIMIT && zero < PLAIN_NUMBER_LIMIT &&
           many == zero + PLAIN_NUMBER_LIMIT;
}

int64_t number_of(const struct chunk *chunk, const struct jfr_field *field, int64_t raw) {
    const struct chunk_header *header = &chunk->header;
    bool is_time = field->meaning == MEANS_TIMESPAN || field->meaning == MEANS_TIMESTAMP;
    /* The least long means no value, and the greatest a time that never ends. */
    if (raw == INT64_MIN || (is_time && raw == INT64_MAX))
        return VALUE_NIL;
    if (!is_time)
        return field->meaning == MEANS_BITS ? raw / 8 : raw;
    if (field->nanoseconds != IN_TICKS) {
        int64_t origin = field->meaning == MEANS_TIMESTAMP ? chunk->origin : 0;
        return fitting((__int128_t)raw * field->nanoseconds - origin);
    }
    if (field->meaning == MEANS_TIMESPAN)
        return fitting(ticks_to_ns(chunk, raw));
    return fitting(ticks_to_ns(chunk, (__int128_t)raw - header->start_ticks) + header->start_time -
                   chunk->origin);
}
