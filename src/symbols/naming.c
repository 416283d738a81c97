/* Gives frames their functions: one task for each module, then one pass that interns the names. */
#include "hits.h"
#include "profsh/text_input.h"

#include <inttypes.h>

#define MODULES_IN_NOTE 3

struct module_names {
    struct hits hits;
    struct image *image;
    struct text *names;        /* by hit; hits in one function share the pointer */
    uint64_t *function_starts; /* by hit; only for those without a name */
    struct arena arena;
    bool has_unnamed;
    struct error *unread; /* why its list of symbols could not be used */
};
typedef VEC(struct module_names) module_names_list;

static void module_names_list_free(module_names_list *modules) {
    VEC_EACH (module, modules) {
        free(module->names);
        free(module->function_starts);
        error_free(module->unread);
        arena_free(&module->arena);
    }
    vec_free(modules);
}

static struct error *keep_names(struct module_names *module, const struct choice *choice) {
    AUTO(buffer_free) struct buffer name = {0};
    for (size_t hit = 0; hit < choice->hits.count; hit++) {
        const struct symbol *symbol = &choice->symbols[hit];
        if (!symbol->name.size || symbol->name.size > NAME_LIMIT / 4) {
            module->has_unnamed = true;
        } else if (hit && symbol->name.data == symbol[-1].name.data &&
                   symbol->is_stub == symbol[-1].is_stub) {
            module->names[hit] = module->names[hit - 1];
        } else {
            name.size = 0;
            demangle(&name, symbol->name);
            if (symbol->is_stub)
                buffer_add(&name, TEXT("@plt"));
            const char *copy = arena_copy(&module->arena, buffer_text(&name));
            TRY_ALLOC(copy && !name.failed);
            module->names[hit] = (struct text){copy, name.size};
        }
    }
    return NULL;
}

/* The offset between the addresses in a list of kernel symbols and those of the recorded kernel. */
static uint64_t kernel_shift(const struct symbolizer *symbolizer, uint64_t listed_anchor) {
    bool known = listed_anchor && symbolizer->kernel_anchor_address;
    return known ? listed_anchor - symbolizer->kernel_anchor_address : 0;
}

static void shift_hits(struct hits hits, uint64_t shift) {
    VEC_EACH (hit, &hits)
        hit->address += shift;
}

/* A list that cannot be read leaves `text` NULL: the trace is still useful without those names. */
static struct error *read_symbol_list(struct module_names *module, char **text) {
    const struct image *image = module->image;
    AUTO(input_release) struct input *input = NULL;
    struct error *error = input_open_named(image->symbolizer->context, image->file, &input);
    if (!error)
        error = error_wrap(input_read_text(input, text), "%s", image->file);
    if (!error && !is_symbol_list(text_of(*text)))
        error = error_new("%s: no line starts with an address in hex", image->file);
    if (error && error_is_fatal(error))
        return error;
    module->unread = error;
    return NULL;
}

/* The kernel and all its modules use one list, which is slow to read from /proc. */
static struct error *shared_kallsyms(struct module_names *module, struct text *list) {
    struct symbolizer *symbolizer = module->image->symbolizer;
    pthread_mutex_lock(&symbolizer->lock);
    struct error *error =
        symbolizer->kallsyms_text ? NULL : read_symbol_list(module, &symbolizer->kallsyms_text);
    *list = text_of(symbolizer->kallsyms_text);
    pthread_mutex_unlock(&symbolizer->lock);
    return error;
}

struct error *symbolizer_read_ahead(struct symbolizer *symbolizer) {
    VEC_EACH (image, &symbolizer->images) {
        if (!(*image)->located || !(*image)->file || strcmp((*image)->file, OWN_KALLSYMS) != 0)
            continue;
        struct module_names module = {.image = *image};
        struct text list;
        TRY(shared_kallsyms(&module, &list));
        error_free(module.unread); /* naming the frames meets it again, and reports it */
    }
    return NULL;
}

/* A list of another boot has a `shift`. The kernel moves as a whole, but modules do not. */
static bool kallsyms_applies(const struct image *image, struct text list, uint64_t shift) {
    const struct symbolizer *symbolizer = image->symbolizer;
    if (text_starts(list, TEXT("00000000")) && !kallsyms_address(list, TEXT("_stext")))
        return false; /* it was read without the right to see addresses */
    /* Without a build id, only the same boot shows that the running kernel is the same build. */
    if (!symbolizer->options.kallsyms && !kernel_build_id(symbolizer)[0] &&
        !strcmp(image->file, OWN_KALLSYMS))
        return symbolizer->kernel_anchor_address && !shift;
    return image->spec.kind == IMAGE_KERNEL || !shift;
}

