/* The first pass over a dump: classes, roots, and the count and shallow size of each class.
 *
 * Sizes depend on the JVM's layout of objects, which is known only at the end. So the pass keeps,
 * for an array class, enough to compute its size under any layout: the sum of the lengths, and how
 * many arrays have each value of a length's low byte, which decides the padding. */
#include "dump.h"

#include <inttypes.h>

#define LARGEST_ALIGNMENT 256
#define INHERITANCE_LIMIT 1000
#define IDS_AT_ONCE 1024
#define SHARE_SIZE ((uint64_t)8 << 20)

/* The evidence in the dump from which the layout is inferred. */
struct clues {
    struct unsafe_statics {
        uint64_t reference, array_base;
    } unsafe[2]; /* of jdk.internal.misc.Unsafe and of sun.misc.Unsafe */
    bool packs_fields, has_narrow_array;
    uint64_t last_array, wide_size; /* the last object array, and its size if all were wide */
    uint64_t last_id;               /* of the last object */
    uint32_t last_class;
    id_list stack_words; /* of each StackChunk */
};

static void clues_free(struct clues *clues) {
    vec_free(&clues->stack_words);
}

static uint64_t round_up(uint64_t size, uint64_t unit) {
    return (size + unit - 1) / unit * unit;
}

static void count_field(const struct heap *heap, struct field_sizes *sizes, uint8_t type) {
    if (type == JAVA_OBJECT)
        sizes->references++;
    else
        sizes->other_bytes += (uint32_t)dumped_size(heap, type);
}

static uint64_t bytes_of(const struct heap *heap, struct field_sizes sizes) {
    return (uint64_t)sizes.references * heap->layout.reference + sizes.other_bytes;
}

static void note_static(const struct heap *heap, string_id class_name, struct heap_value value,
                        struct clues *clues) {
    bool is_old = heap_name_is(heap, class_name, "sun.misc.Unsafe");
    if (!is_old && !heap_name_is(heap, class_name, "jdk.internal.misc.Unsafe"))
        return;
    if (heap_name_is(heap, value.name, "ARRAY_OBJECT_INDEX_SCALE"))
        clues->unsafe[is_old].reference = value.bits;
    else if (heap_name_is(heap, value.name, "ARRAY_INT_BASE_OFFSET"))
        clues->unsafe[is_old].array_base = value.bits;
}

static struct error *define_class(struct dump_reader *reader, const struct dump_record *record,
                                  struct clues *clues) {
    struct heap *heap = reader->heap;
    if (!record->class_number || heap->classes.items[record->class_number].is_defined)
        return NULL;
    string_id name = heap->classes.items[record->class_number].name;
    struct field_sizes statics = {0};
    uint32_t super = 0;
    uint64_t loader = 0;
    for (struct heap_value value; dump_value(reader, &value);)
        if (value.role == ROLE_STATIC) {
            count_field(heap, &statics, value.type);
            note_static(heap, name, value, clues);
        } else if (value.bits && heap_name_is(heap, value.name, "<super>")) {
            super = heap_class_of(heap, value.bits, TEXT(""));
        } else if (heap_name_is(heap, value.name, "<loader>")) {
            loader = value.bits;
        }
    struct heap_class *class = &heap->classes.items[record->class_number];
    class->is_defined = true;
    class->is_stack_chunk =
        heap->file.is_binary && heap_name_is(heap, name, "jdk.internal.vm.StackChunk");
    class->super = super;
    class->loader = loader;
    class->statics = statics;
    class->dumped_size = record->length;
    VEC_EACH (field, &reader->class_fields) {
        TRY_ALLOC(vec_push(&class->fields, *field));
        clues->packs_fields |= heap_name_is(heap, field->name, "classData") &&
                               heap_name_is(heap, name, "java.lang.Class");
    }
    return NULL;
}

static struct error *note_stack_chunk(struct dump_reader *reader, struct clues *clues) {
    uint32_t words = 0;
    for (struct heap_value value; dump_value(reader, &value);)
        if (is_stack_size(reader->heap, value))
            words = (uint32_t)value.bits;
    TRY_ALLOC(vec_push(&clues->stack_words, words));
    return NULL;
}

static inline void note_gap(struct heap *heap, const struct dump_record *record,
                            struct clues *clues) {
    struct heap_class *last = &heap->classes.items[clues->last_class];
    uint64_t gap = record->id - clues->last_id;
    if (gap < last->least_gap || !last->least_gap)
        last->least_gap = gap;
    clues->last_id = record->id;
    clues->last_class = record->class_number;
}

