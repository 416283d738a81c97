/* An index of an HPROF file, text or binary, for the reader of its tables and for its heap dumps.
 *
 * Indexing reads names and notes where everything else lies. Stack traces are the bulk of a
 * profile and most are in no table, so they are decoded only on request. */
#ifndef PROFSH_HPROF_H
#define PROFSH_HPROF_H

#include "profsh/profile.h"

#define HPROF_MAGIC "JAVA PROFILE 1.0."
/* The JVMTI agent numbers its traces from here, and the older JVMPI one from 1. */
#define HPROF_FIRST_JVMTI_TRACE 300000

/* These are in the order in which one dump writes them. A part that does not come later in this
 * order than the previous part begins a new section. */
enum hprof_part_type {
    HPROF_MONITOR_DUMP,
    HPROF_MONITOR_TIME,
    HPROF_HEAP_DUMP,
    HPROF_SITES,
    HPROF_SAMPLES,
    HPROF_TIMES,
};

/* In a text file a part begins at its BEGIN line and ends before its END line. In a binary one it
 * is a record's body; for a heap dump, `start` and `end` index `segments`. */
struct hprof_part {
    enum hprof_part_type type;
    uint32_t section;
    uint64_t start, end;
    bool is_cut;
};

struct hprof_segment {
    uint64_t offset, size;
    uint64_t position; /* the bytes in all segments before it */
};

struct hprof_trace {
    uint32_t serial, thread; /* the thread is 0 if traces do not tell them apart */
    uint64_t offset;         /* of its frames */
};

struct hprof_frame {
    uint64_t method, signature, file; /* strings */
    uint32_t class_serial;
    int32_t line;
};

struct hprof_file {
    struct context *context;
    const struct input *input;
    struct profile *profile; /* takes names, frames and warnings */
    bool is_binary, is_android, is_jvmpi;
    bool is_from_agent; /* rather than from the JVM itself */
    size_t id_size;
    uint32_t depth; /* the agent's setting, if stated */
    VEC(struct hprof_part) parts;
    VEC(struct hprof_segment) segments;
    VEC(struct hprof_trace) traces;
    struct int_map trace_numbers; /* 1 + the index, by serial */
    struct int_map thread_names;  /* string ids, by serial */
    struct int_map known_frames;  /* frame ids, by id or by the hash of a line */
    struct window window;         /* for traces */
    /* Binary files only. */
    struct arena arena;
    VEC(struct text) strings;
    VEC(struct hprof_frame) frames;
    struct int_map string_numbers, frame_numbers; /* 1 + the index, by id */
    struct int_map class_names, class_serials;    /* a name's id, by class id and by serial */
};

bool hprof_detect(struct text head);
bool hprof_is_binary(struct text head);
/* `file` has its first three members set. Free it whether or not this succeeds. */
MUST_USE struct error *hprof_index(struct hprof_file *file);
void hprof_file_free(struct hprof_file *file);

/* The state of indexing a binary file. */
struct hprof_indexer {
    struct hprof_file *file;
    struct window window;
    uint64_t offset;   /* of the next record */
    uint64_t position; /* the bytes in all segments so far */
    bool in_dump, after_segment, is_cut;
    bool has_ended, is_regular; /* of a stream */
};

/* A stream is indexed a segment at a time, while its heap dump is being read. That works only for a
 * regular file, which is how HotSpot and Android write one: names first, then one whole dump, then
 * nothing. Once the indexer `has_ended`, `is_regular` tells whether the index is of any use.
 *
 * This indexes all up to the first segment. Free the indexer whether or not it succeeds. */
MUST_USE struct error *hprof_stream_begin(struct hprof_file *file, struct hprof_indexer *indexer);
/* Indexes more segments, until one holds that position of the dump or the indexer has ended. */
MUST_USE struct error *hprof_stream_reach(struct hprof_indexer *indexer, uint64_t position);
/* Reads up to `size` bytes of the last segment, and sets it to how many: 0 if the file has ended.
 */
MUST_USE struct error *hprof_stream_read(struct hprof_indexer *indexer, uint64_t offset, void *out,
                                         size_t *size);
void hprof_indexer_free(struct hprof_indexer *indexer);

/* NULL if the file does not define it. */
static inline const struct hprof_trace *hprof_find_trace(const struct hprof_file *file,
                                                         uint32_t serial) {
    uint64_t number = int_map_get(&file->trace_numbers, serial);
    return number ? &file->traces.items[number - 1] : NULL;
}
/* Replaces the contents of `frames`, innermost first. Fastest in the order of `traces`. */
MUST_USE struct error *hprof_trace_frames(struct hprof_file *file, const struct hprof_trace *trace,
                                          id_list *frames);
/* Empty if the file lacks it. */
struct text hprof_string(const struct hprof_file *file, uint64_t id);
string_id hprof_class_name(struct hprof_file *file, uint32_t serial);
/* "byte" for the type code 8, and so on; NULL if it is no primitive type. */
const char *hprof_primitive_name(unsigned type);
/* The text after `key` in a line such as "OBJ 1 (sz=16, trace=3)", up to a comma or bracket. */
struct text hprof_attribute(struct text line, const char *key);

#endif
