/* Takes a sample apart. Its fields are those of the event's sample_type, in a fixed order. */
#include "kinds.h"
#include "perf.h"

static inline struct cursor take_items(struct cursor *body, uint64_t count, size_t item_size) {
    const uint8_t *start = body->at;
    cursor_take(body, count <= UINT16_MAX ? count * item_size : UINT64_MAX);
    return (struct cursor){start, body->at, body->big_endian, false};
}

static size_t word_bytes(uint64_t bits) {
    return 8 * (size_t)__builtin_popcountll(bits);
}

static ALWAYS_INLINE struct cursor take_counters(const struct event *event, struct cursor *body) {
    uint64_t format = event->read_format;
    if (!(format & READ_GROUP))
        return take_items(body, 1, 8 + word_bytes(format & (READ_TIMES | READ_ID | READ_LOST)));
    uint64_t count = cursor_u64(body);
    cursor_take(body, word_bytes(format & READ_TIMES));
    return take_items(body, count, 8 + word_bytes(format & (READ_ID | READ_LOST)));
}

void perf_next_counter(const struct event *event, struct cursor *counters, uint64_t *value,
                       uint64_t *id) {
    uint64_t format = event->read_format;
    *value = cursor_u64(counters);
    if (!(format & READ_GROUP))
        cursor_take(counters, word_bytes(format & READ_TIMES));
    *id = format & READ_ID ? cursor_u64(counters) : 0;
    cursor_take(counters, word_bytes(format & READ_LOST));
}

static ALWAYS_INLINE struct cursor take_branches(const struct event *event, struct cursor *body) {
    uint64_t count = cursor_u64(body);
    if (cursor_left(body)) /* the kernel leaves the index out when it has no branches at all */
        cursor_take(body, word_bytes(event->branch_type & BRANCH_HAS_INDEX));
    struct cursor branches = take_items(body, count, BRANCH_SIZE);
    take_items(body, count, word_bytes(event->branch_type & BRANCH_HAS_COUNTERS));
    return branches;
}

static ALWAYS_INLINE struct cursor take_stack(struct cursor *body) {
    struct cursor stack = take_items(body, cursor_u64(body), 1);
    uint64_t used = cursor_left(&stack) ? cursor_u64(body) : 0;
    stack.end = stack.at + MIN(used, cursor_left(&stack));
    return stack;
}

static ALWAYS_INLINE void decode_lists(const struct event *event, struct cursor *body,
                                       struct sample *sample) {
    uint64_t fields = event->sample_type;
    if (fields & SAMPLE_READ)
        sample->counters = take_counters(event, body);
    if (fields & SAMPLE_CHAIN)
        sample->chain = take_items(body, cursor_u64(body), 8);
    if (fields & SAMPLE_RAW)
        sample->raw = take_items(body, cursor_u32(body), 1);
    if (fields & SAMPLE_BRANCHES)
        sample->branches = take_branches(event, body);
    if (fields & SAMPLE_REGISTERS) {
        sample->register_abi = cursor_u64(body);
        sample->registers =
            take_items(body, sample->register_abi != 0, word_bytes(event->register_mask));
    }
    if (fields & SAMPLE_STACK)
        sample->stack = take_stack(body);
}

/* The caller has checked that the body holds all of these fields. */
static ALWAYS_INLINE void decode_words(const struct event *event, const uint8_t *body,
                                       bool big_endian, struct sample *sample) {
    uint64_t fields = event->sample_type;
    const struct sample_layout *at = &event->layout;
    if (fields & SAMPLE_IP)
        sample->ip = load_uint(body + at->ip, 8, big_endian);
    if (fields & SAMPLE_TID) {
        sample->pid = (int32_t)load_uint(body + at->pid, 4, big_endian);
        sample->tid = (int32_t)load_uint(body + at->pid + 4, 4, big_endian);
    }
    if (fields & SAMPLE_TIME)
        sample->time = (int64_t)MIN(load_uint(body + at->time, 8, big_endian), AFTER_THE_END);
    if (fields & SAMPLE_ADDRESS)
        sample->address = load_uint(body + at->address, 8, big_endian);
    if (fields & SAMPLE_CPU)
        sample->cpu = (uint32_t)load_uint(body + at->cpu, 4, big_endian);
    if (fields & SAMPLE_PERIOD)
        sample->period = load_uint(body + at->period, 8, big_endian);
    else
        sample->period = event->has_frequency ? 1 : event->period;
}

/* The sample is of the thread that is switched out; its raw data is of the one that wakes. */
static bool decode_off_cpu(struct sample *sample) {
    struct cursor raw = sample->raw;
    sample->pid = (int32_t)cursor_u32(&raw);
    sample->tid = (int32_t)cursor_u32(&raw);
    sample->period = cursor_u64(&raw);
    struct cursor chain = sample->chain = take_items(&raw, cursor_u64(&raw), 8);
    cursor_u64(&chain); /* the marker of user frames */
    sample->ip = cursor_u64(&chain);
    sample->mode = MODE_USER;
    return !raw.overrun;
}

static ALWAYS_INLINE bool decode_body(const struct event *event, struct cursor body,
                                      struct sample *sample) {
    const uint8_t *words = cursor_take(&body, event->layout.lists);
    if (UNLIKELY(!words))
        return false;
    decode_words(event, words, body.big_endian, sample);
    decode_lists(event, &body, sample);
    return !body.overrun;
}

bool perf_decode_sample(const struct event *event, const struct record *record,
                        struct sample *sample) {
    const uint8_t *body = record->body.at;
    size_t size = cursor_left(&record->body);
    if (!sample->event || sample->event->sample_type != event->sample_type ||
        sample->event->is_off_cpu)
        *sample = (struct sample){0};
    sample->event = event;
    sample->mode = record->misc & MODE_MASK;
    /* The compiler makes one version for each byte order. */
    bool is_whole = UNLIKELY(record->body.big_endian)
                        ? decode_body(event, cursor_over(body, size, true), sample)
                        : decode_body(event, cursor_over(body, size, false), sample);
    if (UNLIKELY(event->is_off_cpu) && event->sample_type & SAMPLE_RAW)
        return is_whole && decode_off_cpu(sample);
    return is_whole;
}

struct sample_layout perf_sample_layout(uint64_t sample_type) {
    struct sample_layout layout;
    layout.ip = word_bytes(sample_type & SAMPLE_IDENTIFIER);
    layout.pid = layout.ip + word_bytes(sample_type & SAMPLE_IP);
    layout.time = layout.pid + word_bytes(sample_type & SAMPLE_TID);
    layout.address = layout.time + word_bytes(sample_type & SAMPLE_TIME);
    size_t id = layout.address + word_bytes(sample_type & SAMPLE_ADDRESS);
    layout.id = sample_type & SAMPLE_IDENTIFIER ? 0 : id;
    layout.cpu = id + word_bytes(sample_type & (SAMPLE_ID | SAMPLE_STREAM_ID));
    layout.period = layout.cpu + word_bytes(sample_type & SAMPLE_CPU);
    layout.lists = layout.period + word_bytes(sample_type & SAMPLE_PERIOD);
    return layout;
}
