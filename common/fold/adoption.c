#include "fold/adoption.h"

#include "fold/evidence/labels.h"
#include "fold/live_files.h"
#include "save/completeness.h"
#include "save/small_changes.h"
#include "spool/placeholders.h"
#include "store/learned.h"
#include "store/place.h"
#include "sys/clock.h"
#include "sys/notice.h"
#include "sys/path.h"

#define ENTRIES_COMPARED 64

struct adoption {
    struct history *history;
    const struct logs *logs;
    bool thorough, incomplete;
    changes found;
    struct map decided; /* paths that the logs speak for */
};

/* Whether a file with this stamp is one that a protected writer saved, or history has seen. */
static bool is_explained(const struct adoption *adoption, const struct track *track,
                         const struct stamp *stamp, const struct event *asker)
{
    const struct entry *entry = track && track->entries.count ? *VEC_LAST(&track->entries) : NULL;
    for (int i = 0; asker && entry && i < ENTRIES_COMPARED; i++, entry = entry->previous)
        if (stamp_unchanged(&entry->stamp, stamp))
            return true;
    EACH_LOGGED (logged, adoption->logs) {
        const struct event *event = &logged->event;
        bool moved_on = asker && (event->began >= asker->began &&
                                  (event->flags & (EVENT_MOVED | EVENT_IN_PLACE)));
        if (event != asker && !moved_on && event->state != EVENT_CANCELLED &&
            event->state != EVENT_FAILED && event->after.mode &&
            event->after.inode == stamp->inode && event->after.size == stamp->size)
            return true;
    }
    return false;
}

static int add_found(struct adoption *adoption, const char *path, const struct entry *entry)
{
    return VEC_PUSH(&adoption->found, (struct change){path, *entry});
}

/* The stamp has changed, and the content turns out not to have. */
static bool only_restamped(struct adoption *adoption, const char *path, const struct entry *entry,
                           int *result)
{
    if (!entry_same_content(track_now(history_track(adoption->history, path)), entry))
        return false;
    *result = stage_stamp(adoption->history, path, &entry->stamp);
    return true;
}

static int adopt_held(struct adoption *adoption, const struct logged *logged, struct entry *entry)
{
    const struct event *event = &logged->event;
    struct event_tag tag = event_tag(logged->log->id, event->number);
    struct stat status;
    AUTO_CLOSE int held = dir_open_at(adoption->history->store.root, FOLDER_HELD);
    AUTO_CLOSE int fd = held < 0 ? held : file_open_regular(held, tag.text, &status);
    if (fd == -ENOENT || fd == -EACCES)
        return 0;
    TRY(fd);
    TRY(hash_file(fd, &entry->hash, &entry->stamp.size));
    int result;
    if (only_restamped(adoption, event->path, entry, &result))
        return result;
    struct entry as_held = {.hash = entry->hash, .stamp = stamp_of(&status)};
    TRY(live_keep_open_file(adoption->history, fd, held, tag.text, "", &as_held));
    return add_found(adoption, event->path, entry);
}

static int adopt_predecessor(struct adoption *adoption, const struct logged *logged)
{
    const struct event *event = &logged->event;
    const struct track *track = history_track(adoption->history, event->path);
    const struct entry *known = track_now(track);
    struct entry entry = {.type = ENTRY_FILE,
                          .minor = event->flags & EVENT_MINOR,
                          .stamp = event->before,
                          .hash = event->before_hash};
    if (!event->before.mode) {
        bool vanished = known && known->type != ENTRY_FOLDER &&
                        history_version(adoption->history, known->version)->time <
                            MIN(event->began, event->time);
        return vanished ? add_found(adoption, event->path, &(struct entry){.minor = known->minor})
                        : 0;
    }
    if (!(event->flags & (EVENT_HELD | EVENT_COPIED)) ||
        is_explained(adoption, track, &event->before, event))
        return 0;
    int result;
    if (!(event->flags & EVENT_COPIED))
        return adopt_held(adoption, logged, &entry);
    return only_restamped(adoption, event->path, &entry, &result)
               ? result
               : add_found(adoption, event->path, &entry);
}

static int adopt_predecessors(struct adoption *adoption, const logged_list *events)
{
    AUTO_MAP struct map asked = {0};
    VEC_EACH (logged, events) {
        const struct event *event = &(*logged)->event;
        bool still_staged = (event->state == EVENT_OPEN || event->state == EVENT_FAILED) &&
                            !(event->flags & (EVENT_IN_PLACE | EVENT_SPOILED));
        if (event->kind == EVENT_READ || event->kind == EVENT_WIPE ||
            (event->flags & EVENT_SPOOLED) || (still_staged && !(event->flags & EVENT_HELD)))
            continue;
        size_t found = adoption->found.count;
        if (!map_get(&asked, event->path) && !(event->flags & EVENT_BLIND))
            TRY(adopt_predecessor(adoption, *logged));
        TRY(map_put(&asked, event->path, *logged));
        if (adoption->found.count > found ||
            (!event_is_inert(event) && !(still_staged && !(event->flags & EVENT_BACKGROUND))))
            TRY(map_put(&adoption->decided, event->path, *logged));
    }
    return 0;
}

