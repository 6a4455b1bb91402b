#include "fold/dead_writers.h"

#include "fold/live_files.h"
#include "ledger/record_writing.h"
#include "objects/whole_content.h"
#include "save/completeness.h"
#include "save/failed_saves.h"
#include "save/small_changes.h"
#include "spool/placeholders.h"
#include "store/log/log_append.h"
#include "sys/path.h"

#include <stdio.h>

/* One event, and what is known so far of what it left on disk. */
struct traces {
    struct history *history;
    struct logs *logs;
    struct logged *logged;
    struct event *event;
    bool overtaken;
    bool was_staged; /* its staged file was still there */
    struct stamp live;
    bool live_is_read;
    struct entry live_entry;
    int error; /* the first that a condition has met */
};

/* The live file with its hash. That costs a read, so it is done only when a condition asks. */
static const struct entry *live_entry(struct traces *traces)
{
    if (!TAKE(traces->live_is_read, true))
        traces->error = live_read(traces->history, traces->event->path, &traces->live_entry);
    return &traces->live_entry;
}

static bool live_has_hash(struct traces *traces, struct hash hash)
{
    return live_entry(traces)->type == ENTRY_FILE && hash_equal(live_entry(traces)->hash, hash);
}

/* The conditions of the tables. */

static bool is_intent(struct traces *traces)
{
    return traces->event->state == EVENT_INTENT;
}

static bool is_done(struct traces *traces)
{
    return traces->event->state == EVENT_DONE;
}

static bool is_not_done(struct traces *traces)
{
    return !is_done(traces);
}

static bool host_went_down(struct traces *traces)
{
    return traces->logged->log->process.host.boot != host_self().boot;
}

static bool copy_is_sound(struct traces *traces)
{
    const struct event *event = traces->event;
    return (event->flags & EVENT_HASHED) &&
           objects_verify(traces->history->objects, event->hash, NULL) == 0;
}

static bool name_has_changed(struct traces *traces)
{
    if (traces->overtaken)
        return true;
    if (traces->event->kind == EVENT_DELETE)
        return !traces->live.mode;
    return traces->live.mode && !stamp_unchanged(&traces->live, &traces->event->before);
}

/* Whether the live file is still the one that the event found. A power cut can keep bytes that were
 * written in place, and lose the mtime that tells of them. */
static bool is_untouched(struct traces *traces)
{
    const struct event *event = traces->event;
    if (!stamp_unchanged(&traces->live, &event->before))
        return false;
    if (event->flags & EVENT_COPIED)
        return hash_equal(live_entry(traces)->hash, event->before_hash);
    if ((event->flags & EVENT_HASHED) && stamp_is_ambiguous(&traces->live))
        return !hash_equal(live_entry(traces)->hash, event->hash);
    return true;
}

static bool was_renamed(struct traces *traces)
{
    bool replaced = traces->overtaken || (traces->live.mode && !is_untouched(traces));
    return replaced && is_intent(traces) && !traces->was_staged;
}

static bool live_is_synced_save(struct traces *traces)
{
    return !(traces->event->flags & EVENT_BACKGROUND) &&
           stamp_unchanged(&traces->live, &traces->event->after);
}

static bool came_with_folder(struct traces *traces)
{
    return traces->event->flags & EVENT_WHOLE;
}

/* Only the inode says where the file went. If it is found, the event takes its name. */
static bool takes_name_by_inode(struct traces *traces)
{
    struct event *event = traces->event;
    AUTO_STRINGS strings names = {0};
    AUTO_CLOSE int folder = path_open_folder(traces->history->store.dir, event->path, false);
    if (folder < 0 || (traces->error = dir_list_at(folder, ".", &names)) < 0)
        return false;
    VEC_EACH (name, &names) {
        struct stamp stamp;
        if (name_classify(*name) <= NAME_TEMP || stamp_at(folder, *name, &stamp) < 0 ||
            !stamp_unchanged(&stamp, &event->after))
            continue;
        char *path =
            str_format("%.*s%s", (int)(path_base(event->path) - event->path), event->path, *name);
        if ((traces->error = arena_adopt(&traces->logs->arena, path)) < 0)
            return false;
        event->path = path;
        event->flags &= ~EVENT_UNNAMED;
        return true;
    }
    return false;
}

/* A note of small changes shows that the program which took the descriptor was protected too. */
static bool left_no_trace(struct traces *traces)
{
    const struct event *event = traces->event;
    return traces->overtaken ||
           (event->state == EVENT_LEFT &&
            small_changes_find(&traces->history->store, event->path, &traces->live, NULL)) ||
           is_untouched(traces);
}

