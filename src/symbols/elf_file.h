/* An open ELF file. libelf reads sections on demand and maps nothing, so a file that shrinks
 * meanwhile only loses its symbols. One thread at a time may use it. */
#ifndef PROFSH_SYMBOLS_ELF_FILE_H
#define PROFSH_SYMBOLS_ELF_FILE_H

#include "profsh/symbols.h"

#include <gelf.h>

#define BUILD_ID_LIMIT 64
#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"
/* Stands for the vDSO of this process, which is not a file. */
#define OWN_VDSO "[vdso]"

struct elf_file {
    Elf *elf; /* NULL while closed */
    int fd;
    GElf_Ehdr header;
    char build_id[2 * BUILD_ID_LIMIT + 1]; /* in hex; empty if it has none */
};

struct section {
    Elf_Scn *handle; /* NULL if there is no such section */
    GElf_Shdr header;
};

/* Returns false, with errno set, for anything but a program or a library. */
bool elf_file_open(struct elf_file *file, const char *path);
bool elf_file_open_any(struct elf_file *file, const char *path);
/* Opens the compressed symbol table that Fedora and others leave in a stripped file's
 * .gnu_debugdata. Returns false if there is none. */
bool elf_file_open_embedded(struct elf_file *embedded, const struct elf_file *file);
/* Frees the descriptor; sections that were read already stay usable. */
void elf_file_detach(struct elf_file *file);
void elf_file_close(struct elf_file *file);

struct section elf_section_at(const struct elf_file *file, size_t index);
struct section elf_section_named(const struct elf_file *file, const char *name);
struct section elf_section_of_type(const struct elf_file *file, uint32_t type);
/* Reads a section ahead of its use, to tell a lack of memory from a damaged file. */
MUST_USE struct error *elf_section_load(struct section section);
/* The section's bytes, or none. */
struct text elf_section_bytes(struct section section);
/* The NUL-terminated string at an offset in a string table, or an empty one. */
struct text elf_string(struct text table, uint64_t offset);

/* False for a separate debug file. */
bool elf_has_code(const struct elf_file *file);
bool elf_has_symbol_table(const struct elf_file *file);
bool elf_has_dwarf(const struct elf_file *file);
MUST_USE struct error *elf_read_layout(const struct elf_file *file, struct image_layout *layout);

/* perf cuts ids to 20 bytes and Breakpad to 16, and both may pad shorter ones with zeros. */
bool build_ids_match(const char *recorded, const char *actual);
void spell_build_id(const uint8_t *id, size_t size, char *hex);
/* Finds the build id among a run of notes. `hex` is left alone if there is none. */
void find_build_id(struct cursor notes, char *hex);

#endif
