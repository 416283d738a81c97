/* Makes a trace with an event for each row of a table, so that the table can use the same
 * expressions and aggregates as a trace. */
#include "binding.h"

#include "profsh/event_writer.h"

#include <math.h>

static enum unit check_unit(lua_State *L, const char *name) {
    for (enum unit unit = 0; name && unit < UNIT_COUNT_OF; unit++)
        if (!strcmp(unit_name(unit), name))
            return unit;
    return luaL_error(L, "a column has no known unit");
}

/* The cell for the value on top of the stack. */
static int64_t cell_of(lua_State *L, struct profile *profile, enum unit unit) {
    bool is_nil = lua_isnil(L, -1);
    if (unit == UNIT_TEXT)
        return is_nil ? 0 : profile_string(profile, bind_check_text(L, -1));
    if (unit == UNIT_RATIO) {
        double real = is_nil ? NAN : luaL_checknumber(L, -1);
        return value_from_real(isfinite(real) ? real + 0.0 : NAN);
    }
    if (is_nil)
        return VALUE_NIL;
    return unit == UNIT_BOOLEAN ? lua_toboolean(L, -1) : luaL_checkinteger(L, -1);
}

/* rows_as_trace(columns, count). Each column has `name`, `unit` and `values`. The one metric,
 * "(rows)", is 1 for each event. */
static int rows_as_trace(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    size_t count = (size_t)luaL_checkinteger(L, 2), width = lua_rawlen(L, 1) + 1;
    lua_settop(L, 2);
    struct profile **slot = bind_new_profile(L);
    struct profile *profile = *slot = profile_create();
    if (!profile || !vec_push(&profile->sources, (struct source){.section_count = 1}))
        bind_check(L, error_no_memory());
    struct kind *kind =
        profile_kind(profile, "the table's", &(struct column_spec)METRIC("(rows)", UNIT_COUNT), 1);
    bind_check(L, profile_check(profile));
    int64_t *cells = bind_scratch(L, count, width * sizeof *cells);
    for (size_t column = 1; column < width; column++) {
        lua_rawgeti(L, 1, (lua_Integer)column);
        enum unit unit = check_unit(L, bind_string_field(L, -1, "unit"));
        profile_column(profile, kind,
                       (struct column_spec)FIELD(bind_string_field(L, -1, "name"), unit));
        lua_getfield(L, -1, "values");
        for (size_t row = 0; row < count; row++) {
            lua_geti(L, -1, (lua_Integer)row + 1);
            cells[row * width + column] = cell_of(L, profile, unit);
            lua_pop(L, 1);
        }
        lua_settop(L, 4);
    }
    bind_check(L, profile_check(profile));
    struct event_writer writer = event_writer_begin(profile, kind);
    for (size_t row = 0; row < count; row++) {
        cells[row * width] = 1;
        event_writer_add(&writer, 0, cells + row * width);
    }
    event_writer_end(&writer);
    bind_check(L, profile_seal(profile));
    lua_settop(L, 3);
    bind_open_profile(L, 3);
    return 1;
}

void bind_rows_as_trace(lua_State *L) {
    luaL_setfuncs(L, (luaL_Reg[]){{"rows_as_trace", rows_as_trace}, {0}}, 0);
}
