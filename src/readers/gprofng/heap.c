/* The heap trace, replayed in time order to find when each allocation was freed.
 *
 * A new block at a live address ends the earlier one, since the collector does not say which block
 * a realloc was given. A mapping that is released in parts becomes one event for each part, of
 * which only the last counts as an allocation. */
#include "gprofng.h"

enum { HEAP_MALLOC, HEAP_FREE, HEAP_REALLOC, HEAP_MMAP, HEAP_MUNMAP };
#define SIZE_BITS 48
#define CORE_BITS 13
#define POLL_INTERVAL 65536

/* Packed, as there are millions. */
struct heap_call {
    int64_t time;
    uint64_t uid, address;
    uint64_t size : SIZE_BITS, core : CORE_BITS, type : 3;
    uint32_t tid;
    uint32_t freed_by; /* 1 + the index of the call that released its last byte */
};

/* Bytes of a mapping: live ones in `mapped`, and in `parts` those released before the rest. */
struct range {
    uint64_t start, end;
    uint32_t call, freed_by;
};
typedef VEC(struct range) range_list;

struct heap_replay {
    struct gp_experiment *experiment;
    struct gp_packets packets;
    VEC(struct heap_call) calls;
    struct int_map blocks; /* 1 + the index of the call, by address */
    range_list mapped;     /* highest first, the order in which the kernel hands them out */
    range_list parts;
    struct int_map released; /* the bytes in `parts`, by call */
};

static void heap_replay_free(struct heap_replay *replay) {
    gp_packets_free(&replay->packets);
    vec_free(&replay->calls);
    int_map_free(&replay->blocks);
    vec_free(&replay->mapped);
    vec_free(&replay->parts);
    int_map_free(&replay->released);
}

static struct error *decode_calls(struct heap_replay *replay) {
    struct gp_run *run = replay->experiment->run;
    struct gp_packets *packets = &replay->packets;
    for (struct gp_packet packet; gp_packets_next(packets, &packet);) {
        struct gp_event event = gp_event_of(&packet);
        uint64_t type = gp_unsigned(&packet, GP_HTYPE), size = gp_unsigned(&packet, GP_HSIZE);
        uint64_t address = gp_unsigned(&packet, GP_HVADDR);
        if (type == HEAP_REALLOC && (address || !size)) {
            struct heap_call release = {
                .time = event.time, .address = gp_unsigned(&packet, GP_HOVADDR), .type = HEAP_FREE};
            run->reallocs++;
            run->reallocs_with_source += release.address != 0;
            TRY_ALLOC(!release.address || vec_push(&replay->calls, release));
        }
        bool failed = !address || gp_signed(&packet, GP_HVADDR) == -1;
        if (failed)
            continue;
        if (type > HEAP_MUNMAP || (type != HEAP_FREE && size >> SIZE_BITS))
            tally_add(&packets->damaged, window_offset(&packets->window) - packet.size);
        else
            TRY_ALLOC(
                vec_push(&replay->calls, (struct heap_call){event.time, event.uid, address, size,
                                                            event.core, type, event.tid, 0}));
    }
    return replay->calls.count > ID_LIMIT
               ? error_new("the heap trace is past the limit of %u events", ID_LIMIT)
               : NULL;
}

static struct error *release_part(struct heap_replay *replay, struct range part) {
    struct heap_call *call = &replay->calls.items[part.call];
    uint64_t released = int_map_get(&replay->released, part.call) + (part.end - part.start);
    if (released == call->size)
        call->freed_by = part.freed_by;
    else
        TRY_ALLOC(int_map_put(&replay->released, part.call, released) &&
                  vec_push(&replay->parts, part));
    return NULL;
}

