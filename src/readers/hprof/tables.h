/* The tables of an HPROF profile. Their rows are gathered first, since they name stack traces by
 * number, and only the traces that are named get decoded. */
#ifndef PROFSH_READERS_HPROF_TABLES_H
#define PROFSH_READERS_HPROF_TABLES_H

#include "profsh/hprof.h"
#include "profsh/readers.h"

#define ROW_VALUES 5
#define NS_PER_MS 1000000

/* `values` are those of the kind's own columns, in the order that events.c lists them. */
struct row {
    uint32_t trace, section;
    uint32_t thread; /* 0: that of the trace */
    int64_t values[ROW_VALUES];
};

struct table_rows {
    VEC(struct row) rows;
    bool is_present;
    double stated, listed; /* totals of the headers and of the rows; `cutoff` makes them differ */
    struct int_map counts; /* the JVMPI agent's running counts, as last seen, plus one */
};

struct tables {
    struct hprof_file file;
    struct table_rows of[HPROF_TIMES + 1];
    struct tally damaged;
};

MUST_USE struct error *read_text_table(struct tables *tables, const struct hprof_part *part);
MUST_USE struct error *read_binary_table(struct tables *tables, const struct hprof_part *part);
MUST_USE struct error *read_monitor_dump(struct tables *tables, const struct hprof_part *part);
MUST_USE struct error *write_events(struct tables *tables);

void warn_of_damaged_rows(struct profile *profile, struct tally damaged);
/* The name of a monitor, from any of the agents' spellings. */
string_id monitor_name(struct profile *profile, struct text text);

/* The output of cpu=old, which shares nothing with the rest. */
bool is_old_profile(struct text head);
MUST_USE struct error *read_old_profile(struct reading *reading);

#endif
