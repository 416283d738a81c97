/* Collects rows of events and packs them into batches. */
#include "profsh/event_writer.h"

struct event_writer event_writer_begin(struct profile *profile, struct kind *kind) {
    return (struct event_writer){
        .profile = profile, .kind = kind, .width = kind ? kind->columns.count : 0, .time_scale = 1};
}

/* Columns that lay a power of two apart would compete for the same lines of the cache. */
static int64_t *column_values(int64_t *columns, size_t capacity, size_t index) {
    return columns + index * (capacity + CACHE_LINE / sizeof *columns);
}

static void move_new_rows(const struct event_writer *writer) {
    size_t first = (writer->count - 1) / NEW_ROWS * NEW_ROWS, count = writer->count - first;
    size_t width = writer->width;
    for (size_t i = 0; i < width; i++) {
        const int64_t *from = writer->new_rows + i;
        int64_t *to = column_values(writer->columns, writer->capacity, i) + first;
#pragma GCC unroll 8
        for (size_t row = 0; row < count; row++)
            to[row] = from[row * width];
    }
}

static bool pack_batch(struct event_writer *writer) {
    struct arena *arena = &writer->profile->arena;
    struct batch batch = {(uint32_t)writer->count, writer->source,
                          arena_alloc(arena, writer->count * sizeof *batch.stacks),
                          arena_alloc(arena, writer->width * sizeof *batch.columns), writer->width};
    if (!batch.stacks || !batch.columns)
        return false;
    memcpy(batch.stacks, writer->stacks, writer->count * sizeof *batch.stacks);
    move_new_rows(writer);
    for (size_t i = 0; i < writer->width; i++) {
        uint32_t scale = writer->kind->columns.items[i].unit == UNIT_NS ? writer->time_scale : 1;
        if (!column_pack(arena, column_values(writer->columns, writer->capacity, i), writer->count,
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

/* The room starts small, since a trace may have a writer for each of thousands of threads. */
static bool grow(struct event_writer *writer) {
    size_t capacity = MIN(MAX(writer->capacity * 4, NEW_ROWS), BATCH_SIZE);
    stack_id *stacks = mem_resize(writer->stacks, capacity, sizeof *stacks);
    if (!stacks)
        return false;
    writer->stacks = stacks;
    if (!writer->new_rows &&
        !(writer->new_rows = mem_alloc(NEW_ROWS * writer->width, sizeof(int64_t))))
        return false;
    int64_t *columns = mem_alloc(writer->width, capacity * sizeof *columns + CACHE_LINE);
    if (!columns)
        return false;
    for (size_t i = 0; writer->count && i < writer->width; i++)
        memcpy(column_values(columns, capacity, i),
               column_values(writer->columns, writer->capacity, i),
               writer->count * sizeof *columns);
    free(writer->columns);
    writer->columns = columns;
    writer->capacity = capacity;
    return true;
}

bool event_writer_make_room(struct event_writer *writer) {
    if (!writer->kind || writer->profile->failure)
        return false;
    if (writer->count == BATCH_SIZE)
        event_writer_flush(writer);
    else if (writer->count)
        move_new_rows(writer);
    if (writer->count == writer->capacity && !grow(writer))
        profile_fail(writer->profile, error_no_memory());
    return !writer->profile->failure;
}

void event_writer_end(struct event_writer *writer) {
    event_writer_flush(writer);
    VEC_EACH (batch, &writer->batches)
        if (!vec_push(&writer->kind->batches, *batch))
            profile_fail(writer->profile, error_no_memory());
    vec_free(&writer->batches);
    free(writer->stacks);
    free(writer->columns);
    free(writer->new_rows);
    *writer = (struct event_writer){0};
}
