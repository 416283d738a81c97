/* Turns a sample's calls into a stack. Samples that follow each other mostly come from one thread
 * and differ only in their inner calls, so the outer ones are taken over from the sample before. */
#include "stacks.h"

static void enter_process(struct stack_builder *builder, const struct sample *sample) {
    const struct history *history = builder->history;
    uint32_t number = timelines_get(&history->process_spaces, sample->pid, sample->moment);
    const struct address_space *space = number ? history->spaces.items[number - 1] : NULL;
    size_t epoch = space ? address_space_epoch(space, sample->moment) : 0;
    size_t kernel_epoch = address_space_epoch(&history->kernel, sample->moment);
    builder->moment = sample->moment;
    if (space == builder->space && epoch == builder->epoch && kernel_epoch == builder->kernel_epoch)
        return;
    builder->space = space;
    builder->epoch = epoch;
    builder->kernel_epoch = kernel_epoch;
    builder->previous.count = 0;
    memset(builder->regions, 0, sizeof builder->regions);
}

const struct region *perf_find_region(struct stack_builder *builder, enum cpu_mode mode,
                                      uint64_t address) {
    struct region *region = &builder->regions[mode];
    if (LIKELY(address - region->low < region->high - region->low))
        return region;
    const struct address_space *space = mode == MODE_USER     ? builder->space
                                        : mode == MODE_KERNEL ? &builder->history->kernel
                                                              : NULL;
    struct placement place = address_space_find(space, address, builder->moment);
    *region = (struct region){.low = place.low, .high = place.high};
    if (place.mapping) {
        region->shift = place.mapping->offset - place.mapping->start;
        region->image = place.mapping->image;
        region->frames_index = image_index(region->image) + 1;
    }
    return region;
}

static struct error *learn_frame(struct stack_builder *builder, const struct region *region,
                                 uint64_t offset, frame_id *frame) {
    while (builder->frames.count <= region->frames_index)
        TRY_ALLOC(vec_push(&builder->frames, (struct image_frame_map){0}));
    struct image_frame_map *known = &builder->frames.items[region->frames_index];
    if (region->image && !known->module)
        known->module = image_module(region->image, builder->profile);
    uint64_t address = region->image ? image_address(region->image, offset) : offset;
    *frame = profile_frame(builder->profile,
                           (struct frame){.module = known->module, .address = address});
    TRY_ALLOC(*frame && int_map_put(&known->by_offset, offset, *frame));
    return NULL;
}

static inline struct error *find_frame(struct stack_builder *builder, const struct call_site *call,
                                       frame_id *frame) {
    const struct region *region = perf_find_region(builder, call->mode, call->address);
    uint64_t offset = call->address + region->shift;
    *frame =
        region->frames_index < builder->frames.count
            ? (frame_id)int_map_get(&builder->frames.items[region->frames_index].by_offset, offset)
            : 0;
    return LIKELY(*frame) ? NULL : learn_frame(builder, region, offset, frame);
}

struct error *perf_build_stack(struct stack_builder *builder, const struct sample *sample,
                               stack_id *stack, enum cut *cut) {
    enter_process(builder, sample);
    TRY(perf_list_calls(builder, sample, cut));
    call_chain calls = builder->chain, previous = builder->previous;
    builder->chain = previous;
    builder->previous = calls;
    stack_id built = 0;
    for (; calls.count && previous.count; calls.count--, previous.count--) {
        if (vec_last(&calls).address != vec_last(&previous).address ||
            vec_last(&calls).mode != vec_last(&previous).mode)
            break;
        built = vec_last(&calls).stack = vec_last(&previous).stack;
    }
    for (; calls.count; calls.count--) {
        frame_id frame;
        TRY(find_frame(builder, &vec_last(&calls), &frame));
        built = vec_last(&calls).stack = stack_push(&builder->profile->stacks, built, frame);
    }
    *stack = built;
    return NULL;
}

void stack_builder_free(struct stack_builder *builder) {
    VEC_EACH (known, &builder->frames)
        int_map_free(&known->by_offset);
    vec_free(&builder->frames);
    vec_free(&builder->chain);
    vec_free(&builder->previous);
    unwinder_free(&builder->unwinder);
}
