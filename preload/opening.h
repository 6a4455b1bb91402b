/* Opens what the program is to write to, once open_handler.c has decided what the file is: a staged
 * file, or the file itself. All of it is for use inside a guard, and returns a descriptor, -errno
 * or NOT_OURS. */
#pragma once

#include "preload/file_table.h"
#include "preload/libc/wrapper.h"

#include <fcntl.h>

struct request {
    int dir;
    const char *path;
    int flags;
    mode_t mode;
    bool continues; /* it is known to go on with a piece */
};

static inline int open_plainly(const struct request *request)
{
    return sys_result(libc.openat(request->dir, request->path, request->flags, request->mode));
}

static inline bool is_exclusive(const struct request *request)
{
    return (request->flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL);
}

static inline bool starts_afresh(const struct request *request)
{
    return !(request->flags & O_APPEND) && (request->flags & (O_TRUNC | O_EXCL));
}

/* Both take `place` over. The first opens the file as the program asked, short of SAVING. */
int open_watched(const struct request *request, enum open_file_state state, struct place *place);
int open_protected(const struct request *request, struct place *place);
/* Says that the save has failed, and returns `error`. */
int refuse_open(const char *path, int error, const char *comfort);
/* Enters `fd`, which may be an error, in the table, and returns it. */
int follow_descriptor(struct open_file *file, int fd);
