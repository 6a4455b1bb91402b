/* Reads one content at any offset, from whichever of its two forms, loose or packed, can still be
 * read. Each chunk is checked against its hash and kept in the cache. Several threads may share one
 * reader, which must be closed before the objects that it came from. */
#pragma once

#include "objects/objects.h"
#include "objects/packs/chunk_cache.h"
#include "sys/source.h"

#include <sys/uio.h>

struct content_reader;

/* -ENOENT if there is no copy, -EBADMSG if none is intact, -EACCES if none is ours to read. */
int content_reader_open(struct objects *objects, struct hash hash, struct content_reader **reader);
/* Valid until content_reader_close(). A read of damaged or vanished bytes fails. */
const struct source *content_reader_source(const struct content_reader *reader);
/* Decodes a range into the cache, for reads that are about to come from other threads. */
void content_reader_read_ahead(struct content_reader *reader, uint64_t offset, size_t length);
void content_reader_close(struct content_reader *reader);

/* A range where it lies in the cache, which saves copying it. Its chunks cannot be evicted. */
#define PINNED_PARTS_MAX 8
struct pinned_range {
    size_t count;
    struct iovec parts[PINNED_PARTS_MAX];
    struct cache_slot *slots[PINNED_PARTS_MAX];
};

/* False if the range has more chunks than that, or for any other reason: read it as usual then.
 * Call content_reader_unpin() either way. */
bool content_reader_pin(struct content_reader *reader, uint64_t offset, size_t length,
                        struct pinned_range *pinned);
void content_reader_unpin(struct content_reader *reader, struct pinned_range *pinned);
