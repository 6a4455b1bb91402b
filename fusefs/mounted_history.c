#include "fusefs/mounted_history.h"

#include "fold/evidence/experiment_index.h"
#include "fold/fold.h"
#include "fusefs/background_fold.h"
#include "fusefs/ledger_stamps.h"
#include "ledger/descent.h"
#include "ledger/spikes.h"
#include "report/version_table.h"
#include "sys/clock.h"
#include "sys/locked.h"

static struct {
    pthread_mutex_t lock;
    const char *dir;
    bool shared;
    struct stat root;
    struct mount_tree tree;
    struct ledger_stamps stamps;
    struct mounted_store *store;
    uint64_t stores;
} mounted = {.lock = PTHREAD_MUTEX_INITIALIZER};

int mounted_history_start(const char *dir, bool shared)
{
    AUTO_STORE struct store store = STORE_CLOSED;
    struct access access;
    TRY(store_open(dir, false, &store));
    TRY(sys_result(fstat(store.root, &mounted.root)));
    TRY(access_of(store.root, &access));
    mounted.dir = dir;
    mounted.shared = shared;
    mounted.root =
        (struct stat){.st_mode = S_IFDIR | (access.mode & (access.acl_length ? 0500 : 0555)),
                      .st_nlink = 1,
                      .st_uid = shared ? access.uid : getuid(),
                      .st_gid = access.gid,
                      .st_atim = mounted.root.st_mtim,
                      .st_mtim = mounted.root.st_mtim,
                      .st_ctim = mounted.root.st_mtim};
    return 0;
}

void mounted_history_fold(void)
{
    AUTO_STORE struct store store = STORE_CLOSED;
    AUTO_STRINGS strings logs = {0};
    AUTO_FOLD struct fold fold = {.scan = SCAN_FOR_NEW_WRITERS, .prompt = true};
    if (store_open(mounted.dir, false, &store) < 0 || store_list(&store, FOLDER_LOGS, &logs) < 0 ||
        !logs.count || history_open(mounted.dir, false, &mounted.tree.history) < 0)
        return;
    /* What the ledger has can still be read, and the first request tries again. */
    if (history_fold(mounted.tree.history, &fold) < 0)
        history_cleanup(&mounted.tree.history);
}

const char *mounted_history_dir(void)
{
    return mounted.dir;
}

struct mount_entry mounted_history_root(void)
{
    return (struct mount_entry){.item.kind = ITEM_ROOT, .status = mounted.root};
}

static void store_release(struct mounted_store *store)
{
    if (store && --store->holders == 0) {
        objects_close(store->objects);
        free(store);
    }
}

void mount_entry_free(struct mount_entry *entry)
{
    item_free(&entry->item);
    store_release(TAKE(entry->store, NULL));
}

static int open_objects(void)
{
    AUTO_FREE struct mounted_store *store = calloc(1, sizeof *store);
    if (!store)
        return -ENOMEM;
    TRY(objects_open(mounted.tree.history->store.root, &store->objects));
    objects_expect_streams(store->objects);
    store->number = ++mounted.stores;
    store->holders = 1;
    mounted.store = TAKE(store, NULL);
    return 0;
}

static void close_history(void)
{
    mounted.stamps = (struct ledger_stamps){0};
    name_index_free(&mounted.tree.index);
    history_cleanup(&mounted.tree.history);
}

/* Reads what has been committed since, by whomever. */
static int refresh_history(void)
{
    background_fold_prompt();
    if (mounted.tree.history && !store_in_place(&mounted.tree.history->store)) {
        close_history();
        store_release(TAKE(mounted.store, NULL));
    }
    if (mounted.tree.history &&
        !ledger_is_unchanged(&mounted.tree.history->store, &mounted.stamps) &&
        history_refresh(mounted.tree.history) < 0)
        close_history();
    if (!mounted.tree.history)
        TRY(history_open(mounted.dir, false, &mounted.tree.history));
    return mounted.store ? 0 : open_objects();
}

static bool lacks_verdict(const struct version *version)
{
    return version && !version->pruned &&
           (version->finite == FINITE_UNKNOWN || (version_is_save(version) && !version->measured));
}

