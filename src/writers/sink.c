#include "sink.h"

#include <zlib.h>

#define CHUNK_SIZE ((size_t)64 << 10)
/* Higher levels take several times as long over stacks, and save little. */
#define GZIP_LEVEL 3
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)

struct error *sink_compress(struct sink *sink) {
    TRY_ALLOC(sink->gzip = mem_zeroed(1, sizeof *sink->gzip));
    TRY_ALLOC(deflateInit2(sink->gzip, GZIP_LEVEL, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL,
                           Z_DEFAULT_STRATEGY) == Z_OK);
    return NULL;
}

static struct error *write_bytes(FILE *file, const void *bytes, size_t size) {
    return !size || fwrite(bytes, size, 1, file) ? NULL : error_errno("writing failed");
}

static struct error *drain(struct sink *sink, int flush) {
    struct text waiting = buffer_text(&sink->buffer);
    TRY_ALLOC(!sink->buffer.failed && waiting.size <= UINT32_MAX);
    sink->buffer.size = 0;
    if (!sink->gzip)
        return write_bytes(sink->file, waiting.data, waiting.size);
    sink->gzip->next_in = (Bytef *)waiting.data;
    sink->gzip->avail_in = (uInt)waiting.size;
    do {
        Bytef packed[CHUNK_SIZE];
        sink->gzip->next_out = packed;
        sink->gzip->avail_out = sizeof packed;
        deflate(sink->gzip, flush);
        TRY(write_bytes(sink->file, packed, sizeof packed - sink->gzip->avail_out));
    } while (!sink->gzip->avail_out);
    return NULL;
}

struct error *sink_step(struct sink *sink) {
    if (sink->buffer.size < CHUNK_SIZE)
        return NULL;
    TRY(context_poll(sink->context));
    return drain(sink, Z_NO_FLUSH);
}

struct error *sink_finish(struct sink *sink) {
    return drain(sink, Z_FINISH);
}

void sink_free(struct sink *sink) {
    if (sink->gzip)
        deflateEnd(sink->gzip);
    free(sink->gzip);
    buffer_free(&sink->buffer);
}

void put_integer(struct buffer *out, int64_t value) {
    char digits[24], *end = digits + sizeof digits, *start = end;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do
        *--start = (char)('0' + rest % 10);
    while (rest /= 10);
    if (value < 0)
        *--start = '-';
    buffer_add(out, text_between(start, end));
}

static void put_escaped(struct buffer *out, struct text text, bool is_json) {
    const char *plain = text.data, *end = text.data + text.size;
    for (const char *at = plain; at < end; at++) {
        unsigned char byte = (unsigned char)*at;
        if (byte >= ' ' && byte != 0x7f && !(is_json && (byte == '"' || byte == '\\')))
            continue;
        buffer_add(out, text_between(plain, at));
        buffer_format(out, is_json ? "\\u%04x" : "\\x%02x", byte);
        plain = at + 1;
    }
    buffer_add(out, text_between(plain, end));
}

void put_line_text(struct buffer *out, struct text text) {
    put_escaped(out, text, false);
}

void put_json_text(struct buffer *out, struct text text) {
    put_escaped(out, text, true);
}
