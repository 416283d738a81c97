/* Packs a digest for the page. lua/profsh/render/assets/unpack.js reads it.
 *
 * Numbers are varints, and those that may be negative are zigzag-coded. They go column by column,
 * which compresses best:
 *
 *     stacks  their count; how far each is from its parent; then the function of each
 *     rows    for each set: whether it has merged stacks; its count; and the columns track, stack,
 *             duration, time, the metrics and any lifetimes
 *
 * A column begins with the factor that all its values share, or with 0 if it repeats the durations.
 * Tracks and stacks are differences from the row before, and times from the end of that row. */
#include "profsh/protobuf.h"
#include "profsh/writers.h"

#include <zlib.h>

/* Higher levels take several times as long, and save little. */
#define DEFLATE_LEVEL 3

static uint64_t common_factor(const int64_t *values, size_t count) {
    uint64_t factor = 0;
    for (size_t row = 0; row < count && factor != 1; row++)
        for (uint64_t rest = magnitude(values[row]); rest;) {
            uint64_t next = factor % rest;
            factor = rest;
            rest = next;
        }
    return MAX(factor, 1);
}

static void put_column(struct buffer *out, const int64_t *values, size_t count) {
    uint64_t factor = common_factor(values, count);
    proto_put_varint(out, factor);
    for (size_t row = 0; row < count; row++)
        proto_put_varint(out, magnitude(values[row]) / factor * 2 - (values[row] < 0));
}

static void read_column(const struct digest_rows *rows, size_t width, size_t cell,
                        int64_t *values) {
    uint64_t before = 0;
    for (size_t row = 0; row < rows->count; row++) {
        const int64_t *cells = digest_row(rows, width, row);
        values[row] = (int64_t)((uint64_t)cells[cell] - before);
        if (cell == ROW_TRACK || cell == ROW_STACK)
            before = (uint64_t)cells[cell];
        else if (cell == ROW_TIME)
            before = (uint64_t)cells[ROW_TIME] + (uint64_t)cells[ROW_DURATION];
    }
}

static struct error *put_rows(struct buffer *out, const struct digest_rows *rows, size_t width) {
    static const size_t key_cells[ROW_METRICS] = {ROW_TRACK, ROW_STACK, ROW_DURATION, ROW_TIME};
    AUTO_FREE int64_t *values = mem_alloc(rows->count + 1, sizeof *values);
    AUTO_FREE int64_t *durations = mem_alloc(rows->count + 1, sizeof *durations);
    TRY_ALLOC(values && durations);
    read_column(rows, width, ROW_DURATION, durations);
    proto_put_varint(out, rows->has_lighter);
    proto_put_varint(out, rows->count);
    for (size_t column = 0; column < width; column++) {
        bool is_metric = column >= ROW_METRICS;
        read_column(rows, width, is_metric ? column : key_cells[column], values);
        if (is_metric && !memcmp(values, durations, rows->count * sizeof *values))
            proto_put_varint(out, 0);
        else
            put_column(out, values, rows->count);
    }
    return NULL;
}

struct error *pack_digest(const struct digest *digest, struct buffer *out) {
    proto_put_varint(out, digest->stacks.count);
    for (size_t stack = 0; stack < digest->stacks.count; stack++)
        proto_put_varint(out, stack - digest->stacks.items[stack].parent);
    VEC_EACH (node, &digest->stacks)
        proto_put_varint(out, node->frame);
    for (size_t set = 0; set < ROW_SET_COUNT; set++)
        TRY(put_rows(out, &digest->rows[set], digest->width));
    TRY_ALLOC(!out->failed);
    return NULL;
}

static void put_base64(struct buffer *out, const uint8_t *bytes, size_t size) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < size; at += 3) {
        size_t taken = MIN(size - at, 3);
        uint32_t group = 0;
        for (size_t i = 0; i < taken; i++)
            group |= (uint32_t)bytes[at + i] << (16 - 8 * i);
        char spelled[] = {'=', '=', '=', '='};
        for (size_t i = 0; i <= taken; i++)
            spelled[i] = digits[group >> (18 - 6 * i) & 63];
        buffer_add(out, (struct text){spelled, sizeof spelled});
    }
}

struct error *pack_as_text(struct text bytes, struct buffer *out) {
    uLongf size = compressBound(bytes.size);
    AUTO_FREE uint8_t *deflated = mem_alloc(size, 1);
    TRY_ALLOC(deflated && compress2(deflated, &size, (const Bytef *)bytes.data, bytes.size,
                                    DEFLATE_LEVEL) == Z_OK);
    put_base64(out, deflated, size);
    TRY_ALLOC(!out->failed);
    return NULL;
}
