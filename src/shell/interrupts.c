/* Ctrl-C. The handler cancels the core's work and hooks whichever Lua thread is running. The hook
 * raises at every instruction until `protect` is reached, so a script's pcall cannot swallow it. */
#include "profsh/bind.h"
#include "profsh/shell.h"

#include <signal.h>

static struct context *context;
static lua_State *volatile running; /* NULL outside `protect`, where Ctrl-C stops nothing */
static volatile sig_atomic_t second_is_fatal = true;

static void raise_interrupted(lua_State *L, lua_Debug *where) {
    (void)where;
    if (!context->cancelled) { /* a coroutine that outlived the interruption */
        lua_sethook(L, NULL, 0, 0);
        return;
    }
    lua_pushliteral(L, "interrupted");
    lua_error(L);
}

static void watch(lua_State *L) {
    running = L;
    if (L && context->cancelled)
        lua_sethook(L, raise_interrupted, LUA_MASKCOUNT, 1);
}

/* NOLINTBEGIN(bugprone-signal-handler): lua_sethook is made to be called from a handler. */
static void on_interrupt(int number) {
    if (second_is_fatal && (context->cancelled || !running)) {
        signal(number, SIG_DFL);
        raise(number);
    } else if (running) {
        context->cancelled = true;
        watch(running);
    }
}
/* NOLINTEND(bugprone-signal-handler) */

/* Calls upvalue 1, which resumes upvalue 2 or else the first argument, and follows it there. */
static int call_watching(lua_State *L) {
    lua_State *outer = running, *thread = lua_tothread(L, lua_upvalueindex(2));
    if (!thread) {
        luaL_checktype(L, 1, LUA_TTHREAD);
        thread = lua_tothread(L, 1);
    }
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_insert(L, 1);
    watch(outer ? thread : NULL);
    int status = lua_pcall(L, lua_gettop(L) - 1, LUA_MULTRET, 0);
    watch(outer);
    return status == LUA_OK ? lua_gettop(L) : lua_error(L);
}

/* Stands in for coroutine.wrap, its upvalue, whose result keeps the thread as its own upvalue. */
static int wrap_watching(lua_State *L) {
    luaL_checktype(L, 1, LUA_TFUNCTION);
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_pushvalue(L, 1);
    lua_call(L, 1, 1);
    lua_getupvalue(L, -1, 1);
    lua_pushcclosure(L, call_watching, 2);
    return 1;
}

static void replace_field(lua_State *L, const char *name, lua_CFunction wrapper) {
    lua_getfield(L, -1, name);
    lua_pushcclosure(L, wrapper, 1);
    lua_setfield(L, -2, name);
}

/* Passes an error to the handler, its upvalue, unless the hook would only interrupt that too. */
static int handle_error(lua_State *L) {
    if (!context->cancelled) {
        lua_pushvalue(L, lua_upvalueindex(1));
        lua_insert(L, 1);
        lua_call(L, 1, 1);
    }
    return 1;
}

static int interrupts_protect(lua_State *L) {
    luaL_checktype(L, 1, LUA_TFUNCTION);
    luaL_checktype(L, 2, LUA_TFUNCTION);
    lua_settop(L, 2);
    lua_pushcclosure(L, handle_error, 1);
    lua_insert(L, 1);
    lua_State *outer = running;
    watch(L);
    int status = lua_pcall(L, 0, 1, 1);
    running = NULL;
    bool interrupted = atomic_exchange(&context->cancelled, false);
    lua_sethook(L, NULL, 0, 0);
    progress_begin(context, NULL);
    running = outer;
    if (interrupted)
        lua_pushliteral(L, "interrupted");
    else
        lua_pushstring(L, status == LUA_OK ? "done" : "failed");
    lua_insert(L, -2);
    return 2;
}

static int interrupts_survive(lua_State *L) {
    (void)L;
    second_is_fatal = false;
    return 0;
}

int luaopen_profsh_interrupts(lua_State *L) {
    context = bind_context(L);
    lua_getglobal(L, "coroutine");
    replace_field(L, "resume", call_watching);
    replace_field(L, "close", call_watching);
    replace_field(L, "wrap", wrap_watching);

    /* No SA_RESTART: a read that waits for a pipe or a key must end. A background job is started
     * with the signal ignored, and keeps it so. */
    struct sigaction before, action = {.sa_handler = on_interrupt};
    if (!sigaction(SIGINT, NULL, &before) && before.sa_handler != SIG_IGN)
        sigaction(SIGINT, &action, NULL);

    static const luaL_Reg functions[] = {
        {"protect", interrupts_protect},
        {"survive", interrupts_survive},
        {NULL, NULL},
    };
    luaL_newlib(L, functions);
    return 1;
}
