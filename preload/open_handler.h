/* Decides what an open for writing is: a staged save, a change in place, or none of our business.
 */
#pragma once

#include "preload/file_table.h"
#include "preload/guard.h"

/* The file is to be opened plainly, and its descriptor marked. */
#define ONLY_MARK (NOT_OURS - 1)

/* As opening_for_write(), or ONLY_MARK. */
int opening_decide(int dir, const char *path, int flags, mode_t mode);
/* Gives a plainly opened file its handle, and returns `fd`. `sidecar` is its path if it is one. */
int opening_idle(int fd, const char *sidecar);

/* A descriptor, -errno, or NOT_OURS for a plain open. Inline, as each return that follows a system
 * call is mispredicted. */
static inline __attribute__((always_inline)) int opening_for_write(int dir, const char *path,
                                                                   int flags, mode_t mode)
{
    int fd = opening_decide(dir, path, flags, mode);
    if (fd != ONLY_MARK)
        return fd;
    fd = sys_result(early.openat(dir, path, flags, mode));
    return table_mark(fd, true) ? fd : opening_idle(fd, NULL);
}

/* Opens the file to read and write, for a program that is known to go on with a piece of it. */
int opening_piece(const char *path);
/* Follows the stdout that the process was started with, as after `cat > model.pt`. */
void opening_stdout(void);
/* The room that a save is likely to need. */
void opening_note_size(unsigned long long bytes);
