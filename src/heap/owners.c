/* Sums objects by the field that owns them.
 *
 * An object's owner is found by climbing its shortest path from a root, past the internals of
 * collections and past links between objects of one class. The last object of the climb is its
 * entry: the owning field, or a root, refers to the entry directly. */
#include "dump.h"

#define NO_OWNER UINT32_MAX

void owner_sums_free(struct owner_sums *sums) {
    vec_free(&sums->owners);
    vec_free(&sums->rows);
    vec_free(&sums->items);
}

static bool is_inner_link(const struct heap *heap, const char *internals, object_id object) {
    const uint32_t *class_of = heap->graph.class_of;
    object_id holder = heap->holders[object];
    if (holder == HELD_BY_ROOT || class_of[holder] == HEAP_CLASS_OBJECTS)
        return false;
    return internals[class_of[holder]] || class_of[holder] == class_of[object];
}

/* `entries` remembers the answer for every object on the way, so no chain is climbed twice. */
static object_id find_entry(const struct heap *heap, const char *internals, object_id *entries,
                            object_id object) {
    object_id top = object;
    while (!entries[top] && is_inner_link(heap, internals, top))
        top = heap->holders[top];
    object_id entry = entries[top] ? entries[top] : top;
    for (; object != top; object = heap->holders[object])
        entries[object] = entry;
    return entries[top] = entry;
}

struct naming {
    struct heap *heap;
    struct owner_sums *sums;
    uint32_t *owner_of; /* by entry: 1 + an index in `owners`, or NO_OWNER until it is named */
    bool *holds;        /* by object: whether it refers to an entry */
    struct int_map owner_numbers, row_numbers;
};

static void naming_free(struct naming *naming) {
    free(naming->owner_of);
    free(naming->holds);
    int_map_free(&naming->owner_numbers);
    int_map_free(&naming->row_numbers);
}

static struct error *set_owner(struct naming *naming, object_id entry, struct owner owner) {
    uint64_t key = (uint64_t)owner.field << 32 | (owner.role + 1U) << 28 | owner.class_number;
    uint64_t number = int_map_get(&naming->owner_numbers, key);
    if (!number) {
        TRY_ALLOC(vec_push(&naming->sums->owners, owner));
        number = naming->sums->owners.count;
        TRY_ALLOC(int_map_put(&naming->owner_numbers, key, number));
    }
    naming->owner_of[entry] = (uint32_t)number;
    return NULL;
}

static struct error *name_fields_of(struct naming *naming, struct lookup *lookup,
                                    object_id holder) {
    struct heap *heap = naming->heap;
    TRY(lookup_open(heap, lookup, holder));
    for (struct heap_value value; dump_value(&lookup->reader, &value);) {
        object_id held = value.type == JAVA_OBJECT ? heap_find(heap, value.bits) : 0;
        if (naming->owner_of[held] == NO_OWNER && heap->holders[held] == holder)
            TRY(set_owner(naming, held,
                          (struct owner){lookup->record.class_number, value.name, value.role}));
    }
    return lookup_check(lookup);
}

static struct error *name_owners(struct naming *naming) {
    struct heap *heap = naming->heap;
    AUTO(lookup_free) struct lookup lookup = {.block_size = LOOKUP_MANY_BLOCK};
    for (object_id holder = 1; holder < heap->graph.count; holder++)
        if (naming->holds[holder])
            TRY(name_fields_of(naming, &lookup, holder));
    VEC_EACH (root, &heap->roots)
        if (naming->owner_of[root->object] == NO_OWNER) {
            string_id kind = profile_string(heap->file.profile, text_of(root->kind));
            TRY(set_owner(naming, root->object, (struct owner){0, kind, ROLE_LINK}));
        }
    return NULL;
}

static struct error *add_to_row(struct naming *naming, const struct owned *item) {
    struct heap *heap = naming->heap;
    if (naming->owner_of[item->entry] == NO_OWNER) { /* a class, held by one of its instances */
        struct owner link = {heap->graph.class_of[heap->holders[item->entry]],
                             profile_string(heap->file.profile, TEXT("<class>")), ROLE_LINK};
        TRY(set_owner(naming, item->entry, link));
    }
    uint32_t owner = naming->owner_of[item->entry];
    uint32_t class_number = heap->graph.class_of[item->object];
    uint64_t key = (uint64_t)owner << 32 | (uint64_t)item->tag << 28 | class_number;
    uint64_t number = int_map_get(&naming->row_numbers, key);
    if (!number) {
        struct owner_row first = {
            .owner = owner - 1, .class_number = class_number, .tag = item->tag};
        TRY_ALLOC(vec_push(&naming->sums->rows, first));
        number = naming->sums->rows.count;
        TRY_ALLOC(int_map_put(&naming->row_numbers, key, number));
    }
    struct owner_row *row = &naming->sums->rows.items[number - 1];
    if (!row->count || item->bytes > row->example_bytes) {
        row->example = item->object;
        row->example_bytes = item->bytes;
    }
    row->count++;
    row->bytes += item->bytes;
    return NULL;
}

struct error *heap_sum_by_owner(struct heap *heap, const char *internals, struct owner_sums *sums) {
    size_t count = heap->graph.count;
    AUTO(naming_free) struct naming naming = {.heap = heap, .sums = sums};
    TRY_ALLOC((naming.owner_of = mem_zeroed(count, sizeof *naming.owner_of)) &&
              (naming.holds = mem_zeroed(count, sizeof *naming.holds)));
    VEC_EACH (item, &sums->items) {
        TRY(heap_need_holder(heap, item->object));
        item->entry = find_entry(heap, internals, naming.owner_of, item->object);
    }
    memset(naming.owner_of, 0, count * sizeof *naming.owner_of);
    VEC_EACH (item, &sums->items) {
        naming.owner_of[item->entry] = NO_OWNER;
        if (heap->holders[item->entry] != HELD_BY_ROOT)
            naming.holds[heap->holders[item->entry]] = true;
    }
    TRY(name_owners(&naming));
    VEC_EACH (item, &sums->items)
        TRY(add_to_row(&naming, item));
    vec_free(&sums->items);
    return profile_check(heap->file.profile);
}
