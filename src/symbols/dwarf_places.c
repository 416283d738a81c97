/* Reads lines and inlined calls from DWARF. Only units that were hit are opened, and each of those
 * is walked once for all of its hits. */
#include "dwarf_places.h"

#include "dwarf_file.h"

#include <dwarf.h>
#include <errno.h>

struct pending_entry {
    Dwarf_Die die;
    uint32_t call; /* the inlined call that it lies in */
};

struct walk {
    struct context *context;
    struct dwarf_file file, shared;
    struct module_places *module;
    Dwarf_Die unit;
    const char *folder; /* where the unit was compiled */
    VEC(struct pending_entry) pending;
    struct int_map known_texts; /* by the address of libdw's string */
    struct buffer scratch;
    /* Several units may describe a function that the linker kept once. The first has its code. */
    uint32_t *owners; /* by hit: the number of its unit */
    uint32_t unit_number;
};

static struct error *keep_scratch(struct walk *walk, const char *key, uint32_t *number) {
    struct module_places *module = walk->module;
    struct text text = buffer_text(&walk->scratch);
    text.size = MIN(text.size, NAME_LIMIT / 4);
    TRY_ALLOC(!walk->scratch.failed && (text.data = arena_copy(&module->arena, text)));
    TRY_ALLOC(vec_push(&module->texts, text));
    *number = (uint32_t)module->texts.count;
    TRY_ALLOC(int_map_put(&walk->known_texts, (uintptr_t)key, *number));
    return NULL;
}

/* Drops the "." and ".." that build systems leave, so that one file has one name. */
static void add_path_parts(struct buffer *path, struct text parts) {
    if (!path->size && text_starts(parts, TEXT("/")))
        buffer_add_byte(path, '/');
    while (parts.size) {
        struct text part = text_split(&parts, '/'), last = text_base_name(buffer_text(path));
        if (text_equal(part, TEXT("..")) && last.size && !text_equal(last, TEXT(".."))) {
            path->size -= last.size;
            path->size -= path->size > 1;
        } else if (part.size && !text_equal(part, TEXT("."))) {
            if (last.size)
                buffer_add_byte(path, '/');
            buffer_add(path, part);
        }
    }
}

static struct error *keep_file(struct walk *walk, const char *path, uint32_t *number) {
    if (!path || (*number = (uint32_t)int_map_get(&walk->known_texts, (uintptr_t)path)))
        return NULL;
    walk->scratch.size = 0;
    /* libdw has put the folder first already, unless the file lies in another, relative one. */
    if (path[0] != '/' && walk->folder && !text_starts(text_of(path), text_of(walk->folder)))
        add_path_parts(&walk->scratch, text_of(walk->folder));
    add_path_parts(&walk->scratch, text_of(path));
    return keep_scratch(walk, path, number);
}

static const char *string_attribute(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static bool number_attribute(Dwarf_Die *die, unsigned name, Dwarf_Word *value) {
    Dwarf_Attribute attribute;
    return !dwarf_formudata(dwarf_attr(die, name, &attribute), value);
}

static struct error *keep_function_name(struct walk *walk, Dwarf_Die *die, uint32_t *number) {
    static const unsigned attributes[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
    const char *name = NULL;
    for (size_t i = 0; !name && i < COUNT_OF(attributes); i++)
        name = string_attribute(die, attributes[i]);
    if (!name || (*number = (uint32_t)int_map_get(&walk->known_texts, (uintptr_t)name)))
        return NULL;
    walk->scratch.size = 0;
    demangle(&walk->scratch, text_of(name));
    return keep_scratch(walk, name, number);
}

/* dwarf_decl_file does the same, but fails an assertion on split DWARF. */
static const char *file_attribute(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    Dwarf_Die unit;
    Dwarf_Files *files;
    bool found = !dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) &&
                 dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) &&
                 !dwarf_getsrcfiles(&unit, &files, NULL);
    return found ? dwarf_filesrc(files, number, NULL, NULL) : NULL;
}

