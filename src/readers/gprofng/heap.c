/* The heap trace, replayed in time order to find when each allocation was freed.
 *
 * A new block at a live address ends the earlier one, since the collector does not say which block
 * a realloc was given. A block that is left may still have been moved, if a later realloc asked for
 * more than its size; the field `maybe_moved` says so. A mapping that is released in parts becomes
 * one event for each part, of which only the last counts as an allocation. */
#include "gprofng.h"
#include "profsh/allocations.h"
#include "profsh/sorted_runs.h"

enum { HEAP_MALLOC, HEAP_FREE, HEAP_REALLOC, HEAP_MMAP, HEAP_MUNMAP };
#define SIZE_BITS 48
#define CORE_BITS 13
#define POLL_INTERVAL 65536
#define LOOKAHEAD 8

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

struct reallocation {
    int64_t time;
    uint64_t size;
};

struct heap_replay {
    struct gp_experiment *experiment;
    struct gp_packets packets;
    struct gp_writer writer;
    string_id ops[HEAP_MMAP + 1];
    VEC(struct heap_call) calls;
    range_list mapped; /* highest first, the order in which the kernel hands them out */
    range_list parts;
    id_list mappings;        /* the calls that are an mmap */
    struct int_map released; /* the bytes in `parts`, by call */
    /* In time order, each realloc that is larger than all later ones. */
    VEC(struct reallocation) largest_reallocs;
    int64_t last_realloc_to_nothing; /* its time; it frees a block of any size */
};

