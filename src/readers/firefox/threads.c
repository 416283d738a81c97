/* Reads threads, and writes their samples and markers. */
#include "firefox.h"
#include "profsh/event_writer.h"
#include "profsh/spans.h"

#include <inttypes.h>

#define MILLION 1000000

enum { PHASE_INSTANT, PHASE_INTERVAL, PHASE_START, PHASE_END };

struct thread_reading {
    struct gecko_thread *thread;
    struct profile *profile;
    struct gecko_tables tables;
    struct stack_source source;
    struct span_owner owner;
    int64_t shift; /* from the process's times to the profile's */
    struct converted_stack *own_stacks;
    const struct converted_stack *stacks; /* its own or the shared ones */
};

static void thread_reading_free(struct thread_reading *reading) {
    gecko_tables_free(&reading->tables);
    free(reading->own_stacks);
}

/* samply writes "9875.1" for the second life of an id. */
static int64_t read_id(struct json *json) {
    struct text text = json_text(json);
    uint64_t id;
    return text_to_u64(text_split(&text, '.'), 10, &id) ? (int64_t)id : VALUE_NIL;
}

static struct error *read_members(struct thread_reading *reading, const struct input *input) {
    AUTO(json_free) struct json json = json_over(input, reading->thread->range);
    JSON_MEMBERS (&json, key) {
        if (JSON_KEY(key, "name"))
            reading->owner.thread = profile_string(reading->profile, json_text(&json));
        else if (JSON_KEY(key, "processName"))
            reading->owner.process = profile_string(reading->profile, json_text(&json));
        else if (JSON_KEY(key, "tid"))
            reading->owner.tid = read_id(&json);
        else if (JSON_KEY(key, "pid"))
            reading->owner.pid = read_id(&json);
        else
            gecko_tables_read(&reading->tables, &json, key);
    }
    return json_check(&json);
}

/* Moves a time to the profile's clock. */
static struct error *place_in_time(struct thread_reading *reading, int64_t *time) {
    if (*time == VALUE_NIL || !json_add(time, reading->shift))
        return error_new("a time is missing or too large");
    reading->thread->earliest = MIN(reading->thread->earliest, *time);
    return NULL;
}

static inline struct error *find_stack(const struct thread_reading *reading, int64_t row,
                                       struct converted_stack *stack) {
    *stack = (struct converted_stack){0};
    if (row == VALUE_NIL)
        return NULL;
    if ((uint64_t)row >= reading->source.tables->of[TABLE_STACKS].length)
        return error_new("stack %" PRId64 " is not in the table of stacks", row);
    *stack = reading->stacks[row];
    return NULL;
}

/* ---- Samples and allocations ---- */

enum { SAMPLE_FIELDS = 6, SAMPLE_WIDTH = SAMPLE_FIELDS + 3 };

static struct kind *find_sample_kind(struct profile *profile, enum weight_type type, bool has_cpu) {
    struct column_spec columns[SAMPLE_WIDTH] = {COLUMN_TIME,    COLUMN_TID,     COLUMN_THREAD,
                                                COLUMN_PID,     COLUMN_PROCESS, COLUMN_CATEGORY,
                                                COLUMN_SAMPLES, COLUMN_WALL,    COLUMN_CPU};
    if (type != WEIGHT_BYTES)
        return profile_kind(profile, "clock", columns, SAMPLE_WIDTH - !has_cpu);
    columns[SAMPLE_FIELDS] = (struct column_spec)METRIC("bytes", UNIT_BYTES);
    return profile_kind(profile, "memory", columns, SAMPLE_FIELDS + 1);
}

static int64_t from_millionths(int64_t value) {
    return (value + (value < 0 ? -MILLION : MILLION) / 2) / MILLION;
}

/* Sets the count and the wall time of a sample with this weight. */
static struct error *weigh(const struct thread_reading *reading, int64_t weight, int64_t *metrics) {
    enum weight_type type = reading->tables.of[TABLE_SAMPLES].weight_type;
    if (weight == VALUE_NIL)
        weight = MILLION;
    metrics[0] = type == WEIGHT_MILLISECONDS ? 1 : from_millionths(weight);
    metrics[1] = weight;
    if (type == WEIGHT_SAMPLES &&
        __builtin_mul_overflow(metrics[0], reading->thread->process->interval, &metrics[1]))
        return error_new("a weight is too large");
    return NULL;
}

