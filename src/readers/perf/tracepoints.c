/* A tracepoint's own fields. The recording carries the kernel's description of each, as text:
 *
 *     name: sched_switch
 *     ID: 316
 *     format:
 *         field:char prev_comm[16];  offset:8;  size:16;  signed:0;
 */
#include "perf.h"

#define MOST_FIELDS 64

/* The number after a label such as "offset:", up to a semicolon or the end of the line. */
static uint64_t number_after(struct text text, struct text label) {
    const char *found = text_find(text, label);
    struct text rest = found ? text_between(found + label.size, text.data + text.size) : TEXT("");
    rest = text_split(&rest, '\n');
    uint64_t value;
    return text_to_u64(text_trim(text_split(&rest, ';')), 10, &value) ? value : 0;
}

/* Fields that every event has, or that queries give a meaning to. */
static bool is_reserved(struct text name) {
    return is_reserved_field(name) || text_equal(name, TEXT(PERIOD)) ||
           text_equal(name, TEXT("samples"));
}

/* The kernel declares most addresses as unsigned long, so only their names tell them apart. */
static bool names_address(struct text name) {
    static const char *const words[] = {"ip",    "pc",       "addr",    "address",
                                        "vaddr", "ptr",      "site",    "caller",
                                        "func",  "function", "skbaddr", "location"};
    const char *underscore = memrchr(name.data, '_', name.size);
    struct text last_word = underscore ? text_between(underscore + 1, name.data + name.size) : name;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (text_equal(last_word, text_of(words[i])))
            return true;
    return false;
}

/* Integers, pointers and strings become fields; other arrays and structures do not. */
static bool choose_unit(struct text declaration, struct tracepoint_field *field) {
    if (text_starts(declaration, TEXT("__data_loc")))
        field->placement = FIELD_POINTS_ABSOLUTE;
    else if (text_starts(declaration, TEXT("__rel_loc")))
        field->placement = FIELD_POINTS_RELATIVE;
    if (field->placement != FIELD_IN_PLACE || text_find(declaration, TEXT("["))) {
        field->column.unit = UNIT_TEXT;
        return text_find(declaration, TEXT("char")) && !text_find(declaration, TEXT("unsigned"));
    }
    field->column.unit = text_find(declaration, TEXT("*")) ? UNIT_ADDRESS : UNIT_NUMBER;
    return field->size == 1 || field->size == 2 || field->size == 4 || field->size == 8;
}

static inline bool may_hold_addresses(const struct tracepoint_field *field) {
    return field->size == 8 && field->column.unit == UNIT_NUMBER && !field->is_signed;
}

static struct error *add_field(struct profile *profile, struct event *event, struct text line) {
    struct text declaration = text_split(&line, ';'), name = TEXT("");
    for (struct text rest = declaration; text_trim(rest).size;)
        name = text_word(&rest);
    name = text_split(&name, '[');
    while (text_starts(name, TEXT("*")))
        name = text_after(name, 1);
    struct tracepoint_field field = {.offset = (uint32_t)number_after(line, TEXT("offset:")),
                                     .size = (uint32_t)number_after(line, TEXT("size:")),
                                     .is_signed = number_after(line, TEXT("signed:"))};
    bool is_column = choose_unit(declaration, &field);
    if (event->steps.role)
        perf_note_step_field(&event->steps, name, field);
    if (!name.size || text_starts(name, TEXT("common_")) || !is_column)
        return NULL;
    if (field.column.unit == UNIT_NUMBER && !field.is_signed && field.size >= 4 &&
        names_address(name))
        field.column.unit = UNIT_ADDRESS;
    field.column.name =
        profile_chars(profile, profile_format(profile, "%s%.*s", is_reserved(name) ? "arg_" : "",
                                              TEXT_ARGS(name)));
    VEC_EACH (known, &event->fields)
        if (known->column.name == field.column.name)
            return NULL;
    event->may_show_addresses |= may_hold_addresses(&field);
    TRY_ALLOC(vec_push(&event->fields, field));
    return NULL;
}

/* An event's own name may be anything, so its role follows from the name in its format. */
static void take_name(struct profile *profile, struct event *event, struct text system,
                      struct text name) {
    struct text full = profile_text(
        profile, profile_format(profile, "%.*s:%.*s", TEXT_ARGS(system), TEXT_ARGS(name)));
    event->steps.role = perf_tracepoint_role(full, &event->steps.call);
    if (!event->name.size)
        event->name = full;
}

static struct error *describe(struct profile *profile, struct event *event, struct text system,
                              struct text format) {
    while (format.size && event->fields.count < MOST_FIELDS) {
        struct text line = text_trim(text_split(&format, '\n')), label = text_split(&line, ':');
        if (text_equal(label, TEXT("name")))
            take_name(profile, event, system, text_trim(line));
        else if (text_equal(label, TEXT("print fmt")) && event->steps.role == ROLE_SWITCH)
            perf_read_state_letters(&event->steps, line);
        else if (text_equal(label, TEXT("field")) && event->sample_type & SAMPLE_RAW)
            TRY(add_field(profile, event, line));
    }
    return NULL;
}

