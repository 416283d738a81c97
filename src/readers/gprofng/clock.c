/* Clock samples, each weighed by the CPU time that it really stands for.
 *
 * The collector books every tick as the interval that was asked for, which is wrong in two ways.
 * Binutils 2.40 to 2.47 often leave the main thread on a housekeeping timer of 100 ms, and no timer
 * fires faster than the kernel's own tick. The file `overview` has the CPU time that the system
 * counted, which tells whether either happened. */
#include "gprofng.h"

#include <inttypes.h>

/* A record of `overview` is 63 or 64 words, with the CPU times as pairs of seconds and ns. */
#define OVERVIEW_SIZE(word_size) ((word_size) == 8 ? 504U : 256U)
#define OVERVIEW_USER_CPU(word_size) (8 + 8 * (word_size))

#define HOUSEKEEPING_INTERVAL 100000000 /* all in ns */
#define LONGEST_KERNEL_TICK 10000000
#define NOTICEABLE_CPU 100000000
/* A smaller shortfall is explained by start-up and by each thread's last, unfinished interval. */
#define LEAST_STRETCH 1.15

/* One figure for the main thread, and one for all other threads. */
struct by_thread {
    uint64_t main, others;
};

static uint64_t cpu_so_far(const struct gp_log *log, const char *record) {
    struct cursor cursor = cursor_over(record + OVERVIEW_USER_CPU(log->word_size),
                                       4 * log->word_size, log->big_endian);
    uint64_t sum = 0;
    for (int i = 0; i < 4; i++)
        sum += cursor_uint(&cursor, log->word_size) * (i % 2 ? 1 : GP_SECOND);
    return sum;
}

/* The CPU time between the first and last record of `overview`; 0 if it is not known. */
static struct error *read_system_cpu(const struct gp_experiment *experiment, uint64_t *cpu) {
    const struct gp_log *log = &experiment->log;
    AUTO_FREE char *data = NULL;
    uint64_t size, record = OVERVIEW_SIZE(log->word_size);
    *cpu = 0;
    TRY(gp_read_file(experiment, "overview", &data, &size));
    if (size >= record && log->is_linux) {
        uint64_t first = cpu_so_far(log, data);
        uint64_t last = cpu_so_far(log, data + (size / record - 1) * record);
        *cpu = last > first ? last - first : 0;
    }
    return NULL;
}

static bool is_on_main_thread(const struct gp_log *log, const struct gp_packet *packet) {
    return gp_event_of(packet).tid == log->pid;
}

/* Counts the ticks that `overview` covers. A process that was killed has some after those. */
static struct error *count_ticks(const struct gp_experiment *experiment, struct by_thread *ticks) {
    const struct gp_log *log = &experiment->log;
    AUTO(gp_packets_free) struct gp_packets packets = {0};
    TRY(gp_packets_open(experiment, GP_CLOCK, &packets));
    for (struct gp_packet packet; gp_packets_next(&packets, &packet);) {
        if (gp_event_of(&packet).time > log->end)
            continue;
        if (is_on_main_thread(log, &packet))
            ticks->main += (uint32_t)gp_unsigned(&packet, GP_NTICK);
        else
            ticks->others += (uint32_t)gp_unsigned(&packet, GP_NTICK);
    }
    return window_end(&packets.window);
}

/* The collector warns that it lost its timer only at a normal exit. Without that warning, the main
 * thread is taken to be on the slow timer if the system's CPU time is large enough to cover most of
 * the time that this correction adds. */
static bool has_slow_main_thread(const struct gp_log *log, struct by_thread ticks,
                                 uint64_t system_cpu) {
    if (log->tick >= HOUSEKEEPING_INTERVAL)
        return false;
    if (log->lost_timer)
        return true;
    double booked = (double)(ticks.main + ticks.others) * (double)log->tick;
    double added = (double)ticks.main * (double)(HOUSEKEEPING_INTERVAL - log->tick);
    return log->clock_began_late && ticks.main && (double)system_cpu > booked + added / 2;
}

