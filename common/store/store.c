#include "store/store.h"

#include "store/names.h"
#include "store/settings.h"
#include "store/space/history_index.h"
#include "store/space/removed_dirs.h"
#include "store/stamp.h"
#include "sys/clock.h"
#include "sys/nfs.h"
#include "sys/path.h"
#include "sys/process.h"
#include "sys/room.h"
#include "sys/text.h"

#include <stdio.h>

#define FORMAT_WORDS "ckptsafe store format "
#define FILE_RESERVE "reserve"
#define RESERVE_SIZE (64 * KIB)

char *store_path_for(const char *dir)
{
    if (!settings()->store)
        return path_join(dir, STORE_NAME);
    return str_format("%s/%.64s-%016llx", settings()->store, path_base(dir),
                      (unsigned long long)hash64(dir, strlen(dir)));
}

bool store_exists(const char *dir)
{
    AUTO_FREE char *path = store_path_for(dir);
    return path && file_exists_at(AT_FDCWD, path);
}

/* What the store makes is as open as `like`, within `mask`, and always open to its owner. */
static int access_like(int like, mode_t mask, struct access *access)
{
    TRY(access_of(like, access));
    access->mode = (access->mode | 0700) & mask;
    return 0;
}

static int copy_access(int from, int to, mode_t mask)
{
    struct access access;
    TRY(access_like(from, mask, &access));
    access_apply(to, &access); /* some filesystems have no modes to set */
    return 0;
}

static int put_file(const struct store *store, int folder, const char *name, const struct buf *text,
                    int how)
{
    TRY(text->error);
    AUTO_CLOSE int fd =
        store_open_file(store, folder, name, O_CREAT | (how & PUT_NEW ? O_EXCL : 0));
    TRY(fd);
    TRY(file_write_all(fd, text->data, text->length));
    if (!(how & PUT_NEW))
        TRY(sys_result(ftruncate(fd, text->length)));
    return how & PUT_DURABLE ? file_sync(fd) : file_close_written(&fd);
}

static uint64_t last_made; /* the hash of a store's path */

bool store_was_made_here(const struct store *store)
{
    return __atomic_load_n(&last_made, __ATOMIC_RELAXED) ==
           hash64(store->path, strlen(store->path));
}

static int create_root(struct store *store)
{
    struct stat dir;
    TRY(sys_result(fstat(store->dir, &dir)));
    /* In a sticky directory people cannot touch each other's files, so they share no history.
     * Elsewhere than beside the files, the folders above them no longer keep anyone out. */
    mode_t mask = dir.st_mode & S_ISVTX ? 0700 : 0777;
    if (settings()->store) {
        mask &= dir.st_mode & S_IWGRP ? 0770 : 0700;
        dir_make_all(settings()->store);
    } else {
        removed_dir_bring_back(store->dir_path, true);
    }
    bool made = mkdir(store->path, 0700) == 0;
    if (!made && errno != EEXIST)
        return last_error();
    TRY(store->root = dir_open_at(AT_FDCWD, store->path));
    store->disk = disk_of(store->root);
    if (!made)
        return 0;
    __atomic_store_n(&last_made, hash64(store->path, strlen(store->path)), __ATOMIC_RELAXED);
    TRY(copy_access(store->dir, store->root, mask));
    /* Checkpoints are often saved inside a working tree. */
    store_put_shared(store, store->root, ".gitignore", &(struct buf){.data = "*\n", .length = 2},
                     0);
    history_index_add(store->dir_path);
    store_keep_reserve(store);
    return 0;
}

static int put_format(const struct store *store, int how)
{
    AUTO_BUF struct buf text = {0};
    buf_printf(&text, FORMAT_WORDS "%u\n", store->format);
    return store_put_shared(store, store->root, FILE_FORMAT, &text, how);
}

int store_write_format(const struct store *store)
{
    return put_format(store, PUT_DURABLE);
}

int store_raise_format(struct store *store, unsigned format)
{
    struct stat status;
    struct store raised = *store;
    raised.format = format;
    if (format <= store->format)
        return 0;
    AUTO_CLOSE int fd = store_open_file(store, store->root, FILE_FORMAT, 0);
    if (fd < 0 || store->bad_format_file || fstat(fd, &status) < 0 ||
        (size_t)status.st_size <= strlen(FORMAT_WORDS)) {
        TRY(store_write_format(&raised));
        TRY(file_sync(store->root));
    } else {
        TRY(file_write_exact(fd, &(char){(char)('0' + format)}, 1, strlen(FORMAT_WORDS)));
        TRY(file_sync(fd));
    }
    store->format = format;
    return 0;
}

