#include "preload/libc/fallbacks.h"

#include "sys/base.h"
#include "sys/raw_call.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>

static int own_fstatat(int dir, const char *path, void *status, int flags)
{
    return (int)syscall(SYS_newfstatat, dir, path, status, flags);
}

static int own_stat(const char *path, void *status)
{
    return own_fstatat(AT_FDCWD, path, status, 0);
}

static int own_lstat(const char *path, void *status)
{
    return own_fstatat(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}

static int own_close_range(unsigned first, unsigned last, int flags)
{
    return (int)syscall(SYS_close_range, first, last, flags);
}

static void own_closefrom(int first)
{
    if (own_close_range(MAX(first, 0), UINT_MAX, 0) < 0)
        for (long fd = MAX(first, 0), end = sysconf(_SC_OPEN_MAX); fd < end; fd++)
            syscall(SYS_close, fd);
}

static int own_execveat(int dir, const char *path, char *const argv[], char *const envp[],
                        int flags)
{
    return (int)syscall(SYS_execveat, dir, path, argv, envp, flags);
}

static long not_implemented(void)
{
    errno = ENOSYS;
    return -1;
}

void *fallback_for(const char *name)
{
    static const struct {
        const char *name;
        void *function;
    } FALLBACKS[] = {
        {"stat", own_stat},           {"stat64", own_stat},
        {"lstat", own_lstat},         {"lstat64", own_lstat},
        {"fstatat", own_fstatat},     {"fstatat64", own_fstatat},
        {"closefrom", own_closefrom}, {"close_range", own_close_range},
        {"execveat", own_execveat},
    };
    for (size_t i = 0; i < COUNT_OF(FALLBACKS); i++)
        if (str_equal(name, FALLBACKS[i].name))
            return FALLBACKS[i].function;
    /* Before 2.34 aio is in librt, which only a plug-in may have loaded, and out of our sight. */
    bool is_aio = str_starts(name, "aio_") || str_starts(name, "lio_");
    void *library = is_aio ? dlopen("librt.so.1", RTLD_LAZY) : NULL;
    void *function = library ? dlsym(library, name) : NULL;
    return function ? function : (void *)not_implemented;
}
