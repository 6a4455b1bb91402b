#include "objects/packing/content_encoding.h"

#include "objects/codec/chunking.h"
#include "objects/pipeline.h"

/* Of raw bytes. It bounds the room that rewriting one pack needs, whatever its deltas become. */
#define PART_BYTES (256 * MIB)
#define JOB_CHUNKS 256

struct base {
    struct piece piece;
    uint64_t offset;
};

struct ingest {
    struct packer *packer;
    struct hash hash;
    struct access readers;
    uint64_t number;
    bool has_parts; /* from an earlier packing, whole, cut short or pruned */
    struct cutter cutter;
    struct hasher *hasher;
    VEC(struct base) previous; /* by label */
    bool follows;              /* the previous content is the packer's forerunner */
    recipe pieces;
    places published;
};

struct job_chunk {
    struct cut cut;
    struct chunk_ref ref;
    struct chunk_entry entry; /* its size is 0 if the chunk is stored already */
};

struct job {
    struct reader *reader;
    size_t count;
    struct job_chunk chunks[JOB_CHUNKS];
    uint8_t bytes[JOB_BYTES + CHUNK_MAX];
    uint8_t blobs[JOB_BYTES + CHUNK_MAX + JOB_CHUNKS * BLOB_OVERHEAD];
    uint8_t scratch[CHUNK_MAX];
};

static int take_chunks(void *context, void *memory)
{
    struct ingest *ingest = context;
    struct job *job = memory;
    size_t length = 0;
    for (job->count = 0; job->count < JOB_CHUNKS && length < JOB_BYTES; job->count++) {
        struct cut *cut = &job->chunks[job->count].cut;
        int more = cutter_next(&ingest->cutter, job->bytes + length, cut);
        TRY(more);
        if (!more)
            break;
        hasher_add(ingest->hasher, job->bytes + length, cut->length);
        length += cut->length;
    }
    return (int)length;
}

static int compare_labels(const void *a, const void *b)
{
    return ORDER(((const struct base *)a)->piece.label, ((const struct base *)b)->piece.label);
}

/* The same stretch of the same tensor in the previous content, or NULL. */
static const struct base *counterpart(const struct ingest *ingest, const struct cut *cut)
{
    const struct base key = {.piece.label = cut->label}, *found = NULL;
    if (cut->label && ingest->previous.count)
        found = bsearch(&key, ingest->previous.items, ingest->previous.count, sizeof key,
                        compare_labels);
    return found && found->piece.length == cut->length ? found : NULL;
}

static bool chain_has_room(struct reader *reader, struct chunk_ref base)
{
    struct chunk_entry entry = {.base = base};
    for (int depth = 0; depth < CHAIN_MAX && reader_entry(reader, entry.base, &entry) == 0; depth++)
        if (!chunk_has_base(&entry))
            return true;
    return false;
}

static bool stored_by_us(struct ingest *ingest, struct hash hash)
{
    struct known_chunk known;
    return known_find(&ingest->packer->known, hash, &known) && known.ingest == ingest->number;
}

static bool is_stored_at(struct job *job, struct job_chunk *chunk, struct hash home,
                         const uint8_t *bytes)
{
    struct chunk_ref there = {chunk->ref.hash, home};
    if (reader_chunk_at_home(job->reader, there, chunk->cut.length, job->scratch) < 0 ||
        memcmp(job->scratch, bytes, chunk->cut.length) != 0)
        return false;
    chunk->ref = there;
    return true;
}

/* Into the job's scratch. */
static bool read_base(const struct ingest *ingest, struct job *job, const struct base *base)
{
    const struct piece *piece = &base->piece;
    return (ingest->follows &&
            forerunner_read(&ingest->packer->forerunner, piece, base->offset, job->scratch)) ||
           reader_chunk_at_home(job->reader, piece->chunk, piece->length, job->scratch) == 0;
}

static int encode_chunk(struct ingest *ingest, struct job *job, struct job_chunk *chunk,
                        const uint8_t *bytes, uint8_t *blob)
{
    struct hash hash = hash_bytes(bytes, chunk->cut.length);
    chunk->ref = (struct chunk_ref){hash, ingest->hash};
    chunk->entry = (struct chunk_entry){.hash = hash, .length = chunk->cut.length};
    const struct base *base = counterpart(ingest, &chunk->cut);
    struct known_chunk known;
    bool seen = known_find(&ingest->packer->known, hash, &known);
    if (seen && known.ingest == ingest->number)
        return 0;
    if (base && hash_equal(base->piece.chunk.hash, hash)) {
        seen = true;
        known.chunk = base->piece.chunk;
    }
    if ((ingest->has_parts && is_stored_at(job, chunk, ingest->hash, bytes)) ||
        (seen && is_stored_at(job, chunk, known.chunk.home, bytes)))
        return 0;

    /* A copy that replaces a damaged one gets no base, since that base may be built on it. */
    struct chunk_entry damaged;
    bool delta = base && !seen && chain_has_room(job->reader, base->piece.chunk) &&
                 !(ingest->has_parts && reader_entry(job->reader, chunk->ref, &damaged) == 0) &&
                 read_base(ingest, job, base);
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
    struct ingest *ingest = context;
    struct job *job = memory;
    if (!job->reader && !(job->reader = reader_get(ingest->packer->objects, &ingest->readers)))
        return -ENOMEM;
    uint8_t *bytes = job->bytes, *blob = job->blobs;
    for (struct job_chunk *chunk = job->chunks; chunk < job->chunks + job->count; chunk++) {
        TRY(encode_chunk(ingest, job, chunk, bytes, blob));
        bytes += chunk->cut.length;
        blob += chunk->entry.size;
    }
    return 0;
}

