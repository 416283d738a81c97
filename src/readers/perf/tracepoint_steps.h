/* Logs the steps that the samples and records of a perf.data show. Each worker has a logger. */
#ifndef PROFSH_READERS_PERF_TRACEPOINT_STEPS_H
#define PROFSH_READERS_PERF_TRACEPOINT_STEPS_H

#include "history.h"

struct step_logger {
    const struct recording *recording;
    const struct history *history;
    struct activity *activity;
    struct recent_strings *strings;
    enum syscall_table tables[2]; /* of 64-bit and of 32-bit processes */
    struct int_map call_names;
};

struct step_logger step_logger_begin(const struct recording *recording,
                                     const struct history *history, struct activity *activity,
                                     struct recent_strings *strings);
void step_logger_free(struct step_logger *logger);
/* Takes a sample of an event that has a role. */
MUST_USE struct error *perf_log_sample(struct step_logger *logger, const struct sample *sample,
                                       const struct actor *actor, stack_id stack, bool is_cut);
/* Takes any record but a sample. */
MUST_USE struct error *perf_log_record(struct step_logger *logger, struct record record);

#endif
