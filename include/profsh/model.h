/* The one model that every format is read into.
 *
 * A profile holds strings, functions, frames, stacks and, for each kind of event, a table.
 *
 *  1. Ids index append-only arrays and live as long as the profile. Id 0 means "none": the empty
 *     string, no function, no frame, no module, the empty stack.
 *  2. Stacks form a forest: a stack is (parent stack, innermost frame), and parent < child. So one
 *     forward pass carries a fact down every stack, and one backward pass sums subtrees.
 *  3. Sharing is an economy, not a promise: two stack ids, or two frame ids, may mean the same.
 *     That lets workers fill private profiles which are then simply concatenated. Strings and
 *     functions are unique. No result may depend on the value of an id, which varies with --jobs.
 *  4. Events keep their order, in batches of packed columns.
 *  5. The absolute values of each metric sum to less than 2^63, so no query's sum overflows.
 *
 * Adding to a profile does not return errors. When memory or a limit runs out, the call gives id 0
 * and the profile remembers; profile_check reports it, and the loader calls that for readers.
 * A profile belongs to one thread at a time.
 */
#ifndef PROFSH_MODEL_H
#define PROFSH_MODEL_H

#include "profsh/base.h"

typedef uint32_t string_id, function_id, frame_id, module_id, stack_id;

#define ID_LIMIT 0x7fffffffU
#define NAME_LIMIT ((size_t)1 << 20)
#define COLUMN_LIMIT 1024

/* ---- Stacks ---- */

struct stack_node {
    stack_id parent;
    frame_id frame;
};

/* Most stacks are the only child of their parent and directly follow it in `nodes`. Only the
 * others are in `branches`, which keeps most lookups away from the hash table and in cache. */
struct stack_table {
    VEC(struct stack_node) nodes;
    struct id_index branches;
    bool failed;
};

MUST_USE bool stack_table_init(struct stack_table *table);
void stack_table_free(struct stack_table *table);
stack_id stack_find_branch(struct stack_table *table, stack_id parent, frame_id frame);

/* Adds a stack without looking for an equal one. */
static inline stack_id stack_append(struct stack_table *table, stack_id parent, frame_id frame) {
    if (LIKELY(table->nodes.count < ID_LIMIT &&
               vec_push(&table->nodes, (struct stack_node){parent, frame})))
        return (stack_id)table->nodes.count - 1;
    table->failed = true;
    return 0;
}

static inline bool stack_is(const struct stack_table *table, stack_id stack, stack_id parent,
                            frame_id frame) {
    return stack < table->nodes.count && table->nodes.items[stack].parent == parent &&
           table->nodes.items[stack].frame == frame;
}

/* The stack that is `parent` with `frame` called from it; 0, and `failed`, without memory. */
static inline stack_id stack_push(struct stack_table *table, stack_id parent, frame_id frame) {
    if (parent + 1 == table->nodes.count)
        return stack_append(table, parent, frame);
    if (stack_is(table, parent + 1, parent, frame))
        return parent + 1;
    return stack_find_branch(table, parent, frame);
}

/* Replaces the contents of `frames` with the stack's, outermost first. */
MUST_USE bool stack_frames(const struct stack_table *table, stack_id stack, id_list *frames);
/* The number of frames of each stack, for the caller to free. */
uint32_t *stack_depths(const struct stack_table *table);

/* Copies stacks on demand, to another table or within one. Each node is visited once, for as long
 * as the root stays the same. */
struct stack_copier {
    const struct stack_table *from;
    struct stack_table *to;
    frame_id (*copy_frame)(void *owner, frame_id frame); /* NULL keeps the frames */
    void *owner;
    struct copied_stack {
        stack_id copy, root;
    } * copies; /* the latest, by stack; made on first use, for the stacks that there are then */
    id_list pending;
};

/* The copy of `stack` on top of `root`. Like stack_push, it records a failure in the table. */
stack_id stack_copy(struct stack_copier *copier, stack_id stack, stack_id root);
void stack_copier_free(struct stack_copier *copier);

