/* Moves contents from loose copies into packs. Small contents share a pack, and so one fsync. A
 * content is packed once for each set of readers that its loose copies have.
 * The caller holds the store's packing lease, and may be killed at any point. */
#pragma once

#include "objects/objects.h"
#include "sys/source.h"

struct pack_request {
    struct hash hash;
    const char *name; /* of the file, for contents_read() */
    /* The same role's previous content, whose tensors may serve as bases. It is packed already,
     * earlier in the same call, or gone. */
    bool has_previous;
    struct hash previous;
    /* Opens a live file that should have the same bytes. A reflink has no page cache of its own, so
     * this is read in its place. Optional. */
    struct {
        int (*open)(void *context, const void *key);
        void *context;
        const void *key;
    } live_file;
    int result; /* out: 0, or why this one stays loose */
};

/* Packs each content in turn, decodes and checks it, and only then removes its loose copies.
 * A content that is packed already only loses its loose copies, if its pack proves intact;
 * otherwise it is packed anew, which heals it and all that share its chunks or are built on them.
 * The failure of one content is in its `result` alone. Needs room for the packed form. */
int objects_pack(struct objects *objects, struct pack_request *requests, size_t count,
                 const struct pace *pace);
/* Packs a content that has no loose copy, durably, for these readers. */
int objects_pack_source(struct objects *objects, const struct pack_request *request,
                        const struct source *source, const struct access *readers,
                        const struct pace *pace);
