/* Finds the copy of a binary that the collector put in the experiment's archives folder. */
#include "gprofng.h"
#include "profsh/path.h"

#define HASH_LENGTH 11
#define CRC_POLYNOMIAL 0x807
#define STUDIO_FUNCTION 0x0500

/* Archived names end in a checksum of the folder that the file came from. */
static void hash_folder(struct text folder, char hash[HASH_LENGTH + 1]) {
    static const char digits[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_";
    uint64_t crc = 0;
    for (size_t i = 0; i < folder.size; i++) {
        crc ^= (uint64_t)(uint8_t)folder.data[i] << 56;
        for (int bit = 0; bit < 8; bit++)
            crc = crc << 1 ^ (crc >> 63 ? CRC_POLYNOMIAL : 0);
    }
    for (size_t i = 0; i < HASH_LENGTH; i++, crc >>= 6)
        hash[i] = digits[crc % 64];
    hash[HASH_LENGTH] = '\0';
}

/* Studio 12.3 archives a list of functions, by file offset, instead of the file. */
static struct error *add_studio_symbols(const struct gp_experiment *experiment, const char *path,
                                        struct image *image) {
    AUTO(input_release) struct input *input = NULL;
    AUTO_FREE char *data = NULL;
    TRY(input_open_named(experiment->run->reading->context, path, &input));
    TRY(input_read_all(input, &data));
    struct cursor file = cursor_over(data, input->size, experiment->log.big_endian);
    for (;;) {
        uint16_t type = cursor_u16(&file), size = cursor_u16(&file);
        const uint8_t *body = size >= 4 ? cursor_take(&file, size - 4U) : NULL;
        if (!body)
            return NULL;
        struct cursor record = cursor_over(body, size - 4U, file.big_endian);
        uint32_t offset = cursor_u32(&record), length = cursor_u32(&record);
        if (type == STUDIO_FUNCTION && cursor_take(&record, 4))
            TRY(image_add_symbol(image, offset, length, cursor_string(&record)));
    }
}

struct error *gp_file_image(struct gp_experiment *experiment, struct text path,
                            struct image **image, bool *is_archived) {
    struct gp_run *run = experiment->run;
    struct text name = text_base_name(path), folder = text_between(path.data, name.data);
    char hash[HASH_LENGTH + 1];
    hash_folder(folder.size ? folder : TEXT("./"), hash);
    AUTO_FREE char *copy = mem_format("%s/%.*s_%s", run->archives, TEXT_ARGS(name), hash);
    AUTO_FREE char *list = mem_format("%s/%.*s.%s", run->archives, TEXT_ARGS(name), hash);
    TRY_ALLOC(copy && list);
    bool has_copy = path_is_file(copy), has_list = !has_copy && path_is_file(list);
    struct image_spec spec = {.kind = has_list ? IMAGE_SUPPLIED : IMAGE_ELF,
                              .path = path,
                              .copy = has_copy ? copy : NULL,
                              .is_program = !run->images.count,
                              .short_aliases = true,
                              .word_size = (unsigned)experiment->log.word_size};
    TRY(symbolizer_image(run->symbolizer, spec, image));
    *is_archived = has_copy || has_list;
    if (has_list && image_index(*image) == run->images.count)
        return error_wrap(add_studio_symbols(experiment, list, *image), "%s", list);
    return NULL;
}
