/* Pairs the scheduler's steps into waits and runs.
 *
 * Tracepoints name a thread by the host's id, but samples and --switch-events by its id in perf's
 * PID namespace. Each switch shows both ids of the thread that leaves, which ties them together. */
#include "activity.h"

#include <limits.h>

struct thread {
    struct departure *wait; /* the open one */
    int64_t woken;          /* within that wait, or VALUE_NIL */
    int64_t running_since;  /* or VALUE_NIL */
    /* A switch has begun the run, so a record of --switch-events may yet repeat that. */
    bool awaits_resumption;
    /* Without -a, the last switch of a thread is not recorded, so its exit ends the run. With -a
     * that switch follows and takes over. */
    struct departure *exit;
    const struct departure *latest;
    uint64_t losses; /* how many there had been at its latest step */
};

struct scheduler {
    struct activities *all;
    VEC(struct thread) threads;
    struct int_map by_host_id, by_own_id; /* hold 1 + the index */
    uint64_t losses, opened, ended, overtaken;
    bool saw_idle_task;
};

static void scheduler_free(struct scheduler *scheduler) {
    vec_free(&scheduler->threads);
    int_map_free(&scheduler->by_host_id);
    int_map_free(&scheduler->by_own_id);
}

/* Returns NULL for an unknown id. A loss may have held any step, so it voids all that was open. */
static inline struct thread *find_thread(struct scheduler *scheduler, const struct int_map *ids,
                                         int32_t id) {
    uint64_t number = int_map_get(ids, (uint32_t)id);
    struct thread *thread = number ? &scheduler->threads.items[number - 1] : NULL;
    if (thread && UNLIKELY(thread->losses != scheduler->losses)) {
        thread->wait = NULL;
        thread->running_since = VALUE_NIL;
        thread->awaits_resumption = false;
        thread->losses = scheduler->losses;
    }
    return thread;
}

/* Returns NULL when memory runs out. */
static inline struct thread *find_or_add_thread(struct scheduler *scheduler, struct int_map *ids,
                                                int32_t id) {
    struct thread *known = find_thread(scheduler, ids, id);
    if (LIKELY(known))
        return known;
    struct thread added = {.running_since = VALUE_NIL, .losses = scheduler->losses};
    if (!vec_push(&scheduler->threads, added) ||
        !int_map_put(ids, (uint32_t)id, scheduler->threads.count))
        return NULL;
    return &vec_last(&scheduler->threads);
}

static void begin_run(struct scheduler *scheduler, struct thread *thread, int64_t time) {
    struct departure *wait = thread->wait;
    if (wait) {
        wait->waited = time - wait->time;
        if (thread->woken != VALUE_NIL)
            wait->delayed = time - thread->woken;
        scheduler->ended++;
    }
    thread->wait = thread->exit = NULL;
    thread->running_since = MAX(time, scheduler->all->first_time);
}

static void end_run(const struct thread *thread, struct departure *departure) {
    if (thread->running_since != VALUE_NIL && thread->running_since <= departure->time)
        departure->ran = departure->time - thread->running_since;
}

/* Until its first switch away, a thread may be known twice: once by each id. */
static struct error *tie_ids(struct scheduler *scheduler, struct thread *thread, int32_t own_id) {
    struct thread *twin = find_thread(scheduler, &scheduler->by_own_id, own_id);
    if (LIKELY(twin == thread))
        return NULL;
    if (twin && !twin->latest) {
        if (thread->running_since == VALUE_NIL)
            thread->running_since = twin->running_since;
        thread->exit = twin->exit;
    }
    TRY_ALLOC(int_map_put(&scheduler->by_own_id, (uint32_t)own_id,
                          (uint64_t)(thread - scheduler->threads.items) + 1));
    return NULL;
}

static bool has_exited(char state) {
    return state == 'X' || state == 'Z' || state == 'x';
}

static struct error *leave(struct scheduler *scheduler, int32_t host_id,
                           struct departure *departure) {
    struct thread *thread = find_or_add_thread(scheduler, &scheduler->by_host_id, host_id);
    TRY_ALLOC(thread);
    if (departure->actor.tid > 0) {
        TRY(tie_ids(scheduler, thread, departure->actor.tid));
    } else if (thread->latest) { /* an exiting thread loses its ids before its last switch */
        departure->actor.tid = thread->latest->actor.tid;
        departure->actor.pid = thread->latest->actor.pid;
    } else {
        departure->actor.tid = NO_ID;
    }
    end_run(thread, departure);
    if (thread->exit && departure->ran != VALUE_NIL)
        thread->exit->ran = VALUE_NIL;
    scheduler->overtaken += thread->wait != NULL;
    thread->running_since = VALUE_NIL;
    thread->awaits_resumption = false;
    thread->exit = NULL;
    thread->latest = departure;
    thread->wait = has_exited(departure->state) ? NULL : departure;
    thread->woken = departure->state == 'R' ? departure->time : VALUE_NIL;
    scheduler->opened += thread->wait != NULL;
    return NULL;
}

static struct error *take_switch(struct scheduler *scheduler, struct activity *part,
                                 const struct step *step) {
    if (step->index == NO_INDEX)
        scheduler->saw_idle_task = true;
    else
        TRY(leave(scheduler, step->thread, &part->departures.items[step->index]));
    if (step->other <= 0)
        return NULL;
    struct thread *next = find_or_add_thread(scheduler, &scheduler->by_host_id, step->other);
    TRY_ALLOC(next);
    begin_run(scheduler, next, step->time);
    next->awaits_resumption = true;
    return NULL;
}

