/* Slides over an input in blocks that fit the L2 cache, so the parser reads what was just copied.
 */
#include "profsh/input.h"
#include "profsh/memory.h"
#include "stream.h"

#include <inttypes.h>

#define BLOCK_SIZE ((size_t)256 << 10)
#define PADDING 64

static const uint8_t nothing[PADDING];

struct window window_over(const struct input *input, uint64_t start, uint64_t limit) {
    limit = MIN(limit, input->size);
    return (struct window){nothing, nothing, input, MIN(start, limit), limit, NULL, 0, NULL};
}

/* Moves the unread bytes to the front of a storage that holds at least `capacity`. Each byte gets
 * the place in a cache line that it has in the file: on AMD's processors, the kernel copies five
 * times more slowly to an address that lies just a few bytes further into its page. */
static struct error *make_room(struct window *window, size_t capacity) {
    size_t kept = window_ready(window);
    uint8_t *storage = window->storage;
    if (capacity > window->capacity)
        TRY_ALLOC(storage = mem_alloc(CACHE_LINE + capacity + PADDING, 1));
    uint8_t *front = storage + (window_offset(window) - (uintptr_t)storage) % CACHE_LINE;
    window->at = memmove(front, window->at, kept);
    window->end = front + kept;
    if (storage != window->storage) {
        free(window->storage);
        window->storage = storage;
        window->capacity = capacity;
    }
    return NULL;
}

/* The window's own bytes from `end` on, to write to. */
static char *free_space(const struct window *window) {
    return (char *)window->storage + (window->end - window->storage);
}

/* A stream may turn out to have fewer bytes. Its progress is that through its packed bytes. */
static struct error *read_at_end(struct window *window, size_t *size) {
    struct input_state *state = window->input->state;
    char *out = free_space(window);
    if (!state->streamed) {
        progress_advance(state->context, *size);
        return input_read(window->input, window->end_offset, out, *size);
    }
    TRY(input_read_onwards(state, window->end_offset, out, size));
    window->limit = MIN(window->limit, window->input->size);
    return NULL;
}

static struct error *read_more(struct window *window, size_t wanted) {
    struct context *context = window->input->state->context;
    size_t kept = window_ready(window);
    uint64_t available = kept + MIN(window->limit - window->end_offset, INT64_MAX);
    if (MIN(wanted, available) > WINDOW_LIMIT)
        return error_new("offset %" PRIu64 ": a line or record is past the limit of %zu MiB",
                         window_offset(window), WINDOW_LIMIT >> 20);
    TRY(context_poll(context));
    size_t size = (size_t)MIN(available, MAX(wanted, BLOCK_SIZE));
    TRY(make_room(window, size));
    size_t added = size - kept;
    TRY(read_at_end(window, &added));
    window->end += added;
    window->end_offset += added;
    memset(free_space(window), 0, PADDING);
    return NULL;
}

bool window_slide(struct window *window, size_t wanted) {
    if (!window->failure && window->end_offset < window->limit)
        window->failure = read_more(window, wanted);
    return window_ready(window) >= wanted;
}

void window_seek(struct window *window, uint64_t offset) {
    offset = MIN(offset, window->limit);
    if (offset >= window_offset(window) && offset <= window->end_offset) {
        window->at = window->end - (window->end_offset - offset);
    } else {
        window->at = window->end;
        window->end_offset = offset;
    }
}

static bool ends_at_damage(const struct window *window) {
    return window->input->damage && window->limit == window->input->size;
}

static inline struct text take_line(struct window *window, const uint8_t *newline) {
    const uint8_t *start = window->at, *end = newline ? newline : window->end;
    window->at = newline ? newline + 1 : end;
    while (end > start && end[-1] == '\r')
        end--;
    return text_between((const char *)start, (const char *)end);
}

bool window_line(struct window *window, struct text *line) {
    const uint8_t *newline;
    while (!(newline = memchr(window->at, '\n', window_ready(window)))) {
        size_t searched = window_ready(window);
        window_slide(window, MAX(searched + 1, MIN(searched * 2, WINDOW_LIMIT)));
        if (window_ready(window) == searched)
            break;
    }
    if (!newline && (window->failure || !window_ready(window) || ends_at_damage(window)))
        return false;
    *line = take_line(window, newline);
    return true;
}

size_t window_lines(struct window *window, struct text *lines, size_t limit) {
    if (!window_line(window, lines))
        return 0;
    size_t count = 1;
    for (const uint8_t *newline;
         count < limit && (newline = memchr(window->at, '\n', window_ready(window)));)
        lines[count++] = take_line(window, newline);
    return count;
}

size_t window_skip_empty_lines(struct window *window) {
    /* The padding after `end` is zero, which ends the span. */
    size_t count = strspn((const char *)window->at, "\n");
    window->at += count;
    return count;
}

struct error *window_end(struct window *window) {
    struct error *failure = window->failure;
    free(window->storage);
    *window = (struct window){.at = nothing, .end = nothing};
    return failure;
}

void window_free(struct window *window) {
    error_free(window_end(window));
}
