/* Parses the lines of a file, and adds its costs up in records. */
#include "callgrind.h"

#include "profsh/vocabulary.h"

#include <inttypes.h>

#define POSITION_LIMIT 3

enum name_table { OBJECTS, FILES, FUNCTIONS, NAME_TABLES };
/* What the next line of positions is. */
enum expected { EXPECT_SELF, EXPECT_CALL, EXPECT_JUMP };

struct parser {
    struct cost_file *file;
    struct int_map names[NAME_TABLES]; /* 1 + the string, by the file's id */
    struct int_map sections;           /* 1 + the section, by the number of the part */
    struct int_map units;              /* 1 + the unit that an `event:` line states, by name */
    struct id_index record_index;
    uint64_t line_number;
    struct tally damaged;

    struct part header; /* it becomes a part at its first cost */
    bool is_header_new, has_body, is_closed;
    size_t position_count;
    int line_position, address_position; /* or -1 */
    uint64_t positions[POSITION_LIMIT];
    int64_t claimed_total, total; /* of the first event */

    struct record_key key;
    bool has_callee_object, has_callee_file;
    enum expected expected;
    int64_t calls;
};

static void parser_free(struct parser *parser) {
    for (size_t i = 0; i < NAME_TABLES; i++)
        int_map_free(&parser->names[i]);
    int_map_free(&parser->sections);
    int_map_free(&parser->units);
    id_index_free(&parser->record_index);
}

/* ---- Numbers ---- */

static void skip_spaces(struct text *rest) {
    while (rest->size && (*rest->data == ' ' || *rest->data == '\t'))
        *rest = text_after(*rest, 1);
}

/* Takes a decimal or 0x number, and the spaces after it. */
static ALWAYS_INLINE bool take_number(struct text *rest, uint64_t *value) {
    const size_t surely_fitting = 18;
    size_t size = 0;
    for (*value = 0; size < rest->size && is_digit(rest->data[size]); size++)
        *value = *value * 10 + (uint64_t)(rest->data[size] - '0');
    bool is_plain =
        size && size <= surely_fitting && (size == rest->size || rest->data[size] == ' ');
    if (LIKELY(is_plain)) {
        *rest = text_after(*rest, size);
    } else {
        struct text word = text_word(rest);
        if (!text_to_u64(word, text_starts(word, TEXT("0x")) ? 16 : 10, value))
            return false;
    }
    skip_spaces(rest);
    return true;
}

static bool take_position(struct text *rest, uint64_t *position) {
    char first = rest->size ? *rest->data : ' ';
    if (is_digit(first))
        return take_number(rest, position);
    *rest = text_after(*rest, rest->size > 0);
    if (first == '*') {
        skip_spaces(rest);
        return true;
    }
    uint64_t distance;
    if ((first != '+' && first != '-') || !take_number(rest, &distance))
        return false;
    *position += first == '+' ? distance : -distance;
    return true;
}

/* Cachegrind writes "." for 0, and a cost of memory may be negative. */
static ALWAYS_INLINE bool take_cost(struct text *rest, int64_t *cost) {
    char first = *rest->data;
    uint64_t value = 0;
    if (first == '.' || first == '-')
        *rest = text_after(*rest, 1);
    if (first == '.')
        skip_spaces(rest);
    else if (!take_number(rest, &value) || value > INT64_MAX)
        return false;
    *cost = first == '-' ? -(int64_t)value : (int64_t)value;
    return true;
}

/* ---- Costs ---- */

static struct error *find_record(struct parser *parser, struct record **found) {
    struct cost_file *file = parser->file;
    uint64_t hash = hash_bytes(&parser->key, sizeof parser->key);
    struct probe probe = id_index_probe(&parser->record_index, hash);
    for (uint32_t id; (id = probe_next(&probe));) {
        *found = &file->records.items[id - 1];
        if (!memcmp(&(*found)->key, &parser->key, sizeof parser->key))
            return NULL;
    }
    TRY_ALLOC(file->records.count < ID_LIMIT);
    TRY_ALLOC(vec_push(&file->records, (struct record){parser->key, file->costs.count, 0}));
    TRY_ALLOC(id_index_add(&parser->record_index, hash, (uint32_t)file->records.count));
    for (size_t i = 0; i < parser->header.event_count; i++)
        TRY_ALLOC(vec_push(&file->costs, 0));
    *found = &vec_last(&file->records);
    return NULL;
}

