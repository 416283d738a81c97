/* Expressions: Lua's syntax over an event's fields.
 *
 * Parsing produces a tree that is independent of any kind of event. Binding the tree to a kind
 * produces a program: typed steps in order of evaluation, each of which fills one column for a
 * whole batch. */
#ifndef PROFSH_QUERY_EXPRESSION_EXPRESSION_H
#define PROFSH_QUERY_EXPRESSION_EXPRESSION_H

#include "../view.h"

#include <math.h>

/* Bounds the recursion of the parser and the binder, and a program's memory. */
#define TERM_LIMIT 1000

enum operation {
    OP_CONSTANT,
    OP_NIL,
    OP_FIELD,
    OP_STACK_TEST,
    OP_LEAF_NAME,
    OP_TO_REAL,
    OP_TRUTH,
    OP_NOT,
    OP_LENGTH,
    OP_MATCHES,
    OP_AND,
    OP_OR,
    OP_EQUAL,
    OP_UNEQUAL,
    OP_LESS,
    OP_AT_MOST,
    OP_CONCAT,
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_FLOOR_DIVIDE,
    OP_MODULO,
    OP_POWER,
    OP_CEIL_POW,
    OP_BIT_AND,
    OP_BIT_OR,
    OP_BIT_XOR,
    OP_SHIFT_LEFT,
    OP_SHIFT_RIGHT,
    /* Aggregates. They are allowed only in a group, as the outermost operation. */
    OP_SUM,
    OP_MIN,
    OP_MAX,
    OP_MEAN,
    OP_QUANTILE,
};

struct expression {
    enum operation operation;
    const char *name; /* of a field, or the operator as written */
    const struct expression *left, *right;
    enum value_type type; /* these three describe a constant */
    enum unit unit;
    int64_t value;
    const char *pattern;    /* of matches(), with its slashes */
    const uint8_t *answers; /* of a stack test, by recorded stack */
    const string_id *names; /* of the innermost frames, likewise */
};

/* The tree lives in `arena`. has() and leaf() look at the stacks as `view` has them. */
MUST_USE struct error *expression_parse(struct view *view, struct arena *arena, struct text text,
                                        struct buffer *unmatched,
                                        const struct expression **expression);

/* Whether running it may change the profile, by a new string or a failure. Only one thread may. */
bool expression_makes_text(const struct expression *expression);

struct step {
    enum operation operation;
    enum value_type type;
    enum unit unit;
    const struct expression *source;
    struct step *left, *right;
    const struct step *conjunction; /* the `and` whose left operand this is, or NULL */
    struct field field;
    struct regex *regex;
    struct int_map verdicts; /* of that regex: 1 + whether it matches, by string */
    bool is_uniform;         /* within the current batch */
    int64_t values[BATCH_SIZE];
};

struct program {
    VEC(struct step *) steps; /* the last gives the result */
};

MUST_USE struct error *program_bind(struct program *program, const struct expression *expression,
                                    const struct view *view, const struct kind *kind);
/* Leaves the program empty and ready for another binding. */
void program_free(struct program *program);
static inline const struct step *program_result(const struct program *program) {
    return vec_last(&program->steps);
}
/* The value for every row of the scan's batch. If a string cannot be stored, the profile records
 * the failure. */
const int64_t *program_run(struct program *program, const struct scan *scan);
/* Clears keep[row] where the value is false or nil. */
void program_filter(struct program *program, const struct scan *scan, uint8_t *keep);

/* One bit pattern for every missing real, so that they group together. */
static inline int64_t nil_of(enum value_type type) {
    return type == VALUE_REAL ? value_from_real(NAN) : VALUE_NIL;
}

#endif
