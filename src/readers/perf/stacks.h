/* From a sample to its stack, in two steps: chains.c lists its addresses, and stacks.c turns those
 * into frames. Each worker has its own builder. */
#ifndef PROFSH_READERS_PERF_STACKS_H
#define PROFSH_READERS_PERF_STACKS_H

#include "history.h"
#include "profsh/stack_cache.h"

/* A return address is stored minus one, so that it lies within the call instruction. */
struct call_site {
    uint64_t address;
    enum cpu_mode mode;
    uint32_t place; /* once it is found: the index of its image among the builder's places */
};
typedef VEC(struct call_site) call_chain; /* innermost first */

/* Why a stack lacks its outer frames. */
enum cut {
    CUT_NONE,
    CUT_CHAIN_LIMIT,
    CUT_BRANCH_LIMIT,
    CUT_COPY_ENDS,
    CUT_NO_RULE,
    CUT_MACHINE,
    CUT_NOT_UNWOUND,
    CUT_DEFERRED_LOST,
    CUT_REASONS,
};

/* Addresses from `low` up to `high` are at `address + shift` in the image's file. */
struct region {
    uint64_t low, high, shift;
    struct image *image; /* NULL where nothing is mapped */
    uint32_t place;
};

/* The frames of one image. */
struct place {
    struct image *image;
    module_id module;
    struct int_map by_offset;
};

struct stack_builder {
    const struct recording *recording;
    const struct history *history;
    struct profile *profile;
    struct unwinder unwinder;
    struct stack_cache stacks;
    call_chain chain;
    VEC(uint64_t) words;
    id_list frames;
    size_t place_count;
    struct place *places; /* by 1 + the image's index; 0 is for no image */

    /* Lookups hold while the samples stay in one process and no code is mapped. */
    const struct address_space *space;
    size_t epoch, kernel_epoch;
    int64_t moment;
    struct region regions[MODE_HYPERVISOR + 1]; /* the last one found, by mode */
};

/* chains.c: fills the builder's `chain`. */
MUST_USE struct error *perf_list_calls(struct stack_builder *builder, const struct sample *sample,
                                       enum cut *cut);

/* stacks.c */
void perf_load_region(struct stack_builder *builder, enum cpu_mode mode, uint64_t address);
static inline const struct region *perf_find_region(struct stack_builder *builder,
                                                    enum cpu_mode mode, uint64_t address) {
    const struct region *region = &builder->regions[mode];
    if (UNLIKELY(address - region->low >= region->high - region->low))
        perf_load_region(builder, mode, address);
    return region;
}
MUST_USE struct error *perf_build_stack(struct stack_builder *builder, const struct sample *sample,
                                        stack_id *stack, enum cut *cut);
MUST_USE struct error *stack_builder_init(struct stack_builder *builder,
                                          const struct recording *recording,
                                          const struct history *history, struct profile *profile);
void stack_builder_free(struct stack_builder *builder);

#endif