/* A step folder that a writer is filling is that writer's set, whatever else lands in it. */
static bool in_folder_at_work(const struct adoption *adoption, const char *path)
{
    enum folder_class class;
    size_t length = stored_step_folder(path, true, &class);
    EACH_LOGGED (logged, adoption->logs) {
        const struct event *event = &logged->event;
        bool makes =
            event->kind == EVENT_FOLDER || (event->kind == EVENT_SAVE && !event->before.mode);
        if (length && makes && event->state != EVENT_CANCELLED &&
            strncmp(event->path, path, length) == 0 &&
            (event->path[length] == '/' || !event->path[length]))
            return true;
    }
    return false;
}

static bool is_cut(const struct history *history, const char *path)
{
    AUTO_CLOSE int fd = live_open(history, path, NULL);
    struct check check = completeness_check(fd, path_base(path));
    return check.verdict == VERDICT_INCOMPLETE;
}

static int adopt_live(struct adoption *adoption, const char *path)
{
    struct history *history = adoption->history;
    const struct track *track = history_track(history, path);
    const struct entry *known = track_now(track);
    AUTO_FREE char *whole = path_join(history->store.dir_path, path);
    struct stamp stamp;
    if (!whole)
        return -ENOMEM;
    TRY(live_stamp(history, path, &stamp));
    if (map_get(&adoption->decided, path) || (!known && in_folder_at_work(adoption, path)) ||
        (!known && !stamp.mode) || placeholder_is_at(history->store.dir, path, &stamp) ||
        (!adoption->thorough && known && small_changes_find(&history->store, path, &stamp, NULL)) ||
        (S_ISREG(stamp.mode) && is_explained(adoption, track, &stamp, NULL)))
        return 0;
    if (known && known->type == ENTRY_FILE && stamp_unchanged(&stamp, &known->stamp))
        return stage_stamp(history, path, &stamp);
    bool major = S_ISREG(stamp.mode) && learned_class(history->store.dir_path, path_base(path),
                                                      place_classify(whole)) == NAME_CHECKPOINT;
    struct entry entry = {.minor = known ? known->minor : !major};
    /* A new file that is cut short may be one that an unprotected program is still writing. */
    bool cut = S_ISREG(stamp.mode) && is_cut(history, path);
    if (cut && !known && !adoption->thorough)
        return 0;
    TRY(live_read(history, path, &entry));
    /* What has been read may be that save. The next fold gets both it and what it has replaced. */
    if (logs_have_news_of(&history->store, adoption->logs, path))
        return 0;
    int result;
    if (only_restamped(adoption, path, &entry, &result))
        return result;
    TRY(live_keep(history, path, &entry));
    adoption->incomplete |= cut;
    return add_found(adoption, path, &entry);
}

/* The files of a renamed folder get their names before they are logged. */
static bool folder_is_arriving(const struct logs *logs)
{
    EACH_LOGGED (logged, logs)
        if ((logged->event.flags & EVENT_WHOLE) && (logged->event.flags & EVENT_BLIND) &&
            log_is_active(logged->log))
            return true;
    return false;
}

static int adopt_scanned(struct adoption *adoption, const struct directory_scan *scanned)
{
    VEC_EACH (path, &scanned->paths) {
        int result = adopt_live(adoption, *path);
        bool passing = result == -EACCES || result == -EPERM || result == -ESTALE ||
                       result == -ENOENT || result == -ENOSPC || result == -EDQUOT;
        if (passing && result != -ENOENT && (adoption->thorough || result == -ENOSPC))
            notice(NOTICE_WARNING, "history cannot take in '%s': %s", *path,
                   result == -ESTALE ? "it is being written" : strerror(-result));
        if (!passing)
            TRY(result);
    }
    return 0;
}

static int stage_adoption(struct adoption *adoption, const logged_list *events)
{
    struct version version = {
        .kind = VERSION_ADOPT, .time = clock_wall(), .incomplete = adoption->incomplete};
    bool matters = false, any_present = false;
    VEC_EACH (change, &adoption->found) {
        /* A small file that a writer has replaced exists nowhere else. */
        bool held = map_get(&adoption->decided, change->path) && change->entry.type == ENTRY_FILE &&
                    !history_track(adoption->history, change->path);
        matters |= adoption->thorough || held ||
                   (!change->entry.minor && change->entry.type != ENTRY_FOLDER);
        any_present |= change->entry.type != ENTRY_GONE;
    }
    if (!matters)
        return 0;
    if (events->count)
        version.time = MIN(version.time, events->items[0]->event.time);
    version.kind = any_present ? VERSION_ADOPT : VERSION_DELETE;
    version.progress = label_changes(adoption->history, &adoption->found, true);
    TRY(stage_version(adoption->history, &version, &adoption->found, false));
    return label_metrics(adoption->history, version.number, &adoption->found, true, NULL);
}

int adopt_unknown_files(struct history *history, const struct logs *logs, const logged_list *events,
                        const struct directory_scan *scanned, bool thorough)
{
    struct adoption adoption = {history, logs, .thorough = thorough};
    int result = adopt_predecessors(&adoption, events);
    if (result == 0 && scanned && !folder_is_arriving(logs))
        result = adopt_scanned(&adoption, scanned);
    if (result == 0)
        result = stage_adoption(&adoption, events);
    VEC_FREE(&adoption.found);
    map_free(&adoption.decided);
    return result;
}
