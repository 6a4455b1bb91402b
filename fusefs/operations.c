#include "fusefs/operations.h"

#include "fusefs/direct_io.h"
#include "fusefs/file_stream.h"
#include "fusefs/nodes.h"
#include "fusefs/report_file.h"
#include "fusefs/rollback_file.h"

#include <pthread.h>

/* How many seconds the kernel may keep what never changes. It keeps nothing else. */
#define LASTING 3600.0
/* What libfuse's own listings give where the inode number is not known. */
#define UNKNOWN_INODE 0xffffffff
#define DIRECT_FROM (4 * MIB)

/* An open file or folder: one of the three is in use. */
struct handle {
    struct stream *stream;
    struct buf text;
    strings names;
};

static void *pointer_of(uint64_t id)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): FUSE keeps them as numbers */
    return (void *)(uintptr_t)id;
}

static struct mount_entry entry_of_inode(fuse_ino_t inode)
{
    if (inode != FUSE_ROOT_ID)
        return ((struct node *)pointer_of(inode))->entry;
    struct mount_entry root = mounted_history_root();
    root.status.st_ino = FUSE_ROOT_ID;
    return root;
}

static void reply_error(fuse_req_t request, int error)
{
    fuse_reply_err(request, error == -EBADMSG || error == -EPROTONOSUPPORT ? EIO : -error);
}

/* Returns how long the kernel may keep it. */
static double current_status(fuse_req_t request, const struct mount_entry *entry,
                             struct stat *status)
{
    *status = entry->status;
    if (entry->item.kind != ITEM_REPORT)
        return LASTING;
    status->st_size =
        (off_t)report_file_size(fuse_req_ctx(request)->pid, mounted_history_versions());
    return 0;
}

static void do_lookup(fuse_req_t request, fuse_ino_t parent, const char *name)
{
    struct mount_entry folder = entry_of_inode(parent), entry;
    int result = mounted_history_find(&folder, name, &entry);
    struct node *node = result == 0 ? node_remember(&entry) : NULL;
    if (!node) {
        reply_error(request, result ? result : -ENOMEM);
        return;
    }
    bool lasts = !item_changes(&folder.item) || !node->entry.store;
    struct fuse_entry_param reply = {.ino = (uintptr_t)node,
                                     .generation = node->generation,
                                     .entry_timeout = lasts ? LASTING : 0};
    reply.attr_timeout = current_status(request, &node->entry, &reply.attr);
    if (fuse_reply_entry(request, &reply) != 0)
        node_forget(node, 1);
}

static void do_forget(fuse_req_t request, fuse_ino_t inode, uint64_t lookups)
{
    if (inode != FUSE_ROOT_ID)
        node_forget(pointer_of(inode), lookups);
    fuse_reply_none(request);
}

static void do_getattr(fuse_req_t request, fuse_ino_t inode, struct fuse_file_info *file)
{
    (void)file;
    struct mount_entry entry = entry_of_inode(inode);
    struct stat status;
    double timeout = current_status(request, &entry, &status);
    fuse_reply_attr(request, &status, timeout);
}

static void do_readlink(fuse_req_t request, fuse_ino_t inode)
{
    fuse_reply_readlink(request, entry_of_inode(inode).item.path);
}

static void handle_free(struct handle *handle)
{
    if (handle->stream)
        stream_close(handle->stream);
    report_file_close(&handle->text);
    buf_free(&handle->text);
    strings_free(&handle->names);
    free(handle);
}

static int fill_handle(fuse_req_t request, const struct mount_entry *entry,
                       struct fuse_file_info *file, struct handle *handle)
{
    const struct item *item = &entry->item;
    if (S_ISDIR(entry->status.st_mode))
        return mounted_history_list(entry, &handle->names);
    if (item->kind != ITEM_ROLLBACK && (file->flags & (O_ACCMODE | O_TRUNC)) != O_RDONLY)
        return -EROFS;
    file->direct_io = item->kind != ITEM_FILE; /* their size is not known beforehand */
    file->keep_cache = item->kind == ITEM_FILE;
    if (item->kind == ITEM_DROPPED)
        return -ENODATA;
    if (item->kind == ITEM_NOTE) {
        buf_puts(&handle->text, item->path);
        return handle->text.error;
    }
    if (item->kind == ITEM_LOG)
        return mounted_history_log(&handle->text);
    if (item->kind == ITEM_REPORT)
        return report_file_open(mounted_history_dir(), fuse_req_ctx(request)->pid, &handle->text);
    if (item->kind == ITEM_ROLLBACK)
        return (file->flags & O_ACCMODE) == O_WRONLY ? 0 : rollback_file_read(&handle->text);
    int result = stream_open(entry->store->objects, item->hash, item->stamp.size, &handle->stream);
    return result == -ENOENT ? -EIO : result;
}

/* Most checkpoints are loaded once. One that is opened again is worth the kernel's cache. */
static bool reads_directly(struct node *node)
{
    return node->entry.item.stamp.size >= DIRECT_FROM && direct_io_is_agreed() &&
           !atomic_exchange(&node->was_opened, true);
}

static void open_now(fuse_req_t request, fuse_ino_t inode, struct fuse_file_info *file)
{
    struct mount_entry entry = entry_of_inode(inode);
    struct handle *handle = calloc(1, sizeof *handle);
    int result = handle ? fill_handle(request, &entry, file, handle) : -ENOMEM;
    file->fh = (uintptr_t)handle;
    if (result == 0 && handle->stream)
        file->direct_io = reads_directly(pointer_of(inode));
    if (result < 0)
        reply_error(request, result);
    if (handle && (result < 0 || fuse_reply_open(request, file) != 0))
        handle_free(handle);
}

