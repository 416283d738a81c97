/* Comments become facts, except those in which profsh's own exports describe their kind. */
#include "pprof.h"

static bool take_prefix(struct text *text, struct text prefix) {
    bool has_prefix = text_starts(*text, prefix);
    *text = text_after(*text, has_prefix ? prefix.size : 0);
    return has_prefix;
}

static const char *keep(struct profile *profile, struct text text) {
    return profile_chars(profile, profile_string(profile, text));
}

struct error *pprof_find_kind_name(struct pprof *pprof) {
    VEC_EACH (comment, &pprof->comments) {
        struct text text;
        TRY(pprof_string(pprof, *comment, &text));
        if (take_prefix(&text, TEXT(PPROF_KIND_PREFIX)) && text.size)
            pprof->kind_name = keep(pprof->reading->profile, text);
    }
    return NULL;
}

static void add_alias(struct profile *profile, struct kind *kind, struct text pair) {
    const char *alias = keep(profile, text_split(&pair, '='));
    int metric = kind_find_metric(kind, keep(profile, pair));
    if (metric >= 0 && kind_find_column(kind, alias) < 0)
        kind->columns.items[metric].alias = alias;
}

struct error *pprof_read_comments(struct pprof *pprof) {
    struct profile *profile = pprof->reading->profile;
    struct kind *kind = pprof->kind;
    VEC_EACH (comment, &pprof->comments) {
        struct text text;
        TRY(pprof_string(pprof, *comment, &text));
        if (take_prefix(&text, TEXT(PPROF_WARNING_PREFIX)))
            profile_warn(profile, "when it was exported: %.*s", TEXT_ARGS(text));
        else if (take_prefix(&text, TEXT(PPROF_NOTE_PREFIX)))
            profile_note(profile, "when it was exported: %.*s", TEXT_ARGS(text));
        else if (take_prefix(&text, TEXT(PPROF_ALIAS_PREFIX)))
            add_alias(profile, kind, text);
        else if (take_prefix(&text, TEXT(PPROF_UNKNOWN_PREFIX)))
            profile_function(
                profile, (struct function){.name = profile_string(profile, text), .unknown = true});
        else if (text_equal(text, TEXT(PPROF_CUT_STACKS)))
            kind->shape = STACKS_CUT;
        else if (text_equal(text, TEXT(PPROF_COUNTED_CALLS)))
            kind->counts_calls = KIND_COLUMN(kind, COLUMN_CALLS) >= 0;
        else if (!text_starts(text, TEXT(PPROF_KIND_PREFIX)))
            profile_fact(profile, "comment", "%.*s", TEXT_ARGS(text));
    }
    return profile_check(profile);
}
