/* The files under lua/ and scripts/, built into the binary. The Makefile lists them in
 * embedded.inc; the assembler lays each out as its path, a NUL, a 32-bit size and its bytes. */
#include "profsh/shell.h"

#define EMBED(folder, path)                                                                        \
    ".asciz \"" path "\"\n.4byte 2f - 1f\n1: .incbin \"" folder path "\"\n2:\n"
__asm__(".pushsection .rodata\n"
        ".globl embedded_files\n"
        ".hidden embedded_files\n"
        "embedded_files:\n"
#include "embedded.inc"
        ".byte 0\n"
        ".popsection");
extern const char embedded_files[];

struct embedded_file {
    const char *path; /* empty after the last file */
    struct text content;
};

static struct embedded_file file_at(const char *path) {
    struct embedded_file file = {.path = path};
    if (*path) {
        uint32_t size;
        const char *after_path = path + strlen(path) + 1;
        memcpy(&size, after_path, sizeof size);
        file.content = (struct text){after_path + sizeof size, size};
    }
    return file;
}

static struct embedded_file file_after(struct embedded_file file) {
    return file_at(file.content.data + file.content.size);
}

struct text embedded_find(const char *path) {
    for (struct embedded_file file = file_at(embedded_files); *file.path; file = file_after(file))
        if (!strcmp(file.path, path))
            return file.content;
    return (struct text){0};
}

static int embedded_read(lua_State *L) {
    struct text content = embedded_find(luaL_checkstring(L, 1));
    if (content.data)
        lua_pushlstring(L, content.data, content.size);
    else
        luaL_pushfail(L);
    return 1;
}

static int embedded_list(lua_State *L) {
    size_t size;
    const char *folder = luaL_checklstring(L, 1, &size);
    lua_newtable(L);
    lua_Integer count = 0;
    for (struct embedded_file file = file_at(embedded_files); *file.path; file = file_after(file)) {
        if (!strncmp(file.path, folder, size) && file.path[size] == '/' &&
            !strchr(file.path + size + 1, '/')) {
            lua_pushstring(L, file.path + size + 1);
            lua_rawseti(L, -2, ++count);
        }
    }
    return 1;
}

int luaopen_profsh_embedded(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"read", embedded_read},
        {"list", embedded_list},
        {NULL, NULL},
    };
    luaL_newlib(L, functions);
    lua_pushliteral(L, EMBEDDED_CHUNK_PREFIX);
    lua_setfield(L, -2, "chunk_prefix");
    return 1;
}
