/* The core as Lua userdata. "profsh.core" is private: lua/profsh builds the public API on it. */
#ifndef PROFSH_BIND_H
#define PROFSH_BIND_H

#include "profsh/workers.h"

#include <lauxlib.h>
#include <lua.h>

int luaopen_profsh_core(lua_State *L);
/* lua/profsh/types/internal/system.lua describes it. */
int luaopen_profsh_system(lua_State *L);
/* The interpreter's one context, which lives as long as it does. */
struct context *bind_context(lua_State *L);

#endif