static struct error *name_from_kallsyms(struct module_names *module, struct choice *choice) {
    struct image *image = module->image;
    struct text list;
    TRY(shared_kallsyms(module, &list));
    uint64_t shift =
        kernel_shift(image->symbolizer, kallsyms_address(list, image->symbolizer->kernel_anchor));
    bool is_module = image->spec.kind == IMAGE_KERNEL_MODULE;
    if (!kallsyms_applies(image, list, shift)) {
        image->state = MODULE_MISSING;
    } else {
        shift_hits(choice->hits, shift);
        choose_kallsyms(choice, list, is_module);
        shift_hits(choice->hits, -shift);
    }
    return keep_names(module, choice);
}

static struct error *name_from_elf(struct module_names *module, struct choice *choice) {
    struct image *image = module->image;
    AUTO(elf_file_close) struct elf_file file = {0};
    AUTO(elf_file_close) struct elf_file debug_file = {0};
    bool has_file = image->file && elf_file_open(&file, image->file);
    bool has_debug_file = image->debug_file && elf_file_open(&debug_file, image->debug_file);
    if (image->spec.kind != IMAGE_ELF && image->file && !has_file)
        return name_from_kallsyms(module, choice);
    if (image->spec.kind == IMAGE_KERNEL) {
        uint64_t anchor;
        TRY(elf_symbol_address(has_debug_file ? &debug_file : &file,
                               image->symbolizer->kernel_anchor, &anchor));
        shift_hits(choice->hits, kernel_shift(image->symbolizer, anchor));
    }
    if (has_file && !elf_has_symbol_table(&file) && !has_debug_file)
        elf_file_open_embedded(&debug_file, &file);
    TRY(choose_elf_symbols(choice, &file, &debug_file));
    if (has_file && !choice_is_complete(choice))
        TRY(find_function_bounds(choice, &file));
    return keep_names(module, choice);
}

static struct error *name_module(void *shared, size_t index) {
    struct module_names *module = &((struct module_names *)shared)[index];
    struct image *image = module->image;
    size_t count = module->hits.count;
    AUTO_FREE struct symbol *symbols = mem_zeroed(2 * count, sizeof *symbols);
    TRY_ALLOC(symbols && (module->names = mem_zeroed(count, sizeof *module->names)));
    TRY_ALLOC(module->function_starts = mem_zeroed(count, sizeof *module->function_starts));
    if (!image)
        return NULL;
    image_locate(image);
    struct choice choice = {module->hits, symbols, symbols + count, .spec = &image->spec,
                            .function_starts = module->function_starts};
    if (image->spec.kind != IMAGE_SUPPLIED && image->spec.kind != IMAGE_JIT_MAP)
        return name_from_elf(module, &choice);
    AUTO_FREE char *map = NULL;
    if (image->file)
        TRY(read_symbol_list(module, &map));
    choose_jit_symbols(&choice, text_of(map));
    VEC_EACH (symbol, &image->supplied)
        choice_impose(&choice, (struct symbol){.address = symbol->address,
                                               .size = symbol->size,
                                               .name = symbol->name});
    return keep_names(module, &choice);
}

/* Functions without a name are told apart by their addresses, where those are known. */
static function_id unnamed_function(struct profile *profile, string_id module, uint64_t start) {
    string_id address = start ? profile_format(profile, "0x%" PRIx64, start) : 0;
    return profile_unknown_part(profile, module, address);
}

static void store_names(struct profile *profile, const struct module_names *module) {
    string_id module_name = profile->modules.items[module->hits.items[0].module].name;
    function_id function = 0;
    for (size_t hit = 0; hit < module->hits.count; hit++) {
        struct text name = module->names[hit];
        const uint64_t *start = &module->function_starts[hit];
        if (!hit || name.data != module->names[hit - 1].data ||
            (!name.size && *start != start[-1])) {
            struct function named = {.name = profile_string(profile, name), .module = module_name};
            function = name.size ? profile_function(profile, named)
                                 : unnamed_function(profile, module_name, *start);
        }
        struct frame *frame = &profile->frames.items[module->hits.items[hit].frame];
        frame->function = function;
        frame->address = module->hits.items[hit].address;
    }
}

static void store_search(struct profile *profile, const struct module_names *names) {
    const struct image *image = names->image;
    struct module *module = &profile->modules.items[names->hits.items[0].module];
    module->state = image->state;
    module->file = profile_string(profile, text_of(image->file));
    module->debug_file = profile_string(profile, text_of(image->debug_file));
    module->searched = profile_string(profile, buffer_text(&image->searched));
}

