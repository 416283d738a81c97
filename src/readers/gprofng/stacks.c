/* data.frameinfo: an event's uid leads to a native and a Java chain of words, innermost first. A
 * chain may end by naming another that continues it, anywhere in the file. */
#include "gprofng.h"

#include <inttypes.h>

enum { PACKET_FRAME = 11, PACKET_CHAIN = 17 };
enum { INFO_NATIVE = 1, INFO_JAVA };
enum { MARK_UNWIND_FAILED = -3, MARK_TRUNCATED, MARK_LEAF_HINT };
#define HEADER_SIZE 16 /* of either packet, and of an info */
#define COMPRESSED 0x80000000U
#define LINK_SIZE 8
#define NATIVE_METHOD (-3) /* as a bytecode index */
#define WORD_LIMIT 8192    /* four times the collector's; it ends a cycle of links */

/* A payload in `chains`: its offset, whether it is linked, and its size in the low 16 bits. */
#define LINKED (1U << 16)
#define OFFSET_SHIFT 17

/* `header` is that of an info or of a chain packet: flags at 4, the chain's uid at 8. */
static bool define_chain(struct gp_stacks *stacks, const uint8_t *header, size_t size,
                         bool big_endian) {
    uint64_t offset = (uint64_t)((const char *)header - stacks->data) + HEADER_SIZE;
    bool is_linked = load_uint(header + 4, 4, big_endian) & COMPRESSED;
    if (size < HEADER_SIZE + (is_linked ? LINK_SIZE : 1U))
        return true;
    return int_map_put(&stacks->chains, load_uint(header + 8, 8, big_endian),
                       offset << OFFSET_SHIFT | (is_linked ? LINKED : 0) | (size - HEADER_SIZE));
}

static struct error *define_frame(struct gp_stacks *stacks, struct gp_packet packet) {
    struct gp_stack stack = {0};
    uint64_t at = load_uint(packet.data + 4, 4, packet.big_endian);
    for (uint64_t size; at + HEADER_SIZE <= packet.size; at += size) {
        const uint8_t *info = packet.data + at;
        size = load_uint(info, 4, packet.big_endian);
        if (!size || size > packet.size - at)
            break;
        uint32_t kind = (uint32_t)load_uint(info + 4, 4, packet.big_endian) & ~COMPRESSED;
        if (kind != INFO_NATIVE && kind != INFO_JAVA)
            continue;
        uint64_t *chain = kind == INFO_JAVA ? &stack.java : &stack.native;
        *chain = load_uint(info + 8, 8, packet.big_endian);
        TRY_ALLOC(define_chain(stacks, info, size, packet.big_endian));
    }
    TRY_ALLOC(vec_push(&stacks->known, stack) &&
              int_map_put(&stacks->numbers, load_uint(packet.data + 8, 8, packet.big_endian),
                          stacks->known.count));
    return NULL;
}

struct error *gp_read_stacks(struct gp_experiment *experiment) {
    struct gp_stacks *stacks = &experiment->stacks;
    if (stacks->is_read)
        return NULL;
    stacks->is_read = true;
    TRY(gp_read_file(experiment, "data.frameinfo", &stacks->data, &stacks->size));
    if (!stacks->data)
        return NULL;
    struct cursor file = cursor_over(stacks->data, stacks->size, experiment->log.big_endian);
    struct gp_packet packet;
    while (gp_take_packet(&file, stacks->data, &packet))
        if (packet.size >= HEADER_SIZE && packet.type == PACKET_FRAME)
            TRY(define_frame(stacks, packet));
        else if (packet.size >= HEADER_SIZE && packet.type == PACKET_CHAIN)
            TRY_ALLOC(define_chain(stacks, packet.data, packet.size, packet.big_endian));
    if (file.overrun)
        tally_add(&stacks->cut, (uint64_t)((const char *)packet.data - stacks->data));
    return NULL;
}

/* Returns the number of words that it put in `words`. */
static size_t collect_words(const struct gp_experiment *experiment, uint64_t uid, uint64_t *words) {
    const struct gp_stacks *stacks = &experiment->stacks;
    const size_t word_size = experiment->log.word_size;
    const bool big_endian = experiment->log.big_endian;
    size_t count = 0;
    for (size_t links = 0; uid && links < WORD_LIMIT && count < WORD_LIMIT; links++) {
        uint64_t payload = int_map_get(&stacks->chains, uid);
        const char *at = stacks->data + (payload >> OFFSET_SHIFT);
        const char *end = at + (uint16_t)payload - (payload & LINKED ? LINK_SIZE : 0);
        uid = payload & LINKED ? load_le(end, LINK_SIZE) : 0;
        for (; (size_t)(end - at) >= word_size && count < WORD_LIMIT; at += word_size)
            words[count++] =
                word_size == 8 ? load_uint(at, 8, big_endian) : load_uint(at, 4, big_endian);
    }
    return count;
}

