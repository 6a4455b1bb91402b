#include "objects/packing/content_encoding.h"

#include "objects/codec/chunking.h"
#include "objects/objects_internal.h"
#include "objects/packs/pack_folder.h"
#include "objects/packs/recipe.h"
#include "objects/pipeline.h"

/* Of raw bytes. It bounds the room that rewriting one pack needs, whatever its deltas become. */
#define PART_BYTES (256 * MIB)
#define JOB_CHUNKS 256

struct base {
    struct piece piece;
    uint64_t offset;
};

struct content_encoder {
    struct packer *packer;
    struct hash hash;
    struct access readers;
    uint64_t number;
    bool has_parts; /* from an earlier packing, whole, cut short or pruned */
    struct chunker chunker;
    struct hasher *hasher;
    VEC(struct base) bases; /* the previous content's pieces, by label */
    bool previous_is_open;  /* the packer has that content open */
    recipe pieces;
    part_places published;
};

struct job_chunk {
    struct cut cut;
    struct chunk_ref ref;
    struct chunk_entry entry; /* its size is 0 if the chunk is stored already */
};

struct job {
    struct pack_reader *reader;
    size_t count;
    struct job_chunk chunks[JOB_CHUNKS];
    uint8_t bytes[JOB_BYTES + CHUNK_MAX];
    uint8_t blobs[JOB_BYTES + CHUNK_MAX + JOB_CHUNKS * BLOB_OVERHEAD];
    uint8_t scratch[CHUNK_MAX];
};

static int take_chunks(void *context, void *memory)
{
    struct content_encoder *encoder = context;
    struct job *job = memory;
    size_t length = 0;
    for (job->count = 0; job->count < JOB_CHUNKS && length < JOB_BYTES; job->count++) {
        struct cut *cut = &job->chunks[job->count].cut;
        int more = chunker_next(&encoder->chunker, job->bytes + length, cut);
        TRY(more);
        if (!more)
            break;
        hasher_add(encoder->hasher, job->bytes + length, cut->length);
        length += cut->length;
    }
    return (int)length;
}

static int compare_labels(const void *a, const void *b)
{
    return ORDER(((const struct base *)a)->piece.label, ((const struct base *)b)->piece.label);
}

/* The same stretch of the same tensor in the previous content, or NULL. */
static const struct base *find_base(const struct content_encoder *encoder, const struct cut *cut)
{
    const struct base key = {.piece.label = cut->label};
    const struct base *found =
        cut->label ? VEC_SEARCH(&encoder->bases, &key, compare_labels) : NULL;
    return found && found->piece.length == cut->length ? found : NULL;
}

static bool chain_has_room(struct pack_reader *reader, struct chunk_ref base)
{
    struct chunk_entry entry = {.base = base};
    for (int depth = 0; depth < CHAIN_MAX && pack_reader_entry(reader, entry.base, &entry) == 0;
         depth++)
        if (!chunk_has_base(&entry))
            return true;
    return false;
}

static bool is_stored_already(struct content_encoder *encoder, struct hash hash)
{
    struct recent_chunk recent;
    return recent_chunks_find(&encoder->packer->recent, hash, &recent) &&
           recent.encoding == encoder->number;
}

static bool is_stored_at(struct job *job, struct job_chunk *chunk, struct hash home,
                         const uint8_t *bytes)
{
    struct chunk_ref there = {chunk->ref.hash, home};
    if (pack_reader_chunk_at_home(job->reader, there, chunk->cut.length, job->scratch) < 0 ||
        memcmp(job->scratch, bytes, chunk->cut.length) != 0)
        return false;
    chunk->ref = there;
    return true;
}

/* Into the job's scratch. */
static bool read_base(const struct content_encoder *encoder, struct job *job,
                      const struct base *base)
{
    const struct piece *piece = &base->piece;
    return (encoder->previous_is_open &&
            previous_content_read(&encoder->packer->previous, piece, base->offset, job->scratch)) ||
           pack_reader_chunk_at_home(job->reader, piece->chunk, piece->length, job->scratch) == 0;
}

static int encode_chunk(struct content_encoder *encoder, struct job *job, struct job_chunk *chunk,
                        const uint8_t *bytes, uint8_t *blob)
{
    struct hash hash = hash_bytes(bytes, chunk->cut.length);
    chunk->ref = (struct chunk_ref){hash, encoder->hash};
    chunk->entry = (struct chunk_entry){.hash = hash, .length = chunk->cut.length};
    const struct base *base = find_base(encoder, &chunk->cut);
    struct recent_chunk recent;
    bool seen = recent_chunks_find(&encoder->packer->recent, hash, &recent);
    if (seen && recent.encoding == encoder->number)
        return 0;
    if (base && hash_equal(base->piece.chunk.hash, hash)) {
        seen = true;
        recent.chunk = base->piece.chunk;
    }
    if ((encoder->has_parts && is_stored_at(job, chunk, encoder->hash, bytes)) ||
        (seen && is_stored_at(job, chunk, recent.chunk.home, bytes)))
        return 0;

    /* A copy that replaces a damaged one gets no base, since that base may be built on it. */
    struct chunk_entry damaged;
    bool delta =
        base && !seen && chain_has_room(job->reader, base->piece.chunk) &&
        !(encoder->has_parts && pack_reader_entry(job->reader, chunk->ref, &damaged) == 0) &&
        read_base(encoder, job, base);
    int size = blob_encode(&job->reader->codec, bytes, chunk->cut.length, chunk->cut.element,
                           job->scratch, &delta, blob);
    TRY(size);
    if (delta)
        chunk->entry.base = base->piece.chunk;
    chunk->entry.size = size;
    chunk->entry.blob_sum = blob_sum(blob, size);
    return 0;
}

