#include "upkeep/drain/open_entries.h"

#include "spool/owners.h"
#include "spool/unseen_renames.h"
#include "sys/clock.h"
#include "sys/file.h"
#include "sys/path.h"

static int drop_placeholder(const struct spool_entry *entry)
{
    struct placeholder_fate fate;
    int result = unseen_rename_undo(entry, &fate);
    if (result == 0 && fate.path && str_equal(fate.path, entry->path))
        unlink(entry->path);
    free(fate.path);
    return result;
}

static int end_entry(struct spool *spool, struct spool_entry *entry)
{
    AUTO_FREE char *file = spool_file_path(spool, entry);
    if (entry->flags & SPOOLED_PLACEHOLDER)
        TRY(drop_placeholder(entry));
    TRY(file ? stamp_at(AT_FDCWD, file, &entry->after) : -ENOMEM);
    if ((entry->flags & (SPOOLED_NAMED | SPOOLED_TEMP)) != SPOOLED_NAMED || !entry->after.size ||
        entry->before.mode)
        return spool_drop(spool, entry);
    entry->flags = (entry->flags & ~(SPOOLED_OPEN | SPOOLED_RECORDED)) | SPOOLED_GROWING;
    entry->log = NULL;
    entry->began = entry->ended = entry->time = clock_wall();
    return spool_put(spool, entry);
}

/* Returns whether it has found one that is dead. `*open` gets whether there is any. */
static int find_dead(struct spool *spool, struct spool_entry *dead, struct arena *texts, bool *open)
{
    SPOOL_LOCKED(spool, false);
    *open = false;
    VEC_EACH (entry, &spool->queue->entries) {
        if (!(entry->flags & SPOOLED_OPEN))
            break;
        *open = true;
        if (!owner_is_alive(spool, entry->owner)) {
            *dead = *entry;
            TRY(spool_entry_keep(dead, texts));
            return true;
        }
    }
    return false;
}

bool open_entries_sweep(struct spool *spool)
{
    AUTO_ARENA struct arena texts = {0};
    struct spool_entry dead;
    bool open = false;
    while (find_dead(spool, &dead, &texts, &open) > 0)
        if (end_entry(spool, &dead) < 0)
            return false;
    return open;
}
