/* A thread waits for one other at most, so a walk that meets itself has found a cycle. */
#include "profsh/deadlocks.h"

size_t find_deadlocks(struct waiter *waiters, size_t count) {
    size_t cycles = 0;
    for (size_t start = 0; start < count; start++) {
        struct waiter *waiter = &waiters[start];
        for (; waiter && !waiter->walk; waiter = waiter->blocker) {
            waiter->walk = start + 1;
            waiter->deadlock = VALUE_NIL;
        }
        if (!waiter || waiter->walk != start + 1 || waiter->blocker == waiter)
            continue;
        for (cycles++; waiter->deadlock == VALUE_NIL; waiter = waiter->blocker)
            waiter->deadlock = (int64_t)cycles;
    }
    return cycles;
}
