/* Logs the steps that tracepoints and records show in `perf script` text (see activity.h). */
#ifndef PROFSH_READERS_PERF_SCRIPT_STEPS_H
#define PROFSH_READERS_PERF_SCRIPT_STEPS_H

#include "../perf/activity.h"
#include "lines.h"

/* What the text could not tell. */
struct script_gaps {
    bool has_sampled_steps, has_unknown_wakers;
};

/* A sample's step is parsed from its heading, and logged when its stack is complete. */
struct script_steps {
    struct activity *activity;
    enum syscall_table table;
    struct script_gaps gaps;
    struct int_map call_names;

    enum step_role role; /* of the current sample; ROLE_NONE if it has no step */
    struct step step;
    struct actor actor;
    char state; /* of the thread that leaves */
    struct system_call call;
    int64_t result;
    bool shows_waking, shows_interrupt; /* in its frames */
};

void script_steps_free(struct script_steps *steps);
void script_steps_begin_sample(struct script_steps *steps, const struct heading *heading,
                               string_id thread);
/* Takes each frame of a sample whose role is ROLE_WAKE. */
void script_steps_see_frame(struct script_steps *steps, frame_id frame);
MUST_USE struct error *script_steps_end_sample(struct script_steps *steps, stack_id stack,
                                               bool is_cut);
/* Takes a line such as "PERF_RECORD_SWITCH IN", split after its first word. */
MUST_USE struct error *script_steps_take_record(struct script_steps *steps,
                                                const struct heading *heading, struct text type,
                                                struct text rest);

#endif
