/* The prompt's line editor: libedit, with completion done by a Lua function. */
#include "profsh/shell.h"

#include <errno.h>
#include <histedit.h>
#include <locale.h>
#include <stdio.h>

#define EDITOR_TYPE "profsh.Editor"
enum { HISTORY_SIZE = 1000 };

/* Its user value is the completion function. */
struct editor {
    EditLine *line;
    History *history;
    lua_State *L; /* these two are set during `read`, which has the editor at index 1 */
    const char *prompt;
};

static struct editor *editor_of(EditLine *line) {
    struct editor *editor = NULL;
    el_get(line, EL_CLIENTDATA, &editor);
    return editor;
}

static const char *current_prompt(EditLine *line) {
    return editor_of(line)->prompt;
}

/* Runs protected, since an error must not jump over libedit. */
static int ask_for_completion(lua_State *L) {
    struct editor *editor = lua_touserdata(L, 1);
    const LineInfo *typed = el_line(editor->line);
    lua_getiuservalue(L, 1, 1);
    lua_pushlstring(L, typed->buffer, (size_t)(typed->cursor - typed->buffer));
    lua_call(L, 1, 3);
    el_deletestr(editor->line, (int)luaL_optinteger(L, -1, 0));
    lua_pop(L, 1);
    el_insertstr(editor->line, luaL_optstring(L, -2, ""));
    if (lua_isstring(L, -1))
        printf("\n%s\n", lua_tostring(L, -1));
    lua_pushboolean(L, lua_isstring(L, -1));
    return 1;
}

static unsigned char complete(EditLine *line, int key) {
    (void)key;
    lua_State *L = editor_of(line)->L;
    lua_pushcfunction(L, ask_for_completion);
    lua_pushvalue(L, 1);
    bool failed = lua_pcall(L, 1, 1, 0) != LUA_OK, listed = lua_toboolean(L, -1);
    lua_pop(L, 1);
    if (failed)
        return CC_ERROR;
    return listed ? CC_REDISPLAY : CC_REFRESH;
}

static int editor_read(lua_State *L) {
    struct editor *editor = luaL_checkudata(L, 1, EDITOR_TYPE);
    editor->prompt = luaL_checkstring(L, 2);
    editor->L = L;
    el_resize(editor->line);
    int size;
    const char *text = el_gets(editor->line, &size);
    if (text && size > 0) {
        lua_pushlstring(L, text, strcspn(text, "\n"));
        return 1;
    }
    bool interrupted = size < 0 && errno == EINTR;
    luaL_pushfail(L);
    lua_pushstring(L, interrupted ? "interrupted" : "end");
    return 2;
}

static int editor_remember(lua_State *L) {
    struct editor *editor = luaL_checkudata(L, 1, EDITOR_TYPE);
    HistEvent event;
    history(editor->history, &event, H_ENTER, luaL_checkstring(L, 2));
    return 0;
}

static int editor_free(lua_State *L) {
    struct editor *editor = luaL_checkudata(L, 1, EDITOR_TYPE);
    if (editor->line)
        el_end(editor->line);
    if (editor->history)
        history_end(editor->history);
    *editor = (struct editor){0};
    return 0;
}

static void configure(struct editor *editor) {
    static const char *const keys[][2] = {
        {"^I", "complete"},
        {"^R", "em-inc-search-prev"},
        {"^W", "ed-delete-prev-word"},
        {"\\e[3~", "ed-delete-next-char"},
        {"\\e[1~", "ed-move-to-beg"},
        {"\\e[4~", "ed-move-to-end"},
        {"\\e[1;5C", "em-next-word"},
        {"\\e[1;5D", "ed-prev-word"},
    };
    HistEvent event;
    history(editor->history, &event, H_SETSIZE, HISTORY_SIZE);
    history(editor->history, &event, H_SETUNIQUE, 1);
    el_set(editor->line, EL_CLIENTDATA, editor);
    el_set(editor->line, EL_PROMPT, current_prompt);
    el_set(editor->line, EL_EDITOR, "emacs");
    el_set(editor->line, EL_SIGNAL, 1);
    el_set(editor->line, EL_HIST, history, editor->history);
    el_set(editor->line, EL_ADDFN, "complete", "Complete a name", complete);
    for (size_t index = 0; index < COUNT_OF(keys); index++)
        el_set(editor->line, EL_BIND, keys[index][0], keys[index][1], NULL);
    el_source(editor->line, NULL); /* the user's ~/.editrc */
}

static int editor_open(lua_State *L) {
    luaL_checktype(L, 1, LUA_TFUNCTION);
    struct editor *editor = lua_newuserdatauv(L, sizeof *editor, 1);
    *editor = (struct editor){.prompt = ""};
    luaL_setmetatable(L, EDITOR_TYPE);
    lua_pushvalue(L, 1);
    lua_setiuservalue(L, -2, 1);
    setlocale(LC_CTYPE, "C.UTF-8"); /* names are UTF-8, whatever the user's locale */
    editor->history = history_init();
    editor->line = el_init("profsh", stdin, stdout, stderr);
    if (!editor->history || !editor->line)
        return luaL_error(L, "cannot start the line editor");
    configure(editor);
    return 1;
}

int luaopen_profsh_editor(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"read", editor_read},
        {"remember", editor_remember},
        {NULL, NULL},
    };
    luaL_newmetatable(L, EDITOR_TYPE);
    luaL_newlib(L, methods);
    lua_setfield(L, -2, "__index");
    lua_pushcfunction(L, editor_free);
    lua_setfield(L, -2, "__gc");
    lua_newtable(L);
    lua_pushcfunction(L, editor_open);
    lua_setfield(L, -2, "open");
    return 1;
}
