/* What the files of the query layer share: the internals of a view, and the scan over its
 * events. */
#ifndef PROFSH_QUERY_VIEW_H
#define PROFSH_QUERY_VIEW_H

#include "profsh/query.h"

/* Entries of a stack map. */
#define STACK_DROPPED UINT32_MAX
/* A flag that is set when the recorded innermost frame was removed. An entry into that frame must
 * not count as a call of the new innermost frame. */
#define LEAF_CHANGED 0x80000000U

enum filter_type { FILTER_MEMBERS, FILTER_SECTIONS, FILTER_SPANS, FILTER_EXPRESSION };

struct filter {
    const struct filter *earlier;
    enum filter_type type;
    union {
        struct {
            const char *id_field, *name_field;
            const struct int_map *ids; /* a set, owned by the view */
            uint8_t *names;            /* by string id */
            size_t name_limit;
        } members;
        struct {
            int64_t first, last;
        } sections;
        struct {
            struct span *items; /* sorted, and disjoint within a thread */
            size_t count;
            bool by_source, by_pid, by_tid;
        } spans;
        const struct expression *expression;
    };
};

struct label {
    const struct label *earlier;
    const char *name;
    const string_id *values; /* by recorded stack */
};

struct cached_weights {
    const struct kind *kind;
    int column;
    bool arcs;
    int64_t *weights; /* by recorded stack */
};

/* A part is a range of a forest's stacks whose parents are all in the same range, or are the empty
 * stack, so that parts can be processed in parallel. A file has at least one part for each worker
 * that read it, and so have the forests rewritten from it. */
#define PART_LIMIT 8
struct forest_parts {
    size_t count;
    stack_id bounds[PART_LIMIT + 1]; /* part i is bounds[i] to bounds[i + 1], from stack 1 */
};

/* `invert` and `depth` create many new stacks, so they are postponed until a result needs those.
 * Until then `stacks` and `map` are as they were before the verb. A result must either handle the
 * pending verb itself, or call view_settle. */
struct pending {
    struct view *origin; /* the view that the verb gave; NULL if nothing waits */
    bool inversion;
    uint32_t depth; /* or 0 */
};

struct view {
    /* Inherited: pointers lead into this view or an ancestor. */
    struct context *context;
    struct profile *profile;
    const char *kind_name;
    string_id part;            /* if not 0: of that kind, only events with this EVENT_FIELD */
    bool may_leave_inputs_out; /* those that lack that kind */
    const char *const *metrics;
    size_t metric_count;
    int64_t from, to, at;
    const struct filter *filters;
    const struct label *labels;
    struct view *selector; /* the last view that changed which events count; it caches weights */
    struct view *forest;   /* the one that made `stacks`; it caches what is found about them */
    const struct stack_table *stacks;
    const stack_id *map;      /* recorded stack to one of `stacks`; NULL if they are the same */
    const char *needs_stacks; /* a verb in the chain that arcs cannot answer */
    struct pending pending;
    bool inverted, leaves_changed, inlines_expanded;

    struct {
        size_t references;
        struct view *parent;
        struct arena arena;
        struct stack_table stacks;
        stack_id *map;
        struct int_map member_ids;
        VEC(struct cached_weights) weights;
        uint32_t *keys; /* see view_find_keys */
        struct forest_parts parts;
        uint8_t *used_frames;
        size_t used_frame_count;
    } own;
};

/* Creates a child view that is the same as its parent. Build it under AUTO(view_release), then
 * view_give it. */
MUST_USE struct error *view_derive(struct view *parent, struct view **child);
static inline struct error *view_give(struct view **child, struct view **result) {
    *result = *child;
    *child = NULL;
    return NULL;
}
/* Returns a copy of the text that lives as long as the view, or NULL if memory runs out. */
const char *view_keep_text(struct view *view, struct text text);
/* Creates a child view with a pending verb. The caller must have called view_settle on `view`. */
MUST_USE struct error *view_postpone(struct view *view, const char *verb, struct view **result);
/* Carries out the pending verb, if any. This does not change the view's results. */
MUST_USE struct error *view_settle(struct view *view);
/* Marks each of the view's stacks that an event of any kind has; the caller frees it. */
uint8_t *view_live_stacks(const struct view *view);
/* Whether the view's stack has a frame of the set anywhere, or innermost; by recorded stack. */
MUST_USE struct error *view_test_stacks(const struct view *view, const uint8_t *frames,
                                        bool only_leaf, uint8_t *answers);
