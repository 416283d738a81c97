/* Opens heap dumps, and answers queries about a heap as a whole. */
#include "heap.h"
#include "profsh/merge.h"

#define HEAP_TYPE "profsh.HeapHandle"

static int heap_release(lua_State *L) {
    struct heap_handle *handle = luaL_checkudata(L, 1, HEAP_TYPE);
    heap_free(&handle->heap);
    profile_release(&handle->origin);
    vec_free(&handle->values);
    vec_free(&handle->places);
    vec_free(&handle->duplicates);
    owner_sums_free(&handle->owners);
    buffer_free(&handle->bytes);
    return 0;
}

struct heap_handle *bind_check_heap(lua_State *L, int index) {
    struct heap_handle *handle = luaL_checkudata(L, index, HEAP_TYPE);
    luaL_argcheck(L, handle->heap, index, "the heap has been collected");
    return handle;
}

static void finish_work(lua_State *L, struct context *context, struct error *error) {
    progress_begin(context, NULL);
    bind_check(L, error);
}

void bind_heap_need(lua_State *L, struct heap *heap, struct error *(*need)(struct heap *heap)) {
    bool had_graph = heap->graph.count;
    progress_begin(heap->file.context, "analysing the heap");
    finish_work(L, heap->file.context, need(heap));
    if (!had_graph)
        bind_account(L, heap->graph.count * 40); /* about what an object takes in the end */
}

const char *bind_check_class_set(lua_State *L, const struct heap *heap, int index) {
    struct text set = bind_check_text(L, index);
    luaL_argcheck(L, set.size == heap->classes.count, index, "not one byte for each class");
    return set.data;
}

const struct heap_class *bind_check_class(lua_State *L, const struct heap *heap, int index) {
    lua_Integer number = luaL_checkinteger(L, index);
    luaL_argcheck(L, number > 0 && (size_t)number < heap->classes.count, index, "no such class");
    return &heap->classes.items[number];
}

static uint32_t check_source(lua_State *L, const struct profile *profile, int index) {
    lua_Integer number = luaL_checkinteger(L, index);
    luaL_argcheck(L, number >= 1 && (size_t)number <= profile->sources.count, index,
                  "no such input");
    return (uint32_t)number - 1;
}

/* heap_key(trace, input): a value that is the same for every view of one file */
static int heap_key(lua_State *L) {
    const struct profile *profile = view_profile(bind_check_view(L, 1));
    lua_pushfstring(L, "%p", (void *)profile->sources.items[check_source(L, profile, 2)].heap_dump);
    return 1;
}

/* heap_open(trace, input, section, expects_graph): handle, warnings */
static int open_heap(lua_State *L) {
    struct profile *profile = view_profile(bind_hold_view(L, 1));
    uint32_t source = check_source(L, profile, 2), section = (uint32_t)luaL_checkinteger(L, 3);
    bool expects_graph = lua_toboolean(L, 4);
    struct context *context = bind_context(L);
    struct heap_handle *handle = bind_new(L, HEAP_TYPE, sizeof *handle);
    handle->origin = profile_retain(profile);
    handle->source = source;
    progress_begin(context, "reading the heap");
    finish_work(L, context,
                heap_open(context, profile, source, section, expects_graph, &handle->heap));
    const struct profile *names = handle->heap->file.profile;
    lua_newtable(L);
    for (size_t i = 0; i < names->messages.count; i++) {
        bind_push_string(L, names, names->messages.items[i].text);
        bind_append(L);
    }
    return 2;
}

/* heap_layout(handle) */
static int layout(lua_State *L) {
    const struct heap *heap = bind_check_heap(L, 1)->heap;
    lua_newtable(L);
    bind_set_boolean(L, "has_values", heap->file.is_binary);
    bind_set_integer(L, "header_bytes", heap->layout.header);
    bind_set_integer(L, "reference_bytes", heap->layout.reference);
    bind_set_integer(L, "alignment", heap->layout.alignment);
    return 1;
}

/* heap_classes(handle): a list of {name, super, loader, count, shallow_bytes, element} */
static int classes(lua_State *L) {
    const struct heap *heap = bind_check_heap(L, 1)->heap;
    lua_newtable(L);
    for (size_t i = 1; i < heap->classes.count; i++) {
        struct heap_class class = heap->classes.items[i];
        lua_createtable(L, 0, 5);
        bind_set_interned(L, "name", heap->file.profile, class.name);
        bind_set_integer(L, "super", class.super ? (int64_t) class.super : VALUE_NIL);
        bind_set_integer(L, "loader", class.loader ? (int64_t) class.loader : VALUE_NIL);
        bind_set_integer(L, "count", (int64_t) class.count);
        bind_set_integer(L, "shallow_bytes", (int64_t) class.bytes);
        if (class.element_type)
            bind_set_string(L, "element",
                            class.element_type == JAVA_OBJECT
                                ? "object"
                                : hprof_primitive_name(class.element_type));
        bind_append(L);
    }
    return 1;
}

