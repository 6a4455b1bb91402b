/* File contents by their XXH3-128, loose or packed, readable at any offset.
 *
 * A loose copy is STORE/loose/<32 hex digits>.<tag>. Writers add those at any time and without a
 * lock, so one hash may have several. A loose copy may be a hard link to a live file, which an
 * unprotected writer can change at any moment: bytes that do not fit the hash are never returned.
 *
 * Packs are the files of STORE/packs/. Each is written once, under a name that no other content
 * ever has, and is readable by those who could read the loose copies in it and by nobody else.
 * Names that start with a dot are unfinished work.
 *
 * Reading needs no lock, is thread-safe, and follows contents that another process moves. The
 * calls under "Upkeep" need the store's packing lease. Each may be killed at any point. */
#pragma once

#include "sys/access.h"
#include "sys/containers/vec.h"
#include "sys/hash/hash.h"
#include "sys/source.h"

#include <sys/uio.h>

typedef VEC(struct hash) hashes;

struct objects;

/* Cheap: nothing is read until it is needed. Keeps its own descriptors. */
int objects_open(int store, struct objects **objects);
void objects_close(struct objects *objects);

/* For a process that serves whole contents in many small reads; it must come before the first.
 * Packs then stay open from one read to the next, and the cache of decoded chunks grows from 64 MiB
 * to OBJECTS_CACHE_MAX. A content that fits is its successor's base without being decoded again. */
void objects_expect_streams(struct objects *objects);
#define OBJECTS_CACHE_MAX (160 * MIB)

/* Called every few MiB of long work, and before anything is deleted, with the raw bytes handled
 * since the last call. A negative result stops the work and is returned. It runs in the calling
 * thread. May be NULL. */
struct pace {
    int (*step)(void *context, uint64_t bytes);
    void *context;
};

static inline int pace_step(const struct pace *pace, uint64_t bytes)
{
    return pace && pace->step ? pace->step(pace->context, bytes) : 0;
}

/* Reading */

struct object;

/* -ENOENT if there is no copy, -EBADMSG if none is intact, -EACCES if none is ours to read. */
int object_open(struct objects *objects, struct hash hash, struct object **object);
/* Valid until object_close(). A read of damaged or vanished bytes fails. */
const struct source *object_source(const struct object *object);
/* Decodes a range into the cache, for reads that are about to come from other threads. */
void object_read_ahead(struct object *object, uint64_t offset, size_t length);
void object_close(struct object *object);

/* A range where it lies in the cache, which saves copying it. */
#define LOAN_PARTS 8
struct loan {
    size_t count;
    struct iovec parts[LOAN_PARTS];
    struct cache_slot *slots[LOAN_PARTS];
};

/* False if the range has more chunks than that, or for any other reason: read it as usual then.
 * Return the loan either way. */
bool object_lend(struct object *object, uint64_t offset, size_t length, struct loan *loan);
void object_return(struct object *object, struct loan *loan);

/* Writes the whole content into the empty file `fd`, checked against the hash. Does not fsync. */
int objects_extract(struct objects *objects, struct hash hash, int fd, const struct pace *pace);
/* Reads the whole content. 0 if an intact copy exists, else an error as from object_open(). */
int objects_verify(struct objects *objects, struct hash hash, const struct pace *pace);

struct object_place {
    bool packed;
    unsigned loose;   /* how many loose copies */
    bool shares_live; /* a loose copy has another hard link */
};

/* Where the content lies, as of the last objects_refresh() or later. Reads no content. */
int objects_locate(struct objects *objects, struct hash hash, struct object_place *place);
/* Opens a loose copy as it is, unchecked. */
int objects_open_loose(struct objects *objects, struct hash hash);
/* Who may read the stored copy, or the first one if there are several. */
int objects_access(struct objects *objects, struct hash hash, struct access *access);
int objects_refresh(struct objects *objects);

/* Upkeep */

struct pack_request {
    struct hash hash;
    const char *name; /* of the file, for format_contents() */
    /* The same role's previous content, whose tensors may serve as bases. It is packed already,
     * earlier in the same call, or gone. */
    bool has_previous;
    struct hash previous;
    /* Opens a file that should have the same bytes. A reflink has no page cache of its own, so this
     * is read in its place. Optional. */
    struct {
        int (*open)(void *context, const void *key);
        void *context;
        const void *key;
    } twin;
    int result; /* out: 0, or why this one stays loose */
};

/* Packs each content in turn, decodes and checks it, and only then removes its loose copies.
 * A content that is packed already only loses its loose copies, if its pack proves intact;
 * otherwise it is packed anew, which heals it and all that share its chunks or are built on them.
 * The failure of one content is in its `result` alone. Needs room for the packed form. */
int objects_pack(struct objects *objects, struct pack_request *requests, size_t count,
                 const struct pace *pace);

/* Gives back the space of all packed contents but `keep` (sorted by hash_compare), also where they
 * were the bases of kept ones. Merges small packs and drops unfinished ones. Works on a nearly
 * full disk. Leaves loose copies alone. */
int objects_collect(struct objects *objects, const hashes *keep, const struct pace *pace);

/* Reads every pack, and lists the files of STORE/packs/ that are damaged or are no packs. Packs
 * that are not ours to read are passed over. Without `repair` it needs no lease. With it, each of
 * those files is replaced by what is intact in it: that heals no content, which objects_pack() does
 * from a loose copy, and harms none. */
int objects_audit(struct objects *objects, bool repair, strings *damaged, const struct pace *pace);
