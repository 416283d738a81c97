/* Plumbing for every other module: errors, memory, containers, bytes, input and workers.
 *
 * Rules for the whole core (everything below src/bind):
 *  1. A function that can fail returns `struct error *`, NULL on success; its results come last.
 *  2. Nothing prints, exits or keeps mutable global state.
 *  3. A zeroed struct is a valid empty one, and `*_free` accepts it (or NULL).
 */
#ifndef PROFSH_BASE_H
#define PROFSH_BASE_H

#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
/* -1, 0 or 1, for sort callbacks. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))
#define ALWAYS_INLINE __attribute__((always_inline)) inline
#define MUST_USE __attribute__((warn_unused_result))
/* Compiles a function also for wide vectors, chosen when the program starts. That choice runs
 * before ThreadSanitizer is ready. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__SANITIZE_THREAD__) &&                  \
    !defined(__clang__)
#define VECTORIZED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORIZED
#endif
/* Calls `release(&variable)` at the end of the scope. Never in src/bind: Lua errors jump past. */
#define AUTO(release) __attribute__((cleanup(release)))

/* ---- Errors ---- */

enum error_kind { ERROR_FAILED, ERROR_NO_MEMORY, ERROR_CANCELLED };

struct error {
    enum error_kind kind;
    const char *message;
};

#define NEVER_NULL __attribute__((returns_nonnull))
MUST_USE NEVER_NULL struct error *error_new(const char *format, ...) PRINTF_LIKE(1);
/* The message, then ": " and the text for errno. */
MUST_USE NEVER_NULL struct error *error_errno(const char *format, ...) PRINTF_LIKE(1);
MUST_USE NEVER_NULL struct error *error_no_memory(void);
MUST_USE NEVER_NULL struct error *error_cancelled(void);
/* Puts "PREFIX: " before the message and consumes `cause`. NULL stays NULL. */
MUST_USE struct error *error_wrap(struct error *cause, const char *format, ...) PRINTF_LIKE(2);
void error_free(struct error *error);

#define TRY(call)                                                                                  \
    do {                                                                                           \
        struct error *try_error = (call);                                                          \
        if (UNLIKELY(try_error))                                                                   \
            return try_error;                                                                      \
    } while (0)

/* For a call that gives false or NULL when memory runs out. */
#define TRY_ALLOC(call)                                                                            \
    do {                                                                                           \
        if (UNLIKELY(!(call)))                                                                     \
            return error_no_memory();                                                              \
    } while (0)

/* ---- Memory ----
 * These check count x size, ask for huge pages under large blocks, and pair with free(). */

void *mem_alloc(size_t count, size_t size);
void *mem_zeroed(size_t count, size_t size);
void *mem_resize(void *block, size_t count, size_t size);
char *mem_format(const char *format, ...) PRINTF_LIKE(1);
char *mem_vformat(const char *format, va_list arguments);

static inline void mem_release(void *pointer_to_block) {
    free(*(void **)pointer_to_block);
}
#define AUTO_FREE AUTO(mem_release)

/* Many small blocks with one lifetime. Blocks never move and are 8-byte aligned. */
struct arena {
    struct arena_chunk *chunks;
    char *next;
    size_t left, size;
};

void *arena_alloc(struct arena *arena, size_t size);
struct text;
/* A NUL-terminated copy, or NULL. */
char *arena_copy(struct arena *arena, struct text text);
/* Moves every block of `donor` into `arena`. */
void arena_adopt(struct arena *arena, struct arena *donor);
void arena_free(struct arena *arena);

/* ---- Vectors ---- */

#define VEC(type)                                                                                  \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }
typedef VEC(uint32_t) id_list;
typedef VEC(int64_t) int_list;

bool vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

/* These two give false when memory runs out, and evaluate `vec` more than once. */
#define vec_reserve(vec, wanted)                                                                   \
    (LIKELY((wanted) <= (vec)->capacity) ||                                                        \
     vec_grow(&(vec)->items, &(vec)->capacity, (wanted), sizeof(__typeof__(*(vec)->items))))
#define vec_push(vec, ...)                                                                         \
    (vec_reserve(vec, (vec)->count + 1) && ((vec)->items[(vec)->count++] = (__VA_ARGS__), true))
#define vec_last(vec) ((vec)->items[(vec)->count - 1])
/* Takes the address of any vector, so it also serves as AUTO(vec_free). */
void vec_free(void *vec);

#define VEC_EACH(item, vec)                                                                        \
    for (__typeof__(*(vec)->items) *(item) = (vec)->items;                                         \
         (item) && (item) < (vec)->items + (vec)->count; (item)++)

/* ---- Text ---- */

/* Borrowed bytes, not NUL-terminated. */
struct text {
    const char *data;
    size_t size;
};

