/* The queries that return numbers and tables. */
#include "binding.h"

/* `call` fills `table`. */
#define PUSH_TABLE(call)                                                                           \
    do {                                                                                           \
        struct table *table = bind_new_table(L);                                                   \
        bind_table_made(L, call, table);                                                           \
    } while (0)

static int total(lua_State *L) {
    int64_t sum = 0;
    bind_check(L, query_total(bind_check_view(L, 1), &sum));
    lua_pushinteger(L, sum);
    return 1;
}

/* extent(trace): events, start, end, last release */
static int extent(lua_State *L) {
    struct extent found = {0};
    bind_check(L, query_extent(bind_check_view(L, 1), &found));
    lua_pushinteger(L, (lua_Integer)found.events);
    bind_push_value(L, NULL, VALUE_INTEGER, found.start);
    bind_push_value(L, NULL, VALUE_INTEGER, found.end);
    bind_push_value(L, NULL, VALUE_INTEGER, found.last_release);
    return 4;
}

static int peak(lua_State *L) {
    int64_t time = 0;
    bind_check(L, view_find_peak(bind_check_view(L, 1), &time));
    lua_pushinteger(L, time);
    return 1;
}

static int functions(lua_State *L) {
    PUSH_TABLE(query_functions(bind_check_view(L, 1), table));
    return 1;
}

/* neighbours(trace, matchers, unmatched, whether callers rather than callees) */
static int neighbours(lua_State *L) {
    bool callers = lua_toboolean(L, 4);
    struct view *view = bind_hold_view(L, 1);
    const uint8_t *frames = bind_match(L, view, 2, 3);
    PUSH_TABLE((callers ? query_callers : query_callees)(view, frames, table));
    return 1;
}

/* edges(trace, recursion, roots) */
static int edges(lua_State *L) {
    struct edge_options options = {lua_toboolean(L, 2), lua_toboolean(L, 3)};
    PUSH_TABLE(query_edges(bind_check_view(L, 1), options, table));
    return 1;
}

static int stacks(lua_State *L) {
    PUSH_TABLE(query_stacks(bind_check_view(L, 1), table));
    return 1;
}

/* From a list of names and expressions, in turn. */
static struct named_expression *check_expressions(lua_State *L, int index, size_t *count) {
    const char **strings = bind_check_strings(L, index, count);
    *count /= 2;
    struct named_expression *expressions = bind_scratch(L, *count, sizeof *expressions);
    for (size_t i = 0; i < *count; i++)
        expressions[i] = (struct named_expression){strings[2 * i], text_of(strings[2 * i + 1])};
    return expressions;
}

/* group(trace, keys, aggregates): the table, and unmatched patterns on a line each */
static int group(lua_State *L) {
    struct grouping grouping;
    grouping.keys = check_expressions(L, 2, &grouping.key_count);
    grouping.aggregates = check_expressions(L, 3, &grouping.aggregate_count);
    struct buffer *unmatched = bind_new_buffer(L);
    PUSH_TABLE(query_group(bind_check_view(L, 1), grouping, unmatched, table));
    bind_push_text(L, buffer_text(unmatched));
    return 2;
}

/* rows(trace, columns, most): as group */
static int rows(lua_State *L) {
    size_t count, most = (size_t)luaL_optinteger(L, 3, EVERY_ROW);
    const struct named_expression *columns = check_expressions(L, 2, &count);
    luaL_argcheck(L, count, 2, "name at least one column");
    struct buffer *unmatched = bind_new_buffer(L);
    PUSH_TABLE(query_rows(bind_check_view(L, 1), columns, count, most, unmatched, table));
    bind_push_text(L, buffer_text(unmatched));
    return 2;
}

static int timeline(lua_State *L) {
    lua_Integer step = luaL_checkinteger(L, 2);
    luaL_argcheck(L, step > 0, 2, "the step must be above 0");
    PUSH_TABLE(query_timeline(bind_check_view(L, 1), step, table));
    return 1;
}

void bind_results(lua_State *L) {
    static const luaL_Reg queries[] = {{"total", total},
                                       {"extent", extent},
                                       {"peak", peak},
                                       {"functions", functions},
                                       {"edges", edges},
                                       {"stacks", stacks},
                                       {"neighbours", neighbours},
                                       {"group", group},
                                       {"rows", rows},
                                       {"timeline", timeline},
                                       {0}};
    luaL_setfuncs(L, queries, 0);
}
