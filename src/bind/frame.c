/* Frames, and stacks as lists of them. A frame of a profile has one userdata, so it can be a key.
 */
#include "binding.h"

#include "profsh/names.h"
#include "profsh/symbols.h"

#define FRAMES_TYPE "profsh.Frames"
#define STACK_TYPE "profsh.Stack"
#define OWNERS_KEY "profsh.frame_owners"

/* Its user value maps ids to frames, and each frame's user value is the owner. */
struct owner {
    struct profile *profile;
};

struct frame_handle {
    const struct owner *owner;
    frame_id id;
};

static int owner_release(lua_State *L) {
    profile_release(&((struct owner *)luaL_checkudata(L, 1, FRAMES_TYPE))->profile);
    return 0;
}

void bind_push_frames(lua_State *L, struct profile *profile) {
    lua_getfield(L, LUA_REGISTRYINDEX, OWNERS_KEY);
    if (lua_rawgetp(L, -1, profile) == LUA_TNIL) {
        lua_pop(L, 1);
        struct owner *owner = bind_new(L, FRAMES_TYPE, sizeof *owner);
        owner->profile = profile_retain(profile);
        lua_createtable(L, (int)profile->frames.count, 0);
        lua_setiuservalue(L, -2, 1);
        lua_pushvalue(L, -1);
        lua_rawsetp(L, -3, profile);
    }
    lua_remove(L, -2);
}

void bind_push_frame(lua_State *L, int frames, frame_id frame) {
    frames = lua_absindex(L, frames);
    lua_getiuservalue(L, frames, 1);
    if (lua_rawgeti(L, -1, frame) == LUA_TNIL) {
        lua_pop(L, 1);
        struct frame_handle *handle = bind_new(L, FRAME_TYPE, sizeof *handle);
        *handle = (struct frame_handle){lua_touserdata(L, frames), frame};
        lua_pushvalue(L, frames);
        lua_setiuservalue(L, -2, 1);
        lua_pushvalue(L, -1);
        lua_rawseti(L, -3, frame);
    }
    lua_remove(L, -2);
}

void bind_push_stack(lua_State *L, struct profile *profile, const struct stack_table *stacks,
                     stack_id stack) {
    int depth = 0;
    for (stack_id at = stack; at; at = stacks->nodes.items[at].parent)
        depth++;
    bind_push_frames(L, profile);
    lua_createtable(L, depth, 0);
    for (; stack; stack = stacks->nodes.items[stack].parent) {
        bind_push_frame(L, -2, stacks->nodes.items[stack].frame);
        lua_rawseti(L, -2, depth--);
    }
    luaL_setmetatable(L, STACK_TYPE);
    lua_remove(L, -2);
}

static struct profile *check_frame(lua_State *L, frame_id *id) {
    const struct frame_handle *handle = luaL_checkudata(L, 1, FRAME_TYPE);
    if (!handle->owner->profile)
        luaL_error(L, "the frame's trace has been collected");
    *id = handle->id;
    return handle->owner->profile;
}

enum property {
    NAME,
    SIGNATURE,
    CLASS,
    METHOD,
    PACKAGE,
    STABLE_NAME,
    MODULE,
    FILE_NAME,
    LINE,
    ADDRESS,
    INLINED,
    UNKNOWN
};
static const char *const properties[] = {"name",        "signature", "class", "method", "package",
                                         "stable_name", "module",    "file",  "line",   "address",
                                         "inlined",     "unknown",   NULL};

/* The text goes through the profile's strings, so that no buffer is held when Lua may raise. */
static string_id derived_name(struct profile *profile, enum property property,
                              const struct function *function, string_id file) {
    AUTO(buffer_free) struct buffer name = {0};
    if (property == PACKAGE)
        name_add_package(&name, profile, function, profile_text(profile, file));
    else
        name_add_stable(&name, profile, function);
    if (name.failed)
        profile_fail(profile, error_no_memory());
    return profile_string(profile, buffer_text(&name));
}

