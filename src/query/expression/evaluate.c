/* Runs a program on a batch. Whatever has no answer (nil in arithmetic, division by zero, overflow)
 * is nil, so evaluation cannot fail on one event. */
#include "expression.h"

#include <inttypes.h>

/* Sets each row of the step from `a` and `b`, its operands' values. */
#define EACH_ROW(result)                                                                           \
    for (size_t row = 0; row < count; row++) {                                                     \
        int64_t a = left[row], b = right[row];                                                     \
        (void)b;                                                                                   \
        values[row] = (result);                                                                    \
    }

/* The bit patterns of false and of nil for a step's type. */
struct falsity {
    int64_t nil, no;
};

static struct falsity falsity_of(const struct step *step) {
    return (struct falsity){nil_of(step->type),
                            step->type == VALUE_BOOLEAN ? 0 : nil_of(step->type)};
}

static bool is_true(struct falsity falsity, int64_t value) {
    return (value != falsity.nil) & (value != falsity.no);
}

static int64_t ceil_pow(int64_t value, int64_t base) {
    if (value <= 0 || base < 2)
        return value ? VALUE_NIL : 0;
    int64_t power = 1;
    while (power < value)
        if (__builtin_mul_overflow(power, base, &power))
            return VALUE_NIL;
    return power;
}

static int64_t shift_left(int64_t value, int64_t bits) {
    if (bits <= -64 || bits >= 64)
        return 0;
    return (int64_t)(bits < 0 ? (uint64_t)value >> -bits : (uint64_t)value << bits);
}

static inline int64_t integer_result(enum operation operation, int64_t a, int64_t b) {
    int64_t result;
    switch (operation) {
    case OP_ADD:
        return __builtin_add_overflow(a, b, &result) ? VALUE_NIL : result;
    case OP_SUBTRACT:
        return __builtin_sub_overflow(a, b, &result) ? VALUE_NIL : result;
    case OP_MULTIPLY:
        return __builtin_mul_overflow(a, b, &result) ? VALUE_NIL : result;
    case OP_FLOOR_DIVIDE:
        return b ? a / b - (a % b && (a ^ b) < 0) : VALUE_NIL;
    case OP_MODULO:
        return b ? a % b + (a % b && (a ^ b) < 0 ? b : 0) : VALUE_NIL;
    case OP_CEIL_POW:
        return ceil_pow(a, b);
    case OP_BIT_AND:
        return a & b;
    case OP_BIT_OR:
        return a | b;
    case OP_BIT_XOR:
        return a ^ b;
    default:
        return shift_left(a, operation == OP_SHIFT_LEFT ? b : -b);
    }
}

static double real_ceil_pow(double value, double base) {
    if (!(value > 0 && base > 1))
        return value == 0 ? 0 : NAN;
    double power = pow(base, round(log(value) / log(base)));
    return power < value ? power * base : power;
}

static double real_result(enum operation operation, double a, double b) {
    switch (operation) {
    case OP_ADD:
        return a + b;
    case OP_SUBTRACT:
        return a - b;
    case OP_MULTIPLY:
        return a * b;
    case OP_DIVIDE:
        return a / b;
    case OP_FLOOR_DIVIDE:
        return floor(a / b);
    case OP_MODULO:
        return fmod(a, b) + (fmod(a, b) * b < 0 ? b : 0);
    case OP_CEIL_POW:
        return real_ceil_pow(a, b);
    default:
        return isnan(a) || isnan(b) ? NAN : pow(a, b);
    }
}

/* Equal reals get equal bits: there is one nil, and adding zero turns -0 into 0. */
static int64_t canonical(double real) {
    return isfinite(real) ? value_from_real(real + 0.0) : nil_of(VALUE_REAL);
}

static bool texts_are_ordered(const struct profile *profile, int64_t a, int64_t b, int at_most) {
    return strcmp(profile_chars(profile, (string_id)a), profile_chars(profile, (string_id)b)) <
           at_most;
}

