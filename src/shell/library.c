/* Makes the library available to `require`, in profsh itself or in a stock interpreter. */
#include "profsh/bind.h"
#include "profsh/shell.h"

/* A searcher for package.searchers. Its upvalue is the module profsh.embedded. */
static int search_embedded(lua_State *L) {
    const char *name = luaL_checkstring(L, 1);
    const char *stem = strcmp(name, "profsh") ? luaL_gsub(L, name, ".", "/") : "profsh/init";
    const char *path = lua_pushfstring(L, "lua/%s.lua", stem);
    lua_getfield(L, lua_upvalueindex(1), "read");
    lua_pushstring(L, path);
    lua_call(L, 1, 1);
    size_t size;
    const char *source = lua_tolstring(L, -1, &size);
    if (!source)
        return 0;
    lua_getfield(L, lua_upvalueindex(1), "chunk_prefix");
    const char *chunk_name = lua_pushfstring(L, "%s%s", lua_tostring(L, -1), path);
    if (luaL_loadbufferx(L, source, size, chunk_name, "t") != LUA_OK)
        return lua_error(L);
    return 1;
}

static void push_searcher(lua_State *L) {
    luaL_requiref(L, "profsh.embedded", luaopen_profsh_embedded, false);
    lua_pushcclosure(L, search_embedded, 1);
}

void library_install(lua_State *L) {
    static const luaL_Reg modules[] = {
        {"profsh.core", luaopen_profsh_core},
        {"profsh.system", luaopen_profsh_system},
        {NULL, NULL},
    };
    int top = lua_gettop(L);
    luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
    luaL_setfuncs(L, modules, 0);

    /* Second only to `preload`, so that no file can stand in for a part of the library. */
    lua_getglobal(L, "package");
    lua_getfield(L, -1, "searchers");
    for (lua_Integer index = luaL_len(L, -1); index >= 2; index--) {
        lua_geti(L, -1, index);
        lua_seti(L, -2, index + 1);
    }
    push_searcher(L);
    lua_seti(L, -2, 2);
    lua_settop(L, top);
}

int luaopen_profsh(lua_State *L) {
    luaL_checkversion(L);
    library_install(L);
    push_searcher(L);
    lua_pushliteral(L, "profsh");
    lua_call(L, 1, 1);
    lua_call(L, 0, 1);
    return 1;
}
