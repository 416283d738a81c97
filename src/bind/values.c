/* Moves errors, memory and plain values between the core and Lua. */
#include "binding.h"
#include "profsh/spelling.h"

#include <limits.h>
#include <math.h>

#define LAST_ERROR_KEY "profsh.last_error"

void bind_push_last_error(lua_State *L) {
    luaL_getsubtable(L, LUA_REGISTRYINDEX, LAST_ERROR_KEY);
}

/* Returns the message. Scripts expect a string, so the kind is recorded beside it. */
static int record_error(lua_State *L) {
    const struct error *error = lua_touserdata(L, 1);
    lua_pushstring(L, error->message);
    bind_push_last_error(L);
    bind_set_string(L, "kind", error_kind_name(error->kind));
    lua_pushstring(L, error->subject);
    lua_setfield(L, -2, "subject");
    lua_pushvalue(L, 2);
    lua_setfield(L, -2, "message");
    lua_pop(L, 1);
    return 1;
}

void bind_check(lua_State *L, struct error *error) {
    if (!error)
        return;
    /* If the message does not fit in memory, that error takes its place. */
    lua_pushcfunction(L, record_error);
    lua_pushlightuserdata(L, error);
    lua_pcall(L, 1, 1, 0);
    error_free(error);
    lua_error(L);
}

void bind_define_type(lua_State *L, const char *name, const luaL_Reg *metamethods) {
    luaL_newmetatable(L, name);
    luaL_setfuncs(L, metamethods, 0);
    bind_set_string(L, "__metatable", name);
    lua_pop(L, 1);
}

void *bind_new(lua_State *L, const char *type, size_t size) {
    void *object = memset(lua_newuserdatauv(L, size, 1), 0, size);
    luaL_setmetatable(L, type);
    return object;
}

void *bind_scratch(lua_State *L, size_t count, size_t size) {
    if (__builtin_mul_overflow(count, size, &size))
        bind_check(L, error_no_memory());
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    return memset(lua_newuserdatauv(L, size, 0), 0, size);
}

void bind_account(lua_State *L, size_t bytes) {
    if (bytes >> 10)
        lua_gc(L, LUA_GCSTEP, (int)MIN(bytes >> 10, (size_t)INT_MAX));
}

struct text bind_check_text(lua_State *L, int index) {
    struct text text;
    text.data = luaL_checklstring(L, index, &text.size);
    return text;
}

static const char *top_string(lua_State *L, const char *what) {
    size_t size;
    if (lua_type(L, -1) != LUA_TSTRING)
        bind_check(L, error_new("%s must be a string, not a %s", what, luaL_typename(L, -1)));
    const char *string = lua_tolstring(L, -1, &size);
    if (strlen(string) != size)
        bind_check(L, error_new("%s cannot hold a zero byte", what));
    lua_pop(L, 1);
    return string;
}

const char **bind_check_strings(lua_State *L, int index, size_t *count) {
    index = lua_absindex(L, index);
    luaL_checktype(L, index, LUA_TTABLE);
    *count = lua_rawlen(L, index);
    const char **strings = bind_scratch(L, *count, sizeof *strings);
    for (size_t i = 0; i < *count; i++) {
        lua_rawgeti(L, index, (lua_Integer)i + 1);
        strings[i] = top_string(L, "a name, path or expression");
    }
    return strings;
}

const char *bind_string_field(lua_State *L, int index, const char *name) {
    index = lua_absindex(L, index);
    lua_pushstring(L, name);
    if (lua_rawget(L, index) != LUA_TNIL)
        return top_string(L, name);
    lua_pop(L, 1);
    return NULL;
}

size_t bind_check_property(lua_State *L, const char *const *names, const char *owner) {
    struct choices choices = {.wanted = bind_check_text(L, 2)};
    for (size_t i = 0; names[i]; i++)
        if (names[i][0] == choices.wanted.data[0] && !strcmp(names[i], choices.wanted.data))
            return i;
    const char *problem = lua_pushfstring(L, "%s has no", owner);
    for (size_t i = 0; names[i]; i++)
        choices_add(&choices, names[i]);
    bind_check(L, choices_error(&choices, problem));
    return 0;
}

void bind_push_text(lua_State *L, struct text text) {
    lua_pushlstring(L, text.data, text.size);
}

void bind_push_string(lua_State *L, const struct profile *profile, string_id id) {
    if (id)
        bind_push_text(L, profile_text(profile, id));
    else
        lua_pushnil(L);
}

void bind_push_value(lua_State *L, const struct profile *profile, enum value_type type,
                     int64_t value) {
    if (type == VALUE_REAL ? isnan(value_to_real(value)) : value == VALUE_NIL)
        lua_pushnil(L);
    else if (type == VALUE_REAL)
        lua_pushnumber(L, value_to_real(value));
    else if (type == VALUE_TEXT)
        bind_push_string(L, profile, (string_id)value);
    else if (type == VALUE_BOOLEAN)
        lua_pushboolean(L, value != 0);
    else
        lua_pushinteger(L, value);
}

void bind_set_integer(lua_State *L, const char *name, int64_t value) {
    bind_push_value(L, NULL, VALUE_INTEGER, value);
    lua_setfield(L, -2, name);
}

void bind_set_string(lua_State *L, const char *name, const char *value) {
    lua_pushstring(L, value);
    lua_setfield(L, -2, name);
}

void bind_set_boolean(lua_State *L, const char *name, bool value) {
    lua_pushboolean(L, value);
    lua_setfield(L, -2, name);
}

void bind_set_interned(lua_State *L, const char *name, const struct profile *profile,
                       string_id id) {
    bind_push_string(L, profile, id);
    lua_setfield(L, -2, name);
}

void bind_append(lua_State *L) {
    lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
}
