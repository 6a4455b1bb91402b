#include "tests/unit/formats/files.h"

Test(mxnet, passes_only_whole)
{
    AUTO_BUF struct buf file = {0};
    add_number(&file, 0x112, 16);
    add_number(&file, 1, 8);
    add_number(&file, 0xf993fac9, 8);
    ADD(&file, "\1\0\0\0\2\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0\0\0\0\0" ONE_AND_NAN);
    ADD(&file, "\1\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0w");
    expect_only_whole_passes(&file, "mxnet");
}