/* ---- Functions, frames and modules ---- */

/* Name, signature and module identify a function. A native C++ name includes its parameters. */
struct function {
    string_id name, signature;
    string_id module;     /* a base name */
    string_id class_name; /* or namespace; taken from the name if 0 */
    string_id file;
    bool unknown; /* stands for code that has no name */
};

struct frame {
    function_id function; /* 0 until symbols are looked up */
    module_id module;     /* if not 0, `address` is a link-time address in this module's file */
    uint64_t address;
    string_id file;
    uint32_t line : 31;
    uint32_t inlined : 1; /* into the frame before it */
};

enum module_state {
    MODULE_NAMED,       /* the trace itself names its functions */
    MODULE_RESOLVED,    /* a full symbol table was read */
    MODULE_STRIPPED,    /* only exported symbols, or none */
    MODULE_MISSING,     /* no file was found */
    MODULE_OTHER_BUILD, /* only files of another build were found */
};

/* Path and build id identify a module; the rest records the search for its symbols. */
struct module {
    string_id path, build_id; /* as recorded; the build id in lower-case hex */
    string_id name;           /* the base name; taken from the path if 0 */
    string_id file, debug_file;
    string_id searched; /* the paths that were tried, one on each line */
    enum module_state state;
};

/* ---- Events ---- */

/* A field that an event does not have. Metrics are never nil, and a nil string is id 0. */
#define VALUE_NIL INT64_MIN
#define BATCH_SIZE 4096

/* UNIT_NUMBER is a label such as a thread id: never scaled or grouped in thousands. */
enum unit { UNIT_NUMBER, UNIT_COUNT, UNIT_NS, UNIT_BYTES, UNIT_ADDRESS, UNIT_TEXT, UNIT_RATIO };
const char *unit_name(enum unit unit);

/* Queries give meaning to these fields: time, duration, freed, tid, thread, pid, process, section.
 * `input` is not stored: it is the path of the batch's source. */
struct column_spec {
    const char *name;
    enum unit unit;
    bool is_metric;
    const char *alias; /* a second name that it answers to, or NULL */
};
#define FIELD(name, unit)                                                                          \
    { name, unit, false, NULL }
#define METRIC(name, unit)                                                                         \
    { name, unit, true, NULL }

/* Row i is base + scale x data[i], with `width` unsigned bytes a row; width 0 is a constant. */
struct column {
    const void *data;
    int64_t base;
    uint32_t scale;
    uint8_t width;
    /* Only at width 4: `data` rises and has one more item, and data[i + 1] - data[i] takes the
     * place of data[i]. So durations can share the data of their times. */
    bool has_steps;
};

static inline uint64_t column_stored(const struct column *column, size_t index) {
    if (column->width == 1)
        return ((const uint8_t *)column->data)[index];
    if (column->width == 2)
        return ((const uint16_t *)column->data)[index];
    if (column->width == 4)
        return ((const uint32_t *)column->data)[index];
    return column->width == 8 ? ((const uint64_t *)column->data)[index] : 0;
}

static inline int64_t column_get(const struct column *column, size_t row) {
    uint64_t stored = column_stored(column, row);
    if (column->has_steps)
        stored = column_stored(column, row + 1) - stored;
    return (int64_t)((uint64_t)column->base + stored * column->scale);
}
void column_unpack(const struct column *column, size_t count, int64_t *values);
/* Packs values[0], values[stride] ..., each times `scale`, as narrowly as they allow. */
MUST_USE bool column_pack(struct arena *arena, const int64_t *values, size_t stride, size_t count,
                          uint32_t scale, struct column *column);

/* 1 to BATCH_SIZE events of one source. Its arrays live in the profile's arena. */
struct batch {
    uint32_t count, source;
    stack_id *stacks;
    struct column *columns;
    size_t column_count; /* columns that the kind gained later are absent: see batch_column */
};
typedef VEC(struct batch) batch_list;

