#include "fusefs/mounted_history.h"

#include "fold/evidence/experiment_index.h"
#include "fold/fold.h"
#include "report/version_table.h"
#include "sys/clock.h"
#include "sys/locked.h"

/* A fold is followed by a rest this many times as long, so that it takes a small share of the time.
 */
#define FOLD_REST 10

static struct {
    pthread_mutex_t lock;
    const char *dir;
    bool shared;
    struct stat root;
    struct history *history;
    struct source_store *store;
    uint64_t stores;
    int64_t next_fold;
} view = {.lock = PTHREAD_MUTEX_INITIALIZER};

int view_start(const char *dir, bool shared)
{
    AUTO_STORE struct store store = STORE_CLOSED;
    struct access access;
    TRY(store_open(dir, false, &store));
    TRY(sys_result(fstat(store.root, &view.root)));
    TRY(access_of(store.root, &access));
    view.dir = dir;
    view.shared = shared;
    view.root =
        (struct stat){.st_mode = S_IFDIR | (access.mode & (access.acl_length ? 0500 : 0555)),
                      .st_nlink = 1,
                      .st_uid = shared ? access.uid : getuid(),
                      .st_gid = access.gid,
                      .st_atim = view.root.st_mtim,
                      .st_mtim = view.root.st_mtim,
                      .st_ctim = view.root.st_mtim};
    return 0;
}

void view_take_in_saves(void)
{
    AUTO_STORE struct store store = STORE_CLOSED;
    AUTO_STRINGS strings logs = {0};
    AUTO_FOLD struct fold fold = {.scan = SCAN_FOR_NEW_WRITERS, .prompt = true};
    if (store_open(view.dir, false, &store) < 0 || store_list(&store, FOLDER_LOGS, &logs) < 0 ||
        !logs.count || history_open(view.dir, false, &view.history) < 0)
        return;
    /* What the ledger has can still be read, and the first request tries again. */
    if (history_fold(view.history, &fold) < 0)
        history_cleanup(&view.history);
}

const char *view_dir(void)
{
    return view.dir;
}

struct found view_root(void)
{
    return (struct found){.item.kind = ITEM_ROOT, .status = view.root};
}

static void store_release(struct source_store *store)
{
    if (store && --store->holders == 0) {
        objects_close(store->objects);
        free(store);
    }
}

void found_free(struct found *found)
{
    item_free(&found->item);
    store_release(TAKE(found->store, NULL));
}

static int open_source(void)
{
    AUTO_FREE struct source_store *store = calloc(1, sizeof *store);
    TRY(store ? objects_open(view.history->store.root, &store->objects) : -ENOMEM);
    objects_expect_streams(store->objects);
    store->number = ++view.stores;
    store->holders = 1;
    view.store = TAKE(store, NULL);
    return 0;
}

/* Does the keeper's work if there is none. Whoever holds the lease is doing it already, and may be
 * looking into this mount, so a request cannot wait for it. */
static void fold_logs(void)
{
    int64_t began = clock_steady();
    if (began < view.next_fold || history_lock(view.history, false) < 0)
        return;
    AUTO_FOLD struct fold fold = {.scan = SCAN_FOR_NEW_WRITERS, .patient = true};
    fold_locked(view.history, &fold);
    history_unlock(view.history);
    view.next_fold = began + MIN((clock_steady() - began) * FOLD_REST, SECOND);
}

static int catch_up(void)
{
    if (view.history && !store_in_place(&view.history->store)) {
        history_cleanup(&view.history);
        store_release(TAKE(view.store, NULL));
    }
    if (view.history && history_refresh(view.history) < 0)
        history_cleanup(&view.history);
    if (!view.history)
        TRY(history_open(view.dir, false, &view.history));
    fold_logs();
    if (view.history->stale) {
        history_cleanup(&view.history);
        TRY(history_open(view.dir, false, &view.history));
    }
    return view.store ? 0 : open_source();
}

static int prepare(const struct found *folder)
{
    if (item_changes(&folder->item) || !view.history || !view.store)
        TRY(catch_up());
    return item_changes(&folder->item) || folder->store == view.store ? 0 : -ESTALE;
}

/* The kernel checks other users against these, and the stored copy knows best who may read. */
static void restrict_to_readers(const struct item *file, struct stat *status)
{
    struct access access;
    if (objects_access(view.store->objects, file->hash, &access) < 0)
        access = (struct access){.uid = file->stamp.uid, .mode = 0400};
    status->st_uid = access.uid;
    status->st_gid = access.gid;
    status->st_mode &= ~(access.acl_length ? 0044 : 0044 & ~access.mode);
}

static struct stat status_of(const struct item *item)
{
    struct stat status = view.root;
    if (item->stamp.mtime)
        status.st_atim = status.st_mtim = status.st_ctim = timespec_of(item->stamp.mtime);
    if (item->kind == ITEM_FILE) {
        /* With its own mode, so that a copy of it is an ordinary file. Writing is refused anyway.
         */
        status.st_mode = S_IFREG | (item->stamp.mode & 0777) | 0400;
        status.st_size = (off_t)MIN(item->stamp.size, INT64_MAX - 512);
        status.st_blocks = (status.st_size + 511) / 512;
        status.st_blksize = MIB;
        if (view.shared)
            restrict_to_readers(item, &status);
    } else if (item->kind == ITEM_LINK) {
        status.st_mode = S_IFLNK | 0777;
        status.st_size = (off_t)strlen(item->path);
    } else if (item->kind == ITEM_LOG) {
        status.st_mode = S_IFREG | (status.st_mode & 0444);
    } else if (item->kind == ITEM_ROLLBACK) {
        status.st_mode = S_IFREG | 0600;
        status.st_uid = getuid();
    } else if (item->kind == ITEM_FOLDER) {
        status.st_mode |= 0200;
    }
    return status;
}

int view_find(const struct found *folder, const char *name, struct found *found)
{
    LOCKED(&view.lock);
    TRY(prepare(folder));
    TRY(layout_find(view.history, &folder->item, name, &found->item));
    found->status = status_of(&found->item);
    found->store = view.store;
    found->store->holders++;
    return 0;
}

int view_list(const struct found *folder, strings *names)
{
    LOCKED(&view.lock);
    TRY(prepare(folder));
    return layout_list(view.history, &folder->item, names);
}

int view_log(struct buf *text)
{
    LOCKED(&view.lock);
    TRY(catch_up());
    TRY(experiments_update(view.history));
    return table_of_versions(view.history, 0, false, text);
}
