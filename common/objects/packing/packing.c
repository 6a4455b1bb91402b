/* objects_pack(): which loose copies go into which pack, and when they may be removed.
 * Small contents share a pack, and so one fsync. A content is packed once for each set of readers
 * that its loose copies have. */
#include "objects/loose.h"
#include "objects/packing/content_encoding.h"
#include "objects/whole_content.h"
#include "sys/disk.h"

#define SHARED_PACK_BYTES (32 * MIB)
#define SHARED_PACK_PARTS 4096
#define TWIN_DIFFERS 1

/* A loose copy that goes once the open pack is durable. */
struct spent {
    struct pack_request *request;
    char *name;
};

struct batch {
    struct packer packer;
    struct watched_pace watched;
    VEC(struct spent) spent;
};

static void fail(struct pack_request *request, int error)
{
    request->result = error_graver(request->result, error);
}

static void flush(struct batch *batch)
{
    struct catalog *catalog = &batch->packer.objects->catalog;
    int result = batch->watched.stopped;
    if (result < 0)
        writer_abandon(&batch->packer.writer);
    else
        result = writer_publish(&batch->packer.writer);
    if (result == 0 && batch->spent.count)
        result = packs_sync(catalog);
    VEC_EACH (spent, &batch->spent) {
        if (result == 0)
            result = pace_step(batch->packer.pace, 0);
        fail(spent->request, result);
        if (!result && unlinkat(catalog_loose_dir(catalog), spent->name, 0) < 0 && errno != ENOENT)
            fail(spent->request, last_error());
        free(spent->name);
    }
    batch->spent.count = 0;
}

static int spend(struct batch *batch, struct pack_request *request, const char *name)
{
    TRY(VEC_RESERVE(&batch->spent, batch->spent.count + 1));
    struct spent spent = {request, strdup(name)};
    return spent.name ? VEC_PUSH(&batch->spent, spent) : -ENOMEM;
}

/* Tried once. Not on NFS, where a folder cannot be removed while a file in it is open. */
static bool swap_for_twin(struct pack_request *request, const struct stat *copy, int *fd)
{
    if (!request->twin.open || copy->st_nlink > 1 || !disk_is_local(*fd))
        return false;
    int twin = TAKE(request->twin.open, NULL)(request->twin.context, request->twin.key);
    if (twin >= 0)
        close(TAKE(*fd, twin));
    return twin >= 0;
}

static int pack_copy(struct batch *batch, struct pack_request *request, const char *name)
{
    struct packer *packer = &batch->packer;
    struct catalog *catalog = &packer->objects->catalog;
    struct writer *writer = &packer->writer;
    AUTO_CLOSE int fd = loose_open(catalog, name);
    struct access readers;
    struct stat status;
    TRY(fd);
    TRY(access_of(fd, &readers));
    TRY(sys_result(fstat(fd, &status)));
    if (packed_verify(packer->objects, request->hash, &readers, packer->pace) == 0)
        return spend(batch, request, name);
    TRY(batch->watched.stopped);

    bool large = (uint64_t)status.st_size >= PACK_SMALL;
    if (writer->catalog &&
        (large || writer->size >= SHARED_PACK_BYTES || writer->parts.count >= SHARED_PACK_PARTS ||
         !access_same_readers(&writer->readers, &readers)))
        flush(batch);
    if (!packer->known.slots)
        TRY(known_init(&packer->known, packer->objects));
    if (!writer->catalog)
        TRY(writer_begin(writer, catalog, &readers, catalog_next_serial(catalog)));
    bool twin = large && swap_for_twin(request, &status, &fd);
    int result = ingest_copy(packer, request, fd, status.st_size);
    if (result == 0)
        result = spend(batch, request, name);
    if (large)
        flush(batch);
    if (large && result == 0 && request->result == 0)
        forerunner_set(&packer->forerunner, request->hash, &readers, TAKE(fd, -1));
    return twin && result == -EBADMSG ? TWIN_DIFFERS : result;
}

static int pack_content(struct batch *batch, struct pack_request *request)
{
    struct objects *objects = batch->packer.objects;
    AUTO_STRINGS strings names = {0};
    AUTO_STRINGS strings spoilt = {0};
    TRY(catalog_loose(&objects->catalog, request->hash, &names));
    bool packed = false;
    VEC_EACH (name, &names) {
        int result = pack_copy(batch, request, *name);
        if (result == TWIN_DIFFERS)
            result = pack_copy(batch, request, *name);
        TRY(batch->watched.stopped);
        packed |= result == 0;
        if (result == -EBADMSG)
            TRY(strings_add(&spoilt, *name));
        else if (result != -ENOENT)
            fail(request, result);
    }
    TRY(request->result);
    if (spoilt.count) { /* they go only if the pack is as good as they should have been */
        flush(batch);
        int result = packed_verify(objects, request->hash, NULL, batch->packer.pace);
        TRY(result == -ENOENT ? -EBADMSG : result);
        VEC_EACH (name, &spoilt)
            TRY(spend(batch, request, *name));
    } else if (!packed) {
        AUTO_VEC recipe pieces = {0};
        return recipe_load(objects, request->hash, NULL, &pieces);
    }
    return 0;
}

int objects_pack(struct objects *objects, struct pack_request *requests, size_t count,
                 const struct pace *pace)
{
    struct batch batch = {.packer = {.objects = objects, .pace = &batch.watched.pace}};
    pace_watch(&batch.watched, pace);
    int error = packs_tidy(objects, batch.packer.pace);
    for (struct pack_request *request = requests; request < requests + count; request++) {
        request->result = error ? error : batch.watched.stopped;
        if (!request->result)
            fail(request, pack_content(&batch, request));
    }
    flush(&batch);
    forerunner_drop(&batch.packer.forerunner);
    known_free(&batch.packer.known);
    VEC_FREE(&batch.spent);
    TRY(error);
    TRY(batch.watched.stopped);
    return catalog_refresh(&objects->catalog);
}
