/* The bytes of an instance that a dump does not list: fields that HotSpot adds to a few classes,
 * and the padding that keeps contended fields in cache lines of their own.
 *
 * Both differ between JDKs, so they are measured where the dump allows it. Ids are addresses, and
 * no object is larger than the distance to the next. */
#include "dump.h"

#define PADDING 128 /* before and after each group of contended fields */

/* Each row also covers the subclasses. `usual` applies where the addresses tell nothing. */
static const struct family {
    const char *name;
    uint32_t usual, most;
} families[] = {
    {"java.lang.ClassLoader", 8, 8},
    {"java.lang.Module", 8, 8},
    {"java.lang.invoke.MemberName", 8, 24},
    {"java.lang.invoke.ResolvedMethodName", 8, 16},
    {"java.lang.invoke.MethodHandleNatives$CallSiteContext", 8, 16},
    {"java.lang.invoke.CallSite", 0, 16},
    {"java.lang.StackFrameInfo", 0, 8},
    {"java.lang.InternalError", 0, 8},
    {"java.lang.Thread", 0, 2 * PADDING + 16},
    {"java.util.concurrent.ForkJoinPool", 0, 2 * PADDING + 16},
    {"java.util.concurrent.ForkJoinPool$WorkQueue", 0, 3 * PADDING + 16},
    {"java.util.concurrent.ConcurrentHashMap$CounterCell", 2 * PADDING, 2 * PADDING + 8},
    {"java.util.concurrent.atomic.Striped64$Cell", 2 * PADDING, 2 * PADDING + 8},
    {"java.util.concurrent.Exchanger$Node", 0, 2 * PADDING + 8},
    {"java.util.concurrent.SubmissionPublisher$BufferedSubscription", 0, 3 * PADDING + 16},
};

static const struct family *family_of(const struct heap *heap, const struct heap_class *class) {
    for (; class != heap->classes.items; class = &heap->classes.items[class->super])
        for (size_t i = 0; i < COUNT_OF(families); i++)
            if (heap_name_is(heap, class->name, families[i].name))
                return &families[i];
    return NULL;
}

/* The bytes between the listed fields and the next object, if they can be the hidden ones. */
static bool measure(const struct heap_class *class, const struct family *family, uint32_t *hidden) {
    uint64_t room = class->least_gap - class->instance_size;
    *hidden = (uint32_t)room;
    return class->least_gap >= class->instance_size && room <= family->most;
}

void heap_add_hidden_bytes(struct heap *heap) {
    uint32_t least[COUNT_OF(families)], hidden;
    memset(least, 0xff, sizeof least);
    VEC_EACH (class, &heap->classes) {
        const struct family *family = class->count ? family_of(heap, class) : NULL;
        if (family && measure(class, family, &hidden))
            least[family - families] = MIN(least[family - families], hidden);
    }
    VEC_EACH (class, &heap->classes) {
        const struct family *family = class->count ? family_of(heap, class) : NULL;
        if (!family)
            continue;
        /* A subclass's fields change the rounding. A wider gap has another object in it. */
        if (!measure(class, family, &hidden) ||
            hidden > least[family - families] + heap->layout.alignment)
            hidden = least[family - families];
        if (hidden == UINT32_MAX)
            hidden = family->usual;
        uint32_t mask = heap->layout.alignment - 1;
        class->instance_size = (class->instance_size + hidden + mask) & ~mask;
    }
}
