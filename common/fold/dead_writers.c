#include "fold/dead_writers.h"

#include "fold/live_files.h"
#include "ledger/record_reading.h"
#include "save/commit.h"
#include "save/failed_saves.h"
#include "save/small_changes.h"
#include "sys/notice.h"
#include "sys/path.h"

struct inquest {
    struct history *history;
    struct logs *logs;
    struct logged *logged;
    struct event *event;
    struct stamp live;
    bool overtaken; /* a later event has changed its path, so the live file says nothing of it */
};

/* Of several processes that write one file in place, the last to end speaks for all. */
static bool outlasts(const struct logged *other, const struct event *event)
{
    if (!(event->flags & EVENT_IN_PLACE) || other->event.kind != EVENT_SAVE)
        return false;
    return other->event.state == EVENT_DONE
               ? other->event.ended > event->ended
               : other->event.state == EVENT_OPEN && other->log->fate == FATE_ALIVE;
}

static bool is_overtaken(const struct logs *logs, const struct logged *logged)
{
    EACH_LOGGED (other, logs) {
        const struct event *event = &other->event;
        bool later = event->began > logged->event.began &&
                     (event->state == EVENT_DONE || event->state == EVENT_INTENT ||
                      (event->flags & EVENT_IN_PLACE));
        if (other != logged && !event_is_inert(event) &&
            (later || outlasts(other, &logged->event)) &&
            str_equal(event->path, logged->event.path))
            return true;
    }
    return false;
}

static bool host_went_down(const struct inquest *inquest)
{
    return inquest->logged->log->process.host.boot != host_self().boot;
}

static bool copy_is_sound(const struct inquest *inquest)
{
    const struct event *event = inquest->event;
    return (event->flags & EVENT_HASHED) &&
           objects_verify(inquest->history->objects, event->hash, NULL) == 0;
}

static bool could_be_rescued(const struct inquest *inquest, int fd)
{
    const struct event *event = inquest->event;
    const char *name = path_base(event->path);
    if (inquest->live.mode || event->before.mode || (event->flags & EVENT_MINOR))
        return false;
    struct hash hash;
    uint64_t size;
    if (event->flags & EVENT_HASHED)
        return hash_file(fd, &hash, &size) == 0 && hash_equal(hash, event->hash);
    struct check check = commit_check(fd, name);
    return check.left_open ||
           (!host_went_down(inquest) && !check.presized && file_proves_whole(fd, name));
}

/* Returns whether there was one. */
static int put_staged_aside(const struct inquest *inquest)
{
    const struct event *event = inquest->event;
    struct history *history = inquest->history;
    AUTO_CLOSE int folder =
        event->staged ? path_open_folder(history->store.dir, event->path, false) : -ENOENT;
    if (folder < 0 || !file_exists_at(folder, event->staged))
        return 0;
    AUTO_CLOSE int fd = file_open_regular(folder, event->staged, NULL);
    bool whole = fd >= 0 && could_be_rescued(inquest, fd);
    if (aside_keep(&history->store, folder, event->staged, event->path, &event->before, whole) < 0)
        unlinkat(folder, event->staged, 0);
    else if (whole)
        TRY(stage_rescue(history, event->path, aside_name(event->path, &event->before).text));
    return 1;
}

static int take_live(struct inquest *inquest)
{
    struct event *event = inquest->event;
    struct entry entry = {.minor = event->flags & EVENT_MINOR};
    TRY(live_capture(inquest->history, event->path, &entry));
    event->state = entry.type == ENTRY_FILE ? EVENT_DONE : EVENT_CANCELLED;
    event->hash = entry.hash;
    event->after = entry.stamp;
    event->flags |= EVENT_HASHED;
    /* The verdict is about to be logged, and must not outlast the copy. */
    return entry.type == ENTRY_FILE ? dir_sync_at(inquest->history->store.root, FOLDER_LOOSE) : 0;
}

static void spoil(struct event *event)
{
    event->state = EVENT_FAILED;
    event->flags |= EVENT_SPOILED;
}

/* Whether the live file is still the one that the event found: 1 or 0. */
static int is_untouched(const struct inquest *inquest)
{
    const struct event *event = inquest->event;
    bool same = stamp_unchanged(&inquest->live, &event->before);
    /* A power cut can keep bytes that were written in place, and lose the mtime that tells of them.
     */
    bool doubt = (event->flags & EVENT_COPIED) ||
                 ((event->flags & EVENT_HASHED) && stamp_is_ambiguous(&inquest->live));
    if (!same || !doubt)
        return same;
    struct entry now = {0};
    TRY(live_read(inquest->history, event->path, &now));
    return event->flags & EVENT_COPIED ? hash_equal(now.hash, event->before_hash)
                                       : !hash_equal(now.hash, event->hash);
}