static int read_format(struct store *store, bool create)
{
    AUTO_BUF struct buf text = {0};
    int result = file_load_at(store->root, FILE_FORMAT, FORMAT_FILE_MAX, &text);
    if (result == -ESTALE) /* another host has just replaced it */
        result = file_load_at(store->root, FILE_FORMAT, FORMAT_FILE_MAX, &text);
    if (result < 0 && result != -ENOENT && result != -EFBIG)
        return result;
    /* A kill while the store is made leaves it missing or empty; a power cut may leave zeros. */
    bool may_wait = !settings()->background && store->disk.reach < SYNC_REACHES_EARLIER;
    if (!*buf_text(&text))
        return create ? put_format(store, may_wait ? PUT_DURABLE : 0) : 0;
    uint64_t format = 0;
    text.data[strcspn(text.data, "\r\n")] = '\0';
    if (str_starts(text.data, FORMAT_WORDS) &&
        text_parse_count(text.data + strlen(FORMAT_WORDS), &format) && format > STORE_FORMAT_NEWEST)
        return -EPROTONOSUPPORT;
    store->bad_format_file = format < STORE_FORMAT_FIRST;
    store->format = MAX(format, STORE_FORMAT_FIRST);
    return 0;
}

/* Each save opens the store twice, and need not ask a server each time for a file that is as it
 * was. */
static int check_format(struct store *store, bool create)
{
    static uint64_t last_sound; /* a key, with the format in its lowest byte */
    struct stamp stamp = {0};
    if (!create || !store->disk.nfs || stamp_at(store->root, FILE_FORMAT, &stamp) < 0 ||
        !stamp.mode)
        return read_format(store, create);
    uint64_t facts[] = {hash64(store->path, strlen(store->path)), stamp.inode, stamp.size,
                        (uint64_t)stamp.mtime};
    uint64_t key = hash64(facts, sizeof facts) << 8;
    uint64_t format = __atomic_load_n(&last_sound, __ATOMIC_RELAXED) ^ key;
    if (format <= STORE_FORMAT_NEWEST) {
        store->format = (unsigned)format;
        return 0;
    }
    TRY(read_format(store, create));
    if (!store->bad_format_file)
        __atomic_store_n(&last_sound, key | store->format, __ATOMIC_RELAXED);
    return 0;
}

int store_open(const char *dir, bool create, struct store *store)
{
    *store = STORE_CLOSED;
    store->format = STORE_FORMAT_FIRST;
    store->dir_path = strdup(dir);
    store->path = store_path_for(dir);
    if (!store->dir_path || !store->path)
        return -ENOMEM;
    __auto_type open_folder = create ? nfs_open_folder : dir_open_at;
    TRY(store->dir = open_folder(AT_FDCWD, dir));
    if ((store->root = open_folder(AT_FDCWD, store->path)) >= 0)
        store->disk = disk_of(store->root);
    if (store->root == -ENOENT && create)
        TRY(create_root(store));
    TRY(store->root);
    return check_format(store, create);
}

void store_close(struct store *store)
{
    cleanup_free(&store->dir_path);
    cleanup_free(&store->path);
    cleanup_close(&store->dir);
    cleanup_close(&store->root);
    *store = STORE_CLOSED;
}

bool store_in_place(const struct store *store)
{
    return file_is_at(store->root, store->path);
}

void store_refresh(const struct store *store)
{
    if (!store->disk.nfs)
        return;
    nfs_refresh_folder(AT_FDCWD, store->dir_path);
    nfs_refresh_folder(AT_FDCWD, store->path);
}

const char *store_strerror(int error)
{
    switch (-error) {
    case EPROTONOSUPPORT:
        return "the store has a newer format than this ckptsafe knows";
    case EBADMSG:
        return "the stored data is damaged";
    default:
        return strerror(-error);
    }
}

int store_folder(const struct store *store, const char *name)
{
    AUTO_CLOSE int fd = (store->disk.nfs ? nfs_open_folder : dir_open_at)(store->root, name);
    if (fd != -ENOENT)
        return TAKE(fd, -1);
    bool made = mkdirat(store->root, name, 0777) == 0;
    if (!made && errno != EEXIST)
        return last_error();
    TRY(fd = dir_open_at(store->root, name));
    if (made)
        TRY(copy_access(store->root, fd, 0777));
    if (store->disk.reach < SYNC_REACHES_EARLIER)
        TRY(file_sync(store->root));
    return TAKE(fd, -1);
}

int store_open_to_list(const char *dir, struct store *store)
{
    *store = STORE_CLOSED;
    if (!(store->path = store_path_for(dir)))
        return -ENOMEM;
    TRY(store->root = file_open_at(AT_FDCWD, store->path, O_PATH | O_DIRECTORY | O_NOFOLLOW, 0));
    store->disk = disk_of(store->root);
    return 0;
}

int store_list(const struct store *store, const char *folder, strings *names)
{
    int result = dir_list_at(store->root, folder, names);
    return result == -ENOENT && !names->count ? 0 : result;
}

void store_remove_old_files(int folder, int64_t age)
{
    AUTO_STRINGS strings names = {0};
    struct stamp stamp;
    dir_list_at(folder, ".", &names);
    VEC_EACH (name, &names)
        if (stamp_at(folder, *name, &stamp) == 0 && clock_age(stamp.mtime) > age)
            unlinkat(folder, *name, 0);
}

