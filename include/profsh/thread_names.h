/* The names of threads over time. The names belong to no profile, so a reader can collect them in
 * a first pass, and all workers can then look them up at once. */
#ifndef PROFSH_THREAD_NAMES_H
#define PROFSH_THREAD_NAMES_H

#include "profsh/id_history.h"
#include "profsh/memory.h"
#include "profsh/text.h"

/* The time to give in a format whose names have none. The name that is set last then wins. */
#define THREAD_ANY_TIME 0

struct thread_names {
    struct id_history history; /* its values are the numbers of names, which count from 1 */
    VEC(struct text) names;
    struct arena arena;
};

/* From `time` on, the thread has this name. The text is copied. */
MUST_USE struct error *thread_names_set(struct thread_names *threads, int64_t tid, int64_t time,
                                        struct text name);
/* From `time` on, the thread has the name that its parent has then, if the parent has one. */
MUST_USE struct error *thread_names_inherit(struct thread_names *threads, int64_t tid, int64_t time,
                                            int64_t parent);
/* Returns the number of the thread's name at `time`, or 0 if it never had one. Its first name also
 * holds for earlier times. A reader can cache string ids by this number. */
static inline uint32_t thread_name_number(const struct thread_names *threads, int64_t tid,
                                          int64_t time) {
    return id_history_nearest(&threads->history, tid, time);
}
/* Returns the name itself, which is empty if the thread never had one. */
struct text thread_name_at(const struct thread_names *threads, int64_t tid, int64_t time);
void thread_names_free(struct thread_names *threads);

#endif
