/* Borrowed text, growing buffers and UTF-8. Nothing here depends on the locale. */
#include "profsh/text.h"
#include "profsh/memory.h"
#include "profsh/vector.h"

static bool is_blank(char c) {
    return (uint8_t)c <= ' ' && (c == ' ' || c == '\t' || c == '\r' || c == '\n');
}

const char *text_find(struct text text, struct text part) {
    return text.size ? memmem(text.data, text.size, part.data, part.size) : NULL;
}

struct text text_trim(struct text text) {
    while (text.size && is_blank(text.data[0]))
        text = text_after(text, 1);
    while (text.size && is_blank(text.data[text.size - 1]))
        text.size--;
    return text;
}

struct text text_split(struct text *rest, char separator) {
    const char *found = rest->size ? memchr(rest->data, separator, rest->size) : NULL;
    struct text first = found ? text_between(rest->data, found) : *rest;
    if (rest->size)
        *rest = text_after(*rest, first.size + (found != NULL));
    return first;
}

struct text text_word(struct text *rest) {
    while (rest->size && is_blank(rest->data[0]))
        *rest = text_after(*rest, 1);
    struct text word = {rest->data, 0};
    while (word.size < rest->size && !is_blank(rest->data[word.size]))
        word.size++;
    if (word.size)
        *rest = text_after(*rest, word.size);
    return word;
}

/* Above 15 for what is no digit. A table avoids branches, which hex digits make unpredictable. */
static unsigned digit_value(char c) {
    static const uint8_t values_from_one[UINT8_MAX + 1] = {
        ['0'] = 1, 2,  3,  4,  5,  6,          7,  8,  9,  10, ['A'] = 11,
        12,        13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16};
    return values_from_one[(uint8_t)c] - 1U;
}

bool text_to_u64(struct text text, unsigned base, uint64_t *value) {
    if (base == 16 && text_starts(text, TEXT("0x")))
        text = text_after(text, 2);
    uint64_t sum = 0;
    for (size_t i = 0; i < text.size; i++) {
        unsigned digit = digit_value(text.data[i]);
        if (digit >= base || __builtin_mul_overflow(sum, base, &sum) ||
            __builtin_add_overflow(sum, digit, &sum))
            return false;
    }
    *value = sum;
    return text.size > 0;
}

struct text text_base_name(struct text path) {
    const char *slash = path.size ? memrchr(path.data, '/', path.size) : NULL;
    return slash ? text_between(slash + 1, path.data + path.size) : path;
}

void buffer_add(struct buffer *buffer, struct text text) {
    size_t wanted = buffer->size + text.size + 1;
    if (wanted > buffer->capacity && !buffer->failed)
        buffer->failed = !vec_grow(&buffer->data, &buffer->capacity, wanted, 1);
    if (buffer->failed)
        return;
    if (text.size)
        memcpy(buffer->data + buffer->size, text.data, text.size);
    buffer->size += text.size;
    buffer->data[buffer->size] = '\0';
}

void buffer_add_byte(struct buffer *buffer, char byte) {
    buffer_add(buffer, (struct text){&byte, 1});
}

void buffer_format(struct buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = mem_vformat(format, arguments);
    va_end(arguments);
    buffer->failed |= !text;
    buffer_add(buffer, text_of(text));
}

void buffer_free(struct buffer *buffer) {
    free(buffer->data);
    *buffer = (struct buffer){0};
}

/* The length of the sequence at the start of `text`, or 0 if it is malformed. Surrogates pass. */
static size_t decode_sequence(struct text text, uint32_t *code) {
    static const uint32_t smallest[] = {0, 1, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text.data;
    if (!text.size || (bytes[0] >= 0x80 && bytes[0] < 0xc0) || bytes[0] >= 0xf8)
        return 0;
    size_t length = 1 + (bytes[0] >= 0xc0) + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    *code = length == 1 ? bytes[0] : bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if (i == text.size || (bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3f);
    }
    return *code >= smallest[length] && *code <= 0x10ffff ? length : 0;
}

static size_t valid_prefix(struct text text) {
    size_t at = 0;
    while (at < text.size) {
        if ((signed char)text.data[at] > 0) {
            at++;
            continue;
        }
        uint32_t code;
        size_t length = decode_sequence(text_after(text, at), &code);
        if (!length || (code >= 0xd800 && code < 0xe000))
            break;
        at += length;
    }
    return at;
}

bool utf8_is_valid(struct text text) {
    return valid_prefix(text) == text.size;
}

/* Java's "modified UTF-8" writes a character beyond 16 bits as two three-byte surrogates. */
static bool add_surrogate_pair(struct buffer *out, struct text text) {
    uint32_t high, low;
    if (decode_sequence(text, &high) != 3 || high >> 10 != 0x36 ||
        decode_sequence(text_after(text, 3), &low) != 3 || low >> 10 != 0x37)
        return false;
    uint32_t code = 0x10000 + ((high & 0x3ff) << 10 | (low & 0x3ff));
    buffer_add_byte(out, (char)(0xf0 | code >> 18));
    for (int shift = 12; shift >= 0; shift -= 6)
        buffer_add_byte(out, (char)(0x80 | (code >> shift & 0x3f)));
    return true;
}

void utf8_repair(struct buffer *out, struct text text) {
    static const char hex[] = "0123456789abcdef";
    while (text.size) {
        size_t taken = valid_prefix(text);
        if (taken) {
            buffer_add(out, (struct text){text.data, taken});
        } else if (add_surrogate_pair(out, text)) {
            taken = 6;
        } else {
            uint8_t byte = (uint8_t)text.data[taken++];
            buffer_add(out, (struct text){(char[]){'\\', 'x', hex[byte >> 4], hex[byte & 15]}, 4});
        }
        text = text_after(text, taken);
    }
}
