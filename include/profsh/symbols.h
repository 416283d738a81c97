/* From addresses to names, source lines and callers.
 *
 * An image is one body of code as a trace knows it: a program, a library, the kernel, generated
 * code. A reader
 *  1. registers images with a symbolizer, and says where they were loaded in an address space;
 *  2. turns each distinct run-time address into a link-time one, and that into a frame without a
 *     function (image_frame). Subtract 1 from a return address, so that it lies in the call;
 *  3. calls symbolizer_name_frames once, on the whole profile.
 * No file is opened before an address in it is asked about, and only names that were hit are
 * demangled. A file that is missing or damaged is never an error: its frames are unknown ones.
 */
#ifndef PROFSH_SYMBOLS_H
#define PROFSH_SYMBOLS_H

#include "profsh/bytes.h"
#include "profsh/profile.h"

/* ---- Images ---- */

/* Every pointer may be NULL, and must outlive the symbolizer. Readers use reading_symbolizer. */
struct symbol_options {
    const char *exe;
    const char *const *folders;
    size_t folder_count;
    const char *sysroot, *kallsyms;
    const char *trace; /* files beside it are the last resort */
    bool debuginfod;
};

struct symbolizer;
struct image;

MUST_USE struct error *symbolizer_create(struct context *context, struct symbol_options options,
                                         struct symbolizer **symbolizer);
void symbolizer_free(struct symbolizer **holder);

/* The module of all generated code. Its name has no process id, so that it matches between runs. */
#define JIT_MODULE "[jit]"

enum image_kind {
    IMAGE_ELF,
    IMAGE_SUPPLIED, /* has no file: the reader gives its symbols */
    /* The addresses of these three are run-time ones. */
    IMAGE_JIT_MAP, /* the path is that of a perf-PID.map */
    IMAGE_KERNEL,
    IMAGE_KERNEL_MODULE,
};

struct image_spec {
    enum image_kind kind;
    struct text path;       /* as recorded */
    struct text build_id;   /* in lower-case hex, if recorded */
    const char *copy;       /* a copy that came with the trace, tried first; or NULL */
    bool is_program;        /* --exe stands for it even under another name */
    bool short_aliases;     /* of several names for one function, the shortest is taken */
    bool weak_aliases_last; /* even a local name is taken before a weak one */
    unsigned word_size;     /* if not 0, a file of another class is another build */
};

/* The image with this path and build id, added if new. For one thread at a time. */
MUST_USE struct error *symbolizer_image(struct symbolizer *symbolizer, struct image_spec spec,
                                        struct image **image);
size_t symbolizer_image_count(const struct symbolizer *symbolizer);
/* Adds a function, mangled or not, to an IMAGE_SUPPLIED image. Where two overlap the later one
 * wins. */
MUST_USE struct error *image_add_symbol(struct image *image, uint64_t address, uint64_t size,
                                        struct text name);
/* Records the address of one kernel symbol during the recording, which undoes KASLR. */
MUST_USE struct error *symbolizer_anchor_kernel(struct symbolizer *symbolizer, struct text symbol,
                                                uint64_t address);
/* Records what `uname` reported during the recording. It identifies the kernel when there is no
 * build id. */
void symbolizer_describe_kernel(struct symbolizer *symbolizer, struct text host,
                                struct text release);

/* Declares the file that was found to be another build, so that no names are taken from it. */
void image_reject(struct image *image);

/* Any thread may call the image_* functions below. */

struct segment {
    uint64_t address, size, offset;
    bool executable;
};

/* What an image's file says about itself. Without a file it is all zero. */
struct image_layout {
    VEC(struct segment) segments;
    uint64_t plt_address, plt_size; /* of the section .plt alone */
    bool relocatable;               /* a library or a position-independent program */
};

const struct image_layout *image_layout(struct image *image);
/* Images are numbered from 0, in order of registration. */
uint32_t image_index(const struct image *image);
/* The link-time address of a file offset; the offset itself if the image has no file. */
uint64_t image_address(struct image *image, uint64_t offset);
/* The segment that holds a link-time address, or NULL. */
const struct segment *image_segment(struct image *image, uint64_t address);
bool image_in_plt(struct image *image, uint64_t address);
/* Copies bytes of the file from a link-time address. False unless all of them are there. */
bool image_read(struct image *image, uint64_t address, void *out, size_t size);
/* The frame, still without a function, for a link-time address. `image` may be NULL, for an address
 * that nothing was mapped at. This hashes the image's path, so cache the result. */
frame_id image_frame(struct image *image, struct profile *profile, uint64_t address);
module_id image_module(struct image *image, struct profile *profile);

/* The running kernel is slow to list its symbols. If frames will need them, this reads them now, so
 * a reader can have it done beside work that leaves a core free. */
MUST_USE struct error *symbolizer_read_ahead(struct symbolizer *symbolizer);
/* Sets the function of every frame that lacks one, in place. For each module that has frames, it
 * records where its symbols were searched for, and adds a note if they were not found. */
