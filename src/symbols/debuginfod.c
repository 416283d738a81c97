/* Downloads files by build id. The client library pulls in all of libcurl, which would slow every
 * start, so it is loaded only on request. */
#include "image.h"

#include <dlfcn.h>
#include <unistd.h>

typedef int find_function(void *client, const unsigned char *build_id, int size, char **path);
typedef int progress_function(void *client, long done, long expected);

struct debuginfod {
    void *client;
    void (*end)(void *client);
    find_function *find_executable, *find_debuginfo;
};

static void *library_function(const char *name) {
    /* It stays loaded: libcurl does not survive being unloaded. */
    void *library = dlopen("libdebuginfod.so.1", RTLD_NOW);
    return library ? dlsym(library, name) : NULL;
}

static int is_cancelled(void *client, long done, long expected) {
    (void)done, (void)expected;
    void *(*user_data)(void *) = library_function("debuginfod_get_user_data");
    return ((struct context *)user_data(client))->cancelled;
}

struct error *debuginfod_open(struct context *context, struct debuginfod **opened) {
    const char *urls = getenv("DEBUGINFOD_URLS");
    if (!urls || !urls[0])
        return error_new("--debuginfod: set DEBUGINFOD_URLS to the servers to ask");
    void *(*begin)(void) = library_function("debuginfod_begin");
    void (*set_user_data)(void *, void *) = library_function("debuginfod_set_user_data");
    void (*set_progress)(void *, progress_function *) =
        library_function("debuginfod_set_progressfn");
    if (!begin || !set_user_data || !set_progress)
        return error_new("--debuginfod: libdebuginfod.so.1 is missing; install libdebuginfod1");
    struct debuginfod *server = *opened = mem_alloc(1, sizeof *server);
    TRY_ALLOC(server);
    *server = (struct debuginfod){begin(), library_function("debuginfod_end"),
                                  library_function("debuginfod_find_executable"),
                                  library_function("debuginfod_find_debuginfo")};
    if (!server->client)
        return error_new("--debuginfod: libdebuginfod.so.1 gives no client; it may be a stub, "
                         "built without network support");
    set_user_data(server->client, context);
    set_progress(server->client, is_cancelled);
    return NULL;
}

void debuginfod_close(struct debuginfod *server) {
    if (server && server->client)
        server->end(server->client);
    free(server);
}

char *debuginfod_fetch(struct debuginfod *server, const char *build_id, bool debug_file) {
    char *path = NULL;
    find_function *find = debug_file ? server->find_debuginfo : server->find_executable;
    int fd = find(server->client, (const unsigned char *)build_id, 0, &path);
    if (fd < 0)
        return NULL;
    close(fd);
    return path;
}
