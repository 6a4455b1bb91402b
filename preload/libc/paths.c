/* The calls that look at a path, or change what is at it without renaming it. */
#include "preload/guard.h"
#include "preload/lookup_handler.h"
#include "preload/open_handler.h"

#include <fcntl.h>

#define FOLLOW LOOK_FOLLOW
#define NOFOLLOW 0
#define BY(flags) ((flags)&AT_SYMLINK_NOFOLLOW ? NOFOLLOW : FOLLOW)

#define LOOK(type, name, parameters, dir, how, arguments)                     \
    WRAP(type, name, parameters)                                              \
    {                                                                         \
        char *found = look_at(dir, path, how);                                \
        if (!found) /* a tail call, which the cleanup below would rule out */ \
            return NEXT(name) arguments;                                      \
        AUTO_FREE char *staged = found;                                       \
        path = staged;                                                        \
        return NEXT(name) arguments;                                          \
    }

/* shutil.copy() sets the mode of a file that we may just have turned away. It should raise the
 * program's own error, or none. */
#define CHANGE(name, parameters, dir, how, arguments)                     \
    WRAP(int, name, parameters)                                           \
    {                                                                     \
        AUTO_FREE char *staged = look_at(dir, path, (how) | LOOK_CHANGE); \
        path = staged ? staged : path;                                    \
        int result = NEXT(name) arguments;                                \
        return result < 0 && look_just_rejected(dir, path) ? 0 : result;  \
    }

// clang-format off
#define STAT(name, how) LOOK(int, name, (const char *path, void *status), AT_FDCWD, how | LOOK_SIZE, (path, status))
#define XSTAT(name, how) LOOK(int, name, (int version, const char *path, void *status), AT_FDCWD, how | LOOK_SIZE, (version, path, status))
#define STAT_AT(name) LOOK(int, name, (int dir, const char *path, void *status, int flags), dir, BY(flags) | LOOK_SIZE, (dir, path, status, flags))
#define XSTAT_AT(name) LOOK(int, name, (int version, int dir, const char *path, void *status, int flags), dir, BY(flags) | LOOK_SIZE, (version, dir, path, status, flags))
#define ACCESS(name) LOOK(int, name, (const char *path, int mode), AT_FDCWD, FOLLOW, (path, mode))
#define GET_XATTR(name, how) LOOK(ssize_t, name, (const char *path, const char *key, void *value, size_t size), AT_FDCWD, how | LOOK_CHANGE, (path, key, value, size))
#define LIST_XATTR(name, how) LOOK(ssize_t, name, (const char *path, char *list, size_t size), AT_FDCWD, how | LOOK_CHANGE, (path, list, size))
#define SET_XATTR(name, how) CHANGE(name, (const char *path, const char *key, const void *value, size_t size, int flags), AT_FDCWD, how, (path, key, value, size, flags))
#define CHOWN(name, how) CHANGE(name, (const char *path, uid_t uid, gid_t gid), AT_FDCWD, how, (path, uid, gid))
#define UTIME(name, how) CHANGE(name, (const char *path, const void *times), AT_FDCWD, how, (path, times))

STAT(stat, FOLLOW) STAT(stat64, FOLLOW) STAT(lstat, NOFOLLOW) STAT(lstat64, NOFOLLOW)
STAT(statvfs, FOLLOW) STAT(statvfs64, FOLLOW) STAT(statfs, FOLLOW) STAT(statfs64, FOLLOW)
XSTAT(__xstat, FOLLOW) XSTAT(__xstat64, FOLLOW) XSTAT(__lxstat, NOFOLLOW) XSTAT(__lxstat64, NOFOLLOW)
STAT_AT(fstatat) STAT_AT(fstatat64) XSTAT_AT(__fxstatat) XSTAT_AT(__fxstatat64)
LOOK(int, statx, (int dir, const char *path, int flags, unsigned mask, void *status), dir, BY(flags) | LOOK_SIZE, (dir, path, flags, mask, status))
ACCESS(access) ACCESS(eaccess) ACCESS(euidaccess)
LOOK(int, faccessat, (int dir, const char *path, int mode, int flags), dir, BY(flags), (dir, path, mode, flags))
LOOK(ssize_t, readlink, (const char *path, char *target, size_t size), AT_FDCWD, NOFOLLOW, (path, target, size))
LOOK(ssize_t, readlinkat, (int dir, const char *path, char *target, size_t size), dir, NOFOLLOW, (dir, path, target, size))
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
    int fd = shim_active() && path && size >= 0 && place_may_matter(path) &&
                     place_classify(path) >= NAME_SIDECAR
                 ? opening_for_write(AT_FDCWD, path, O_WRONLY | O_CLOEXEC | O_NONBLOCK, 0)
                 : NOT_OURS;
    errno = saved;
    if (fd < 0)
        return NEXT(truncate64)(path, size);
    int result = sys_result(ftruncate(fd, size));
    close(fd);
    return shim_result(result);
}

WRAP(int, truncate, (const char *path, off_t size))
{
    return wrap_truncate64(path, size);
}

static int moved(int result)
{
    if (result == 0)
        look_forget();
    return result;
}

WRAP(int, chdir, (const char *path))
{
    return moved(NEXT(chdir)(path));
}

WRAP(int, fchdir, (int fd))
{
    return moved(NEXT(fchdir)(fd));
}
