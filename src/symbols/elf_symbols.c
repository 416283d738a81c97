/* Function symbols from .symtab and .dynsym. */
#include "hits.h"

struct symbol_table {
    const struct elf_file *file;
    Elf_Data *entries; /* NULL if there is no table */
    struct text names;
    Elf_Data *versions; /* of .dynsym; .symtab spells them in its names */
};

static struct error *open_table(const struct elf_file *file, uint32_t type,
                                struct symbol_table *table) {
    struct section section = file->elf ? elf_section_of_type(file, type) : (struct section){0};
    *table = (struct symbol_table){0};
    if (!section.handle)
        return NULL;
    struct section names = elf_section_at(file, section.header.sh_link);
    TRY(elf_section_load(section));
    TRY(elf_section_load(names));
    Elf_Scn *versions =
        type == SHT_DYNSYM ? elf_section_of_type(file, SHT_GNU_versym).handle : NULL;
    *table = (struct symbol_table){file, elf_getdata(section.handle, NULL),
                                   elf_section_bytes(names), elf_getdata(versions, NULL)};
    return NULL;
}

static bool is_function(const GElf_Sym *entry) {
    int type = GELF_ST_TYPE(entry->st_info);
    return (type == STT_FUNC || type == STT_GNU_IFUNC) && entry->st_shndx != SHN_UNDEF;
}

/* Assembly language often exports a routine, or begins with one, without saying what it is. */
static bool is_exported_label(const struct symbol_table *table, const GElf_Sym *entry) {
    return GELF_ST_TYPE(entry->st_info) == STT_NOTYPE &&
           (GELF_ST_BIND(entry->st_info) != STB_LOCAL ||
            entry->st_value == table->file->header.e_entry) &&
           !text_starts(elf_string(table->names, entry->st_name), TEXT("$")) && /* Arm's marks */
           elf_section_at(table->file, entry->st_shndx).header.sh_flags & SHF_EXECINSTR;
}

static uint64_t start_of(const struct symbol_table *table, const GElf_Sym *entry) {
    bool marks_thumb = table->file->header.e_machine == EM_ARM;
    return marks_thumb ? entry->st_value & ~(uint64_t)1 : entry->st_value;
}

/* As in memcpy@@GLIBC_2.14. Go's names may hold an @ too, in a module path. */
static struct text without_version(struct text name) {
    const char *at = memchr(name.data, '@', name.size);
    bool is_version = at && at > name.data && !memchr(name.data, '/', name.size);
    return is_version ? text_between(name.data, at) : name;
}

static struct symbol symbol_of(const struct symbol_table *table, const GElf_Sym *entry, int index) {
    enum { HIDDEN_VERSION = 0x8000 };
    struct text spelled = elf_string(table->names, entry->st_name), name = without_version(spelled);
    GElf_Versym version = 0;
    gelf_getversym(table->versions, index, &version);
    /* A name that is kept only for old programs, as cfree is for free, counts as a local one. */
    bool is_retired = version & HIDDEN_VERSION ||
                      (name.size < spelled.size && spelled.data[name.size + 1] != '@');
    int binding = is_retired ? STB_LOCAL : GELF_ST_BIND(entry->st_info);
    struct symbol symbol = {
        .address = start_of(table, entry), .size = entry->st_size, .name = name};
    if (binding == STB_LOCAL)
        symbol.binding = BINDING_LOCAL;
    else if (binding == STB_WEAK)
        symbol.binding = BINDING_WEAK;
    else
        symbol.binding = BINDING_GLOBAL;
    return symbol;
}

static void offer_sized_functions(struct choice *choice, const struct symbol_table *table) {
    GElf_Sym entry;
    for (int i = 0; gelf_getsym(table->entries, i, &entry); i++) {
        if (!is_function(&entry))
            continue;
        /* Most symbols cover no hit, so test that before reading the name into the cache. */
        uint64_t start = start_of(table, &entry);
        size_t hit = hits_from(choice->hits, start);
        if (hit < choice->hits.count && choice->hits.items[hit].address - start < entry.st_size)
            choice_offer(choice, symbol_of(table, &entry, i));
    }
}

static void mark_boundary(struct choice *choice, uint64_t address) {
    choice_mark(choice, (struct symbol){.address = address, .name = TEXT("")});
}

/* A routine without a size reaches to the next symbol or the end of its section. */
static void offer_unsized_functions(struct choice *choice, const struct symbol_table *table) {
    GElf_Sym entry;
    for (int i = 0; gelf_getsym(table->entries, i, &entry); i++) {
        if (is_function(&entry) && entry.st_size) {
            mark_boundary(choice, start_of(table, &entry) + entry.st_size);
        } else if (is_function(&entry) || is_exported_label(table, &entry)) {
            GElf_Shdr section = elf_section_at(table->file, entry.st_shndx).header;
            if (entry.st_value - section.sh_addr >= section.sh_size)
                continue;
            choice_mark(choice, symbol_of(table, &entry, i));
            mark_boundary(choice, section.sh_addr + section.sh_size);
        }
    }
    choice_spread_marks(choice);
}

struct error *choose_elf_symbols(struct choice *choice, const struct elf_file *file,
                                 const struct elf_file *debug_file) {
    struct symbol_table table, exported;
    TRY(open_table(debug_file, SHT_SYMTAB, &table));
    if (!table.entries)
        TRY(open_table(file, SHT_SYMTAB, &table));
    if (table.entries)
        offer_sized_functions(choice, &table);
    if (choice_is_complete(choice))
        return NULL;
    TRY(open_table(file, SHT_DYNSYM, &exported));
    if (exported.entries)
        offer_sized_functions(choice, &exported);
    if (file->elf)
        choose_plt_stubs(choice, file);
    /* Only a full table shows where the next function begins. */
    if (table.entries && !choice_is_complete(choice))
        offer_unsized_functions(choice, &table);
    return NULL;
}

struct error *elf_symbol_address(const struct elf_file *file, struct text name, uint64_t *address) {
    struct symbol_table table;
    GElf_Sym entry;
    *address = 0;
    TRY(open_table(file, SHT_SYMTAB, &table));
    for (int i = 0; !*address && table.entries && gelf_getsym(table.entries, i, &entry); i++)
        if (text_equal(elf_string(table.names, entry.st_name), name))
            *address = entry.st_value;
    return NULL;
}
