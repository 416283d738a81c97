/* Turns mappings, functions and locations into frames. Names are the file's own, demangled; only a
 * location without any is looked up in its mapping's file. */
#include "pprof.h"
#include "profsh/names.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum { MOST_FIELDS = 8, FRAMES_AT_ONCE = 64 };

struct named_mapping {
    uint64_t start, offset;
    struct image_spec spec;
    string_id module;
    bool is_named; /* the producer has looked up all it could */
};

struct named_function {
    struct function function;
    function_id id; /* in `function.module`, where it was met last; 0 before that */
};

struct line {
    uint64_t function;
    uint32_t number;
};

struct tables {
    struct pprof *pprof;
    struct profile *profile;
    struct symbolizer *symbolizer; /* made on demand */
    VEC(struct named_mapping) mappings;
    VEC(struct named_function) functions;
    struct by_id mapping_by_id, function_by_id; /* hold 1 + the index */
    VEC(struct line) lines;                     /* of the current location */
    struct buffer name;                         /* of the current function */
    /* The frames that come after `pprof->frames`, and have no ids yet. */
    struct frame waiting[FRAMES_AT_ONCE];
    size_t waiting_count;
};

static bool by_id_init(struct by_id *map, size_t count) {
    map->low_count = count + 1;
    return (map->low = mem_zeroed(map->low_count, sizeof *map->low));
}

/* Id 0 means "none", so it may occur more than once. */
static struct error *by_id_put(struct pprof *pprof, struct by_id *map, uint64_t id,
                               uint64_t value) {
    if (id && by_id_get(map, id))
        return pprof_error(pprof, "two mappings, functions or locations have one id");
    if (id < map->low_count)
        map->low[id] = value;
    else
        TRY_ALLOC(int_map_put(&map->high, id, value));
    return NULL;
}

void by_id_free(struct by_id *map) {
    free(map->low);
    int_map_free(&map->high);
}

static void tables_free(struct tables *tables) {
    symbolizer_free(&tables->symbolizer);
    vec_free(&tables->mappings);
    vec_free(&tables->functions);
    vec_free(&tables->lines);
    buffer_free(&tables->name);
    by_id_free(&tables->mapping_by_id);
    by_id_free(&tables->function_by_id);
}

#define MALFORMED "a mapping, function or location is malformed"

static struct error *read_fields(struct pprof *pprof, const struct pprof_message *message,
                                 uint64_t *fields) {
    pprof->offset = message->offset;
    return proto_integers(pprof_content(message), fields, MOST_FIELDS)
               ? NULL
               : pprof_error(pprof, MALFORMED);
}

static struct error *read_mapping(struct tables *tables, const struct pprof_message *message) {
    uint64_t fields[MOST_FIELDS];
    TRY(read_fields(tables->pprof, message, fields));
    struct named_mapping mapping = {.start = fields[MAPPING_START],
                                    .offset = fields[MAPPING_OFFSET],
                                    .spec.is_program = !tables->mappings.count,
                                    .is_named = fields[MAPPING_HAS_FUNCTIONS]};
    TRY(pprof_string(tables->pprof, fields[MAPPING_FILE], &mapping.spec.path));
    TRY(pprof_string(tables->pprof, fields[MAPPING_BUILD_ID], &mapping.spec.build_id));
    mapping.module = profile_string(tables->profile, text_base_name(mapping.spec.path));
    if (mapping.module)
        profile_module(
            tables->profile,
            (struct module){.path = profile_string(tables->profile, mapping.spec.path),
                            .build_id = profile_string(tables->profile, mapping.spec.build_id)});
    TRY_ALLOC(vec_push(&tables->mappings, mapping));
    return by_id_put(tables->pprof, &tables->mapping_by_id, fields[PPROF_ID],
                     fields[PPROF_ID] ? tables->mappings.count : 0);
}

