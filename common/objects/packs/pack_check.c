#include "objects/packs/pack_check.h"

#include "objects/pipeline.h"
#include "sys/file.h"

struct checking {
    int fd;
    const struct part_place *place;
    const struct chunk_entry *next, *end;
};

struct job {
    const struct chunk_entry *first, *end;
    uint8_t blob[BLOB_MAX];
};

static int take_blobs(void *context, void *memory)
{
    struct checking *checking = context;
    struct job *job = memory;
    size_t bytes = 0;
    for (job->first = checking->next; checking->next < checking->end && bytes < JOB_BYTES;)
        bytes += 1 + checking->next++->size;
    job->end = checking->next;
    return (int)bytes;
}

static int check_blobs(void *context, void *memory)
{
    const struct checking *checking = context;
    struct job *job = memory;
    for (const struct chunk_entry *entry = job->first; entry < job->end; entry++)
        TRY(part_checked_blob(checking->fd, checking->place, entry, job->blob));
    return 0;
}

int pack_check_part(int fd, const struct part_place *place)
{
    struct part part;
    AUTO_VEC chunk_table table = {0};
    AUTO_VEC recipe pieces = {0};
    TRY(part_read(fd, place, &part));
    TRY(part_table(fd, &part, &table));
    TRY(part_recipe(fd, &part, &pieces));
    if (!table.count)
        return 0;
    struct checking checking = {fd, place, table.items, table.items + table.count};
    struct pipeline pipeline = {&checking, sizeof(struct job), take_blobs, check_blobs, NULL, NULL};
    return pipeline_run(&pipeline, part.header.data_size, NULL);
}

int pack_check_file(int fd, const struct part_place *pack, part_places *parts,
                    const struct pace *pace)
{
    int damaged = pack_list(fd, pack, parts);
    TRY(damaged);
    if (damaged)
        return -EBADMSG;
    VEC_EACH (part, parts) {
        TRY(pack_check_part(fd, part));
        TRY(pace_step(pace, 0));
    }
    return 0;
}

int pack_check(struct catalog *catalog, const struct part_place *pack, const struct pace *pace)
{
    AUTO_VEC part_places parts = {0};
    AUTO_CLOSE int fd = catalog_open_pack(catalog, pack);
    return fd < 0 ? fd : pack_check_file(fd, pack, &parts, pace);
}
