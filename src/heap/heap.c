/* Opens and frees a heap, and the readers of its dump. */
#include "dump.h"

#include <inttypes.h>

#define RECORD_BLOCK 1024

struct error *heap_need_file(struct heap *heap) {
    TRY(error_wrap(input_expand(heap->input), "%s", heap->input->path));
    if (!heap->file.window.input)
        heap->file.window = window_over(heap->input, 0, UINT64_MAX);
    return NULL;
}

struct dump_reader dump_begin_at(struct heap *heap, uint64_t position) {
    struct dump_reader reader = {.heap = heap, .block_size = RECORD_BLOCK};
    reader.window = heap->file.is_binary ? window_over(heap->file.input, 0, 0)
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
    if (heap->stream)
        reader.window.limit = INPUT_SIZE_UNKNOWN;
    else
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

static struct error *create_heap(struct context *context, struct input *input, const char *mapping,
                                 struct heap **created) {
    struct heap *heap = *created = mem_zeroed(1, sizeof *heap);
    TRY_ALLOC(heap);
    heap->file.context = context;
    heap->file.input = input;
    TRY_ALLOC(heap->file.profile = profile_create());
    return mapping && mapping[0] ? java_mapping_load(context, mapping, &heap->mapping) : NULL;
}

static void free_unopened_heap(void *heap) {
    heap_free(&(struct heap *){heap});
}

struct error *heap_survey_stream(struct context *context, struct input *input, const char *mapping,
                                 const struct hprof_file **index) {
    AUTO(heap_free) struct heap *heap = NULL;
    AUTO(hprof_indexer_free) struct hprof_indexer indexer = {0};
    *index = NULL;
    TRY(create_heap(context, input, mapping, &heap));
    TRY(hprof_stream_begin(&heap->file, &indexer));
    if (indexer.has_ended)
        return NULL;
    heap->stream = &indexer;
    heap->dump = heap->file.parts.items;
    TRY(heap_add_builtin_classes(heap));
    TRY(heap_survey(heap));
    heap->stream = NULL;
    if (!indexer.is_regular || heap->file.profile->messages.count)
        return NULL;
    *index = &heap->file;
    input->findings = heap;
    input->free_findings = free_unopened_heap;
    heap = NULL;
    return NULL;
}

static struct error *open_dump(struct heap *heap, struct input *input, uint32_t section,
                               bool expects_graph) {
    TRY(input_expand(input));
    heap->input = input_retain(input);
    TRY(hprof_index(&heap->file));
    heap->file.profile->messages.count = 0; /* they were said when the file was loaded */
    VEC_EACH (part, &heap->file.parts)
        if (part->type == HPROF_HEAP_DUMP && part->section == section)
            heap->dump = part;
    if (!heap->dump)
        return error_new("section %" PRIu32 " holds no heap dump", section);
    TRY(heap_add_builtin_classes(heap));
    TRY_ALLOC(!expects_graph || (heap->graph.ids = id_pages_create()));
    return heap_survey(heap);
}

struct error *heap_open(struct context *context, const struct profile *profile, uint32_t source,
                        uint32_t section, bool expects_graph, struct heap **opened) {
    const struct source *from = &profile->sources.items[source];
    struct input *input = from->heap_dump;
    if (!input)
        return error_new("%s holds no heap dump", profile_chars(profile, from->path));
    struct heap *surveyed = input->findings;
    if (surveyed && surveyed->dump->section == section) {
        input->findings = NULL;
        surveyed->input = input_retain(input);
        *opened = surveyed;
        return NULL;
    }
    struct error *error =
        create_heap(context, input, profile_chars(profile, from->mapping), opened);
    if (!error)
        error = open_dump(*opened, input, section, expects_graph);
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
        vec_free(&class->reference_offsets);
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
