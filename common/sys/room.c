#include "sys/room.h"

#include "sys/clock.h"
#include "sys/disk.h"
#include "sys/file.h"
#include "sys/process.h"

#include <linux/dqblk_xfs.h>
#include <linux/fs.h>
#include <linux/quota.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#ifndef SYS_quotactl_fd
#define SYS_quotactl_fd 443
#endif
#define FUSE_SUPER_MAGIC 0x65735546
#define XFS_SUPER_MAGIC 0x58465342
/* XFS sets aside about 200 KiB for making a file, and refuses if that much is not free. */
#define XFS_HELD_BACK (256 * KIB)
#define QUOTAS_STAY_OFF_FOR (60 * SECOND)
#define PROBE_STEPS 16
#define PROBE_BLOCK (256 * KIB)

const struct room_limit_words ROOM_LIMITS[ROOM_LIMIT_COUNT] = {
    [ROOM_OF_DISK] = {"disk", "the disk"},
    [ROOM_OF_USER] = {"user", "the user's quota"},
    [ROOM_OF_GROUP] = {"group", "the group's quota"},
    [ROOM_OF_PROJECT] = {"project", "the project's quota"},
    [ROOM_UNSEEN] = {"unseen", "a quota that the filesystem does not show"},
};

/* Before Linux 5.14, the filesystem can only be named by its device. */
static int ask_quota(int dir, unsigned command, unsigned id, void *answer)
{
    struct stat status;
    char device[48];
    int result = sys_result((int)syscall(SYS_quotactl_fd, dir, command, id, answer));
    if (result != -ENOSYS || fstat(dir, &status) < 0)
        return result;
    snprintf(device, sizeof device, "/dev/block/%u:%u", major(status.st_dev), minor(status.st_dev));
    return sys_result((int)syscall(SYS_quotactl, command, device, id, answer));
}

static void lower(struct allowance *allowance, uint64_t most, uint64_t used, enum room_limit limit)
{
    int64_t left = (int64_t)MIN(most, ROOM_UNLIMITED) - (int64_t)MIN(used, ROOM_UNLIMITED);
    if (most && left < allowance->left)
        *allowance = (struct allowance){left, limit};
}

static void apply_quota(int dir, int type, unsigned id, bool now, struct room *room)
{
    struct if_dqblk quota;
    enum room_limit limit = type == USRQUOTA ? ROOM_OF_USER : ROOM_OF_GROUP;
    if (ask_quota(dir, QCMD((unsigned)Q_GETQUOTA, type), id, &quota) < 0)
        return;
    uint64_t seconds = clock_wall() / SECOND;
    lower(&room->bytes, quota.dqb_bhardlimit * QIF_DQBLKSIZE, quota.dqb_curspace, limit);
    lower(&room->files, quota.dqb_ihardlimit, quota.dqb_curinodes, limit);
    if (!now || (quota.dqb_btime && quota.dqb_btime <= seconds))
        lower(&room->bytes, quota.dqb_bsoftlimit * QIF_DQBLKSIZE, quota.dqb_curspace, limit);
    if (!now || (quota.dqb_itime && quota.dqb_itime <= seconds))
        lower(&room->files, quota.dqb_isoftlimit, quota.dqb_curinodes, limit);
}

static gid_t group_of_new_files(int dir)
{
    struct stat status;
    return fstat(dir, &status) == 0 && (status.st_mode & S_ISGID) ? status.st_gid : getegid();
}

/* Most filesystems have no quotas, and a save need not ask each time. Root is held to none. */
static void apply_quotas(int dir, const struct statfs *disk, bool now, struct room *room)
{
    static uint64_t without_quotas;
    uint64_t key;
    memcpy(&key, &disk->f_fsid, sizeof key);
    key += (uint64_t)disk->f_type + ((uint64_t)(clock_steady() / QUOTAS_STAY_OFF_FOR) << 40);
    if (!now && __atomic_load_n(&without_quotas, __ATOMIC_RELAXED) == key)
        return;
    struct fs_quota_stat state = {0};
    uid_t user = geteuid();
    if (user)
        ask_quota(dir, QCMD((unsigned)Q_XGETQSTAT, USRQUOTA), 0, &state);
    if (state.qs_flags & FS_QUOTA_UDQ_ENFD)
        apply_quota(dir, USRQUOTA, user, now, room);
    if (state.qs_flags & FS_QUOTA_GDQ_ENFD)
        apply_quota(dir, GRPQUOTA, group_of_new_files(dir), now, room);
    if (!(state.qs_flags & (FS_QUOTA_UDQ_ENFD | FS_QUOTA_GDQ_ENFD)))
        __atomic_store_n(&without_quotas, key, __ATOMIC_RELAXED);
}

/* A FUSE filesystem may give 0 for what it does not count, as rclone does for its free inodes. */
static struct allowance allowance_of(const struct statfs *disk, uint64_t total, uint64_t left)
{
    bool known = total && (left || disk->f_type != FUSE_SUPER_MAGIC);
    return (struct allowance){known ? (int64_t)MIN(left, ROOM_UNLIMITED) : ROOM_UNLIMITED,
                              ROOM_OF_DISK};
}

