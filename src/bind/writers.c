/* The writers, on a file that Lua has opened. */
#include "binding.h"

#include "profsh/writers.h"

static writer_function *check_writer(lua_State *L, int index) {
    const char *name = luaL_checkstring(L, index);
    const struct export_format *format = export_formats;
    while (format->name && strcmp(format->name, name) != 0)
        format++;
    luaL_argcheck(L, format->name, index, "no such export format");
    return format->write;
}

/* write(trace, format, file) */
static int write_trace(lua_State *L) {
    writer_function *writer = check_writer(L, 2);
    const luaL_Stream *stream = luaL_checkudata(L, 3, LUA_FILEHANDLE);
    luaL_argcheck(L, stream->closef, 3, "the file is closed");
    bind_check(L, error_wrap(writer(bind_check_view(L, 1), stream->f), "%s", lua_tostring(L, 2)));
    return 0;
}

static void push_format(lua_State *L, const struct export_format *format) {
    lua_newtable(L);
    lua_pushstring(L, format->name);
    lua_setfield(L, -2, "name");
    lua_pushboolean(L, format->has_one_metric);
    lua_setfield(L, -2, "has_one_metric");
    lua_newtable(L);
    for (int i = 0; format->file_names[i]; i++) {
        lua_pushstring(L, format->file_names[i]);
        lua_rawseti(L, -2, i + 1);
    }
    lua_setfield(L, -2, "file_names");
}

/* Adds `write`, and `exports`: a list of {name, file_names, has_one_metric}. */
void bind_writers(lua_State *L) {
    luaL_setfuncs(L, (luaL_Reg[]){{"write", write_trace}, {0}}, 0);
    lua_newtable(L);
    for (int i = 0; export_formats[i].name; i++) {
        push_format(L, &export_formats[i]);
        lua_rawseti(L, -2, i + 1);
    }
    lua_setfield(L, -2, "exports");
}
