/* The waits of a recording made with --trace-offcpu. A wait begins at a sample of the scheduler's
 * switch, and ends when its thread is next seen: at a switch onto a CPU, or at any sample. */
#include "profsh/event_writer.h"
#include "profsh/sorted_runs.h"
#include "simpleperf.h"

#define SWITCH_EVENT "sched:sched_switch"

/* The fields that a wait takes from its sample. */
static const struct column_spec sample_fields[] = {COLUMN_TIME, COLUMN_TID, COLUMN_THREAD,
                                                   COLUMN_PID, COLUMN_PROCESS};

static const struct kind *find_switches(const struct profile *profile) {
    VEC_EACH (kind, &profile->kinds)
        if (text_starts(text_of((*kind)->name), TEXT(SWITCH_EVENT)))
            return *kind;
    return NULL;
}

static bool has_times_and_threads(const struct kind *kind) {
    return KIND_COLUMN(kind, COLUMN_TIME) >= 0 && KIND_COLUMN(kind, COLUMN_TID) >= 0;
}

static struct error *add_sightings(const struct kind *kind, bool begins_waits,
                                   sighting_list *sightings) {
    uint32_t wait = 0;
    VEC_EACH (batch, &kind->batches) {
        struct column times = batch_column(kind, batch, (size_t)KIND_COLUMN(kind, COLUMN_TIME));
        struct column tids = batch_column(kind, batch, (size_t)KIND_COLUMN(kind, COLUMN_TID));
        for (size_t row = 0; row < batch->count; row++) {
            wait += begins_waits;
            struct sighting sighting = {column_get(&times, row), (int32_t)column_get(&tids, row),
                                        wait};
            if (sighting.time >= 0)
                TRY_ALLOC(vec_push(sightings, sighting));
        }
    }
    return NULL;
}

/* Sets the duration of each wait that has an end. */
static struct error *measure_waits(const sighting_list *sightings, int64_t *durations) {
    AUTO(time_order_free) struct time_order order = {0};
    AUTO(int_map_free) struct int_map open_waits = {0}; /* 1 + the sighting's index, by thread */
    TRY(time_order_begin(&order, sightings->items, sightings->count, sizeof *sightings->items));
    for (size_t index; time_order_next(&order, &index);) {
        const struct sighting *sighting = &sightings->items[index];
        uint64_t opener = int_map_take(&open_waits, (uint32_t)sighting->tid);
        if (opener) {
            const struct sighting *start = &sightings->items[opener - 1];
            durations[start->wait - 1] = MAX(sighting->time - start->time, 1);
        }
        if (sighting->wait)
            TRY_ALLOC(int_map_put(&open_waits, (uint32_t)sighting->tid, index + 1));
    }
    return NULL;
}

/* Returns how many waits were left out because they have no end. */
static size_t write_waits(struct profile *profile, const struct kind *switches,
                          const int64_t *durations) {
    static const struct column_spec own[] = {COLUMN_OFF_CPU, COLUMN_DURATION};
    profile_kind(profile, "off_cpu", own, COUNT_OF(own));
    struct kind *kind = profile_kind(profile, "off_cpu", sample_fields, COUNT_OF(sample_fields));
    if (!kind || profile->failure)
        return 0;
    kind->shape = switches->shape;
    AUTO(event_writer_end) struct event_writer writer = event_writer_begin(profile, kind);
    size_t endless = 0;
    VEC_EACH (batch, &switches->batches) {
        struct column fields[COUNT_OF(sample_fields)];
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            fields[i] = batch_column(switches, batch,
                                     (size_t)kind_find_standard(switches, sample_fields[i]));
        for (size_t row = 0; row < batch->count; row++) {
            int64_t duration = *durations++;
            int64_t values[COUNT_OF(own) + COUNT_OF(fields)] = {duration, duration};
            for (size_t i = 0; i < COUNT_OF(fields); i++)
                values[COUNT_OF(own) + i] = column_get(&fields[i], row);
            if (duration)
                event_writer_add(&writer, batch->stacks[row], values);
            else
                endless++;
        }
    }
    return endless;
}

static bool has_kind(const struct profile *profile, const char *name) {
    VEC_EACH (kind, &profile->kinds)
        if (!strcmp((*kind)->name, name))
            return true;
    return false;
}

struct error *simpleperf_add_off_cpu(struct profile *profile, sighting_list *sightings) {
    const struct kind *switches = find_switches(profile);
    if (!switches || !has_times_and_threads(switches) || has_kind(profile, "off_cpu"))
        return NULL;
    bool has_switch_records = sightings->count > 0;
    TRY(add_sightings(switches, true, sightings));
    VEC_EACH (kind, &profile->kinds)
        if (*kind != switches && has_times_and_threads(*kind))
            TRY(add_sightings(*kind, false, sightings));
    AUTO_FREE int64_t *durations = mem_zeroed(kind_event_count(switches), sizeof *durations);
    TRY_ALLOC(durations);
    TRY(measure_waits(sightings, durations));
    size_t endless = write_waits(profile, switches, durations);
    if (endless)
        profile_note(
            profile,
            "off_cpu leaves out the waits that had not ended when the recording did (%zu in all)",
            endless);
    if (!has_switch_records)
        profile_note(profile, "it does not say when threads resumed, so each wait in off_cpu "
                              "includes the running time up to the thread's next sample");
    return NULL;
}
