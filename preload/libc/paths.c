/* The calls that look at a path, or change what is at it without renaming it. */
#include "preload/folder_cache.h"
#include "preload/guard.h"
#include "preload/libc/wrapper.h"
#include "preload/lookup_handler.h"
#include "preload/open_handler.h"
#include "preload/spool/spool_lookups.h"
#include "preload/spool/spool_waits.h"

#include <fcntl.h>

#define FOLLOW LOOKUP_FOLLOW
#define NOFOLLOW 0
#define BY(flags) ((flags)&AT_SYMLINK_NOFOLLOW ? NOFOLLOW : FOLLOW)

#define LOOKUP(type, name, parameters, dir, how, arguments)                   \
    WRAP(type, name, parameters)                                              \
    {                                                                         \
        char *found = lookup_handler_path(dir, path, how);                    \
        if (!found) /* a tail call, which the cleanup below would rule out */ \
            return NEXT(name) arguments;                                      \
        AUTO_FOUND char *staged = found;                                      \
        path = staged;                                                        \
        return NEXT(name) arguments;                                          \
    }

/* shutil.copy() sets the mode of a file that we may just have turned away. It should raise the
 * program's own error, or none. */
#define CHANGE(name, parameters, dir, how, arguments)                                    \
    WRAP(int, name, parameters)                                                          \
    {                                                                                    \
        AUTO_FOUND char *staged = lookup_handler_path(dir, path, (how) | LOOKUP_CHANGE); \
        path = staged ? staged : path;                                                   \
        int result = NEXT(name) arguments;                                               \
        return result < 0 && lookup_handler_just_rejected(dir, path) ? 0 : result;       \
    }

// clang-format off
#define STAT(name, how) LOOKUP(int, name, (const char *path, void *status), AT_FDCWD, how | LOOKUP_SIZE, (path, status))
#define XSTAT(name, how) LOOKUP(int, name, (int version, const char *path, void *status), AT_FDCWD, how | LOOKUP_SIZE, (version, path, status))
#define STAT_AT(name) LOOKUP(int, name, (int dir, const char *path, void *status, int flags), dir, BY(flags) | LOOKUP_SIZE, (dir, path, status, flags))
#define XSTAT_AT(name) LOOKUP(int, name, (int version, int dir, const char *path, void *status, int flags), dir, BY(flags) | LOOKUP_SIZE, (version, dir, path, status, flags))
#define ACCESS(name) LOOKUP(int, name, (const char *path, int mode), AT_FDCWD, FOLLOW, (path, mode))
#define GET_XATTR(name, how) LOOKUP(ssize_t, name, (const char *path, const char *key, void *value, size_t size), AT_FDCWD, how | LOOKUP_CHANGE, (path, key, value, size))
#define LIST_XATTR(name, how) LOOKUP(ssize_t, name, (const char *path, char *list, size_t size), AT_FDCWD, how | LOOKUP_CHANGE, (path, list, size))
#define SET_XATTR(name, how) CHANGE(name, (const char *path, const char *key, const void *value, size_t size, int flags), AT_FDCWD, how, (path, key, value, size, flags))
#define CHOWN(name, how) CHANGE(name, (const char *path, uid_t uid, gid_t gid), AT_FDCWD, how, (path, uid, gid))
#define UTIME(name, how) CHANGE(name, (const char *path, const void *times), AT_FDCWD, how, (path, times))

STAT(stat, FOLLOW) STAT(stat64, FOLLOW) STAT(lstat, NOFOLLOW) STAT(lstat64, NOFOLLOW)
STAT(statvfs, FOLLOW) STAT(statvfs64, FOLLOW) STAT(statfs, FOLLOW) STAT(statfs64, FOLLOW)
XSTAT(__xstat, FOLLOW) XSTAT(__xstat64, FOLLOW) XSTAT(__lxstat, NOFOLLOW) XSTAT(__lxstat64, NOFOLLOW)
STAT_AT(fstatat) STAT_AT(fstatat64) XSTAT_AT(__fxstatat) XSTAT_AT(__fxstatat64)
LOOKUP(int, statx, (int dir, const char *path, int flags, unsigned mask, void *status), dir, BY(flags) | LOOKUP_SIZE, (dir, path, flags, mask, status))
ACCESS(access) ACCESS(eaccess) ACCESS(euidaccess)
LOOKUP(int, faccessat, (int dir, const char *path, int mode, int flags), dir, BY(flags), (dir, path, mode, flags))
LOOKUP(ssize_t, readlink, (const char *path, char *target, size_t size), AT_FDCWD, NOFOLLOW, (path, target, size))
LOOKUP(ssize_t, readlinkat, (int dir, const char *path, char *target, size_t size), dir, NOFOLLOW, (dir, path, target, size))
GET_XATTR(getxattr, FOLLOW) GET_XATTR(lgetxattr, NOFOLLOW)
LIST_XATTR(listxattr, FOLLOW) LIST_XATTR(llistxattr, NOFOLLOW)

SET_XATTR(setxattr, FOLLOW) SET_XATTR(lsetxattr, NOFOLLOW)
CHANGE(chmod, (const char *path, mode_t mode), AT_FDCWD, FOLLOW, (path, mode))
CHANGE(lchmod, (const char *path, mode_t mode), AT_FDCWD, NOFOLLOW, (path, mode))
CHANGE(fchmodat, (int dir, const char *path, mode_t mode, int flags), dir, BY(flags), (dir, path, mode, flags))
CHOWN(chown, FOLLOW) CHOWN(lchown, NOFOLLOW)
CHANGE(fchownat, (int dir, const char *path, uid_t uid, gid_t gid, int flags), dir, BY(flags), (dir, path, uid, gid, flags))
UTIME(utime, FOLLOW) UTIME(utimes, FOLLOW) UTIME(lutimes, NOFOLLOW)
CHANGE(utimensat, (int dir, const char *path, const void *times, int flags), dir, BY(flags), (dir, path, times, flags))

/* As an open, a change and a close, which we know how to follow. */
WRAP(int, truncate64, (const char *path, off_t size))
// clang-format on
{
    int saved = errno;
    if (spool_is_set() && path)
        spool_lookup_make_real(AT_FDCWD, path);
    int fd = guard_may_enter() && path && size >= 0 && place_may_matter(path) &&
                     place_classify(path) >= NAME_SIDECAR
                 ? open_handler_open(AT_FDCWD, path, O_WRONLY | O_CLOEXEC | O_NONBLOCK, 0)
                 : NOT_OURS;
    errno = saved;
    if (fd < 0)
        return NEXT(truncate64)(path, size);
    int result = sys_result(ftruncate(fd, size));
    close(fd);
    return wrapper_result(result);
}

ALIAS(int, truncate, (const char *path, off_t size), wrap_truncate64(path, size));

static int after_chdir(int result)
{
    if (result == 0)
        folder_cache_forget();
    return result;
}

WRAP(int, chdir, (const char *path))
{
    AUTO_FOUND char *moved = spool_is_set() && path ? spool_lookup(AT_FDCWD, path, true) : NULL;
    return after_chdir(NEXT(chdir)(moved ? moved : path));
}

WRAP(int, fchdir, (int fd))
{
    return after_chdir(NEXT(fchdir)(fd));
}
