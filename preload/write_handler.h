/* Changes through a descriptor, for the states TEMP and SAVING. The bytes go straight to the
 * kernel; we start their write-back early, hash them while they are at hand, and remember errors.
 */
#pragma once

#include "preload/file_table.h"
#include "preload/room_handler.h"

/* Stands in for write(), pwrite() and their vector forms. Returns a count or -errno. */
ssize_t write_handler_write(int fd, const struct iovec *parts, int count, off_t offset);

/* Around any other call that changes the file. `written` is a count or -errno, and `copied`
 * says that the bytes are another file's. */
void write_handler_before_other(int fd);
void write_handler_after_other(int fd, ssize_t written, bool copied);
/* When the program hears that a write of `bytes` in the background has ended, with 0 or -errno. */
void write_handler_after_async(int fd, const void *bytes, int error);
/* The file may change at any time from now on, as it does behind a stream. */
void write_handler_may_change(int fd);
/* For a call that has failed: whether to try it again, since it now has room or another disk. */
bool write_handler_has_mended(struct room_tries *tries, int error, int fd, uint64_t bytes);
/* Before stdio is handed bytes for the file. */
void write_handler_before_fwrite(int fd, uint64_t bytes);
/* Stands in for sendfile() where a copy of the writes is kept. Else NOT_OURS. */
ssize_t write_handler_send(int fd, int from, off_t *offset, size_t length);
void write_handler_before_truncate(int fd, uint64_t size);
/* After the program's fsync, which gave `result`. Returns what it should hear. */
int write_handler_synced(int fd, int result);
/* After a shared mapping that may be written to has been made. */
void write_handler_mapped(int fd, void *address);
