/* Opens DWARF and the further files that it names. */
#include "dwarf_file.h"
#include "profsh/path.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <setjmp.h>
#include <unistd.h>
#include <zstd.h>

#define COMPRESSED_WITH_ZSTD 2 /* ELFCOMPRESS_ZSTD, which older headers lack */
#define MOST_EXPANSION 2000

/* libdw's handler takes no argument, and must not return. */
static _Thread_local jmp_buf *way_out;

__attribute__((noreturn)) static void leave_libdw(void) {
    longjmp(*way_out, 1);
}

struct error *with_libdw(struct error *(*work)(void *state), void *state) {
    jmp_buf here;
    way_out = &here;
    struct error *error;
    if (setjmp(here))
        error = error_no_memory();
    else
        error = work(state);
    way_out = NULL;
    return error;
}

/* libelf reads zstd from 0.189 on, and only if it was built to. The section is left as libelf
 * leaves one that it has expanded. */
static struct error *expand_zstd(struct dwarf_file *owner, Elf_Scn *section, GElf_Shdr header) {
    GElf_Chdr packing;
    if (!gelf_getchdr(section, &packing) || packing.ch_type != COMPRESSED_WITH_ZSTD)
        return NULL;
    Elf_Data *data = elf_getdata(section, NULL), *raw = elf_rawdata(section, NULL);
    size_t start = gelf_fsize(owner->elf.elf, ELF_T_CHDR, 1, EV_CURRENT);
    if (!data || !raw || raw->d_size < start || packing.ch_size / MOST_EXPANSION > raw->d_size)
        return NULL;
    void *plain = arena_alloc(&owner->mended_sections, packing.ch_size);
    TRY_ALLOC(plain);
    if (ZSTD_decompress(plain, packing.ch_size, (char *)raw->d_buf + start, raw->d_size - start) !=
        packing.ch_size)
        return NULL;
    data->d_buf = raw->d_buf = plain;
    data->d_size = raw->d_size = header.sh_size = packing.ch_size;
    data->d_type = raw->d_type = ELF_T_BYTE;
    header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
    gelf_update_shdr(section, &header);
    return NULL;
}

/* libdw would do this too, but goes on silently without a section when memory runs out. */
static struct error *decompress_sections(struct dwarf_file *file) {
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf.elf, section));) {
        GElf_Shdr header;
        errno = 0;
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_COMPRESSED) ||
            elf_compress(section, 0, 0) >= 0)
            continue;
        TRY_ALLOC(errno != ENOMEM);
        TRY(expand_zstd(file, section, header));
    }
    return NULL;
}

/* Puts a NUL after each section that has `name` within its own, unless it ends in one. libdw shares
 * the Elf_Data, so this must come before it reads from the section. */
static struct error *end_strings(struct dwarf_file *owner, Elf *elf, const char *name) {
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *own =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        Elf_Data *data = own && strstr(own, name) ? elf_getdata(section, NULL) : NULL;
        struct text bytes =
            data && data->d_buf ? (struct text){data->d_buf, data->d_size} : TEXT("");
        if (!bytes.size || !bytes.data[bytes.size - 1])
            continue;
        char *ended = arena_copy(&owner->mended_sections, bytes);
        TRY_ALLOC(ended);
        data->d_buf = ended;
        data->d_size += strstr(name, "_str") != NULL;
        Elf_Data *raw = elf_rawdata(section, NULL); /* which a newer libdw reads instead */
        if (raw) {
            raw->d_buf = ended;
            raw->d_size = data->d_size;
        }
    }
    return NULL;
}

struct error *dwarf_file_begin(struct dwarf_file *file) {
    TRY(decompress_sections(file));
    /* A newer libdw notes at once where the last whole string ends. */
    TRY(end_strings(file, file->elf.elf, ".debug_str"));
    TRY(end_strings(file, file->elf.elf, ".debug_line_str"));
    errno = 0;
    file->dwarf = dwarf_begin_elf(file->elf.elf, DWARF_C_READ, NULL);
    TRY_ALLOC(file->dwarf || errno != ENOMEM);
    if (!file->dwarf)
        return NULL;
    dwarf_new_oom_handler(file->dwarf, leave_libdw);
    /* It has only now expanded the sections of the older kind, .zdebug. */
    TRY(end_strings(file, file->elf.elf, ".zdebug_str"));
    TRY(end_strings(file, file->elf.elf, ".zdebug_line_str"));
    return end_strings(file, file->elf.elf, "debug_info");
}

