/* A ring of slots between the thread that fills them and the one that uses them. */
#include "profsh/relay.h"
#include "profsh/memory.h"

/* A thread is not worth starting for less. */
#define SLOTS_BEFORE_THREAD 8

struct relay {
    slot_filler *fill;
    void *source;
    bool may_use_thread, has_thread;
    size_t slots_taken;
    pthread_t thread;
    pthread_mutex_t lock; /* for what follows, once there is a thread */
    pthread_cond_t changed;
    size_t filled, released; /* counts of slots */
    bool is_lent, is_over, should_stop;
    struct error *failure;
};

struct relay *relay_create(slot_filler *fill, void *source, bool may_use_thread) {
    struct relay *relay = mem_alloc(1, sizeof *relay);
    if (!relay)
        return NULL;
    *relay = (struct relay){.fill = fill, .source = source, .may_use_thread = may_use_thread};
    pthread_mutex_init(&relay->lock, NULL);
    pthread_cond_init(&relay->changed, NULL);
    return relay;
}

static void *fill_ahead(void *argument) {
    struct relay *relay = argument;
    pthread_mutex_lock(&relay->lock);
    while (!relay->is_over && !relay->should_stop) {
        if (relay->filled - relay->released == RELAY_SLOTS) {
            pthread_cond_wait(&relay->changed, &relay->lock);
            continue;
        }
        size_t slot = relay->filled % RELAY_SLOTS;
        bool has_ended = false;
        pthread_mutex_unlock(&relay->lock);
        struct error *error = relay->fill(relay->source, slot, &has_ended);
        pthread_mutex_lock(&relay->lock);
        relay->failure = error;
        relay->is_over = error || has_ended;
        relay->filled += !relay->is_over;
        /* Each side wakes the other when half of the ring is ready for it. Waking it for every slot
         * would cost more than the slot saves. */
        if (relay->is_over || relay->filled - relay->released == RELAY_SLOTS / 2)
            pthread_cond_broadcast(&relay->changed);
    }
    pthread_mutex_unlock(&relay->lock);
    return NULL;
}

static struct error *take_from_thread(struct relay *relay, size_t *slot) {
    pthread_mutex_lock(&relay->lock);
    relay->released += relay->is_lent;
    if (relay->filled - relay->released == RELAY_SLOTS / 2)
        pthread_cond_broadcast(&relay->changed);
    while (relay->released == relay->filled && !relay->is_over)
        pthread_cond_wait(&relay->changed, &relay->lock);
    struct error *failure = NULL;
    relay->is_lent = relay->released < relay->filled;
    *slot = relay->is_lent ? relay->released % RELAY_SLOTS : RELAY_END;
    if (!relay->is_lent) {
        failure = relay->failure;
        relay->failure = NULL;
    }
    pthread_mutex_unlock(&relay->lock);
    return failure;
}

struct error *relay_next(struct relay *relay, size_t *slot) {
    if (relay->may_use_thread && relay->slots_taken++ == SLOTS_BEFORE_THREAD)
        relay->has_thread = thread_start(&relay->thread, fill_ahead, relay);
    if (relay->has_thread)
        return take_from_thread(relay, slot);
    bool has_ended = false;
    struct error *error = relay->fill(relay->source, 0, &has_ended);
    *slot = error || has_ended ? RELAY_END : 0;
    return error;
}

void relay_free(struct relay *relay) {
    if (!relay)
        return;
    if (relay->has_thread) {
        pthread_mutex_lock(&relay->lock);
        relay->should_stop = true;
        pthread_cond_broadcast(&relay->changed);
        pthread_mutex_unlock(&relay->lock);
        pthread_join(relay->thread, NULL);
    }
    pthread_cond_destroy(&relay->changed);
    pthread_mutex_destroy(&relay->lock);
    error_free(relay->failure);
    free(relay);
}
