/* heaptrack's interpreted data: lines of a letter and numbers in hex, each defined before its use.
 *
 * A "+" allocates a block of a known size and stack, and a "-" frees one, without saying which. So
 * each such site keeps the times of its live blocks, and the latest is freed first. A block becomes
 * an event when it is freed, and the leaks come last. That keeps only live blocks unpacked, and
 * spares nearly all batches a nil in `freed`, which would take 8 bytes a row. */
#include "profsh/allocations.h"
#include "profsh/readers.h"
#include "profsh/vocabulary.h"

#include <inttypes.h>

enum { AT_TIME, AT_SIZE, AT_FREED, AT_BYTES, AT_COUNT, AT_LIVE_BYTES, AT_LIVE_COUNT, AT_TEMPORARY };

static const struct column_spec columns[] = {
    [AT_TIME] = COLUMN_TIME,
    [AT_SIZE] = COLUMN_SIZE,
    [AT_FREED] = COLUMN_FREED,
    [AT_BYTES] = COLUMN_ALLOC_BYTES,
    [AT_COUNT] = COLUMN_ALLOC_COUNT,
    [AT_LIVE_BYTES] = COLUMN_LIVE_BYTES,
    [AT_LIVE_COUNT] = COLUMN_LIVE_COUNT,
    [AT_TEMPORARY] = METRIC("temp_count", UNIT_COUNT),
};

struct site {
    int64_t size;
    stack_id stack;
    int_list live; /* when each of its live blocks was allocated */
};

/* The events that wait to be packed. Either all are freed, or none. */
struct rows {
    size_t count;
    int64_t times[BATCH_SIZE], sizes[BATCH_SIZE], freed[BATCH_SIZE], temporary[BATCH_SIZE];
    stack_id stacks[BATCH_SIZE];
};

struct parser {
    struct profile *profile;
    struct kind *kind;
    uint64_t version, line_number;
    id_list strings, stacks;        /* by the file's numbers, which count from 1 */
    id_list frames, address_starts; /* the frames of each address, innermost first */
    VEC(struct site) sites;
    struct rows *rows;
    int64_t clock, time;
    bool is_closed;
    struct tally damaged;
};

static void parser_free(struct parser *parser) {
    VEC_EACH (site, &parser->sites)
        vec_free(&site->live);
    free(parser->rows);
    void *vectors[] = {&parser->strings, &parser->stacks, &parser->frames, &parser->address_starts,
                       &parser->sites};
    for (size_t i = 0; i < COUNT_OF(vectors); i++)
        vec_free(vectors[i]);
}

/* ---- Blocks ---- */

static struct error *pack_rows(struct parser *parser) {
    struct arena *arena = &parser->profile->arena;
    struct rows *rows = parser->rows;
    size_t count = rows->count;
    if (!count)
        return NULL;
    struct batch batch = {(uint32_t)count, 0, arena_alloc(arena, count * sizeof(stack_id)),
                          arena_alloc(arena, COUNT_OF(columns) * sizeof(struct column)),
                          COUNT_OF(columns)};
    TRY_ALLOC(batch.stacks && batch.columns);
    memcpy(batch.stacks, rows->stacks, count * sizeof(stack_id));
    TRY_ALLOC(column_pack(arena, rows->times, count, 1, &batch.columns[AT_TIME]));
    TRY_ALLOC(column_pack(arena, rows->sizes, count, 1, &batch.columns[AT_SIZE]));
    TRY_ALLOC(column_pack(arena, rows->temporary, count, 1, &batch.columns[AT_TEMPORARY]));
    batch.columns[AT_BYTES] = batch.columns[AT_SIZE];
    batch.columns[AT_COUNT] = (struct column){.base = 1};
    if (rows->freed[0] == VALUE_NIL) {
        TRY(batch_set_releases(parser->profile, parser->kind, &batch, rows->freed));
    } else {
        TRY_ALLOC(column_pack(arena, rows->freed, count, 1, &batch.columns[AT_FREED]));
        batch.columns[AT_LIVE_BYTES] = batch.columns[AT_LIVE_COUNT] = (struct column){0};
    }
    rows->count = 0;
    TRY_ALLOC(vec_push(&parser->kind->batches, batch));
    return NULL;
}

/* A block is temporary if it is freed before anything else is allocated or freed. */
static ALWAYS_INLINE struct error *add_block(struct parser *parser, const struct site *site,
                                             int64_t time, int64_t freed, bool is_temporary) {
    struct rows *rows = parser->rows;
    size_t row = rows->count++;
    rows->times[row] = time;
    rows->sizes[row] = site->size;
    rows->freed[row] = freed;
    rows->temporary[row] = is_temporary;
    rows->stacks[row] = site->stack;
    return rows->count < BATCH_SIZE ? NULL : pack_rows(parser);
}

/* Thousands of lines share one reading of the clock. Their order decides the peak, so each gets a
 * nanosecond of its own. */
