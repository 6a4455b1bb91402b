#include "save/commit.h"

#include "save/file_looks.h"
#include "save/first_saves.h"
#include "save/known_hashes.h"
#include "save/room/room_requests.h"
#include "store/log/event_contents.h"
#include "sys/notice.h"
#include "sys/path.h"

struct event commit_event(const struct place *place, unsigned flags)
{
    return (struct event){.path = place->relative,
                          .flags = flags | (place->name == NAME_CHECKPOINT ? 0 : EVENT_MINOR)};
}

/* A step folder's weights may be of any name and format. A folder that arrives whole is judged as
 * a whole. */
static bool is_checkpoint_after_all(const struct event *event, int fd)
{
    return file_is_known_format(fd) ||
           (!(event->flags & EVENT_WHOLE) && !path_says_data(event->path) &&
            file_looks(fd, path_base(event->path)));
}

/* A small file that is no checkpoint is apt to be rewritten in place, where we do not look. A
 * sidecar that was staged this time is not when its next rewrite comes far from any save. */
static bool may_be_rewritten_unseen(const struct event *event)
{
    bool is_sidecar = !strchr(event->path, '/') && name_may_be_sidecar(event->path) &&
                      name_classify(event->path) != NAME_COMPANION;
    return (event->flags & EVENT_MINOR) &&
           (is_sidecar ? event->after.size <= SIDECAR_SIZE_MAX
                       : (event->flags & EVENT_BLIND) && event->after.size <= MIB);
}

void commit_record(struct writer_log *log, struct event *event, int fd, const char *from)
{
    struct stat status;
    uint64_t size;
    writer_log_begin(log, event);
    bool background = event->flags & EVENT_BACKGROUND;
    if (!background && !log->store.disk.nfs) /* the disk works while we hash */
        sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    if (log->error)
        return;
    if (fstat(fd, &status) == 0)
        event->after = stamp_of(&status);
    if ((event->flags & EVENT_MINOR) && is_checkpoint_after_all(event, fd))
        event->flags &= ~EVENT_MINOR;
    first_saves_note(log, event, from);
    if (!(event->flags & EVENT_HASHED) && known_hash_find(&event->after, &event->hash))
        event->flags |= EVENT_HASHED;
    if (!(event->flags & EVENT_HASHED) && hash_file(fd, &event->hash, &size) == 0 &&
        size == event->after.size)
        event->flags |= EVENT_HASHED;
    if (!(event->flags & EVENT_MINOR))
        room_admit(&log->store, event->after.size);
    struct file_intake intake = {fd,
                                 AT_FDCWD,
                                 from,
                                 .not_durable = background,
                                 .log_sync_follows = true,
                                 .link_first = background || event->after.size <= MIB,
                                 .independent = may_be_rewritten_unseen(event)};
    if (event->flags & EVENT_HASHED)
        event_contents_keep(log, event, &intake);
    else
        notice_once(log->store.dir_path, "history may lack '%s': cannot read it back", event->path);
    writer_log_add(log, event, EVENT_INTENT);
}

int commit_sync_data(const struct event *event, int fd)
{
    return event->flags & EVENT_BACKGROUND ? 0 : file_sync(fd);
}

int commit_sync_in_place(const struct event *event, const char *path, int fd)
{
    int result = commit_sync_data(event, fd);
    if (result < 0)
        notice(NOTICE_LOSS, "'%s' may be damaged: cannot sync it: %s", path, strerror(-result));
    return result;
}

int commit_report_unsynced(const char *path, int error)
{
    notice(NOTICE_LOSS, "the save of '%s' failed: cannot sync it: %s", path, strerror(-error));
    return error;
}

void commit_sync_history(struct writer_log *log, const struct event *event)
{
    /* Even in the background, bytes that only we now hold must not be at risk. */
    if (!(event->flags & EVENT_BACKGROUND) || log->held_dirty)
        writer_log_sync_before_naming(log);
}

void commit_sync_name(const struct event *event, const char *dir, const char *path)
{
    if (event->flags & EVENT_BACKGROUND)
        return;
    AUTO_FREE char *folder = strdup(path);
    int result = folder ? 0 : -ENOMEM;
    struct disk disk = disk_at(dir);
    /* An NFS server answers only once a name is durable. */
    for (bool done = disk.nfs; !done && result == 0 && path_below(dir, folder);) {
        *strrchr(folder, '/') = '\0';
        result = dir_sync_at(AT_FDCWD, *folder ? folder : "/");
        done = disk.reach >= SYNC_REACHES_NAMES;
    }
    if (result < 0)
        notice(NOTICE_WARNING,
               "'%s' is saved, but a power cut may undo that: cannot sync its folder: %s", path,
               strerror(-result));
}

int commit_in_place(struct writer_log *log, struct event *event, const struct place *place, int fd)
{
    commit_record(log, event, fd, place->path);
    bool overtaken =
        !(event->flags & EVENT_MINOR) && !log->error && !stamp_still_fits(&event->after, fd);
    int result = commit_sync_in_place(event, place->path, fd);
    if (result < 0) {
        event->flags |= EVENT_SPOILED;
        writer_log_add(log, event, EVENT_FAILED);
        return result;
    }
    commit_sync_history(log, event);
    commit_sync_name(event, place->dir, place->path);
    /* Another process has begun to write it, so what we have taken is no state that it had. */
    if (overtaken)
        event->flags &= ~EVENT_HASHED;
    writer_log_add(log, event, overtaken ? EVENT_LEFT : EVENT_DONE);
    return 0;
}
