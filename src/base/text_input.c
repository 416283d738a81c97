/* Turns bytes into text, by one rule for traces, their companion files, scripts and lists. */
#include "profsh/text_input.h"
#include "profsh/memory.h"
#include "stream.h"

#include <iconv.h>
#include <inttypes.h>

#define TRANSCODE_BLOCK ((size_t)16 << 10)
#define UTF8_MARK TEXT("\xef\xbb\xbf")

static bool has_utf16_mark(struct text bytes) {
    return text_starts(bytes, TEXT("\xff\xfe")) || text_starts(bytes, TEXT("\xfe\xff"));
}

/* Whether the lines end in CR alone. Bytes with a NUL are not text, and are left as they are. */
static bool has_only_cr(struct text head) {
    head = text_trim(head);
    return head.size && !memchr(head.data, '\n', head.size) && memchr(head.data, '\r', head.size) &&
           !memchr(head.data, '\0', head.size);
}

bool input_needs_decoding(const struct input *input) {
    return has_utf16_mark(input->head) || text_starts(input->head, UTF8_MARK) ||
           has_only_cr(input->head);
}

bool is_unmarked_utf16(struct text head) {
    enum { SHORTEST = 6, SAMPLE = 16 };
    for (size_t i = 0; i + 1 < MIN(head.size, SAMPLE); i++)
        if (!head.data[i] == !head.data[i + 1])
            return false;
    return head.size >= SHORTEST;
}

/* Turns CR LF and CR into LF, in place, and returns the new size. `after_cr` carries over from one
 * block to the next. */
static size_t unify_line_ends(char *data, size_t size, bool *after_cr) {
    if (!*after_cr && !memchr(data, '\r', size))
        return size;
    size_t kept = 0;
    for (size_t i = 0; i < size; i++) {
        char byte = data[i];
        if (byte == '\r')
            data[kept++] = '\n';
        else if (byte != '\n' || !*after_cr)
            data[kept++] = byte;
        *after_cr = byte == '\r';
    }
    return kept;
}

static struct error *copy_with_lf(const struct input *input, struct spool *out) {
    bool after_cr = false;
    for (uint64_t offset = 0; offset < input->size; offset += TRANSCODE_BLOCK) {
        char block[TRANSCODE_BLOCK];
        size_t size = (size_t)MIN(sizeof block, input->size - offset);
        TRY(context_poll(input->state->context));
        TRY(input_read(input, offset, block, size));
        TRY(spool_append(out, (struct text){block, unify_line_ends(block, size, &after_cr)}));
    }
    return NULL;
}

static struct error *transcode(const struct input *input, iconv_t converter, struct spool *out) {
    for (uint64_t offset = 0; offset < input->size;) {
        char from[TRANSCODE_BLOCK], to[2 * TRANSCODE_BLOCK], *from_at = from, *to_at = to;
        size_t from_left = (size_t)MIN(sizeof from, input->size - offset), to_left = sizeof to;
        TRY(context_poll(input->state->context));
        TRY(input_read(input, offset, from, from_left));
        iconv(converter, &from_at, &from_left, &to_at, &to_left);
        if (from_at == from)
            return error_new("offset %" PRIu64 ": it begins as UTF-16 text but is not", offset);
        TRY(spool_append(out, text_between(to, to_at)));
        offset += (uint64_t)(from_at - from);
    }
    return NULL;
}

static struct error *copy_as_utf8(const struct input *input, struct spool *out) {
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return error_errno("cannot convert UTF-16");
    struct error *error = transcode(input, converter, out);
    iconv_close(converter);
    return error;
}

/* Replaces the input's bytes with what `copy` makes of them. */
static struct error *rewrite(struct input *input,
                             struct error *(*copy)(const struct input *, struct spool *)) {
    struct spool converted = {.fd = -1};
    struct error *error = copy(input, &converted);
    spool_free(&input->state->spool);
    input->state->spool = converted;
    return error ? error : input_refresh_head(input);
}

struct error *input_decode_text(struct input *input) {
    TRY(input_expand(input));
    if (has_utf16_mark(input->head)) {
        TRY(rewrite(input, copy_as_utf8));
    } else if (text_starts(input->head, UTF8_MARK)) {
        input->state->spool.start += UTF8_MARK.size;
        input->state->spool.size -= UTF8_MARK.size;
        TRY(input_refresh_head(input));
    }
    return has_only_cr(input->head) ? rewrite(input, copy_with_lf) : NULL;
}

struct error *input_read_text(struct input *input, char **text) {
    if (input_needs_decoding(input))
        TRY(input_decode_text(input));
    if (memchr(input->head.data, '\0', input->head.size))
        return error_new(
            "it is not text, or is UTF-16 without a byte-order mark; save it as UTF-8");
    TRY(input_expand(input));
    return input->damage ? error_new("%s", input->damage) : input_read_all(input, text);
}

struct error *decode_text(struct context *context, struct text bytes, char **text, size_t *size) {
    if (is_unmarked_utf16(bytes))
        return error_new("it is UTF-16 without a byte-order mark; save it as UTF-8");
    AUTO(input_release) struct input *input = input_create(context);
    TRY_ALLOC(input);
    TRY(input_append(input, bytes, bytes.size));
    TRY(input_refresh_head(input));
    TRY(input_decode_text(input));
    TRY(input_read_all(input, text));
    *size = unify_line_ends(*text, input->size, &(bool){false});
    return NULL;
}
