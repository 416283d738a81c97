/* libFuzzer's entry points. $FUZZ_TARGET names one of targets.lua, which writes its files in the
 * empty folder $FUZZ_FOLDER. Run from the project's root; tests/fuzz/run does all that. */
#include "../../src/bind/binding.h"
#include "../unit/validate.h"
#include "profsh/shell.h"

#include <lualib.h>
#include <stdio.h>
#include <unistd.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static lua_State *interpreter;

/* Lua is not instrumented, so for a target that is written in it the lines stand in. */
__attribute__((section("__libfuzzer_extra_counters"))) static uint8_t line_counters[1 << 12];

static void count_line(lua_State *L, lua_Debug *place) {
    lua_getinfo(L, "S", place);
    line_counters[hash_pair(place->srclen, (uint64_t)place->currentline) % sizeof line_counters]++;
}

static bool is_written_in_lua(const char *target) {
    char reader[256];
    snprintf(reader, sizeof reader, "scripts/readers/%s.lua", target);
    return !strcmp(target, "header") || !access(reader, F_OK);
}

static int validate(lua_State *L) {
    bind_check(L, profile_validate(view_profile(bind_check_view(L, 1))));
    return 0;
}

static void require_success(int status) {
    if (status != LUA_OK) {
        fprintf(stderr, "Lua error: %s\n", lua_tostring(interpreter, -1));
        abort();
    }
}

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    (void)argc;
    (void)argv;
    const char *target = text_of(getenv("FUZZ_TARGET")).data;
    lua_State *L = interpreter = luaL_newstate();
    luaL_openlibs(L);
    library_install(L);
    require_success(luaL_loadfile(L, "tests/fuzz/targets.lua"));
    lua_pushstring(L, getenv("FUZZ_FOLDER"));
    lua_pushcfunction(L, validate);
    require_success(lua_pcall(L, 2, 1, 0));
    lua_getfield(L, -1, target);
    if (is_written_in_lua(target))
        lua_sethook(L, count_line, LUA_MASKLINE, 0);
    lua_gc(L, LUA_GCGEN, 0, 0); /* so that a step after each input sweeps only what that made */
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    lua_pushvalue(interpreter, -1);
    lua_pushlstring(interpreter, (const char *)data, size);
    require_success(lua_pcall(interpreter, 1, 0, 0));
    lua_gc(interpreter, LUA_GCSTEP, 0);
    return 0;
}
