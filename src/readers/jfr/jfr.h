/* Java Flight Recorder files.
 *
 * A file is a series of chunks, and each chunk stands alone. Its metadata describes its types, its
 * checkpoints fill a pool of constants for each type, and its events refer to those by key. Nothing
 * has a fixed id or a fixed list of fields, so everything is found by name, chunk by chunk. */
#ifndef PROFSH_READERS_JFR_JFR_H
#define PROFSH_READERS_JFR_JFR_H

#include "profsh/bytes.h"
#include "profsh/readers.h"

#define CHUNK_HEADER_SIZE 68
#define LONGEST_VARINT 9
/* An event with up to this many fields, all whole varints, is read without a check for each. */
#define MOST_UNCHECKED_FIELDS 16
#define CHUNK_PADDING ((size_t)MOST_UNCHECKED_FIELDS * LONGEST_VARINT)
/* How deeply values, and the elements of the metadata, may nest. */
#define NESTING_LIMIT 16

enum { RECORD_METADATA, RECORD_CHECKPOINT };

struct chunk_header {
    const struct input *input;
    const char *file; /* its name in a repository, else NULL */
    uint64_t offset, size, metadata_offset;
    int64_t start_time, duration; /* ns; the start is since 1970 */
    int64_t start_ticks, ticks_per_second;
};

/* ---- Types ---- */

enum encoding {
    ENCODED_STRUCT,
    ENCODED_LONG,
    ENCODED_INT,
    ENCODED_SHORT,
    ENCODED_CHAR,
    ENCODED_BYTE,
    ENCODED_BOOLEAN,
    ENCODED_FLOAT,
    ENCODED_DOUBLE,
    ENCODED_STRING,
};

enum number_meaning {
    MEANS_NUMBER,
    MEANS_TIMESPAN,
    MEANS_TIMESTAMP,
    MEANS_BYTES,
    MEANS_BITS,
    MEANS_ADDRESS,
};

#define IN_TICKS 0

struct jfr_field {
    struct text name;
    uint64_t type_id;
    struct jfr_type *type;
    bool is_key, is_array, is_unsigned;
    bool is_whole_varint; /* a key or a long, which most fields of events are */
    enum number_meaning meaning;
    int64_t nanoseconds; /* in one unit of a time, or IN_TICKS */
};

struct constant {
    const uint8_t *value;
    uint32_t id; /* the stack of a stack trace, or the function of a method */
    string_id text;
    bool has_text, is_truncated;
    bool is_virtual; /* these two describe a thread */
    int64_t tid;
};

struct jfr_type {
    struct text name;
    enum encoding encoding;
    VEC(struct jfr_field) fields;
    VEC(struct constant) pool;
    struct int_map pool_by_key; /* 1 + the position */
    bool has_only_varints;  /* in its fields, so that it can be skipped without looking at them */
    unsigned nesting;       /* the levels of structs within one of its values */
    bool is_read_unchecked; /* see MOST_UNCHECKED_FIELDS */
    bool holds_stacks;
    uint64_t event_count; /* that are still to be decoded */
    struct plan *plan;
};

struct chunk {
    struct chunk_header header;
    uint32_t number;
    int64_t origin; /* the start of the first chunk */
    struct profile *profile;
    const uint8_t *data, *end;
    struct arena arena;
    VEC(struct jfr_type) types;
    struct int_map type_by_id; /* 1 + the position */
    struct buffer scratch;
    unsigned resolving_depth;
    struct tally damaged; /* records, by their offset in the file */
    bool has_truncated_stacks;
};

/* Unlike in LEB128, the ninth byte has eight bits and is the last. This checks no bounds. */
static ALWAYS_INLINE uint64_t take_varint(const uint8_t **position) {
    const uint8_t *at = *position;
    uint64_t value = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < 8; i++) {
        value += (uint64_t)at[i] << 7 * i;
        if (at[i] < 0x80) {
            *position = at + i + 1;
            return value;
        }
        value -= (uint64_t)0x80 << 7 * i;
    }
    *position = at + LONGEST_VARINT;
    return value + ((uint64_t)at[8] << 56);
}

