/* What turns the library into a program: the embedded Lua files, signals, the progress bar, the
 * line editor and the browser's screen. The command line is Lua, in lua/profsh/cli/main.lua.
 *
 * A process has one terminal and one SIGINT, so this module alone keeps mutable globals. */
#ifndef PROFSH_SHELL_H
#define PROFSH_SHELL_H

#include "profsh/text.h"
#include "profsh/workers.h"

#include <lauxlib.h>
#include <lua.h>

#define EMBEDDED_CHUNK_PREFIX "@[profsh]/"
/* A file of lua/ or scripts/ by its path, or a module's bytecode by "compiled/" and its path.
 * `data` is NULL if there is none. */
struct text embedded_find(const char *path);

/* Lets `require` find the C modules and everything under lua/. */
void library_install(lua_State *L);
/* The entry of profsh.so, for `require "profsh"` in a stock interpreter. */
__attribute__((visibility("default"))) int luaopen_profsh(lua_State *L);

/* Modules, each described in the file of its name in lua/profsh/types/internal. */
int luaopen_profsh_embedded(lua_State *L);
int luaopen_profsh_interrupts(lua_State *L);
int luaopen_profsh_editor(lua_State *L);
int luaopen_profsh_curses(lua_State *L);

/* Draws the context's progress on standard error, if that is a terminal, until progress_bar_stop.
 */
void progress_bar_start(struct context *context);
void progress_bar_stop(void);

#endif