static bool is_proven_broken(const struct inquest *inquest)
{
    const struct event *event = inquest->event;
    const char *name = path_base(event->path);
    AUTO_CLOSE int fd = live_open(inquest->history, event->path, NULL);
    struct check check = commit_check(fd, name);
    if (check.doubtful || (check.verdict == VERDICT_INCOMPLETE && !check.left_open))
        return true;
    /* New bytes that stop short of the end of the old ones look whole. */
    if (event->flags & EVENT_REWRITING)
        return inquest->live.size == event->before.size || !file_proves_whole(fd, name);
    return check.presized && inquest->live.inode != event->before.inode && file_has_holes(fd);
}

/* What a program wrote in place survives a plain kill, so it survives ours. */
static bool must_be_undone(const struct inquest *inquest)
{
    const struct event *event = inquest->event;
    if (event->flags & (EVENT_APPENDED | EVENT_SYNCED))
        return false;
    bool had_good_file =
        (event->flags & EVENT_BLIND) || (event->before.mode && !(event->flags & EVENT_OVER_CUT));
    if (event->state == EVENT_LEFT) /* whoever went on with it may have been copying */
        return had_good_file && is_proven_broken(inquest);
    /* To go back past small changes that history has skipped takes more than a doubt. */
    bool uncopied = inquest->live.inode == event->before.inode && !(event->flags & EVENT_COPIED);
    return (host_went_down(inquest) && !uncopied) || is_proven_broken(inquest);
}

static int settle_in_place(struct inquest *inquest)
{
    struct event *event = inquest->event;
    bool superseded = inquest->overtaken ||
                      (event->state == EVENT_LEFT &&
                       backlog_find(&inquest->history->store, event->path, &inquest->live, NULL));
    int untouched = superseded ? 1 : is_untouched(inquest);
    TRY(untouched);
    if (untouched) {
        event->state =
            event->state == EVENT_INTENT && copy_is_sound(inquest) ? EVENT_DONE : EVENT_CANCELLED;
        return 0;
    }
    if (event->state == EVENT_INTENT) {
        struct entry now = {0};
        TRY(live_read(inquest->history, event->path, &now));
        if (now.type == ENTRY_FILE &&
            (!(event->flags & EVENT_HASHED) || hash_equal(now.hash, event->hash)))
            return take_live(inquest);
    }
    if (!must_be_undone(inquest))
        return take_live(inquest);
    spoil(event);
    return 0;
}

/* The rename was a raw system call, so only the inode says where the file went. */
static int settle_unnamed(struct inquest *inquest)
{
    struct event *event = inquest->event;
    AUTO_STRINGS strings names = {0};
    AUTO_CLOSE int folder = path_open_folder(inquest->history->store.dir, event->path, false);
    event->state = EVENT_CANCELLED;
    if (folder >= 0)
        TRY(dir_list_at(folder, ".", &names));
    VEC_EACH (name, &names) {
        struct stamp stamp;
        if (name_classify(*name) <= NAME_TEMP || stamp_at(folder, *name, &stamp) < 0 ||
            !stamp_unchanged(&stamp, &event->after))
            continue;
        char *path =
            str_format("%.*s%s", (int)(path_base(event->path) - event->path), event->path, *name);
        TRY(arena_adopt(&inquest->logs->arena, path));
        event->path = path;
        event->flags &= ~EVENT_UNNAMED;
        event->state = EVENT_DONE;
        break;
    }
    return 0;
}

static int settle_save(struct inquest *inquest)
{
    struct event *event = inquest->event;
    int was_staged = put_staged_aside(inquest);
    TRY(was_staged);
    if (event->flags & EVENT_UNNAMED)
        return settle_unnamed(inquest);
    if (event->flags & EVENT_IN_PLACE)
        return settle_in_place(inquest);
    /* An intent took effect if the staged name is gone and the target is no longer the old file. */
    int untouched = inquest->overtaken ? 0 : inquest->live.mode ? is_untouched(inquest) : 1;
    TRY(untouched);
    bool renamed = event->state == EVENT_INTENT && !was_staged && !untouched;
    if (renamed && copy_is_sound(inquest))
        event->state = EVENT_DONE;
    else if (renamed && !(event->flags & EVENT_BACKGROUND) &&
             stamp_unchanged(&inquest->live, &event->after))
        return take_live(inquest);
    else
        event->state = event->flags & EVENT_WHOLE ? EVENT_CANCELLED : EVENT_FAILED;
    return 0;
}