static void set_place(struct parser *parser, bool is_call) {
    struct record_key *key = &parser->key;
    uint64_t line = parser->line_position < 0 ? 0 : parser->positions[parser->line_position];
    key->line = line <= INT32_MAX ? (uint32_t)line : 0;
    key->address = parser->address_position < 0 ? 0 : parser->positions[parser->address_position];
    key->part = (uint32_t)parser->file->parts.count - 1;
    key->is_call = is_call;
    if (is_call && !parser->has_callee_object)
        key->callee.object = key->function.object;
    if (is_call && !parser->has_callee_file)
        key->callee.file = key->line_file;
}

static struct error *add_costs(struct parser *parser, const int64_t *costs, size_t count,
                               bool is_call) {
    if (parser->is_header_new)
        TRY_ALLOC(vec_push(&parser->file->parts, parser->header));
    parser->is_header_new = false;
    set_place(parser, is_call);
    struct function_key callee = parser->key.callee;
    if (!is_call)
        parser->key.callee = (struct function_key){0};
    struct record *record;
    TRY(find_record(parser, &record));
    parser->key.callee = callee;
    int64_t *sums = parser->file->costs.items + record->first_cost;
    bool overflows =
        is_call && __builtin_add_overflow(record->calls, parser->calls, &record->calls);
    for (size_t i = 0; i < count; i++)
        overflows |= __builtin_add_overflow(sums[i], costs[i], &sums[i]);
    if (!is_call && count)
        overflows |= __builtin_add_overflow(parser->total, costs[0], &parser->total);
    return overflows ? error_new("line %" PRIu64 ": a sum overflows 64 bits", parser->line_number)
                     : NULL;
}

static struct error *read_costs(struct parser *parser, struct text line) {
    enum expected expected = parser->expected;
    parser->expected = EXPECT_SELF;
    int64_t costs[COST_LIMIT];
    size_t count = 0;
    bool is_sound = parser->has_body && parser->header.event_count;
    for (size_t i = 0; is_sound && i < parser->position_count; i++)
        is_sound = take_position(&line, &parser->positions[i]);
    while (is_sound && line.size && count < parser->header.event_count)
        is_sound = take_cost(&line, &costs[count++]);
    if (!is_sound || line.size)
        tally_add(&parser->damaged, parser->line_number);
    else if (expected != EXPECT_JUMP)
        TRY(add_costs(parser, costs, count, expected == EXPECT_CALL));
    if (expected == EXPECT_CALL) /* these hold for one call */
        parser->has_callee_object = parser->has_callee_file = false;
    parser->is_closed = false;
    return NULL;
}

/* ---- Names ---- */

/* "(12) name" defines an id, "(12)" uses it, and anything else is a name. */
static ALWAYS_INLINE string_id read_name(struct parser *parser, enum name_table table,
                                         struct text value) {
    struct profile *profile = parser->file->profile;
    uint64_t id = 0;
    size_t end = 1;
    for (; end < value.size && is_digit(value.data[end]); end++)
        id = id * 10 + (uint64_t)(value.data[end] - '0');
    bool has_id = end > 1 && end < value.size && value.data[0] == '(' && value.data[end] == ')';
    struct text name = has_id ? text_after(value, end + 1) : value;
    if (name.size)
        name = text_trim(name);
    if (has_id && !name.size)
        return (string_id)MAX(int_map_get(&parser->names[table], id), 1) - 1;
    string_id string = text_equal(name, TEXT("???")) ? 0 : profile_string(profile, name);
    if (has_id && !int_map_put(&parser->names[table], id, (uint64_t)string + 1))
        profile_fail(profile, error_no_memory());
    return string;
}

#define KEY_IS(literal) text_equal(name, TEXT(literal))

