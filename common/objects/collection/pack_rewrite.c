#include "objects/collection/pack_rewrite.h"

#include "objects/packs/pack_writer.h"

struct opened {
    int fd;
    struct access readers;
    places parts;
    bool damaged; /* its directory */
};

static void opened_close(struct opened *opened)
{
    cleanup_close(&opened->fd);
    VEC_FREE(&opened->parts);
}

static int open_pack(struct catalog *catalog, const struct place *pack, struct opened *opened)
{
    *opened = (struct opened){.fd = catalog_open_pack(catalog, pack)};
    TRY(opened->fd);
    TRY(access_of(opened->fd, &opened->readers));
    int listed = pack_list(opened->fd, pack, &opened->parts);
    opened->damaged = listed > 0;
    return MIN(listed, 0);
}

int pack_check_file(int fd, const struct place *pack, places *parts, const struct pace *pace)
{
    int damaged = pack_list(fd, pack, parts);
    TRY(damaged > 0 ? -EBADMSG : damaged);
    VEC_EACH (part, parts) {
        TRY(part_check(fd, part));
        TRY(pace_step(pace, 0));
    }
    return 0;
}

int pack_check(struct catalog *catalog, const struct place *pack, const struct pace *pace)
{
    AUTO_VEC places parts = {0};
    AUTO_CLOSE int fd = catalog_open_pack(catalog, pack);
    return fd < 0 ? fd : pack_check_file(fd, pack, &parts, pace);
}

int pack_survey(const struct sieve *sieve, const struct place *pack, struct directory_scan *scanned)
{
    CLEANUP(opened_close) struct opened opened;
    TRY(open_pack(&sieve->objects->catalog, pack, &opened));
    if (opened.damaged && pack->form == PACK_LISTED && !sieve->drop_damaged)
        return -EBADMSG;
    *scanned = (struct directory_scan){.empty = true};
    VEC_EACH (part, &opened.parts) {
        CLEANUP(part_plan_free) struct part_plan plan;
        TRY(plan_part(sieve, opened.fd, &opened.readers, part, &plan));
        scanned->empty &= part_plan_is_empty(&plan);
        scanned->changed |= plan.changed;
        scanned->rebases |= plan.rebases;
        scanned->holds_bases |= plan.holds_bases;
    }
    return pace_step(sieve->pace, 0);
}

struct rewriting {
    const struct sieve *sieve;
    struct writer writer;
    int rebased;
    uint8_t blob[BLOB_MAX], chunk[CHUNK_MAX], scratch[CHUNK_MAX];
};

/* Decodes the nearest kept chunk that the entry's base is built on, if there is one. */
static bool find_base(struct rewriting *rewriting, struct reader *reader,
                      const struct chunk_entry *entry, struct chunk_ref *base)
{
    struct chunk_entry link = *entry;
    for (int depth = 1; depth < CHAIN_MAX; depth++) {
        if (reader_entry(reader, link.base, &link) < 0 || !chunk_has_base(&link))
            break;
        *base = link.base;
        if (marks_need(rewriting->sieve->marks, base->hash) == NEED_KEPT)
            return !hash_equal(base->hash, entry->hash) &&
                   reader_chunk_at_home(reader, *base, entry->length, rewriting->scratch) == 0;
    }
    return false;
}

/* Replaces the entry and the blob in hand. One that cannot be decoded stays as it is. */
static int rebase(struct rewriting *rewriting, struct reader *reader, struct hash home,
                  struct chunk_entry *entry)
{
    int result = reader_chunk(reader, (struct chunk_ref){entry->hash, home}, entry->length,
                              rewriting->chunk);
    if (result < 0)
        return result == -EBADMSG ? 0 : result;
    struct chunk_ref base;
    bool delta = find_base(rewriting, reader, entry, &base);
    int size = blob_encode(&reader->codec, rewriting->chunk, entry->length,
                           blob_element(rewriting->blob, entry->size), rewriting->scratch, &delta,
                           rewriting->blob);
    TRY(size);
    entry->base = delta ? base : (struct chunk_ref){0};
    entry->size = size;
    entry->blob_sum = blob_sum(rewriting->blob, size);
    rewriting->rebased += rewriting->rebased < INT32_MAX;
    return 0;
}

static int rewrite_part(struct rewriting *rewriting, const struct opened *opened,
                        const struct place *part, uint64_t serial)
{
    const struct sieve *sieve = rewriting->sieve;
    struct writer *writer = &rewriting->writer;
    CLEANUP(part_plan_free) struct part_plan plan;
    TRY(plan_part(sieve, opened->fd, &opened->readers, part, &plan));
    if (part_plan_is_empty(&plan))
        return 0;
    if (!writer->catalog)
        TRY(writer_begin(writer, &sieve->objects->catalog, &opened->readers, serial));
    AUTO_READER struct reader *reader = reader_get(sieve->objects, &opened->readers);
    if (!reader)
        return -ENOMEM;
    VEC_EACH (entry, &plan.chunks) {
        TRY(part_checked_blob(opened->fd, part, entry, rewriting->blob));
        if (sieve_rebases(sieve, entry))
            TRY(rebase(rewriting, reader, part->home, entry));
        TRY(writer_add(writer, *entry, rewriting->blob));
        TRY(writer_write(writer));
        TRY(pace_step(sieve->pace, entry->length));
    }
    struct place written;
    return writer_end_part(writer, part->home, plan.kind, &plan.pieces, &written);
}

static int write_successor(struct rewriting *rewriting, const struct place *packs, size_t count)
{
    for (const struct place *pack = packs; pack < packs + count; pack++) {
        CLEANUP(opened_close) struct opened opened;
        TRY(open_pack(&rewriting->sieve->objects->catalog, pack, &opened));
        VEC_EACH (part, &opened.parts)
            TRY(rewrite_part(rewriting, &opened, part, packs[count - 1].serial));
    }
    return writer_publish(&rewriting->writer);
}

int packs_rewrite(const struct sieve *sieve, const struct place *packs, size_t count)
{
    struct catalog *catalog = &sieve->objects->catalog;
    AUTO_FREE struct rewriting *rewriting = calloc(1, sizeof *rewriting);
    if (!rewriting)
        return -ENOMEM;
    rewriting->sieve = sieve;
    int result = write_successor(rewriting, packs, count);
    writer_abandon(&rewriting->writer);
    TRY(result);
    for (size_t i = 0; i < count; i++)
        TRY(pack_remove(catalog, &packs[i], sieve->pace));
    TRY(catalog_refresh(catalog));
    return rewriting->rebased;
}
