/* Joins profiles. Packed events change owner without being copied; only their ids are rewritten. */
#include "profsh/merge.h"

struct absorption {
    struct translation translation;
    uint32_t first_source;
    stack_id offset;  /* of appended stacks */
    stack_id *shared; /* or else the new id of each stack */
};

static void absorption_free(struct absorption *absorption) {
    translation_free(&absorption->translation);
    free(absorption->shared);
}

static struct error *append_stacks(struct absorption *absorption) {
    struct stack_table *to = &absorption->translation.to->stacks;
    const struct stack_table *from = &absorption->translation.from->stacks;
    size_t offset = to->nodes.count - 1;
    TRY_ALLOC(offset + from->nodes.count <= ID_LIMIT);
    TRY_ALLOC(vec_reserve(&to->nodes, offset + from->nodes.count));
    absorption->offset = from->nodes.count > 1 ? (stack_id)offset : 0;
    for (size_t stack = 1; stack < from->nodes.count; stack++) {
        struct stack_node node = from->nodes.items[stack];
        frame_id known = absorption->translation.frames[node.frame];
        node.frame = known ? known : translate_frame(&absorption->translation, node.frame);
        node.parent += node.parent ? absorption->offset : 0;
        to->nodes.items[offset + stack] = node;
    }
    to->nodes.count = offset + from->nodes.count;
    return NULL;
}

static struct error *share_stacks(struct absorption *absorption) {
    struct stack_table *to = &absorption->translation.to->stacks;
    const struct stack_table *from = &absorption->translation.from->stacks;
    stack_id *shared = absorption->shared = mem_zeroed(from->nodes.count, sizeof *shared);
    TRY_ALLOC(shared);
    for (size_t stack = 1; stack < from->nodes.count; stack++) {
        struct stack_node node = from->nodes.items[stack];
        frame_id frame = translate_frame(&absorption->translation, node.frame);
        shared[stack] = stack_push(to, shared[node.parent], frame);
    }
    return NULL;
}

static void map_stacks(struct batch *batch, const stack_id *map) {
    for (size_t row = 0; row < batch->count; row++)
        batch->stacks[row] = map[batch->stacks[row]];
}

static void shift_stacks(stack_id *stacks, size_t count, stack_id offset) {
    for (size_t row = 0; row < count; row++)
        stacks[row] += stacks[row] ? offset : 0;
}

static bool translate_text_column(struct translation *translation, struct column *column,
                                  size_t count) {
    int64_t values[BATCH_SIZE];
    if (!column->width)
        count = 1;
    column_unpack(column, count, values);
    for (size_t row = 0; row < count; row++)
        values[row] = translate_string(translation, (string_id)values[row]);
    return column_pack(&translation->to->arena, values, 1, count, 1, column);
}

static struct error *move_batch(struct absorption *absorption, struct batch batch,
                                struct kind *pooled, const id_list *positions) {
    struct translation *translation = &absorption->translation;
    struct column *columns =
        arena_alloc(&translation->to->arena, pooled->columns.count * sizeof *columns);
    TRY_ALLOC(columns);
    for (size_t i = 0; i < pooled->columns.count; i++)
        columns[i] = batch_column(pooled, &(struct batch){0}, i);
    for (size_t i = 0; i < batch.column_count; i++) {
        struct column *column = &columns[positions->items[i]];
        *column = batch.columns[i];
        if (pooled->columns.items[positions->items[i]].unit == UNIT_TEXT)
            TRY_ALLOC(translate_text_column(translation, column, batch.count));
    }
    if (absorption->shared)
        map_stacks(&batch, absorption->shared);
    else
        shift_stacks(batch.stacks, batch.count, absorption->offset);
    batch.source += absorption->first_source;
    batch.columns = columns;
    batch.column_count = pooled->columns.count;
    TRY_ALLOC(vec_push(&pooled->batches, batch));
    return NULL;
}

static struct error *absorb(struct profile *profile, struct profile *part, enum absorb_mode mode) {
    TRY(profile_check(part));
    id_index_free(&part->stacks.branches);
    AUTO(absorption_free)
    struct absorption absorption = {.translation = {.to = profile, .from = part}};
    AUTO(vec_free) id_list positions = {0};
    size_t sources = profile->sources.count;
    absorption.first_source = (uint32_t)(sources - (sources && !part->sources.count));
    if (mode != ABSORB_SAME_NAMES)
        TRY(translation_init(&absorption.translation, profile, part));
    translate_description(&absorption.translation);
    TRY(mode == ABSORB_SHARE ? share_stacks(&absorption) : append_stacks(&absorption));
    VEC_EACH (kind, &part->kinds) {
        struct kind *pooled;
        TRY(translate_kind(&absorption.translation, *kind, &pooled, &positions));
        VEC_EACH (batch, &(*kind)->batches)
            TRY(move_batch(&absorption, *batch, pooled, &positions));
    }
    return profile_check(profile);
}

#define SWAP(member)                                                                               \
    do {                                                                                           \
        __typeof__(a->member) held = a->member;                                                    \
        a->member = b->member;                                                                     \
        b->member = held;                                                                          \
    } while (0)

void profile_swap_names(struct profile *a, struct profile *b) {
    SWAP(arena);
    SWAP(strings);
    SWAP(functions);
    SWAP(frames);
    SWAP(modules);
    SWAP(string_index);
    SWAP(function_index);
    SWAP(frame_index);
    SWAP(module_index);
    SWAP(stacks);
}

struct error *profile_absorb(struct profile *profile, struct profile **part,
                             enum absorb_mode mode) {
    struct error *error = absorb(profile, *part, mode);
    /* The part's kinds live in its arena, so that moves first and is freed with `profile`. */
    arena_adopt(&profile->arena, &(*part)->arena);
    profile_release(part);
    return error;
}

struct error *profile_absorb_summed(struct profile *profile, struct profile **part,
                                    struct event_sums *sums) {
    AUTO(profile_release) struct profile *taken = *part;
    AUTO(absorption_free) struct absorption absorption = {0};
    *part = NULL;
    TRY(translation_init(&absorption.translation, profile, taken));
    translate_description(&absorption.translation);
    TRY(share_stacks(&absorption));
    VEC_EACH (kind, &taken->kinds)
        TRY(event_sums_add(sums, &absorption.translation, *kind, absorption.shared));
    return profile_check(profile);
}
