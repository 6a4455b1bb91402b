/* The end of a followed descriptor. libc's own call comes between closing_begin() and
 * closing_end(): the file is committed only once the program has truly let go of it. */
#pragma once

#include "preload/file_table.h"
#include "preload/guard.h"

struct closing {
    struct handle *handle;
    FILE *stream;
    int fd;
    int reader; /* open before the close, so that no write error is missed */
    char *now;  /* where the file is */
    bool last;
    struct guard guard;
};

struct closing closing_begin(int fd);
/* `error` is that of the close, or of the stream's writes. Returns the commit's. */
int closing_end(struct closing *closing, int error);
/* The descriptor is still open after all. */
void closing_abort(struct closing *closing);

/* All of close(). */
int closing_followed(int fd);

static inline int closing_close(int fd)
{
    return table_kind(fd) ? closing_followed(fd) : early.close(fd);
}

/* Closes the followed descriptors that close_range() is about to. */
void closing_range(unsigned first, unsigned last, int flags);

/* The rest are for use inside a guard. */

/* `fd` was closed by a way that we do not see, and its number is in use again. */
void closing_unseen(int fd);
/* Ends the saves whose descriptors were closed that way. */
void closing_all_unseen(void);
void closing_mapping(struct handle *handle);
void closing_at_exit(bool flush_streams);
void closing_at_exec(void);
/* The program's fsync has succeeded. */
int closing_at_fsync(struct handle *handle, int fd);
