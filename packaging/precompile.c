/* precompile SOURCE OUTPUT: compiles one of the library's own Lua files while profsh is built.
 * Compiling them at each start would be three quarters of a small report's work. */
#include "profsh/shell.h"

#include <stdio.h>

static int write_bytes(lua_State *L, const void *bytes, size_t size, void *file) {
    (void)L;
    return fwrite(bytes, 1, size, file) != size;
}

struct source {
    FILE *file;
    char buffer[BUFSIZ];
};

static const char *read_bytes(lua_State *L, void *shared, size_t *size) {
    (void)L;
    struct source *source = shared;
    *size = fread(source->buffer, 1, sizeof source->buffer, source->file);
    return source->buffer;
}

static const char *compile(lua_State *L, const char *from, const char *to) {
    struct source source = {.file = fopen(from, "rb")};
    if (!source.file)
        return "cannot read the source";
    const char *name = lua_pushfstring(L, "%s%s", EMBEDDED_CHUNK_PREFIX, from);
    int status = lua_load(L, read_bytes, &source, name, "t");
    fclose(source.file);
    if (status != LUA_OK)
        return lua_tostring(L, -1);
    FILE *output = fopen(to, "wb");
    if (!output || (lua_dump(L, write_bytes, output, false) | fclose(output)))
        return "cannot write the output";
    return NULL;
}

int main(int argc, char **argv) {
    lua_State *L = argc == 3 ? luaL_newstate() : NULL;
    if (!L)
        return 2;
    const char *problem = compile(L, argv[1], argv[2]);
    if (problem)
        fprintf(stderr, "%s: %s\n", argv[1], problem);
    lua_close(L);
    return problem != NULL;
}
