/* Turns matchers into frame sets, and asks Lua functions about frames, once for each. */
#include "binding.h"

#define BUFFER_TYPE "profsh.Buffer"
#define REGEX_TYPE "profsh.Regex"

static int buffer_release(lua_State *L) {
    buffer_free(luaL_checkudata(L, 1, BUFFER_TYPE));
    return 0;
}

struct buffer *bind_new_buffer(lua_State *L) {
    return bind_new(L, BUFFER_TYPE, sizeof(struct buffer));
}

static bool match_by_calling(lua_State *L, struct view *view, int function, uint8_t *frames) {
    size_t count = view_profile(view)->frames.count;
    bool found = false;
    view_mark_frames(view, frames);
    bind_push_frames(L, view_profile(view));
    for (frame_id frame = 1; frame < count; frame++) {
        if (!frames[frame])
            continue;
        lua_pushvalue(L, function);
        bind_push_frame(L, -2, frame);
        lua_call(L, 1, 1);
        found |= frames[frame] = lua_toboolean(L, -1);
        lua_pop(L, 1);
    }
    return found;
}

static bool match_one(lua_State *L, struct view *view, int matcher, uint8_t *frames) {
    struct text identity[3];
    bool found = false;
    if (lua_type(L, matcher) == LUA_TFUNCTION)
        return match_by_calling(L, view, matcher, frames);
    if (lua_type(L, matcher) == LUA_TSTRING) {
        bind_check(L, match_pattern(view, bind_check_text(L, matcher), frames, &found));
        return found;
    }
    if (!bind_frame_identity(L, matcher, identity)) {
        if (!lua_istable(L, matcher) || !bind_string_field(L, matcher, "name"))
            luaL_error(L, "a matcher is a name, a /regex/, a row, a frame or a function, not a %s",
                       luaL_typename(L, matcher));
        identity[0] = text_of(bind_string_field(L, matcher, "name"));
        identity[1] = text_of(bind_string_field(L, matcher, "signature"));
        identity[2] = text_of(bind_string_field(L, matcher, "module"));
    }
    return match_function(view, identity[0], identity[1], identity[2], frames);
}

const uint8_t *bind_match(lua_State *L, struct view *view, int matchers, int unmatched) {
    matchers = lua_absindex(L, matchers);
    luaL_checktype(L, matchers, LUA_TTABLE);
    luaL_checktype(L, unmatched, LUA_TTABLE);
    /* A matcher may add frames to the profile, but none that this view's stacks have. */
    size_t count = view_profile(view)->frames.count;
    uint8_t *all = bind_scratch(L, count, 1);
    int top = lua_gettop(L);
    for (lua_Integer i = 1; lua_rawgeti(L, matchers, i) != LUA_TNIL; i++) {
        uint8_t *frames = bind_scratch(L, view_profile(view)->frames.count, 1);
        if (!match_one(L, view, top + 1, frames)) {
            lua_pushvalue(L, top + 1);
            lua_rawseti(L, unmatched, (lua_Integer)lua_rawlen(L, unmatched) + 1);
        }
        for (size_t frame = 0; frame < count; frame++)
            all[frame] |= frames[frame];
        lua_settop(L, top);
    }
    lua_settop(L, top);
    return all;
}

/* frames(trace, matchers or nil, unmatched): the distinct frames that match */
static int list_frames(lua_State *L) {
    lua_settop(L, 3);
    struct view *view = bind_hold_view(L, 1);
    size_t count = view_profile(view)->frames.count;
    uint8_t *used = bind_scratch(L, count, 1);
    view_mark_frames(view, used);
    const uint8_t *wanted = lua_isnil(L, 2) ? used : bind_match(L, view, 2, 3);
    bind_push_frames(L, view_profile(view));
    lua_newtable(L);
    lua_Integer listed = 0;
    for (frame_id frame = 1; frame < count; frame++)
        if (used[frame] && wanted[frame]) {
            bind_push_frame(L, -2, frame);
            lua_rawseti(L, -2, ++listed);
        }
    return 1;
}

/* function_frames(trace): one of the frames of each function */
static int list_function_frames(lua_State *L) {
    struct view *view = bind_hold_view(L, 1);
    struct profile *profile = view_profile(view);
    size_t count = profile->frames.count;
    uint8_t *used = bind_scratch(L, count, 1), *seen = bind_scratch(L, profile->functions.count, 1);
    view_mark_frames(view, used);
    bind_push_frames(L, profile);
    lua_newtable(L);
    for (frame_id frame = 1, listed = 0; frame < count; frame++)
        if (used[frame] && !seen[profile->frames.items[frame].function]) {
            seen[profile->frames.items[frame].function] = true;
            bind_push_frame(L, -2, frame);
            lua_rawseti(L, -2, ++listed);
        }
    return 1;
}

static int regex_release(lua_State *L) {
    regex_free(luaL_checkudata(L, 1, REGEX_TYPE));
    return 0;
}

/* Its upvalues are the regex, the replacement and a buffer. */
static int substitute(lua_State *L) {
    struct regex **regex = lua_touserdata(L, lua_upvalueindex(1));
    struct buffer *out = lua_touserdata(L, lua_upvalueindex(3));
    luaL_argcheck(L, *regex, 1, "the regular expression has been collected");
    out->size = 0;
    bind_check(L, regex_replace(*regex, bind_check_text(L, 1),
                                bind_check_text(L, lua_upvalueindex(2)), out));
    bind_push_text(L, buffer_text(out));
    return 1;
}

/* substitution(pattern, replacement): a function of the subject, or nil if this is no /regex/ */
static int substitution(lua_State *L) {
    struct text pattern = bind_check_text(L, 1);
    luaL_checkstring(L, 2);
    if (!is_regex(pattern))
        return 0;
    bind_check(L, regex_compile(pattern, bind_new(L, REGEX_TYPE, sizeof(struct regex *))));
    lua_pushvalue(L, 2);
    bind_new_buffer(L);
    lua_pushcclosure(L, substitute, 3);
    return 1;
}

void bind_matchers(lua_State *L) {
    bind_define_type(L, BUFFER_TYPE, (luaL_Reg[]){{"__gc", buffer_release}, {0}});
    bind_define_type(L, REGEX_TYPE, (luaL_Reg[]){{"__gc", regex_release}, {0}});
    static const luaL_Reg functions[] = {{"frames", list_frames},
                                         {"function_frames", list_function_frames},
                                         {"substitution", substitution},
                                         {0}};
    luaL_setfuncs(L, functions, 0);
}
