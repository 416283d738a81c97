/* The heap userdata, which lua/profsh/heap wraps. In Lua an object is its number, and a class its
 * position in the list that heap_classes returns. */
#ifndef PROFSH_BIND_HEAP_H
#define PROFSH_BIND_HEAP_H

#include "binding.h"
#include "profsh/heap.h"

struct heap_handle {
    struct heap *heap;
    struct profile *origin; /* the profile that noted the dump */
    uint32_t source;
    /* What a call is about to hand to Lua. */
    heap_value_list values;
    id_list places;
    duplicate_list duplicates;
    struct owner_sums owners;
    struct buffer bytes;
};

struct heap_handle *bind_check_heap(lua_State *L, int index);
/* Builds a part of the heap, unless it is already built, with a progress bar. */
void bind_heap_need(lua_State *L, struct heap *heap, struct error *(*need)(struct heap *heap));
/* The object at `index`, or 0 for nil. It builds the graph. */
object_id bind_opt_object(lua_State *L, struct heap *heap, int index);
/* A string with one byte for each class, from class 0 on. */
const char *bind_check_class_set(lua_State *L, const struct heap *heap, int index);
const struct heap_class *bind_check_class(lua_State *L, const struct heap *heap, int index);

bind_part bind_heap_objects, bind_heap_sums;

#endif
