/* Sets up the interpreter and hands the command line to Lua. */
#include "profsh/bind.h"
#include "profsh/shell.h"

#include <fcntl.h>
#include <lualib.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int exit_status = 1;

static int end_process(lua_State *L) {
    (void)L;
    /* A calling shell stops its loop only if the process is killed by the signal itself. */
    if (exit_status == 128 + SIGINT) {
        signal(SIGINT, SIG_DFL);
        raise(SIGINT);
    }
    exit(exit_status);
}

/* lua_close runs the finalizers, the oldest last, and then frees each object, which is slow and of
 * no use here. So the oldest finalizer ends the process. */
static void end_process_on_close(lua_State *L) {
    lua_newuserdatauv(L, 0, 0);
    luaL_newlib(L, ((luaL_Reg[]){{"__gc", end_process}, {0}}));
    lua_setmetatable(L, -2);
    luaL_ref(L, LUA_REGISTRYINDEX);
}

static int run_command_line(lua_State *L) {
    char **argv = lua_touserdata(L, 1);
    end_process_on_close(L);
    luaL_openlibs(L);
    library_install(L);
    luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
    lua_pushcfunction(L, luaopen_profsh_editor);
    lua_setfield(L, -2, "profsh.editor");
    lua_pushcfunction(L, luaopen_profsh_curses);
    lua_setfield(L, -2, "profsh.curses");
    luaL_requiref(L, "profsh.core", luaopen_profsh_core, false);
    luaL_requiref(L, "profsh.interrupts", luaopen_profsh_interrupts, false);
    progress_bar_start(bind_context(L));

    lua_getglobal(L, "require");
    lua_pushliteral(L, "profsh.cli.main");
    lua_call(L, 1, 1);
    lua_newtable(L);
    for (int index = 0; argv[index]; index++) {
        lua_pushstring(L, argv[index]);
        lua_rawseti(L, -2, index);
    }
    lua_call(L, 1, 1);
    return 1;
}

/* If a standard stream is closed, the next file to be opened would take its descriptor and receive
 * its output. So a placeholder is opened in its place, in the wrong direction so that using it
 * still fails. */
static void occupy_standard_streams(void) {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

/* profsh maps no file, but libdw maps those of split DWARF. */
static void on_bus_error(int number) {
    static const char message[] =
        "profsh: error: a mapped file, such as a .dwo, shrank while it was being read\n";
    (void)number;
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(1);
}

int main(int argc, char **argv) {
    (void)argc;
    occupy_standard_streams();
    signal(SIGPIPE, SIG_DFL); /* a closed pipe ends quietly, whatever the parent chose */
    signal(SIGXFSZ, SIG_IGN); /* a file size limit is a failed write, like a full disk */
    signal(SIGCHLD, SIG_DFL); /* were it ignored, a program's exit status would be lost */
    signal(SIGBUS, on_bus_error);
    lua_State *L = luaL_newstate();
    if (!L) {
        fputs("profsh: error: out of memory\n", stderr);
        return 1;
    }
    lua_pushcfunction(L, run_command_line);
    lua_pushlightuserdata(L, argv);
    if (lua_pcall(L, 1, 1, 0) == LUA_OK)
        exit_status = (int)lua_tointeger(L, -1);
    else
        fprintf(stderr, "profsh: error: %s\n", lua_isstring(L, -1) ? lua_tostring(L, -1) : "?");
    progress_bar_stop();
    lua_close(L);
    return exit_status;
}
