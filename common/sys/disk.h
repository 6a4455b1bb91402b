/* What a filesystem is, and what its errors mean. room.h tells how full it is. */
#pragma once

#include "sys/base.h"

/* True only for the kinds that one kernel has to itself, where its locks settle everything. */
bool disk_is_local(int fd);
const char *disk_kind(int fd);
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
