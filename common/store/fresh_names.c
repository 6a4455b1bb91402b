#include "store/fresh_names.h"

#include "store/file_intake.h"
#include "store/store.h"
#include "sys/disk.h"
#include "sys/file.h"
#include "sys/nfs.h"
#include "sys/notice.h"
#include "sys/path.h"

/* From the directory down, since a removed directory and a step folder live on in history too. */
static bool refresh_path(const struct place *place, bool with_listings)
{
    AUTO_FREE char *path = disk_at(place->dir).nfs ? strdup(place->path) : NULL;
    if (!path)
        return false;
    for (char *slash = path + strlen(place->dir); (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        nfs_refresh_name(AT_FDCWD, path);
        /* The top of a mount has no name on the server. */
        if (with_listings && str_equal(path, place->dir))
            nfs_refresh_folder(AT_FDCWD, path);
    }
    nfs_refresh_name(AT_FDCWD, path);
    return true;
}

/* The keeper may have it open, which hides what other hosts have written to it. */
static void recall_from_keeper(const struct place *place, bool if_changed)
{
    struct stat status;
    if (lstat(place->path, &status) < 0 || !S_ISREG(status.st_mode) || status.st_nlink < 2)
        return;
    struct stamp stamp = stamp_of(&status);
    if (!if_changed || cache_handover_may_hide_change(&stamp))
        cache_handover_recall(place->dir);
}

void fresh_names_find_store(struct place *place)
{
    if (place->has_store)
        return;
    refresh_path(place, true);
    place->has_store = store_exists(place->dir);
}

void fresh_names_before_write(struct place *place, bool truncates)
{
    place->on_nfs = place->has_store && refresh_path(place, false);
    if (place->on_nfs && !truncates)
        recall_from_keeper(place, false);
}

bool fresh_names_before_read(const struct place *place, bool opens)
{
    bool on_nfs = refresh_path(place, true);
    if (on_nfs && opens)
        recall_from_keeper(place, true);
    return on_nfs;
}

void fresh_names_after_rename(const struct place *place)
{
    AUTO_FREE char *folder = path_folder(place->path);
    AUTO_STRINGS strings names = {0};
    if (!folder)
        return;
    nfs_drop_listing(AT_FDCWD, folder);
    dir_list_prefixed_at(AT_FDCWD, folder, path_base(place->path), &names);
}

void fresh_names_warn_of_others(const struct place *place, const struct stamp *old)
{
    struct stat status;
    struct nfs_mount mount;
    if (old->size <= INTAKE_COPY_ON_NFS_MAX)
        return;
    AUTO_CLOSE int fd = file_open_at(AT_FDCWD, place->path, O_PATH | O_NOFOLLOW, 0);
    if (fd >= 0 && disk_of(fd).nfs && fstat(fd, &status) == 0 && status.st_nlink > 1 &&
        nfs_mount_of(fd, &mount) && mount.caches_names)
        notice_once(place->dir,
                    "on other NFS clients, unprotected programs may read the earlier '%s' for up "
                    "to a minute: protect them, or mount with lookupcache=none",
                    place->path);
}
