/* Opens DWARF, and guards against three behaviours of libdw: it ends the process when memory runs
 * out, it opens whatever path the DWARF names, be that a FIFO or another build, and it reads past a
 * section whose last string has no end. */
#ifndef PROFSH_SYMBOLS_DWARF_FILE_H
#define PROFSH_SYMBOLS_DWARF_FILE_H

#include "elf_file.h"

#include <elfutils/libdw.h>

struct dwarf_file {
    struct elf_file elf;
    Dwarf *dwarf; /* NULL if the file has none that can be read */
    struct arena mended_sections;
};

/* Every use of a Dwarf must lie within this call. When libdw runs out of memory, `work` is left by
 * longjmp, so what it holds must be owned by `state`. */
MUST_USE struct error *with_libdw(struct error *(*work)(void *state), void *state);

/* Reads the DWARF of `file->elf`, which is open. */
MUST_USE struct error *dwarf_file_begin(struct dwarf_file *file);
void dwarf_file_close(struct dwarf_file *file);

/* Opens the part that dwz moved out of the file at `path`, if any. `shared` must be closed after
 * `file`. If libdw would find something else in its place, `file` is closed instead. */
MUST_USE struct error *dwarf_file_join_shared(struct dwarf_file *file, const char *path,
                                              struct dwarf_file *shared);
/* The root of a skeleton's split unit, in a .dwo or .dwp file; else the skeleton itself. */
MUST_USE struct error *dwarf_file_split_unit(struct dwarf_file *file, const char *path,
                                             Dwarf_Die skeleton, Dwarf_Die *root);

#endif
