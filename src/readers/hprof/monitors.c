/* MONITOR DUMP: what each thread was doing, which monitor it waited for, and who held that. */
#include "profsh/deadlocks.h"
#include "tables.h"

#include <inttypes.h>

enum { VALUE_COUNT, VALUE_STATUS, VALUE_LOCK, VALUE_OWNER, VALUE_DEADLOCK };

struct monitor_dump {
    struct tables *tables;
    struct table_rows *table;
    struct int_map row_numbers; /* 1 + the index, by thread */
    string_id monitor;
    int64_t owner;
};

static void monitor_dump_free(struct monitor_dump *dump) {
    int_map_free(&dump->row_numbers);
}

static uint32_t number_after(struct text line, const char *key) {
    uint64_t number = 0;
    text_to_u64(text_trim(hprof_attribute(line, key)), 10, &number);
    return (uint32_t)number;
}

static string_id status_name(struct profile *profile, struct text code) {
    static const char *const names[][2] = {
        {"R", "runnable"}, {"MW", "blocked"},     {"CW", "waiting"}, {"SL", "sleeping"},
        {"ZO", "ended"},   {"NS", "not started"}, {"UN", "unknown"}};
    while (code.size && memchr(code.data, '|', code.size)) /* after flags such as "intr|" */
        text_split(&code, '|');
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_equal(code, text_of(names[i][0])))
            return profile_string(profile, text_of(names[i][1]));
    return profile_string(profile, code);
}

static struct error *add_thread(struct monitor_dump *dump, struct text line, uint32_t section) {
    string_id status = status_name(dump->tables->file.profile, hprof_attribute(line, "status: "));
    struct row row = {number_after(line, "trace "),
                      section,
                      number_after(line, "THREAD "),
                      {1, status, 0, VALUE_NIL, VALUE_NIL}};
    TRY_ALLOC(vec_push(&dump->table->rows, row) &&
              int_map_put(&dump->row_numbers, row.thread, dump->table->rows.count));
    return NULL;
}

static struct row *row_of(const struct monitor_dump *dump, int64_t thread) {
    uint64_t number = int_map_get(&dump->row_numbers, (uint64_t)thread);
    return number ? &dump->table->rows.items[number - 1] : NULL;
}

static void add_waiters(struct monitor_dump *dump, struct text list, int64_t owner) {
    while (list.size) {
        struct row *row = row_of(dump, number_after(text_split(&list, ','), "thread "));
        if (row) {
            row->values[VALUE_LOCK] = dump->monitor;
            row->values[VALUE_OWNER] = owner;
        }
    }
}

static void begin_monitor(struct monitor_dump *dump, struct text name) {
    if (text_ends(name, TEXT(" unowned")))
        name.size -= strlen(" unowned");
    dump->monitor = monitor_name(dump->tables->file.profile, name);
    dump->owner = VALUE_NIL;
}

static struct error *add_line(struct monitor_dump *dump, struct text line, uint32_t section) {
    if (text_starts(line, TEXT("THREAD ")))
        return add_thread(dump, line, section);
    if (text_starts(line, TEXT("RAW ")))
        line = text_after(line, strlen("RAW "));
    if (text_starts(line, TEXT("MONITOR ")))
        begin_monitor(dump, text_after(line, strlen("MONITOR ")));
    else if (text_starts(line, TEXT("owner: thread ")))
        dump->owner = number_after(line, "thread ");
    else if (text_starts(line, TEXT("waiting to enter:")))
        add_waiters(dump, line, dump->owner);
    else if (text_starts(line, TEXT("waiting to be notified:")))
        add_waiters(dump, line, VALUE_NIL);
    return NULL;
}

static struct error *mark_deadlocks(struct monitor_dump *dump, size_t first, uint32_t section) {
    struct row *rows = dump->table->rows.items;
    size_t count = dump->table->rows.count - first;
    AUTO_FREE struct waiter *waiters = mem_zeroed(count, sizeof *waiters);
    TRY_ALLOC(waiters);
    for (size_t i = 0; i < count; i++) {
        const struct row *owner = row_of(dump, rows[first + i].values[VALUE_OWNER]);
        if (owner)
            waiters[i].blocker = &waiters[(size_t)(owner - rows) - first];
    }
    size_t cycles = find_deadlocks(waiters, count);
    for (size_t i = 0; i < count; i++)
        rows[first + i].values[VALUE_DEADLOCK] = waiters[i].deadlock;
    if (cycles)
        profile_note(dump->tables->file.profile,
                     "section %" PRIu32 " has deadlocked threads; `profsh locks` shows them",
                     section);
    return NULL;
}

struct error *read_monitor_dump(struct tables *tables, const struct hprof_part *part) {
    AUTO(monitor_dump_free)
    struct monitor_dump dump = {
        .tables = tables, .table = &tables->of[part->type], .owner = VALUE_NIL};
    AUTO(window_free)
    struct window window = window_over(tables->file.input, part->start, part->end);
    size_t first = dump.table->rows.count;
    for (struct text line; window_line(&window, &line);)
        TRY(add_line(&dump, text_trim(line), part->section));
    TRY(mark_deadlocks(&dump, first, part->section));
    return window_end(&window);
}