static ALWAYS_INLINE struct error *add_call(struct parser *parser, char sign, struct site *site) {
    int64_t before = parser->time;
    parser->time = MAX(before + 1, parser->clock);
    if (sign == '+') {
        TRY_ALLOC(vec_push(&site->live, parser->time));
        return NULL;
    }
    if (!site->live.count) /* it was allocated before heaptrack was attached */
        return NULL;
    int64_t allocated = site->live.items[--site->live.count];
    return add_block(parser, site, allocated, parser->time, allocated == before);
}

static struct error *add_leaks(struct parser *parser) {
    TRY(pack_rows(parser));
    VEC_EACH (site, &parser->sites)
        VEC_EACH (time, &site->live)
            TRY(add_block(parser, site, *time, VALUE_NIL, false));
    return pack_rows(parser);
}

/* ---- Definitions ---- */

static bool take_hex(struct text *rest, uint64_t *value) {
    return text_to_u64(text_word(rest), 16, value);
}

/* Takes a number that stands for an item of the list. */
static bool take_item(struct text *rest, const id_list *list, uint32_t *item) {
    uint64_t number;
    if (!take_hex(rest, &number) || number >= list->count)
        return false;
    *item = list->items[number];
    return true;
}

static bool is_operator_new(struct text name) {
    static const char *const names[] = {
        "operator new(unsigned long)", "operator new[](unsigned long)",
        "operator new(unsigned int)", "operator new[](unsigned int)"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_equal(name, text_of(names[i])))
            return true;
    return false;
}

/* ADDRESS MODULE [FUNCTION [FILE LINE [FUNCTION FILE LINE]...]]. All but the last are inlined. */
static struct error *read_address(struct parser *parser, struct text rest, bool *is_sound) {
    struct profile *profile = parser->profile;
    uint64_t address = 0;
    string_id path = 0;
    *is_sound = take_hex(&rest, &address) && take_item(&rest, &parser->strings, &path);
    string_id module = profile_string(profile, text_base_name(profile_text(profile, path)));
    do {
        struct function function = {.module = module};
        uint64_t line = 0;
        if (text_trim(rest).size)
            *is_sound &= take_item(&rest, &parser->strings, &function.name);
        if (text_trim(rest).size)
            *is_sound &=
                take_item(&rest, &parser->strings, &function.file) && take_hex(&rest, &line);
        if (is_operator_new(profile_text(profile, function.name)))
            continue;
        struct frame frame = {.function = function.name ? profile_function(profile, function)
                                                        : profile_unknown_function(profile, module),
                              .address = address,
                              .file = function.file,
                              .line = line <= INT32_MAX ? (uint32_t)line : 0,
                              .inlined = text_trim(rest).size > 0};
        TRY_ALLOC(vec_push(&parser->frames, profile_frame(profile, frame)));
    } while (*is_sound && text_trim(rest).size);
    TRY_ALLOC(vec_push(&parser->address_starts, (uint32_t)parser->frames.count));
    return profile_check(profile);
}

static struct error *read_stack(struct parser *parser, struct text rest, bool *is_sound) {
    const id_list *starts = &parser->address_starts;
    uint64_t address = 0;
    stack_id stack = 0;
    *is_sound = take_hex(&rest, &address) && address < starts->count &&
                take_item(&rest, &parser->stacks, &stack);
    if (*is_sound && address)
        for (size_t i = starts->items[address]; i > starts->items[address - 1]; i--)
            stack = stack_push(&parser->profile->stacks, stack, parser->frames.items[i - 1]);
    TRY_ALLOC(vec_push(&parser->stacks, stack));
    return NULL;
}

static struct error *read_site(struct parser *parser, struct text rest, bool *is_sound) {
    struct site site = {0};
    uint64_t size = 0;
    *is_sound = take_hex(&rest, &size) && size <= INT64_MAX &&
                take_item(&rest, &parser->stacks, &site.stack);
    site.size = *is_sound ? (int64_t)size : 0;
    TRY_ALLOC(vec_push(&parser->sites, site));
    return NULL;
}

static struct error *read_string(struct parser *parser, struct text rest) {
    if (parser->version >= 3)
        text_split(&rest, ' '); /* its length */
    TRY_ALLOC(vec_push(&parser->strings, profile_string(parser->profile, text_trim(rest))));
    return NULL;
}

static bool read_clock(struct parser *parser, struct text rest) {
    const uint64_t ns_per_ms = 1000000;
    uint64_t ms;
    if (!take_hex(&rest, &ms) || ms > INT64_MAX / 2 / ns_per_ms)
        return false;
    parser->clock = (int64_t)(ms * ns_per_ms);
    return true;
}

static struct error *read_version(struct parser *parser, struct text rest) {
    uint64_t program;
    if (!take_hex(&rest, &program) || !take_hex(&rest, &parser->version) || !parser->version ||
        parser->version > 3)
        return error_new("line %" PRIu64 ": profsh reads versions 1 to 3 of heaptrack's format",
                         parser->line_number);
    return NULL;
}