/* Nothing of a background save was synced, so after a power cut its name may hold anything. */
static int audit_background(struct inquest *inquest)
{
    struct event *event = inquest->event;
    if (event->state == EVENT_DONE && !copy_is_sound(inquest))
        event->state = EVENT_FAILED;
    if (inquest->overtaken || (event->flags & (EVENT_SPOILED | EVENT_APPENDED)))
        return 0;
    const struct entry *recorded = track_now(history_track(inquest->history, event->path));
    bool known = recorded && recorded->type == ENTRY_FILE;
    struct hash expected = known ? recorded->hash : (struct hash){{0}};
    VEC_EACH (earlier, &inquest->logged->log->events)
        if (earlier <= inquest->logged && earlier->event.kind == EVENT_SAVE &&
            earlier->event.state == EVENT_DONE && str_equal(earlier->event.path, event->path)) {
            expected = earlier->event.hash;
            known = true;
        }
    struct entry now = {0};
    TRY(live_read(inquest->history, event->path, &now));
    if (now.type == ENTRY_FILE && known && hash_equal(now.hash, expected))
        return 0;
    if (now.type == ENTRY_FILE && (event->flags & EVENT_HASHED) &&
        hash_equal(now.hash, event->hash))
        return take_live(inquest);
    bool untouched = event->state != EVENT_DONE && stamp_unchanged(&now.stamp, &event->before) &&
                     (!known || (event->flags & EVENT_HELD));
    AUTO_CLOSE int fd = live_open(inquest->history, event->path, NULL);
    bool later_work =
        fd >= 0 && now.stamp.mtime > event->time && file_proves_whole(fd, path_base(event->path));
    if (later_work && event->state != EVENT_DONE)
        return take_live(inquest);
    /* A file that is missing after a clean exit was deleted: a power cut leaves no exit record. */
    if (!untouched && !later_work && !(now.type == ENTRY_GONE && inquest->logged->log->exited))
        spoil(event);
    return 0;
}

static int settle(struct inquest *inquest)
{
    struct event *event = inquest->event;
    bool unfinished =
        event->state == EVENT_OPEN || event->state == EVENT_INTENT || event->state == EVENT_LEFT;
    TRY(live_stamp(inquest->history, event->path, &inquest->live));
    if (event->kind == EVENT_SAVE) {
        TRY(unfinished ? settle_save(inquest) : 0);
        return (event->flags & EVENT_BACKGROUND) && event->state != EVENT_CANCELLED
                   ? audit_background(inquest)
                   : 0;
    }
    bool happened = event->kind == EVENT_DELETE
                        ? !inquest->live.mode
                        : inquest->live.mode && !stamp_unchanged(&inquest->live, &event->before);
    event->state = happened || inquest->overtaken ? EVENT_DONE : EVENT_CANCELLED;
    return 0;
}

static bool needs_settling(const struct event *event)
{
    if (event->flags & EVENT_SETTLED)
        return false;
    return event->state < EVENT_DONE || event->state == EVENT_LEFT ||
           (event->kind == EVENT_SAVE && (event->flags & EVENT_BACKGROUND) &&
            event->state != EVENT_CANCELLED);
}

int settle_dead_writers(struct history *history, struct logs *logs)
{
    VEC_EACH (log, &logs->all) {
        AUTO_BUF struct buf verdicts = {0};
        VEC_EACH (logged, &(*log)->events) {
            if ((*log)->fate != FATE_DEAD || !needs_settling(&logged->event))
                continue;
            int result = settle(&(struct inquest){history, logs, logged, &logged->event,
                                                  .overtaken = is_overtaken(logs, logged)});
            if (result == -EACCES || result == -EPERM) /* another user's private file */
                logged->event.state = EVENT_CANCELLED;
            else
                TRY(result);
            logged->event.flags |= EVENT_SETTLED;
            event_put(&verdicts, &logged->event);
        }
        if (verdicts.length)
            log_append(&history->store, (*log)->id, &verdicts);
    }
    return 0;
}
