/* Finds equal strings by a 64-bit hash of their arrays, so that no text is kept. */
#include "dump.h"

struct string {
    uint64_t hash; /* of the fields that say how to read the array, and later of the array too */
    object_id array, object;
};
typedef VEC(struct string) string_list;

struct string_fields {
    string_id class_name, value, coder, offset, count;
};

static struct error *add_string(struct dump_reader *reader, object_id object,
                                const struct string_fields *names, string_list *strings) {
    struct string string = {.object = object};
    for (struct heap_value value; dump_value(reader, &value);)
        if (value.name == names->value && value.type == JAVA_OBJECT)
            string.array = heap_find(reader->heap, value.bits);
        else if (value.name == names->coder || value.name == names->offset ||
                 value.name == names->count)
            string.hash = hash_pair(string.hash, value.bits);
    TRY_ALLOC(!string.array || vec_push(strings, string));
    return NULL;
}

static uint64_t hash_array(struct dump_reader *reader, uint64_t hash) {
    for (struct text piece; (piece = binary_dump_bytes(reader)).size;)
        hash = hash_pair(hash, hash_bytes(piece.data, piece.size));
    return hash;
}

static struct error *gather_strings(struct heap *heap, string_list *strings) {
    struct profile *profile = heap->file.profile;
    const struct string_fields names = {
        profile_string(profile, TEXT("java.lang.String")), profile_string(profile, TEXT("value")),
        profile_string(profile, TEXT("coder")), profile_string(profile, TEXT("offset")),
        profile_string(profile, TEXT("count"))};
    AUTO_FREE uint64_t *hashes = mem_zeroed(heap->graph.count, sizeof *hashes);
    TRY_ALLOC(hashes);
    AUTO(dump_free) struct dump_reader reader = dump_begin(heap);
    for (struct dump_record record = {0}; dump_next(&reader, &record);) {
        const struct heap_class *class = &heap->classes.items[record.class_number];
        bool is_string = record.type == RECORD_INSTANCE && class->name == names.class_name;
        bool is_text = record.type == RECORD_ARRAY &&
                       (class->element_type == JAVA_BYTE || class->element_type == JAVA_CHAR);
        object_id object = is_string || is_text ? heap_find(heap, record.id) : 0;
        if (!object || !heap->holders[object])
            continue;
        if (is_string)
            TRY(add_string(&reader, object, &names, strings));
        else /* an array that was dumped without its contents equals no other */
            hashes[object] = record.length && !reader.body_left
                                 ? record.id
                                 : hash_array(&reader, class->element_type);
    }
    VEC_EACH (string, strings)
        string->hash = hash_pair(string->hash, hashes[string->array]);
    return dump_end(&reader);
}

static int compare_strings(const void *left, const void *right) {
    const struct string *a = left, *b = right;
    if (a->hash != b->hash)
        return COMPARE(a->hash, b->hash);
    return a->array != b->array ? COMPARE(a->array, b->array) : COMPARE(a->object, b->object);
}

static int compare_duplicates(const void *left, const void *right) {
    const struct duplicate *a = left, *b = right;
    return a->wasted != b->wasted ? COMPARE(b->wasted, a->wasted) : COMPARE(a->example, b->example);
}

struct error *heap_find_duplicates(struct heap *heap, duplicate_list *duplicates) {
    AUTO(vec_free) string_list strings = {0};
    if (!heap->file.is_binary)
        return error_new("a text dump does not hold the contents of strings; record with format=b");
    TRY(heap_need_holders(heap));
    TRY(gather_strings(heap, &strings));
    if (strings.count)
        qsort(strings.items, strings.count, sizeof *strings.items, compare_strings);
    for (size_t first = 0, next = 1; first < strings.count; first = next++) {
        struct duplicate duplicate = {strings.items[first].object, 1, 0};
        for (; next < strings.count && strings.items[next].hash == strings.items[first].hash;
             next++) {
            const struct string *string = &strings.items[next];
            duplicate.copies++;
            duplicate.wasted += heap_size(heap, string->object);
            duplicate.wasted +=
                string->array != string[-1].array ? heap_size(heap, string->array) : 0;
        }
        TRY_ALLOC(duplicate.copies == 1 || vec_push(duplicates, duplicate));
    }
    if (duplicates->count)
        qsort(duplicates->items, duplicates->count, sizeof *duplicates->items, compare_duplicates);
    return NULL;
}
