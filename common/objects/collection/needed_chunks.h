/* Which chunks the kept contents need. A Bloom filter, so that its size is fixed: it may call a
 * dead chunk needed, which wastes a little room, and never the reverse.
 *
 * Marks go by hash alone, whatever the home, because a reader takes a chunk from any home. */
#pragma once

#include "objects/objects_internal.h"

enum need {
    NEED_NONE,
    NEED_BASE, /* only as a base, until the chunks built on it are encoded anew */
    NEED_KEPT,
};

struct marks {
    const hashes *keep;
    uint64_t *bits;
};

/* Free the marks either way. */
int marks_make(struct marks *marks, struct objects *objects, const hashes *keep,
               const struct pace *pace);
void marks_free(struct marks *marks);
enum need marks_need(const struct marks *marks, struct hash chunk);

static inline bool is_kept(const hashes *keep, struct hash content)
{
    size_t at = VEC_COUNT_BEFORE(keep, &content, hash_compare);
    return at < keep->count && hash_equal(keep->items[at], content);
}
