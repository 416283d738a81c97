/* Lists the calls of a sample. The kernel's call chain has its own frames, and a program's too if
 * that keeps frame pointers; otherwise those come from a copy of its stack or from branch records.
 */
#include "stacks.h"

#include <elf.h>

/* A chain's entries from this one up are markers, which say whose addresses follow. */
#define FIRST_MARKER ((uint64_t)-4095)
#define MARKER_KERNEL ((uint64_t)-128)
#define MARKER_USER ((uint64_t)-512)
/* The program's frames are in a later record, and a key to that follows. */
#define MARKER_DEFERRED ((uint64_t)-640)

#define USUAL_MOST_BRANCHES 32
/* No stack copy, of 64 KiB at most, holds more frames than this. */
#define MOST_UNWOUND 16384

/* Guests and hypervisors have no mappings here, so all of them are one mode. */
static enum cpu_mode sampled_mode(const struct sample *sample) {
    return sample->mode == MODE_UNKNOWN ? MODE_USER : MIN(sample->mode, MODE_HYPERVISOR);
}

/* Stops at a marker of deferred frames, and returns the entry that follows the marker. */
static struct cursor read_entries(struct stack_builder *builder, struct cursor chain,
                                  enum cpu_mode mode) {
    call_chain *calls = &builder->chain;
    bool has_return_addresses = !builder->recording->dialect;
    struct call_site *call = calls->items + calls->count;
    bool is_return = false;
    while (chain.at < chain.end) {
        uint64_t address = load_uint(chain.at, 8, chain.big_endian);
        chain.at += 8;
        if (LIKELY(address < FIRST_MARKER)) {
            *call++ = (struct call_site){address - (is_return && address), mode, 0};
            is_return = has_return_addresses;
            continue;
        }
        if (address == MARKER_DEFERRED)
            break;
        mode = address == MARKER_USER     ? MODE_USER
               : address == MARKER_KERNEL ? MODE_KERNEL
                                          : MODE_HYPERVISOR;
        is_return = false;
    }
    calls->count = (size_t)(call - calls->items);
    return chain;
}

static struct error *read_deferred(struct stack_builder *builder, uint64_t key, enum cut *cut) {
    uint64_t number = int_map_get(&builder->recording->deferred_by_key, key);
    if (!number) {
        *cut = CUT_DEFERRED_LOST;
        return NULL;
    }
    struct cursor chain = builder->recording->deferred_chains.items[number - 1];
    TRY_ALLOC(vec_reserve(&builder->chain, builder->chain.count + cursor_left(&chain) / 8));
    read_entries(builder, chain, MODE_USER);
    return NULL;
}

static void drop_user_calls(call_chain *calls) {
    while (calls->count && vec_last(calls).mode == MODE_USER)
        calls->count--;
}

/* Each branch is a call that has not returned, the latest first. */
static enum cut read_branches(struct stack_builder *builder, struct cursor branches) {
    call_chain *calls = &builder->chain;
    uint64_t most = builder->recording->most_branches;
    bool is_full = cursor_left(&branches) / BRANCH_SIZE >= (most ? most : USUAL_MOST_BRANCHES);
    while (calls->count > 1 && calls->items[calls->count - 2].mode == MODE_USER)
        calls->count--;
    while (cursor_left(&branches)) {
        uint64_t from = cursor_u64(&branches), to = cursor_u64(&branches);
        cursor_u64(&branches);
        if (!calls->count || vec_last(calls).mode != MODE_USER)
            calls->items[calls->count++] = (struct call_site){to, MODE_USER, 0};
        calls->items[calls->count++] = (struct call_site){from, MODE_USER, 0};
    }
    return is_full ? CUT_BRANCH_LIMIT : CUT_NONE;
}

static struct error *step_out(struct stack_builder *builder, const struct region *region,
                              uint64_t address, struct thread_state *state,
                              enum unwind_step *step) {
    uint64_t linked = region->image ? image_address(region->image, address + region->shift) : 0;
    return unwind(&builder->unwinder, region->image, linked, state, step);
}

