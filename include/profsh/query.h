/* Views of a profile, and the results that are computed from them.
 *
 * A view is immutable. A verb is an operation on a view, such as `thread` or `hide`: it returns a
 * new view that keeps its parent alive and borrows from it. A forest is a table of stacks in which
 * each stack is a frame plus the id of its parent stack.
 *  1. Verbs that choose events (thread, from, where ...) are only recorded. They run when a result
 *     is asked for, on the kind that is current then, so `metric` may come anywhere in a chain.
 *  2. Verbs on stacks run at once, in time proportional to the stacks, not the events. They
 *     produce a new forest, and a map from each recorded stack to its id in that forest.
 *  3. Events are summed into one weight for each recorded stack, once for each choice of events.
 *     Every table and tree is made from those weights.
 *  4. root, base, merge and single_calls change the events themselves, and so make a new profile.
 * Results are ordered by their numbers and then by name, never by id.
 */
#ifndef PROFSH_QUERY_H
#define PROFSH_QUERY_H

#include "profsh/profile.h"

#define METRIC_LIMIT 32
#define EXPRESSION_LIMIT 64 /* the keys of a group, and its aggregates */

/* ---- Views ---- */

struct view;

MUST_USE struct error *view_open(struct context *context, struct profile *profile,
                                 struct view **view);
struct view *view_retain(struct view *view);
void view_release(struct view **holder);
struct profile *view_profile(const struct view *view);
struct context *view_context(const struct view *view);
/* Roughly the bytes that releasing this view alone would free. */
size_t view_own_size(const struct view *view);

/* What a view sums: a kind, and the columns of its metrics, the main one first. */
struct measure {
    const struct kind *kind;
    size_t count;
    int columns[METRIC_LIMIT];
    const char *names[METRIC_LIMIT]; /* as asked for, perhaps by an alias */
    const char *quantity;            /* what the main metric sums, for a heading: "cpu-clock" */
};

/* Finds what the view sums. Fails if an input cannot supply it, unless the user left that input out
 * by choosing a kind. */
MUST_USE struct error *view_measure(const struct view *view, struct measure *measure);
/* The kind and metrics that the view's choices lead to, whether or not all inputs have them. */
MUST_USE struct error *view_leading_measure(const struct view *view, struct measure *measure);
/* Whether the measure leaves out a kind with events that the user did not exclude. */
bool view_passes_over(const struct view *view, const struct measure *measure,
                      const struct kind *kind);
/* How many inputs have events, but none of the measure's kind. */
size_t measure_inputs_left_out(const struct measure *measure, const struct profile *profile);
/* Sets *results[i] to a view of views[i], such that all sum the same thing. */
MUST_USE struct error *views_align(struct view *const *views, size_t count,
                                   struct view **const *results);
static inline const struct column_spec *measure_spec(const struct measure *measure, size_t index) {
    return &measure->kind->columns.items[measure->columns[index]];
}
/* Whether the kind's `calls`, summed by the view's stacks, counts calls of their innermost frames.
 */
bool view_counts_calls(const struct view *view, const struct kind *kind);
/* The name of the view's nth label, or NULL past the last. */
const char *view_label_name(const struct view *view, size_t index);

MUST_USE struct error *view_metric(struct view *view, const char *const *names, size_t count,
                                   struct view **result);
MUST_USE struct error *view_kind(struct view *view, const char *name, struct view **result);
MUST_USE struct error *view_at(struct view *view, int64_t time, struct view **result);
/* The first moment at which the view's live bytes are highest. */
MUST_USE struct error *view_find_peak(struct view *view, int64_t *time);

/* ---- Matchers ----
 * A frame set has one byte for each frame of the profile as it stands. */

/* Marks, in an empty set, the frames that occur in the view's stacks. */
void view_mark_frames(const struct view *view, uint8_t *frames);
/* Adds the view's frames that match "name", "/regex/", "module=..." and so on. */
MUST_USE struct error *match_pattern(struct view *view, struct text pattern, uint8_t *frames,
                                     bool *found);
/* Adds the frames of exactly this function, which may come from another profile. */
bool match_function(const struct view *view, struct text name, struct text signature,
                    struct text module, uint8_t *frames);

struct regex;
bool is_regex(struct text pattern);
/* `pattern` includes the enclosing slashes. */
MUST_USE struct error *regex_compile(struct text pattern, struct regex **regex);
MUST_USE struct error *regex_test(struct regex *regex, struct text subject, bool *matches);
/* Appends `subject` with every match replaced; $1 stands for a group. */
MUST_USE struct error *regex_replace(struct regex *regex, struct text subject,
                                     struct text replacement, struct buffer *out);
void regex_free(struct regex **regex);

/* ---- Choosing events ---- */

/* Keeps events whose field `id_field` or `name_field` is among `wanted`: digits mean an id, else
 * a name or /regex/. found[i] tells whether wanted[i] occurs in the profile. */
