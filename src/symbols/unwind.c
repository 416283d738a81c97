/* Finds a frame's caller from .eh_frame or .debug_frame. libdw interprets the tables, once for each
 * address; what it says is kept as a rule, which is then applied to every sample there. */
#include "dwarf_expression.h"
#include "dwarf_file.h"
#include "image.h"

/* Above these bits an AArch64 return address holds its authentication code. */
#define AARCH64_ADDRESS_MASK (((uint64_t)1 << 48) - 1)
#define NO_RULE UINT64_MAX
/* The dynamic loader begins with about this much code that has no unwind table, and no caller. */
#define ENTRY_CODE_SIZE 96

struct saved_register {
    unsigned number;
    struct expression location;
};

struct unwind_rule {
    struct expression frame_address;
    unsigned return_register;
    bool is_outermost, is_signal;
    size_t count;
    struct saved_register saved[]; /* any other register keeps its value */
};

struct image_frames {
    struct elf_file file;
    Dwarf_CFI *eh_frame;
    bool has_sought_debug_frame;
    struct dwarf_file debug_file;
    struct int_map rules; /* by address: 1 + the index among the unwinder's, or NO_RULE */
};

unsigned stack_pointer_register(uint16_t machine) {
    switch (machine) {
    case EM_AARCH64:
        return 31; /* sp */
    case EM_386:
        return 4; /* esp */
    default:
        return 7; /* rsp */
    }
}

static unsigned frame_pointer_register(uint16_t machine) {
    switch (machine) {
    case EM_AARCH64:
        return 29; /* x29 */
    case EM_386:
        return 5; /* ebp */
    default:
        return 6; /* rbp */
    }
}

/* The column of x86's tables that holds the return address, and stands for the pc. */
static unsigned x86_pc_register(uint16_t machine) {
    return machine == EM_386 ? 8 : 16;
}

static void set_register(struct thread_state *state, unsigned number, uint64_t value) {
    state->registers[number] = value;
    state->known |= (uint32_t)1 << number;
}

static struct error *open_image(struct unwinder *unwinder, struct image *image,
                                struct image_frames **opened) {
    while (unwinder->images.count <= image->index)
        TRY_ALLOC(vec_push(&unwinder->images, NULL));
    if ((*opened = unwinder->images.items[image->index]))
        return NULL;
    struct image_frames *frames = *opened = mem_zeroed(1, sizeof *frames);
    TRY_ALLOC(unwinder->images.items[image->index] = frames);
    image_locate(image);
    if (image->spec.kind != IMAGE_ELF || !image->file || !elf_file_open(&frames->file, image->file))
        return NULL;
    struct section tables = elf_section_named(&frames->file, ".eh_frame");
    TRY(elf_section_load(tables));
    /* Without that section, libdw reads the whole file, and libelf then leaks the sections read. */
    if (!frames->file.header.e_shoff || tables.handle)
        frames->eh_frame = dwarf_getcfi_elf(frames->file.elf);
    elf_file_detach(&frames->file);
    return NULL;
}

/* libdw reads all of a file's DWARF at once, so this waits until .eh_frame has failed. */
static struct error *open_debug_frame(struct image_frames *frames, const struct image *image) {
    const char *paths[] = {image->debug_file, image->file};
    struct dwarf_file *file = &frames->debug_file;
    for (size_t i = 0; !frames->has_sought_debug_frame && !file->dwarf && i < 2; i++) {
        dwarf_file_close(file);
        if (paths[i] && elf_file_open(&file->elf, paths[i]) &&
            (elf_section_named(&file->elf, ".debug_frame").handle ||
             elf_section_named(&file->elf, ".zdebug_frame").handle))
            TRY(dwarf_file_begin(file));
        elf_file_detach(&file->elf);
    }
    frames->has_sought_debug_frame = true;
    return NULL;
}

static bool keep_expression(struct arena *arena, const Dwarf_Op *operations, size_t count,
                            struct expression *kept) {
    Dwarf_Op *copy = arena_alloc(arena, count * sizeof *copy);
    if (copy && count)
        memcpy(copy, operations, count * sizeof *copy);
    *kept = (struct expression){copy, count};
    return copy;
}

static struct error *add_rule(struct unwinder *unwinder, Dwarf_Frame *frame, uint64_t *number) {
    struct unwind_rule rule = {0};
    struct saved_register saved[REGISTER_LIMIT];
    Dwarf_Op storage[3], *operations;
    size_t count;
    rule.return_register = (unsigned)dwarf_frame_info(frame, NULL, NULL, &rule.is_signal);
    if (rule.return_register >= REGISTER_LIMIT || dwarf_frame_cfa(frame, &operations, &count))
        return NULL;
    TRY_ALLOC(keep_expression(&unwinder->arena, operations, count, &rule.frame_address));
    for (unsigned i = 0; i < REGISTER_LIMIT; i++) {
        if (dwarf_frame_register(frame, (int)i, storage, &operations, &count))
            return NULL;
        /* "Undefined" is trusted only for the return address, since libdw also reports it for
         * rbx. */
        rule.is_outermost |= i == rule.return_register && !count && operations;
        if (!count)
            continue;
        saved[rule.count].number = i;
        TRY_ALLOC(
            keep_expression(&unwinder->arena, operations, count, &saved[rule.count++].location));
    }
    struct unwind_rule *kept =
        arena_alloc(&unwinder->arena, sizeof rule + rule.count * sizeof *saved);
    TRY_ALLOC(kept && vec_push(&unwinder->rules, kept));
    *kept = rule;
    memcpy(kept->saved, saved, rule.count * sizeof *saved);
    *number = unwinder->rules.count;
    return NULL;
}

