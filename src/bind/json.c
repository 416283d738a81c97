/* profsh.json, through jansson. A userdata owns the document during conversion, so that it is freed
 * if Lua raises an error. */
#include "binding.h"

#include <jansson.h>
#include <math.h>

#define DOCUMENT_TYPE "profsh.JsonDocument"
#define NESTING_LIMIT 200

static int document_release(lua_State *L) {
    json_t **document = luaL_checkudata(L, 1, DOCUMENT_TYPE);
    json_decref(*document);
    *document = NULL;
    return 0;
}

static json_t **new_document(lua_State *L) {
    json_t **document = bind_new(L, DOCUMENT_TYPE, sizeof(json_t *));
    lua_toclose(L, -1);
    return document;
}

static json_t *string_of(struct text text) {
    json_t *string = json_stringn(text.data, text.size);
    if (string)
        return string;
    struct buffer repaired = {0};
    utf8_repair(&repaired, text);
    string = repaired.failed ? NULL : json_stringn(buffer_text(&repaired).data, repaired.size);
    buffer_free(&repaired);
    return string;
}

/* Whether the keys of the table on top are exactly 1 to n. */
static bool is_list(lua_State *L) {
    lua_Unsigned length = lua_rawlen(L, -1), count = 0;
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1), count++)
        if (!lua_isinteger(L, -2) || (lua_Unsigned)lua_tointeger(L, -2) - 1 >= length) {
            lua_pop(L, 2);
            return false;
        }
    return count == length;
}

/* Converts the value on top of the stack. For a table, returns only an empty array or object. */
static json_t *shell_of(lua_State *L) {
    switch (lua_type(L, -1)) {
    case LUA_TBOOLEAN:
        return json_boolean(lua_toboolean(L, -1));
    case LUA_TNUMBER:
        if (lua_isinteger(L, -1))
            return json_integer(lua_tointeger(L, -1));
        return isfinite(lua_tonumber(L, -1)) ? json_real(lua_tonumber(L, -1)) : json_null();
    case LUA_TTABLE:
        return is_list(L) ? json_array() : json_object();
    case LUA_TNIL:
    case LUA_TLIGHTUSERDATA:
        return json_null();
    default:
        if (lua_type(L, -1) != LUA_TSTRING && !luaL_testudata(L, -1, FRAME_TYPE))
            luaL_error(L, "JSON cannot hold a %s", luaL_typename(L, -1));
        luaL_tolstring(L, -1, NULL);
        lua_replace(L, -2);
        return string_of(bind_check_text(L, -1));
    }
}

static void fill_container(lua_State *L, json_t *container, int depth);

/* If the value on top is a table of results, replaces it by the list of its rows. */
static void unpack_rows(lua_State *L) {
    if (!lua_istable(L, -1) || luaL_getmetafield(L, -1, "__len") == LUA_TNIL)
        return;
    lua_pop(L, 1);
    lua_newtable(L);
    for (lua_Integer i = 1, count = luaL_len(L, -2); i <= count; i++) {
        lua_geti(L, -2, i);
        lua_rawseti(L, -2, i);
    }
    lua_replace(L, -2);
}

/* Converts and pops the value on top. The parent owns it before anything else can raise. */
static void attach(lua_State *L, json_t *parent, const char *key, int depth) {
    unpack_rows(L);
    json_t *value = shell_of(L);
    if (key ? json_object_set_new(parent, key, value) : json_array_append_new(parent, value))
        luaL_error(L, value && key ? "a JSON key must be UTF-8" : "out of memory");
    if (lua_istable(L, -1))
        fill_container(L, value, depth + 1);
    lua_pop(L, 1);
}

static void fill_container(lua_State *L, json_t *container, int depth) {
    if (depth > NESTING_LIMIT)
        luaL_error(L, "the value holds itself, or is nested past the limit of %d", NESTING_LIMIT);
    luaL_checkstack(L, 8, NULL);
    int table = lua_gettop(L);
    if (json_is_array(container)) {
        for (lua_Integer i = 1; lua_rawgeti(L, table, i) != LUA_TNIL; i++)
            attach(L, container, NULL, depth);
    } else {
        for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1)) {
            const char *key = luaL_tolstring(L, -2, NULL);
            lua_insert(L, -2);
            attach(L, container, key, depth);
        }
    }
    lua_settop(L, table);
}

static int append_output(const char *bytes, size_t size, void *buffer) {
    buffer_add(buffer, (struct text){bytes, size});
    return 0;
}

static int encode(lua_State *L) {
    lua_settop(L, 1);
    struct buffer *out = bind_new_buffer(L);
    json_t *holder = *new_document(L) = json_array();
    lua_pushvalue(L, 1);
    attach(L, holder, NULL, 0);
    size_t flags = JSON_COMPACT | JSON_SORT_KEYS | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15);
    if (json_dump_callback(json_array_get(holder, 0), append_output, out, flags) || out->failed)
        bind_check(L, error_no_memory());
    bind_push_text(L, buffer_text(out));
    buffer_free(out);
    return 1;
}

/* Recursion is safe here, because jansson has limited the nesting. */
static void push_json(lua_State *L, json_t *value) {
    luaL_checkstack(L, 3, NULL);
    if (json_is_object(value)) {
        lua_createtable(L, 0, (int)json_object_size(value));
        for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at)) {
            push_json(L, json_object_iter_value(at));
            lua_setfield(L, -2, json_object_iter_key(at));
        }
    } else if (json_is_array(value)) {
        lua_createtable(L, (int)json_array_size(value), 0);
        for (size_t i = 0; i < json_array_size(value); i++) {
            push_json(L, json_array_get(value, i));
            lua_rawseti(L, -2, (lua_Integer)i + 1);
        }
    } else if (json_is_string(value)) {
        lua_pushlstring(L, json_string_value(value), json_string_length(value));
    } else if (json_is_integer(value)) {
        lua_pushinteger(L, json_integer_value(value));
    } else if (json_is_real(value)) {
        lua_pushnumber(L, json_real_value(value));
    } else if (json_is_boolean(value)) {
        lua_pushboolean(L, json_is_true(value));
    } else {
        lua_pushlightuserdata(L, NULL);
    }
}

static int decode(lua_State *L) {
    struct text text = bind_check_text(L, 1);
    json_error_t problem;
    json_t **document = new_document(L);
    *document = json_loadb(text.data, text.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, &problem);
    if (!*document)
        bind_check(L, error_new("bad JSON at line %d, column %d: %s", problem.line, problem.column,
                                problem.text));
    push_json(L, *document);
    return 1;
}

void bind_json(lua_State *L) {
    bind_define_type(L, DOCUMENT_TYPE,
                     (luaL_Reg[]){{"__gc", document_release}, {"__close", document_release}, {0}});
    static const luaL_Reg functions[] = {{"encode", encode}, {"decode", decode}, {0}};
    luaL_newlib(L, functions);
    lua_pushlightuserdata(L, NULL);
    lua_setfield(L, -2, "null");
    lua_setfield(L, -2, "json");
}