/* Like view_test_stacks, for a chain of frames that directly follow each other. Bit i of
 * steps[frame] says that the frame can be the ith of `count`. */
MUST_USE struct error *view_test_chain(const struct view *view, const uint64_t *steps, size_t count,
                                       uint8_t *answers);
MUST_USE struct error *view_find_field(const struct view *view, const struct kind *kind,
                                       const char *name, struct field *field);

/* Where a recorded stack is in the view, or STACK_DROPPED. */
static inline stack_id view_stack(const struct view *view, stack_id recorded) {
    stack_id mapped = view->map ? view->map[recorded] : recorded;
    return mapped == STACK_DROPPED ? mapped : mapped & ~LEAF_CHANGED;
}
static inline function_id stack_function(const struct view *view, stack_id stack) {
    return view->profile->frames.items[view->stacks->nodes.items[stack].frame].function;
}

const struct forest_parts *forest_parts(const struct view *view);

/* The stacks of one part, in depth-first order. */
struct forest_walk {
    const struct stack_node *nodes;
    const stack_id *order;
    size_t count;
};

static inline stack_id forest_walk_at(const struct forest_walk *walk, size_t position) {
    __builtin_prefetch(&walk->nodes[walk->order[MIN(position + 16, walk->count - 1)]]);
    return walk->order[position];
}

/* Calls `visit` for each part, on the worker threads. `ends` has a zero for each stack; it gets the
 * position at which the stack's descendants end, and `visit` may overwrite that. */
typedef struct error *part_visitor(void *shared, const struct forest_walk *walk);
MUST_USE struct error *forest_walk_parts(const struct view *view, uint32_t *ends,
                                         part_visitor *visit, void *shared);
/* Returns a compact array of each frame's function. The caller frees it. */
function_id *frame_functions(const struct profile *profile);
/* Fills forest->own.keys: for each stack, twice its innermost function, plus 1 if that function is
 * also further out. */
MUST_USE struct error *view_find_keys(const struct view *view);
/* Computes keys like those of view_find_keys, from any id that each stack has. */
MUST_USE struct error *forest_mark_inner(const struct view *view, uint32_t *ids, size_t id_count);
/* Like forest_mark_inner, but faster when most stacks have the id 0. */
MUST_USE struct error *forest_mark_few_inner(const struct view *view, uint32_t *ids,
                                             size_t id_count);
/* Likewise, but faster if an id can recur only among the stacks whose function is also further out.
 * view_find_keys must have run. */
MUST_USE struct error *forest_mark_inner_of_recursion(const struct view *view, uint32_t *ids,
                                                      size_t id_count);

/* For a view with a pending `depth`, two keys for each stack: of the function that comes into the
 * window there, and of the one that leaves it. A key is odd if another frame of the function is
 * within. */
struct window_keys {
    uint32_t *entering, *leaving;
};

MUST_USE struct error *window_keys_find(const struct view *view, struct window_keys *keys);
void window_keys_free(struct window_keys *keys);

/* A stack verb in progress: it fills `moved`, for each stack of the view it started from. */
struct rewrite {
    struct view *result;
    const struct stack_node *nodes;
    size_t count;
    stack_id *moved;
    struct stack_table *stacks; /* the new forest; left empty by a verb that only filters */
};

/* Begins a rewrite. `verb` names it in the error for a trace of arcs; pass NULL if it works on
 * arcs. */
MUST_USE struct error *rewrite_begin(struct view *view, const char *verb, struct rewrite *rewrite);
/* Installs the result's map, and the new forest unless `only_filters`. */
MUST_USE struct error *rewrite_end(struct rewrite *rewrite, bool only_filters,
                                   struct view **result);
