/* Walks over stretches of records on all workers (see survey.h). */
#include "survey.h"

/* With many stretches, little is left to the scan when one of them cannot be used. */
#define STRETCHES_FOR_A_WORKER 16
#define SMALLEST_STRETCH ((uint64_t)32 << 10)
#define RECORD_ALIGNMENT 8
#define LARGEST_RECORD ((size_t)UINT16_MAX + 1)
/* Other bytes hardly ever look like this many records in a row. */
#define CONVINCING_RECORDS 3

static bool look_like_records(struct cursor bytes) {
    for (size_t count = 0; count < CONVINCING_RECORDS; count++) {
        struct record record;
        if (!perf_take_record(&bytes, &record) || !record.type ||
            record.type > RECORD_COMPRESSED2 || cursor_left(&record.body) % RECORD_ALIGNMENT)
            return false;
    }
    return true;
}

/* Moves the window to the first place where records seem to begin. */
static bool guess_first_record(struct window *window, bool big_endian) {
    window_need(window, (1 + CONVINCING_RECORDS) * LARGEST_RECORD);
    size_t ready = window_ready(window);
    for (size_t skip = 0; skip < MIN(ready, LARGEST_RECORD); skip += RECORD_ALIGNMENT)
        if (look_like_records(cursor_over(window->at + skip, ready - skip, big_endian))) {
            window->at += skip;
            return true;
        }
    return false;
}

/* Only the second pass reads these, and there can be millions. */
static bool is_for_second_pass(uint32_t type) {
    return type == RECORD_SAMPLE || type == RECORD_SWITCH || type == RECORD_SWITCH_CPU_WIDE;
}

static bool ends_stretch(uint32_t type) {
    return type == RECORD_TRACING_DATA || type == RECORD_AUXTRACE || type == RECORD_COMPRESSED ||
           type == RECORD_COMPRESSED2;
}

static struct error *keep_record(struct stretch *stretch, struct record record, uint64_t end) {
    size_t size = cursor_left(&record.body);
    const char *body =
        arena_copy(&stretch->arena, (struct text){(const char *)record.body.at, size});
    TRY_ALLOC(body);
    record.body = cursor_over(body, size, record.body.big_endian);
    TRY_ALLOC(vec_push(&stretch->records, (struct surveyed_record){record, end}));
    return NULL;
}

static uint64_t earliest_start(const struct survey *survey, size_t index) {
    uint64_t size = survey->records.end - survey->records.start;
    if (index == survey->count)
        return survey->records.end;
    return survey->records.start +
           size / survey->count / RECORD_ALIGNMENT * RECORD_ALIGNMENT * index;
}

static struct error *walk_stretch(void *shared, size_t index) {
    const struct survey *survey = shared;
    AUTO(window_free)
    struct window window =
        window_over(survey->records.input, earliest_start(survey, index), survey->records.end);
    struct stretch *stretch = &survey->stretches[index];
    if (!guess_first_record(&window, survey->big_endian))
        return window_end(&window);
    uint64_t end = stretch->start = window_offset(&window);
    uint64_t next_stretch = earliest_start(survey, index + 1);
    struct record record;
    while (end < next_stretch && perf_next_record(&window, survey->big_endian, &record)) {
        if (UNLIKELY(!is_for_second_pass(record.type))) {
            if (ends_stretch(record.type))
                break;
            TRY(keep_record(stretch, record, window_offset(&window)));
        }
        end = window_offset(&window);
    }
    stretch->end = end;
    return window_end(&window);
}

struct error *perf_survey(struct survey *survey, const struct recording *recording,
                          struct chunk records) {
    struct context *context = recording->reading->context;
    records.end = MIN(records.end, records.input->size);
    *survey = (struct survey){.records = records, .big_endian = recording->big_endian};
    if (context->jobs == 1 || recording->dialect || records.end <= records.start)
        return NULL;
    size_t count = workers_for(context->jobs * STRETCHES_FOR_A_WORKER, records.end - records.start,
                               SMALLEST_STRETCH);
    if (count == 1)
        return NULL;
    TRY_ALLOC(survey->stretches = mem_zeroed(count, sizeof *survey->stretches));
    survey->count = count;
    return workers_run(context, count, walk_stretch, survey);
}

void survey_free(struct survey *survey) {
    for (size_t i = 0; i < survey->count; i++) {
        vec_free(&survey->stretches[i].records);
        arena_free(&survey->stretches[i].arena);
    }
    free(survey->stretches);
    *survey = (struct survey){0};
}
