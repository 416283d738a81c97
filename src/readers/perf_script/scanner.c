/* Turns the lines of a window into blocks. */
#include "scanner.h"

#include "lines.h"

#define LINES_AT_ONCE 64
#define BLOCK_LINES 4096
#define BLOCK_TEXT ((size_t)64 << 10)

static bool is_tabbed(struct text line) {
    return line.size && line.data[0] == '\t' && !is_blank_line(line);
}

static void add_text(struct line_block *block, struct text line) {
    buffer_add(&block->text, line);
    buffer_add(&block->text, TEXT("\n"));
}

/* A lookup mostly misses the cache, so all keys are made and prefetched first. */
static struct error *add_lines(struct scanner *scanner, const struct text *lines, size_t count,
                               struct line_block *block) {
    struct fingerprint keys[LINES_AT_ONCE];
    bool is_numbered[LINES_AT_ONCE];
    for (size_t i = 0; i < count; i++)
        if ((is_numbered[i] = is_tabbed(lines[i]) && !block->ends_early)) {
            keys[i] = fingerprint_of(lines[i].data, lines[i].size);
            int_map_prefetch(&scanner->numbers.entries, keys[i].low);
        }
    for (size_t i = 0; i < count; i++) {
        uint32_t number = is_numbered[i] ? fingerprint_get(&scanner->numbers, keys[i]) : 0;
        if (!number)
            add_text(block, lines[i]);
        if (!number && is_numbered[i] && scanner->last_number < ID_LIMIT) {
            number = ++scanner->last_number;
            TRY_ALLOC(fingerprint_put(&scanner->numbers, keys[i], number));
        }
        TRY_ALLOC(vec_push(&block->numbers, number));
    }
    return NULL;
}

static struct error *scan_block(void *source, size_t slot, bool *has_ended) {
    static const char padding[sizeof(struct fingerprint)];
    struct scanner *scanner = source;
    struct line_block block = scanner->blocks[slot]; /* a copy, so threads share no cache line */
    struct error *error = NULL;
    block.numbers.count = block.text.size = 0;
    block.ends_early = false;
    while (!error && block.numbers.count < BLOCK_LINES && block.text.size < BLOCK_TEXT) {
        struct text lines[LINES_AT_ONCE];
        size_t count = window_lines(&scanner->window, lines, LINES_AT_ONCE);
        if (!count)
            break;
        block.ends_early = scanner->window.at[-1] != '\n';
        error = add_lines(scanner, lines, count, &block);
    }
    buffer_add(&block.text, (struct text){padding, sizeof padding});
    scanner->blocks[slot] = block;
    TRY(error);
    TRY_ALLOC(!block.text.failed);
    *has_ended = !block.numbers.count;
    return *has_ended ? window_end(&scanner->window) : NULL;
}

struct error *scanner_begin(struct scanner *scanner, const struct input *input, uint64_t start,
                            uint64_t limit) {
    scanner->window = window_over(input, start, limit);
    TRY_ALLOC(scanner->relay = relay_create(scan_block, scanner, input_hand_to_thread(input)));
    return NULL;
}

struct error *scanner_next(struct scanner *scanner, const struct line_block **block) {
    size_t slot;
    TRY(relay_next(scanner->relay, &slot));
    *block = slot == RELAY_END ? NULL : &scanner->blocks[slot];
    return NULL;
}

void scanner_free(struct scanner *scanner) {
    relay_free(scanner->relay);
    window_free(&scanner->window);
    int_map_free(&scanner->numbers.entries);
    for (size_t slot = 0; slot < RELAY_SLOTS; slot++) {
        vec_free(&scanner->blocks[slot].numbers);
        buffer_free(&scanner->blocks[slot].text);
    }
}
