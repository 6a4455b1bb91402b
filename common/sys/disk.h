/* What a filesystem is, and what its errors mean. room.h tells how full it is. */
#pragma once

#include "sys/base.h"

/* What is known to be durable beyond what POSIX says, which is only what has been fsynced. */
enum sync_reach {
    SYNC_REACHES_ITSELF,
    SYNC_REACHES_NAMES, /* a file's fsync covers the names that it has been given */
    /* Names and sizes become durable in the order in which they change, so any fsync covers all
     * earlier changes of folders. */
    SYNC_REACHES_EARLIER,
};

struct disk {
    const char *name;
    bool local; /* one kernel has it to itself, so its locks settle everything */
    bool nfs;
    enum sync_reach reach;
};

/* From now on any shared filesystem is asked only once. For a program's start. */
void disk_remember_all_shared(void);
/* An NFS server is asked only once. `fd` may have O_PATH. */
struct disk disk_of(int fd);
struct disk disk_at(const char *folder);

static inline bool disk_is_local(int fd)
{
    return disk_of(fd).local;
}

/* Elsewhere two hosts may both create one name, in spite of O_EXCL, and then share the file. */
static inline bool disk_creates_once(struct disk disk)
{
    return disk.local || disk.nfs;
}

static inline const char *disk_kind(int fd)
{
    return disk_of(fd).name;
}

/* How many bytes the kernel reads ahead in this file at most; 0 if it does not say. */
uint64_t disk_read_ahead(int fd);

static inline bool error_is_no_room(int error)
{
    return error == -ENOSPC || error == -EDQUOT;
}

/* The filesystem has no rename, or none for this name, as when it is a mount point. */
static inline bool error_is_no_rename(int error)
{
    return error == -ENOSYS || error == -ENOTSUP || error == -EPERM || error == -EACCES ||
           error == -EBUSY || error == -EXDEV || error == -EINVAL;
}

/* The machine is in trouble: the error says nothing about the file that was asked for. */
static inline bool error_is_trouble(int error)
{
    return error_is_no_room(error) || error == -EIO || error == -ESTALE || error == -ENOMEM ||
           error == -EMFILE || error == -ENFILE || error == -EINTR;
}
