#include "spool/unseen_renames.h"

#include "spool/owners.h"
#include "sys/clock.h"
#include "sys/path.h"

#define WAIT_MAX (10 * SECOND)

static __thread __attribute__((tls_model("initial-exec"))) uint64_t own_id;

static bool is_near(const char *temp, const char *path)
{
    size_t folder = path_base(temp) - temp;
    return path_below(path, temp) ||
           (strncmp(temp, path, folder) == 0 && !strchr(path + folder, '/'));
}

static const struct spool_entry *find_near(const struct queue *queue, const char *path)
{
    VEC_EACH (entry, &queue->entries)
        if ((entry->flags & SPOOLED_RENAMING) && entry->id != own_id && is_near(entry->path, path))
            return entry;
    return NULL;
}

int unseen_rename_undo(const struct spool_entry *entry, struct placeholder_fate *fate)
{
    struct event_tag tag = spool_entry_tag(entry);
    return placeholder_undo(entry->path, &tag, fate);
}

static int end_if_dead(struct spool *spool, uint64_t id)
{
    struct placeholder_fate fate;
    SPOOL_LOCKED(spool, true);
    const struct spool_entry *found = queue_find(spool->queue, id);
    if (!found || owner_is_alive(spool, found->owner))
        return 0;
    struct spool_entry entry = *found;
    int result = unseen_rename_undo(&entry, &fate);
    free(fate.path);
    entry.flags &= ~SPOOLED_RENAMING;
    return result < 0 ? result : queue_put(spool->queue, spool->root, &entry);
}

int unseen_renames_await(struct spool *spool, bool exclusive, const char *path)
{
    int64_t began = 0;
    for (const struct spool_entry *entry; (entry = find_near(spool->queue, path));) {
        uint64_t id = entry->id;
        began = began ? began : clock_steady();
        if (clock_steady() - began > WAIT_MAX)
            return -ETIMEDOUT;
        spool_unlock(spool);
        clock_sleep(MILLISECOND);
        int result = end_if_dead(spool, id);
        TRY(spool_lock(spool, exclusive));
        TRY(result);
    }
    return began != 0;
}

/* Returns whether any entry waits for its turn. */
static int announce_rename(struct spool *spool, struct spool_entry *entry)
{
    SPOOL_LOCKED(spool, true);
    own_id = entry->id;
    TRY(unseen_renames_await(spool, true, entry->path));
    entry->flags |= SPOOLED_RENAMING;
    TRY(queue_put(spool->queue, spool->root, entry));
    return spool->queue->entries.count && VEC_LAST(&spool->queue->entries)->turn;
}

int unseen_rename_begin(struct spool *spool, struct spool_entry *entry)
{
    struct event_tag tag = spool_entry_tag(entry);
    int result = announce_rename(spool, entry);
    /* After a power cut they drain before recovery, and must find their targets put back. */
    TRY(result > 0 ? queue_sync(spool->root) : result);
    return placeholder_keep_rivals(entry->path, &tag);
}
