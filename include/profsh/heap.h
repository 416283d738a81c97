/* A Java heap dump: its classes, its graph of objects, and what keeps each object alive.
 *
 * The dump stays in its file. Opening it is one pass that keeps only sums by class; everything else
 * is built by a heap_need_* call, which does nothing the second time. A compressed file is expanded
 * only when one of those needs it.
 *
 *  1. Objects are numbered from 1 in order of their id. Object 0 is none, and in the graph it is
 *     the one root, which refers to every GC root.
 *  2. An object refers to what its fields or elements name, and to its class. A class refers to its
 *     superclass, loader, signers, domain, constants and statics. Ids that the dump lacks are null.
 *  3. No walk recurses, and none is quadratic on a long chain.
 */
#ifndef PROFSH_HEAP_H
#define PROFSH_HEAP_H

#include "profsh/hprof.h"
#include "profsh/symbols.h"

typedef uint32_t object_id;

#define HEAP_OBJECT_LIMIT 0x3fffffffU

/* As the format numbers them. */
enum java_type {
    JAVA_OBJECT = 2,
    JAVA_BOOLEAN = 4,
    JAVA_CHAR,
    JAVA_FLOAT,
    JAVA_DOUBLE,
    JAVA_BYTE,
    JAVA_SHORT,
    JAVA_INT,
    JAVA_LONG,
};

/* ---- Classes ---- */

/* Class 0 is none. Every class object counts as an instance of class 1. */
enum { HEAP_CLASS_OBJECTS = 1 };

struct heap_field {
    string_id name;
    uint8_t type;
};

/* The size of a set of fields. References are counted separately, since their size is known only
 * after the first pass. */
struct field_sizes {
    uint32_t references, other_bytes;
};

struct heap_class {
    uint64_t id, count, bytes;
    uint64_t loader;             /* its id; 0 for the boot loader */
    uint64_t least_gap;          /* from an instance's address to that of the next record, or 0 */
    uint64_t elements, *lengths; /* of arrays: their sum, and how many have each low byte */
    string_id name, dumped_name; /* after and before a mapping */
    uint32_t super, array_class; /* the latter only where a dump names arrays by their elements */
    object_id object;
    VEC(struct heap_field) fields; /* its own */
    /* Where the references are in an instance's record, each with EDGE_WEAK if it is weak. These
     * are set with the graph, if `field_bytes` is not 0. */
    id_list reference_offsets;
    uint32_t field_bytes;
    struct field_sizes statics;
    uint32_t dumped_size, instance_size;
    uint8_t element_type; /* 0 unless it is an array class */
    bool is_defined, is_reference;
    bool is_stack_chunk; /* each instance also holds a part of a virtual thread's stack */
};

/* How the JVM laid objects out, which a dump does not state. */
struct heap_layout {
    uint32_t header, reference, array_base, alignment;
};

struct heap_root {
    uint64_t id;
    const char *kind;
    uint32_t thread, trace; /* serials, or 0; only a thread itself has a trace */
    object_id object;       /* set with the graph */
};

/* ---- The heap ---- */

/* A word of `edges` is an object and these flags. */
#define EDGE_WEAK 0x40000000U
#define EDGE_LAST 0x80000000U

struct landmark {
    object_id object;
    uint64_t position;
};

struct heap_graph {
    size_t count; /* with object 0 */
    struct id_pages *ids;
    uint32_t *class_of;
    /* edges[starts[o] ...] are the references of o but for its class. Where objects of a class
     * differ in size, the word before them tells: see heap_size. */
    uint32_t *starts;
    id_list edges;
    VEC(struct landmark) landmarks; /* until they are indexed: see lookup.c */
    struct landmark_index *landmark_index;
};

/* The dominator tree in preorder: a place holds an object, and the places up to ends[place] hold
 * all that it retains. Place 0 is the root's, and that of every unreachable object. */
struct heap_tree {
    size_t count;
    uint32_t *places; /* by object */
    object_id *objects;
    uint32_t *parents, *ends;
    uint64_t *bytes_before; /* the shallow sizes of all earlier places */
};

#define HELD_BY_ROOT UINT32_MAX

