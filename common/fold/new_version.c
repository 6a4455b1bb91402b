#include "fold/new_version.h"

#include "fold/adoption.h"
#include "fold/evidence/acts.h"
#include "fold/evidence/labels.h"
#include "fold/live_files.h"
#include "fold/run_origin.h"
#include "sys/disk.h"
#include "sys/nfs.h"
#include "sys/notice.h"
#include "sys/path.h"

struct making {
    struct history *history;
    struct version version;
    changes list;
    struct map places; /* path to index in `list`, plus one */
    struct arena arena;
    struct act *act; /* the one at hand */
    bool wiped;
};

static int put_entry(struct making *making, const char *path, struct entry entry)
{
    size_t place = (uintptr_t)map_get(&making->places, path);
    entry.act_summary =
        entry.type == ENTRY_FOLDER ? (struct act_summary){0} : act_summary_of(making->act);
    if (place) {
        making->list.items[place - 1].entry = entry;
        return 0;
    }
    TRY(VEC_PUSH(&making->list, (struct change){path, entry}));
    return map_put(&making->places, path, (void *)(uintptr_t)making->list.count); // NOLINT
}

/* Trainer rotates by its folders' mtimes, so they are versioned too. */
static int put_folder(struct making *making, const char *path, size_t length, int64_t time)
{
    char *folder = arena_prefix(&making->arena, path, length);
    if (!folder)
        return -ENOMEM;
    size_t place = (uintptr_t)map_get(&making->places, folder);
    if (place && making->list.items[place - 1].entry.type == ENTRY_FOLDER)
        return 0;
    struct entry entry = {.type = ENTRY_FOLDER, .minor = true};
    struct stat top;
    if (live_stamp(making->history, folder, &entry.stamp) < 0 || !S_ISDIR(entry.stamp.mode)) {
        TRY(sys_result(fstat(making->history->store.dir, &top)));
        entry.stamp = stamp_of(&top);
        entry.stamp.mtime = time;
    }
    return put_entry(making, folder, entry);
}

static int put_present(struct making *making, const struct event *event, struct entry entry)
{
    for (const char *slash = event->path; (slash = strchr(slash, '/')); slash++)
        TRY(put_folder(making, event->path, slash - event->path, event->time));
    return entry.type == ENTRY_FOLDER
               ? put_folder(making, event->path, strlen(event->path), event->time)
               : put_entry(making, event->path, entry);
}

static int put_gone(struct making *making, const struct event *event)
{
    if (S_ISDIR(event->before.mode)) {
        VEC_EACH (track, &making->history->tracks)
            if (path_below(event->path, (*track)->path) && track_now(*track))
                TRY(put_entry(making, (*track)->path,
                              (struct entry){.minor = track_now(*track)->minor}));
        VEC_EACH (change, &making->list)
            if (path_below(event->path, change->path))
                change->entry = (struct entry){.minor = change->entry.minor,
                                               .act_summary = act_summary_of(making->act)};
    }
    return put_entry(making, event->path, (struct entry){.minor = event->flags & EVENT_MINOR});
}

static int open_copy(const struct history *history, const struct logged *logged)
{
    AUTO_CLOSE int loose = nfs_open_folder(history->store.root, FOLDER_LOOSE);
    struct event_tag tag = event_tag(logged->log->id, logged->event.number);
    return loose < 0 ? loose
                     : file_open_regular(loose, store_loose_name(logged->event.hash, tag.text).text,
                                         NULL);
}

/* What the writer left to us. A failure here is a save that a power cut may tear. */
static int sync_background(struct making *making, const struct logged *logged, int copy)
{
    /* On NFS the name is durable already, and the close has sent the live file's bytes. */
    if (disk_of(making->history->store.dir).nfs) {
        making->history->loose_dirty |= copy >= 0;
        return copy < 0 ? 0 : file_sync(copy);
    }
    AUTO_CLOSE int live = live_open(making->history, logged->event.path, NULL);
    making->history->loose_dirty |= copy >= 0;
    if (copy >= 0)
        TRY(file_sync(copy));
    if (live >= 0)
        TRY(file_sync(live));
    return live_sync_name(making->history, logged->event.path);
}

static int put_saved(struct making *making, const struct logged *logged, struct entry entry)
{
    const struct event *event = &logged->event;
    struct history *history = making->history;
    AUTO_CLOSE int copy = open_copy(history, logged);
    bool hashed = event->flags & EVENT_HASHED;
    struct entry live = entry;
    TRY(live_stamp(history, event->path, &live.stamp));
    if (live.stamp.inode == event->after.inode && live.stamp.size == event->after.size) {
        /* Copies are given their mode and times after they are closed. */
        bool same =
            (copy < 0 ? stamp_proves_unchanged : stamp_unchanged)(&live.stamp, &event->after);
        int result = hashed && same ? 0 : live_read(history, event->path, &live);
        if (result == 0 && live.type == ENTRY_FILE &&
            (!hashed || hash_equal(live.hash, event->hash))) {
            entry = live;
            hashed = true;
            if (copy == -ENOENT)
                live_keep(history, event->path, &entry);
        }
    }
    int result = event->flags & EVENT_BACKGROUND ? sync_background(making, logged, copy) : 0;
    if (result < 0) {
        notice(NOTICE_WARNING, "the save of '%s' may be damaged: cannot sync it: %s", event->path,
               strerror(-result));
        making->version.incomplete = true;
        making->act->group->reason =
            (struct reason){JUDGED_BROKEN, RULE_SAVE_FAILED, .lacks = event->path};
    }
    return hashed ? put_present(making, event, entry) : 0;
}

