/* The browser's screen: a thin binding to ncursesw, described in types/internal/curses.lua.
 *
 * One ncurses screen serves the whole process. Its signal handlers are in force only while it is
 * open, so that Ctrl-Z or a resize at the prompt does not bring it back. */
#include "profsh/shell.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <locale.h>
#include <signal.h>
#include <unistd.h>

enum { ESCAPE_DELAY_MS = 25, DEFAULT_COLOUR = -1 };

/* ncurses handles the first two. The others end the process, and must restore the terminal. */
static const int signals[] = {SIGTSTP, SIGWINCH, SIGTERM, SIGHUP, SIGQUIT,
                              SIGABRT, SIGSEGV,  SIGBUS,  SIGPIPE};
enum { FIRST_FATAL = 2 };

static struct {
    SCREEN *screen;
    bool is_open, has_colour;
    struct sigaction while_open[COUNT_OF(signals)], while_closed[COUNT_OF(signals)];
} terminal;

static void restore_terminal(void) {
    if (!terminal.is_open)
        return;
    terminal.is_open = false;
    endwin();
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaction(signals[i], &terminal.while_closed[i], &terminal.while_open[i]);
}

/* NOLINTBEGIN(bugprone-signal-handler): ncurses' own handlers call endwin too. */
static void on_fatal_signal(int number) {
    restore_terminal();
    signal(number, SIG_DFL); /* it may have come while the handlers were being exchanged */
    raise(number);
}
/* NOLINTEND(bugprone-signal-handler) */

