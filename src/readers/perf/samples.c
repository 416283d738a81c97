/* The second pass: the workers each turn a run of chunks into events. */
#include "kinds.h"
#include "profsh/event_writer.h"
#include "profsh/parts.h"
#include "repeats.h"
#include "tracepoint_steps.h"

#include <inttypes.h>

struct summary {
    uint64_t samples, cuts[CUT_REASONS];
    struct tally unreadable;
    int64_t first_time;
    struct int_map sampled_images, cut_events; /* sets of indexes */
};

struct job {
    const struct recording *recording;
    const struct history *history;
    size_t part_count;
    struct summary summaries[JOBS_LIMIT];
    struct activities activities;
};

/* What a worker has of one event. */
struct event_state {
    struct event_writer writer; /* begun at the first sample */
    bool may_defer, has_cut_stacks;
};

struct parser {
    const struct recording *recording;
    const struct history *history;
    struct profile *profile;
    struct summary summary;
    struct stack_builder builder;
    struct step_logger logger;
    struct recent_strings strings;
    struct repeats repeats;
    struct sample sample;       /* the current one */
    const struct actor *actor;  /* of the current sample */
    struct event_state *states; /* by event */
    string_id *names;           /* by their number in the history */
    struct int_map counter_values;
};

static void parser_free(struct parser *parser) {
    for (size_t i = 0; parser->states && i < parser->recording->events.count; i++)
        event_writer_end(&parser->states[i].writer);
    free(parser->states);
    free(parser->names);
    int_map_free(&parser->counter_values);
    int_map_free(&parser->summary.cut_events);
    int_map_free(&parser->summary.sampled_images);
    stack_builder_free(&parser->builder);
    step_logger_free(&parser->logger);
}

/* fill_row follows the order of these columns. */
static struct kind *make_kind(struct profile *profile, const struct event *event) {
    static const struct {
        enum sample_field needs;
        struct column_spec spec;
    } fields[] = {
        {SAMPLE_TIME, COLUMN_TIME},       {SAMPLE_TID, COLUMN_TID},     {SAMPLE_TID, COLUMN_THREAD},
        {SAMPLE_TID, COLUMN_PID},         {SAMPLE_TID, COLUMN_PROCESS}, {SAMPLE_CPU, COLUMN_CORE},
        {SAMPLE_ADDRESS, COLUMN_ADDRESS},
    };
    const char *time_metric = NULL;
    if (event->is_off_cpu)
        time_metric = "off_cpu";
    else if (perf_is_clock(event))
        time_metric = "cpu";
    struct kind *kind = perf_kind(profile, event->name.data, time_metric);
    if (!kind)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (event->sample_type & fields[i].needs)
            profile_column(profile, kind, fields[i].spec);
    VEC_EACH (field, &event->fields)
        profile_column(profile, kind, field->column);
    return profile->failure ? NULL : kind;
}

static string_id thread_name(struct parser *parser, int32_t tid, int64_t moment) {
    uint32_t number = thread_name_number(&parser->history->threads, tid, moment);
    if (number && !parser->names[number])
        parser->names[number] =
            profile_string(parser->profile, parser->history->threads.names.items[number - 1]);
    return parser->names[number];
}

static void find_actor(struct parser *parser, const struct sample *sample) {
    struct recent_thread *recent = repeats_thread(&parser->repeats, sample);
    if (UNLIKELY(!recent->era)) {
        recent->era = parser->repeats.era;
        recent->actor = (struct actor){sample->tid, sample->pid,
                                       thread_name(parser, sample->tid, sample->moment),
                                       thread_name(parser, sample->pid, sample->moment)};
    }
    parser->actor = &recent->actor;
}

static struct error *find_stack(struct parser *parser, const struct sample *sample, stack_id *stack,
                                enum cut *cut) {
    if (!stack_may_repeat(sample->event))
        return perf_build_stack(&parser->builder, sample, stack, cut);
    struct recent_stack *recent = repeats_stack(&parser->repeats, parser->recording, sample);
    if (UNLIKELY(!recent->stack))
        TRY(perf_build_stack(&parser->builder, sample, &recent->stack, &recent->cut));
    *stack = recent->stack;
    *cut = recent->cut;
    return NULL;
}

