/* Reads the tables of numbers, whether they are stored by row or by column, and the strings. */
#include "firefox.h"

#define IN(table) (1U << TABLE_##table)
#define WITH_STACKS (IN(SAMPLES) | IN(JS_ALLOCATIONS) | IN(NATIVE_ALLOCATIONS))
#define NOT_READ TABLE_COLUMNS
/* No raw table has nearly this many columns. */
#define SCHEMA_LIMIT 64

static const struct {
    const char *key;
    unsigned tables;
    int scale;
} columns[TABLE_COLUMNS] = {
    [CELL_STACK] = {"stack", WITH_STACKS, 0},
    [CELL_TIME] = {"time", WITH_STACKS | IN(MARKERS), 6},
    [CELL_TIME_DELTA] = {"timeDeltas", IN(SAMPLES), 6},
    [CELL_WEIGHT] = {"weight", WITH_STACKS, 6},
    [CELL_CPU_DELTA] = {"threadCPUDelta", IN(SAMPLES), 3},
    [CELL_PREFIX] = {"prefix", IN(STACKS), 0},
    [CELL_PREFIX_OFFSET] = {"prefixOffset", IN(STACKS), 0},
    [CELL_FRAME] = {"frame", IN(STACKS), 0},
    [CELL_LOCATION] = {"location", IN(FRAMES), 0},
    [CELL_FUNC] = {"func", IN(FRAMES), 0},
    [CELL_ADDRESS] = {"address", IN(FRAMES), 0},
    [CELL_LINE] = {"line", IN(FRAMES), 0},
    [CELL_CATEGORY] = {"category", IN(FRAMES) | IN(MARKERS), 0},
    [CELL_INLINE_DEPTH] = {"inlineDepth", IN(FRAMES), 0},
    [CELL_LIB] = {"lib", IN(FRAMES) | IN(RESOURCES), 0},
    [CELL_FLAGS] = {"flags", IN(FRAMES) | IN(FUNCS), 0},
    [CELL_NAME] = {"name", IN(FUNCS) | IN(MARKERS), 0},
    [CELL_RESOURCE] = {"resource", IN(FUNCS), 0},
    [CELL_FILE_NAME] = {"fileName", IN(FUNCS), 0},
    [CELL_SOURCE] = {"source", IN(FUNCS), 0},
    [CELL_SOURCE_NAME] = {"filename", IN(SOURCES), 0},
    [CELL_START_TIME] = {"startTime", IN(MARKERS), 6},
    [CELL_END_TIME] = {"endTime", IN(MARKERS), 6},
    [CELL_PHASE] = {"phase", IN(MARKERS), 0},
};

static const char *const table_keys[TABLE_NAMES] = {[TABLE_SAMPLES] = "samples",
                                                    [TABLE_MARKERS] = "markers",
                                                    [TABLE_STACKS] = "stackTable",
                                                    [TABLE_FRAMES] = "frameTable",
                                                    [TABLE_FUNCS] = "funcTable",
                                                    [TABLE_RESOURCES] = "resourceTable",
                                                    [TABLE_SOURCES] = "sources",
                                                    [TABLE_JS_ALLOCATIONS] = "jsAllocations",
                                                    [TABLE_NATIVE_ALLOCATIONS] =
                                                        "nativeAllocations"};

static enum table_column find_column(enum table_name table, struct text key) {
    for (enum table_column column = 0; column < TABLE_COLUMNS; column++)
        if ((columns[column].tables >> table & 1) && text_equal(key, text_of(columns[column].key)))
            return column;
    return NOT_READ;
}

/* A marker's unused time and an address outside any library may be rubbish of any size. */
static bool may_be_rubbish(enum table_column column) {
    return column == CELL_START_TIME || column == CELL_END_TIME || column == CELL_ADDRESS;
}

static inline void read_cell(struct json *json, enum table_column column, int_list *cells) {
    int64_t value = may_be_rubbish(column) ? json_scaled_or(json, columns[column].scale, VALUE_NIL)
                                           : json_scaled(json, columns[column].scale, VALUE_NIL);
    if (UNLIKELY(!vec_push(cells, value)))
        json_abort(json, error_no_memory());
}