MUST_USE struct error *view_members(struct view *view, const char *id_field, const char *name_field,
                                    const struct text *wanted, size_t count, bool *found,
                                    struct view **result);

#define LAST_SECTION (-1)
MUST_USE struct error *view_sections(struct view *view, int64_t first, int64_t last,
                                     struct view **result);
/* Narrows to from <= time < to. */
MUST_USE struct error *view_window(struct view *view, int64_t from, int64_t to,
                                   struct view **result);

/* `source`, `pid` and `tid` are VALUE_NIL in all of a list's spans, or in none, to mean any. */
struct span {
    int64_t source, pid, tid, start, end;
};
static inline int compare_span_owners(const struct span *a, const struct span *b) {
    if (a->source != b->source)
        return COMPARE(a->source, b->source);
    return a->pid != b->pid ? COMPARE(a->pid, b->pid) : COMPARE(a->tid, b->tid);
}
MUST_USE struct error *view_during(struct view *view, const struct span *spans, size_t count,
                                   struct view **result);
/* Matchers within the expression that match nothing are added to `unmatched`, one per line. */
MUST_USE struct error *view_where(struct view *view, struct text expression,
                                  struct buffer *unmatched, struct view **result);

/* ---- Filtering and rewriting stacks ---- */

typedef struct error *frame_verb(struct view *view, const uint8_t *frames, struct view **result);
frame_verb view_include, view_exclude, view_focus, view_hide, view_only, view_prune;

MUST_USE struct error *view_sequence(struct view *view, const uint8_t *const *steps, size_t count,
                                     struct view **result);
MUST_USE struct error *view_depth(struct view *view, uint32_t depth, struct view **result);
MUST_USE struct error *view_invert(struct view *view, struct view **result);
MUST_USE struct error *view_fold_recursion(struct view *view, struct view **result);
MUST_USE struct error *view_inlines(struct view *view, bool expand, struct view **result);
/* Renames the function of frame f to names[f], unless that is 0. The frame keeps its location in
 * the code. */
MUST_USE struct error *view_rename(struct view *view, const string_id *names, bool keeps_module,
                                   struct view **result);
/* Adds a text field. Its value is answers[frame] for the innermost frame where that is not 0. */
MUST_USE struct error *view_label(struct view *view, const char *name, const string_id *answers,
                                  struct view **result);

/* ---- Views of new profiles ---- */

MUST_USE struct error *view_root(struct view *view, const char *field, struct view **result);
MUST_USE struct error *view_base(struct view *view, struct view *baseline, bool normalize,
                                 struct view **result);
MUST_USE struct error *view_merge(struct view *const *views, size_t count, struct view **result);
/* The events of `first`, each with the `duration` until the next of `second` that has the same
 * values of these fields, and with that event's fields. */
MUST_USE struct error *view_pair(struct view *first, struct view *second, const char *const *keys,
                                 size_t key_count, struct view **result);
/* One event for each call of these frames (of any, if NULL), with the call's whole cost. */
MUST_USE struct error *view_single_calls(struct view *view, const uint8_t *frames,
                                         struct view **result);

/* ---- Tables ---- */

/* Every value is 64 bits. Nil is VALUE_NIL in all types but VALUE_REAL, where it is NaN. */
enum value_type { VALUE_INTEGER, VALUE_REAL, VALUE_TEXT, VALUE_BOOLEAN, VALUE_STACK };

static inline double value_to_real(int64_t bits) {
    double real;
    memcpy(&real, &bits, sizeof real);
    return real;
}
static inline int64_t value_from_real(double real) {
    int64_t bits;
    memcpy(&bits, &real, sizeof bits);
    return bits;
}
static inline int64_t value_from_string(string_id string) {
    return string ? (int64_t)string : VALUE_NIL;
}

struct table_column {
    const char *name;
    enum value_type type;
    enum unit unit;
    bool is_detail; /* a key that only tells equal names apart */
    bool is_share;  /* its numbers are parts of `whole` */
    int64_t whole;
};

struct table {
    struct profile *profile; /* retained: it holds the text and the frames */
    struct measure measure;
    int64_t total;
    VEC(struct table_column) columns;
    int_list cells; /* row after row */
    size_t row_count;
    uint32_t *order;           /* of the rows; NULL if as stored */
    struct stack_table stacks; /* what VALUE_STACK cells refer to */
};

static inline int64_t table_cell(const struct table *table, size_t stored_row, size_t column) {
    return table->cells.items[stored_row * table->columns.count + column];
}
void table_free(struct table *table);

struct sort_key {
    size_t column;
    bool descending;
    bool by_size; /* ignores the sign, so that a difference shows its largest changes first */
};
/* Sorts stored row numbers, stably. Nil comes last in either direction. */
MUST_USE struct error *table_sort(const struct table *table, const struct sort_key *keys,
                                  size_t key_count, uint32_t *rows, size_t row_count);

