/* Turns the mappings of a recording into images. Every image is a supplied one, because the paths
 * are the phone's and must not be looked up on this machine. */
#include "simpleperf.h"

/* The bit of a mapping's protection with which simpleperf marks code from the JIT compiler. */
#define PROTECTION_JIT 0x4000
/* Pieces of the JIT cache reuse addresses, so each has a range of this size in the one image. */
#define JIT_PIECE_ROOM ((uint64_t)1 << 36)

/* Android 9's JIT writes "void a.B.method(int)". */
static struct text without_java_signature(struct text name) {
    struct text rest = name, declared = text_split(&rest, '(');
    const char *space = memrchr(declared.data, ' ', declared.size);
    if (declared.size == name.size || !space)
        return name;
    return text_between(space + 1, declared.data + declared.size);
}

static struct error *supply_symbol(struct image *image, struct phone_symbol symbol) {
    const struct text linker_prefix = TEXT("__dl_");
    if (!symbol.size || !symbol.name.size)
        return NULL;
    if (!text_starts(symbol.name, linker_prefix))
        return image_add_symbol(image, symbol.address, symbol.size, symbol.name);
    AUTO(buffer_free) struct buffer name = {0};
    buffer_add(&name, TEXT("[linker]"));
    demangle(&name, text_after(symbol.name, linker_prefix.size));
    TRY_ALLOC(!name.failed);
    return image_add_symbol(image, symbol.address, symbol.size, buffer_text(&name));
}

/* `shift` is added to every address. */
static struct error *supply_symbols(struct image *image, struct phone_file *file, uint64_t shift,
                                    bool is_jit) {
    if (file->is_supplied)
        return NULL;
    file->is_supplied = true;
    VEC_EACH (symbol, &file->symbols) {
        struct text name = is_jit ? without_java_signature(symbol->name) : symbol->name;
        TRY(supply_symbol(image,
                          (struct phone_symbol){symbol->address + shift, symbol->size, name}));
    }
    return NULL;
}

/* The kernel's table also names the code of its modules, by run-time address. */
static struct error *supply_from_kernel(const struct phone_files *files,
                                        const struct mapping *mapping) {
    const struct phone_file *kernel = simpleperf_find_file(files, TEXT(KERNEL_IMAGE));
    if (!kernel)
        return NULL;
    VEC_EACH (symbol, &kernel->symbols) {
        if (symbol->address < mapping->start || symbol->address >= mapping->end)
            continue;
        struct phone_symbol moved = *symbol;
        moved.address = mapping_offset(mapping, symbol->address);
        TRY(supply_symbol(mapping->image, moved));
    }
    return NULL;
}

/* The address that the start of the mapping has in the file's table of symbols. */
static uint64_t table_address(const struct phone_file *file, const struct mapping *mapping) {
    switch (file->type) {
    case FILE_DEX:
        return mapping->offset;
    case FILE_ELF:
        if (file->first_offset == NO_OFFSET)
            return file->first_address;
        return mapping->offset - file->first_offset + file->first_address;
    case FILE_KERNEL_MODULE:
        if (file->first_offset == NO_OFFSET)
            return mapping->start;
        return file->first_address - file->first_offset;
    default:
        return mapping->start;
    }
}

static struct error *map_jit_piece(const struct phone_files *files, struct phone_file *piece,
                                   struct mapping *mapping) {
    mapping->offset = 0;
    if (!piece || !piece->symbols.count)
        return NULL;
    uint64_t room = (uint64_t)(piece - files->list.items + 1) * JIT_PIECE_ROOM;
    uint64_t shift = room + JIT_PIECE_ROOM / 2 - piece->symbols.items[0].address;
    mapping->offset = mapping->start + shift;
    return supply_symbols(mapping->image, piece, shift, true);
}

struct error *simpleperf_find_image(struct phone_files *files, struct symbolizer *symbolizer,
                                    struct mapped_code *code) {
    struct mapping *mapping = &code->mapping;
    bool is_kernel = text_starts(code->spec.path, TEXT(KERNEL_IMAGE));
    bool is_jit = code->protection & PROTECTION_JIT;
    struct text path = is_kernel ? TEXT(KERNEL_IMAGE) : code->spec.path;
    struct phone_file *file = simpleperf_find_file(files, path);
    struct image_spec spec = {.kind = IMAGE_SUPPLIED, .path = is_jit ? TEXT(JIT_CACHE) : path};
    size_t known_images = symbolizer_image_count(symbolizer);
    TRY(symbolizer_image(symbolizer, spec, &mapping->image));
    if (is_jit)
        return map_jit_piece(files, file, mapping);
    if (is_kernel)
        mapping->offset = mapping->start;
    else if (file)
        mapping->offset = table_address(file, mapping);
    bool is_kernel_module = !is_kernel && code->pid == -1;
    if (is_kernel_module && symbolizer_image_count(symbolizer) > known_images)
        TRY(supply_from_kernel(files, mapping));
    return file ? supply_symbols(mapping->image, file, 0, false) : NULL;
}
