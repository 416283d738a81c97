/* Which kind, metrics and fields each type of event gets. docs/formats/jfr.md has the same table.
 */
#include "plan.h"

#include "profsh/vocabulary.h"

enum origin {
    FROM_FIELD,
    FROM_EITHER_FIELD, /* the first name, or the second where that is absent or 0 */
    FROM_ONE,
    FROM_OPERATION,
    FROM_PEER,
    FROM_CPU_INTERVAL,
    FROM_WALL_INTERVAL,
    FROM_WALL_CLOCK_INTERVAL, /* times the field */
    FROM_LATER,               /* native_memory.c fills it in */
};

/* A column of a kind. It is left out for a type that has none of the fields. */
struct rule {
    struct column_spec column;
    enum origin origin;
    const char *fields;
};

#define TEXT_FIELD(name) FIELD(name, UNIT_TEXT)
#define RULES(...)                                                                                 \
    (const struct rule[]) {                                                                        \
        __VA_ARGS__, {                                                                             \
            .origin = FROM_ONE                                                                     \
        }                                                                                          \
    }
#define WAIT_RULES                                                                                 \
    {COLUMN_WAIT, FROM_FIELD, "duration"}, {COLUMN_WAIT_COUNT, FROM_ONE, NULL},                    \
        {TEXT_FIELD("op"), FROM_OPERATION, NULL},                                                  \
        {TEXT_FIELD("lock"), FROM_FIELD, "monitorClass|parkedClass"}, {                            \
        COLUMN_ADDRESS, FROM_FIELD, "address"                                                      \
    }

/* In order of rank. The first metric of each is its default. */
static const struct known_kind {
    const char *name;
    const char *types; /* each as TYPE or TYPE=OPERATION */
    const struct rule *rules;
} known_kinds[] = {
    {"clock", "jdk.ExecutionSample",
     RULES({COLUMN_SAMPLES, FROM_ONE, NULL}, {COLUMN_CPU, FROM_CPU_INTERVAL, NULL},
           {COLUMN_WALL, FROM_WALL_INTERVAL, NULL}, {TEXT_FIELD("state"), FROM_FIELD, "state"})},
    {"cpu-time", "jdk.CPUTimeSample",
     RULES({COLUMN_CPU, FROM_FIELD, "samplingPeriod"}, {COLUMN_SAMPLES, FROM_ONE, NULL},
           {FIELD("failed", UNIT_NUMBER), FROM_FIELD, "failed"},
           {FIELD("biased", UNIT_NUMBER), FROM_FIELD, "biased"})},
    {"wall-clock", "profiler.WallClockSample",
     RULES({COLUMN_SAMPLES, FROM_FIELD, "samples"},
           {COLUMN_WALL, FROM_WALL_CLOCK_INTERVAL, "samples"},
           {TEXT_FIELD("state"), FROM_FIELD, "state"})},
    {"native", "jdk.NativeMethodSample",
     RULES({COLUMN_SAMPLES, FROM_ONE, NULL}, {TEXT_FIELD("state"), FROM_FIELD, "state"})},
    {"heap", "jdk.ObjectAllocationSample",
     RULES({COLUMN_ALLOC_BYTES, FROM_FIELD, "weight"}, {COLUMN_SAMPLES, FROM_ONE, NULL},
           {TEXT_FIELD("type"), FROM_FIELD, "objectClass"})},
    {"tlab", "jdk.ObjectAllocationInNewTLAB jdk.ObjectAllocationOutsideTLAB",
     RULES({COLUMN_ALLOC_BYTES, FROM_EITHER_FIELD, "tlabSize|allocationSize"},
           {COLUMN_SAMPLES, FROM_ONE, NULL}, {TEXT_FIELD("type"), FROM_FIELD, "objectClass"},
           {COLUMN_SIZE, FROM_FIELD, "allocationSize"})},
    {"live", "jdk.OldObjectSample profiler.LiveObject",
     RULES({COLUMN_LIVE_BYTES, FROM_FIELD, "objectSize|allocationSize"},
           {COLUMN_LIVE_COUNT, FROM_ONE, NULL},
           {TEXT_FIELD("type"), FROM_FIELD, "object|objectClass"})},
    {MALLOC_KIND, "profiler.Malloc",
     RULES({COLUMN_ALLOC_BYTES, FROM_FIELD, "size"}, {COLUMN_ALLOC_COUNT, FROM_ONE, NULL},
           {COLUMN_LIVE_BYTES, FROM_LATER, NULL}, {COLUMN_LIVE_COUNT, FROM_LATER, NULL},
           {COLUMN_SIZE, FROM_FIELD, "size"}, {COLUMN_ADDRESS, FROM_FIELD, "address"},
           {COLUMN_FREED, FROM_LATER, NULL})},
    {"locks", "jdk.JavaMonitorEnter=enter",
     RULES(WAIT_RULES, {FIELD("owner", UNIT_NUMBER), FROM_FIELD, "previousOwner"})},
    {"waits", "jdk.JavaMonitorWait=wait jdk.ThreadSleep=sleep jdk.ThreadPark=park",
     RULES(WAIT_RULES)},
    {"io",
     "jdk.FileRead=read jdk.FileWrite=write jdk.FileForce=other jdk.SocketRead=read "
     "jdk.SocketWrite=write",
     RULES(
         {COLUMN_IO_TIME, FROM_FIELD, "duration"}, {METRIC("io_count", UNIT_COUNT), FROM_ONE, NULL},
         {COLUMN_READ_BYTES, FROM_FIELD, "bytesRead"},
         {COLUMN_WRITE_BYTES, FROM_FIELD, "bytesWritten"}, {TEXT_FIELD("op"), FROM_OPERATION, NULL},
         {COLUMN_SIZE, FROM_FIELD, "bytesRead|bytesWritten"},
         {TEXT_FIELD("file"), FROM_FIELD, "path"}, {TEXT_FIELD("file"), FROM_PEER, "address"})},
    {"gc", "jdk.GCPhasePause",
     RULES({ELAPSED_METRIC("gc_time"), FROM_FIELD, "duration"},
           {METRIC("gc_count", UNIT_COUNT), FROM_ONE, NULL},
           {TEXT_FIELD("name"), FROM_FIELD, "name"},
           {FIELD("gcId", UNIT_NUMBER), FROM_FIELD, "gcId"})},
    {"exceptions", "jdk.JavaExceptionThrow",
     RULES({METRIC("exceptions", UNIT_COUNT), FROM_ONE, NULL},
           {TEXT_FIELD("type"), FROM_FIELD, "thrownClass"},
           {TEXT_FIELD("message"), FROM_FIELD, "message"})},
};

