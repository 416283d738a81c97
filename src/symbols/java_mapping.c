/* R8's and ProGuard's mapping.txt:
 *
 *     com.shop.Cart -> a.b:
 *     # {"id":"sourceFile","fileName":"Cart.kt"}
 *         int count -> a
 *         1:3:void add(com.shop.Item):40:42 -> a
 *         4:4:int com.shop.Item.price():7:7 -> a     was inlined
 *         4:4:void add(com.shop.Item):43 -> a        here: the same range, and one original line
 *
 * Such a file is mostly about methods that no trace has. So only classes are indexed, and the
 * members of one are read when it is asked about. */
#include "java_mapping.h"
#include "profsh/text_input.h"

#define ARROW " -> "

static bool split_at_arrow(struct text line, struct text *left, struct text *right) {
    const char *arrow = text_find(line, TEXT(ARROW));
    if (!arrow)
        return false;
    *left = text_trim(text_between(line.data, arrow));
    *right = text_trim(text_between(arrow + sizeof ARROW - 1, line.data + line.size));
    return left->size && right->size;
}

static struct error *add_class(struct java_mapping *mapping, struct mapped_class class) {
    TRY_ALLOC(mapping->classes.count < ID_LIMIT && vec_push(&mapping->classes, class));
    for (size_t side = 0; side < SIDES; side++)
        TRY_ALLOC(id_index_add(&mapping->indexes[side],
                               hash_bytes(class.names[side].data, class.names[side].size),
                               (uint32_t)mapping->classes.count));
    return NULL;
}

static struct error *index_classes(struct context *context, struct java_mapping *mapping,
                                   struct text rest) {
    while (rest.size) {
        struct text line = text_trim(text_split(&rest, '\n'));
        struct mapped_class class = {.members = {rest.data, 0}};
        if (text_ends(line, TEXT(":")) && line.data[0] != '#' &&
            split_at_arrow((struct text){line.data, line.size - 1}, &class.names[ORIGINAL],
                           &class.names[SHRUNK])) {
            TRY(context_poll(context));
            TRY(add_class(mapping, class));
        } else if (mapping->classes.count) {
            struct text *members = &vec_last(&mapping->classes).members;
            *members = text_between(members->data, rest.data);
        }
    }
    if (!mapping->classes.count)
        return error_new("line 1: no line maps a class, as in 'com.shop.Cart -> a.b:'; "
                         "give the mapping.txt of R8 or ProGuard");
    return NULL;
}

static struct error *read_mapping(struct context *context, const char *path,
                                  struct java_mapping *mapping) {
    AUTO(input_release) struct input *input = NULL;
    TRY(input_open(context, path, &input));
    TRY(input_read_text(input, &mapping->text));
    return index_classes(context, mapping, (struct text){mapping->text, input->size});
}

struct error *java_mapping_load(struct context *context, const char *path,
                                struct java_mapping **mapping) {
    TRY_ALLOC(*mapping = mem_zeroed(1, sizeof **mapping));
    struct error *error = read_mapping(context, path, *mapping);
    if (error)
        java_mapping_free(mapping);
    return error_wrap(error, "--mapping %s", path);
}

void java_mapping_free(struct java_mapping **holder) {
    struct java_mapping *mapping = *holder;
    *holder = NULL;
    if (!mapping)
        return;
    for (size_t side = 0; side < SIDES; side++)
        id_index_free(&mapping->indexes[side]);
    vec_free(&mapping->classes);
    free(mapping->text);
    free(mapping);
}

const struct mapped_class *find_mapped_class(const struct java_mapping *mapping, enum side side,
                                             struct text name) {
    struct probe probe = id_index_probe(&mapping->indexes[side], hash_bytes(name.data, name.size));
    for (uint32_t number; (number = probe_next(&probe));)
        if (text_equal(mapping->classes.items[number - 1].names[side], name))
            return &mapping->classes.items[number - 1];
    return NULL;
}

/* R8 writes these comments itself, on one line; class names and descriptors need no escapes. */
static struct text comment_value(struct text line, struct text id, struct text key) {
    const char *found = text_find(line, key);
    if (!found || !text_find(line, id))
        return TEXT("");
    struct text rest = text_between(found + key.size, line.data + line.size);
    text_split(&rest, '"');
    return text_split(&rest, '"');
}

struct text mapped_source_file(const struct mapped_class *class) {
    struct text rest = class->members, file = TEXT("");
    while (!file.size && text_starts(text_trim(rest), TEXT("#")))
        file = comment_value(text_split(&rest, '\n'), TEXT("\"sourceFile\""), TEXT("\"fileName\""));
    return file;
}

/* Takes "NUMBER:", or a number that ends the text; 0 if there is none. */
static uint32_t take_line_number(struct text *text) {
    struct text rest = *text;
    uint64_t number;
    if (!text_to_u64(text_split(&rest, ':'), 10, &number))
        return 0;
    *text = rest;
    return (uint32_t)MIN(number, INT32_MAX);
}

static bool parse_member(struct text line, struct mapped_member *member) {
    *member = (struct mapped_member){0};
    if (text_starts(line, TEXT("#")) || !split_at_arrow(line, &line, &member->shrunk_name))
        return false;
    const char *start = line.data;
    member->first = take_line_number(&line);
    member->last = take_line_number(&line);
    member->has_range = line.data != start;
    member->type = text_word(&line);
    member->is_method = memchr(line.data, '(', line.size);
    member->name = text_trim(text_split(&line, '('));
    member->parameters = text_split(&line, ')');
    text_split(&line, ':');
    member->original_count = 0;
    if (line.size)
        member->original_count = memchr(line.data, ':', line.size) ? 2 : 1;
    member->original_first = take_line_number(&line);
    member->original_last = take_line_number(&line);
    return member->name.size;
}

bool next_mapped_member(struct text *members, struct mapped_member *member) {
    while (!parse_member(text_trim(text_split(members, '\n')), member))
        if (!members->size)
            return false;
    while (text_starts(text_trim(*members), TEXT("#"))) {
        struct text line = text_split(members, '\n'), mark = TEXT("r8.synthesized\"");
        member->is_synthesized |= text_find(line, mark) != NULL;
        struct text signature =
            comment_value(line, TEXT("residualsignature\""), TEXT("\"signature\""));
        if (signature.size)
            member->residual_signature = signature;
    }
    return true;
}

bool java_mapping_add_class(const struct java_mapping *mapping, struct text name,
                            struct buffer *out) {
    struct text element = name;
    while (text_ends(element, TEXT("[]")))
        element.size -= 2;
    const struct mapped_class *class = find_mapped_class(mapping, SHRUNK, element);
    buffer_add(out, class ? class->names[ORIGINAL] : element);
    buffer_add(out, text_after(name, element.size));
    return class;
}

struct text java_mapping_field(const struct java_mapping *mapping, struct text class_name,
                               struct text name) {
    const struct mapped_class *class = find_mapped_class(mapping, SHRUNK, class_name);
    struct mapped_member member;
    for (struct text rest = class ? class->members : TEXT("");
         next_mapped_member(&rest, &member);) {
        if (member.is_method || !text_equal(member.shrunk_name, name))
            continue;
        const char *dot = memrchr(member.name.data, '.', member.name.size); /* of a merged class */
        return dot ? text_between(dot + 1, member.name.data + member.name.size) : member.name;
    }
    return name;
}
