/* Whole reads and writes, copies and durable names. Every descriptor made here is close-on-exec. */
#pragma once

#include "sys/containers/buf.h"
#include "sys/containers/vec.h"

#include <fcntl.h>
#include <sys/stat.h>

int file_open_at(int dir, const char *name, int flags, mode_t mode);
/* Opens a regular file to read. Follows no final symlink and never blocks on a FIFO.
 * `status` may be NULL. -EINVAL for any other kind of file. */
int file_open_regular(int dir, const char *name, struct stat *status);
/* An NFS 4 server may delegate a file to a host that opens it. If that host vanishes, nobody can
 * change the file until the server gives it up, which takes 90 seconds. From this call on,
 * file_open_regular() asks for no delegation. */
void file_shun_delegations(void);
int file_open_undelegated(int dir, const char *name, int flags, mode_t mode);
/* As file_open_regular(), for a file that recovery never changes, so a delegation only helps. */
int file_open_lasting(int dir, const char *name, struct stat *status);
/* Opens the open file once more, whatever its names and its mode. */
int file_reopen_to_read(int fd);
/* Follows no final symlink. */
int dir_open_at(int dir, const char *name);
bool file_exists_at(int dir, const char *name);
/* Whether the open file has this name. */
bool file_is_at(int fd, const char *path);

/* As malloc(), for a block that files are read into. Some processors take over twice as long to
 * copy a page to an address just past a page's start, which is where malloc() puts big blocks. */
#define BLOCK_ALIGNMENT 64
static inline void *block_alloc(size_t size)
{
    return aligned_alloc(BLOCK_ALIGNMENT, (size + BLOCK_ALIGNMENT - 1) & -(size_t)BLOCK_ALIGNMENT);
}

/* Short only at the end of the file. */
ssize_t file_read_upto(int fd, void *bytes, size_t length, uint64_t offset);
/* -ENODATA if the file ends first. */
int file_read_exact(int fd, void *bytes, size_t length, uint64_t offset);
int file_write_all(int fd, const void *bytes, size_t length);
int file_write_exact(int fd, const void *bytes, size_t length, uint64_t offset);
/* Appends the file from `offset` on to `out`. -EFBIG if that is more than `limit` bytes. */
int file_load_fd(int fd, uint64_t offset, size_t limit, struct buf *out);
int file_load_at(int dir, const char *name, size_t limit, struct buf *out);

/* The start of a small file, as in /proc or /sys. `text` ends with a NUL, also after a failure. */
ssize_t file_read_text(const char *path, char *text, size_t size);

/* Never retried: after a failure the kernel may call the lost pages clean. A filesystem that has
 * no fsync for this kind of file counts as success, and so does nfs_open_folder()'s folder. */
int file_sync(int fd);
/* Closes `*fd` and sets it to -1. NFS tells only now that a write has failed. */
int file_close_written(int *fd);
/* Does what a close would, which sends the writes to a file server, but the file stays open. */
int file_flush(int fd);
/* Waits until the writes have been handed to the disk, but not until they are durable. */
int file_write_out(int fd);
int dir_sync_at(int dir, const char *name);

/* Shares all blocks of `from` with the empty file `to`, where the filesystem can. */
int file_reflink(int from, int to);
/* Fills the empty file `to` with the bytes and holes of `from`. Leaves both offsets alone. */
int file_copy(int from, int to);
/* The same where a reflink has failed. */
int file_copy_bytes(int from, const struct stat *status, int to);

/* The room that a copy of the file takes. */
static inline uint64_t file_room(const struct stat *status)
{
    return MIN((uint64_t)status->st_size, (uint64_t)status->st_blocks * 512);
}

/* Moves the offset. */
bool file_has_holes(int fd);
/* Whether any process, this one included, has the file open or mapped for writing: 1 or 0, or an
 * error where the kernel does not say. `fd` is open to read. */
int file_has_writers(int fd);

/* Keeps the open file, and with it its locks, without a descriptor: until the page that it returns
 * is unmapped, or this program ends. A child does not get it. NULL if that cannot be done. */
void *file_hold_by_mapping(int fd);

/* Renames, unless `to` exists (-EEXIST). */
int file_rename_new(int from_dir, const char *from, int to_dir, const char *to);

/* As mkdir -p. Whatever fails shows when the directory is opened. */
void dir_make_all(const char *path);
/* The names in a directory, sorted, without "." and "..". */
int dir_list_at(int dir, const char *name, strings *names);
int dir_list_prefixed_at(int dir, const char *name, const char *prefix, strings *names);
/* Removes a file or a whole tree, following no symlink. A missing one is no error. */
int tree_remove_at(int dir, const char *name);
