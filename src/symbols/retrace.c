/* Restores the names that a profile's Java methods and types had before R8 or ProGuard ran. */
#include "java_mapping.h"

#define MOST_ALTERNATIVES 8

struct retracing {
    const struct java_mapping *mapping;
    struct profile *profile;
    VEC(struct mapped_member) candidates;
    struct buffer text, class_name;
    struct int_map types;     /* the restored string of each string, plus one */
    struct int_map ambiguous; /* a set of functions */
    bool any_mapped;
};

static void retracing_free(struct retracing *retracing) {
    vec_free(&retracing->candidates);
    buffer_free(&retracing->text);
    buffer_free(&retracing->class_name);
    int_map_free(&retracing->types);
    int_map_free(&retracing->ambiguous);
}

static void add_replacing(struct buffer *out, struct text text, char from, char to) {
    for (size_t i = 0; i < text.size; i++)
        buffer_add_byte(out, text.data[i] == from ? to : text.data[i]);
}

/* `type` is original and as Java spells it. */
static void add_type_descriptor(struct retracing *retracing, struct text type, enum side side) {
    static const char *const primitives[] = {"Vvoid", "Zboolean", "Bbyte",  "Cchar",  "Sshort",
                                             "Iint",  "Jlong",    "Ffloat", "Ddouble"};
    struct buffer *out = &retracing->text;
    for (; text_ends(type, TEXT("[]")); type.size -= 2)
        buffer_add_byte(out, '[');
    for (size_t i = 0; i < COUNT_OF(primitives); i++)
        if (text_equal(type, text_of(primitives[i] + 1))) {
            buffer_add_byte(out, primitives[i][0]);
            return;
        }
    const struct mapped_class *class = find_mapped_class(retracing->mapping, ORIGINAL, type);
    buffer_add_byte(out, 'L');
    add_replacing(out, class ? class->names[side] : type, '.', '/');
    buffer_add_byte(out, ';');
}

static struct text descriptor_of(struct retracing *retracing, const struct mapped_member *method,
                                 enum side side) {
    if (side == SHRUNK && method->residual_signature.size)
        return method->residual_signature;
    retracing->text.size = 0;
    buffer_add_byte(&retracing->text, '(');
    for (struct text rest = method->parameters; rest.size;)
        add_type_descriptor(retracing, text_trim(text_split(&rest, ',')), side);
    buffer_add_byte(&retracing->text, ')');
    add_type_descriptor(retracing, method->type, side);
    return buffer_text(&retracing->text);
}

/* Restores the classes in a descriptor, for a method that the mapping does not settle. */
static string_id restore_descriptor(struct retracing *retracing, string_id descriptor) {
    struct buffer *out = &retracing->text, *name = &retracing->class_name;
    out->size = 0;
    for (struct text rest = profile_text(retracing->profile, descriptor); rest.size;) {
        char letter = rest.data[0];
        buffer_add_byte(out, letter);
        rest = text_after(rest, 1);
        if (letter != 'L' || !memchr(rest.data, ';', rest.size))
            continue;
        name->size = 0;
        add_replacing(name, text_split(&rest, ';'), '/', '.');
        const struct mapped_class *class =
            find_mapped_class(retracing->mapping, SHRUNK, buffer_text(name));
        add_replacing(out, class ? class->names[ORIGINAL] : buffer_text(name), '.', '/');
        buffer_add_byte(out, ';');
    }
    return profile_string(retracing->profile, buffer_text(out));
}

static bool is_same_method(const struct mapped_member *a, const struct mapped_member *b) {
    return text_equal(a->name, b->name) && text_equal(a->parameters, b->parameters) &&
           text_equal(a->type, b->type);
}

/* Whether R8 made this method up. It says so only at the first of a method's ranges. */
static bool is_synthesized(const struct mapped_member *method, const struct mapped_member *known) {
    return method->is_synthesized || (known->is_synthesized && is_same_method(method, known));
}

/* The methods of this name, without those that were inlined into them. A method that R8 made up
 * around an inlined one, such as a lambda's body, stands for that one. */
