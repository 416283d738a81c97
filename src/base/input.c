/* Opens inputs: a plain file is read in place, anything else through a stream. */
#include "profsh/input.h"
#include "profsh/memory.h"
#include "profsh/path.h"
#include "stream.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

struct error *input_refresh_head(struct input *input) {
    const struct spool *spool = &input->state->spool;
    size_t size = (size_t)MIN(spool->size, INPUT_HEAD_SIZE);
    char *head = mem_resize((char *)input->head.data, size + 1, 1);
    TRY_ALLOC(head);
    head[size] = '\0';
    input->head = (struct text){head, size};
    input->size = spool->size;
    return spool_read(spool, 0, head, size);
}

static void close_stream(struct input_state *state) {
    feed_free(state->feed);
    stream_free(state->stream);
    state->feed = NULL;
    state->stream = NULL;
    state->unread = TEXT("");
}

static void close_descriptor(struct input_state *state) {
    if (state->stream_fd >= 0)
        close(state->stream_fd);
    state->stream_fd = -1;
}

static bool may_use_thread(const struct input_state *state) {
    return state->context->jobs > 1 && stream_is_of_file(state->stream);
}

/* Notes any damage, and closes the stream. */
static struct error *end_stream(struct input *input) {
    const char *damage = stream_damage(input->state->stream);
    if (damage && !input->damage)
        TRY_ALLOC(input->damage = mem_format("%s", damage));
    close_stream(input->state);
    if (!input->state->may_restart)
        close_descriptor(input->state);
    return NULL;
}

static struct error *next_block(struct input *input, struct text *block) {
    struct input_state *state = input->state;
    if (!state->feed)
        TRY_ALLOC(state->feed = feed_create(state->stream, may_use_thread(state)));
    TRY(feed_next(state->feed, block));
    return block->size ? NULL : end_stream(input);
}

/* Decodes straight into `out`, which is possible only while there is no feed. */
static struct error *read_directly(struct input *input, char *out, size_t capacity, size_t *size) {
    TRY(stream_read(input->state->stream, out, capacity, size));
    return *size == capacity ? NULL : end_stream(input);
}

static struct error *read_head_of_stream(struct input *input) {
    AUTO_FREE char *head = mem_alloc(INPUT_HEAD_SIZE, 1);
    size_t size;
    TRY_ALLOC(head);
    TRY(read_directly(input, head, INPUT_HEAD_SIZE, &size));
    TRY(spool_append(&input->state->spool, (struct text){head, size}));
    return input_refresh_head(input);
}

/* Appends until the spool holds `wanted` bytes or the stream ends. */
static struct error *pour(struct input *input, uint64_t wanted) {
    struct input_state *state = input->state;
    while (state->stream && state->spool.size < wanted) {
        struct text block;
        TRY(next_block(input, &block));
        TRY(spool_append(&state->spool, block));
    }
    return NULL;
}

static struct error *attach(struct input *input, int fd) {
    struct input_state *state = input->state;
    state->stream_fd = fd;
    struct stat status;
    if (fstat(fd, &status))
        return error_errno("cannot read");
    if (S_ISREG(status.st_mode) && state->context->files_read)
        TRY_ALLOC(file_set_add(state->context->files_read, &status));
    /* Standard input may be a file that something has read part of. Files in /proc have size 0. */
    off_t start = S_ISREG(status.st_mode) ? lseek(fd, 0, SEEK_CUR) : -1;
    if (start >= 0 && start < status.st_size) {
        char magic[4];
        ssize_t got = pread(fd, magic, sizeof magic, start);
        uint64_t size = (uint64_t)(status.st_size - start);
        if (got > 0 && !is_compressed((struct text){magic, (size_t)got})) {
            state->spool = (struct spool){.fd = fd, .start = (uint64_t)start, .size = size};
            state->stream_fd = -1;
            return input_refresh_head(input);
        }
        progress_expect(state->context, size);
    }
    state->packed_start = start;
    TRY(stream_open(state->context, fd, &state->stream));
    return read_head_of_stream(input);
}

struct input *input_create(struct context *context) {
    struct input *input = mem_zeroed(1, sizeof *input + sizeof *input->state);
    if (!input)
        return NULL;
    input->state = (struct input_state *)(input + 1);
    *input->state =
        (struct input_state){.references = 1, .context = context, .spool.fd = -1, .stream_fd = -1};
    return input;
}

struct error *input_append(struct input *input, struct text bytes, uint64_t packed_size) {
    TRY(spool_append(&input->state->spool, bytes));
    input->size = input->state->spool.size;
    return check_expansion(input->size, packed_size);
}

/* Takes over `fd`. */
static struct error *create(struct context *context, const char *path, int fd, struct input **out) {
    struct input *input = input_create(context);
    if (!input) {
        close(fd);
        return error_no_memory();
    }
    struct error *error = attach(input, fd);
    if (!error && !(input->path = mem_format("%s", path)))
        error = error_no_memory();
    if (error)
        input_release(&input);
    *out = input;
    return error;
}

struct error *input_open(struct context *context, const char *path, struct input **input) {
    if (strcmp(path, "-") != 0 && !path_may_be_read(path))
        return error_errno("cannot open");
    int fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY)
                               : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    if (fd < 0)
        return errno == EINTR ? error_cancelled() : error_errno("cannot open");
    return create(context, path, fd, input);
}

