/* Packed columns. Within one batch most values lie close together, so they are stored as offsets
 * from the smallest, in as few bytes as the largest needs. */
#include "profsh/events.h"

#define UNPACK(type)                                                                               \
    for (size_t row = 0; row < count; row++)                                                       \
    values[row] = (int64_t)(base + (uint64_t)((const type *)data)[row] * scale)

VECTORIZED static void unpack_steps(const struct column *column, size_t count,
                                    int64_t *restrict values) {
    const uint32_t *data = column->data;
    uint64_t base = (uint64_t)column->base;
    uint32_t scale = column->scale;
    for (size_t row = 0; row < count; row++)
        values[row] = (int64_t)(base + (uint64_t)(data[row + 1] - data[row]) * scale);
}

VECTORIZED void column_unpack(const struct column *column, size_t count, int64_t *restrict values) {
    const void *data = column->data;
    uint64_t base = (uint64_t)column->base;
    uint32_t scale = column->scale;
    if (column->has_steps)
        unpack_steps(column, count, values);
    else if (column->width == 1)
        UNPACK(uint8_t);
    else if (column->width == 2)
        UNPACK(uint16_t);
    else if (column->width == 4)
        UNPACK(uint32_t);
    else if (column->width == 8)
        UNPACK(uint64_t);
    else
        for (size_t row = 0; row < count; row++)
            values[row] = (int64_t)base;
}

#define PACK(type)                                                                                 \
    for (size_t row = 0; row < count; row++)                                                       \
    ((type *)data)[row] = (type)((uint64_t)values[row] - (uint64_t)low)

static uint8_t width_for(uint64_t range) {
    if (range > UINT16_MAX)
        return range > UINT32_MAX ? 8 : 4;
    return range > UINT8_MAX ? 2 : range > 0;
}

/* Scaling would turn nil into a number, so such a column is stored already scaled. */
static void pack_with_nil(const int64_t *values, size_t count, uint32_t scale, uint64_t *data) {
    for (size_t row = 0; row < count; row++) {
        int64_t value = values[row];
        data[row] = (uint64_t)value * (value == VALUE_NIL ? 1 : scale);
    }
}

VECTORIZED bool column_pack(struct arena *arena, const int64_t *values, size_t count,
                            uint32_t scale, struct column *column) {
    int64_t low = values[0], high = values[0];
    /* Most columns are constant, which is quicker to find than the range. */
    size_t varying = memcmp(values, values + 1, (count - 1) * sizeof *values) ? count : 0;
    for (size_t row = 0; row < varying; row++) {
        low = MIN(low, values[row]);
        high = MAX(high, values[row]);
    }
    uint8_t width = width_for((uint64_t)high - (uint64_t)low);
    if (low == VALUE_NIL && width)
        width = 8;
    void *data = width ? arena_alloc(arena, count * width) : NULL;
    if (width && !data)
        return false;
    if (low == VALUE_NIL) {
        pack_with_nil(values, width ? count : 0, scale, data);
        *column = (struct column){data, width ? 0 : VALUE_NIL, 1, width, false};
        return true;
    }
    if (width == 1)
        PACK(uint8_t);
    else if (width == 2)
        PACK(uint16_t);
    else if (width == 4)
        PACK(uint32_t);
    else if (width == 8)
        PACK(uint64_t);
    *column = (struct column){data, (int64_t)((uint64_t)low * scale), scale, width, false};
    return true;
}
