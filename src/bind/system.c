/* "profsh.system": what Lua's own library lacks. lua/profsh/types/internal describes it. A call
 * that the system refuses returns nil and the reason, as io.open does. */
#include "system.h"
#include "profsh/path.h"
#include "profsh/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <locale.h>
#include <sha2.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wchar.h>

/* ---- The terminal ---- */

static int system_terminal(lua_State *L) {
    const luaL_Stream *stream = luaL_checkudata(L, 1, LUA_FILEHANDLE);
    struct winsize size;
    if (!stream->closef || ioctl(fileno(stream->f), TIOCGWINSZ, &size))
        return refuse(L, ENOTTY);
    lua_pushinteger(L, size.ws_col ? size.ws_col : 80);
    lua_pushinteger(L, size.ws_row ? size.ws_row : 24);
    return 2;
}

static int system_character_width(lua_State *L) {
    wchar_t character = (wchar_t)luaL_checkinteger(L, 1);
    locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    int width = -1;
    if (unicode) {
        locale_t before = uselocale(unicode);
        width = wcwidth(character);
        uselocale(before);
        freelocale(unicode);
    }
    lua_pushinteger(L, width < 0 ? 1 : width);
    return 1;
}

static int system_reopen_terminal(lua_State *L) {
    int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC);
    if (terminal < 0)
        return refuse(L, errno);
    dup2(terminal, STDIN_FILENO);
    close(terminal);
    clearerr(stdin);
    lua_pushboolean(L, true);
    return 1;
}

/* ---- Files and folders ---- */

static int system_stat(lua_State *L) {
    struct stat status;
    if (stat(check_name(L, 1), &status))
        return refuse(L, errno);
    if (S_ISREG(status.st_mode))
        lua_pushliteral(L, "file");
    else if (S_ISDIR(status.st_mode))
        lua_pushliteral(L, "folder");
    else
        lua_pushliteral(L, "other");
    lua_pushfstring(L, "%I:%I", (lua_Integer)status.st_dev, (lua_Integer)status.st_ino);
    return 2;
}

static int system_real_path(lua_State *L) {
    char resolved[PATH_MAX];
    if (!realpath(check_name(L, 1), resolved))
        return refuse(L, errno);
    lua_pushstring(L, resolved);
    return 1;
}

static int system_confine(lua_State *L) {
    const char **roots = NULL;
    size_t count = 0;
    if (!lua_isnoneornil(L, 1)) {
        luaL_checktype(L, 1, LUA_TTABLE);
        count = lua_rawlen(L, 1);
        roots = lua_newuserdatauv(L, (count + 1) * sizeof *roots, 1);
        for (size_t index = 0; index < count; index++) {
            lua_rawgeti(L, 1, (lua_Integer)index + 1);
            luaL_checktype(L, -1, LUA_TSTRING);
            roots[index] = lua_tostring(L, -1);
            lua_pop(L, 1);
        }
        /* The core borrows the array and its strings, so the registry keeps both alive. */
        lua_pushvalue(L, 1);
        lua_setiuservalue(L, -2, 1);
        lua_setfield(L, LUA_REGISTRYINDEX, "profsh.confinement");
    }
    path_confine(roots, count);
    return 0;
}

static int system_may_read(lua_State *L) {
    lua_pushboolean(L, path_may_be_read(check_name(L, 1)));
    return 1;
}

static int push_base_names(lua_State *L) {
    const path_list *paths = lua_touserdata(L, 1);
    lua_newtable(L);
    for (size_t index = 0; index < paths->count; index++) {
        lua_pushstring(L, text_base_name(text_of(paths->items[index])).data);
        lua_rawseti(L, -2, (lua_Integer)index + 1);
    }
    return 1;
}

static int system_list_folder(lua_State *L) {
    path_list paths = {0};
    error_free(folder_list(check_name(L, 1), &paths));
    lua_pushcfunction(L, push_base_names);
    lua_pushlightuserdata(L, &paths);
    int status = lua_pcall(L, 1, 1, 0);
    path_list_free(&paths);
    return status == LUA_OK ? 1 : lua_error(L);
}

