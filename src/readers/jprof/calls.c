/* Looks at x86 code. A return address follows a call instruction, which is the only evidence in a
 * jprof log of where a program was loaded and of whether a file is the build that ran. */
#include "jprof.h"

#define LONGEST_CALL 7
#define PAGE ((uint64_t)4096)
/* The lowest addresses are enough: a program is loaded below its libraries. */
#define MOST_VOTERS 1024

bool x86_is_signal_return(struct image *image, uint64_t address) {
    char bytes[9];
    struct text code = {bytes, sizeof bytes};
    return image_read(image, address, bytes, sizeof bytes) &&
           (text_starts(code, TEXT("\x48\xc7\xc0\x0f\0\0\0\x0f\x05")) ||
            text_starts(code, TEXT("\xb8\xad\0\0\0\xcd\x80")) ||
            text_starts(code, TEXT("\x58\xb8\x77\0\0\0\xcd\x80")));
}

/* Returns the size of an instruction that begins with 0xff, if its register field makes it a call.
 * Otherwise returns 0. */
static size_t indirect_call_size(const uint8_t *code) {
    unsigned mode = code[1] >> 6, base = code[1] & 7;
    if ((code[1] >> 3 & 7) != 2)
        return 0;
    if (mode == 3)
        return 2;
    bool has_index = base == 4;
    bool is_absolute = mode == 0 && (has_index ? (code[2] & 7) == 5 : base == 5);
    return 2 + has_index + (mode == 2 || is_absolute ? 4 : mode);
}

/* Reads LONGEST_CALL bytes before `end` and one at it. `reach` bounds the length of a jump. */
static bool ends_call(const uint8_t *end, uint64_t reach) {
    if (end[-5] == 0xe8 && (uint64_t)llabs((int32_t)load_le(end - 4, 4)) <= reach)
        return true;
    for (size_t size = 2; size <= LONGEST_CALL; size++)
        if (*(end - size) == 0xff && indirect_call_size(end - size) == size)
            return true;
    return false;
}

bool x86_follows_call(struct image *image, uint64_t address) {
    uint8_t code[LONGEST_CALL + 1] = {0};
    return image_read(image, address - LONGEST_CALL, code, LONGEST_CALL) &&
           ends_call(code + LONGEST_CALL, UINT64_MAX);
}

/* Each return address votes for every load bias that would put it just after a call instruction. */
static struct error *vote(struct context *context, struct image *program,
                          const struct segment *segment, const address_list *returns,
                          struct int_map *votes) {
    AUTO_FREE uint8_t *code = mem_alloc(segment->size + 1, 1);
    if (!code || !image_read(program, segment->address, code, segment->size))
        return NULL; /* the file claims more than it has */
    code[segment->size] = 0;
    VEC_EACH (address, returns) {
        TRY(context_poll(context));
        for (uint64_t at = (*address - segment->address) % PAGE; at <= segment->size; at += PAGE) {
            uint64_t bias = *address - segment->address - at;
            if (at >= LONGEST_CALL && ends_call(code + at, segment->size))
                TRY_ALLOC(int_map_put(votes, bias, int_map_get(votes, bias) + 1));
        }
    }
    return NULL;
}

/* Votes alone mislead when addresses of unlisted libraries take part. Under the true bias, nearly
 * all the addresses that fall in the program have voted. */
static bool is_convincing(struct image *program, const address_list *returns,
                          struct int_slot tally) {
    uint64_t inside = 0;
    VEC_EACH (address, returns) {
        const struct segment *segment = image_segment(program, *address - 1 - tally.key);
        inside += segment != NULL;
    }
    enum { LEAST_PERCENT = 80 };
    return tally.value * 100 >= inside * LEAST_PERCENT;
}

static void keep_lowest(address_list *addresses) {
    size_t kept = 0;
    if (addresses->count)
        qsort(addresses->items, addresses->count, sizeof *addresses->items, compare_u64);
    VEC_EACH (address, addresses)
        if (kept < MOST_VOTERS && (!kept || *address != addresses->items[kept - 1]))
            addresses->items[kept++] = *address;
    addresses->count = kept;
}

struct error *jprof_infer_bias(struct context *context, struct jprof_process *process,
                               address_list *returns) {
    AUTO(int_map_free) struct int_map votes = {0};
    const struct image_layout *layout = image_layout(process->program);
    keep_lowest(returns);
    VEC_EACH (segment, &layout->segments)
        if (segment->executable)
            TRY(vote(context, process->program, segment, returns, &votes));
    uint64_t most = MIN(returns->count, 2) - 1; /* one vote is chance, unless it is the only one */
    for (size_t i = 0; i < votes.capacity; i++) {
        struct int_slot tally = votes.slots[i];
        if (!tally.value || tally.value < most || !is_convincing(process->program, returns, tally))
            continue;
        process->program_is_placed = tally.value > most; /* a tie decides nothing */
        process->program_bias = tally.key;
        most = tally.value;
    }
    return NULL;
}