static struct error *write_samples(struct thread_reading *reading) {
    const struct gecko_table *samples = &reading->tables.of[TABLE_SAMPLES];
    const struct span_owner *owner = &reading->owner;
    int64_t cpu_divisor = reading->thread->process->cpu_divisor, elapsed = 0;
    bool has_cpu = cpu_divisor && samples->columns[CELL_CPU_DELTA].count;
    if (!samples->length)
        return NULL;
    if (samples->columns[CELL_STACK].count < samples->length)
        return error_new("some samples have no cell for their stack");
    AUTO(event_writer_end)
    struct event_writer writer = event_writer_begin(
        reading->profile, find_sample_kind(reading->profile, samples->weight_type, has_cpu));
    for (int64_t row = 0; row < (int64_t)samples->length; row++) {
        int64_t time = cell(samples, CELL_TIME, row);
        int64_t delta = cell(samples, CELL_TIME_DELTA, row);
        int64_t cpu = cell(samples, CELL_CPU_DELTA, row);
        if (delta != VALUE_NIL)
            time = json_add(&elapsed, delta) ? elapsed : VALUE_NIL;
        TRY(place_in_time(reading, &time));
        struct converted_stack stack;
        TRY(find_stack(reading, cell(samples, CELL_STACK, row), &stack));
        int64_t values[SAMPLE_WIDTH] = {time,       owner->tid,     owner->thread,
                                        owner->pid, owner->process, stack.category};
        TRY(weigh(reading, cell(samples, CELL_WEIGHT, row), values + SAMPLE_FIELDS));
        if (has_cpu && cpu != VALUE_NIL)
            values[SAMPLE_WIDTH - 1] = cpu / cpu_divisor;
        event_writer_add(&writer, stack.stack, values);
    }
    reading->thread->is_traced = samples->weight_type == WEIGHT_MILLISECONDS;
    return NULL;
}

/* A negative weight is a release, and is left out. */
static struct error *write_allocations(struct thread_reading *reading, enum table_name name) {
    static const struct column_spec columns[] = {
        COLUMN_ALLOC_BYTES, COLUMN_ALLOC_COUNT, COLUMN_SIZE,    COLUMN_TIME,    COLUMN_TID,
        COLUMN_THREAD,      COLUMN_PID,         COLUMN_PROCESS, COLUMN_CATEGORY};
    const struct gecko_table *table = &reading->tables.of[name];
    const struct span_owner *owner = &reading->owner;
    if (!table->length)
        return NULL;
    AUTO(event_writer_end)
    struct event_writer writer = event_writer_begin(
        reading->profile, profile_kind(reading->profile, "heap", columns, COUNT_OF(columns)));
    for (int64_t row = 0; row < (int64_t)table->length; row++) {
        int64_t time = cell(table, CELL_TIME, row), weight = cell(table, CELL_WEIGHT, row);
        if (weight < 0)
            continue;
        struct converted_stack stack;
        TRY(find_stack(reading, cell(table, CELL_STACK, row), &stack));
        TRY(place_in_time(reading, &time));
        int64_t size = from_millionths(weight);
        event_writer_add(&writer, stack.stack,
                         (int64_t[]){size, 1, size, time, owner->tid, owner->thread, owner->pid,
                                     owner->process, stack.category});
    }
    return NULL;
}

/* ---- Markers ---- */

static void time_marker(const struct thread_reading *reading, int64_t row,
                        struct span_marker *marker) {
    const struct gecko_table *markers = &reading->tables.of[TABLE_MARKERS];
    int64_t phase = cell(markers, CELL_PHASE, row), end = cell(markers, CELL_END_TIME, row);
    marker->time = cell(markers, phase == VALUE_NIL ? CELL_TIME : CELL_START_TIME, row);
    if (phase == PHASE_START) {
        marker->part = MARKER_BEGIN;
    } else if (phase == PHASE_END) {
        marker->part = MARKER_END;
        marker->time = end;
    } else if (phase == PHASE_INTERVAL && marker->time != VALUE_NIL && end > marker->time) {
        marker->duration = end - marker->time;
    }
}

