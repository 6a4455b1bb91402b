#include "upkeep/garbage.h"

#include "fold/live_files.h"
#include "fold/logs.h"
#include "ledger/tree.h"
#include "objects/collection/collection.h"
#include "sys/clock.h"

#define FAILED_SAVES_KEPT_FOR (7 * 24 * 3600 * SECOND)

static int add_logged_contents(const struct logs *logs, hashes *needed)
{
    EACH_LOGGED (logged, logs) {
        if ((logged->event.flags & EVENT_HASHED) && logged->event.state != EVENT_FAILED)
            TRY(VEC_PUSH(needed, logged->event.hash));
        if (logged->event.flags & EVENT_COPIED)
            TRY(VEC_PUSH(needed, logged->event.before_hash));
    }
    hashes_sort_unique(needed);
    return 0;
}

/* Links each packed live file into loose/ again, and lists those whose packed copy can then go. */
static int relink_live(struct history *history, hashes *linked)
{
    TRY(objects_refresh(history->objects));
    VEC_EACH (track, &history->tracks) {
        const struct entry *entry = track_now(*track);
        struct content_place place;
        struct entry now = {0};
        if (!entry || !entry_is_checkpoint(entry) ||
            objects_locate(history->objects, entry->hash, &place) < 0 || !place.packed)
            continue;
        if (live_read(history, (*track)->path, &now) == 0 && entry_same_content(&now, entry) &&
            live_keep(history, (*track)->path, &now) == 0)
            TRY(VEC_PUSH(linked, entry->hash));
    }
    hashes_sort_unique(linked);
    return TAKE(history->loose_dirty, false) ? dir_sync_at(history->store.root, FOLDER_LOOSE) : 0;
}

static int remove_unneeded_loose(struct history *history, bool spare_live, hashes *packed_needed)
{
    AUTO_STRINGS strings names = {0};
    AUTO_LOGS struct logs logs = {0};
    AUTO_VEC hashes needed = {0}, linked = {0};
    /* Listed first: whoever made one of these had a log by then. */
    TRY(store_list(&history->store, FOLDER_LOOSE, &names));
    TRY(logs_load(history, &logs));
    TRY(tree_kept_contents(history, &needed));
    TRY(add_logged_contents(&logs, &needed));
    TRY(lease_check(&history->lease));
    AUTO_CLOSE int loose = dir_open_at(history->store.root, FOLDER_LOOSE);
    VEC_EACH (name, &names) {
        struct hash hash;
        const char *tag = strchr(*name, '.');
        if (tag && hash_parse(*name, &hash) && !hashes_have(&needed, hash) &&
            !logs_need_tag(&logs, tag + 1))
            unlinkat(loose, *name, 0);
    }
    if (spare_live)
        TRY(relink_live(history, &linked));
    VEC_EACH (hash, &needed)
        if (!hashes_have(&linked, *hash))
            TRY(VEC_PUSH(packed_needed, *hash));
    return 0;
}

int garbage_collect(struct history *history, bool spare_live, const struct pace *pace)
{
    AUTO_VEC hashes needed = {0};
    TRY(history_lock(history, true));
    /* Without the whole ledger there is no telling what is needed. */
    int result =
        history->lost_segments ? -EBADMSG : remove_unneeded_loose(history, spare_live, &needed);
    history_unlock(history);
    return result < 0 ? result : objects_collect(history->objects, &needed, pace);
}

struct failed_save {
    const char *name;
    int64_t mtime;
};

static int newest_first(const void *left, const void *right)
{
    const struct failed_save *a = left, *b = right;
    return ORDER(b->mtime, a->mtime);
}

void garbage_trim_failed_saves(struct history *history, size_t count)
{
    AUTO_STRINGS strings names = {0};
    AUTO_VEC VEC(struct failed_save) files = {0};
    AUTO_CLOSE int aside = dir_open_at(history->store.root, FOLDER_ASIDE);
    dir_list_at(aside, ".", &names);
    VEC_EACH (name, &names) {
        struct stamp stamp;
        bool awaited = false;
        VEC_EACH (rescue, &history->rescues)
            awaited |= str_equal(rescue->aside, *name);
        if (!awaited && stamp_at(aside, *name, &stamp) == 0)
            VEC_PUSH(&files, (struct failed_save){*name, stamp.mtime});
    }
    VEC_SORT(&files, newest_first);
    for (size_t i = 0; i < files.count; i++)
        if (i >= count || clock_age(files.items[i].mtime) > FAILED_SAVES_KEPT_FOR)
            unlinkat(aside, files.items[i].name, 0);
}
