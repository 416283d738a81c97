/* The files of an experiment, and the packets in them: u16 size, u16 type, then the body. */
#include "gprofng.h"
#include "profsh/path.h"

#include <inttypes.h>

#define PACKET_HEADER 4
#define SMALLEST_BLOCK 16384

/* A file that is absent leaves NULL, which is no error. */
static struct error *open_file(const struct gp_experiment *experiment, struct text name,
                               struct input **input) {
    AUTO_FREE char *path = mem_format("%s/%.*s", experiment->folder, TEXT_ARGS(name));
    TRY_ALLOC(path);
    if (!path_is_file(path))
        return NULL;
    return error_wrap(input_open_named(experiment->run->reading->context, path, input), "%s%.*s",
                      experiment->prefix, TEXT_ARGS(name));
}

struct error *gp_read_file(const struct gp_experiment *experiment, const char *name, char **data,
                           uint64_t *size) {
    AUTO(input_release) struct input *input = NULL;
    TRY(open_file(experiment, text_of(name), &input));
    *size = input ? input->size : 0;
    return input ? input_read_all(input, data) : NULL;
}

/* A size of 0 marks the untouched rest of a block. */
static size_t to_next_block(uint64_t offset) {
    return SMALLEST_BLOCK - offset % SMALLEST_BLOCK;
}

static bool is_padding(uint16_t type) {
    return !type || type == UINT16_MAX;
}

bool gp_take_packet(struct cursor *cursor, const void *file_start, struct gp_packet *packet) {
    while (cursor_left(cursor) >= PACKET_HEADER) {
        size_t size = load_uint(cursor->at, 2, cursor->big_endian);
        uint16_t type = (uint16_t)load_uint(cursor->at + 2, 2, cursor->big_endian);
        if (size >= PACKET_HEADER && !is_padding(type)) {
            *packet = (struct gp_packet){cursor->at, size, type, NULL, cursor->big_endian};
            return cursor_take(cursor, size);
        }
        if (size < PACKET_HEADER)
            size = to_next_block((uint64_t)(cursor->at - (const uint8_t *)file_start));
        cursor->at += MIN(size, cursor_left(cursor));
    }
    return false;
}

struct error *gp_packets_open(const struct gp_experiment *experiment, enum gp_data data,
                              struct gp_packets *packets) {
    *packets = (struct gp_packets){experiment, &experiment->log.streams[data], NULL, {0}, {0}};
    TRY(open_file(experiment, packets->stream->file, &packets->input));
    if (packets->input) {
        packets->window = window_over(packets->input, 0, UINT64_MAX);
        progress_expect(experiment->run->reading->context, packets->input->size);
    }
    return NULL;
}

static const struct gp_layout *find_layout(const struct gp_stream *stream, uint16_t type) {
    VEC_EACH (layout, &stream->layouts)
        if (layout->type == type)
            return layout;
    return NULL;
}

bool gp_packets_next(struct gp_packets *packets, struct gp_packet *packet) {
    struct window *window = &packets->window;
    bool big_endian = packets->experiment->log.big_endian;
    while (packets->input && window_need(window, PACKET_HEADER)) {
        size_t size = load_uint(window->at, 2, big_endian);
        uint16_t type = (uint16_t)load_uint(window->at + 2, 2, big_endian);
        const struct gp_layout *layout = find_layout(packets->stream, type);
        if (LIKELY(layout && size >= layout->size && window_need(window, size))) {
            *packet = (struct gp_packet){window->at, size, type, layout, big_endian};
            window->at += size;
            return true;
        }
        uint64_t offset = window_offset(window);
        if (layout && size)
            tally_add(&packets->damaged, offset);
        window_seek(window, offset + (size < PACKET_HEADER ? to_next_block(offset) : size));
    }
    if (packets->input && window_ready(window))
        tally_add(&packets->damaged, window_offset(window));
    return false;
}

static void warn_of_damage(const struct gp_packets *packets) {
    struct profile *profile = packets->experiment->profile;
    string_id place = profile_format(profile, "%s%.*s: offset", packets->experiment->prefix,
                                     TEXT_ARGS(packets->stream->file));
    tally_warn(profile, packets->damaged, profile_chars(profile, place),
               "an event is cut short or damaged and was dropped");
}

struct error *gp_packets_end(struct gp_packets *packets) {
    const struct gp_experiment *experiment = packets->experiment;
    if (!packets->input && packets->stream->file.size)
        profile_warn(experiment->profile, "%s%.*s is missing, and with it the events that it held",
                     experiment->prefix, TEXT_ARGS(packets->stream->file));
    else if (packets->damaged.count)
        warn_of_damage(packets);
    else if (packets->input && packets->input->size % SMALLEST_BLOCK)
        profile_warn(experiment->profile,
                     "%s%.*s: offset %" PRIu64 ": the file ends inside a block, so it was cut and "
                     "events may be missing",
                     experiment->prefix, TEXT_ARGS(packets->stream->file), packets->input->size);
    return window_end(&packets->window);
}

void gp_packets_free(struct gp_packets *packets) {
    window_free(&packets->window);
    input_release(&packets->input);
}