/* This may look past the cursor's end, so a chunk is followed by CHUNK_PADDING readable bytes. */
static ALWAYS_INLINE uint64_t read_varint(struct cursor *in) {
    const uint8_t *after = in->at;
    uint64_t value = take_varint(&after);
    return cursor_take(in, (size_t)(after - in->at)) ? value : 0;
}

static inline struct jfr_type *type_with_id(const struct chunk *chunk, uint64_t id) {
    uint64_t number = int_map_get(&chunk->type_by_id, id);
    return number ? &chunk->types.items[number - 1] : NULL;
}

/* metadata.c */
MUST_USE struct error *read_metadata(struct chunk *chunk);
struct jfr_type *type_named(const struct chunk *chunk, const char *name);
/* The position of the first field that has one of the names, which `|` separates; or -1. */
int field_position(const struct jfr_type *type, const char *names);
void chunk_free(struct chunk *chunk);

/* ---- values.c ----
 * A field's raw value is its integer, its key, the bits of its float, or for a string, an array
 * or a structure the offset in the chunk at which that begins. */

int64_t read_field(const struct chunk *chunk, const struct jfr_field *field, struct cursor *in);
void skip_value(const struct chunk *chunk, const struct jfr_type *type, struct cursor *in);
/* Appends the string at the cursor to `out`, unless that is NULL. For a reference to the pool of
 * strings it sets `key` instead, and returns true. */
bool read_string(struct cursor *in, struct buffer *out, uint64_t *key);
/* Appends one UTF-16 unit. Each half of a surrogate pair is encoded by itself, and profile_string
 * joins them. */
void add_java_char(struct buffer *out, uint16_t unit);
static inline struct cursor cursor_at(const struct chunk *chunk, int64_t offset) {
    return (struct cursor){chunk->data + offset, chunk->end, true, false};
}
#define PLAIN_NUMBER_LIMIT ((int64_t)1 << 61)
/* Whether number_of only adds a constant to a value from 0 to PLAIN_NUMBER_LIMIT; sets `offset` to
 * it. */
bool is_plain_number(const struct chunk *chunk, const struct jfr_field *field, int64_t *offset);
/* A number in ns, in bytes or as it is. A timestamp counts from the start of the recording. */
int64_t number_of(const struct chunk *chunk, const struct jfr_field *field, int64_t raw);

/* ---- pools.c ---- */

MUST_USE struct error *index_checkpoint(struct chunk *chunk, struct cursor body);
/* Makes the stack of every stack trace in the pool, whether or not an event has it. */
MUST_USE struct error *resolve_stacks(struct chunk *chunk);
/* NULL for a key that is not in the pool, which is how the format writes null. */
static inline struct constant *find_constant(const struct jfr_type *type, uint64_t key) {
    uint64_t number = int_map_get(&type->pool_by_key, key);
    return number ? &type->pool.items[number - 1] : NULL;
}
/* Whether text_of_field has something to say of such a field. */
bool reads_as_text(const struct jfr_field *field);
string_id text_of_field(struct chunk *chunk, const struct jfr_field *field, int64_t raw);
/* As find_constant, with the constant's text, and a thread's id, filled in. */
const struct constant *resolved_constant(struct chunk *chunk, const struct jfr_type *type,
                                         uint64_t key);

/* ---- events.c ---- */

/* Reads all events into the chunk's profile. With `may_defer`, of a type that floods the chunk only
 * the first few are decoded, and the rest counted in their kind's `events_not_loaded`. */
MUST_USE struct error *read_events(struct context *context, struct chunk *chunk, bool may_defer);

/* ---- kinds.c ---- */

/* Where a kind stands among the others; the first that has a metric is its default. */
size_t kind_rank(const struct kind *kind);

/* ---- native_memory.c ---- */

#define MALLOC_KIND "malloc"
#define FREE_KIND "profiler.Free"
/* Finds when each block of the kind "malloc" was freed, and removes the kind of the releases. */
MUST_USE struct error *pair_native_memory(struct context *context, struct profile *profile);

#endif
