/* The writers, on a file that Lua has opened. */
#include "binding.h"

#include "profsh/writers.h"

/* write(trace, format, file) */
static int write_trace(lua_State *L) {
    static const char *const names[] = {"callgrind", "chrome",     "folded",
                                        "pprof",     "speedscope", NULL};
    static writer_function *const writers[] = {write_callgrind, write_chrome, write_folded,
                                               write_pprof, write_speedscope};
    writer_function *writer = writers[luaL_checkoption(L, 2, NULL, names)];
    const luaL_Stream *stream = luaL_checkudata(L, 3, LUA_FILEHANDLE);
    luaL_argcheck(L, stream->closef, 3, "the file is closed");
    bind_check(L, error_wrap(writer(bind_check_view(L, 1), stream->f), "%s", lua_tostring(L, 2)));
    return 0;
}

void bind_writers(lua_State *L) {
    luaL_setfuncs(L, (luaL_Reg[]){{"write", write_trace}, {0}}, 0);
}