static struct text image_name(const struct image *image) {
    return image->spec.kind == IMAGE_KERNEL ? TEXT("the kernel") : text_base_name(image->spec.path);
}

/* "a, b, c and 2 more", for the modules in this state that have addresses without a name. */
static bool list_modules(const module_names_list *modules, enum module_state state,
                         struct buffer *list) {
    size_t count = 0;
    list->size = 0;
    VEC_EACH (module, modules)
        if (module->image && module->has_unnamed && module->image->state == state &&
            count++ < MODULES_IN_NOTE)
            buffer_format(list, "%s%.*s", list->size ? ", " : "",
                          TEXT_ARGS(image_name(module->image)));
    if (count > MODULES_IN_NOTE)
        buffer_format(list, " and %zu more", count - MODULES_IN_NOTE);
    return count > 0;
}

static struct error *add_notes(struct profile *profile, const module_names_list *modules) {
    static const struct {
        enum module_state state;
        const char *problem;
    } notes[] = {
        {MODULE_OTHER_BUILD, "only another build was found"},
        {MODULE_MISSING, "no file was found"},
        {MODULE_STRIPPED, "only a stripped file was found"},
    };
    AUTO(buffer_free) struct buffer list = {0};
    for (size_t i = 0; i < COUNT_OF(notes); i++)
        if (list_modules(modules, notes[i].state, &list))
            profile_note(profile,
                         "names are missing in %.*s: %s; `profsh symbols` says what to pass",
                         TEXT_ARGS(buffer_text(&list)), notes[i].problem);
    const char *said = "";
    VEC_EACH (module, modules)
        if (module->unread && strcmp(module->unread->message, said) != 0)
            profile_warn(profile, "names are missing: %s", said = module->unread->message);
    TRY_ALLOC(!list.failed);
    return NULL;
}

/* In the order of registration, which does not depend on the number of workers. */
static int compare_modules(const void *left, const void *right) {
    const struct image *a = ((const struct module_names *)left)->image;
    const struct image *b = ((const struct module_names *)right)->image;
    return COMPARE(a ? a->index + 1 : 0, b ? b->index + 1 : 0);
}

/* Pairs each module of the profile with its image. */
static struct error *map_modules(struct symbolizer *symbolizer, struct profile *profile,
                                 struct int_map *images) {
    AUTO(buffer_free) struct buffer path = {0};
    VEC_EACH (image, &symbolizer->images) {
        if ((*image)->failure)
            return error_no_memory();
        path.size = 0;
        utf8_repair(&path, (*image)->spec.path);
        uint64_t key = (uint64_t)profile_find_string(profile, buffer_text(&path)) << 32 |
                       profile_find_string(profile, (*image)->spec.build_id);
        bool is_absent =
            (path.size && !(key >> 32)) || ((*image)->spec.build_id.size && !(uint32_t)key);
        TRY_ALLOC(!path.failed && (is_absent || int_map_put(images, key, (*image)->index + 1)));
    }
    return NULL;
}

static struct error *group_hits(struct symbolizer *symbolizer, struct profile *profile,
                                hit_list *hits, module_names_list *modules) {
    AUTO(int_map_free) struct int_map images = {0};
    TRY(map_modules(symbolizer, profile, &images));
    for (frame_id id = 1; id < profile->frames.count; id++) {
        const struct frame *frame = &profile->frames.items[id];
        if (!frame->function)
            TRY_ALLOC(vec_push(hits, (struct hit){frame->address, id, frame->module}));
    }
    hits_sort(hits);
    for (struct hits rest = {hits->items, hits->count}; rest.count;) {
        struct module_names names = {.hits = hits_next_module(&rest)};
        const struct module *module = &profile->modules.items[names.hits.items[0].module];
        uint64_t number = int_map_get(&images, (uint64_t)module->path << 32 | module->build_id);
        if (number && names.hits.items[0].module)
            names.image = symbolizer->images.items[number - 1];
        TRY_ALLOC(vec_push(modules, names));
    }
    if (modules->count)
        qsort(modules->items, modules->count, sizeof *modules->items, compare_modules);
    return NULL;
}

struct error *symbolizer_name_frames(struct symbolizer *symbolizer, struct profile *profile) {
    AUTO(vec_free) hit_list hits = {0};
    AUTO(module_names_list_free) module_names_list modules = {0};
    TRY(group_hits(symbolizer, profile, &hits, &modules));
    TRY(workers_run(symbolizer->context, modules.count, name_module, modules.items));
    VEC_EACH (module, &modules) {
        if (module->image && module->image->failure)
            return error_no_memory();
        store_names(profile, module);
        if (module->image)
            store_search(profile, module);
    }
    TRY(add_notes(profile, &modules));
    return profile_check(profile);
}
