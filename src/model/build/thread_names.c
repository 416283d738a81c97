/* The names of threads over time. */
#include "profsh/thread_names.h"

struct error *thread_names_set(struct thread_names *threads, int64_t tid, int64_t time,
                               struct text name) {
    TRY_ALLOC(name.data = arena_copy(&threads->arena, name));
    TRY_ALLOC(threads->names.count < UINT32_MAX && vec_push(&threads->names, name));
    return id_history_set(&threads->history, tid, time, (uint32_t)threads->names.count);
}

struct error *thread_names_inherit(struct thread_names *threads, int64_t tid, int64_t time,
                                   int64_t parent) {
    uint32_t number = thread_name_number(threads, parent, time);
    return number ? id_history_set(&threads->history, tid, time, number) : NULL;
}

struct text thread_name_at(const struct thread_names *threads, int64_t tid, int64_t time) {
    uint32_t number = thread_name_number(threads, tid, time);
    return number ? threads->names.items[number - 1] : TEXT("");
}

void thread_names_free(struct thread_names *threads) {
    id_history_free(&threads->history);
    vec_free(&threads->names);
    arena_free(&threads->arena);
}
