#include "store/file_intake.h"

#include "store/names.h"
#include "store/stamp.h"
#include "store/store.h"
#include "sys/clock.h"
#include "sys/disk.h"
#include "sys/path.h"
#include "sys/room.h"

#define FRESH (60 * SECOND)

/* The permission bits that the folders between the directory and the file leave in force. */
static mode_t reachable_bits(const struct store *store, const char *path)
{
    mode_t bits = 0777;
    struct stat top, folder;
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
        AUTO_FREE char *name = strndup(path, slash - path);
        if (!name || fstat(store->dir, &top) < 0)
            return 0700;
        if (fstatat(store->dir, name, &folder, 0) < 0)
            break;
        if ((top.st_mode & S_IXOTH) && !(folder.st_mode & S_IXOTH))
            bits &= 0770;
        bool group_enters =
            folder.st_gid == top.st_gid ? folder.st_mode & S_IXGRP : folder.st_mode & S_IXOTH;
        if ((top.st_mode & S_IXGRP) && !group_enters)
            bits &= 0700;
    }
    return bits;
}

static int make_file(const struct file_intake *intake, const struct access *access,
                     bool reflink_only, int folder, const char *name)
{
    AUTO_CLOSE int fd = file_open_at(folder, name, O_WRONLY | O_CREAT | O_EXCL, 0600);
    TRY(fd);
    int result = file_reflink(intake->fd, fd);
    if (result < 0 && !reflink_only) {
        struct stat status;
        result = sys_result(fstat(intake->fd, &status));
        if (result == 0)
            result = room_free(folder) < file_room(&status)
                         ? -ENOSPC
                         : file_copy_bytes(intake->fd, &status, fd);
    }
    if (result == 0) {
        access_apply(fd, access);
        result = intake->not_durable ? 0 : file_sync(fd);
    }
    if (result < 0)
        unlinkat(folder, name, 0);
    return result;
}

/* SeaweedFS makes an inode number from a file's first name and the second of its birth. A link
 * keeps that number in use, and the kernel then takes the next file of that name for the same one.
 * Staged names never come again. */
static bool link_may_alias(const struct file_intake *intake, const struct stat *status)
{
    struct stamp stamp = stamp_of(status);
    return stamp_is_ambiguous(&stamp) && clock_age(stamp.mtime) < FRESH &&
           !str_starts(path_base(intake->from), STAGED_PREFIX) &&
           str_equal(disk_kind(intake->fd), "FUSE");
}

int file_intake_add(const struct store *store, struct file_intake *intake, int folder,
                    const char *name)
{
    /* The device on which a reflink last failed; asking again would cost a file per save. */
    static dev_t no_reflinks;
    struct access access;
    struct stat status, taken;
    TRY(access_of(intake->fd, &access));
    TRY(sys_result(fstat(intake->fd, &status)));
    mode_t bits = reachable_bits(store, intake->path);
    bool may_link =
        !intake->independent && !(access.mode & ~bits & 0044) && !link_may_alias(intake, &status);
    access.mode = (access.mode & bits) | 0400;
    intake->linked = false;
    unlinkat(folder, name, 0);

    if (may_link && !intake->link_first &&
        __atomic_load_n(&no_reflinks, __ATOMIC_RELAXED) != status.st_dev) {
        int result = make_file(intake, &access, true, folder, name);
        if (result == 0)
            return 0;
        if (result == -ENOTSUP || result == -ENOTTY || result == -ENOSYS)
            __atomic_store_n(&no_reflinks, status.st_dev, __ATOMIC_RELAXED);
    }
    if (may_link && linkat(intake->from_dir, intake->from, folder, name, 0) == 0) {
        /* The name may have gone to another file since it was opened. */
        intake->linked = fstatat(folder, name, &taken, AT_SYMLINK_NOFOLLOW) == 0 &&
                         taken.st_ino == status.st_ino;
        if (intake->linked)
            return 0;
        unlinkat(folder, name, 0);
    }
    return intake->link_only ? -EPERM : make_file(intake, &access, false, folder, name);
}