static const struct rule *const other_rules =
    RULES({METRIC("event_count", UNIT_COUNT), FROM_ONE, NULL},
          {ELAPSED_METRIC("event_time"), FROM_FIELD, "duration"});

/* These hold the environment, properties and command lines, where passwords are often kept. */
static const char private_types[] =
    "jdk.InitialEnvironmentVariable jdk.InitialSystemProperty jdk.InitialSecurityProperty "
    "jdk.SecurityPropertyModification jdk.SystemProcess jdk.ProcessStart jdk.JVMInformation "
    "jdk.JavaAgent jdk.NativeAgent jdk.StringFlag jdk.StringFlagChanged";

#define THREAD_FIELDS "sampledThread|eventThread"

/* Finds the name among words of the form NAME or NAME=VALUE. */
static bool find_word(const char *words, struct text name, struct text *value) {
    for (struct text rest = text_of(words); rest.size;) {
        *value = text_word(&rest);
        if (text_equal(text_split(value, '='), name))
            return true;
    }
    return false;
}

static const struct known_kind *known_kind_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(known_kinds); i++)
        if (!strcmp(known_kinds[i].name, name))
            return &known_kinds[i];
    return NULL;
}

size_t kind_rank(const struct kind *kind) {
    const struct known_kind *known = known_kind_named(kind->name);
    if (known)
        return (size_t)(known - known_kinds);
    struct text name = text_of(kind->name);
    bool is_programs_own =
        !text_starts(name, TEXT("jdk.")) && !text_starts(name, TEXT("profiler."));
    return COUNT_OF(known_kinds) + !is_programs_own;
}

bool is_never_deferred(const struct kind *kind) {
    return !strcmp(kind->name, "clock") || !strcmp(kind->name, MALLOC_KIND) ||
           !strcmp(kind->name, FREE_KIND) || kind->snapshot;
}

