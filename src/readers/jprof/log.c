/* Reads the log on the workers.
 *
 * Records have no marker, so each part after the first begins at a guess: an offset from which
 * many records look right. A part counts only if the one before it ended exactly there. */
#include "jprof.h"

#include "profsh/event_writer.h"
#include "profsh/merge.h"
#include "profsh/stack_cache.h"

#include <inttypes.h>

#define SMALLEST_PART ((uint64_t)64 << 10)
#define RECORDS_FOR_A_GUESS 12
#define GUESS_SPAN ((size_t)64 << 10)
/* The depth at which backtrace() stops. Frames further out are lost. */
#define CUT_DEPTH 497
/* A flag that is stored together with a frame's id in `known_frames`. */
#define IS_SIGNAL_RETURN ((uint64_t)1 << 32)

static const struct column_spec columns[] = {
    COLUMN_SAMPLES, COLUMN_TIME, COLUMN_SECTION,
    COLUMN_TID, /* last: the first generation has none */
};
enum { SECTION_COLUMN = 2 };

struct part {
    struct profile *profile;
    uint64_t start, limit;
    uint64_t end; /* after the last whole record; at or past `limit` unless the log is damaged */
    uint32_t sections_opened;
    uint64_t records, cut_stacks;
};

struct log {
    struct reading *reading;
    const struct jprof_layout *layout;
    const struct jprof_process *process;
    bool leaf_is_doubled;
    uint64_t first_time;
    struct part parts[JOBS_LIMIT];
};

struct parser {
    const struct log *log;
    struct part *part;
    struct window window;
    struct event_writer writer;
    struct stack_cache stacks;
    struct int_map known_frames[2]; /* by address: exact ones, and return addresses */
};

static void parser_free(struct parser *parser) {
    event_writer_end(&parser->writer);
    window_free(&parser->window);
    stack_cache_free(&parser->stacks);
    int_map_free(&parser->known_frames[0]);
    int_map_free(&parser->known_frames[1]);
}

static uint64_t learn_frame(struct parser *parser, uint64_t address, bool is_return) {
    struct profile *profile = parser->part->profile;
    uint64_t linked = address;
    struct image *image = is_return ? jprof_place(parser->log->process, &linked) : NULL;
    struct frame frame = {.address = address - is_return, .line = is_return ? JPROF_RETURN : 0};
    uint64_t known = image && x86_is_signal_return(image, linked) ? IS_SIGNAL_RETURN
                                                                  : profile_frame(profile, frame);
    if (known && !int_map_put(&parser->known_frames[is_return], address, known))
        profile_fail(profile, error_no_memory());
    return known;
}

/* Returns the number of frames. This is less than `count` if some addresses belonged to the
 * delivery of a signal. */
static inline size_t find_frames(struct parser *parser, const uint8_t *addresses, size_t count,
                                 frame_id *frames) {
    size_t word_size = parser->log->layout->word_size, depth = 0;
    bool is_return = false;
    for (size_t i = 0; i < count; i++) {
        uint64_t address =
            word_size == 8 ? load_le(addresses + 8 * i, 8) : load_le(addresses + 4 * i, 4);
        uint64_t known = int_map_get(&parser->known_frames[is_return], address);
        if (UNLIKELY(!known))
            known = learn_frame(parser, address, is_return);
        /* Beyond a signal's frame comes the instruction that the signal interrupted. */
        is_return = true;
        if (UNLIKELY(known == IS_SIGNAL_RETURN))
            is_return = false;
        else
            frames[depth++] = (frame_id)known;
    }
    return depth;
}

/* `missing` is what stack_cache_find returned for these addresses. */
static stack_id build_stack(struct parser *parser, const uint8_t *addresses, size_t count,
                            size_t missing) {
    frame_id frames[JPROF_DEEPEST];
    if (LIKELY(find_frames(parser, addresses, missing, frames) == missing))
        return stack_cache_finish(&parser->stacks, frames);
    /* With a signal in between, an address alone does not decide its frame. */
    stack_id stack = 0;
    for (size_t depth = find_frames(parser, addresses, count, frames); depth--;)
        stack = stack_push(parser->stacks.table, stack, frames[depth]);
    return stack;
}

