/* Reads the records of a heap dump in order, the same way from text and from binary. */
#ifndef PROFSH_HEAP_DUMP_H
#define PROFSH_HEAP_DUMP_H

#include "profsh/bytes.h"
#include "profsh/heap.h"
#include "profsh/tally.h"

#define THREAD_ROOT "thread"
#define STREAM_BLOCK ((size_t)256 << 10)

enum record_type { RECORD_INSTANCE, RECORD_ARRAY, RECORD_CLASS, RECORD_ROOT };

struct dump_record {
    enum record_type type;
    uint32_t class_number; /* of a class record, the class that it defines */
    uint64_t id, position;
    uint32_t length; /* an array's elements; else the bytes of an instance's fields as dumped */
    uint32_t size;   /* the true size, which only text states */
    struct heap_root root;
};

struct dump_reader {
    struct heap *heap;
    /* Over a text dump. For a binary one it has no input, and slides over the joined segments. */
    struct window window;
    size_t block_size;
    bool is_on_worker;  /* it then changes nothing in the heap, and gives class members no names */
    uint64_t body_left; /* unread bytes of the current record */
    uint64_t far_end;   /* of the last record that reached past the window */
    /* The position within the current record's values. */
    enum record_type type;
    uint32_t class_number, next;
    /* The values of a binary class record, which is decoded whole. */
    heap_value_list class_values;
    VEC(struct heap_field) class_fields;
    struct tally unknown_tags, cut;
};

/* Makes the file readable at any offset, which all but the first pass need. */
MUST_USE struct error *heap_need_file(struct heap *heap);
struct dump_reader dump_begin(struct heap *heap);
/* Returns a reader for the single record at a position. */
struct dump_reader dump_begin_at(struct heap *heap, uint64_t position);
/* Ends the reading and returns its error, if any. Until then, a failure looks like the end of the
 * dump. */
MUST_USE struct error *dump_end(struct dump_reader *reader);
void dump_free(struct dump_reader *reader);

void binary_dump_seek(struct dump_reader *reader, uint64_t position);
bool binary_dump_next(struct dump_reader *reader, struct dump_record *record);
bool binary_dump_value(struct dump_reader *reader, struct heap_value *value);
/* The next bytes of a primitive array, in pieces that depend on its length alone. */
struct text binary_dump_bytes(struct dump_reader *reader);
/* Skips bytes of the current record. */
void binary_dump_skip(struct dump_reader *reader, uint64_t size);
bool text_dump_next(struct dump_reader *reader, struct dump_record *record);
bool text_dump_value(struct dump_reader *reader, struct heap_value *value);

static inline bool dump_next(struct dump_reader *reader, struct dump_record *record) {
    return reader->heap->file.is_binary ? binary_dump_next(reader, record)
                                        : text_dump_next(reader, record);
}
/* The next value of the record. Unread ones are skipped. */
static inline bool dump_value(struct dump_reader *reader, struct heap_value *value) {
    return reader->heap->file.is_binary ? binary_dump_value(reader, value)
                                        : text_dump_value(reader, value);
}

/* Reads a big-endian value from a window of a binary dump, which is padded. */
static inline uint64_t load_value(const uint8_t *at, size_t size) {
    return load_be(at, 8) >> (64 - 8 * size);
}

/* The bytes that a value takes in the dump; 0 for a code that is not a type. */
static inline size_t dumped_size(const struct heap *heap, unsigned type) {
    static const uint8_t sizes[] = {0, 0, 0, 0, 1, 2, 4, 8, 1, 2, 4, 8};
    if (type == JAVA_OBJECT)
        return heap->file.id_size;
    return type <= JAVA_LONG ? sizes[type] : 0;
}

/* ---- lookup.c ---- */

/* For a lookup of many objects in order of number. */
#define LOOKUP_MANY_BLOCK ((size_t)16 << 10)

/* Reads objects in any order. It starts out zeroed, but for an optional block size. */
struct lookup {
    size_t block_size;
    object_id object; /* the last that was opened */
    struct dump_reader reader;
    struct dump_record record;
};

/* Leaves `reader` at the first value of the object. */
MUST_USE struct error *lookup_open(struct heap *heap, struct lookup *lookup, object_id object);
/* Returns the error, if any, that ended the reading of values. */
MUST_USE struct error *lookup_check(struct lookup *lookup);
void lookup_free(struct lookup *lookup);
MUST_USE struct error *heap_index_landmarks(struct heap_graph *graph);
void landmark_index_free(struct landmark_index *index);

/* ---- parallel_pass.c ---- */

struct share_object {
    object_id object;
    uint32_t class_number, start; /* the start is 1 + a position in the share's edges, or 0 */
    uint64_t position;
};

/* A stretch of the dump, and what one worker has gathered from it. */
struct share {
    struct dump_reader reader;
    uint64_t end;
    VEC(uint64_t) ids;
    VEC(struct share_object) objects;
    id_list edges;
};

