/* The verbs. Each takes a trace first and returns a new trace. trace/views.lua parses the user's
 * arguments, and reports the matchers that end up in `unmatched`. */
#include "binding.h"

/* `call` puts its view in `slot`. */
#define RETURN_VIEW(call)                                                                          \
    do {                                                                                           \
        struct view **slot = bind_new_view(L);                                                     \
        bind_view_made(L, call, slot);                                                             \
        return 1;                                                                                  \
    } while (0)

/* metric(trace, names) */
static int metric(lua_State *L) {
    size_t count;
    const char **names = bind_check_strings(L, 2, &count);
    RETURN_VIEW(view_metric(bind_check_view(L, 1), names, count, slot));
}

static int kind(lua_State *L) {
    RETURN_VIEW(view_kind(bind_check_view(L, 1), luaL_checkstring(L, 2), slot));
}

static int at(lua_State *L) {
    RETURN_VIEW(view_at(bind_check_view(L, 1), luaL_checkinteger(L, 2), slot));
}

/* members(trace, id field, name field, wanted, unmatched) */
static int members(lua_State *L) {
    size_t count;
    luaL_checktype(L, 5, LUA_TTABLE);
    const char **strings = bind_check_strings(L, 4, &count);
    struct text *wanted = bind_scratch(L, count, sizeof *wanted);
    bool *found = bind_scratch(L, count, sizeof *found);
    for (size_t i = 0; i < count; i++)
        wanted[i] = text_of(strings[i]);
    struct view **slot = bind_new_view(L);
    bind_view_made(L,
                   view_members(bind_check_view(L, 1), luaL_checkstring(L, 2),
                                luaL_checkstring(L, 3), wanted, count, found, slot),
                   slot);
    for (size_t i = 0; i < count; i++)
        if (!found[i]) {
            lua_rawgeti(L, 4, (lua_Integer)i + 1);
            lua_rawseti(L, 5, (lua_Integer)lua_rawlen(L, 5) + 1);
        }
    return 1;
}

/* sections(trace, first, last), where -1 is the last */
static int sections(lua_State *L) {
    RETURN_VIEW(view_sections(bind_check_view(L, 1), luaL_checkinteger(L, 2),
                              luaL_checkinteger(L, 3), slot));
}

static int window(lua_State *L) {
    RETURN_VIEW(
        view_window(bind_check_view(L, 1), luaL_checkinteger(L, 2), luaL_checkinteger(L, 3), slot));
}

/* during(trace, spans), packed as "jjjjj": source, pid, tid, start, end */
static int during(lua_State *L) {
    struct text packed = bind_check_text(L, 2);
    size_t count = packed.size / sizeof(struct span);
    struct span *spans = bind_scratch(L, count, sizeof *spans);
    memcpy(spans, packed.data, count * sizeof *spans);
    RETURN_VIEW(view_during(bind_check_view(L, 1), spans, count, slot));
}

/* where(trace, expression): the trace, and unmatched patterns on a line each */
static int where(lua_State *L) {
    struct text expression = bind_check_text(L, 2);
    struct buffer *unmatched = bind_new_buffer(L);
    struct view **slot = bind_new_view(L);
    bind_view_made(L, view_where(bind_check_view(L, 1), expression, unmatched, slot), slot);
    bind_push_text(L, buffer_text(unmatched));
    return 2;
}

/* by_frames(trace, verb, matchers, unmatched) */
static int by_frames(lua_State *L) {
    static const char *const names[] = {"include", "exclude", "focus", "hide",
                                        "only",    "prune",   NULL};
    static frame_verb *const verbs[] = {view_include, view_exclude, view_focus,
                                        view_hide,    view_only,    view_prune};
    frame_verb *verb = verbs[luaL_checkoption(L, 2, NULL, names)];
    struct view *view = bind_hold_view(L, 1);
    const uint8_t *frames = bind_match(L, view, 3, 4);
    RETURN_VIEW(verb(view, frames, slot));
}

/* sequence(trace, a list of matchers for each step, unmatched) */
static int sequence(lua_State *L) {
    struct view *view = bind_hold_view(L, 1);
    luaL_checktype(L, 2, LUA_TTABLE);
    size_t count = lua_rawlen(L, 2);
    const uint8_t **steps = bind_scratch(L, count, sizeof *steps);
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, 2, (lua_Integer)i + 1);
        steps[i] = bind_match(L, view, -1, 3);
    }
    RETURN_VIEW(view_sequence(view, steps, count, slot));
}

static int depth(lua_State *L) {
    lua_Integer frames = luaL_checkinteger(L, 2);
    luaL_argcheck(L, frames > 0, 2, "must be at least 1");
    RETURN_VIEW(view_depth(bind_check_view(L, 1), (uint32_t)MIN(frames, ID_LIMIT), slot));
}

static int invert(lua_State *L) {
    RETURN_VIEW(view_invert(bind_check_view(L, 1), slot));
}

static int fold_recursion(lua_State *L) {
    RETURN_VIEW(view_fold_recursion(bind_check_view(L, 1), slot));
}