enum stack_shape {
    STACKS_FULL,
    STACKS_CUT, /* outer frames are missing, so totals are lower bounds */
    /* No stacks were recorded. An event with two frames is an arc, which carries the callee's
     * inclusive cost from that caller and counts only in edges; any other carries self cost. */
    STACKS_ARCS,
};

/* One table of events. Kinds are never added together. */
struct kind {
    const char *name;
    VEC(struct column_spec) columns;
    batch_list batches;
    const char *default_metric; /* NULL: the first metric */
    enum stack_shape shape;
    bool snapshot;  /* sections are cumulative: only the last selected one of a source counts */
    bool intervals; /* events are the time between entries and exits; time filters clip them */
    /* `calls` is 1 on the interval that an entry begins. A batch holds one thread, and a thread's
     * batches are adjacent and in time order, with no gaps, so single calls can be recovered. */
    bool entries;
    bool counts_calls; /* `calls` counts entries of the innermost frame, also once order is lost */
    bool summed;       /* equal events of many sources were added up, so `source` means nothing */
};

/* The index of the column with this name or alias, or -1. */
int kind_find_column(const struct kind *kind, const char *name);
/* As kind_find_column, but only among the metrics. */
int kind_find_metric(const struct kind *kind, const char *name);
uint64_t kind_event_count(const struct kind *kind);
/* A column of the batch; one that it lacks reads as nil, or as 0 for a metric or a string. */
struct column batch_column(const struct kind *kind, const struct batch *batch, size_t index);

/* ---- The profile ---- */

/* One input. Readers see exactly one, as sources.items[0]. */
struct source {
    string_id path, format;
    uint32_t section_count; /* at least 1 */
    int64_t duration;       /* ns, as the producer states it; 0 leaves it to the events */
    /* The file, if it holds a heap dump: that is read only on demand. Released with the profile. */
    struct input *heap_dump;
    string_id mapping; /* the path of --mapping, which the dump's names have yet to go through */
};

/* Something that the producer says about the run. */
struct fact {
    uint32_t source;
    string_id name, value;
};

/* A warning says that data was lost; a note helps to read the numbers. */
enum message_level { MESSAGE_NOTE, MESSAGE_WARNING };
struct message {
    enum message_level level;
    string_id text;
};

struct profile {
    size_t references;
    struct arena arena;
    VEC(struct text) strings; /* valid UTF-8, NUL-terminated, never moved */
    VEC(struct function) functions;
    VEC(struct frame) frames;
    VEC(struct module) modules;
    struct id_index string_index, function_index, frame_index, module_index;
    struct stack_table stacks;
    VEC(struct kind *) kinds; /* the default comes first */
    VEC(struct source) sources;
    VEC(struct fact) facts;
    VEC(struct message) messages;
    size_t frames_with_lines; /* frames before this one have had their source line looked up */
    struct error *failure;
};

/* An empty profile with one reference and no source, or NULL. */
struct profile *profile_create(void);
struct profile *profile_retain(struct profile *profile);
void profile_release(struct profile **holder);
/* Remembers the first failure of an addition, and consumes `error`. */
void profile_fail(struct profile *profile, struct error *error);
/* Returns and forgets that failure. */
MUST_USE struct error *profile_check(struct profile *profile);
/* Ends building: checks invariant 5 and frees what only building needs. */
MUST_USE struct error *profile_seal(struct profile *profile);
/* Checks the structural invariants, for tests and fuzzers. */
MUST_USE struct error *profile_validate(const struct profile *profile);

/* Bytes that are not UTF-8 are repaired here, once. */
string_id profile_string(struct profile *profile, struct text text);
string_id profile_format(struct profile *profile, const char *format, ...) PRINTF_LIKE(2);
/* 0 if the profile has no such string. */
string_id profile_find_string(const struct profile *profile, struct text text);
static inline struct text profile_text(const struct profile *profile, string_id id) {
    return profile->strings.items[id];
}
static inline const char *profile_chars(const struct profile *profile, string_id id) {
    return profile->strings.items[id].data;
}

