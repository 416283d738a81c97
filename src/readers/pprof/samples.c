/* The second pass: each sample becomes an event. With several workers each fills a profile of its
 * own, and the one that holds the frames stays as it is until they have finished. */
#include "pprof.h"

#include "profsh/event_writer.h"
#include "profsh/merge.h"
#include "profsh/parts.h"
#include "profsh/stack_cache.h"

#include <inttypes.h>

/* A location of many lines, repeated, would let a small file ask for any amount of memory. */
#define DEEPEST_STACK ((size_t)1 << 22)
#define USUAL_LINES 4 /* in a location, at most */

struct parser {
    struct pprof *pprof;
    struct profile *profile;
    struct translation translation; /* of the frames, unless `profile` is the one that holds them */
    uint32_t section_count;
    struct event_writer writer;
    int section_column;
    id_list frames; /* of the current sample, innermost first */
    struct stack_cache *stacks, own_stacks;
    size_t value_count;
    int64_t *row;
    /* The previous sample waits while the current one is read, so that its stack can be
     * prefetched. */
    bool is_waiting;
    id_list waiting_frames;
    size_t waiting_dropped;
    int64_t *waiting_row;
    int64_t rows[2][COLUMN_LIMIT];
};

static void parser_free(struct parser *parser) {
    event_writer_end(&parser->writer);
    translation_free(&parser->translation);
    vec_free(&parser->frames);
    vec_free(&parser->waiting_frames);
    stack_cache_free(&parser->own_stacks);
}

/* `depth` stands for `parser->frames.count`, so that a loop can keep it in a register. */
static ALWAYS_INLINE struct error *add_location(struct parser *parser, uint64_t id, size_t *depth) {
    const struct pprof *pprof = parser->pprof;
    uint64_t run = by_id_get(&pprof->locations, id);
    if (UNLIKELY(!run))
        return pprof_error(parser->pprof, "a sample has a location that the profile lacks");
    if (UNLIKELY(*depth > DEEPEST_STACK))
        return pprof_error(parser->pprof, "a stack is past the limit of 4 million frames");
    const frame_id *frames = pprof->frames.items + (run >> 32);
    size_t count = (uint32_t)run;
    TRY_ALLOC(vec_reserve(&parser->frames, *depth + count + USUAL_LINES));
    frame_id *end = parser->frames.items + *depth;
    /* Copying a few too many saves a branch on the count, which would often be mispredicted. */
    memcpy(end, frames, USUAL_LINES * sizeof *frames);
    if (UNLIKELY(count > USUAL_LINES))
        memcpy(end, frames, count * sizeof *frames);
    *depth += count;
    return NULL;
}

static struct error *add_packed_locations(struct parser *parser, struct cursor packed) {
    size_t depth = parser->frames.count;
    while (cursor_left(&packed))
        TRY(add_location(parser, proto_varint(&packed), &depth));
    parser->frames.count = depth;
    return packed.overrun ? pprof_error(parser->pprof, "a sample is malformed") : NULL;
}

static struct error *scale(const struct parser *parser, uint64_t value, int64_t factor,
                           int64_t *scaled) {
    return __builtin_mul_overflow((int64_t)value, factor, scaled) || *scaled == VALUE_NIL
               ? pprof_error(parser->pprof, "a value overflows 64 bits")
               : NULL;
}

static inline struct error *add_value(struct parser *parser, uint64_t value) {
    const int_list *scales = &parser->pprof->value_scales;
    size_t index = parser->value_count++;
    return index < scales->count ? scale(parser, value, scales->items[index], &parser->row[index])
                                 : NULL;
}

/* Each value may have a unit of its own. */
static struct error *scale_label(const struct parser *parser, const struct pprof_label *label,
                                 const uint64_t *fields, int64_t *value) {
    if (!fields[LABEL_UNIT] || fields[LABEL_UNIT] == label->unit)
        return scale(parser, fields[LABEL_NUMBER], label->scale, value);
    struct text name;
    TRY(pprof_string(parser->pprof, fields[LABEL_UNIT], &name));
    struct scaled_unit own = unit_from_name(name, UNIT_NUMBER);
    const struct column_spec *column = &parser->pprof->kind->columns.items[label->column];
    if (own.unit != column->unit)
        return error_new("offset %" PRIu64 ": the label '%s' has values in %.*s and in another "
                         "unit, which measures something else",
                         parser->pprof->offset, column->name, TEXT_ARGS(name));
    return scale(parser, fields[LABEL_NUMBER], own.scale, value);
}

