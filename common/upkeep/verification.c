#include "upkeep/verification.h"

#include "fold/live_files.h"
#include "ledger/dropped_state.h"
#include "ledger/ledger_upkeep.h"
#include "ledger/tree.h"
#include "objects/audit.h"
#include "objects/packing/packing.h"
#include "objects/whole_content.h"
#include "sys/path.h"
#include "upkeep/garbage.h"

struct checking {
    struct history *history;
    const struct pace *pace;
    struct verification *result;
    hashes bad;
};

static int check_contents(struct checking *checking)
{
    AUTO_VEC hashes kept = {0};
    TRY(tree_kept_contents(checking->history, &kept));
    checking->bad.count = checking->result->unreadable = 0;
    checking->result->contents = kept.count;
    VEC_EACH (hash, &kept) {
        int result = objects_verify(checking->history->objects, *hash, checking->pace);
        if (result == -EBADMSG || result == -ENOENT || result == -EIO)
            TRY(VEC_PUSH(&checking->bad, *hash));
        else if (result == -EACCES)
            checking->result->unreadable++;
        else
            TRY(result);
    }
    return 0;
}

static int check_files(struct checking *checking, bool repair)
{
    struct history *history = checking->history;
    AUTO_STRINGS strings packs = {0};
    strings *files = &checking->result->files;
    strings_free(files);
    if (history->store.bad_format_file ||
        (history->segments.count && !file_exists_at(history->store.root, "format"))) {
        TRY(strings_add(files, "format"));
        history->store.format = MAX(history->store.format, history_format(history));
        if (repair)
            TRY(store_write_format(&history->store));
        history->store.bad_format_file &= !repair;
    }
    AUTO_VEC hashes packed = {0};
    TRY(tree_kept_contents(history, &packed));
    TRY(garbage_leave_out_shared(history, &packed));
    TRY(objects_audit(history->objects, &packed, repair, &packs, checking->pace));
    VEC_EACH (name, &packs) {
        AUTO_FREE char *path = path_join("packs", *name);
        if (!path)
            return -ENOMEM;
        TRY(strings_add(files, path));
    }
    /* The lease, where we may take it, keeps a commit in progress from looking like damage. */
    int locked = history_lock(history, true);
    if (repair)
        TRY(locked);
    int result = ledger_audit(&history->store, repair, files);
    history_unlock(history);
    return result;
}

static bool is_bad_size(const struct checking *checking, uint64_t size)
{
    VEC_EACH (damage, &checking->result->damage)
        if (damage->entry && damage->entry->stamp.size == size)
            return true;
    return false;
}

/* Any live file may have the lost bytes. Packing them anew also heals what was built on them. */
static int heal_from_live_files(struct checking *checking)
{
    struct history *history = checking->history;
    VEC_EACH (track, &history->tracks) {
        struct entry now = {0};
        if (live_stamp(history, (*track)->path, &now.stamp) == 0 && S_ISREG(now.stamp.mode) &&
            is_bad_size(checking, now.stamp.size) &&
            live_read(history, (*track)->path, &now) == 0 && hashes_have(&checking->bad, now.hash))
            TRY(live_keep(history, (*track)->path, &now));
    }
    if (TAKE(history->loose_dirty, false))
        TRY(dir_sync_at(history->store.root, FOLDER_LOOSE));
    TRY(objects_refresh(history->objects));
    AUTO_VEC VEC(struct pack_request) requests = {0};
    VEC_EACH (track, &history->tracks)
        VEC_EACH (entry, &(*track)->entries) {
            struct content_place place;
            if ((*entry)->type == ENTRY_FILE &&
                objects_locate(history->objects, (*entry)->hash, &place) == 0 && place.loose &&
                (place.packed || hashes_have(&checking->bad, (*entry)->hash)))
                TRY(VEC_PUSH(&requests, (struct pack_request){(*entry)->hash,
                                                              .name = path_base((*track)->path)}));
        }
    return requests.count
               ? objects_pack(history->objects, requests.items, requests.count, checking->pace)
               : 0;
}

static int list_damage(struct checking *checking)
{
    const struct history *history = checking->history;
    checking->result->damage.count = 0;
    for (uint32_t number = 1; number <= history_count(history); number++) {
        const struct version *version = history_version(history, number);
        if (!version || (version->damaged && !version->pruned))
            TRY(VEC_PUSH(&checking->result->damage, (struct damage){NULL, number, number}));
        for (size_t i = 0; version && i < version->changes.count; i++) {
            const struct entry *entry = version->changes.items[i];
            if (entry_stored_content(entry) &&
                hashes_have(&checking->bad, *entry_stored_content(entry)))
                TRY(VEC_PUSH(&checking->result->damage,
                             (struct damage){entry, number,
                                             entry->next ? entry->next->version - 1
                                                         : history_count(history)}));
        }
    }
    return 0;
}

static int check_store(struct checking *checking, bool repair)
{
    TRY(history_refresh(checking->history));
    TRY(check_contents(checking));
    TRY(list_damage(checking));
    TRY(check_files(checking, false));
    size_t before = checking->bad.count + checking->result->files.count;
    if (!repair || !before)
        return 0;
    TRY(heal_from_live_files(checking));
    TRY(check_files(checking, true));
    TRY(check_store(checking, false));
    checking->result->healed =
        before - MIN(before, checking->bad.count + checking->result->files.count);
    return 0;
}

static int check_live_files(struct checking *checking, bool repair)
{
    live_damages *found = &checking->result->live;
    TRY(live_damage_find(checking->history, &checking->bad, checking->pace, found));
    size_t left = 0;
    VEC_EACH (damage, found) {
        bool mends = repair && damage->fault == LIVE_ALTERED && !damage->lost;
        TRY(mends ? live_damage_repair(checking->history, damage) : 0);
        checking->result->healed += mends;
        if (!mends)
            found->items[left++] = *damage;
    }
    found->count = left;
    return 0;
}

int verification_run(struct history *history, enum repair repair, const struct pace *pace,
                     struct verification *result)
{
    /* A prune at the same time would look like damage. */
    AUTO_LEASE struct lease lease = {0};
    int error = lease_take(&history->store, LEASE_PACKING, true, &lease);
    if (repair)
        TRY(error);
    struct checking checking = {history, pace, result, {0}};
    error = check_store(&checking, repair);
    if (error == 0)
        error = check_live_files(&checking, repair == REPAIR_LIVE_FILES_TOO);
    VEC_FREE(&checking.bad);
    return error;
}

void verification_free(struct verification *result)
{
    VEC_FREE(&result->damage);
    VEC_FREE(&result->live);
    strings_free(&result->files);
}
