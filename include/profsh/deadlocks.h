/* Finds the threads of a dump that wait for each other. */
#ifndef PROFSH_DEADLOCKS_H
#define PROFSH_DEADLOCKS_H

#include "profsh/events.h"

struct waiter {
    struct waiter *blocker; /* the thread that holds the lock that this one waits for, or NULL */
    int64_t deadlock;       /* the number of the cycle that the thread is in, or VALUE_NIL */
    size_t walk;            /* private to find_deadlocks; 0 at first */
};

/* Sets every `deadlock`, numbering the cycles from 1, and returns how many cycles there are. A
 * thread that only queues behind a cycle is not in it, and a thread does not deadlock with itself.
 */
size_t find_deadlocks(struct waiter *waiters, size_t count);

#endif