/* The stack that is being built, innermost frame first. */
struct builder {
    struct gp_experiment *experiment;
    struct gp_stack *stack;
    int64_t time;
    size_t epoch, count;
    frame_id frames[2 * WORD_LIMIT];
};

static int64_t as_signed(const struct builder *builder, uint64_t word) {
    return builder->experiment->log.word_size == 4 ? (int32_t)word : (int64_t)word;
}

static void add_cut_mark(struct builder *builder, int64_t mark) {
    struct text name =
        mark == MARK_TRUNCATED ? TEXT("<Truncated-stack>") : TEXT("<Stack-unwind-failed>");
    builder->frames[builder->count++] = profile_named_frame(builder->experiment->profile, name);
    builder->stack->is_cut = true;
}

/* Adds the native frames; with `only_jni`, just those that a native Java method is running. */
static void add_native(struct builder *builder, bool only_jni) {
    uint64_t words[WORD_LIMIT];
    size_t count = collect_words(builder->experiment, builder->stack->native, words);
    bool in_jvm = false;
    for (size_t i = 0; i < count; i++) {
        int64_t mark = as_signed(builder, words[i]);
        if (UNLIKELY(mark < 0 && mark >= MARK_UNWIND_FAILED)) {
            if (mark != MARK_LEAF_HINT && !only_jni)
                add_cut_mark(builder, mark);
            continue;
        }
        struct gp_code code =
            gp_find_code(builder->experiment, words[i], builder->time, builder->epoch);
        if (only_jni && code.is_generated)
            break;
        in_jvm = code.is_jvm;
        if (builder->count || !code.in_plt) /* a stub's time is its caller's */
            builder->frames[builder->count++] = code.frame;
    }
    if (only_jni && in_jvm) /* the JVM's own native methods stay opaque */
        builder->count = 0;
}

/* The bytecode index is the first four bytes of its word. The other bytes are garbage. */
static int32_t bytecode_index(const struct gp_log *log, uint64_t word) {
    return (int32_t)(log->big_endian && log->word_size == 8 ? word >> 32 : word);
}

/* Java words are pairs of a bytecode index and a method. */
static bool add_java(struct builder *builder) {
    uint64_t words[WORD_LIMIT];
    size_t count = collect_words(builder->experiment, builder->stack->java, words);
    if (count < 2)
        return false;
    builder->stack->has_java = words[1] != 0;
    if (bytecode_index(&builder->experiment->log, words[0]) == NATIVE_METHOD && words[1])
        add_native(builder, true);
    for (size_t i = 1; i < count; i += 2)
        if (as_signed(builder, words[i]) == MARK_TRUNCATED)
            add_cut_mark(builder, MARK_TRUNCATED);
        else
            builder->frames[builder->count++] = gp_java_frame(builder->experiment, words[i]);
    return true;
}

static void build(struct gp_experiment *experiment, struct gp_stack *stack, int64_t time,
                  size_t epoch) {
    struct builder builder; /* not zeroed: `frames` is large */
    builder.experiment = experiment;
    builder.stack = stack;
    builder.time = time;
    builder.epoch = epoch;
    builder.count = 0;
    if (!add_java(&builder))
        add_native(&builder, false);
    stack->stack = trail_follow(&experiment->stacks.trail, &experiment->profile->stacks,
                                builder.frames, builder.count);
    stack->epoch = (uint32_t)epoch + 1;
}

const struct gp_stack *gp_find_stack(struct gp_experiment *experiment, uint64_t uid, int64_t time) {
    struct gp_stacks *stacks = &experiment->stacks;
    uint64_t number = int_map_get(&stacks->numbers, uid);
    if (UNLIKELY(!number)) {
        stacks->unknown_count += uid != 0;
        return NULL;
    }
    struct gp_stack *stack = &stacks->known.items[number - 1];
    size_t epoch = address_space_epoch(&experiment->space, time);
    if (stack->epoch != epoch + 1)
        build(experiment, stack, time, epoch);
    return stack;
}

void gp_report_stacks(const struct gp_experiment *experiment) {
    const struct gp_stacks *stacks = &experiment->stacks;
    if (stacks->cut.count)
        profile_warn(experiment->profile,
                     "%sdata.frameinfo: offset %" PRIu64 ": the last stack is cut short",
                     experiment->prefix, stacks->cut.first);
    if (stacks->unknown_count)
        profile_warn(experiment->profile,
                     "%sdata.frameinfo %s of %" PRIu64 " of the events, which count as (no stack)",
                     experiment->prefix,
                     stacks->data ? "lacks the stacks" : "is missing, and with it the stacks",
                     stacks->unknown_count);
}

void gp_stacks_free(struct gp_stacks *stacks) {
    free(stacks->data);
    int_map_free(&stacks->chains);
    int_map_free(&stacks->numbers);
    vec_free(&stacks->known);
    vec_free(&stacks->trail);
}