static struct error *read_function(struct tables *tables, const struct pprof_message *message) {
    uint64_t fields[MOST_FIELDS];
    struct text name, system_name, file;
    TRY(read_fields(tables->pprof, message, fields));
    TRY(pprof_string(tables->pprof, fields[FUNCTION_NAME], &name));
    TRY(pprof_string(tables->pprof, fields[FUNCTION_SYSTEM_NAME], &system_name));
    TRY(pprof_string(tables->pprof, fields[FUNCTION_FILE], &file));
    tables->name.size = 0;
    demangle(&tables->name, name.size ? name : system_name);
    TRY_ALLOC(!tables->name.failed);
    struct function function = {.name = profile_string(tables->profile, buffer_text(&tables->name)),
                                .file = profile_string(tables->profile, file)};
    /* Our own exports keep a signature there, after the name. */
    if (name.size && text_starts(system_name, name))
        function.signature = profile_string(tables->profile, text_after(system_name, name.size));
    TRY_ALLOC(vec_push(&tables->functions, (struct named_function){function, 0}));
    return by_id_put(tables->pprof, &tables->function_by_id, fields[PPROF_ID],
                     tables->functions.count);
}

/* Our own exports spell code without a name as we show it. */
static bool spells_unknown(const struct profile *profile, struct function function) {
    struct text name = profile_text(profile, function.name);
    struct text module = function.module ? profile_text(profile, function.module) : TEXT("unknown");
    return !name.size || (text_starts(name, TEXT("[")) && text_ends(name, TEXT("]")) &&
                          (text_equal(name, module) ||
                           text_equal((struct text){name.data + 1, name.size - 2}, module)));
}

static function_id function_in(struct profile *profile, struct named_function *named,
                               string_id module) {
    if (!named->id || named->function.module != module) {
        named->function.module = module;
        named->id = spells_unknown(profile, named->function)
                        ? profile_unknown_part(profile, module, named->function.signature)
                        : profile_function(profile, named->function);
    }
    return named->id;
}

static struct error *add_waiting_frames(struct tables *tables) {
    id_list *frames = &tables->pprof->frames;
    TRY_ALLOC(vec_reserve(frames, frames->count + FRAMES_AT_ONCE));
    profile_frames(tables->profile, tables->waiting, tables->waiting_count,
                   frames->items + frames->count);
    frames->count += tables->waiting_count;
    tables->waiting_count = 0;
    return NULL;
}

static struct error *add_line(struct tables *tables, const struct line *line, uint64_t address,
                              string_id module) {
    uint64_t number = by_id_get(&tables->function_by_id, line->function);
    if (!number && line->function)
        return pprof_error(tables->pprof, "a line belongs to a function that the profile lacks");
    struct named_function nameless = {0};
    struct named_function *named = number ? &tables->functions.items[number - 1] : &nameless;
    function_id function = function_in(tables->profile, named, module);
    tables->waiting[tables->waiting_count++] =
        (struct frame){.function = function,
                       .address = address,
                       .file = named->function.file,
                       .line = line->number,
                       .inlined = line != &vec_last(&tables->lines)};
    return tables->waiting_count == FRAMES_AT_ONCE ? add_waiting_frames(tables) : NULL;
}

static struct error *add_bare_address(struct tables *tables, const struct named_mapping *mapping,
                                      uint64_t address) {
    struct profile *profile = tables->profile;
    frame_id frame;
    TRY(add_waiting_frames(tables));
    if (!mapping || !mapping->module || mapping->is_named) {
        function_id unknown = profile_unknown_function(profile, mapping ? mapping->module : 0);
        frame = profile_frame(profile, (struct frame){.function = unknown, .address = address});
    } else {
        struct image *image;
        if (!tables->symbolizer)
            TRY(reading_symbolizer(tables->pprof->reading, &tables->symbolizer));
        TRY(symbolizer_image(tables->symbolizer, mapping->spec, &image));
        frame = image_frame(image, profile,
                            image_address(image, address - mapping->start + mapping->offset));
    }
    TRY_ALLOC(vec_push(&tables->pprof->frames, frame));
    return NULL;
}

/* Stores the location's lines in `tables->lines`. */
static struct error *parse_location(struct tables *tables, struct cursor bytes, uint64_t *fields) {
    tables->lines.count = 0;
    for (struct proto_field field; proto_next(&bytes, &field);) {
        uint64_t line[LINE_NUMBER + 1];
        if (field.number < LOCATION_LINE && !field.has_bytes)
            fields[field.number] = field.value;
        if (field.number != LOCATION_LINE)
            continue;
        if (!proto_integers(field.bytes, line, COUNT_OF(line)))
            return pprof_error(tables->pprof, "a line is malformed");
        TRY_ALLOC(vec_push(&tables->lines, (struct line){line[LINE_FUNCTION],
                                                         frame_line((int64_t)line[LINE_NUMBER])}));
    }
    return bytes.overrun ? pprof_error(tables->pprof, MALFORMED) : NULL;
}