static void add_sample(struct parser *parser, const struct jprof_record *record, stack_id stack) {
    struct part *part = parser->part;
    /* The first record opens section 0, flagged or not. */
    part->sections_opened += record->opens_section && (part->records || part->start);
    part->records++;
    part->cut_stacks += record->count >= CUT_DEPTH;
    uint64_t time = record->time - MIN(record->time, parser->log->first_time);
    int64_t *row = event_writer_row(&parser->writer, stack);
    if (!row)
        return;
    *row++ = 1;
    *row++ = (int64_t)time;
    *row++ = part->sections_opened;
    if (parser->log->layout->generation > 1)
        *row = record->thread;
}

struct sample {
    struct jprof_record record;
    const uint8_t *addresses; /* in the window, and without the copy of the leaf */
    size_t count;
};

/* Takes the next record if the window has all of it, and tells the cache to expect its stack. */
static inline bool take_sample(struct parser *parser, struct sample *sample) {
    const struct jprof_layout *layout = parser->log->layout;
    struct window *window = &parser->window;
    if (window_offset(window) >= parser->part->limit ||
        window_ready(window) < layout->header_size ||
        !jprof_decode(layout, window->at, &sample->record) ||
        window_ready(window) < jprof_record_size(layout, &sample->record))
        return false;
    const uint8_t *first = window->at + layout->header_size;
    bool is_doubled = parser->log->leaf_is_doubled && sample->record.count >= 2 &&
                      !memcmp(first, first + layout->word_size, layout->word_size);
    sample->addresses = is_doubled ? first + layout->word_size : first;
    sample->count = sample->record.count - is_doubled;
    stack_cache_expect(&parser->stacks, sample->addresses, sample->count, layout->word_size);
    window->at += jprof_record_size(layout, &sample->record);
    return true;
}

/* Reads the records that the window has after one slide; false if there were none. */
static bool read_window(struct parser *parser) {
    const struct jprof_layout *layout = parser->log->layout;
    struct sample samples[2];
    window_need(&parser->window, layout->header_size + (size_t)JPROF_DEEPEST * layout->word_size);
    if (!take_sample(parser, &samples[0]))
        return false;
    for (size_t turn = 0;; turn ^= 1) {
        const struct sample *sample = &samples[turn];
        size_t missing = stack_cache_find(&parser->stacks);
        bool has_next = take_sample(parser, &samples[turn ^ 1]);
        add_sample(parser, &sample->record,
                   build_stack(parser, sample->addresses, sample->count, missing));
        if (!has_next)
            return true;
    }
}

static struct kind *clock_kind(const struct log *log, struct profile *profile) {
    return profile_kind(profile, "clock", columns,
                        COUNT_OF(columns) - (log->layout->generation == 1));
}

static struct error *read_part(void *shared, size_t index) {
    struct log *log = shared;
    struct part *part = &log->parts[index];
    TRY_ALLOC(part->profile = index ? profile_create() : profile_retain(log->reading->profile));
    AUTO(parser_free)
    struct parser parser = {.log = log,
                            .part = part,
                            .stacks.table = &part->profile->stacks,
                            .window = window_over(log->reading->input, part->start, UINT64_MAX),
                            .writer =
                                event_writer_begin(part->profile, clock_kind(log, part->profile))};
    parser.writer.time_scale = 1000000;
    while (read_window(&parser))
        continue;
    part->end = window_offset(&parser.window);
    return window_end(&parser.window);
}