/* The members of a group are read in their leader's sample, which may lack some of their fields. */
static void fill_row(struct parser *parser, const struct event *event, const struct sample *sample,
                     int64_t *row) {
    *row++ = (int64_t)sample->period;
    *row++ = 1;
    if (event->sample_type & SAMPLE_TIME)
        *row++ = sample->time == AFTER_THE_END ? VALUE_NIL : sample->time;
    if (event->sample_type & SAMPLE_TID) {
        *row++ = sample->tid;
        *row++ = parser->actor->thread;
        *row++ = sample->pid;
        *row++ = parser->actor->process;
    }
    if (event->sample_type & SAMPLE_CPU)
        *row++ = sample->cpu;
    if (event->sample_type & SAMPLE_ADDRESS)
        *row++ = (int64_t)sample->address;
    static const struct cursor nothing;
    perf_tracepoint_values(event, event == sample->event ? &sample->raw : &nothing,
                           &parser->strings, row);
}

static bool lacks_outer_frames(const struct event *event, enum cut cut) {
    return cut || !(event->sample_type & SAMPLE_CHAIN || event->is_off_cpu);
}

/* Waits and system calls are made from a few values of a great many tracepoints, whose own events
 * take most of the time to store. */
static void begin_event(struct parser *parser, const struct event *event,
                        struct event_state *state) {
    struct kind *kind = make_kind(parser->profile, event);
    state->writer = event_writer_begin(parser->profile, kind);
    state->may_defer = kind && parser->recording->has_steps && event->type == EVENT_TRACEPOINT &&
                       reading_can_do_without(parser->recording->reading, kind);
}

/* A kind's first batch, and the samples that decide the unit of a field, are always stored. */
static inline bool is_deferred(const struct event_state *state, const struct sample *sample) {
    return state->may_defer && state->writer.batches.count &&
           !(sample->event->may_show_addresses &&
             perf_shows_kernel_address(sample->event, &sample->raw));
}

static inline struct error *add_event(struct parser *parser, const struct event *event,
                                      const struct sample *sample, stack_id stack, enum cut cut) {
    struct event_state *state = &parser->states[event - parser->recording->events.items];
    if (UNLIKELY(!state->writer.profile))
        begin_event(parser, event, state);
    if (!state->has_cut_stacks && lacks_outer_frames(sample->event, cut))
        state->has_cut_stacks = true;
    if (event->sample_type & SAMPLE_TIME)
        parser->summary.first_time = MIN(parser->summary.first_time, sample->time);
    if (is_deferred(state, sample)) {
        state->writer.kind->events_not_loaded++;
        return NULL;
    }
    int64_t *row = event_writer_row(&state->writer, stack);
    if (UNLIKELY(!row))
        return profile_check(parser->profile);
    fill_row(parser, event, sample, row);
    return NULL;
}

/* A sample may carry readings of several counters. The weight of each is its increase since its
 * previous reading. */
static struct error *add_counters(struct parser *parser, struct sample *sample, stack_id stack,
                                  enum cut cut) {
    while (cursor_left(&sample->counters)) {
        uint64_t value, id;
        perf_next_counter(sample->event, &sample->counters, &value, &id);
        const struct event *event = id ? perf_event_with_id(parser->recording, id) : sample->event;
        if (event == sample->event && parser->recording->dialect)
            continue; /* it was weighed by its period */
        uint64_t key = sample->event->is_inherited ? hash_pair(id, (uint32_t)sample->tid) : id;
        uint64_t before = int_map_get(&parser->counter_values, key);
        if (!event || value == before || !value || value > INT64_MAX)
            continue;
        TRY_ALLOC(int_map_put(&parser->counter_values, key, value));
        sample->period = value > before ? value - before : value; /* a thread id was reused */
        TRY(add_event(parser, event, sample, stack, cut));
    }
    return NULL;
}

