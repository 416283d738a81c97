/* A chunk's types. The metadata is a table of strings and then a tree of elements, of which only
 * class > field > annotation matters here. Every name, key and value is a position in that table.
 */
#include "jfr.h"

#define FIELD_LIMIT 4096

/* An annotation names its type by id, and that type may be described later. */
struct annotation {
    size_t type, field;
    uint64_t annotation_type;
    struct text value;
};

struct parser {
    struct chunk *chunk;
    struct cursor in;
    VEC(struct text) strings;
    VEC(struct annotation) annotations;
};

struct element {
    struct text tag, name, value;
    uint64_t id, type_id;
    bool is_key, is_array;
};

enum place { IN_OTHER, IN_CLASS, IN_FIELD };

static void parser_free(struct parser *parser) {
    vec_free(&parser->strings);
    vec_free(&parser->annotations);
}

static struct error *read_strings(struct parser *parser) {
    struct buffer *scratch = &parser->chunk->scratch;
    for (uint64_t count = read_varint(&parser->in); count && !parser->in.overrun; count--) {
        scratch->size = 0;
        read_string(&parser->in, scratch, &(uint64_t){0});
        const char *copy = arena_copy(&parser->chunk->arena, buffer_text(scratch));
        TRY_ALLOC(copy && !scratch->failed);
        TRY_ALLOC(vec_push(&parser->strings, (struct text){copy, scratch->size}));
    }
    return NULL;
}

static struct text next_string(struct parser *parser) {
    uint64_t position = read_varint(&parser->in);
    if (position < parser->strings.count)
        return parser->strings.items[position];
    parser->in.overrun = true;
    return TEXT("");
}

static struct element read_attributes(struct parser *parser) {
    struct element element = {.tag = next_string(parser), .name = TEXT(""), .value = TEXT("")};
    for (uint64_t count = read_varint(&parser->in); count && !parser->in.overrun; count--) {
        struct text key = next_string(parser), value = next_string(parser);
        if (text_equal(key, TEXT("name")))
            element.name = value;
        else if (text_equal(key, TEXT("value")))
            element.value = value;
        else if (text_equal(key, TEXT("id")))
            text_to_u64(value, 10, &element.id);
        else if (text_equal(key, TEXT("class")))
            text_to_u64(value, 10, &element.type_id);
        else if (text_equal(key, TEXT("constantPool")))
            element.is_key = text_equal(value, TEXT("true"));
        else if (text_equal(key, TEXT("dimension")))
            element.is_array = text_equal(value, TEXT("1"));
    }
    return element;
}

static enum encoding encoding_of(struct text type_name) {
    static const char *const names[] = {[ENCODED_LONG] = "long",
                                        [ENCODED_INT] = "int",
                                        [ENCODED_SHORT] = "short",
                                        [ENCODED_CHAR] = "char",
                                        [ENCODED_BYTE] = "byte",
                                        [ENCODED_BOOLEAN] = "boolean",
                                        [ENCODED_FLOAT] = "float",
                                        [ENCODED_DOUBLE] = "double",
                                        [ENCODED_STRING] = "java.lang.String"};
    for (size_t i = ENCODED_LONG; i < COUNT_OF(names); i++)
        if (text_equal(type_name, text_of(names[i])))
            return (enum encoding)i;
    return ENCODED_STRUCT;
}

static struct error *add_class(struct chunk *chunk, const struct element *element) {
    /* Version 1 of the format has Oracle's prefix before the same names. */
    struct text name = element->name;
    if (text_starts(name, TEXT("com.oracle.jdk.")))
        name = text_after(name, strlen("com.oracle."));
    struct jfr_type type = {.name = name, .encoding = encoding_of(name)};
    TRY_ALLOC(vec_push(&chunk->types, type));
    TRY_ALLOC(int_map_put(&chunk->type_by_id, element->id, chunk->types.count));
    return NULL;
}

static struct error *add_field(struct jfr_type *type, const struct element *element) {
    if (type->fields.count == FIELD_LIMIT)
        return error_new("a type is past the limit of %d fields", FIELD_LIMIT);
    struct jfr_field field = {.name = element->name,
                              .type_id = element->type_id,
                              .is_key = element->is_key,
                              .is_array = element->is_array};
    TRY_ALLOC(vec_push(&type->fields, field));
    return NULL;
}

/* The recursion is bounded by NESTING_LIMIT. */
static struct error *read_element(struct parser *parser, enum place parent, unsigned depth) {
    struct chunk *chunk = parser->chunk;
    struct element element = read_attributes(parser);
    enum place place = IN_OTHER;
    if (depth == 2 && text_equal(element.tag, TEXT("class"))) {
        TRY(add_class(chunk, &element));
        place = IN_CLASS;
    } else if (parent == IN_CLASS && text_equal(element.tag, TEXT("field"))) {
        TRY(add_field(&vec_last(&chunk->types), &element));
        place = IN_FIELD;
    } else if (parent == IN_FIELD && text_equal(element.tag, TEXT("annotation"))) {
        struct annotation annotation = {chunk->types.count - 1,
                                        vec_last(&chunk->types).fields.count - 1, element.type_id,
                                        element.value};
        TRY_ALLOC(vec_push(&parser->annotations, annotation));
    }
    uint64_t children = read_varint(&parser->in);
    parser->in.overrun |= children && depth == NESTING_LIMIT;
    for (; children && !parser->in.overrun; children--)
        TRY(read_element(parser, place, depth + 1));
    return NULL;
}

