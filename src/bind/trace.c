/* The trace userdata, and opening files. A trace's methods are Lua's, as is its user value. */
#include "binding.h"

#include "profsh/load.h"
#include "profsh/readers.h"

#define PATHS_TYPE "profsh.Paths"

struct trace {
    struct view *view;
    struct profile *profile; /* only until it has a view */
};

static int trace_release(lua_State *L) {
    struct trace *trace = luaL_checkudata(L, 1, TRACE_TYPE);
    view_release(&trace->view);
    profile_release(&trace->profile);
    return 0;
}

struct view *bind_check_view(lua_State *L, int index) {
    struct trace *trace = luaL_checkudata(L, index, TRACE_TYPE);
    if (!trace->view)
        luaL_error(L, "the trace has been closed");
    return trace->view;
}

struct view *bind_hold_view(lua_State *L, int index) {
    index = lua_absindex(L, index);
    struct view **held = bind_new_view(L);
    *held = view_retain(bind_check_view(L, index));
    lua_replace(L, index);
    return *held;
}

void bind_replace_view(lua_State *L, int index, struct view *view) {
    struct view *old = bind_check_view(L, index);
    ((struct trace *)lua_touserdata(L, index))->view = view_retain(view);
    view_release(&old);
}

struct view **bind_new_view(lua_State *L) {
    return &((struct trace *)bind_new(L, TRACE_TYPE, sizeof(struct trace)))->view;
}

void bind_view_made(lua_State *L, struct error *error, struct view *const *slot) {
    bind_check(L, error);
    bind_account(L, view_own_size(*slot));
}

struct profile **bind_new_profile(lua_State *L) {
    return &((struct trace *)bind_new(L, TRACE_TYPE, sizeof(struct trace)))->profile;
}

void bind_open_profile(lua_State *L, int index) {
    struct trace *trace = lua_touserdata(L, index);
    struct error *error = view_open(bind_context(L), trace->profile, &trace->view);
    profile_release(&trace->profile);
    bind_view_made(L, error, &trace->view);
}

static bool flag_field(lua_State *L, int index, const char *name) {
    lua_getfield(L, index, name);
    bool flag = lua_toboolean(L, -1);
    lua_pop(L, 1);
    return flag;
}

/* open(paths, options, symbol folders, jobs, {list, read}, needs) */
static int open_traces(lua_State *L) {
    lua_settop(L, 6);
    luaL_checktype(L, 2, LUA_TTABLE);
    struct open_options options = {.debuginfod = flag_field(L, 2, "debuginfod"),
                                   .every_kind = flag_field(L, 2, "every_kind"),
                                   .keep_inputs = flag_field(L, 2, "keep_inputs"),
                                   .interpreter_frames = flag_field(L, 2, "interpreter_frames"),
                                   .profiler_frames = flag_field(L, 2, "profiler_frames"),
                                   .records = flag_field(L, 2, "records"),
                                   .skip_unreadable = flag_field(L, 2, "skip_unreadable"),
                                   .strict = flag_field(L, 2, "strict")};
    options.format = bind_string_field(L, 2, "input_format");
    options.script_readers = bind_push_script_readers(L, 5);
    options.exe = bind_string_field(L, 2, "exe");
    options.sysroot = bind_string_field(L, 2, "sysroot");
    options.kallsyms = bind_string_field(L, 2, "kallsyms");
    options.mapping = bind_string_field(L, 2, "mapping");
    options.symbol_folders = bind_check_strings(L, 3, &options.symbol_folder_count);
    options.needs = bind_check_strings(L, 6, &options.need_count);
    size_t count;
    const char **paths = bind_check_strings(L, 1, &count);
    struct context *context = bind_context(L);
    lua_Integer jobs = luaL_optinteger(L, 4, context->jobs);
    context->jobs = (unsigned)MAX(MIN(jobs, JOBS_LIMIT), 1);
    bind_check(L, load_profile(context, paths, count, &options, bind_new_profile(L)));
    bind_open_profile(L, -1);
    return 1;
}

static int paths_release(lua_State *L) {
    trace_list_free(luaL_checkudata(L, 1, PATHS_TYPE));
    return 0;
}

/* list_traces(paths) */
static int list_paths(lua_State *L) {
    size_t count;
    const char **paths = bind_check_strings(L, 1, &count);
    struct trace_list *traces = bind_new(L, PATHS_TYPE, sizeof *traces);
    bind_check(L, list_traces(paths, count, traces));
    lua_newtable(L);
    for (size_t i = 0; i < traces->paths.count; i++) {
        lua_pushstring(L, traces->paths.items[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

static int is_closed(lua_State *L) {
    lua_pushboolean(L, !((struct trace *)luaL_checkudata(L, 1, TRACE_TYPE))->view);
    return 1;
}

/* state(trace): a table for Lua's own notes on it */
static int trace_state(lua_State *L) {
    luaL_checkudata(L, 1, TRACE_TYPE);
    if (lua_getiuservalue(L, 1, 1) == LUA_TNIL) {
        lua_newtable(L);
        lua_pushvalue(L, -1);
        lua_setiuservalue(L, 1, 1);
    }
    return 1;
}

/* define_trace(index, tostring) */
static int define_trace(lua_State *L) {
    lua_settop(L, 2);
    luaL_getmetatable(L, TRACE_TYPE);
    lua_insert(L, 1);
    lua_setfield(L, 1, "__tostring");
    lua_setfield(L, 1, "__index");
    return 0;
}

void bind_traces(lua_State *L) {
    bind_define_type(L, TRACE_TYPE,
                     (luaL_Reg[]){{"__gc", trace_release}, {"__close", trace_release}, {0}});
    bind_define_type(L, PATHS_TYPE, (luaL_Reg[]){{"__gc", paths_release}, {0}});
    static const luaL_Reg functions[] = {{"open", open_traces},
                                         {"close", trace_release},
                                         {"list_traces", list_paths},
                                         {"is_closed", is_closed},
                                         {"state", trace_state},
                                         {"define_trace", define_trace},
                                         {0}};
    luaL_setfuncs(L, functions, 0);
    lua_newtable(L);
    for (size_t i = 0; all_readers[i]; i++) {
        lua_pushstring(L, all_readers[i]->name);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_setfield(L, -2, "formats");
}