static struct error *read_sample(struct parser *parser, const struct record *record,
                                 uint64_t offset, uint64_t position) {
    const struct event *event = perf_sample_event(parser->recording, &record->body);
    struct sample *sample = &parser->sample;
    if (UNLIKELY(!event || !perf_decode_sample(event, record, sample) ||
                 sample->period > INT64_MAX)) {
        tally_add(&parser->summary.unreadable, offset);
        return NULL;
    }
    sample->moment = parser->recording->is_timed ? sample->time : (int64_t)position;
    repeats_move_to(&parser->repeats, parser->recording, sample->moment);
    find_actor(parser, sample);
    stack_id stack;
    enum cut cut;
    TRY(find_stack(parser, sample, &stack, &cut));
    parser->summary.samples++;
    if (UNLIKELY(cut))
        parser->summary.cuts[cut]++;
    if (!(event->sample_type & SAMPLE_READ) || parser->recording->dialect)
        TRY(add_event(parser, event, sample, stack, cut));
    if (event->steps.role)
        TRY(perf_log_sample(&parser->logger, sample, parser->actor, stack,
                            lacks_outer_frames(event, cut)));
    return add_counters(parser, sample, stack, cut);
}

static struct error *read_chunk(struct parser *parser, struct chunk chunk) {
    AUTO(window_free) struct window window = window_over(chunk.input, chunk.start, chunk.end);
    for (;;) {
        uint64_t offset = window_offset(&window);
        struct record record;
        if (!perf_next_record(&window, parser->recording->big_endian, &record))
            return window_end(&window);
        if (record.type == RECORD_SAMPLE)
            TRY(read_sample(parser, &record, offset, chunk.position + offset - chunk.start));
        else if (parser->recording->has_steps)
            TRY(perf_log_record(&parser->logger, record));
    }
}

static struct error *read_chunks(struct parser *parser, size_t first, size_t end) {
    const struct chunk *chunks = parser->recording->chunks.items;
    while (first < end) {
        struct chunk run = chunks[first++];
        while (first < end && chunks[first].input == run.input && chunks[first].start == run.end)
            run.end = chunks[first++].end;
        TRY(read_chunk(parser, run));
    }
    return NULL;
}

/* The first chunk of a part. Chunks differ in size, so the parts divide the bytes. */
static size_t first_chunk(const struct job *job, size_t part) {
    const struct recording *recording = job->recording;
    if (part == job->part_count)
        return recording->chunks.count;
    size_t chunk = 0;
    while (chunk < recording->chunks.count &&
           recording->chunks.items[chunk].position < recording->size / job->part_count * part)
        chunk++;
    return chunk;
}

static struct error *read_part(void *shared, size_t index, struct profile *part) {
    struct job *job = shared;
    const struct recording *recording = job->recording;
    AUTO(parser_free)
    struct parser parser = {
        .recording = recording,
        .history = job->history,
        .profile = part,
        .summary.first_time = INT64_MAX,
        .logger = step_logger_begin(recording, job->history, &job->activities.parts[index],
                                    &parser.strings),
        .strings.profile = part,
        .states = mem_zeroed(recording->events.count, sizeof *parser.states),
        .names = mem_zeroed(job->history->threads.names.count + 1, sizeof *parser.names)};
    job->activities.parts[index].profile = part;
    TRY_ALLOC(parser.states && parser.names);
    TRY(stack_builder_init(&parser.builder, recording, job->history, part));
    TRY(read_chunks(&parser, first_chunk(job, index), first_chunk(job, index + 1)));
    for (size_t i = 1; i < parser.builder.place_count; i++)
        if (parser.builder.places[i].module)
            TRY_ALLOC(int_map_put(&parser.summary.sampled_images, i - 1, true));
    for (size_t i = 0; i < recording->events.count; i++)
        if (parser.states[i].has_cut_stacks)
            TRY_ALLOC(int_map_put(&parser.summary.cut_events, i, true));
    job->activities.parts[index].first_time = parser.summary.first_time;
    job->summaries[index] = parser.summary;
    parser.summary = (struct summary){0};
    return NULL;
}