static int is_no_dots(const struct dirent *entry) {
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static int push_entry_names(lua_State *L) {
    struct dirent **entries = lua_touserdata(L, 1);
    lua_Integer count = lua_tointeger(L, 2);
    lua_newtable(L);
    for (lua_Integer index = 0; index < count; index++) {
        lua_pushstring(L, entries[index]->d_name);
        lua_rawseti(L, -2, index + 1);
    }
    return 1;
}

static int system_list_all(lua_State *L) {
    struct dirent **entries = NULL;
    int count = scandir(check_name(L, 1), &entries, is_no_dots, alphasort);
    if (count < 0)
        return refuse(L, errno);
    lua_pushcfunction(L, push_entry_names);
    lua_pushlightuserdata(L, (void *)entries);
    lua_pushinteger(L, count);
    int status = lua_pcall(L, 2, 1, 0);
    while (count)
        free(entries[--count]);
    free((void *)entries);
    return status == LUA_OK ? 1 : lua_error(L);
}

static int system_sha256(lua_State *L) {
    char digest[SHA256_DIGEST_STRING_LENGTH];
    if (!SHA256File(check_name(L, 1), digest))
        return refuse(L, errno);
    lua_pushstring(L, digest);
    return 1;
}

static int system_make_folders(lua_State *L) {
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/", check_name(L, 1)) >= (int)sizeof path)
        return refuse(L, ENAMETOOLONG);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (mkdir(path, 0777) && !path_is_folder(path))
            return refuse(L, errno);
    }
    lua_pushboolean(L, true);
    return 1;
}

/* ---- Programs and memory ---- */

static int close_scratch(lua_State *L) {
    return luaL_fileresult(L, !fclose(((luaL_Stream *)lua_touserdata(L, 1))->f), NULL);
}

static int system_scratch(lua_State *L) {
    luaL_Stream *stream = lua_newuserdatauv(L, sizeof *stream, 0);
    *stream = (luaL_Stream){0};
    luaL_setmetatable(L, LUA_FILEHANDLE);
    int descriptor = memfd_create("profsh", MFD_CLOEXEC);
    if (descriptor < 0)
        return refuse(L, errno);
    if (!(stream->f = fdopen(descriptor, "w+b"))) {
        close(descriptor);
        return refuse(L, ENOMEM);
    }
    stream->closef = close_scratch;
    return 1;
}

/* The strings stay owned by the table, which is why numbers are not converted. */
static char **check_words(lua_State *L, int index) {
    luaL_checktype(L, index, LUA_TTABLE);
    size_t count = lua_rawlen(L, index);
    luaL_argcheck(L, count > 0, index, "names no program");
    char **words = lua_newuserdatauv(L, (count + 1) * sizeof *words, 0);
    for (size_t position = 0; position < count; position++) {
        bool is_string = lua_rawgeti(L, index, (lua_Integer)position + 1) == LUA_TSTRING;
        luaL_argcheck(L, is_string, index, "must hold only strings");
        words[position] = (char *)check_name(L, lua_gettop(L));
        lua_pop(L, 1);
    }
    words[count] = NULL;
    return words;
}

static int system_spawn(lua_State *L) {
    int descriptors[3];
    for (int index = 0; index < 3; index++) {
        const luaL_Stream *stream = luaL_checkudata(L, 2 + index, LUA_FILEHANDLE);
        luaL_argcheck(L, stream->closef, 2 + index, "is closed");
        descriptors[index] = fileno(stream->f);
    }
    const char *folder = luaL_opt(L, check_name, 5, NULL);
    char **words = check_words(L, 1);
    fflush(NULL);
    posix_spawn_file_actions_t actions;
    int failure = posix_spawn_file_actions_init(&actions);
    if (failure)
        return refuse(L, failure);
    for (int index = 0; index < 3 && !failure; index++)
        failure = posix_spawn_file_actions_adddup2(&actions, descriptors[index], index);
    if (folder && !failure)
        failure = posix_spawn_file_actions_addchdir_np(&actions, folder);
    pid_t child = 0;
    if (!failure)
        failure = posix_spawnp(&child, words[0], &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    int status = 0;
    while (!failure && waitpid(child, &status, 0) < 0)
        failure = errno == EINTR ? 0 : errno;
    if (failure)
        return refuse(L, failure);
    lua_pushinteger(L, WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
    return 1;
}

static int system_limit_memory(lua_State *L) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_DATA, &limit))
        return refuse(L, errno);
    lua_Integer before = (lua_Integer)limit.rlim_cur;
    limit.rlim_cur = MIN((rlim_t)luaL_checkinteger(L, 1), limit.rlim_max);
    if (setrlimit(RLIMIT_DATA, &limit))
        return refuse(L, errno);
    lua_pushinteger(L, before);
    return 1;
}

int luaopen_profsh_system(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"terminal", system_terminal},
        {"character_width", system_character_width},
        {"reopen_terminal", system_reopen_terminal},
        {"stat", system_stat},
        {"real_path", system_real_path},
        {"confine", system_confine},
        {"may_read", system_may_read},
        {"list_folder", system_list_folder},
        {"list_all", system_list_all},
        {"sha256", system_sha256},
        {"make_folders", system_make_folders},
        {"draft", system_draft},
        {"commit", system_commit},
        {"scratch", system_scratch},
        {"spawn", system_spawn},
        {"limit_memory", system_limit_memory},
        {NULL, NULL},
    };
    luaL_newlib(L, functions);
    return 1;
}