function_id profile_function(struct profile *profile, struct function function);
/* The function for all code without a name in a module (a base name, or 0). */
function_id profile_unknown_function(struct profile *profile, string_id module);
frame_id profile_frame(struct profile *profile, struct frame frame);
/* The frame of a function that has only a name. */
frame_id profile_named_frame(struct profile *profile, struct text name);
module_id profile_module(struct profile *profile, struct module module);
static inline const struct function *frame_function(const struct profile *profile, frame_id id) {
    return &profile->functions.items[profile->frames.items[id].function];
}

/* The kind of this name, created if need be; columns that it lacks are appended in order.
 * NULL on failure. Names are copied. */
struct kind *profile_kind(struct profile *profile, const char *name,
                          const struct column_spec *columns, size_t column_count);
/* The column's index, appended if new; -1 on failure. */
int profile_column(struct profile *profile, struct kind *kind, struct column_spec spec);

void profile_fact(struct profile *profile, const char *name, const char *format, ...)
    PRINTF_LIKE(3);
/* The loader puts the file's name first. Give the offset or line, and what to do. */
void profile_warn(struct profile *profile, const char *format, ...) PRINTF_LIKE(2);
void profile_note(struct profile *profile, const char *format, ...) PRINTF_LIKE(2);

/* ---- Names ---- */

/* The name without a C++ parameter list and what follows it. */
struct text name_without_parameters(struct text name);
/* The class or namespace that a name spells out, or nothing. */
struct text name_scope(struct text name);
/* The name without its scope and parameters. */
struct text name_method(struct text name, struct text scope);
/* "a.B[]" for a/B[], [La/B; and the like. */
string_id profile_java_class(struct profile *profile, struct text name);

/* ---- Adding events ---- */

/* Collects rows and packs them a batch at a time. A row has one value for each column that the
 * kind had when the writer began. */
struct event_writer {
    struct profile *profile;
    struct kind *kind;
    size_t width, count, capacity;
    stack_id *stacks;
    int64_t *rows;
    uint32_t source;
    uint32_t time_scale; /* multiplies every UNIT_NS value: a format in µs packs narrower */
    batch_list batches;  /* packed, and not yet given to the kind */
};

/* Accepts the NULL of a failed profile_kind, and then ignores rows. */
struct event_writer event_writer_begin(struct profile *profile, struct kind *kind);
bool event_writer_make_room(struct event_writer *writer);
/* Adds an event and gives its row for the caller to fill, whole; NULL after a failure. */
static inline int64_t *event_writer_row(struct event_writer *writer, stack_id stack) {
    if (UNLIKELY(writer->count == writer->capacity) && !event_writer_make_room(writer))
        return NULL;
    writer->stacks[writer->count] = stack;
    return writer->rows + writer->count++ * writer->width;
}
static inline void event_writer_add(struct event_writer *writer, stack_id stack,
                                    const int64_t *values) {
    int64_t *row = event_writer_row(writer, stack);
    if (row)
        memcpy(row, values, writer->width * sizeof *row);
}
/* Packs the waiting rows into `batches`. */
void event_writer_flush(struct event_writer *writer);
/* Appends the events to the kind and frees the writer. Safe to repeat, so it suits AUTO. */
void event_writer_end(struct event_writer *writer);

/* ---- Replaying entries and exits ----
 * Fills the kind "intervals": one event for the time from each record to its thread's next, with
 * the fields time, duration, tid and thread, a metric for each clock, and `calls`.
 *
 *  1. A clock that steps back is held at its highest value.
 *  2. An exit from an empty stack is of a frame that was entered at the thread's first record,
 *     beneath everything so far.
 *  3. An exit from a frame below the top pops through it; one that is on no stack is ignored.
 *  4. Frames that are still open end at their thread's last record. */

struct replay_clocks {
    const char *metric; /* the name of the clock that is also `time` */
    bool has_cpu;       /* a second clock, `cpu`, which is then the default metric */
    uint32_t scale;     /* ns in one unit of either */
};

struct moment {
    int64_t time, cpu;
};