/* ---- By row ---- */

struct schema {
    enum table_column columns[SCHEMA_LIMIT]; /* by position */
    size_t width;
};

static void read_schema(struct json *json, enum table_name table, struct schema *schema) {
    JSON_MEMBERS (json, key) {
        enum table_column column = find_column(table, key);
        int64_t position = json_whole(json, -1);
        if (position < 0 || position >= SCHEMA_LIMIT) {
            json_fail(json, "a schema's position is not within the limit of 64 columns");
            return;
        }
        while (schema->width <= (size_t)position)
            schema->columns[schema->width++] = NOT_READ;
        schema->columns[position] = column;
    }
}

/* A row leaves out its last cells if they are null. */
static void read_rows(struct json *json, const struct schema *schema, struct gecko_table *table) {
    JSON_ITEMS (json) {
        size_t position = 0;
        JSON_ITEMS (json) {
            enum table_column column =
                position < schema->width ? schema->columns[position++] : NOT_READ;
            if (column == NOT_READ)
                json_skip(json);
            else
                read_cell(json, column, &table->columns[column]);
        }
        for (; position < schema->width; position++) {
            enum table_column column = schema->columns[position];
            if (column != NOT_READ && !vec_push(&table->columns[column], VALUE_NIL))
                json_abort(json, error_no_memory());
        }
    }
}

/* ---- Tables ---- */

static enum weight_type read_weight_type(struct json *json) {
    struct text type = json_text(json);
    if (JSON_KEY(type, "tracing-ms"))
        return WEIGHT_MILLISECONDS;
    if (JSON_KEY(type, "bytes"))
        return WEIGHT_BYTES;
    if (type.size && !JSON_KEY(type, "samples"))
        json_fail(json, "the samples have a weightType that profsh does not know");
    return WEIGHT_SAMPLES;
}

static void read_table(struct json *json, enum table_name name, struct gecko_table *table) {
    struct schema schema = {0};
    struct json_range early_rows = {0};
    JSON_MEMBERS (json, key) {
        enum table_column column = find_column(name, key);
        if (column != NOT_READ) {
            json_numbers(json, columns[column].scale, !may_be_rubbish(column),
                         &table->columns[column]);
        } else if (JSON_KEY(key, "schema")) {
            read_schema(json, name, &schema);
        } else if (JSON_KEY(key, "data") && schema.width) {
            read_rows(json, &schema, table);
        } else if (JSON_KEY(key, "data")) {
            early_rows = json_skip(json);
        } else if (JSON_KEY(key, "weightType")) {
            table->weight_type = read_weight_type(json);
        } else {
            json_skip(json);
        }
    }
    if (schema.width && early_rows.end) {
        AUTO(json_free) struct json rows = json_over(json->window.input, early_rows);
        read_rows(&rows, &schema, table);
        json_abort(json, json_check(&rows));
    }
    for (size_t column = 0; column < TABLE_COLUMNS; column++)
        table->length = MAX(table->length, table->columns[column].count);
}

struct text keep_text(struct json *json, struct arena *arena) {
    struct text text = json_text(json);
    text.data = arena_copy(arena, text);
    if (text.data)
        return text;
    json_abort(json, error_no_memory());
    return TEXT("");
}

void gecko_tables_read(struct gecko_tables *tables, struct json *json, struct text key) {
    for (enum table_name name = 0; name < TABLE_NAMES; name++)
        if (text_equal(key, text_of(table_keys[name]))) {
            read_table(json, name, &tables->of[name]);
            return;
        }
    if (!JSON_KEY(key, "stringArray") && !JSON_KEY(key, "stringTable")) {
        json_skip(json);
        return;
    }
    JSON_ITEMS (json)
        if (!vec_push(&tables->strings.texts, keep_text(json, &tables->strings.arena)))
            json_abort(json, error_no_memory());
}

void gecko_tables_free(struct gecko_tables *tables) {
    for (size_t name = 0; name < TABLE_NAMES; name++)
        for (size_t column = 0; column < TABLE_COLUMNS; column++)
            vec_free(&tables->of[name].columns[column]);
    vec_free(&tables->strings.texts);
    arena_free(&tables->strings.arena);
}