static void heap_replay_free(struct heap_replay *replay) {
    gp_packets_free(&replay->packets);
    vec_free(&replay->calls);
    vec_free(&replay->mapped);
    vec_free(&replay->parts);
    vec_free(&replay->largest_reallocs);
    vec_free(&replay->mappings);
    gp_writer_end(&replay->writer);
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
            if (!address)
                replay->last_realloc_to_nothing = MAX(replay->last_realloc_to_nothing, event.time);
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

/* Replays an mmap or a munmap. Both release any mapped bytes that they overlap. */
static struct error *replay_mapping(struct heap_replay *replay, uint32_t index) {
    const struct heap_call *call = &replay->calls.items[index];
    uint64_t start = call->address, end = start + call->size;
    range_list *mapped = &replay->mapped;
    TRY_ALLOC(call->type != HEAP_MMAP || vec_push(&replay->mappings, index));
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

static struct error *note_realloc(struct heap_replay *replay, const struct heap_call *call) {
    while (replay->largest_reallocs.count && vec_last(&replay->largest_reallocs).size <= call->size)
        replay->largest_reallocs.count--;
    TRY_ALLOC(vec_push(&replay->largest_reallocs, (struct reallocation){call->time, call->size}));
    return NULL;
}

/* Whether a later realloc could have released this block unseen. A block shrinks in place. */
static bool is_maybe_moved(const struct heap_replay *replay, const struct heap_call *block) {
    if (block->freed_by || replay->experiment->run->reallocs_with_source)
        return false;
    if (replay->last_realloc_to_nothing > block->time)
        return true;
    const struct reallocation *largest = replay->largest_reallocs.items;
    size_t low = 0, high = replay->largest_reallocs.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (largest[middle].time <= block->time)
            low = middle + 1;
        else
            high = middle;
    }
    return low < replay->largest_reallocs.count && largest[low].size > block->size;
}

static struct error *replay_calls(struct heap_replay *replay) {
    AUTO(time_order_free) struct time_order order = {0};
    AUTO(live_blocks_free) struct live_blocks blocks = {0}; /* numbered as 1 + the call's index */
    struct heap_call *calls = replay->calls.items;
    size_t count = replay->calls.count;
    TRY(time_order_begin(&order, calls, count, sizeof *calls));
    for (size_t index; time_order_next(&order, &index);) {
        if (index % POLL_INTERVAL == 0)
            TRY(context_poll(replay->experiment->run->reading->context));
        if (calls[index].type >= HEAP_MMAP) {
            TRY(replay_mapping(replay, (uint32_t)index));
            continue;
        }
        if (index + LOOKAHEAD < count)
            live_blocks_prefetch(&blocks, calls[index + LOOKAHEAD].address);
        if (calls[index].type == HEAP_REALLOC)
            TRY(note_realloc(replay, &calls[index]));
        uint64_t ended;
        if (calls[index].type == HEAP_FREE)
            ended = live_blocks_release(&blocks, calls[index].address);
        else
            TRY_ALLOC(live_blocks_allocate(&blocks, calls[index].address, index + 1, &ended));
        if (ended)
            calls[ended - 1].freed_by = (uint32_t)index + 1;
    }
    return NULL;
}

static struct error *decode_or_read_stacks(void *shared, size_t task) {
    struct heap_replay *replay = shared;
    return task ? gp_read_stacks(replay->experiment) : decode_calls(replay);
}

/* ---- Events ---- */

enum {
    OWN_OP,
    OWN_SIZE,
    OWN_ADDRESS,
    OWN_FREED,
    OWN_ALLOC_BYTES,
    OWN_ALLOC_COUNT,
    OWN_LIVE_BYTES,
    OWN_LIVE_COUNT,
    OWN_MAYBE_MOVED
};

static bool is_block(const struct heap_call *call) {
    return call->type == HEAP_MALLOC || call->type == HEAP_REALLOC;
}

static int64_t freed_time(const struct heap_replay *replay, uint32_t freed_by) {
    return freed_by ? gp_time(replay->experiment->run, replay->calls.items[freed_by - 1].time)
                    : VALUE_NIL;
}

static inline void write_range(struct heap_replay *replay, struct range range, bool is_allocation) {
    const struct heap_call *call = &replay->calls.items[range.call];
    int64_t bytes = (int64_t)(range.end - range.start), live = range.freed_by ? 0 : bytes;
    gp_write(&replay->writer, (struct gp_event){call->time, call->uid, call->tid, call->core}, 0,
             (int64_t[]){replay->ops[call->type], call->size, (int64_t)range.start,
                         freed_time(replay, range.freed_by), bytes, is_allocation, live, live > 0,
                         0});
}

/* Writes every block as if it were never freed, which needs nothing from the replay. */
static struct error *write_blocks(struct heap_replay *replay) {
    for (uint32_t index = 0; index < replay->calls.count; index++) {
        const struct heap_call *call = &replay->calls.items[index];
        if (index % POLL_INTERVAL == 0)
            TRY(context_poll(replay->experiment->run->reading->context));
        if (is_block(call))
            write_range(replay, (struct range){call->address, call->address + call->size, index, 0},
                        true);
    }
    event_writer_flush(&replay->writer.events);
    return NULL;
}

static struct error *replay_or_write(void *shared, size_t task) {
    return task ? write_blocks(shared) : replay_calls(shared);
}

/* Puts what the replay found into the blocks' events. */
static struct error *fill_in_frees(struct heap_replay *replay) {
    struct profile *profile = replay->experiment->profile;
    const struct heap_call *call = replay->calls.items;
    int64_t freed[BATCH_SIZE], maybe_moved[BATCH_SIZE];
    VEC_EACH (batch, &replay->writer.events.batches) {
        for (size_t row = 0; row < batch->count; call++) {
            freed[row] = freed_time(replay, call->freed_by);
            maybe_moved[row] = is_block(call) && is_maybe_moved(replay, call);
            row += is_block(call); /* the next call overwrites the row of one that has no event */
        }
        TRY(batch_set_releases(profile, replay->writer.events.kind, batch, freed));
        TRY_ALLOC(column_pack(&profile->arena, maybe_moved, batch->count, 1,
                              &batch->columns[replay->writer.own_columns[OWN_MAYBE_MOVED]]));
    }
    return NULL;
}

static void write_mappings(struct heap_replay *replay) {
    VEC_EACH (index, &replay->mappings) {
        const struct heap_call *call = &replay->calls.items[*index];
        uint64_t rest = call->size - int_map_get(&replay->released, *index);
        write_range(replay,
                    (struct range){call->address, call->address + rest, *index, call->freed_by},
                    true);
    }
    VEC_EACH (part, &replay->parts)
        write_range(replay, *part, false);
}

struct error *gp_read_heap(struct gp_experiment *experiment) {
    static const struct column_spec columns[] = {[OWN_OP] = FIELD("op", UNIT_TEXT),
                                                 [OWN_SIZE] = COLUMN_SIZE,
                                                 [OWN_ADDRESS] = COLUMN_ADDRESS,
                                                 [OWN_FREED] = COLUMN_FREED,
                                                 [OWN_ALLOC_BYTES] = COLUMN_ALLOC_BYTES,
                                                 [OWN_ALLOC_COUNT] = COLUMN_ALLOC_COUNT,
                                                 [OWN_LIVE_BYTES] = COLUMN_LIVE_BYTES,
                                                 [OWN_LIVE_COUNT] = COLUMN_LIVE_COUNT,
                                                 [OWN_MAYBE_MOVED] =
                                                     FIELD("maybe_moved", UNIT_NUMBER)};
    struct profile *profile = experiment->profile;
    struct context *context = experiment->run->reading->context;
    AUTO(heap_replay_free)
    struct heap_replay replay = {
        .experiment = experiment,
        .writer = gp_writer_begin(experiment, "heap", columns, COUNT_OF(columns)),
        .ops = {[HEAP_MALLOC] = profile_string(profile, TEXT("malloc")),
                [HEAP_REALLOC] = profile_string(profile, TEXT("realloc")),
                [HEAP_MMAP] = profile_string(profile, TEXT("mmap"))}};
    TRY(gp_packets_open(experiment, GP_HEAP, &replay.packets));
    TRY(workers_run(context, 2, decode_or_read_stacks, &replay));
    TRY(workers_run(context, 2, replay_or_write, &replay));
    TRY(fill_in_frees(&replay));
    write_mappings(&replay);
    return gp_packets_end(&replay.packets);
}
