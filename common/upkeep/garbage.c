#include "upkeep/garbage.h"

#include "fold/live_files.h"
#include "fold/logs.h"
#include "ledger/tree.h"
#include "objects/collection/collection.h"
#include "objects/footprint.h"

#include <stdio.h>

#define SHARED_TAG "shared-"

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

/* The name says how the file was when it was hashed, so a link that has changed stands for nothing.
 */
static struct store_name shared_name(struct hash hash, const struct stamp *stamp)
{
    char tag[64];
    snprintf(tag, sizeof tag, SHARED_TAG "%llx-%llx", (unsigned long long)stamp->mtime,
             (unsigned long long)stamp->size);
    return store_loose_name(hash, tag);
}

int garbage_leave_out_shared(struct history *history, hashes *contents)
{
    AUTO_STRINGS strings names = {0};
    AUTO_VEC hashes shared = {0};
    TRY(store_list(&history->store, FOLDER_LOOSE, &names));
    AUTO_CLOSE int loose = names.count ? dir_open_at(history->store.root, FOLDER_LOOSE) : -1;
    VEC_EACH (name, &names) {
        struct hash hash;
        struct stamp stamp;
        if (strstr(*name, SHARED_TAG) && hash_parse(*name, &hash) &&
            stamp_at(loose, *name, &stamp) == 0 && S_ISREG(stamp.mode) &&
            str_equal(*name, shared_name(hash, &stamp).text))
            TRY(VEC_PUSH(&shared, hash));
    }
    hashes_sort_unique(&shared);
    size_t kept = 0;
    VEC_EACH (hash, contents)
        if (!hashes_have(&shared, *hash))
            contents->items[kept++] = *hash;
    contents->count = kept;
    return 0;
}

static int remove_unneeded_loose(struct history *history, hashes *needed)
{
    AUTO_STRINGS strings names = {0};
    AUTO_LOGS struct logs logs = {0};
    /* Listed first: whoever made one of these had a log by then. */
    TRY(store_list(&history->store, FOLDER_LOOSE, &names));
    TRY(logs_load(history, &logs));
    TRY(tree_kept_contents(history, needed));
    TRY(add_logged_contents(&logs, needed));
    TRY(lease_check(&history->lease));
    AUTO_CLOSE int loose = dir_open_at(history->store.root, FOLDER_LOOSE);
    VEC_EACH (name, &names) {
        struct hash hash;
        const char *tag = strchr(*name, '.');
        if (tag && hash_parse(*name, &hash) && !hashes_have(needed, hash) &&
            !logs_need_tag(&logs, tag + 1))
            unlinkat(loose, *name, 0);
    }
    size_t count = needed->count;
    TRY(garbage_leave_out_shared(history, needed));
    /* Whoever made those links may have been killed before they were durable. */
    return needed->count < count ? file_sync(loose) : 0;
}

static int loose_may_have_garbage(const struct store *store, const hashes *kept)
{
    AUTO_STRINGS strings names = {0};
    TRY(store_list(store, FOLDER_LOOSE, &names));
    VEC_EACH (name, &names) {
        struct hash hash;
        if (hash_parse(*name, &hash) && (!hashes_have(kept, hash) || strstr(*name, SHARED_TAG)))
            return true;
    }
    return false;
}

/* Mostly there is none, and to see that takes neither the ledger's lease nor the logs. */
static int may_have_garbage(struct turn *turn, bool just_packed)
{
    struct history *history = turn->history;
    AUTO_VEC hashes kept = {0};
    if (history->lost_segments || history->stale)
        return true;
    TRY(tree_kept_contents(history, &kept));
    if (!just_packed) {
        int found = loose_may_have_garbage(&history->store, &kept);
        if (found)
            return found;
        TRY(objects_begin_upkeep(history->objects, &turn->pace));
    }
    return objects_hold_garbage(history->objects, &kept);
}

