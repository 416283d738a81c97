/* Queries about single objects of a heap. Each function takes the heap's handle first. */
#include "heap.h"

static void need_graph(lua_State *L, struct heap *heap) {
    if (!heap->graph.count)
        bind_heap_need(L, heap, heap_need_graph);
}

object_id bind_opt_object(lua_State *L, struct heap *heap, int index) {
    need_graph(L, heap);
    lua_Integer object = luaL_optinteger(L, index, 0);
    luaL_argcheck(L, object >= 0 && (size_t)object < heap->graph.count, index, "no such object");
    return (object_id)object;
}

static object_id check_object(lua_State *L, struct heap *heap, int index) {
    object_id object = bind_opt_object(L, heap, index);
    luaL_argcheck(L, object, index, "no such object");
    return object;
}

static int push_number(lua_State *L, uint32_t number) {
    if (number)
        lua_pushinteger(L, number);
    else
        lua_pushnil(L);
    return 1;
}

/* heap_find(id): object */
static int find(lua_State *L) {
    struct heap *heap = bind_check_heap(L, 1)->heap;
    uint64_t id = (uint64_t)luaL_checkinteger(L, 2);
    need_graph(L, heap);
    return push_number(L, heap_find(heap, id));
}

/* heap_next(object or nil, class set): the next object of those classes */
static int next_object(lua_State *L) {
    struct heap *heap = bind_check_heap(L, 1)->heap;
    object_id object = bind_opt_object(L, heap, 2) + 1;
    const char *set = bind_check_class_set(L, heap, 3);
    while (object < heap->graph.count && !set[heap->graph.class_of[object]])
        object++;
    return push_number(L, object < heap->graph.count ? object : 0);
}

/* heap_object(object): class, id, size, and the class that a class object stands for */
static int describe(lua_State *L) {
    struct heap *heap = bind_check_heap(L, 1)->heap;
    object_id object = check_object(L, heap, 2);
    lua_pushinteger(L, heap->graph.class_of[object]);
    lua_pushinteger(L, (lua_Integer)heap_id(heap, object));
    lua_pushinteger(L, (lua_Integer)heap_size(heap, object));
    return 3 + push_number(L, heap_described_class(heap, object));
}

/* heap_class_object(class): object */
static int class_object(lua_State *L) {
    struct heap *heap = bind_check_heap(L, 1)->heap;
    const struct heap_class *class = bind_check_class(L, heap, 2);
    need_graph(L, heap);
    return push_number(L, class->object);
}

/* heap_retained(object, or nil for the root): bytes, whether it is reachable, dominator */
static int retained(lua_State *L) {
    struct heap *heap = bind_check_heap(L, 1)->heap;
    object_id object = bind_opt_object(L, heap, 2);
    if (!heap->tree.count)
        bind_heap_need(L, heap, heap_need_tree);
    uint32_t place = heap->tree.places[object];
    lua_pushinteger(L, place || !object ? (lua_Integer)heap_retained(&heap->tree, place) : 0);
    lua_pushboolean(L, place != 0);
    return 2 + push_number(L, heap->tree.objects[heap->tree.parents[place]]);
}

/* heap_children(object or nil, limit): those that it directly dominates, largest first */
static int children(lua_State *L) {
    struct heap_handle *handle = bind_check_heap(L, 1);
    struct heap *heap = handle->heap;
    object_id object = bind_opt_object(L, heap, 2);
    size_t limit = (size_t)luaL_checkinteger(L, 3);
    if (!heap->tree.count)
        bind_heap_need(L, heap, heap_need_tree);
    uint32_t place = heap->tree.places[object];
    bind_check(L,
               heap_largest_children(heap, place, object && !place ? 0 : limit, &handle->places));
    lua_newtable(L);
    for (size_t i = 0; i < handle->places.count; i++) {
        lua_pushinteger(L, heap->tree.objects[handle->places.items[i]]);
        bind_append(L);
    }
    return 1;
}

/* heap_holder(object): the one before it on its shortest path; true for a root, nil for garbage */
static int holder(lua_State *L) {
    struct heap *heap = bind_check_heap(L, 1)->heap;
    object_id object = check_object(L, heap, 2);
    bind_check(L, heap_need_holder(heap, object));
    if (heap->holders[object] != HELD_BY_ROOT)
        return push_number(L, heap->holders[object]);
    lua_pushboolean(L, true);
    return 1;
}

/* heap_referrers(object): each once */
static int referrers(lua_State *L) {
    struct heap *heap = bind_check_heap(L, 1)->heap;
    object_id object = check_object(L, heap, 2), last = 0;
    if (!heap->referrers)
        bind_heap_need(L, heap, heap_need_referrers);
    lua_newtable(L);
    for (size_t i = heap->referrer_starts[object]; i < heap->referrer_starts[object + 1]; i++)
        if (heap->referrers[i] != last) {
            lua_pushinteger(L, last = heap->referrers[i]);
            bind_append(L);
        }
    return 1;
}

