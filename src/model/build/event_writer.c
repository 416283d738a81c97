/* Collects rows of events and packs them into batches. */
#include "profsh/event_writer.h"

#define FIRST_CAPACITY 16 /* a trace may have a writer for each of thousands of threads */

struct event_writer event_writer_begin(struct profile *profile, struct kind *kind) {
    return (struct event_writer){
        .profile = profile, .kind = kind, .width = kind ? kind->columns.count : 0, .time_scale = 1};
}

/* Sets varies[i] to other than 0 if column i is not the same in all rows. Most columns are the
 * same, and one pass along the rows finds that much faster than a pass down each column. */
VECTORIZED static void find_varying(const struct event_writer *writer, int64_t *restrict varies) {
    const int64_t *first = writer->rows;
    size_t width = writer->width;
    memset(varies, 0, width * sizeof *varies);
    for (const int64_t *row = first; row < first + writer->count * width; row += width)
        for (size_t i = 0; i < width; i++)
            varies[i] |= row[i] ^ first[i];
}

static bool pack_batch(struct event_writer *writer) {
    struct arena *arena = &writer->profile->arena;
    struct batch batch = {(uint32_t)writer->count, writer->source,
                          arena_alloc(arena, writer->count * sizeof *batch.stacks),
                          arena_alloc(arena, writer->width * sizeof *batch.columns), writer->width};
    if (!batch.stacks || !batch.columns)
        return false;
    memcpy(batch.stacks, writer->stacks, writer->count * sizeof *batch.stacks);
    int64_t varies[COLUMN_LIMIT];
    find_varying(writer, varies);
    for (size_t i = 0; i < writer->width; i++) {
        uint32_t scale = writer->kind->columns.items[i].unit == UNIT_NS ? writer->time_scale : 1;
        if (!column_pack(arena, writer->rows + i, writer->width, varies[i] ? writer->count : 1,
                         scale, &batch.columns[i]))
            return false;
    }
    return vec_push(&writer->batches, batch);
}

void event_writer_flush(struct event_writer *writer) {
    if (writer->count && !pack_batch(writer))
        profile_fail(writer->profile, error_no_memory());
    writer->count = 0;
}

bool event_writer_make_room(struct event_writer *writer) {
    if (!writer->kind || writer->profile->failure)
        return false;
    if (writer->capacity == BATCH_SIZE) {
        event_writer_flush(writer);
        return true;
    }
    size_t capacity = MAX(writer->capacity * 4, FIRST_CAPACITY);
    stack_id *stacks = mem_resize(writer->stacks, capacity, sizeof *stacks);
    if (stacks)
        writer->stacks = stacks;
    int64_t *rows =
        stacks ? mem_resize(writer->rows, capacity * writer->width, sizeof *rows) : NULL;
    if (!rows) {
        profile_fail(writer->profile, error_no_memory());
        return false;
    }
    writer->rows = rows;
    writer->capacity = capacity;
    return true;
}

void event_writer_end(struct event_writer *writer) {
    event_writer_flush(writer);
    VEC_EACH (batch, &writer->batches)
        if (!vec_push(&writer->kind->batches, *batch))
            profile_fail(writer->profile, error_no_memory());
    vec_free(&writer->batches);
    free(writer->stacks);
    free(writer->rows);
    *writer = (struct event_writer){0};
}
