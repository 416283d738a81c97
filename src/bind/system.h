/* What the files of "profsh.system" share. */
#ifndef PROFSH_BIND_SYSTEM_H
#define PROFSH_BIND_SYSTEM_H

#include "profsh/bind.h"

#include <string.h>

/* C would stop at a NUL, and so use another name than the one that Lua code has checked. */
static inline const char *check_name(lua_State *L, int index) {
    size_t size;
    const char *name = luaL_checklstring(L, index, &size);
    luaL_argcheck(L, strlen(name) == size, index, "contains a NUL byte");
    return name;
}

static inline int refuse(lua_State *L, int number) {
    luaL_pushfail(L);
    lua_pushstring(L, strerror(number));
    return 2;
}

/* In atomic_file.c. */
int system_draft(lua_State *L);
int system_commit(lua_State *L);

#endif
