#include "remote/transfer.h"

#include "sys/path.h"
#include "sys/text.h"

#define LEASE_REMOTE "remote"
#define MANIFEST_MAX (4 * GIB)

int session_begin(struct session *session, const char *folder)
{
    const struct store *store = &session->history->store;
    int result = lease_take(store, LEASE_REMOTE, true, &session->lease);
    if (result == 0)
        result = session->scratch = store_folder(store, folder);
    if (result >= 0 && !(session->scratch_path = path_join(store->path, folder)))
        result = -ENOMEM;
    return result < 0 ? fail_with(result, "cannot work in '%s'", store->path) : EXIT_FINE;
}

void session_end(struct session *session)
{
    manifest_free(&session->manifest);
    remote_files_free(&session->files);
    cleanup_close(&session->scratch);
    free(session->scratch_path);
    lease_drop(&session->lease);
    history_cleanup(&session->history);
}

static int load_manifest(struct session *session, const char *path)
{
    AUTO_BUF struct buf text = {0};
    TRY(file_load_at(session->scratch, path, MANIFEST_MAX, &text));
    unlinkat(session->scratch, path, 0);
    if (!hash_equal(hash_bytes(buf_text(&text), text.length), session->manifest.name.hash))
        return -EBADMSG;
    return manifest_decode(&text, &session->manifest);
}

int session_fetch_manifest(struct session *session)
{
    manifest_free(&session->manifest);
    for (size_t i = session->files.count; i--; manifest_free(&session->manifest)) {
        struct remote_file *file = &session->files.items[i];
        if (!manifest_is_whole(file, &session->manifest.name))
            continue;
        REQUIRE(rclone_copy(session->remote, session->scratch_path, &(strings){&file->path, 1, 1},
                            true));
        int result = load_manifest(session, file->path);
        if (result == 0)
            return EXIT_FINE;
        if (result != -EBADMSG)
            return fail_with(result, "cannot read the manifest of '%s'", session->remote);
    }
    return EXIT_FINE;
}

bool session_has_pack(const struct session *session, const struct remote_pack *pack)
{
    const struct remote_file *file =
        remote_files_find(&session->files, remote_pack_path(pack->name).text);
    return file && file->size == pack->size;
}

bool session_descends(const struct session *session, const struct manifest_name *name)
{
    const hashes *ours = &session->history->segments;
    return name->segments <= ours->count && hash_equal(ours->items[name->segments - 1], name->tip);
}

int session_report(const struct session *session, const struct invocation *call, const char *verb,
                   uint32_t newest)
{
    if (call->json)
        return json_print(json_pack("{s:I, s:I, s:I}", "version", (json_int_t)newest, "packs",
                                    (json_int_t)session->packs, "bytes",
                                    (json_int_t)session->bytes));
    say("%s history up to v%u: %llu pack%s, %s", verb, newest, (unsigned long long)session->packs,
        session->packs == 1 ? "" : "s", text_size(session->bytes).text);
    return EXIT_FINE;
}