void rewrite_free(struct rewrite *rewrite);
/* These build the stacks for a pending verb. */
MUST_USE struct error *rewrite_inverted(const struct view *view, struct rewrite *rewrite);
MUST_USE struct error *rewrite_to_depth(const struct view *view, struct rewrite *rewrite);

/* ---- Scanning events ---- */

enum scan_flags {
    SCAN_ANY_STACK = 1,     /* ignore the stack map */
    SCAN_ARCS = 2,          /* of a kind with arcs: those instead of the self costs */
    SCAN_BOTH = 4,          /* or both */
    SCAN_EVERY_BATCH = 8,   /* also stop at batches of which nothing is kept */
    SCAN_SUMS_SUFFICE = 16, /* the caller only adds metrics up, so a fleet's sums will do */
};

#define EVERY_SECTION (-1)

struct scan {
    struct view *view;
    const struct kind *kind;
    unsigned flags;
    struct {
        int time, duration, pid, tid, section, calls, freed, part;
        int alloc_bytes, alloc_count, live_bytes, live_count;
    } columns;     /* -1 where the kind has none */
    bool is_timed; /* by from, to or during */
    VEC(struct bound_filter) filters;
    int64_t *snapshot_sections; /* by source; EVERY_SECTION for one that has no snapshots */
    size_t next_batch, end_batch;
    struct error *error;

    /* The current batch. */
    const struct batch *batch;
    bool keeps_all;
    uint8_t keep[BATCH_SIZE];
    size_t clipped_count;
    uint16_t clipped[BATCH_SIZE]; /* rows of which only a part is in time */
    int64_t scratch[2][BATCH_SIZE];
};

MUST_USE struct error *scan_open(struct view *view, const struct kind *kind, unsigned flags,
                                 struct scan **scan);
/* Whether several workers may scan the view at once. A filter that makes strings forbids it. */
bool view_scans_in_parallel(const struct view *view);
/* How many workers should each open a scan like this one and take a share of it; at most
 * PART_LIMIT. */
size_t scan_worker_count(const struct scan *scan);
/* Narrows the scan to one of `count` consecutive ranges of batches. */
void scan_take_share(struct scan *scan, size_t share, size_t count);
/* Fails unless every input has the field. */
MUST_USE struct error *scan_require_field(const struct scan *scan, const char *name);
/* False at the end, and after an error: scan_finish tells which. */
bool scan_next(struct scan *scan);
MUST_USE struct error *scan_finish(struct scan *scan);
void scan_free(struct scan **holder);
/* A field for every row of the batch, kept or not. Metrics are clipped in time and as of `at`. */
void scan_values(const struct scan *scan, const struct field *field, int64_t *values);
/* Like scan_values, but as if each event were only the part of it that the time filters keep. */
void scan_part_values(const struct scan *scan, const struct field *field, int64_t *values);
/* Whether the field is known to have the same value in every row of the batch. */
bool scan_is_uniform(const struct scan *scan, const struct field *field);
/* A field for one row of any batch. */
int64_t scan_value(const struct scan *scan, const struct batch *batch, size_t row,
                   const struct field *field);
void scan_raw_column(const struct scan *scan, int column, int64_t *values);
static inline struct field column_field(const struct kind *kind, int column) {
    return (struct field){FIELD_COLUMN, kind->columns.items[column].unit, column, NULL};
}

/* ---- Parts of events that last ---- */

/* The share of `value` that falls in the first `part` of `whole`, rounded toward zero. Differences
 * of these add up exactly, however a whole is cut. */
static inline int64_t share_of(int64_t value, int64_t part, int64_t whole) {
    return (int64_t)((__int128_t)value * part / whole);
}

/* A stretch of an event, from `start` up to `end`. It is never empty. */
struct piece {
    int64_t event_start, event_length;
    int64_t start, end;
};

/* An event without a length is treated as lasting one nanosecond. */
static inline struct piece whole_event(int64_t time, int64_t duration) {
    int64_t length = MAX(MIN(duration, INT64_MAX - MAX(time, 0)), 1);
    return (struct piece){time, length, time, MIN(time, INT64_MAX - length) + length};
}

