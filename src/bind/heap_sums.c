/* Sums over many objects of a heap. Each function takes the heap's handle first. */
#include "heap.h"

/* Reads a scope from three arguments: an object or nil, and optionally a class set and a list of
 * objects to leave out. Returns false if the object is unreachable, and so retains nothing. */
static bool check_scope(lua_State *L, struct heap *heap, int index, struct heap_scope *scope) {
    lua_settop(L, index + 2);
    object_id top = bind_opt_object(L, heap, index);
    bind_heap_need(L, heap, heap_need_tree);
    *scope = (struct heap_scope){.top = heap->tree.places[top]};
    if (!lua_isnil(L, index + 1)) {
        scope->without_classes = bind_check_class_set(L, heap, index + 1);
        luaL_checktype(L, index + 2, LUA_TTABLE);
        uint8_t *bits = bind_scratch(L, heap->graph.count / 8 + 1, 1);
        for (lua_Integer i = 1; lua_rawgeti(L, index + 2, i) != LUA_TNIL; i++) {
            object_id object = bind_opt_object(L, heap, -1);
            bits[object / 8] |= (uint8_t)(1 << object % 8);
            lua_pop(L, 1);
        }
        scope->without_objects = bits;
    }
    return !top || scope->top;
}

static int push_sums(lua_State *L, const struct class_sums *sums, size_t count) {
    lua_newtable(L);
    for (size_t i = 1; i < count; i++) {
        if (!sums[i].count)
            continue;
        lua_createtable(L, 0, 3);
        bind_set_integer(L, "count", (int64_t)sums[i].count);
        bind_set_integer(L, "bytes", (int64_t)sums[i].bytes);
        bind_set_integer(L, "retained", (int64_t)sums[i].retained);
        lua_rawseti(L, -2, (lua_Integer)i);
    }
    return 1;
}

/* heap_sums(scope...): {count, bytes, retained} by class */
static int class_sums(lua_State *L) {
    struct heap *heap = bind_check_heap(L, 1)->heap;
    struct heap_scope scope;
    bool is_reachable = check_scope(L, heap, 2, &scope);
    struct class_sums *sums = bind_scratch(L, heap->classes.count, sizeof *sums);
    if (is_reachable)
        heap_sum_classes(heap, &scope, sums);
    return push_sums(L, sums, heap->classes.count);
}

/* heap_loader_sums(a group's number by class): {count, bytes, retained} by group */
static int loader_sums(lua_State *L) {
    struct heap *heap = bind_check_heap(L, 1)->heap;
    luaL_checktype(L, 2, LUA_TTABLE);
    bind_heap_need(L, heap, heap_need_tree);
    size_t count = heap->classes.count;
    uint32_t *groups = bind_scratch(L, count, sizeof *groups);
    for (size_t i = 1; i < count; i++) {
        lua_rawgeti(L, 2, (lua_Integer)i);
        groups[i] = (uint32_t)lua_tointeger(L, -1);
        luaL_argcheck(L, groups[i] < count, 2, "more groups than classes");
        lua_pop(L, 1);
    }
    struct class_sums *sums = bind_scratch(L, count, sizeof *sums);
    bind_check(L, heap_sum_loaders(heap, groups, sums));
    return push_sums(L, sums, count);
}

/* Pushes a list of {holder, key, is_static, class, is_sparse, count, bytes, example}. A root has no
 * holder, and its kind is the key. */
static int push_owners(lua_State *L, struct heap_handle *handle, const char *internals,
                       struct error *error) {
    struct heap *heap = handle->heap;
    if (!error)
        error = heap_sum_by_owner(heap, internals, &handle->owners);
    progress_begin(heap->file.context, NULL);
    bind_check(L, error);
    lua_newtable(L);
    VEC_EACH (row, &handle->owners.rows) {
        struct owner owner = handle->owners.owners.items[row->owner];
        lua_createtable(L, 0, 8);
        bind_set_integer(L, "holder", owner.class_number ? (int64_t)owner.class_number : VALUE_NIL);
        bind_set_interned(L, "key", heap->file.profile, owner.field);
        bind_set_boolean(L, "is_static", owner.role == ROLE_STATIC);
        bind_set_integer(L, "class", row->class_number);
        bind_set_boolean(L, "is_sparse", row->tag == WASTE_SPARSE);
        bind_set_integer(L, "count", (int64_t)row->count);
        bind_set_integer(L, "bytes", (int64_t)row->bytes);
        bind_set_integer(L, "example", row->example);
        bind_append(L);
    }
    return 1;
}

/* heap_owners(internal classes, wanted classes, scope...) */
static int owners(lua_State *L) {
    struct heap_handle *handle = bind_check_heap(L, 1);
    struct heap *heap = handle->heap;
    const char *internals = bind_check_class_set(L, heap, 2);
    const char *wanted = bind_check_class_set(L, heap, 3);
    struct heap_scope scope;
    bool is_reachable = check_scope(L, heap, 4, &scope);
    owner_sums_free(&handle->owners);
    progress_begin(heap->file.context, "finding owners");
    struct error *error = NULL;
    if (is_reachable)
        error = heap_list_instances(heap, &scope, wanted, &handle->owners);
    return push_owners(L, handle, internals, error);
}

static string_id field_name(lua_State *L, struct heap *heap, const char *key) {
    const char *name = bind_string_field(L, -1, key);
    return name ? profile_string(heap->file.profile, text_of(name)) : 0;
}

/* heap_waste(internal classes, {size, array, pairs, is_wrapper} by class) */
static int waste(lua_State *L) {
    struct heap_handle *handle = bind_check_heap(L, 1);
    struct heap *heap = handle->heap;
    const char *internals = bind_check_class_set(L, heap, 2);
    luaL_checktype(L, 3, LUA_TTABLE);
    struct collection_shape *shapes = bind_scratch(L, heap->classes.count, sizeof *shapes);
    int top = lua_gettop(L);
    for (size_t i = 1; i < heap->classes.count; i++) {
        if (lua_rawgeti(L, 3, (lua_Integer)i) == LUA_TTABLE) {
            shapes[i].size = field_name(L, heap, "size");
            shapes[i].array = field_name(L, heap, "array");
            shapes[i].slots_per_entry = lua_getfield(L, top + 1, "pairs") == LUA_TNIL ? 1 : 2;
            shapes[i].is_wrapper = lua_getfield(L, top + 1, "is_wrapper") != LUA_TNIL;
        }
        lua_settop(L, top);
    }
    owner_sums_free(&handle->owners);
    progress_begin(heap->file.context, "measuring collections");
    return push_owners(L, handle, internals, heap_list_waste(heap, shapes, &handle->owners));
}

void bind_heap_sums(lua_State *L) {
    static const luaL_Reg functions[] = {{"heap_sums", class_sums},
                                         {"heap_loader_sums", loader_sums},
                                         {"heap_owners", owners},
                                         {"heap_waste", waste},
                                         {0}};
    luaL_setfuncs(L, functions, 0);
}
