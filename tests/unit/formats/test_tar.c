#include "tests/unit/formats/files.h"

#define BLOCK ((size_t)512)

static size_t end_of_members(const struct buf *file)
{
    size_t end = file->length;
    while (!file->data[end - 1])
        end--;
    return (end + BLOCK - 1) / BLOCK * BLOCK;
}

static void add_header(struct buf *file, char type, const char size[12])
{
    char header[BLOCK] = "name";
    memcpy(header + 124, size, 12);
    header[156] = type;
    strcpy(header + 257, "ustar");
    buf_add(file, header, sizeof header);
}

Test(nemo, needs_its_members_and_the_end_marker)
{
    AUTO_BUF struct buf file = real_file("model.nemo");
    expect_cuts_refused(&file, "nemo", 262, end_of_members(&file) + 2 * BLOCK - 1);
    AUTO_BUF struct buf compressed = real_file("gzip.nemo");
    expect_cuts_refused(&compressed, "nemo", 0, compressed.length - 1);
}

Test(tar, that_was_never_closed_is_not_proven_cut)
{
    AUTO_BUF struct buf file = {0};
    add_header(&file, '0', "00000001000");
    add_number(&file, 1, BLOCK);
    struct check check = check_of(&file, NULL);
    cr_expect(check.verdict == VERDICT_UNKNOWN && check.last_part == LAST_PART_MISSING);
    file.length--;
    cr_expect_eq(check_of(&file, NULL).verdict, VERDICT_INCOMPLETE);
}

Test(tar, has_sizes_in_pax_records_and_in_binary)
{
    AUTO_BUF struct buf file = {0};
    add_header(&file, 'x', "00000000014");
    ADD(&file, "12 size=512\n");
    add_number(&file, 0, BLOCK - 12);
    add_header(&file, '0', "00000000000");
    add_number(&file, 1, BLOCK);
    add_header(&file, '0', "\x80\0\0\0\0\0\0\0\0\0\2");
    add_number(&file, 1, BLOCK);
    add_number(&file, 0, 2 * BLOCK);
    cr_expect_eq(check_of(&file, NULL).verdict, VERDICT_COMPLETE);
}
