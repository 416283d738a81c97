/* Turns records of mapped code into images: files, generated code, the kernel and its modules. */
#include "history.h"

#include <inttypes.h>
#include <stdio.h>

#define MISC_HAS_BUILD_ID 0x4000
#define MAPPED_IN_HUGE_PAGES 0x40000
#define BUILD_ID_ROOM 20

static struct error *map_image(struct history *history, struct address_space *space,
                               struct mapped_code code) {
    code.spec.weak_aliases_last = true;
    TRY(symbolizer_image(history->symbolizer, code.spec, &code.mapping.image));
    if (code.spec.kind != IMAGE_ELF)
        code.mapping.offset = code.mapping.start; /* its symbols have run-time addresses */
    else if (!code.spec.build_id.size)
        TRY_ALLOC(int_map_put(&history->unverified, image_index(code.mapping.image), true));
    return address_space_map(space, code.mapping);
}

static struct error *map_in_dialect(struct recording *recording, struct history *history,
                                    struct mapped_code code, enum cpu_mode mode) {
    struct address_space *space = &history->kernel;
    if (mode != MODE_KERNEL)
        TRY(perf_current_space(history, code.pid, &space));
    TRY(recording->dialect->find_image(recording, history, &code));
    return address_space_map(space, code.mapping);
}

/* A recording made without the right to see the kernel's addresses has no mapping of it. */
struct error *perf_map_whole_kernel(struct recording *recording, struct history *history) {
    struct mapped_code code = {
        .mapping = {.end = UINT64_MAX, .loaded = INT64_MIN},
        .spec = {.kind = IMAGE_KERNEL,
                 .path = TEXT(KERNEL_IMAGE),
                 .build_id = perf_find_build_id(recording, TEXT(KERNEL_IMAGE))}};
    if (recording->dialect)
        return map_in_dialect(recording, history, code, MODE_KERNEL);
    return map_image(history, &history->kernel, code);
}

/* The kernel's own path ends in the name of a symbol, whose address is given as the offset. */
static struct error *map_kernel_code(struct recording *recording, struct history *history,
                                     struct mapped_code code) {
    code.spec.kind = IMAGE_KERNEL_MODULE;
    if (text_starts(code.spec.path, TEXT(KERNEL_IMAGE))) {
        TRY(symbolizer_anchor_kernel(history->symbolizer,
                                     text_after(code.spec.path, sizeof KERNEL_IMAGE - 1),
                                     code.mapping.offset));
        code.spec.kind = IMAGE_KERNEL;
        code.spec.path = TEXT(KERNEL_IMAGE);
    }
    if (!code.spec.build_id.size)
        code.spec.build_id = perf_find_build_id(recording, code.spec.path);
    return map_image(history, &history->kernel, code);
}

static bool is_anonymous(struct text path) {
    static const char *const prefixes[] = {"//anon",  "/dev/zero", "/anon_hugepage", "/SYSV",
                                           "/memfd:", "[anon",     "[heap]",         "[stack"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts(path, text_of(prefixes[i])))
            return true;
    return !path.size;
}

/* A 32-bit process on a 64-bit kernel has another vDSO, which perf gives another name. */
static void tell_vdsos_apart(const struct recording *recording, struct mapped_code *code) {
    if (code->mapping.start <= UINT32_MAX && text_ends(recording->architecture, TEXT("64")))
        code->spec.path = TEXT("[vdso32]");
    code->mapping.offset = 0; /* old kernels give its address there */
}

static struct error *map_user_code(struct recording *recording, struct history *history,
                                   struct mapped_code code) {
    static const struct text deleted = {" (deleted)", 10};
    char jit_map[32];
    if (text_equal(code.spec.path, TEXT("[vdso]"))) {
        tell_vdsos_apart(recording, &code);
        TRY(id_history_set(&history->address_widths, code.pid, code.mapping.loaded,
                           code.mapping.start <= UINT32_MAX ? 32 : 64));
    }
    if (code.is_in_huge_pages || is_anonymous(code.spec.path)) {
        snprintf(jit_map, sizeof jit_map, "/tmp/perf-%" PRId32 ".map", code.pid);
        code.spec = (struct image_spec){.kind = IMAGE_JIT_MAP, .path = text_of(jit_map)};
    } else if (!code.spec.build_id.size) {
        code.spec.build_id = perf_find_build_id(recording, code.spec.path);
    }
    /* What has that path now is probably another build, which only a build id can tell. */
    if (code.spec.build_id.size && text_ends(code.spec.path, deleted))
        code.spec.path.size -= deleted.size;
    struct address_space *space;
    TRY(perf_current_space(history, code.pid, &space));
    return map_image(history, space, code);
}

