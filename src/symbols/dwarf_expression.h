/* Evaluates the DWARF expressions of call frame information against a sampled thread. */
#ifndef PROFSH_SYMBOLS_DWARF_EXPRESSION_H
#define PROFSH_SYMBOLS_DWARF_EXPRESSION_H

#include "profsh/symbols.h"

#include <elf.h>
#include <elfutils/libdw.h>

struct expression {
    const Dwarf_Op *operations;
    size_t count;
};

enum evaluation { EVALUATED, OUTSIDE_STACK_COPY, NOT_EVALUATED };

static inline unsigned machine_word_size(uint16_t machine) {
    return machine == EM_386 ? 4 : 8;
}

enum evaluation read_stack_word(const struct thread_state *state, uint64_t address,
                                uint64_t *value);
/* The canonical frame address: the stack pointer as the caller had it. */
enum evaluation evaluate_frame_address(const struct thread_state *state,
                                       struct expression expression, uint64_t *value);
/* The value at the location that the expression describes. */
enum evaluation evaluate_location(const struct thread_state *state, struct expression expression,
                                  uint64_t frame_address, uint64_t *value);

#endif
