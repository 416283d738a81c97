/* What a reader is: detection plus decoding. src/load/formats.c lists the readers, and the loader
 * does the rest: compression, folders, messages and merging. */
#ifndef PROFSH_READERS_H
#define PROFSH_READERS_H

#include "profsh/symbols.h"
#include "profsh/tally.h"

/* Every pointer may be NULL. */
struct open_options {
    const char *format; /* a reader's name, instead of detection */
    struct script_readers *script_readers;
    const char *exe;
    const char *const *symbol_folders;
    size_t symbol_folder_count;
    const char *sysroot, *kallsyms, *mapping;
    bool debuginfod;
    bool profiler_frames;    /* stay in the stacks of allocations, waits and I/O */
    bool interpreter_frames; /* stay in the stacks of Android apps */
    bool records;     /* entry/exit formats also keep their raw records, as the kind "records" */
    bool keep_inputs; /* even of a fleet */
    bool every_kind;  /* no reader may defer a kind */
    /* The metrics and fields that the caller is after, so that other kinds may be deferred. */
    const char *const *needs;
    size_t need_count;
    bool skip_unreadable; /* a bad file among several is a warning, not an error */
    bool strict;          /* nothing is skipped */
};

struct reading {
    struct context *context;
    const struct open_options *options;
    const char *path;
    struct input *input;     /* NULL when the path is a folder */
    struct profile *profile; /* empty but for its source, unless the reader `pools` */
    /* If not NULL, the profile has the names and stacks of earlier files, and this knows them. */
    struct stack_cache *pooled_stacks;
    /* The reader may leave events unread (see `events_not_loaded`). It is then run again if a query
     * needs them, and must give the same stacks, kinds and columns. */
    bool may_defer;
};

/* Whether the reader may defer the kind because the caller is after others. */
static inline bool reading_can_do_without(const struct reading *reading, const struct kind *kind) {
    const struct open_options *options = reading->options;
    for (size_t i = 0; i < options->need_count; i++)
        if (kind_find_column(kind, options->needs[i]) >= 0)
            return false;
    return reading->may_defer && options->need_count;
}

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

/* How strong the evidence is that a file has some format. The format with the strongest evidence
 * wins, whether it has a reader or is one of the unsupported formats in src/load/foreign.c. */
enum match {
    MATCH_NONE,
    MATCH_WEAK,   /* it parses, but has little that only this format has */
    MATCH_MARKER, /* it holds a telling line or key, which another format might quote */
    MATCH_SHAPE,  /* its lines or records are, on the whole, unmistakably this format's */
    MATCH_MAGIC,  /* it has the format's magic number or header */
};

/* How often a reader goes over its input, which decides whether a compressed one is copied. */
enum passes {
    PASSES_MANY,        /* in any order, on any worker */
    PASSES_ONE,         /* once, in order, through a single window: see input_stream */
    PASSES_USUALLY_ONE, /* the same, unless it calls input_expand: see input_try_stream */
};

struct reader {
    const char *name;
    bool binary; /* a leading byte-order mark is data */
    bool pools;  /* can read into a profile that has names and stacks already */
    enum passes passes;
    /* Judges by `head` and `path` alone. NULL for a format that is always a folder, and for a JSON
     * format: src/load/json_formats.c tells those apart. */
    enum match (*detect)(const struct input *input);
    /* The same, for evidence that takes long to weigh and is MATCH_SHAPE at best. It is not asked
     * once an earlier reader has that grade. A reader may have either function, or both. */
    enum match (*detect_shape)(const struct input *input);
    /* Optional, for a format that may lie anywhere in a log. It is tried if the head is text that
     * no reader claims, and looks through the window for the format. */
    bool (*search)(struct window *window);
    bool (*detect_folder)(const char *path); /* optional */
    /* Optional: true for a file that goes with a trace and is none itself, such as a map. */
    bool (*is_companion)(const char *path);
    /* Report damage with profile_warn, and return an error only if nothing can be used. The loader
     * puts the path before the message, so begin with the place: "offset 12: ..." or "line 3:
     * ...". */
    struct error *(*read)(struct reading *reading);
};

#endif
