#include "store/stamp.h"

#include "sys/clock.h"

#include <fcntl.h>

/* A file that is not saved twice within one second, and that would be slow to read. */
#define TOO_BIG_FOR_ONE_TICK (1 * GIB)

struct stamp stamp_of(const struct stat *status)
{
    return (struct stamp){status->st_ino,  status->st_size, nanoseconds(status->st_mtim),
                          status->st_mode, status->st_uid,  status->st_gid};
}

int stamp_at(int dir, const char *name, struct stamp *stamp)
{
    struct stat status;
    *stamp = (struct stamp){0};
    if (fstatat(dir, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT || errno == ENOTDIR ? 0 : last_error();
    *stamp = stamp_of(&status);
    return 0;
}

bool stamp_unchanged(const struct stamp *a, const struct stamp *b)
{
    return (a->mode & S_IFMT) == (b->mode & S_IFMT) && a->inode == b->inode && a->size == b->size &&
           a->mtime == b->mtime;
}

bool stamp_still_fits(const struct stamp *stamp, int fd)
{
    struct stat status;
    struct stamp now = fstat(fd, &status) == 0 ? stamp_of(&status) : *stamp;
    return !stamp->mode || stamp_unchanged(stamp, &now);
}

bool stamp_is_ambiguous(const struct stamp *stamp)
{
    return S_ISREG(stamp->mode) && stamp->mtime % SECOND == 0 &&
           stamp->size <= TOO_BIG_FOR_ONE_TICK;
}

bool stamp_proves_unchanged(const struct stamp *a, const struct stamp *b)
{
    return stamp_unchanged(a, b) && !stamp_is_ambiguous(a);
}

void stamp_put(struct buf *out, const char *key, const struct stamp *stamp)
{
    if (stamp->mode)
        buf_printf(out, " %s=%o,%llu,%lld,%llu,%u,%u", key, stamp->mode,
                   (unsigned long long)stamp->size, (long long)stamp->mtime,
                   (unsigned long long)stamp->inode, stamp->uid, stamp->gid);
}

static uint64_t next_field(const char **text, unsigned base)
{
    uint64_t value = record_digits(text, base);
    *text += **text == ',';
    return value;
}

struct stamp stamp_get(const struct record *record, const char *key)
{
    struct stamp stamp = {0};
    const char *text = record_text(record, key);
    if (text) {
        stamp.mode = next_field(&text, 8);
        stamp.size = next_field(&text, 10) & INT64_MAX;
        stamp.mtime = (int64_t)next_field(&text, 10);
        stamp.inode = next_field(&text, 10);
        stamp.uid = next_field(&text, 10);
        stamp.gid = next_field(&text, 10);
    }
    return stamp;
}
