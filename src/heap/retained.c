/* Sums over the dominator tree. In its preorder, all that an object retains is one range. */
#include "dump.h"

/* Steps through the places of a scope. */
struct walk {
    const struct heap *heap;
    const struct heap_scope *scope;
    uint32_t place;
    uint32_t next_gap; /* the next place that is left out, or the end of the scope */
};

static bool is_left_out(const struct walk *walk, uint32_t place) {
    const struct heap *heap = walk->heap;
    const struct heap_scope *scope = walk->scope;
    object_id object = heap->tree.objects[place];
    return scope->without_classes[heap->graph.class_of[object]] ||
           has_bit(scope->without_objects, object);
}

static void find_gap(struct walk *walk) {
    uint32_t end = walk->heap->tree.ends[walk->scope->top];
    walk->next_gap = walk->scope->without_classes ? walk->place : end;
    while (walk->next_gap < end && !is_left_out(walk, walk->next_gap))
        walk->next_gap++;
}

static struct walk walk_begin(const struct heap *heap, const struct heap_scope *scope) {
    struct walk walk = {heap, scope, MAX(scope->top, 1), 0};
    find_gap(&walk);
    return walk;
}

/* Returns 0 at the end. An object that retains something left out is itself left out. */
static inline uint32_t walk_next(struct walk *walk) {
    const struct heap_tree *tree = &walk->heap->tree;
    while (walk->place < tree->ends[walk->scope->top]) {
        uint32_t place = walk->place++;
        if (tree->ends[place] <= walk->next_gap)
            return place;
        if (place == walk->next_gap) {
            walk->place = tree->ends[place];
            find_gap(walk);
        }
    }
    return 0;
}

/* The class of the object at a place, for a loop that goes through the places in order. */
static inline uint32_t class_at(const struct heap *heap, uint32_t place) {
    enum { LOOKAHEAD = 32 };
    const object_id *objects = heap->tree.objects;
    __builtin_prefetch(
        &heap->graph.class_of[objects[MIN(place + LOOKAHEAD, heap->tree.count - 1)]]);
    return heap->graph.class_of[objects[place]];
}

/* Returns what the place adds to the retained size: nothing if an earlier member retains it. */
static inline uint64_t add_member(const struct heap_tree *tree, uint32_t place,
                                  struct class_sums *sum) {
    sum->count++;
    sum->bytes += tree->bytes_before[place + 1] - tree->bytes_before[place];
    if (place < sum->covered)
        return 0;
    sum->covered = tree->ends[place];
    sum->retained += heap_retained(tree, place);
    return heap_retained(tree, place);
}

void heap_sum_classes(const struct heap *heap, const struct heap_scope *scope,
                      struct class_sums *sums) {
    struct walk walk = walk_begin(heap, scope);
    for (uint32_t place; (place = walk_next(&walk));)
        add_member(&heap->tree, place, &sums[class_at(heap, place)]);
}

struct error *heap_list_instances(const struct heap *heap, const struct heap_scope *scope,
                                  const char *classes, struct owner_sums *list) {
    AUTO_FREE struct class_sums *sums = mem_zeroed(heap->classes.count, sizeof *sums);
    TRY_ALLOC(sums);
    struct walk walk = walk_begin(heap, scope);
    for (uint32_t place; (place = walk_next(&walk));) {
        struct owned item = {.object = heap->tree.objects[place]};
        uint32_t class_number = heap->graph.class_of[item.object];
        if (classes[class_number]) {
            item.bytes = add_member(&heap->tree, place, &sums[class_number]);
            TRY_ALLOC(vec_push(&list->items, item));
        }
    }
    return NULL;
}

struct error *heap_sum_loaders(const struct heap *heap, const uint32_t *groups,
                               struct class_sums *sums) {
    AUTO(int_map_free) struct int_map loader_groups = {0};
    AUTO_FREE uint8_t *is_loader = mem_zeroed(heap->graph.count / 8 + 1, 1);
    TRY_ALLOC(is_loader);
    for (size_t number = 1; number < heap->classes.count; number++) {
        object_id loader = groups[number] ? heap_find(heap, heap->classes.items[number].loader) : 0;
        if (loader) {
            set_bit(is_loader, loader);
            TRY_ALLOC(int_map_put(&loader_groups, loader, groups[number]));
        }
    }
    for (uint32_t place = 1; place < heap->tree.count; place++) {
        object_id object = heap->tree.objects[place];
        uint32_t class_number = class_at(heap, place);
        uint64_t group = groups[class_number];
        if (class_number == HEAP_CLASS_OBJECTS)
            group = groups[heap_described_class(heap, object)];
        else if (has_bit(is_loader, object))
            group = int_map_get(&loader_groups, object);
        if (group)
            add_member(&heap->tree, place, &sums[group]);
    }
    return NULL;
}

static int compare_by_retained(const void *left, const void *right, void *tree) {
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int order = COMPARE(heap_retained(tree, b), heap_retained(tree, a));
    return order ? order : COMPARE(a, b);
}

struct error *heap_largest_children(const struct heap *heap, uint32_t top, size_t limit,
                                    id_list *places) {
    const struct heap_tree *tree = &heap->tree;
    uint64_t least = 0;
    places->count = 0;
    for (uint32_t place = top + 1; limit && place < tree->ends[top]; place = tree->ends[place]) {
        if (heap_retained(tree, place) >= least)
            TRY_ALLOC(vec_push(places, place));
        /* There may be millions of children and only a few are wanted, so the list is trimmed as it
         * grows. */
        if (tree->ends[place] == tree->ends[top] || places->count / 2 >= limit) {
            qsort_r(places->items, places->count, sizeof place, compare_by_retained, (void *)tree);
            places->count = MIN(places->count, limit);
            least = heap_retained(tree, vec_last(places)) + 1;
        }
    }
    return NULL;
}
