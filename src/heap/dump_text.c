/* The records of a text dump: a line such as "OBJ id (sz=16, ...)", then an indented line for each
 * reference. A position is a line's offset. */
#include "dump.h"

static uint64_t number_in(struct text text, unsigned base) {
    uint64_t number = 0;
    text_to_u64(text, base, &number);
    return number;
}

static uint32_t attribute_number(struct text line, const char *key) {
    return (uint32_t)number_in(hprof_attribute(line, key), 10);
}

/* "NAME@ID", or for a primitive array just a name. */
static uint32_t named_class(struct heap *heap, struct text text, bool is_array) {
    struct text name = text_split(&text, '@');
    if (text.size || !is_array) {
        uint32_t number = heap_class_of(heap, number_in(text, 16), name);
        return is_array ? heap_array_class(heap, number) : number;
    }
    name = text_split(&name, '[');
    for (unsigned type = JAVA_BOOLEAN; type <= JAVA_LONG; type++)
        if (text_equal(name, text_of(hprof_primitive_name(type))))
            return heap->primitive_arrays[type];
    return heap_array_class(heap, heap_class_of(heap, 0, name));
}

static struct heap_root parse_root(struct heap *heap, uint64_t id, struct text line) {
    struct profile *profile = heap->file.profile;
    struct text rest = hprof_attribute(line, "kind=<"), kind = text_split(&rest, '>');
    bool is_thread = text_equal(kind, TEXT(THREAD_ROOT));
    return (struct heap_root){.id = id,
                              .kind = profile_chars(profile, profile_string(profile, kind)),
                              .thread = attribute_number(line, is_thread ? " id=" : "thread="),
                              .trace = is_thread ? attribute_number(line, "trace=") : 0};
}

static bool parse_record(struct heap *heap, struct text line, struct dump_record *record) {
    struct text word = text_word(&line);
    if (!text_to_u64(text_word(&line), 16, &record->id) || !text_ends(text_trim(line), TEXT(")")))
        return false;
    record->size = attribute_number(line, "sz=");
    if (text_equal(word, TEXT("OBJ"))) {
        record->type = RECORD_INSTANCE;
        record->class_number = named_class(heap, hprof_attribute(line, "class="), false);
    } else if (text_equal(word, TEXT("ARR"))) {
        record->type = RECORD_ARRAY;
        record->length = attribute_number(line, "nelems=");
        record->class_number = named_class(heap, hprof_attribute(line, "elem type="), true);
    } else if (text_equal(word, TEXT("CLS"))) {
        record->type = RECORD_CLASS;
        record->class_number = heap_class_of(heap, record->id, hprof_attribute(line, "name="));
    } else if (text_equal(word, TEXT("ROOT"))) {
        record->type = RECORD_ROOT;
        record->root = parse_root(heap, record->id, line);
    } else {
        return false;
    }
    return true;
}

static bool is_indented(char first) {
    return first == '\t' || first == ' ' || first == '\r' || first == '\n';
}

bool text_dump_next(struct dump_reader *reader, struct dump_record *record) {
    for (struct text line;;) {
        *record = (struct dump_record){.position = window_offset(&reader->window)};
        if (!window_line(&reader->window, &line))
            return false;
        if (!line.size || is_indented(line.data[0]))
            continue;
        if (parse_record(reader->heap, line, record))
            break;
        /* The JVMPI agent prints traces in the midst of a dump. */
        if (!text_starts(line, TEXT("HEAP DUMP ")) && !text_starts(line, TEXT("TRACE ")))
            tally_add(&reader->cut, record->position);
    }
    reader->type = record->type;
    reader->class_number = record->class_number;
    return true;
}

/* A text dump does not say which class declares a field. */
static string_id inherited_field_name(struct heap *heap, uint32_t class_number, struct text name) {
    string_id dumped = profile_string(heap->file.profile, name), found = dumped;
    for (; heap->mapping && class_number && found == dumped;
         class_number = heap->classes.items[class_number].super)
        found = heap_field_name(heap, class_number, name);
    return found;
}

static void name_value(struct dump_reader *reader, struct text label, struct heap_value *value) {
    struct heap *heap = reader->heap;
    struct text first = text_word(&label);
    if (reader->type == RECORD_ARRAY) {
        text_split(&first, '[');
        value->role = ROLE_ELEMENT;
        value->index = (uint32_t)number_in(text_split(&first, ']'), 10);
    } else if (reader->type == RECORD_INSTANCE) {
        value->name = inherited_field_name(heap, reader->class_number, first);
    } else if (text_equal(first, TEXT("static"))) {
        value->role = ROLE_STATIC;
        value->name = heap_field_name(heap, reader->class_number, text_trim(label));
    } else {
        value->role = ROLE_LINK;
        struct text word = text_split(&first, '[');
        value->name = profile_format(heap->file.profile, "<%.*s>", TEXT_ARGS(word));
    }
}

bool text_dump_value(struct dump_reader *reader, struct heap_value *value) {
    struct window *window = &reader->window;
    struct text line;
    while (window_need(window, 1) && is_indented((char)*window->at) && window_line(window, &line)) {
        line = text_trim(line);
        size_t label_size = line.size;
        while (label_size && !is_indented(line.data[label_size - 1]))
            label_size--;
        *value = (struct heap_value){.type = JAVA_OBJECT, .role = ROLE_FIELD};
        if (label_size && text_to_u64(text_after(line, label_size), 16, &value->bits)) {
            name_value(reader, (struct text){line.data, label_size}, value);
            return true;
        }
    }
    return false;
}
