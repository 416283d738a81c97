/* Finds an object's record in the file.
 *
 * Most dumps list objects in order of id, so only some positions are kept, the landmarks. The
 * record of any other object follows closely after that of the nearest landmark with a lower
 * number. */
#include "dump.h"

struct landmark_index {
    uint64_t *bits;      /* by object: whether it is a landmark */
    uint32_t *before;    /* by word of `bits`: the number of landmarks in the earlier words */
    uint64_t *positions; /* of the landmarks, in order of object */
};

/* The index in `positions` of the last landmark at or before the object. */
static size_t landmark_of(const struct landmark_index *index, object_id object) {
    uint64_t up_to_object = index->bits[object / 64] << (63 - object % 64);
    return index->before[object / 64] + (size_t)__builtin_popcountll(up_to_object) - 1;
}

struct error *heap_index_landmarks(struct heap_graph *graph) {
    size_t words = graph->count / 64 + 1;
    struct landmark_index *index = graph->landmark_index = mem_zeroed(1, sizeof *index);
    TRY_ALLOC(index && (index->bits = mem_zeroed(words, sizeof *index->bits)) &&
              (index->before = mem_zeroed(words, sizeof *index->before)) &&
              (index->positions = mem_alloc(graph->landmarks.count, sizeof *index->positions)));
    VEC_EACH (landmark, &graph->landmarks)
        index->bits[landmark->object / 64] |= (uint64_t)1 << landmark->object % 64;
    for (size_t word = 1; word < words; word++)
        index->before[word] =
            index->before[word - 1] + (uint32_t)__builtin_popcountll(index->bits[word - 1]);
    VEC_EACH (landmark, &graph->landmarks)
        index->positions[landmark_of(index, landmark->object)] = landmark->position;
    vec_free(&graph->landmarks);
    return NULL;
}

void landmark_index_free(struct landmark_index *index) {
    if (index) {
        free(index->bits);
        free(index->before);
        free(index->positions);
    }
    free(index);
}

void lookup_free(struct lookup *lookup) {
    dump_free(&lookup->reader);
    *lookup = (struct lookup){.block_size = lookup->block_size};
}

struct error *lookup_check(struct lookup *lookup) {
    if (!lookup->reader.window.failure)
        return NULL;
    struct error *error = dump_end(&lookup->reader);
    lookup_free(lookup);
    return error;
}

struct error *lookup_open(struct heap *heap, struct lookup *lookup, object_id object) {
    const struct landmark_index *index = heap->graph.landmark_index;
    size_t landmark = landmark_of(index, object);
    if (!lookup->object || !heap->file.is_binary) {
        lookup_free(lookup);
        lookup->reader = dump_begin_at(heap, index->positions[landmark]);
        lookup->reader.block_size = MAX(lookup->reader.block_size, lookup->block_size);
    } else if (object <= lookup->object || landmark != landmark_of(index, lookup->object)) {
        binary_dump_seek(&lookup->reader, index->positions[landmark]);
    }
    lookup->object = object;
    uint64_t id = heap_id(heap, object);
    while (dump_next(&lookup->reader, &lookup->record))
        if (lookup->record.id == id && lookup->record.type != RECORD_ROOT)
            return NULL;
    TRY(lookup_check(lookup));
    lookup_free(lookup);
    return error_new("the heap dump has changed since it was opened");
}