static inline bool share_next(struct share *share, struct dump_record *record) {
    return dump_next(&share->reader, record) && record->position < share->end;
}
typedef struct error *share_step(struct heap *heap, struct share *share);
/* A pass over the dump. `gather` runs for several shares at once, and `keep` for one at a time, in
 * order. */
MUST_USE struct error *heap_read_shares(struct heap *heap, share_step *gather, share_step *keep);

typedef struct error *range_task(void *shared, size_t first, size_t end);
/* Runs `task` on the workers, for ranges that cover 0 up to `count`. */
MUST_USE struct error *heap_run_ranges(const struct heap *heap, size_t count, range_task *task,
                                       void *shared);

/* ---- classes.c ---- */

/* These return class 0 after a failure, which the heap's profile remembers. */
uint32_t heap_add_class(struct heap *heap, uint64_t id, struct text name);
/* Returns the class with this id. `name` is used if the class is new and the file has no other for
 * it. */
static inline uint32_t heap_class_of(struct heap *heap, uint64_t id, struct text name) {
    uint32_t number = (uint32_t)int_map_get(&heap->class_numbers, id);
    return LIKELY(number) ? number : heap_add_class(heap, id, name);
}
/* The class of an object array whose record names this one. */
uint32_t heap_array_class(struct heap *heap, uint32_t named);
/* The original name of a field that a class declares. */
string_id heap_field_name(struct heap *heap, uint32_t class_number, struct text name);
MUST_USE struct error *heap_add_builtin_classes(struct heap *heap);
static inline bool heap_name_is(const struct heap *heap, string_id name, const char *wanted) {
    return !strcmp(profile_chars(heap->file.profile, name), wanted);
}

/* ---- class_histogram.c ---- */

/* It also adds all ids to `graph.ids`, if that is not NULL. */
MUST_USE struct error *heap_survey(struct heap *heap);
uint64_t heap_array_size(const struct heap *heap, const struct heap_class *class, uint64_t length);
/* The size of a StackChunk whose stack has this many words. */
uint64_t heap_stack_chunk_size(const struct heap *heap, uint64_t words);
static inline bool is_stack_size(const struct heap *heap, struct heap_value value) {
    return value.type == JAVA_INT && value.name == heap->stack_size;
}
uint64_t heap_class_object_size(const struct heap *heap, const struct heap_class *class);

/* ---- hidden_bytes.c ---- */

/* Corrects `instance_size` for the classes to which HotSpot adds fields or padding. */
void heap_add_hidden_bytes(struct heap *heap);

/* ---- ids.c ---- */

#define PENDING_EDGES 128

/* Edges whose target is known by its id, but has not yet been resolved to an object number. */
struct pending_edges {
    size_t count, words[PENDING_EDGES];
    uint64_t ids[PENDING_EDGES];
};

void heap_resolve_edges(const struct heap *heap, struct pending_edges *pending, uint32_t *edges);
/* Sets the number of each of the share's objects, from its id. */
void heap_find_all(const struct heap *heap, struct share *share);
/* Returns NULL when memory runs out. */
struct id_pages *id_pages_create(void);
MUST_USE struct error *id_pages_add(struct id_pages *ids, const uint64_t *list, size_t count);
/* It makes a pass over the dump, unless the first pass has collected the ids. */
MUST_USE struct error *heap_number_objects(struct heap *heap);
void id_pages_free(struct id_pages *pages);

/* ---- graph.c and dominators.c ---- */

void heap_graph_free(struct heap_graph *graph);
void heap_tree_free(struct heap_tree *tree);

/* Of an array in a binary dump. */
static inline uint32_t heap_array_length(const struct heap *heap, object_id array) {
    return heap->graph.edges.items[heap->graph.starts[array] - 1];
}

/* Sets of objects, with a bit for each. */
static inline bool has_bit(const uint8_t *bits, object_id object) {
    return bits[object / 8] >> object % 8 & 1;
}

static inline void set_bit(uint8_t *bits, object_id object) {
    bits[object / 8] |= (uint8_t)(1 << object % 8);
}

/* Steps through the references of an object, its class first. Some steps return object 0. */
#define EDGES_FRESH 0
#define EDGES_DONE UINT32_MAX
static inline uint32_t next_edge(const struct heap *heap, object_id object, uint32_t *cursor) {
    const struct heap_graph *graph = &heap->graph;
    if (*cursor == EDGES_FRESH) {
        *cursor = graph->starts[object] ? graph->starts[object] : EDGES_DONE;
        return heap->classes.items[graph->class_of[object]].object;
    }
    uint32_t edge = graph->edges.items[*cursor];
    *cursor = edge & EDGE_LAST ? EDGES_DONE : *cursor + 1;
    return edge & ~EDGE_LAST;
}

/* Checks for cancellation. Loops over objects call this in every iteration. */
MUST_USE static inline struct error *heap_poll(const struct heap *heap, size_t turn) {
    return turn % 65536 ? NULL : context_poll(heap->file.context);
}

#endif
