/* The cells of a result. table/init.lua wraps them; an order of rows is a Lua string of
 * 32-bit row numbers, from 0. */
#include "binding.h"

#define CELLS_TYPE "profsh.Cells"

static int cells_release(lua_State *L) {
    table_free(luaL_checkudata(L, 1, CELLS_TYPE));
    return 0;
}

struct table *bind_new_table(lua_State *L) {
    return bind_new(L, CELLS_TYPE, sizeof(struct table));
}

void bind_table_made(lua_State *L, struct error *error, const struct table *table) {
    bind_check(L, error);
    bind_account(L, (table->cells.count + table->stacks.nodes.count) * sizeof(int64_t));
}

/* Names repeat from row to row, and Lua would copy and hash a long one each time. */
static void push_cached_text(lua_State *L, const struct table *table, int64_t cell, int texts) {
    if (lua_rawgeti(L, texts, cell) != LUA_TNIL)
        return;
    lua_pop(L, 1);
    bind_push_text(L, profile_text(table->profile, (string_id)cell));
    lua_pushvalue(L, -1);
    lua_rawseti(L, texts, cell);
}

/* The Lua table at `texts` has the texts that were read, by id. */
static void push_cell(lua_State *L, const struct table *table, size_t column, int64_t cell,
                      int texts) {
    enum value_type type = table->columns.items[column].type;
    if (type == VALUE_STACK)
        bind_push_stack(L, table->profile, &table->stacks, (stack_id)cell);
    else if (type == VALUE_TEXT && cell != VALUE_NIL)
        push_cached_text(L, table, cell, texts);
    else
        bind_push_value(L, table->profile, type, cell);
}

/* Its upvalues are the cells, the column, and the texts. */
static int read_cell(lua_State *L) {
    const struct table *table = lua_touserdata(L, lua_upvalueindex(1));
    size_t column = (size_t)lua_tointeger(L, lua_upvalueindex(2));
    size_t row = (size_t)luaL_checkinteger(L, 1);
    luaL_argcheck(L, row < table->row_count, 1, "no such row");
    push_cell(L, table, column, table_cell(table, row, column), lua_upvalueindex(3));
    return 1;
}

static void push_column(lua_State *L, const struct table *table, size_t index) {
    const struct table_column *column = &table->columns.items[index];
    lua_newtable(L);
    bind_set_string(L, "name", column->name);
    if (column->type == VALUE_STACK)
        bind_set_string(L, "unit", "stack");
    else if (column->type == VALUE_BOOLEAN)
        bind_set_string(L, "unit", "boolean");
    else
        bind_set_string(L, "unit", unit_name(column->unit));
    bind_set_integer(L, "share", column->is_share ? column->whole : VALUE_NIL);
    if (column->is_detail)
        bind_set_boolean(L, "detail", true);
}

