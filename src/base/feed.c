/* Decodes a stream a few blocks ahead of its reader. */
#include "profsh/memory.h"
#include "profsh/relay.h"
#include "stream.h"

#define SLOT_SIZE ((size_t)256 << 10)

struct feed {
    struct stream *stream;
    struct relay *relay;
    size_t sizes[RELAY_SLOTS];
    char slots[RELAY_SLOTS][SLOT_SIZE];
};

static struct error *decode_block(void *source, size_t slot, bool *has_ended) {
    struct feed *feed = source;
    TRY(stream_read(feed->stream, feed->slots[slot], SLOT_SIZE, &feed->sizes[slot]));
    *has_ended = !feed->sizes[slot];
    return NULL;
}

struct feed *feed_create(struct stream *stream, bool may_use_thread) {
    struct feed *feed = mem_alloc(1, sizeof *feed);
    if (!feed)
        return NULL;
    feed->stream = stream;
    feed->relay = relay_create(decode_block, feed, may_use_thread);
    if (feed->relay)
        return feed;
    free(feed);
    return NULL;
}

struct error *feed_next(struct feed *feed, struct text *block) {
    size_t slot;
    TRY(relay_next(feed->relay, &slot));
    *block = slot == RELAY_END ? TEXT("") : (struct text){feed->slots[slot], feed->sizes[slot]};
    return NULL;
}

void feed_free(struct feed *feed) {
    if (feed)
        relay_free(feed->relay);
    free(feed);
}