#define TEXT(literal) ((struct text){"" literal, sizeof(literal) - 1})
/* Arguments for "%.*s". */
#define TEXT_ARGS(text) (int)(text).size, (text).data

static inline struct text text_of(const char *string) {
    return (struct text){string ? string : "", string ? strlen(string) : 0};
}
static inline struct text text_between(const char *start, const char *end) {
    return (struct text){start, (size_t)(end - start)};
}
static inline struct text text_after(struct text text, size_t skipped) {
    return (struct text){text.data + skipped, text.size - skipped};
}
static inline bool text_starts(struct text text, struct text prefix) {
    return text.size >= prefix.size &&
           (!prefix.size || !memcmp(text.data, prefix.data, prefix.size));
}
static inline bool text_equal(struct text a, struct text b) {
    return a.size == b.size && text_starts(a, b);
}
static inline bool text_ends(struct text text, struct text suffix) {
    return text.size >= suffix.size &&
           text_equal(text_after(text, text.size - suffix.size), suffix);
}
struct text text_trim(struct text text);
/* Takes from `rest` what precedes the next separator (all of it, if there is none). */
struct text text_split(struct text *rest, char separator);
/* Takes the next run of characters between spaces or tabs. */
struct text text_word(struct text *rest);
/* The whole text must be digits in `base` (10, or 16 with an optional 0x) that fit 64 bits. */
bool text_to_u64(struct text text, unsigned base, uint64_t *value);
struct text text_base_name(struct text path);

/* Growing, NUL-terminated output. After a failed allocation it ignores writes and sets `failed`. */
struct buffer {
    char *data;
    size_t size, capacity;
    bool failed;
};

