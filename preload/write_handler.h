/* Writes to a file that is being saved. The bytes go straight to the kernel; we start their
 * write-back early, hash them while they are at hand, and remember errors. */
#pragma once

#include "preload/file_table.h"

#include <sys/uio.h>

#define AT_CURRENT_OFFSET (-1)

static inline bool writing_followed(int fd)
{
    return table_kind(fd) >= HANDLE_TEMP;
}

/* Stands in for write(), pwrite() and their vector forms. Returns a count or -errno. */
ssize_t writing_write(int fd, const struct iovec *parts, int count, off_t offset);

/* Around any other call that changes the file. `written` is a count or -errno, and `copied`
 * says that the bytes are another file's. */
void writing_before_other(int fd);
void writing_after_other(int fd, ssize_t written, bool copied);
/* The file may change at any time from now on, as it does behind a stream. */
void writing_may_change(int fd);
/* For a call that has failed for want of room: whether to try it again. */
bool writing_made_room(int fd, uint64_t bytes);
void writing_before_truncate(int fd, uint64_t size);
/* After the program's fsync, which gave `result`. Returns what it should hear. */
int writing_synced(int fd, int result);

/* The rest are for use inside a guard. */
void writing_unseen(struct handle *handle);
void writing_note_error(struct handle *handle, int error, const void *bytes);
/* Whether the file was given its size first, and the writes never reached its end. */
bool writing_stopped_short(const struct handle *handle, int reader);
