/* Storage for an input's plain bytes, readable at any offset. */
#include "profsh/memory.h"
#include "stream.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#define MEMORY_LIMIT ((size_t)32 << 20)

static const char *temporary_folder(void) {
    const char *folder = getenv("TMPDIR");
    /* Not /tmp, which is often memory. */
    return folder && *folder ? folder : "/var/tmp";
}

static struct error *cannot_spool(void) {
    return error_errno("cannot expand it in %s (TMPDIR names another folder)", temporary_folder());
}

static struct error *write_all(int fd, struct text bytes) {
    while (bytes.size) {
        ssize_t written = write(fd, bytes.data, bytes.size);
        if (written < 0 && errno != EINTR)
            return cannot_spool();
        bytes = text_after(bytes, (size_t)MAX(written, 0));
    }
    return NULL;
}

static struct error *move_to_file(struct spool *spool) {
    AUTO_FREE char *path = mem_format("%s/profsh-XXXXXX", temporary_folder());
    TRY_ALLOC(path);
    spool->fd = mkostemp(path, O_CLOEXEC);
    if (spool->fd < 0)
        return cannot_spool();
    unlink(path);
    TRY(write_all(spool->fd, buffer_text(&spool->memory)));
    buffer_free(&spool->memory);
    return NULL;
}

struct error *spool_append(struct spool *spool, struct text bytes) {
    if (spool->fd < 0 && spool->size + bytes.size > MEMORY_LIMIT)
        TRY(move_to_file(spool));
    if (spool->fd >= 0)
        TRY(write_all(spool->fd, bytes));
    else
        buffer_add(&spool->memory, bytes);
    TRY_ALLOC(!spool->memory.failed);
    spool->size += bytes.size;
    return NULL;
}

struct error *spool_read(const struct spool *spool, uint64_t offset, void *out, size_t size) {
    if (offset > spool->size || size > spool->size - offset)
        return error_new("offset %" PRIu64 ": %zu bytes are needed, but the file has only %" PRIu64,
                         offset, size, spool->size);
    if (spool->fd < 0 && size)
        memcpy(out, spool->memory.data + spool->start + offset, size);
    for (size_t done = 0; spool->fd >= 0 && done < size;) {
        off_t position = (off_t)(spool->start + offset + done);
        ssize_t got = pread(spool->fd, (char *)out + done, size - done, position);
        if (got == 0)
            return error_new("offset %" PRIu64 ": the file shrank while it was being read",
                             offset + done);
        if (got < 0 && errno != EINTR)
            return error_errno("offset %" PRIu64, offset + done);
        done += (size_t)MAX(got, 0);
    }
    return NULL;
}

void spool_free(struct spool *spool) {
    buffer_free(&spool->memory);
    if (spool->fd >= 0)
        close(spool->fd);
    *spool = (struct spool){.fd = -1};
}