static bool follow(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), die);
}

/* GCC gives a place only to the closure's type, which is that of `this`. */
static bool find_declaration(Dwarf_Die *die, int *line) {
    enum { MOST_QUALIFIERS = 4 };
    if (!dwarf_decl_line(die, line))
        return true;
    bool found = follow(die, DW_AT_object_pointer);
    for (int step = 0; found && step < MOST_QUALIFIERS; step++)
        if ((found = follow(die, DW_AT_type)) && !dwarf_decl_line(die, line))
            return true;
    return false;
}

static struct error *place_lambda(struct walk *walk, Dwarf_Die die, struct inlined_call *call) {
    int line;
    if (!call->name ||
        !text_starts(walk->module->texts.items[call->name - 1], TEXT("operator()")) ||
        !find_declaration(&die, &line))
        return NULL;
    call->lambda_line = (uint32_t)line;
    return keep_file(walk, file_attribute(&die, DW_AT_decl_file), &call->lambda_file);
}

static struct error *add_call(struct walk *walk, Dwarf_Die *die, uint32_t *call) {
    struct inlined_call added = {.site.call = *call};
    Dwarf_Word file, line;
    Dwarf_Files *files;
    TRY(keep_function_name(walk, die, &added.name));
    TRY(place_lambda(walk, *die, &added));
    if (number_attribute(die, DW_AT_call_file, &file) &&
        !dwarf_getsrcfiles(&walk->unit, &files, NULL))
        TRY(keep_file(walk, dwarf_filesrc(files, file, NULL, NULL), &added.site.file));
    if (number_attribute(die, DW_AT_call_line, &line))
        added.site.line = (uint32_t)line;
    TRY_ALLOC(vec_push(&walk->module->calls, added));
    *call = (uint32_t)walk->module->calls.count;
    return NULL;
}

/* Goes through the hits in an entry's ranges. */
struct hit_scan {
    Dwarf_Die *die;
    struct hits hits;
    ptrdiff_t next_range;
    Dwarf_Addr base, end;
    size_t next;
};

static bool next_hit(struct hit_scan *scan, size_t *hit) {
    while (scan->next >= scan->hits.count || scan->hits.items[scan->next].address >= scan->end) {
        Dwarf_Addr start;
        scan->next_range =
            dwarf_ranges(scan->die, scan->next_range, &scan->base, &start, &scan->end);
        if (scan->next_range <= 0)
            return false;
        /* Linkers move the entries of code that they dropped to address 0. */
        scan->next = start > 1 ? hits_from(scan->hits, start) : scan->hits.count;
    }
    *hit = scan->next++;
    return true;
}

static struct hit_scan scan_hits(const struct walk *walk, Dwarf_Die *die) {
    return (struct hit_scan){.die = die, .hits = walk->module->hits};
}

/* Assigns the hits in the range of a function or inlined call to that entry, and sets `entry->call`
 * to the entry's own call. */
static struct error *claim_hits(struct walk *walk, struct pending_entry *entry, bool is_inlined,
                                bool *was_hit) {
    struct hit_scan scan = scan_hits(walk, &entry->die);
    if (!is_inlined)
        entry->call = 0;
    for (size_t hit; next_hit(&scan, &hit);) {
        if (walk->owners[hit] != walk->unit_number)
            continue;
        if (is_inlined && !*was_hit)
            TRY(add_call(walk, &entry->die, &entry->call));
        walk->module->places[hit].call = entry->call;
        *was_hit = true;
    }
    return NULL;
}

