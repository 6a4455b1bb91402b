/* A call on any file that finds no room, whether a checkpoint or a log, is tried again once history
 * has given some up. Nothing here changes errno, or costs anything while calls succeed. */
#pragma once

#include "save/room/room_requests.h"
#include "sys/disk.h"

#include <sys/uio.h>

#define AT_CURRENT_OFFSET (-1)

/* Whether to try again a call that has failed with `error`: one that would add `bytes` to a file;
 */
bool room_handler_retry_write(struct room_tries *tries, int error, int fd, uint64_t bytes);
/* one that would give it blocks up to `end`; */
bool room_handler_retry_allocation(struct room_tries *tries, int error, int fd, uint64_t end);
/* and one that would make a name. */
bool room_handler_retry_name(struct room_tries *tries, int error, int dir, const char *path);

/* Stands for write(), pwrite() and their vector forms. Returns a count or -errno. */
typedef ssize_t file_writer(int fd, const struct iovec *parts, int count, off_t offset);
file_writer room_handler_write_once;
/* The same with retries, given what the first try has returned. */
ssize_t room_handler_after_write(int fd, const struct iovec *parts, int count, off_t offset,
                                 ssize_t result);
/* If a write has stopped at `done` for want of room, `write` does the rest. */
ssize_t room_handler_finish(file_writer *write, int fd, const struct iovec *parts, int count,
                            off_t offset, ssize_t done);

/* stdio forgets what it could not write, so room is made before a large fwrite() to any file. */
#define LARGE_FWRITE (64 * KIB)
void room_handler_before_fwrite(int fd, uint64_t bytes);

/* Evaluates `call`, which gives a negative value and errno when it fails, until it works or no more
 * room is to be had. */
#define RETRY_FOR_ROOM(call, retry, ...)                             \
    ({                                                               \
        struct room_tries tries = {0};                               \
        __typeof__(call) outcome;                                    \
        while ((outcome = (call)) < 0 && error_is_no_room(-errno) && \
               retry(&tries, -errno, __VA_ARGS__))                   \
            continue;                                                \
        outcome;                                                     \
    })
