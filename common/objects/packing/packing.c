#include "objects/packing/packing.h"

#include "objects/loose.h"
#include "objects/objects_internal.h"
#include "objects/packing/content_encoding.h"
#include "objects/packs/pack_folder.h"
#include "objects/packs/recipe.h"
#include "objects/whole_content.h"
#include "spool/copies.h"
#include "sys/disk.h"

#define SHARED_PACK_BYTES (32 * MIB)
#define SHARED_PACK_PARTS 4096
#define STAND_IN_DIFFERS 1 /* from pack_copy(), which is then to read the loose copy itself */

/* A loose copy that goes once the open pack is durable. */
struct removal {
    struct pack_request *request;
    char *name;
};

struct batch {
    struct packer packer;
    struct watched_pace watched;
    VEC(struct removal) removals;
};

static void fail_request(struct pack_request *request, int error)
{
    request->result = error_to_report(request->result, error);
}

static void publish_batch(struct batch *batch)
{
    struct catalog *catalog = &batch->packer.objects->catalog;
    int result = batch->watched.stopped;
    if (result < 0)
        pack_writer_abandon(&batch->packer.writer);
    else
        result = pack_writer_publish(&batch->packer.writer);
    if (result == 0 && batch->removals.count)
        result = pack_folder_sync(catalog);
    VEC_EACH (removal, &batch->removals) {
        if (result == 0)
            result = pace_step(batch->packer.pace, 0);
        fail_request(removal->request, result);
        if (!result && unlinkat(catalog_loose_dir(catalog), removal->name, 0) < 0 &&
            errno != ENOENT)
            fail_request(removal->request, last_error());
        free(removal->name);
    }
    batch->removals.count = 0;
}

static int schedule_removal(struct batch *batch, struct pack_request *request, const char *name)
{
    TRY(VEC_RESERVE(&batch->removals, batch->removals.count + 1));
    struct removal removal = {request, strdup(name)};
    return removal.name ? VEC_PUSH(&batch->removals, removal) : -ENOMEM;
}

/* Tried once. Not on NFS, where a folder cannot be removed while a file in it is open. */
static bool swap_for_live_file(struct pack_request *request, const struct stat *copy, int *fd)
{
    if (!request->live_file.open || copy->st_nlink > 1 || !disk_is_local(*fd))
        return false;
    int live =
        TAKE(request->live_file.open, NULL)(request->live_file.context, request->live_file.key);
    if (live >= 0)
        close(TAKE(*fd, live));
    return live >= 0;
}

static int prepare_packer(struct packer *packer, const struct access *readers)
{
    struct catalog *catalog = &packer->objects->catalog;
    if (!packer->recent.slots)
        TRY(recent_chunks_init(&packer->recent, catalog));
    return packer->writer.catalog
               ? 0
               : pack_writer_begin(&packer->writer, catalog, readers, catalog_next_serial(catalog));
}

static bool swap_for_spooled_copy(const struct pack_request *request, int *fd)
{
    int copy = spool_copy_open(request->hash);
    if (copy >= 0)
        close(TAKE(*fd, copy));
    return copy >= 0;
}

static void take_bases_from_spool(struct packer *packer, const struct pack_request *request,
                                  const struct access *readers)
{
    int copy =
        request->has_previous && !previous_content_is(&packer->previous, request->previous, readers)
            ? spool_copy_open(request->previous)
            : -1;
    if (copy >= 0)
        previous_content_set(&packer->previous, request->previous, readers, copy);
}

