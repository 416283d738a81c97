#include "sink.h"

#include <isa-l/crc.h>
#include <zlib.h>

#define CHUNK_SIZE ((size_t)64 << 10)
/* Higher levels take several times as long over stacks, and save little. */
#define GZIP_LEVEL 2
/* A small hash table stays in the cache, and finds the same matches in stacks. */
#define GZIP_MEMORY_LEVEL 7
#define RECORDS_AT_A_TIME 64
#define RECORDS_IN_A_RUN 16384
#define RUNS_AT_A_TIME 64

/* Some consumers read only the first member of a gzip file. So the file is one member, whose
 * deflate stream is joined from pieces that each end on a byte and refer to no other piece. That
 * leaves the header and the trailer for this file to write. */
struct deflater {
    z_stream stream;
    uint32_t checksum;
    uint64_t size;        /* of the input */
    struct buffer packed; /* output that has not been written yet */
};

static void deflater_free(struct deflater *deflater) {
    deflateEnd(&deflater->stream);
    buffer_free(&deflater->packed);
}

static struct error *deflater_init(struct deflater *deflater) {
    TRY_ALLOC(deflateInit2(&deflater->stream, GZIP_LEVEL, Z_DEFLATED, -MAX_WBITS, GZIP_MEMORY_LEVEL,
                           Z_DEFAULT_STRATEGY) == Z_OK);
    return NULL;
}

/* Compresses `plain` and empties it. */
static struct error *deflater_add(struct deflater *deflater, struct buffer *plain, int flush) {
    struct text waiting = buffer_text(plain);
    TRY_ALLOC(!plain->failed && waiting.size <= UINT32_MAX);
    plain->size = 0;
    z_stream *stream = &deflater->stream;
    stream->next_in = (Bytef *)waiting.data;
    stream->avail_in = (uInt)waiting.size;
    deflater->checksum = crc32_gzip_refl(deflater->checksum, stream->next_in, stream->avail_in);
    deflater->size += waiting.size;
    do {
        char packed[CHUNK_SIZE];
        stream->next_out = (Bytef *)packed;
        stream->avail_out = sizeof packed;
        deflate(stream, flush);
        buffer_add(&deflater->packed, (struct text){packed, sizeof packed - stream->avail_out});
    } while (!stream->avail_out);
    TRY_ALLOC(!deflater->packed.failed);
    return NULL;
}

struct error *sink_compress(struct sink *sink) {
    TRY_ALLOC(sink->gzip = mem_zeroed(1, sizeof *sink->gzip));
    /* The magic number, the method, no flags, no date, and Unix as the system. */
    static const char header[] = {0x1f, (char)0x8b, Z_DEFLATED, 0, 0, 0, 0, 0, 0, 3};
    buffer_add(&sink->gzip->packed, (struct text){header, sizeof header});
    return deflater_init(sink->gzip);
}

/* Writes `bytes` and empties it. */
static struct error *write_out(FILE *file, struct buffer *bytes) {
    TRY_ALLOC(!bytes->failed);
    if (bytes->size && !fwrite(bytes->data, bytes->size, 1, file))
        return error_errno("writing failed");
    bytes->size = 0;
    return NULL;
}

static struct error *drain(struct sink *sink, int flush) {
    if (!sink->gzip)
        return write_out(sink->file, &sink->buffer);
    TRY(deflater_add(sink->gzip, &sink->buffer, flush));
    return write_out(sink->file, &sink->gzip->packed);
}

struct error *sink_step(struct sink *sink) {
    if (sink->buffer.size < CHUNK_SIZE)
        return NULL;
    TRY(context_poll(sink->context));
    return drain(sink, Z_NO_FLUSH);
}

/* The runs of records that are compressed at one time. */
struct runs {
    struct context *context;
    record_writer *write;
    const void *shared;
    size_t first, end; /* records */
    struct deflater pieces[RUNS_AT_A_TIME];
};

static void runs_free(struct runs *runs) {
    for (size_t i = 0; i < RUNS_AT_A_TIME; i++)
        deflater_free(&runs->pieces[i]);
}

static struct error *compress_run(void *shared, size_t index) {
    struct runs *runs = shared;
    struct deflater *piece = &runs->pieces[index];
    AUTO(buffer_free) struct buffer plain = {0};
    size_t first = runs->first + index * RECORDS_IN_A_RUN;
    TRY(deflater_init(piece));
    size_t end = MIN(first + RECORDS_IN_A_RUN, runs->end);
    for (size_t record = first; record < end; record += RECORDS_AT_A_TIME) {
        runs->write(runs->shared, record, MIN(record + RECORDS_AT_A_TIME, end), &plain);
        if (plain.size >= CHUNK_SIZE) {
            TRY(context_poll(runs->context));
            TRY(deflater_add(piece, &plain, Z_NO_FLUSH));
        }
    }
    return deflater_add(piece, &plain, Z_SYNC_FLUSH);
}

static struct error *write_runs(struct sink *sink, struct runs *runs) {
    size_t count = (runs->end - runs->first + RECORDS_IN_A_RUN - 1) / RECORDS_IN_A_RUN;
    TRY(workers_run(sink->context, count, compress_run, runs));
    struct deflater *whole = sink->gzip;
    for (struct deflater *piece = runs->pieces; piece < runs->pieces + count; piece++) {
        whole->checksum =
            (uint32_t)crc32_combine(whole->checksum, piece->checksum, (z_off_t)piece->size);
        whole->size += piece->size;
        TRY(write_out(sink->file, &piece->packed));
    }
    return NULL;
}

struct error *sink_write_records(struct sink *sink, size_t count, record_writer *write,
                                 const void *shared) {
    TRY(drain(sink, Z_FULL_FLUSH));
    for (size_t first = 0, end; first < count; first = end) {
        end = MIN(first + (size_t)RUNS_AT_A_TIME * RECORDS_IN_A_RUN, count);
        AUTO(runs_free)
        struct runs runs = {
            .context = sink->context, .write = write, .shared = shared, .first = first, .end = end};
        TRY(write_runs(sink, &runs));
    }
    return NULL;
}

static void put_little_endian(struct buffer *out, uint32_t value) {
    for (int shift = 0; shift < 32; shift += 8)
        buffer_add_byte(out, (char)(value >> shift));
}

struct error *sink_finish(struct sink *sink) {
    TRY(drain(sink, Z_FINISH));
    if (!sink->gzip)
        return NULL;
    put_little_endian(&sink->gzip->packed, (uint32_t)sink->gzip->checksum);
    put_little_endian(&sink->gzip->packed, (uint32_t)sink->gzip->size);
    return write_out(sink->file, &sink->gzip->packed);
}

void sink_free(struct sink *sink) {
    if (sink->gzip)
        deflater_free(sink->gzip);
    free(sink->gzip);
    buffer_free(&sink->buffer);
}

void put_integer(struct buffer *out, int64_t value) {
    char digits[24], *end = digits + sizeof digits, *start = end;
    uint64_t rest = magnitude(value);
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
