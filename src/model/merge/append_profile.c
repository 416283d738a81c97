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
    if (!translation->strings)
        return true;
    if (!column->width)
        count = 1;
    column_unpack(column, count, values);
    const string_id *known = translation->strings;
    for (size_t row = 0; row < count; row++) {
        string_id id = (string_id)values[row];
        values[row] = known[id] || !id ? known[id] : translate_string(translation, id);
    }
    return column_pack(&translation->to->arena, values, count, 1, column);
}

static struct error *translate_text_columns(struct translation *translation,
                                            const struct kind *kind, struct batch *batch) {
    for (size_t i = 0; i < batch->column_count; i++)
        if (kind->columns.items[i].unit == UNIT_TEXT)
            TRY_ALLOC(translate_text_column(translation, &batch->columns[i], batch->count));
    return NULL;
}

static struct error *move_batch(struct absorption *absorption, struct batch batch,
                                struct kind *pooled, const id_list *positions) {
    struct translation *translation = &absorption->translation;
    TRY_ALLOC(batch_move_columns(&translation->to->arena, &batch, pooled, positions));
    TRY(translate_text_columns(translation, pooled, &batch));
    if (absorption->shared)
        map_stacks(&batch, absorption->shared);
    else
        shift_stacks(batch.stacks, batch.count, absorption->offset);
    batch.source += absorption->first_source;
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

static int64_t sum_column(const struct kind *kind, size_t index) {
    int64_t sum = 0;
    VEC_EACH (batch, &kind->batches) {
        struct column column = batch_column(kind, batch, index);
        for (size_t row = 0; row < batch->count; row++)
            sum += column_get(&column, row);
    }
    return sum;
}

static bool has_same_sums(const struct kind *kind, const struct kind *other) {
    if (kind->recorded_events != other->recorded_events ||
        kind->columns.count != other->columns.count)
        return false;
    for (size_t i = 0; i < kind->columns.count; i++) {
        const struct column_spec *spec = &kind->columns.items[i];
        if (kind_find_column_like(other, spec) != (int)i ||
            (spec->is_metric && !kind->events_not_loaded &&
             sum_column(kind, i) != sum_column(other, i)))
            return false;
    }
    return true;
}

static bool is_same_trace(const struct profile *profile, const struct profile *other) {
    size_t stacks = profile->stacks.nodes.count;
    if (profile->sources.count != other->sources.count ||
        profile->kinds.count != other->kinds.count || stacks != other->stacks.nodes.count ||
        memcmp(profile->stacks.nodes.items, other->stacks.nodes.items,
               stacks * sizeof(struct stack_node)) != 0)
        return false;
    for (size_t i = 0; i < profile->kinds.count; i++)
        if (!has_same_sums(profile->kinds.items[i], other->kinds.items[i]))
            return false;
    return true;
}

struct error *profile_load_single_events(struct context *context, struct profile *profile) {
    if (!profile->reloader)
        return NULL;
    AUTO(profile_release) struct profile *fresh = NULL;
    AUTO(translation_free) struct translation translation = {0};
    TRY(profile->reloader->load(profile->reloader, context, &fresh));
    if (!is_same_trace(profile, fresh))
        return error_new("the inputs have changed since they were opened; open them again");
    TRY(translation_init(&translation, profile, fresh));
    VEC_EACH (kind, &fresh->kinds)
        VEC_EACH (batch, &(*kind)->batches)
            TRY(translate_text_columns(&translation, *kind, batch));
    TRY(profile_check(profile));
    for (size_t i = 0; i < profile->kinds.count; i++) {
        struct kind *a = profile->kinds.items[i], *b = fresh->kinds.items[i];
        SWAP(batches);
        a->summed = false;
        a->events_not_loaded = 0;
        a->shape = b->shape;
    }
    arena_adopt(&profile->arena, &fresh->arena);
    profile->reloader->free(profile->reloader);
    profile->reloader = NULL;
    return NULL;
}

bool profile_has_unloaded_events(const struct profile *profile) {
    VEC_EACH (kind, &profile->kinds)
        if ((*kind)->events_not_loaded)
            return true;
    return false;
}
