#include "save/staged_save.h"
#include "save/commit.h"
#include "save/completeness.h"
#include "save/in_place.h"
#include "store/fresh_names.h"
#include "store/log/event_contents.h"

#include "save/copying_tools.h"
#include "save/rejection.h"
#include "save/room/room_requests.h"
#include "store/staged_names.h"
#include "sys/disk.h"
#include "sys/nfs.h"
#include "sys/notice.h"
#include "sys/path.h"
#include "sys/room.h"

#include <stdio.h>

#define RESERVE_FROM (8 * MIB)

static int name_staged(struct save *save, struct writer_log *log)
{
    save->event = commit_event(&save->place, 0);
    writer_log_begin(log, &save->event);
    const char *path = save->place.path;
    struct event_tag tag = event_tag(log->id.text, save->event.number);
    save->staged = staged_name_for(path, &tag);
    if (!save->staged)
        return -ENOMEM;
    save->state = SAVE_STAGED;
    save->event.staged = path_base(save->staged);
    return stamp_at(AT_FDCWD, path, &save->event.before);
}

/* Logged before the file exists, so that the program's descriptor is the only one open. */
static int log_open(struct save *save)
{
    AUTO_WRITER_LOG struct writer_log log = writer_log_open(save->place.dir);
    TRY(name_staged(save, &log));
    bool background = save->event.flags & EVENT_BACKGROUND;
    if (background)
        event_contents_hold_before(&log, &save->event);
    writer_log_add(&log, &save->event, EVENT_OPEN);
    if (background) /* after a power cut, this record says which file to distrust */
        writer_log_sync_before_naming(&log);
    return 0;
}

void staged_save_inherit(int fd, const char *old, const struct access *access)
{
    file_copy_labels(old, fd);
    access_apply(fd, access);
}

/* ext4 flushes a file that is renamed over another, unless its blocks are allocated already. */
static bool reserve_blocks(const struct event *event, int fd)
{
    uint64_t size = event->before.size + event->before.size / 64;
    return (event->flags & EVENT_BACKGROUND) && size >= RESERVE_FROM && room_reserve(fd, 0, size);
}

static void release_blocks(struct save *save)
{
    struct stat status;
    AUTO_CLOSE int fd =
        TAKE(save->reserved, false) ? file_open_at(AT_FDCWD, save->staged, O_WRONLY, 0) : -1;
    if (fd >= 0 && fstat(fd, &status) == 0 && ftruncate(fd, status.st_size) == 0)
        futimens(fd, (struct timespec[]){status.st_atim, status.st_mtim});
}

int staged_save_create(struct save *save, int flags, mode_t mode)
{
    int fd = log_open(save);
    bool replaces = save->event.before.mode;
    flags = (flags & ~O_TRUNC) | O_CREAT | O_EXCL;
    struct access access;
    bool inherits = replaces && access_at(save->place.path, &access) == 0;
    if (replaces)
        mode = inherits ? access_first_mode(&access) : 0600;
    struct room_tries tries = {.saving = true};
    if (fd == 0)
        do
            fd = sys_result(TEMP_FAILURE_RETRY(open(save->staged, flags, mode)));
        while (room_retry(&tries, fd, save->place.dir, 0));
    if (fd < 0)
        save_cancel(save);
    else if (inherits)
        staged_save_inherit(fd, save->place.path, &access);
    save->reserved = fd >= 0 && reserve_blocks(&save->event, fd);
    return fd;
}

static int copy_over(int from, const char *to)
{
    AUTO_CLOSE int fd = file_open_at(AT_FDCWD, to, O_WRONLY | O_CREAT | O_TRUNC, 0666);
    TRY(fd);
    TRY(file_copy(from, fd));
    return file_sync(fd);
}

static int move_file(const char *from, const char *to)
{
    if (rename(from, to) == 0)
        return 0;
    AUTO_CLOSE int source = file_open_regular(AT_FDCWD, from, NULL);
    TRY(source);
    AUTO_CLOSE int copy = file_open_at(AT_FDCWD, to, O_WRONLY | O_CREAT | O_EXCL, 0600);
    TRY(copy);
    struct access access;
    if (access_of(source, &access) == 0)
        staged_save_inherit(copy, from, &access);
    TRY(file_copy(source, copy));
    return sys_result(unlink(from));
}

