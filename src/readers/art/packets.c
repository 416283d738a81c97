/* Versions 4 and 5: packets, of which a block holds one thread's events as LEB128 differences. */
#include "art.h"

#include <inttypes.h>

enum { PACKET_THREAD, PACKET_METHOD, PACKET_BLOCK, PACKET_SUMMARY };
#define LONGEST_PACKET_HEADER 12
#define LONGEST_EVENT 30
#define NS_PER_SECOND 1000000000

struct packet {
    uint8_t type;
    uint64_t id; /* of the thread or method */
    uint32_t events;
    uint64_t body, end; /* offsets; past the end of the file if that is cut */
};

static struct packet peek_packet(struct window *window) {
    window_need(window, LONGEST_PACKET_HEADER);
    struct cursor cursor = cursor_over(window->at, LONGEST_PACKET_HEADER, false); /* padded */
    struct packet packet = {.type = cursor_u8(&cursor)};
    if (packet.type != PACKET_SUMMARY)
        packet.id = cursor_uint(&cursor, packet.type == PACKET_METHOD ? 8 : 4);
    if (packet.type == PACKET_BLOCK)
        packet.events = (uint32_t)cursor_uint(&cursor, 3);
    uint64_t size = cursor_uint(&cursor, packet.type == PACKET_BLOCK ? 4 : 2);
    packet.body = window_offset(window) + (size_t)(cursor.at - window->at);
    packet.end = packet.body + size;
    return packet;
}

static struct error *survey_packet(struct art_trace *trace, struct window *window,
                                   struct packet packet) {
    if (packet.type == PACKET_BLOCK) {
        trace->load[packet.id % ART_LANES] += packet.end - packet.body;
        return NULL;
    }
    if (packet.type == PACKET_SUMMARY)
        return art_read_key(trace, trace->data, packet.body, packet.end, &packet.end);
    window_seek(window, packet.body);
    if (!window_need(window, packet.end - packet.body))
        return NULL;
    struct text text = {(const char *)window->at, packet.end - packet.body};
    return packet.type == PACKET_METHOD
               ? art_add_method(&trace->key, packet.id, text)
               : thread_names_set(&trace->key.threads, (uint32_t)packet.id, THREAD_ANY_TIME, text);
}

struct error *art_survey_packets(struct art_trace *trace) {
    AUTO(window_free) struct window window = window_over(trace->data, trace->start, UINT64_MAX);
    for (trace->end = trace->start; window_need(&window, 1); window_seek(&window, trace->end)) {
        struct packet packet = peek_packet(&window);
        if (packet.type > PACKET_SUMMARY) {
            profile_warn(trace->profile,
                         "offset %" PRIu64 ": unknown packet %u; the rest was dropped", trace->end,
                         packet.type);
            break;
        }
        if (packet.end > trace->data->size) {
            profile_warn(trace->profile, "offset %" PRIu64 ": the last packet is cut short",
                         trace->end);
            if (packet.type == PACKET_BLOCK)
                trace->end = trace->data->size; /* its whole events still count */
            break;
        }
        TRY(survey_packet(trace, &window, packet));
        trace->end = packet.end;
    }
    if (trace->ticks_per_second || trace->key.time_first)
        trace->layout = ART_TIME_FIRST;
    return window_end(&window);
}

/* Moves to the next block of one of the decoder's threads. */
static bool enter_block(struct art_decoder *decoder) {
    struct window *window = &decoder->window;
    while (window_need(window, 1)) {
        struct packet packet = peek_packet(window);
        if (packet.type == PACKET_BLOCK && packet.end > packet.body &&
            art_decoder_owns(decoder, (uint32_t)packet.id)) {
            decoder->block = (struct art_block){.offset = window_offset(window),
                                                .end = packet.end,
                                                .tid = (uint32_t)packet.id,
                                                .events_left = packet.events};
            window_seek(window, packet.body);
            return true;
        }
        window_seek(window, packet.end);
    }
    return false;
}

static uint64_t ticks_to_ns(const struct art_trace *trace, uint64_t ticks) {
    if (trace->ticks_per_second <= ART_CPU_TICKS)
        return ticks;
    __int128_t since_start = (int64_t)(ticks - trace->first_tick);
    return (uint64_t)(since_start * NS_PER_SECOND / trace->ticks_per_second);
}

static void decode_event(struct art_decoder *decoder, struct cursor *cursor, struct art_run *run,
                         size_t index) {
    const struct art_trace *trace = decoder->trace;
    struct art_block *block = &decoder->block;
    block->lead += (uint64_t)cursor_sleb(cursor);
    uint64_t method = block->lead & ~(uint64_t)3;
    enum art_action action = (enum art_action)(block->lead & 3);
    if (trace->layout == ART_METHOD_FIRST)
        block->time += cursor_uleb(cursor);
    if (trace->dual)
        block->cpu += cursor_uleb(cursor);
    if (trace->layout == ART_TIME_FIRST) {
        block->time = ticks_to_ns(trace, block->lead >> 2);
        method = ART_TOP_METHOD;
        if (action == ART_ENTER)
            method = (block->method += (uint64_t)cursor_sleb(cursor)) & ~(uint64_t)3;
    }
    run->records.times[index] = (int64_t)block->time;
    run->records.cpus[index] = (int64_t)block->cpu;
    run->methods[index] = method;
    run->actions[index] = (uint8_t)action;
    run->offsets[index] = window_offset(&decoder->window);
}

static void refuse_block(struct art_decoder *decoder) {
    if (!decoder->window.failure)
        decoder->window.failure = error_new(
            "offset %" PRIu64 ": this block of events does not decode; it is damaged, or in the "
            "layout of the Android 15 previews, which profsh does not read",
            decoder->block.offset);
}

/* Decodes the next events of the current block. */
static void decode_block(struct art_decoder *decoder, struct art_run *run) {
    struct window *window = &decoder->window;
    struct art_block *block = &decoder->block;
    size_t count = 0;
    while (count < REPLAY_RUN_SIZE && !window->failure && window_offset(window) < block->end) {
        window_need(window, LONGEST_EVENT);
        size_t size = (size_t)MIN(window_ready(window), block->end - window_offset(window));
        struct cursor cursor = cursor_over(window->at, size, false);
        decode_event(decoder, &cursor, run, count);
        window->at = cursor.at;
        if (cursor.overrun && block->end > decoder->trace->end) {
            window_seek(window, block->end); /* the survey has warned of the cut */
            block->end = window_offset(window);
            break;
        }
        /* Some writers keep only 16 bits of the count, so the bytes decide where a block ends. */
        bool has_no_more = !(uint16_t)--block->events_left;
        if (cursor.overrun || (window_offset(window) == block->end && !has_no_more))
            refuse_block(decoder);
        else
            count++;
    }
    run->tid = block->tid;
    run->records.count = count;
}

bool art_decode_packets(struct art_decoder *decoder, struct art_run *run) {
    struct window *window = &decoder->window;
    run->records.count = 0;
    while (!run->records.count && !window->failure &&
           (window_offset(window) < decoder->block.end || enter_block(decoder)))
        decode_block(decoder, run);
    return run->records.count;
}
