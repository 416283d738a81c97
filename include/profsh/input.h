/* An input is plain bytes that any thread can read at any offset. Files are read with pread, not
 * mapped: it is as fast, keeps resident memory small, and a file that shrinks is an error instead
 * of a signal. Pipes and compressed files are expanded first: into memory while they are small,
 * else into an unlinked file in $TMPDIR. A reader that needs one pass gets them as a stream. */
#ifndef PROFSH_INPUT_H
#define PROFSH_INPUT_H

#include "profsh/text.h"
#include "profsh/workers.h"

#define INPUT_HEAD_SIZE ((size_t)256 << 10)
#define INPUT_SIZE_UNKNOWN UINT64_MAX
/* The longest line or record that a window holds. */
#define WINDOW_LIMIT ((size_t)256 << 20)

struct input {
    char *path;       /* as given; "-" is standard input */
    struct text head; /* the first INPUT_HEAD_SIZE plain bytes, for telling the format */
    uint64_t size;    /* valid after input_expand */
    char *damage;     /* if not NULL: why a compressed stream ended early */
    /* What a reader learned in its pass over a stream, for later use. It is freed with the input.
     */
    void *findings;
    void (*free_findings)(void *findings);
    struct input_state *state;
};

/* Opens a file, a pipe or "-" and reads its head, through gzip or zstd if it begins like one. */
MUST_USE struct error *input_open(struct context *context, const char *path, struct input **input);
/* Makes the rest of the input readable. This is a separate step so that an unknown format is
 * refused before it is decompressed. After input_try_stream it inflates the file again. */
MUST_USE struct error *input_expand(struct input *input);
/* Instead of input_expand: one window will read the input from start to end, and nothing is kept.
 * Until then the `size` of a pipe or a compressed file is INPUT_SIZE_UNKNOWN, and it has no
 * `damage`. */
void input_stream(struct input *input);
/* Like input_stream, for a reader that may turn out to need a second pass. A pipe cannot be read
 * again, so it is expanded at once. */
MUST_USE struct error *input_try_stream(struct input *input);
/* Lets another window start from the beginning, after input_try_stream. It expands the input unless
 * the earlier windows stayed within the head. */
MUST_USE struct error *input_rewind(struct input *input);
/* Returns whether the reader should move its window to a thread of its own. That holds for a
 * compressed file that is being streamed. The window then does the inflating too. */
bool input_hand_to_thread(const struct input *input);
/* Inflates and drops what a reader has left of a compressed stream, so that `damage` is known. */
MUST_USE struct error *input_skip_rest(struct input *input);
/* Makes about `limit` bytes of a pipe or a compressed file readable, without expanding the rest.
 * Sets `readable` to how many there are; for a plain file that is all of them. */
MUST_USE struct error *input_look_ahead(struct input *input, uint64_t limit, uint64_t *readable);
/* Opens and expands a path that a trace names: anything but a regular file is refused. */
MUST_USE struct error *input_open_named(struct context *context, const char *path,
                                        struct input **input);
/* Creates an empty input, without a path or a head, for data that a reader unpacks itself. Returns
 * NULL when memory runs out. */
struct input *input_create(struct context *context);
/* `packed_size` is how many bytes have been unpacked so far, which bounds the input's size. */
MUST_USE struct error *input_append(struct input *input, struct text bytes, uint64_t packed_size);
/* Reads exactly `size` bytes, or fails. */
MUST_USE struct error *input_read(const struct input *input, uint64_t offset, void *out,
                                  size_t size);
/* Reads the whole input and appends a NUL. The caller frees `data`. */
MUST_USE struct error *input_read_all(const struct input *input, char **data);
/* Inputs are reference-counted: an input stays open until every holder has released it. */
struct input *input_retain(struct input *input);
void input_release(struct input **holder);

/* A sliding view of one range of an input, for one thread. It reports progress and notices
 * cancellation as it slides. A failure reads as the end of the range, and window_end returns it.
 * Bytes stay valid until the next call that slides; 64 readable bytes always follow `end`. */
struct window {
    const uint8_t *at, *end;
    const struct input *input;
    uint64_t end_offset, limit;
    uint8_t *storage;
    size_t capacity;
    struct error *failure;
};

struct window window_over(const struct input *input, uint64_t start, uint64_t limit);
bool window_slide(struct window *window, size_t wanted);
static inline size_t window_ready(const struct window *window) {
    return (size_t)(window->end - window->at);
}
/* Makes `size` bytes available at `at`. Returns false if the range ends first; the remaining bytes
 * are then available. */
static inline bool window_need(struct window *window, size_t size) {
    return LIKELY(window_ready(window) >= size) || window_slide(window, size);
}
static inline uint64_t window_offset(const struct window *window) {
    return window->end_offset - window_ready(window);
}
void window_seek(struct window *window, uint64_t offset);
/* Reads the next line, without its LF or CR LF. The last line may lack a newline. If a compressed
 * stream was cut short, though, such a line is incomplete and is left out. */
bool window_line(struct window *window, struct text *line);
/* Reads at most `limit` lines that are all valid at once. Returns how many, and 0 at the end. A
 * last line without a newline comes alone. */
size_t window_lines(struct window *window, struct text *lines, size_t limit);
/* Passes the empty lines that are ready at `at`, and returns how many. */
size_t window_skip_empty_lines(struct window *window);
MUST_USE struct error *window_end(struct window *window);
/* Frees without reporting, for AUTO(window_free). */
void window_free(struct window *window);

#endif