static inline struct error *count_object(struct dump_reader *reader,
                                         const struct dump_record *record, struct clues *clues) {
    struct heap *heap = reader->heap;
    struct heap_class *class = &heap->classes.items[record->class_number];
    note_gap(heap, record, clues);
    class->count++;
    class->bytes += record->size;
    clues->has_narrow_array |= record->id - clues->last_array - 1 < clues->wide_size;
    if (record->type == RECORD_INSTANCE) {
        if (UNLIKELY(!class->is_defined))
            class->dumped_size = record->length;
        return UNLIKELY(class->is_stack_chunk) ? note_stack_chunk(reader, clues) : NULL;
    }
    if (UNLIKELY(!class->lengths))
        TRY_ALLOC(class->lengths = mem_zeroed(LARGEST_ALIGNMENT, sizeof *class->lengths));
    class->elements += record->length;
    class->lengths[record->length % LARGEST_ALIGNMENT]++;
    if (class->element_type == JAVA_OBJECT) {
        clues->last_array = record->id;
        clues->wide_size = 23 + (uint64_t)8 * record->length;
    }
    return NULL;
}

static struct heap_layout find_layout(const struct heap *heap, const struct clues *clues) {
    bool is_wide = heap->file.id_size == 8;
    uint64_t lowest_bit = heap->id_bits & -heap->id_bits;
    uint32_t alignment = is_wide ? (uint32_t)MAX(MIN(lowest_bit, LARGEST_ALIGNMENT), 8) : 8;
    for (size_t i = 0; i < COUNT_OF(clues->unsafe) && !heap->file.is_android; i++) {
        uint64_t reference = clues->unsafe[i].reference, base = clues->unsafe[i].array_base;
        if ((reference == 4 || reference == 8) && base >= 12 && base <= 24)
            return (struct heap_layout){(uint32_t)MIN(base - 4, 16), (uint32_t)reference,
                                        (uint32_t)base, alignment};
    }
    if (!is_wide)
        return (struct heap_layout){8, 4, 12, alignment};
    return clues->has_narrow_array ? (struct heap_layout){12, 4, 16, alignment}
                                   : (struct heap_layout){16, 8, 24, alignment};
}

static uint64_t element_size(const struct heap *heap, const struct heap_class *class) {
    return class->element_type == JAVA_OBJECT ? heap->layout.reference
                                              : dumped_size(heap, class->element_type);
}

uint64_t heap_array_size(const struct heap *heap, const struct heap_class *class, uint64_t length) {
    uint64_t element = element_size(heap, class), mask = heap->layout.alignment - 1;
    uint64_t base = (heap->layout.array_base + element - 1) & ~(element - 1);
    return (base + length * element + mask) & ~mask;
}

/* The JVM adds fields that a dump leaves out. After those come the stack's words, and a bitmap with
 * a bit for each place in them that could hold a reference. */
uint64_t heap_stack_chunk_size(const struct heap *heap, uint64_t words) {
    enum { WORD = 8, REFERENCE_FIELDS = 2, OTHER_FIELD_BYTES = 26 };
    const struct heap_layout *layout = &heap->layout;
    uint64_t fields = (uint64_t)REFERENCE_FIELDS * layout->reference + OTHER_FIELD_BYTES;
    uint64_t bitmap = round_up(words * WORD / layout->reference, 64) / 8;
    return round_up(round_up(layout->header + fields, WORD) + words * WORD + bitmap,
                    layout->alignment);
}

uint64_t heap_class_object_size(const struct heap *heap, const struct heap_class *class) {
    return round_up(bytes_of(heap, class->statics), heap->layout.alignment);
}

static uint64_t size_of_all_arrays(const struct heap *heap, const struct heap_class *class) {
    uint64_t bytes = 0, other_elements = class->elements;
    for (uint64_t low = 0; class->lengths && low < LARGEST_ALIGNMENT; low++) {
        bytes += class->lengths[low] * heap_array_size(heap, class, low);
        other_elements -= class->lengths[low] * low;
    }
    return bytes + other_elements * element_size(heap, class);
}

/* Cuts a chain of superclasses that is too long, or a cycle, so that every later walk ends. */
static void follow_supers(struct heap *heap, struct heap_class *class) {
    struct heap_class *level = class;
    for (int depth = 0;; level = &heap->classes.items[level->super]) {
        class->is_reference |= heap_name_is(heap, level->name, "java.lang.ref.Reference");
        if (++depth == INHERITANCE_LIMIT)
            class->super = level->super = 0;
        if (!level->super)
            return;
    }
}