bool is_lock_class(struct text name) {
    return text_starts(name, TEXT("java.util.concurrent.locks.Reentrant")) ||
           text_starts(name, TEXT("java.util.concurrent.locks.StampedLock")) ||
           text_starts(name, TEXT("java.util.concurrent.Semaphore"));
}

/* ---- Making a plan ---- */

struct planner {
    struct chunk *chunk;
    struct plan *plan;
    const struct sampling *sampling;
    struct text operation;
};

static struct error *add_constant(struct planner *planner, struct column_spec spec, int64_t value) {
    struct plan *plan = planner->plan;
    int column = profile_column(planner->chunk->profile, plan->kind, spec);
    TRY(profile_check(planner->chunk->profile));
    TRY_ALLOC(vec_push(&plan->constants, (struct constant_cell){column, value}));
    return NULL;
}

static struct error *add_step(struct planner *planner, struct column_spec spec, struct step step) {
    if (step.field < 0)
        return NULL;
    const struct jfr_field *field = &planner->plan->type->fields.items[step.field];
    if (step.conversion == TO_NUMBER || step.conversion == TO_AMOUNT)
        step.is_plain = is_plain_number(planner->chunk, field, &step.offset) && step.factor == 1 &&
                        (step.conversion == TO_NUMBER || !step.offset);
    step.is_by_key = field->is_key && !field->is_array && step.second < 0;
    step.column = profile_column(planner->chunk->profile, planner->plan->kind, spec);
    TRY(profile_check(planner->chunk->profile));
    TRY_ALLOC(vec_push(&planner->plan->steps, step));
    return NULL;
}

static struct error *add_field(struct planner *planner, struct column_spec spec, int position) {
    if (position < 0)
        return NULL;
    const struct jfr_field *field = &planner->plan->type->fields.items[position];
    enum conversion conversion = field->is_key ? TO_TID : TO_NUMBER;
    if (spec.is_metric)
        conversion = TO_AMOUNT;
    else if (spec.unit == UNIT_TEXT)
        conversion = TO_TEXT;
    return add_step(
        planner, spec,
        (struct step){.conversion = conversion, .field = position, .second = -1, .factor = 1});
}

static struct error *add_interval(struct planner *planner, struct column_spec spec, int64_t ns) {
    return ns ? add_constant(planner, spec, ns) : NULL;
}

static struct error *add_rule(struct planner *planner, const struct rule *rule) {
    const struct jfr_type *type = planner->plan->type;
    struct step step = {.conversion = TO_AMOUNT,
                        .field = field_position(type, rule->fields),
                        .second = -1,
                        .factor = 1};
    switch (rule->origin) {
    case FROM_FIELD:
        return add_field(planner, rule->column, step.field);
    case FROM_EITHER_FIELD:
        step.second = field_position(type, strchr(rule->fields, '|') + 1);
        return add_step(planner, rule->column, step);
    case FROM_ONE:
        return add_constant(planner, rule->column, 1);
    case FROM_OPERATION:
        return add_constant(planner, rule->column,
                            profile_string(planner->chunk->profile, planner->operation));
    case FROM_PEER:
        step.conversion = TO_PEER;
        step.second = field_position(type, "port");
        return step.second < 0 ? NULL : add_step(planner, rule->column, step);
    case FROM_CPU_INTERVAL:
        return add_interval(planner, rule->column, planner->sampling->cpu);
    case FROM_WALL_INTERVAL:
        return add_interval(planner, rule->column, planner->sampling->wall);
    case FROM_WALL_CLOCK_INTERVAL:
        step.factor = planner->sampling->wall_clock;
        return add_step(planner, rule->column, step);
    case FROM_LATER:
        break;
    }
    return add_constant(planner, rule->column, rule->column.is_metric ? 0 : VALUE_NIL);
}

static struct error *add_common_fields(struct planner *planner) {
    const struct jfr_type *type = planner->plan->type;
    const char *time = planner->plan->kind->snapshot ? "allocationTime|startTime" : "startTime";
    int thread = field_position(type, THREAD_FIELDS);
    TRY(add_field(planner, (struct column_spec)COLUMN_TIME, field_position(type, time)));
    TRY(add_field(planner, (struct column_spec)COLUMN_DURATION, field_position(type, "duration")));
    TRY(add_field(planner, (struct column_spec)COLUMN_TID, thread));
    TRY(add_field(planner, (struct column_spec)COLUMN_THREAD, thread));
    TRY(add_step(
        planner, (struct column_spec)FIELD("virtual", UNIT_NUMBER),
        (struct step){.conversion = TO_VIRTUAL, .field = thread, .second = -1, .factor = 1}));
    return add_constant(planner, (struct column_spec)COLUMN_SECTION, planner->chunk->number);
}

