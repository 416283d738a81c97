/* Fills a profile from Lua. trace/builder.lua checks what it is given and knows the columns;
 * here frames are numbers and rows are positional. */
#include "binding.h"
#include "profsh/event_writer.h"
#include "profsh/replay.h"

#define BUILDER_TYPE "profsh.BuilderCore"

struct open_kind {
    struct kind *kind;
    struct event_writer writer;
};

struct builder {
    struct profile *profile;
    VEC(struct open_kind) kinds;
    struct replay replay;
};

static void end_writers(struct builder *builder) {
    VEC_EACH (open, &builder->kinds)
        event_writer_end(&open->writer);
    vec_free(&builder->kinds);
}

static int builder_release(lua_State *L) {
    struct builder *builder = luaL_checkudata(L, 1, BUILDER_TYPE);
    end_writers(builder);
    replay_free(&builder->replay);
    profile_release(&builder->profile);
    *builder = (struct builder){0};
    return 0;
}

static struct builder *check_builder(lua_State *L) {
    struct builder *builder = luaL_checkudata(L, 1, BUILDER_TYPE);
    if (!builder->profile)
        luaL_error(L, "the builder has finished");
    bind_check(L, profile_check(builder->profile));
    return builder;
}

static string_id optional_string(lua_State *L, struct profile *profile, int index) {
    return lua_isnoneornil(L, index) ? 0 : profile_string(profile, bind_check_text(L, index));
}

/* builder(path, format) */
static int create(lua_State *L) {
    lua_settop(L, 2);
    struct builder *builder = bind_new(L, BUILDER_TYPE, sizeof *builder);
    struct profile *profile = builder->profile = profile_create();
    if (!profile || !vec_push(&profile->sources, (struct source){.section_count = 1}))
        bind_check(L, error_no_memory());
    profile->sources.items[0].path = optional_string(L, profile, 1);
    profile->sources.items[0].format = optional_string(L, profile, 2);
    return 1;
}

/* kind(builder, name, "full" | "cut" | "arcs", is a snapshot): its number */
static int add_kind(lua_State *L) {
    static const char *const shapes[] = {"full", "cut", "arcs", NULL};
    struct builder *builder = check_builder(L);
    enum stack_shape shape = (enum stack_shape)luaL_checkoption(L, 3, NULL, shapes);
    struct kind *kind = profile_kind(builder->profile, luaL_checkstring(L, 2), NULL, 0);
    bind_check(L, profile_check(builder->profile));
    if (!vec_push(&builder->kinds, (struct open_kind){.kind = kind}))
        bind_check(L, error_no_memory());
    kind->shape = shape;
    kind->snapshot = lua_toboolean(L, 4);
    lua_pushinteger(L, (lua_Integer)builder->kinds.count - 1);
    return 1;
}

static struct open_kind *check_kind(lua_State *L, struct builder *builder) {
    size_t number = (size_t)luaL_checkinteger(L, 2);
    luaL_argcheck(L, number < builder->kinds.count, 2, "no such kind");
    return &builder->kinds.items[number];
}

/* column(builder, kind, name, unit, is metric) */
static int add_column(lua_State *L) {
    static const char *const units[] = {"number", "count", "ns", "bytes", "address", "text", NULL};
    struct builder *builder = check_builder(L);
    struct column_spec spec = {.name = luaL_checkstring(L, 3),
                               .unit = (enum unit)luaL_checkoption(L, 4, NULL, units),
                               .is_metric = lua_toboolean(L, 5)};
    if (spec.is_metric && spec.unit == UNIT_NS)
        spec.accrual = ACCRUES_EVENLY;
    luaL_argcheck(L, !spec.is_metric || spec.unit != UNIT_TEXT, 4, "a metric cannot be text");
    struct open_kind *open = check_kind(L, builder);
    event_writer_end(&open->writer);
    profile_kind(builder->profile, open->kind->name, &spec, 1);
    open->writer = event_writer_begin(builder->profile, open->kind);
    return 0;
}

/* frame(builder, name, signature, module, class, file, line, address, inlined): its number */
static int add_frame(lua_State *L) {
    struct profile *profile = check_builder(L)->profile;
    struct function function = {.name = optional_string(L, profile, 2),
                                .signature = optional_string(L, profile, 3),
                                .module = optional_string(L, profile, 4),
                                .class_name = optional_string(L, profile, 5),
                                .file = optional_string(L, profile, 6)};
    lua_Integer line = luaL_optinteger(L, 7, 0);
    struct frame frame = {.file = function.file,
                          .line = line > 0 && line <= ID_LIMIT ? (uint32_t)line : 0,
                          .address = (uint64_t)luaL_optinteger(L, 8, 0),
                          .inlined = lua_toboolean(L, 9)};
    frame.function = function.name ? profile_function(profile, function)
                                   : profile_unknown_function(profile, function.module);
    lua_pushinteger(L, profile_frame(profile, frame));
    return 1;
}

static frame_id check_frame(lua_State *L, const struct builder *builder, int index) {
    lua_Integer frame = luaL_checkinteger(L, index);
    luaL_argcheck(L, frame > 0 && (size_t)frame < builder->profile->frames.count, index,
                  "no such frame");
    return (frame_id)frame;
}

