#include "tests/unit/formats/files.h"

Test(gguf, passes_only_whole)
{
    AUTO_BUF struct buf file = {0};
    ADD(&file, "GGUF\3\0\0\0\1\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0");
    ADD(&file, "\1\0\0\0\0\0\0\0k\10\0\0\0\1\0\0\0\0\0\0\0v");
    ADD(&file, "\1\0\0\0\0\0\0\0w\1\0\0\0\100\0\0\0\0\0\0\0\10\0\0\0\0\0\0\0\0\0\0\0");
    add_number(&file, 0, -file.length % 32 + 2 * 34);
    expect_only_whole_passes(&file, "gguf");
}
