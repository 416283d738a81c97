/* The Firefox Profiler's JSON. A raw profile is what Gecko writes: a tree of processes, whose
 * tables are lists of rows. A processed one is what samply and the viewer write: one list of
 * threads, whose tables are lists of columns. Both are read into the same tables.
 *
 * Keys come in any order, so a first pass notes where each thread is and reads what threads share.
 * Workers then read the threads. */
#ifndef PROFSH_READERS_FIREFOX_H
#define PROFSH_READERS_FIREFOX_H

#include "profsh/json.h"
#include "profsh/readers.h"

/* ---- tables.c ---- */

/* The columns that are read, of any table. Times are in ns. */
enum table_column {
    CELL_STACK,
    CELL_TIME,
    CELL_TIME_DELTA,
    CELL_WEIGHT,    /* in millionths */
    CELL_CPU_DELTA, /* in thousandths */
    CELL_PREFIX,
    CELL_PREFIX_OFFSET,
    CELL_FRAME,
    CELL_LOCATION,
    CELL_FUNC,
    CELL_ADDRESS,
    CELL_LINE,
    CELL_CATEGORY,
    CELL_INLINE_DEPTH,
    CELL_LIB,
    CELL_FLAGS,
    CELL_NAME,
    CELL_RESOURCE,
    CELL_FILE_NAME,
    CELL_SOURCE,
    CELL_SOURCE_NAME,
    CELL_START_TIME,
    CELL_END_TIME,
    CELL_PHASE,
    TABLE_COLUMNS
};

enum weight_type { WEIGHT_SAMPLES, WEIGHT_MILLISECONDS, WEIGHT_BYTES };

struct gecko_table {
    int_list columns[TABLE_COLUMNS];
    size_t length; /* of the longest column */
    enum weight_type weight_type;
};

/* VALUE_NIL for null, and for a row or column that the table does not have. */
static inline int64_t cell(const struct gecko_table *table, enum table_column column, int64_t row) {
    const int_list *cells = &table->columns[column];
    return (uint64_t)row < cells->count ? cells->items[row] : VALUE_NIL;
}

struct string_list {
    VEC(struct text) texts;
    struct arena arena;
};

enum table_name {
    TABLE_SAMPLES,
    TABLE_JS_ALLOCATIONS,
    TABLE_NATIVE_ALLOCATIONS,
    TABLE_MARKERS,
    TABLE_STACKS,
    TABLE_FRAMES,
    TABLE_FUNCS,
    TABLE_RESOURCES,
    TABLE_SOURCES,
    TABLE_NAMES
};

/* What a thread holds, or what the threads of a profile share. */
struct gecko_tables {
    struct gecko_table of[TABLE_NAMES];
    struct string_list strings;
};

/* Reads the value of `key` if it is a table or the strings, and otherwise skips it. */
void gecko_tables_read(struct gecko_tables *tables, struct json *json, struct text key);
void gecko_tables_free(struct gecko_tables *tables);
/* Copies the next value's text into an arena. */
struct text keep_text(struct json *json, struct arena *arena);

/* ---- libraries.c ---- */

struct library {
    struct text name;
    struct image *image;
};

struct libraries {
    VEC(struct library) list;
    struct address_space space; /* only of a raw profile */
    struct arena arena;
};

MUST_USE struct error *libraries_read(struct libraries *libraries, const struct input *input,
                                      struct json_range range, struct symbolizer *symbolizer);
void libraries_free(struct libraries *libraries);

/* ---- firefox.c ---- */

/* A process of a raw profile, or the whole of a processed one. */
struct gecko_process {
    struct json_range range;
    unsigned depth;
    int64_t raw_version, processed_version; /* VALUE_NIL if it is not stated */
    int64_t start_time, interval;           /* ns */
    int64_t cpu_divisor;                    /* turns CELL_CPU_DELTA into ns; 0 if nothing does */
    struct string_list categories;
    struct libraries libraries;
    struct gecko_tables shared;
};

struct gecko_thread {
    struct json_range range;
    const struct gecko_process *process;
    struct libraries own_libraries; /* of an old processed profile */
    /* These are set when the thread is read. */
    int64_t earliest;
    struct tally untimed_markers;
    bool is_traced; /* its weights are times */
};

/* ---- stacks.c ---- */

/* Where the stacks of one thread, or the shared ones, are described. */
struct stack_source {
    const struct gecko_process *process;
    const struct gecko_tables *tables;
    const struct string_list *strings;
    const struct libraries *libraries;
    struct int_map *address_frames; /* remembers frames from one thread to the next */
};

struct converted_stack {
    stack_id stack;
    string_id category;
};

/* Converts every row of the table of stacks. The caller frees `stacks`. */
MUST_USE struct error *convert_stacks(const struct stack_source *source, struct profile *profile,
                                      struct converted_stack **stacks);
/* 0 if the process has no such category. */
string_id category_name(const struct gecko_process *process, struct profile *profile,
                        int64_t category);
MUST_USE struct error *find_text(const struct string_list *strings, int64_t index,
                                 struct text *text);

/* ---- locations.c ---- */

struct location {
    struct text name, module, file;
    int64_t line;
    bool is_script; /* it is the top level of `file`, and has no name */
};

/* Takes apart the text that names a frame in a raw profile. */
struct location parse_location(struct text text);
bool parse_address(struct text text, uint64_t *address);

/* ---- threads.c ---- */

/* Adds consecutive threads to a profile. Times count from `start_time`. */
MUST_USE struct error *read_gecko_threads(const struct input *input, struct gecko_thread *threads,
                                          size_t count, int64_t start_time,
                                          struct profile *profile);

#endif
