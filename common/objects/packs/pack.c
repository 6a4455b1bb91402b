#include "objects/packs/pack.h"

#include "sys/file.h"

#define SEARCH_BLOCK (64 * KIB)

uint64_t part_header_sum(const struct part_header *header)
{
    return hash64(header, offsetof(struct part_header, header_sum));
}

static uint64_t table_offset(const struct part_header *header)
{
    return sizeof *header + (uint64_t)header->data_size;
}

static uint64_t recipe_offset(const struct part_header *header)
{
    return table_offset(header) + header->chunk_count * (uint64_t)sizeof(struct chunk_entry);
}

uint64_t part_size(const struct part_header *header)
{
    return recipe_offset(header) + header->piece_count * (uint64_t)sizeof(struct piece);
}

static bool header_is_sound(const struct part_header *header)
{
    return memcmp(header->magic, PART_MAGIC, sizeof header->magic) == 0 &&
           header->header_sum == part_header_sum(header) && part_kind_is_known(header->kind) &&
           header->chunk_count <= PART_CHUNKS_MAX &&
           header->piece_count <= (header->kind == PART_RECIPE ? PIECES_MAX : 0);
}

/* Adds the part at `*offset`, and moves that behind it. */
static int add_part(part_places *parts, struct part_place place, const struct part_header *header,
                    uint64_t *offset)
{
    place.home = header->home;
    place.kind = header->kind;
    place.offset = *offset;
    *offset += part_size(header);
    return VEC_PUSH(parts, place);
}

static int read_directory(int fd, uint64_t size, const struct part_place *pack, part_places *parts)
{
    struct pack_trailer trailer;
    if (size < sizeof trailer)
        return -EBADMSG;
    size -= sizeof trailer;
    TRY(stored_file_read(fd, &trailer, sizeof trailer, size));
    if (memcmp(trailer.magic, PACK_MAGIC, sizeof trailer.magic) != 0 || !trailer.part_count ||
        trailer.part_count > MIN(PACK_PARTS_MAX, size / (2 * sizeof(struct part_header))))
        return -EBADMSG;
    size_t length = trailer.part_count * sizeof(struct part_header);
    AUTO_FREE struct part_header *headers = malloc(length);
    if (!headers)
        return -ENOMEM;
    TRY(stored_file_read(fd, headers, length, size - length));
    uint64_t offset = 0;
    for (size_t i = 0; i < trailer.part_count; i++) {
        if (!header_is_sound(&headers[i]))
            return -EBADMSG;
        TRY(add_part(parts, *pack, &headers[i], &offset));
    }
    return offset == size - length ? 0 : -EBADMSG;
}

/* The directory's copy of a header is followed by no table that fits it. */
static bool part_is_there(int fd, struct part part)
{
    AUTO_VEC chunk_table table = {0};
    AUTO_VEC recipe pieces = {0};
    return (part.header.chunk_count ? part_table(fd, &part, &table)
                                    : part_recipe(fd, &part, &pieces)) != -EBADMSG;
}

static int search_parts(int fd, const struct part_place *pack, part_places *parts)
{
    AUTO_FREE char *block = malloc(SEARCH_BLOCK);
    if (!block)
        return -ENOMEM;
    struct part part = {0};
    for (size_t tries = 0; tries < PACK_PARTS_MAX;) {
        ssize_t got = file_read_upto(fd, block, SEARCH_BLOCK, part.place.offset);
        if (got < (ssize_t)sizeof part.header)
            return (int)MIN(got, 0);
        size_t starts = got - sizeof part.header + 1, magic = sizeof part.header.magic;
        const char *found = memmem(block, starts + magic - 1, PART_MAGIC, magic);
        part.place.offset += found ? (size_t)(found - block) : starts;
        if (!found)
            continue;
        tries++;
        memcpy(&part.header, found, sizeof part.header);
        if (header_is_sound(&part.header) && part_is_there(fd, part))
            TRY(add_part(parts, *pack, &part.header, &part.place.offset));
        else
            part.place.offset++;
    }
    return 0;
}

int pack_list(int fd, const struct part_place *pack, part_places *parts)
{
    struct stat status;
    TRY(sys_result(fstat(fd, &status)));
    size_t before = parts->count;
    int result = read_directory(fd, status.st_size, pack, parts);
    bool damaged = result == -EBADMSG;
    if (pack->form == PACK_NAMED && (damaged || !result)) {
        parts->count = before;
        result = VEC_PUSH(parts, *pack);
    } else if (damaged) {
        parts->count = before;
        result = search_parts(fd, pack, parts);
    }
    if (result < 0)
        parts->count = before;
    return result < 0 ? result : damaged;
}

int part_read(int fd, const struct part_place *place, struct part *part)
{
    part->place = *place;
    TRY(stored_file_read(fd, &part->header, sizeof part->header, place->offset));
    bool sound = header_is_sound(&part->header) && part->header.kind == place->kind &&
                 hash_equal(part->header.home, place->home);
    return sound ? 0 : -EBADMSG;
}

static int read_summed(int fd, void *bytes, size_t length, uint64_t offset, uint64_t sum)
{
    TRY(stored_file_read(fd, bytes, length, offset));
    return hash64(bytes, length) == sum ? 0 : -EBADMSG;
}

int part_table(int fd, const struct part *part, chunk_table *table)
{
    const struct part_header *header = &part->header;
    table->count = 0;
    TRY(VEC_RESERVE(table, header->chunk_count + (size_t)1));
    TRY(read_summed(fd, table->items, header->chunk_count * sizeof *table->items,
                    part->place.offset + table_offset(header), header->table_sum));
    for (const struct chunk_entry *entry = table->items; entry < table->items + header->chunk_count;
         entry++)
        if (!entry->length || entry->length > CHUNK_MAX || entry->size > BLOB_MAX ||
            (uint64_t)entry->offset + entry->size > header->data_size)
            return -EBADMSG;
    table->count = header->chunk_count;
    return 0;
}

int part_read_table(int fd, const struct part_place *place, chunk_table *table)
{
    struct part part;
    TRY(part_read(fd, place, &part));
    return part_table(fd, &part, table);
}

int part_recipe(int fd, const struct part *part, recipe *pieces)
{
    const struct part_header *header = &part->header;
    pieces->count = 0;
    TRY(VEC_RESERVE(pieces, header->piece_count + (size_t)1));
    TRY(read_summed(fd, pieces->items, header->piece_count * sizeof *pieces->items,
                    part->place.offset + recipe_offset(header), header->recipe_sum));
    for (size_t i = 0; i < header->piece_count; i++)
        if (!pieces->items[i].length || pieces->items[i].length > CHUNK_MAX)
            return -EBADMSG;
    pieces->count = header->piece_count;
    return 0;
}

uint64_t blob_offset(const struct part_place *place, const struct chunk_entry *entry)
{
    return place->offset + sizeof(struct part_header) + entry->offset;
}

int part_blob(int fd, const struct part_place *place, const struct chunk_entry *entry,
              uint8_t *blob)
{
    return stored_file_read(fd, blob, entry->size, blob_offset(place, entry));
}

uint32_t blob_sum(const uint8_t *blob, size_t size)
{
    uint32_t sum;
    memcpy(&sum, hash_bytes(blob, size).bytes, sizeof sum);
    return sum;
}

int part_checked_blob(int fd, const struct part_place *place, const struct chunk_entry *entry,
                      uint8_t *blob)
{
    TRY(part_blob(fd, place, entry, blob));
    return blob_sum(blob, entry->size) == entry->blob_sum ? 0 : -EBADMSG;
}