MUST_USE struct error *symbolizer_name_frames(struct symbolizer *symbolizer,
                                              struct profile *profile);

/* Appends a C++ or Rust name as people write it, and any other name as it is. */
void demangle(struct buffer *out, struct text name);

/* ---- Java names that R8 or ProGuard shortened ----
 * Classes are spelled with dots. A name that the mapping lacks stays as it is. */

struct java_mapping;

MUST_USE struct error *java_mapping_load(struct context *context, const char *path,
                                         struct java_mapping **mapping);
void java_mapping_free(struct java_mapping **holder);
/* Appends the original name of a class or of an array such as a.b[]; false if it has no other. */
bool java_mapping_add_class(const struct java_mapping *mapping, struct text name,
                            struct buffer *out);
/* The original name of a field. `class_name` is the shortened name of the class that declares it.
 */
struct text java_mapping_field(const struct java_mapping *mapping, struct text class_name,
                               struct text name);
/* Restores every frame, and the fields `type` and `lock`, in place. */
MUST_USE struct error *java_mapping_apply(struct context *context,
                                          const struct java_mapping *mapping,
                                          struct profile *profile);

/* ---- Address spaces ---- */

/* Run-time address `start` is `offset` in the image's file, from `loaded` until a later mapping
 * covers it. To unmap a range, map it without an image. */
struct mapping {
    uint64_t start, end, offset;
    int64_t loaded;
    struct image *image;
};

struct address_space {
    VEC(struct mapping) mappings;
    /* What this space does not map is as its parent had it at the time of the fork. */
    const struct address_space *parent;
    int64_t forked;
    struct mapping_index *index;
};

/* Adds a mapping. Mappings may be added in any order of time. If two have the same time, the one
 * added later wins. */
MUST_USE struct error *address_space_map(struct address_space *space, struct mapping mapping);
/* Call after the last mapping is added. Sorts `mappings` by time; afterwards any thread may look up
 * addresses. */
MUST_USE struct error *address_space_seal(struct address_space *space);
void address_space_free(struct address_space *space);

/* The answer to a lookup, and a range around the address for which it is the same at that time. */
struct placement {
    const struct mapping *mapping; /* NULL if nothing is mapped there */
    uint64_t low, high;
};

struct placement address_space_find(const struct address_space *space, uint64_t address,
                                    int64_t time);
/* The first mapping of the address after `time`, or NULL: for producers that log them late. */
const struct mapping *address_space_find_later(const struct address_space *space, uint64_t address,
                                               int64_t time);
/* A number that changes whenever the space does, so it can be a key for caching lookups. */
size_t address_space_epoch(const struct address_space *space, int64_t time);

static inline uint64_t mapping_offset(const struct mapping *mapping, uint64_t address) {
    return address - mapping->start + mapping->offset;
}

/* ---- Unwinding ---- */

#define REGISTER_LIMIT 32

/* A thread's registers and stack memory at one of its frames. */
struct thread_state {
    uint16_t machine; /* EM_X86_64, EM_386 or EM_AARCH64 */
    uint64_t pc;
    uint64_t registers[REGISTER_LIMIT]; /* by DWARF number */
    uint32_t known;                     /* a bit for each of those that has a value */
    struct cursor stack;                /* a copy of the memory from `stack_address` up */
    uint64_t stack_address;
};

enum unwind_step {
    UNWIND_RETURNED,    /* `pc` is now a return address */
    UNWIND_INTERRUPTED, /* `pc` is now the instruction that a signal interrupted */
    UNWIND_OUTERMOST,
    UNWIND_COPY_ENDS, /* the caller lies beyond the copy of the stack */
    UNWIND_NO_RULE,
};

/* Remembers the call frame information that it has looked up. Each worker needs its own. */
struct unwinder {
    VEC(struct image_frames *) images; /* by image index */
    VEC(struct unwind_rule *) rules;
    struct arena arena;
};

/* The DWARF number of the stack pointer. */
unsigned stack_pointer_register(uint16_t machine);
/* Moves `state` out to the caller of the code at a link-time address. Without call frame
 * information, or an image, it tries the frame pointer. */
MUST_USE struct error *unwind(struct unwinder *unwinder, struct image *image, uint64_t address,
                              struct thread_state *state, enum unwind_step *step);
void unwinder_free(struct unwinder *unwinder);

/* ---- Source lines and inlined calls ----
 * These work on a loaded profile, and reopen the files that its modules name. */

/* Fills in the file and line of the frames from `frames_with_lines` on that have a module and no
 * line. For an address in inlined code that is the line in the frame's own function. */
MUST_USE struct error *symbols_find_lines(struct context *context, struct profile *profile);
/* For each frame f that existed at the call (0 too), chains[starts[f] .. starts[f + 1]) become the
 * frames that replace it, outermost first: just f where nothing is inlined or there is no DWARF.
 * Each has its own file and line and keeps the module and address; the inner ones are `inlined`. */
MUST_USE struct error *symbols_expand_inlines(struct context *context, struct profile *profile,
                                              id_list *starts, id_list *chains);

#endif