static int inlines(lua_State *L) {
    bool expand = lua_toboolean(L, 2);
    RETURN_VIEW(view_inlines(bind_check_view(L, 1), expand, slot));
}

/* Pushes an array of the strings that the table at `index` has for the profile's frames. */
static string_id *read_answers(lua_State *L, struct profile *profile, int index) {
    luaL_checktype(L, index, LUA_TTABLE);
    size_t count = profile->frames.count;
    string_id *answers = bind_scratch(L, count, sizeof *answers);
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
        frame_id frame = bind_frame_id(L, -2, profile);
        luaL_argcheck(L, frame && frame < count, index, "not a frame of this trace");
        answers[frame] = profile_string(profile, bind_check_text(L, -1));
    }
    bind_check(L, profile_check(profile));
    return answers;
}

/* Copies each frame's answer to all frames of the same function. */
static void spread_by_function(lua_State *L, const struct profile *profile, string_id *answers,
                               size_t count) {
    string_id *by_function = bind_scratch(L, profile->functions.count, sizeof *by_function);
    for (frame_id frame = 1; frame < count; frame++)
        if (answers[frame])
            by_function[profile->frames.items[frame].function] = answers[frame];
    for (frame_id frame = 1; frame < count; frame++)
        answers[frame] = by_function[profile->frames.items[frame].function];
}

/* rename(trace, names by frame, whether they keep their module, whether each is for its function)
 */
static int rename_frames(lua_State *L) {
    struct view *view = bind_hold_view(L, 1);
    bool keeps_module = lua_toboolean(L, 3), is_by_function = lua_toboolean(L, 4);
    size_t count = view_profile(view)->frames.count;
    string_id *names = read_answers(L, view_profile(view), 2);
    if (is_by_function)
        spread_by_function(L, view_profile(view), names, count);
    RETURN_VIEW(view_rename(view, names, keeps_module, slot));
}

/* label(trace, name, values by frame) */
static int label(lua_State *L) {
    struct view *view = bind_hold_view(L, 1);
    const string_id *answers = read_answers(L, view_profile(view), 3);
    RETURN_VIEW(view_label(view, luaL_checkstring(L, 2), answers, slot));
}

static int root(lua_State *L) {
    RETURN_VIEW(view_root(bind_check_view(L, 1), luaL_checkstring(L, 2), slot));
}

/* base(trace, baseline, normalize) */
static int base(lua_State *L) {
    bool normalize = lua_toboolean(L, 3);
    RETURN_VIEW(view_base(bind_check_view(L, 1), bind_check_view(L, 2), normalize, slot));
}

/* pair(first, second, keys) */
static int pair(lua_State *L) {
    size_t count;
    const char **keys = bind_check_strings(L, 3, &count);
    RETURN_VIEW(view_pair(bind_check_view(L, 1), bind_check_view(L, 2), keys, count, slot));
}

static int merge(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    size_t count = lua_rawlen(L, 1);
    luaL_argcheck(L, count, 1, "the list is empty");
    struct view **views = bind_scratch(L, count, sizeof(struct view *));
    struct view **slot = bind_new_view(L);
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, 1, (lua_Integer)i + 1);
        views[i] = bind_check_view(L, -1);
        lua_pop(L, 1);
    }
    bind_view_made(L, view_merge(views, count, slot), slot);
    return 1;
}

/* align(traces): a list of their views that all sum the same thing */
static int align(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    size_t count = lua_rawlen(L, 1);
    struct view **views = bind_scratch(L, count, sizeof(struct view *));
    struct view ***slots = bind_scratch(L, count, sizeof(struct view **));
    lua_createtable(L, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        slots[i] = bind_new_view(L);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, 1, (lua_Integer)i + 1);
        views[i] = bind_check_view(L, -1);
        lua_pop(L, 1);
    }
    bind_check(L, views_align(views, count, slots));
    return 1;
}

/* single_calls(trace, matchers or nil, unmatched) */
static int single_calls(lua_State *L) {
    struct view *view = bind_hold_view(L, 1);
    const uint8_t *frames = lua_isnoneornil(L, 2) ? NULL : bind_match(L, view, 2, 3);
    RETURN_VIEW(view_single_calls(view, frames, slot));
}

void bind_views(lua_State *L) {
    static const luaL_Reg functions[] = {{"metric", metric},
                                         {"kind", kind},
                                         {"at", at},
                                         {"members", members},
                                         {"sections", sections},
                                         {"window", window},
                                         {"during", during},
                                         {"where", where},
                                         {"by_frames", by_frames},
                                         {"sequence", sequence},
                                         {"depth", depth},
                                         {"invert", invert},
                                         {"fold_recursion", fold_recursion},
                                         {"inlines", inlines},
                                         {"rename", rename_frames},
                                         {"label", label},
                                         {"root", root},
                                         {"base", base},
                                         {"merge", merge},
                                         {"pair", pair},
                                         {"align", align},
                                         {"single_calls", single_calls},
                                         {0}};
    luaL_setfuncs(L, functions, 0);
}
