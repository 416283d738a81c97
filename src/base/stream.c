/* Pipes, gzip and zstd. Both formats may hold several members, which are read as one. */
#include "stream.h"
#include "gzip.h"
#include "profsh/bytes.h"
#include "profsh/memory.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>
#include <zstd_errors.h>

#define BLOCK_SIZE ((size_t)128 << 10)
#define MAGIC_SIZE 4
/* Data may expand to this allowance plus this many times its size. gzip cannot reach the ratio. */
#define EXPANSION_ALLOWANCE ((uint64_t)1 << 30)
#define EXPANSION_RATIO 2000
#define SIZE_LIMIT ((uint64_t)256 << 30)
/* After this many members of a file, the following ones are inflated by all workers. */
#define MEMBERS_BEFORE_BATCHES 4
#define ZSTD_LONG_WINDOW_LOG 31 /* what `zstd --long` can write */

enum packing { PLAIN, GZIP, ZSTD };

struct stream {
    struct context *context;
    int fd;
    enum packing packing;
    bool may_batch;
    uint64_t members;
    struct member_batch *batch;
    ZSTD_DCtx *zstd;
    struct text pending; /* read from the descriptor and not yet decoded */
    uint64_t bytes_read, bytes_made;
    bool drained, inside_member, ended;
    char damage[200];
    char in[BLOCK_SIZE];
    struct inflater gzip;
};

static enum packing packing_of(struct text bytes) {
    if (text_starts(bytes, GZIP_MAGIC))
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

bool stream_is_of_file(const struct stream *stream) {
    struct stat status;
    return !fstat(stream->fd, &status) && S_ISREG(status.st_mode);
}

bool stream_is_compressed(const struct stream *stream) {
    return stream->packing != PLAIN;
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
    stream->may_batch = context->jobs > 1 && stream_is_of_file(stream);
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

/* Inflates the members that come next, and moves the descriptor past them. */
static struct error *inflate_batch(struct stream *stream) {
    off_t offset = lseek(stream->fd, 0, SEEK_CUR) - (off_t)stream->pending.size;
    size_t consumed;
    TRY(member_batch_inflate(&stream->batch, stream->context, stream->fd, (uint64_t)offset,
                             &consumed));
    stream->may_batch = consumed > 0;
    if (consumed <= stream->pending.size) {
        stream->pending = text_after(stream->pending, consumed);
        return NULL;
    }
    size_t unread = consumed - stream->pending.size;
    stream->pending.size = 0;
    stream->bytes_read += unread;
    progress_advance(stream->context, unread);
    return lseek(stream->fd, (off_t)unread, SEEK_CUR) < 0 ? error_errno("cannot read") : NULL;
}

static struct error *decode_gzip(struct stream *stream, char *out, size_t capacity,
                                 size_t *produced) {
    if (!stream->inside_member) {
        /* Tapes and some copying tools pad the last member with zeros. */
        while (stream->pending.size && !stream->pending.data[0])
            stream->pending = text_after(stream->pending, 1);
        if (!stream->pending.size)
            return NULL;
        if (stream->may_batch && stream->members >= MEMBERS_BEFORE_BATCHES) {
            TRY(inflate_batch(stream));
            *produced = member_batch_take(stream->batch, out, capacity);
            return NULL;
        }
        inflater_begin(&stream->gzip);
        stream->members++;
    }
    const char *damage = inflater_step(&stream->gzip, &stream->pending, out, capacity, produced);
    stream->inside_member = !inflater_has_ended(&stream->gzip);
    if (damage)
        end_damaged(stream, damage);
    return NULL;
}

static struct error *decode_zstd(struct stream *stream, char *plain, size_t capacity,
                                 size_t *produced) {
    if (!stream->inside_member && !stream->pending.size)
        return NULL;
    ZSTD_inBuffer in = {stream->pending.data, stream->pending.size, 0};
    ZSTD_outBuffer out = {plain, capacity, 0};
    size_t status = ZSTD_decompressStream(stream->zstd, &out, &in);
    TRY_ALLOC(ZSTD_getErrorCode(status) != ZSTD_error_memory_allocation);
    stream->pending = text_after(stream->pending, in.pos);
    stream->inside_member = status != 0;
    *produced = out.pos;
    if (ZSTD_isError(status))
        end_damaged(stream, ZSTD_getErrorName(status));
    return NULL;
}

static struct error *decode_some(struct stream *stream, char *out, size_t capacity,
                                 size_t *produced) {
    if ((*produced = member_batch_take(stream->batch, out, capacity)))
        return NULL;
    TRY(fill(stream, 1));
    if (stream->packing == PLAIN) {
        *produced = MIN(capacity, stream->pending.size);
        memcpy(out, stream->pending.data, *produced);
        stream->pending = text_after(stream->pending, *produced);
    } else {
        TRY((stream->packing == GZIP ? decode_gzip : decode_zstd)(stream, out, capacity, produced));
    }
    if (!stream->ended && stream->drained && !stream->pending.size && !*produced) {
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

struct error *stream_read(struct stream *stream, char *out, size_t capacity, size_t *size) {
    for (*size = 0; *size < capacity && !stream->ended;) {
        size_t produced;
        TRY(context_poll(stream->context));
        TRY(decode_some(stream, out + *size, capacity - *size, &produced));
        *size += produced;
        stream->bytes_made += produced;
    }
    return check_expansion(stream->bytes_made, stream->bytes_read - stream->pending.size);
}

const char *stream_damage(const struct stream *stream) {
    return stream->damage[0] ? stream->damage : NULL;
}

void stream_free(struct stream *stream) {
    if (!stream)
        return;
    member_batch_free(stream->batch);
    ZSTD_freeDCtx(stream->zstd);
    free(stream);
}
