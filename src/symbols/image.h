/* What the files of src/symbols share about images. */
#ifndef PROFSH_SYMBOLS_IMAGE_H
#define PROFSH_SYMBOLS_IMAGE_H

#include "elf_file.h"

#include <pthread.h>

struct supplied_symbol {
    uint64_t address, size;
    struct text name;
};

struct image {
    struct symbolizer *symbolizer;
    struct image_spec spec; /* its texts are NUL-terminated copies */
    uint32_t index;
    uint64_t copy_hash; /* as in struct module */
    VEC(struct supplied_symbol) supplied;

    /* The search fills the rest, once, under the lock. */
    pthread_mutex_t lock;
    atomic_bool located;
    enum module_state state;
    char *file, *debug_file;
    char *other_build; /* the first file that was turned down */
    struct buffer searched;
    struct image_layout layout;
    struct error *failure; /* waits for symbolizer_name_frames */
    atomic_int code_fd;    /* for image_read; -1 until then */
};

/* A file that lies directly in one of the symbol folders. */
struct indexed_file {
    const char *path, *build_id;
};

struct symbolizer {
    struct context *context;
    struct symbol_options options;
    struct arena arena;
    VEC(struct image *) images;
    struct id_index image_index;
    struct text kernel_anchor;
    uint64_t kernel_anchor_address;
    bool kernel_seems_local; /* by the names of its host and release */
    struct debuginfod *debuginfod;

    pthread_mutex_t lock; /* guards what the searches share: debuginfod, and these */
    bool folders_indexed;
    struct arena index_arena;
    VEC(struct indexed_file) indexed_files;
    char *kallsyms_text;
};

/* Searches for the image's files, unless that has been done already. */
void image_locate(struct image *image);
MUST_USE struct error *search_for_image(struct image *image);

#define OWN_KALLSYMS "/proc/kallsyms"
/* Empty if the trace has none. */
const char *kernel_build_id(const struct symbolizer *symbolizer);
bool kernel_is_running(const struct symbolizer *symbolizer);

MUST_USE struct error *debuginfod_open(struct context *context, struct debuginfod **opened);
void debuginfod_close(struct debuginfod *server);
/* The path of the cached download, for the caller to free, or NULL. */
char *debuginfod_fetch(struct debuginfod *server, const char *build_id, bool debug_file);

#endif
