#include "objects/collection/pack_rewrite.h"

#include "objects/packs/pack_folder.h"
#include "objects/packs/pack_writer.h"

struct opened_pack {
    int fd;
    struct access readers;
    part_places parts;
    bool damaged; /* its directory */
};

static void close_pack(struct opened_pack *opened)
{
    cleanup_close(&opened->fd);
    VEC_FREE(&opened->parts);
}

static int open_pack(struct catalog *catalog, const struct part_place *pack,
                     struct opened_pack *opened)
{
    *opened = (struct opened_pack){.fd = catalog_open_pack(catalog, pack)};
    TRY(opened->fd);
    TRY(access_of(opened->fd, &opened->readers));
    int listed = pack_list(opened->fd, pack, &opened->parts);
    opened->damaged = listed > 0;
    return MIN(listed, 0);
}

int pack_rewrite_outcome(const struct rewrite_rules *rules, const struct part_place *pack,
                         struct rewrite_outcome *outcome)
{
    CLEANUP(close_pack) struct opened_pack opened;
    TRY(open_pack(&rules->objects->catalog, pack, &opened));
    if (opened.damaged && pack->form == PACK_LISTED && !rules->drop_damaged)
        return -EBADMSG;
    *outcome = (struct rewrite_outcome){.empty = true};
    VEC_EACH (part, &opened.parts) {
        CLEANUP(part_plan_free) struct part_plan plan;
        TRY(part_plan_make(rules, opened.fd, &opened.readers, part, &plan));
        outcome->empty &= part_plan_is_empty(&plan);
        outcome->changed |= plan.changed;
        outcome->rebases |= plan.rebases;
        outcome->holds_bases |= plan.holds_bases;
    }
    return pace_step(rules->pace, 0);
}

struct rewriting {
    const struct rewrite_rules *rules;
    struct pack_writer writer;
    int rebased;
    uint8_t blob[BLOB_MAX], chunk[CHUNK_MAX], scratch[CHUNK_MAX];
};

/* Decodes the nearest kept chunk that the entry's base is built on, if there is one. */
static bool find_base(struct rewriting *rewriting, struct pack_reader *reader,
                      const struct chunk_entry *entry, struct chunk_ref *base)
{
    struct chunk_entry link = *entry;
    for (int depth = 1; depth < CHAIN_MAX; depth++) {
        if (pack_reader_entry(reader, link.base, &link) < 0 || !chunk_has_base(&link))
            break;
        *base = link.base;
        if (needed_chunks_get(rewriting->rules->needed, base->hash) == CHUNK_KEPT)
            return !hash_equal(base->hash, entry->hash) &&
                   pack_reader_chunk_at_home(reader, *base, entry->length, rewriting->scratch) == 0;
    }
    return false;
}

/* Replaces the entry and the blob in hand. One that cannot be decoded stays as it is. */
static int rebase_chunk(struct rewriting *rewriting, struct pack_reader *reader, struct hash home,
                        struct chunk_entry *entry)
{
    int result = pack_reader_chunk(reader, (struct chunk_ref){entry->hash, home}, entry->length,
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

static int rewrite_part(struct rewriting *rewriting, const struct opened_pack *opened,
                        const struct part_place *part, uint64_t serial)
{
    const struct rewrite_rules *rules = rewriting->rules;
    struct pack_writer *writer = &rewriting->writer;
    CLEANUP(part_plan_free) struct part_plan plan;
    TRY(part_plan_make(rules, opened->fd, &opened->readers, part, &plan));
    if (part_plan_is_empty(&plan))
        return 0;
    if (!writer->catalog)
        TRY(pack_writer_begin(writer, &rules->objects->catalog, &opened->readers, serial));
    AUTO_PACK_READER struct pack_reader *reader =
        pack_reader_get(&rules->objects->pool, &opened->readers);
    if (!reader)
        return -ENOMEM;
    VEC_EACH (entry, &plan.chunks) {
        TRY(part_checked_blob(opened->fd, part, entry, rewriting->blob));
        if (rewrite_rules_rebase(rules, entry))
            TRY(rebase_chunk(rewriting, reader, part->home, entry));
        TRY(pack_writer_add(writer, *entry, rewriting->blob));
        TRY(pack_writer_write(writer));
        TRY(pace_step(rules->pace, entry->length));
    }
    struct part_place written;
    return pack_writer_end_part(writer, part->home, plan.kind, &plan.pieces, &written);
}

static int write_successor(struct rewriting *rewriting, const struct part_place *packs,
                           size_t count)
{
    for (const struct part_place *pack = packs; pack < packs + count; pack++) {
        CLEANUP(close_pack) struct opened_pack opened;
        TRY(open_pack(&rewriting->rules->objects->catalog, pack, &opened));
        VEC_EACH (part, &opened.parts)
            TRY(rewrite_part(rewriting, &opened, part, packs[count - 1].serial));
    }
    return pack_writer_publish(&rewriting->writer);
}

int pack_rewrite(const struct rewrite_rules *rules, const struct part_place *packs, size_t count)
{
    struct catalog *catalog = &rules->objects->catalog;
    AUTO_FREE struct rewriting *rewriting = calloc(1, sizeof *rewriting);
    if (!rewriting)
        return -ENOMEM;
    rewriting->rules = rules;
    int result = write_successor(rewriting, packs, count);
    pack_writer_abandon(&rewriting->writer);
    TRY(result);
    for (size_t i = 0; i < count; i++)
        TRY(pack_folder_remove(catalog, &packs[i], rules->pace));
    TRY(catalog_refresh(catalog));
    return rewriting->rebased;
}
