/* Writes a file atomically: it appears complete, or not at all. */
#include "profsh/path.h"
#include "profsh/text.h"
#include "system.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define OWN_FILES "/proc/self/fd"

/* A Lua file that has no name until it is whole, so that even a killed process leaves nothing. On
 * a file system without such files it has a temporary name. Closing it discards it. */
struct draft {
    luaL_Stream stream;
    bool is_named;
    char temporary[PATH_MAX], target[PATH_MAX];
};

static int discard_draft(lua_State *L) {
    struct draft *draft = lua_touserdata(L, 1);
    fclose(draft->stream.f);
    if (draft->is_named)
        unlink(draft->temporary);
    lua_pushboolean(L, true);
    return 1;
}

static int open_draft(struct draft *draft, struct text folder) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s.", TEXT_ARGS(folder));
    int descriptor =
        path_is_folder(OWN_FILES) ? open(path, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600) : -1;
    draft->is_named = descriptor < 0;
    return draft->is_named ? mkostemp(draft->temporary, O_CLOEXEC) : descriptor;
}

/* Links an unnamed draft to its temporary name, since a link cannot replace an existing file.
 * Returns 0 or an errno value. */
static int name_draft(struct draft *draft) {
    char own[sizeof OWN_FILES + 16];
    snprintf(own, sizeof own, OWN_FILES "/%d", fileno(draft->stream.f));
    int reserved = mkostemp(draft->temporary, O_CLOEXEC);
    if (reserved < 0)
        return errno;
    close(reserved);
    unlink(draft->temporary);
    draft->is_named = !linkat(AT_FDCWD, own, AT_FDCWD, draft->temporary, AT_SYMLINK_FOLLOW);
    return draft->is_named ? 0 : errno;
}

/* Closes the draft, and puts it in its place unless there is a failure. Returns the failure, or
 * 0. */
static int publish_draft(struct draft *draft, int failure) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    if (!failure && !draft->is_named)
        failure = name_draft(draft);
    draft->stream.closef = NULL;
    if (fclose(draft->stream.f) && !failure)
        failure = errno;
    if (!failure && rename(draft->temporary, draft->target))
        failure = errno;
    if (failure && draft->is_named)
        unlink(draft->temporary);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure;
}

static mode_t mode_for(const char *target) {
    struct stat status;
    if (!stat(target, &status))
        return status.st_mode & 0777;
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

int system_draft(lua_State *L) {
    const char *target = check_name(L, 1);
    if (access(target, W_OK) && errno != ENOENT)
        return refuse(L, errno);
    struct draft *draft = lua_newuserdatauv(L, sizeof *draft, 0);
    draft->stream = (luaL_Stream){0};
    luaL_setmetatable(L, LUA_FILEHANDLE);
    struct text folder = text_between(target, text_base_name(text_of(target)).data);
    if (snprintf(draft->target, PATH_MAX, "%s", target) >= PATH_MAX ||
        snprintf(draft->temporary, PATH_MAX, "%.*s.profsh-XXXXXX", TEXT_ARGS(folder)) >= PATH_MAX)
        return refuse(L, ENAMETOOLONG);
    int descriptor = open_draft(draft, folder);
    if (descriptor < 0)
        return refuse(L, errno);
    fchmod(descriptor, mode_for(target));
    draft->stream.f = fdopen(descriptor, "wb");
    if (!draft->stream.f) {
        close(descriptor);
        if (draft->is_named)
            unlink(draft->temporary);
        return refuse(L, ENOMEM);
    }
    draft->stream.closef = discard_draft;
    return 1;
}

/* Flushes the file. Returns 0, or an errno value if this or any earlier write failed. */
static int flush_failure(FILE *file) {
    if (fflush(file))
        return errno;
    int failure = ferror(file) ? EIO : 0;
    clearerr(file);
    return failure;
}

int system_commit(lua_State *L) {
    luaL_Stream *stream = luaL_checkudata(L, 1, LUA_FILEHANDLE);
    if (!stream->closef)
        return refuse(L, EBADF);
    int failure = flush_failure(stream->f);
    if (stream->closef == discard_draft)
        failure = publish_draft((struct draft *)stream, failure);
    if (failure)
        return refuse(L, failure);
    lua_pushboolean(L, true);
    return 1;
}
