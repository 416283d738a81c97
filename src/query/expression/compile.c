/* Binds an expression to a kind: looks its fields up, and works out each step's type and unit. */
#include "expression.h"

static bool is_number(const struct step *step) {
    return step->type == VALUE_INTEGER || step->type == VALUE_REAL;
}

static bool has_dimension(enum unit unit) {
    return unit == UNIT_NS || unit == UNIT_BYTES;
}

static const char *describe(const struct step *step) {
    if (step->operation == OP_NIL)
        return "nil";
    if (!is_number(step))
        return step->type == VALUE_TEXT ? "text" : "true or false";
    if (has_dimension(step->unit))
        return step->unit == UNIT_NS ? "a time" : "a size";
    return step->type == VALUE_REAL ? "a fraction" : "a number";
}

static struct error *mismatch(const struct step *step) {
    if (!step->right)
        return error_new("'%s' cannot take %s", step->source->name, describe(step->left));
    return error_new("'%s' cannot take %s with %s", step->source->name, describe(step->left),
                     describe(step->right));
}

static void fill(struct step *step, int64_t value) {
    for (size_t row = 0; row < BATCH_SIZE; row++)
        step->values[row] = value;
}

static struct error *add_step(struct program *program, struct step **step) {
    TRY_ALLOC(vec_push(&program->steps, NULL));
    TRY_ALLOC(*step = vec_last(&program->steps) = mem_zeroed(1, sizeof **step));
    return NULL;
}

/* Puts a conversion before the last step, which is the one that needs it. */
static struct error *convert(struct program *program, enum value_type type, struct step **operand) {
    if ((*operand)->operation == OP_NIL) {
        (*operand)->type = type;
        fill(*operand, nil_of(type));
    }
    if ((*operand)->type == type)
        return NULL;
    struct step *user = vec_last(&program->steps), *step;
    TRY(add_step(program, &step));
    vec_last(&program->steps) = user;
    program->steps.items[program->steps.count - 2] = step;
    step->operation = type == VALUE_REAL ? OP_TO_REAL : OP_TRUTH;
    step->type = type;
    step->unit = type == VALUE_REAL ? (*operand)->unit : UNIT_NUMBER;
    step->left = *operand;
    *operand = step;
    return NULL;
}

static struct error *convert_both(struct program *program, enum value_type type,
                                  struct step *step) {
    TRY(convert(program, type, &step->left));
    return convert(program, type, &step->right);
}

/* Converts both operands to one type, and sets the step's unit to the unit that they share. */
static struct error *unify(struct program *program, struct step *step) {
    const struct step *left = step->left, *right = step->right;
    if (has_dimension(left->unit) && has_dimension(right->unit) && left->unit != right->unit)
        return mismatch(step);
    step->unit = MAX(left->unit, right->unit);
    if (left->operation == OP_NIL || right->operation == OP_NIL)
        step->type = left->operation == OP_NIL ? right->type : left->type;
    else if (left->type == right->type || (is_number(left) && is_number(right)))
        step->type = MAX(left->type, right->type);
    else
        return mismatch(step);
    return convert_both(program, step->type, step);
}

static enum unit product_unit(enum operation operation, enum unit left, enum unit right) {
    if (operation == OP_MULTIPLY)
        return has_dimension(left) && has_dimension(right) ? UNIT_NUMBER : MAX(left, right);
    return has_dimension(right) || operation == OP_POWER ? UNIT_NUMBER : left;
}

static struct error *type_arithmetic(struct program *program, struct step *step) {
    enum operation operation = step->operation;
    if (!is_number(step->left) || !is_number(step->right))
        return mismatch(step);
    if (operation == OP_ADD || operation == OP_SUBTRACT || operation == OP_MODULO)
        return unify(program, step);
    bool is_real = operation == OP_DIVIDE || operation == OP_POWER ||
                   step->left->type == VALUE_REAL || step->right->type == VALUE_REAL;
    if (is_real && operation >= OP_BIT_AND)
        return mismatch(step);
    step->unit = operation >= OP_BIT_AND
                     ? MAX(step->left->unit, step->right->unit)
                     : product_unit(operation, step->left->unit, step->right->unit);
    if (operation == OP_SUBTRACT && step->left->unit == UNIT_DATE && step->right->unit == UNIT_DATE)
        step->unit = UNIT_NS;
    step->type = is_real ? VALUE_REAL : VALUE_INTEGER;
    return convert_both(program, step->type, step);
}