void buffer_add(struct buffer *buffer, struct text text);
void buffer_add_byte(struct buffer *buffer, char byte);
void buffer_format(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
static inline struct text buffer_text(const struct buffer *buffer) {
    return (struct text){buffer->size ? buffer->data : "", buffer->size};
}
void buffer_free(struct buffer *buffer);

/* True for well-formed UTF-8 without NUL. */
bool utf8_is_valid(struct text text);
/* Appends valid UTF-8: Java's surrogate pairs are joined, other bad bytes become \xNN. */
void utf8_repair(struct buffer *out, struct text text);

/* ---- Hashing ---- */

static inline uint64_t hash_pair(uint64_t a, uint64_t b) {
    __uint128_t product = (__uint128_t)(a ^ 0x9e3779b97f4a7c15U) * (b ^ 0xd6e8feb86659fd93U);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}
static inline uint64_t hash_int(uint64_t value) {
    return hash_pair(value, 0);
}
uint64_t hash_bytes(const void *data, size_t size);

/* Finds the ids (never 0) of items that are stored elsewhere, by their hash:
 *
 *     struct probe probe = id_index_probe(&index, hash);
 *     for (uint32_t id; (id = probe_next(&probe));)
 *         if (is_wanted(id)) return id;
 */
struct id_slot {
    uint32_t hash, id;
};
struct id_index {
    struct id_slot *slots;
    size_t count, capacity; /* a power of two, at most 2/3 full */
};
struct probe {
    const struct id_index *index;
    size_t position;
    uint32_t hash;
};

static inline struct probe id_index_probe(const struct id_index *index, uint64_t hash) {
    return (struct probe){index, (uint32_t)hash, (uint32_t)hash};
}
static inline uint32_t probe_next(struct probe *probe) {
    const struct id_index *index = probe->index;
    while (index->slots) {
        struct id_slot slot = index->slots[probe->position++ & (index->capacity - 1)];
        if (!slot.id || slot.hash == probe->hash)
            return slot.id;
    }
    return 0;
}
MUST_USE bool id_index_add(struct id_index *index, uint64_t hash, uint32_t id);
void id_index_free(struct id_index *index);

/* A map from any 64-bit key to a value other than 0. */
struct int_slot {
    uint64_t key, value;
};
struct int_map {
    struct int_slot *slots;
    size_t count, capacity; /* a power of two, at most 2/3 full */
};

/* 0 if absent. */
static inline uint64_t int_map_get(const struct int_map *map, uint64_t key) {
    for (size_t position = hash_int(key); map->slots; position++) {
        const struct int_slot *slot = &map->slots[position & (map->capacity - 1)];
        if (slot->key == key || !slot->value)
            return slot->value;
    }
    return 0;
}
static inline void int_map_prefetch(const struct int_map *map, uint64_t key) {
    if (map->slots)
        __builtin_prefetch(&map->slots[hash_int(key) & (map->capacity - 1)]);
}
MUST_USE bool int_map_put(struct int_map *map, uint64_t key, uint64_t value);
/* Removes the key and gives its value, 0 if absent. */
uint64_t int_map_take(struct int_map *map, uint64_t key);
void int_map_free(struct int_map *map);

/* ---- Bytes ---- */

/* An unaligned integer of 1 to 8 bytes; one instruction when size and order are constants. */
static inline uint64_t load_uint(const void *bytes, size_t size, bool big_endian) {
    uint64_t value = 0;
    memcpy(&value, bytes, size);
    if (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)
        value = __builtin_bswap64(value);
    return big_endian ? __builtin_bswap64(value) >> (64 - 8 * size) : value;
}
static inline uint64_t load_le(const void *bytes, size_t size) {
    return load_uint(bytes, size, false);
}
static inline uint64_t load_be(const void *bytes, size_t size) {
    return load_uint(bytes, size, true);
}

/* Reads values from memory. Past the end it gives zeros and sets `overrun`, so a decoder reads a
 * whole record and checks once. */
struct cursor {
    const uint8_t *at, *end;
    bool big_endian, overrun;
};

static inline struct cursor cursor_over(const void *data, size_t size, bool big_endian) {
    return (struct cursor){data, (const uint8_t *)data + size, big_endian, false};
}
static inline size_t cursor_left(const struct cursor *cursor) {
    return (size_t)(cursor->end - cursor->at);
}
/* The next `size` bytes, or NULL. */
static inline const uint8_t *cursor_take(struct cursor *cursor, uint64_t size) {
    if (UNLIKELY(size > cursor_left(cursor))) {
        cursor->at = cursor->end;
        cursor->overrun = true;
        return NULL;
    }
    cursor->at += size;
    return cursor->at - size;
}
static inline uint64_t cursor_uint(struct cursor *cursor, size_t size) {
    const uint8_t *bytes = cursor_take(cursor, size);
    return bytes ? load_uint(bytes, size, cursor->big_endian) : 0;
}
static inline uint8_t cursor_u8(struct cursor *cursor) {
    return (uint8_t)cursor_uint(cursor, 1);
}
static inline uint16_t cursor_u16(struct cursor *cursor) {
    return (uint16_t)cursor_uint(cursor, 2);
}
static inline uint32_t cursor_u32(struct cursor *cursor) {
    return (uint32_t)cursor_uint(cursor, 4);
}
static inline uint64_t cursor_u64(struct cursor *cursor) {
    return cursor_uint(cursor, 8);
}
static inline struct text cursor_text(struct cursor *cursor, uint64_t size) {
    const uint8_t *bytes = cursor_take(cursor, size);
    return bytes ? (struct text){(const char *)bytes, size} : TEXT("");
}
/* Text up to a NUL, which is consumed too, or up to the end. */
struct text cursor_string(struct cursor *cursor);
/* Unsigned LEB128, also known as a protobuf varint. More than ten bytes is an overrun. */
static inline uint64_t cursor_uleb(struct cursor *cursor) {
    if (LIKELY(cursor->at < cursor->end && *cursor->at < 0x80))
        return *cursor->at++;
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 70 && cursor->at < cursor->end; shift += 7) {
        uint8_t byte = *cursor->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor->at = cursor->end;
    cursor->overrun = true;
    return 0;
}
int64_t cursor_sleb(struct cursor *cursor);

/* ---- Workers, progress and cancellation ---- */

#define JOBS_LIMIT 256

/* What the embedding program shares with the core. Any thread, or a signal handler, may set
 * `cancelled` and read the progress; the core only counts, and the shell draws. */
struct context {
    unsigned jobs; /* at least 1 */
    atomic_bool cancelled;
    _Atomic(const char *) activity; /* a string literal; NULL while idle */
    atomic_uint_fast64_t work_done, work_expected;
    void (*on_idle)(void);       /* optional: called when an activity ends */
    struct file_set *files_read; /* optional: gains each file that is opened as an input */
};

/* One job for each core that the process may use, up to the point where more stop paying. */
void context_init(struct context *context);
/* Long loops call this every few thousand turns. */
MUST_USE static inline struct error *context_poll(struct context *context) {
    return atomic_load_explicit(&context->cancelled, memory_order_relaxed) ? error_cancelled()
                                                                           : NULL;
}
/* Starts the count afresh; a NULL activity ends it. */
void progress_begin(struct context *context, const char *activity);
void progress_expect(struct context *context, uint64_t work);
void progress_advance(struct context *context, uint64_t work);

typedef struct error *task_function(void *shared, size_t index);
/* Runs task(shared, 0 .. count - 1) on up to `jobs` threads, this one included, and waits.
 * Of several errors the one with the lowest index is returned, whatever the timing. */
MUST_USE struct error *workers_run(struct context *context, size_t count, task_function *task,
                                   void *shared);

/* ---- Input ----
 * An input is plain bytes that any thread can read at any offset. Files are read with pread, not
 * mapped: it is as fast, keeps resident memory small, and a file that shrinks is an error instead
 * of a signal. Pipes and compressed files are expanded first: into memory while they are small,
 * else into an unlinked file in $TMPDIR. */

#define INPUT_HEAD_SIZE ((size_t)256 << 10)
/* The longest line or record that a window holds. */
#define WINDOW_LIMIT ((size_t)256 << 20)

struct input {
    char *path;       /* as given; "-" is standard input */
    struct text head; /* the first INPUT_HEAD_SIZE plain bytes, for telling the format */
    uint64_t size;    /* valid after input_expand */
    char *damage;     /* if not NULL: why a compressed stream ended early */
    struct input_state *state;
};

/* Opens a file, a pipe or "-" and reads its head, through gzip or zstd if it begins like one. */
MUST_USE struct error *input_open(struct context *context, const char *path, struct input **input);
/* Makes the rest readable. Separate, so that an unknown format is refused before the work. */
MUST_USE struct error *input_expand(struct input *input);
/* Opens and expands a path that a trace names: anything but a regular file is refused. */
MUST_USE struct error *input_open_named(struct context *context, const char *path,
                                        struct input **input);
/* An empty input, without a path or a head, for what a reader unpacks itself; or NULL. */
struct input *input_create(struct context *context);
/* `packed_size` is how many bytes have been unpacked so far, which bounds the input's size. */
MUST_USE struct error *input_append(struct input *input, struct text bytes, uint64_t packed_size);
bool input_has_byte_order_mark(const struct input *input);
/* Expands; then drops a byte-order mark and turns UTF-16 into UTF-8. */
MUST_USE struct error *input_decode_text(struct input *input);
/* Refuses text whose lines end in CR alone, which would be taken for one line. */
MUST_USE struct error *input_check_line_ends(const struct input *input);
/* Decodes and checks a text file that goes with a trace; then as input_read_all. */
MUST_USE struct error *input_read_text(struct input *input, char **text);
/* Exactly `size` bytes, or an error. */
MUST_USE struct error *input_read(const struct input *input, uint64_t offset, void *out,
                                  size_t size);
/* All `input->size` bytes and a NUL, for the caller to free. */
MUST_USE struct error *input_read_all(const struct input *input, char **data);
/* An input is counted: it stays open until each holder has released it. */
struct input *input_retain(struct input *input);
void input_release(struct input **holder);

/* The errno for a FIFO or a device, which error_errno words as that. */
#define NOT_REGULAR EMEDIUMTYPE
/* A read-only descriptor, or -1 with errno set. Never blocks on, or opens, a FIFO or a device. */
int open_regular_file(const char *path);
bool path_is_file(const char *path);
bool path_is_folder(const char *path);
/* `name` in the folder that holds `path`. NULL when memory runs out. */
char *path_beside(const char *path, const char *name);

/* Files by identity, whatever their names. Any thread may add to it. */
struct file_set {
    pthread_mutex_t lock;
    struct int_map identities;
};
/* False when memory runs out. */
MUST_USE bool file_set_add(struct file_set *files, const struct stat *file);
bool file_set_has(struct file_set *files, const char *path);

typedef VEC(char *) path_list;
/* The paths of a folder's entries, hidden ones left out, sorted bytewise. */
MUST_USE struct error *folder_list(const char *folder, path_list *paths);
void path_list_free(path_list *paths);

/* A sliding view of one range of an input, for one thread. It reports progress and notices
 * cancellation as it slides. A failure reads as the end of the range, and window_end returns it.
 * Bytes stay valid until the next call that slides; 64 readable bytes always follow `end`. */
struct window {
    const uint8_t *at, *end;
    const struct input *input;
    uint64_t end_offset, limit;
    uint8_t *storage;
    size_t capacity;
    struct error *failure;
};

struct window window_over(const struct input *input, uint64_t start, uint64_t limit);
bool window_slide(struct window *window, size_t wanted);
static inline size_t window_ready(const struct window *window) {
    return (size_t)(window->end - window->at);
}
/* Makes `size` bytes available at `at`. False if the range ends first; what is left is there. */
static inline bool window_need(struct window *window, size_t size) {
    return LIKELY(window_ready(window) >= size) || window_slide(window, size);
}
static inline uint64_t window_offset(const struct window *window) {
    return window->end_offset - window_ready(window);
}
void window_seek(struct window *window, uint64_t offset);
/* The next line without its LF or CR LF. The last one may lack it. */
bool window_line(struct window *window, struct text *line);
MUST_USE struct error *window_end(struct window *window);
/* Frees without reporting, for AUTO(window_free). */
void window_free(struct window *window);

#endif
