/* A sample's registers, from perf's numbering into DWARF's. */
#include "perf.h"

#include <elf.h>

#define REGISTER_ABI_32_BIT 1
#define IS_PC (-1)
#define UNUSED (-2)

/* A killed recording does not name its architecture, but perf's choice of registers shows it. */
static uint16_t sampled_machine(const struct recording *recording, const struct sample *sample) {
    struct text name = recording->architecture;
    uint64_t mask = sample->event->register_mask;
    bool is_32_bit = sample->register_abi == REGISTER_ABI_32_BIT;
    if (name.size ? text_equal(name, TEXT("x86_64")) || text_ends(name, TEXT("86"))
                  : mask == 0xff0fff)
        return is_32_bit ? EM_386 : EM_X86_64;
    if (name.size ? text_equal(name, TEXT("aarch64")) || text_equal(name, TEXT("arm64"))
                  : (mask & 0x1ffffffff) == 0x1ffffffff || mask == 1 << 30)
        return is_32_bit ? EM_NONE : EM_AARCH64;
    return EM_NONE;
}

/* The DWARF number of the register that perf numbers `index`. */
static int dwarf_register(uint16_t machine, unsigned index) {
    static const int x86_64[] = {0, 3, 2, 1, 4, 5, 6, 7, IS_PC};
    static const int x86_32[] = {0, 3, 1, 2, 6, 7, 5, 4, IS_PC};
    if (machine == EM_AARCH64 && index == 32)
        return IS_PC;
    if (machine == EM_AARCH64)
        return index < 32 ? (int)index : UNUSED;
    if (index < COUNT_OF(x86_64))
        return machine == EM_386 ? x86_32[index] : x86_64[index];
    return machine == EM_X86_64 && index >= 16 && index < 24 ? (int)index - 8 : UNUSED;
}

void perf_load_registers(const struct recording *recording, const struct sample *sample,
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
}