/* unpack_table(cells): columns, a function for each from row to value, count, order, facts */
static int unpack_table(lua_State *L) {
    const struct table *table = luaL_checkudata(L, 1, CELLS_TYPE);
    luaL_argcheck(L, table->profile, 1, "the table has been collected");
    lua_settop(L, 1);
    lua_newtable(L); /* the texts */
    lua_newtable(L);
    lua_newtable(L);
    for (size_t i = 0; i < table->columns.count; i++) {
        push_column(L, table, i);
        lua_rawseti(L, -3, (lua_Integer)i + 1);
        lua_pushvalue(L, 1);
        lua_pushinteger(L, (lua_Integer)i);
        lua_pushvalue(L, 2);
        lua_pushcclosure(L, read_cell, 3);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_pushinteger(L, (lua_Integer)table->row_count);
    if (table->order)
        lua_pushlstring(L, (const char *)table->order, table->row_count * sizeof *table->order);
    else
        lua_pushnil(L);
    lua_newtable(L);
    bind_set_string(L, "metric", table->measure.names[0]);
    bind_set_string(L, "quantity", table->measure.quantity);
    bind_set_string(L, "unit", unit_name(measure_spec(&table->measure, 0)->unit));
    bind_set_integer(L, "total", table->total);
    return 5;
}

/* make_row(names, readers, stored row). Unlike Lua, C can size the row once. */
static int make_row(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    luaL_checktype(L, 2, LUA_TTABLE);
    int count = (int)lua_rawlen(L, 1);
    lua_settop(L, 3);
    lua_createtable(L, 0, count);
    for (int column = 1; column <= count; column++) {
        lua_rawgeti(L, 1, column);
        lua_rawgeti(L, 2, column);
        lua_pushvalue(L, 3);
        lua_call(L, 1, 1);
        lua_rawset(L, 4);
    }
    return 1;
}

/* Pushes and returns the rows that arguments 2 and 3 name: an order or nil, and a count. */
static uint32_t *check_rows(lua_State *L, const struct table *table, size_t *count) {
    size_t order_size;
    const char *order = luaL_optlstring(L, 2, NULL, &order_size);
    *count = (size_t)luaL_checkinteger(L, 3);
    luaL_argcheck(L, *count <= (order ? order_size / 4 : table->row_count), 3, "bad count");
    uint32_t *rows = bind_scratch(L, *count, sizeof *rows);
    for (size_t i = 0; i < *count; i++) {
        rows[i] = (uint32_t)i;
        if (order)
            memcpy(&rows[i], order + i * sizeof *rows, sizeof *rows);
        luaL_argcheck(L, rows[i] < table->row_count, 2, "no such row");
    }
    return rows;
}

/* read_column(cells, order or nil, count, column from 1): the values as a list */
static int read_column(lua_State *L) {
    const struct table *table = luaL_checkudata(L, 1, CELLS_TYPE);
    size_t count, column = (size_t)luaL_checkinteger(L, 4) - 1;
    luaL_argcheck(L, column < table->columns.count, 4, "no such column");
    const uint32_t *rows = check_rows(L, table, &count);
    int64_t *cells = bind_scratch(L, count, sizeof *cells);
    for (size_t i = 0; i < count; i++) /* apart from Lua's work, the cache misses overlap */
        cells[i] = table_cell(table, rows[i], column);
    lua_newtable(L);
    int texts = lua_gettop(L);
    lua_createtable(L, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        push_cell(L, table, column, cells[i], texts);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

/* sort_table(cells, order or nil, count, keys): the new order. A key is a column from 1, negated
 * for descending. */
static int sort_table(lua_State *L) {
    const struct table *table = luaL_checkudata(L, 1, CELLS_TYPE);
    luaL_checktype(L, 4, LUA_TTABLE);
    size_t count, key_count = lua_rawlen(L, 4);
    luaL_argcheck(L, key_count, 4, "no keys");
    uint32_t *rows = check_rows(L, table, &count);
    struct sort_key *keys = bind_scratch(L, key_count, sizeof *keys);
    for (size_t i = 0; i < key_count; i++) {
        lua_rawgeti(L, 4, (lua_Integer)i + 1);
        lua_Integer key = lua_tointeger(L, -1);
        keys[i] = (struct sort_key){(key < 0 ? -(size_t)key : (size_t)key) - 1, key < 0, false};
        luaL_argcheck(L, keys[i].column < table->columns.count, 4, "no such column");
        lua_pop(L, 1);
    }
    bind_check(L, table_sort(table, keys, key_count, rows, count));
    lua_pushlstring(L, (const char *)rows, count * sizeof *rows);
    return 1;
}

void bind_tables(lua_State *L) {
    bind_define_type(L, CELLS_TYPE, (luaL_Reg[]){{"__gc", cells_release}, {0}});
    static const luaL_Reg functions[] = {{"unpack_table", unpack_table},
                                         {"make_row", make_row},
                                         {"read_column", read_column},
                                         {"sort_table", sort_table},
                                         {0}};
    luaL_setfuncs(L, functions, 0);
}
