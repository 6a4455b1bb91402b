#include "tests/unit/formats/files.h"

static void add_hdf5(struct buf *file, uint8_t flags)
{
    ADD(file, "\x89HDF\r\n\x1a\n\3\10\10");
    add_number(file, flags, 9);
    add_number(file, UINT64_MAX, 8);
    add_number(file, 100, 8);
    add_number(file, 48, 12);
    ADD(file, "OHDR");
    add_number(file, 0, 48);
}

Test(hdf5, passes_only_whole)
{
    AUTO_BUF struct buf file = {0};
    add_hdf5(&file, 0);
    expect_only_whole_passes(&file, "hdf5");
}

Test(hdf5, flushed_but_open_is_told_from_cut)
{
    AUTO_BUF struct buf file = {0};
    add_hdf5(&file, 1);
    cr_expect(check_of(&file, NULL).verdict == VERDICT_INCOMPLETE);
    cr_expect(check_of(&file, NULL).left_open);
    file.length--;
    cr_expect_not(check_of(&file, NULL).left_open);
}