VECTORIZED static void run_ordering(struct step *step, const struct profile *profile,
                                    size_t count) {
    const int64_t *left = step->left->values, *right = step->right->values;
    int64_t *restrict values = step->values;
    bool at_most = step->operation == OP_AT_MOST;
    if (step->left->type == VALUE_TEXT) {
        EACH_ROW(a != VALUE_NIL && b != VALUE_NIL && texts_are_ordered(profile, a, b, at_most))
    } else if (step->left->type == VALUE_REAL) {
        EACH_ROW(at_most ? value_to_real(a) <= value_to_real(b)
                         : value_to_real(a) < value_to_real(b))
    } else {
        bool is_unsigned = step->left->unit == UNIT_ADDRESS || step->right->unit == UNIT_ADDRESS;
        int64_t flip = is_unsigned ? INT64_MIN : 0;
        EACH_ROW((a != VALUE_NIL) & (b != VALUE_NIL) &
                 (((a ^ flip) < (b ^ flip)) | (at_most & (a == b))))
    }
}

static void add_as_text(struct buffer *out, const struct profile *profile, const struct step *step,
                        int64_t value) {
    if (step->type == VALUE_TEXT)
        buffer_add(out, profile_text(profile, (string_id)value));
    else if (step->type == VALUE_REAL)
        buffer_format(out, "%.14g", value_to_real(value));
    else
        buffer_format(out, step->unit == UNIT_ADDRESS ? "0x%" PRIx64 : "%" PRId64, value);
}

static void run_concat(struct step *step, struct profile *profile, size_t count) {
    AUTO(buffer_free) struct buffer joined = {0};
    const int64_t *left = step->left->values, *right = step->right->values;
    for (size_t row = 0; row < count; row++) {
        if (left[row] == nil_of(step->left->type) || right[row] == nil_of(step->right->type)) {
            step->values[row] = VALUE_NIL;
        } else if (row && left[row] == left[row - 1] && right[row] == right[row - 1]) {
            step->values[row] = step->values[row - 1];
        } else {
            joined.size = 0;
            add_as_text(&joined, profile, step->left, left[row]);
            add_as_text(&joined, profile, step->right, right[row]);
            step->values[row] = value_from_string(profile_string(profile, buffer_text(&joined)));
        }
    }
    if (joined.failed)
        profile_fail(profile, error_no_memory());
}

static void run_matches(struct step *step, struct profile *profile, size_t count) {
    for (size_t row = 0; row < count; row++) {
        int64_t text = step->left->values[row];
        uint64_t verdict = text == VALUE_NIL ? 1 : int_map_get(&step->verdicts, (uint64_t)text);
        if (!verdict) {
            bool matches = false;
            struct error *error =
                regex_test(step->regex, profile_text(profile, (string_id)text), &matches);
            verdict = 1 + matches;
            if (error || !int_map_put(&step->verdicts, (uint64_t)text, verdict))
                profile_fail(profile, error ? error : error_no_memory());
        }
        step->values[row] = (int64_t)verdict - 1;
    }
}

/* Dividing is slow, and neighbouring times mostly fall in one step of "time // 1s". */
static void run_division(struct step *step, size_t count) {
    const int64_t *left = step->left->values, divisor = step->right->values[0];
    int64_t quotient = 0, low = 0; /* the quotient holds from `low` up to the next multiple */
    for (size_t row = 0; row < count; row++) {
        if (left[row] < 0) {
            step->values[row] = left[row] == VALUE_NIL
                                    ? VALUE_NIL
                                    : integer_result(OP_FLOOR_DIVIDE, left[row], divisor);
            continue;
        }
        if ((uint64_t)(left[row] - low) >= (uint64_t)divisor) {
            quotient = left[row] / divisor;
            low = quotient * divisor;
        }
        step->values[row] = quotient;
    }
}