int staged_save_resume(struct save *save, const char *aside, int flags)
{
    struct stamp piece;
    rejection_take_back(save->place.path);
    int result = log_open(save);
    if (result == 0)
        result = move_file(aside, save->staged);
    if (result == 0 && !save->event.before.mode && (flags & O_APPEND) &&
        stamp_at(AT_FDCWD, save->staged, &piece) == 0)
        save->piece = piece.size;
    if (result == 0)
        result = sys_result(open(save->staged, flags & ~(O_CREAT | O_EXCL)));
    if (result < 0)
        save_cancel(save);
    return result;
}

/* A program that has looked for the piece and found no file appends the whole to it. */
static int drop_repeated_piece(struct save *save, int fd)
{
    const size_t block = 128 * KIB;
    uint64_t piece = TAKE(save->piece, 0), at = 0;
    AUTO_FREE char *bytes = piece ? block_alloc(2 * block) : NULL;
    for (size_t length; bytes && (length = MIN(block, piece - at)); at += length)
        if (file_read_exact(fd, bytes, length, at) < 0 ||
            file_read_exact(fd, bytes + block, length, piece + at) < 0 ||
            memcmp(bytes, bytes + block, length) != 0)
            return 0;
    if (!bytes)
        return 0;
    AUTO_CLOSE int out = file_open_at(AT_FDCWD, save->staged, O_WRONLY, 0);
    TRY(out);
    for (ssize_t got; (got = file_read_upto(fd, bytes, block, piece + at)); at += got) {
        TRY(got);
        TRY(file_write_exact(out, bytes, got, at));
    }
    return sys_result(ftruncate(out, (off_t)at));
}

/* Where the name cannot be replaced, as when it is a mount point, the bytes are. */
static int replace_by_copy(struct save *save, struct writer_log *log, int fd, int why)
{
    notice_once(save->place.dir,
                "saves of '%s' are not atomic until recovery has run: cannot rename: %s",
                save->place.path, strerror(-why));
    struct event *event = &save->event;
    event->flags = (event->flags & ~EVENT_HELD) | EVENT_IN_PLACE | EVENT_REWRITING;
    event_contents_copy_before(log, event);
    writer_log_add(log, event, EVENT_OPEN);
    writer_log_sync(log);
    int result = copy_over(fd, save->place.path);
    if (result < 0) {
        event->flags |= EVENT_SPOILED;
        return result;
    }
    event->flags &= ~EVENT_REWRITING;
    unlink(save->staged);
    stamp_at(AT_FDCWD, save->place.path, &event->after);
    writer_log_add(log, event, EVENT_INTENT);
    writer_log_sync(log);
    return 0;
}

static bool has_been_joined(const struct save *save, int fd)
{
    if (save->on_nfs) {
        nfs_refresh_name(AT_FDCWD, save->staged);
        fresh_names_before_read(&save->place, false);
        fresh_names_after_rename(&save->place);
    }
    return !file_exists_at(AT_FDCWD, save->staged) && file_is_at(fd, save->place.path);
}

/* Another process has given the file its name at the last moment, and may have written to it. */
#define JOINED 1

static int commit_staged(struct save *save, int fd)
{
    struct event *event = &save->event;
    AUTO_WRITER_LOG struct writer_log log = writer_log_open(save->place.dir);
    writer_log_begin(&log, event);
    event_contents_hold_before(&log, event);
    const struct hash *hash = save_use_running_hash(save, fd) ? &event->hash : NULL;
    commit_record(&log, event, fd, save->staged);
    const char *step = "cannot sync it";
    int result = save_redo_writes(save, hash, 0, fd, commit_sync_data(event, fd));
    if (result == 0) {
        commit_sync_history(&log, event);
        /* If another host has joined this save, the file under the name is no earlier one. */
        if (event->before.inode != event->after.inode)
            fresh_names_warn_of_others(&save->place, &event->before);
        step = "cannot give it its name";
        struct room_tries tries = {.saving = true};
        do
            result = sys_result(rename(save->staged, save->place.path));
        while (room_retry(&tries, result, save->place.dir, 0));
        if (error_is_no_rename(result))
            result = replace_by_copy(save, &log, fd, result);
        if (result == -ENOENT && has_been_joined(save, fd)) {
            event_contents_drop(&log, event);
            event->flags &= ~EVENT_HASHED;
            staged_save_was_joined(save);
            return JOINED;
        }
    }
    if (result < 0) {
        rejection_of_save(&log, event, &save->place, save->staged, step, result);
    } else {
        commit_sync_name(event, save->place.dir, save->place.path);
        writer_log_add(&log, event, EVENT_DONE);
        notice(NOTICE_DEBUG, "saved '%s'", save->place.path);
    }
    save_set_in_place(save, SAVE_UNCHANGED);
    return result;
}

