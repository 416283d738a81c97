/* Opens ELF files and reads their headers. */
#include "elf_file.h"
#include "profsh/path.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#define PERF_BUILD_ID_DIGITS 40
#define BREAKPAD_ID_DIGITS 32

static uint64_t padded(uint64_t size) {
    return (size + 3) & ~(uint64_t)3;
}

void spell_build_id(const uint8_t *id, size_t size, char *hex) {
    for (size_t i = 0; i < MIN(size, BUILD_ID_LIMIT); i++)
        snprintf(hex + 2 * i, 3, "%02x", id[i]);
}

void find_build_id(struct cursor notes, char *hex) {
    while (cursor_left(&notes)) {
        uint32_t name_size = cursor_u32(&notes), size = cursor_u32(&notes);
        uint32_t type = cursor_u32(&notes);
        struct text name = cursor_text(&notes, padded(name_size));
        const uint8_t *id = cursor_take(&notes, padded(size));
        if (!id || type != NT_GNU_BUILD_ID || !text_equal(name, TEXT("GNU\0")))
            continue;
        spell_build_id(id, size, hex);
        return;
    }
}

bool build_ids_match(const char *recorded, const char *actual) {
    size_t recorded_size = strlen(recorded), common = MIN(recorded_size, strlen(actual));
    return common && !memcmp(recorded, actual, common) &&
           (actual[common] ? common == PERF_BUILD_ID_DIGITS || common == BREAKPAD_ID_DIGITS
                           : common + strspn(recorded + common, "0") == recorded_size);
}

static void read_build_id(struct elf_file *file) {
    for (Elf_Scn *section = NULL;
         !file->build_id[0] && (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        bool is_notes = gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE;
        Elf_Data *data = is_notes ? elf_rawdata(section, NULL) : NULL;
        if (data && data->d_buf)
            find_build_id(cursor_over(data->d_buf, data->d_size,
                                      file->header.e_ident[EI_DATA] == ELFDATA2MSB),
                          file->build_id);
    }
}

static Elf *open_own_vdso(void) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): that is how the kernel hands it over
    Elf64_Ehdr *header = (Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!header || header->e_ident[EI_CLASS] != ELFCLASS64)
        return NULL;
    return elf_memory((char *)header,
                      header->e_shoff + (size_t)header->e_shnum * header->e_shentsize);
}

bool elf_file_open_any(struct elf_file *file, const char *path) {
    *file = (struct elf_file){.fd = -1};
    bool is_vdso = !strcmp(path, OWN_VDSO);
    if (!is_vdso && (file->fd = open_binary_file(path)) < 0)
        return false;
    file->elf = is_vdso ? open_own_vdso() : elf_begin(file->fd, ELF_C_READ, NULL);
    if (file->elf && gelf_getehdr(file->elf, &file->header)) {
        read_build_id(file);
        return true;
    }
    if (!file->elf && file->fd >= 0)
        close(file->fd);
    elf_file_close(file);
    errno = ENOEXEC;
    return false;
}

bool elf_file_open(struct elf_file *file, const char *path) {
    if (!elf_file_open_any(file, path))
        return false;
    if (file->header.e_type == ET_EXEC || file->header.e_type == ET_DYN)
        return true;
    elf_file_close(file);
    errno = ENOEXEC;
    return false;
}

/* libdw undoes the compression, which is xz, but only of a file. */
bool elf_file_open_embedded(struct elf_file *embedded, const struct elf_file *file) {
    struct text packed = elf_section_bytes(elf_section_named(file, ".gnu_debugdata"));
    *embedded = (struct elf_file){.fd = packed.size ? memfd_create("debugdata", MFD_CLOEXEC) : -1};
    if (embedded->fd < 0)
        return false;
    if (write(embedded->fd, packed.data, packed.size) == (ssize_t)packed.size)
        embedded->elf = dwelf_elf_begin(embedded->fd);
    if (embedded->elf && gelf_getehdr(embedded->elf, &embedded->header))
        return true;
    if (!embedded->elf)
        close(embedded->fd);
    elf_file_close(embedded);
    return false;
}

