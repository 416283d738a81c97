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

static struct cursor take_counters(const struct event *event, struct cursor *body) {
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

static struct cursor take_branches(const struct event *event, struct cursor *body) {
    uint64_t count = cursor_u64(body);
    if (cursor_left(body)) /* the kernel leaves the index out when it has no branches at all */
        cursor_take(body, word_bytes(event->branch_type & BRANCH_HAS_INDEX));
    struct cursor branches = take_items(body, count, BRANCH_SIZE);
    take_items(body, count, word_bytes(event->branch_type & BRANCH_HAS_COUNTERS));
    return branches;
}

static struct cursor take_stack(struct cursor *body) {
    struct cursor stack = take_items(body, cursor_u64(body), 1);
    uint64_t used = cursor_left(&stack) ? cursor_u64(body) : 0;
    stack.end = stack.at + MIN(used, cursor_left(&stack));
    return stack;
}

static void decode_lists(const struct event *event, struct cursor *body, struct sample *sample) {
    uint64_t fields = event->sample_type;
    struct cursor none = {body->at, body->at, body->big_endian, false};
    sample->counters = fields & SAMPLE_READ ? take_counters(event, body) : none;
    sample->chain = fields & SAMPLE_CHAIN ? take_items(body, cursor_u64(body), 8) : none;
    sample->raw = fields & SAMPLE_RAW ? take_items(body, cursor_u32(body), 1) : none;
    sample->branches = fields & SAMPLE_BRANCHES ? take_branches(event, body) : none;
    sample->register_abi = fields & SAMPLE_REGISTERS ? cursor_u64(body) : 0;
    sample->registers =
        sample->register_abi ? take_items(body, 1, word_bytes(event->register_mask)) : none;
    sample->stack = fields & SAMPLE_STACK ? take_stack(body) : none;
}

static int64_t take_time(struct cursor *body) {
    uint64_t time = cursor_u64(body);
    return (int64_t)MIN(time, AFTER_THE_END);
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

bool perf_decode_sample(const struct event *event, struct record record, struct sample *sample) {
    struct cursor body = record.body;
    uint64_t fields = event->sample_type;
    sample->event = event;
    sample->mode = record.misc & MODE_MASK;
    cursor_take(&body, fields & SAMPLE_IDENTIFIER ? 8 : 0);
    sample->ip = fields & SAMPLE_IP ? cursor_u64(&body) : 0;
    sample->pid = fields & SAMPLE_TID ? (int32_t)cursor_u32(&body) : 0;
    sample->tid = fields & SAMPLE_TID ? (int32_t)cursor_u32(&body) : 0;
    sample->time = fields & SAMPLE_TIME ? take_time(&body) : 0;
    sample->address = fields & SAMPLE_ADDRESS ? cursor_u64(&body) : 0;
    cursor_take(&body, fields & SAMPLE_ID ? 8 : 0);
    cursor_take(&body, fields & SAMPLE_STREAM_ID ? 8 : 0);
    sample->cpu = fields & SAMPLE_CPU ? cursor_u32(&body) : 0;
    cursor_take(&body, fields & SAMPLE_CPU ? 4 : 0);
    sample->period = fields & SAMPLE_PERIOD ? cursor_u64(&body)
                     : event->has_frequency ? 1
                                            : event->period;
    decode_lists(event, &body, sample);
    if (UNLIKELY(event->is_off_cpu) && fields & SAMPLE_RAW && !decode_off_cpu(sample))
        return false;
    return !body.overrun;
}
