/* Paths and folders. */
#include "profsh/path.h"
#include "profsh/memory.h"
#include "profsh/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static struct {
    const char *const *roots;
    size_t count;
} confinement;

void path_confine(const char *const *roots, size_t count) {
    confinement.roots = roots;
    confinement.count = count;
}

/* A path that does not exist is judged by the nearest folder above it that does. */
static bool resolve_existing_part(const char *path, char real[PATH_MAX]) {
    char part[PATH_MAX];
    if (snprintf(part, sizeof part, "%s%s", path[0] == '/' ? "/" : "./", path) >= PATH_MAX)
        return false;
    while (!realpath(part, real)) {
        struct stat status;
        char *slash = strrchr(part, '/');
        /* What is there but has no real path, such as a broken link, could lead anywhere. */
        if (!slash || !lstat(part, &status))
            return false;
        *slash = '\0';
    }
    return true;
}

static bool is_within(const char *path, const char *const *roots, size_t count) {
    char real[PATH_MAX];
    if (!resolve_existing_part(path, real))
        return false;
    for (size_t i = 0; i < count; i++) {
        size_t size = strcmp(roots[i], "/") ? strlen(roots[i]) : 0;
        if (!strncmp(real, roots[i], size) && (real[size] == '/' || !real[size]))
            return true;
    }
    return false;
}

bool path_may_be_read(const char *path) {
    if (!confinement.roots || is_within(path, confinement.roots, confinement.count))
        return true;
    errno = NOT_IN_SANDBOX;
    return false;
}

bool path_is_file(const char *path) {
    struct stat status;
    return path_may_be_read(path) && !stat(path, &status) && S_ISREG(status.st_mode);
}

bool path_is_folder(const char *path) {
    struct stat status;
    return path_may_be_read(path) && !stat(path, &status) && S_ISDIR(status.st_mode);
}

static int open_if_regular(const char *path) {
    struct stat status;
    if (stat(path, &status))
        return -1;
    if (!S_ISREG(status.st_mode)) {
        errno = S_ISDIR(status.st_mode) ? EISDIR : NOT_REGULAR;
        return -1;
    }
    /* O_NONBLOCK covers a FIFO that is swapped in after the check. */
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

int open_regular_file(const char *path) {
    return path_may_be_read(path) ? open_if_regular(path) : -1;
}

int open_binary_file(const char *path) {
    static const char *const installed[] = {"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"};
    if (confinement.roots && is_within(path, installed, COUNT_OF(installed)))
        return open_if_regular(path);
    return open_regular_file(path);
}

bool file_set_add(struct file_set *files, const struct stat *file) {
    pthread_mutex_lock(&files->lock);
    bool added = int_map_put(&files->identities, hash_pair(file->st_dev, file->st_ino), 1);
    pthread_mutex_unlock(&files->lock);
    return added;
}

bool file_set_has(struct file_set *files, const char *path) {
    struct stat file;
    if (stat(path, &file))
        return false;
    pthread_mutex_lock(&files->lock);
    bool found = int_map_get(&files->identities, hash_pair(file.st_dev, file.st_ino));
    pthread_mutex_unlock(&files->lock);
    return found;
}

char *path_beside(const char *path, const char *name) {
    struct text folder = text_between(path, text_base_name(text_of(path)).data);
    return mem_format("%.*s%s", TEXT_ARGS(folder), name);
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void close_folder(DIR **folder) {
    if (*folder)
        closedir(*folder);
}

struct error *folder_list(const char *folder, path_list *paths) {
    AUTO(close_folder) DIR *entries = path_may_be_read(folder) ? opendir(folder) : NULL;
    if (!entries)
        return error_errno("cannot list %s", folder);
    const char *separator = text_ends(text_of(folder), TEXT("/")) ? "" : "/";
    size_t first = paths->count;
    for (struct dirent *entry; errno = 0, (entry = readdir(entries));) {
        if (entry->d_name[0] == '.')
            continue;
        TRY_ALLOC(vec_push(paths, NULL));
        TRY_ALLOC(vec_last(paths) = mem_format("%s%s%s", folder, separator, entry->d_name));
    }
    if (errno)
        return error_errno("cannot list %s", folder);
    if (paths->count > first)
        qsort(paths->items + first, paths->count - first, sizeof *paths->items, compare_paths);
    return NULL;
}

void path_list_free(path_list *paths) {
    VEC_EACH (path, paths)
        free(*path);
    vec_free(paths);
}
