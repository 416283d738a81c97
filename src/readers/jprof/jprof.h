/* Mozilla's jprof: a log of sampled stacks, and a map of the libraries that were loaded.
 *
 * The log is read into frames that hold run-time addresses. They are placed in modules afterwards,
 * because where a position-independent program lay has to be inferred from all of them. */
#ifndef PROFSH_READERS_JPROF_H
#define PROFSH_READERS_JPROF_H

#include "profsh/readers.h"

/* ---- records.c ---- */

#define JPROF_DEEPEST 500

/* A record is a time and a count of one word each, the fields below, and `count` addresses. */
struct jprof_layout {
    unsigned generation, word_size, header_size;
};

struct jprof_record {
    uint64_t time, count; /* ms; addresses */
    uint32_t thread;      /* 0 in the first generation */
    bool opens_section;
};

/* Decodes a header; false if no recorder could have written it. */
static inline bool jprof_decode(const struct jprof_layout *layout, const uint8_t *bytes,
                                struct jprof_record *record) {
    bool is_wide = layout->word_size == 8;
    *record = (struct jprof_record){is_wide ? load_le(bytes, 8) : load_le(bytes, 4),
                                    is_wide ? load_le(bytes + 8, 8) : load_le(bytes + 4, 4), 0, 0};
    if (record->time > UINT32_MAX || record->count > JPROF_DEEPEST)
        return false;
    if (layout->generation == 1)
        return record->count > 0;
    const uint8_t *rest = bytes + (is_wide ? 16 : 8);
    uint64_t flags = layout->generation == 3 ? load_le(rest, 4) : 0;
    uint64_t padding = layout->generation == 2 && is_wide ? load_le(rest + 4, 4) : 0;
    record->thread = (uint32_t)load_le(layout->generation == 3 ? rest + 4 : rest, 4);
    record->opens_section = flags;
    return flags <= 1 && !padding && record->thread >= 1 && record->thread <= 1 << 22;
}

static inline size_t jprof_record_size(const struct jprof_layout *layout,
                                       const struct jprof_record *record) {
    return layout->header_size + record->count * layout->word_size;
}

/* What a run of bytes looks like under one layout. */
struct jprof_survey {
    const struct jprof_layout *layout;
    size_t records, doubled; /* whole records; those whose first two addresses are equal */
    size_t addressed;        /* those whose first address could be that of code */
    size_t size;             /* of the whole records */
};

struct jprof_survey jprof_survey(const struct jprof_layout *layout, struct text bytes, size_t most);
/* Surveys the bytes under every layout, and returns the survey that fits best. */
struct jprof_survey jprof_best_survey(struct text head);

/* ---- map.c ---- */

struct jprof_process {
    struct symbolizer *symbolizer;
    struct image *program; /* NULL without --exe */
    /* The offsets of its mappings are link-time addresses. */
    struct address_space libraries;
    bool program_is_placed;
    uint64_t program_bias;
};

MUST_USE struct error *jprof_read_map(struct reading *reading, unsigned word_size,
                                      struct jprof_process *process);
/* The image that holds a run-time address, or NULL; the address becomes a link-time one. */
struct image *jprof_place(const struct jprof_process *process, uint64_t *address);
void jprof_process_free(struct jprof_process *process);

/* ---- log.c ---- */

/* Until frames are placed in modules, this value in `line` marks a frame whose address is a return
 * address minus one. */
#define JPROF_RETURN 1

MUST_USE struct error *jprof_read_log(struct reading *reading, struct jprof_survey survey,
                                      const struct jprof_process *process);

/* ---- calls.c ---- */

typedef VEC(uint64_t) address_list;

/* Whether the code at a link-time address is the stub that signal handlers return to. */
bool x86_is_signal_return(struct image *image, uint64_t address);
bool x86_follows_call(struct image *image, uint64_t address);
/* Places the program where these return addresses follow calls, if there is one such place. */
MUST_USE struct error *jprof_infer_bias(struct context *context, struct jprof_process *process,
                                        address_list *returns);

#endif
