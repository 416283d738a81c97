/* Finds an image's files. docs/symbols.md lists the places in the order that is used here. */
#include "image.h"
#include "profsh/path.h"

#include <elfutils/libdwelf.h>
#include <stdio.h>
#include <unistd.h>
#include <zlib.h>

struct search {
    struct image *image;
    const struct symbol_options *options;
    const char *root; /* --sysroot, or empty */
    /* Recorded, or else that of the file which was found; may be empty. */
    char build_id[2 * BUILD_ID_LIMIT + 1];
    char *link; /* the file's .gnu_debuglink */
    uint32_t link_checksum;
    bool has_symbols, has_dwarf, failed;
    void (*consider)(struct search *search, const char *path);
    bool done; /* `consider` has what it wanted */
};

static void keep_path(struct search *search, char **kept, const char *path) {
    free(*kept);
    search->failed |= !(*kept = mem_format("%s", path));
}

static void record_place(struct search *search, const char *place) {
    struct buffer *searched = &search->image->searched;
    for (struct text rest = buffer_text(searched); rest.size;)
        if (text_equal(text_split(&rest, '\n'), text_of(place)))
            return;
    buffer_format(searched, "%s%s", searched->size ? "\n" : "", place);
}

PRINTF_LIKE(2) static void try_path(struct search *search, const char *format, ...) {
    if (search->done)
        return;
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *path = mem_vformat(format, arguments);
    va_end(arguments);
    search->failed |= !path;
    if (!path)
        return;
    record_place(search, path);
    search->consider(search, path);
}

static void turn_down(struct search *search, const char *path) {
    if (!search->image->other_build)
        keep_path(search, &search->image->other_build, path);
}

static bool is_same_build(const struct search *search, const struct elf_file *file) {
    unsigned word_size = file->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
    unsigned wanted = search->image->spec.word_size;
    return (!wanted || wanted == word_size) &&
           (!search->build_id[0] || build_ids_match(search->build_id, file->build_id));
}

static void take_layout(struct search *search, const struct elf_file *file) {
    struct image *image = search->image;
    image->layout.segments.count = 0;
    /* A kernel's addresses are not file offsets. */
    struct error *error = image->spec.kind == IMAGE_ELF ? elf_read_layout(file, &image->layout) : 0;
    search->failed |= error != NULL;
    error_free(error);
}

static void take_debug_file(struct search *search, const struct elf_file *file, const char *path) {
    bool has_symbols = elf_has_symbol_table(file), has_dwarf = elf_has_dwarf(file);
    if (has_symbols <= search->has_symbols && has_dwarf <= search->has_dwarf)
        return;
    keep_path(search, &search->image->debug_file, path);
    if (!search->image->file)
        take_layout(search, file);
    search->has_symbols |= has_symbols;
    search->has_dwarf |= has_dwarf;
}

static void consider_binary(struct search *search, const char *path) {
    AUTO(elf_file_close) struct elf_file file = {0};
    if (!elf_file_open(&file, path))
        return;
    if (!is_same_build(search, &file)) {
        turn_down(search, path);
        return;
    }
    memcpy(search->build_id, file.build_id, sizeof search->build_id);
    if (!elf_has_code(&file)) {
        take_debug_file(search, &file, path);
        return;
    }
    keep_path(search, &search->image->file, path);
    take_layout(search, &file);
    search->has_symbols |= elf_has_symbol_table(&file);
    search->has_dwarf |= elf_has_dwarf(&file);
    const char *link = dwelf_elf_gnu_debuglink(file.elf, &search->link_checksum);
    if (link)
        keep_path(search, &search->link, text_base_name(text_of(link)).data);
    search->done = true;
}

static uint32_t file_checksum(int fd) {
    Bytef block[1 << 16];
    uLong sum = 0;
    off_t offset = 0;
    for (ssize_t got; (got = pread(fd, block, sizeof block, offset)) > 0; offset += got)
        sum = crc32(sum, block, (uInt)got);
    return (uint32_t)sum;
}

static void consider_debug_file(struct search *search, const char *path) {
    AUTO(elf_file_close) struct elf_file file = {0};
    if (!elf_file_open(&file, path))
        return;
    if (search->build_id[0] ? is_same_build(search, &file)
                            : file_checksum(file.fd) == search->link_checksum)
        take_debug_file(search, &file, path);
    else
        turn_down(search, path);
    search->done = search->has_symbols && search->has_dwarf;
}

