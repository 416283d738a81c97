/* The private parts of an input: where its plain bytes are, and where they come from. */
#ifndef PROFSH_BASE_STREAM_H
#define PROFSH_BASE_STREAM_H

#include "profsh/text.h"
#include "profsh/workers.h"

#include <sys/types.h>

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
bool stream_is_of_file(const struct stream *stream);
bool stream_is_compressed(const struct stream *stream);
/* Sets `size` to less than `capacity` only where the stream ends. */
MUST_USE struct error *stream_read(struct stream *stream, char *out, size_t capacity, size_t *size);
/* Why the compressed data ended early, or NULL. */
const char *stream_damage(const struct stream *stream);
void stream_free(struct stream *stream);

/* Gives a stream's bytes in blocks. Until its end, nothing else may use the stream. */
struct feed;

/* Returns NULL when memory runs out. */
struct feed *feed_create(struct stream *stream, bool may_use_thread);
/* The block is valid until the next call, and empty at the end. */
MUST_USE struct error *feed_next(struct feed *feed, struct text *block);
void feed_free(struct feed *feed);

struct input;
struct input_state;
/* As input_read, for an input that is being streamed. It can skip ahead, but not go back. `size`
 * becomes less only at the end. */
MUST_USE struct error *input_read_onwards(struct input_state *state, uint64_t offset, char *out,
                                          size_t *size);
/* Reads `head` and `size` again, after the spool has changed. */
MUST_USE struct error *input_refresh_head(struct input *input);

struct input_state {
    atomic_size_t references;
    struct context *context;
    struct spool spool;
    struct stream *stream; /* NULL once expanded */
    struct feed *feed;     /* NULL until it is needed */
    bool is_on_own_thread; /* of the reader's, so the stream needs no feed */
    int stream_fd;
    off_t packed_start;     /* in a compressed file; -1 for a pipe */
    bool may_restart;       /* `stream_fd` stays open at the end of the stream */
    struct input *streamed; /* the input, if its bytes after the spool's are not kept */
    uint64_t streamed_to;   /* the offset of `unread` */
    struct text unread;     /* what is left of the feed's last block */
};

#endif
