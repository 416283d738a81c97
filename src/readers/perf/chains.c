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

#define REGISTER_ABI_32_BIT 1
/* No stack copy, of 64 KiB at most, holds more frames than this. */
#define MOST_UNWOUND 16384
#define IS_PC (-1)
#define UNUSED (-2)

/* Guests and hypervisors have no mappings here, so all of them are one mode. */
static enum cpu_mode sampled_mode(const struct sample *sample) {
    return sample->mode == MODE_UNKNOWN ? MODE_USER : MIN(sample->mode, MODE_HYPERVISOR);
}

/* Stops at a marker of deferred frames, and gives what follows it. */
static struct cursor read_entries(call_chain *calls, struct cursor chain, enum cpu_mode mode) {
    struct call_site *call = calls->items + calls->count;
    bool is_return = false;
    while (chain.at < chain.end) {
        uint64_t address = load_uint(chain.at, 8, chain.big_endian);
        chain.at += 8;
        if (LIKELY(address < FIRST_MARKER)) {
            *call++ = (struct call_site){address - (is_return && address), mode, 0};
            is_return = true;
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
    read_entries(&builder->chain, chain, MODE_USER);
    return NULL;
}

static void drop_user_calls(call_chain *calls) {
    while (calls->count && vec_last(calls).mode == MODE_USER)
        calls->count--;
}

/* Each branch is a call that has not returned, the latest first. */
static void read_branches(call_chain *calls, struct cursor branches) {
    while (calls->count > 1 && calls->items[calls->count - 2].mode == MODE_USER)
        calls->count--;
    while (cursor_left(&branches)) {
        uint64_t from = cursor_u64(&branches), to = cursor_u64(&branches);
        cursor_u64(&branches);
        if (!calls->count || vec_last(calls).mode != MODE_USER)
            calls->items[calls->count++] = (struct call_site){to, MODE_USER, 0};
        calls->items[calls->count++] = (struct call_site){from, MODE_USER, 0};
    }
}

/* A killed recording does not name its architecture, but perf's choice of registers shows it. */
static uint16_t sampled_machine(const struct recording *recording, const struct sample *sample) {
    struct text name = recording->architecture;
    uint64_t mask = sample->event->register_mask;
    bool is_32_bit = sample->register_abi == REGISTER_ABI_32_BIT;
    if (name.size ? text_equal(name, TEXT("x86_64")) || text_ends(name, TEXT("86"))
                  : mask == 0xff0fff)
        return is_32_bit ? EM_386 : EM_X86_64;
    if (name.size ? text_equal(name, TEXT("aarch64")) || text_equal(name, TEXT("arm64"))
                  : (mask & 0x1ffffffff) == 0x1ffffffff)
        return is_32_bit ? EM_NONE : EM_AARCH64;
    return EM_NONE;
}

/* The DWARF number of the register that perf numbers `index`. */
static int dwarf_register(uint16_t machine, unsigned index) {
    static const int x86_64[] = {0, 3, 2, 1, 4, 5, 6, 7, IS_PC};
    static const int x86_32[] = {0, 3, 1, 2, 6, 7, 5, 4, IS_PC};
    if (machine == EM_AARCH64)
        return index < 32 ? (int)index : index == 32 ? IS_PC : UNUSED;
    if (index < COUNT_OF(x86_64))
        return machine == EM_386 ? x86_32[index] : x86_64[index];
    return machine == EM_X86_64 && index >= 16 && index < 24 ? (int)index - 8 : UNUSED;
}

static bool load_state(const struct recording *recording, const struct sample *sample,
                       struct thread_state *state) {
    *state = (struct thread_state){.machine = sampled_machine(recording, sample),
                                   .stack = sample->stack};
    struct cursor registers = sample->registers;
    for (uint64_t mask = sample->event->register_mask; mask; mask &= mask - 1) {
        int number = dwarf_register(state->machine, (unsigned)__builtin_ctzll(mask));
        uint64_t value = cursor_u64(&registers);
        if (number == IS_PC)
            state->pc = value;
        if (number >= 0) {
            state->registers[number] = value;
            state->known |= (uint32_t)1 << number;
        }
    }
    state->stack_address = state->registers[stack_pointer_register(state->machine)];
    return state->machine != EM_NONE && state->pc && state->stack_address;
}

static struct error *unwind_stack(struct stack_builder *builder, const struct sample *sample,
                                  enum cut *cut) {
    call_chain *calls = &builder->chain;
    struct thread_state state;
    if (!load_state(builder->recording, sample, &state)) {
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
        uint64_t linked = region->image ? image_address(region->image, address + region->shift) : 0;
        TRY(unwind(&builder->unwinder, region->image, linked, &state, &step));
        /* A signal handler returns to the first byte of a stub, with no call before it. */
        vec_last(calls).address += step == UNWIND_INTERRUPTED && depth;
    }
    *cut = step == UNWIND_OUTERMOST   ? CUT_NONE
           : step == UNWIND_COPY_ENDS ? CUT_COPY_ENDS
                                      : CUT_NO_RULE;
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
    struct cursor deferred = read_entries(calls, sample->chain, sampled_mode(sample));
    *cut = calls->count >= sample->event->deepest_chain ? CUT_CHAIN_LIMIT : CUT_NONE;
    if (UNLIKELY(cursor_left(&deferred)))
        TRY(read_deferred(builder, cursor_u64(&deferred), cut));
    else if (sample->event->branch_type & BRANCH_CALL_STACK && cursor_left(&sample->branches))
        read_branches(calls, sample->branches);
    else if (cursor_left(&sample->registers) && sample->event->sample_type & SAMPLE_STACK)
        TRY(unwind_stack(builder, sample, cut));
    return sample->event->sample_type & SAMPLE_IP ? put_ip_first(calls, sample) : NULL;
}