static struct error *visit(struct walk *walk, struct pending_entry entry) {
    bool was_hit = false;
    switch (dwarf_tag(&entry.die)) {
    case DW_TAG_inlined_subroutine:
        TRY(claim_hits(walk, &entry, true, &was_hit));
        if (!was_hit)
            return NULL;
        break;
    case DW_TAG_subprogram:
        /* Even a function that was not hit may hold the code of lambdas and nested functions. */
        TRY(claim_hits(walk, &entry, false, &was_hit));
        break;
    case DW_TAG_lexical_block:
    case DW_TAG_namespace:
    case DW_TAG_module:
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
        break;
    default:
        return NULL;
    }
    struct pending_entry child = {.call = entry.call};
    if (!dwarf_child(&entry.die, &child.die))
        TRY_ALLOC(vec_push(&walk->pending, child));
    return NULL;
}

static struct error *find_calls(struct walk *walk, Dwarf_Die *root) {
    struct pending_entry first = {0};
    if (!dwarf_child(root, &first.die))
        TRY_ALLOC(vec_push(&walk->pending, first));
    while (walk->pending.count) {
        struct pending_entry entry = vec_last(&walk->pending);
        if (dwarf_siblingof(&entry.die, &vec_last(&walk->pending).die))
            walk->pending.count--;
        TRY(visit(walk, entry));
    }
    return NULL;
}

static struct error *find_lines(struct walk *walk, bool *any_new) {
    struct hit_scan scan = scan_hits(walk, &walk->unit);
    for (size_t hit; next_hit(&scan, &hit);) {
        struct place *place = &walk->module->places[hit];
        errno = 0;
        Dwarf_Line *row =
            walk->owners[hit] ? NULL : dwarf_getsrc_die(&walk->unit, scan.hits.items[hit].address);
        TRY_ALLOC(row || errno != ENOMEM);
        int line;
        if (!row || dwarf_lineno(row, &line))
            continue;
        place->line = (uint32_t)line;
        TRY(keep_file(walk, dwarf_linesrc(row, NULL, NULL), &place->file));
        walk->owners[hit] = walk->unit_number;
        *any_new = true;
    }
    return NULL;
}

static struct error *walk_units(void *state) {
    struct walk *walk = state;
    Dwarf_CU *unit = NULL;
    uint8_t type;
    while (!dwarf_get_units(walk->file.dwarf, unit, &unit, NULL, &type, &walk->unit, NULL)) {
        TRY(context_poll(walk->context));
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        Dwarf_Attribute folder;
        walk->folder = dwarf_formstring(dwarf_attr(&walk->unit, DW_AT_comp_dir, &folder));
        walk->unit_number++;
        bool any_new = false;
        TRY(find_lines(walk, &any_new));
        if (!any_new)
            continue;
        Dwarf_Die root = walk->unit;
        if (type == DW_UT_skeleton)
            TRY(dwarf_file_split_unit(&walk->file, walk->module->path, walk->unit, &root));
        TRY(find_calls(walk, &root));
    }
    return NULL;
}

static void walk_free(struct walk *walk) {
    dwarf_file_close(&walk->file);
    dwarf_file_close(&walk->shared);
    vec_free(&walk->pending);
    int_map_free(&walk->known_texts);
    buffer_free(&walk->scratch);
    free(walk->owners);
}

struct error *find_places(struct context *context, struct module_places *module) {
    AUTO(walk_free) struct walk walk = {.context = context, .module = module};
    struct elf_file *file = &walk.file.elf;
    if (!elf_file_open(file, module->path) || !elf_has_dwarf(file) ||
        (module->build_id[0] && !build_ids_match(module->build_id, file->build_id)))
        return NULL;
    TRY_ALLOC(module->places = mem_zeroed(module->hits.count, sizeof *module->places));
    TRY_ALLOC(walk.owners = mem_zeroed(module->hits.count, sizeof *walk.owners));
    TRY(dwarf_file_begin(&walk.file));
    TRY(dwarf_file_join_shared(&walk.file, module->path, &walk.shared));
    return walk.file.dwarf ? with_libdw(walk_units, &walk) : NULL;
}

void module_places_free(struct module_places *module) {
    free(module->places);
    vec_free(&module->calls);
    vec_free(&module->texts);
    arena_free(&module->arena);
}
