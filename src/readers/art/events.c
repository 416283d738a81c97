/* Turns decoded records into events, with the threads shared out among the workers. */
#include "art.h"
#include "profsh/event_writer.h"
#include "profsh/parts.h"

#include <inttypes.h>

#define SMALLEST_PART ((uint64_t)64 << 10)
#define CLOCK_RANGE ((int64_t)1 << 32)

struct faults {
    struct tally stepped_back, mismatched, reserved;
    uint64_t records, repeated_times;
};

struct replay_job {
    const struct art_trace *trace;
    uint8_t owners[ART_LANES];
    struct faults faults[JOBS_LIMIT];
};

/* One pass over the records, for one profile. */
struct pass {
    struct art_decoder decoder;
    struct profile *profile;
    id_list dense_frames; /* by id / 4: current runtimes number their methods from 0 */
    struct int_map sparse_frames;
    struct art_run run;
};

static void pass_free(struct pass *pass) {
    window_free(&pass->decoder.window);
    vec_free(&pass->dense_frames);
    int_map_free(&pass->sparse_frames);
}

static struct error *pass_begin(struct pass *pass, const struct art_trace *trace,
                                struct profile *profile) {
    pass->decoder.trace = trace;
    pass->decoder.window = window_over(trace->data, trace->start, trace->end);
    pass->profile = profile;
    pass->dense_frames.count = 2 * trace->key.methods.count;
    TRY_ALLOC(pass->dense_frames.items = mem_zeroed(pass->dense_frames.count, sizeof(frame_id)));
    return NULL;
}

static bool has_packets(const struct art_trace *trace) {
    return trace->version >= ART_FIRST_PACKET_VERSION;
}

static bool next_run(struct pass *pass) {
    if (pass->profile->failure)
        return false;
    return has_packets(pass->decoder.trace) ? art_decode_packets(&pass->decoder, &pass->run)
                                            : art_decode_records(&pass->decoder, &pass->run);
}

static frame_id learn_frame(struct pass *pass, uint64_t method) {
    if (method == ART_TOP_METHOD)
        return 0;
    frame_id frame = (frame_id)int_map_get(&pass->sparse_frames, method);
    if (frame)
        return frame;
    frame = art_method_frame(&pass->decoder.trace->key, method, pass->profile);
    if (method / 4 < pass->dense_frames.count)
        pass->dense_frames.items[method / 4] = frame;
    else if (frame && !int_map_put(&pass->sparse_frames, method, frame))
        profile_fail(pass->profile, error_no_memory());
    return frame;
}

static inline frame_id find_frame(struct pass *pass, uint64_t method) {
    if (LIKELY(method / 4 < pass->dense_frames.count && pass->dense_frames.items[method / 4]))
        return pass->dense_frames.items[method / 4];
    return learn_frame(pass, method);
}

static struct replay_clocks clocks_of(const struct art_trace *trace) {
    bool is_wall = trace->dual || trace->key.clock == ART_CLOCK_WALL;
    /* Only the summary names the unit. Without one, the newer is the likelier. */
    bool in_ns = trace->layout == ART_TIME_FIRST ||
                 (has_packets(trace) && (trace->key.in_ns || !trace->key.complete));
    return (struct replay_clocks){is_wall ? "wall" : "cpu", trace->dual, in_ns ? 1 : 1000};
}

static inline int64_t unwrap(int64_t stored, int64_t highest) {
    int64_t value = (highest & -CLOCK_RANGE) | stored;
    return highest - value > CLOCK_RANGE / 2 ? value + CLOCK_RANGE : value;
}

static void drop_reserved(struct art_run *run, struct tally *reserved) {
    struct replay_run *records = &run->records;
    if (LIKELY(!memchr(run->actions, ART_RESERVED, records->count)))
        return;
    size_t kept = 0;
    for (size_t i = 0; i < records->count; i++) {
        if (run->actions[i] == ART_RESERVED) {
            tally_add(reserved, run->offsets[i]);
            continue;
        }
        records->times[kept] = records->times[i];
        records->cpus[kept] = records->cpus[i];
        run->methods[kept] = run->methods[i];
        run->offsets[kept] = run->offsets[i];
        run->actions[kept++] = run->actions[i];
    }
    records->count = kept;
}