void elf_file_detach(struct elf_file *file) {
    if (!file->elf || file->fd < 0)
        return;
    elf_cntl(file->elf, ELF_C_FDDONE);
    close(file->fd);
    file->fd = -1;
}

void elf_file_close(struct elf_file *file) {
    elf_file_detach(file);
    elf_end(file->elf);
    *file = (struct elf_file){0};
}

static struct section describe(Elf_Scn *handle) {
    struct section section = {.handle = handle};
    return handle && gelf_getshdr(handle, &section.header) ? section : (struct section){0};
}

struct section elf_section_at(const struct elf_file *file, size_t index) {
    return describe(elf_getscn(file->elf, index));
}

struct section elf_section_named(const struct elf_file *file, const char *name) {
    size_t names;
    if (elf_getshdrstrndx(file->elf, &names))
        return (struct section){0};
    for (Elf_Scn *handle = NULL; (handle = elf_nextscn(file->elf, handle));) {
        struct section section = describe(handle);
        const char *found = elf_strptr(file->elf, names, section.header.sh_name);
        if (found && !strcmp(found, name))
            return section;
    }
    return (struct section){0};
}

struct section elf_section_of_type(const struct elf_file *file, uint32_t type) {
    for (Elf_Scn *handle = NULL; (handle = elf_nextscn(file->elf, handle));)
        if (describe(handle).header.sh_type == type)
            return describe(handle);
    return (struct section){0};
}

struct error *elf_section_load(struct section section) {
    errno = 0;
    TRY_ALLOC(!section.handle || elf_getdata(section.handle, NULL) || errno != ENOMEM);
    return NULL;
}

struct text elf_section_bytes(struct section section) {
    Elf_Data *data = section.handle ? elf_getdata(section.handle, NULL) : NULL;
    return data && data->d_buf ? (struct text){data->d_buf, data->d_size} : TEXT("");
}

struct text elf_string(struct text table, uint64_t offset) {
    const char *end =
        offset < table.size ? memchr(table.data + offset, 0, table.size - offset) : NULL;
    return end ? text_between(table.data + offset, end) : TEXT("");
}

bool elf_has_code(const struct elf_file *file) {
    return elf_section_named(file, ".text").header.sh_type != SHT_NOBITS;
}

bool elf_has_symbol_table(const struct elf_file *file) {
    return elf_section_of_type(file, SHT_SYMTAB).handle;
}

bool elf_has_dwarf(const struct elf_file *file) {
    return elf_section_named(file, ".debug_info").handle ||
           elf_section_named(file, ".zdebug_info").handle;
}

/* A debug file keeps its segments' addresses but not their offsets. Linkers put each segment at
 * the first offset after the one before that agrees with its address modulo the alignment. */
static uint64_t original_offset(const struct image_layout *layout, const GElf_Phdr *header) {
    const struct segment *before = layout->segments.count ? &vec_last(&layout->segments) : NULL;
    uint64_t end = before ? before->offset + before->size : 0;
    return end + (header->p_vaddr - end) % MAX(header->p_align, 1);
}

struct error *elf_read_layout(const struct elf_file *file, struct image_layout *layout) {
    bool has_code = elf_has_code(file);
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(file->elf, i, &header); i++) {
        if (header.p_type != PT_LOAD)
            continue;
        struct segment segment = {header.p_vaddr, has_code ? header.p_filesz : header.p_memsz,
                                  has_code ? header.p_offset : original_offset(layout, &header),
                                  header.p_flags & PF_X};
        TRY_ALLOC(vec_push(&layout->segments, segment));
    }
    struct section plt = elf_section_named(file, ".plt");
    layout->plt_address = plt.header.sh_addr;
    layout->plt_size = plt.header.sh_size;
    layout->relocatable = file->header.e_type == ET_DYN;
    return NULL;
}
