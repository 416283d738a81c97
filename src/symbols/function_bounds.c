/* The bounds of functions, from the unwind tables in .eh_frame, which even stripped files keep.
 * That section is a list of entries: each FDE covers one function, and refers back to a CIE that
 * says how its addresses are encoded. */
#include "hits.h"

#include <dwarf.h>

#define EXTENDED_LENGTH UINT32_MAX

struct unwind_tables {
    struct cursor bytes;
    uint64_t address;
    size_t word_size;
};

/* Returns false for an encoding that no linker uses for the address of a function. */
static bool take_encoded(const struct unwind_tables *tables, struct cursor *entry, uint8_t encoding,
                         uint64_t *value) {
    uint8_t format = encoding & 0x0f;
    if (format == DW_EH_PE_absptr)
        *value = cursor_uint(entry, tables->word_size);
    else if (format == DW_EH_PE_udata4)
        *value = cursor_u32(entry);
    else if (format == DW_EH_PE_sdata4)
        *value = (uint64_t)(int32_t)cursor_u32(entry);
    else if (format == DW_EH_PE_udata8 || format == DW_EH_PE_sdata8)
        *value = cursor_u64(entry);
    else
        return false;
    return !entry->overrun;
}

/* Returns the entry without its length, or no bytes at the end of the list. */
static struct cursor take_entry(struct cursor *rest) {
    uint64_t size = cursor_u32(rest);
    struct text entry = cursor_text(rest, size == EXTENDED_LENGTH ? cursor_u64(rest) : size);
    return cursor_over(entry.data, entry.size, rest->big_endian);
}

/* How the FDEs of the CIE at this offset encode addresses; DW_EH_PE_omit if that is not known. */
static uint8_t address_encoding(const struct unwind_tables *tables, uint64_t offset) {
    struct cursor rest = tables->bytes;
    cursor_take(&rest, offset);
    struct cursor entry = take_entry(&rest);
    uint32_t id = cursor_u32(&entry);
    cursor_u8(&entry); /* the version */
    const uint8_t *letters = entry.at;
    while (cursor_u8(&entry) && entry.at - letters < 16)
        continue;
    if (id || entry.overrun || entry.at[-1] || (*letters && *letters != 'z'))
        return DW_EH_PE_omit;
    for (int skipped = 0; skipped < 4; skipped++)
        cursor_uleb(&entry); /* two alignments, the return register, and the size of what follows */
    for (uint64_t personality; *letters; letters++) {
        if (*letters == 'R')
            return cursor_u8(&entry);
        if (*letters == 'L')
            cursor_u8(&entry);
        if (*letters == 'P' && !take_encoded(tables, &entry, cursor_u8(&entry), &personality))
            return DW_EH_PE_omit;
    }
    return DW_EH_PE_absptr;
}

static void offer_function(struct choice *choice, const struct unwind_tables *tables,
                           struct cursor entry, uint8_t encoding) {
    uint64_t place = tables->address + (uint64_t)(entry.at - tables->bytes.at), start, size;
    uint8_t base = encoding & 0xf0;
    if ((base != DW_EH_PE_absptr && base != DW_EH_PE_pcrel) ||
        !take_encoded(tables, &entry, encoding, &start) ||
        !take_encoded(tables, &entry, encoding, &size))
        return;
    start += base == DW_EH_PE_pcrel ? place : 0;
    struct hits hits = choice->hits;
    /* Functions do not overlap, so a hit that has one ends the search, even in a damaged file. */
    for (size_t hit = hits_from(hits, start);
         start && hit < hits.count && hits.items[hit].address - start < size; hit++) {
        if (choice->function_starts[hit])
            return;
        choice->function_starts[hit] = start;
    }
}

struct error *find_function_bounds(struct choice *choice, const struct elf_file *file) {
    struct section section = elf_section_named(file, ".eh_frame");
    TRY(elf_section_load(section));
    struct text bytes = elf_section_bytes(section);
    struct unwind_tables tables = {
        cursor_over(bytes.data, bytes.size, file->header.e_ident[EI_DATA] == ELFDATA2MSB),
        section.header.sh_addr, file->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4};
    uint64_t known_cie = UINT64_MAX;
    uint8_t encoding = DW_EH_PE_omit;
    struct cursor rest = tables.bytes;
    for (struct cursor entry = take_entry(&rest); cursor_left(&entry); entry = take_entry(&rest)) {
        uint64_t offset = (uint64_t)(entry.at - tables.bytes.at);
        uint32_t distance = cursor_u32(&entry); /* back to the CIE; 0 in a CIE itself */
        if (!distance || distance > offset)
            continue;
        if (offset - distance != known_cie)
            encoding = address_encoding(&tables, known_cie = offset - distance);
        offer_function(choice, &tables, entry, encoding);
    }
    return NULL;
}