struct error *input_open_named(struct context *context, const char *path, struct input **input) {
    int fd = open_regular_file(path);
    if (fd < 0)
        return error_errno("cannot open %s", path);
    struct error *error = create(context, path, fd, input);
    if (!error && (error = input_expand(*input)))
        input_release(input);
    return error_wrap(error, "%s", path);
}

static bool has_dropped_bytes(const struct input_state *state) {
    return state->streamed && state->streamed_to > state->spool.size;
}

static struct error *restart_stream(struct input_state *state) {
    close_stream(state);
    spool_free(&state->spool);
    struct stat status;
    if (!state->may_restart)
        return error_new("a stream can be read only once");
    if (fstat(state->stream_fd, &status) ||
        lseek(state->stream_fd, state->packed_start, SEEK_SET) < 0)
        return error_errno("cannot read");
    progress_expect(state->context, (uint64_t)(status.st_size - state->packed_start));
    state->streamed_to = UINT64_MAX; /* so that a call after a failure starts afresh too */
    return stream_open(state->context, state->stream_fd, &state->stream);
}

struct error *input_expand(struct input *input) {
    struct input_state *state = input->state;
    bool restarts = has_dropped_bytes(state);
    if (restarts)
        TRY(restart_stream(state));
    TRY(pour(input, UINT64_MAX));
    if (restarts && input->size != INPUT_SIZE_UNKNOWN && input->size != state->spool.size)
        return error_new("the file has changed since it was opened");
    close_descriptor(state);
    state->streamed = NULL;
    input->size = state->spool.size;
    return NULL;
}

struct error *input_rewind(struct input *input) {
    return has_dropped_bytes(input->state) ? input_expand(input) : NULL;
}

struct error *input_look_ahead(struct input *input, uint64_t limit, uint64_t *readable) {
    TRY(pour(input, limit));
    input->size = *readable = input->state->spool.size;
    return NULL;
}

void input_stream(struct input *input) {
    struct input_state *state = input->state;
    state->streamed = state->stream ? input : NULL;
    state->streamed_to = state->spool.size;
    input->size = state->stream ? INPUT_SIZE_UNKNOWN : state->spool.size;
}

struct error *input_try_stream(struct input *input) {
    if (input->state->packed_start < 0)
        return input_expand(input);
    input->state->may_restart = true;
    input_stream(input);
    return NULL;
}

bool input_hand_to_thread(const struct input *input) {
    struct input_state *state = input->state;
    return state->streamed && state->stream && (state->is_on_own_thread = may_use_thread(state));
}

/* Takes the next bytes of the stream: at most `limit`, and none at its end. */
static struct error *take_streamed(struct input_state *state, uint64_t limit, struct text *bytes) {
    if (!state->unread.size)
        TRY(next_block(state->streamed, &state->unread));
    *bytes = (struct text){state->unread.data, (size_t)MIN(limit, state->unread.size)};
    state->unread = text_after(state->unread, bytes->size);
    state->streamed_to += bytes->size;
    return NULL;
}

struct error *input_skip_rest(struct input *input) {
    struct input_state *state = input->state;
    for (struct text bytes;
         state->streamed && state->stream && stream_is_compressed(state->stream);)
        TRY(take_streamed(state, UINT64_MAX, &bytes));
    return NULL;
}

struct error *input_read_onwards(struct input_state *state, uint64_t offset, char *out,
                                 size_t *size) {
    size_t done = offset < state->spool.size ? (size_t)MIN(*size, state->spool.size - offset) : 0;
    if (done)
        TRY(spool_read(&state->spool, offset, out, done));
    if (done < *size && offset + done < state->streamed_to)
        return error_new("offset %" PRIu64 ": a stream can only be read in order", offset);
    struct text bytes;
    while (state->streamed_to < offset && state->stream)
        TRY(take_streamed(state, offset - state->streamed_to, &bytes));
    if (done < *size && state->stream && state->is_on_own_thread && !state->feed) {
        TRY(read_directly(state->streamed, out + done, *size - done, &bytes.size));
        state->streamed_to += bytes.size;
        done += bytes.size;
    }
    for (; done < *size && state->stream; done += bytes.size) {
        TRY(take_streamed(state, *size - done, &bytes));
        memcpy(out + done, bytes.data, bytes.size);
    }
    if (!state->stream)
        state->streamed->size = state->streamed_to;
    *size = done;
    return NULL;
}

struct error *input_read(const struct input *input, uint64_t offset, void *out, size_t size) {
    return spool_read(&input->state->spool, offset, out, size);
}

struct error *input_read_all(const struct input *input, char **data) {
    TRY_ALLOC(*data = mem_alloc(input->size + 1, 1));
    (*data)[input->size] = '\0';
    struct error *error = input_read(input, 0, *data, input->size);
    if (error) {
        free(*data);
        *data = NULL;
    }
    return error;
}

struct input *input_retain(struct input *input) {
    if (input)
        input->state->references++;
    return input;
}

void input_release(struct input **holder) {
    struct input *input = *holder;
    *holder = NULL;
    if (!input || --input->state->references)
        return;
    if (input->findings)
        input->free_findings(input->findings);
    close_stream(input->state);
    close_descriptor(input->state);
    spool_free(&input->state->spool);
    free((char *)input->head.data);
    free(input->damage);
    free(input->path);
    free(input);
}
