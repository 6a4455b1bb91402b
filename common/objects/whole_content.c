#include "objects/whole_content.h"

#include "objects/loose.h"
#include "objects/objects_internal.h"
#include "objects/packs/recipe.h"
#include "objects/pipeline.h"
#include "objects/write_behind.h"
#include "sys/file.h"
#include "sys/room.h"

#define HOLE_MIN (64 * KIB)

struct output {
    int fd; /* negative to only check */
    bool reflinked;
    int error; /* of writing */
    struct watched_pace watched;
};

/* A long run of zeros stays a hole, also in blocks that were reserved. */
static bool leave_hole(int fd, const uint8_t *bytes, size_t length, uint64_t offset)
{
    if (length < HOLE_MIN || *bytes || memcmp(bytes, bytes + 1, length - 1) != 0 ||
        ftruncate(fd, (off_t)(offset + length)) < 0)
        return false;
    fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset, (off_t)length);
    return true;
}

static int output_write(struct output *output, const uint8_t *bytes, size_t length, uint64_t offset)
{
    if (output->fd < 0 || output->reflinked || leave_hole(output->fd, bytes, length, offset))
        return 0;
    output->error = file_write_exact(output->fd, bytes, length, offset);
    write_back_early(output->fd, offset, length);
    return output->error;
}

struct unpacking {
    struct objects *objects;
    const struct access *readers;
    struct output *output;
    recipe pieces;
    size_t next;
    uint64_t offset;
    struct hasher *hasher;
};

struct job {
    struct pack_reader *reader;
    size_t first, end, length;
    uint64_t offset;
    uint8_t bytes[JOB_BYTES + CHUNK_MAX];
};

static int take_pieces(void *context, void *memory)
{
    struct unpacking *unpacking = context;
    struct job *job = memory;
    job->first = unpacking->next;
    job->offset = unpacking->offset;
    for (job->length = 0; job->length < JOB_BYTES && unpacking->next < unpacking->pieces.count;)
        job->length += unpacking->pieces.items[unpacking->next++].length;
    job->end = unpacking->next;
    unpacking->offset += job->length;
    return (int)job->length;
}

static int decode_pieces(void *context, void *memory)
{
    const struct unpacking *unpacking = context;
    struct job *job = memory;
    if (!job->reader &&
        !(job->reader = pack_reader_get(&unpacking->objects->pool, unpacking->readers)))
        return -ENOMEM;
    uint8_t *bytes = job->bytes;
    for (size_t i = job->first; i < job->end; i++) {
        const struct piece *piece = &unpacking->pieces.items[i];
        TRY(pack_reader_chunk(job->reader, piece->chunk, piece->length, bytes));
        bytes += piece->length;
    }
    return 0;
}

static int write_pieces(void *context, void *memory)
{
    struct unpacking *unpacking = context;
    const struct job *job = memory;
    hasher_add(unpacking->hasher, job->bytes, job->length);
    return output_write(unpacking->output, job->bytes, job->length, job->offset);
}

static void release_job(void *job)
{
    pack_reader_put(&((struct job *)job)->reader);
}

static int unpack(struct objects *objects, struct hash hash, const struct access *readers,
                  struct output *output)
{
    AUTO_VEC recipe pieces = {0};
    TRY(recipe_load(&objects->catalog, hash, readers, &pieces));
    AUTO_FREE struct hasher *hasher = hasher_new();
    if (!hasher)
        return -ENOMEM;
    uint64_t size = 0;
    VEC_EACH (piece, &pieces)
        size += piece->length;
    if (output->fd >= 0 && size >= JOB_BYTES)
        room_reserve(output->fd, 0, size);
    struct unpacking unpacking = {objects, readers, output, pieces, .hasher = hasher};
    struct pipeline pipeline = {&unpacking,    sizeof(struct job), take_pieces,
                                decode_pieces, write_pieces,       release_job};
    TRY(pipeline_run(&pipeline, size, &output->watched.pace));
    return hash_equal(hasher_result(hasher), hash) ? 0 : -EBADMSG;
}

int objects_verify_packed(struct objects *objects, struct hash hash, const struct access *readers,
                          const struct pace *pace)
{
    struct output output = {.fd = -1};
    pace_watch(&output.watched, pace);
    return unpack(objects, hash, readers, &output);
}

static int copy_range(void *context, const uint8_t *bytes, size_t length, uint64_t offset)
{
    return output_write(context, bytes, length, offset);
}

/* The check comes after the reflink, so it sees every change that the reflink has caught. */
static int copy_loose(struct objects *objects, struct hash hash, const char *name,
                      struct output *output)
{
    AUTO_CLOSE int fd = loose_open(&objects->catalog, name);
    TRY(fd);
    output->reflinked = output->fd >= 0 && file_reflink(fd, output->fd) == 0;
    int result =
        loose_scan(fd, hash, (struct loose_visitor){copy_range, output}, &output->watched.pace);
    output->reflinked = false;
    return result;
}

/* After a copy failed: 0 if the next may be tried. */
static int start_over(const struct output *output)
{
    TRY(output->error);
    TRY(output->watched.stopped);
    return output->fd < 0 ? 0 : sys_result(TEMP_FAILURE_RETRY(ftruncate(output->fd, 0)));
}

int objects_extract(struct objects *objects, struct hash hash, int fd, const struct pace *pace)
{
    struct output output = {.fd = fd};
    pace_watch(&output.watched, pace);
    AUTO_STRINGS strings names = {0};
    uint64_t generation;
    TRY(catalog_ready(&objects->catalog, &generation));
    int error, moves = 0;
    do {
        error = -ENOENT;
        TRY(catalog_loose(&objects->catalog, hash, &names));
        for (size_t i = 0; i <= names.count; i++) {
            int result = i < names.count ? copy_loose(objects, hash, names.items[i], &output)
                                         : unpack(objects, hash, NULL, &output);
            if (result == 0)
                return 0;
            TRY(start_over(&output));
            error = error_to_report(error, result);
        }
    } while (++moves < MOVES_MAX && catalog_changed(&objects->catalog, &generation));
    return error;
}

int objects_verify(struct objects *objects, struct hash hash, const struct pace *pace)
{
    return objects_extract(objects, hash, -1, pace);
}
