/* Android's simpleperf writes two formats. Its perf.data is read by the perf reader, as a dialect
 * that carries its own symbols. Its report, which Android Studio saves, is protocol buffers. */
#ifndef PROFSH_READERS_SIMPLEPERF_H
#define PROFSH_READERS_SIMPLEPERF_H

#include "../perf/history.h"

#define REPORT_MAGIC "SIMPLEPERF"
/* The one module of all code that Android's runtime compiled while the app ran. */
#define JIT_CACHE "[JIT cache]"

/* recording.c and report.c */
MUST_USE struct error *simpleperf_read_recording(struct reading *reading);
MUST_USE struct error *simpleperf_read_report(struct reading *reading);

/* ---- files.c: the symbols that a recording carries ---- */

enum file_type { FILE_KERNEL, FILE_KERNEL_MODULE, FILE_ELF, FILE_DEX };

#define NO_OFFSET UINT64_MAX

struct phone_symbol {
    uint64_t address, size;
    struct text name;
};

struct phone_file {
    struct text path;
    uint64_t type;
    uint64_t first_address, first_offset; /* of its code; the offset may be NO_OFFSET */
    VEC(struct phone_symbol) symbols;     /* by address */
    bool is_supplied;                     /* its symbols were given to an image */
};

/* The texts are borrowed from the bytes that were read. */
struct phone_files {
    VEC(struct phone_file) list;
    struct id_index by_path;
};

/* Sets `is_damaged` if it had to skip an entry. */
MUST_USE struct error *simpleperf_read_files(struct phone_files *files, struct cursor bytes,
                                             bool is_protobuf, bool *is_damaged);
MUST_USE struct error *simpleperf_read_kallsyms(struct phone_files *files, struct text text);
/* NULL if there is no such file. */
struct phone_file *simpleperf_find_file(const struct phone_files *files, struct text path);
void simpleperf_files_free(struct phone_files *files);

/* images.c: sets the image and the offset of the code's mapping. */
MUST_USE struct error *simpleperf_find_image(struct phone_files *files,
                                             struct symbolizer *symbolizer,
                                             struct mapped_code *code);

/* ---- java.c ---- */

/* Sets the class of a function whose name is that of a Java method. */
void simpleperf_set_java_class(struct profile *profile, struct function *function);
/* Whether a module of this name holds Java code, compiled or not. */
bool simpleperf_is_java_module(struct text name);
/* Makes one function of a method's interpreted and compiled code, and hides the interpreter. */
MUST_USE struct error *simpleperf_tidy_java(struct reading *reading,
                                            const struct phone_files *files);

/* ---- off_cpu.c ---- */

/* A moment at which a thread is known to have been running. */
struct sighting {
    int64_t time;
    int32_t tid;
    uint32_t wait; /* if the thread left the CPU then: 1 + the index of that wait */
};
typedef VEC(struct sighting) sighting_list;

/* Adds the kind `off_cpu`. `sightings` has the switches onto a CPU, and is added to. Call this
 * while the events still have their recorded times. */
MUST_USE struct error *simpleperf_add_off_cpu(struct profile *profile, sighting_list *sightings);

#endif
