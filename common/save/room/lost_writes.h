/* Writes a file's bytes again when the filesystem says only later that it had no room for them: at
 * another write, an fsync or the close. NFS does so whenever a quota runs out.
 *
 * Nothing that was written before such an error can be trusted. So on a filesystem that is not
 * local, a save keeps a copy of its latest writes until the server has taken them. On a local one,
 * the page cache is read back. Where the hash of the writes is known, the file must fit it. */
#pragma once

#include "sys/containers/buf.h"
#include "sys/containers/vec.h"
#include "sys/hash/hash.h"

#include <sys/uio.h>

struct kept_range {
    uint64_t offset, length;
};

/* A zeroed one keeps nothing. */
struct kept_writes {
    bool keeps;
    bool incomplete;  /* the file has been changed in other ways too */
    bool unconfirmed; /* some were let go of without proof that the server has them */
    uint64_t end;     /* of the furthest */
    struct kept_half {
        VEC(struct kept_range) ranges;
        struct buf bytes;
    } older, newer;
};

/* After a write of `length` bytes from `parts`. Returns the error of an earlier one, if the wait
 * for the server has brought one to light. */
int kept_writes_add(struct kept_writes *kept, int fd, const struct iovec *parts, size_t length,
                    uint64_t offset);
void kept_writes_free(struct kept_writes *kept);

struct written_file {
    const char *path;               /* absolute */
    const struct hash *hash;        /* of all that was written, in order; or NULL */
    uint64_t size;                  /* that the hash is of */
    const struct kept_writes *kept; /* or NULL */
    uint64_t coming;                /* bytes that are yet to be written */
};

/* Has room made, and writes the bytes again, durably. Returns 0 only if the file is then proven to
 * be as it was written, and else `error`. `fd`, unless negative, forgets the error. */
int lost_writes_redo(const struct written_file *file, int fd, int error);

/* 0 if the open file begins with the bytes that `file` has the hash of. */
int lost_writes_check(const struct written_file *file, int fd);

/* A temp file is synced only at its rename, so the hash of the last that was closed is kept. */
void lost_writes_note_closed(const char *path, struct hash hash, uint64_t size);
/* For the file `path`, which is open as `fd`. */
int lost_writes_redo_closed(const char *path, int fd, int error);
