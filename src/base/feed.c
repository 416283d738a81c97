/* Decodes a stream a few blocks ahead of its reader, on a thread of its own. */
#include "profsh/memory.h"
#include "stream.h"

#include <pthread.h>

#define SLOT_COUNT 16
#define SLOT_SIZE ((size_t)256 << 10)
/* A thread is not worth starting for less. */
#define BLOCKS_BEFORE_THREAD 8

struct feed {
    struct stream *stream;
    bool may_use_thread, has_thread;
    size_t blocks_taken;
    pthread_t thread;
    pthread_mutex_t lock; /* for what follows, once there is a thread */
    pthread_cond_t changed;
    size_t filled, released; /* counts of blocks */
    bool is_lent, is_over, should_stop;
    struct error *failure;
    size_t sizes[SLOT_COUNT];
    char slots[SLOT_COUNT][SLOT_SIZE];
};

struct feed *feed_create(struct stream *stream, bool may_use_thread) {
    struct feed *feed = mem_alloc(1, sizeof *feed);
    if (!feed)
        return NULL;
    memset(feed, 0, offsetof(struct feed, slots));
    feed->stream = stream;
    feed->may_use_thread = may_use_thread;
    pthread_mutex_init(&feed->lock, NULL);
    pthread_cond_init(&feed->changed, NULL);
    return feed;
}

static void *decode_ahead(void *argument) {
    struct feed *feed = argument;
    pthread_mutex_lock(&feed->lock);
    while (!feed->is_over && !feed->should_stop) {
        if (feed->filled - feed->released == SLOT_COUNT) {
            pthread_cond_wait(&feed->changed, &feed->lock);
            continue;
        }
        size_t slot = feed->filled % SLOT_COUNT, size = 0;
        pthread_mutex_unlock(&feed->lock);
        struct error *error = stream_read(feed->stream, feed->slots[slot], SLOT_SIZE, &size);
        pthread_mutex_lock(&feed->lock);
        feed->failure = error;
        feed->is_over = error || !size;
        feed->sizes[slot] = size;
        feed->filled += !feed->is_over;
        pthread_cond_broadcast(&feed->changed);
    }
    pthread_mutex_unlock(&feed->lock);
    return NULL;
}

static struct error *take_from_thread(struct feed *feed, struct text *block) {
    pthread_mutex_lock(&feed->lock);
    feed->released += feed->is_lent;
    /* Waking the thread for each free slot would cost more than it does with several. */
    if (feed->filled - feed->released == SLOT_COUNT / 2)
        pthread_cond_broadcast(&feed->changed);
    while (feed->released == feed->filled && !feed->is_over)
        pthread_cond_wait(&feed->changed, &feed->lock);
    size_t slot = feed->released % SLOT_COUNT;
    struct error *failure = NULL;
    feed->is_lent = feed->released < feed->filled;
    *block = (struct text){feed->slots[slot], feed->is_lent ? feed->sizes[slot] : 0};
    if (!feed->is_lent) {
        failure = feed->failure;
        feed->failure = NULL;
    }
    pthread_mutex_unlock(&feed->lock);
    return failure;
}

struct error *feed_next(struct feed *feed, struct text *block) {
    if (feed->may_use_thread && feed->blocks_taken++ == BLOCKS_BEFORE_THREAD)
        feed->has_thread = thread_start(&feed->thread, decode_ahead, feed);
    if (feed->has_thread)
        return take_from_thread(feed, block);
    *block = (struct text){feed->slots[0], 0};
    return stream_read(feed->stream, feed->slots[0], SLOT_SIZE, &block->size);
}

void feed_free(struct feed *feed) {
    if (!feed)
        return;
    if (feed->has_thread) {
        pthread_mutex_lock(&feed->lock);
        feed->should_stop = true;
        pthread_cond_broadcast(&feed->changed);
        pthread_mutex_unlock(&feed->lock);
        pthread_join(feed->thread, NULL);
    }
    pthread_cond_destroy(&feed->changed);
    pthread_mutex_destroy(&feed->lock);
    error_free(feed->failure);
    free(feed);
}
