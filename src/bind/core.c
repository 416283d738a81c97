/* The module "profsh.core", and those of its functions that belong to no type. */
#include "binding.h"
#include "profsh/path.h"
#include "profsh/spelling.h"
#include "profsh/text_input.h"

#define CONTEXT_KEY "profsh.context"
#define SHARED_TYPE "profsh.Shared"

/* What a Lua state shares with the core. */
struct shared {
    struct context context;
    struct file_set files_read;
};

static int shared_release(lua_State *L) {
    struct shared *shared = lua_touserdata(L, 1);
    shared->context.files_read = NULL;
    int_map_free(&shared->files_read.identities);
    return 0;
}

struct context *bind_context(lua_State *L) {
    if (lua_getfield(L, LUA_REGISTRYINDEX, CONTEXT_KEY) == LUA_TNIL) {
        lua_pop(L, 1);
        bind_define_type(L, SHARED_TYPE, (luaL_Reg[]){{"__gc", shared_release}, {0}});
        struct shared *shared = bind_new(L, SHARED_TYPE, sizeof *shared);
        context_init(&shared->context);
        pthread_mutex_init(&shared->files_read.lock, NULL);
        shared->context.files_read = &shared->files_read;
        lua_pushvalue(L, -1);
        lua_setfield(L, LUA_REGISTRYINDEX, CONTEXT_KEY);
    }
    struct shared *shared = lua_touserdata(L, -1);
    lua_pop(L, 1);
    return &shared->context;
}

/* was_read(path): whether a reader has opened this file */
static int was_read(lua_State *L) {
    struct file_set *files = bind_context(L)->files_read;
    lua_pushboolean(L, files && file_set_has(files, luaL_checkstring(L, 1)));
    return 1;
}

/* type_name(value): "profsh.Trace" and so on. Unlike a metatable's name it cannot be imitated. */
static int type_name(lua_State *L) {
    return lua_type(L, 1) == LUA_TUSERDATA && luaL_getmetafield(L, 1, "__name") != LUA_TNIL;
}

/* unit(suffix): factor, unit */
static int unit(lua_State *L) {
    enum unit found;
    int64_t factor = unit_factor(bind_check_text(L, 1), &found);
    if (!factor)
        return 0;
    lua_pushinteger(L, factor);
    lua_pushstring(L, unit_name(found));
    return 2;
}

#define TEXT_TYPE "profsh.DecodedText"

static int decoded_release(lua_State *L) {
    char **text = lua_touserdata(L, 1);
    free(*text);
    *text = NULL;
    return 0;
}

/* decode_text(bytes): the text; or nil and why it is not text */
static int decode(lua_State *L) {
    struct text bytes = bind_check_text(L, 1);
    struct context *context = bind_context(L);
    char **text = bind_new(L, TEXT_TYPE, sizeof *text); /* owns the text if pushing it raises */
    size_t size = 0;
    struct error *error = decode_text(context, bytes, text, &size);
    if (error && error->kind == ERROR_FAILED) {
        char reason[256];
        snprintf(reason, sizeof reason, "%s", error->message);
        error_free(error);
        lua_pushnil(L);
        lua_pushstring(L, reason);
        return 2;
    }
    bind_check(L, error);
    lua_pushlstring(L, *text, size);
    free(*text);
    *text = NULL;
    return 1;
}

/* nearest(word, candidates) */
static int nearest(lua_State *L) {
    struct choices choices = {.wanted = bind_check_text(L, 1)};
    size_t count;
    const char **candidates = bind_check_strings(L, 2, &count);
    for (size_t i = 0; i < count; i++) {
        choices_add(&choices, candidates[i]);
        buffer_free(&choices.listed);
    }
    lua_pushstring(L, choices.nearest);
    return 1;
}

int luaopen_profsh_core(lua_State *L) {
    static const luaL_Reg functions[] = {{"type_name", type_name}, {"unit", unit},
                                         {"decode_text", decode},  {"nearest", nearest},
                                         {"was_read", was_read},   {NULL, NULL}};
    static bind_part *const parts[] = {
        bind_traces,        bind_views,    bind_results,        bind_info,
        bind_frames,        bind_matchers, bind_tables,         bind_trees,
        bind_events,        bind_builders, bind_heaps,          bind_json,
        bind_rows_as_trace, bind_writers,  bind_script_readers, bind_digests};
    bind_context(L);
    bind_define_type(L, TEXT_TYPE, (luaL_Reg[]){{"__gc", decoded_release}, {0}});
    luaL_newlib(L, functions);
    bind_push_last_error(L);
    lua_setfield(L, -2, "last_error");
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        parts[i](L);
    return 1;
}
