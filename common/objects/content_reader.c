#include "objects/content_reader.h"

#include "objects/loose.h"
#include "objects/objects_internal.h"
#include "objects/packs/recipe.h"

enum form { PACKED, LOOSE, FORMS };

/* Made on first need, and unchanged from then on. */
struct view {
    recipe pieces;
    uint64_t *ends; /* of each piece; NULL until the view is made */
};

struct content_reader {
    struct source source;
    struct objects *objects;
    struct hash hash;
    pthread_mutex_t lock; /* for making views */
    struct view views[FORMS];
    _Atomic(enum form) form; /* the one that worked last */
};

static uint64_t view_size(const struct view *view)
{
    return view->pieces.count ? view->ends[view->pieces.count - 1] : 0;
}

static int make_view(struct content_reader *reader, enum form form)
{
    LOCKED(&reader->lock);
    struct view *view = &reader->views[form];
    if (view->ends)
        return 0;
    struct catalog *catalog = &reader->objects->catalog;
    if (form == PACKED)
        TRY(recipe_load(catalog, reader->hash, NULL, &view->pieces));
    else
        TRY(loose_recipe(catalog, reader->hash, &view->pieces));
    if (!(view->ends = calloc(view->pieces.count + 1, sizeof *view->ends)))
        return -ENOMEM;
    uint64_t end = 0;
    for (size_t i = 0; i < view->pieces.count; i++)
        view->ends[i] = end += view->pieces.items[i].length;
    return 0;
}

static int read_piece(struct content_reader *reader, enum form form, size_t index,
                      struct pack_reader **chunk_reader, uint8_t *bytes)
{
    const struct view *view = &reader->views[form];
    const struct piece *piece = &view->pieces.items[index];
    if (form == LOOSE)
        return loose_block(&reader->objects->catalog, piece, view->ends[index] - piece->length,
                           bytes);
    if (!*chunk_reader && !(*chunk_reader = pack_reader_get(&reader->objects->pool, NULL)))
        return -ENOMEM;
    (*chunk_reader)->cached = true;
    return pack_reader_chunk(*chunk_reader, piece->chunk, piece->length, bytes);
}

static int compare_end(const void *end, const void *offset)
{
    return *(const uint64_t *)end <= *(const uint64_t *)offset ? -1 : 1;
}

/* Into `bytes` or `pinned`. With neither, it only fills the cache. */
static int read_view(struct content_reader *reader, enum form form, uint8_t *bytes,
                     struct pinned_range *pinned, size_t length, uint64_t offset)
{
    const struct view *view = &reader->views[form];
    struct chunk_cache *cache = &reader->objects->pool.cache;
    AUTO_PACK_READER struct pack_reader *chunk_reader = NULL;
    if (offset + length > view_size(view))
        return -EBADMSG;
    size_t i =
        sorted_count_before(&offset, view->ends, view->pieces.count, sizeof offset, compare_end);
    for (uint64_t at = offset; at < offset + length; at = view->ends[i++]) {
        const struct piece *piece = &view->pieces.items[i];
        struct cache_slot *slot;
        if (pinned && pinned->count == PINNED_PARTS_MAX)
            return -E2BIG;
        int result =
            chunk_cache_hold(cache, piece->chunk.hash, piece->length, bytes || pinned, &slot);
        if (result == -EBUSY)
            continue;
        TRY(result);
        if (!slot->ready)
            TRY(chunk_cache_fill(cache, slot,
                                 read_piece(reader, form, i, &chunk_reader, slot->bytes)));
        struct iovec part = {slot->bytes + piece->length - (view->ends[i] - at),
                             MIN(view->ends[i], offset + length) - at};
        if (bytes)
            memcpy(bytes + (at - offset), part.iov_base, part.iov_len);
        if (pinned) {
            pinned->parts[pinned->count] = part;
            pinned->slots[pinned->count++] = slot;
        } else {
            chunk_cache_release(cache, slot);
        }
    }
    return 0;
}

static int read_any(struct content_reader *reader, void *bytes, size_t length, uint64_t offset)
{
    struct catalog *catalog = &reader->objects->catalog;
    uint64_t generation;
    TRY(catalog_ready(catalog, &generation));
    int error, moves = 0;
    do {
        error = -ENOENT;
        for (unsigned i = 0, first = reader->form; i < FORMS; i++) {
            enum form form = (first + i) % FORMS;
            int result = make_view(reader, form);
            if (result == 0)
                result = read_view(reader, form, bytes, NULL, length, offset);
            if (result == 0) {
                reader->form = form;
                return 0;
            }
            error = error_to_report(error, result);
        }
    } while (++moves < MOVES_MAX && catalog_changed(catalog, &generation));
    return error;
}

static int read_source(const struct source *source, void *bytes, size_t length, uint64_t offset)
{
    return read_any(source->context, bytes, length, offset);
}

int content_reader_open(struct objects *objects, struct hash hash, struct content_reader **opened)
{
    struct content_reader *reader = calloc(1, sizeof *reader);
    if (!reader)
        return -ENOMEM;
    reader->objects = objects;
    reader->hash = hash;
    pthread_mutex_init(&reader->lock, NULL);
    int result = read_any(reader, NULL, 0, 0);
    if (result < 0) {
        content_reader_close(reader);
        return result;
    }
    reader->source = (struct source){.read = read_source,
                                     .size = view_size(&reader->views[reader->form]),
                                     .context = reader,
                                     .fd = -1};
    *opened = reader;
    return 0;
}

const struct source *content_reader_source(const struct content_reader *reader)
{
    return &reader->source;
}

void content_reader_read_ahead(struct content_reader *reader, uint64_t offset, size_t length)
{
    if (offset < reader->source.size)
        read_view(reader, reader->form, NULL, NULL, MIN(length, reader->source.size - offset),
                  offset);
}

bool content_reader_pin(struct content_reader *reader, uint64_t offset, size_t length,
                        struct pinned_range *pinned)
{
    pinned->count = 0;
    return read_view(reader, reader->form, NULL, pinned, length, offset) == 0;
}

void content_reader_unpin(struct content_reader *reader, struct pinned_range *pinned)
{
    while (pinned->count)
        chunk_cache_release(&reader->objects->pool.cache, pinned->slots[--pinned->count]);
}

void content_reader_close(struct content_reader *reader)
{
    if (!reader)
        return;
    for (size_t form = 0; form < FORMS; form++) {
        VEC_FREE(&reader->views[form].pieces);
        free(reader->views[form].ends);
    }
    free(reader);
}
