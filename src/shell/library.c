/* Makes the library available to `require`, in profsh itself or in a stock interpreter. */
#include "profsh/bind.h"
#include "profsh/shell.h"

/* A searcher for package.searchers. This is the only bytecode that profsh loads: its own. */
static int search_embedded(lua_State *L) {
    const char *name = luaL_checkstring(L, 1);
    const char *stem = luaL_gsub(L, name, ".", "/");
    struct text code = embedded_find(lua_pushfstring(L, "compiled/lua/%s.lua", stem));
    if (!code.data)
        code = embedded_find(lua_pushfstring(L, "compiled/lua/%s/init.lua", stem));
    if (!code.data)
        return 0;
    if (luaL_loadbufferx(L, code.data, code.size, name, "b") != LUA_OK)
        return lua_error(L);
    return 1;
}

void library_install(lua_State *L) {
    static const luaL_Reg modules[] = {
        {"profsh.core", luaopen_profsh_core},
        {"profsh.embedded", luaopen_profsh_embedded},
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
    lua_pushcfunction(L, search_embedded);
    lua_seti(L, -2, 2);
    lua_settop(L, top);
}

int luaopen_profsh(lua_State *L) {
    luaL_checkversion(L);
    library_install(L);
    lua_pushcfunction(L, search_embedded);
    lua_pushliteral(L, "profsh");
    lua_call(L, 1, 1);
    lua_call(L, 0, 1);
    return 1;
}