/* Of several labels with one key, the first counts. */
static struct error *add_label(struct parser *parser, struct cursor bytes) {
    const struct pprof *pprof = parser->pprof;
    uint64_t fields[LABEL_FIELDS];
    proto_integers(bytes, fields, LABEL_FIELDS);
    uint64_t number = int_map_get(&pprof->label_by_key, fields[LABEL_KEY]);
    if (!number)
        return pprof_error(pprof, "the file changed while it was read");
    const struct pprof_label *label = &pprof->labels.items[number - 1];
    int64_t *value = &parser->row[label->column];
    if (pprof->kind->columns.items[label->column].unit != UNIT_TEXT)
        return *value == VALUE_NIL ? scale_label(parser, label, fields, value) : NULL;
    struct text text;
    TRY(pprof_string(pprof, fields[LABEL_TEXT], &text));
    if (!*value)
        *value = fields[LABEL_NUMBER]
                     ? profile_format(parser->profile, "%" PRId64, (int64_t)fields[LABEL_NUMBER])
                     : profile_string(parser->profile, text);
    return NULL;
}

static struct error *add_field(struct parser *parser, struct proto_field *field) {
    if (field->number == SAMPLE_LABEL)
        return add_label(parser, field->bytes);
    if (field->number != SAMPLE_LOCATION && field->number != SAMPLE_VALUE)
        return NULL;
    bool is_location = field->number == SAMPLE_LOCATION;
    if (!field->has_bytes)
        return is_location ? add_location(parser, field->value, &parser->frames.count)
                           : add_value(parser, field->value);
    if (is_location)
        return add_packed_locations(parser, field->bytes);
    struct cursor packed = field->bytes;
    while (cursor_left(&packed))
        TRY(add_value(parser, proto_varint(&packed)));
    return packed.overrun ? pprof_error(parser->pprof, "a sample is malformed") : NULL;
}

/* Counts the inner frames to drop. As in pprof, these reach from the innermost frame to the
 * outermost frame that matches drop_frames and has a kept frame outside it. */
static size_t count_dropped(const struct parser *parser) {
    bool any_kept = false;
    for (size_t i = parser->frames.count; parser->pprof->dropped && i--;) {
        const struct profile *holder = parser->pprof->reading->profile;
        function_id function = holder->frames.items[parser->frames.items[i]].function;
        if (!parser->pprof->dropped[function])
            any_kept = true;
        else if (any_kept)
            return i + 1;
    }
    return 0;
}

static struct error *count_section(struct parser *parser) {
    int64_t section = parser->section_column < 0 ? VALUE_NIL : parser->row[parser->section_column];
    if (section == VALUE_NIL)
        return NULL;
    if (section < 0 || section >= ID_LIMIT)
        return pprof_error(parser->pprof, "the label 'section' is out of range");
    parser->section_count = MAX(parser->section_count, (uint32_t)section + 1);
    return NULL;
}

static void make_waiting(struct parser *parser) {
    size_t dropped = parser->waiting_dropped = count_dropped(parser);
    id_list frames = parser->frames;
    int64_t *row = parser->row;
    parser->frames = parser->waiting_frames;
    parser->row = parser->waiting_row;
    parser->waiting_frames = frames;
    parser->waiting_row = row;
    parser->is_waiting = true;
    if (frames.count > dropped)
        stack_cache_expect(parser->stacks, frames.items + dropped, frames.count - dropped,
                           sizeof(frame_id));
}