/* The ns of CPU time that one tick stands for. */
static struct by_thread true_intervals(const struct gp_log *log, struct by_thread ticks,
                                       uint64_t system_cpu) {
    bool is_main_slow = has_slow_main_thread(log, ticks, system_cpu);
    uint64_t interval = log->tick, fast_ticks = ticks.others + (is_main_slow ? 0 : ticks.main);
    double fast_cpu = (double)system_cpu;
    if (is_main_slow)
        fast_cpu -= (double)ticks.main * (double)HOUSEKEEPING_INTERVAL;
    /* The kernel's tick is not recorded, so it is estimated. The cap keeps the time of threads
     * that had no timer from being spread over the others. */
    if (interval < LONGEST_KERNEL_TICK && fast_ticks && system_cpu >= NOTICEABLE_CPU) {
        double measured = fast_cpu / (double)fast_ticks;
        if (measured > LEAST_STRETCH * (double)interval)
            interval = (uint64_t)MIN(measured, (double)LONGEST_KERNEL_TICK);
    }
    return (struct by_thread){is_main_slow ? HOUSEKEEPING_INTERVAL : interval, interval};
}

static void write_ticks(struct gp_writer *writer, const struct gp_packet *packet, uint64_t interval,
                        uint64_t state, uint32_t ticks) {
    static const char *const states[GP_STATE_COUNT] = {
        "user",         "system", "trap",  "text fault", "data fault",
        "kernel fault", "lock",   "sleep", "run queue",  "stopped"};
    struct gp_experiment *experiment = writer->experiment;
    int64_t time;
    if (!ticks || __builtin_mul_overflow(ticks, interval, &time))
        return;
    bool is_running = state <= 2 || state >= GP_STATE_COUNT;
    int64_t cpu = is_running ? time : 0;
    int64_t booked_cpu = is_running ? (int64_t)(ticks * experiment->log.tick) : 0;
    string_id name = experiment->log.has_states && state < GP_STATE_COUNT
                         ? profile_string(experiment->profile, text_of(states[state]))
                         : 0;
    experiment->run->sampled_cpu += (uint64_t)cpu;
    gp_write(writer, gp_event_of(packet), 0, (int64_t[]){cpu, ticks, booked_cpu, time, name});
}

struct error *gp_read_clock(struct gp_experiment *experiment) {
    /* Only Solaris samples threads that are off the processor, and so has the last two. */
    static const struct column_spec columns[] = {COLUMN_CPU, COLUMN_SAMPLES,
                                                 METRIC("booked_cpu", UNIT_NS), COLUMN_WALL,
                                                 FIELD("state", UNIT_TEXT)};
    const struct gp_log *log = &experiment->log;
    uint64_t system_cpu;
    struct by_thread ticks = {0};
    TRY(read_system_cpu(experiment, &system_cpu));
    TRY(system_cpu ? count_ticks(experiment, &ticks) : NULL);
    struct by_thread intervals = true_intervals(log, ticks, system_cpu);
    experiment->run->system_cpu += system_cpu;
    experiment->run->lost_timer |= log->lost_timer && log->tick < HOUSEKEEPING_INTERVAL;

    AUTO(gp_packets_free) struct gp_packets packets = {0};
    AUTO(gp_writer_end)
    struct gp_writer writer =
        gp_writer_begin(experiment, "clock", columns, log->has_states ? 5 : 3);
    TRY(gp_packets_open(experiment, GP_CLOCK, &packets));
    for (struct gp_packet packet; gp_packets_next(&packets, &packet);) {
        uint64_t interval = is_on_main_thread(log, &packet) ? intervals.main : intervals.others;
        write_ticks(&writer, &packet, interval, gp_unsigned(&packet, GP_MSTATE),
                    (uint32_t)gp_unsigned(&packet, GP_NTICK));
        for (int state = 0; packet.layout->fields[GP_UCPU].size && state < GP_STATE_COUNT; state++)
            write_ticks(&writer, &packet, interval, (uint64_t)state,
                        (uint32_t)gp_unsigned(&packet, GP_UCPU + state));
    }
    return gp_packets_end(&packets);
}

void gp_note_missing_cpu(const struct gp_run *run) {
    /* Up to one interval of the main thread is never sampled. */
    uint64_t explained = run->sampled_cpu + NOTICEABLE_CPU;
    if (explained < run->system_cpu && run->sampled_cpu < run->system_cpu / 4 * 3)
        profile_note(run->profile,
                     "the samples add up to %" PRIu64 " ms, but the system counted %" PRIu64
                     " ms of CPU time: some threads were not sampled",
                     run->sampled_cpu / 1000000, run->system_cpu / 1000000);
    else if (run->lost_timer && !run->sampled_cpu)
        profile_note(run->profile, "the run was too short for a clock sample: this collector "
                                   "samples the main thread only every 100 ms");
}