/* ---- Results ----
 * Each fills a zeroed table, which the caller frees whether or not it succeeds. */

struct extent {
    uint64_t events;
    int64_t start, end;   /* VALUE_NIL without events or times */
    int64_t last_release; /* VALUE_NIL unless a metric of the view is live memory */
};
MUST_USE struct error *query_extent(struct view *view, struct extent *extent);
MUST_USE struct error *query_total(struct view *view, int64_t *total);

MUST_USE struct error *query_functions(struct view *view, struct table *table);
MUST_USE struct error *query_callers(struct view *view, const uint8_t *frames, struct table *table);
MUST_USE struct error *query_callees(struct view *view, const uint8_t *frames, struct table *table);
struct edge_options {
    bool recursion; /* split by whether each end is an inner frame of its function */
    bool roots;     /* also list outermost frames, with a nil caller */
};
MUST_USE struct error *query_edges(struct view *view, struct edge_options options,
                                   struct table *table);
MUST_USE struct error *query_stacks(struct view *view, struct table *table);

/* A column of a group: a key, or an aggregate such as "quantile(size, 0.99)". */
struct named_expression {
    const char *name;
    struct text expression;
};
struct grouping {
    const struct named_expression *keys, *aggregates;
    size_t key_count, aggregate_count;
};
MUST_USE struct error *query_group(struct view *view, struct grouping grouping,
                                   struct buffer *unmatched, struct table *table);
MUST_USE struct error *query_timeline(struct view *view, int64_t step, struct table *table);
#define EVERY_ROW 0
/* One row for each event, with these expressions as columns; "stack" is its stack. Unless `most` is
 * EVERY_ROW, there are only so many: those with the largest first values, in order. */
MUST_USE struct error *query_rows(struct view *view, const struct named_expression *columns,
                                  size_t count, size_t most, struct buffer *unmatched,
                                  struct table *table);

/* ---- Trees ----
 * A node stands for all stacks that have the same list of functions. Children are found only when
 * asked for, so a report pays for what it shows. Node 0 is the root; its self is the empty
 * stack's. */

struct tree_node {
    frame_id frame; /* has an address or a line only if all of the node's stacks agree on it */
    uint32_t parent, depth;
    uint32_t first_child, child_count; /* valid once expanded; largest total first */
    uint32_t member_count;             /* private, like first_member; 0 once expanded */
    size_t first_member;
    int64_t self, total;
};

struct tree {
    struct view *view;
    struct measure measure;
    VEC(struct tree_node) nodes;
    bool is_inverted;
    struct tree_state *state;
};

MUST_USE struct error *query_tree(struct view *view, struct tree *tree);
/* May move `nodes`. */
MUST_USE struct error *tree_expand(struct tree *tree, uint32_t node);
void tree_free(struct tree *tree);

/* ---- Single events ---- */

enum field_origin { FIELD_COLUMN, FIELD_INPUT, FIELD_LABEL, FIELD_DATE, FIELD_ZERO };

/* A field or metric of a view's kind. */
struct field {
    enum field_origin origin;
    enum unit unit;
    int column;
    const string_id *labels; /* by recorded stack */
};

struct event_cursor;

enum event_order {
    EVENTS_BY_TIME,
    EVENTS_AS_STORED,
    /* As stored, and read only with event_cursor_next_batch. A fleet's equal events may come as
     * one. */
    EVENTS_IN_BATCHES,
};

MUST_USE struct error *event_cursor_open(struct view *view, enum event_order order,
                                         struct event_cursor **cursor);
/* Looks up a field by name. If there is none, the error lists the available fields. */
MUST_USE struct error *event_cursor_field(const struct event_cursor *cursor, const char *name,
                                          struct field *field);
bool event_cursor_next(struct event_cursor *cursor);
/* These read the current event. */
int64_t event_cursor_value(const struct event_cursor *cursor, const struct field *field);
/* The index of the event's batch x BATCH_SIZE + its row. It lets an event be read again later. */
uint64_t event_cursor_position(const struct event_cursor *cursor);
int64_t event_cursor_value_at(const struct event_cursor *cursor, uint64_t position,
                              const struct field *field);
stack_id event_cursor_stack(const struct event_cursor *cursor);
/* Moves to the next batch and writes its events' stacks. `count` is at most BATCH_SIZE, and is 0 at
 * the end. */
MUST_USE struct error *event_cursor_next_batch(struct event_cursor *cursor, stack_id *stacks,
                                               size_t *count);
/* Writes a field of each of those events. `values` must have room for BATCH_SIZE. */
void event_cursor_batch_values(const struct event_cursor *cursor, const struct field *field,
                               int64_t *values);
const struct stack_table *event_cursor_stacks(const struct event_cursor *cursor);
void event_cursor_free(struct event_cursor **holder);

#endif
