/* Opens inputs: a plain file is read in place, anything else through a stream into a spool. */
#include "profsh/input.h"
#include "profsh/memory.h"
#include "profsh/path.h"
#include "stream.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#define TRANSCODE_BLOCK ((size_t)16 << 10)

static struct error *refresh_head(struct input *input) {
    const struct spool *spool = &input->state->spool;
    size_t size = (size_t)MIN(spool->size, INPUT_HEAD_SIZE);
    char *head = mem_resize((char *)input->head.data, size + 1, 1);
    TRY_ALLOC(head);
    head[size] = '\0';
    input->head = (struct text){head, size};
    input->size = spool->size;
    return spool_read(spool, 0, head, size);
}

static struct error *note_damage(struct input *input) {
    const char *damage = stream_damage(input->state->stream);
    if (damage && !input->damage)
        TRY_ALLOC(input->damage = mem_format("%s", damage));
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
            return refresh_head(input);
        }
        progress_expect(state->context, size);
    }
    TRY(stream_open(state->context, fd, &state->stream));
    TRY(stream_pour(state->stream, &state->spool, INPUT_HEAD_SIZE));
    TRY(note_damage(input));
    return refresh_head(input);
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

static void close_stream(struct input_state *state) {
    stream_free(state->stream);
    state->stream = NULL;
    if (state->stream_fd >= 0)
        close(state->stream_fd);
    state->stream_fd = -1;
}

struct error *input_expand(struct input *input) {
    struct input_state *state = input->state;
    if (!state->stream)
        return NULL;
    TRY(stream_pour(state->stream, &state->spool, UINT64_MAX));
    TRY(note_damage(input));
    close_stream(state);
    input->size = state->spool.size;
    return NULL;
}

static bool is_utf16(const struct input *input) {
    return text_starts(input->head, TEXT("\xff\xfe")) || text_starts(input->head, TEXT("\xfe\xff"));
}

bool input_has_byte_order_mark(const struct input *input) {
    return is_utf16(input) || text_starts(input->head, TEXT("\xef\xbb\xbf"));
}

static struct error *transcode(const struct input *input, iconv_t converter, struct spool *out) {
    for (uint64_t offset = 0; offset < input->size;) {
        char from[TRANSCODE_BLOCK], to[2 * TRANSCODE_BLOCK], *from_at = from, *to_at = to;
        size_t from_left = (size_t)MIN(sizeof from, input->size - offset), to_left = sizeof to;
        TRY(context_poll(input->state->context));
        TRY(input_read(input, offset, from, from_left));
        iconv(converter, &from_at, &from_left, &to_at, &to_left);
        if (from_at == from)
            return error_new("offset %" PRIu64 ": it begins as UTF-16 text but is not", offset);
        TRY(spool_append(out, text_between(to, to_at)));
        offset += (uint64_t)(from_at - from);
    }
    return NULL;
}

static struct error *convert_utf16(struct input *input) {
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return error_errno("cannot convert UTF-16");
    struct spool converted = {.fd = -1};
    struct error *error = transcode(input, converter, &converted);
    iconv_close(converter);
    spool_free(&input->state->spool);
    input->state->spool = converted;
    return error;
}

struct error *input_decode_text(struct input *input) {
    TRY(input_expand(input));
    if (!input_has_byte_order_mark(input))
        return NULL;
    if (is_utf16(input)) {
        TRY(convert_utf16(input));
    } else {
        input->state->spool.start += 3;
        input->state->spool.size -= 3;
    }
    return refresh_head(input);
}

struct error *input_check_line_ends(const struct input *input) {
    struct text head = text_trim(input->head);
    if (!head.size || !memchr(head.data, '\r', head.size) || memchr(head.data, '\n', head.size) ||
        memchr(head.data, '\0', head.size))
        return NULL;
    return error_new("line 1: its lines end in CR alone; convert them with tr '\\r' '\\n'");
}

struct error *input_read_text(struct input *input, char **text) {
    if (input_has_byte_order_mark(input))
        TRY(input_decode_text(input));
    TRY(input_check_line_ends(input));
    if (memchr(input->head.data, '\0', input->head.size))
        return error_new(
            "it is not text, or is UTF-16 without a byte-order mark; save it as UTF-8");
    TRY(input_expand(input));
    return input->damage ? error_new("%s", input->damage) : input_read_all(input, text);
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
    close_stream(input->state);
    spool_free(&input->state->spool);
    free((char *)input->head.data);
    free(input->damage);
    free(input->path);
    free(input);
}