VECTORIZED static void run_operator(struct step *step, struct profile *profile, size_t count) {
    const int64_t *left = step->left->values, *right = step->right ? step->right->values : left;
    int64_t *restrict values = step->values;
    enum operation operation = step->operation;
    struct falsity falsity = falsity_of(step->left);
    int64_t nil = nil_of(step->type);
    if (operation == OP_TO_REAL) {
        EACH_ROW(a == VALUE_NIL ? nil : value_from_real((double)a))
    } else if (operation == OP_TRUTH || operation == OP_NOT) {
        EACH_ROW(is_true(falsity, a) == (operation == OP_TRUTH))
    } else if (operation == OP_LENGTH) {
        EACH_ROW(a == VALUE_NIL ? nil : (int64_t)profile_text(profile, (string_id)a).size)
    } else if (operation == OP_AND) {
        bool keeps_false = step->type == VALUE_BOOLEAN;
        EACH_ROW(is_true(falsity, a) ? b : keeps_false && a != falsity.nil ? 0 : nil)
    } else if (operation == OP_OR) {
        EACH_ROW(is_true(falsity, a) ? a : b)
    } else if (operation == OP_EQUAL || operation == OP_UNEQUAL) {
        EACH_ROW((a == b) == (operation == OP_EQUAL))
    } else if (operation == OP_LESS || operation == OP_AT_MOST) {
        run_ordering(step, profile, count);
    } else if (operation == OP_MATCHES) {
        run_matches(step, profile, count);
    } else if (operation == OP_CONCAT) {
        run_concat(step, profile, count);
    } else if (operation == OP_FLOOR_DIVIDE && step->type == VALUE_INTEGER &&
               step->right->is_uniform && right[0] > 0) {
        run_division(step, count);
    } else if (step->type == VALUE_REAL) {
        EACH_ROW(canonical(real_result(operation, value_to_real(a), value_to_real(b))))
    } else {
        EACH_ROW(a == VALUE_NIL || b == VALUE_NIL ? nil : integer_result(operation, a, b))
    }
}

VECTORIZED static void repeat_first(int64_t *values, size_t count) {
    int64_t first = values[0];
    for (size_t row = 1; row < count; row++)
        values[row] = first;
}

static bool is_uniform(const struct step *step, const struct scan *scan) {
    if (step->left)
        return step->left->is_uniform && (!step->right || step->right->is_uniform);
    if (step->operation == OP_FIELD)
        return scan_is_uniform(scan, &step->field);
    return step->operation == OP_CONSTANT || step->operation == OP_NIL;
}

/* A uniform operator computes only its first row. The others are filled in if something reads them.
 */
static void fill_rows(struct step *step, size_t count) {
    if (step && step->left && step->is_uniform)
        repeat_first(step->values, count);
}

/* Whether the step is an `and` that a uniform operand makes false in every row. */
static bool is_always_false(const struct step *step) {
    return step->operation == OP_AND && step->left->is_uniform &&
           !is_true(falsity_of(step->left), step->left->values[0]);
}

static void run_step(struct step *step, const struct scan *scan) {
    const stack_id *stacks = scan->batch->stacks;
    size_t count = scan->batch->count;
    step->is_uniform = is_always_false(step) || is_uniform(step, scan);
    if (step->left && step->is_uniform) {
        run_operator(step, scan->view->profile, 1);
    } else if (step->left) {
        fill_rows(step->left, count);
        fill_rows(step->right, count);
        run_operator(step, scan->view->profile, count);
    } else if (step->operation == OP_FIELD) {
        scan_values(scan, &step->field, step->values);
    } else if (step->operation == OP_STACK_TEST) {
        for (size_t row = 0; row < count; row++)
            step->values[row] = step->source->answers[stacks[row]];
    } else if (step->operation == OP_LEAF_NAME) {
        for (size_t row = 0; row < count; row++)
            step->values[row] = value_from_string(step->source->names[stacks[row]]);
    }
}

/* The position of the step after `index` that needs running. The steps of an operand directly
 * precede those of the next, so the right side of an `and` that is false anyway is skipped. */
static size_t next_step(const struct program *program, size_t index) {
    const struct step *done = program->steps.items[index];
    size_t next = index + 1;
    if (done->conjunction && is_always_false(done->conjunction))
        while (program->steps.items[next] != done->conjunction)
            next++;
    return next;
}

static struct step *run_steps(struct program *program, const struct scan *scan) {
    for (size_t i = 0; i < program->steps.count; i = next_step(program, i))
        run_step(program->steps.items[i], scan);
    return vec_last(&program->steps);
}

const int64_t *program_run(struct program *program, const struct scan *scan) {
    struct step *result = run_steps(program, scan);
    fill_rows(result, scan->batch->count);
    return result->values;
}

VECTORIZED void program_filter(struct program *program, const struct scan *scan,
                               uint8_t *restrict keep) {
    const struct step *result = run_steps(program, scan);
    const int64_t *values = result->values;
    struct falsity falsity = falsity_of(result);
    if (result->is_uniform) {
        if (!is_true(falsity, values[0]))
            memset(keep, 0, scan->batch->count);
        return;
    }
    for (size_t row = 0, count = scan->batch->count; row < count; row++)
        keep[row] &= is_true(falsity, values[row]);
}
