/* Gives a file that is opened to write its first state (see open_file.h). opening.h does the
 * rest. */
#pragma once

#include "preload/file_table.h"
#include "preload/libc/wrapper.h"

/* The file is to be opened plainly, and its descriptor marked. */
#define ONLY_MARK (NOT_OURS - 1)

/* As open_handler_open(), or ONLY_MARK. `pattern` gets the descriptor's (file_table.h). */
int open_handler_decide(int dir, const char *path, int flags, mode_t mode, uint32_t *pattern);
/* Gives a plainly opened file its struct open_file, and returns `fd`. `sidecar` is its path if it
 * is one. */
int open_handler_follow_plain(int fd, const char *sidecar);

/* A descriptor, -errno, or NOT_OURS for a plain open. Inline, as each return that follows a system
 * call is mispredicted. */
static inline __attribute__((always_inline)) int open_handler_open(int dir, const char *path,
                                                                   int flags, mode_t mode)
{
    uint32_t pattern = 0;
    int fd = open_handler_decide(dir, path, flags, mode, &pattern);
    if (fd == ONLY_MARK) {
        fd = sys_result(libc.openat(dir, path, flags, mode));
        fd = file_table_mark(fd, true) ? fd : open_handler_follow_plain(fd, NULL);
    }
    if (pattern && !file_table_follows_writes(fd))
        file_table_swap_pattern(fd, pattern);
    return fd;
}

/* Opens the file to read and write, for a program that is known to go on with a piece of it. */
int open_handler_open_piece(const char *path);
/* Follows the stdout that the process was started with, as after `cat > model.pt`. */
void open_handler_follow_stdout(void);
/* After dup() and its like: follows `copy` as `from` is followed, and returns it. */
int open_handler_duplicated(int from, int copy);
