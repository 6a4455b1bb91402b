#include "formats/hdf5.h"

#define FLAG_WRITING 1
#define FLAG_CONSISTENT 2 /* libraries before 1.8 set both flags in every file, for good */
#define FLAG_SWMR_WRITING 4

static bool is_undefined(uint64_t address, size_t width)
{
    return address == UINT64_MAX >> (64 - 8 * width);
}

/* The root group's header is first written when the file is first flushed. */
static bool lacks_root(struct span file, uint64_t address)
{
    uint8_t first = 0;
    return address >= file.end - file.start ||
           (span_read(file, file.start + address, &first, 1) == 0 && !first);
}

int hdf5_check_span(struct span file, struct check *check)
{
    uint8_t block[24];
    TRY(span_read(file, file.start, block, sizeof block));
    unsigned version = block[8];
    bool early = version < 2;
    size_t width = early ? block[13] : block[9];
    unsigned flags = early ? block[20] : block[11];
    if (memcmp(block, HDF5_SIGNATURE, 4) != 0 || version > 3 || (width != 4 && width != 8))
        return -EBADMSG;

    /* The base, the free space or extension, the end, and the root. In the early versions the
     * driver's block and the root's name come before that. */
    uint8_t addresses[6 * 8];
    size_t root = early ? 5 : 3;
    uint64_t addresses_at = file.start + (early ? 24 + 4 * version : 12);
    TRY(span_read(file, addresses_at, addresses, (root + 1) * width));
    uint64_t end = load_le(addresses + 2 * width, width);
    /* A driver may spread the address space over several files. */
    bool has_driver = early && !is_undefined(load_le(addresses + 3 * width, width), width);
    if (has_driver || is_undefined(end, width))
        return -EBADMSG;
    if (end > file.end - file.start)
        return -ENODATA;
    if ((flags & (FLAG_WRITING | FLAG_SWMR_WRITING)) && !(flags & FLAG_CONSISTENT)) {
        check->left_open = !lacks_root(file, load_le(addresses + root * width, width));
        return check_incomplete(check, "its writer never closed it");
    }
    return 0;
}

int hdf5_check(const struct file_head *head, struct check *check)
{
    return hdf5_check_span(head->file, check);
}
