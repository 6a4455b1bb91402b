#include "store/file_intake.h"

#include "store/names.h"
#include "store/stamp.h"
#include "store/store.h"
#include "sys/clock.h"
#include "sys/disk.h"
#include "sys/nfs.h"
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

enum way { BY_REFLINK, BY_REFLINK_OR_COPY, BY_WRITING };

/* For a small file: asking a server to copy it takes more calls than sending it. */
static int write_copy(int from, int to)
{
    AUTO_BUF struct buf bytes = {0};
    TRY(file_load_fd(from, 0, INTAKE_COPY_ON_NFS_MAX, &bytes));
    return file_write_all(to, bytes.data, bytes.length);
}

static int copy_if_room(int from, int folder, int to)
{
    struct stat status;
    TRY(sys_result(fstat(from, &status)));
    return room_free(folder) < file_room(&status) ? -ENOSPC : file_copy_bytes(from, &status, to);
}

static int make_file(const struct store *store, const struct file_intake *intake,
                     const struct access *access, enum way way, int folder, const char *name)
{
    mode_t mode = access_first_mode(access);
    AUTO_CLOSE int fd = way == BY_WRITING
                            ? nfs_create_own(folder, name, O_WRONLY, mode)
                            : file_open_at(folder, name, O_WRONLY | O_CREAT | O_EXCL, mode);
    TRY(fd);
    int result = way == BY_WRITING ? write_copy(intake->fd, fd) : file_reflink(intake->fd, fd);
    /* A reflink writes nothing but metadata. */
    bool covered = result == 0 && store->disk.local && intake->log_sync_follows &&
                   store->disk.reach == SYNC_REACHES_EARLIER;
    if (result < 0 && way == BY_REFLINK_OR_COPY)
        result = copy_if_room(intake->fd, folder, fd);
    if (result == 0) {
        access_apply(fd, access);
        result = intake->not_durable || covered ? file_close_written(&fd) : file_sync(fd);
    }
    if (result < 0) {
        cleanup_close(&fd);
        fd = -1;
        unlinkat(folder, name, 0);
    }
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

static int add_link(struct file_intake *intake, const struct stat *status, int folder,
                    const char *name)
{
    struct stat taken;
    if (intake->handover)
        cache_handover_begin(intake->handover, intake->from_dir, intake->from, name);
    TRY(sys_result(linkat(intake->from_dir, intake->from, folder, name, 0)));
    /* The name may have gone to another file since it was opened. */
    intake->linked =
        fstatat(folder, name, &taken, AT_SYMLINK_NOFOLLOW) == 0 && taken.st_ino == status->st_ino;
    if (intake->linked)
        return 0;
    unlinkat(folder, name, 0);
    return -ESTALE;
}

static int add_as_new(const struct store *store, struct file_intake *intake, int folder,
                      const char *name)
{
    /* The device on which a reflink last failed; asking again would cost a file per save. */
    static dev_t no_reflinks;
    struct access access;
    struct stat status;
    TRY(access_of(intake->fd, &access));
    TRY(sys_result(fstat(intake->fd, &status)));
    mode_t bits = reachable_bits(store, intake->path);
    bool may_link =
        !intake->independent && !(access.mode & ~bits & 0044) && !link_may_alias(intake, &status);
    access.mode = (access.mode & bits) | 0400;
    intake->linked = false;

    int result = -EPERM;
    if (store->disk.nfs && !intake->link_only && status.st_size <= (off_t)INTAKE_COPY_ON_NFS_MAX) {
        result = make_file(store, intake, &access, BY_WRITING, folder, name);
    } else if (may_link && !intake->link_first &&
               __atomic_load_n(&no_reflinks, __ATOMIC_RELAXED) != status.st_dev) {
        result = make_file(store, intake, &access, BY_REFLINK, folder, name);
        if (result == -ENOTSUP || result == -ENOTTY || result == -ENOSYS)
            __atomic_store_n(&no_reflinks, status.st_dev, __ATOMIC_RELAXED);
    }
    if (result < 0 && result != -EEXIST && may_link)
        result = add_link(intake, &status, folder, name);
    if (result == 0 || result == -EEXIST)
        return result;
    return intake->link_only ? -EPERM
                             : make_file(store, intake, &access, BY_REFLINK_OR_COPY, folder, name);
}

int file_intake_add(const struct store *store, struct file_intake *intake, int folder,
                    const char *name)
{
    int result = add_as_new(store, intake, folder, name);
    return result == -EEXIST && unlinkat(folder, name, 0) == 0
               ? add_as_new(store, intake, folder, name)
               : result;
}
