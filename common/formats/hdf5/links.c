#include "formats/hdf5/links.h"

#include "formats/hdf5/btrees.h"
#include "formats/hdf5/fractal_heap.h"

#define NAME_KEPT 256
#define LINK_HAS_ORDER 0x04
#define LINK_HAS_TYPE 0x08
#define LINK_HAS_CHARSET 0x10
/* What follows the address in a symbol table's entry. */
#define ENTRY_CACHE_SIZE 24

struct gathering {
    struct hdf5_space *space;
    hdf5_links *links;
    uint64_t names; /* of a symbol table */
    struct fractal_heap heap;
};

static int add_link(hdf5_links *links, const char *name, uint64_t address)
{
    if (address == HDF5_NO_ADDRESS)
        return 0;
    if (links->count == LIMIT_TENSORS)
        return -E2BIG;
    TRY(VEC_RESERVE(links, links->count + 1));
    char *copy = strdup(name);
    if (copy)
        links->items[links->count++] = (struct hdf5_link){copy, address};
    return copy ? 0 : -ENOMEM;
}

static int read_link(struct gathering *gathering, struct cursor *cursor)
{
    char name[NAME_KEPT];
    if (cursor_byte(cursor) != 1)
        cursor_fail(cursor, -EBADMSG);
    unsigned flags = cursor_byte(cursor);
    bool is_hard = !(flags & LINK_HAS_TYPE) || cursor_byte(cursor) == 0;
    cursor_skip(cursor, (flags & LINK_HAS_ORDER ? 8 : 0) + (flags & LINK_HAS_CHARSET ? 1 : 0));
    cursor_text(cursor, cursor_le(cursor, 1u << (flags & 3)), name, sizeof name);
    uint64_t address = is_hard ? hdf5_address(gathering->space, cursor) : HDF5_NO_ADDRESS;
    TRY(cursor->error);
    return add_link(gathering->links, name, address);
}

/* The record is a hash of the name, and the link's id in the heap. */
static int read_heaped_link(void *context, struct cursor *record, size_t size)
{
    (void)size;
    struct gathering *gathering = context;
    struct cursor link;
    cursor_skip(record, 4);
    TRY(fractal_heap_find(gathering->space, &gathering->heap, record, &link));
    return read_link(gathering, &link);
}

static int read_link_info(struct gathering *gathering, struct cursor *cursor)
{
    struct hdf5_space *space = gathering->space;
    cursor_skip(cursor, 1);
    cursor_skip(cursor, cursor_byte(cursor) & 1 ? 8 : 0);
    uint64_t heap = hdf5_address(space, cursor), tree = hdf5_address(space, cursor);
    if (cursor->error || heap == HDF5_NO_ADDRESS)
        return cursor->error;
    TRY(fractal_heap_open(space, heap, &gathering->heap));
    return hdf5_tree_each(&(struct hdf5_tree_walk){space, read_heaped_link, gathering}, tree);
}

static int read_symbols(void *context, struct cursor *record, size_t size)
{
    struct gathering *gathering = context;
    struct hdf5_space *space = gathering->space;
    struct cursor node, text;
    cursor_skip(record, size - space->address_size);
    TRY(hdf5_seek(space, hdf5_address(space, record), "SNOD", &node));
    cursor_skip(&node, 2);
    for (uint64_t count = cursor_le(&node, 2); count--;) {
        char name[NAME_KEPT];
        uint64_t offset = hdf5_length(space, &node), address = hdf5_address(space, &node);
        cursor_skip(&node, ENTRY_CACHE_SIZE);
        TRY(node.error);
        TRY(hdf5_seek(space, gathering->names + offset, NULL, &text));
        cursor_text(&text, MIN(cursor_left(&text), sizeof name - 1), name, sizeof name);
        TRY(text.error);
        TRY(add_link(gathering->links, name, address));
    }
    return node.error;
}

static int read_symbol_table(struct gathering *gathering, struct cursor *cursor)
{
    struct hdf5_space *space = gathering->space;
    uint64_t tree = hdf5_address(space, cursor), heap = hdf5_address(space, cursor);
    TRY(cursor->error);
    TRY(hdf5_seek(space, heap, "HEAP", cursor));
    cursor_skip(cursor, 4 + 2 * space->length_size);
    gathering->names = hdf5_address(space, cursor);
    TRY(cursor->error);
    return hdf5_early_tree_each(&(struct hdf5_tree_walk){space, read_symbols, gathering}, tree,
                                space->length_size);
}

static int compare_links(const void *a, const void *b)
{
    return strverscmp(((const struct hdf5_link *)a)->name, ((const struct hdf5_link *)b)->name);
}

int hdf5_links_read(struct hdf5_space *space, const hdf5_messages *group, hdf5_links *links)
{
    struct gathering gathering = {space, .links = links};
    struct cursor cursor;
    VEC_EACH (message, group) {
        cursor_open(&cursor, message->body);
        if (message->type == HDF5_LINK)
            TRY(read_link(&gathering, &cursor));
        else if (message->type == HDF5_LINK_INFO)
            TRY(read_link_info(&gathering, &cursor));
        else if (message->type == HDF5_SYMBOL_TABLE)
            TRY(read_symbol_table(&gathering, &cursor));
    }
    VEC_SORT(links, compare_links);
    return 0;
}

void hdf5_links_free(hdf5_links *links)
{
    VEC_EACH (link, links)
        free(link->name);
    VEC_FREE(links);
}
