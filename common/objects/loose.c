#include "objects/loose.h"

#include "objects/pipeline.h"
#include "sys/file.h"

int loose_open(struct catalog *catalog, const char *name)
{
    int dir = catalog_loose_dir(catalog);
    return dir < 0 ? dir : stored_file_open(dir, name);
}

struct scan {
    int fd;
    uint64_t size, offset;
    struct hasher *hasher;
    struct loose_visitor visitor;
};

struct job {
    uint64_t offset;
    size_t length;
    _Alignas(BLOCK_ALIGNMENT) uint8_t bytes[JOB_BYTES];
};

static int take_range(void *context, void *memory)
{
    struct scan *scan = context;
    struct job *job = memory;
    job->offset = scan->offset;
    job->length = MIN(scan->size - scan->offset, sizeof job->bytes);
    scan->offset += job->length;
    return (int)job->length;
}

static int read_range(void *context, void *memory)
{
    struct job *job = memory;
    return stored_file_read(((struct scan *)context)->fd, job->bytes, job->length, job->offset);
}

static int visit_range(void *context, void *memory)
{
    struct scan *scan = context;
    const struct job *job = memory;
    hasher_add(scan->hasher, job->bytes, job->length);
    return scan->visitor.range(scan->visitor.context, job->bytes, job->length, job->offset);
}

int loose_scan(int fd, struct hash hash, struct loose_visitor visitor, const struct pace *pace)
{
    struct stat status;
    TRY(sys_result(fstat(fd, &status)));
    AUTO_FREE struct hasher *hasher = hasher_new();
    if (!hasher)
        return -ENOMEM;
    struct scan scan = {fd, status.st_size, 0, hasher, visitor};
    struct pipeline pipeline = {&scan,      sizeof(struct job), take_range,
                                read_range, visit_range,        NULL};
    TRY(pipeline_run(&pipeline, scan.size, pace));
    return hash_equal(hasher_result(hasher), hash) ? 0 : -EBADMSG;
}

static int list_blocks(void *context, const uint8_t *bytes, size_t length, uint64_t offset)
{
    (void)offset;
    recipe *blocks = context;
    for (size_t at = 0; at < length; at += CHUNK_MAX) {
        struct piece block = {.length = MIN(length - at, CHUNK_MAX)};
        block.chunk.hash = hash_bytes(bytes + at, block.length);
        TRY(VEC_PUSH(blocks, block));
    }
    return 0;
}

int loose_recipe(struct catalog *catalog, struct hash hash, recipe *blocks)
{
    AUTO_STRINGS strings names = {0};
    TRY(catalog_loose(catalog, hash, &names));
    int error = -ENOENT;
    VEC_EACH (name, &names) {
        AUTO_CLOSE int fd = loose_open(catalog, *name);
        blocks->count = 0;
        int result =
            fd < 0 ? fd : loose_scan(fd, hash, (struct loose_visitor){list_blocks, blocks}, NULL);
        if (result == 0) {
            VEC_EACH (block, blocks)
                block->chunk.home = hash;
            return 0;
        }
        error = error_to_report(error, result);
    }
    return error;
}

int loose_block(struct catalog *catalog, const struct piece *block, uint64_t offset, uint8_t *bytes)
{
    AUTO_STRINGS strings names = {0};
    TRY(catalog_loose(catalog, block->chunk.home, &names));
    int error = -ENOENT;
    VEC_EACH (name, &names) {
        AUTO_CLOSE int fd = loose_open(catalog, *name);
        int result = fd < 0 ? fd : stored_file_read(fd, bytes, block->length, offset);
        if (result == 0 && hash_equal(hash_bytes(bytes, block->length), block->chunk.hash))
            return 0;
        error = error_to_report(error, result ? result : -EBADMSG);
    }
    return error;
}