/* Returns false if the terminal is unknown, or cannot move its cursor. */
static bool start_screen(void) {
    setlocale(LC_CTYPE, "C.UTF-8"); /* names are UTF-8; Lua keeps to ASCII where it must */
    terminal.screen = newterm(NULL, stdout, stdin);
    if (terminal.screen && !tigetstr("cup")) {
        endwin();
        terminal.screen = NULL;
    }
    if (!terminal.screen)
        return false;
    cbreak();
    noecho();
    noqiflush(); /* Ctrl-C must not discard half of a screen */
    keypad(stdscr, true);
    /* Terminals differ most in these two keys, and $TERM often names another terminal. */
    define_key("\033[1~", KEY_HOME);
    define_key("\033[4~", KEY_END);
    set_escdelay(ESCAPE_DELAY_MS);
    mouseinterval(0);
    mousemask(BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
    terminal.has_colour = has_colors() && start_color() == OK && use_default_colors() == OK;
    return true;
}

static int curses_open(lua_State *L) {
    bool is_first = !terminal.screen;
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaction(signals[i], is_first ? NULL : &terminal.while_open[i], &terminal.while_closed[i]);
    if (is_first && !start_screen())
        return 0;
    for (size_t i = FIRST_FATAL; i < COUNT_OF(signals); i++)
        if (terminal.while_closed[i].sa_handler != SIG_IGN)
            sigaction(signals[i], &(struct sigaction){.sa_handler = on_fatal_signal}, NULL);
    terminal.is_open = true;
    erase();
    refresh(); /* also learns of a resize that happened while the screen was closed */
    lua_pushinteger(L, terminal.has_colour ? COLORS : 0);
    return 1;
}

static int curses_close(lua_State *L) {
    (void)L;
    restore_terminal();
    return 0;
}

static void check_open(lua_State *L) {
    if (!terminal.is_open)
        luaL_error(L, "the screen is not open");
}

static int curses_erase(lua_State *L) {
    check_open(L);
    erase();
    lua_pushinteger(L, COLS);
    lua_pushinteger(L, LINES);
    return 2;
}

static int colour_field(lua_State *L, int style, const char *name) {
    lua_getfield(L, style, name);
    return (int)luaL_optinteger(L, -1, DEFAULT_COLOUR);
}

static attr_t attribute_field(lua_State *L, int style, const char *name, attr_t attribute) {
    lua_getfield(L, style, name);
    return lua_toboolean(L, -1) ? attribute : A_NORMAL;
}

static int curses_put(lua_State *L) {
    check_open(L);
    int row = (int)luaL_checkinteger(L, 1), column = (int)luaL_checkinteger(L, 2);
    const char *text = luaL_checkstring(L, 3);
    luaL_checktype(L, 4, LUA_TTABLE);
    attr_t attributes = attribute_field(L, 4, "bold", A_BOLD) |
                        attribute_field(L, 4, "dim", A_DIM) |
                        attribute_field(L, 4, "reverse", A_REVERSE);
    int ink = colour_field(L, 4, "ink"), paper = colour_field(L, 4, "paper"), pair = 0;
    if (terminal.has_colour && (ink != DEFAULT_COLOUR || paper != DEFAULT_COLOUR))
        pair = alloc_pair(ink, paper);
    attr_set(attributes, (short)MAX(pair, 0), NULL);
    mvaddstr(row, column, text);
    return 0;
}

/* The progress bar writes where the cursor is, unknown to ncurses. So the cursor rests on the last
 * row, and that row is always written anew. */
static int curses_refresh(lua_State *L) {
    check_open(L);
    clearok(stdscr, lua_toboolean(L, 1));
    curs_set(0);
    wredrawln(stdscr, LINES - 1, 1);
    move(LINES - 1, 0);
    refresh();
    return 0;
}

static int push_mouse_event(lua_State *L) {
    MEVENT event = {0};
    getmouse(&event);
    if (event.bstate & BUTTON1_PRESSED)
        lua_pushliteral(L, "CLICK");
    else if (event.bstate & BUTTON4_PRESSED)
        lua_pushliteral(L, "WHEEL_UP");
    else if (event.bstate & BUTTON5_PRESSED)
        lua_pushliteral(L, "WHEEL_DOWN");
    else
        lua_pushliteral(L, "KEY_MOUSE");
    lua_pushinteger(L, event.y);
    lua_pushinteger(L, event.x);
    return 3;
}

/* After an escape, reads the rest of a key's sequence that ncurses does not know, if it is one.
 * Its letters and digits would otherwise be taken for commands. */
static bool skip_unknown_sequence(void) {
    timeout(0);
    int next = getch();
    bool is_sequence = next == '[' || next == 'O';
    if (is_sequence) {
        do
            next = getch();
        while (next >= ' ' && next < '@');
    } else if (next != ERR) {
        ungetch(next);
    }
    timeout(-1);
    return is_sequence;
}

static int curses_key(lua_State *L) {
    check_open(L);
    wint_t key;
    int kind = get_wch(&key);
    if (kind == ERR) {
        bool has_ended = !isatty(STDIN_FILENO); /* else a signal, or bytes that are not UTF-8 */
        lua_pushstring(L, has_ended ? NULL : "NONE");
    } else if (kind == KEY_CODE_YES && key == KEY_MOUSE) {
        return push_mouse_event(L);
    } else if (kind == OK && key == '\033' && skip_unknown_sequence()) {
        lua_pushliteral(L, "NONE");
    } else if (kind == KEY_CODE_YES || key < 128) {
        const char *name = keyname((int)key);
        lua_pushstring(L, name ? name : "NONE");
    } else {
        lua_pushfstring(L, "%U", (long)key);
    }
    return 1;
}

int luaopen_profsh_curses(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"open", curses_open}, {"close", curses_close}, {"erase", curses_erase},
        {"put", curses_put},   {"key", curses_key},     {"refresh", curses_refresh},
        {NULL, NULL},
    };
    luaL_newlib(L, functions);
    /* However the interpreter ends, the terminal is restored. */
    luaL_newlib(L, ((luaL_Reg[]){{"__gc", curses_close}, {0}}));
    lua_setmetatable(L, -2);
    return 1;
}