/* push(builder, stack, frame): the deeper stack */
static int push(lua_State *L) {
    struct builder *builder = check_builder(L);
    struct stack_table *stacks = &builder->profile->stacks;
    size_t stack = (size_t)luaL_checkinteger(L, 2);
    luaL_argcheck(L, stack < stacks->nodes.count, 2, "no such stack");
    lua_pushinteger(L, stack_push(stacks, (stack_id)stack, check_frame(L, builder, 3)));
    return 1;
}

/* add(builder, kind, stack, a value for each column...) */
static int add_event(lua_State *L) {
    struct builder *builder = check_builder(L);
    struct open_kind *open = check_kind(L, builder);
    size_t stack = (size_t)luaL_checkinteger(L, 3);
    luaL_argcheck(L, stack < builder->profile->stacks.nodes.count, 3, "no such stack");
    int64_t values[COLUMN_LIMIT];
    for (size_t i = 0; i < open->writer.width; i++) {
        const struct column_spec *spec = &open->kind->columns.items[i];
        values[i] = spec->unit == UNIT_TEXT
                        ? optional_string(L, builder->profile, (int)i + 4)
                        : luaL_optinteger(L, (int)i + 4, spec->is_metric ? 0 : VALUE_NIL);
    }
    event_writer_add(&open->writer, (stack_id)stack, values);
    return 0;
}

/* clocks(builder, metric, whether there is also cpu) */
static int begin_replay(lua_State *L) {
    struct builder *builder = check_builder(L);
    luaL_argcheck(L, !builder->replay.profile, 1, "it has begun");
    const char *metric =
        profile_chars(builder->profile, profile_string(builder->profile, bind_check_text(L, 2)));
    builder->replay =
        replay_begin(builder->profile, (struct replay_clocks){metric, lua_toboolean(L, 3), 1});
    return 0;
}

static struct replay_thread *check_thread(lua_State *L, struct builder *builder) {
    luaL_argcheck(L, builder->replay.profile, 1, "it has no clocks");
    struct replay_thread *thread = replay_thread(&builder->replay, luaL_checkinteger(L, 2));
    if (!thread)
        bind_check(L, error_no_memory());
    return thread;
}

/* thread(builder, tid, name) */
static int name_thread(lua_State *L) {
    struct builder *builder = check_builder(L);
    replay_name_thread(check_thread(L, builder), optional_string(L, builder->profile, 3));
    return 0;
}

/* record(builder, tid, time, cpu, whether an entry, frame or nil): whether it was amiss */
static int record(lua_State *L) {
    struct builder *builder = check_builder(L);
    struct moment when = {luaL_checkinteger(L, 3), luaL_optinteger(L, 4, 0)};
    luaL_argcheck(L, when.time >= 0 && when.cpu >= 0, 3, "a time cannot be negative");
    bool is_entry = lua_toboolean(L, 5);
    frame_id frame = is_entry || !lua_isnoneornil(L, 6) ? check_frame(L, builder, 6) : 0;
    struct replay_thread *thread = check_thread(L, builder);
    lua_pushboolean(L, (is_entry ? replay_enter : replay_exit)(thread, when, frame) != 0);
    return 1;
}

/* remark(builder, "warning" | "note" | "fact", text, value) */
static int remark(lua_State *L) {
    static const char *const levels[] = {"warning", "note", "fact", NULL};
    struct profile *profile = check_builder(L)->profile;
    int level = luaL_checkoption(L, 2, NULL, levels);
    if (level == 2)
        profile_fact(profile, luaL_checkstring(L, 3), "%s", luaL_checkstring(L, 4));
    else
        (level ? profile_note : profile_warn)(profile, "%s", luaL_checkstring(L, 3));
    return 0;
}

/* finish(builder, sections): the trace */
static int finish(lua_State *L) {
    lua_Integer sections = luaL_checkinteger(L, 2);
    struct profile **slot = bind_new_profile(L);
    struct builder *builder = check_builder(L);
    builder->profile->sources.items[0].section_count = (uint32_t)MAX(MIN(sections, ID_LIMIT), 1);
    end_writers(builder);
    if (builder->replay.profile)
        replay_end(&builder->replay);
    *slot = profile_retain(builder->profile);
    builder_release(L);
    bind_check(L, profile_seal(*slot));
    bind_open_profile(L, -1);
    return 1;
}

/* field_unit(name): the unit of a standard field that holds a number, or nil */
static int field_unit(lua_State *L) {
    const struct standard_column *column = find_standard_column(bind_check_text(L, 1));
    bool is_number = column && !column->spec.is_metric && column->spec.unit != UNIT_TEXT;
    lua_pushstring(L, is_number ? unit_name(column->spec.unit) : NULL);
    return 1;
}

void bind_builders(lua_State *L) {
    static const luaL_Reg functions[] = {{"new", create},
                                         {"column", add_column},
                                         {"field_unit", field_unit},
                                         {"frame", add_frame},
                                         {"push", push},
                                         {"add", add_event},
                                         {"clocks", begin_replay},
                                         {"thread", name_thread},
                                         {"record", record},
                                         {"remark", remark},
                                         {"finish", finish},
                                         {"kind", add_kind},
                                         {0}};
    bind_define_type(L, BUILDER_TYPE, (luaL_Reg[]){{"__gc", builder_release}, {0}});
    luaL_newlib(L, functions);
    lua_setfield(L, -2, "builder");
}