/* An offset soon after `offset` where a record seems to begin; 0 if there is none. */
static struct error *guess_bound(const struct log *log, uint64_t offset, uint64_t *bound) {
    offset -= offset % log->layout->word_size;
    struct window window = window_over(log->reading->input, offset, offset + GUESS_SPAN);
    window_need(&window, GUESS_SPAN);
    *bound = 0;
    for (; !*bound && window_ready(&window) >= 8; window.at += log->layout->word_size) {
        struct text rest = {(const char *)window.at, window_ready(&window)};
        if (jprof_survey(log->layout, rest, RECORDS_FOR_A_GUESS).records == RECORDS_FOR_A_GUESS)
            *bound = window_offset(&window);
    }
    return window_end(&window);
}

static struct error *split_log(struct log *log, size_t *count) {
    uint64_t size = log->reading->input->size;
    size_t wanted = workers_for(log->reading->context->jobs, size, SMALLEST_PART);
    *count = 1;
    for (size_t i = 1; i < wanted; i++) {
        uint64_t bound;
        TRY(guess_bound(log, size / wanted * i, &bound));
        if (bound <= log->parts[*count - 1].start)
            continue;
        log->parts[*count - 1].limit = log->parts[*count].start = bound;
        ++*count;
    }
    log->parts[*count - 1].limit = size;
    return NULL;
}

/* Appends a part to the first one, whose counts then cover both. */
static struct error *join_part(struct part *whole, struct part *part) {
    TRY(profile_check(part->profile));
    VEC_EACH (batch, &part->profile->kinds.items[0]->batches)
        batch->columns[SECTION_COLUMN].base += whole->sections_opened;
    whole->end = part->end;
    whole->limit = part->limit;
    whole->sections_opened += part->sections_opened;
    whole->records += part->records;
    whole->cut_stacks += part->cut_stacks;
    return profile_absorb(whole->profile, &part->profile, ABSORB_APPEND);
}

static struct error *read_parts(struct log *log) {
    struct part *whole = &log->parts[0];
    uint64_t size = log->reading->input->size;
    size_t count;
    TRY(split_log(log, &count));
    TRY(workers_run(log->reading->context, count, read_part, log));
    for (size_t i = 1; i < count && whole->end == log->parts[i].start; i++)
        TRY(join_part(whole, &log->parts[i]));
    if (whole->end <= whole->limit || whole->end == size)
        return NULL;
    /* A guess fell inside a record. */
    profile_release(&log->parts[1].profile);
    log->parts[1] = (struct part){.start = whole->end, .limit = size};
    TRY(read_part(log, 1));
    return join_part(whole, &log->parts[1]);
}

static void report(const struct log *log) {
    const struct part *whole = &log->parts[0];
    struct profile *profile = whole->profile;
    uint64_t left = log->reading->input->size - whole->end;
    profile->sources.items[0].section_count = whole->sections_opened + 1;
    if (left)
        profile_warn(profile,
                     "offset %" PRIu64 ": record %" PRIu64 " is cut short or damaged; the %" PRIu64
                     " bytes from there on were skipped",
                     whole->end, whole->records + 1, left);
    if (whole->cut_stacks)
        profile_note(profile,
                     "%" PRIu64 " of %" PRIu64
                     " stacks reach the recorder's limit of %d frames, so "
                     "the totals of outer functions are too low",
                     whole->cut_stacks, whole->records, CUT_DEPTH);
}

static void log_free(struct log *log) {
    for (size_t i = 0; i < COUNT_OF(log->parts); i++)
        profile_release(&log->parts[i].profile);
}

struct error *jprof_read_log(struct reading *reading, struct jprof_survey survey,
                             const struct jprof_process *process) {
    AUTO(log_free)
    struct log log = {.reading = reading,
                      .layout = survey.layout,
                      .process = process,
                      .leaf_is_doubled = survey.doubled * 2 > survey.records,
                      .first_time = survey.records ? load_le(reading->input->head.data, 4) : 0};
    TRY(read_parts(&log));
    report(&log);
    return NULL;
}
