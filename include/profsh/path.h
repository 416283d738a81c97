/* Paths, folders and the identity of files. */
#ifndef PROFSH_PATH_H
#define PROFSH_PATH_H

#include "profsh/error.h"
#include "profsh/hash.h"
#include "profsh/vector.h"

#include <pthread.h>
#include <sys/stat.h>

/* The errno for a FIFO or a device, which error_errno words as that. */
#define NOT_REGULAR EMEDIUMTYPE
/* The errno for a path that path_confine rules out. */
#define NOT_IN_SANDBOX EKEYREJECTED
/* A read-only descriptor, or -1 with errno set. Never blocks on, or opens, a FIFO or a device. */
int open_regular_file(const char *path);
/* The same for a binary, which path_confine also allows among the system's installed software. */
int open_binary_file(const char *path);
bool path_is_file(const char *path);
bool path_is_folder(const char *path);
/* `name` in the folder that holds `path`. NULL when memory runs out. */
char *path_beside(const char *path, const char *name);

/* Files by identity, whatever their names. Any thread may add to it. */
struct file_set {
    pthread_mutex_t lock;
    struct int_map identities;
};
/* False when memory runs out. */
MUST_USE bool file_set_add(struct file_set *files, const struct stat *file);
bool file_set_has(struct file_set *files, const char *path);

typedef VEC(char *) path_list;
/* Confines reading to `roots`, which are real paths of files or folders; NULL lifts that. Like a
 * resource limit it holds for the whole process, so it may be called only while no worker runs.
 * The list is borrowed until the next call. Everything in this header obeys it. */
void path_confine(const char *const *roots, size_t count);
/* Whether the path, once its links are followed, is within the roots. Sets errno if not. */
bool path_may_be_read(const char *path);
/* The paths of a folder's entries, hidden ones left out, sorted bytewise. */
MUST_USE struct error *folder_list(const char *folder, path_list *paths);
void path_list_free(path_list *paths);

#endif
