#include "upkeep/drain/landing.h"

#include "save/commit.h"
#include "save/event_batch.h"
#include "save/folder_rename.h"
#include "save/name_changes.h"
#include "spool/announcements.h"
#include "spool/copies.h"
#include "spool/owners.h"
#include "spool/unseen_renames.h"
#include "store/log/store_clock.h"
#include "sys/path.h"
#include "upkeep/drain/staged_copy.h"
#include "upkeep/drain/stale_entries.h"

#include <stdio.h>

struct landing {
    struct drain_turn *turn;
    struct staged_copy copy;
    char *target; /* of a symlink */
};

static void landing_free(struct landing *landing)
{
    staged_copy_close(&landing->copy);
    free(landing->target);
}

static int change_name(struct landing *landing)
{
    const struct spool_entry *entry = &landing->turn->entry;
    switch (entry->kind) {
    case SPOOL_SAVE:
        TRY(staged_copy_follow(landing->turn, &landing->copy));
        return sys_result(rename(landing->copy.path, entry->path));
    case SPOOL_SYMLINK:
        return sys_result(symlink(landing->target, entry->path));
    case SPOOL_DELETE:
        return sys_result(unlink(entry->path));
    case SPOOL_RMDIR:
        return sys_result(rmdir(entry->path));
    case SPOOL_RENAME:
        return sys_result(rename(entry->path, entry->to));
    }
    return -EINVAL;
}

/* After a power cut, only this record tells a change that was made from one that cannot be. */
static int mark_applying(struct drain_turn *turn)
{
    {
        SPOOL_LOCKED(turn->spool, true);
        TRY(drain_turn_mark_locked(turn, SPOOLED_APPLYING, 0));
    }
    return queue_sync(turn->spool->root);
}

static int change_name_locked(struct landing *landing)
{
    struct drain_turn *turn = landing->turn;
    SPOOL_LOCKED(turn->spool, true);
    for (int waited = true; waited;) {
        TRY(unseen_renames_await(turn->spool, true, turn->entry.path));
        TRY(waited = unseen_renames_await(turn->spool, true, spool_entry_target(&turn->entry)));
    }
    return change_name(landing);
}

/* The copy may have taken long, so the entry is checked once more. */
static int make_call(void *context)
{
    struct landing *landing = context;
    TRY(stale_entry_check(landing->turn));
    TRY(mark_applying(landing->turn));
    return change_name_locked(landing);
}

/* A copy that has gone says that it has landed, so the mark must go first. */
static int remove_copy(struct landing *landing)
{
    SPOOL_LOCKED(landing->turn->spool, true);
    if (spool_entry_has_landed(&landing->turn->entry))
        return 0;
    int result = drain_turn_mark_locked(landing->turn, 0, SPOOLED_APPLYING);
    TRY(result == -ENOENT ? 0 : result);
    return sys_result(unlink(landing->copy.path));
}

/* Errors that let the drain go on without the file become damage, unless nothing depends on it. A
 * temp file is synced only when it is renamed, and only its owner can save a file again. */
static int make_copy(struct landing *landing)
{
    struct drain_turn *turn = landing->turn;
    /* Without a hash, nothing shows what a power cut has done to it. */
    bool unproven = !(turn->entry.flags & SPOOLED_HASHED) &&
                    (turn->entry.flags & SPOOLED_RECORDED) &&
                    owner_is_of_earlier_boot(&turn->entry);
    int result = unproven ? -EBADMSG : staged_copy_make(turn, &landing->copy);
    if (result == -EAGAIN && !owner_is_alive(turn->spool, turn->entry.owner))
        result = -EBADMSG;
    if (result != -EBADMSG || !(turn->entry.flags & SPOOLED_TEMP))
        return result;
    int needed = stale_entry_is_moved_later(turn);
    return needed < 0 ? needed : needed ? -EBADMSG : -EAGAIN;
}

static int land_save(struct landing *landing, struct program_call call)
{
    const struct spool_entry *entry = &landing->turn->entry;
    TRY(make_copy(landing));
    int result = stale_entry_check(landing->turn); /* the log would make a store that has gone */
    if (result == 0 && (entry->flags & SPOOLED_RECORDED)) {
        AUTO_EVENT_BATCH struct event_batch batch = event_batch_open(entry->dir);
        event_batch_save(&batch, path_below(entry->dir, entry->path),
                         entry->flags & SPOOLED_MINOR ? EVENT_MINOR : 0, landing->copy.fd,
                         landing->copy.path);
        result = event_batch_commit(&batch, entry->path, call);
    } else if (result == 0) {
        result = program_call_make(call);
    }
    if (result < 0)
        remove_copy(landing);
    return result;
}

