/* Replays forks, renamings and mappings in time order. */
#include "history.h"

/* On a fork that perf made up for a running process, whose own mappings follow. */
#define MISC_DOES_NOT_INHERIT 0x2000
/* A lookup walks up through a process's ancestors. Past this many, it starts empty. */
#define MOST_ANCESTORS 1024

static struct error *timelines_set(struct timelines *timelines, int32_t id, int64_t time,
                                   size_t value) {
    uint64_t number = int_map_get(&timelines->by_id, (uint32_t)id);
    if (!number) {
        TRY_ALLOC(vec_push(&timelines->lists, (period_list){0}));
        TRY_ALLOC(int_map_put(&timelines->by_id, (uint32_t)id, number = timelines->lists.count));
    }
    period_list *periods = &timelines->lists.items[number - 1];
    TRY_ALLOC(vec_push(periods, (struct period){time, (uint32_t)value}));
    return NULL;
}

uint32_t timelines_get(const struct timelines *timelines, int32_t id, int64_t time) {
    uint64_t number = int_map_get(&timelines->by_id, (uint32_t)id);
    if (!number)
        return 0;
    const period_list *periods = &timelines->lists.items[number - 1];
    size_t at = 0;
    for (size_t count = periods->count; count > 1; count -= count / 2)
        at += periods->items[at + count / 2].start <= time ? count / 2 : 0;
    return periods->items[at].value;
}

static void timelines_free(struct timelines *timelines) {
    VEC_EACH (list, &timelines->lists)
        vec_free(list);
    vec_free(&timelines->lists);
    int_map_free(&timelines->by_id);
}

static struct error *begin_process(struct history *history, int32_t pid, int64_t time,
                                   const struct address_space *parent) {
    size_t ancestors = 0;
    for (const struct address_space *space = parent; space; space = space->parent)
        ancestors++;
    TRY_ALLOC(vec_push(&history->spaces, NULL));
    struct address_space *space = vec_last(&history->spaces) = mem_alloc(1, sizeof *space);
    TRY_ALLOC(space);
    *space = (struct address_space){.parent = ancestors < MOST_ANCESTORS ? parent : NULL,
                                    .forked = time};
    return timelines_set(&history->process_spaces, pid, time, history->spaces.count);
}

struct error *perf_current_space(struct history *history, int32_t pid,
                                 struct address_space **space) {
    if (!timelines_get(&history->process_spaces, pid, INT64_MAX))
        TRY(begin_process(history, pid, INT64_MIN, NULL));
    *space = history->spaces.items[timelines_get(&history->process_spaces, pid, INT64_MAX) - 1];
    return NULL;
}

static struct error *name_thread(struct history *history, int32_t tid, int64_t time,
                                 struct text name) {
    TRY_ALLOC(vec_push(&history->names, name));
    return timelines_set(&history->thread_names, tid, time, history->names.count);
}

/* An exec keeps the old mappings until new ones cover them: the kernel is sampled, with the old
 * program's stack, for a while after it has reported the new name. */
static struct error *apply_name(struct history *history, const struct change *change) {
    struct cursor body = change->record.body;
    cursor_u32(&body);
    int32_t tid = (int32_t)cursor_u32(&body);
    return body.overrun ? NULL : name_thread(history, tid, change->time, cursor_string(&body));
}

static struct error *apply_fork(struct history *history, const struct change *change) {
    struct cursor body = change->record.body;
    int32_t pid = (int32_t)cursor_u32(&body), parent_pid = (int32_t)cursor_u32(&body);
    int32_t tid = (int32_t)cursor_u32(&body), parent_tid = (int32_t)cursor_u32(&body);
    if (body.overrun)
        return NULL;
    uint32_t name = timelines_get(&history->thread_names, parent_tid, INT64_MAX);
    if (name)
        TRY(timelines_set(&history->thread_names, tid, change->time, name));
    if (pid == parent_pid || pid != tid)
        return NULL;
    struct address_space *parent = NULL;
    if (!(change->record.misc & MISC_DOES_NOT_INHERIT))
        TRY(perf_current_space(history, parent_pid, &parent));
    return begin_process(history, pid, change->time, parent);
}

static struct error *apply(struct recording *recording, struct history *history,
                           const struct change *change) {
    switch (change->record.type) {
    case RECORD_COMM:
        return apply_name(history, change);
    case RECORD_FORK:
        return apply_fork(history, change);
    case RECORD_KSYMBOL:
        return perf_apply_kernel_symbol(history, change);
    default:
        return perf_apply_mapping(recording, history, change);
    }
}

static int compare_changes(const void *left, const void *right) {
    const struct change *a = left, *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->position, b->position);
}

struct error *perf_replay(struct recording *recording, struct history *history) {
    VEC_EACH (change, &recording->changes)
        change->time = recording->is_timed ? perf_record_time(recording, change->record.body)
                                           : change->position;
    if (recording->changes.count)
        qsort(recording->changes.items, recording->changes.count, sizeof(struct change),
              compare_changes);
    TRY(reading_symbolizer(recording->reading, &history->symbolizer));
    symbolizer_describe_kernel(history->symbolizer, recording->host, recording->release);
    TRY(perf_map_whole_kernel(recording, history));
    TRY(name_thread(history, 0, INT64_MIN, TEXT("swapper")));
    VEC_EACH (change, &recording->changes) {
        TRY(context_poll(recording->reading->context));
        TRY(apply(recording, history, change));
    }
    VEC_EACH (space, &history->spaces)
        TRY(address_space_seal(*space));
    return address_space_seal(&history->kernel);
}

void perf_history_free(struct history *history) {
    VEC_EACH (space, &history->spaces) {
        if (*space)
            address_space_free(*space);
        free(*space);
    }
    vec_free(&history->spaces);
    vec_free(&history->names);
    timelines_free(&history->thread_names);
    timelines_free(&history->process_spaces);
    address_space_free(&history->kernel);
    int_map_free(&history->unverified);
    symbolizer_free(&history->symbolizer);
}