static bool live_is_as_announced(struct traces *traces)
{
    return traces->event->flags & EVENT_HASHED ? live_has_hash(traces, traces->event->hash)
                                               : live_entry(traces)->type == ENTRY_FILE;
}

static bool is_never_undone(struct traces *traces)
{
    return traces->event->flags & (EVENT_APPENDED | EVENT_SYNCED);
}

/* Whoever went on with it may have been copying a file that is cut itself. But if its own
 * writer left it cut and then failed, the rest never came. */
static bool was_left_over_no_good_file(struct traces *traces)
{
    const struct event *event = traces->event;
    bool had_good_file =
        (event->flags & EVENT_BLIND) || (event->before.mode && !(event->flags & EVENT_OVER_CUT));
    const struct log *log = traces->logged->log;
    bool cut_off = (event->flags & EVENT_CUT) && (!log->exited || log->status);
    return event->state == EVENT_LEFT && !had_good_file && !cut_off;
}

/* To go back past small changes that history has skipped takes more than a doubt. */
static bool was_open_over_a_copy(struct traces *traces)
{
    const struct event *event = traces->event;
    return event->state != EVENT_LEFT &&
           (traces->live.inode != event->before.inode || (event->flags & EVENT_COPIED));
}

static bool is_proven_broken(struct traces *traces)
{
    const struct event *event = traces->event;
    const char *name = path_base(event->path);
    AUTO_CLOSE int fd = live_open(traces->history, event->path, NULL);
    struct check check = completeness_check(fd, name);
    if (check.doubtful || (check.verdict == VERDICT_INCOMPLETE && !check.left_open))
        return true;
    /* New bytes that stop short of the end of the old ones look whole. */
    if (event->flags & EVENT_REWRITING)
        return traces->live.size == event->before.size || !file_proves_whole(fd, name);
    return check.presized && traces->live.inode != event->before.inode && file_has_holes(fd);
}

static bool needs_no_audit(struct traces *traces)
{
    return traces->overtaken || (traces->event->flags & (EVENT_SPOILED | EVENT_APPENDED));
}

/* The hash of the path's last save that is done, in this log up to the event or else in history. */
static const struct hash *last_done_hash(const struct traces *traces)
{
    const char *path = traces->event->path;
    const struct entry *recorded = track_now(history_track(traces->history, path));
    const struct hash *hash = recorded && recorded->type == ENTRY_FILE ? &recorded->hash : NULL;
    VEC_EACH (earlier, &traces->logged->log->events)
        if (earlier <= traces->logged && earlier->event.kind == EVENT_SAVE &&
            earlier->event.state == EVENT_DONE && str_equal(earlier->event.path, path))
            hash = &earlier->event.hash;
    return hash;
}

static bool live_is_last_done(struct traces *traces)
{
    const struct hash *hash = last_done_hash(traces);
    return live_entry(traces)->type == ENTRY_FILE && hash && live_has_hash(traces, *hash);
}

static bool live_has_its_hash(struct traces *traces)
{
    return (traces->event->flags & EVENT_HASHED) && live_has_hash(traces, traces->event->hash);
}

static bool live_is_later_work(struct traces *traces)
{
    const struct event *event = traces->event;
    AUTO_CLOSE int fd = live_open(traces->history, event->path, NULL);
    return fd >= 0 && live_entry(traces)->stamp.mtime > event->time &&
           file_proves_whole(fd, path_base(event->path));
}

static bool live_is_what_it_found(struct traces *traces)
{
    return stamp_unchanged(&live_entry(traces)->stamp, &traces->event->before) &&
           (!last_done_hash(traces) || (traces->event->flags & EVENT_HELD));
}

static bool was_deleted_after_exit(struct traces *traces)
{
    return live_entry(traces)->type == ENTRY_GONE && traces->logged->log->exited;
}

static bool announces_lost_file(struct traces *traces)
{
    const struct event *event = traces->event;
    return event->kind == EVENT_SAVE && !(event->flags & EVENT_UNNAMED) &&
           logged_waits_in_spool(traces->logged);
}

/* The tables of dead_writers.h. A row fits if all its conditions hold, and the last has none. */

enum outcome { AS_IT_IS, DONE, LIVE, CANCELLED, FAILED, SPOILED };

struct row {
    bool (*conditions[3])(struct traces *traces);
    enum outcome outcome;
};

static const struct row NAME_CHANGE[] = {
    /* N1 */ {{name_has_changed}, DONE},
    /* N2 */ {{NULL}, CANCELLED},
};