static struct error *read_system(struct recording *recording, struct text system,
                                 struct cursor *data) {
    for (uint32_t left = cursor_u32(data); left && cursor_left(data); left--) {
        struct text format = cursor_text(data, cursor_u64(data));
        uint64_t id = number_after(format, TEXT("\nID:"));
        TRY(context_poll(recording->reading->context));
        VEC_EACH (event, &recording->events)
            if (event->type == EVENT_TRACEPOINT && event->config == id)
                TRY(describe(recording->reading->profile, event, system, format));
    }
    return NULL;
}

struct error *perf_describe_tracepoints(struct recording *recording) {
    static const char magic[] = "\x17\x08\x44tracing";
    struct cursor data = recording->tracing_data;
    if (!cursor_left(&data) || !text_equal(cursor_text(&data, sizeof magic - 1), text_of(magic)))
        return NULL;
    cursor_string(&data);          /* version */
    cursor_take(&data, 1 + 1 + 4); /* byte order, word size and page size */
    for (int layout = 0; layout < 2; layout++) {
        cursor_string(&data); /* of the ring buffer's pages, and of its entries */
        cursor_take(&data, cursor_u64(&data));
    }
    TRY(read_system(recording, TEXT("ftrace"), &data));
    for (uint32_t left = cursor_u32(&data); left && cursor_left(&data); left--)
        TRY(read_system(recording, cursor_string(&data), &data));
    return NULL;
}

static bool has_top_bit(const struct kind *kind, size_t index) {
    VEC_EACH (batch, &kind->batches) {
        struct column column = batch_column(kind, batch, index);
        for (size_t row = 0; column.base < 0 && row < batch->count; row++)
            if (column_get(&column, row) < 0 && column_get(&column, row) != VALUE_NIL)
                return true;
    }
    return false;
}

static void mark_kernel_addresses(const struct event *event, struct kind *kind) {
    VEC_EACH (field, &event->fields) {
        int index = kind_find_column(kind, field->column.name);
        if (index >= 0 && may_hold_addresses(field) && has_top_bit(kind, (size_t)index))
            kind->columns.items[index].unit = UNIT_ADDRESS;
    }
}

void perf_find_kernel_addresses(const struct recording *recording) {
    VEC_EACH (event, &recording->events)
        VEC_EACH (kind, &recording->reading->profile->kinds)
            if (event->fields.count && text_equal(event->name, text_of((*kind)->name)))
                mark_kernel_addresses(event, *kind);
}

static inline int64_t integer_value(const struct tracepoint_field *field,
                                    const struct cursor *raw) {
    if (UNLIKELY((uint64_t)field->offset + field->size > cursor_left(raw)))
        return VALUE_NIL;
    const uint8_t *bytes = raw->at + field->offset;
    uint64_t number; /* a load of a constant size is much faster */
    if (field->size == 4)
        number = load_uint(bytes, 4, raw->big_endian);
    else if (field->size == 8)
        number = load_uint(bytes, 8, raw->big_endian);
    else
        number = load_uint(bytes, field->size, raw->big_endian);
    uint64_t sign = (uint64_t)field->is_signed << (8 * field->size - 1);
    return (int64_t)((number ^ sign) - sign);
}

bool perf_shows_kernel_address(const struct event *event, const struct cursor *raw) {
    VEC_EACH (field, &event->fields)
        if (may_hold_addresses(field) && integer_value(field, raw) < 0)
            return true;
    return false;
}

static inline struct text text_value(const struct tracepoint_field *field,
                                     const struct cursor *raw) {
    struct cursor value = cursor_over(raw->at, cursor_left(raw), raw->big_endian);
    cursor_take(&value, field->offset);
    uint64_t size = field->size ? field->size : cursor_left(&value);
    if (field->placement != FIELD_IN_PLACE) {
        uint32_t place = cursor_u32(&value);
        if (field->placement == FIELD_POINTS_ABSOLUTE)
            value.at = raw->at;
        cursor_take(&value, place & 0xffff);
        size = place >> 16;
    }
    return cursor_text(&value, size);
}

string_id perf_tracepoint_text(const struct tracepoint_field *field, const struct cursor *raw,
                               struct recent_strings *recent) {
    struct text text = text_value(field, raw);
    if (!text.size || text.size > 16)
        return profile_string(recent->profile, text_split(&text, '\0'));
    uint64_t first = load_le(text.data, 8), second = load_le(text.data + 8, 8);
    first &= UINT64_MAX >> 8 * (8 - MIN(text.size, 8));
    second = text.size > 8 ? second & UINT64_MAX >> 8 * (16 - text.size) : 0;
    struct recent_string *slot = &recent->slots[hash_pair(first, second) % RECENT_STRINGS];
    if (UNLIKELY(slot->first != first || slot->second != second))
        *slot = (struct recent_string){first, second,
                                       profile_string(recent->profile, text_split(&text, '\0'))};
    return slot->id;
}

void perf_tracepoint_values(const struct event *event, const struct cursor *raw,
                            struct recent_strings *recent, int64_t *values) {
    VEC_EACH (field, &event->fields)
        *values++ = field->column.unit == UNIT_TEXT ? perf_tracepoint_text(field, raw, recent)
                                                    : integer_value(field, raw);
}
