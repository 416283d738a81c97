/* Kinds, their columns, and the writer that fills them. */
#include "profsh/model.h"

#define FIRST_CAPACITY 16 /* a trace may have a writer for each of thousands of threads */

const char *unit_name(enum unit unit) {
    static const char *const names[] = {"number",  "count", "ns",   "bytes",
                                        "address", "text",  "ratio"};
    return names[unit];
}

static int find_column(const struct kind *kind, const char *name, bool metrics_only) {
    int aliased = -1;
    for (int i = (int)kind->columns.count - 1; i >= 0; i--) {
        const struct column_spec *spec = &kind->columns.items[i];
        if (metrics_only && !spec->is_metric)
            continue;
        if (!strcmp(spec->name, name))
            return i;
        if (spec->alias && !strcmp(spec->alias, name))
            aliased = i;
    }
    return aliased;
}

int kind_find_column(const struct kind *kind, const char *name) {
    return find_column(kind, name, false);
}

int kind_find_metric(const struct kind *kind, const char *name) {
    return find_column(kind, name, true);
}

uint64_t kind_event_count(const struct kind *kind) {
    uint64_t count = 0;
    VEC_EACH (batch, &kind->batches)
        count += batch->count;
    return count;
}

struct column batch_column(const struct kind *kind, const struct batch *batch, size_t index) {
    if (index < batch->column_count)
        return batch->columns[index];
    const struct column_spec *spec = &kind->columns.items[index];
    return (struct column){.base = spec->is_metric || spec->unit == UNIT_TEXT ? 0 : VALUE_NIL};
}

static const char *keep_name(struct profile *profile, const char *name) {
    return name ? profile_chars(profile, profile_string(profile, text_of(name))) : NULL;
}

int profile_column(struct profile *profile, struct kind *kind, struct column_spec spec) {
    spec.name = keep_name(profile, spec.name);
    spec.alias = keep_name(profile, spec.alias);
    VEC_EACH (known, &kind->columns) {
        if (known->name != spec.name || known->is_metric != spec.is_metric)
            continue;
        if (known->unit == spec.unit)
            return (int)(known - kind->columns.items);
        profile_fail(profile, error_new("'%s' comes both as %s and as %s, which cannot be pooled",
                                        spec.name, unit_name(known->unit), unit_name(spec.unit)));
        return -1;
    }
    if (kind->columns.count == COLUMN_LIMIT)
        profile_fail(profile, error_new("events are past the limit of %d fields", COLUMN_LIMIT));
    else if (!vec_push(&kind->columns, spec))
        profile_fail(profile, error_no_memory());
    else
        return (int)kind->columns.count - 1;
    return -1;
}

static struct kind *find_or_add_kind(struct profile *profile, const char *name) {
    name = keep_name(profile, name);
    VEC_EACH (known, &profile->kinds)
        if ((*known)->name == name)
            return *known;
    struct kind *kind = arena_alloc(&profile->arena, sizeof *kind);
    if (!kind || !vec_push(&profile->kinds, kind)) {
        profile_fail(profile, error_no_memory());
        return NULL;
    }
    *kind = (struct kind){.name = name};
    return kind;
}

struct kind *profile_kind(struct profile *profile, const char *name,
                          const struct column_spec *columns, size_t column_count) {
    struct kind *kind = find_or_add_kind(profile, name);
    for (size_t i = 0; kind && i < column_count; i++)
        if (profile_column(profile, kind, columns[i]) < 0)
            return NULL;
    return profile->failure ? NULL : kind;
}

struct event_writer event_writer_begin(struct profile *profile, struct kind *kind) {
    return (struct event_writer){
        .profile = profile, .kind = kind, .width = kind ? kind->columns.count : 0, .time_scale = 1};
}

static bool pack_batch(struct event_writer *writer) {
    struct arena *arena = &writer->profile->arena;
    struct batch batch = {(uint32_t)writer->count, writer->source,
                          arena_alloc(arena, writer->count * sizeof *batch.stacks),
                          arena_alloc(arena, writer->width * sizeof *batch.columns), writer->width};
    if (!batch.stacks || !batch.columns)
        return false;
    memcpy(batch.stacks, writer->stacks, writer->count * sizeof *batch.stacks);
    for (size_t i = 0; i < writer->width; i++) {
        uint32_t scale = writer->kind->columns.items[i].unit == UNIT_NS ? writer->time_scale : 1;
        if (!column_pack(arena, writer->rows + i, writer->width, writer->count, scale,
                         &batch.columns[i]))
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