static struct error *type_logic(struct program *program, struct step *step) {
    if (step->operation == OP_AND) {
        step->left->conjunction = step;
        step->type = step->right->type;
        step->unit = step->right->unit;
        return NULL;
    }
    if (step->left->type == VALUE_BOOLEAN || step->right->type == VALUE_BOOLEAN)
        TRY(convert_both(program, VALUE_BOOLEAN, step));
    return unify(program, step);
}

static struct error *type_leaf(struct step *step, const struct view *view,
                               const struct kind *kind) {
    const struct expression *source = step->source;
    if (step->operation == OP_FIELD) {
        TRY(view_find_field(view, kind, source->name, &step->field));
        step->unit = step->field.unit;
        if (step->unit == UNIT_RATIO)
            step->type = VALUE_REAL;
        if (step->unit == UNIT_BOOLEAN) {
            step->type = VALUE_BOOLEAN;
            step->unit = UNIT_NUMBER;
        }
    } else if (step->operation == OP_LEAF_NAME) {
        step->unit = UNIT_TEXT;
    } else if (step->operation == OP_STACK_TEST) {
        step->type = VALUE_BOOLEAN;
        if (kind->shape == STACKS_ARCS && strcmp(source->name, "leaf") != 0)
            return error_of_kind(ERROR_NOT_APPLICABLE,
                                 "%s() needs stacks, but this trace has only caller-callee arcs",
                                 source->name);
    } else {
        step->type = source->type;
        step->unit = source->unit;
        fill(step, step->operation == OP_NIL ? VALUE_NIL : source->value);
    }
    if (step->unit == UNIT_TEXT)
        step->type = VALUE_TEXT;
    return NULL;
}

static struct error *type_operator(struct program *program, struct step *step) {
    switch (step->operation) {
    case OP_NOT:
        step->type = VALUE_BOOLEAN;
        return NULL;
    case OP_LENGTH:
        return step->left->type == VALUE_TEXT ? NULL : mismatch(step);
    case OP_MATCHES:
        step->type = VALUE_BOOLEAN;
        if (step->left->type != VALUE_TEXT)
            return mismatch(step);
        return regex_compile(text_of(step->source->pattern), &step->regex);
    case OP_AND:
    case OP_OR:
        return type_logic(program, step);
    case OP_EQUAL:
    case OP_UNEQUAL:
    case OP_LESS:
    case OP_AT_MOST:
        TRY(unify(program, step));
        step->type = VALUE_BOOLEAN;
        step->unit = UNIT_NUMBER;
        return NULL;
    case OP_CONCAT:
        step->type = VALUE_TEXT;
        step->unit = UNIT_TEXT;
        return step->left->type == VALUE_BOOLEAN || step->right->type == VALUE_BOOLEAN
                   ? mismatch(step)
                   : NULL;
    default:
        return type_arithmetic(program, step);
    }
}

static struct error *bind_step(struct program *program, const struct expression *expression,
                               const struct view *view, const struct kind *kind,
                               struct step **result) {
    if (expression->operation >= OP_SUM)
        return error_new("%s() is only for a group's further columns, and must be outermost, as in "
                         "group('tid', {most = 'max(size * 2)'})",
                         expression->name);
    struct step *left = NULL, *right = NULL;
    if (expression->left)
        TRY(bind_step(program, expression->left, view, kind, &left));
    if (expression->right)
        TRY(bind_step(program, expression->right, view, kind, &right));
    TRY(add_step(program, result));
    struct step *step = *result;
    step->operation = expression->operation;
    step->source = expression;
    step->left = left;
    step->right = right;
    return left ? type_operator(program, step) : type_leaf(step, view, kind);
}

bool expression_makes_text(const struct expression *expression) {
    return expression &&
           (expression->operation == OP_CONCAT || expression->operation == OP_MATCHES ||
            expression_makes_text(expression->left) || expression_makes_text(expression->right));
}

struct error *program_bind(struct program *program, const struct expression *expression,
                           const struct view *view, const struct kind *kind) {
    struct step *result;
    return bind_step(program, expression, view, kind, &result);
}

void program_free(struct program *program) {
    VEC_EACH (step, &program->steps) {
        if (*step) {
            regex_free(&(*step)->regex);
            int_map_free(&(*step)->verdicts);
        }
        free(*step);
    }
    vec_free(&program->steps);
}