void dwarf_file_close(struct dwarf_file *file) {
    dwarf_end(file->dwarf);
    file->dwarf = NULL;
    elf_file_close(&file->elf);
    arena_free(&file->mended_sections);
}

/* Returns the path at which libdw looks for `name`, which the file at `path` refers to. A relative
 * name is resolved against that file's folder. */
static char *resolve(const char *path, const char *name) {
    if (name[0] == '/')
        return mem_format("%s", name);
    AUTO_FREE char *real = realpath(path, NULL);
    return path_beside(real ? real : path, name);
}

static bool open_build(struct elf_file *file, const char *path, const char *build_id) {
    if (elf_file_open_any(file, path) && strcmp(file->build_id, build_id) != 0)
        elf_file_close(file);
    return file->elf;
}

struct error *dwarf_file_join_shared(struct dwarf_file *file, const char *path,
                                     struct dwarf_file *shared) {
    const char *name;
    const void *id_bytes;
    ssize_t id_size = file->dwarf ? dwelf_dwarf_gnu_debugaltlink(file->dwarf, &name, &id_bytes) : 0;
    if (id_size <= 0)
        return NULL;
    char id[2 * BUILD_ID_LIMIT + 1];
    spell_build_id(id_bytes, (size_t)id_size, id);
    const char *root_end = strstr(path, SYSTEM_DEBUG_FOLDER "/");
    AUTO_FREE char *in_root =
        mem_format("%.*s%s", root_end ? (int)(root_end - path) : 0, path, name);
    AUTO_FREE char *beside = resolve(path, text_base_name(text_of(name)).data);
    AUTO_FREE char *named = resolve(path, name);
    AUTO_FREE char *by_id = mem_format(SYSTEM_DEBUG_FOLDER "/.build-id/%.2s/%s.debug", id, id + 2);
    TRY_ALLOC(in_root && beside && named && by_id);
    const char *paths[] = {named, in_root, beside, by_id};
    for (size_t i = 0; i < COUNT_OF(paths) && !shared->elf.elf; i++)
        if (open_build(&shared->elf, paths[i], id))
            TRY(dwarf_file_begin(shared));
    if (shared->dwarf)
        dwarf_setalt(file->dwarf, shared->dwarf);
    else if (!access(named, F_OK) || !access(by_id, F_OK))
        dwarf_file_close(file);
    return NULL;
}

static bool is_file_or_absent(const char *path) {
    return path && (path_is_file(path) || access(path, F_OK));
}

/* libdw tries a package beside the file, then the name there and in the folder of compilation. */
static bool are_split_files_regular(const char *path, const char *folder, const char *name) {
    AUTO_FREE char *real = realpath(path, NULL);
    AUTO_FREE char *package = mem_format("%s.dwp", real ? real : path);
    AUTO_FREE char *beside = resolve(path, name);
    AUTO_FREE char *joined = mem_format("%s/%s", folder ? folder : ".", name);
    AUTO_FREE char *inside = joined ? resolve(path, joined) : NULL;
    return is_file_or_absent(package) && is_file_or_absent(beside) && is_file_or_absent(inside);
}

struct error *dwarf_file_split_unit(struct dwarf_file *file, const char *path, Dwarf_Die skeleton,
                                    Dwarf_Die *root) {
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(&skeleton, DW_AT_comp_dir, &attribute));
    bool has_name = dwarf_attr(&skeleton, DW_AT_dwo_name, &attribute) ||
                    dwarf_attr(&skeleton, DW_AT_GNU_dwo_name, &attribute);
    const char *name = has_name ? dwarf_formstring(&attribute) : NULL;
    Dwarf_Die split = {0};
    if (name && are_split_files_regular(path, folder, name))
        dwarf_cu_info(skeleton.cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
    *root = split.addr ? split : skeleton;
    if (!split.addr)
        return NULL;
    dwarf_new_oom_handler(dwarf_cu_getdwarf(split.cu), leave_libdw);
    return end_strings(file, dwarf_getelf(dwarf_cu_getdwarf(split.cu)), "debug_str");
}