/* Returns false for a key that the format does not have. */
static bool read_setting(struct parser *parser, struct text name, struct text value) {
    struct record_key *key = &parser->key;
    if (KEY_IS("fl")) {
        key->function.file = key->line_file = read_name(parser, FILES, value);
    } else if (KEY_IS("fn")) {
        key->function.name = read_name(parser, FUNCTIONS, value);
    } else if (KEY_IS("cfn")) {
        key->callee.name = read_name(parser, FUNCTIONS, value);
    } else if (KEY_IS("cfl") || KEY_IS("cfi")) {
        key->callee.file = read_name(parser, FILES, value);
        parser->has_callee_file = true;
    } else if (KEY_IS("calls")) {
        uint64_t count;
        if (!take_number(&value, &count) || count > INT64_MAX)
            count = 0;
        parser->calls = (int64_t)count;
        parser->expected = EXPECT_CALL;
    } else if (KEY_IS("fi") || KEY_IS("fe")) {
        key->line_file = read_name(parser, FILES, value);
    } else if (KEY_IS("ob")) {
        key->function.object = read_name(parser, OBJECTS, value);
    } else if (KEY_IS("cob")) {
        key->callee.object = read_name(parser, OBJECTS, value);
        parser->has_callee_object = true;
    } else if (KEY_IS("jump") || KEY_IS("jcnd")) {
        parser->expected = EXPECT_JUMP;
    } else if (KEY_IS("jfi") || KEY_IS("jfn")) {
        read_name(parser, KEY_IS("jfi") ? FILES : FUNCTIONS, value);
    } else {
        return false;
    }
    parser->has_body = true;
    return true;
}

/* ---- Headers ---- */

static struct cost_column add_event(struct parser *parser, struct text name) {
    struct profile *profile = parser->file->profile;
    string_id string = profile_string(profile, name);
    struct column_spec spec = METRIC(profile_chars(profile, string), UNIT_COUNT);
    uint64_t stated_unit = int_map_get(&parser->units, string);
    int64_t scale = 1;
    if (KEY_IS("Time_(10ns)") || (KEY_IS("Time") && parser->file->creator == BY_XDEBUG)) {
        spec = (struct column_spec)COLUMN_WALL;
        scale = KEY_IS("Time") ? 1000 : 10;
    } else if (KEY_IS("Memory_(bytes)") ||
               (KEY_IS("Memory") && parser->file->creator == BY_XDEBUG)) {
        spec = (struct column_spec)METRIC("memory", UNIT_BYTES);
    } else if (KEY_IS("calls") && parser->file->creator != BY_PROFSH) {
        /* The metric `calls` holds the counts of the `calls=` lines. */
        spec = (struct column_spec)METRIC("event_calls", UNIT_COUNT);
    } else if (stated_unit) {
        spec.unit = (enum unit)(stated_unit - 1);
    }
    return (struct cost_column){profile_column(profile, parser->file->kind, spec), scale};
}

static bool repeats_an_event(const struct parser *parser) {
    const struct cost_file *file = parser->file;
    for (size_t i = parser->header.first_event; i < file->events.count; i++)
        for (size_t j = parser->header.first_event; j < i; j++)
            if (file->events.items[i].column == file->events.items[j].column)
                return true;
    return false;
}

static struct error *read_events(struct parser *parser, struct text names) {
    struct cost_file *file = parser->file;
    parser->header.first_event = file->events.count;
    for (struct text name; (name = text_word(&names)).size;)
        TRY_ALLOC(vec_push(&file->events, add_event(parser, name)));
    parser->header.event_count = file->events.count - parser->header.first_event;
    if (parser->header.event_count > COST_LIMIT)
        return error_new("line %" PRIu64 ": past the limit of %d events", parser->line_number,
                         COST_LIMIT);
    TRY(profile_check(file->profile));
    if (repeats_an_event(parser))
        return error_new("line %" PRIu64 ": an event is listed twice", parser->line_number);
    return NULL;
}

/* profsh's own exports give the unit as the long name: "event: cpu : cpu (ns)". */
static struct error *read_event_description(struct parser *parser, struct text value) {
    string_id name = profile_string(parser->file->profile, text_word(&value));
    if (text_ends(value, TEXT(" (ns)")))
        TRY_ALLOC(int_map_put(&parser->units, name, UNIT_NS + 1));
    if (text_ends(value, TEXT(" (bytes)")))
        TRY_ALLOC(int_map_put(&parser->units, name, UNIT_BYTES + 1));
    return NULL;
}

static void read_positions(struct parser *parser, struct text names) {
    parser->position_count = 0;
    parser->line_position = parser->address_position = -1;
    for (struct text name;
         parser->position_count < POSITION_LIMIT && (name = text_word(&names)).size;
         parser->position_count++) {
        if (KEY_IS("line"))
            parser->line_position = (int)parser->position_count;
        else if (KEY_IS("instr"))
            parser->address_position = (int)parser->position_count;
    }
}

