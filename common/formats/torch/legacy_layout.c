#include "formats/torch/legacy_layout.h"

/* Each is a torch_key() with the element size in its low byte. */
typedef VEC(uint64_t) sized_keys;

static int add_storage(void *context, uint64_t key, size_t element_size)
{
    sized_keys *keys = context;
    return keys->count < LIMIT_TENSORS ? VEC_PUSH(keys, key | element_size) : -E2BIG;
}

static int compare_keys(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a >> 8, right = *(const uint64_t *)b >> 8;
    return ORDER(left, right);
}

static size_t element_size_of(const sized_keys *keys, uint64_t key)
{
    const uint64_t *found = VEC_SEARCH(keys, &key, compare_keys);
    return found ? *found & 0xff : 0;
}

/* Finds the elements of the storage at `*at`, and moves that behind them. */
static int read_storage(struct span file, uint64_t *at, size_t element_size, struct span *elements)
{
    uint8_t field[8];
    if (!element_size)
        return -EBADMSG;
    TRY(span_read(file, *at, field, sizeof field));
    uint64_t count = load_le(field, sizeof field), start = *at + sizeof field;
    if (count >> 48)
        return -EBADMSG;
    if (count * element_size > file.end - start)
        return -ENODATA;
    *at = start + count * element_size;
    *elements = (struct span){file.source, start, *at};
    return 0;
}

int torch_legacy_walk(struct span file, struct span *object, placed_storages *placed)
{
    struct cursor cursor;
    cursor_open(&cursor, file);
    struct pickle_reader reader = {.cursor = &cursor};
    for (int i = 0; i < 3; i++)
        TRY(pickle_skip(&reader));

    AUTO_VEC sized_keys keys = {0};
    uint64_t object_start = cursor.at;
    TRY(torch_storage_scan(&reader, add_storage, &keys));
    *object = (struct span){file.source, object_start, cursor.at};
    VEC_SORT(&keys, compare_keys);

    TRY(pickle_skip(&reader));
    uint64_t at = cursor.at;
    cursor_seek(&cursor, object->end);
    struct pickle_op op;
    int more;
    while ((more = pickle_next(&reader, &op)) > 0) {
        if (!pickle_is_text(&op))
            continue;
        struct span elements;
        uint64_t key = torch_key(op.text);
        TRY(read_storage(file, &at, element_size_of(&keys, key), &elements));
        if (placed)
            TRY(placed_storages_add(placed, key, elements));
    }
    return more;
}
