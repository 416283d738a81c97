/* The symbolizer's list of images, and what readers ask of one. */
#include "image.h"
#include "profsh/path.h"

#include <unistd.h>

static struct error *check_options(const struct symbol_options *options) {
    AUTO(elf_file_close) struct elf_file exe = {0};
    if (options->exe && !elf_file_open(&exe, options->exe))
        return error_errno("--exe %s", options->exe);
    for (size_t i = 0; i < options->folder_count; i++)
        if (!path_is_folder(options->folders[i]))
            return error_new("--symbols %s: no such folder", options->folders[i]);
    if (options->sysroot && !path_is_folder(options->sysroot))
        return error_new("--sysroot %s: no such folder", options->sysroot);
    if (options->kallsyms && !path_is_file(options->kallsyms))
        return error_new("--kallsyms %s: no such file", options->kallsyms);
    return NULL;
}

struct error *symbolizer_create(struct context *context, struct symbol_options options,
                                struct symbolizer **created) {
    elf_version(EV_CURRENT);
    TRY(check_options(&options));
    struct symbolizer *symbolizer = *created = mem_zeroed(1, sizeof *symbolizer);
    TRY_ALLOC(symbolizer);
    symbolizer->context = context;
    symbolizer->options = options;
    pthread_mutex_init(&symbolizer->lock, NULL);
    struct error *error =
        options.debuginfod ? debuginfod_open(context, &symbolizer->debuginfod) : NULL;
    if (error)
        symbolizer_free(created);
    return error;
}

static void image_free(struct image *image) {
    if (image->code_fd >= 0)
        close(image->code_fd);
    pthread_mutex_destroy(&image->lock);
    vec_free(&image->supplied);
    vec_free(&image->layout.segments);
    buffer_free(&image->searched);
    error_free(image->failure);
    free(image->file);
    free(image->debug_file);
    free(image->other_build);
}

void symbolizer_free(struct symbolizer **holder) {
    struct symbolizer *symbolizer = *holder;
    *holder = NULL;
    if (!symbolizer)
        return;
    VEC_EACH (image, &symbolizer->images)
        image_free(*image);
    debuginfod_close(symbolizer->debuginfod);
    pthread_mutex_destroy(&symbolizer->lock);
    vec_free(&symbolizer->images);
    vec_free(&symbolizer->indexed_files);
    id_index_free(&symbolizer->image_index);
    arena_free(&symbolizer->arena);
    arena_free(&symbolizer->index_arena);
    free(symbolizer->kallsyms_text);
    free(symbolizer);
}

/* A build id becomes part of paths and of URLs, so anything but hex digits is dropped. */
static struct text checked_build_id(struct text id) {
    for (size_t i = 0; i < id.size; i++)
        if (!id.data[i] || !strchr("0123456789abcdef", id.data[i]))
            return TEXT("");
    return id.size > 2 && id.size <= (size_t)2 * BUILD_ID_LIMIT ? id : TEXT("");
}

/* A copy without a build id is taken to differ from all others. */
static uint64_t hash_copy(const char *path) {
    AUTO(elf_file_close) struct elf_file file = {0};
    const char *identity = elf_file_open(&file, path) && file.build_id[0] ? file.build_id : path;
    return hash_bytes(identity, strlen(identity));
}

static struct error *add_image(struct symbolizer *symbolizer, struct image_spec spec, uint64_t hash,
                               struct image **added) {
    struct arena *arena = &symbolizer->arena;
    TRY_ALLOC(spec.path.data = arena_copy(arena, spec.path));
    TRY_ALLOC(spec.build_id.data = arena_copy(arena, spec.build_id));
    if (spec.copy)
        TRY_ALLOC(spec.copy = arena_copy(arena, text_of(spec.copy)));
    struct image *image = *added = arena_alloc(arena, sizeof *image);
    TRY_ALLOC(image && vec_push(&symbolizer->images, image));
    *image =
        (struct image){.symbolizer = symbolizer,
                       .spec = spec,
                       .index = (uint32_t)symbolizer->images.count - 1,
                       .copy_hash = spec.copy && !spec.build_id.size ? hash_copy(spec.copy) : 0,
                       .code_fd = -1};
    pthread_mutex_init(&image->lock, NULL);
    TRY_ALLOC(id_index_add(&symbolizer->image_index, hash, image->index + 1));
    return NULL;
}

