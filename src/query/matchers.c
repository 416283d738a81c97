/* Matchers. A pattern is tried once on each distinct string, and the result is applied to every
 * frame that has that string. */
#include "view.h"

#include "profsh/names.h"
#include "profsh/symbols.h"

enum subject { SUBJECT_NAME, SUBJECT_MODULE, SUBJECT_CLASS, SUBJECT_FILE };
enum verdict { UNTRIED, REJECTED, ACCEPTED };

struct matcher {
    enum subject subject;
    struct text pattern;
    struct regex *regex;
    uint8_t *verdicts; /* by string id */
};

static void matcher_free(struct matcher *matcher) {
    regex_free(&matcher->regex);
    free(matcher->verdicts);
}

static struct matcher parse_matcher(struct text pattern) {
    static const char *const prefixes[] = {"name=", "module=", "class=", "file="};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts(pattern, text_of(prefixes[i])))
            return (struct matcher){(enum subject)i, text_after(pattern, strlen(prefixes[i])), 0,
                                    0};
    return (struct matcher){SUBJECT_NAME, pattern, 0, 0};
}

static bool ends_with_path(struct text path, struct text tail) {
    return tail.size < path.size && text_ends(path, tail) &&
           path.data[path.size - tail.size - 1] == '/';
}

static bool matches_exactly(const struct matcher *matcher, struct text text) {
    if (text_equal(text, matcher->pattern))
        return true;
    if (matcher->subject == SUBJECT_FILE)
        return ends_with_path(text, matcher->pattern);
    if (matcher->subject == SUBJECT_MODULE)
        return ends_with_path(matcher->pattern, text);
    if (matcher->subject != SUBJECT_NAME)
        return false;
    /* A template function's name also spells out its return type. */
    struct text bare = name_without_parameters(text);
    if (bare.size == text.size || !text_ends(bare, matcher->pattern))
        return false;
    size_t lead = bare.size - matcher->pattern.size;
    return !lead || (bare.data[lead - 1] == ' ' && text_ends(bare, TEXT(">")));
}

/* The name of a C++ template function begins with its return type, which says nothing of where the
 * function belongs. A regular expression sees it only if it has a space in it. */
static struct text regex_subject(const struct matcher *matcher, struct text text) {
    if (matcher->subject != SUBJECT_NAME ||
        memchr(matcher->pattern.data, ' ', matcher->pattern.size) ||
        !memchr(text.data, '<', text.size) || !text_ends(name_without_parameters(text), TEXT(">")))
        return text;
    struct name_parts parts = name_parse(text);
    const char *start = parts.scope.size ? parts.scope.data : parts.method.data;
    bool follows_a_type = start > text.data && start < text.data + text.size && start[-1] == ' ';
    return follows_a_type ? text_between(start, text.data + text.size) : text;
}

static struct error *test_string(struct matcher *matcher, const struct profile *profile,
                                 string_id string, bool *matches) {
    if (string && matcher->verdicts[string] == UNTRIED) {
        struct text text = profile_text(profile, string);
        bool accepted = !matcher->regex && matches_exactly(matcher, text);
        if (matcher->regex)
            TRY(regex_test(matcher->regex, regex_subject(matcher, text), &accepted));
        matcher->verdicts[string] = accepted ? ACCEPTED : REJECTED;
    }
    *matches = matcher->verdicts[string] == ACCEPTED;
    return NULL;
}

static string_id subject_of(const struct profile *profile, frame_id id, enum subject subject) {
    const struct frame *frame = &profile->frames.items[id];
    const struct function *function = frame_function(profile, id);
    if (subject == SUBJECT_MODULE)
        return function->module ? function->module : profile->modules.items[frame->module].name;
    if (subject == SUBJECT_FILE)
        return frame->file ? frame->file : function->file;
    return subject == SUBJECT_CLASS ? function->class_name : function->name;
}

struct error *match_pattern(struct view *view, struct text pattern, uint8_t *frames, bool *found) {
    struct profile *profile = view->profile;
    AUTO(matcher_free) struct matcher matcher = parse_matcher(pattern);
    size_t frame_count = profile->frames.count;
    if (matcher.subject == SUBJECT_FILE)
        TRY(symbols_find_lines(view->context, profile));
    if (is_regex(matcher.pattern))
        TRY(regex_compile(matcher.pattern, &matcher.regex));
    AUTO_FREE uint8_t *used = mem_zeroed(frame_count, 1);
    TRY_ALLOC(used && (matcher.verdicts = mem_zeroed(profile->strings.count, 1)));
    view_mark_frames(view, used);
    *found = false;
    for (frame_id frame = 1; frame < frame_count; frame++) {
        bool matches = false;
        TRY(context_poll(view->context));
        if (used[frame])
            TRY(test_string(&matcher, profile, subject_of(profile, frame, matcher.subject),
                            &matches));
        frames[frame] |= matches;
        *found |= matches;
    }
    return NULL;
}

bool match_function(const struct view *view, struct text name, struct text signature,
                    struct text module, uint8_t *frames) {
    const struct profile *profile = view->profile;
    string_id wanted = profile_find_string(profile, name);
    bool found = false;
    for (frame_id frame = 1; wanted && frame < profile->frames.count; frame++) {
        const struct function *function = frame_function(profile, frame);
        if (function->name == wanted &&
            text_equal(profile_text(profile, function->signature), signature) &&
            text_equal(profile_text(profile, function->module), module))
            frames[frame] = found = true;
    }
    return found;
}
