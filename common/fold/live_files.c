#include "fold/live_files.h"

#include "save/completeness.h"
#include "save/small_changes.h"
#include "store/file_intake.h"
#include "sys/nfs.h"
#include "sys/path.h"
#include "sys/process.h"

#include <stdio.h>

static int stamp_afresh(const struct history *history, int folder, const char *name,
                        struct stamp *stamp)
{
    if (history->store.disk.nfs)
        nfs_refresh_name(folder, name);
    return stamp_at(folder, name, stamp);
}

/* A file that is deleted while it is open leaves a name behind on NFS, so that its folder cannot be
 * removed. That goes for the name by which it was opened, so there it is opened by one of ours. */
static int open_unseen(const struct history *history, int folder, const char *name,
                       struct stat *status)
{
    const struct store *store = &history->store;
    if (!store->disk.nfs)
        return file_open_regular(folder, name, status);
    char own[16];
    snprintf(own, sizeof own, "open-%08x", random_number());
    nfs_refresh_name(folder, name);
    AUTO_CLOSE int held = store_folder(store, FOLDER_HELD);
    int fd = -ENOENT;
    if (held >= 0 && linkat(folder, name, held, own, 0) == 0) {
        fd = file_open_regular(held, own, status);
        unlinkat(held, own, 0);
    }
    return fd == -ENOENT ? file_open_regular(folder, name, status) : fd;
}

int live_stamp(const struct history *history, const char *path, struct stamp *stamp)
{
    *stamp = (struct stamp){0};
    if (!strchr(path, '/'))
        return stamp_afresh(history, history->store.dir, path, stamp);
    AUTO_CLOSE int folder = path_open_folder(history->store.dir, path, false);
    if (folder == -ENOENT || folder == -ENOTDIR || folder == -ELOOP)
        return 0;
    return folder < 0 ? folder : stamp_afresh(history, folder, path_base(path), stamp);
}

int live_open(const struct history *history, const char *path, struct stat *status)
{
    AUTO_CLOSE int folder = path_open_folder(history->store.dir, path, false);
    return folder < 0 ? folder : open_unseen(history, folder, path_base(path), status);
}

int live_open_as_saved(const struct history *history, const char *path, const struct entry *entry)
{
    struct stat status;
    struct stamp stamp;
    if (history->store.disk.nfs &&
        (live_stamp(history, path, &stamp) < 0 || !stamp_unchanged(&stamp, &entry->stamp)))
        return -ESTALE;
    AUTO_CLOSE int fd = live_open(history, path, &status);
    TRY(fd);
    stamp = stamp_of(&status);
    return stamp_proves_unchanged(&stamp, &entry->stamp) ? TAKE(fd, -1) : -ESTALE;
}

int live_read(struct history *history, const char *path, struct entry *entry)
{
    *entry = (struct entry){.minor = entry->minor, .act_summary = entry->act_summary};
    TRY(live_stamp(history, path, &entry->stamp));
    if (S_ISDIR(entry->stamp.mode)) {
        entry->type = ENTRY_FOLDER;
    } else if (S_ISLNK(entry->stamp.mode)) {
        AUTO_FREE char *target = NULL;
        AUTO_CLOSE int folder = path_open_folder(history->store.dir, path, false);
        TRY(folder);
        TRY(path_read_link(folder, path_base(path), &target));
        entry->type = ENTRY_SYMLINK;
        return (entry->link = arena_text(&history->arena, target)) ? 0 : -ENOMEM;
    } else if (S_ISREG(entry->stamp.mode)) {
        struct stat status;
        AUTO_CLOSE int fd = live_open(history, path, &status);
        TRY(fd);
        entry->type = ENTRY_FILE;
        entry->stamp = stamp_of(&status);
        return hash_file(fd, &entry->hash, &entry->stamp.size);
    } else {
        entry->stamp = (struct stamp){0};
    }
    return 0;
}

static int keep_as(struct history *history, struct file_intake taking, const char *kept,
                   const struct entry *entry)
{
    int fd = taking.fd;
    AUTO_CLOSE int loose = store_folder(&history->store, FOLDER_LOOSE);
    TRY(loose);
    TRY(file_intake_add(&history->store, &taking, loose, kept));
    struct stat status;
    int result = taking.linked ? file_sync(fd) : 0;
    if (result == 0 && (result = sys_result(fstat(fd, &status))) == 0) {
        struct stamp now = stamp_of(&status);
        result = stamp_unchanged(&now, &entry->stamp) ? 0 : -ESTALE;
    }
    if (result < 0)
        unlinkat(loose, kept, 0);
    else if (taking.linked)
        small_changes_forget(&history->store, taking.path);
    history->loose_dirty = true;
    return result;
}

int live_keep_open_file(struct history *history, int fd, int folder, const char *name,
                        const char *path, const struct entry *entry)
{
    char tag[16];
    snprintf(tag, sizeof tag, "f%08x", random_number());
    struct file_intake taking = {fd, folder, name, path,
                                 .independent = entry->minor && entry->stamp.size <= MIB};
    return keep_as(history, taking, store_loose_name(entry->hash, tag).text, entry);
}

int live_link(struct history *history, const char *path, const struct entry *entry,
              const char *kept)
{
    AUTO_CLOSE int folder = path_open_folder(history->store.dir, path, false);
    AUTO_CLOSE int fd = folder < 0 ? folder : open_unseen(history, folder, path_base(path), NULL);
    TRY(fd);
    struct file_intake taking = {
        fd, folder, path_base(path), path, .link_first = true, .link_only = true};
    return keep_as(history, taking, kept, entry);
}

int live_keep(struct history *history, const char *path, const struct entry *entry)
{
    if (entry->type != ENTRY_FILE || history->previewing)
        return 0;
    AUTO_CLOSE int folder = path_open_folder(history->store.dir, path, false);
    AUTO_CLOSE int fd = folder < 0 ? folder : open_unseen(history, folder, path_base(path), NULL);
    return fd < 0 ? fd : live_keep_open_file(history, fd, folder, path_base(path), path, entry);
}

int live_capture(struct history *history, const char *path, struct entry *entry)
{
    TRY(live_read(history, path, entry));
    return live_keep(history, path, entry);
}

int live_sync_name(const struct history *history, const char *path)
{
    AUTO_FREE char *below = strdup(path);
    if (!below)
        return -ENOMEM;
    for (;;) {
        AUTO_CLOSE int folder = path_open_folder(history->store.dir, below, false);
        if (folder >= 0)
            TRY(file_sync(folder));
        else if (folder != -ENOENT && folder != -ENOTDIR)
            return folder;
        char *slash = strrchr(below, '/');
        if (!slash)
            return 0;
        *slash = '\0';
    }
}

bool file_proves_whole(int fd, const char *name)
{
    return completeness_check(fd, name).verdict == VERDICT_COMPLETE && !file_has_holes(fd);
}

bool live_holds_version(const struct history *history, const struct version *version)
{
    for (size_t i = 0; !version->followed && i < version->changes.count; i++) {
        const struct entry *entry = version->changes.items[i];
        struct stamp now;
        if (entry_is_checkpoint(entry) &&
            (live_stamp(history, entry->track->path, &now) < 0 || !now.mode ||
             now.size != entry->stamp.size || now.mtime != entry->stamp.mtime))
            return false;
    }
    return !version->followed;
}
