/* Names the stubs of the procedure linkage table. A stub jumps through a slot of the global offset
 * table, and the relocation of that slot says what it leads to. */
#include "hits.h"

#define USUAL_STUB_SIZE 16

struct relocation {
    uint64_t slot, symbol, addend;
};

static bool read_relocation(struct section section, uint64_t index, struct relocation *out) {
    Elf_Data *data = section.handle && index <= INT32_MAX ? elf_getdata(section.handle, NULL) : 0;
    GElf_Rela entry = {0};
    GElf_Rel plain;
    if (section.header.sh_type == SHT_REL && gelf_getrel(data, (int)index, &plain))
        entry = (GElf_Rela){plain.r_offset, plain.r_info, 0};
    else if (section.header.sh_type != SHT_RELA || !gelf_getrela(data, (int)index, &entry))
        return false;
    *out = (struct relocation){entry.r_offset, GELF_R_SYM(entry.r_info), (uint64_t)entry.r_addend};
    return true;
}

struct linkage {
    const struct elf_file *file;
    struct section relocations[2]; /* of the PLT, and the others */
    Elf_Data *symbols;
    struct text names;
    uint64_t table_base; /* what 32-bit x86 keeps in ebx */
};

static uint64_t x86_slot(const struct linkage *linkage, struct text code, uint64_t address) {
    const char *start = code.data;
    if (text_starts(code, TEXT("\xf3\x0f\x1e")) && code.size > 4) /* endbr */
        code = text_after(code, 4);
    if (text_starts(code, TEXT("\xf2"))) /* bnd */
        code = text_after(code, 1);
    if (code.size < 6)
        return 0;
    bool is_64_bit = linkage->file->header.e_machine == EM_X86_64;
    uint64_t displacement = (uint64_t)(int32_t)load_le(code.data + 2, 4);
    if (text_starts(code, TEXT("\xff\x25")))
        return is_64_bit ? address + (uint64_t)(code.data + 6 - start) + displacement
                         : (uint32_t)displacement;
    if (text_starts(code, TEXT("\xff\xa3")))
        return linkage->table_base + displacement;
    /* The lazy half of a two-part stub pushes the number, or the offset, of its relocation. */
    uint64_t pushed = load_le(code.data + 1, 4) / (is_64_bit ? 1 : sizeof(Elf32_Rel));
    struct relocation relocation;
    bool found =
        code.data[0] == 0x68 && read_relocation(linkage->relocations[0], pushed, &relocation);
    return found ? relocation.slot : 0;
}

/* adrp x16, page; ldr x17, [x16, offset] */
static uint64_t aarch64_slot(struct text code, uint64_t address) {
    uint64_t page = code.size >= 8 ? load_le(code.data, 4) : 0;
    if ((page & 0x9f00001f) != 0x90000010)
        return 0;
    uint64_t pages = (page >> 5 & 0x7ffff) << 2 | (page >> 29 & 3), sign = 1 << 20;
    return ((address >> 12) + (pages ^ sign) - sign) << 12 |
           (load_le(code.data + 4, 4) >> 10 & 0x1ff) << 3;
}

static struct text relocation_target(const struct linkage *linkage, struct relocation relocation) {
    GElf_Sym entry;
    if (relocation.symbol && relocation.symbol <= INT32_MAX &&
        gelf_getsym(linkage->symbols, (int)relocation.symbol, &entry))
        return elf_string(linkage->names, entry.st_name);
    /* A call within the module to a function that is picked at load time, such as memcpy. */
    struct text best = TEXT("");
    for (int i = 0; gelf_getsym(linkage->symbols, i, &entry); i++) {
        if (GELF_ST_TYPE(entry.st_info) != STT_GNU_IFUNC || entry.st_value != relocation.addend)
            continue;
        struct text name = elf_string(linkage->names, entry.st_name);
        if (!best.size || best.data[0] == '_')
            best = name;
    }
    return best;
}

static struct text slot_target(const struct linkage *linkage, uint64_t slot) {
    struct relocation relocation;
    for (size_t table = 0; slot && table < COUNT_OF(linkage->relocations); table++)
        for (uint64_t i = 0; read_relocation(linkage->relocations[table], i, &relocation); i++)
            if (relocation.slot == slot)
                return relocation_target(linkage, relocation);
    return TEXT("");
}

static void choose_in_section(struct choice *choice, const struct linkage *linkage,
                              const char *name) {
    struct section section = elf_section_named(linkage->file, name);
    uint64_t start = section.header.sh_addr;
    uint64_t size = section.header.sh_entsize == 8 ? 8 : USUAL_STUB_SIZE;
    struct hits hits = choice->hits;
    for (size_t hit = hits_from(hits, start);
         hit < hits.count && hits.items[hit].address - start < section.header.sh_size; hit++) {
        uint64_t offset = (hits.items[hit].address - start) / size * size;
        struct text code = elf_section_bytes(section);
        if (choice->symbols[hit].name.size || offset >= code.size)
            continue;
        code = text_after(code, offset);
        uint64_t slot = linkage->file->header.e_machine == EM_AARCH64
                            ? aarch64_slot(code, start + offset)
                            : x86_slot(linkage, code, start + offset);
        struct text target = slot_target(linkage, slot);
        if (target.size)
            choice_offer(choice, (struct symbol){start + offset, size, target, .is_stub = true});
    }
}

void choose_plt_stubs(struct choice *choice, const struct elf_file *file) {
    uint16_t machine = file->header.e_machine;
    struct section symbols = elf_section_of_type(file, SHT_DYNSYM);
    if (!symbols.handle || (machine != EM_X86_64 && machine != EM_386 && machine != EM_AARCH64))
        return;
    struct section table = elf_section_named(file, ".got.plt");
    struct linkage linkage = {
        file,
        {elf_section_named(file, machine == EM_386 ? ".rel.plt" : ".rela.plt"),
         elf_section_named(file, machine == EM_386 ? ".rel.dyn" : ".rela.dyn")},
        elf_getdata(symbols.handle, NULL),
        elf_section_bytes(elf_section_at(file, symbols.header.sh_link)),
        (table.handle ? table : elf_section_named(file, ".got")).header.sh_addr};
    choose_in_section(choice, &linkage, ".plt");
    choose_in_section(choice, &linkage, ".plt.sec");
    choose_in_section(choice, &linkage, ".plt.got");
}