/* The position of the first live range that starts below `address`. */
static size_t first_below(const range_list *mapped, uint64_t address) {
    size_t low = 0, high = mapped->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (mapped->items[middle].start < address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* An mmap or munmap: either releases what it overlaps. */
static struct error *replay_mapping(struct heap_replay *replay, uint32_t index) {
    const struct heap_call *call = &replay->calls.items[index];
    uint64_t start = call->address, end = start + call->size;
    range_list *mapped = &replay->mapped;
    if (end <= start)
        return NULL;
    TRY_ALLOC(vec_reserve(mapped, mapped->count + 2));
    struct range *ranges = mapped->items, kept[3];
    size_t first = first_below(mapped, end), last = first, count = 0;
    for (; last < mapped->count && ranges[last].end > start; last++)
        TRY(release_part(replay,
                         (struct range){MAX(ranges[last].start, start), MIN(ranges[last].end, end),
                                        ranges[last].call, index + 1}));
    if (last > first && ranges[first].end > end)
        kept[count++] = (struct range){end, ranges[first].end, ranges[first].call, 0};
    if (call->type == HEAP_MMAP)
        kept[count++] = (struct range){start, end, index, 0};
    if (last > first && ranges[last - 1].start < start)
        kept[count++] = (struct range){ranges[last - 1].start, start, ranges[last - 1].call, 0};
    memmove(ranges + first + count, ranges + last, (mapped->count - last) * sizeof *ranges);
    memcpy(ranges + first, kept, count * sizeof *ranges);
    mapped->count = mapped->count - (last - first) + count;
    return NULL;
}

static struct error *replay_calls(struct heap_replay *replay) {
    AUTO(gp_order_free) struct gp_order order = {0};
    struct heap_call *calls = replay->calls.items;
    TRY(gp_order_begin(&order, calls, replay->calls.count, sizeof *calls));
    for (size_t index; gp_order_next(&order, &index);) {
        if (index % POLL_INTERVAL == 0)
            TRY(context_poll(replay->experiment->run->reading->context));
        if (calls[index].type >= HEAP_MMAP) {
            TRY(replay_mapping(replay, (uint32_t)index));
            continue;
        }
        uint64_t earlier = int_map_take(&replay->blocks, calls[index].address);
        if (earlier)
            calls[earlier - 1].freed_by = (uint32_t)index + 1;
        if (calls[index].type != HEAP_FREE)
            TRY_ALLOC(int_map_put(&replay->blocks, calls[index].address, index + 1));
    }
    int_map_free(&replay->blocks);
    return NULL;
}

static struct error *prepare(void *shared, size_t task) {
    struct heap_replay *replay = shared;
    if (task)
        return gp_read_stacks(replay->experiment);
    TRY(decode_calls(replay));
    return replay_calls(replay);
}

static void write_range(const struct heap_replay *replay, struct gp_writer *writer,
                        const string_id *ops, struct range range, bool is_allocation) {
    const struct heap_call *calls = replay->calls.items, *call = &calls[range.call];
    int64_t bytes = (int64_t)(range.end - range.start), live = range.freed_by ? 0 : bytes;
    int64_t freed = range.freed_by
                        ? gp_time(replay->experiment->run, calls[range.freed_by - 1].time)
                        : VALUE_NIL;
    gp_write(writer, (struct gp_event){call->time, call->uid, call->tid, call->core}, 0,
             (int64_t[]){ops[call->type], call->size, (int64_t)range.start, freed, bytes,
                         is_allocation, live, live > 0});
}

struct error *gp_read_heap(struct gp_experiment *experiment) {
    static const struct column_spec columns[] = {FIELD("op", UNIT_TEXT),
                                                 FIELD("size", UNIT_BYTES),
                                                 FIELD("address", UNIT_ADDRESS),
                                                 FIELD("freed", UNIT_NS),
                                                 METRIC("alloc_bytes", UNIT_BYTES),
                                                 METRIC("alloc_count", UNIT_COUNT),
                                                 METRIC("live_bytes", UNIT_BYTES),
                                                 METRIC("live_count", UNIT_COUNT)};
    struct profile *profile = experiment->profile;
    AUTO(heap_replay_free) struct heap_replay replay = {.experiment = experiment};
    TRY(gp_packets_open(experiment, GP_HEAP, &replay.packets));
    TRY(workers_run(experiment->run->reading->context, 2, prepare, &replay));
    const string_id ops[] = {[HEAP_MALLOC] = profile_string(profile, TEXT("malloc")),
                             [HEAP_REALLOC] = profile_string(profile, TEXT("realloc")),
                             [HEAP_MMAP] = profile_string(profile, TEXT("mmap"))};
    AUTO(gp_writer_end)
    struct gp_writer writer = gp_writer_begin(experiment, "heap", columns, COUNT_OF(columns));
    for (uint32_t index = 0; index < replay.calls.count; index++) {
        const struct heap_call *call = &replay.calls.items[index];
        if (index % POLL_INTERVAL == 0)
            TRY(context_poll(experiment->run->reading->context));
        if (call->type == HEAP_FREE || call->type == HEAP_MUNMAP)
            continue;
        uint64_t size = call->size;
        if (call->type == HEAP_MMAP)
            size -= int_map_get(&replay.released, index);
        write_range(&replay, &writer, ops,
                    (struct range){call->address, call->address + size, index, call->freed_by},
                    true);
    }
    VEC_EACH (part, &replay.parts)
        write_range(&replay, &writer, ops, *part, false);
    return gp_packets_end(&replay.packets);
}
