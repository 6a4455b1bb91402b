#include "spool/copies.h"

#include "store/settings.h"
#include "sys/clock.h"
#include "sys/file.h"
#include "sys/path.h"

#include <stdio.h>
#include <sys/file.h>

/* In this time, the keeper that the drainer has just started says that it wants them. */
#define KEPT_AT_LEAST (1 * SECOND)
/* For those that history never gets, such as temp files that are deleted. */
#define KEPT_AT_MOST (3600 * SECOND)
#define CHECKED_MAX 64

struct copy {
    struct hash_text name;
    int64_t since;
    uint64_t bytes;
};

typedef VEC(struct copy) copies;

static int hash_of(const struct spool *spool, const struct spool_entry *entry, const char *file,
                   struct hash *hash)
{
    *hash = entry->hash;
    if ((entry->flags & (SPOOLED_HASHED | SPOOLED_GROWING)) == SPOOLED_HASHED)
        return 0;
    AUTO_CLOSE int fd = file_open_regular(spool->root, file, NULL);
    return fd < 0 ? fd : hash_file(fd, hash, &(uint64_t){0});
}

void spool_copy_keep(const struct spool *spool, const struct spool_entry *entry)
{
    AUTO_FREE char *file = path_join(SPOOL_FILES, entry->file);
    struct hash hash;
    if (!file)
        return;
    bool useful = entry->kind == SPOOL_SAVE && (entry->flags & (SPOOLED_RECORDED | SPOOLED_TEMP)) &&
                  !settings()->no_keeper && hash_of(spool, entry, file, &hash) == 0;
    AUTO_CLOSE int folder = useful ? spool_folder(spool, SPOOL_COPIES) : -1;
    if (folder < 0 || renameat(spool->root, file, folder, hash_text(hash).text) < 0)
        unlinkat(spool->root, file, 0);
}

static int compare_ages(const void *a, const void *b)
{
    return ORDER(((const struct copy *)a)->since, ((const struct copy *)b)->since);
}

/* The oldest first. */
static int list_copies(int folder, copies *list)
{
    AUTO_STRINGS strings names = {0};
    struct stat status;
    struct hash hash;
    TRY(folder < 0 ? folder : dir_list_at(folder, ".", &names));
    VEC_EACH (name, &names)
        if (hash_parse(*name, &hash) && fstatat(folder, *name, &status, AT_SYMLINK_NOFOLLOW) == 0)
            TRY(VEC_PUSH(list, (struct copy){hash_text(hash), nanoseconds(status.st_ctim),
                                             (uint64_t)status.st_blocks * 512}));
    VEC_SORT(list, compare_ages);
    return 0;
}

bool spool_copies_give_way(const struct spool *spool, uint64_t bytes)
{
    AUTO_VEC copies list = {0};
    AUTO_CLOSE int folder = dir_open_at(spool->root, SPOOL_COPIES);
    bool any = false;
    list_copies(folder, &list);
    VEC_EACH (copy, &list) {
        /* One that another process has just removed has made room too. */
        if (!bytes || (unlinkat(folder, copy->name.text, 0) < 0 && errno != ENOENT))
            continue;
        bytes -= MIN(bytes, copy->bytes);
        any = true;
    }
    return any;
}

static bool are_wanted(int folder)
{
    return flock(folder, LOCK_EX | LOCK_NB) < 0 || flock(folder, LOCK_UN) < 0;
}

bool spool_copies_sweep(const struct spool *spool)
{
    AUTO_VEC copies list = {0};
    AUTO_CLOSE int folder = dir_open_at(spool->root, SPOOL_COPIES);
    bool any = false;
    list_copies(folder, &list);
    int64_t kept_for = list.count && are_wanted(folder) ? KEPT_AT_MOST : KEPT_AT_LEAST;
    VEC_EACH (copy, &list) {
        if (llabs(clock_wall() - copy->since) < kept_for)
            any = true;
        else
            unlinkat(folder, copy->name.text, 0);
    }
    return any;
}

static int open_folder(bool create)
{
    AUTO_SPOOL struct spool spool = SPOOL_CLOSED;
    TRY(settings()->spool ? spool_open(settings()->spool, false, &spool) : -ENOENT);
    return create ? spool_folder(&spool, SPOOL_COPIES) : dir_open_at(spool.root, SPOOL_COPIES);
}

void spool_copies_want(bool wanted)
{
    static int locked = -1;
    if (!wanted && locked >= 0)
        close(TAKE(locked, -1));
    else if (wanted && locked < 0 && (locked = open_folder(true)) >= 0)
        TEMP_FAILURE_RETRY(flock(locked, LOCK_SH));
}

int spool_copy_open(struct hash hash)
{
    AUTO_CLOSE int folder = open_folder(false);
    return folder < 0 ? folder : file_open_regular(folder, hash_text(hash).text, NULL);
}

int spool_copy_open_intact(struct hash hash)
{
    static _Thread_local struct checked {
        struct hash hash;
        uint64_t inode;
        int64_t changed;
    } checked[CHECKED_MAX];
    struct stat status;
    AUTO_CLOSE int fd = spool_copy_open(hash);
    TRY(fd);
    TRY(sys_result(fstat(fd, &status)));
    struct checked now = {hash, status.st_ino, nanoseconds(status.st_ctim)},
                   *last = &checked[*hash.bytes % CHECKED_MAX];
    if (!hash_equal(last->hash, hash) || last->inode != now.inode || last->changed != now.changed) {
        if (hash_file(fd, &now.hash, &(uint64_t){0}) < 0 || !hash_equal(now.hash, hash)) {
            spool_copy_remove(hash);
            return -EBADMSG;
        }
        *last = now;
    }
    return TAKE(fd, -1);
}

int spool_copies_list(strings *names)
{
    AUTO_CLOSE int folder = open_folder(false);
    return folder < 0 ? folder : dir_list_at(folder, ".", names);
}

void spool_copy_remove(struct hash hash)
{
    AUTO_CLOSE int folder = open_folder(false);
    if (folder >= 0)
        unlinkat(folder, hash_text(hash).text, 0);
}