struct rule_search {
    struct unwinder *unwinder;
    const struct image *image;
    struct image_frames *frames;
    uint64_t address, number;
    Dwarf_Frame *frame;
};

static struct error *seek_rule(void *state) {
    struct rule_search *search = state;
    struct image_frames *frames = search->frames;
    if (dwarf_cfi_addrframe(frames->eh_frame, search->address, &search->frame)) {
        TRY(open_debug_frame(frames, search->image));
        Dwarf_CFI *debug_frame = dwarf_getcfi(frames->debug_file.dwarf);
        if (dwarf_cfi_addrframe(debug_frame, search->address, &search->frame))
            return NULL;
    }
    return add_rule(search->unwinder, search->frame, &search->number);
}

static struct error *find_rule(struct unwinder *unwinder, struct image *image, uint64_t address,
                               const struct unwind_rule **rule) {
    struct image_frames *frames;
    TRY(open_image(unwinder, image, &frames));
    uint64_t number = int_map_get(&frames->rules, address);
    if (!number) {
        struct rule_search search = {unwinder, image, frames, address, NO_RULE, NULL};
        struct error *error = with_libdw(seek_rule, &search);
        free(search.frame);
        TRY(error);
        TRY_ALLOC(int_map_put(&frames->rules, address, number = search.number));
    }
    static const struct unwind_rule outermost = {.is_outermost = true};
    uint64_t entry = frames->file.header.e_entry;
    if (number != NO_RULE)
        *rule = unwinder->rules.items[number - 1];
    else
        *rule = entry && address - entry < ENTRY_CODE_SIZE ? &outermost : NULL;
    return NULL;
}

static enum unwind_step failure(enum evaluation evaluation) {
    return evaluation == OUTSIDE_STACK_COPY ? UNWIND_COPY_ENDS : UNWIND_NO_RULE;
}

static enum unwind_step apply_rule(const struct unwind_rule *rule, struct thread_state *state) {
    if (rule->is_outermost)
        return UNWIND_OUTERMOST;
    if (state->machine != EM_AARCH64)
        set_register(state, x86_pc_register(state->machine), state->pc);
    uint64_t frame_address, values[REGISTER_LIMIT];
    enum evaluation results[REGISTER_LIMIT];
    enum evaluation result = evaluate_frame_address(state, rule->frame_address, &frame_address);
    if (result != EVALUATED)
        return failure(result);
    for (size_t i = 0; i < rule->count; i++)
        results[i] = evaluate_location(state, rule->saved[i].location, frame_address, &values[i]);
    set_register(state, stack_pointer_register(state->machine), frame_address);
    /* In an epilogue the tables still point below the stack pointer, and so outside the copy, for
     * registers that have been popped. Those hold their caller's values already. */
    for (size_t i = 0; i < rule->count; i++) {
        if (results[i] == EVALUATED)
            set_register(state, rule->saved[i].number, values[i]);
        else if (rule->saved[i].number == rule->return_register)
            return failure(results[i]);
    }
    if (!(state->known >> rule->return_register & 1))
        return UNWIND_NO_RULE;
    state->pc = state->registers[rule->return_register];
    return rule->is_signal ? UNWIND_INTERRUPTED : UNWIND_RETURNED;
}

/* On all three architectures the frame pointer points at the caller's saved frame pointer, and the
 * return address follows. */
static enum unwind_step follow_frame_pointer(struct thread_state *state) {
    unsigned pointer = frame_pointer_register(state->machine);
    unsigned stack_pointer = stack_pointer_register(state->machine);
    uint64_t record = state->registers[pointer], size = machine_word_size(state->machine);
    if (!(state->known >> pointer & 1) || record < state->registers[stack_pointer] ||
        read_stack_word(state, record, &state->registers[pointer]) != EVALUATED ||
        read_stack_word(state, record + size, &state->pc) != EVALUATED)
        return UNWIND_NO_RULE;
    state->known = (uint32_t)1 << pointer;
    set_register(state, stack_pointer, record + 2 * size);
    return UNWIND_RETURNED;
}

struct error *unwind(struct unwinder *unwinder, struct image *image, uint64_t address,
                     struct thread_state *state, enum unwind_step *step) {
    const struct unwind_rule *rule = NULL;
    if (image)
        TRY(find_rule(unwinder, image, address, &rule));
    const uint64_t *stack_pointer = &state->registers[stack_pointer_register(state->machine)];
    uint64_t pc_before = state->pc, stack_before = *stack_pointer;
    *step = rule ? apply_rule(rule, state) : follow_frame_pointer(state);
    if (*step > UNWIND_INTERRUPTED)
        return NULL;
    if (state->machine == EM_AARCH64)
        state->pc &= AARCH64_ADDRESS_MASK;
    if (!state->pc)
        *step = rule ? UNWIND_OUTERMOST : UNWIND_NO_RULE;
    else if (*stack_pointer == stack_before && state->pc == pc_before)
        *step = UNWIND_NO_RULE;
    return NULL;
}

void unwinder_free(struct unwinder *unwinder) {
    VEC_EACH (item, &unwinder->images) {
        struct image_frames *frames = *item;
        if (!frames)
            continue;
        dwarf_cfi_end(frames->eh_frame);
        elf_file_close(&frames->file);
        dwarf_file_close(&frames->debug_file);
        int_map_free(&frames->rules);
        free(frames);
    }
    vec_free(&unwinder->images);
    vec_free(&unwinder->rules);
    arena_free(&unwinder->arena);
}