static int64_t nanoseconds_in(struct text unit) {
    if (text_starts(unit, TEXT("NANOSECONDS")))
        return 1;
    if (text_starts(unit, TEXT("MICROSECONDS")))
        return 1000;
    if (text_starts(unit, TEXT("MILLISECONDS")))
        return 1000000;
    return text_starts(unit, TEXT("SECONDS")) ? 1000000000 : IN_TICKS;
}

static void annotate(struct jfr_field *field, struct text annotation, struct text value) {
    if (text_equal(annotation, TEXT("jdk.jfr.Timespan"))) {
        field->meaning = MEANS_TIMESPAN;
        field->nanoseconds = value.size ? nanoseconds_in(value) : 1;
    } else if (text_equal(annotation, TEXT("jdk.jfr.Timestamp"))) {
        field->meaning = MEANS_TIMESTAMP;
        field->nanoseconds = value.size ? nanoseconds_in(value) : 1000000;
    } else if (text_equal(annotation, TEXT("jdk.jfr.DataAmount"))) {
        field->meaning = text_equal(value, TEXT("BITS")) ? MEANS_BITS : MEANS_BYTES;
    } else if (text_equal(annotation, TEXT("jdk.jfr.MemoryAddress"))) {
        field->meaning = MEANS_ADDRESS;
    } else if (text_equal(annotation, TEXT("jdk.jfr.Unsigned"))) {
        field->is_unsigned = true;
    }
}

static bool has_only_varints(const struct jfr_type *type) {
    VEC_EACH (field, &type->fields) {
        enum encoding encoding = field->type->encoding;
        bool is_varint = field->is_key || (encoding >= ENCODED_LONG && encoding <= ENCODED_CHAR);
        if (field->is_array || !is_varint)
            return false;
    }
    return type->encoding == ENCODED_STRUCT;
}

/* Each round finds the types whose values hold one more level of structs. An array may be empty, so
 * its depth is checked only as it is read. */
static struct error *check_nesting(struct chunk *chunk) {
    bool has_grown = true;
    for (unsigned level = 0; has_grown; level++) {
        has_grown = false;
        VEC_EACH (type, &chunk->types)
            VEC_EACH (field, &type->fields) {
                if (field->is_key || field->is_array || field->type->encoding != ENCODED_STRUCT ||
                    field->type->nesting < level)
                    continue;
                if (level == NESTING_LIMIT)
                    return error_new("the values of %.*s are nested past the limit of %d levels",
                                     TEXT_ARGS(type->name), NESTING_LIMIT);
                type->nesting = level + 1;
                has_grown = true;
            }
    }
    return NULL;
}

static struct error *link_types(struct parser *parser) {
    struct chunk *chunk = parser->chunk;
    VEC_EACH (type, &chunk->types)
        VEC_EACH (field, &type->fields) {
            field->type = type_with_id(chunk, field->type_id);
            /* A value of no bytes would let an array of them take any time to read. */
            if (!field->type || (!field->is_key && field->type->encoding == ENCODED_STRUCT &&
                                 !field->type->fields.count))
                return error_new("the field %.*s of %.*s has no known type", TEXT_ARGS(field->name),
                                 TEXT_ARGS(type->name));
            field->is_whole_varint =
                !field->is_array && (field->is_key || field->type->encoding == ENCODED_LONG);
        }
    TRY(check_nesting(chunk));
    VEC_EACH (type, &chunk->types)
        type->has_only_varints = has_only_varints(type);
    VEC_EACH (annotation, &parser->annotations) {
        const struct jfr_type *type = type_with_id(chunk, annotation->annotation_type);
        if (type)
            annotate(&chunk->types.items[annotation->type].fields.items[annotation->field],
                     type->name, annotation->value);
    }
    return NULL;
}

struct error *read_metadata(struct chunk *chunk) {
    AUTO(parser_free)
    struct parser parser = {.chunk = chunk,
                            .in = cursor_at(chunk, (int64_t)chunk->header.metadata_offset)};
    read_varint(&parser.in); /* the size */
    bool is_metadata = read_varint(&parser.in) == RECORD_METADATA;
    for (int skipped = 0; skipped < 3; skipped++) /* the start, the duration and an id */
        read_varint(&parser.in);
    if (is_metadata) {
        TRY(read_strings(&parser));
        TRY(read_element(&parser, IN_OTHER, 0));
    }
    if (!is_metadata || parser.in.overrun)
        return error_new("the description of its types is damaged");
    return link_types(&parser);
}

struct jfr_type *type_named(const struct chunk *chunk, const char *name) {
    VEC_EACH (type, &chunk->types)
        if (text_equal(type->name, text_of(name)))
            return type;
    return NULL;
}

int field_position(const struct jfr_type *type, const char *names) {
    for (struct text rest = text_of(names); rest.size;) {
        struct text name = text_split(&rest, '|');
        VEC_EACH (field, &type->fields)
            if (text_equal(field->name, name))
                return (int)(field - type->fields.items);
    }
    return -1;
}

void chunk_free(struct chunk *chunk) {
    VEC_EACH (type, &chunk->types) {
        vec_free(&type->fields);
        vec_free(&type->pool);
        int_map_free(&type->pool_by_key);
    }
    vec_free(&chunk->types);
    int_map_free(&chunk->type_by_id);
    buffer_free(&chunk->scratch);
    arena_free(&chunk->arena);
}
