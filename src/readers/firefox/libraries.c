/* Reads a list of libraries, and registers each with the symbolizer. */
#include "firefox.h"
#include "profsh/decimal.h"

#include <ctype.h>

#define GUID_DIGITS 32

struct listed_library {
    struct text name, path, code_id, breakpad_id;
    struct mapping mapping;
};

static uint64_t read_address(struct json *json) {
    struct decimal address; /* it may need all 64 bits */
    return decimal_parse(json_text(json), DECIMAL_EXPONENT, 0, &address) ? address.whole : 0;
}

static struct listed_library read_library(struct json *json, struct arena *arena) {
    struct listed_library library = {TEXT(""), TEXT(""), TEXT(""), TEXT(""), {0}};
    JSON_MEMBERS (json, key) {
        if (JSON_KEY(key, "name"))
            library.name = keep_text(json, arena);
        else if (JSON_KEY(key, "path"))
            library.path = keep_text(json, arena);
        else if (JSON_KEY(key, "codeId"))
            library.code_id = keep_text(json, arena);
        else if (JSON_KEY(key, "breakpadId"))
            library.breakpad_id = keep_text(json, arena);
        else if (JSON_KEY(key, "start"))
            library.mapping.start = read_address(json);
        else if (JSON_KEY(key, "end"))
            library.mapping.end = read_address(json);
        else if (JSON_KEY(key, "offset"))
            library.mapping.offset = read_address(json);
        else
            json_skip(json);
    }
    return library;
}

/* Older files have only Breakpad's id. That is the first 16 bytes of the build id, written as a
 * GUID, in which the first three numbers have their bytes reversed. */
static void spell_build(const struct listed_library *library, struct buffer *out) {
    static const uint8_t byte_order[] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
    struct text guid = library->breakpad_id;
    if (library->code_id.size)
        buffer_add(out, library->code_id);
    else if (guid.size >= GUID_DIGITS && strspn(guid.data, "0") < GUID_DIGITS)
        for (size_t i = 0; i < COUNT_OF(byte_order); i++)
            buffer_add(out, (struct text){guid.data + 2 * (size_t)byte_order[i], 2});
    for (size_t i = 0; i < out->size; i++)
        out->data[i] = (char)tolower((unsigned char)out->data[i]);
}

static struct error *add_library(struct libraries *libraries, struct listed_library listed,
                                 struct symbolizer *symbolizer) {
    AUTO(buffer_free) struct buffer build_id = {0};
    spell_build(&listed, &build_id);
    TRY_ALLOC(!build_id.failed);
    struct image_spec spec = {.kind = IMAGE_ELF,
                              .path = listed.path.size ? listed.path : listed.name,
                              .build_id = buffer_text(&build_id)};
    struct library library = {listed.name.size ? listed.name : text_base_name(spec.path), NULL};
    if (spec.path.size)
        TRY(symbolizer_image(symbolizer, spec, &library.image));
    TRY_ALLOC(vec_push(&libraries->list, library));
    listed.mapping.image = library.image;
    if (listed.mapping.start < listed.mapping.end)
        TRY(address_space_map(&libraries->space, listed.mapping));
    return NULL;
}

struct error *libraries_read(struct libraries *libraries, const struct input *input,
                             struct json_range range, struct symbolizer *symbolizer) {
    AUTO(json_free) struct json json = json_over(input, range);
    JSON_ITEMS (&json)
        TRY(add_library(libraries, read_library(&json, &libraries->arena), symbolizer));
    TRY(json_check(&json));
    return address_space_seal(&libraries->space);
}

void libraries_free(struct libraries *libraries) {
    vec_free(&libraries->list);
    address_space_free(&libraries->space);
    arena_free(&libraries->arena);
}