/* The search for shortest paths, which goes only as far as it has been asked to. */
struct path_search {
    object_id *queue; /* NULL before it begins and after it ends */
    size_t count, next;
    id_list weak; /* pairs of a holder and its referent, put off until the rest is done */
};

struct heap {
    struct hprof_file file; /* its profile holds the names and the warnings */
    struct input *input;
    struct hprof_indexer *stream; /* only while the first pass reads a stream */
    struct java_mapping *mapping;
    const struct hprof_part *dump;
    VEC(struct heap_class) classes;
    struct int_map class_numbers; /* by id */
    uint32_t primitive_arrays[JAVA_LONG + 1];
    VEC(struct heap_root) roots;
    struct heap_layout layout;
    VEC(uint64_t) shares;           /* the positions of records at which a worker can begin */
    uint64_t id_bits;               /* the union of all ids */
    string_id referent, stack_size; /* names of fields, of a Reference and of a StackChunk */
    struct heap_graph graph;
    struct heap_tree tree;
    struct lookup *lookup; /* for reading single objects */
    object_id *holders;    /* the step before it on its shortest path; 0 if none is known */
    struct path_search search;
    uint32_t *referrer_starts;
    object_id *referrers;
};

/* Makes the first pass over a binary file that is being streamed (see input_try_stream), and leaves
 * the heap with the input, for heap_open. `mapping` is a path or NULL. Sets `index` to NULL if the
 * file is damaged or unusual, and so has to be expanded and read in the usual way. */
MUST_USE struct error *heap_survey_stream(struct context *context, struct input *input,
                                          const char *mapping, const struct hprof_file **index);
/* Opens the source's dump in that section. With `expects_graph`, this takes a little more time and
 * memory, and saves the graph a pass. */
MUST_USE struct error *heap_open(struct context *context, const struct profile *profile,
                                 uint32_t source, uint32_t section, bool expects_graph,
                                 struct heap **opened);
void heap_free(struct heap **holder);

MUST_USE struct error *heap_need_graph(struct heap *heap);
/* Each of these implies the graph. */
MUST_USE struct error *heap_need_tree(struct heap *heap);
/* A path goes through a weak, soft or phantom reference only if there is no other. */
MUST_USE struct error *heap_need_holders(struct heap *heap);
/* The same, but only as far as the path to one object. */
MUST_USE struct error *heap_need_holder(struct heap *heap, object_id object);
MUST_USE struct error *heap_need_referrers(struct heap *heap);

/* ---- Functions that need the graph ---- */

object_id heap_find(const struct heap *heap, uint64_t id);
uint64_t heap_id(const struct heap *heap, object_id object);
uint64_t heap_size(const struct heap *heap, object_id object);
/* The class that a class object stands for; 0 for any other object. */
uint32_t heap_described_class(const struct heap *heap, object_id object);

/* ---- Functions that need the dominator tree ---- */

static inline uint64_t heap_retained(const struct heap_tree *tree, uint32_t place) {
    return tree->bytes_before[tree->ends[place]] - tree->bytes_before[place];
}

struct class_sums {
    uint64_t count, bytes;
    uint64_t retained; /* by those instances that no other of the class retains */
    uint32_t covered;  /* private */
};

/* A part of the dominator tree: what the place `top` retains, itself included. If `without_classes`
 * is set, some objects are left out, with all that they retain and all that retain them. */
struct heap_scope {
    uint32_t top;
    const char *without_classes;    /* a byte for each class */
    const uint8_t *without_objects; /* a bit for each object */
};

/* Adds up a scope into one zeroed item for each class. */
void heap_sum_classes(const struct heap *heap, const struct heap_scope *scope,
                      struct class_sums *sums);
/* Adds up groups of class loaders, each with its classes and their instances. `groups` has, for
 * each class, the index in `sums` of its loader's group, or 0. */
MUST_USE struct error *heap_sum_loaders(const struct heap *heap, const uint32_t *groups,
                                        struct class_sums *sums);
/* Lists the `limit` children of place `top` that retain most, largest first. */
MUST_USE struct error *heap_largest_children(const struct heap *heap, uint32_t top, size_t limit,
                                             id_list *places);