static int put_spoiled(struct making *making, const struct event *event, struct entry entry)
{
    int result = live_read(making->history, event->path, &entry);
    /* Without room for the spoiled bytes, it is still right to undo them. */
    if (result == 0)
        live_keep(making->history, event->path, &entry);
    if (result < 0)
        return result == -EACCES ? 0 : result;
    return entry.type == ENTRY_GONE ? put_entry(making, event->path, entry)
                                    : put_present(making, event, entry);
}

static int put_event(struct making *making, const struct logged *logged)
{
    const struct event *event = &logged->event;
    struct entry entry = {.type = ENTRY_FILE,
                          .minor = event->flags & EVENT_MINOR,
                          .stamp = event->after,
                          .hash = event->hash};
    making->version.time = MAX(making->version.time, event->time);
    making->version.ranked |= making->act->ranked;
    making->version.ranks = MAX(making->version.ranks, logged->log->ranks);
    making->wiped |= event->kind == EVENT_WIPE;
    if (making->act->opens_folder)
        TRY(put_folder(making, event->path, making->act->name.step_folder, event->time));
    if (event->state != EVENT_DONE)
        return event->flags & EVENT_SPOILED ? put_spoiled(making, event, entry) : 0;
    switch (event->kind) {
    case EVENT_SAVE:
        return put_saved(making, logged, entry);
    case EVENT_DELETE:
        return put_gone(making, event);
    case EVENT_FOLDER:
        return put_present(making, event, (struct entry){.type = ENTRY_FOLDER});
    case EVENT_SYMLINK:
        entry = (struct entry){.type = ENTRY_SYMLINK, .minor = true, .link = event->link};
        live_stamp(making->history, event->path, &entry.stamp);
        return put_present(making, event, entry);
    default:
        return 0;
    }
}

/* Drops the deletions of what history never had. Returns whether a version is worth making. */
static bool drop_needless_changes(struct making *making)
{
    size_t kept = 0;
    bool saved = false, deleted = false;
    VEC_EACH (change, &making->list) {
        if (change->entry.type == ENTRY_GONE &&
            !track_now(history_track(making->history, change->path)))
            continue;
        saved |= change->entry.type == ENTRY_FILE || change->entry.type == ENTRY_SYMLINK;
        deleted |= change->entry.type == ENTRY_GONE;
        making->list.items[kept++] = *change;
    }
    making->list.count = kept;
    making->version.kind = saved || making->version.incomplete ? VERSION_SAVE : VERSION_DELETE;
    return saved || deleted || (kept && making->version.incomplete);
}

/* A program's deletions are not synced. Were the ledger durable first, a power cut could bring back
 * a checkpoint that history takes for gone, and that a rollback would therefore leave in place. */
static int sync_deletions(const struct making *making)
{
    const char *synced = NULL;
    VEC_EACH (change, &making->list) {
        if (change->entry.type != ENTRY_GONE || (synced && path_same_folder(synced, change->path)))
            continue;
        int result = live_sync_name(making->history, synced = change->path);
        if (error_is_trouble(result))
            return result;
    }
    return 0;
}

static const struct log *lead_writer(const logged_list *members)
{
    const struct log *lead = members->items[0]->log;
    VEC_EACH (logged, members)
        if ((*logged)->event.kind == EVENT_SAVE && (*logged)->log->local &&
            !((*logged)->event.flags & EVENT_MINOR))
            return (*logged)->log;
    return lead;
}

static int make_version(struct making *making, struct act *const *list, const logged_list *members)
{
    struct version *version = &making->version;
    for (size_t i = 0; i < members->count; i++) {
        making->act = list[i];
        TRY(put_event(making, members->items[i]));
    }
    if (!drop_needless_changes(making))
        return 0;
    TRY(sync_deletions(making));
    /* The first files of a set say best where it stands. */
    struct progress found = label_changes(making->history, &making->list, false);
    if (version->kind == VERSION_SAVE)
        progress_fill(&version->progress, &found);
    else
        version->progress = found;
    version->run = members->items[0]->log->run;
    TRY(run_origin_stage(making->history, lead_writer(members), &version->origin));
    TRY(stage_version(making->history, version, &making->list, making->wiped));
    return label_metrics(making->history, version->number, &making->list, false,
                         version->kind == VERSION_SAVE ? &version->metrics : NULL);
}

int version_make_from_acts(struct history *history, const struct logs *logs,
                           struct act *const *list, size_t count, struct version *draft)
{
    AUTO_VEC logged_list members = {0};
    for (size_t i = 0; i < count; i++)
        TRY(VEC_PUSH(&members, logged_of(list[i])));
    TRY(adopt_unknown_files(history, logs, &members, NULL, false));
    struct making making = {history, .version = *draft};
    int result = count ? make_version(&making, list, &members) : 0;
    draft->number = making.version.number;
    VEC_FREE(&making.list);
    map_free(&making.places);
    arena_free(&making.arena);
    return result;
}