/* How much of an event's value arises in one piece of it. */
int64_t accrued_in(const struct piece *piece, enum accrual accrual, int64_t value);

static inline enum accrual scan_accrual(const struct scan *scan, int column) {
    const struct column_spec *spec = &scan->kind->columns.items[column];
    bool is_clock = scan->kind->intervals && spec->is_metric && column != scan->columns.calls;
    return is_clock || column == scan->columns.duration ? ACCRUES_EVENLY : spec->accrual;
}

/* Applies from, to and during to the current batch. */
void scan_keep_in_time(struct scan *scan);
/* Calls `visit` for each piece of an event that the time filters keep, in order of time. */
typedef struct error *piece_visitor(void *shared, const struct piece *piece);
MUST_USE struct error *scan_pieces(const struct scan *scan, const struct batch *batch, size_t row,
                                   piece_visitor *visit, void *shared);
/* Turns a column's value for a whole event into that for the part which the time filters keep. */
int64_t clip_value(const struct scan *scan, const struct batch *batch, size_t row, int column,
                   int64_t value);

/* For a loop over all the rows of the current batch in order: whether this one is clipped. `next`
 * keeps the place in the list of those, and starts at 0. */
static inline bool scan_is_clipped(const struct scan *scan, size_t row, size_t *next) {
    bool is_clipped = *next < scan->clipped_count && scan->clipped[*next] == row;
    *next += is_clipped;
    return is_clipped;
}

/* ---- Weights by stack ---- */

/* The view's stacks that carry weight, linked as a tree unless an inversion is pending. */
struct sums {
    struct measure measure;
    const int64_t *self[METRIC_LIMIT];
    stack_id *first_child, *next_sibling;
    VEC(int64_t *) owned;
};

/* The weights of each metric by recorded stack, and then of the calls if `has_calls`. */
struct weights {
    struct measure measure;
    bool has_calls;
    const int64_t *columns[METRIC_LIMIT + 1];
};

/* With SUMS_KEYS, view_find_keys also runs while the weights are summed. */
enum sums_flags { SUMS_CALLS = 1, SUMS_ARCS = 2, SUMS_MAIN_METRIC = 4, SUMS_KEYS = 8 };
MUST_USE struct error *weights_find(struct view *view, unsigned flags, struct weights *weights);
/* The sum of one of those columns, over the stacks that the view keeps. */
int64_t weights_total(const struct view *view, const int64_t *weights);
/* The flags are any but SUMS_CALLS. */
MUST_USE struct error *sums_init(struct view *view, unsigned flags, struct sums *sums);
void sums_free(struct sums *sums);

/* ---- Building tables ---- */

MUST_USE struct error *table_begin(struct table *table, const struct view *view);
MUST_USE struct error *table_add_column(struct table *table, struct table_column column);
/* Adds "self" or "total" for the main metric, and NAME_self or NAME_total for another. */
MUST_USE struct error *table_add_metric(struct table *table, size_t metric, const char *part,
                                        int64_t whole);
/* The columns that name a function come first, and are this many. */
#define FUNCTION_KEY_COUNT 6
MUST_USE struct error *table_add_function_columns(struct table *table);
/* Adds a row with the function's columns filled in. Returns the cell after them, or NULL. */
int64_t *table_add_function_row(struct table *table, const struct function *function);
/* Text columns for each name, up to a NULL. */
MUST_USE struct error *table_add_text_columns(struct table *table, const char *const *names,
                                              bool is_detail);
/* A new row to fill, or NULL. */
int64_t *table_add_row(struct table *table);
/* Orders by the keys, and where they tie by every other column in turn if `by_rest`. */
MUST_USE struct error *table_set_order(struct table *table, const struct sort_key *keys,
                                       size_t key_count, bool by_rest);
/* What two frames of one function have in common. */
frame_id common_frame(struct profile *profile, frame_id a, frame_id b);
int compare_functions(const struct profile *profile, function_id a, function_id b);

#endif
