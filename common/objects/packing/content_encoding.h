/* Turns one copy of a content into parts.
 *
 * 1. A chunk is shared, or used as a base, only after it was decoded from the disk just now, from
 *    packs with the same readers, or was packed just now by these same rules.
 * 2. A new blob is decoded before it is written, and read back afterwards.
 * 3. The recipe is written only if the very bytes that were cut fit the content's hash. */
#pragma once

#include "objects/packing/packing.h"
#include "objects/packing/previous_content.h"
#include "objects/packing/recent_chunks.h"
#include "objects/packs/pack_writer.h"

/* What lasts from one content to the next within one objects_pack(). */
struct packer {
    struct objects *objects;
    struct pack_writer writer;
    struct recent_chunks recent;
    struct previous_content previous;
    uint64_t encodings; /* calls of content_encode() so far */
    const struct pace *pace;
};

/* Leaves the content's last part in the writer's pack, which the caller has begun and will publish.
 * A large content must have that pack to itself, as it publishes full ones and begins others.
 * -EBADMSG if the copy is not intact. */
int content_encode(struct packer *packer, const struct pack_request *request,
                   const struct source *source);
