/* A stack machine for the operations that compilers, linkers and libc put in unwind tables. There
 * are no jumps among them, so every expression ends. */
#include "dwarf_expression.h"

#include <dwarf.h>

#define DEEPEST 16

struct machine {
    const struct thread_state *state;
    uint64_t frame_address;
    uint64_t values[DEEPEST];
    size_t depth;
    bool is_value; /* the result is the value itself, not its address */
};

enum evaluation read_stack_word(const struct thread_state *state, uint64_t address,
                                uint64_t *value) {
    struct cursor stack = state->stack;
    cursor_take(&stack, address - state->stack_address);
    *value = machine_word_size(state->machine) == 8 ? cursor_u64(&stack) : cursor_u32(&stack);
    return stack.overrun ? OUTSIDE_STACK_COPY : EVALUATED;
}

static enum evaluation push(struct machine *machine, uint64_t value) {
    if (machine->depth == DEEPEST)
        return NOT_EVALUATED;
    machine->values[machine->depth++] = value;
    return EVALUATED;
}

static enum evaluation push_register(struct machine *machine, uint64_t number, uint64_t offset) {
    if (number >= REGISTER_LIMIT || !(machine->state->known >> number & 1))
        return NOT_EVALUATED;
    return push(machine, machine->state->registers[number] + offset);
}

static enum evaluation combine(struct machine *machine, uint8_t operation) {
    if (machine->depth < 2)
        return NOT_EVALUATED;
    uint64_t right = machine->values[--machine->depth], left = machine->values[--machine->depth];
    switch (operation) {
    case DW_OP_plus:
        return push(machine, left + right);
    case DW_OP_minus:
        return push(machine, left - right);
    case DW_OP_mul:
        return push(machine, left * right);
    case DW_OP_and:
        return push(machine, left & right);
    case DW_OP_or:
        return push(machine, left | right);
    case DW_OP_shl:
        return push(machine, right < 64 ? left << right : 0);
    case DW_OP_shr:
        return push(machine, right < 64 ? left >> right : 0);
    case DW_OP_ge:
        return push(machine, (int64_t)left >= (int64_t)right);
    case DW_OP_lt:
        return push(machine, (int64_t)left < (int64_t)right);
    default:
        return NOT_EVALUATED;
    }
}

static enum evaluation change_top(struct machine *machine, const Dwarf_Op *operation) {
    if (!machine->depth)
        return NOT_EVALUATED;
    uint64_t *top = &machine->values[machine->depth - 1];
    switch (operation->atom) {
    case DW_OP_plus_uconst:
        *top += operation->number;
        return EVALUATED;
    case DW_OP_deref:
        return read_stack_word(machine->state, *top, top);
    case DW_OP_dup:
        return push(machine, *top);
    case DW_OP_drop:
        machine->depth--;
        return EVALUATED;
    case DW_OP_stack_value:
        machine->is_value = true;
        return EVALUATED;
    default:
        return combine(machine, operation->atom);
    }
}

static enum evaluation perform(struct machine *machine, const Dwarf_Op *operation) {
    uint8_t atom = operation->atom;
    if (atom == DW_OP_call_frame_cfa)
        return push(machine, machine->frame_address);
    if (atom == DW_OP_bregx)
        return push_register(machine, operation->number, operation->number2);
    if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
        return push_register(machine, atom - DW_OP_breg0, operation->number);
    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
        return push(machine, atom - DW_OP_lit0);
    if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
        return push(machine, operation->number);
    if (atom != DW_OP_regx)
        return change_top(machine, operation);
    machine->is_value = true;
    return push_register(machine, operation->number, 0);
}

static enum evaluation run(const struct thread_state *state, struct expression expression,
                           uint64_t frame_address, uint64_t *value, bool *is_value) {
    struct machine machine;
    machine.state = state;
    machine.frame_address = frame_address;
    machine.depth = 0;
    machine.is_value = false;
    for (size_t i = 0; i < expression.count; i++) {
        enum evaluation result = perform(&machine, &expression.operations[i]);
        if (result != EVALUATED)
            return result;
    }
    if (!machine.depth)
        return NOT_EVALUATED;
    *value = machine.values[machine.depth - 1];
    *is_value = machine.is_value;
    return EVALUATED;
}

enum evaluation evaluate_frame_address(const struct thread_state *state,
                                       struct expression expression, uint64_t *value) {
    bool is_value;
    return run(state, expression, 0, value, &is_value);
}

enum evaluation evaluate_location(const struct thread_state *state, struct expression expression,
                                  uint64_t frame_address, uint64_t *value) {
    bool is_value;
    enum evaluation result = run(state, expression, frame_address, value, &is_value);
    return result != EVALUATED || is_value ? result : read_stack_word(state, *value, value);
}