/* What was wrong with a record, as a set of bits. */
enum { REPLAY_STEPPED_BACK = 1, REPLAY_MISMATCHED = 2 };

struct replay {
    struct profile *profile;
    struct kind *kind;
    struct replay_clocks clocks;
    VEC(struct replay_thread *) threads;
    struct int_map thread_numbers; /* 1 + the index, by tid */
    struct child_lists *children;
};

struct replay_record {
    struct moment when;
    frame_id frame;
    bool is_entry;
    uint8_t faults; /* set by replay_records */
};

struct replay replay_begin(struct profile *profile, struct replay_clocks clocks);
/* The thread with this id, made if need be; NULL after a failure. */
struct replay_thread *replay_thread(struct replay *replay, int64_t tid);
void replay_name_thread(struct replay_thread *thread, string_id name);
/* The thread's clocks as of its last record; zeros before the first. */
struct moment replay_now(const struct replay_thread *thread);
unsigned replay_enter(struct replay_thread *thread, struct moment when, frame_id frame);
/* Frame 0 stands for whichever is on top. */
unsigned replay_exit(struct replay_thread *thread, struct moment when, frame_id frame);
/* The same for many records, which is faster. Gives the union of their faults. */
unsigned replay_records(struct replay_thread *thread, struct replay_record *records, size_t count);
/* Gives the events to the kind, threads in order of id, and frees the replay. */
void replay_end(struct replay *replay);
/* Frees without touching the profile, for AUTO. */
void replay_free(struct replay *replay);
/* Restores that order after absorbing parts that replayed different threads. */
MUST_USE struct error *replay_order_threads(struct profile *profile);

/* ---- Merging ---- */

/* Translates the ids of one profile into another's, copying what is asked for. With only `to` and
 * `from` set, it takes the ids of strings to be the same in both. */
struct translation {
    struct profile *to;
    const struct profile *from;
    string_id *strings;
    function_id *functions;
    frame_id *frames;
};

MUST_USE struct error *translation_init(struct translation *translation, struct profile *to,
                                        const struct profile *from);
void translation_free(struct translation *translation);
string_id translate_string(struct translation *translation, string_id id);
frame_id translate_frame(struct translation *translation, frame_id id);
/* Finds or creates the kind that pools with `kind`; `columns` gets the index of each column. */
MUST_USE struct error *translate_kind(struct translation *translation, const struct kind *kind,
                                      struct kind **pooled, id_list *columns);
/* Copies sources, modules, facts and messages. Sources are numbered on from those of `to`. */
void translate_description(struct translation *translation);

enum absorb_mode {
    ABSORB_APPEND,     /* stacks are concatenated: fastest, for the few parts of one file */
    ABSORB_SHARE,      /* equal stacks are shared: smallest, for many inputs */
    ABSORB_SAME_NAMES, /* the part was filled while it had the profile's names */
};

/* Exchanges the strings, functions, frames, modules and stacks, and the arena. */
void profile_swap_names(struct profile *a, struct profile *b);

/* Moves everything from `*part` to the end of `profile`, and releases the part, also on failure.
 * The events of a part without sources belong to the last source of `profile`. */
MUST_USE struct error *profile_absorb(struct profile *profile, struct profile **part,
                                      enum absorb_mode mode);

/* Sums of the events that have one kind, stack and set of fields, in order of their first. */
struct event_sums {
    VEC(struct kind_sums) kinds;
};
/* Adds the events of a kind of `translation->from`; `stacks` has the new id of each stack. */
MUST_USE struct error *event_sums_add(struct event_sums *all, struct translation *translation,
                                      const struct kind *kind, const stack_id *stacks);
/* Gives the sums to their kinds, as events. */
MUST_USE struct error *event_sums_write(struct event_sums *all, struct profile *profile);
void event_sums_free(struct event_sums *all);
/* As profile_absorb with ABSORB_SHARE, but the events go to `sums` and the part's memory is freed.
 */
MUST_USE struct error *profile_absorb_summed(struct profile *profile, struct profile **part,
                                             struct event_sums *sums);

#endif
