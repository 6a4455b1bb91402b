#include "save/known_hashes.h"

#define KNOWN_MAX 4096

static struct known {
    struct stamp stamp;
    struct hash hash;
} * known;
static size_t added;

void known_hash_add(const struct stamp *stamp, struct hash hash)
{
    if (known || (known = calloc(KNOWN_MAX, sizeof *known)))
        known[added++ % KNOWN_MAX] = (struct known){*stamp, hash};
}

/* The newest first: an inode number comes round again, and a coarse time may not tell. */
bool known_hash_find(const struct stamp *stamp, struct hash *hash)
{
    for (size_t i = added; stamp->mode && i-- > added - MIN(added, KNOWN_MAX);)
        if (stamp_unchanged(&known[i % KNOWN_MAX].stamp, stamp)) {
            *hash = known[i % KNOWN_MAX].hash;
            return true;
        }
    return false;
}
