/* Sorts hits, and chooses between the symbols that claim one. */
#include "hits.h"

static int compare_hits(const void *left, const void *right) {
    const struct hit *a = left, *b = right;
    return a->module != b->module ? COMPARE(a->module, b->module) : COMPARE(a->address, b->address);
}

void hits_sort(hit_list *list) {
    if (list->count)
        qsort(list->items, list->count, sizeof *list->items, compare_hits);
}

struct hits hits_next_module(struct hits *rest) {
    struct hits first = {rest->items, 0};
    while (first.count < rest->count && rest->items[first.count].module == rest->items[0].module)
        first.count++;
    *rest = (struct hits){rest->items + first.count, rest->count - first.count};
    return first;
}

static size_t leading_underscores(struct text name) {
    size_t count = 0;
    while (count < name.size && name.data[count] == '_')
        count++;
    return count;
}

/* Chooses between aliases as each format's own tool does, so that its reports and ours use the same
 * names. */
static bool is_better_alias(const struct choice *choice, const struct symbol *a,
                            const struct symbol *b) {
    if (choice->takes_last_alias)
        return true;
    if (choice->spec->short_aliases && a->name.size != b->name.size)
        return a->name.size < b->name.size;
    if (choice->spec->weak_aliases_last &&
        (a->binding == BINDING_WEAK) != (b->binding == BINDING_WEAK))
        return b->binding == BINDING_WEAK;
    if (a->binding != b->binding)
        return a->binding > b->binding;
    if (leading_underscores(a->name) != leading_underscores(b->name))
        return leading_underscores(a->name) < leading_underscores(b->name);
    return a->name.size > b->name.size;
}

static bool is_better(const struct choice *choice, const struct symbol *a, const struct symbol *b) {
    if (!b->name.data || a->address != b->address)
        return a->address >= b->address;
    return a->name.size && (!b->name.size || is_better_alias(choice, a, b));
}

static bool covers(const struct choice *choice, const struct symbol *symbol, size_t hit) {
    return hit < choice->hits.count &&
           choice->hits.items[hit].address - symbol->address < symbol->size;
}

void choice_offer(struct choice *choice, struct symbol symbol) {
    for (size_t hit = hits_from(choice->hits, symbol.address); covers(choice, &symbol, hit); hit++)
        if (is_better(choice, &symbol, &choice->symbols[hit]))
            choice->symbols[hit] = symbol;
}

void choice_impose(struct choice *choice, struct symbol symbol) {
    for (size_t hit = hits_from(choice->hits, symbol.address); covers(choice, &symbol, hit); hit++)
        choice->symbols[hit] = symbol;
}

void choice_mark(struct choice *choice, struct symbol mark) {
    size_t hit = hits_from(choice->hits, mark.address);
    if (hit < choice->hits.count && is_better(choice, &mark, &choice->marks[hit]))
        choice->marks[hit] = mark;
}

void choice_spread_marks(struct choice *choice) {
    struct symbol below = {0};
    for (size_t hit = 0; hit < choice->hits.count; hit++) {
        if (choice->marks[hit].name.data)
            below = choice->marks[hit];
        if (!choice->symbols[hit].name.size && below.name.size)
            choice->symbols[hit] = below;
    }
}

bool choice_is_complete(const struct choice *choice) {
    for (size_t hit = 0; hit < choice->hits.count; hit++)
        if (!choice->symbols[hit].name.size)
            return false;
    return true;
}
