/* The pools of constants, and what their values become in the profile: texts, threads and stacks.
 * Constants refer to each other in any order, so all are indexed before any is resolved. */
#include "jfr.h"

#include "profsh/java_names.h"

/* A string may be as long as a whole thread dump. Repairing its bytes can make it four times
 * longer, and it must then still be a valid name. */
#define TEXT_LIMIT (NAME_LIMIT / 4 - 8)

struct error *index_checkpoint(struct chunk *chunk, struct cursor body) {
    uint64_t offset = chunk->header.offset + (uint64_t)(body.at - chunk->data);
    for (int skipped = 0; skipped < 3; skipped++) /* the start, the duration and a link */
        read_varint(&body);
    cursor_u8(&body);
    for (uint64_t pools = read_varint(&body); pools && !body.overrun; pools--) {
        struct jfr_type *type = type_with_id(chunk, read_varint(&body));
        body.overrun |= !type;
        for (uint64_t count = read_varint(&body); count && type && !body.overrun; count--) {
            uint64_t key = read_varint(&body);
            struct constant constant = {.value = body.at};
            skip_value(chunk, type, &body);
            if (!body.overrun && !find_constant(type, key))
                TRY_ALLOC(vec_push(&type->pool, constant) &&
                          int_map_put(&type->pool_by_key, key, type->pool.count));
        }
    }
    if (body.overrun)
        tally_add(&chunk->damaged, offset);
    return NULL;
}

/* ---- Members of a constant ---- */

struct member {
    const struct jfr_field *field; /* NULL if the type has no such field */
    int64_t raw;
};

static struct member find_member(const struct chunk *chunk, const struct jfr_type *type,
                                 const struct constant *constant, const char *name) {
    int position = type->encoding == ENCODED_STRUCT ? field_position(type, name) : -1;
    struct cursor in = cursor_at(chunk, constant->value - chunk->data);
    struct member member = {0};
    for (int i = 0; i <= position; i++) {
        member.field = &type->fields.items[i];
        bool is_found_array = i == position && member.field->is_array;
        member.raw = is_found_array ? in.at - chunk->data : read_field(chunk, member.field, &in);
    }
    return member;
}

static string_id member_text(struct chunk *chunk, const struct jfr_type *type,
                             const struct constant *constant, const char *name) {
    struct member member = find_member(chunk, type, constant, name);
    return member.field ? text_of_field(chunk, member.field, member.raw) : 0;
}

/* ---- Texts ---- */

static bool is_type(const struct jfr_type *type, const char *name) {
    return text_equal(type->name, text_of(name));
}

/* Version 1 of the format keeps these in another package. */
static bool is_jdk_type(const struct jfr_type *type, const char *simple_name) {
    struct text name = text_of(simple_name);
    return text_ends(type->name, name) &&
           text_ends((struct text){type->name.data, type->name.size - name.size}, TEXT(".types."));
}

bool reads_as_text(const struct jfr_field *field) {
    const struct jfr_type *type = field->type;
    if (field->is_array)
        return false;
    if (!field->is_key)
        return type->encoding == ENCODED_CHAR || type->encoding >= ENCODED_FLOAT;
    return type->encoding == ENCODED_STRING || is_type(type, "java.lang.Class") ||
           is_type(type, "java.lang.Thread") || is_jdk_type(type, "Method") ||
           is_jdk_type(type, "OldObject") ||
           (type->fields.count == 1 && type->fields.items[0].type->encoding == ENCODED_STRING);
}

static string_id class_text(struct chunk *chunk, const struct jfr_type *type,
                            const struct constant *constant) {
    struct text name = profile_text(chunk->profile, member_text(chunk, type, constant, "name"));
    return profile_java_class(chunk->profile, java_without_hidden_id(name));
}

/* async-profiler writes native code as a method with this descriptor, of its library's "class". */
static bool is_native_descriptor(struct text descriptor) {
    return text_equal(descriptor, TEXT("()L;")) || text_equal(descriptor, TEXT("(Lk;)L;"));
}

static string_id library_of(struct chunk *chunk, struct member owner) {
    const struct constant *constant =
        owner.field ? find_constant(owner.field->type, (uint64_t)owner.raw) : NULL;
    return constant ? member_text(chunk, owner.field->type, constant, "name") : 0;
}