static void read_creator(struct cost_file *file, struct text creator) {
    profile_fact(file->profile, "producer", "%.*s", TEXT_ARGS(creator));
    if (text_starts(creator, TEXT("callgrind")))
        file->creator = BY_CALLGRIND;
    else if (text_starts(creator, TEXT("xdebug")))
        file->creator = BY_XDEBUG;
    else if (text_starts(creator, TEXT("profsh")))
        file->creator = BY_PROFSH;
}

static struct error *read_part_number(struct parser *parser, uint64_t number) {
    if (!int_map_get(&parser->sections, number))
        TRY_ALLOC(int_map_put(&parser->sections, number, parser->sections.count + 1));
    parser->header.section = (int64_t)int_map_get(&parser->sections, number) - 1;
    return NULL;
}

static struct error *read_header_line(struct parser *parser, struct text name, struct text value) {
    struct cost_file *file = parser->file;
    struct text words = value;
    uint64_t number;
    bool is_number = text_to_u64(text_word(&words), 10, &number) && number <= INT64_MAX;
    if (KEY_IS("summary") || KEY_IS("totals")) {
        parser->is_closed = true;
        parser->claimed_total = is_number ? (int64_t)number : 0;
        return NULL;
    }
    parser->is_header_new = true;
    if (KEY_IS("events"))
        return read_events(parser, value);
    if (KEY_IS("event"))
        return read_event_description(parser, value);
    if (KEY_IS("part") && is_number)
        return read_part_number(parser, number);
    if (KEY_IS("positions"))
        read_positions(parser, value);
    else if (KEY_IS("creator") && !file->parts.count)
        read_creator(file, value);
    else if (KEY_IS("desc") && !file->creator && text_starts(value, TEXT("I1 cache")))
        file->creator = BY_CACHEGRIND;
    else if (KEY_IS("thread") && is_number)
        parser->header.tid = (int64_t)number;
    else if (KEY_IS("pid") && is_number)
        parser->header.pid = (int64_t)number;
    else if (KEY_IS("cmd"))
        parser->header.process = profile_string(file->profile, text_base_name(text_word(&value)));
    return NULL;
}

/* ---- Lines ---- */

static struct error *read_line(struct parser *parser, struct text line) {
    char first = line.data[0];
    if (is_digit(first) || first == '+' || first == '-' || first == '*')
        return read_costs(parser, line);
    size_t size = 0;
    while (size < line.size && line.data[size] >= 'a' && line.data[size] <= 'z')
        size++;
    char separator = size && size < line.size ? line.data[size] : '\0';
    struct text name = {line.data, size};
    if (separator == '=' && read_setting(parser, name, text_after(line, size + 1)))
        return NULL;
    if (separator == ':')
        return read_header_line(parser, name, text_trim(text_after(line, size + 1)));
    /* Xdebug puts a line of "====" between the runs that it appends to one file. */
    if (first != '#' && first != '=' && parser->has_body && text_trim(line).size)
        tally_add(&parser->damaged, parser->line_number);
    return NULL;
}

/* Each producer has its own sign of a whole file. */
static bool lacks_its_end(const struct parser *parser) {
    enum creator creator = parser->file->creator;
    if (creator == BY_PROFSH)
        return parser->total != parser->claimed_total;
    return parser->expected == EXPECT_CALL || (creator != BY_OTHER && !parser->is_closed);
}

struct error *parse_cost_file(struct cost_file *file, const struct input *input) {
    AUTO(parser_free)
    struct parser parser = {.file = file,
                            .header = {.tid = VALUE_NIL, .pid = VALUE_NIL},
                            .position_count = 1,
                            .address_position = -1};
    AUTO(window_free) struct window window = window_over(input, 0, UINT64_MAX);
    bool is_cut = false;
    for (struct text line; window_line(&window, &line);) {
        parser.line_number++;
        is_cut = window.at[-1] != '\n' && !text_starts(line, TEXT("totals: ")) &&
                 !text_starts(line, TEXT("summary: "));
        if (line.size && !is_cut)
            TRY(read_line(&parser, line));
    }
    TRY(window_end(&window));
    if (!file->events.count)
        return error_new("line 1: no `events:` line says what the costs are");
    tally_warn_skipped(file->profile, parser.damaged, "line", "not a line of this format");
    if (is_cut || lacks_its_end(&parser))
        profile_warn(file->profile, "line %" PRIu64 ": the file is cut short, so costs are missing",
                     parser.line_number);
    file->profile->sources.items[0].section_count = (uint32_t)MAX(parser.sections.count, 1);
    return NULL;
}