static struct error *list_candidates(struct retracing *retracing, struct text members,
                                     struct text name) {
    retracing->candidates.count = 0;
    struct mapped_member member, before = {0}, synthesized = {0};
    for (; next_mapped_member(&members, &member); before = member) {
        if (!member.is_method || !text_equal(member.shrunk_name, name))
            continue;
        if (member.is_synthesized)
            synthesized = member;
        /* Two methods can share a range without one being inlined: only a call site says so. */
        if (before.is_method && before.has_range && text_equal(before.shrunk_name, name) &&
            before.first == member.first && before.last == member.last &&
            member.original_count == 1) {
            if (is_synthesized(&member, &synthesized))
                continue;
            retracing->candidates.count--;
        }
        /* R8 states a residual signature only at the first of a method's ranges. */
        if (!member.residual_signature.size && retracing->candidates.count &&
            is_same_method(&member, &vec_last(&retracing->candidates)))
            member.residual_signature = vec_last(&retracing->candidates).residual_signature;
        TRY_ALLOC(vec_push(&retracing->candidates, member));
    }
    return NULL;
}

static bool holds_line(const struct mapped_member *method, uint32_t line) {
    return line && method->first <= line && line <= method->last;
}

/* Keeps the candidates that agree best with the frame: by signature first, and then by line. */
static void narrow_candidates(struct retracing *retracing, struct text signature, uint32_t line) {
    size_t kept = 0;
    int best = 0;
    VEC_EACH (method, &retracing->candidates) {
        bool is_signed =
            signature.size && text_equal(descriptor_of(retracing, method, SHRUNK), signature);
        int agreement = 2 * is_signed + holds_line(method, line);
        if (agreement > best)
            kept = 0;
        best = MAX(best, agreement);
        if (agreement == best)
            retracing->candidates.items[kept++] = *method;
    }
    retracing->candidates.count = kept;
}

static uint32_t original_line(const struct mapped_member *method, uint32_t line) {
    if (!holds_line(method, line) || !method->original_count)
        return line;
    bool is_parallel =
        method->original_last - method->original_first == method->last - method->first;
    return method->original_first + (is_parallel ? line - method->first : 0);
}

/* Appends "first|second" and returns the number of different names. */
static size_t add_candidate_names(struct retracing *retracing) {
    struct text names[MOST_ALTERNATIVES];
    size_t count = 0;
    VEC_EACH (method, &retracing->candidates) {
        size_t known = 0;
        while (known < count && !text_equal(names[known], method->name))
            known++;
        if (known < count)
            continue;
        if (count == MOST_ALTERNATIVES) {
            buffer_add(&retracing->text, TEXT("|..."));
            break;
        }
        buffer_format(&retracing->text, "%s%.*s", count ? "|" : "", TEXT_ARGS(method->name));
        names[count++] = method->name;
    }
    return count;
}

/* The one method that the candidates are ranges of, or NULL. */
static const struct mapped_member *sole_candidate(const struct retracing *retracing) {
    VEC_EACH (method, &retracing->candidates)
        if (!is_same_method(method, retracing->candidates.items))
            return NULL;
    return retracing->candidates.count ? retracing->candidates.items : NULL;
}

static struct error *rename_frame(struct retracing *retracing, struct frame *frame,
                                  const struct mapped_class *class, struct text shrunk_name) {
    struct profile *profile = retracing->profile;
    struct function function = profile->functions.items[frame->function];
    const struct mapped_member *method = sole_candidate(retracing);
    struct text class_name = class->names[ORIGINAL], name = method ? method->name : shrunk_name;
    const char *dot = method ? memrchr(name.data, '.', name.size) : NULL;
    if (dot) {
        class_name = text_between(name.data, dot);
        name = text_after(name, class_name.size + 1);
        class = find_mapped_class(retracing->mapping, ORIGINAL, class_name);
    }
    retracing->text.size = 0;
    buffer_format(&retracing->text, "%.*s.", TEXT_ARGS(class_name));
    if (method || !retracing->candidates.count)
        buffer_add(&retracing->text, name);
    else if (add_candidate_names(retracing) > 1)
        TRY_ALLOC(int_map_put(&retracing->ambiguous, frame->function, true));
    function.name = profile_string(profile, buffer_text(&retracing->text));
    function.class_name = profile_string(profile, class_name);
    function.signature = method && function.signature
                             ? profile_string(profile, descriptor_of(retracing, method, ORIGINAL))
                             : restore_descriptor(retracing, function.signature);
    struct text file = class ? mapped_source_file(class) : TEXT("");
    if (file.size)
        frame->file = function.file = profile_string(profile, file);
    if (method)
        frame->line = MIN(original_line(method, frame->line), INT32_MAX);
    frame->function = profile_function(profile, function);
    return NULL;
}

