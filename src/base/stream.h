/* The private parts of an input: where its plain bytes are, and where they come from. */
#ifndef PROFSH_BASE_STREAM_H
#define PROFSH_BASE_STREAM_H

#include "profsh/text.h"
#include "profsh/workers.h"

/* Plain bytes: in `memory` while `fd` is -1, else in that file from `start` on. */
struct spool {
    struct buffer memory;
    int fd;
    uint64_t start, size;
};

MUST_USE struct error *spool_append(struct spool *spool, struct text bytes);
MUST_USE struct error *spool_read(const struct spool *spool, uint64_t offset, void *out,
                                  size_t size);
void spool_free(struct spool *spool);

/* Reads a descriptor once from start to end, through gzip or zstd if it begins like one. */
struct stream;

bool is_compressed(struct text first_bytes);
MUST_USE struct error *check_expansion(uint64_t size, uint64_t packed_size);
/* The descriptor stays the caller's. */
MUST_USE struct error *stream_open(struct context *context, int fd, struct stream **stream);
/* Appends until the spool holds `wanted` bytes or the stream ends. */
MUST_USE struct error *stream_pour(struct stream *stream, struct spool *spool, uint64_t wanted);
/* Why the compressed data ended early, or NULL. */
const char *stream_damage(const struct stream *stream);
void stream_free(struct stream *stream);

struct input;
/* Reads `head` and `size` again, after the spool has changed. */
MUST_USE struct error *input_refresh_head(struct input *input);

struct input_state {
    atomic_size_t references;
    struct context *context;
    struct spool spool;
    struct stream *stream; /* NULL once expanded */
    int stream_fd;
};

#endif
