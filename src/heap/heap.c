/* Opens and frees a heap, and the readers of its dump. */
#include "dump.h"

#include <inttypes.h>

#define RECORD_BLOCK 1024

struct dump_reader dump_begin_at(struct heap *heap, uint64_t position) {
    struct dump_reader reader = {.heap = heap, .block_size = RECORD_BLOCK};
    reader.window = heap->file.is_binary ? window_over(heap->input, 0, 0)
                                         : window_over(heap->input, position, heap->dump->end);
    if (heap->file.is_binary)
        binary_dump_seek(&reader, position);
    return reader;
}

struct dump_reader dump_begin(struct heap *heap) {
    uint64_t start = heap->dump->start;
    if (heap->file.is_binary)
        start = heap->file.segments.items[start].position;
    struct dump_reader reader = dump_begin_at(heap, start);
    reader.block_size = STREAM_BLOCK;
    progress_expect(heap->file.context, reader.window.limit - start);
    return reader;
}

struct error *dump_end(struct dump_reader *reader) {
    TRY(window_end(&reader->window));
    return profile_check(reader->heap->file.profile);
}

void dump_free(struct dump_reader *reader) {
    window_free(&reader->window);
    vec_free(&reader->class_values);
    vec_free(&reader->class_fields);
}

static struct error *open_dump(struct heap *heap, const char *mapping, uint32_t section) {
    struct profile *names = heap->file.profile = profile_create();
    TRY_ALLOC(names);
    if (mapping[0])
        TRY(java_mapping_load(heap->file.context, mapping, &heap->mapping));
    TRY(hprof_index(&heap->file));
    names->messages.count = 0; /* they were said when the file was loaded */
    VEC_EACH (part, &heap->file.parts)
        if (part->type == HPROF_HEAP_DUMP && part->section == section)
            heap->dump = part;
    if (!heap->dump)
        return error_new("section %" PRIu32 " holds no heap dump", section);
    TRY(heap_add_builtin_classes(heap));
    return heap_survey(heap);
}

struct error *heap_open(struct context *context, const struct profile *profile, uint32_t source,
                        uint32_t section, struct heap **opened) {
    const struct source *from = &profile->sources.items[source];
    if (!from->heap_dump)
        return error_new("%s holds no heap dump", profile_chars(profile, from->path));
    struct heap *heap = *opened = mem_zeroed(1, sizeof *heap);
    TRY_ALLOC(heap);
    heap->file.context = context;
    heap->file.input = heap->input = input_retain(from->heap_dump);
    struct error *error = open_dump(heap, profile_chars(profile, from->mapping), section);
    if (error)
        heap_free(opened);
    return error_wrap(error, "%s", profile_chars(profile, from->path));
}

void heap_free(struct heap **holder) {
    struct heap *heap = *holder;
    *holder = NULL;
    if (!heap)
        return;
    VEC_EACH (class, &heap->classes) {
        vec_free(&class->fields);
        free(class->lengths);
    }
    vec_free(&heap->classes);
    int_map_free(&heap->class_numbers);
    vec_free(&heap->roots);
    vec_free(&heap->shares);
    heap_graph_free(&heap->graph);
    heap_tree_free(&heap->tree);
    if (heap->lookup)
        lookup_free(heap->lookup);
    free(heap->lookup);
    free(heap->search.queue);
    vec_free(&heap->search.weak);
    free(heap->holders);
    free(heap->referrer_starts);
    free(heap->referrers);
    java_mapping_free(&heap->mapping);
    hprof_file_free(&heap->file);
    profile_release(&heap->file.profile);
    input_release(&heap->input);
    free(heap);
}
