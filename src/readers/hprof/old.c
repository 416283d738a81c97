/* cpu=old: rows of "COUNT CALLEE CALLER MS", where the time is the callee's inclusive one. There
 * are no stacks. A method's own time is what flows into it less what flows out. */
#include "profsh/event_writer.h"
#include "profsh/java_names.h"
#include "tables.h"

#define LARGEST_NUMBER ((uint64_t)1 << 40)

struct balance {
    __int128_t ms, calls;
    bool is_listed;
};

struct old_profile {
    struct profile *profile;
    struct event_writer writer;
    VEC(struct balance) balances; /* by frame */
    id_list methods;              /* those of this section */
    uint32_t sections;
    struct tally damaged;
};

static void old_profile_free(struct old_profile *old) {
    event_writer_end(&old->writer);
    vec_free(&old->balances);
    vec_free(&old->methods);
}

static bool is_heading(struct text line) {
    static const char *const words[] = {"count", "callee", "caller", "time", ""};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (!text_equal(text_word(&line), text_of(words[i])))
            return false;
    return true;
}

static bool has_heading(struct text head) {
    while (head.size)
        if (is_heading(text_split(&head, '\n')))
            return true;
    return false;
}

/* A word, or two in the case of "<unknown caller>". */
static struct text take_method(struct text *line) {
    struct text word = text_word(line), last = word;
    if (text_equal(word, TEXT("<unknown")))
        last = text_word(line);
    return text_between(word.data, last.data + last.size);
}

struct arc {
    uint64_t calls, ms;
    struct text callee, caller;
};

static bool parse_arc(struct text line, struct arc *arc) {
    struct text count = text_word(&line);
    arc->callee = take_method(&line);
    arc->caller = take_method(&line);
    return text_to_u64(count, 10, &arc->calls) && text_to_u64(text_trim(line), 10, &arc->ms) &&
           MAX(arc->calls, arc->ms) <= LARGEST_NUMBER;
}

/* Detects such a file even without its heading, since it would otherwise be read as folded stacks,
 * with wrong numbers. */
bool is_old_profile(struct text head) {
    size_t arcs = 0, lines = 0;
    for (struct text rest = head; rest.size; lines++) {
        struct arc arc;
        arcs += parse_arc(text_split(&rest, '\n'), &arc) &&
                memchr(arc.callee.data, '(', arc.callee.size);
    }
    return arcs > lines / 2 || has_heading(head);
}

static frame_id method_frame(struct profile *profile, struct text method) {
    struct text rest = method, name = text_split(&rest, '(');
    struct function function = {.name = profile_java_class(profile, name),
                                .signature = profile_string(profile, text_after(method, name.size)),
                                .unknown = text_starts(name, TEXT("<unknown"))};
    struct text dotted = profile_text(profile, function.name);
    const char *dot = memrchr(dotted.data, '.', dotted.size);
    function.class_name = dot ? profile_string(profile, text_between(dotted.data, dot)) : 0;
    return profile_frame(profile, (struct frame){.function = profile_function(profile, function)});
}

static struct error *credit(struct old_profile *old, frame_id frame, int64_t ms, int64_t calls) {
    while (old->balances.count <= frame)
        TRY_ALLOC(vec_push(&old->balances, (struct balance){0}));
    struct balance *balance = &old->balances.items[frame];
    TRY_ALLOC(balance->is_listed || vec_push(&old->methods, frame));
    *balance = (struct balance){balance->ms + ms, balance->calls + calls, true};
    return NULL;
}

static struct error *add_row(struct old_profile *old, struct text line, uint64_t offset) {
    struct stack_table *stacks = &old->profile->stacks;
    struct arc arc;
    if (!parse_arc(line, &arc)) {
        tally_add(&old->damaged, offset);
        return NULL;
    }
    frame_id callee = method_frame(old->profile, arc.callee);
    frame_id caller = method_frame(old->profile, arc.caller);
    int64_t ms = (int64_t)arc.ms, calls = (int64_t)arc.calls;
    TRY(profile_check(old->profile));
    event_writer_add(&old->writer, stack_push(stacks, stack_push(stacks, 0, caller), callee),
                     (int64_t[]){old->sections - 1, ms * NS_PER_MS, calls});
    TRY(credit(old, callee, ms, calls));
    return credit(old, caller, -ms, 0);
}

static struct error *end_section(struct old_profile *old) {
    VEC_EACH (frame, &old->methods) {
        struct balance balance = old->balances.items[*frame];
        old->balances.items[*frame] = (struct balance){0};
        balance.ms = MAX(balance.ms, 0); /* each row was rounded down */
        if (MAX(balance.ms * NS_PER_MS, balance.calls) > INT64_MAX)
            return error_new("the sums of a method overflow 64 bits");
        if (balance.ms || balance.calls)
            event_writer_add(&old->writer, stack_push(&old->profile->stacks, 0, *frame),
                             (int64_t[]){old->sections - 1, (int64_t)balance.ms * NS_PER_MS,
                                         (int64_t)balance.calls});
    }
    old->methods.count = 0;
    return NULL;
}

struct error *read_old_profile(struct reading *reading) {
    static const struct column_spec columns[] = {COLUMN_SECTION, COLUMN_CPU, COLUMN_CALLS};
    struct profile *profile = reading->profile;
    struct kind *kind = profile_kind(profile, "clock", columns, COUNT_OF(columns));
    if (!kind)
        return profile_check(profile);
    kind->shape = STACKS_ARCS;
    AUTO(old_profile_free)
    struct old_profile old = {.profile = profile, .writer = event_writer_begin(profile, kind)};
    AUTO(window_free) struct window window = window_over(reading->input, 0, UINT64_MAX);
    struct text line;
    bool in_rows = !has_heading(reading->input->head);
    old.sections = in_rows;
    for (uint64_t offset; offset = window_offset(&window), window_line(&window, &line);) {
        if (is_heading(line)) {
            TRY(end_section(&old));
            old.sections++;
            in_rows = true;
        } else if (text_starts(line, TEXT("#"))) { /* the first JDKs append other tables */
            in_rows = false;
        } else if (in_rows && text_trim(line).size) {
            TRY(add_row(&old, line, offset));
        }
    }
    TRY(end_section(&old));
    profile->sources.items[0].section_count = MAX(old.sections, 1);
    warn_of_damaged_rows(profile, old.damaged);
    return window_end(&window);
}
