#include "formats/torch/legacy_layout.h"

#include "formats/pickle/graph.h"

/* Each is a torch_key() with the element size in its low byte. */
typedef VEC(uint64_t) storages;

const char *torch_legacy_recognise(const struct head *head)
{
    static const char magic[] = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
    size_t at = head->bytes[2] == 0x95 ? 11 : 2; /* protocols 4 and 5 start with a frame */
    bool found = pickle_recognise(head) && memcmp(head->bytes + at, magic, strlen(magic)) == 0;
    return found ? "torch-legacy" : NULL;
}

static int add_storage(void *context, uint64_t key, size_t element_size)
{
    storages *known = context;
    return known->count < LIMIT_TENSORS ? VEC_PUSH(known, key | element_size) : -E2BIG;
}

static int compare_keys(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a >> 8, right = *(const uint64_t *)b >> 8;
    return (left > right) - (left < right);
}

static size_t element_size_of(const storages *known, uint64_t key)
{
    const uint64_t *found =
        known->count ? bsearch(&key, known->items, known->count, sizeof key, compare_keys) : NULL;
    return found ? *found & 0xff : 0;
}

/* Passes the storage at `*at`. */
static int pass_storage(struct span file, uint64_t *at, size_t element_size, struct span *elements)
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

int torch_legacy_walk(struct span file, struct span *object, torch_legacy_visitor *visit,
                      void *context)
{
    struct cursor cursor;
    cursor_open(&cursor, file);
    struct pickle_reader reader = {.cursor = &cursor};
    for (int i = 0; i < 3; i++)
        TRY(pickle_skip(&reader));

    AUTO_VEC storages known = {0};
    uint64_t object_start = cursor.at;
    TRY(torch_storage_scan(&reader, add_storage, &known));
    *object = (struct span){file.source, object_start, cursor.at};
    VEC_SORT(&known, compare_keys);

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
        TRY(pass_storage(file, &at, element_size_of(&known, key), &elements));
        if (visit)
            TRY(visit(context, key, elements));
    }
    return more;
}

int torch_legacy_check(struct span file, struct check *check)
{
    struct span object = {0};
    int result = torch_legacy_walk(file, &object, NULL, NULL);
    if (result != -ENODATA)
        return result;
    return incomplete(check, object.source ? "it ends before its last tensor does"
                                           : "it ends before the saved object does");
}

int torch_legacy_list(struct span file, struct listing *listing)
{
    AUTO_VEC placed_storages placed = {0};
    struct span object = {0};
    int result = torch_legacy_walk(file, &object, placed_storages_add, &placed);
    if (result < 0 && !(object.source && is_finding(result)))
        return result;
    return pickle_list_object(&object, "", &placed, listing);
}
