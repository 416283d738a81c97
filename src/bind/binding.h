/* What the files of the binding share.
 *
 * A Lua error longjmps past C cleanup code, so no resource may be owned by the C stack. A zeroed
 * userdata is created first, and the resource is then acquired into it. Its finalizer zeroes it
 * again, and accessors refuse a zeroed userdata. */
#ifndef PROFSH_BIND_BINDING_H
#define PROFSH_BIND_BINDING_H

#include "profsh/bind.h"
#include "profsh/query.h"

/* Raises the error, if there is one, and frees it. */
void bind_check(lua_State *L, struct error *error);
/* Pushes the table with the message, kind and subject of the latest error: see error_kinds.lua. */
void bind_push_last_error(lua_State *L);
/* Registers a metatable that scripts cannot reach. */
void bind_define_type(lua_State *L, const char *name, const luaL_Reg *metamethods);
/* Pushes a zeroed userdata with one user value. */
void *bind_new(lua_State *L, const char *type, size_t size);
/* Pushes zeroed memory that the collector frees. */
void *bind_scratch(lua_State *L, size_t count, size_t size);
/* Tells the collector of memory that it cannot see. */
void bind_account(lua_State *L, size_t bytes);

struct text bind_check_text(lua_State *L, int index);
/* The strings of a list, which must stay on the stack. Pushes the array. */
const char **bind_check_strings(lua_State *L, int index, size_t *count);
/* A string field of the table at `index`, which keeps it alive; NULL if it is nil. */
const char *bind_string_field(lua_State *L, int index, const char *name);
/* For an __index function: returns the position of the key in a NULL-terminated list of names. Any
 * other key raises an error. */
size_t bind_check_property(lua_State *L, const char *const *names, const char *owner);
void bind_push_text(lua_State *L, struct text text);
/* Pushes the string with this id, or nil for id 0. */
void bind_push_string(lua_State *L, const struct profile *profile, string_id id);
/* Pushes a value of any type but VALUE_STACK. */
void bind_push_value(lua_State *L, const struct profile *profile, enum value_type type,
                     int64_t value);
/* Appends the value on top to the list beneath it. */
void bind_append(lua_State *L);
/* These set a field of the table on top. */
void bind_set_integer(lua_State *L, const char *name, int64_t value);
void bind_set_string(lua_State *L, const char *name, const char *value);
void bind_set_boolean(lua_State *L, const char *name, bool value);
void bind_set_interned(lua_State *L, const char *name, const struct profile *profile, string_id id);

/* ---- trace.c ---- */

#define TRACE_TYPE "profsh.Trace"
struct view *bind_check_view(lua_State *L, int index);
/* Checks a trace argument, for a function that will call back into Lua. It replaces the argument by
 * a trace that no script can close. */
struct view *bind_hold_view(lua_State *L, int index);
/* Makes an open trace stand for another view. */
void bind_replace_view(lua_State *L, int index, struct view *view);
/* Pushes a trace, and returns the slot for its view. Call bind_view_made once the slot is
 * filled. */
struct view **bind_new_view(lua_State *L);
void bind_view_made(lua_State *L, struct error *error, struct view *const *slot);
/* Pushes a trace and returns the slot for a profile, which bind_open_profile turns into its
 * view. */
struct profile **bind_new_profile(lua_State *L);
void bind_open_profile(lua_State *L, int index);

/* ---- frame.c ---- */

#define FRAME_TYPE "profsh.Frame"
/* Pushes the object that keeps a profile alive and holds its frames, one userdata for each. */
void bind_push_frames(lua_State *L, struct profile *profile);
/* Pushes a frame. `frames` is the stack index of the object from bind_push_frames. */
void bind_push_frame(lua_State *L, int frames, frame_id frame);
/* Returns the frame's id, or 0 if the value is not a frame of this profile. */
frame_id bind_frame_id(lua_State *L, int index, const struct profile *profile);
/* The name, signature and module of a frame's function; false if the value is no frame. */
bool bind_frame_identity(lua_State *L, int index, struct text identity[3]);
/* Pushes a list of frames, outermost first. */
void bind_push_stack(lua_State *L, struct profile *profile, const struct stack_table *stacks,
                     stack_id stack);

/* ---- matchers.c ---- */

/* Pushes the frame set for a list of matchers, and appends those that match nothing to the list at
 * `unmatched`. */
const uint8_t *bind_match(lua_State *L, struct view *view, int matchers, int unmatched);
/* Pushes a buffer for the core's lines of unmatched patterns. */
struct buffer *bind_new_buffer(lua_State *L);

/* ---- script_readers.c ---- */

/* Pushes the readers in Lua, which must stay where they are on the stack while they are in use.
 * `functions` is the stack index of a table with `list` and `read`. */
struct script_readers *bind_push_script_readers(lua_State *L, int functions);

/* ---- table.c ---- */

struct table *bind_new_table(lua_State *L);
void bind_table_made(lua_State *L, struct error *error, const struct table *table);

/* Each adds its functions to the module on top of the stack. */
typedef void bind_part(lua_State *L);
bind_part bind_traces, bind_views, bind_results, bind_info, bind_frames, bind_matchers, bind_tables,
    bind_trees, bind_events, bind_builders, bind_heaps, bind_json, bind_rows_as_trace, bind_writers,
    bind_script_readers, bind_digests;

#endif