/* heap_class_fields(handle, class): the names of the fields that it declares, as a set */
static int class_fields(lua_State *L) {
    const struct heap *heap = bind_check_heap(L, 1)->heap;
    const struct heap_class *class = bind_check_class(L, heap, 2);
    lua_newtable(L);
    VEC_EACH (field, &class->fields)
        bind_set_boolean(L, profile_chars(heap->file.profile, field->name), true);
    return 1;
}

/* heap_roots(handle): a list of {kind, object, tid}; the object is nil if the dump lacks it */
static int roots(lua_State *L) {
    struct heap *heap = bind_check_heap(L, 1)->heap;
    bind_heap_need(L, heap, heap_need_graph);
    lua_newtable(L);
    VEC_EACH (root, &heap->roots) {
        lua_createtable(L, 0, 3);
        bind_set_string(L, "kind", root->kind);
        bind_set_integer(L, "object", root->object ? (int64_t)root->object : VALUE_NIL);
        bind_set_integer(L, "tid", root->thread ? (int64_t)root->thread : VALUE_NIL);
        bind_append(L);
    }
    return 1;
}

/* heap_duplicates(handle): a list of example, copies, wasted, example ... */
static int duplicates(lua_State *L) {
    struct heap_handle *handle = bind_check_heap(L, 1);
    struct context *context = handle->heap->file.context;
    handle->duplicates.count = 0;
    progress_begin(context, "comparing strings");
    finish_work(L, context, heap_find_duplicates(handle->heap, &handle->duplicates));
    lua_newtable(L);
    for (size_t i = 0; i < handle->duplicates.count; i++) {
        struct duplicate found = handle->duplicates.items[i];
        const uint64_t numbers[] = {found.example, found.copies, found.wasted};
        for (size_t j = 0; j < COUNT_OF(numbers); j++) {
            lua_pushinteger(L, (lua_Integer)numbers[j]);
            bind_append(L);
        }
    }
    return 1;
}

/* ---- Heaps as traces ---- */

static struct error *describe_like(const struct profile *origin, struct profile **profile) {
    AUTO(translation_free) struct translation translation = {0};
    TRY_ALLOC(*profile = profile_create());
    TRY(translation_init(&translation, *profile, origin));
    translate_description(&translation);
    return profile_check(*profile);
}

/* Pushes a trace without events, with the inputs of the heap's origin. */
static struct profile *begin_trace(lua_State *L, const struct heap_handle *handle) {
    struct profile **slot = bind_new_profile(L);
    bind_check(L, describe_like(handle->origin, slot));
    progress_begin(handle->heap->file.context, "analysing the heap");
    return *slot;
}

static int end_trace(lua_State *L, struct profile *profile, struct error *error) {
    finish_work(L, bind_context(L), error ? error : profile_seal(profile));
    bind_open_profile(L, -1);
    return 1;
}

/* heap_dominators(handle...): the handles have one origin */
static int dominators(lua_State *L) {
    int count = lua_gettop(L);
    const struct heap_handle *first = bind_check_heap(L, 1);
    for (int i = 2; i <= count; i++)
        luaL_argcheck(L, bind_check_heap(L, i)->origin == first->origin, i, "of another trace");
    struct profile *profile = begin_trace(L, first);
    struct error *error = NULL;
    for (int i = 1; i <= count && !error; i++) {
        const struct heap_handle *handle = lua_touserdata(L, i);
        error = heap_add_dominators(handle->heap, profile, handle->source);
    }
    return end_trace(L, profile, error);
}

/* heap_paths(handle, object or nil, class set) */
static int paths(lua_State *L) {
    const struct heap_handle *handle = bind_check_heap(L, 1);
    object_id object = bind_opt_object(L, handle->heap, 2);
    const char *set = object ? NULL : bind_check_class_set(L, handle->heap, 3);
    struct profile *profile = begin_trace(L, handle);
    return end_trace(L, profile,
                     heap_add_paths(handle->heap, set, object, profile, handle->source));
}

/* heap_threads(handle, a name for each root) */
static int threads(lua_State *L) {
    const struct heap_handle *handle = bind_check_heap(L, 1);
    size_t count;
    const char **names = bind_check_strings(L, 2, &count);
    luaL_argcheck(L, count == handle->heap->roots.count, 2, "not one name for each root");
    struct profile *profile = begin_trace(L, handle);
    return end_trace(L, profile, heap_add_threads(handle->heap, names, profile, handle->source));
}

/* become(trace, other): from now on the first is the same view as the second */
static int become(lua_State *L) {
    bind_replace_view(L, 1, bind_check_view(L, 2));
    return 0;
}

void bind_heaps(lua_State *L) {
    bind_define_type(L, HEAP_TYPE, (luaL_Reg[]){{"__gc", heap_release}, {0}});
    static const luaL_Reg functions[] = {{"heap_key", heap_key},
                                         {"heap_open", open_heap},
                                         {"heap_layout", layout},
                                         {"heap_classes", classes},
                                         {"heap_class_fields", class_fields},
                                         {"heap_roots", roots},
                                         {"heap_paths", paths},
                                         {"heap_duplicates", duplicates},
                                         {"heap_threads", threads},
                                         {"become", become},
                                         {"heap_dominators", dominators},
                                         {0}};
    luaL_setfuncs(L, functions, 0);
    bind_heap_objects(L);
    bind_heap_sums(L);
}