static int next_pack(struct ingest *ingest)
{
    struct writer *writer = &ingest->packer->writer;
    struct catalog *catalog = writer->catalog;
    struct place part;
    TRY(VEC_RESERVE(&ingest->published, ingest->published.count + 1));
    TRY(writer_end_part(writer, ingest->hash, PART_CHUNKS, NULL, &part));
    TRY(writer_publish(writer));
    TRY(VEC_PUSH(&ingest->published, writer->pack));
    return writer_begin(writer, catalog, &ingest->readers, catalog_next_serial(catalog));
}

static int store_chunks(void *context, void *memory)
{
    struct ingest *ingest = context;
    struct writer *writer = &ingest->packer->writer;
    const struct job *job = memory;
    const uint8_t *blob = job->blobs;
    for (const struct job_chunk *chunk = job->chunks; chunk < job->chunks + job->count; chunk++) {
        if (chunk->entry.size && !stored_by_us(ingest, chunk->ref.hash)) {
            if (writer->raw_size >= PART_BYTES || writer->table.count == PART_CHUNKS_MAX)
                TRY(next_pack(ingest));
            TRY(writer_add(writer, chunk->entry, blob));
            known_add(&ingest->packer->known, chunk->ref, ingest->number);
        }
        blob += chunk->entry.size;
        TRY(VEC_PUSH(&ingest->pieces,
                     (struct piece){chunk->ref, chunk->cut.label, chunk->cut.length, 0}));
    }
    return ingest->pieces.count > PIECES_MAX ? -EFBIG : writer_write(writer);
}

static void release_job(void *job)
{
    reader_put(&((struct job *)job)->reader);
}

static void load_previous(struct ingest *ingest, struct hash previous)
{
    AUTO_VEC recipe pieces = {0};
    if (recipe_load(ingest->packer->objects, previous, &ingest->readers, &pieces) < 0 ||
        VEC_RESERVE(&ingest->previous, pieces.count) < 0)
        return;
    uint64_t offset = 0;
    VEC_EACH (piece, &pieces) {
        known_add(&ingest->packer->known, piece->chunk, 0);
        ingest->previous.items[ingest->previous.count++] = (struct base){*piece, offset};
        offset += piece->length;
    }
    ingest->follows = forerunner_is(&ingest->packer->forerunner, previous, &ingest->readers);
    VEC_SORT(&ingest->previous, compare_labels);
}

/* Whether a reader finds every chunk of the recipe. The pack may have fewer readers than asked. */
static int check_references(struct ingest *ingest)
{
    AUTO_READER struct reader *reader = reader_get(ingest->packer->objects, NULL);
    if (!reader)
        return -ENOMEM;
    VEC_EACH (piece, &ingest->pieces) {
        struct chunk_entry entry;
        int result = reader_entry(reader, piece->chunk, &entry);
        if (result < 0 || entry.length != piece->length)
            return result == -ENOMEM ? result : -EIO;
    }
    return 0;
}

static int run(struct ingest *ingest, const struct pack_request *request, int fd, uint64_t size)
{
    struct packer *packer = ingest->packer;
    if (!ingest->hasher)
        return -ENOMEM;
    TRY(cutter_start(&ingest->cutter, fd, size, request->name));
    if (request->has_previous)
        load_previous(ingest, request->previous);
    struct pipeline pipeline = {ingest,        sizeof(struct job), take_chunks,
                                encode_chunks, store_chunks,       release_job};
    TRY(pipeline_run(&pipeline, size, packer->pace));
    if (!hash_equal(hasher_result(ingest->hasher), ingest->hash))
        return -EBADMSG;
    struct place part;
    TRY(writer_end_part(&packer->writer, ingest->hash, PART_RECIPE, &ingest->pieces, &part));
    ingest->published.count = 0; /* they are needed now */
    TRY(catalog_add(&packer->objects->catalog, &part));
    return check_references(ingest);
}

int ingest_copy(struct packer *packer, const struct pack_request *request, int fd, uint64_t size)
{
    struct catalog *catalog = &packer->objects->catalog;
    struct ingest ingest = {.packer = packer,
                            .hash = request->hash,
                            .readers = packer->writer.readers,
                            .number = ++packer->ingests,
                            .has_parts = catalog_stamp(catalog, request->hash) != 0,
                            .hasher = hasher_new()};
    int result = run(&ingest, request, fd, size);
    writer_drop_part(&packer->writer);
    /* The disk may be full, and the next save needs the room more than a second try does. */
    VEC_EACH (pack, &ingest.published)
        pack_remove(catalog, pack, packer->pace);
    cutter_free(&ingest.cutter);
    free(ingest.hasher);
    VEC_FREE(&ingest.previous);
    VEC_FREE(&ingest.pieces);
    VEC_FREE(&ingest.published);
    return result == -ENODATA ? -EBADMSG : result;
}
