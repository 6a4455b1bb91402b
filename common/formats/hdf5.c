#include "formats/hdf5.h"

#define FLAG_WRITING 1
#define FLAG_CONSISTENT 2 /* libraries before 1.8 set both flags in every file, for good */
#define FLAG_SWMR_WRITING 4
#define USER_BLOCK_MIN 512
#define MESSAGE_CONTINUATION 0x10
#define MESSAGE_DRIVER 0x14

/* All addresses but `base` and `end` count from the superblock. */
struct superblock {
    unsigned flags, address_size, length_size;
    uint64_t base, end, root, extension;
    bool has_driver, has_extension;
};

static bool is_undefined(uint64_t address, size_t width)
{
    return address == UINT64_MAX >> (64 - 8 * width);
}

static int read_superblock(struct span file, uint64_t offset, struct superblock *found)
{
    uint8_t block[24];
    TRY(span_read(file, offset, block, sizeof block));
    unsigned version = block[8];
    bool early = version < 2;
    size_t width = early ? block[13] : block[9];
    if (memcmp(block, HDF5_SIGNATURE, 4) != 0 || version > 3 || (width != 4 && width != 8))
        return -EBADMSG;

    /* The base, the free space or extension, the end, and the root. In the early versions the
     * driver's block and the root's name come before that. */
    uint8_t addresses[6 * 8];
    size_t root = early ? 5 : 3;
    TRY(span_read(file, offset + (early ? 24 + 4 * version : 12), addresses, (root + 1) * width));
    *found = (struct superblock){
        .flags = early ? block[20] : block[11],
        .address_size = (unsigned)width,
        .length_size = early ? block[14] : block[10],
        .base = load_le(addresses, width),
        .extension = load_le(addresses + width, width),
        .end = load_le(addresses + 2 * width, width),
        .root = load_le(addresses + root * width, width),
        .has_driver = early && !is_undefined(load_le(addresses + 3 * width, width), width),
    };
    found->has_extension = !early && !is_undefined(found->extension, width);
    return is_undefined(found->end, width) ? -EBADMSG : 0;
}

bool hdf5_may_start_at(uint64_t offset)
{
    return !offset || (offset >= USER_BLOCK_MIN && !(offset & (offset - 1)));
}

/* Returns its length, or 0. An archive may have an HDF5 file at such an offset too, but that one's
 * base is 0. */
static uint64_t find_user_block(struct span file)
{
    struct superblock block;
    for (uint64_t length = USER_BLOCK_MIN;
         length <= LIMIT_HDF5_USER_BLOCK_BYTES && length < file.end - file.start; length *= 2)
        if (read_superblock(file, file.start + length, &block) == 0 && block.base == length)
            return length;
    return 0;
}

const char *hdf5_recognise_user_block(const struct file_head *head)
{
    return find_user_block(head->file) ? "hdf5" : NULL;
}

/* The extension is an object header. Returns -EBADMSG if one of its messages names a driver, or if
 * they go on elsewhere. */
static int rule_out_driver(struct span file, uint64_t address)
{
    struct cursor cursor;
    cursor_open(&cursor, file);
    cursor_skip_items(&cursor, address, 1);
    bool early = cursor_peek(&cursor) == 1;
    cursor_skip(&cursor, 5);
    unsigned flags = cursor_byte(&cursor);
    /* The flags tell of times and limits here, and of a serial number in each message. */
    cursor_skip(&cursor, early ? 2 : (flags & 0x20 ? 16 : 0) + (flags & 0x10 ? 4 : 0));
    uint64_t left = cursor_le(&cursor, early ? 4 : 1u << (flags & 3));
    cursor_skip(&cursor, early ? 4 : 0);
    unsigned type_size = early ? 2 : 1, head_size = early ? 8 : flags & 4 ? 6 : 4;
    while (left >= head_size && !cursor.error) {
        uint64_t type = cursor_le(&cursor, type_size), size = cursor_le(&cursor, 2);
        if (type == MESSAGE_DRIVER || type == MESSAGE_CONTINUATION)
            return -EBADMSG;
        cursor_skip(&cursor, head_size - type_size - 2 + size);
        left -= MIN(left, head_size + size);
    }
    return cursor.error;
}

/* The root group's header is first written when the file is first flushed. */
static bool lacks_root(struct span file, uint64_t address)
{
    uint8_t first = 0;
    return address >= file.end - file.start ||
           (span_read(file, file.start + address, &first, 1) == 0 && !first);
}

static int check_after(struct span file, uint64_t user_block, struct check *check)
{
    struct superblock block;
    struct span rest = {file.source, file.start + user_block, file.end};
    TRY(read_superblock(rest, rest.start, &block));
    /* A driver may spread the address space over several files. */
    if (block.has_driver)
        return -EBADMSG;
    /* Where a user block has been cut off, the base and the end still count it. */
    if (block.end - MIN(block.base, block.end) > rest.end - rest.start) {
        TRY(block.has_extension ? rule_out_driver(rest, block.extension) : 0);
        return -ENODATA;
    }
    if ((block.flags & (FLAG_WRITING | FLAG_SWMR_WRITING)) && !(block.flags & FLAG_CONSISTENT)) {
        check->left_open = !lacks_root(rest, block.root);
        return check_incomplete(check, "its writer never closed it");
    }
    return 0;
}

int hdf5_check_span(struct span file, struct check *check)
{
    return check_after(file, 0, check);
}

int hdf5_check(const struct file_head *head, struct check *check)
{
    bool at_start = memcmp(head->bytes, HDF5_SIGNATURE, strlen(HDF5_SIGNATURE)) == 0;
    return check_after(head->file, at_start ? 0 : find_user_block(head->file), check);
}

int hdf5_find_root(struct span file, struct hdf5_root *root)
{
    struct superblock block;
    if (!span_has(file, file.start, HDF5_SIGNATURE, strlen(HDF5_SIGNATURE)))
        file.start += find_user_block(file);
    TRY(read_superblock(file, file.start, &block));
    *root = (struct hdf5_root){file, block.root, block.address_size, block.length_size};
    bool spread = block.has_driver || (block.has_extension && block.end > file.end &&
                                       rule_out_driver(file, block.extension) < 0);
    return spread || !block.length_size || block.length_size > 8 ? -EBADMSG : 0;
}