static int commit_and_finish(struct save *save, int fd)
{
    int result = commit_staged(save, fd);
    return result == JOINED ? in_place_finish(save, fd) : result;
}

int staged_save_finish(struct save *save, int fd)
{
    if (!save->place.allowed)
        return sys_result(rename(save->staged, save->place.path));
    if (fd < 0 && fd != -ENOENT && !save->error) {
        notice(NOTICE_WARNING, "'%s' is saved unchecked and unsynced: cannot read it: %s",
               save->place.path, strerror(-fd));
        return staged_save_leave(save);
    }
    release_blocks(save);
    if (fd >= 0 && !save->error)
        save->error = drop_repeated_piece(save, fd);
    const char *objection = save->error ? "a write failed"
                            : fd < 0    ? "its staged file is gone"
                                        : completeness_objection(fd, save->place.path);
    if (!objection)
        return commit_and_finish(save, fd);
    bool for_content = fd >= 0 && !save->error;
    if (for_content && has_been_joined(save, fd)) {
        staged_save_was_joined(save);
        return in_place_finish(save, fd);
    }
    bool is_copy =
        for_content && (save->copied || copying_made_file(fd, path_base(save->place.path)));
    if (is_copy && !completeness_is_good_file(save->place.path)) {
        completeness_warn(save->place.path, objection);
        return commit_and_finish(save, fd);
    }
    AUTO_WRITER_LOG struct writer_log log = writer_log_open(save->place.dir);
    rejection_of_save(&log, &save->event, &save->place, save->staged, objection, save->error);
    if (is_copy)
        rejection_offer_piece();
    return fd == -ENOENT ? fd : 0;
}

int staged_save_sync(struct save *save, int fd)
{
    if (fd < 0 || !completeness_allows_now(fd, save->place.path))
        return 0;
    release_blocks(save);
    int result = commit_staged(save, fd);
    if (result == JOINED)
        return 0;
    struct stamp saved = save->event.after;
    if (result < 0 || !saved.mode)
        stamp_at(AT_FDCWD, save->place.path, &saved);
    save->event = commit_event(&save->place, EVENT_IN_PLACE | EVENT_CONTINUES);
    save->event.before = saved;
    save->piece = 0;
    return result;
}

static void go_on_in_place(struct save *save)
{
    save_drop_running_hash(save);
    save_set_in_place(save, SAVE_CHANGING);
    save->changes.overwrites = true;
}

static int rename_unchecked(struct save *save, const char *staged)
{
    AUTO_WRITER_LOG struct writer_log log = writer_log_open(save->place.dir);
    writer_log_begin(&log, &save->event);
    event_contents_hold_before(&log, &save->event);
    save->changes.was_good = completeness_is_good_file(save->place.path);
    if (save->event.before.mode && !save->changes.was_good)
        save->event.flags |= EVENT_OVER_CUT;
    save->event.flags |= EVENT_IN_PLACE;
    writer_log_add(&log, &save->event, EVENT_OPEN);
    writer_log_sync(&log);
    TRY(sys_result(rename(staged, save->place.path)));
    go_on_in_place(save);
    return 0;
}

int staged_save_give_name(struct save *save)
{
    if (save->state != SAVE_STAGED)
        return 0;
    release_blocks(save);
    int result = rename_unchecked(save, save->staged);
    if (result < 0) {
        save->event.flags &= ~EVENT_IN_PLACE;
        notice(NOTICE_LOSS, "cannot give '%s' its name: %s", save->place.path, strerror(-result));
    }
    return result;
}

int staged_save_join(struct save *save, const char *staged)
{
    save->event = commit_event(&save->place, 0);
    int result = rename_unchecked(save, staged);
    if (result < 0)
        save_cancel(save);
    save->changes.shared = result == 0;
    return result;
}

void staged_save_was_joined(struct save *save)
{
    AUTO_WRITER_LOG struct writer_log log = writer_log_open(save->place.dir);
    go_on_in_place(save);
    save->changes.shared = true;
    save->event.flags |= EVENT_IN_PLACE | EVENT_BLIND;
    writer_log_add(&log, &save->event, EVENT_OPEN);
}

int staged_save_leave(struct save *save)
{
    TRY(staged_save_give_name(save));
    in_place_leave(save);
    return 0;
}