static struct error *take_resumption(struct scheduler *scheduler, const struct step *step) {
    struct thread *thread = find_or_add_thread(scheduler, &scheduler->by_own_id, step->thread);
    TRY_ALLOC(thread);
    if (!thread->awaits_resumption)
        begin_run(scheduler, thread, step->time);
    thread->awaits_resumption = false;
    return NULL;
}

/* Only the first wake-up in a wait counts. A preempted thread needs none. */
static void take_wake(struct scheduler *scheduler, const struct activity *part,
                      const struct step *step) {
    struct thread *thread = find_thread(scheduler, &scheduler->by_host_id, step->thread);
    if (!thread || !thread->wait || thread->woken != VALUE_NIL)
        return;
    thread->woken = step->time;
    thread->wait->waker = step->index ? profile_chars(part->profile, step->index) : NULL;
}

static void take_exit(struct scheduler *scheduler, struct activity *part, const struct step *step) {
    struct thread *thread = find_thread(scheduler, &scheduler->by_own_id, step->thread);
    if (!thread || step->index == NO_INDEX || thread->exit)
        return;
    thread->exit = &part->departures.items[step->index];
    end_run(thread, thread->exit);
}

struct error *pair_waits(struct activities *all) {
    AUTO(scheduler_free) struct scheduler scheduler = {.all = all};
    AUTO(step_order_free) struct step_order order = {0};
    if (!all->has_waits)
        return NULL;
    TRY(step_order_begin(&order, all, LOG_SCHEDULER));
    struct activity *part;
    for (const struct step *step; (step = step_order_next(&order, &part));) {
        if (step->type == STEP_SWITCH)
            TRY(take_switch(&scheduler, part, step));
        else if (step->type == STEP_WAKE)
            take_wake(&scheduler, part, step);
        else if (step->type == STEP_RESUME && step->thread > 0)
            TRY(take_resumption(&scheduler, step));
        else if (step->type == STEP_EXIT)
            take_exit(&scheduler, part, step);
        else if (step->type == STEP_LOSS)
            scheduler.losses++;
    }
    all->endless_waits = scheduler.opened - scheduler.ended;
    /* Filters leave a few waits without an end. With neither -a nor --switch-events, a wait ends
     * only where one recorded thread hands its core to another. */
    bool many_lack_ends = scheduler.overtaken > scheduler.opened / 4;
    all->lacks_resumptions =
        many_lack_ends && !scheduler.saw_idle_task && !activities_have(all, STEP_RESUME, false);
    return NULL;
}

/* The ids, in the part's own profile, of the texts that its waits have. */
struct wait_texts {
    struct profile *profile;
    string_id states[UCHAR_MAX + 1];
    struct int_map wakers; /* by the address of the name */
};

static void wait_texts_free(struct wait_texts *texts) {
    int_map_free(&texts->wakers);
}

static struct error *write_wait(struct event_writer *writer, struct wait_texts *texts,
                                const struct departure *wait) {
    string_id *state = &texts->states[(uint8_t)wait->state];
    if (UNLIKELY(!*state))
        *state = profile_string(texts->profile, (struct text){&wait->state, 1});
    uint64_t waker = wait->waker ? int_map_get(&texts->wakers, (uintptr_t)wait->waker) : 0;
    if (UNLIKELY(wait->waker && !waker)) {
        waker = profile_string(texts->profile, text_of(wait->waker));
        TRY_ALLOC(waker && int_map_put(&texts->wakers, (uintptr_t)wait->waker, waker));
    }
    int64_t *row = event_writer_row(writer, wait->stack);
    if (UNLIKELY(!row))
        return profile_check(texts->profile);
    row = fill_interval(row, wait->time, wait->waited, wait->actor);
    *row++ = *state;
    *row++ = wait->delayed;
    *row++ = (int64_t)waker;
    return NULL;
}

struct error *write_waits_and_runs(struct activity *part) {
    static const struct column_spec wait_columns[] = {
        COLUMN_OFF_CPU, INTERVAL_COLUMNS, FIELD("state", UNIT_TEXT), LAST_PART_FIELD("run_delay"),
        FIELD("waker", UNIT_TEXT)};
    static const struct column_spec run_columns[] = {ELAPSED_METRIC("on_cpu"), INTERVAL_COLUMNS};
    struct profile *profile = part->profile;
    AUTO(event_writer_end)
    struct event_writer waits =
        begin_intervals(profile, OFF_CPU_KIND, wait_columns, COUNT_OF(wait_columns));
    AUTO(event_writer_end)
    struct event_writer runs =
        begin_intervals(profile, ON_CPU_KIND, run_columns, COUNT_OF(run_columns));
    AUTO(wait_texts_free) struct wait_texts texts = {.profile = profile};
    if (waits.kind && part->has_cut_stacks[LOG_SCHEDULER])
        waits.kind->shape = STACKS_CUT;
    VEC_EACH (departure, &part->departures) {
        if (departure->waited != VALUE_NIL)
            TRY(write_wait(&waits, &texts, departure));
        int64_t *row = departure->ran != VALUE_NIL ? event_writer_row(&runs, 0) : NULL;
        if (row)
            fill_interval(row, departure->time - departure->ran, departure->ran, departure->actor);
    }
    return NULL;
}
