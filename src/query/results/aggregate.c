#include "aggregate.h"

struct accumulator {
    int64_t count;
    union {
        __int128_t sum;
        double real_sum;
        int64_t extreme; /* a rank */
        int_list ranks;
    };
};

static bool is_real(const struct aggregate *aggregate) {
    return program_result(&aggregate->program)->type == VALUE_REAL;
}

/* Maps a value to an integer with the same ordering. The mapping is its own inverse. */
static int64_t rank_of(const struct step *step, int64_t value) {
    if (step->type == VALUE_REAL)
        return value < 0 ? value ^ INT64_MAX : value;
    return step->unit == UNIT_ADDRESS ? value ^ INT64_MIN : value;
}

static struct error *read_fraction(const struct expression *constant, double *fraction) {
    *fraction =
        constant->type == VALUE_REAL ? value_to_real(constant->value) : (double)constant->value;
    if (constant->operation == OP_CONSTANT && constant->type <= VALUE_REAL && *fraction >= 0 &&
        *fraction <= 1)
        return NULL;
    return error_new("quantile() needs a fraction from 0 to 1, as in quantile(size, 0.99)");
}

struct error *aggregate_bind(struct aggregate *aggregate, const struct expression *expression,
                             const struct scan *scan, struct table_column *column) {
    aggregate->operation = expression->operation;
    aggregate->collector = aggregate;
    if (expression->operation < OP_SUM)
        return error_new("'%s' must be a sum, min, max, mean or quantile of something",
                         column->name);
    if (expression->right)
        TRY(read_fraction(expression->right, &aggregate->fraction));
    TRY(program_bind(&aggregate->program, expression->left, scan->view, scan->kind));
    const struct step *result = program_result(&aggregate->program);
    if (result->type == VALUE_TEXT)
        return error_new("%s() cannot take text", expression->name);
    column->type =
        expression->operation == OP_MEAN || is_real(aggregate) ? VALUE_REAL : VALUE_INTEGER;
    column->unit = result->unit;
    if (result->type == VALUE_BOOLEAN)
        column->unit = expression->operation == OP_MEAN ? UNIT_RATIO : UNIT_COUNT;
    return NULL;
}

/* The name of the field that the aggregate is a quantile of, or else NULL. */
static const char *quantile_field(const struct aggregate *aggregate) {
    const struct step *step = program_result(&aggregate->program);
    if (aggregate->operation != OP_QUANTILE || step->operation != OP_FIELD)
        return NULL;
    return step->source->name;
}

void aggregate_share(struct aggregate *aggregate, const struct aggregate *earlier) {
    const char *field = quantile_field(aggregate), *earlier_field = quantile_field(earlier);
    if (field && earlier_field && !strcmp(field, earlier_field))
        aggregate->collector = earlier->collector;
}

/* The values of a batch that count, and the accumulator that each goes to. */
struct additions {
    size_t count;
    int64_t values[BATCH_SIZE];
    struct accumulator *groups[BATCH_SIZE];
};

static struct error *add_ranks(const struct step *step, const struct additions *additions) {
    /* With many groups, the end of each list is a cache miss. */
    enum { LOOKAHEAD = 16 };
    for (size_t i = 0; i < additions->count; i++) {
        const int_list *later = &additions->groups[MIN(i + LOOKAHEAD, additions->count - 1)]->ranks;
        if (later->items)
            __builtin_prefetch(later->items + later->count, 1);
        TRY_ALLOC(vec_push(&additions->groups[i]->ranks, rank_of(step, additions->values[i])));
        additions->groups[i]->count++;
    }
    return NULL;
}

static void add_extremes(const struct step *step, const struct additions *additions, bool is_min) {
    for (size_t i = 0; i < additions->count; i++) {
        struct accumulator *group = additions->groups[i];
        int64_t rank = rank_of(step, additions->values[i]);
        int64_t extreme = group->count++ ? group->extreme : rank;
        group->extreme = is_min ? MIN(extreme, rank) : MAX(extreme, rank);
    }
}

