#include "spool/spool_room.h"

#include "spool/copies.h"
#include "spool/drainer.h"
#include "store/settings.h"
#include "sys/file.h"
#include "sys/room.h"

/* For the queue, and for what a stream writes unannounced. */
#define KEPT_FREE (1 * MIB)
#define STEP_MAX (64 * MIB)

static uint64_t bytes_in(const struct spool *spool, const char *name)
{
    AUTO_STRINGS strings names = {0};
    AUTO_CLOSE int folder = dir_open_at(spool->root, name);
    struct stat status;
    uint64_t bytes = 0;
    if (folder >= 0)
        dir_list_at(folder, ".", &names);
    VEC_EACH (each, &names)
        if (fstatat(folder, *each, &status, AT_SYMLINK_NOFOLLOW) == 0)
            bytes += (uint64_t)status.st_blocks * 512;
    return bytes;
}

struct spool_usage spool_usage_measure(const struct spool *spool)
{
    uint64_t disk = room_free(spool->root);
    struct spool_usage usage = {.bytes = bytes_in(spool, SPOOL_FILES) +
                                         bytes_in(spool, SPOOL_COPIES) +
                                         bytes_in(spool, SPOOL_STALE)};
    usage.limit = settings()->spool_max ? settings()->spool_max : (disk + usage.bytes) / 2;
    usage.free = MIN(usage.limit - MIN(usage.bytes, usage.limit), disk - MIN(disk, KEPT_FREE));
    return usage;
}

/* The turn of the first entry whose end frees any room, or 0. */
static int64_t first_turn_with_bytes(struct spool *spool)
{
    SPOOL_LOCKED(spool, false);
    VEC_EACH (entry, &spool->queue->entries)
        if (entry->turn && entry->kind == SPOOL_SAVE)
            return (int64_t)entry->turn;
    return 0;
}

int64_t spool_room_await(struct spool *spool, uint64_t bytes)
{
    for (;;) {
        struct backlog left;
        int64_t turn = first_turn_with_bytes(spool);
        struct spool_usage usage = spool_usage_measure(spool);
        if (bytes <= usage.free) /* other processes are filling it too */
            return (int64_t)MAX(bytes, MIN(usage.free / 16, STEP_MAX));
        if (bytes > usage.limit)
            return -ENOSPC;
        if (!spool_copies_give_way(spool, bytes - usage.free) &&
            (turn <= 0 || drainer_await(spool, (struct drain_goal){.turn = turn}, &left) < 0))
            return -ENOSPC;
    }
}

/* The turn of the last entry that a new one must wait for, or 0. */
static int64_t last_overdue_turn(struct spool *spool, const char *dir)
{
    SPOOL_LOCKED(spool, false);
    int64_t turn = 0;
    size_t left = spool->queue->entries.count;
    VEC_EACH (entry, &spool->queue->entries) {
        bool overdue = left-- >= SPOOL_ENTRIES_MAX || clock_age(entry->time) > SPOOL_LAG_MAX;
        if (overdue && spool_entry_concerns(entry, dir, NULL))
            turn = MAX(turn, (int64_t)entry->turn);
    }
    return turn;
}

int spool_room_await_turn(struct spool *spool, const char *dir)
{
    struct backlog left;
    int64_t turn = last_overdue_turn(spool, dir);
    return turn <= 0 ? (int)turn
                     : drainer_await(spool, (struct drain_goal){dir, .turn = turn}, &left);
}