static stack_id build_waiting_stack(struct parser *parser) {
    if (parser->waiting_frames.count == parser->waiting_dropped)
        return 0;
    frame_id *frames = parser->waiting_frames.items + parser->waiting_dropped;
    size_t missing = stack_cache_find(parser->stacks);
    const frame_id *known = parser->translation.frames;
    for (size_t i = 0; known && i < missing; i++)
        frames[i] = LIKELY(known[frames[i]]) ? known[frames[i]]
                                             : translate_frame(&parser->translation, frames[i]);
    return stack_cache_finish(parser->stacks, frames);
}

static void finish_waiting(struct parser *parser) {
    if (parser->is_waiting)
        event_writer_add(&parser->writer, build_waiting_stack(parser), parser->waiting_row);
}

static struct error *read_sample(struct parser *parser, struct cursor sample) {
    const struct kind *kind = parser->pprof->kind;
    size_t metrics = parser->pprof->value_scales.count;
    parser->frames.count = parser->value_count = 0;
    for (size_t i = metrics; i < kind->columns.count; i++)
        parser->row[i] = kind->columns.items[i].unit == UNIT_TEXT ? 0 : VALUE_NIL;
    for (struct proto_field field; proto_next(&sample, &field);)
        TRY(add_field(parser, &field));
    if (parser->value_count != metrics)
        return pprof_error(parser->pprof, "a sample does not have one value for each sample type");
    TRY(count_section(parser));
    finish_waiting(parser);
    make_waiting(parser);
    return NULL;
}

static struct error *read_range(struct parser *parser, uint64_t start, uint64_t limit) {
    AUTO(window_free)
    struct window window = window_over(parser->pprof->reading->input, start, limit);
    for (;;) {
        struct proto_field field;
        TRY(pprof_next_field(parser->pprof, &window, &field));
        if (!field.number)
            return window_end(&window);
        if (field.number == PPROF_SAMPLE)
            TRY(read_sample(parser, field.bytes));
    }
}

struct job {
    const struct pprof *pprof;
    size_t idle_parts; /* 1 if part 0, which is the profile with the frames, is left alone */
    uint32_t section_counts[JOBS_LIMIT];
};

static struct error *read_part(void *shared, size_t index, struct profile *part) {
    struct job *job = shared;
    if (index < job->idle_parts)
        return NULL;
    index -= job->idle_parts;
    struct pprof pprof = *job->pprof; /* for an offset of its own */
    int section = KIND_COLUMN(pprof.kind, COLUMN_SECTION);
    AUTO(parser_free)
    struct parser parser = {.pprof = &pprof,
                            .profile = part,
                            .section_column =
                                section < (int)pprof.value_scales.count ? -1 : section};
    parser.stacks =
        pprof.reading->pooled_stacks ? pprof.reading->pooled_stacks : &parser.own_stacks;
    parser.stacks->table = &part->stacks;
    if (job->idle_parts) {
        TRY(translation_init(&parser.translation, part, pprof.reading->profile));
        pprof.kind = profile_kind(part, pprof.kind->name, pprof.kind->columns.items,
                                  pprof.kind->columns.count);
        TRY(profile_check(part));
        pprof.kind->shape = job->pprof->kind->shape;
        pprof.kind->counts_calls = job->pprof->kind->counts_calls;
    }
    parser.row = parser.rows[0];
    parser.waiting_row = parser.rows[1];
    parser.writer = event_writer_begin(part, pprof.kind);
    TRY(read_range(&parser, pprof.bounds[index], pprof.bounds[index + 1]));
    finish_waiting(&parser);
    job->section_counts[index] = parser.section_count;
    return NULL;
}

struct error *pprof_read_samples(struct pprof *pprof) {
    TRY_ALLOC(vec_reserve(&pprof->frames, pprof->frames.count + USUAL_LINES));
    struct job job = {pprof, .idle_parts = pprof->part_count > 1};
    if (pprof->part_count)
        TRY(read_in_parts(pprof->reading->context, pprof->reading->profile,
                          job.idle_parts + pprof->part_count, read_part, &job));
    struct source *source = pprof->reading->profile->sources.items;
    for (size_t i = 0; i < pprof->part_count; i++)
        source->section_count = MAX(source->section_count, job.section_counts[i]);
    return NULL;
}