/* UNIT_RATIO for a field that no column can hold. */
static enum unit unit_of(const struct jfr_field *field) {
    static const enum unit units[] = {
        [MEANS_NUMBER] = UNIT_NUMBER, [MEANS_TIMESPAN] = UNIT_NS, [MEANS_TIMESTAMP] = UNIT_NS,
        [MEANS_BYTES] = UNIT_BYTES,   [MEANS_BITS] = UNIT_BYTES,  [MEANS_ADDRESS] = UNIT_ADDRESS};
    if (reads_as_text(field))
        return UNIT_TEXT;
    bool is_integer = !field->is_key && !field->is_array && field->type->encoding != ENCODED_STRUCT;
    return is_integer ? units[field->meaning] : UNIT_RATIO;
}

static bool is_common_field(const struct jfr_type *type, int position) {
    return position == field_position(type, "startTime") ||
           position == field_position(type, "duration") ||
           position == field_position(type, THREAD_FIELDS);
}

static struct error *add_own_fields(struct planner *planner) {
    struct profile *profile = planner->chunk->profile;
    const struct jfr_type *type = planner->plan->type;
    for (int position = 0; position < (int)type->fields.count; position++) {
        const struct jfr_field *field = &type->fields.items[position];
        if (unit_of(field) == UNIT_RATIO || is_common_field(type, position))
            continue;
        bool is_taken = find_word("time duration freed input stack section tid thread virtual "
                                  "event_count event_time",
                                  field->name, &(struct text){0});
        string_id name = profile_format(profile, "%s%s", is_taken ? "arg_" : "", field->name.data);
        TRY(add_field(planner,
                      (struct column_spec)FIELD(profile_chars(profile, name), unit_of(field)),
                      position));
    }
    return NULL;
}

static struct error *plan_for_kind(struct planner *planner, const struct jfr_type *type,
                                   const struct known_kind *known, struct plan **result) {
    struct profile *profile = planner->chunk->profile;
    struct plan *plan = *result = planner->plan = mem_zeroed(1, sizeof *plan);
    TRY_ALLOC(plan);
    plan->type = type;
    plan->stack_field = field_position(type, "stackTrace");
    if (plan->stack_field >= 0 && !type->fields.items[plan->stack_field].type->holds_stacks)
        plan->stack_field = -1;
    if (!(plan->kind = profile_kind(profile, known ? known->name : type->name.data, NULL, 0)))
        return profile_check(profile);
    plan->kind->snapshot = known && !strcmp(known->name, "live");
    plan->kind->is_private = find_word(private_types, type->name, &(struct text){0});
    for (const struct rule *rule = known ? known->rules : other_rules; rule->column.name; rule++)
        TRY(add_rule(planner, rule));
    TRY(add_common_fields(planner));
    return known ? NULL : add_own_fields(planner);
}

struct error *make_plan(struct chunk *chunk, struct jfr_type *type,
                        const struct sampling *sampling) {
    struct planner planner = {.chunk = chunk, .sampling = sampling};
    const struct known_kind *known = NULL;
    for (size_t i = 0; !known && i < COUNT_OF(known_kinds); i++)
        if (find_word(known_kinds[i].types, type->name, &planner.operation))
            known = &known_kinds[i];
    TRY(plan_for_kind(&planner, type, known, &type->plan));
    type->plan->parked_class_field = known ? field_position(type, "parkedClass") : -1;
    if (type->plan->parked_class_field < 0)
        return NULL;
    return plan_for_kind(&planner, type, known_kind_named("locks"), &type->plan->on_lock);
}

void plan_free(struct plan *plan) {
    while (plan) {
        struct plan *next = plan->on_lock;
        vec_free(&plan->steps);
        vec_free(&plan->constants);
        vec_free(&plan->row);
        vec_free(&plan->cache.key_fields);
        vec_free(&plan->cache.other_steps);
        free(plan->cache.slots);
        free(plan);
        plan = next;
    }
}