static int frame_index(lua_State *L) {
    frame_id id;
    struct profile *profile = check_frame(L, &id);
    enum property property = (enum property)bind_check_property(L, properties, "a frame");
    if ((property == FILE_NAME || property == LINE) && id >= profile->frames_with_lines)
        bind_check(L, symbols_find_lines(bind_context(L), profile));
    const struct frame *frame = &profile->frames.items[id];
    const struct function *function = frame_function(profile, id);
    const string_id strings[] = {
        [NAME] = function->name,
        [SIGNATURE] = function->signature,
        [CLASS] = function->class_name,
        [MODULE] = function->module ? function->module : profile->modules.items[frame->module].name,
        [FILE_NAME] = frame->file ? frame->file : function->file};
    if (property == PACKAGE || property == STABLE_NAME) {
        string_id name = derived_name(profile, property, function, strings[FILE_NAME]);
        bind_check(L, profile_check(profile));
        bind_push_string(L, profile, name);
    } else if (property == METHOD)
        bind_push_text(L, name_method(profile_text(profile, function->name),
                                      profile_text(profile, function->class_name)));
    else if (property == LINE)
        bind_push_value(L, profile, VALUE_INTEGER, frame->line ? frame->line : VALUE_NIL);
    else if (property == ADDRESS)
        bind_push_value(L, profile, VALUE_INTEGER,
                        frame->address ? (int64_t)frame->address : VALUE_NIL);
    else if (property >= INLINED)
        lua_pushboolean(L, property == INLINED ? frame->inlined : function->unknown);
    else
        bind_push_string(L, profile, strings[property]);
    return 1;
}

static int frame_name(lua_State *L) {
    frame_id id;
    const struct profile *profile = check_frame(L, &id);
    bind_push_text(L, profile_text(profile, frame_function(profile, id)->name));
    return 1;
}

frame_id bind_frame_id(lua_State *L, int index, const struct profile *profile) {
    const struct frame_handle *handle = luaL_testudata(L, index, FRAME_TYPE);
    return handle && handle->owner->profile == profile ? handle->id : 0;
}

bool bind_frame_identity(lua_State *L, int index, struct text identity[3]) {
    const struct frame_handle *handle = luaL_testudata(L, index, FRAME_TYPE);
    const struct profile *profile = handle ? handle->owner->profile : NULL;
    if (!profile)
        return false;
    const struct function *function = frame_function(profile, handle->id);
    identity[0] = profile_text(profile, function->name);
    identity[1] = profile_text(profile, function->signature);
    identity[2] = profile_text(profile, function->module);
    return true;
}

static int stack_names(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    luaL_Buffer names;
    luaL_buffinit(L, &names);
    lua_Integer depth = (lua_Integer)lua_rawlen(L, 1);
    for (lua_Integer i = 1; i <= depth; i++) {
        luaL_addstring(&names, i > 1 ? ";" : "");
        lua_rawgeti(L, 1, i);
        luaL_tolstring(L, -1, NULL);
        lua_remove(L, -2);
        luaL_addvalue(&names);
    }
    luaL_addstring(&names, depth ? "" : "(no stack)");
    luaL_pushresult(&names);
    return 1;
}

void bind_frames(lua_State *L) {
    bind_define_type(L, FRAMES_TYPE, (luaL_Reg[]){{"__gc", owner_release}, {0}});
    bind_define_type(L, FRAME_TYPE,
                     (luaL_Reg[]){{"__index", frame_index}, {"__tostring", frame_name}, {0}});
    bind_define_type(L, STACK_TYPE, (luaL_Reg[]){{"__tostring", stack_names}, {0}});
    if (!luaL_getsubtable(L, LUA_REGISTRYINDEX, OWNERS_KEY)) {
        lua_newtable(L);
        bind_set_string(L, "__mode", "v");
        lua_setmetatable(L, -2);
    }
    lua_pop(L, 1);
}
