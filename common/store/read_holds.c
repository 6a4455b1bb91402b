#include "store/read_holds.h"

#include "store/file_intake.h"
#include "store/stamp.h"
#include "sys/clock.h"
#include "sys/nfs.h"

#include <stdio.h>

#define PREFIX "read-"
/* The end is rounded up, so that a job's ranks share one name. */
#define STEP_SECONDS 60
#define SLOWEST_READ (20 * MIB) /* in a second */
#define LONGEST_SECONDS (6 * 3600)

void read_hold_take(const struct place *place)
{
    struct stat status;
    struct nfs_mount mount;
    AUTO_STORE struct store store = STORE_CLOSED;
    AUTO_STRINGS strings logs = {0};
    AUTO_CLOSE int file = file_open_at(AT_FDCWD, place->path, O_PATH | O_NOFOLLOW, 0);
    if (fstat(file, &status) < 0 || !S_ISREG(status.st_mode) ||
        status.st_size <= (off_t)INTAKE_COPY_ON_NFS_MAX || !nfs_mount_of(file, &mount) ||
        mount.keeps_open_files || store_open(place->dir, false, &store) < 0 ||
        store_list(&store, FOLDER_LOGS, &logs) < 0 || !logs.count)
        return;
    int64_t end =
        clock_wall() / SECOND + MIN(status.st_size / (off_t)SLOWEST_READ, LONGEST_SECONDS / 2);
    char name[64];
    snprintf(name, sizeof name, PREFIX "%lld-%llx",
             (long long)(end / STEP_SECONDS + 2) * STEP_SECONDS, (unsigned long long)status.st_ino);
    AUTO_CLOSE int held = store_folder(&store, FOLDER_HELD);
    AUTO_CLOSE int fd = held < 0 || file_exists_at(held, name)
                            ? -1
                            : file_open_regular(AT_FDCWD, place->path, NULL);
    struct file_intake intake = {
        fd, AT_FDCWD, place->path, place->relative, .link_first = true, .link_only = true};
    if (fd >= 0)
        file_intake_add(&store, &intake, held, name);
}

bool read_hold_lasts(const char *name)
{
    const char *end = name + strlen(PREFIX);
    uint64_t left =
        str_starts(name, PREFIX) ? record_digits(&end, 10) - (uint64_t)(clock_wall() / SECOND) : 0;
    return left && left <= LONGEST_SECONDS;
}

void read_holds_drop(const struct store *store)
{
    AUTO_STRINGS strings names = {0};
    AUTO_CLOSE int held = dir_open_at(store->root, FOLDER_HELD);
    if (held >= 0)
        dir_list_prefixed_at(held, ".", PREFIX, &names);
    VEC_EACH (name, &names)
        unlinkat(held, *name, 0);
}