static struct room room_of_disk(const struct statfs *disk)
{
    uint64_t bytes = (uint64_t)disk->f_bavail * (disk->f_frsize ? disk->f_frsize : disk->f_bsize);
    return (struct room){.bytes = allowance_of(disk, disk->f_blocks, bytes),
                         .files = allowance_of(disk, disk->f_files, disk->f_ffree)};
}

struct room room_measure(int dir, bool now)
{
    struct statfs disk = {0};
    fstatfs(dir, &disk);
    struct room room = room_of_disk(&disk);
    apply_quotas(dir, &disk, now, &room);
    room.held_back = disk.f_type == XFS_SUPER_MAGIC ? XFS_HELD_BACK : 0;
    if (room.bytes.left > 0)
        room.bytes.left -= MIN(room.bytes.left, (int64_t)room.held_back);
    return room;
}

uint64_t room_free(int dir)
{
    int64_t left = room_measure(dir, false).bytes.left;
    return MAX(left, 0);
}

void room_settle(int dir)
{
    if (disk_is_local(dir))
        syncfs(dir);
}

/* ext4 and XFS give a directory in a project that project's limits for the size of the disk. */
void room_find_project(int dir, const char *top, struct room *room)
{
    struct statfs own, whole;
    if (fstatfs(dir, &own) < 0 || statfs(top, &whole) < 0)
        return;
    if (room->bytes.limit == ROOM_OF_DISK && own.f_blocks < whole.f_blocks &&
        own.f_bavail < whole.f_bavail)
        room->bytes.limit = ROOM_OF_PROJECT;
    if (room->files.limit == ROOM_OF_DISK && own.f_files < whole.f_files &&
        own.f_ffree < whole.f_ffree)
        room->files.limit = ROOM_OF_PROJECT;
}

static uint32_t project_of(int dir)
{
    struct fsxattr attributes = {0};
    AUTO_CLOSE int readable = dir_open_at(dir, ".");
    ioctl(readable, FS_IOC_FSGETXATTR, &attributes);
    return attributes.fsx_projid;
}

bool room_is_shared(int dir, int other, enum room_limit limit)
{
    struct stat ours, theirs;
    struct statfs own_disk, other_disk;
    if (fstat(dir, &ours) < 0 || fstat(other, &theirs) < 0 || ours.st_dev != theirs.st_dev)
        return false;
    if (limit == ROOM_OF_GROUP)
        return group_of_new_files(dir) == theirs.st_gid;
    return limit != ROOM_OF_PROJECT ||
           (project_of(dir) == project_of(other) && fstatfs(dir, &own_disk) == 0 &&
            fstatfs(other, &other_disk) == 0 && own_disk.f_blocks == other_disk.f_blocks);
}

bool room_reserve(int fd, uint64_t offset, uint64_t length)
{
    return str_equal(disk_kind(fd), "ext4") && room_free(fd) / 2 > length &&
           fallocate(fd, FALLOC_FL_KEEP_SIZE, (off_t)offset, (off_t)length) == 0;
}

/* It has no name by the time that it is returned, so a kill leaves nothing. */
static int open_probe(int dir)
{
    char name[40];
    snprintf(name, sizeof name, ".ckptsafe-probe-%08x", random_number());
    int fd = file_open_at(dir, name, O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (fd >= 0)
        unlinkat(dir, name, 0);
    return fd;
}

/* Noise, since a filesystem may compress. */
static int write_noise(int fd, uint64_t offset, uint64_t length)
{
    AUTO_FREE uint64_t *block = malloc(PROBE_BLOCK);
    if (!block)
        return -ENOMEM;
    uint64_t noise = offset + 1;
    for (uint64_t done = 0; done < length; done += PROBE_BLOCK) {
        for (size_t i = 0; i < PROBE_BLOCK / sizeof *block; i++)
            block[i] = noise = (noise ^ noise >> 29) * UINT64_C(0x9e3779b97f4a7c15) + 1;
        TRY(file_write_exact(fd, block, MIN(PROBE_BLOCK, length - done), offset + done));
    }
    return file_sync(fd);
}

int64_t room_probe(int dir, uint64_t wanted, bool by_writing)
{
    AUTO_CLOSE int fd = open_probe(dir);
    TRY(fd);
    uint64_t step = MAX(wanted / PROBE_STEPS, 16 * KIB), had = 0;
    for (int result; had < wanted; had += MIN(step, wanted - had)) {
        uint64_t length = MIN(step, wanted - had);
        result = sys_result(fallocate(fd, 0, (off_t)had, (off_t)length));
        if (result == -ENOTSUP && by_writing)
            result = write_noise(fd, had, length);
        if (result < 0) {
            had = error_is_no_room(result) ? had : wanted;
            break;
        }
    }
    /* XFS and NFS free a deleted file's blocks some time after its close. */
    return ftruncate(fd, 0) < 0 && error_is_trouble(last_error()) ? 0 : (int64_t)had;
}

uid_t room_owner(int dir)
{
    struct stat status;
    AUTO_CLOSE int fd = disk_is_local(dir) ? -1 : open_probe(dir);
    return fd >= 0 && fstat(fd, &status) == 0 ? status.st_uid : geteuid();
}
