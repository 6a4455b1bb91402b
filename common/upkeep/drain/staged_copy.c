#include "upkeep/drain/staged_copy.h"

#include "save/known_hashes.h"
#include "save/room/room_requests.h"
#include "save/staged_save.h"
#include "spool/drainer.h"
#include "spool/owners.h"
#include "sys/clock.h"
#include "sys/path.h"

#include <sys/xattr.h>

#define BLOCK (128 * KIB)
#define WRITE_BACK_EVERY (8 * MIB)

void staged_copy_close(struct staged_copy *copy)
{
    cleanup_close(&copy->source);
    cleanup_close(&copy->fd);
    free(copy->path);
    *copy = STAGED_COPY_NONE;
}

/* The program may have taken its own right to read away. */
static int open_source(const struct drain_turn *turn, struct stat *status)
{
    AUTO_FREE char *path = spool_file_path(turn->spool, &turn->entry);
    int fd = path ? file_open_regular(AT_FDCWD, path, status) : -ENOMEM;
    if (fd == -EACCES && stat(path, status) == 0 && chmod(path, status->st_mode | S_IRUSR) == 0) {
        fd = file_open_regular(AT_FDCWD, path, NULL);
        chmod(path, status->st_mode);
    }
    return fd == -ENOENT ? -EBADMSG : fd;
}

/* As the program's open would have made it, so that a folder's group and ACL count. */
static int create_copy(const struct spool_entry *entry, const char *path)
{
    struct access access;
    bool inherits =
        entry->made && S_ISREG(entry->before.mode) && access_at(entry->path, &access) == 0;
    unlink(path);
    mode_t mask = umask(entry->made ? entry->mode & ~entry->made & 0777 : 0);
    int fd = file_open_at(AT_FDCWD, path, O_RDWR | O_CREAT | O_EXCL,
                          inherits ? access_first_mode(&access) : entry->mode);
    umask(mask);
    if (fd >= 0 && inherits)
        staged_save_inherit(fd, entry->path, &access);
    return fd;
}

static int copy_bytes(struct drain_turn *turn, struct staged_copy *copy)
{
    AUTO_FREE char *block = block_alloc(BLOCK);
    AUTO_FREE struct hasher *hasher = hasher_new();
    uint64_t size = turn->entry.after.size;
    if (!block || !hasher)
        return -ENOMEM;
    for (uint64_t at = 0, length; (length = MIN(BLOCK, size - at)); at += length) {
        drainer_give_way(turn->spool);
        turn->pace(turn);
        int result = file_read_exact(copy->source, block, length, at);
        TRY(result == -ENODATA ? -EBADMSG : result);
        hasher_add(hasher, block, length);
        TRY(file_write_exact(copy->fd, block, length, at));
        if ((at + length) % WRITE_BACK_EVERY == 0)
            sync_file_range(copy->fd, 0, (off_t)(at + length), SYNC_FILE_RANGE_WRITE);
        drainer_tell_progress(turn->claim, turn->entry.id, at + length);
    }
    copy->hash = hasher_result(hasher);
    bool differs =
        (turn->entry.flags & SPOOLED_HASHED) && !hash_equal(copy->hash, turn->entry.hash);
    return differs ? -EBADMSG : file_sync(copy->fd);
}

/* A power cut can leave any time. */
static bool was_written_again(const struct spool_entry *entry, int source)
{
    struct stat status;
    return fstat(source, &status) == 0 && nanoseconds(status.st_mtim) > entry->after.mtime &&
           host_self().boot == owner_process(entry).host.boot;
}

int staged_copy_make(struct drain_turn *turn, struct staged_copy *copy)
{
    struct spool_entry *entry = &turn->entry;
    struct stat status;
    TRY(copy->source = open_source(turn, &status));
    if (entry->flags & SPOOLED_GROWING)
        entry->after = stamp_of(&status);
    if (!(copy->path = spool_entry_staged(entry)))
        return -ENOMEM;
    room_expect(entry->dir, entry->after.size);
    /* After a failed write or fsync, nothing of the file is to be trusted. */
    struct room_tries tries = {.saving = true};
    int result;
    do {
        cleanup_close(&copy->fd);
        copy->fd = create_copy(entry, copy->path);
        if ((result = copy->fd < 0 ? copy->fd : copy_bytes(turn, copy)) < 0)
            unlink(copy->path);
    } while (room_retry(&tries, result, entry->dir, entry->after.size));
    if (result == -EBADMSG && was_written_again(entry, copy->source))
        return -EAGAIN;
    TRY(result);
    copy->shown =
        (struct stat){.st_mode = S_IFREG | entry->made, .st_uid = geteuid(), .st_gid = getegid()};
    return staged_copy_follow(turn, copy);
}

/* An ACL is the program's own unless the spool's folder hands one down. */
static void follow_attributes(const struct drain_turn *turn, const struct staged_copy *copy)
{
    struct access access;
    AUTO_FREE char *file = spool_file_path(turn->spool, &turn->entry);
    if (file)
        file_copy_labels(file, copy->fd);
    if (access_of(copy->source, &access) == 0 && access.acl_length &&
        fgetxattr(turn->spool->root, "system.posix_acl_default", NULL, 0) <= 0)
        fsetxattr(copy->fd, "system.posix_acl_access", access.acl, access.acl_length, 0);
}

int staged_copy_follow(const struct drain_turn *turn, struct staged_copy *copy)
{
    struct stat now, made;
    const struct stat *shown = &copy->shown;
    TRY(sys_result(fstat(copy->source, &now)));
    bool owned = now.st_uid != shown->st_uid || now.st_gid != shown->st_gid;
    bool timed = nanoseconds(now.st_mtim) != nanoseconds(shown->st_mtim);
    /* Some filesystems have none of these to set. */
    if (owned && fchown(copy->fd, now.st_uid, now.st_gid) < 0)
        drain_turn_tell(turn, "'%s' is saved, but its owner cannot be set: %s", turn->entry.path,
                        strerror(errno));
    if (now.st_mode != shown->st_mode)
        fchmod(copy->fd, now.st_mode & 07777);
    if (nanoseconds(now.st_ctim) != nanoseconds(shown->st_ctim))
        follow_attributes(turn, copy);
    if (timed)
        futimens(copy->fd, (struct timespec[]){now.st_atim, now.st_mtim});
    copy->shown = now;
    if (timed && fstat(copy->fd, &made) == 0) {
        struct stamp stamp = stamp_of(&made);
        known_hash_add(&stamp, copy->hash);
    }
    return 0;
}
