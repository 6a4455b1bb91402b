#include "objects/packs/pack_writer.h"

#include "objects/packs/pack_check.h"
#include "objects/packs/pack_folder.h"
#include "sys/disk.h"
#include "sys/file.h"
#include "sys/room.h"

#include <stdio.h>
#include <sys/random.h>
#include <time.h>

#define RESERVE_STEP (16 * MIB)

static uint64_t new_nonce(void)
{
    struct {
        uint64_t random, pid;
        struct timespec now;
    } seed = {.pid = getpid()};
    clock_gettime(CLOCK_REALTIME, &seed.now);
    if (getrandom(&seed.random, sizeof seed.random, GRND_NONBLOCK) < 0)
        seed.random = (uintptr_t)&seed;
    return hash64(&seed, sizeof seed);
}

int pack_writer_begin(struct pack_writer *writer, struct catalog *catalog,
                      const struct access *readers, uint64_t serial)
{
    int dir = pack_folder_open(catalog);
    TRY(dir);
    struct part_place pack = {.serial = serial, .nonce = new_nonce(), .form = PACK_UNFINISHED};
    int fd = file_open_at(dir, pack_name(&pack).text, O_RDWR | O_CREAT | O_EXCL,
                          access_first_mode(readers));
    TRY(fd);
    *writer = (struct pack_writer){.catalog = catalog, .pack = pack, .readers = *readers, .fd = fd};
    struct access access = *readers;
    access.mode = (access.mode & 0044) | 0600;
    access_apply(fd, &access); /* if that is refused, the pack stays private */
    return 0;
}

/* A file server tells once, at any later write, that it has refused bytes. They may be those of a
 * part that has ended and was read back from the cache, so the whole pack is lost. */
static int write_at(struct pack_writer *writer, const void *bytes, size_t length, uint64_t offset)
{
    TRY(writer->lost);
    int result = file_write_exact(writer->fd, bytes, length, offset);
    if (result < 0 && !disk_is_local(writer->fd))
        writer->lost = result;
    return result;
}

int pack_writer_write(struct pack_writer *writer)
{
    size_t length = TAKE(writer->unwritten, 0);
    uint64_t offset = writer->size + sizeof(struct part_header) + writer->data_size - length;
    if (!length)
        return 0;
    if (offset + length > MAX(writer->reserved, WRITE_BACK)) {
        /* What is reserved past the end counts against `max-size` until the pack is finished. */
        uint64_t step = MAX(length, MIN(RESERVE_STEP, offset / 8));
        room_reserve(writer->fd, offset, step);
        writer->reserved = offset + step;
    }
    TRY(write_at(writer, writer->blobs_end - length, length, offset));
    return write_behind_note(&writer->behind, writer->fd, offset, length);
}

int pack_writer_add(struct pack_writer *writer, struct chunk_entry entry, const uint8_t *blob)
{
    if (writer->table.count >= PART_CHUNKS_MAX || writer->data_size + entry.size > UINT32_MAX)
        return -EFBIG;
    if (blob != writer->blobs_end)
        TRY(pack_writer_write(writer));
    entry.offset = writer->data_size;
    TRY(VEC_PUSH(&writer->table, entry));
    writer->blobs_end = blob + entry.size;
    writer->unwritten += entry.size;
    writer->data_size += entry.size;
    writer->raw_size += entry.length;
    return 0;
}

void pack_writer_drop_part(struct pack_writer *writer)
{
    writer->table.count = writer->data_size = writer->raw_size = writer->unwritten = 0;
}

