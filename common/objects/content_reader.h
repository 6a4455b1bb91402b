/* Reads one content at any offset, from whichever of its two forms, loose or packed, can still be
 * read. Each chunk is checked against its hash and kept in the cache. Several threads may share one
 * reader, which must be closed before the objects that it came from. */
#pragma once

#include "objects/objects.h"
#include "sys/source.h"

#include <sys/uio.h>

struct object;

/* -ENOENT if there is no copy, -EBADMSG if none is intact, -EACCES if none is ours to read. */
int object_open(struct objects *objects, struct hash hash, struct object **object);
/* Valid until object_close(). A read of damaged or vanished bytes fails. */
const struct source *object_source(const struct object *object);
/* Decodes a range into the cache, for reads that are about to come from other threads. */
void object_read_ahead(struct object *object, uint64_t offset, size_t length);
void object_close(struct object *object);

/* A range where it lies in the cache, which saves copying it. Its chunks cannot be evicted. */
#define LOAN_PARTS 8
struct loan {
    size_t count;
    struct iovec parts[LOAN_PARTS];
    struct cache_slot *slots[LOAN_PARTS];
};

/* False if the range has more chunks than that, or for any other reason: read it as usual then.
 * Call object_return() either way. */
bool object_lend(struct object *object, uint64_t offset, size_t length, struct loan *loan);
void object_return(struct object *object, struct loan *loan);
