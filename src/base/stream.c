/* Pipes, gzip and zstd. Both formats may hold several members, which are read as one. */
#include "stream.h"
#include "profsh/bytes.h"
#include "profsh/memory.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#define BLOCK_SIZE ((size_t)128 << 10)
#define MAGIC_SIZE 4
/* Data may expand to this allowance plus this many times its size. gzip cannot reach the ratio. */
#define EXPANSION_ALLOWANCE ((uint64_t)1 << 30)
#define EXPANSION_RATIO 2000
#define SIZE_LIMIT ((uint64_t)256 << 30)
#define ZSTD_LONG_WINDOW_LOG 31 /* what `zstd --long` can write */

enum packing { PLAIN, GZIP, ZSTD };

struct stream {
    struct context *context;
    int fd;
    enum packing packing;
    z_stream gzip;
    ZSTD_DCtx *zstd;
    struct text pending; /* read from the descriptor and not yet decoded */
    uint64_t bytes_read;
    bool drained, inside_member, ended;
    char damage[200];
    char in[BLOCK_SIZE], out[BLOCK_SIZE];
};

static enum packing packing_of(struct text bytes) {
    if (text_starts(bytes, TEXT("\x1f\x8b\x08")))
        return GZIP;
    uint64_t magic = bytes.size >= MAGIC_SIZE ? load_le(bytes.data, MAGIC_SIZE) : 0;
    bool skippable = (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
    return magic == ZSTD_MAGICNUMBER || skippable ? ZSTD : PLAIN;
}

bool is_compressed(struct text first_bytes) {
    return packing_of(first_bytes) != PLAIN;
}

/* Reads until `wanted` bytes are pending or the descriptor ends. */
static struct error *fill(struct stream *stream, size_t wanted) {
    while (stream->pending.size < wanted && !stream->drained) {
        TRY(context_poll(stream->context));
        size_t kept = stream->pending.size;
        memmove(stream->in, stream->pending.data, kept);
        ssize_t got = read(stream->fd, stream->in + kept, BLOCK_SIZE - kept);
        if (got < 0 && errno != EINTR)
            return error_errno("cannot read");
        size_t added = (size_t)MAX(got, 0);
        stream->drained = got == 0;
        stream->pending = (struct text){stream->in, kept + added};
        stream->bytes_read += added;
        progress_advance(stream->context, added);
    }
    return NULL;
}

struct error *stream_open(struct context *context, int fd, struct stream **opened) {
    struct stream *stream = *opened = mem_alloc(1, sizeof *stream);
    TRY_ALLOC(stream);
    memset(stream, 0, offsetof(struct stream, in));
    stream->context = context;
    stream->fd = fd;
    stream->pending.data = stream->in;
    TRY(fill(stream, MAGIC_SIZE));
    stream->packing = packing_of(stream->pending);
    if (stream->packing == GZIP)
        TRY_ALLOC(inflateInit2(&stream->gzip, 16 + MAX_WBITS) == Z_OK);
    if (stream->packing == ZSTD) {
        TRY_ALLOC(stream->zstd = ZSTD_createDCtx());
        ZSTD_DCtx_setParameter(stream->zstd, ZSTD_d_windowLogMax, ZSTD_LONG_WINDOW_LOG);
    }
    return NULL;
}

static void end_damaged(struct stream *stream, const char *cause) {
    snprintf(stream->damage, sizeof stream->damage,
             "offset %" PRIu64 ": the %s data is damaged (%s)",
             stream->bytes_read - stream->pending.size, stream->packing == GZIP ? "gzip" : "zstd",
             cause);
    stream->ended = true;
}

static struct error *decode_gzip(struct stream *stream, size_t *produced) {
    z_stream *gzip = &stream->gzip;
    /* Tapes and some copying tools pad the last member with zeros. */
    while (!stream->inside_member && stream->pending.size && !stream->pending.data[0])
        stream->pending = text_after(stream->pending, 1);
    if (!stream->inside_member && !stream->pending.size)
        return NULL;
    gzip->next_in = (Bytef *)stream->pending.data;
    gzip->avail_in = (uInt)stream->pending.size;
    gzip->next_out = (Bytef *)stream->out;
    gzip->avail_out = BLOCK_SIZE;
    int status = inflate(gzip, Z_NO_FLUSH);
    TRY_ALLOC(status != Z_MEM_ERROR);
    stream->pending = (struct text){(const char *)gzip->next_in, gzip->avail_in};
    stream->inside_member = status != Z_STREAM_END;
    *produced = BLOCK_SIZE - gzip->avail_out;
    if (status == Z_STREAM_END)
        inflateReset(gzip);
    else if (status != Z_OK && status != Z_BUF_ERROR)
        end_damaged(stream, gzip->msg ? gzip->msg : zError(status));
    return NULL;
}

static struct error *decode_zstd(struct stream *stream, size_t *produced) {
    if (!stream->inside_member && !stream->pending.size)
        return NULL;
    ZSTD_inBuffer in = {stream->pending.data, stream->pending.size, 0};
    ZSTD_outBuffer out = {stream->out, BLOCK_SIZE, 0};
    size_t status = ZSTD_decompressStream(stream->zstd, &out, &in);
    TRY_ALLOC(ZSTD_getErrorCode(status) != ZSTD_error_memory_allocation);
    stream->pending = text_after(stream->pending, in.pos);
    stream->inside_member = status != 0;
    *produced = out.pos;
    if (ZSTD_isError(status))
        end_damaged(stream, ZSTD_getErrorName(status));
    return NULL;
}

static struct error *next_block(struct stream *stream, struct text *block) {
    TRY(fill(stream, 1));
    *block = (struct text){stream->out, 0};
    if (stream->packing == PLAIN) {
        *block = stream->pending;
        stream->pending.size = 0;
    } else {
        TRY((stream->packing == GZIP ? decode_gzip : decode_zstd)(stream, &block->size));
    }
    if (!stream->ended && stream->drained && !stream->pending.size && !block->size) {
        if (stream->inside_member)
            end_damaged(stream, "it is cut short");
        stream->ended = true;
    }
    return NULL;
}

struct error *check_expansion(uint64_t size, uint64_t packed_size) {
    if (size > EXPANSION_ALLOWANCE + packed_size * EXPANSION_RATIO)
        return error_new("it expands past the limit of 1 GiB plus %d times its size; "
                         "decompress it first if that is intended",
                         EXPANSION_RATIO);
    if (size > SIZE_LIMIT)
        return error_new("it is past the limit of 256 GiB for piped or compressed input");
    return NULL;
}

struct error *stream_pour(struct stream *stream, struct spool *spool, uint64_t wanted) {
    while (spool->size < wanted && !stream->ended) {
        struct text block;
        TRY(context_poll(stream->context));
        TRY(next_block(stream, &block));
        TRY(spool_append(spool, block));
        TRY(check_expansion(spool->size, stream->bytes_read - stream->pending.size));
    }
    return NULL;
}

const char *stream_damage(const struct stream *stream) {
    return stream->damage[0] ? stream->damage : NULL;
}

void stream_free(struct stream *stream) {
    if (!stream)
        return;
    inflateEnd(&stream->gzip);
    ZSTD_freeDCtx(stream->zstd);
    free(stream);
}