struct slow_open {
    fuse_req_t request;
    fuse_ino_t inode;
    struct fuse_file_info file;
};

static void *open_slowly(void *context)
{
    AUTO_FREE struct slow_open *slow = context;
    open_now(slow->request, slow->inode, &slow->file);
    return NULL;
}

/* libfuse has few threads, and those who wait for the page must not take them all. */
static void do_open(fuse_req_t request, fuse_ino_t inode, struct fuse_file_info *file)
{
    pthread_t thread;
    struct slow_open *slow =
        entry_of_inode(inode).item.kind == ITEM_REPORT ? malloc(sizeof *slow) : NULL;
    if (slow)
        *slow = (struct slow_open){request, inode, *file};
    if (slow && pthread_create(&thread, NULL, open_slowly, slow) == 0) {
        pthread_detach(thread);
    } else {
        free(slow);
        open_now(request, inode, file);
    }
}

static void do_release(fuse_req_t request, fuse_ino_t inode, struct fuse_file_info *file)
{
    (void)inode;
    handle_free(pointer_of(file->fh));
    fuse_reply_err(request, 0);
}

static void reply_parts(void *request, const struct iovec *parts, size_t count)
{
    fuse_reply_iov(request, parts, (int)count);
}

static void do_read(fuse_req_t request, fuse_ino_t inode, size_t size, off_t offset,
                    struct fuse_file_info *file)
{
    (void)inode;
    const struct handle *handle = pointer_of(file->fh);
    if (!handle->stream) {
        size_t start = MIN((size_t)offset, handle->text.length);
        fuse_reply_buf(request, buf_text(&handle->text) + start,
                       MIN(size, handle->text.length - start));
        return;
    }
    /* A short read would pass for the end of the file. */
    if (stream_read(handle->stream, size, offset, reply_parts, request) < 0)
        fuse_reply_err(request, EIO);
}

static void do_readdir(fuse_req_t request, fuse_ino_t inode, size_t size, off_t offset,
                       struct fuse_file_info *file)
{
    (void)inode;
    const strings *names = &((struct handle *)pointer_of(file->fh))->names;
    const struct stat unknown = {.st_ino = UNKNOWN_INODE};
    AUTO_FREE char *bytes = malloc(size);
    size_t used = 0;
    for (size_t i = offset; bytes && i < names->count + 2; i++) {
        const char *name = i == 0 ? "." : i == 1 ? ".." : names->items[i - 2];
        size_t needed =
            fuse_add_direntry(request, bytes + used, size - used, name, &unknown, (off_t)i + 1);
        if (needed > size - used)
            break;
        used += needed;
    }
    if (bytes)
        fuse_reply_buf(request, bytes, used);
    else
        fuse_reply_err(request, ENOMEM);
}

static void do_write(fuse_req_t request, fuse_ino_t inode, const char *bytes, size_t size,
                     off_t offset, struct fuse_file_info *file)
{
    (void)inode, (void)offset, (void)file; /* only `rollback` can be open for writing */
    int result = rollback_file_write(mounted_history_dir(), bytes, size);
    if (result < 0)
        reply_error(request, result);
    else
        fuse_reply_write(request, size);
}

static void do_setattr(fuse_req_t request, fuse_ino_t inode, struct stat *status, int changed,
                       struct fuse_file_info *file)
{
    (void)status;
    if (entry_of_inode(inode).item.kind == ITEM_ROLLBACK && changed & FUSE_SET_ATTR_SIZE)
        do_getattr(request, inode, file);
    else
        fuse_reply_err(request, EROFS);
}

/* Left out, each of these would say "not implemented". */
#define REFUSED(name, ...)                            \
    static void name(fuse_req_t request, __VA_ARGS__) \
    {                                                 \
        fuse_reply_err(request, EROFS);               \
    }
#define UNUSED(declaration) declaration __attribute__((unused))

REFUSED(no_mknod, UNUSED(fuse_ino_t a), UNUSED(const char *b), UNUSED(mode_t c), UNUSED(dev_t d))
REFUSED(no_mkdir, UNUSED(fuse_ino_t a), UNUSED(const char *b), UNUSED(mode_t c))
REFUSED(no_remove, UNUSED(fuse_ino_t a), UNUSED(const char *b))
REFUSED(no_symlink, UNUSED(const char *a), UNUSED(fuse_ino_t b), UNUSED(const char *c))
REFUSED(no_link, UNUSED(fuse_ino_t a), UNUSED(fuse_ino_t b), UNUSED(const char *c))
REFUSED(no_rename, UNUSED(fuse_ino_t a), UNUSED(const char *b), UNUSED(fuse_ino_t c),
        UNUSED(const char *d), UNUSED(unsigned e))

const struct fuse_lowlevel_ops OPERATIONS = {
    .lookup = do_lookup,
    .forget = do_forget,
    .getattr = do_getattr,
    .readlink = do_readlink,
    .open = do_open,
    .read = do_read,
    .release = do_release,
    .opendir = do_open,
    .readdir = do_readdir,
    .releasedir = do_release,
    .write = do_write,
    .setattr = do_setattr,
    .mknod = no_mknod,
    .mkdir = no_mkdir,
    .unlink = no_remove,
    .rmdir = no_remove,
    .symlink = no_symlink,
    .link = no_link,
    .rename = no_rename,
};
