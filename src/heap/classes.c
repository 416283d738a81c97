/* The table of classes. A class is made when its id is first met, which may be before its record.
 */
#include "dump.h"
#include "profsh/java_names.h"

#include <inttypes.h>

#define CLASS_LIMIT (1U << 22)

static string_id mapped_class_name(struct heap *heap, string_id dumped) {
    struct profile *profile = heap->file.profile;
    AUTO(buffer_free) struct buffer original = {0};
    if (!heap->mapping ||
        !java_mapping_add_class(heap->mapping, profile_text(profile, dumped), &original))
        return dumped;
    if (original.failed)
        profile_fail(profile, error_no_memory());
    return profile_string(profile, buffer_text(&original));
}

static uint32_t append_class(struct heap *heap, string_id name, unsigned element_type) {
    struct heap_class class = {
        .name = mapped_class_name(heap, name), .dumped_name = name, .element_type = element_type};
    if (heap->classes.count == CLASS_LIMIT)
        profile_fail(heap->file.profile,
                     error_new("the dump is past the limit of %u classes", CLASS_LIMIT));
    else if (vec_push(&heap->classes, class))
        return (uint32_t)heap->classes.count - 1;
    else
        profile_fail(heap->file.profile, error_no_memory());
    return 0;
}

struct error *heap_add_builtin_classes(struct heap *heap) {
    struct profile *profile = heap->file.profile;
    append_class(heap, 0, 0);
    append_class(heap, profile_string(profile, TEXT("(class objects)")), 0);
    for (unsigned type = JAVA_BOOLEAN; type <= JAVA_LONG; type++)
        heap->primitive_arrays[type] =
            append_class(heap, profile_format(profile, "%s[]", hprof_primitive_name(type)), type);
    heap->referent = profile_string(profile, TEXT("referent"));
    heap->stack_size = profile_string(profile, TEXT("size"));
    return profile_check(profile);
}

uint32_t heap_add_class(struct heap *heap, uint64_t id, struct text name) {
    struct hprof_file *file = &heap->file;
    if (int_map_get(&file->class_names, id))
        name = hprof_string(file, int_map_get(&file->class_names, id));
    string_id spelled = name.size ? profile_java_class(file->profile, name)
                                  : profile_format(file->profile, "[class 0x%" PRIx64 "]", id);
    uint32_t number = 0;
    for (unsigned type = JAVA_BOOLEAN; type <= JAVA_LONG; type++) {
        const struct heap_class *array = &heap->classes.items[heap->primitive_arrays[type]];
        number =
            array->dumped_name == spelled && !array->id ? heap->primitive_arrays[type] : number;
    }
    if (!number && !(number = append_class(heap, spelled, 0)))
        return 0;
    heap->classes.items[number].id = id;
    if (!int_map_put(&heap->class_numbers, id, number))
        profile_fail(file->profile, error_no_memory());
    return number;
}

uint32_t heap_array_class(struct heap *heap, uint32_t named) {
    struct heap_class *class = &heap->classes.items[named];
    if (LIKELY(class->array_class) || !named)
        return class->array_class;
    struct profile *profile = heap->file.profile;
    struct text name = profile_text(profile, class->dumped_name);
    bool is_unnamed = text_starts(name, TEXT("[class "));
    uint32_t array = named;
    /* The JVMPI agent and the first Dalviks name the class of the elements. */
    if (heap->file.is_jvmpi || class->element_type || !(is_unnamed || text_ends(name, TEXT("[]"))))
        array = append_class(heap, profile_format(profile, "%s[]", name.data), 0);
    if (array) {
        heap->classes.items[array].element_type = JAVA_OBJECT;
        heap->classes.items[array].id = heap->classes.items[named].id;
    }
    return heap->classes.items[named].array_class = array;
}

string_id heap_field_name(struct heap *heap, uint32_t class_number, struct text name) {
    struct profile *profile = heap->file.profile;
    if (heap->mapping)
        name = java_mapping_field(
            heap->mapping, profile_text(profile, heap->classes.items[class_number].dumped_name),
            name);
    return profile_string(profile, name);
}