static struct error *read_location(struct tables *tables, const struct pprof_message *message) {
    struct pprof *pprof = tables->pprof;
    uint64_t fields[LOCATION_LINE] = {0};
    pprof->offset = message->offset;
    TRY(parse_location(tables, pprof_content(message), fields));
    uint64_t number = by_id_get(&tables->mapping_by_id, fields[LOCATION_MAPPING]);
    const struct named_mapping *mapping = number ? &tables->mappings.items[number - 1] : NULL;
    size_t first = pprof->frames.count + tables->waiting_count, count = MAX(tables->lines.count, 1);
    if (!tables->lines.count)
        TRY(add_bare_address(tables, mapping, fields[LOCATION_ADDRESS]));
    VEC_EACH (line, &tables->lines)
        TRY(add_line(tables, line, fields[LOCATION_ADDRESS], mapping ? mapping->module : 0));
    TRY_ALLOC(first + count <= ID_LIMIT);
    return by_id_put(pprof, &pprof->locations, fields[PPROF_ID], (uint64_t)first << 32 | count);
}

/* Sets `dropped` to `value` for each function whose whole name, less its parameters, matches. */
static struct error *mark_matches(struct pprof *pprof, enum profile_field field, bool value) {
    struct profile *profile = pprof->reading->profile;
    struct text pattern;
    TRY(pprof_string(pprof, pprof->numbers[field], &pattern));
    int problem;
    PCRE2_SIZE position;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)pattern.data, pattern.size,
                                     PCRE2_ANCHORED | PCRE2_ENDANCHORED, &problem, &position, NULL);
    if (!code) {
        profile_note(profile, "its rule for dropping frames cannot be read, so they are kept");
        memset(pprof->dropped, 0, profile->functions.count * sizeof *pprof->dropped);
        return NULL;
    }
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    struct error *error = match ? NULL : error_no_memory();
    for (size_t id = 1; !error && id < profile->functions.count; id++) {
        struct text name =
            name_without_parameters(profile_text(profile, profile->functions.items[id].name));
        if (pcre2_match(code, (PCRE2_SPTR)name.data, name.size, 0, 0, match, NULL) >= 0)
            pprof->dropped[id] = value;
        error = context_poll(pprof->reading->context);
    }
    pcre2_match_data_free(match);
    pcre2_code_free(code);
    return error;
}

struct error *pprof_make_frames(struct pprof *pprof) {
    struct profile *profile = pprof->reading->profile;
    AUTO(tables_free) struct tables tables = {.pprof = pprof, .profile = profile};
    TRY_ALLOC(by_id_init(&tables.mapping_by_id, pprof->messages[PPROF_MAPPING].count) &&
              by_id_init(&tables.function_by_id, pprof->messages[PPROF_FUNCTION].count) &&
              by_id_init(&pprof->locations, pprof->messages[PPROF_LOCATION].count));
    VEC_EACH (message, &pprof->messages[PPROF_MAPPING])
        TRY(read_mapping(&tables, message));
    VEC_EACH (message, &pprof->messages[PPROF_FUNCTION])
        TRY(read_function(&tables, message));
    VEC_EACH (message, &pprof->messages[PPROF_LOCATION])
        TRY(read_location(&tables, message));
    TRY(add_waiting_frames(&tables));
    if (tables.symbolizer)
        TRY(symbolizer_name_frames(tables.symbolizer, profile));
    if (!pprof->numbers[PPROF_DROP_FRAMES])
        return profile_check(profile);
    TRY_ALLOC(pprof->dropped = mem_zeroed(profile->functions.count, sizeof *pprof->dropped));
    TRY(mark_matches(pprof, PPROF_DROP_FRAMES, true));
    return pprof->numbers[PPROF_KEEP_FRAMES] ? mark_matches(pprof, PPROF_KEEP_FRAMES, false) : NULL;
}