static int collect(struct turn *turn, bool just_packed)
{
    struct history *history = turn->history;
    AUTO_VEC hashes needed = {0};
    int suspected = may_have_garbage(turn, just_packed);
    if (suspected <= 0)
        return suspected < 0 ? suspected : objects_merge_packs(history->objects, &turn->pace);
    TRY(history_lock(history, true));
    /* Without the whole ledger there is no telling what is needed. */
    int result = history->lost_segments ? -EBADMSG : remove_unneeded_loose(history, &needed);
    history_unlock(history);
    return result < 0 ? result : objects_collect(history->objects, &needed, &turn->pace);
}

int garbage_collect(struct turn *turn)
{
    return collect(turn, false);
}

int garbage_collect_after_packing(struct turn *turn)
{
    return collect(turn, true);
}

struct sharing {
    struct history *history;
    struct logs logs;
    strings names; /* in loose/ */
    int loose;
    bool loose_too;
};

static void sharing_free(struct sharing *sharing)
{
    logs_free(&sharing->logs);
    strings_free(&sharing->names);
    cleanup_close(&sharing->loose);
}

/* Counts the loose copies that are files of their own, or removes them. */
static size_t own_copies(const struct sharing *sharing, const struct entry *entry, bool remove)
{
    size_t count = 0;
    struct hash_text hash = hash_text(entry->hash);
    VEC_EACH (name, &sharing->names) {
        struct stat status;
        if (!str_starts(*name, hash.text) || (*name)[strlen(hash.text)] != '.' ||
            logs_need_tag(&sharing->logs, *name + strlen(hash.text) + 1) ||
            fstatat(sharing->loose, *name, &status, AT_SYMLINK_NOFOLLOW) < 0 || status.st_nlink > 1)
            continue;
        count++;
        if (remove)
            unlinkat(sharing->loose, *name, 0);
    }
    return count;
}

static bool has_second_copy(const struct sharing *sharing, const struct entry *entry)
{
    struct content_place place;
    if (sharing->loose_too && own_copies(sharing, entry, false))
        return true;
    return objects_locate(sharing->history->objects, entry->hash, &place) == 0 && place.packed &&
           !file_exists_at(sharing->loose, shared_name(entry->hash, &entry->stamp).text);
}

/* Returns whether history now has the link. */
static bool share_file(struct sharing *sharing, const struct entry *entry)
{
    struct history *history = sharing->history;
    struct entry now = {0};
    if (live_read(history, entry->track->path, &now) < 0 || !entry_same_content(&now, entry) ||
        !stamp_unchanged(&now.stamp, &entry->stamp) ||
        live_link(history, entry->track->path, &now, shared_name(now.hash, &now.stamp).text) < 0 ||
        file_sync(sharing->loose) < 0)
        return false;
    own_copies(sharing, entry, true);
    return true;
}

int garbage_share_live(struct turn *turn, uint64_t bytes, uint32_t before, bool loose_too)
{
    struct history *history = turn->history;
    CLEANUP(sharing_free)
    struct sharing sharing = {history, .loose = store_folder(&history->store, FOLDER_LOOSE),
                              loose_too};
    TRY(sharing.loose);
    TRY(objects_refresh(history->objects));
    TRY(dir_list_at(sharing.loose, ".", &sharing.names));
    TRY(logs_load(history, &sharing.logs));
    int count = 0;
    uint64_t saved = 0;
    for (size_t i = 0; i < history->tracks.count && saved < bytes; i++) {
        const struct entry *entry = track_now(history->tracks.items[i]);
        if (!entry || !entry_is_checkpoint(entry) || entry->version >= before ||
            !has_second_copy(&sharing, entry))
            continue;
        uint64_t footprint = objects_footprint(history->objects, entry->hash);
        TRY(pace_step(&turn->pace, 0));
        if (share_file(&sharing, entry)) {
            saved += footprint;
            count++;
        }
    }
    return count;
}
