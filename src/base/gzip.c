/* Nothing in a gzip file says where its members begin. So each worker of a batch starts at the
 * first bytes in its span that look like a header, and what it inflates counts only if the worker
 * before it has ended exactly there. */
#include "gzip.h"
#include "profsh/memory.h"

#include <errno.h>
#include <unistd.h>

#define MOST_SHARES 8
#define SHARE_CAPACITY ((size_t)8 << 20)
#define SMALLEST_SPAN ((size_t)4 << 10)
#define LARGEST_SPAN ((size_t)1 << 20)
/* How far past its span the last worker can follow a member. */
#define OVERHANG ((size_t)1280 << 10)

void inflater_begin(struct inflater *inflater) {
    isal_inflate_init(&inflater->state);
    inflater->state.crc_flag = ISAL_GZIP_NO_HDR_VER;
    inflater->header = (struct isal_gzip_header){0};
    inflater->is_past_header = false;
}

static const char *damage_of(int status) {
    switch (status) {
    case ISAL_INVALID_WRAPPER:
    case ISAL_UNSUPPORTED_METHOD:
        return "no member begins here";
    case ISAL_INCORRECT_CHECKSUM:
        return "its checksum is wrong";
    default:
        return status < 0 || status == ISAL_NEED_DICT ? "a block is invalid" : NULL;
    }
}

const char *inflater_step(struct inflater *inflater, struct text *in, char *out, size_t capacity,
                          size_t *produced) {
    struct inflate_state *state = &inflater->state;
    state->next_in = (uint8_t *)in->data;
    state->avail_in = (uint32_t)in->size;
    state->next_out = (uint8_t *)out;
    state->avail_out = (uint32_t)capacity;
    int status = ISAL_DECOMP_OK;
    /* isal_inflate can read a header too, but forgets its flags if it spans two calls. */
    if (!inflater->is_past_header) {
        status = isal_read_gzip_header(state, &inflater->header);
        inflater->is_past_header = status == ISAL_DECOMP_OK;
    }
    if (inflater->is_past_header)
        status = isal_inflate(state);
    *in = text_after(*in, in->size - MIN(state->avail_in, in->size));
    *produced = capacity - MIN(state->avail_out, capacity);
    return damage_of(status);
}

bool inflater_has_ended(const struct inflater *inflater) {
    return inflater->state.block_state == ISAL_BLOCK_FINISH;
}

struct share {
    struct inflater inflater;
    size_t start, end; /* of its whole members, in the batch's packed bytes */
    size_t size, taken;
    char plain[SHARE_CAPACITY];
};

struct member_batch {
    size_t span; /* packed bytes for each worker */
    size_t packed_size, accepted, current;
    struct share *shares[MOST_SHARES];
    char packed[MOST_SHARES * LARGEST_SPAN + OVERHANG];
};

/* Adds the member at the share's end, if it is whole, sound and fits. */
static bool add_member(const struct member_batch *batch, struct share *share) {
    struct text rest = {batch->packed + share->end, batch->packed_size - share->end};
    size_t produced;
    inflater_begin(&share->inflater);
    const char *damage = inflater_step(&share->inflater, &rest, share->plain + share->size,
                                       SHARE_CAPACITY - share->size, &produced);
    if (damage || !inflater_has_ended(&share->inflater))
        return false;
    share->size += produced;
    share->end = batch->packed_size - rest.size;
    return true;
}

static struct error *inflate_share(void *shared, size_t index) {
    enum { MOST_FALSE_STARTS = 4 };
    struct member_batch *batch = shared;
    struct share *share = batch->shares[index];
    size_t from = index * batch->span, limit = MIN(from + batch->span, batch->packed_size);
    share->start = share->end = share->size = share->taken = 0;
    for (int attempt = 0; attempt <= MOST_FALSE_STARTS && from < limit; attempt++) {
        const char *found = memmem(batch->packed + from, batch->packed_size - from, GZIP_MAGIC.data,
                                   GZIP_MAGIC.size);
        if (!found)
            break;
        share->start = share->end = (size_t)(found - batch->packed);
        while (share->end < limit && add_member(batch, share))
            continue;
        if (share->end > share->start || !index)
            break;
        from = share->start + 1;
    }
    return NULL;
}

static struct error *prepare(struct member_batch **holder, size_t count) {
    if (!*holder) {
        TRY_ALLOC(*holder = mem_alloc(1, sizeof **holder));
        memset(*holder, 0, offsetof(struct member_batch, packed));
        (*holder)->span = LARGEST_SPAN / 4;
    }
    for (size_t i = 0; i < count; i++)
        if (!(*holder)->shares[i])
            TRY_ALLOC((*holder)->shares[i] = mem_alloc(1, sizeof(struct share)));
    return NULL;
}

struct error *member_batch_inflate(struct member_batch **holder, struct context *context, int fd,
                                   uint64_t offset, size_t *consumed) {
    size_t count = MIN(context->jobs, MOST_SHARES), plain_size = 0;
    TRY(prepare(holder, count));
    struct member_batch *batch = *holder;
    batch->accepted = batch->current = *consumed = 0;
    ssize_t got = pread(fd, batch->packed, count * batch->span + OVERHANG, (off_t)offset);
    if (got < 0)
        return errno == EINTR ? NULL : error_errno("cannot read");
    batch->packed_size = (size_t)got;
    TRY(workers_run(context, count, inflate_share, batch));
    for (; batch->accepted < count; batch->accepted++) {
        struct share *share = batch->shares[batch->accepted];
        if (share->start == *consumed) {
            *consumed = share->end;
            plain_size += share->size;
        } else if (share->end > share->start) {
            break;
        }
    }
    /* The next spans should fill half of each share. */
    if (plain_size)
        batch->span =
            MIN(MAX(SHARE_CAPACITY / 2 * *consumed / plain_size, SMALLEST_SPAN), LARGEST_SPAN);
    return NULL;
}

size_t member_batch_take(struct member_batch *batch, char *out, size_t capacity) {
    for (; batch && batch->current < batch->accepted; batch->current++) {
        struct share *share = batch->shares[batch->current];
        size_t size = MIN(capacity, share->size - share->taken);
        if (size) {
            memcpy(out, share->plain + share->taken, size);
            share->taken += size;
            return size;
        }
    }
    return 0;
}

void member_batch_free(struct member_batch *batch) {
    for (size_t i = 0; batch && i < MOST_SHARES; i++)
        free(batch->shares[i]);
    free(batch);
}
