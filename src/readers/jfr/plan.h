/* How the events of one type become rows of a kind. */
#ifndef PROFSH_READERS_JFR_PLAN_H
#define PROFSH_READERS_JFR_PLAN_H

#include "jfr.h"

#include "profsh/event_writer.h"

enum conversion {
    TO_NUMBER,
    TO_AMOUNT, /* a metric: never nil or below 0, and multiplied by `factor` */
    TO_TEXT,
    TO_TID,     /* of a thread */
    TO_VIRTUAL, /* likewise */
    TO_PEER,    /* "address:port", from `field` and `second` */
};

struct step {
    enum conversion conversion;
    int column;
    int field, second; /* for an amount, `second` is read if the first is 0; or it is -1 */
    int64_t factor;
    bool is_by_key; /* the cell depends on nothing but a key */
    bool is_plain;  /* see is_plain_number */
    int64_t offset;
};

struct constant_cell {
    int column;
    int64_t value;
};

/* Most of a row depends only on the event's keys: its thread, stack, class and so on. The same few
 * combinations recur, so their rows are remembered. Each combination has one slot, which holds
 * 1 + the stack (0 if the slot is free), the keys, and then the row. */
struct row_cache {
    id_list key_fields;
    VEC(struct step) other_steps; /* those that are not by key, and so are taken for every event */
    int64_t *slots;
    size_t slot_count, slot_size; /* the former is a power of two */
};

struct plan {
    const struct jfr_type *type;
    struct kind *kind;
    struct event_writer *writer; /* shared by the plans of one kind */
    int stack_field;             /* or -1 */
    VEC(struct step) steps;
    VEC(struct constant_cell) constants;
    int_list row; /* those constants, and nil or 0 elsewhere */
    struct row_cache cache;

    /* For ThreadPark: the plan for a park on a lock, and the field that tells. */
    struct plan *on_lock;
    int parked_class_field;
};

/* What async-profiler's settings say that one sample stands for, in ns; 0 if it is no time. */
struct sampling {
    int64_t cpu, wall, wall_clock;
};

/* Makes the type's plan, and adds its kind and columns to the profile. */
MUST_USE struct error *make_plan(struct chunk *chunk, struct jfr_type *type,
                                 const struct sampling *sampling);
void plan_free(struct plan *plan);
/* Whether a thread that parks on an object of this class waits for a lock, and is not idle. */
bool is_lock_class(struct text name);
/* Whether the events of this kind are always needed at once. */
bool is_never_deferred(const struct kind *kind);

#endif
