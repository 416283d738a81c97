/* The runs form a binary heap, with the run that holds the earliest item on top. */
#include "profsh/sorted_runs.h"

static bool precedes(const struct sorted_run *a, const struct sorted_run *b) {
    return a->time != b->time ? a->time < b->time : a->next < b->next;
}

static inline void sift_down(sorted_runs *runs, size_t parent) {
    struct sorted_run *heap = runs->items;
    for (size_t child; (child = 2 * parent + 1) < runs->count; parent = child) {
        if (child + 1 < runs->count && precedes(&heap[child + 1], &heap[child]))
            child++;
        if (!precedes(&heap[child], &heap[parent]))
            break;
        struct sorted_run lowered = heap[parent];
        heap[parent] = heap[child];
        heap[child] = lowered;
    }
}

void sorted_runs_begin(sorted_runs *runs) {
    for (size_t parent = runs->count / 2; parent--;)
        sift_down(runs, parent);
}

void sorted_runs_advance(sorted_runs *runs, int64_t next_time) {
    struct sorted_run *first = runs->items;
    first->time = next_time;
    if (++first->next == first->end)
        *first = runs->items[--runs->count];
    sift_down(runs, 0);
}

static int64_t time_of(const struct time_order *order, size_t index) {
    return *(const int64_t *)(const void *)(order->items + index * order->item_size);
}

struct error *time_order_begin(struct time_order *order, const void *items, size_t count,
                               size_t item_size) {
    *order = (struct time_order){.items = items, .item_size = item_size};
    for (size_t start = 0, end = 1; start < count; start = end++) {
        while (end < count && time_of(order, end - 1) <= time_of(order, end))
            end++;
        TRY_ALLOC(vec_push(&order->runs, (struct sorted_run){time_of(order, start), start, end}));
    }
    sorted_runs_begin(&order->runs);
    return NULL;
}

bool time_order_next(struct time_order *order, size_t *index) {
    if (!order->runs.count)
        return false;
    const struct sorted_run *first = order->runs.items;
    *index = first->next;
    sorted_runs_advance(&order->runs, *index + 1 < first->end ? time_of(order, *index + 1) : 0);
    return true;
}

void time_order_free(struct time_order *order) {
    vec_free(&order->runs);
}