/* Unwraps the clocks if they can wrap. Returns how many records repeat the time before theirs. */
VECTORIZED static size_t settle_clocks(struct replay_run *records, struct moment now, bool wraps) {
    int64_t *times = records->times, *cpus = records->cpus;
    size_t count = records->count, repeated = times[0] == now.time;
    size_t steps_back = times[0] < now.time || cpus[0] < now.cpu;
    for (size_t i = 1; i < count; i++) {
        repeated += times[i] == times[i - 1];
        steps_back += (times[i] < times[i - 1]) | (cpus[i] < cpus[i - 1]);
    }
    if (LIKELY(!steps_back))
        return repeated;
    repeated = 0;
    for (size_t i = 0; i < count; i++) {
        if (wraps && (times[i] < now.time || cpus[i] < now.cpu)) {
            times[i] = unwrap(times[i], now.time);
            cpus[i] = unwrap(cpus[i], now.cpu);
        }
        repeated += times[i] == now.time;
        now = (struct moment){MAX(times[i], now.time), MAX(cpus[i], now.cpu)};
    }
    return repeated;
}

static void tally_faults(const struct art_run *run, struct faults *faults) {
    for (size_t i = 0; i < run->records.count; i++) {
        if (run->records.faults[i] & REPLAY_STEPPED_BACK)
            tally_add(&faults->stepped_back, run->offsets[i]);
        if (run->records.faults[i] & REPLAY_MISMATCHED)
            tally_add(&faults->mismatched, run->offsets[i]);
    }
}

static void replay_run(struct pass *pass, struct replay_thread *thread, struct faults *faults) {
    struct art_run *run = &pass->run;
    drop_reserved(run, &faults->reserved);
    size_t count = run->records.count;
    if (!count)
        return;
    faults->records += count;
    faults->repeated_times +=
        settle_clocks(&run->records, replay_now(thread), !has_packets(pass->decoder.trace));
    for (size_t i = 0; i < count; i++)
        run->records.frames[i] = find_frame(pass, run->methods[i]);
    for (size_t i = 0; i < count; i++)
        run->records.is_entry[i] = run->actions[i] == ART_ENTER;
    if (replay_records(thread, &run->records))
        tally_faults(run, faults);
}

static struct error *replay_part(void *shared, size_t index, struct profile *part) {
    struct replay_job *job = shared;
    AUTO(pass_free) struct pass pass = {.decoder = {.owners = job->owners, .worker = index}};
    AUTO(replay_free) struct replay replay = replay_begin(part, clocks_of(job->trace));
    struct faults faults = {0};
    TRY(pass_begin(&pass, job->trace, part));
    while (next_run(&pass)) {
        size_t known = replay.threads.count;
        struct replay_thread *thread = replay_thread(&replay, pass.run.tid);
        if (!thread)
            break;
        if (replay.threads.count > known)
            replay_name_thread(thread, art_thread_name(&job->trace->key, pass.run.tid, part));
        replay_run(&pass, thread, &faults);
    }
    TRY(window_end(&pass.decoder.window));
    replay_end(&replay);
    job->faults[index] = faults;
    return NULL;
}

static int compare_by_load(const void *left, const void *right, void *loads) {
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int order = COMPARE(((const uint64_t *)loads)[b], ((const uint64_t *)loads)[a]);
    return order ? order : COMPARE(a, b);
}

