/* Lets the loader call the readers that are written in Lua. trace/readers.lua is the other half. */
#include "profsh/script_readers.h"
#include "binding.h"

#define READERS_TYPE "profsh.ScriptReaders"
#define INPUT_TYPE "profsh.InputHandle"

/* The userdata's user value is a table with the functions `list` and `read`. */
struct lua_readers {
    struct script_readers readers; /* first, so that a pointer to it is one to the whole */
    lua_State *L;
    int index; /* of the userdata, in the call that is loading */
    /* The arguments and the result of a read. */
    const char *name;
    struct input *input;
    struct profile **profile;
};

static int readers_release(lua_State *L) {
    script_readers_free(luaL_checkudata(L, 1, READERS_TYPE));
    return 0;
}

static int input_handle_release(lua_State *L) {
    input_release(luaL_checkudata(L, 1, INPUT_TYPE));
    return 0;
}

static int error_as_text(lua_State *L) {
    luaL_tolstring(L, 1, NULL);
    return 1;
}

/* Calls `work` with the userdata, and turns a Lua error into the core's. */
static struct error *call_protected(struct lua_readers *own, lua_CFunction work) {
    lua_State *L = own->L;
    TRY_ALLOC(lua_checkstack(L, 3));
    lua_pushcfunction(L, error_as_text);
    lua_pushcfunction(L, work);
    lua_pushvalue(L, own->index);
    int status = lua_pcall(L, 1, 1, -3);
    struct error *error = NULL;
    if (status != LUA_OK) {
        error = status == LUA_ERRMEM ? error_no_memory() : context_poll(bind_context(L));
        if (!error)
            error = error_new("%s", lua_tostring(L, -1));
    }
    lua_pop(L, 2);
    return error;
}

static struct lua_readers *push_function(lua_State *L, const char *name) {
    lua_getiuservalue(L, 1, 1);
    lua_getfield(L, -1, name);
    return lua_touserdata(L, 1);
}

/* Adds the reader on top of the stack: {name, is_binary, {grade, pattern}...}. */
static void add_reader(lua_State *L, struct script_readers *readers) {
    static const char *const grades[] = {"none", "weak", "marker", "shape", "magic", NULL};
    int reader = lua_gettop(L);
    lua_getfield(L, reader, "is_binary");
    bind_check(L, script_readers_add(readers, bind_string_field(L, reader, "name"),
                                     lua_toboolean(L, reader + 1)));
    for (lua_Integer i = 1; lua_rawgeti(L, reader, i) == LUA_TTABLE; i++) {
        lua_getfield(L, -1, "grade");
        enum match match = (enum match)luaL_checkoption(L, -1, NULL, grades);
        lua_pop(L, 1);
        const char *pattern = bind_string_field(L, -1, "pattern");
        bind_check(L, script_readers_add_pattern(readers, match, pattern));
        lua_pop(L, 1);
    }
    lua_settop(L, reader);
}

static int declare_in_lua(lua_State *L) {
    struct lua_readers *own = push_function(L, "list");
    lua_call(L, 0, 1);
    for (lua_Integer i = 1; lua_rawgeti(L, -1, i) == LUA_TTABLE; i++) {
        add_reader(L, &own->readers);
        lua_pop(L, 1);
    }
    return 0;
}

static int read_in_lua(lua_State *L) {
    struct lua_readers *own = push_function(L, "read");
    lua_pushstring(L, own->name);
    struct input **handle = bind_new(L, INPUT_TYPE, sizeof(struct input *));
    *handle = input_retain(own->input);
    lua_pushstring(L, own->input->path);
    lua_pushinteger(L, (lua_Integer)own->input->size);
    lua_pushstring(L, own->input->damage);
    lua_call(L, 5, 1);
    *own->profile = profile_retain(view_profile(bind_check_view(L, -1)));
    lua_toclose(L, -1); /* so that the loader is the profile's only holder */
    return 0;
}

static struct error *declare(struct script_readers *readers) {
    return call_protected((struct lua_readers *)readers, declare_in_lua);
}

static struct error *read_input(struct script_readers *readers, const char *name,
                                struct input *input, struct profile **profile) {
    struct lua_readers *own = (struct lua_readers *)readers;
    own->name = name;
    own->input = input;
    own->profile = profile;
    return call_protected(own, read_in_lua);
}

struct script_readers *bind_push_script_readers(lua_State *L, int functions) {
    luaL_checktype(L, functions, LUA_TTABLE);
    struct lua_readers *own = bind_new(L, READERS_TYPE, sizeof *own);
    *own = (struct lua_readers){
        .readers = {.declare = declare, .read = read_input}, .L = L, .index = lua_gettop(L)};
    lua_pushvalue(L, functions);
    lua_setiuservalue(L, -2, 1);
    return &own->readers;
}

/* input_bytes(handle, offset, size): at most that many bytes */
static int input_bytes(lua_State *L) {
    const struct input *input = *(struct input **)luaL_checkudata(L, 1, INPUT_TYPE);
    if (!input)
        return luaL_error(L, "the input can be read only while its reader runs");
    uint64_t offset = MIN((uint64_t)luaL_checkinteger(L, 2), input->size);
    size_t size = (size_t)MIN((uint64_t)luaL_checkinteger(L, 3), input->size - offset);
    luaL_Buffer bytes;
    bind_check(L, input_read(input, offset, luaL_buffinitsize(L, &bytes, size), size));
    luaL_pushresultsize(&bytes, size);
    return 1;
}

void bind_script_readers(lua_State *L) {
    bind_define_type(L, READERS_TYPE, (luaL_Reg[]){{"__gc", readers_release}, {0}});
    bind_define_type(
        L, INPUT_TYPE,
        (luaL_Reg[]){{"__gc", input_handle_release}, {"__close", input_handle_release}, {0}});
    luaL_setfuncs(L, (luaL_Reg[]){{"input_bytes", input_bytes}, {0}}, 0);
}