/* Before JDK 15 each class's fields began at a multiple of the size of a reference. */
static uint64_t instance_size(const struct heap *heap, const struct heap_class *class,
                              bool packs_fields) {
    const struct heap_layout *layout = &heap->layout;
    if (heap->file.is_android || !class->is_defined)
        return round_up(class->dumped_size + (class->is_defined ? 0 : layout->header),
                        layout->alignment);
    uint64_t unit = packs_fields ? 1 : layout->reference, size = 0, topmost = 0;
    for (; class != heap->classes.items; class = &heap->classes.items[class->super]) {
        struct field_sizes own = {0};
        VEC_EACH (field, &class->fields)
            count_field(heap, &own, field->type);
        if (class->fields.count) {
            size += round_up(topmost, unit);
            topmost = bytes_of(heap, own);
        }
    }
    return round_up(round_up(layout->header + topmost, unit) + size, layout->alignment);
}

static uint64_t size_of_all_instances(const struct heap *heap, const struct heap_class *class,
                                      const struct clues *clues) {
    if (!class->is_stack_chunk)
        return class->count * class->instance_size;
    uint64_t bytes = 0;
    VEC_EACH (words, &clues->stack_words)
        bytes += heap_stack_chunk_size(heap, *words);
    return bytes;
}

static void size_classes(struct heap *heap, const struct clues *clues) {
    struct heap_class *class_objects = &heap->classes.items[HEAP_CLASS_OBJECTS];
    VEC_EACH (class, &heap->classes)
        follow_supers(heap, class);
    VEC_EACH (class, &heap->classes)
        if (class->count)
            class->instance_size = (uint32_t)instance_size(heap, class, clues->packs_fields);
    /* An agent's ids are not addresses. */
    if (heap->file.is_binary && !heap->file.is_android && !heap->file.is_from_agent)
        heap_add_hidden_bytes(heap);
    VEC_EACH (class, &heap->classes) {
        if (class->is_defined) {
            class_objects->count++;
            class_objects->bytes += heap_class_object_size(heap, class);
        }
        if (!heap->file.is_binary || class == class_objects || !class->count)
            continue;
        class->bytes = class->element_type ? size_of_all_arrays(heap, class)
                                           : size_of_all_instances(heap, class, clues);
    }
}

static void report_damage(const struct dump_reader *reader) {
    struct profile *profile = reader->heap->file.profile;
    tally_warn(profile, reader->unknown_tags, "offset",
               "an unknown record in the heap dump; the rest of its segment was dropped");
    if (reader->cut.count > reader->heap->dump->is_cut)
        tally_warn(profile, reader->cut, "offset",
                   "a record of the heap dump is damaged and was dropped");
}

static struct error *collect_ids(struct heap *heap, const uint64_t *ids, size_t count) {
    return heap->graph.ids ? id_pages_add(heap->graph.ids, ids, count) : NULL;
}

struct error *heap_survey(struct heap *heap) {
    AUTO(dump_free) struct dump_reader reader = dump_begin(heap);
    AUTO(clues_free) struct clues clues = {0};
    uint64_t id_bits = 0, next_share = 0, ids[IDS_AT_ONCE];
    size_t id_count = 0;
    for (struct dump_record record = {0}; dump_next(&reader, &record);) {
        if (UNLIKELY(record.position >= next_share)) {
            TRY_ALLOC(vec_push(&heap->shares, record.position));
            /* Reading text adds names, so that is left to one worker. */
            next_share = heap->file.is_binary ? record.position + SHARE_SIZE : UINT64_MAX;
        }
        if (UNLIKELY(record.type == RECORD_ROOT)) {
            TRY_ALLOC(!record.id || vec_push(&heap->roots, record.root));
            continue;
        }
        id_bits |= record.id;
        ids[id_count++] = record.id;
        if (UNLIKELY(id_count == IDS_AT_ONCE)) {
            TRY(collect_ids(heap, ids, id_count));
            id_count = 0;
        }
        TRY(record.type == RECORD_CLASS ? define_class(&reader, &record, &clues)
                                        : count_object(&reader, &record, &clues));
    }
    TRY(collect_ids(heap, ids, id_count));
    report_damage(&reader);
    TRY(dump_end(&reader));
    heap->id_bits = id_bits;
    heap->layout = find_layout(heap, &clues);
    size_classes(heap, &clues);
    return NULL;
}
