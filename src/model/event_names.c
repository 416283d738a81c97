/* perf's spellings of an event: NAME[:MODIFIERS], NAME/TERMS/[MODIFIERS] and
 * PMU/NAME[,TERMS]/[MODIFIERS]. */
#include "profsh/event_names.h"

#define SCOPE_MODIFIERS "ukhGHI"
#define OTHER_MODIFIERS "pPSDWebR"

static bool are_modifiers(struct text text) {
    for (size_t i = 0; i < text.size; i++) {
        bool is_repeated = text.data[i] != 'p' && memchr(text.data, text.data[i], i);
        if (is_repeated || !strchr(SCOPE_MODIFIERS OTHER_MODIFIERS, text.data[i]))
            return false;
    }
    return true;
}

static void set_scope(struct event_name *name, struct text modifiers) {
    size_t count = 0;
    for (const char *letter = SCOPE_MODIFIERS; *letter; letter++)
        if (memchr(modifiers.data, *letter, modifiers.size))
            name->scope[count++] = *letter;
}

static bool is_core_type(struct text pmu) {
    return text_starts(pmu, TEXT("cpu_")) || text_starts(pmu, TEXT("armv")) ||
           text_starts(pmu, TEXT("apple_"));
}

/* Whether a term says how an event is sampled, and not what it counts. */
static bool is_sampling_term(struct text term) {
    static const char *const names[] = {"period",    "freq",       "time",    "call-graph",
                                        "max-stack", "stack-size", "inherit", "no-inherit"};
    struct text name = text_split(&term, '=');
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_equal(name, text_of(names[i])))
            return true;
    return false;
}

static struct text without_sampling_terms(struct text terms) {
    const char *end = terms.data;
    for (struct text rest = terms; rest.size;) {
        struct text term = text_split(&rest, ',');
        if (!is_sampling_term(term))
            end = term.data + term.size;
    }
    return text_between(terms.data, end);
}

static void parse_with_slashes(struct text whole, struct event_name *name) {
    struct text rest = whole;
    struct text first = text_split(&rest, '/');
    struct text terms = without_sampling_terms(text_split(&rest, '/'));
    if (text_starts(rest, TEXT(":")))
        rest = text_after(rest, 1);
    if (!are_modifiers(rest))
        return;
    set_scope(name, rest);
    if (!terms.size) {
        name->event = first;
    } else if (is_core_type(first)) {
        name->event = terms;
        name->core_type = first;
    } else if (text_equal(first, TEXT("cpu"))) {
        name->event = terms;
    } else {
        name->event = text_between(whole.data, terms.data + terms.size + 1);
    }
}

static void take_modifiers(struct event_name *name) {
    const char *colon = memrchr(name->event.data, ':', name->event.size);
    if (!colon)
        return;
    struct text modifiers = text_between(colon + 1, name->event.data + name->event.size);
    if (are_modifiers(modifiers)) {
        set_scope(name, modifiers);
        name->event = text_between(name->event.data, colon);
    }
}

static struct text usual_spelling(struct text event) {
    static const char *const synonyms[][2] = {{"cpu-cycles", "cycles"},
                                              {"branch-instructions", "branches"},
                                              {"faults", "page-faults"},
                                              {"cs", "context-switches"},
                                              {"migrations", "cpu-migrations"}};
    for (size_t i = 0; i < COUNT_OF(synonyms); i++)
        if (text_equal(event, text_of(synonyms[i][0])))
            return text_of(synonyms[i][1]);
    return event;
}

struct event_name event_name_parse(const char *text) {
    struct event_name name = {.event = text_of(text)};
    if (strchr(text, '/') != strrchr(text, '/'))
        parse_with_slashes(name.event, &name);
    take_modifiers(&name);
    name.event = usual_spelling(name.event);
    return name;
}

bool is_same_event(const char *name, const char *other) {
    return text_equal(event_name_parse(name).event, event_name_parse(other).event);
}
