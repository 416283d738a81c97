/* Finds and reads jprof-map: for each library, a name length, a load bias and the name. */
#include "jprof.h"
#include "profsh/path.h"

#include <limits.h>

#define MAP_SIZE_LIMIT ((uint64_t)16 << 20)
/* The map has no sizes. A library whose file is missing is taken to reach at most this far. */
#define MISSING_LIBRARY_SIZE ((uint64_t)1 << 30)

struct library {
    struct image *image;
    uint64_t bias, start;
};
typedef VEC(struct library) library_list;

/* Looks first for the map named after the log, which a child process writes, then for jprof-map
 * beside the log, and then for jprof-map in the working directory. */
static struct error *find_map(const char *log_path, char **found) {
    const char *suffix = strrchr(text_base_name(text_of(log_path)).data, '-');
    uint64_t pid;
    bool is_child = suffix && text_to_u64(text_of(suffix + 1), 10, &pid);
    AUTO_FREE char *own_name = mem_format("jprof-map%s", is_child ? suffix : "");
    TRY_ALLOC(own_name);
    for (int attempt = 0; attempt < 3; attempt++) {
        TRY_ALLOC(*found =
                      path_beside(attempt < 2 ? log_path : "", attempt ? "jprof-map" : own_name));
        if (path_is_file(*found))
            break;
        free(*found);
        *found = NULL;
    }
    return NULL;
}

static struct error *parse_map(struct reading *reading, const struct input *input,
                               unsigned word_size, struct symbolizer *symbolizer,
                               library_list *libraries) {
    AUTO_FREE char *data = NULL;
    if (input->size > MAP_SIZE_LIMIT)
        return error_new("%s is past the limit of 16 MiB for a map", input->path);
    TRY(input_read_all(input, &data));
    for (struct cursor cursor = cursor_over(data, input->size, false); cursor_left(&cursor);) {
        size_t offset = input->size - cursor_left(&cursor);
        uint64_t length = cursor_uint(&cursor, word_size);
        struct library library = {.bias = cursor_uint(&cursor, word_size)};
        struct image_spec spec = {.path = cursor_text(&cursor, length), .word_size = word_size};
        if (cursor.overrun || length > PATH_MAX || !length || memchr(spec.path.data, 0, length)) {
            profile_warn(reading->profile,
                         "%s is damaged at offset %zu, or belongs to another log; the libraries "
                         "from there on have no names",
                         input->path, offset);
            break;
        }
        TRY(symbolizer_image(symbolizer, spec, &library.image));
        const struct image_layout *layout = image_layout(library.image);
        library.start =
            library.bias + (layout->segments.count ? layout->segments.items[0].address : 0);
        TRY_ALLOC(vec_push(libraries, library));
    }
    return NULL;
}

static int compare_libraries(const void *left, const void *right) {
    const struct library *a = left, *b = right;
    return COMPARE(a->start, b->start);
}

static struct error *map_libraries(library_list *libraries, struct address_space *space) {
    if (libraries->count)
        qsort(libraries->items, libraries->count, sizeof *libraries->items, compare_libraries);
    VEC_EACH (library, libraries) {
        const struct image_layout *layout = image_layout(library->image);
        struct mapping mapping = {library->start, library->start + MISSING_LIBRARY_SIZE,
                                  library->start - library->bias, 0, library->image};
        if (layout->segments.count)
            mapping.end = library->bias + vec_last(&layout->segments).address +
                          vec_last(&layout->segments).size;
        else if (library < &vec_last(libraries))
            mapping.end = MIN(mapping.end, library[1].start);
        if (library->start)
            TRY(address_space_map(space, mapping));
    }
    return address_space_seal(space);
}

struct error *jprof_read_map(struct reading *reading, unsigned word_size,
                             struct jprof_process *process) {
    AUTO_FREE char *path = NULL;
    TRY(find_map(reading->path, &path));
    if (!path) {
        profile_warn(reading->profile, "no jprof-map lies beside it, so functions in libraries "
                                       "have no names; the recorder writes one at a pause or exit");
        return NULL;
    }
    AUTO(input_release) struct input *input = NULL;
    AUTO(vec_free) library_list libraries = {0};
    TRY(input_open_named(reading->context, path, &input));
    TRY(parse_map(reading, input, word_size, process->symbolizer, &libraries));
    return map_libraries(&libraries, &process->libraries);
}

struct image *jprof_place(const struct jprof_process *process, uint64_t *address) {
    if (process->program_is_placed &&
        image_segment(process->program, *address - process->program_bias)) {
        *address -= process->program_bias;
        return process->program;
    }
    const struct mapping *mapping = address_space_find(&process->libraries, *address, 0).mapping;
    if (!mapping)
        return NULL;
    *address = mapping_offset(mapping, *address);
    return mapping->image;
}

void jprof_process_free(struct jprof_process *process) {
    address_space_free(&process->libraries);
    symbolizer_free(&process->symbolizer);
}
