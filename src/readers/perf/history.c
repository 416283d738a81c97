/* Replays forks, renamings and mappings in time order. */
#include "history.h"

/* On a fork that perf made up for a running process, whose own mappings follow. */
#define MISC_DOES_NOT_INHERIT 0x2000
/* A lookup walks up through a process's ancestors. Past this many, it starts empty. */
#define MOST_ANCESTORS 1024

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
    return id_history_set(&history->process_spaces, pid, time, (uint32_t)history->spaces.count);
}

struct error *perf_current_space(struct history *history, int32_t pid,
                                 struct address_space **space) {
    if (!id_history_nearest(&history->process_spaces, pid, INT64_MAX))
        TRY(begin_process(history, pid, INT64_MIN, NULL));
    *space =
        history->spaces.items[id_history_nearest(&history->process_spaces, pid, INT64_MAX) - 1];
    return NULL;
}

/* An exec keeps the old mappings until new ones cover them: the kernel is sampled, with the old
 * program's stack, for a while after it has reported the new name. */
static struct error *apply_name(struct history *history, const struct change *change) {
    struct cursor body = change->record.body;
    cursor_u32(&body);
    int32_t tid = (int32_t)cursor_u32(&body);
    return body.overrun
               ? NULL
               : thread_names_set(&history->threads, tid, change->time, cursor_string(&body));
}

static struct error *apply_fork(struct history *history, const struct change *change) {
    struct cursor body = change->record.body;
    int32_t pid = (int32_t)cursor_u32(&body), parent_pid = (int32_t)cursor_u32(&body);
    int32_t tid = (int32_t)cursor_u32(&body), parent_tid = (int32_t)cursor_u32(&body);
    if (body.overrun)
        return NULL;
    TRY(thread_names_inherit(&history->threads, tid, change->time, parent_tid));
    if (pid == parent_pid || pid != tid)
        return NULL;
    TRY(id_history_set(&history->address_widths, pid, change->time,
                       id_history_at(&history->address_widths, parent_pid, change->time)));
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
    TRY(thread_names_set(&history->threads, 0, INT64_MIN, TEXT("swapper")));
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
    thread_names_free(&history->threads);
    id_history_free(&history->process_spaces);
    id_history_free(&history->address_widths);
    address_space_free(&history->kernel);
    int_map_free(&history->unverified);
    symbolizer_free(&history->symbolizer);
}
