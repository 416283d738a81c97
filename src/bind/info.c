/* What a trace says about itself, as plain Lua tables. */
#include "binding.h"

static void set_columns(lua_State *L, const struct kind *kind, bool metrics) {
    lua_newtable(L);
    VEC_EACH (spec, &kind->columns) {
        if (spec->is_metric != metrics)
            continue;
        lua_newtable(L);
        bind_set_string(L, "name", spec->name);
        bind_set_string(L, "unit", unit_name(spec->unit));
        bind_set_string(L, "alias", spec->alias);
        bind_append(L);
    }
    lua_setfield(L, -2, metrics ? "metrics" : "fields");
}

static void push_kind(lua_State *L, const struct kind *kind) {
    static const char *const shapes[] = {"full", "cut", "arcs"};
    lua_newtable(L);
    bind_set_string(L, "name", kind->name);
    bind_set_integer(L, "events", (int64_t)kind_event_count(kind));
    bind_set_integer(L, "inputs", (int64_t)kind->contributions.count);
    bind_set_string(L, "stacks", shapes[kind->shape]);
    bind_set_boolean(L, "private", kind->is_private);
    bind_set_boolean(L, "snapshot", kind->snapshot);
    bind_set_boolean(L, "entries", kind->entries);
    bind_set_boolean(L, "aggregated", kind->aggregated);
    set_columns(L, kind, true);
    set_columns(L, kind, false);
}

static int kinds(lua_State *L) {
    const struct profile *profile = view_profile(bind_hold_view(L, 1));
    lua_newtable(L);
    VEC_EACH (kind, &profile->kinds) {
        push_kind(L, *kind);
        bind_append(L);
    }
    return 1;
}

/* measure(trace, whether inputs may be unlike): the kind, the names of its metrics, the first one's
 * unit and quantity, and whether the inputs are alike */
static int measure(lua_State *L) {
    const struct view *view = bind_hold_view(L, 1);
    struct measure found;
    struct error *error = view_measure(view, &found);
    bool are_alike = !error;
    if (error && error->kind == ERROR_UNLIKE_INPUTS && lua_toboolean(L, 2)) {
        error_free(error);
        error = view_leading_measure(view, &found);
    }
    bind_check(L, error);
    push_kind(L, found.kind);
    lua_newtable(L);
    for (size_t i = 0; i < found.count; i++) {
        lua_pushstring(L, found.names[i]);
        bind_append(L);
    }
    lua_pushstring(L, unit_name(measure_spec(&found, 0)->unit));
    lua_pushstring(L, found.quantity);
    lua_pushboolean(L, are_alike);
    return 5;
}

/* left_out(trace): the summed kind's name, the names of kinds that could have been summed instead,
 * and the number of inputs that lack that kind */
static int left_out(lua_State *L) {
    const struct view *view = bind_hold_view(L, 1);
    struct measure found;
    bind_check(L, view_measure(view, &found));
    lua_pushstring(L, found.kind->name);
    lua_newtable(L);
    VEC_EACH (kind, &view_profile(view)->kinds)
        if (view_passes_over(view, &found, *kind)) {
            lua_pushstring(L, (*kind)->name);
            bind_append(L);
        }
    lua_pushinteger(L, (lua_Integer)measure_inputs_left_out(&found, view_profile(view)));
    return 3;
}

static int labels(lua_State *L) {
    const struct view *view = bind_hold_view(L, 1);
    lua_newtable(L);
    for (size_t i = 0; view_label_name(view, i); i++) {
        lua_pushstring(L, view_label_name(view, i));
        bind_append(L);
    }
    return 1;
}

static void set_heap_dump_sections(lua_State *L, const struct source *source) {
    lua_newtable(L);
    for (size_t i = 0; i < source->heap_dump_count; i++) {
        lua_pushinteger(L, source->heap_dump_sections[i]);
        bind_append(L);
    }
    lua_setfield(L, -2, "heap_dump_sections");
}

static int inputs(lua_State *L) {
    const struct profile *profile = view_profile(bind_hold_view(L, 1));
    lua_newtable(L);
    VEC_EACH (source, &profile->sources) {
        lua_newtable(L);
        bind_set_interned(L, "path", profile, source->path);
        bind_set_interned(L, "format", profile, source->format);
        bind_set_integer(L, "sections", source->section_count);
        bind_set_integer(L, "duration", source->duration ? source->duration : VALUE_NIL);
        bind_set_integer(L, "start_date", source->start_date ? source->start_date : VALUE_NIL);
        bind_set_boolean(L, "heap_dump", source->heap_dump != NULL);
        if (source->heap_dump)
            set_heap_dump_sections(L, source);
        bind_append(L);
    }
    return 1;
}

static int modules(lua_State *L) {
    static const char *const states[] = {"named", "resolved", "stripped", "missing", "other build"};
    const struct profile *profile = view_profile(bind_hold_view(L, 1));
    lua_newtable(L);
    for (size_t i = 1; i < profile->modules.count; i++) {
        struct module module = profile->modules.items[i];
        lua_newtable(L);
        bind_set_interned(L, "name", profile, module.name);
        bind_set_interned(L, "path", profile, module.path);
        bind_set_interned(L, "build_id", profile, module.build_id);
        bind_set_string(L, "state", states[module.state]);
        bind_set_interned(L, "file", profile, module.file);
        bind_set_interned(L, "debug_file", profile, module.debug_file);
        bind_set_interned(L, "searched", profile, module.searched);
        bind_append(L);
    }
    return 1;
}

static int facts(lua_State *L) {
    const struct profile *profile = view_profile(bind_hold_view(L, 1));
    lua_newtable(L);
    VEC_EACH (fact, &profile->facts) {
        lua_newtable(L);
        bind_set_interned(L, "input", profile, profile->sources.items[fact->source].path);
        bind_set_string(L, "name", profile_chars(profile, fact->name));
        bind_set_string(L, "value", profile_chars(profile, fact->value));
        bind_append(L);
    }
    return 1;
}

/* messages(trace, whether warnings rather than notes) */
static int messages(lua_State *L) {
    enum message_level level = lua_toboolean(L, 2) ? MESSAGE_WARNING : MESSAGE_NOTE;
    const struct profile *profile = view_profile(bind_hold_view(L, 1));
    lua_newtable(L);
    for (size_t i = 0; i < profile->messages.count; i++)
        if (profile->messages.items[i].level == level) {
            bind_push_text(L, profile_text(profile, profile->messages.items[i].text));
            bind_append(L);
        }
    return 1;
}

void bind_info(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"kinds", kinds},       {"measure", measure},   {"labels", labels},
        {"left_out", left_out}, {"inputs", inputs},     {"modules", modules},
        {"facts", facts},       {"messages", messages}, {0}};
    luaL_setfuncs(L, functions, 0);
}