static void push_primitive(lua_State *L, struct heap_value value) {
    uint32_t low = (uint32_t)value.bits;
    float single;
    memcpy(&single, &low, sizeof single);
    if (value.type == JAVA_BOOLEAN)
        lua_pushboolean(L, value.bits != 0);
    else if (value.type == JAVA_FLOAT || value.type == JAVA_DOUBLE)
        lua_pushnumber(L, value.type == JAVA_FLOAT ? single : value_to_real((int64_t)value.bits));
    else if (value.type == JAVA_BYTE || value.type == JAVA_SHORT)
        lua_pushinteger(L, value.type == JAVA_BYTE ? (int8_t)low : (int16_t)low);
    else
        lua_pushinteger(L, value.type == JAVA_INT ? (int32_t)low : (lua_Integer)value.bits);
}

static void push_plain(lua_State *L, const struct heap *heap, struct heap_value value) {
    object_id object = value.type == JAVA_OBJECT ? heap_find(heap, value.bits) : 0;
    if (object)
        lua_pushinteger(L, object);
    else if (value.type == JAVA_OBJECT)
        lua_pushboolean(L, false);
    else
        push_primitive(L, value);
}

static void push_value(lua_State *L, const struct heap *heap, struct heap_value value) {
    lua_createtable(L, 0, 3);
    if (value.role == ROLE_ELEMENT)
        bind_set_integer(L, "key", value.index);
    else
        bind_set_interned(L, "key", heap->file.profile, value.name);
    if (value.role == ROLE_STATIC)
        bind_set_boolean(L, "is_static", true);
    if (value.type == JAVA_OBJECT)
        push_number(L, heap_find(heap, value.bits));
    else
        push_primitive(L, value);
    lua_setfield(L, -2, value.type == JAVA_OBJECT ? "object" : "value");
}

/* heap_values(object, first, limit, only references, target): a list of {key, is_static, object or
 * value}, and an array's length */
static int values(lua_State *L) {
    struct heap_handle *handle = bind_check_heap(L, 1);
    object_id object = check_object(L, handle->heap, 2);
    struct value_query query = {(uint64_t)luaL_optinteger(L, 3, 0),
                                (uint64_t)luaL_optinteger(L, 4, LUA_MAXINTEGER),
                                lua_toboolean(L, 5), bind_opt_object(L, handle->heap, 6)};
    int64_t length;
    bind_check(L, heap_read_values(handle->heap, object, query, &handle->values, &length));
    lua_newtable(L);
    for (size_t i = 0; i < handle->values.count; i++) {
        push_value(L, handle->heap, handle->values.items[i]);
        bind_append(L);
    }
    bind_push_value(L, NULL, VALUE_INTEGER, length < 0 ? VALUE_NIL : length);
    return 2;
}

/* heap_fields(object, name...): the value of each field, with a reference as an object's number, or
 * false for null; nil if there is no such field. Of two fields of one name it takes the
 * superclass's. */
static int fields(lua_State *L) {
    struct heap_handle *handle = bind_check_heap(L, 1);
    struct heap *heap = handle->heap;
    object_id object = check_object(L, heap, 2);
    int top = lua_gettop(L);
    int64_t length;
    luaL_checkstack(L, top, NULL);
    struct value_query query = {.limit = UINT16_MAX};
    bind_check(L, heap_read_values(heap, object, query, &handle->values, &length));
    for (int index = 3; index <= top; index++) {
        const char *name = luaL_checkstring(L, index);
        const struct heap_value *found = NULL;
        VEC_EACH (value, &handle->values)
            if (!strcmp(profile_chars(heap->file.profile, value->name), name))
                found = value;
        if (!found)
            lua_pushnil(L);
        else
            push_plain(L, heap, *found);
    }
    return top - 2;
}

/* heap_elements(array, first, limit): a list of values, as heap_fields gives them */
static int elements(lua_State *L) {
    struct heap_handle *handle = bind_check_heap(L, 1);
    object_id object = check_object(L, handle->heap, 2);
    struct value_query query = {.first = (uint64_t)luaL_checkinteger(L, 3),
                                .limit = (uint64_t)luaL_checkinteger(L, 4)};
    int64_t length;
    bind_check(L, heap_read_values(handle->heap, object, query, &handle->values, &length));
    lua_newtable(L);
    for (size_t i = 0; length >= 0 && i < handle->values.count; i++) {
        push_plain(L, handle->heap, handle->values.items[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

/* heap_bytes(object, offset, limit) */
static int bytes(lua_State *L) {
    struct heap_handle *handle = bind_check_heap(L, 1);
    object_id object = check_object(L, handle->heap, 2);
    uint64_t offset = (uint64_t)luaL_checkinteger(L, 3), limit = (uint64_t)luaL_checkinteger(L, 4);
    buffer_free(&handle->bytes);
    bind_check(L, heap_read_bytes(handle->heap, object, offset, limit, &handle->bytes));
    bind_push_text(L, buffer_text(&handle->bytes));
    return 1;
}

void bind_heap_objects(lua_State *L) {
    static const luaL_Reg functions[] = {{"heap_find", find},
                                         {"heap_next", next_object},
                                         {"heap_object", describe},
                                         {"heap_retained", retained},
                                         {"heap_children", children},
                                         {"heap_holder", holder},
                                         {"heap_values", values},
                                         {"heap_fields", fields},
                                         {"heap_elements", elements},
                                         {"heap_referrers", referrers},
                                         {"heap_bytes", bytes},
                                         {"heap_class_object", class_object},
                                         {0}};
    luaL_setfuncs(L, functions, 0);
}
