/* How much more this user may put into a directory: the least of what the disk, and the user's, the
 * group's and the project's quota allow. `dir` is a descriptor of the directory; O_PATH will do. */
#pragma once

#include "sys/base.h"

enum room_limit {
    ROOM_OF_DISK,
    ROOM_OF_USER,
    ROOM_OF_GROUP,
    ROOM_OF_PROJECT,
    ROOM_UNSEEN, /* only room_probe() shows it, as with a file server's quota */
    ROOM_LIMIT_COUNT
};
struct room_limit_words {
    const char *code, *text;
};
extern const struct room_limit_words ROOM_LIMITS[ROOM_LIMIT_COUNT];

#define ROOM_UNLIMITED (INT64_MAX / 2)

struct allowance {
    int64_t left; /* negative once a quota is exceeded */
    enum room_limit limit;
};

struct room {
    struct allowance bytes, files;
    uint64_t held_back; /* what must be free besides `bytes`, or no file can be made */
};

/* A soft limit counts, since to pass it starts a clock at whose end all writes fail. With `now`, it
 * counts only once that has happened. A project's quota shows as ROOM_OF_DISK. */
struct room room_measure(int dir, bool now);
/* The bytes of that, never negative. */
uint64_t room_free(int dir);
/* Waits until what was deleted counts as free, which XFS and btrfs put off. */
void room_settle(int dir);
/* Tells a project's quota from the disk. `top` is the top of the directory's filesystem. */
void room_find_project(int dir, const char *top, struct room *room);
/* Whether files in the two directories count against the same such limit. */
bool room_is_shared(int dir, int other, enum room_limit limit);

/* Gives the file blocks for bytes that are about to be written, on ext4 with room to spare, where
 * that is much faster than page by page. Blocks past its end stay until it is truncated. */
bool room_reserve(int fd, uint64_t offset, uint64_t length);

/* Measures by taking the room for a moment, in a hidden file. Returns how much of `wanted` was to
 * be had, or the error of making the file. Where blocks cannot be reserved, it writes them if
 * `by_writing`, and else assumes the best. */
int64_t room_probe(int dir, uint64_t wanted, bool by_writing);
/* The owner that the filesystem gives this user's files, which a file server may have mapped. */
uid_t room_owner(int dir);