static struct function function_of_method(struct chunk *chunk, const struct jfr_type *type,
                                          const struct constant *method) {
    struct profile *profile = chunk->profile;
    struct function function = {.name = member_text(chunk, type, method, "name")};
    string_id descriptor = member_text(chunk, type, method, "descriptor");
    if (is_native_descriptor(profile_text(profile, descriptor))) {
        function.module = library_of(chunk, find_member(chunk, type, method, "type"));
        return function;
    }
    function.signature = descriptor;
    function.class_name = member_text(chunk, type, method, "type");
    if (function.class_name)
        function.name =
            profile_format(profile, "%s.%s", profile_chars(profile, function.class_name),
                           profile_chars(profile, function.name));
    return function;
}

static void resolve_thread(struct chunk *chunk, const struct jfr_type *type,
                           struct constant *thread) {
    thread->text = member_text(chunk, type, thread, "javaName");
    if (!thread->text)
        thread->text = member_text(chunk, type, thread, "osName");
    thread->is_virtual = find_member(chunk, type, thread, "virtual").raw != 0;
    thread->tid =
        find_member(chunk, type, thread, thread->is_virtual ? "javaThreadId" : "osThreadId").raw;
}

static string_id string_at(struct chunk *chunk, const struct jfr_type *type, int64_t offset);

static void resolve_text(struct chunk *chunk, const struct jfr_type *type,
                         struct constant *constant) {
    int64_t offset = constant->value - chunk->data;
    if (type->encoding == ENCODED_STRING)
        constant->text = string_at(chunk, type, offset);
    else if (is_type(type, "java.lang.Class"))
        constant->text = class_text(chunk, type, constant);
    else if (is_type(type, "java.lang.Thread"))
        resolve_thread(chunk, type, constant);
    else if (is_jdk_type(type, "Method"))
        constant->text = function_of_method(chunk, type, constant).name;
    else if (is_jdk_type(type, "OldObject"))
        constant->text = member_text(chunk, type, constant, "type");
    else if (type->fields.count == 1)
        constant->text = member_text(chunk, type, constant, type->fields.items[0].name.data);
}

/* Constants may refer to each other in a cycle or a long chain, so the depth is bounded. */
const struct constant *resolved_constant(struct chunk *chunk, const struct jfr_type *type,
                                         uint64_t key) {
    struct constant *constant = find_constant(type, key);
    if (constant && !constant->has_text && chunk->resolving_depth < NESTING_LIMIT) {
        constant->has_text = true;
        chunk->resolving_depth++;
        resolve_text(chunk, type, constant);
        chunk->resolving_depth--;
    }
    return constant;
}

static string_id constant_text(struct chunk *chunk, const struct jfr_type *type, uint64_t key) {
    const struct constant *constant = resolved_constant(chunk, type, key);
    return constant ? constant->text : 0;
}

static string_id keep_scratch(struct chunk *chunk) {
    struct buffer *scratch = &chunk->scratch;
    if (scratch->size > TEXT_LIMIT) {
        scratch->size = TEXT_LIMIT;
        buffer_add(scratch, TEXT("…"));
    }
    if (scratch->failed)
        profile_fail(chunk->profile, error_no_memory());
    return profile_string(chunk->profile, buffer_text(scratch));
}

static string_id string_at(struct chunk *chunk, const struct jfr_type *type, int64_t offset) {
    struct cursor in = cursor_at(chunk, offset);
    uint64_t key;
    chunk->scratch.size = 0;
    if (read_string(&in, &chunk->scratch, &key))
        return constant_text(chunk, type, key);
    return keep_scratch(chunk);
}

string_id text_of_field(struct chunk *chunk, const struct jfr_field *field, int64_t raw) {
    if (field->is_array)
        return 0;
    if (field->is_key)
        return constant_text(chunk, field->type, (uint64_t)raw);
    union {
        uint32_t bits;
        float value;
    } single = {(uint32_t)raw};
    union {
        int64_t bits;
        double value;
    } wide = {raw};
    switch (field->type->encoding) {
    case ENCODED_STRING:
        return string_at(chunk, field->type, raw);
    case ENCODED_FLOAT:
        return profile_format(chunk->profile, "%.7g", single.value);
    case ENCODED_DOUBLE:
        return profile_format(chunk->profile, "%.15g", wide.value);
    case ENCODED_CHAR:
        chunk->scratch.size = 0;
        add_java_char(&chunk->scratch, (uint16_t)raw);
        return keep_scratch(chunk);
    default:
        return 0;
    }
}

/* ---- Stacks ---- */

/* The type of a stack's frames, with the positions of the fields that matter. */
struct frame_layout {
    const struct jfr_type *type;
    int method, line, how;
    string_id inlined; /* how a frame of an inlined call is described */
    struct seen_frame {
        uint64_t low, high; /* its first and last eight bytes */
        uint32_t size;
        frame_id id;
    } * seen; /* a cache with one slot for each hash */
};