/* The symlinks at the top go by the verdicts that there are, and follow when more come. */
static void ask_for_missing_verdicts(void)
{
    VEC_EACH (version, &mounted.tree.history->versions)
        if (lacks_verdict(*version)) {
            background_fold_judge();
            break;
        }
}

static int gather_verdicts(void)
{
    TRY(experiments_update(mounted.tree.history));
    return spikes_update(mounted.tree.history);
}

static int prepare_to_read(const struct mount_entry *folder, const char *name)
{
    if (item_changes(&folder->item) || !mounted.tree.history || !mounted.store)
        TRY(refresh_history());
    if (!item_changes(&folder->item) && folder->store != mounted.store)
        return -ESTALE;
    if (!mount_tree_needs_verdicts(&folder->item, name))
        return name_index_update(&mounted.tree.index, mounted.tree.history);
    ask_for_missing_verdicts();
    return gather_verdicts();
}

/* The kernel checks other users against these, and the stored copy knows best who may read. */
static void restrict_to_readers(const struct item *file, struct stat *status)
{
    struct access access;
    if (objects_access(mounted.store->objects, file->hash, &access) < 0)
        access = (struct access){.uid = file->stamp.uid, .mode = 0400};
    status->st_uid = access.uid;
    status->st_gid = access.gid;
    status->st_mode &= ~(access.acl_length ? 0044 : 0044 & ~access.mode);
}

static struct stat status_of(const struct item *item)
{
    struct stat status = mounted.root;
    if (item->stamp.mtime)
        status.st_atim = status.st_mtim = status.st_ctim = timespec_of(item->stamp.mtime);
    if (item->kind == ITEM_FILE || item->kind == ITEM_DROPPED) {
        /* Its own mode makes a copy of it an ordinary file. Writing is refused anyway. */
        status.st_mode = S_IFREG | (item->stamp.mode & 0777) | 0400;
        status.st_size = (off_t)MIN(item->stamp.size, INT64_MAX - 512);
        status.st_blocks = (status.st_size + 511) / 512;
        status.st_blksize = MIB;
        if (mounted.shared)
            restrict_to_readers(item, &status);
    } else if (item->kind == ITEM_LINK) {
        status.st_mode = S_IFLNK | 0777;
        status.st_size = (off_t)strlen(item->path);
    } else if (item->kind == ITEM_LOG || item->kind == ITEM_NOTE) {
        status.st_size = item->path ? (off_t)strlen(item->path) : 0;
        status.st_mode = S_IFREG | (status.st_mode & 0444);
    } else if (item->kind == ITEM_ROLLBACK || item->kind == ITEM_REPORT) {
        /* The page tells of tensors that other users may not read. */
        status.st_mode = S_IFREG | (item->kind == ITEM_REPORT ? 0400 : 0600);
        status.st_uid = getuid();
    } else if (item->kind == ITEM_FOLDER) {
        status.st_mode |= 0200;
    }
    return status;
}

int mounted_history_find(const struct mount_entry *folder, const char *name,
                         struct mount_entry *entry)
{
    if (mount_tree_find_fixed(&folder->item, name, &entry->item)) {
        entry->status = status_of(&entry->item);
        entry->store = NULL;
        return 0;
    }
    LOCKED(&mounted.lock);
    TRY(prepare_to_read(folder, name));
    TRY(mount_tree_find(&mounted.tree, &folder->item, name, &entry->item));
    entry->status = status_of(&entry->item);
    entry->store = mounted.store;
    entry->store->holders++;
    return 0;
}

int mounted_history_list(const struct mount_entry *folder, strings *names)
{
    LOCKED(&mounted.lock);
    TRY(prepare_to_read(folder, NULL));
    return mount_tree_list(&mounted.tree, &folder->item, names);
}

uint32_t mounted_history_versions(void)
{
    LOCKED(&mounted.lock);
    return refresh_history() < 0 ? 0 : history_count(mounted.tree.history);
}

int mounted_history_log(struct buf *text)
{
    LOCKED(&mounted.lock);
    TRY(refresh_history());
    TRY(gather_verdicts());
    return version_table_put(mounted.tree.history, 0, false, text);
}
