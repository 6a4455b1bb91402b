#include "formats/msgpack_listing.h"

#include "formats/msgpack_values.h"
#include "formats/tensors/storage_map.h"

#include <inttypes.h>
#include <stdio.h>

#define CHUNKED_MARK "__msgpack_chunked_array__"
#define KEY_KEPT 256
/* A longer run of numbers is data, not settings. */
#define SCALAR_ITEMS_MAX 8

struct walk {
    struct cursor cursor;
    struct listing *listing;
    char name[LIMIT_NAME_BYTES];
    uint64_t values;
};

static struct msgpack_value expect(struct cursor *cursor, enum msgpack_kind kind)
{
    struct msgpack_value value = msgpack_next(cursor);
    if (value.kind != kind)
        cursor_fail(cursor, -EBADMSG);
    return cursor->error ? (struct msgpack_value){0} : value;
}

static void read_key(struct cursor *cursor, char *key, size_t room)
{
    struct msgpack_value value = msgpack_next(cursor);
    cursor_text(cursor, value.length, key, room);
    if (msgpack_is_number(value))
        snprintf(key, room, "%.15g", value.number);
    if (value.items)
        cursor_fail(cursor, -EBADMSG);
}

/* A chunked array's shape is a map from "0", "1" and so on. */
static int read_shape(struct cursor *cursor, enum msgpack_kind kind, struct tensor *tensor)
{
    uint64_t rank = expect(cursor, kind).items / (kind == MSGPACK_MAP ? 2 : 1);
    if (rank > TENSOR_RANK_MAX)
        return cursor_fail(cursor, -EBADMSG);
    for (tensor->rank = 0; tensor->rank < rank; tensor->rank++) {
        if (kind == MSGPACK_MAP)
            cursor_skip(cursor, expect(cursor, MSGPACK_TEXT).length);
        double length = expect(cursor, MSGPACK_UNSIGNED).number;
        tensor->shape[tensor->rank] = (uint64_t)MIN(length, (double)LIMIT_FILE_BYTES);
    }
    return cursor->error;
}

/* Reads the bytes of a flax array. numpy spells its types as torch does. */
static int read_array(struct cursor *cursor, struct tensor *tensor)
{
    char type[32];
    *tensor = (struct tensor){0};
    if (expect(cursor, MSGPACK_ARRAY).items != 3)
        return cursor_fail(cursor, -EBADMSG);
    TRY(read_shape(cursor, MSGPACK_ARRAY, tensor));
    read_key(cursor, type, sizeof type);
    tensor->dtype = dtype_of_name(type);
    uint64_t length = expect(cursor, MSGPACK_BYTES).length;
    TRY(cursor->error);
    TRY(tensor_place(tensor, cursor->at, false));
    tensor->storage_length = length;
    cursor_skip(cursor, length);
    return 0;
}

/* The chunks are flat, and all but the last are equally long. */
static int read_chunks(struct cursor *cursor, struct tensor *whole)
{
    uint64_t count = expect(cursor, MSGPACK_MAP).items / 2;
    for (uint64_t i = 0; i < count; i++) {
        struct tensor chunk;
        cursor_skip(cursor, expect(cursor, MSGPACK_TEXT).length);
        expect(cursor, MSGPACK_EXTENSION);
        TRY(read_array(cursor, &chunk));
        if (!i) {
            struct tensor flat = {
                .dtype = chunk.dtype, .rank = 1, .shape = {tensor_elements(whole)}};
            whole->dtype = chunk.dtype;
            int result = storage_map_tiled(&flat, chunk.shape, &whole->map);
            TRY(result == -ENOTSUP ? -EBADMSG : result);
        }
        if (count != whole->map->count || !chunk.storage_length)
            return -EBADMSG;
        whole->map->tiles[i] = (struct tile){chunk.storage_offset, .length = chunk.storage_length};
    }
    return cursor->error;
}

/* After the key that marks it: a constant, and then "shape" and "chunks". */
static int add_chunked_array(struct walk *walk)
{
    struct cursor *cursor = &walk->cursor;
    struct tensor tensor = {0};
    expect(cursor, MSGPACK_CONSTANT);
    cursor_skip(cursor, expect(cursor, MSGPACK_TEXT).length);
    TRY(read_shape(cursor, MSGPACK_MAP, &tensor));
    cursor_skip(cursor, expect(cursor, MSGPACK_TEXT).length);
    int result = read_chunks(cursor, &tensor);
    if (result == 0 && (result = tensor_place(&tensor, 0, false)) == 0) {
        tensor.storage_length = 0;
        return listing_add_tensor(walk->listing, walk->name, &tensor);
    }
    free(tensor.map);
    return result;
}

static int visit_value(struct walk *walk, unsigned depth, bool with_scalars);

static int visit_items(struct walk *walk, struct msgpack_value holder, unsigned depth,
                       bool with_scalars)
{
    bool keyed = holder.kind == MSGPACK_MAP;
    size_t length = strlen(walk->name);
    if (depth == LIMIT_DEPTH)
        return -E2BIG;
    if (depth == 1)
        TRY(listing_add_key(walk->listing, walk->name));
    with_scalars &= keyed || holder.items <= SCALAR_ITEMS_MAX;
    for (uint64_t place = 0; place < holder.items / (keyed ? 2 : 1); place++) {
        char key[KEY_KEPT];
        if (keyed)
            read_key(&walk->cursor, key, sizeof key);
        else
            snprintf(key, sizeof key, "%" PRIu64, place);
        if (!place && holder.items == 6 && str_equal(key, CHUNKED_MARK))
            return add_chunked_array(walk);
        snprintf(walk->name + length, sizeof walk->name - length, "%s%s", length ? "." : "", key);
        TRY(visit_value(walk, depth + 1, with_scalars));
        walk->name[length] = '\0';
    }
    return 0;
}

static int visit_value(struct walk *walk, unsigned depth, bool with_scalars)
{
    struct cursor *cursor = &walk->cursor;
    struct msgpack_value value = msgpack_next(cursor);
    uint64_t end = cursor->at + value.length;
    TRY(cursor_fail(cursor, ++walk->values > LIMIT_PICKLE_OBJECTS ? -E2BIG : 0));
    if (value.items)
        return visit_items(walk, value, depth, with_scalars);
    if (msgpack_is_number(value) && with_scalars)
        return listing_add_scalar(walk->listing, walk->name, value.number);
    if (msgpack_is_flax_array(value)) {
        struct tensor tensor;
        TRY(read_array(cursor, &tensor));
        TRY(listing_add_tensor(walk->listing, walk->name, &tensor));
    }
    cursor_seek(cursor, MAX(end, cursor->at));
    return cursor->error;
}

int msgpack_list(struct span file, struct listing *listing)
{
    struct walk walk = {.listing = listing};
    cursor_open(&walk.cursor, file);
    return visit_value(&walk, 0, true);
}
