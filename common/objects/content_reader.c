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

struct object {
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

static int make_view(struct object *object, enum form form)
{
    LOCKED(&object->lock);
    struct view *view = &object->views[form];
    if (view->ends)
        return 0;
    struct catalog *catalog = &object->objects->catalog;
    if (form == PACKED)
        TRY(recipe_load(catalog, object->hash, NULL, &view->pieces));
    else
        TRY(loose_recipe(catalog, object->hash, &view->pieces));
    if (!(view->ends = calloc(view->pieces.count + 1, sizeof *view->ends)))
        return -ENOMEM;
    uint64_t end = 0;
    for (size_t i = 0; i < view->pieces.count; i++)
        view->ends[i] = end += view->pieces.items[i].length;
    return 0;
}

static int read_piece(struct object *object, enum form form, size_t index,
                      struct pack_reader **chunk_reader, uint8_t *bytes)
{
    const struct view *view = &object->views[form];
    const struct piece *piece = &view->pieces.items[index];
    if (form == LOOSE)
        return loose_block(&object->objects->catalog, piece, view->ends[index] - piece->length,
                           bytes);
    if (!*chunk_reader && !(*chunk_reader = pack_reader_get(&object->objects->pool, NULL)))
        return -ENOMEM;
    (*chunk_reader)->cached = true;
    return pack_reader_chunk(*chunk_reader, piece->chunk, piece->length, bytes);
}

static int compare_end(const void *end, const void *offset)
{
    return *(const uint64_t *)end <= *(const uint64_t *)offset ? -1 : 1;
}

/* Into `bytes` or `loan`. With neither, it only fills the cache. */
static int read_view(struct object *object, enum form form, uint8_t *bytes, struct loan *loan,
                     size_t length, uint64_t offset)
{
    const struct view *view = &object->views[form];
    struct chunk_cache *cache = &object->objects->pool.cache;
    AUTO_PACK_READER struct pack_reader *chunk_reader = NULL;
    if (offset + length > view_size(view))
        return -EBADMSG;
    size_t i =
        sorted_count_before(&offset, view->ends, view->pieces.count, sizeof offset, compare_end);
    for (uint64_t at = offset; at < offset + length; at = view->ends[i++]) {
        const struct piece *piece = &view->pieces.items[i];
        struct cache_slot *slot;
        if (loan && loan->count == LOAN_PARTS)
            return -E2BIG;
        int result =
            chunk_cache_hold(cache, piece->chunk.hash, piece->length, bytes || loan, &slot);
        if (result == -EBUSY)
            continue;
        TRY(result);
        if (!slot->ready)
            TRY(chunk_cache_fill(cache, slot,
                                 read_piece(object, form, i, &chunk_reader, slot->bytes)));
        struct iovec part = {slot->bytes + piece->length - (view->ends[i] - at),
                             MIN(view->ends[i], offset + length) - at};
        if (bytes)
            memcpy(bytes + (at - offset), part.iov_base, part.iov_len);
        if (loan) {
            loan->parts[loan->count] = part;
            loan->slots[loan->count++] = slot;
        } else {
            chunk_cache_release(cache, slot);
        }
    }
    return 0;
}

static int read_any(struct object *object, void *bytes, size_t length, uint64_t offset)
{
    struct catalog *catalog = &object->objects->catalog;
    uint64_t generation;
    TRY(catalog_ready(catalog, &generation));
    int error, moves = 0;
    do {
        error = -ENOENT;
        for (unsigned i = 0, first = object->form; i < FORMS; i++) {
            enum form form = (first + i) % FORMS;
            int result = make_view(object, form);
            if (result == 0)
                result = read_view(object, form, bytes, NULL, length, offset);
            if (result == 0) {
                object->form = form;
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

int object_open(struct objects *objects, struct hash hash, struct object **opened)
{
    struct object *object = calloc(1, sizeof *object);
    if (!object)
        return -ENOMEM;
    object->objects = objects;
    object->hash = hash;
    pthread_mutex_init(&object->lock, NULL);
    int result = read_any(object, NULL, 0, 0);
    if (result < 0) {
        object_close(object);
        return result;
    }
    object->source = (struct source){.read = read_source,
                                     .size = view_size(&object->views[object->form]),
                                     .context = object,
                                     .fd = -1};
    *opened = object;
    return 0;
}

const struct source *object_source(const struct object *object)
{
    return &object->source;
}

void object_read_ahead(struct object *object, uint64_t offset, size_t length)
{
    if (offset < object->source.size)
        read_view(object, object->form, NULL, NULL, MIN(length, object->source.size - offset),
                  offset);
}

bool object_lend(struct object *object, uint64_t offset, size_t length, struct loan *loan)
{
    loan->count = 0;
    return read_view(object, object->form, NULL, loan, length, offset) == 0;
}

void object_return(struct object *object, struct loan *loan)
{
    while (loan->count)
        chunk_cache_release(&object->objects->pool.cache, loan->slots[--loan->count]);
}

void object_close(struct object *object)
{
    if (!object)
        return;
    for (size_t form = 0; form < FORMS; form++) {
        VEC_FREE(&object->views[form].pieces);
        free(object->views[form].ends);
    }
    free(object);
}
