/* Turns a sample's calls into a stack. The cache knows a call by its image and file offset, so
 * processes that run one program share their stacks, wherever they loaded it. */
#include "stacks.h"

/* The multiples of this constant lie far apart, so offsets in two images never make the same
 * word. */
#define IMAGE_SPACING UINT64_C(0x9e3779b97f4a7c15)

static void enter_process(struct stack_builder *builder, const struct sample *sample) {
    const struct history *history = builder->history;
    uint32_t number = id_history_nearest(&history->process_spaces, sample->pid, sample->moment);
    const struct address_space *space = number ? history->spaces.items[number - 1] : NULL;
    size_t epoch = space ? address_space_epoch(space, sample->moment) : 0;
    size_t kernel_epoch = address_space_epoch(&history->kernel, sample->moment);
    builder->moment = sample->moment;
    if (space == builder->space && epoch == builder->epoch && kernel_epoch == builder->kernel_epoch)
        return;
    builder->space = space;
    builder->epoch = epoch;
    builder->kernel_epoch = kernel_epoch;
    memset(builder->regions, 0, sizeof builder->regions);
}

void perf_load_region(struct stack_builder *builder, enum cpu_mode mode, uint64_t address) {
    const struct address_space *space = mode == MODE_USER     ? builder->space
                                        : mode == MODE_KERNEL ? &builder->history->kernel
                                                              : NULL;
    struct placement found = address_space_find(space, address, builder->moment);
    struct region *region = &builder->regions[mode];
    *region = (struct region){.low = found.low, .high = found.high};
    if (!found.mapping)
        return;
    region->shift = found.mapping->offset - found.mapping->start;
    region->image = found.mapping->image;
    region->place = image_index(region->image) + 1;
    builder->places[region->place].image = region->image;
}

static struct error *learn_frame(struct profile *profile, struct place *place, uint64_t offset,
                                 frame_id *frame) {
    if (place->image && !place->module)
        place->module = image_module(place->image, profile);
    uint64_t address = place->image ? image_address(place->image, offset) : offset;
    *frame = profile_frame(profile, (struct frame){.module = place->module, .address = address});
    TRY_ALLOC(*frame && int_map_put(&place->by_offset, offset, *frame));
    return NULL;
}

/* Turns the address of each call into a file offset, and encodes that and its image as one word for
 * the stack cache. */
static void place_calls(struct stack_builder *builder) {
    uint64_t *word = builder->words.items;
    VEC_EACH (call, &builder->chain) {
        const struct region *region = perf_find_region(builder, call->mode, call->address);
        call->address += region->shift;
        call->place = region->place;
        *word++ = call->address + region->place * IMAGE_SPACING;
    }
}

struct error *perf_build_stack(struct stack_builder *builder, const struct sample *sample,
                               stack_id *stack, enum cut *cut) {
    enter_process(builder, sample);
    TRY(perf_list_calls(builder, sample, cut));
    size_t count = builder->chain.count;
    TRY_ALLOC(vec_reserve(&builder->words, count) && vec_reserve(&builder->frames, count));
    place_calls(builder);
    stack_cache_expect(&builder->stacks, builder->words.items, count, sizeof(uint64_t));
    size_t missing = stack_cache_find(&builder->stacks);
    for (size_t i = 0; i < missing; i++) {
        struct call_site call = builder->chain.items[i];
        struct place *place = &builder->places[call.place];
        frame_id *frame = &builder->frames.items[i];
        if (UNLIKELY(!(*frame = (frame_id)int_map_get(&place->by_offset, call.address))))
            TRY(learn_frame(builder->profile, place, call.address, frame));
    }
    *stack = stack_cache_finish(&builder->stacks, builder->frames.items);
    return NULL;
}

struct error *stack_builder_init(struct stack_builder *builder, const struct recording *recording,
                                 const struct history *history, struct profile *profile) {
    *builder =
        (struct stack_builder){recording, history, profile, .stacks.table = &profile->stacks};
    size_t count = symbolizer_image_count(history->symbolizer) + 1;
    TRY_ALLOC(builder->places = mem_zeroed(count, sizeof *builder->places));
    builder->place_count = count;
    return NULL;
}

void stack_builder_free(struct stack_builder *builder) {
    for (size_t i = 0; i < builder->place_count; i++)
        int_map_free(&builder->places[i].by_offset);
    free(builder->places);
    vec_free(&builder->chain);
    vec_free(&builder->words);
    vec_free(&builder->frames);
    stack_cache_free(&builder->stacks);
    unwinder_free(&builder->unwinder);
}
