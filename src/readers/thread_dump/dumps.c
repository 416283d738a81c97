/* Collects the threads of a dump, and writes them as the events of a section. Two kinds get the
 * same events: `threads` is a snapshot, and `clock` adds up the dumps as a sampling profiler would.
 */
#include "profsh/deadlocks.h"
#include "thread_dump.h"

/* write_thread follows the order of these fields, which come after the kind's one metric. */
static const struct column_spec fields[] = {
    COLUMN_SECTION,
    COLUMN_TID,
    COLUMN_THREAD,
    FIELD("status", UNIT_TEXT),
    LOCK_FIELDS,
    FIELD("cpu_used", UNIT_NS),
    FIELD("creator", UNIT_TEXT),
    FIELD("waited", UNIT_NS),
};

void dump_reader_begin(struct dump_reader *reader, struct profile *profile) {
    static const char *const names[] = {[KIND_THREADS] = "threads", [KIND_CLOCK] = "clock"};
    static const struct column_spec metrics[] = {
        [KIND_THREADS] = METRIC("threads", UNIT_COUNT), [KIND_CLOCK] = COLUMN_SAMPLES};
    *reader = (struct dump_reader){.profile = profile, .stacks.table = &profile->stacks};
    for (size_t i = 0; i < KIND_COUNT; i++) {
        profile_kind(profile, names[i], &metrics[i], 1);
        reader->writers[i] =
            event_writer_begin(profile, profile_kind(profile, names[i], fields, COUNT_OF(fields)));
    }
}

void dump_reader_free(struct dump_reader *reader) {
    for (size_t i = 0; i < KIND_COUNT; i++)
        event_writer_end(&reader->writers[i]);
    int_map_free(&reader->frame_of_text.entries);
    stack_cache_free(&reader->stacks);
    vec_free(&reader->threads);
    vec_free(&reader->labels);
    int_map_free(&reader->lock_owners);
    vec_free(&reader->frames);
    vec_free(&reader->java.report);
    buffer_free(&reader->go.call);
    int_map_free(&reader->go.numbers);
}

void dump_end_stack(struct dump_reader *reader) {
    if (reader->is_in_stack && reader->frames.count)
        vec_last(&reader->threads).stack =
            stack_cache_get(&reader->stacks, reader->frames.items, reader->frames.count);
    reader->is_in_stack = false;
    reader->frames.count = 0;
}

struct error *dump_add_thread(struct dump_reader *reader) {
    dump_end_stack(reader);
    struct dumped_thread thread = {.count = 1,
                                   .tid = VALUE_NIL,
                                   .cpu_used = VALUE_NIL,
                                   .waited = VALUE_NIL,
                                   .first_label = reader->labels.count};
    TRY_ALLOC(vec_push(&reader->threads, thread));
    reader->is_in_stack = true;
    return NULL;
}

static bool is_own_column(const char *name) {
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (!strcmp(fields[i].name, name))
            return true;
    return !strcmp(name, "threads");
}

struct error *dump_add_label(struct dump_reader *reader, struct text name, struct text value) {
    struct profile *profile = reader->profile;
    struct column_spec spec =
        FIELD(profile_chars(profile, profile_string(profile, name)), UNIT_TEXT);
    if (!name.size || is_reserved_field(name) || is_own_column(spec.name))
        spec.name = profile_chars(profile, profile_format(profile, "label_%s", spec.name));
    int column = 0;
    for (size_t i = 0; i < KIND_COUNT; i++) {
        struct event_writer *writer = &reader->writers[i];
        struct kind *kind = writer->kind;
        column = kind_find_column(kind, spec.name);
        if (column >= 0)
            continue;
        event_writer_end(writer); /* a writer's rows have a fixed width */
        column = profile_column(profile, kind, spec);
        *writer = event_writer_begin(profile, kind);
        TRY(profile_check(profile));
    }
    TRY_ALLOC(vec_push(&reader->labels,
                       (struct thread_label){(size_t)column, profile_string(profile, value)}));
    vec_last(&reader->threads).label_count++;
    return NULL;
}

static void write_thread(struct dump_reader *reader, const struct dumped_thread *thread,
                         int64_t owner, int64_t deadlock) {
    const int64_t values[1 + COUNT_OF(fields)] = {
        thread->count,    reader->sections, thread->tid,   thread->name,
        thread->status,   thread->lock,     owner,         deadlock,
        thread->cpu_used, thread->creator,  thread->waited};
    for (size_t i = 0; i < KIND_COUNT; i++) {
        int64_t *row = event_writer_row(&reader->writers[i], thread->stack);
        if (!row)
            return;
        memset(row, 0, reader->writers[i].width * sizeof *row);
        memcpy(row, values, sizeof values);
        for (size_t j = 0; j < thread->label_count; j++) {
            struct thread_label label = reader->labels.items[thread->first_label + j];
            row[label.column] = label.value;
        }
    }
}

static struct error *write_section(struct dump_reader *reader) {
    const struct dumped_thread *threads = reader->threads.items;
    size_t count = reader->threads.count;
    AUTO_FREE struct waiter *waiters = mem_zeroed(count, sizeof *waiters);
    TRY_ALLOC(waiters);
    for (size_t i = 0; i < count; i++) {
        uint64_t owner = int_map_get(&reader->lock_owners, threads[i].lock_id);
        if (threads[i].wants_lock && owner && owner <= count && owner - 1 != i)
            waiters[i].blocker = &waiters[owner - 1];
    }
    if (find_deadlocks(waiters, count))
        reader->deadlocked_sections++;
    for (size_t i = 0; i < count; i++) {
        const struct waiter *blocker = waiters[i].blocker;
        write_thread(reader, &threads[i], blocker ? threads[blocker - waiters].tid : VALUE_NIL,
                     waiters[i].deadlock);
    }
    reader->sections++;
    return NULL;
}

struct error *dump_start_next(struct dump_reader *reader, enum dump_style style) {
    if (reader->style == STYLE_JSTACK || reader->style == STYLE_JAVA_LIST)
        TRY(java_end_dump(reader));
    else if (reader->style != STYLE_NONE)
        go_end_dump(reader);
    dump_end_stack(reader);
    if (reader->threads.count)
        TRY(write_section(reader));
    reader->threads.count = reader->labels.count = 0;
    int_map_free(&reader->lock_owners);
    reader->style = style;
    reader->first_line = reader->line;
    return NULL;
}