int store_open_file(const struct store *store, int folder, const char *name, int flags)
{
    __auto_type open_file = store->disk.nfs ? file_open_undelegated : file_open_at;
    flags |= O_WRONLY | O_NOFOLLOW | O_NONBLOCK;
    for (int tries = 0;; tries++) {
        AUTO_CLOSE int fd = flags & O_EXCL ? -ENOENT : open_file(folder, name, flags & ~O_CREAT, 0);
        if (fd != -ENOENT || !(flags & O_CREAT))
            return TAKE(fd, -1);
        if (!tries && !(flags & O_EXCL) && !disk_creates_once(store->disk)) {
            store_put_shared(store, folder, name, &(struct buf){0}, PUT_NEW);
            continue;
        }
        struct access access;
        TRY(access_like(store->root, 0666, &access));
        fd = open_file(folder, name, flags | O_EXCL, access_first_mode(&access));
        if (fd == -EEXIST && !(flags & O_EXCL) && tries < 3)
            continue;
        TRY(fd);
        access_apply(fd, &access);
        return TAKE(fd, -1);
    }
}

int store_put_file(const struct store *store, int folder, const char *name, const struct buf *text)
{
    return put_file(store, folder, name, text, 0);
}

int store_put_shared(const struct store *store, int folder, const char *name,
                     const struct buf *text, int how)
{
    if (store->disk.local)
        return put_file(store, folder, name, text, how);
    struct passing_name own = passing_name();
    int written = put_file(store, folder, own.text, text, how | PUT_NEW), result = written;
    if (written == 0)
        result = how & PUT_NEW ? file_rename_new(folder, own.text, folder, name)
                               : sys_result(renameat(folder, own.text, folder, name));
    if (result < 0)
        unlinkat(folder, own.text, 0);
    /* Without room for a second file, the blocks of the first must do. */
    bool in_place = written == 0
                        ? error_is_no_rename(result)
                        : error_is_no_room(written) && !how && file_exists_at(folder, name);
    return in_place ? put_file(store, folder, name, text, how) : result;
}

static int sync_upwards(const char *start)
{
    AUTO_FREE char *path = strdup(start);
    struct stat first, status;
    if (!path)
        return -ENOMEM;
    TRY(sys_result(stat(path, &first)));
    for (char *slash; (slash = strrchr(path, '/')); *slash = '\0') {
        if (stat(path, &status) < 0 || status.st_dev != first.st_dev)
            break;
        int result = dir_sync_at(AT_FDCWD, path);
        if (result == -EACCES) /* a folder that we cannot read is not one that we have just made */
            break;
        TRY(result);
    }
    return 0;
}

int store_sync_parents(const struct store *store)
{
    if (settings()->store)
        TRY(sync_upwards(store->dir_path));
    return store->disk.reach < SYNC_REACHES_EARLIER ? sync_upwards(store->path) : 0;
}

struct store_name store_loose_name(struct hash hash, const char *tag)
{
    struct store_name name;
    snprintf(name.text, sizeof name.text, "%s.%.120s", hash_text(hash).text, tag);
    return name;
}

struct store_name store_keyed_name(const char *prefix, uint64_t key)
{
    struct store_name name;
    snprintf(name.text, sizeof name.text, "%s-%016llx", prefix, (unsigned long long)key);
    return name;
}

static int fill_reserve(int *fd, uint64_t size)
{
    int result = sys_result(fallocate(*fd, 0, 0, (off_t)size));
    AUTO_FREE char *zeros = result == -ENOTSUP ? calloc(1, size) : NULL;
    TRY(zeros ? file_write_all(*fd, zeros, size) : result);
    return file_close_written(fd);
}

void store_keep_reserve(const struct store *store)
{
    if (file_exists_at(store->root, FILE_RESERVE))
        return;
    struct room room = room_measure(store->root, true);
    uint64_t size = RESERVE_SIZE + room.held_back;
    if (room.bytes.left < (int64_t)(size + RESERVE_SIZE) || room.files.left < 4)
        return;
    bool in_place = disk_creates_once(store->disk);
    struct passing_name own = passing_name();
    const char *name = in_place ? FILE_RESERVE : own.text;
    AUTO_CLOSE int fd = store_open_file(store, store->root, name, O_CREAT | O_EXCL);
    if (fd >= 0 &&
        (fill_reserve(&fd, size) < 0 ||
         (!in_place && file_rename_new(store->root, name, store->root, FILE_RESERVE) < 0)))
        unlinkat(store->root, name, 0);
}

static bool reserve_is_spared;

void store_spare_reserve(bool spare)
{
    reserve_is_spared = spare;
}

bool store_release_reserve(const struct store *store)
{
    if (reserve_is_spared)
        return false;
    /* A file server frees a truncated file's blocks at once, and a deleted one's only later. */
    if (!store->disk.local) {
        struct stat status;
        AUTO_CLOSE int fd = store_open_file(store, store->root, FILE_RESERVE, 0);
        if (fd >= 0 && fstat(fd, &status) == 0 && status.st_nlink == 1)
            (void)!ftruncate(fd, 0);
    }
    if (unlinkat(store->root, FILE_RESERVE, 0) < 0)
        return false;
    room_settle(store->root);
    return true;
}