/* Assigns each lane of threads, busiest first, to the worker that has the least work so far. */
static struct error *share_threads(struct replay_job *job, size_t *workers) {
    uint64_t *load = job->trace->load, taken[JOBS_LIMIT] = {0};
    AUTO(vec_free) id_list busy = {0};
    for (uint32_t lane = 0; *workers > 1 && lane < ART_LANES; lane++)
        TRY_ALLOC(!load[lane] || vec_push(&busy, lane));
    *workers = MAX(MIN(*workers, busy.count), 1);
    if (*workers == 1)
        return NULL;
    qsort_r(busy.items, busy.count, sizeof *busy.items, compare_by_load, load);
    VEC_EACH (lane, &busy) {
        size_t idlest = 0;
        for (size_t worker = 1; worker < *workers; worker++)
            idlest = taken[worker] < taken[idlest] ? worker : idlest;
        job->owners[*lane] = (uint8_t)idlest;
        taken[idlest] += load[*lane];
    }
    return NULL;
}

static void report(const struct replay_job *job, size_t workers, struct profile *profile) {
    struct faults all = {0};
    for (const struct faults *part = job->faults; part < job->faults + workers; part++) {
        tally_merge(&all.stepped_back, part->stepped_back);
        tally_merge(&all.mismatched, part->mismatched);
        tally_merge(&all.reserved, part->reserved);
        all.records += part->records;
        all.repeated_times += part->repeated_times;
    }
    tally_warn(profile, all.stepped_back, "offset",
               "a thread's clock steps back; it was held still");
    tally_warn(
        profile, all.mismatched, "offset",
        "an exit is not from the innermost method; the calls above that were ended, or the exit "
        "ignored if it was not running");
    tally_warn(profile, all.reserved, "offset",
               "a record is neither an entry nor an exit, and was skipped");
    /* A sampling tracer writes all changes since its previous sample with the same timestamp. */
    if (all.records >= 100 && all.repeated_times > all.records / 10 * 8)
        profile_fact(profile, "sampled",
                     "probably: times are estimates, and calls counts changes of stack");
}

struct error *art_replay(struct reading *reading, const struct art_trace *trace) {
    AUTO_FREE struct replay_job *job = mem_zeroed(1, sizeof *job);
    TRY_ALLOC(job);
    job->trace = trace;
    uint64_t size = trace->end - trace->start;
    size_t workers = workers_for(reading->context->jobs, size, SMALLEST_PART);
    TRY(share_threads(job, &workers));
    progress_expect(reading->context, size * (workers - 1));
    TRY(read_in_parts(reading->context, reading->profile, workers, replay_part, job));
    report(job, workers, reading->profile);
    return replay_order_threads(reading->profile);
}

struct error *art_keep_records(const struct art_trace *trace) {
    /* `cpu_time` is the thread's CPU clock, which only a dual-clock trace has beside `time`. */
    static const struct column_spec columns[] = {COLUMN_TIME,
                                                 COLUMN_TID,
                                                 COLUMN_THREAD,
                                                 FIELD("op", UNIT_TEXT),
                                                 METRIC("records", UNIT_COUNT),
                                                 FIELD("cpu_time", UNIT_NS)};
    static const char *const actions[] = {"enter", "exit", "unroll", "reserved"};
    struct profile *profile = trace->profile;
    AUTO(pass_free) struct pass pass = {0};
    TRY(pass_begin(&pass, trace, profile));
    AUTO(event_writer_end)
    struct event_writer writer = event_writer_begin(
        profile, profile_kind(profile, "records", columns, COUNT_OF(columns) - !trace->dual));
    writer.time_scale = clocks_of(trace).scale;
    const struct art_run *run = &pass.run;
    while (next_run(&pass))
        for (size_t i = 0; i < run->records.count; i++) {
            frame_id frame = find_frame(&pass, run->methods[i]);
            event_writer_add(&writer, frame ? stack_push(&profile->stacks, 0, frame) : 0,
                             (int64_t[]){run->records.times[i], run->tid,
                                         art_thread_name(&trace->key, run->tid, profile),
                                         profile_string(profile, text_of(actions[run->actions[i]])),
                                         1, run->records.cpus[i]});
        }
    return window_end(&pass.decoder.window);
}