static struct error *index_folder(struct symbolizer *symbolizer, const char *folder) {
    AUTO(path_list_free) path_list paths = {0};
    TRY(folder_list(folder, &paths));
    VEC_EACH (path, &paths) {
        AUTO(elf_file_close) struct elf_file file = {0};
        if (!elf_file_open(&file, *path))
            continue;
        struct indexed_file entry = {arena_copy(&symbolizer->index_arena, text_of(*path)),
                                     arena_copy(&symbolizer->index_arena, text_of(file.build_id))};
        TRY_ALLOC(entry.path && entry.build_id && vec_push(&symbolizer->indexed_files, entry));
    }
    return NULL;
}

/* Finds a file that was renamed. */
static void try_folder_contents(struct search *search) {
    struct symbolizer *symbolizer = search->image->symbolizer;
    if (search->done)
        return;
    pthread_mutex_lock(&symbolizer->lock);
    for (size_t i = 0; !symbolizer->folders_indexed && i < search->options->folder_count; i++) {
        struct error *error = index_folder(symbolizer, search->options->folders[i]);
        search->failed |= error && error->kind == ERROR_NO_MEMORY;
        error_free(error);
    }
    symbolizer->folders_indexed = true;
    pthread_mutex_unlock(&symbolizer->lock);
    VEC_EACH (file, &symbolizer->indexed_files)
        if (build_ids_match(search->build_id, file->build_id))
            try_path(search, "%s", file->path);
}

static void try_debuginfod(struct search *search, bool debug_file) {
    struct symbolizer *symbolizer = search->image->symbolizer;
    if (search->done || !symbolizer->debuginfod)
        return;
    record_place(search, "debuginfod");
    pthread_mutex_lock(&symbolizer->lock);
    AUTO_FREE char *path = debuginfod_fetch(symbolizer->debuginfod, search->build_id, debug_file);
    pthread_mutex_unlock(&symbolizer->lock);
    if (path)
        try_path(search, "%s", path);
}

static void try_perf_cache(struct search *search, const char *entry) {
    const char *id = search->build_id, *folder = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");
    if (folder || home)
        try_path(search, "%s%s/.build-id/%.2s/%s/%s", folder ? folder : home,
                 folder ? "" : "/.debug", id, id + 2, entry);
}

static void try_build_id(struct search *search, bool debug_file) {
    const char *id = search->build_id, *suffix = debug_file ? ".debug" : "";
    bool is_vdso = text_starts(search->image->spec.path, TEXT("[vdso"));
    if (!id[0])
        return;
    for (size_t i = 0; i < search->options->folder_count; i++)
        try_path(search, "%s/.build-id/%.2s/%s%s", search->options->folders[i], id, id + 2, suffix);
    try_folder_contents(search);
    if (debug_file && search->root[0])
        try_path(search, "%s" SYSTEM_DEBUG_FOLDER "/.build-id/%.2s/%s.debug", search->root, id,
                 id + 2);
    if (debug_file)
        try_path(search, SYSTEM_DEBUG_FOLDER "/.build-id/%.2s/%s.debug", id, id + 2);
    if (debug_file)
        try_perf_cache(search, "debug");
    else
        try_perf_cache(search, is_vdso ? "vdso" : "elf");
    try_debuginfod(search, debug_file);
}

static bool exe_stands_for(const struct search *search) {
    const struct image_spec *spec = &search->image->spec;
    const char *exe = search->options->exe;
    if (spec->is_program || text_equal(text_base_name(text_of(exe)), text_base_name(spec->path)))
        return true;
    AUTO(elf_file_close) struct elf_file file = {0};
    return search->build_id[0] && elf_file_open(&file, exe) && is_same_build(search, &file);
}

static void try_recorded_path(struct search *search) {
    const char *path = search->image->spec.path.data, *trace = search->options->trace;
    const char *name = text_base_name(text_of(path)).data;
    for (size_t i = 0; i < search->options->folder_count; i++) {
        try_path(search, "%s/%s", search->options->folders[i], name);
        if (path[0] == '/')
            try_path(search, "%s%s", search->options->folders[i], path);
    }
    if (search->root[0])
        try_path(search, "%s%s%s", search->root, path[0] == '/' ? "" : "/", path);
    /* With a sysroot, a file of this machine is used only if its build id matches. */
    if (path[0] == '/' && (!search->root[0] || search->build_id[0]))
        try_path(search, "%s", path);
    int folder_size = trace ? (int)(text_base_name(text_of(trace)).data - trace) : 0;
    if (trace && path[0] != '/')
        try_path(search, "%.*s%s", folder_size, trace, path);
    if (trace)
        try_path(search, "%.*s%s", folder_size, trace, name);
    if (path[0] != '/')
        try_path(search, "%s", path);
}