/* ---- Values ---- */

enum value_role { ROLE_FIELD, ROLE_ELEMENT, ROLE_STATIC, ROLE_LINK /* super, loader and so on */ };

struct heap_value {
    uint64_t bits; /* of a reference, its id */
    string_id name;
    uint32_t index;
    uint8_t type, role;
};
typedef VEC(struct heap_value) heap_value_list;

/* Which of an object's values to read. A text dump has only references, and none that is null. */
struct value_query {
    uint64_t first, limit; /* the first index of an array, and the most values */
    bool only_references;  /* that are not null */
    object_id target;      /* if not 0, only references to this */
};

/* Replaces the contents of `values`. Sets `length` to the length of an array, or to -1 for any
 * other object. */
MUST_USE struct error *heap_read_values(struct heap *heap, object_id object,
                                        struct value_query query, heap_value_list *values,
                                        int64_t *length);
/* Appends at most `limit` bytes of a primitive array from `offset` on, as dumped: big-endian. */
MUST_USE struct error *heap_read_bytes(struct heap *heap, object_id object, uint64_t offset,
                                       uint64_t limit, struct buffer *out);

struct duplicate {
    object_id example;
    uint32_t copies;
    uint64_t wasted; /* the bytes that one shared copy would save */
};
typedef VEC(struct duplicate) duplicate_list;

/* The reachable strings that occur more than once, most wasteful first. */
MUST_USE struct error *heap_find_duplicates(struct heap *heap, duplicate_list *duplicates);

/* ---- Owners ---- */

/* A field, or if the class is 0 a kind of root. */
struct owner {
    uint32_t class_number;
    string_id field;
    uint8_t role;
};

struct owned {
    object_id object, entry; /* the latter is private */
    uint64_t bytes : 60, tag : 4;
};

/* The objects of one owner, class and tag. The example is the one with the most bytes. */
struct owner_row {
    uint32_t owner, class_number, tag;
    object_id example;
    uint64_t count, bytes, example_bytes;
};

struct owner_sums {
    VEC(struct owned) items;
    VEC(struct owner) owners;
    VEC(struct owner_row) rows;
};

void owner_sums_free(struct owner_sums *sums);
/* Lists the instances of some classes as items, each with what it retains unless another of its
 * class retains it. It needs the dominator tree. */
MUST_USE struct error *heap_list_instances(const struct heap *heap, const struct heap_scope *scope,
                                           const char *classes, struct owner_sums *list);

/* The fields in which a class of collection keeps its size and its array. Without the former, the
 * elements that are not null are counted. Other classes have neither. */
struct collection_shape {
    string_id size, array;
    uint8_t slots_per_entry;
    bool is_wrapper; /* it is a face of another collection, as a HashSet is of a HashMap */
};
enum { WASTE_EMPTY, WASTE_SPARSE };

/* Lists the reachable collections that waste memory as items, tagged with how they do. */
MUST_USE struct error *heap_list_waste(struct heap *heap, const struct collection_shape *shapes,
                                       struct owner_sums *sums);
/* Turns the items, which must be reachable, into rows. No field of a class whose byte in
 * `internals` is set counts as an owner. */
MUST_USE struct error *heap_sum_by_owner(struct heap *heap, const char *internals,
                                         struct owner_sums *sums);

/* ---- Heaps as profiles ----
 * Each adds events to `profile`, as those of `source`. */

/* The kind "dominators": stacks are paths in the dominator tree, with classes as frames. */
MUST_USE struct error *heap_add_dominators(struct heap *heap, struct profile *profile,
                                           uint32_t source);
/* The kind "paths": stacks are the shortest paths to one object, or if that is 0 to the instances
 * of the classes whose byte in `classes` is set. Frames are references. */
MUST_USE struct error *heap_add_paths(struct heap *heap, const char *classes, object_id object,
                                      struct profile *profile, uint32_t source);
/* The kind "threads". `names` has a thread name for each root, used where the file itself has
 * none. */
MUST_USE struct error *heap_add_threads(struct heap *heap, const char *const *names,
                                        struct profile *profile, uint32_t source);

#endif
