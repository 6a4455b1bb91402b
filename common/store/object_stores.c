#include "store/object_stores.h"

#include "store/names.h"
#include "sys/disk.h"
#include "sys/file.h"
#include "sys/notice.h"
#include "sys/process.h"

#include <stdio.h>

static bool is_refusal(int result)
{
    return result < 0 && result != -ENOENT && !error_is_trouble(result);
}

static bool can_open(int dir, const char *name, int flags)
{
    AUTO_CLOSE int fd = file_open_at(dir, name, flags | O_NOFOLLOW | O_NONBLOCK, 0);
    return !is_refusal(fd);
}

/* The name stays the same, since the mount may not let the file be deleted. Each mount of each host
 * has its own: a file that is made through two mounts at once can hang SeaweedFS. */
static bool only_uploads(int dir, dev_t mount)
{
    char name[72], other[80];
    struct host host = host_self();
    snprintf(name, sizeof name, PROBE_PREFIX "%08x%08x-%u-%llx", host.boot, host.space,
             (unsigned)geteuid(), (unsigned long long)mount);
    snprintf(other, sizeof other, "%s-moved", name);
    AUTO_CLOSE int fd = file_open_at(dir, name, O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (fd < 0 && fd != -EEXIST)
        return false;
    bool able = can_open(dir, name, O_RDONLY);
    if (fd >= 0)
        close(TAKE(fd, -1));
    able = able && can_open(dir, name, O_WRONLY | O_APPEND);
    int renamed = able ? -ENOENT : sys_result(renameat(dir, name, dir, other));
    unlinkat(dir, renamed == 0 ? other : name, 0);
    return error_is_no_rename(renamed);
}

bool object_store_holds(const char *dir)
{
    static uint64_t answers[5]; /* a device, with the answer in a bit below it */
    struct stat status;
    AUTO_CLOSE int folder = file_open_at(AT_FDCWD, dir, O_PATH, 0);
    if (!str_equal(disk_kind(folder), "FUSE") || fstat(folder, &status) < 0)
        return false;
    uint64_t *slot = &answers[status.st_dev % COUNT_OF(answers)];
    uint64_t answer = __atomic_load_n(slot, __ATOMIC_RELAXED);
    if (answer >> 1 != status.st_dev) {
        answer = (uint64_t)status.st_dev << 1 | only_uploads(folder, status.st_dev);
        __atomic_store_n(slot, answer, __ATOMIC_RELAXED);
    }
    if (answer & 1)
        notice_once("",
                    "saves in '%s' go through unprotected: its filesystem can only upload whole "
                    "files. Save to a disk, and keep a copy there with `ckptsafe push`",
                    dir);
    return answer & 1;
}
