/* Hits: the addresses that a profile has in one module.
 *
 * They are far fewer than the module's symbols or its DWARF ranges. So they are what gets sorted,
 * and each table is read once, in its own order, with a binary search among them for each entry. */
#ifndef PROFSH_SYMBOLS_HITS_H
#define PROFSH_SYMBOLS_HITS_H

#include "image.h"

struct hit {
    uint64_t address;
    frame_id frame;
    module_id module;
};
typedef VEC(struct hit) hit_list;

/* The part of a sorted hit_list that lies in one module. Addresses may repeat. */
struct hits {
    struct hit *items;
    size_t count;
};

/* Sorts by module and then by address. */
void hits_sort(hit_list *list);
/* Takes the first module's hits from `rest`. */
struct hits hits_next_module(struct hits *rest);

/* The index of the first hit at or above the address. */
static inline size_t hits_from(struct hits hits, uint64_t address) {
    size_t first = 0, count = hits.count;
    for (; count > 1; count -= count / 2)
        first += hits.items[first + count / 2 - 1].address < address ? count / 2 : 0;
    return first + (count && hits.items[first].address < address);
}

enum binding { BINDING_LOCAL, BINDING_WEAK, BINDING_GLOBAL };

struct symbol {
    uint64_t address, size;
    struct text name; /* borrowed; NULL data means no symbol */
    enum binding binding;
    bool is_stub; /* in the PLT; the name is that of its target */
};

/* Chooses a symbol for each hit among those that are offered. */
struct choice {
    struct hits hits;
    struct symbol *symbols; /* by hit */
    struct symbol *marks;   /* by hit: the last mark between the hit before and this one */
    const struct image_spec *spec;
    bool takes_last_alias;
    uint64_t *function_starts; /* by hit, for find_function_bounds; 0 where it is not known */
};

/* Offers a symbol for the hits it covers. The innermost wins, and then the better alias. */
void choice_offer(struct choice *choice, struct symbol symbol);
/* Assigns the symbol to the hits it covers, replacing any earlier choice. */
void choice_impose(struct choice *choice, struct symbol symbol);
/* A mark is a symbol that reaches to the next mark; one without a name only ends another. */
void choice_mark(struct choice *choice, struct symbol mark);
/* Assigns to each hit without a symbol the nearest mark at a lower address. */
void choice_spread_marks(struct choice *choice);
bool choice_is_complete(const struct choice *choice);

/* The sources of symbols. Names point into the files or the text. */
MUST_USE struct error *choose_elf_symbols(struct choice *choice, const struct elf_file *file,
                                          const struct elf_file *debug_file);
/* Sets `function_starts` from the unwind tables, which give no names. */
MUST_USE struct error *find_function_bounds(struct choice *choice, const struct elf_file *file);
void choose_plt_stubs(struct choice *choice, const struct elf_file *file);
/* Whether the text can be a JIT map or kallsyms. */
bool is_symbol_list(struct text list);
void choose_jit_symbols(struct choice *choice, struct text map);
/* Chooses the symbols of the kernel itself, or of its modules. */
void choose_kallsyms(struct choice *choice, struct text list, bool modules);
/* These two set their result to 0 if there is no such symbol. */
MUST_USE struct error *elf_symbol_address(const struct elf_file *file, struct text name,
                                          uint64_t *address);
uint64_t kallsyms_address(struct text list, struct text name);

#endif
