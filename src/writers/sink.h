/* A writer's output: bytes collect in `buffer`, and go to the file between records. */
#ifndef PROFSH_WRITERS_SINK_H
#define PROFSH_WRITERS_SINK_H

#include "profsh/writers.h"

struct sink {
    struct context *context;
    FILE *file;
    struct buffer buffer;
    struct deflater *gzip; /* NULL for plain output */
};

MUST_USE struct error *sink_compress(struct sink *sink);
/* Call after each record: writes the buffer once it is large, and notices cancellation. */
MUST_USE struct error *sink_step(struct sink *sink);
/* Adds the records from `first` up to `end` to `out`. It runs on any thread, so it must not change
 * what `shared` leads to. */
typedef void record_writer(const void *shared, size_t first, size_t end, struct buffer *out);
/* Writes records 0 to count - 1 to a compressed sink. Workers encode and compress runs of them, and
 * the bytes do not depend on the number of workers. */
MUST_USE struct error *sink_write_records(struct sink *sink, size_t count, record_writer *write,
                                          const void *shared);
MUST_USE struct error *sink_finish(struct sink *sink);
void sink_free(struct sink *sink);

void put_integer(struct buffer *out, int64_t value);
/* Text within one line: control characters are spelled \xNN. */
void put_line_text(struct buffer *out, struct text text);
/* The inside of a JSON string. */
void put_json_text(struct buffer *out, struct text text);

#endif