static struct error *restore_frame(struct retracing *retracing, struct frame *frame) {
    struct profile *profile = retracing->profile;
    struct function function = profile->functions.items[frame->function];
    struct text class_name = profile_text(profile, function.class_name);
    struct text name = profile_text(profile, function.name);
    const struct mapped_class *class = find_mapped_class(retracing->mapping, SHRUNK, class_name);
    if (!class || !text_starts(name, class_name) || name.data[class_name.size] != '.') {
        function.signature = restore_descriptor(retracing, function.signature);
        frame->function = profile_function(profile, function);
        return NULL;
    }
    retracing->any_mapped = true;
    name = text_after(name, class_name.size + 1);
    TRY(list_candidates(retracing, class->members, name));
    narrow_candidates(retracing, profile_text(profile, function.signature), frame->line);
    return rename_frame(retracing, frame, class, name);
}

static struct error *restore_types(struct retracing *retracing, struct column *column,
                                   size_t count) {
    struct profile *profile = retracing->profile;
    int64_t values[BATCH_SIZE];
    column_unpack(column, count, values);
    for (size_t row = 0; row < count; row++) {
        uint64_t restored = int_map_get(&retracing->types, (uint64_t)values[row]);
        if (!restored) {
            retracing->text.size = 0;
            retracing->any_mapped |= java_mapping_add_class(
                retracing->mapping, profile_text(profile, (string_id)values[row]),
                &retracing->text);
            restored = (uint64_t)profile_string(profile, buffer_text(&retracing->text)) + 1;
            TRY_ALLOC(int_map_put(&retracing->types, (uint64_t)values[row], restored));
        }
        values[row] = (int64_t)restored - 1;
    }
    TRY_ALLOC(column_pack(&profile->arena, values, count, 1, column));
    return NULL;
}

static struct error *restore_field(struct retracing *retracing, struct kind *kind,
                                   const char *name) {
    int index = kind_find_column(kind, name);
    if (index < 0 || kind->columns.items[index].unit != UNIT_TEXT)
        return NULL;
    VEC_EACH (batch, &kind->batches)
        if ((size_t)index < batch->column_count)
            TRY(restore_types(retracing, &batch->columns[index], batch->count));
    return NULL;
}

struct error *java_mapping_apply(struct context *context, const struct java_mapping *mapping,
                                 struct profile *profile) {
    AUTO(retracing_free) struct retracing retracing = {.mapping = mapping, .profile = profile};
    for (size_t id = 1; id < profile->frames.count; id++) {
        TRY(context_poll(context));
        TRY(restore_frame(&retracing, &profile->frames.items[id]));
    }
    VEC_EACH (kind, &profile->kinds) {
        TRY(restore_field(&retracing, *kind, "type"));
        TRY(restore_field(&retracing, *kind, "lock"));
    }
    TRY_ALLOC(!retracing.text.failed && !retracing.class_name.failed);
    bool has_heap_dump = false;
    VEC_EACH (source, &profile->sources)
        has_heap_dump |= source->heap_dump != NULL;
    if (!retracing.any_mapped && !has_heap_dump)
        profile_note(profile,
                     "--mapping: it has none of the trace's classes; is it of this build?");
    if (retracing.ambiguous.count)
        profile_note(profile,
                     "--mapping: %zu of the trace's names could be any of several methods, and are "
                     "shown as first|second",
                     retracing.ambiguous.count);
    return profile_check(profile);
}
