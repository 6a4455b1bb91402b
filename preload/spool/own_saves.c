#include "preload/spool/own_saves.h"

#include "preload/guard.h"
#include "store/log/recent_saves.h"

#include <fcntl.h>

static SHIM_THREAD_LOCAL struct own_save {
    uint64_t size;
    int64_t mtime;
    struct hash hash;
} latest[2];

void own_saves_note(const struct spool_entry *entry)
{
    if (!(entry->flags & SPOOLED_HASHED))
        return;
    latest[1] = latest[0];
    latest[0] = (struct own_save){entry->after.size, entry->after.mtime, entry->hash};
}

void own_saves_recognise(const char *path)
{
    struct stamp now;
    if (!latest->mtime || stamp_at(AT_FDCWD, path, &now) < 0)
        return;
    for (const struct own_save *save = latest; save < latest + COUNT_OF(latest); save++)
        if (now.mode && save->size == now.size && save->mtime == now.mtime)
            recent_saves_add(&(struct event){.after = now, .hash = save->hash});
}