#define SEEN_FRAMES 16384

static void frame_layout_free(struct frame_layout *layout) {
    free(layout->seen);
}

static function_id function_with_key(struct chunk *chunk, const struct jfr_type *methods,
                                     struct constant *method) {
    if (!method)
        return profile_unknown_function(chunk->profile, 0);
    if (!method->id)
        method->id = profile_function(chunk->profile, function_of_method(chunk, methods, method));
    return method->id;
}

static frame_id make_frame(struct chunk *chunk, const struct frame_layout *layout,
                           struct cursor *in) {
    const struct jfr_field *fields = layout->type->fields.items;
    struct frame frame = {0};
    for (int i = 0; i < (int)layout->type->fields.count; i++) {
        int64_t raw = read_field(chunk, &fields[i], in);
        if (i == layout->method)
            frame.function = function_with_key(chunk, fields[i].type,
                                               find_constant(fields[i].type, (uint64_t)raw));
        else if (i == layout->line && raw > 0 && raw <= INT32_MAX)
            frame.line = (uint32_t)raw;
        else if (i == layout->how)
            frame.inlined = text_of_field(chunk, &fields[i], raw) == layout->inlined;
    }
    return profile_frame(chunk->profile, frame);
}

/* The same few frames recur all over a pool, so they are recognised by their bytes. */
static ALWAYS_INLINE frame_id read_frame(struct chunk *chunk, struct frame_layout *layout,
                                         struct cursor *in) {
    struct cursor after = *in;
    for (size_t i = 0; layout->type->has_only_varints && i < layout->type->fields.count; i++)
        read_varint(&after);
    size_t size = (size_t)(after.at - in->at);
    if (!size || size > 16 || after.overrun)
        return make_frame(chunk, layout, in);
    uint64_t low = load_le(in->at, 8), high = size > 8 ? load_le(after.at - 8, 8) : size;
    if (size < 8)
        low &= ((uint64_t)1 << 8 * size) - 1;
    struct seen_frame *seen = &layout->seen[hash_pair(low, high) % SEEN_FRAMES];
    if (seen->low != low || seen->high != high || seen->size != size)
        *seen = (struct seen_frame){low, high, (uint32_t)size, make_frame(chunk, layout, in)};
    *in = after;
    return seen->id;
}

static struct error *resolve_stack(struct chunk *chunk, const struct jfr_type *type,
                                   struct constant *trace, struct frame_layout *layout,
                                   id_list *frames) {
    struct profile *profile = chunk->profile;
    struct cursor in = cursor_at(chunk, find_member(chunk, type, trace, "frames").raw);
    frames->count = 0;
    for (uint64_t count = read_varint(&in); count && !in.overrun; count--)
        TRY_ALLOC(vec_push(frames, read_frame(chunk, layout, &in)));
    if (find_member(chunk, type, trace, "truncated").raw) {
        TRY_ALLOC(vec_push(frames, profile_named_frame(profile, TEXT("<Truncated-stack>"))));
        trace->is_truncated = true;
    }
    TRY(profile_check(profile));
    for (size_t i = frames->count; i--;) /* they come innermost first */
        trace->id = stack_push(&profile->stacks, trace->id, frames->items[i]);
    return NULL;
}

static struct error *resolve_stacks_of(struct chunk *chunk, struct jfr_type *type) {
    int position = field_position(type, "frames");
    const struct jfr_field *list = position < 0 ? NULL : &type->fields.items[position];
    if (!list || !list->is_array || list->is_key || field_position(list->type, "method") < 0)
        return NULL;
    AUTO(vec_free) id_list frames = {0};
    AUTO(frame_layout_free)
    struct frame_layout layout = {.type = list->type,
                                  .method = field_position(list->type, "method"),
                                  .line = field_position(list->type, "lineNumber"),
                                  .how = field_position(list->type, "type"),
                                  .inlined = profile_string(chunk->profile, TEXT("Inlined"))};
    TRY_ALLOC(layout.seen = mem_zeroed(SEEN_FRAMES, sizeof *layout.seen));
    type->holds_stacks = true;
    VEC_EACH (trace, &type->pool)
        TRY(resolve_stack(chunk, type, trace, &layout, &frames));
    return NULL;
}

struct error *resolve_stacks(struct chunk *chunk) {
    VEC_EACH (type, &chunk->types)
        if (type->encoding == ENCODED_STRUCT && is_jdk_type(type, "StackTrace"))
            return resolve_stacks_of(chunk, type);
    return NULL;
}
