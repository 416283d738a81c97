/* Borrowed text, growing buffers and UTF-8. */
#ifndef PROFSH_TEXT_H
#define PROFSH_TEXT_H

#include "profsh/macros.h"

#include <string.h>

/* Borrowed bytes, not NUL-terminated. */
struct text {
    const char *data;
    size_t size;
};

#define TEXT(literal) ((struct text){"" literal, sizeof(literal) - 1})
/* Arguments for "%.*s". */
#define TEXT_ARGS(text) (int)(text).size, (text).data

/* Unlike those of ctype.h, these take any char and do not depend on the locale. */
static inline bool is_digit(char c) {
    return c >= '0' && c <= '9';
}
static inline bool is_space_or_tab(char c) {
    return c == ' ' || c == '\t';
}

static inline struct text text_of(const char *string) {
    return (struct text){string ? string : "", string ? strlen(string) : 0};
}
static inline struct text text_between(const char *start, const char *end) {
    return (struct text){start, (size_t)(end - start)};
}
static inline const char *text_end(struct text text) {
    return text.data + text.size;
}
static inline struct text text_after(struct text text, size_t skipped) {
    return (struct text){text.data + skipped, text.size - skipped};
}
static inline bool text_starts(struct text text, struct text prefix) {
    return text.size >= prefix.size &&
           (!prefix.size || !memcmp(text.data, prefix.data, prefix.size));
}
static inline bool text_equal(struct text a, struct text b) {
    return a.size == b.size && text_starts(a, b);
}
static inline bool text_ends(struct text text, struct text suffix) {
    return text.size >= suffix.size &&
           text_equal(text_after(text, text.size - suffix.size), suffix);
}
/* Removes the prefix, if the text begins with it. Returns whether it did. */
static inline bool text_skip(struct text *text, struct text prefix) {
    if (!text_starts(*text, prefix))
        return false;
    *text = text_after(*text, prefix.size);
    return true;
}
/* Returns the first occurrence of `part`, or NULL. */
const char *text_find(struct text text, struct text part);
struct text text_trim(struct text text);
/* Removes and returns the text before the next separator, and skips the separator. If there is
 * none, takes all of `rest`. */
struct text text_split(struct text *rest, char separator);
/* Takes the next run of characters between spaces or tabs. */
struct text text_word(struct text *rest);
/* The whole text must be digits in `base` (10, or 16 with an optional 0x) that fit 64 bits. */
bool text_to_u64(struct text text, unsigned base, uint64_t *value);
struct text text_base_name(struct text path);

/* Growing, NUL-terminated output. After a failed allocation it ignores writes and sets `failed`. */
struct buffer {
    char *data;
    size_t size, capacity;
    bool failed;
};

void buffer_add(struct buffer *buffer, struct text text);
void buffer_add_byte(struct buffer *buffer, char byte);
void buffer_format(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
static inline struct text buffer_text(const struct buffer *buffer) {
    return (struct text){buffer->size ? buffer->data : "", buffer->size};
}
void buffer_free(struct buffer *buffer);

/* True for well-formed UTF-8 without NUL. */
bool utf8_is_valid(struct text text);
/* Appends valid UTF-8: Java's surrogate pairs are joined, other bad bytes become \xNN. */
void utf8_repair(struct buffer *out, struct text text);

#endif