static const struct row STAGED_SAVE[] = {
    /* S1 */ {{was_renamed, copy_is_sound}, DONE},
    /* S2 */ {{was_renamed, live_is_synced_save}, LIVE},
    /* S3 */ {{came_with_folder}, CANCELLED},
    /* S4 */ {{NULL}, FAILED},
};

static const struct row TEMP_FILE[] = {
    /* T1 */ {{takes_name_by_inode}, DONE},
    /* T2 */ {{NULL}, CANCELLED},
};

static const struct row ANNOUNCEMENT[] = {
    /* A1 */ {{announces_lost_file}, FAILED},
    /* A2 */ {{NULL}, CANCELLED},
};

static const struct row SAVE_IN_PLACE[] = {
    /* P1 */ {{is_intent, left_no_trace, copy_is_sound}, DONE},
    /* P2 */ {{left_no_trace}, CANCELLED},
    /* P3 */ {{is_intent, live_is_as_announced}, LIVE},
    /* P4 */ {{is_never_undone}, LIVE},
    /* P5 */ {{was_left_over_no_good_file}, LIVE},
    /* P6 */ {{was_open_over_a_copy, host_went_down}, SPOILED},
    /* P7 */ {{is_proven_broken}, SPOILED},
    /* P8 */ {{NULL}, LIVE},
};

static const struct row BACKGROUND_SAVE[] = {
    /* B1 */ {{needs_no_audit}, AS_IT_IS},
    /* B2 */ {{live_is_last_done}, AS_IT_IS},
    /* B3 */ {{live_has_its_hash}, LIVE},
    /* B4 */ {{is_not_done, live_is_later_work}, LIVE},
    /* B5 */ {{is_done, live_is_later_work}, AS_IT_IS},
    /* B6 */ {{is_not_done, live_is_what_it_found}, AS_IT_IS},
    /* B7 */ {{was_deleted_after_exit}, AS_IT_IS},
    /* B8 */ {{NULL}, SPOILED},
};

static bool row_fits(const struct row *row, struct traces *traces)
{
    for (size_t i = 0; i < COUNT_OF(row->conditions) && row->conditions[i]; i++)
        if (!row->conditions[i](traces) || traces->error)
            return false;
    return true;
}

static int take_live(struct traces *traces)
{
    struct event *event = traces->event;
    struct entry entry = {.minor = event->flags & EVENT_MINOR};
    TRY(live_capture(traces->history, event->path, &entry));
    event->state = entry.type == ENTRY_FILE ? EVENT_DONE : EVENT_CANCELLED;
    event->hash = entry.hash;
    event->after = entry.stamp;
    event->flags |= EVENT_HASHED;
    /* The outcome is about to be logged, and must not outlast the copy. */
    return entry.type == ENTRY_FILE ? dir_sync_at(traces->history->store.root, FOLDER_LOOSE) : 0;
}

static int follow_table(const struct row *row, struct traces *traces)
{
    static const enum event_state STATES[] = {[DONE] = EVENT_DONE,
                                              [CANCELLED] = EVENT_CANCELLED,
                                              [FAILED] = EVENT_FAILED,
                                              [SPOILED] = EVENT_FAILED};
    for (; !row_fits(row, traces); row++)
        TRY(traces->error);
    if (row->outcome == LIVE)
        return take_live(traces);
    if (row->outcome != AS_IT_IS)
        traces->event->state = STATES[row->outcome];
    if (row->outcome == SPOILED)
        traces->event->flags |= EVENT_SPOILED;
    return 0;
}

static bool could_be_rescued(struct traces *traces, int fd)
{
    const struct event *event = traces->event;
    const char *name = path_base(event->path);
    if (traces->live.mode || event->before.mode || (event->flags & EVENT_MINOR))
        return false;
    struct hash hash;
    uint64_t size;
    if (event->flags & EVENT_HASHED)
        return hash_file(fd, &hash, &size) == 0 && hash_equal(hash, event->hash);
    struct check check = completeness_check(fd, name);
    return check.left_open ||
           (!host_went_down(traces) && !check.presized && file_proves_whole(fd, name));
}

static int put_staged_aside(struct traces *traces)
{
    const struct event *event = traces->event;
    struct history *history = traces->history;
    AUTO_CLOSE int folder =
        event->staged ? path_open_folder(history->store.dir, event->path, false) : -ENOENT;
    if (folder < 0 || !file_exists_at(folder, event->staged))
        return 0;
    traces->was_staged = true;
    AUTO_CLOSE int fd = file_open_regular(folder, event->staged, NULL);
    bool whole = fd >= 0 && !(event->flags & EVENT_SPOOLED) && could_be_rescued(traces, fd);
    if ((event->flags & EVENT_SPOOLED) || failed_save_keep(&history->store, folder, event->staged,
                                                           event->path, &event->before, whole) < 0)
        unlinkat(folder, event->staged, 0);
    else if (whole)
        TRY(stage_rescue(history, event->path, failed_save_name(event->path, &event->before).text));
    return 0;
}

