/* Threads fill separate blocks, so a file is a few ascending runs at any one time. Merging those
 * costs a comparison or two an event, far less than a sort. */
#include "gprofng.h"

static int64_t time_of(const struct gp_order *order, size_t index) {
    return *(const int64_t *)(const void *)(order->items + index * order->item_size);
}

static bool precedes(const struct gp_ascent *a, const struct gp_ascent *b) {
    return a->time != b->time ? a->time < b->time : a->next < b->next;
}

static void sift_down(struct gp_order *order, size_t parent) {
    struct gp_ascent *heap = order->ascents.items;
    for (size_t child; (child = 2 * parent + 1) < order->ascents.count; parent = child) {
        child += child + 1 < order->ascents.count && precedes(&heap[child + 1], &heap[child]);
        if (!precedes(&heap[child], &heap[parent]))
            break;
        struct gp_ascent lowered = heap[parent];
        heap[parent] = heap[child];
        heap[child] = lowered;
    }
}

struct error *gp_order_begin(struct gp_order *order, const void *items, size_t count,
                             size_t item_size) {
    *order = (struct gp_order){.items = items, .item_size = item_size};
    for (size_t start = 0, end = 1; start < count; start = end++) {
        while (end < count && time_of(order, end - 1) <= time_of(order, end))
            end++;
        TRY_ALLOC(vec_push(&order->ascents, (struct gp_ascent){time_of(order, start), start, end}));
    }
    for (size_t parent = order->ascents.count / 2; parent--;)
        sift_down(order, parent);
    return NULL;
}

bool gp_order_next(struct gp_order *order, size_t *index) {
    if (!order->ascents.count)
        return false;
    struct gp_ascent *first = order->ascents.items;
    *index = first->next++;
    if (first->next < first->end)
        first->time = time_of(order, first->next);
    else
        *first = order->ascents.items[--order->ascents.count];
    sift_down(order, 0);
    return true;
}

void gp_order_free(struct gp_order *order) {
    vec_free(&order->ascents);
}
