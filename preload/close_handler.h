/* The end of a followed descriptor. libc's own call comes between close_handler_begin() and
 * close_handler_end(): the file is committed only once the program has truly let go of it. */
#pragma once

#include "preload/file_table.h"
#include "preload/guard.h"
#include "preload/libc/wrapper.h"

struct closing {
    struct open_file *file;
    FILE *stream;
    int fd;
    int reader; /* open before the close, so that no write error is missed */
    char *now;  /* where the file is */
    bool last;
    bool mended; /* the close has failed for want of room, and nothing is lost after all */
    struct guard guard;
};

struct closing close_handler_begin(int fd);
/* `error` is that of the close, or of the stream's writes. Returns the commit's. */
int close_handler_end(struct closing *closing, int error);
/* The descriptor is still open after all. */
void close_handler_abort(struct closing *closing);

int close_handler_close_followed(int fd);

/* All of close(). */
static inline int close_handler_close(int fd)
{
    return file_table_state(fd) ? close_handler_close_followed(fd) : libc.close(fd);
}

/* Closes the followed descriptors that close_range() is about to. */
void close_handler_close_range(unsigned first, unsigned last, int flags);
/* A shared mapping holds its file as a descriptor does. */
void close_handler_unmapped(const void *address);

/* The rest are for use inside a guard. */

/* `fd` was closed by a way that we do not see, and its number is in use again. */
void close_handler_was_unseen(int fd);
/* Ends the saves whose descriptors were closed that way. */
void close_handler_find_unseen(void);
/* Before another file gets this absolute path: ends a save that was renamed to it while it was
 * open, and whose descriptor the program has forgotten, as it may that of mkstemp(). */
void close_handler_before_replacing(const char *path);
void close_handler_at_exit(bool flush_streams);
void close_handler_at_exec(void);
