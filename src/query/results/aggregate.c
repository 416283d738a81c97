#include "aggregate.h"

#define SMALLEST_CHUNK 2
#define LARGEST_CHUNK 254
#define RANKS_IN_A_CACHE_LINE 8

/* A quantile needs all of a group's values. They are kept in a list of chunks, which unlike an
 * array grows without copying, and can be joined to the list of another worker. */
struct chunk {
    struct chunk *earlier;
    uint32_t first, capacity; /* `first` is the room that was left in it */
    int64_t ranks[];
};

struct accumulator {
    int64_t count;
    union {
        __int128_t sum;
        double real_sum;
        int64_t extreme; /* a rank */
        struct {
            struct chunk *latest;
            size_t room; /* in that chunk, which is filled from its end */
        };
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

static bool reads_a_metric(const struct program *program, const struct kind *kind) {
    VEC_EACH (step, &program->steps)
        if ((*step)->operation == OP_FIELD && (*step)->field.origin == FIELD_COLUMN &&
            kind->columns.items[(*step)->field.column].is_metric)
            return true;
    return false;
}

/* Whether the result stays the same when events with equal fields are added up first. */
static bool survives_aggregation(const struct aggregate *aggregate, const struct kind *kind) {
    if (reads_a_metric(&aggregate->program, kind))
        return aggregate->operation == OP_SUM;
    return aggregate->operation == OP_MIN || aggregate->operation == OP_MAX;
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
    if (scan->kind->aggregated && !survives_aggregation(aggregate, scan->kind))
        return error_of_kind(ERROR_NOT_APPLICABLE,
                             "'%s' needs single events, but " AGGREGATED_EVENTS
                             ". It gives only sums of metrics, and the min and max of fields",
                             column->name);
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

bool aggregate_depends_on_order(const struct aggregate *aggregate) {
    return is_real(aggregate) &&
           (aggregate->operation == OP_SUM || aggregate->operation == OP_MEAN);
}

static bool add_chunk(struct arena *arena, struct accumulator *group) {
    size_t capacity = MIN(MAX((size_t)group->count / 2, SMALLEST_CHUNK), LARGEST_CHUNK);
    struct chunk *chunk = arena_alloc(arena, sizeof *chunk + capacity * sizeof *chunk->ranks);
    if (!chunk)
        return false;
    *chunk = (struct chunk){group->latest, 0, (uint32_t)capacity};
    group->latest = chunk;
    group->room = capacity;
    return true;
}

/* The rows of a batch, and the group that each goes to. */
struct additions {
    size_t count;
    const uint8_t *keep;
    const int64_t *values;
    int64_t nil;
    const uint32_t *groups;
};

static inline bool is_added(struct additions rows, size_t row) {
    return rows.keep[row] && rows.values[row] != rows.nil;
}

static struct error *add_ranks(struct aggregate *aggregate, struct additions rows) {
    const struct step *step = program_result(&aggregate->program);
    for (size_t row = 0; row < rows.count; row++) {
        if (!is_added(rows, row))
            continue;
        struct accumulator *group = &aggregate->groups.items[rows.groups[row]];
        TRY_ALLOC(group->room || add_chunk(&aggregate->chunks, group));
        int64_t *slot = &group->latest->ranks[--group->room];
        *slot = rank_of(step, rows.values[row]);
        /* With many groups, each one's next cache line would otherwise be a miss. */
        __builtin_prefetch(slot - MIN(group->room, RANKS_IN_A_CACHE_LINE), 1);
        group->count++;
    }
    return NULL;
}

static inline void add_extreme(struct accumulator *group, int64_t rank, bool is_min) {
    int64_t extreme = group->count ? group->extreme : rank;
    group->extreme = is_min ? MIN(extreme, rank) : MAX(extreme, rank);
}

static void add_extremes(struct aggregate *aggregate, struct additions rows) {
    const struct step *step = program_result(&aggregate->program);
    bool is_min = aggregate->operation == OP_MIN;
    for (size_t row = 0; row < rows.count; row++) {
        if (!is_added(rows, row))
            continue;
        struct accumulator *group = &aggregate->groups.items[rows.groups[row]];
        add_extreme(group, rank_of(step, rows.values[row]), is_min);
        group->count++;
    }
}

static void add_sums(struct aggregate *aggregate, struct additions rows) {
    bool adds_reals = is_real(aggregate);
    for (size_t row = 0; row < rows.count; row++) {
        if (!is_added(rows, row))
            continue;
        struct accumulator *group = &aggregate->groups.items[rows.groups[row]];
        if (adds_reals)
            group->real_sum += value_to_real(rows.values[row]);
        else
            group->sum += rows.values[row];
        group->count++;
    }
}

static struct error *make_groups(struct aggregate *aggregate, size_t count) {
    TRY_ALLOC(vec_reserve(&aggregate->groups, count));
    for (; aggregate->groups.count < count; aggregate->groups.count++)
        memset(&aggregate->groups.items[aggregate->groups.count], 0, sizeof(struct accumulator));
    return NULL;
}

struct error *aggregate_add(struct aggregate *aggregate, const struct scan *scan,
                            const uint32_t *groups, size_t group_count) {
    if (aggregate->collector != aggregate)
        return NULL;
    TRY(make_groups(aggregate, group_count));
    struct additions rows = {scan->batch->count, scan->keep, program_run(&aggregate->program, scan),
                             nil_of(program_result(&aggregate->program)->type), groups};
    if (aggregate->operation == OP_QUANTILE)
        return add_ranks(aggregate, rows);
    if (aggregate->operation == OP_MIN || aggregate->operation == OP_MAX)
        add_extremes(aggregate, rows);
    else
        add_sums(aggregate, rows);
    return NULL;
}

/* Puts the chunks of `group` behind those of `other`. */
static void join_chunks(struct accumulator *group, const struct accumulator *other) {
    struct chunk *earliest = other->latest;
    while (earliest->earlier)
        earliest = earliest->earlier;
    earliest->earlier = group->latest;
    if (group->latest)
        group->latest->first = (uint32_t)group->room;
    group->latest = other->latest;
    group->room = other->room;
}

struct error *aggregate_merge(struct aggregate *aggregate, struct aggregate *other,
                              const uint32_t *groups, size_t group_count) {
    if (aggregate->collector != aggregate)
        return NULL;
    TRY(make_groups(aggregate, group_count));
    arena_adopt(&aggregate->chunks, &other->chunks);
    for (size_t i = 0; i < other->groups.count; i++) {
        const struct accumulator *from = &other->groups.items[i];
        struct accumulator *to = &aggregate->groups.items[groups[i]];
        if (!from->count)
            continue;
        if (aggregate->operation == OP_QUANTILE)
            join_chunks(to, from);
        else if (aggregate->operation == OP_MIN || aggregate->operation == OP_MAX)
            add_extreme(to, from->extreme, aggregate->operation == OP_MIN);
        else
            to->sum += from->sum;
        to->count += from->count;
    }
    return NULL;
}

static struct error *gather_ranks(const struct accumulator *group, int_list *ranks) {
    TRY_ALLOC(vec_reserve(ranks, (size_t)group->count));
    ranks->count = 0;
    for (const struct chunk *chunk = group->latest; chunk; chunk = chunk->earlier) {
        size_t first = chunk == group->latest ? group->room : chunk->first;
        memcpy(ranks->items + ranks->count, chunk->ranks + first,
               (chunk->capacity - first) * sizeof *chunk->ranks);
        ranks->count += chunk->capacity - first;
    }
    return NULL;
}

/* Keeps the values from `low` to `high`. It has no branch, which would often be mispredicted. */
static void keep_between(int64_t *values, size_t count, int64_t low, int64_t high) {
    for (size_t i = 0, kept = 0; i < count; i++) {
        int64_t value = values[kept] = values[i];
        kept += (uint64_t)value - (uint64_t)low <= (uint64_t)high - (uint64_t)low;
    }
}

/* The value that would be at `wanted` after sorting: quickselect, with hashed pivots. It overwrites
 * the values. */
VECTORIZED static int64_t select_rank(int64_t *values, size_t count, size_t wanted) {
    for (;;) {
        int64_t pivot = values[hash_pair(count, wanted) % count];
        size_t below = 0, above = 0;
        for (size_t i = 0; i < count; i++) {
            below += values[i] < pivot;
            above += values[i] > pivot;
        }
        if (wanted < below) {
            keep_between(values, count, INT64_MIN, pivot - 1);
            count = below;
        } else if (wanted >= count - above) {
            keep_between(values, count, pivot + 1, INT64_MAX);
            wanted -= count - above;
            count = above;
        } else {
            return pivot;
        }
    }
}

/* Nearest rank. The allowance keeps 0.07 x 100, which is just over 7 in binary, at rank 7. */
static size_t quantile_position(double fraction, int64_t count) {
    double rank = ceil(fraction * (double)count * (1 - 1e-15));
    return rank < 1 ? 0 : (size_t)rank - 1;
}

struct error *aggregate_result(struct aggregate *aggregate, size_t index, int_list *scratch,
                               int64_t *cell) {
    struct accumulator *group = &aggregate->collector->groups.items[index];
    const struct step *step = program_result(&aggregate->program);
    enum operation operation = aggregate->operation;
    if (!group->count && operation != OP_SUM) {
        *cell = nil_of(operation == OP_MEAN ? VALUE_REAL : step->type);
    } else if (operation == OP_QUANTILE) {
        TRY(gather_ranks(group, scratch));
        size_t position = quantile_position(aggregate->fraction, group->count);
        *cell = rank_of(step, select_rank(scratch->items, scratch->count, position));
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
    arena_free(&aggregate->chunks);
    vec_free(&aggregate->groups);
    program_free(&aggregate->program);
}
