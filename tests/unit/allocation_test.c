/* Fails each allocation of a small run in turn. Every question must then give its usual answer or
 * an error, and under the sanitizers nothing may leak. The Makefile sends the project's own calls
 * of the allocator here; Lua's go through its allocation function. */
#include "check.h"

#include "profsh/shell.h"

#include <lualib.h>

/* How many more allocations succeed; when negative, all. */
static long countdown = -1, lua_countdown = -1;

static bool is_refused(long *left) {
    return *left >= 0 && (*left)-- == 0;
}

void *__real_realloc(void *block, size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_malloc(size_t size);
int __real_vasprintf(char **text, const char *format, va_list arguments);
void *__wrap_realloc(void *block, size_t size);
void *__wrap_calloc(size_t count, size_t size);
void *__wrap_malloc(size_t size);
int __wrap_vasprintf(char **text, const char *format, va_list arguments);

void *__wrap_realloc(void *block, size_t size) {
    return is_refused(&countdown) ? NULL : __real_realloc(block, size);
}

void *__wrap_calloc(size_t count, size_t size) {
    return is_refused(&countdown) ? NULL : __real_calloc(count, size);
}

void *__wrap_malloc(size_t size) {
    return is_refused(&countdown) ? NULL : __real_malloc(size);
}

int __wrap_vasprintf(char **text, const char *format, va_list arguments) {
    return is_refused(&countdown) ? -1 : __real_vasprintf(text, format, arguments);
}

/* Lua collects and tries once more, so a refusal is repeated. */
static void *allocate_for_lua(void *was_refused, void *block, size_t old_size, size_t size) {
    if (!size) {
        free(block);
        return NULL;
    }
    bool *again = was_refused, grows = !block || size > old_size;
    bool refuses = grows && (*again || is_refused(&lua_countdown));
    *again = refuses && !*again;
    return refuses ? NULL : __real_realloc(block, size);
}

/* fail_after(count, whether one of Lua's): gives whether the earlier count ran out. */
static int fail_after(lua_State *L) {
    bool ran_out = countdown < 0 && lua_countdown < 0;
    long count = (long)luaL_checkinteger(L, 1);
    countdown = lua_toboolean(L, 2) ? -1 : count;
    lua_countdown = lua_toboolean(L, 2) ? count : -1;
    lua_pushboolean(L, ran_out);
    return 1;
}

TEST(each_failed_allocation_gives_an_error_or_the_usual_answer) {
    bool was_refused = false;
    lua_State *L = lua_newstate(allocate_for_lua, &was_refused);
    luaL_openlibs(L);
    library_install(L);
    lua_register(L, "fail_after", fail_after);
    const char *problem = luaL_dofile(L, "tests/unit/allocation.lua") ? lua_tostring(L, -1) : "";
    CHECK_STRING(problem, "");
    lua_close(L);
}
