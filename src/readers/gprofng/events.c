/* The fields that all events share, and the kinds that need no replay: locks and counters. */
#include "gprofng.h"

static const struct column_spec common_columns[] = {
    COLUMN_TIME,    COLUMN_TID,  COLUMN_THREAD,  COLUMN_PID,
    COLUMN_PROCESS, COLUMN_CORE, COLUMN_SECTION, FIELD("experiment", UNIT_TEXT),
};

struct gp_writer gp_writer_begin(struct gp_experiment *experiment, const char *name,
                                 const struct column_spec *own, size_t own_count) {
    struct profile *profile = experiment->profile;
    struct gp_writer writer = {.experiment = experiment, .own_count = own_count, .label = -1};
    profile_kind(profile, name, common_columns, COUNT_OF(common_columns));
    struct kind *kind = profile_kind(profile, name, own, own_count);
    for (size_t i = 0; kind && i < own_count; i++)
        writer.own_columns[i] = kind_find_column(kind, own[i].name);
    if (kind && experiment->run->labels.count)
        writer.label = profile_column(profile, kind, (struct column_spec)FIELD("label", UNIT_TEXT));
    writer.events = event_writer_begin(profile, kind);
    return writer;
}

static size_t section_at(const int_list *starts, size_t guess, int64_t time) {
    while (guess && starts->items[guess] > time)
        guess--;
    while (guess + 1 < starts->count && starts->items[guess + 1] <= time)
        guess++;
    return guess;
}

static string_id label_at(const struct gp_run *run, int64_t time) {
    size_t low = 0, high = run->labels.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (run->labels.items[middle].time <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? run->labels.items[low - 1].name : 0;
}

/* As in gprofng's user view, the JVM's own threads are one frame. */
static stack_id java_view(struct gp_experiment *experiment, struct gp_event event,
                          const struct gp_stack *stack, string_id *thread_name) {
    struct profile *profile = experiment->profile;
    const struct gp_java_thread *thread = gp_java_thread(&experiment->log, event.tid, event.time);
    if (thread)
        *thread_name = profile_string(profile, thread->name);
    if (thread ? !thread->is_system : stack && stack->has_java)
        return stack ? stack->stack : 0;
    return stack_push(&profile->stacks, 0, profile_named_frame(profile, TEXT("<JVM-System>")));
}

void gp_write(struct gp_writer *writer, struct gp_event event, int64_t duration,
              const int64_t *own) {
    struct gp_experiment *experiment = writer->experiment;
    const struct gp_stack *found = gp_find_stack(experiment, event.uid, event.time);
    stack_id stack = found ? found->stack : 0;
    string_id thread = 0;
    if (experiment->log.is_java)
        stack = java_view(experiment, event, found, &thread);
    int64_t *row = event_writer_row(&writer->events, stack);
    if (!row)
        return;
    if (found && found->is_cut)
        writer->events.kind->shape = STACKS_CUT;
    writer->section = section_at(&experiment->log.sections, writer->section, event.time);
    int64_t start = gp_time(experiment->run, (int64_t)((uint64_t)event.time - (uint64_t)duration));
    const int64_t common[COUNT_OF(common_columns)] = {start,
                                                      event.tid,
                                                      thread,
                                                      (int64_t)experiment->log.pid,
                                                      experiment->process,
                                                      event.core,
                                                      (int64_t)writer->section,
                                                      experiment->name};
    memcpy(row, common, sizeof common);
    /* Other members of a group may have given the kind more columns: all are metrics or text. */
    for (size_t i = COUNT_OF(common); i < writer->events.width; i++)
        row[i] = 0;
    for (size_t i = 0; i < writer->own_count; i++)
        row[writer->own_columns[i]] = own[i];
    if (writer->label >= 0)
        row[writer->label] = label_at(experiment->run, event.time);
}

void gp_writer_end(struct gp_writer *writer) {
    event_writer_end(&writer->events);
}

int64_t gp_duration_since(const struct gp_packet *packet, enum gp_field field) {
    int64_t start = gp_signed(packet, field), end = gp_signed(packet, GP_TSTAMP);
    return start > 0 && end > start ? end - start : 0;
}

struct error *gp_read_locks(struct gp_experiment *experiment) {
    static const struct column_spec columns[] = {COLUMN_DURATION, FIELD("lock", UNIT_ADDRESS),
                                                 COLUMN_WAIT, COLUMN_WAIT_COUNT};
    AUTO(gp_packets_free) struct gp_packets packets = {0};
    AUTO(gp_writer_end)
    struct gp_writer writer = gp_writer_begin(experiment, "locks", columns, COUNT_OF(columns));
    TRY(gp_packets_open(experiment, GP_LOCKS, &packets));
    for (struct gp_packet packet; gp_packets_next(&packets, &packet);) {
        int64_t wait = gp_duration_since(&packet, GP_SRQST);
        gp_write(&writer, gp_event_of(&packet), wait,
                 (int64_t[]){wait, (int64_t)gp_unsigned(&packet, GP_SOBJ), wait, 1});
    }
    return gp_packets_end(&packets);
}

static struct error *read_counter(struct gp_experiment *experiment, struct gp_counter counter) {
    static const struct column_spec columns[] = {METRIC("period", UNIT_COUNT), COLUMN_SAMPLES};
    struct profile *profile = experiment->profile;
    const char *name = profile_chars(profile, profile_string(profile, counter.name));
    AUTO(gp_packets_free) struct gp_packets packets = {0};
    AUTO(gp_writer_end)
    struct gp_writer writer = gp_writer_begin(experiment, name, columns, COUNT_OF(columns));
    TRY(gp_packets_open(experiment, GP_COUNTERS, &packets));
    for (struct gp_packet packet; gp_packets_next(&packets, &packet);) {
        int64_t period = (int64_t)gp_unsigned(&packet, GP_HWCINT); /* negative: a failed read */
        if (gp_unsigned(&packet, GP_HWCTAG) == counter.tag && period >= 0)
            gp_write(&writer, gp_event_of(&packet), 0, (int64_t[]){period, 1});
    }
    return gp_packets_end(&packets);
}

struct error *gp_read_counters(struct gp_experiment *experiment) {
    if (experiment->log.counters.count > GP_COUNTER_LIMIT)
        return error_new("%slog.xml: it is past the limit of %d hardware counters",
                         experiment->prefix, GP_COUNTER_LIMIT);
    VEC_EACH (counter, &experiment->log.counters)
        TRY(read_counter(experiment, *counter));
    return NULL;
}
