/* A trace as a page carries it. lua/profsh/render/packed_kind.lua adds the names. */
#include "binding.h"

#include "profsh/names.h"
#include "profsh/writers.h"

#define DIGEST_TYPE "profsh.Digest"

static int free_digest(lua_State *L) {
    struct digest *digest = luaL_checkudata(L, 1, DIGEST_TYPE);
    digest_free(digest);
    *digest = (struct digest){0};
    return 0;
}

/* `frames` has one for each function, and `bare_names` the names that have parameters, without. */
static void set_functions(lua_State *L, struct profile *profile, const struct digest *digest) {
    bind_push_frames(L, profile);
    int frames = lua_gettop(L);
    lua_newtable(L);
    lua_newtable(L);
    for (size_t i = 1; i < digest->functions.count; i++) {
        frame_id frame = digest->functions.items[i];
        struct text name = profile_text(profile, frame_function(profile, frame)->name);
        struct text bare = name_without_parameters(name);
        if (bare.size < name.size) {
            bind_push_text(L, bare);
            lua_rawseti(L, -2, (lua_Integer)i);
        }
        bind_push_frame(L, frames, frame);
        lua_rawseti(L, -3, (lua_Integer)i);
    }
    lua_setfield(L, frames - 1, "bare_names");
    lua_setfield(L, frames - 1, "frames");
    lua_pop(L, 1);
}

static void set_tracks(lua_State *L, const struct profile *profile, const struct digest *digest) {
    lua_newtable(L);
    VEC_EACH (track, &digest->tracks) {
        lua_newtable(L);
        bind_set_integer(L, "tid", track->tid);
        bind_set_interned(L, "thread", profile, (string_id)MAX(track->thread, 0));
        bind_set_boolean(L, "has_times", track->has_times);
        bind_set_boolean(L, "is_negative", track->is_negative);
        bind_append(L);
    }
    lua_setfield(L, -2, "tracks");
}

static void set_accruals(lua_State *L, const struct digest *digest) {
    static const char *const names[] = {
        [ACCRUES_AT_START] = "start", [ACCRUES_EVENLY] = "evenly", [ACCRUES_AT_END] = "end"};
    lua_newtable(L);
    for (size_t metric = 0; ROW_METRICS + metric < digest->width; metric++) {
        lua_pushstring(L, names[digest->accruals[metric]]);
        bind_append(L);
    }
    lua_setfield(L, -2, "accruals");
}

/* digest(trace, most rows, most stacks, step or 0, whether to keep threads): a table of what
 * digest.h describes, with the stacks and rows packed in `bytes` */
static int digest_of(lua_State *L) {
    struct view *view = bind_hold_view(L, 1);
    struct digest_limits limits = {(size_t)luaL_checkinteger(L, 2), (size_t)luaL_checkinteger(L, 3),
                                   luaL_checkinteger(L, 4), lua_toboolean(L, 5)};
    struct digest *digest = bind_new(L, DIGEST_TYPE, sizeof *digest);
    lua_toclose(L, -1);
    struct buffer *bytes = bind_new_buffer(L);
    bind_check(L, query_digest(view, limits, digest));
    bind_check(L, pack_digest(digest, bytes));
    lua_newtable(L);
    bind_push_text(L, buffer_text(bytes));
    lua_setfield(L, -2, "bytes");
    bind_set_boolean(L, "has_times", digest->has_times);
    bind_set_boolean(L, "has_lengths", digest->has_lengths);
    bind_set_boolean(L, "has_lifetimes", digest->has_lifetimes);
    bind_set_boolean(L, "has_lighter",
                     digest->rows[ROWS_TIMED].has_lighter || digest->rows[ROWS_WHOLE].has_lighter);
    bind_set_integer(L, "step", digest->rows[ROWS_TIMED].step);
    bind_set_integer(L, "stack_count", (int64_t)digest->stacks.count - 1);
    set_functions(L, view_profile(view), digest);
    set_tracks(L, view_profile(view), digest);
    set_accruals(L, digest);
    return 1;
}

/* pack_as_text(bytes): deflated, in base64 */
static int pack(lua_State *L) {
    struct text bytes = bind_check_text(L, 1);
    struct buffer *text = bind_new_buffer(L);
    bind_check(L, pack_as_text(bytes, text));
    bind_push_text(L, buffer_text(text));
    return 1;
}

void bind_digests(lua_State *L) {
    bind_define_type(L, DIGEST_TYPE,
                     (luaL_Reg[]){{"__gc", free_digest}, {"__close", free_digest}, {0}});
    luaL_setfuncs(L, (luaL_Reg[]){{"digest", digest_of}, {"pack_as_text", pack}, {0}}, 0);
}