static struct error *add_markers(struct thread_reading *reading, struct spans *spans) {
    const struct gecko_table *markers = &reading->tables.of[TABLE_MARKERS];
    struct profile *profile = reading->profile;
    AUTO(int_map_free) struct int_map labels = {0}; /* by name and category: 1 + the number */
    TRY(spans_add_thread(spans, reading->owner));
    for (int64_t row = 0; row < (int64_t)markers->length; row++) {
        int64_t name = cell(markers, CELL_NAME, row), category = cell(markers, CELL_CATEGORY, row);
        uint64_t key = hash_pair((uint64_t)name, (uint64_t)category);
        if (!int_map_get(&labels, key)) {
            struct text text;
            TRY(find_text(reading->source.strings, name, &text));
            struct span_label label = {
                .frame = profile_named_frame(profile, text),
                .category = category_name(reading->thread->process, profile, category)};
            TRY(spans_add_label(spans, label));
            TRY_ALLOC(int_map_put(&labels, key, spans->labels.count));
        }
        struct span_marker marker = {.thread = (uint32_t)spans->threads.count - 1,
                                     .label = (uint32_t)int_map_get(&labels, key) - 1};
        marker.key = (uint64_t)marker.thread << 32 | spans->labels.items[marker.label].frame;
        time_marker(reading, row, &marker);
        if (marker.time == VALUE_NIL) {
            tally_add(&reading->thread->untimed_markers, reading->thread->range.start);
            continue;
        }
        TRY(place_in_time(reading, &marker.time));
        spans_add_marker(spans, marker);
    }
    return NULL;
}

/* ---- Threads ---- */

/* Each version of the format has moved more from the threads to what they share. */
static struct stack_source find_source(const struct thread_reading *reading,
                                       struct int_map *address_frames) {
    const struct gecko_thread *thread = reading->thread;
    const struct gecko_process *process = thread->process;
    struct stack_source source = {process, &reading->tables, &reading->tables.strings,
                                  &thread->own_libraries, address_frames};
    if (!source.tables->of[TABLE_STACKS].length)
        source.tables = &process->shared;
    if (!source.strings->texts.count)
        source.strings = &process->shared.strings;
    if (!source.libraries->list.count)
        source.libraries = &process->libraries;
    return source;
}

/* What the threads of one worker share. */
struct thread_run {
    struct spans spans;
    struct int_map address_frames;
    const struct gecko_process *converted; /* whose shared stacks those below are */
    struct converted_stack *shared_stacks;
};

static void thread_run_free(struct thread_run *run) {
    spans_free(&run->spans);
    int_map_free(&run->address_frames);
    free(run->shared_stacks);
}

static struct error *prepare_stacks(struct thread_reading *reading, struct thread_run *run) {
    if (reading->source.tables == &reading->tables) {
        TRY(convert_stacks(&reading->source, reading->profile, &reading->own_stacks));
        reading->stacks = reading->own_stacks;
        return NULL;
    }
    if (run->converted != reading->source.process) {
        free(run->shared_stacks);
        run->converted = reading->source.process;
        TRY(convert_stacks(&reading->source, reading->profile, &run->shared_stacks));
    }
    reading->stacks = run->shared_stacks;
    return NULL;
}

static struct error *write_thread(struct thread_reading *reading, struct thread_run *run) {
    reading->source = find_source(reading, &run->address_frames);
    TRY(prepare_stacks(reading, run));
    TRY(write_samples(reading));
    TRY(write_allocations(reading, TABLE_JS_ALLOCATIONS));
    TRY(write_allocations(reading, TABLE_NATIVE_ALLOCATIONS));
    return add_markers(reading, &run->spans);
}

struct error *read_gecko_threads(const struct input *input, struct gecko_thread *threads,
                                 size_t count, int64_t start_time, struct profile *profile) {
    AUTO(thread_run_free) struct thread_run run = {.spans.profile = profile};
    for (struct gecko_thread *thread = threads; thread < threads + count; thread++) {
        AUTO(thread_reading_free)
        struct thread_reading reading = {thread, profile,
                                         .owner = {.tid = VALUE_NIL, .pid = VALUE_NIL},
                                         .shift = thread->process->start_time - start_time};
        TRY(read_members(&reading, input));
        TRY(error_wrap(write_thread(&reading, &run), "offset %" PRIu64 ": in this thread",
                       thread->range.start));
    }
    return spans_write_markers(&run.spans);
}
