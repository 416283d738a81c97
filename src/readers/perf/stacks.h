/* From a sample to its stack, in two steps: chains.c lists its addresses, and stacks.c turns those
 * into frames. Each worker has its own builder. */
#ifndef PROFSH_READERS_PERF_STACKS_H
#define PROFSH_READERS_PERF_STACKS_H

#include "history.h"

/* A return address is stored less one, so that it lies in the call. */
struct call_site {
    uint64_t address;
    enum cpu_mode mode;
    stack_id stack; /* from the outermost frame to this one, once it is built */
};
typedef VEC(struct call_site) call_chain; /* innermost first */

/* Why a stack lacks its outer frames. */
enum cut { CUT_NONE, CUT_CHAIN_LIMIT, CUT_COPY_ENDS, CUT_NO_RULE, CUT_MACHINE, CUT_REASONS };

/* Addresses from `low` up to `high` are at `address + shift` in the image's file. */
struct region {
    uint64_t low, high, shift;
    struct image *image; /* NULL where nothing is mapped */
    size_t frames_index;
};

struct image_frame_map {
    module_id module;
    struct int_map by_offset;
};

struct stack_builder {
    const struct recording *recording;
    const struct history *history;
    struct profile *profile;
    struct unwinder unwinder;
    call_chain chain, previous;
    VEC(struct image_frame_map) frames; /* by 1 + the image's index; 0 is for no image */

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
const struct region *perf_find_region(struct stack_builder *builder, enum cpu_mode mode,
                                      uint64_t address);
MUST_USE struct error *perf_build_stack(struct stack_builder *builder, const struct sample *sample,
                                        stack_id *stack, enum cut *cut);
void stack_builder_free(struct stack_builder *builder);

#endif
