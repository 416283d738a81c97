/* The pprof reader: detection, the first pass, and what a profile says about itself. */
#include "pprof.h"

#include <inttypes.h>
#include <time.h>

#define LONGEST_FIELD_HEADER 20
#define ENOUGH_FIELDS 200
/* Each part has to copy the frames that it uses. */
#define SMALLEST_PART ((uint64_t)256 << 10)

static bool is_message(uint64_t number) {
    return number < PPROF_STRING || number == PPROF_PERIOD_TYPE;
}

static bool has_right_type(const struct proto_field *field) {
    return field->number >= PPROF_FIELDS || field->number == PPROF_COMMENT ||
           field->has_bytes == (is_message(field->number) || field->number == PPROF_STRING);
}

/* There is no magic number: the head must parse, and hold more than a Perfetto trace's field 1. */
static enum match detect(const struct input *input) {
    struct cursor head = cursor_over(input->head.data, input->head.size, false);
    size_t telling = 0;
    for (struct proto_field field; telling < ENOUGH_FIELDS && proto_next(&head, &field);) {
        if (!has_right_type(&field) ||
            (is_message(field.number) && !proto_integers(field.bytes, (uint64_t[1]){0}, 1)))
            return MATCH_NONE;
        telling += field.number > PPROF_SAMPLE_TYPE && field.number <= PPROF_STRING;
    }
    bool parses = telling == ENOUGH_FIELDS || (telling >= 2 && !cursor_left(&head));
    return parses && !utf8_is_valid(input->head) ? MATCH_SHAPE : MATCH_NONE;
}

struct error *pprof_error(const struct pprof *pprof, const char *problem) {
    return error_new("offset %" PRIu64 ": %s", pprof->offset, problem);
}

struct error *pprof_any_field(struct pprof *pprof, struct window *window,
                              struct proto_field *field) {
    pprof->offset = window_offset(window);
    window_need(window, LONGEST_FIELD_HEADER);
    struct cursor header = cursor_over(window->at, window_ready(window), false);
    bool is_whole = proto_begin_field(&header, field) && has_right_type(field);
    window->at = header.at;
    if (is_whole && field->has_bytes &&
        (is_whole = field->value <= window->limit && window_need(window, field->value))) {
        field->bytes = cursor_over(window->at, field->value, false);
        window->at += field->value;
    }
    if (is_whole)
        return NULL;
    field->number = 0;
    if (pprof->offset == window->limit || window->failure)
        return NULL;
    return pprof_error(pprof, "the profile is cut short or damaged; its parts refer to each other, "
                              "so none of it can be used");
}

struct error *pprof_string(const struct pprof *pprof, uint64_t index, struct text *text) {
    *text = TEXT("");
    if (index >= pprof->messages[PPROF_STRING].count)
        return pprof_error(pprof, "a name lies past the end of the string table");
    const struct pprof_message *string = &pprof->messages[PPROF_STRING].items[index];
    *text = (struct text){string->bytes, string->size};
    return NULL;
}

/* Labels become columns, which must be known before the first row. */
static struct error *survey_labels(struct pprof *pprof, struct cursor sample) {
    for (struct proto_field field; proto_next(&sample, &field);) {
        uint64_t label[LABEL_FIELDS];
        if (field.number != SAMPLE_LABEL)
            continue;
        if (!proto_integers(field.bytes, label, LABEL_FIELDS))
            return pprof_error(pprof, "a label is malformed");
        uint64_t number = int_map_get(&pprof->label_by_key, label[LABEL_KEY]);
        if (!number) {
            TRY_ALLOC(vec_push(&pprof->labels, (struct pprof_label){.key = label[LABEL_KEY]}));
            number = pprof->labels.count;
            TRY_ALLOC(int_map_put(&pprof->label_by_key, label[LABEL_KEY], number));
        }
        struct pprof_label *known = &pprof->labels.items[number - 1];
        known->has_text |= label[LABEL_TEXT] != 0;
        known->largest = MAX(known->largest, label[LABEL_NUMBER]);
        if (!known->unit)
            known->unit = label[LABEL_UNIT];
    }
    return sample.overrun ? pprof_error(pprof, "a sample is malformed") : NULL;
}

