#include "remote/transfer.h"

#include "sys/path.h"

#define LEASE_REMOTE "remote"
#define MANIFEST_MAX (4 * GIB)

int transfer_begin(struct transfer *transfer, const char *folder)
{
    const struct store *store = &transfer->history->store;
    int result = lease_take(store, LEASE_REMOTE, true, &transfer->lease);
    if (result == 0)
        result = transfer->scratch = store_folder(store, folder);
    if (result >= 0 && !(transfer->scratch_path = path_join(store->path, folder)))
        result = -ENOMEM;
    return result < 0 ? problem_with(transfer->why, result, "cannot work in '%s'", store->path) : 0;
}

void transfer_end(struct transfer *transfer)
{
    manifest_free(&transfer->manifest);
    remote_files_free(&transfer->files);
    cleanup_close(&transfer->scratch);
    free(transfer->scratch_path);
    lease_drop(&transfer->lease);
    history_cleanup(&transfer->history);
}

int transfer_list_remote(struct transfer *transfer)
{
    return rclone_list(transfer->remote, &transfer->files, transfer->why);
}

static int load_manifest(struct transfer *transfer, const char *path)
{
    AUTO_BUF struct buf text = {0};
    TRY(file_load_at(transfer->scratch, path, MANIFEST_MAX, &text));
    unlinkat(transfer->scratch, path, 0);
    if (!hash_equal(hash_bytes(buf_text(&text), text.length), transfer->manifest.name.hash))
        return -EBADMSG;
    return manifest_decode(&text, &transfer->manifest);
}

int transfer_fetch_manifest(struct transfer *transfer)
{
    manifest_free(&transfer->manifest);
    for (size_t i = transfer->files.count; i--; manifest_free(&transfer->manifest)) {
        struct remote_file *file = &transfer->files.items[i];
        if (!manifest_is_whole(file, &transfer->manifest.name))
            continue;
        TRY(rclone_copy(transfer->remote, transfer->scratch_path, &(strings){&file->path, 1, 1},
                        true, transfer->why));
        int result = load_manifest(transfer, file->path);
        if (result == 0)
            return 0;
        if (result != -EBADMSG)
            return problem_with(transfer->why, result, "cannot read the manifest of '%s'",
                                transfer->remote);
    }
    return 0;
}

bool transfer_remote_has_pack(const struct transfer *transfer, const struct remote_pack *pack)
{
    const struct remote_file *file =
        remote_files_find(&transfer->files, manifest_pack_path(pack->name).text);
    return file && file->size == pack->size;
}

int transfer_put_scratch(const struct transfer *transfer, const char *path, const struct buf *text)
{
    AUTO_CLOSE int folder = path_open_folder(transfer->scratch, path, true);
    TRY(folder);
    return store_put_file(&transfer->history->store, folder, path_base(path), text);
}
