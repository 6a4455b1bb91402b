/* The loose copy of the content that was packed just before, still open though it has no name; or
 * the spool's copy of one that was packed a short while ago. It gives the next content its bases
 * without decoding their chains. A zeroed one is none. */
#pragma once

#include "objects/packs/pack.h"

struct previous_content {
    bool held;
    struct hash hash;
    struct access readers;
    int fd;
};

/* Takes over `fd`. Any pack that these readers have of the content was checked a short while ago.
 */
void previous_content_set(struct previous_content *previous, struct hash hash,
                          const struct access *readers, int fd);
bool previous_content_is(const struct previous_content *previous, struct hash hash,
                         const struct access *readers);
/* False if the piece is not at that offset, intact. */
bool previous_content_read(const struct previous_content *previous, const struct piece *piece,
                           uint64_t offset, uint8_t *bytes);
void previous_content_drop(struct previous_content *previous);
