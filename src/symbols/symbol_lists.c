/* Symbols kept as text: perf's JIT maps and the kernel's kallsyms. Odd lines are skipped. */
#include "hits.h"

bool is_symbol_list(struct text list) {
    bool is_empty = !text_trim(list).size; /* a runtime that has compiled nothing yet */
    for (uint64_t address; list.size;) {
        struct text line = text_split(&list, '\n');
        if (text_to_u64(text_word(&line), 16, &address) && text_trim(line).size)
            return true;
    }
    return is_empty;
}

/* "START SIZE name". A runtime reuses its memory, so the last line about an address wins. */
void choose_jit_symbols(struct choice *choice, struct text map) {
    while (map.size) {
        struct text line = text_split(&map, '\n');
        struct symbol symbol = {0};
        if (text_to_u64(text_word(&line), 16, &symbol.address) &&
            text_to_u64(text_word(&line), 16, &symbol.size) && (symbol.name = text_trim(line)).size)
            choice_impose(choice, symbol);
    }
}

struct kallsyms_line {
    uint64_t address; /* 0 for a user who may not see it */
    char type;
    struct text name, module;
};

/* "ADDRESS TYPE name [module]" */
static struct kallsyms_line next_line(struct text *list) {
    struct text rest = text_split(list, '\n');
    struct kallsyms_line line = {0};
    if (!text_to_u64(text_word(&rest), 16, &line.address))
        return (struct kallsyms_line){0};
    struct text type = text_word(&rest);
    if (type.size)
        line.type = type.data[0];
    line.name = text_word(&rest);
    line.module = text_word(&rest);
    return line;
}

void choose_kallsyms(struct choice *choice, struct text list, bool modules) {
    choice->takes_last_alias = true; /* as perf does: __x64_sys_getpid, not __ia32_sys_getpid */
    while (list.size) {
        struct kallsyms_line line = next_line(&list);
        if (!line.address || !line.type || text_starts(line.name, TEXT("$"))) /* Arm's marks */
            continue;
        bool is_code = strchr("tTwW", line.type) && (line.module.size > 0) == modules &&
                       !text_equal(line.name, TEXT("_etext"));
        choice_mark(choice, (struct symbol){.address = line.address,
                                            .name = is_code ? line.name : TEXT("")});
    }
    choice_spread_marks(choice);
}

uint64_t kallsyms_address(struct text list, struct text name) {
    while (list.size) {
        struct kallsyms_line line = next_line(&list);
        if (text_equal(line.name, name))
            return line.address;
    }
    return 0;
}
