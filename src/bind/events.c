/* The cursor of events(). Its user value maps each name that was read to a field, so that reading
 * one allocates nothing. */
#include "binding.h"

#define EVENT_TYPE "profsh.Event"

struct event {
    struct event_cursor *cursor;
    struct profile *profile;
    bool is_current;
};

static int event_release(lua_State *L) {
    struct event *event = luaL_checkudata(L, 1, EVENT_TYPE);
    event_cursor_free(&event->cursor);
    event->is_current = false;
    return 0;
}

/* Returns the field that the key names, or NULL for "stack". */
static const struct field *look_up_field(lua_State *L, const struct event *event) {
    const char *name = luaL_checkstring(L, 2);
    if (!strcmp(name, "stack"))
        return NULL;
    struct field *field = bind_scratch(L, 1, sizeof *field);
    bind_check(L, event_cursor_field(event->cursor, name, field));
    lua_pushvalue(L, 2);
    lua_insert(L, -2);
    lua_rawset(L, 3);
    return field;
}

/* Only the metatable reaches this, and scripts cannot reach the metatable: no check is needed. */
static int event_index(lua_State *L) {
    const struct event *event = lua_touserdata(L, 1);
    if (!event->is_current)
        return luaL_error(L, "an event can be read only inside its turn of the loop");
    lua_getiuservalue(L, 1, 1);
    lua_pushvalue(L, 2);
    lua_rawget(L, 3);
    const struct field *field = lua_touserdata(L, -1);
    if (field || (field = look_up_field(L, event)))
        bind_push_value(L, event->profile, field->unit == UNIT_TEXT ? VALUE_TEXT : VALUE_INTEGER,
                        event_cursor_value(event->cursor, field));
    else
        bind_push_stack(L, event->profile, event_cursor_stacks(event->cursor),
                        event_cursor_stack(event->cursor));
    return 1;
}

static int next_event(lua_State *L) {
    struct event *event = lua_touserdata(L, lua_upvalueindex(1));
    event->is_current = event->cursor && event_cursor_next(event->cursor);
    if (event->is_current)
        lua_pushvalue(L, lua_upvalueindex(1));
    else
        lua_pushnil(L);
    return 1;
}

/* events(trace, whether in time order): an iterator */
static int events(lua_State *L) {
    bool by_time = lua_toboolean(L, 2);
    struct event *event = bind_new(L, EVENT_TYPE, sizeof *event);
    lua_newtable(L);
    lua_setiuservalue(L, -2, 1);
    struct view *view = bind_check_view(L, 1);
    event->profile = view_profile(view);
    bind_check(
        L, event_cursor_open(view, by_time ? EVENTS_BY_TIME : EVENTS_AS_STORED, &event->cursor));
    lua_pushcclosure(L, next_event, 1);
    return 1;
}

void bind_events(lua_State *L) {
    bind_define_type(L, EVENT_TYPE,
                     (luaL_Reg[]){{"__index", event_index}, {"__gc", event_release}, {0}});
    luaL_setfuncs(L, (luaL_Reg[]){{"events", events}, {0}}, 0);
}