static void find_binary(struct search *search) {
    const struct image_spec *spec = &search->image->spec;
    search->consider = consider_binary;
    if (spec->copy)
        try_path(search, "%s", spec->copy);
    if (search->options->exe && exe_stands_for(search))
        try_path(search, "%s", search->options->exe);
    if (spec->path.size && spec->path.data[0] != '[')
        try_recorded_path(search);
    else if (text_equal(spec->path, TEXT(OWN_VDSO)) &&
             (search->build_id[0] || kernel_is_running(search->image->symbolizer)))
        try_path(search, OWN_VDSO); /* it is a part of its kernel */
    try_build_id(search, false);
}

static void try_debug_link(struct search *search) {
    AUTO_FREE char *real = realpath(search->image->file, NULL);
    const char *file = real ? real : search->image->file, *link = search->link;
    const char *recorded = search->image->spec.path.data;
    int folder_size = (int)(text_base_name(text_of(file)).data - file);
    try_path(search, "%.*s%s", folder_size, file, link);
    try_path(search, "%.*s.debug/%s", folder_size, file, link);
    for (size_t i = 0; i < search->options->folder_count; i++)
        try_path(search, "%s/%s", search->options->folders[i], link);
    try_path(search, SYSTEM_DEBUG_FOLDER "%.*s%s", folder_size, file, link);
    if (recorded[0] == '/')
        try_path(search, "%s" SYSTEM_DEBUG_FOLDER "%.*s%s", search->root,
                 (int)(text_base_name(text_of(recorded)).data - recorded), recorded, link);
}

static void find_elf_files(struct search *search) {
    struct image *image = search->image;
    find_binary(search);
    search->consider = consider_debug_file;
    search->done = search->has_symbols && search->has_dwarf;
    if (search->link && image->file)
        try_debug_link(search);
    try_build_id(search, true);
    if (search->has_symbols)
        image->state = MODULE_RESOLVED;
    else if (image->file)
        image->state = MODULE_STRIPPED;
    else if (image->other_build && !text_equal(image->spec.path, TEXT(OWN_VDSO)))
        image->state = MODULE_OTHER_BUILD;
}

static void consider_symbol_list(struct search *search, const char *path) {
    if (!path_is_file(path))
        return;
    keep_path(search, &search->image->file, path);
    search->image->state = MODULE_RESOLVED;
    search->done = true;
}

/* A vmlinux that the user gave comes before the running kernel's list, since it has lines too. */
static void find_kernel_files(struct search *search) {
    struct image *image = search->image;
    snprintf(search->build_id, sizeof search->build_id, "%s", kernel_build_id(image->symbolizer));
    if (!search->options->kallsyms && image->spec.kind == IMAGE_KERNEL && search->build_id[0])
        find_elf_files(search);
    search->consider = consider_symbol_list;
    search->done = image->state == MODULE_RESOLVED;
    if (search->options->kallsyms)
        try_path(search, "%s", search->options->kallsyms);
    if (search->options->trace && path_is_folder(search->options->trace))
        try_path(search, "%s/kcore_dir/kallsyms", search->options->trace);
    if (search->build_id[0])
        try_perf_cache(search, "kallsyms");
    if (!search->done && kernel_is_running(image->symbolizer))
        try_path(search, OWN_KALLSYMS);
}

struct error *search_for_image(struct image *image) {
    const struct symbol_options *options = &image->symbolizer->options;
    struct search search = {
        .image = image, .options = options, .root = options->sysroot ? options->sysroot : ""};
    memcpy(search.build_id, image->spec.build_id.data, image->spec.build_id.size);
    image->state = MODULE_MISSING;
    switch (image->spec.kind) {
    case IMAGE_SUPPLIED:
        image->state = MODULE_NAMED;
        break;
    case IMAGE_ELF:
        find_elf_files(&search);
        break;
    case IMAGE_JIT_MAP:
        search.consider = consider_symbol_list;
        try_recorded_path(&search);
        break;
    case IMAGE_KERNEL:
    case IMAGE_KERNEL_MODULE:
        find_kernel_files(&search);
        break;
    }
    free(search.link);
    return search.failed || image->searched.failed ? error_no_memory() : NULL;
}
