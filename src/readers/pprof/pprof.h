/* pprof's profile.proto. Its fields come in any order and refer to each other by number, so a first
 * pass keeps everything but the samples, and a second one reads those. */
#ifndef PROFSH_READERS_PPROF_H
#define PROFSH_READERS_PPROF_H

#include "profsh/pprof_format.h"
#include "profsh/readers.h"

struct pprof_message {
    const char *bytes; /* in the arena */
    size_t size;
    uint64_t offset;
};

static inline struct cursor pprof_content(const struct pprof_message *message) {
    return cursor_over(message->bytes, message->size, false);
}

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
    struct int_map label_by_key; /* holds 1 + the index */
    size_t part_count;
    uint64_t bounds[JOBS_LIMIT + 1]; /* of the parts of the samples, one for each worker */
    uint64_t offset;                 /* of the current message, for errors */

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

/* Call the first of these before pprof_make_columns, and the second after it. */
MUST_USE struct error *pprof_find_kind_name(struct pprof *pprof);
MUST_USE struct error *pprof_read_comments(struct pprof *pprof);

#endif
