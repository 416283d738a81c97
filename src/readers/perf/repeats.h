/* Remembers what recent samples were found to mean, since most samples repeat a thread and most
 * tracepoints repeat a stack.
 *
 * Names and mappings stay the same from one change of the history to the next. That span is an era,
 * and an answer holds for the era in which it was found. */
#ifndef PROFSH_READERS_PERF_REPEATS_H
#define PROFSH_READERS_PERF_REPEATS_H

#include "stacks.h"

#define RECENT_THREADS 64
#define RECENT_STACKS 1024

struct recent_thread {
    size_t era;
    struct actor actor;
};

struct recent_stack {
    size_t era;
    uint64_t ip, place; /* the place is the process, the event and the mode */
    struct fingerprint chain;
    stack_id stack;
    enum cut cut;
};

/* Starts as zeros. Each table is indexed by a hash, and a new entry replaces an old one. */
struct repeats {
    size_t era;                 /* counts from 1 */
    int64_t era_start, era_end; /* the end is the start of the next */
    struct recent_thread threads[RECENT_THREADS];
    struct recent_stack stacks[RECENT_STACKS];
};

static inline void repeats_move_to(struct repeats *repeats, const struct recording *recording,
                                   int64_t moment) {
    if (LIKELY(moment >= repeats->era_start && moment < repeats->era_end))
        return;
    const struct change *changes = recording->changes.items;
    size_t low = 0, high = recording->changes.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (changes[middle].time <= moment)
            low = middle + 1;
        else
            high = middle;
    }
    repeats->era = low + 1;
    repeats->era_start = low ? changes[low - 1].time : INT64_MIN;
    repeats->era_end = low < recording->changes.count ? changes[low].time : INT64_MAX;
}

/* The entry for the sample's thread. Its `era` is 0 if the caller has to fill it. */
static inline struct recent_thread *repeats_thread(struct repeats *repeats,
                                                   const struct sample *sample) {
    struct recent_thread *thread = &repeats->threads[(uint32_t)sample->tid % RECENT_THREADS];
    if (UNLIKELY(thread->era != repeats->era || thread->actor.tid != sample->tid ||
                 thread->actor.pid != sample->pid))
        thread->era = 0;
    return thread;
}

/* Whether the sample's stack is worth remembering, and follows from its call chain alone. */
static inline bool stack_may_repeat(const struct event *event) {
    return event->type == EVENT_TRACEPOINT &&
           !(event->sample_type & (SAMPLE_BRANCHES | SAMPLE_REGISTERS | SAMPLE_STACK));
}

/* The entry for such a stack. Its `stack` is 0 if the caller has to fill it. */
static inline struct recent_stack *repeats_stack(struct repeats *repeats,
                                                 const struct recording *recording,
                                                 const struct sample *sample) {
    uint64_t event_number = (uint64_t)(sample->event - recording->events.items);
    uint64_t place = (uint64_t)(uint32_t)sample->pid << 32 | event_number << 8 | sample->mode;
    struct fingerprint chain = {0};
    if (cursor_left(&sample->chain))
        chain = fingerprint_of(sample->chain.at, cursor_left(&sample->chain));
    size_t slot = (sample->ip + chain.low + (uint32_t)sample->pid) % RECENT_STACKS;
    struct recent_stack *stack = &repeats->stacks[slot];
    if (UNLIKELY(stack->era != repeats->era || stack->ip != sample->ip || stack->place != place ||
                 stack->chain.low != chain.low || stack->chain.high != chain.high))
        *stack = (struct recent_stack){repeats->era, sample->ip, place, .chain = chain};
    return stack;
}

#endif