static bool is_unfinished(const struct event *event)
{
    return event->state < EVENT_DONE || event->state == EVENT_LEFT;
}

static bool is_background_save(const struct event *event)
{
    return event->kind == EVENT_SAVE && (event->flags & EVENT_BACKGROUND) &&
           event->state != EVENT_CANCELLED;
}

static const struct row *table_for(const struct event *event)
{
    if (event->flags & EVENT_SPOOLED)
        return ANNOUNCEMENT;
    if (event->kind != EVENT_SAVE)
        return NAME_CHANGE;
    if (event->flags & EVENT_UNNAMED)
        return TEMP_FILE;
    return event->flags & EVENT_IN_PLACE ? SAVE_IN_PLACE : STAGED_SAVE;
}

/* The temp file of such an event is a placeholder, whose tag is in `link`. */
static int undo_placeholder(const struct traces *traces)
{
    const struct event *event = traces->event;
    struct placeholder_fate fate = {0};
    struct event_tag tag;
    AUTO_FREE char *temp = path_join(traces->history->store.dir_path, event->path);
    AUTO_CLOSE int folder = path_open_folder(traces->history->store.dir, event->path, false);
    snprintf(tag.text, sizeof tag.text, "%s", event->link);
    int result = !temp                                 ? -ENOMEM
                 : folder < 0 || strchr(tag.text, '/') ? 0
                                                       : placeholder_undo(temp, &tag, &fate);
    free(fate.path);
    return result;
}

static int resolve_event(struct traces *traces)
{
    struct event *event = traces->event;
    bool seemed_done = is_done(traces), outlived = logged_is_declared_lost(traces->logged);
    if (is_unfinished(event) && (event->flags & EVENT_UNNAMED) && event->link)
        TRY(undo_placeholder(traces));
    TRY(live_stamp(traces->history, event->path, &traces->live));
    if (is_unfinished(event)) {
        if (event->kind == EVENT_SAVE)
            TRY(put_staged_aside(traces));
        TRY(follow_table(table_for(event), traces));
        if ((event->flags & EVENT_CUT) && is_done(traces) && is_proven_broken(traces))
            completeness_warn(event->path, "the rest of it never came");
    }
    if (outlived && event->state == EVENT_FAILED)
        event->flags |= EVENT_LOST;
    if (!is_background_save(event))
        return 0;
    if (is_done(traces) && !copy_is_sound(traces))
        event->state = EVENT_FAILED;
    TRY(follow_table(BACKGROUND_SAVE, traces));
    if (seemed_done && event->state == EVENT_FAILED && host_went_down(traces))
        event->flags |= EVENT_LOST;
    return 0;
}

/* Of several processes that write one file in place, the last to end speaks for all. */
static bool outlasts(const struct logged *other, const struct event *event)
{
    if (!(event->flags & EVENT_IN_PLACE) || other->event.kind != EVENT_SAVE)
        return false;
    return other->event.state == EVENT_DONE
               ? other->event.ended > event->ended
               : other->event.state == EVENT_OPEN && other->log->fate != FATE_DEAD;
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

static int resolve_log(struct history *history, struct logs *logs, struct log *log)
{
    AUTO_BUF struct buf outcomes = {0};
    VEC_EACH (logged, &log->events) {
        struct event *event = &logged->event;
        if ((event->flags & EVENT_RESOLVED) ||
            !(is_unfinished(event) || is_background_save(event)) ||
            (log->fate != FATE_DEAD && !logged_is_declared_lost(logged)))
            continue;
        int result = resolve_event(&(struct traces){history, logs, logged, event,
                                                    .overtaken = is_overtaken(logs, logged)});
        if (result == -EACCES || result == -EPERM) /* another user's private file */
            event->state = EVENT_CANCELLED;
        else
            TRY(result);
        event->flags |= EVENT_RESOLVED;
        log->exited &= !((event->flags & EVENT_SPOOLED) && event->state == EVENT_FAILED);
        event_put(&outcomes, event);
    }
    if (outcomes.length)
        log_append(&history->store, log->id, &outcomes);
    return 0;
}

int dead_writers_resolve(struct history *history, struct logs *logs)
{
    VEC_EACH (log, &logs->all)
        if ((*log)->fate == FATE_DEAD || (*log)->given_up)
            TRY(resolve_log(history, logs, *log));
    return 0;
}