static void add_sums(const struct step *step, const struct additions *additions) {
    for (size_t i = 0; i < additions->count; i++) {
        struct accumulator *group = additions->groups[i];
        if (step->type == VALUE_REAL)
            group->real_sum += value_to_real(additions->values[i]);
        else
            group->sum += additions->values[i];
        group->count++;
    }
}

struct error *aggregate_add(struct aggregate *aggregate, const struct scan *scan,
                            const uint32_t *groups, size_t group_count) {
    if (aggregate->collector != aggregate)
        return NULL;
    TRY_ALLOC(vec_reserve(&aggregate->groups, group_count));
    for (; aggregate->groups.count < group_count; aggregate->groups.count++)
        memset(&aggregate->groups.items[aggregate->groups.count], 0, sizeof(struct accumulator));
    const int64_t *values = program_run(&aggregate->program, scan);
    const struct step *step = program_result(&aggregate->program);
    int64_t nil = nil_of(step->type);
    struct additions additions;
    size_t count = 0;
    for (size_t row = 0, end = scan->batch->count; row < end; row++) {
        if (!scan->keep[row] || values[row] == nil)
            continue;
        additions.values[count] = values[row];
        additions.groups[count++] = &aggregate->groups.items[groups[row]];
    }
    additions.count = count;
    if (aggregate->operation == OP_QUANTILE)
        return add_ranks(step, &additions);
    if (aggregate->operation == OP_MIN || aggregate->operation == OP_MAX)
        add_extremes(step, &additions, aggregate->operation == OP_MIN);
    else
        add_sums(step, &additions);
    return NULL;
}

/* The value that would be at `wanted` after sorting: quickselect, with hashed pivots. */
static int64_t select_rank(int64_t *values, ptrdiff_t count, ptrdiff_t wanted) {
    for (ptrdiff_t low = 0, high = count - 1; low < high;) {
        uint64_t pick = hash_pair((uint64_t)low, (uint64_t)high) % (uint64_t)(high - low + 1);
        int64_t pivot = values[low + (ptrdiff_t)pick];
        ptrdiff_t i = low, j = high;
        while (i <= j) {
            while (values[i] < pivot)
                i++;
            while (values[j] > pivot)
                j--;
            if (i <= j) {
                int64_t moved = values[i];
                values[i++] = values[j];
                values[j--] = moved;
            }
        }
        low = wanted > j ? i : low;
        high = wanted < i ? j : high;
    }
    return values[wanted];
}

/* Nearest rank. The allowance keeps 0.07 x 100, which is just over 7 in binary, at rank 7. */
static ptrdiff_t quantile_position(double fraction, int64_t count) {
    double rank = ceil(fraction * (double)count * (1 - 1e-15));
    return rank < 1 ? 0 : (ptrdiff_t)rank - 1;
}

struct error *aggregate_result(struct aggregate *aggregate, size_t index, int64_t *cell) {
    struct accumulator *group = &aggregate->collector->groups.items[index];
    const struct step *step = program_result(&aggregate->program);
    enum operation operation = aggregate->operation;
    if (!group->count && operation != OP_SUM) {
        *cell = nil_of(operation == OP_MEAN ? VALUE_REAL : step->type);
    } else if (operation == OP_QUANTILE) {
        ptrdiff_t position = quantile_position(aggregate->fraction, group->count);
        *cell = rank_of(step, select_rank(group->ranks.items, group->count, position));
    } else if (operation == OP_MIN || operation == OP_MAX) {
        *cell = rank_of(step, group->extreme);
    } else if (operation == OP_MEAN || is_real(aggregate)) {
        double sum = is_real(aggregate) ? group->real_sum : (double)group->sum;
        *cell = value_from_real(operation == OP_MEAN ? sum / (double)group->count : sum);
    } else if (group->sum > INT64_MAX || group->sum <= INT64_MIN) {
        return error_new("a sum does not fit in 64 bits");
    } else {
        *cell = (int64_t)group->sum;
    }
    return NULL;
}

void aggregate_free(struct aggregate *aggregate) {
    if (aggregate->operation == OP_QUANTILE)
        VEC_EACH (group, &aggregate->groups)
            vec_free(&group->ranks);
    vec_free(&aggregate->groups);
    program_free(&aggregate->program);
}
