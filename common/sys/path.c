#include "sys/path.h"

#include "sys/file.h"

#include <limits.h>
#include <stdio.h>

#define SYMLINKS_MAX 40

char *path_folder(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? strndup(path, slash == path ? 1 : (size_t)(slash - path)) : strdup(".");
}

char *path_join(const char *folder, const char *name)
{
    return str_format("%s%s%s", folder, !*folder || str_ends(folder, "/") ? "" : "/", name);
}

char *path_trimmed(const char *path)
{
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    return strndup(path, length);
}

const char *path_below(const char *folder, const char *path)
{
    size_t length = strlen(folder);
    while (length && folder[length - 1] == '/')
        length--;
    return strncmp(folder, path, length) == 0 && path[length] == '/' ? path + length + 1 : NULL;
}

bool path_is_plain(const char *path)
{
    for (;;) {
        size_t length = strcspn(path, "/");
        if (length > NAME_MAX || (length <= 2 && strspn(path, ".") >= length))
            return false;
        if (!path[length])
            return true;
        path += length + 1;
    }
}

int path_read_link(int dir, const char *name, char **target)
{
    AUTO_FREE char *text = malloc(PATH_MAX);
    if (!text)
        return -ENOMEM;
    ssize_t length = readlinkat(dir, name, text, PATH_MAX);
    if (length < 0)
        return last_error();
    if (length == PATH_MAX)
        return -ENAMETOOLONG;
    return (*target = strndup(text, length)) ? 0 : -ENOMEM;
}

int path_of_fd(int fd, char **path)
{
    char link[40];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    AUTO_FREE char *target = NULL;
    int result = path_read_link(AT_FDCWD, link, &target);
    if (result < 0)
        return result == -ENOENT ? -ENOSYS : result;
    if (*target != '/' || (str_ends(target, " (deleted)") && !file_exists_at(AT_FDCWD, target)))
        return -ENOENT;
    *path = TAKE(target, NULL);
    return 0;
}

static int resolve_folder(int dir, const char *path, char **resolved)
{
    AUTO_FREE char *folder = path_folder(path);
    AUTO_FREE char *real = NULL;
    if (!folder)
        return -ENOMEM;
    AUTO_CLOSE int fd = file_open_at(dir, folder, O_PATH | O_DIRECTORY, 0);
    TRY(fd);
    int result = path_of_fd(fd, &real);
    if (result == -ENOSYS && (dir == AT_FDCWD || *folder == '/'))
        result = (real = realpath(folder, NULL)) ? 0 : last_error();
    TRY(result);
    return (*resolved = path_join(real, path_base(path))) ? 0 : -ENOMEM;
}

int path_resolve(int dir, const char *path, bool follow, char **resolved)
{
    AUTO_FREE char *current = NULL;
    TRY(resolve_folder(dir, path, &current));
    /* The links in /proc lead to open files, not to the names that they show. */
    for (int hops = 0; follow && !str_starts(current, "/proc/"); hops++) {
        AUTO_FREE char *target = NULL;
        int result = path_read_link(AT_FDCWD, current, &target);
        if (result == -EINVAL || result == -ENOENT)
            break;
        if (hops >= SYMLINKS_MAX)
            return -ELOOP;
        TRY(result);
        int folder = *target == '/' ? 0 : (int)(path_base(current) - current);
        AUTO_FREE char *next = str_format("%.*s%s", folder, current, target);
        if (!next)
            return -ENOMEM;
        free(TAKE(current, NULL));
        TRY(resolve_folder(AT_FDCWD, next, &current));
    }
    *resolved = TAKE(current, NULL);
    return 0;
}

int path_open_folder(int root, const char *path, bool create)
{
    if (!path_is_plain(path))
        return -EINVAL;
    AUTO_CLOSE int folder = dir_open_at(root, ".");
    for (const char *slash; folder >= 0 && (slash = strchr(path, '/')); path = slash + 1) {
        char name[NAME_MAX + 1];
        snprintf(name, sizeof name, "%.*s", (int)(slash - path), path);
        AUTO_CLOSE int parent = folder;
        folder = dir_open_at(parent, name);
        if (folder == -ENOENT && create) {
            if (mkdirat(parent, name, 0777) < 0 && errno != EEXIST)
                return last_error();
            TRY(file_sync(parent));
            folder = dir_open_at(parent, name);
        }
    }
    return TAKE(folder, -1);
}

char *path_find_sibling(const char *own_path, const char *name)
{
    static const char *const PLACES[] = {".", "../lib", "../lib/ckptsafe", "../bin", "../../bin"};
    AUTO_FREE char *folder = path_folder(own_path);
    for (size_t i = 0; folder && i < COUNT_OF(PLACES); i++) {
        AUTO_FREE char *path = str_format("%s/%s/%s", folder, PLACES[i], name);
        struct stat status;
        if (path && stat(path, &status) == 0 && S_ISREG(status.st_mode))
            return realpath(path, NULL);
    }
    return NULL;
}

bool path_same_folder(const char *a, const char *b)
{
    return path_base(a) - a == path_base(b) - b && strncmp(a, b, path_base(a) - a) == 0;
}
