/* pprof's profile.proto. Its fields come in any order and refer to each other by number, so a first
 * pass keeps everything but the samples, and a second one reads those. */
#ifndef PROFSH_READERS_PPROF_H
#define PROFSH_READERS_PPROF_H

#include "profsh/readers.h"

/* ---- Protocol buffers ---- */

struct proto_field {
    uint64_t number;
    uint64_t value;      /* of an integer */
    struct cursor bytes; /* of a string or a message; else empty */
    bool has_bytes;
};

/* Ids and indexes take one byte or two, in no pattern that a branch could follow. */
static ALWAYS_INLINE uint64_t proto_varint(struct cursor *message) {
    const uint8_t *at = message->at;
    if (UNLIKELY(cursor_left(message) < 2 || (at[0] & at[1] & 0x80)))
        return cursor_uleb(message);
    unsigned continues = at[0] >> 7;
    message->at += 1 + continues;
    return (at[0] & 0x7fU) | ((unsigned)at[1] << 7 & -continues);
}

/* Reads a field up to its bytes; `value` is then their count. A bad field is an overrun. */
static ALWAYS_INLINE bool proto_begin_field(struct cursor *message, struct proto_field *field) {
    if (!cursor_left(message))
        return false;
    uint64_t key = cursor_uleb(message), type = key & 7;
    *field = (struct proto_field){.number = key >> 3, .has_bytes = type == 2};
    if (type == 0)
        field->value = proto_varint(message);
    else if (type == 2)
        field->value = cursor_uleb(message);
    else if (type == 1 || type == 5)
        field->value = type == 1 ? cursor_u64(message) : cursor_u32(message);
    else
        message->overrun = true;
    message->overrun |= !field->number;
    field->bytes = cursor_over(message->at, 0, false);
    return !message->overrun;
}

static ALWAYS_INLINE bool proto_next(struct cursor *message, struct proto_field *field) {
    if (!proto_begin_field(message, field))
        return false;
    if (field->has_bytes && cursor_take(message, field->value))
        field->bytes.end = message->at;
    return !message->overrun;
}

/* Reads the integer fields numbered below `count`; absent ones are 0. False if it is malformed. */
static ALWAYS_INLINE bool proto_integers(struct cursor message, uint64_t *values, size_t count) {
    memset(values, 0, count * sizeof *values);
    for (struct proto_field field; proto_next(&message, &field);)
        if (field.number < count && !field.has_bytes)
            values[field.number] = field.value;
    return !message.overrun;
}

/* ---- The profile ---- */

enum profile_field {
    PPROF_SAMPLE_TYPE = 1,
    PPROF_SAMPLE,
    PPROF_MAPPING,
    PPROF_LOCATION,
    PPROF_FUNCTION,
    PPROF_STRING,
    PPROF_DROP_FRAMES,
    PPROF_KEEP_FRAMES,
    PPROF_START_TIME,
    PPROF_DURATION,
    PPROF_PERIOD_TYPE,
    PPROF_PERIOD,
    PPROF_COMMENT,
    PPROF_DEFAULT_TYPE,
    PPROF_FIELDS
};
enum { SAMPLE_LOCATION = 1, SAMPLE_VALUE, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT, LABEL_NUMBER, LABEL_UNIT, LABEL_FIELDS };

struct pprof_message {
    struct cursor bytes; /* in the arena */
    uint64_t offset;
};

/* A value other than 0 for each id of a mapping, function or location. Most producers number them
 * from 1, so the low ids are kept in an array. */
struct by_id {
    uint64_t *low;
    size_t low_count;
    struct int_map high;
};

static inline uint64_t by_id_get(const struct by_id *map, uint64_t id) {
    return LIKELY(id < map->low_count) ? map->low[id] : int_map_get(&map->high, id);
}
void by_id_free(struct by_id *map);

struct scaled_unit {
    enum unit unit;
    int64_t scale;
};
struct scaled_unit pprof_find_unit(struct text name, enum unit otherwise);

/* A key that labels use. */
struct pprof_label {
    uint64_t key, unit; /* in the string table; the unit is the first that a value has */
    uint64_t largest;   /* of its numbers, taken as unsigned */
    bool has_text;
    int column;
    int64_t scale;
};

struct pprof {
    struct reading *reading;
    struct arena arena;
    VEC(struct pprof_message) messages[PPROF_FIELDS]; /* by field; none for the samples */
    uint64_t numbers[PPROF_FIELDS];
    VEC(uint64_t) comments;
    VEC(struct pprof_label) labels;
    struct int_map label_by_key; /* gives the index plus one */
    size_t part_count;
    uint64_t bounds[JOBS_LIMIT + 1]; /* of the parts of the samples, one for each worker */
    uint64_t offset;                 /* of the message at hand, for errors */

    const char *kind_name; /* if a comment gives it */
    struct kind *kind;
    int_list value_scales; /* the first columns are the sample types */

    /* A location is a run of `frames`, innermost first: the start << 32 | the count. */
    struct by_id locations;
    id_list frames;
    bool *dropped; /* by function; NULL unless the profile asks to drop frames */
};

MUST_USE struct error *pprof_error(const struct pprof *pprof, const char *problem);
MUST_USE struct error *pprof_any_field(struct pprof *pprof, struct window *window,
                                       struct proto_field *field);
/* The next top-level field. At the end, and after a failure of the window, its number is 0. */
MUST_USE static ALWAYS_INLINE struct error *
pprof_next_field(struct pprof *pprof, struct window *window, struct proto_field *field) {
    /* Nearly all are short messages or strings. The window's padding makes both bytes readable. */
    unsigned key = window->at[0], size = window->at[1], number = key >> 3;
    if ((key & 7) != 2 || number - 1 >= PPROF_STRING || size >= 0x80 ||
        window_ready(window) < 2 + size)
        return pprof_any_field(pprof, window, field);
    pprof->offset = window_offset(window);
    *field = (struct proto_field){number, size, cursor_over(window->at + 2, size, false), true};
    window->at += 2 + size;
    return NULL;
}
MUST_USE struct error *pprof_string(const struct pprof *pprof, uint64_t index, struct text *text);

MUST_USE struct error *pprof_make_columns(struct pprof *pprof);
MUST_USE struct error *pprof_make_frames(struct pprof *pprof);
MUST_USE struct error *pprof_read_samples(struct pprof *pprof);

/* Before the columns are made, and after. */
MUST_USE struct error *pprof_find_kind_name(struct pprof *pprof);
MUST_USE struct error *pprof_read_comments(struct pprof *pprof);

#endif
