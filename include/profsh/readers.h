/* Turns files into profiles. A reader is detection plus decoding; src/readers/formats.c lists
 * them all, and the loader does the rest: compression, folders, messages and merging. */
#ifndef PROFSH_READERS_H
#define PROFSH_READERS_H

#include "profsh/model.h"
#include "profsh/symbols.h"
#include "profsh/tally.h"

/* Of more inputs than this, equal events without a time are added up as they are merged. */
#define FLEET_SIZE 100

/* Every pointer may be NULL. */
struct open_options {
    const char *format; /* a reader's name, instead of detection */
    const char *exe;
    const char *const *symbol_folders;
    size_t symbol_folder_count;
    const char *sysroot, *kallsyms, *mapping;
    bool debuginfod;
    bool records;     /* entry/exit formats also keep their raw records, as the kind "records" */
    bool keep_inputs; /* even of a fleet */
    bool strict;      /* a bad file among several is an error, not a warning */
};

/* A path is a file, "-", or a folder: one trace if a reader knows it, else its children. */
MUST_USE struct error *list_traces(const char *const *paths, size_t count, path_list *traces);
/* Reads the traces that the paths stand for, and merges them. */
MUST_USE struct error *load_profile(struct context *context, const char *const *paths, size_t count,
                                    const struct open_options *options, struct profile **profile);

/* ---- For readers ---- */

struct reading {
    struct context *context;
    const struct open_options *options;
    const char *path;
    struct input *input;     /* expanded; NULL when the path is a folder */
    struct profile *profile; /* empty but for its source, unless the reader `pools` */
    /* If not NULL, the profile has the names and stacks of earlier files, and this knows them. */
    struct stack_cache *pooled_stacks;
};

/* A symbolizer that follows the opening options. */
MUST_USE static inline struct error *reading_symbolizer(const struct reading *reading,
                                                        struct symbolizer **symbolizer) {
    const struct open_options *options = reading->options;
    struct symbol_options search = {.exe = options->exe,
                                    .folders = options->symbol_folders,
                                    .folder_count = options->symbol_folder_count,
                                    .sysroot = options->sysroot,
                                    .kallsyms = options->kallsyms,
                                    .trace = reading->path,
                                    .debuginfod = options->debuginfod};
    return symbolizer_create(reading->context, search, symbolizer);
}

struct reader {
    const char *name;
    bool binary; /* tried first, and a leading byte-order mark is data */
    bool pools;  /* can read into a profile that has names and stacks already */
    /* Judges by `head` and `path` alone. NULL for a format that is always a folder. */
    bool (*detect)(const struct input *input);
    bool (*detect_folder)(const char *path); /* optional */
    /* Optional: true for a file that goes with a trace and is none itself, such as a map. */
    bool (*is_companion)(const char *path);
    /* Damage is a profile_warn, and an error only when nothing can be used. The loader puts the
     * path before either, so start with the place: "offset 12: ..." or "line 3: ...". */
    struct error *(*read)(struct reading *reading);
};

/* The readers in order of detection, the surest first; NULL ends the list. */
extern const struct reader *const all_readers[];
/* Names a known format that no reader takes, and what to do about it; else NULL. */
const char *describe_foreign_format(struct text head);

/* Consecutive ranges of a text input, one for each worker. */
struct text_parts {
    size_t count;
    uint64_t bounds[JOBS_LIMIT + 1]; /* part i is bounds[i] to bounds[i + 1] */
};

/* Cuts [start, limit) before lines that `can_begin` accepts (any line, if it is NULL). */
MUST_USE struct error *split_text(const struct reading *reading, uint64_t start, uint64_t limit,
                                  bool (*can_begin)(struct text line), struct text_parts *parts);

typedef struct error *part_reader(void *shared, size_t index, struct profile *part);
/* Calls read(shared, i, part) on the workers, each with a private profile, and appends the parts
 * to the reading's profile in order. Report damage afterwards, from `shared`: the messages must
 * not depend on the number of parts. Part 0 is the reading's own profile. */
MUST_USE struct error *read_in_parts(struct reading *reading, size_t count, part_reader *read,
                                     void *shared);

#endif