static struct error *pair_or_read_ahead(void *shared, size_t task) {
    struct job *job = shared;
    if (task == 0)
        return activities_pair(job->recording->reading->context, &job->activities);
    return symbolizer_read_ahead(job->history->symbolizer);
}

/* Most of the pairing takes one core only. */
static struct error *pair_steps(void *shared) {
    const struct job *job = shared;
    if (!job->recording->has_steps)
        return NULL;
    return workers_run(job->recording->reading->context, 2, pair_or_read_ahead, shared);
}

static void job_free(struct job *job) {
    activities_free(&job->activities);
    for (size_t i = 0; i < job->part_count; i++) {
        int_map_free(&job->summaries[i].sampled_images);
        int_map_free(&job->summaries[i].cut_events);
    }
}

static struct error *unite(struct int_map *set, const struct int_map *other) {
    for (size_t i = 0; i < other->capacity; i++)
        if (other->slots[i].value)
            TRY_ALLOC(int_map_put(set, other->slots[i].key, true));
    return NULL;
}

static struct error *add_summary(struct summary *all, const struct summary *part) {
    all->samples += part->samples;
    for (size_t reason = 0; reason < CUT_REASONS; reason++)
        all->cuts[reason] += part->cuts[reason];
    tally_merge(&all->unreadable, part->unreadable);
    all->first_time = MIN(all->first_time, part->first_time);
    TRY(unite(&all->cut_events, &part->cut_events));
    return unite(&all->sampled_images, &part->sampled_images);
}

static void report(const struct recording *recording, const struct summary *summary) {
    static const char *const reasons[] = {
        [CUT_CHAIN_LIMIT] = CHAIN_LIMIT_ADVICE,
        [CUT_BRANCH_LIMIT] = "fill the processor's branch records; record with fp or dwarf",
        [CUT_COPY_ENDS] = "are larger than their copy; record with --call-graph dwarf,65528",
        [CUT_NO_RULE] = "lead into code without a file or unwind tables; see `profsh symbols`",
        [CUT_MACHINE] = "cannot be unwound, which profsh does only for x86 and AArch64",
        [CUT_NOT_UNWOUND] = "were not unwound; record without --no-unwind",
        [CUT_DEFERRED_LOST] = "were deferred to records that the file lacks",
    };
    struct profile *profile = recording->reading->profile;
    tally_warn_skipped(profile, summary->unreadable, "offset",
                       "a sample is damaged or of no known event");
    for (size_t reason = CUT_NONE + 1; reason < CUT_REASONS; reason++)
        perf_report_cut(profile, summary->cuts[reason], summary->samples, reasons[reason]);
    for (size_t i = 0; i < recording->events.count; i++) {
        struct kind *kind = int_map_get(&summary->cut_events, i)
                                ? make_kind(profile, &recording->events.items[i])
                                : NULL;
        if (kind)
            kind->shape = STACKS_CUT;
    }
}

struct error *perf_read_samples(const struct recording *recording, const struct history *history,
                                int64_t *first_time) {
    struct reading *reading = recording->reading;
    size_t part_count = workers_for(reading->context->jobs, recording->chunks.count, 2);
    VEC_EACH (event, &recording->events) {
        if (!perf_is_dummy(event))
            make_kind(reading->profile, event);
        if (event->sample_type & SAMPLE_READ)
            part_count = 1; /* a counter's weight depends on the sample before */
    }
    AUTO(job_free) struct job job = {recording, history, .part_count = part_count};
    progress_expect(reading->context, recording->size);
    TRY(activities_init(&job.activities, part_count));
    TRY(read_in_parts_and_finish(reading->context, reading->profile, part_count, read_part,
                                 pair_steps, &job));
    struct summary *all = &job.summaries[0];
    for (size_t i = 1; i < part_count; i++)
        TRY(add_summary(all, &job.summaries[i]));
    report(recording, all);
    activities_finish(&job.activities, reading->profile);
    *first_time = all->first_time;
    return perf_reject_other_builds(history, &all->sampled_images);
}