/* Another rank may have made the same rename. If not, what follows must not count on it. */
static int check_source(const struct spool_entry *entry)
{
    struct stamp from, to;
    TRY(stamp_at(AT_FDCWD, entry->path, &from));
    if (S_ISREG(from.mode) && from.size < entry->after.size && owner_is_of_earlier_boot(entry))
        return -EBADMSG; /* it went direct, and was never synced */
    if (from.mode)
        return 0;
    TRY(stamp_at(AT_FDCWD, entry->to, &to));
    bool missed = (spool_entry_is_major(entry) || (entry->flags & SPOOLED_STEP)) &&
                  (!to.mode || spool_stamps_agree(&to, &entry->before));
    return missed ? STALE_RUN : -ENOENT;
}

static int land_rename(const struct spool_entry *entry, struct program_call call)
{
    AUTO_PLACE struct place from = {0}, to = {0};
    bool folder = S_ISDIR(entry->after.mode);
    TRY(check_source(entry));
    TRY(place_find(AT_FDCWD, entry->path, folder ? PLACE_FOLDER : 0, &from));
    TRY(place_find(AT_FDCWD, entry->to, folder ? PLACE_FOLDER : 0, &to));
    if (folder)
        return folder_rename(&from, &to, call);
    if (spool_entry_is_major(entry) && to.allowed)
        place_take_for_checkpoint(&to);
    else if ((entry->flags & SPOOLED_RECORDED) && to.allowed) /* a sidecar of the set */
        to.protection = PROTECTED;
    return name_change_rename(&from, &to, false, call);
}

static int land_other(struct landing *landing, struct program_call call)
{
    const struct spool_entry *entry = &landing->turn->entry;
    AUTO_PLACE struct place place = {0};
    TRY(place_find(AT_FDCWD, entry->path, entry->kind == SPOOL_RMDIR ? PLACE_FOLDER : 0, &place));
    if (entry->kind == SPOOL_DELETE)
        return name_change_unlink(&place, call);
    if (entry->kind == SPOOL_RMDIR)
        return name_change_rmdir(&place, call);
    AUTO_FREE char *file = spool_file_path(landing->turn->spool, entry);
    int result = file ? path_read_link(AT_FDCWD, file, &landing->target) : -ENOMEM;
    TRY(result == -ENOENT ? -EBADMSG : result);
    return name_change_symlink(&place, landing->target, call);
}

int landing_make(struct drain_turn *turn)
{
    CLEANUP(landing_free) struct landing landing = {turn, .copy = STAGED_COPY_NONE};
    struct program_call call = {make_call, &landing};
    const struct spool_entry *entry = &turn->entry;
    if (entry->kind <= SPOOL_SYMLINK) {
        /* A power cut, or a rotation on another host, may have taken it. */
        AUTO_FREE char *folder = path_folder(entry->path);
        if (folder && !file_exists_at(AT_FDCWD, folder))
            dir_make_all(folder);
    }
    return entry->kind == SPOOL_SAVE     ? land_save(&landing, call)
           : entry->kind == SPOOL_RENAME ? land_rename(entry, call)
                                         : land_other(&landing, call);
}

/* Not every filesystem keeps a time as it was set, and later entries expect what is there. */
static int leave_queue(struct drain_turn *turn, const struct stamp *landed)
{
    struct spool *spool = turn->spool;
    struct stamp shown = turn->entry.after;
    AUTO_FREE char *file = turn->entry.file ? spool_file_path(spool, &turn->entry) : NULL;
    SPOOL_LOCKED(spool, true);
    if (file)
        stamp_at(AT_FDCWD, file, &shown);
    for (size_t i = 0;
         file && !spool_stamps_agree(&shown, landed) && i < spool->queue->entries.count; i++) {
        struct spool_entry later = spool->queue->entries.items[i];
        if (!later.turn || later.before.inode != shown.inode ||
            !spool_stamps_agree(&later.before, &shown))
            continue;
        later.before = *landed;
        TRY(queue_put(spool->queue, spool->root, &later));
    }
    return queue_remove(spool->queue, spool->root, turn->entry.id);
}

int landing_finish(struct drain_turn *turn)
{
    const struct spool_entry *entry = &turn->entry;
    AUTO_FREE char *folder = path_folder(spool_entry_target(entry));
    struct stamp landed = {0};
    int result = folder ? dir_sync_at(AT_FDCWD, folder) : -ENOMEM;
    TRY(result == -ENOENT ? 0 : result);
    if (entry->file)
        TRY(stamp_at(AT_FDCWD, entry->path, &landed));
    if (turn->store.root >= 0) {
        TRY(announcement_end(&turn->store, entry, EVENT_CANCELLED));
        TRY(announcement_sync(&turn->store, entry));
        /* It is how the host that folds learns of news. */
        store_clock_write(&turn->store, store_clock_read(&turn->store) + 1);
    }
    TRY(leave_queue(turn, &landed));
    TRY(queue_sync(turn->spool->root));
    if (entry->file)
        spool_copy_keep(turn->spool, entry);
    return 0;
}