static int encode_chunks(void *context, void *memory)
{
    struct content_encoder *encoder = context;
    struct job *job = memory;
    if (!job->reader &&
        !(job->reader = pack_reader_get(&encoder->packer->objects->pool, &encoder->readers)))
        return -ENOMEM;
    uint8_t *bytes = job->bytes, *blob = job->blobs;
    for (struct job_chunk *chunk = job->chunks; chunk < job->chunks + job->count; chunk++) {
        TRY(encode_chunk(encoder, job, chunk, bytes, blob));
        bytes += chunk->cut.length;
        blob += chunk->entry.size;
    }
    return 0;
}

static int next_pack(struct content_encoder *encoder)
{
    struct pack_writer *writer = &encoder->packer->writer;
    struct catalog *catalog = writer->catalog;
    struct part_place part;
    TRY(VEC_RESERVE(&encoder->published, encoder->published.count + 1));
    TRY(pack_writer_end_part(writer, encoder->hash, PART_CHUNKS, NULL, &part));
    TRY(pack_writer_publish(writer));
    TRY(VEC_PUSH(&encoder->published, writer->pack));
    return pack_writer_begin(writer, catalog, &encoder->readers, catalog_next_serial(catalog));
}

static int store_chunks(void *context, void *memory)
{
    struct content_encoder *encoder = context;
    struct pack_writer *writer = &encoder->packer->writer;
    const struct job *job = memory;
    const uint8_t *blob = job->blobs;
    for (const struct job_chunk *chunk = job->chunks; chunk < job->chunks + job->count; chunk++) {
        if (chunk->entry.size && !is_stored_already(encoder, chunk->ref.hash)) {
            if (writer->raw_size >= PART_BYTES || writer->table.count == PART_CHUNKS_MAX)
                TRY(next_pack(encoder));
            TRY(pack_writer_add(writer, chunk->entry, blob));
            recent_chunks_add(&encoder->packer->recent, chunk->ref, encoder->number);
        }
        blob += chunk->entry.size;
        TRY(VEC_PUSH(&encoder->pieces,
                     (struct piece){chunk->ref, chunk->cut.label, chunk->cut.length, 0}));
    }
    return encoder->pieces.count > PIECES_MAX ? -EFBIG : pack_writer_write(writer);
}

static void release_job(void *job)
{
    pack_reader_put(&((struct job *)job)->reader);
}

static void load_previous(struct content_encoder *encoder, struct hash previous)
{
    AUTO_VEC recipe pieces = {0};
    if (recipe_load(&encoder->packer->objects->catalog, previous, &encoder->readers, &pieces) < 0 ||
        VEC_RESERVE(&encoder->bases, pieces.count) < 0)
        return;
    uint64_t offset = 0;
    VEC_EACH (piece, &pieces) {
        recent_chunks_add(&encoder->packer->recent, piece->chunk, 0);
        encoder->bases.items[encoder->bases.count++] = (struct base){*piece, offset};
        offset += piece->length;
    }
    encoder->previous_is_open =
        previous_content_is(&encoder->packer->previous, previous, &encoder->readers);
    VEC_SORT(&encoder->bases, compare_labels);
}

/* Whether a reader finds every chunk of the recipe. The pack may have fewer readers than asked. */
static int check_references(struct content_encoder *encoder)
{
    AUTO_PACK_READER struct pack_reader *reader =
        pack_reader_get(&encoder->packer->objects->pool, NULL);
    if (!reader)
        return -ENOMEM;
    VEC_EACH (piece, &encoder->pieces) {
        struct chunk_entry entry;
        int result = pack_reader_entry(reader, piece->chunk, &entry);
        if (result < 0 || entry.length != piece->length)
            return result == -ENOMEM ? result : -EIO;
    }
    return 0;
}

static int encode_content(struct content_encoder *encoder, const struct pack_request *request,
                          const struct source *source)
{
    struct packer *packer = encoder->packer;
    if (!encoder->hasher)
        return -ENOMEM;
    TRY(chunker_start(&encoder->chunker, source, request->name));
    if (request->has_previous)
        load_previous(encoder, request->previous);
    struct pipeline pipeline = {encoder,       sizeof(struct job), take_chunks,
                                encode_chunks, store_chunks,       release_job};
    TRY(pipeline_run(&pipeline, source->size, packer->pace));
    if (!hash_equal(hasher_result(encoder->hasher), encoder->hash))
        return -EBADMSG;
    struct part_place part;
    TRY(pack_writer_end_part(&packer->writer, encoder->hash, PART_RECIPE, &encoder->pieces, &part));
    encoder->published.count = 0; /* they are needed now */
    TRY(catalog_add(&packer->objects->catalog, &part));
    return check_references(encoder);
}

int content_encode(struct packer *packer, const struct pack_request *request,
                   const struct source *source)
{
    struct catalog *catalog = &packer->objects->catalog;
    struct content_encoder encoder = {.packer = packer,
                                      .hash = request->hash,
                                      .readers = packer->writer.readers,
                                      .number = ++packer->encodings,
                                      .has_parts = catalog_stamp(catalog, request->hash) != 0,
                                      .hasher = hasher_new()};
    int result = encode_content(&encoder, request, source);
    pack_writer_drop_part(&packer->writer);
    /* The disk may be full, and the next save needs the room more than a second try does. */
    VEC_EACH (pack, &encoder.published)
        pack_folder_remove(catalog, pack, packer->pace);
    chunker_free(&encoder.chunker);
    free(encoder.hasher);
    VEC_FREE(&encoder.bases);
    VEC_FREE(&encoder.pieces);
    VEC_FREE(&encoder.published);
    return result == -ENODATA ? -EBADMSG : result;
}
