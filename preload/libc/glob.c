/* glob(), which is told to read folders through our wrappers. */
#include "preload/guard.h"
#include "preload/libc/wrapper.h"

#include <dirent.h>
#include <dlfcn.h>
#include <glob.h>
#include <sys/stat.h>

typedef int error_handler(const char *path, int error);
typedef int globber(const char *pattern, int flags, error_handler *on_error, glob_t *found);

static void *open_folder(const char *path)
{
    return opendir(path);
}

static struct dirent *read_folder(void *listing)
{
    return readdir(listing);
}

static void close_folder(void *listing)
{
    closedir(listing);
}

/* A program that brings its own functions reaches our wrappers already. */
static int glob_with(globber *next, const char *pattern, int flags, error_handler *on_error,
                     glob_t *found)
{
    if (!guard_may_enter() || !found || (flags & GLOB_ALTDIRFUNC))
        return next(pattern, flags, on_error, found);
    found->gl_opendir = open_folder;
    found->gl_readdir = read_folder;
    found->gl_closedir = close_folder;
    found->gl_stat = stat;
    found->gl_lstat = lstat;
    int result = next(pattern, flags | GLOB_ALTDIRFUNC, on_error, found);
    found->gl_flags &= ~GLOB_ALTDIRFUNC;
    return result;
}

/* glibc 2.27 began to call gl_lstat, which older programs leave unset. So, like glibc, we have the
 * function in two versions (versions.map). */
#define GLOB(name)                                                                             \
    WRAP(int, name, (const char *pattern, int flags, error_handler *on_error, glob_t *found))  \
    {                                                                                          \
        return glob_with(NEXT_SINCE(globber *, #name, "GLIBC_2.27"), pattern, flags, on_error, \
                         found);                                                               \
    }                                                                                          \
    WRAP(int, old_##name,                                                                      \
         (const char *pattern, int flags, error_handler *on_error, glob_t *found))             \
    {                                                                                          \
        return glob_with((globber *)dlvsym(RTLD_NEXT, #name, FIRST_GLIBC), pattern, flags,     \
                         on_error, found);                                                     \
    }                                                                                          \
    __asm__(".symver old_" #name ", " #name "@" FIRST_GLIBC);

GLOB(glob)
GLOB(glob64)