static struct error *unwind_stack(struct stack_builder *builder, const struct sample *sample,
                                  enum cut *cut) {
    call_chain *calls = &builder->chain;
    struct thread_state state;
    perf_load_registers(builder->recording, sample, &state);
    if (state.machine == EM_NONE || !state.pc || !state.stack_address) {
        /* During an exec, a thread has no registers of its own yet. */
        *cut = state.machine == EM_NONE ? CUT_MACHINE : *cut;
        return NULL;
    }
    drop_user_calls(calls);
    enum unwind_step step = UNWIND_INTERRUPTED;
    for (size_t depth = 0; depth < MOST_UNWOUND && step <= UNWIND_INTERRUPTED; depth++) {
        uint64_t address = state.pc - (step == UNWIND_RETURNED);
        const struct region *region = perf_find_region(builder, MODE_USER, address);
        if (!region->image && depth)
            break;
        TRY_ALLOC(vec_push(calls, (struct call_site){address, MODE_USER, 0}));
        TRY(step_out(builder, region, address, &state, &step));
        /* A signal handler returns to the first byte of a stub, with no call before it. */
        vec_last(calls).address += step == UNWIND_INTERRUPTED && depth;
    }
    *cut = step == UNWIND_OUTERMOST   ? CUT_NONE
           : step == UNWIND_COPY_ENDS ? CUT_COPY_ENDS
                                      : CUT_NO_RULE;
    return NULL;
}

/* On AArch64, a function that has not yet made a call may have no frame record, and the chain then
 * skips its caller. perf records the link register for this case. The unwind tables say whether
 * that register still holds the caller. */
static struct error *add_leaf_caller(struct stack_builder *builder, const struct sample *sample) {
    call_chain *calls = &builder->chain;
    struct thread_state state;
    perf_load_registers(builder->recording, sample, &state);
    size_t next = 0;
    while (next < calls->count && calls->items[next].mode != MODE_USER)
        next++;
    if (state.machine != EM_AARCH64 || next == calls->count)
        return NULL;
    state.pc = calls->items[next++].address;
    state.known |= (uint32_t)1 << stack_pointer_register(state.machine); /* any value will do */
    enum unwind_step step;
    TRY(step_out(builder, perf_find_region(builder, MODE_USER, state.pc), state.pc, &state, &step));
    struct call_site caller = {state.pc - 1, MODE_USER, 0};
    if (step != UNWIND_RETURNED ||
        (next < calls->count && calls->items[next].address == caller.address))
        return NULL;
    TRY_ALLOC(vec_reserve(calls, calls->count + 1));
    memmove(calls->items + next + 1, calls->items + next, (calls->count++ - next) * sizeof caller);
    calls->items[next] = caller;
    return NULL;
}

/* The chain begins where the interrupt arrived. With precise events that is a little after the
 * sampled instruction, and may even be in the kernel when the instruction was not. */
static struct error *put_ip_first(call_chain *calls, const struct sample *sample) {
    struct call_site leaf = {sample->ip, sampled_mode(sample), 0};
    size_t replaced = 0;
    while (leaf.mode == MODE_USER && replaced < calls->count &&
           calls->items[replaced].mode == MODE_KERNEL)
        replaced++;
    replaced += replaced < calls->count && calls->items[replaced].mode == leaf.mode;
    if (UNLIKELY(replaced != 1)) {
        TRY_ALLOC(vec_reserve(calls, calls->count + 1));
        memmove(calls->items + 1, calls->items + replaced, (calls->count - replaced) * sizeof leaf);
        calls->count = calls->count + 1 - replaced;
    }
    calls->items[0] = leaf;
    return NULL;
}

struct error *perf_list_calls(struct stack_builder *builder, const struct sample *sample,
                              enum cut *cut) {
    call_chain *calls = &builder->chain;
    calls->count = 0;
    TRY_ALLOC(vec_reserve(calls, cursor_left(&sample->chain) / 8 +
                                     cursor_left(&sample->branches) / BRANCH_SIZE + 1));
    struct cursor deferred = read_entries(builder, sample->chain, sampled_mode(sample));
    *cut = calls->count >= sample->event->deepest_chain ? CUT_CHAIN_LIMIT : CUT_NONE;
    if (builder->recording->dialect)
        *cut = cursor_left(&sample->stack) ? CUT_NOT_UNWOUND : CUT_NONE;
    else if (UNLIKELY(cursor_left(&deferred)))
        TRY(read_deferred(builder, cursor_u64(&deferred), cut));
    else if (sample->event->branch_type & BRANCH_CALL_STACK && cursor_left(&sample->branches))
        *cut = read_branches(builder, sample->branches);
    else if (cursor_left(&sample->registers) && sample->event->sample_type & SAMPLE_STACK)
        TRY(unwind_stack(builder, sample, cut));
    else if (cursor_left(&sample->registers))
        TRY(add_leaf_caller(builder, sample));
    return sample->event->sample_type & SAMPLE_IP ? put_ip_first(calls, sample) : NULL;
}
