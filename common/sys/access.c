#include "sys/access.h"

#include <limits.h>
#include <stdio.h>
#include <sys/xattr.h>

static const char ACL_ATTRIBUTE[] = "system.posix_acl_access";

/* `length` is what reading the ACL has returned. */
static void fill_in(struct access *access, const struct stat *status, ssize_t length)
{
    access->uid = status->st_uid;
    access->gid = status->st_gid;
    access->mode = status->st_mode & 0777;
    access->acl_length = MAX(length, 0);
    if (length < 0 && errno != ENODATA && errno != ENOTSUP && errno != ENOSYS)
        access->mode &= 0700;
}

int access_of(int fd, struct access *access)
{
    struct stat status;
    TRY(sys_result(fstat(fd, &status)));
    ssize_t length = fgetxattr(fd, ACL_ATTRIBUTE, access->acl, sizeof access->acl);
    if (length < 0 && errno == EBADF) { /* it has O_PATH */
        char path[32];
        snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
        length = getxattr(path, ACL_ATTRIBUTE, access->acl, sizeof access->acl);
    }
    fill_in(access, &status, length);
    return 0;
}

int access_at(const char *path, struct access *access)
{
    struct stat status;
    TRY(sys_result(lstat(path, &status)));
    fill_in(access, &status, lgetxattr(path, ACL_ATTRIBUTE, access->acl, sizeof access->acl));
    return S_ISREG(status.st_mode) ? 0 : -EINVAL;
}

mode_t access_first_mode(const struct access *access)
{
    return !access->acl_length && (access->mode & 0044) == 0044 ? 0644 : 0600;
}

int access_apply(int fd, const struct access *access)
{
    struct access now;
    TRY(access_of(fd, &now));
    mode_t mode = access->mode;
    bool owned = now.uid != access->uid && fchown(fd, access->uid, access->gid) == 0;
    bool grouped = owned || now.gid == access->gid || fchown(fd, -1, access->gid) == 0;
    if (!grouped) /* our own group gets what everybody had */
        mode = (mode & 0707) | (mode & mode << 3 & 0070);
    if (access->acl_length) {
        if (!grouped || fsetxattr(fd, ACL_ATTRIBUTE, access->acl, access->acl_length, 0) < 0)
            mode &= 0700;
    } else if (now.acl_length && fremovexattr(fd, ACL_ATTRIBUTE) < 0) {
        mode &= 0700;
    } else if (now.mode == mode && !now.acl_length) {
        return 0;
    }
    return sys_result(fchmod(fd, mode));
}

bool access_same_readers(const struct access *a, const struct access *b)
{
    if ((a->mode & 0044) != (b->mode & 0044) || a->acl_length != b->acl_length ||
        memcmp(a->acl, b->acl, a->acl_length) != 0)
        return false;
    if ((a->mode & 0044) == 0044)
        return true;
    return (a->mode & 0044) ? a->gid == b->gid : a->uid == b->uid;
}

void file_copy_labels(const char *old, int fd)
{
    AUTO_FREE char *names = malloc(XATTR_LIST_MAX);
    ssize_t length = names ? llistxattr(old, names, XATTR_LIST_MAX) : 0;
    for (ssize_t at = 0; at < length; at += (ssize_t)strlen(names + at) + 1) {
        AUTO_FREE char *value = str_starts(names + at, "user.") ? malloc(XATTR_SIZE_MAX) : NULL;
        ssize_t size = value ? lgetxattr(old, names + at, value, XATTR_SIZE_MAX) : -1;
        if (size >= 0)
            fsetxattr(fd, names + at, value, size, 0);
    }
}