struct error *symbolizer_image(struct symbolizer *symbolizer, struct image_spec spec,
                               struct image **image) {
    spec.build_id = checked_build_id(spec.build_id);
    uint64_t hash = hash_pair(hash_bytes(spec.path.data, spec.path.size),
                              hash_bytes(spec.build_id.data, spec.build_id.size));
    struct probe probe = id_index_probe(&symbolizer->image_index, hash);
    for (uint32_t id; (id = probe_next(&probe));) {
        *image = symbolizer->images.items[id - 1];
        if (text_equal((*image)->spec.path, spec.path) &&
            text_equal((*image)->spec.build_id, spec.build_id))
            return NULL;
    }
    return add_image(symbolizer, spec, hash, image);
}

size_t symbolizer_image_count(const struct symbolizer *symbolizer) {
    return symbolizer->images.count;
}

struct error *image_add_symbol(struct image *image, uint64_t address, uint64_t size,
                               struct text name) {
    TRY_ALLOC(name.data = arena_copy(&image->symbolizer->arena, name));
    TRY_ALLOC(vec_push(&image->supplied, (struct supplied_symbol){address, size, name}));
    return NULL;
}

void image_locate(struct image *image) {
    if (LIKELY(image->located))
        return;
    pthread_mutex_lock(&image->lock);
    if (!image->located)
        image->failure = search_for_image(image);
    image->located = true;
    pthread_mutex_unlock(&image->lock);
}

void image_reject(struct image *image) {
    image_locate(image);
    if (!image->file)
        return;
    free(image->file);
    free(image->debug_file);
    image->file = image->debug_file = NULL;
    image->state = MODULE_OTHER_BUILD;
}

const struct image_layout *image_layout(struct image *image) {
    image_locate(image);
    return &image->layout;
}

uint32_t image_index(const struct image *image) {
    return image->index;
}

uint64_t image_address(struct image *image, uint64_t offset) {
    const struct image_layout *layout = image_layout(image);
    VEC_EACH (segment, &layout->segments)
        if (offset - segment->offset < segment->size)
            return offset - segment->offset + segment->address;
    return offset;
}

const struct segment *image_segment(struct image *image, uint64_t address) {
    const struct image_layout *layout = image_layout(image);
    VEC_EACH (segment, &layout->segments)
        if (address - segment->address < segment->size)
            return segment;
    return NULL;
}

bool image_in_plt(struct image *image, uint64_t address) {
    const struct image_layout *layout = image_layout(image);
    return address - layout->plt_address < layout->plt_size;
}

bool image_read(struct image *image, uint64_t address, void *out, size_t size) {
    const struct segment *segment = image_segment(image, address);
    if (!segment || !image->file || size > segment->size - (address - segment->address))
        return false;
    if (image->code_fd < 0) {
        int fd = open_regular_file(image->file), closed = -1;
        if (fd >= 0 && !atomic_compare_exchange_strong(&image->code_fd, &closed, fd))
            close(fd);
    }
    off_t offset = (off_t)(address - segment->address + segment->offset);
    return pread(image->code_fd, out, size, offset) == (ssize_t)size;
}

module_id image_module(struct image *image, struct profile *profile) {
    struct module module = {.path = profile_string(profile, image->spec.path),
                            .build_id = profile_string(profile, image->spec.build_id),
                            .copy_hash = image->copy_hash};
    if (image->spec.kind == IMAGE_JIT_MAP)
        module.name = profile_string(profile, TEXT(JIT_MODULE));
    return profile_module(profile, module);
}

frame_id image_frame(struct image *image, struct profile *profile, uint64_t address) {
    module_id module = image ? image_module(image, profile) : 0;
    return profile_frame(profile, (struct frame){.module = module, .address = address});
}
