/* Where a name that a program is about to change stands, in the view. For use inside a guard. */
#pragma once

#include "spool/view.h"
#include "store/place.h"

struct spooled_name {
    struct sight sight;
    struct stamp stamp; /* of what is there */
    struct place place; /* not `allowed` unless the spool can deal with it */
    uint64_t device;    /* of its folder */
    bool in_sticky_folder;
    bool below; /* an entry changes it or something in it */
};

/* `flags` are those of place_find(). Recovery comes first, as before any change. */
int spooled_name_find(struct spool *spool, int dir, const char *path, int flags,
                      struct spooled_name *name);
void spooled_name_free(struct spooled_name *name);
#define AUTO_SPOOLED_NAME CLEANUP(spooled_name_free)

/* Whether this process writes the real file. A change of its name then cannot be put off: the
 * descriptor would miss it, or the drainer would take the writes for newer work. */
bool spooled_name_is_being_written(const struct spooled_name *name);

static inline bool spooled_name_is_open(const struct spooled_name *name)
{
    return name->sight.kind == SIGHT_SPOOLED && (name->sight.flags & SPOOLED_OPEN);
}