int pack_writer_end_part(struct pack_writer *writer, struct hash home, enum part_kind kind,
                         const recipe *pieces, struct part_place *place)
{
    const recipe none = {0};
    pieces = pieces ? pieces : &none;
    if (pieces->count > PIECES_MAX || writer->parts.count >= PACK_PARTS_MAX)
        return -EFBIG;
    TRY(pack_writer_write(writer));
    size_t table_size = writer->table.count * sizeof(struct chunk_entry);
    size_t recipe_size = pieces->count * sizeof(struct piece);
    struct part_header header = {.magic = PART_MAGIC,
                                 .home = home,
                                 .kind = kind,
                                 .data_size = writer->data_size,
                                 .chunk_count = writer->table.count,
                                 .piece_count = pieces->count,
                                 .table_sum = hash64(writer->table.items, table_size),
                                 .recipe_sum = hash64(pieces->items, recipe_size)};
    header.header_sum = part_header_sum(&header);
    uint64_t table_at = writer->size + sizeof header + writer->data_size;
    TRY(write_at(writer, writer->table.items, table_size, table_at));
    TRY(write_at(writer, pieces->items, recipe_size, table_at + table_size));
    TRY(write_at(writer, &header, sizeof header, writer->size));

    *place = writer->pack;
    place->home = home;
    place->kind = kind;
    place->offset = writer->size;
    int checked = pack_check_part(writer->fd, place);
    if (checked == -EBADMSG)
        return -EIO; /* the disk did not keep what it was given */
    TRY(checked);
    TRY(VEC_PUSH(&writer->parts, header));
    writer->size += part_size(&header);
    pack_writer_drop_part(writer);
    return 0;
}

static int finish_file(struct pack_writer *writer)
{
    struct pack_trailer trailer = {writer->parts.count, PACK_MAGIC};
    size_t directory = writer->parts.count * sizeof(struct part_header);
    uint64_t size = writer->size + directory + sizeof trailer;
    TRY(write_at(writer, writer->parts.items, directory, writer->size));
    TRY(write_at(writer, &trailer, sizeof trailer, size - sizeof trailer));
    TRY(write_behind_end(&writer->behind));
    struct stat status;
    TRY(sys_result(fstat(writer->fd, &status)));
    if ((uint64_t)status.st_size > size || writer->reserved) /* also if a part was dropped */
        TRY(sys_result(TEMP_FAILURE_RETRY(ftruncate(writer->fd, (off_t)size))));
    TRY(file_sync(writer->fd));
    return file_close_written(&writer->fd);
}

static int finish_and_rename(struct pack_writer *writer, struct part_place *pack)
{
    TRY(finish_file(writer));
    pack->form = PACK_LISTED;
    if (writer->parts.count == 1 && writer->size >= PACK_SMALL) {
        pack->form = PACK_NAMED;
        pack->home = writer->parts.items[0].home;
        pack->kind = writer->parts.items[0].kind;
    }
    int dir = catalog_pack_dir(writer->catalog);
    TRY(sys_result(renameat(dir, pack_name(&writer->pack).text, dir, pack_name(pack).text)));
    int result = file_sync(dir);
    if (result < 0) /* or a later, successful fsync would vouch for it */
        unlinkat(dir, pack_name(pack).text, 0);
    return result;
}

static void free_writer(struct pack_writer *writer)
{
    write_behind_end(&writer->behind);
    cleanup_close(&writer->fd);
    VEC_FREE(&writer->parts);
    VEC_FREE(&writer->table);
    *writer = (struct pack_writer){0};
}

int pack_writer_publish(struct pack_writer *writer)
{
    struct catalog *catalog = writer->catalog;
    struct part_place pack = writer->pack;
    bool empty = !writer->parts.count;
    int result = empty ? 0 : finish_and_rename(writer, &pack);
    if (empty || result < 0) {
        pack_writer_abandon(writer);
        return result;
    }
    free_writer(writer);
    writer->pack = pack;
    return catalog_refresh(catalog);
}

void pack_writer_abandon(struct pack_writer *writer)
{
    struct catalog *catalog = writer->catalog;
    if (!catalog)
        return;
    struct pack_name name = pack_name(&writer->pack);
    free_writer(writer);
    unlinkat(catalog_pack_dir(catalog), name.text, 0);
    catalog_refresh(catalog);
}