/* With `stand_in`, it may read another file that should have the same bytes and is nearer. */
static int pack_copy(struct batch *batch, struct pack_request *request, const char *name,
                     bool stand_in)
{
    struct packer *packer = &batch->packer;
    struct catalog *catalog = &packer->objects->catalog;
    struct pack_writer *writer = &packer->writer;
    AUTO_CLOSE int fd = loose_open(catalog, name);
    struct access readers;
    struct stat status;
    TRY(fd);
    TRY(access_of(fd, &readers));
    TRY(sys_result(fstat(fd, &status)));
    if (objects_verify_packed(packer->objects, request->hash, &readers, packer->pace) == 0)
        return schedule_removal(batch, request, name);
    TRY(batch->watched.stopped);

    bool large = (uint64_t)status.st_size >= PACK_SMALL;
    if (writer->catalog &&
        (large || writer->size >= SHARED_PACK_BYTES || writer->parts.count >= SHARED_PACK_PARTS ||
         !access_same_readers(&writer->readers, &readers)))
        publish_batch(batch);
    TRY(prepare_packer(packer, &readers));
    bool swapped = stand_in && (swap_for_spooled_copy(request, &fd) ||
                                (large && swap_for_live_file(request, &status, &fd)));
    if (large)
        take_bases_from_spool(packer, request, &readers);
    struct source source = source_of_fd(fd, status.st_size);
    int result = content_encode(packer, request, &source);
    if (result == 0)
        result = schedule_removal(batch, request, name);
    if (large)
        publish_batch(batch);
    if (large && result == 0 && request->result == 0)
        previous_content_set(&packer->previous, request->hash, &readers, TAKE(fd, -1));
    return swapped && result == -EBADMSG ? STAND_IN_DIFFERS : result;
}

static int pack_content(struct batch *batch, struct pack_request *request)
{
    struct objects *objects = batch->packer.objects;
    AUTO_STRINGS strings names = {0};
    AUTO_STRINGS strings damaged = {0};
    TRY(catalog_loose(&objects->catalog, request->hash, &names));
    bool packed = false;
    VEC_EACH (name, &names) {
        int result = pack_copy(batch, request, *name, true);
        if (result == STAND_IN_DIFFERS)
            result = pack_copy(batch, request, *name, false);
        TRY(batch->watched.stopped);
        packed |= result == 0;
        if (result == -EBADMSG)
            TRY(strings_add(&damaged, *name));
        else if (result != -ENOENT)
            fail_request(request, result);
    }
    TRY(request->result);
    if (damaged.count) { /* they go only if the pack is as good as they should have been */
        publish_batch(batch);
        int result = objects_verify_packed(objects, request->hash, NULL, batch->packer.pace);
        if (result < 0)
            return result == -ENOENT ? -EBADMSG : result;
        VEC_EACH (name, &damaged)
            TRY(schedule_removal(batch, request, *name));
    } else if (!packed) {
        AUTO_VEC recipe pieces = {0};
        return recipe_load(&objects->catalog, request->hash, NULL, &pieces);
    }
    return 0;
}

int objects_pack(struct objects *objects, struct pack_request *requests, size_t count,
                 const struct pace *pace)
{
    struct batch batch = {.packer = {.objects = objects, .pace = &batch.watched.pace}};
    pace_watch(&batch.watched, pace);
    int error = objects_begin_upkeep(objects, batch.packer.pace);
    for (struct pack_request *request = requests; request < requests + count; request++) {
        request->result = error ? error : batch.watched.stopped;
        if (!request->result)
            fail_request(request, pack_content(&batch, request));
    }
    publish_batch(&batch);
    previous_content_drop(&batch.packer.previous);
    recent_chunks_free(&batch.packer.recent);
    VEC_FREE(&batch.removals);
    TRY(error);
    TRY(batch.watched.stopped);
    return catalog_refresh(&objects->catalog);
}

static int pack_source(struct packer *packer, const struct pack_request *request,
                       const struct source *source, const struct access *readers)
{
    TRY(objects_begin_upkeep(packer->objects, packer->pace));
    if (objects_verify_packed(packer->objects, request->hash, readers, packer->pace) < 0) {
        TRY(prepare_packer(packer, readers));
        TRY(content_encode(packer, request, source));
        TRY(pack_writer_publish(&packer->writer));
    }
    return pack_folder_sync(&packer->objects->catalog);
}

int objects_pack_source(struct objects *objects, const struct pack_request *request,
                        const struct source *source, const struct access *readers,
                        const struct pace *pace)
{
    struct packer packer = {.objects = objects, .pace = pace};
    int result = pack_source(&packer, request, source, readers);
    pack_writer_abandon(&packer.writer);
    recent_chunks_free(&packer.recent);
    return result;
}