static struct error *keep_field(struct pprof *pprof, struct proto_field field) {
    if (field.number == PPROF_COMMENT) {
        if (!field.has_bytes)
            TRY_ALLOC(vec_push(&pprof->comments, field.value));
        while (cursor_left(&field.bytes))
            TRY_ALLOC(vec_push(&pprof->comments, cursor_uleb(&field.bytes)));
    } else if (field.has_bytes) {
        void *copy = arena_alloc(&pprof->arena, field.value);
        TRY_ALLOC(copy);
        memcpy(copy, field.bytes.at, field.value);
        struct pprof_message message = {copy, field.value, pprof->offset};
        TRY_ALLOC(vec_push(&pprof->messages[field.number], message));
    } else {
        pprof->numbers[field.number] = field.value;
    }
    return NULL;
}

/* Adds the current sample, which ends at `end`, to the last part, or begins a new part with it. */
static void extend_parts(struct pprof *pprof, uint64_t part_size, uint64_t end) {
    if (!pprof->part_count || pprof->offset - pprof->bounds[pprof->part_count - 1] >= part_size)
        pprof->bounds[pprof->part_count++] = pprof->offset;
    pprof->bounds[pprof->part_count] = end;
}

static struct error *first_pass(struct pprof *pprof) {
    const struct reading *reading = pprof->reading;
    unsigned jobs = reading->pooled_stacks ? 1 : reading->context->jobs;
    uint64_t size = reading->input->size;
    uint64_t part_size = size / workers_for(jobs, size, SMALLEST_PART) + 1;
    AUTO(window_free) struct window window = window_over(reading->input, 0, UINT64_MAX);
    for (;;) {
        struct proto_field field;
        TRY(pprof_next_field(pprof, &window, &field));
        if (!field.number)
            return window_end(&window);
        if (field.number == PPROF_SAMPLE) {
            extend_parts(pprof, part_size, window_offset(&window));
            TRY(survey_labels(pprof, field.bytes));
        } else if (field.number < PPROF_FIELDS) {
            TRY(keep_field(pprof, field));
        }
    }
}

static struct error *add_facts(struct pprof *pprof) {
    struct profile *profile = pprof->reading->profile;
    struct text unit;
    time_t start = (time_t)((int64_t)pprof->numbers[PPROF_START_TIME] / 1000000000);
    struct tm date;
    char spelled[64];
    if (start && gmtime_r(&start, &date) && strftime(spelled, sizeof spelled, "%F %T UTC", &date))
        profile_fact(profile, "started", "%s", spelled);
    profile->sources.items[0].start_date = MAX((int64_t)pprof->numbers[PPROF_START_TIME], 0);
    profile->sources.items[0].duration = MAX((int64_t)pprof->numbers[PPROF_DURATION], 0);
    if (pprof->messages[PPROF_PERIOD_TYPE].count && pprof->numbers[PPROF_PERIOD]) {
        uint64_t type[TYPE_FIELDS];
        proto_integers(pprof_content(&vec_last(&pprof->messages[PPROF_PERIOD_TYPE])), type,
                       COUNT_OF(type));
        TRY(pprof_string(pprof, type[TYPE_UNIT], &unit));
        profile_fact(profile, "period", "%" PRId64 " %.*s", (int64_t)pprof->numbers[PPROF_PERIOD],
                     TEXT_ARGS(unit));
    }
    return NULL;
}

static void pprof_free(struct pprof *pprof) {
    for (size_t i = 0; i < PPROF_FIELDS; i++)
        vec_free(&pprof->messages[i]);
    arena_free(&pprof->arena);
    vec_free(&pprof->comments);
    vec_free(&pprof->labels);
    vec_free(&pprof->value_scales);
    vec_free(&pprof->frames);
    int_map_free(&pprof->label_by_key);
    by_id_free(&pprof->locations);
    free(pprof->dropped);
}

static struct error *read_pprof(struct reading *reading) {
    AUTO(pprof_free) struct pprof pprof = {.reading = reading};
    progress_expect(reading->context, reading->input->size); /* the second pass */
    TRY(first_pass(&pprof));
    if (!pprof.messages[PPROF_STRING].count || pprof.messages[PPROF_STRING].items[0].size)
        return pprof_error(&pprof, "the profile has no string table; was it cut short?");
    if (!pprof.messages[PPROF_SAMPLE_TYPE].count)
        return pprof_error(&pprof, "the profile has no sample type");
    TRY(add_facts(&pprof));
    TRY(pprof_find_kind_name(&pprof));
    TRY(pprof_make_columns(&pprof));
    TRY(pprof_read_comments(&pprof));
    TRY(pprof_make_frames(&pprof));
    return pprof_read_samples(&pprof);
}

const struct reader pprof_reader = {
    .name = "pprof", .binary = true, .pools = true, .detect = detect, .read = read_pprof};