struct error *perf_apply_mapping(struct recording *recording, struct history *history,
                                 const struct change *change) {
    struct cursor body = change->record.body;
    struct mapped_code code = {.pid = (int32_t)cursor_u32(&body), .mapping.loaded = change->time};
    cursor_u32(&body);
    code.mapping.start = cursor_u64(&body);
    if (__builtin_add_overflow(code.mapping.start, cursor_u64(&body), &code.mapping.end))
        code.mapping.end = UINT64_MAX;
    code.mapping.offset = cursor_u64(&body);
    if (change->record.type == RECORD_MMAP2) {
        size_t size = cursor_u8(&body);
        cursor_take(&body, 3);
        struct text id = cursor_text(&body, BUILD_ID_ROOM);
        id.size = change->record.misc & MISC_HAS_BUILD_ID ? MIN(size, id.size) : 0;
        TRY_ALLOC((code.spec.build_id = perf_keep_as_hex(recording, id)).data);
        code.protection = cursor_u32(&body);
        code.is_in_huge_pages = cursor_u32(&body) & MAPPED_IN_HUGE_PAGES;
    }
    code.spec.path = cursor_string(&body);
    enum cpu_mode mode = change->record.misc & MODE_MASK;
    if (body.overrun || mode > MODE_USER)
        return NULL;
    if (recording->dialect)
        return map_in_dialect(recording, history, code, mode);
    return mode == MODE_KERNEL ? map_kernel_code(recording, history, code)
                               : map_user_code(recording, history, code);
}

/* Code that the kernel generates, nearly always from a BPF program. */
struct error *perf_apply_kernel_symbol(struct history *history, const struct change *change) {
    enum { UNREGISTER = 1 };
    struct cursor body = change->record.body;
    uint64_t start = cursor_u64(&body), size = cursor_u32(&body);
    cursor_u16(&body);
    bool is_removal = cursor_u16(&body) & UNREGISTER;
    struct text name = cursor_string(&body);
    if (body.overrun || is_removal)
        return NULL;
    /* Addresses are reused, so each program is given a range of its own in the image. */
    struct mapping mapping = {start, start + size, (uint64_t)change->position << 24, change->time,
                              NULL};
    struct image_spec spec = {.kind = IMAGE_SUPPLIED, .path = TEXT("[bpf]")};
    TRY(symbolizer_image(history->symbolizer, spec, &mapping.image));
    TRY(image_add_symbol(mapping.image, mapping.offset, size, name));
    return address_space_map(&history->kernel, mapping);
}

/* A loader maps a segment up to the end of its last page. The first segment may be mapped longer,
 * to reserve room for the others. */
static bool fits_file(const struct mapping *mapping) {
    const struct image_layout *layout = image_layout(mapping->image);
    uint64_t end = mapping_offset(mapping, mapping->end);
    VEC_EACH (segment, &layout->segments) {
        uint64_t segment_end = segment->offset + segment->size;
        for (uint64_t page = 4096; segment->executable && page <= 65536; page *= 4)
            if (end == (segment_end + page - 1) / page * page)
                return true;
        if (segment->executable && !segment->offset && !mapping->offset && end >= segment_end)
            return true;
    }
    return !layout->segments.count; /* as in what `perf inject --jit` writes */
}

struct error *perf_reject_other_builds(const struct history *history,
                                       const struct int_map *sampled) {
    AUTO(int_map_free) struct int_map fitting = {0};
    AUTO(vec_free) VEC(struct image *) misfits = {0};
    VEC_EACH (space, &history->spaces)
        VEC_EACH (mapping, &(*space)->mappings) {
            uint32_t index = image_index(mapping->image);
            if (!int_map_get(sampled, index) || !int_map_get(&history->unverified, index))
                continue;
            TRY_ALLOC(fits_file(mapping) ? int_map_put(&fitting, index, true)
                                         : vec_push(&misfits, mapping->image));
        }
    VEC_EACH (image, &misfits)
        if (!int_map_get(&fitting, image_index(*image)))
            image_reject(*image);
    return NULL;
}