static struct error *read_line(struct parser *parser, struct text line) {
    struct text rest = text_after(line, MIN(line.size, 2));
    char letter = line.size == 1 || line.data[1] == ' ' ? line.data[0] : '?';
    bool is_sound = true;
    uint64_t site;
    if (letter == 'v')
        return read_version(parser, rest);
    if (!parser->version) /* a shell's chatter */
        return NULL;
    if (letter == '+' || letter == '-') {
        is_sound = take_hex(&rest, &site) && site < parser->sites.count;
        if (is_sound)
            TRY(add_call(parser, letter, &parser->sites.items[site]));
    } else if (letter == 's') {
        TRY(read_string(parser, rest));
    } else if (letter == 'i') {
        TRY(read_address(parser, rest, &is_sound));
    } else if (letter == 't') {
        TRY(read_stack(parser, rest, &is_sound));
    } else if (letter == 'a') {
        TRY(read_site(parser, rest, &is_sound));
    } else if (letter == 'c') {
        is_sound = read_clock(parser, rest);
    } else if (letter == 'X') {
        profile_fact(parser->profile, "command", "%.*s", TEXT_ARGS(rest));
    } else if (letter == 'x' || letter == 'm') {
        return error_new("this is heaptrack's raw data, which has no names; pass it through "
                         "heaptrack_interpret");
    } else {
        parser->is_closed |= text_starts(line, TEXT("# ips:"));
        is_sound = line.data[0] == '#' || strchr("IRAS", letter) || !text_trim(line).size;
    }
    if (!is_sound)
        tally_add(&parser->damaged, parser->line_number);
    return NULL;
}

/* ---- The file ---- */

static int hex_digit(uint8_t byte) {
    if (byte >= '0' && byte <= '9')
        return byte - '0';
    return byte >= 'a' && byte <= 'f' ? byte - 'a' + 10 : -1;
}

/* Nearly all lines are like "+ 1e". This reads a run of them in place, and stops at any other. */
static struct error *read_plain_calls(struct parser *parser, struct window *window) {
    const size_t longest_line = 12;
    const uint8_t *at = window->at;
    while ((size_t)(window->end - at) >= longest_line && (at[0] == '+' || at[0] == '-') &&
           at[1] == ' ') {
        size_t size = 2, site = 0;
        for (int digit; size < longest_line - 1 && (digit = hex_digit(at[size])) >= 0; size++)
            site = site << 4 | (size_t)digit;
        if (size == 2 || at[size] != '\n' || site >= parser->sites.count)
            break;
        TRY(add_call(parser, (char)at[0], &parser->sites.items[site]));
        parser->line_number++;
        at += size + 1;
    }
    window->at = at;
    return NULL;
}

static struct error *read_lines(struct parser *parser, const struct input *input) {
    AUTO(window_free) struct window window = window_over(input, 0, UINT64_MAX);
    for (struct text line; window_line(&window, &line);) {
        parser->line_number++;
        /* A last line without its end may be cut: "+ 1" could be the start of "+ 1e". */
        if (line.size && (window.at[-1] == '\n' || line.data[0] == '#'))
            TRY(read_line(parser, line));
        TRY(read_plain_calls(parser, &window));
    }
    return window_end(&window);
}

static struct error *read_heaptrack(struct reading *reading) {
    struct profile *profile = reading->profile;
    AUTO(parser_free) struct parser parser = {.profile = profile, .time = -1};
    if (!(parser.kind = profile_kind(profile, "heap", columns, COUNT_OF(columns))))
        return profile_check(profile);
    TRY_ALLOC(vec_push(&parser.strings, 0) && vec_push(&parser.stacks, 0) &&
              vec_push(&parser.address_starts, 0));
    TRY_ALLOC(parser.rows = mem_zeroed(1, sizeof *parser.rows));
    TRY(read_lines(&parser, reading->input));
    if (!parser.version)
        return error_new("line 1: it does not begin with heaptrack's version");
    TRY(add_leaks(&parser));
    tally_warn_skipped(profile, parser.damaged, "line", "not a line of heaptrack's format");
    if (!parser.is_closed)
        profile_warn(profile,
                     "line %" PRIu64
                     ": the file is cut short; what was alive then counts as leaked",
                     parser.line_number);
    profile->sources.items[0].duration = MAX(parser.clock, parser.time);
    return NULL;
}

static enum match detect_heaptrack(const struct input *input) {
    const size_t chatter_limit = 20;
    struct text rest = input->head;
    for (size_t count = 0; rest.size && count <= chatter_limit; count++) {
        struct text line = text_trim(text_split(&rest, '\n'));
        uint64_t number;
        bool is_version = text_equal(text_word(&line), TEXT("v")) && take_hex(&line, &number) &&
                          take_hex(&line, &number) && !line.size;
        if (is_version) {
            struct text next = text_trim(rest);
            return next.size > 1 && next.data[1] == ' ' && strchr("XxIsmA", next.data[0])
                       ? MATCH_MAGIC
                       : MATCH_NONE;
        }
    }
    return MATCH_NONE;
}

const struct reader heaptrack_reader = {
    .name = "heaptrack", .passes = PASSES_ONE, .detect = detect_heaptrack, .read = read_heaptrack};
